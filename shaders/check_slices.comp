// Each invocation sums one slice of the ring, and compares that with the CPU's checksum.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "check.glsl"

struct ExpectedChecksum {
    uint first_word, word_count, sum;
};

layout(set = 1, binding = 0) readonly buffer ExpectedChecksums { ExpectedChecksum checksums[]; };
layout(set = 2, binding = 0) readonly buffer Ring { uint words[]; };
layout(push_constant) uniform Frame { uint frame; };

void main()
{
    if (gl_GlobalInvocationID.x >= checksums.length())
        return;
    ExpectedChecksum expected = checksums[gl_GlobalInvocationID.x];
    uint sum = frame;
    // A corrupted range must not cause reads outside the ring.
    for (uint i = 0; i < expected.word_count && expected.first_word + i < words.length(); i++)
        sum += hash_pair(words[expected.first_word + i], i);
    atomicAdd(counters.slices, 1);
    if (sum != expected.sum)
        atomicAdd(counters.wrong_slices, 1);
}
