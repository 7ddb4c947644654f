/* Bit scans, and arithmetic on sizes and alignments. */
#ifndef VKPOOL_BASE_MATH_H
#define VKPOOL_BASE_MATH_H

#include "base/compiler.h"

#include <stdckdint.h>

constexpr uint64_t VKPOOL_KIB = 1024;
constexpr uint64_t VKPOOL_MIB = 1024 * VKPOOL_KIB;

#define VKPOOL_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Returns the position of the lowest set bit. */
static inline unsigned vkpool_count_trailing_zeros(uint64_t bits)
{
    assert(bits != 0);
    return (unsigned)__builtin_ctzg(bits);
}

/* Returns the position of the highest set bit. */
static inline unsigned vkpool_floor_log2(uint64_t bits)
{
    assert(bits != 0);
    return 63U ^ (unsigned)__builtin_clzg(bits);
}

static inline uint64_t vkpool_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* One step of exponential backoff. `increment` lets it start from 0. */
static inline uint64_t vkpool_increase_backoff(uint64_t backoff, uint64_t increment, uint64_t limit)
{
    return vkpool_min(2 * backoff + increment, limit);
}

static inline uint64_t vkpool_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t vkpool_saturating_sub(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

static inline uint64_t vkpool_saturating_add(uint64_t a, uint64_t b)
{
    uint64_t sum;
    return ckd_add(&sum, a, b) ? UINT64_MAX : sum;
}

/* Also returns true for 0. */
static inline bool vkpool_is_pow2(uint64_t value)
{
    return !(value & (value - 1));
}

/* Returns the distance from `offset` up to a multiple of `alignment`, which need not be a power of two. */
static inline uint64_t vkpool_compute_padding(uint64_t offset, uint64_t alignment)
{
    if (vkpool_is_pow2(alignment))
        return (0 - offset) & (alignment - 1);
    uint64_t remainder = offset % alignment;
    return remainder ? alignment - remainder : 0;
}

static inline uint64_t vkpool_round_up(uint64_t value, uint64_t alignment)
{
    return value + vkpool_compute_padding(value, alignment);
}

/* Returns the least common multiple of two positive numbers, or 0 if it overflows. */
static inline uint64_t vkpool_lcm(uint64_t a, uint64_t b)
{
    if (vkpool_is_pow2(a) && vkpool_is_pow2(b))
        return vkpool_max(a, b);
    uint64_t divisor = a;
    for (uint64_t remainder = b; remainder;) {
        uint64_t next = divisor % remainder;
        divisor = remainder;
        remainder = next;
    }
    uint64_t multiple;
    return !b || ckd_mul(&multiple, a / divisor, b) ? 0 : multiple;
}

/* Returns the fraction of `free_size` that is outside the largest hole. */
static inline double vkpool_compute_fragmentation(uint64_t largest_hole, uint64_t free_size)
{
    return free_size ? 1.0 - (double)largest_hole / (double)free_size : 0.0;
}

#endif
