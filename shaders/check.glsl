// Declarations that the two checksum shaders share with samples/stream/checker.c.

layout(local_size_x = 64) in;

layout(set = 0, binding = 0) buffer Counters {
    uint slices, textures, wrong_slices, wrong_textures;
} counters;

// As in samples/app/vector_math.h.
uint hash_pair(uint a, uint b)
{
    uint bits = (a ^ (b * 0x9E3779B1u)) * 0x85EBCA77u + 1u;
    bits = (bits ^ (bits >> 15)) * 0xC2B2AE3Du;
    return bits ^ (bits >> 16);
}
