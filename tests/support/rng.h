/* A seeded linear congruential generator, so that every randomized test is reproducible. */
#ifndef TESTS_SUPPORT_RNG_H
#define TESTS_SUPPORT_RNG_H

#include <stdint.h>

/* Initialize it with the seed. Every seed is valid. */
typedef struct rng_state {
    uint64_t value;
} rng_state;

/* Returns 64 random bits. */
uint64_t next_random(rng_state *rng);
/* Returns a value in [0, limit). `limit` is at most 2^32. */
uint32_t random_below(rng_state *rng, uint64_t limit);
/* Returns a value in [2^min_log2, 2^max_log2). Each power-of-two interval is equally likely. */
uint64_t random_size(rng_state *rng, unsigned min_log2, unsigned max_log2);

#endif
