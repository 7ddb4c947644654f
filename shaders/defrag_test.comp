#version 450
/* Adds 1 to every word of a buffer and to every texel of an image's first level. */

layout(local_size_x = 64) in;
layout(binding = 0) buffer Words {
    uint words[];
};
layout(binding = 1, r32ui) uniform uimage2D image;

void main()
{
    uint index = gl_GlobalInvocationID.x;
    ivec2 size = imageSize(image);
    ivec2 texel = ivec2(index % size.x, index / size.x);
    if (index < words.length())
        words[index]++;
    if (texel.y < size.y)
        imageStore(image, texel, imageLoad(image, texel) + 1);
}
