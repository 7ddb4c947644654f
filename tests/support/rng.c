/* The generator behind rng.h. Its low bits have short periods, so no result uses them unmixed. */
#include "support/rng.h"

static uint64_t advance_state(rng_state *rng)
{
    rng->value = rng->value * UINT64_C(2862933555777941757) + 3037000493U;
    return rng->value;
}

uint64_t next_random(rng_state *rng)
{
    uint64_t value = advance_state(rng);
    return value ^ value >> 32;
}

uint32_t random_below(rng_state *rng, uint64_t limit)
{
    return (uint32_t)((advance_state(rng) >> 24) % limit);
}

uint64_t random_size(rng_state *rng, unsigned min_log2, unsigned max_log2)
{
    uint64_t base = UINT64_C(1) << (min_log2 + random_below(rng, max_log2 - min_log2));
    return base + random_below(rng, base);
}
