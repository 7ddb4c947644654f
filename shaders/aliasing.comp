#version 450
/* The effects of the aliasing sample. Each reads up to two images, of any size, and writes a third. */

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba8) uniform writeonly image2D target;
layout(binding = 1, rgba8) uniform readonly image2D first;
layout(binding = 2, rgba8) uniform readonly image2D second;
layout(push_constant) uniform Pass {
    int effect, frame;
};

const int SCENE = 0, BRIGHT = 1, BLUR_X = 2, BLUR_Y = 3, ADD = 4, TONE_MAP = 5, SHARPEN = 6, VIGNETTE = 7;

vec2 uv;

vec3 read_first(ivec2 shift)
{
    ivec2 size = imageSize(first);
    return imageLoad(first, clamp(ivec2(uv * size) + shift, ivec2(0), size - 1)).rgb;
}

vec3 blur(ivec2 along)
{
    return (read_first(-2 * along) + read_first(2 * along) + 2 * read_first(ivec2(0))) / 4;
}

vec3 shade()
{
    switch (effect) {
    case SCENE:
        return 0.5 + 0.5 * cos(40 * uv.xyx * uv.yyx + vec3(0, 2, 4) + frame);
    case BRIGHT:
        return max(2 * read_first(ivec2(0)) - 1, 0);
    case BLUR_X:
        return blur(ivec2(1, 0));
    case BLUR_Y:
        return blur(ivec2(0, 1));
    case ADD:
        return 0.7 * read_first(ivec2(0)) + 0.3 * imageLoad(second, ivec2(uv * imageSize(second))).rgb;
    case TONE_MAP:
        return sqrt(read_first(ivec2(0)));
    case SHARPEN:
        return 2 * read_first(ivec2(0)) - blur(ivec2(1, 1));
    default:
        return read_first(ivec2(0)) * (1 - dot(uv - 0.5, uv - 0.5));
    }
}

void main()
{
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(texel, imageSize(target))))
        return;
    uv = (texel + 0.5) / imageSize(target);
    imageStore(target, texel, vec4(shade(), 1));
}
