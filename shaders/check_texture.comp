// One group sums every texel of every level, and compares that with the CPU's checksum.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "check.glsl"

layout(set = 3, binding = 0) uniform sampler2D image;
layout(push_constant) uniform ExpectedChecksum { uint expected_sum; };

shared uint sums[gl_WorkGroupSize.x];

void main()
{
    uint sum = 0, level_start = 0;
    for (int level = 0; level < textureQueryLevels(image); level++) {
        ivec2 size = textureSize(image, level);
        for (int y = 0; y < size.y; y++)
            for (int x = int(gl_LocalInvocationIndex); x < size.x; x += sums.length())
                sum += hash_pair(packUnorm4x8(texelFetch(image, ivec2(x, y), level)), level_start + y * size.x + x);
        level_start += size.x * size.y;
    }
    sums[gl_LocalInvocationIndex] = sum;
    barrier();
    if (gl_LocalInvocationIndex != 0)
        return;
    for (int i = 1; i < sums.length(); i++)
        sum += sums[i];
    counters.textures++;
    if (sum != expected_sum)
        counters.wrong_textures++;
}
