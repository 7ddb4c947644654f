/* Comparison and maximum over 16 lanes of int32_t. Auto-vectorization produces neither SSE2 sequence. */
#ifndef VKPOOL_BASE_SIMD_H
#define VKPOOL_BASE_SIMD_H

#include "base/compiler.h"

constexpr unsigned VKPOOL_SIMD_LANE_COUNT = 16;

/* A lane holds 0, or a value from this to 0x7F000000. SSE2 has a 32-bit maximum only for floats, and these
 * are the bit patterns of normal floats, which no floating-point mode alters. */
constexpr int32_t VKPOOL_SIMD_MIN_VALUE = 1 << 23;

#ifdef __SSE2__

#include <emmintrin.h>

VKPOOL_INLINE __m128i vkpool_simd_load(const int32_t *lanes)
{
    return _mm_loadu_si128((const __m128i *)lanes);
}

/* Returns a mask with a bit set for each lane that is less than `threshold`. */
VKPOOL_INLINE unsigned vkpool_simd_compare_less(const int32_t *lanes, int32_t threshold)
{
    __m128i thresholds = _mm_set1_epi32(threshold);
    __m128i low = _mm_packs_epi32(_mm_cmpgt_epi32(thresholds, vkpool_simd_load(lanes)),
                                  _mm_cmpgt_epi32(thresholds, vkpool_simd_load(lanes + 4)));
    __m128i high = _mm_packs_epi32(_mm_cmpgt_epi32(thresholds, vkpool_simd_load(lanes + 8)),
                                   _mm_cmpgt_epi32(thresholds, vkpool_simd_load(lanes + 12)));
    return (unsigned)_mm_movemask_epi8(_mm_packs_epi16(low, high));
}

/* Returns the maximum of the lanes other than `excluded_lane`; VKPOOL_SIMD_LANE_COUNT excludes none. */
VKPOOL_INLINE int32_t vkpool_simd_get_max(const int32_t *lanes, unsigned excluded_lane)
{
    assert(excluded_lane <= VKPOOL_SIMD_LANE_COUNT);
    static const int32_t mask_table[2 * VKPOOL_SIMD_LANE_COUNT] = {[VKPOOL_SIMD_LANE_COUNT] = -1};
    const int32_t *mask = mask_table + VKPOOL_SIMD_LANE_COUNT - excluded_lane;
#define VKPOOL_LOAD_MASKED(i) \
    _mm_castsi128_ps(_mm_andnot_si128(vkpool_simd_load(mask + (i)), vkpool_simd_load(lanes + (i))))
    __m128 max_of_4_lanes = _mm_max_ps(_mm_max_ps(VKPOOL_LOAD_MASKED(0), VKPOOL_LOAD_MASKED(4)),
                                       _mm_max_ps(VKPOOL_LOAD_MASKED(8), VKPOOL_LOAD_MASKED(12)));
#undef VKPOOL_LOAD_MASKED
    __m128 max_of_2_lanes = _mm_max_ps(max_of_4_lanes, _mm_movehl_ps(max_of_4_lanes, max_of_4_lanes));
    return _mm_cvtsi128_si32(
        _mm_castps_si128(_mm_max_ss(max_of_2_lanes, _mm_shuffle_ps(max_of_2_lanes, max_of_2_lanes, 1))));
}

#else

VKPOOL_INLINE unsigned vkpool_simd_compare_less(const int32_t *lanes, int32_t threshold)
{
    static const uint16_t lane_bits[VKPOOL_SIMD_LANE_COUNT] = {0x1,    0x2,    0x4,    0x8,   0x10,  0x20,
                                                               0x40,   0x80,   0x100,  0x200, 0x400, 0x800,
                                                               0x1000, 0x2000, 0x4000, 0x8000};
    unsigned bits = 0;
    for (unsigned i = 0; i < VKPOOL_SIMD_LANE_COUNT; i++)
        bits |= lane_bits[i] & (0U - (lanes[i] < threshold));
    return bits;
}

VKPOOL_INLINE int32_t vkpool_simd_get_max(const int32_t *lanes, unsigned excluded_lane)
{
    int32_t largest = 0;
    for (unsigned i = 0; i < VKPOOL_SIMD_LANE_COUNT; i++) {
        int32_t lane = lanes[i] & -(i != excluded_lane);
        largest = lane > largest ? lane : largest;
    }
    return largest;
}

#endif

#endif
