/* Seeded random operations, compared with a sorted list and validated after each step. */
#include "support/rng.h"
#include "support/test.h"

#include <vkpool/ranges.h>

constexpr size_t MAX_LIVE = 700;

typedef struct run_config {
    vkpool_ranges_desc desc;
    uint64_t seed;
    uint64_t min_size,
        size_range; /* a size is min_size plus less than size_range, biased toward small values */
    bool aligned;   /* request alignments above 1 */
} run_config;

typedef struct model {
    vkpool_range_info live[MAX_LIVE]; /* sorted by offset */
    size_t count, walked;
    uint64_t size, walked_to;
} model;

static uint64_t get_hole_start(const model *reference, size_t i)
{
    return i ? reference->live[i - 1].offset + reference->live[i - 1].size : 0;
}

static uint64_t get_hole_size(const model *reference, size_t i)
{
    return (i < reference->count ? reference->live[i].offset : reference->size) -
           get_hole_start(reference, i);
}

static bool hole_fits(const model *reference, size_t i, uint64_t size, uint64_t alignment)
{
    uint64_t padding = (alignment - get_hole_start(reference, i) % alignment) % alignment;
    return get_hole_size(reference, i) >= size && get_hole_size(reference, i) - size >= padding;
}

static void allocate_and_check(const run_config *config, vkpool_ranges *ranges, model *reference,
                               uint64_t size, uint64_t alignment)
{
    vkpool_range range;
    vkpool_ranges_result result = vkpool_ranges_alloc(ranges, size, alignment, &range);
    bool possible = false;
    for (size_t i = 0; i <= reference->count; i++)
        possible |= hole_fits(reference, i, size, alignment);
    assert_int_equal(result, possible ? VKPOOL_RANGES_OK : VKPOOL_RANGES_NO_PLACE);
    if (!possible)
        return;

    size_t index = 0;
    while (index < reference->count && reference->live[index].offset < range.offset)
        index++;
    assert_true(range.offset % alignment == 0 && range.offset >= get_hole_start(reference, index));
    assert_true(range.offset - get_hole_start(reference, index) + size <= get_hole_size(reference, index));
    if (config->desc.merge == VKPOOL_MERGE_IMMEDIATE) {
        assert_true(range.offset - get_hole_start(reference, index) < alignment);
        for (size_t i = 0; i <= reference->count; i++) {
            bool is_guaranteed_to_fit = get_hole_size(reference, i) >= size + alignment - 1;
            bool better = config->desc.fit == VKPOOL_FIT_FIRST
                              ? i < index
                              : get_hole_size(reference, i) < get_hole_size(reference, index);
            assert_false(is_guaranteed_to_fit && better);
        }
    }
    memmove(&reference->live[index + 1], &reference->live[index],
            (reference->count++ - index) * sizeof reference->live[0]);
    reference->live[index] = (vkpool_range_info){.offset = range.offset, .size = size, .id = range.id};
}

static void free_and_check(vkpool_ranges *ranges, model *reference, size_t index)
{
    vkpool_range range = {.id = reference->live[index].id};
    assert_int_equal(vkpool_ranges_free(ranges, range), VKPOOL_RANGES_OK);
    assert_int_equal(vkpool_ranges_free(ranges, range), VKPOOL_RANGES_BAD_ID);
    memmove(&reference->live[index], &reference->live[index + 1],
            (--reference->count - index) * sizeof reference->live[0]);
}

static void compare_range(void *user, const vkpool_range_info *info)
{
    model *reference = user;
    assert_true(info->offset == reference->walked_to);
    reference->walked_to += info->size;
    if (info->id) {
        const vkpool_range_info *expected = &reference->live[reference->walked++];
        assert_true(info->id == expected->id && info->offset == expected->offset &&
                    info->size == expected->size);
    }
}

static void compare_with_model(const run_config *config, const vkpool_ranges *ranges, model *reference)
{
    reference->walked = 0;
    reference->walked_to = 0;
    assert_int_equal(vkpool_ranges_walk(ranges, compare_range, reference), VKPOOL_RANGES_OK);
    assert_true(reference->walked == reference->count && reference->walked_to == reference->size);

    uint64_t largest = 0;
    uint64_t free_size = 0;
    for (size_t i = 0; i <= reference->count; i++) {
        largest = get_hole_size(reference, i) > largest ? get_hole_size(reference, i) : largest;
        free_size += get_hole_size(reference, i);
    }
    vkpool_ranges_stats stats;
    assert_int_equal(vkpool_ranges_get_stats(ranges, &stats), VKPOOL_RANGES_OK);
    assert_true(stats.range_count == reference->count && stats.live_size == reference->size - free_size);
    if (config->desc.merge == VKPOOL_MERGE_IMMEDIATE)
        assert_true(stats.largest_hole == largest);
}

static void run_random_steps(const run_config *config)
{
    static const uint64_t alignments[] = {1, 3, 4, 12, 16, 256, 1000, 4096};
    static model reference;
    reference = (model){.size = config->desc.size};
    rng_state rng = {config->seed};
    vkpool_ranges *ranges;
    assert_int_equal(vkpool_ranges_create(&config->desc, &ranges), VKPOOL_RANGES_OK);
    for (int step = 0; step < 4000; step++) {
        uint64_t allocation_percent = 20;
        if (step < 1200)
            allocation_percent = 80;
        else if (step < 2800)
            allocation_percent = 50;
        if (reference.count < MAX_LIVE &&
            (!reference.count || next_random(&rng) % 100 < allocation_percent)) {
            uint64_t size = next_random(&rng) % config->size_range;
            size = config->min_size + (size >> next_random(&rng) % 6);
            allocate_and_check(config, ranges, &reference, size,
                               config->aligned ? alignments[next_random(&rng) % 8] : 1);
        } else {
            free_and_check(ranges, &reference, (size_t)(next_random(&rng) % reference.count));
        }
        assert_int_equal(vkpool_ranges_validate(ranges), VKPOOL_RANGES_OK);
        if (step % 8 == 0)
            compare_with_model(config, ranges, &reference);
    }
    assert_int_equal(vkpool_ranges_clear(ranges), VKPOOL_RANGES_OK);
    reference.count = 0;
    allocate_and_check(config, ranges, &reference, reference.size, 1);
    vkpool_ranges_destroy(ranges);
}

static void run_all_configs(vkpool_fit fit, vkpool_merge merge)
{
    static const run_config runs[] = {
        {{.size = 20000}, 1, 1, 200, false},          /* tiny sizes, often full */
        {{.size = 8 << 20}, 2, 1, 100000, true},      /* every alignment, often full */
        {{.size = 1 << 30}, 3, 1 << 20, 8000, false}, /* many sizes in one class */
        {{.size = UINT64_MAX},
         4,
         1ULL << 54,
         900,
         false}, /* very large sizes that differ only in their low bits */
        {{.size = UINT64_MAX}, 5, 1, 1ULL << 58, true},
    };
    for (size_t i = 0; i < sizeof runs / sizeof runs[0]; i++) {
        run_config config = runs[i];
        config.desc.fit = fit;
        config.desc.merge = merge;
        config.desc.merge_threshold = 20;
        print_message("seed %u\n", (unsigned)config.seed);
        run_random_steps(&config);
    }
}

static void best_fit_matches_the_model(void **)
{
    run_all_configs(VKPOOL_FIT_BEST, VKPOOL_MERGE_IMMEDIATE);
}

static void first_fit_matches_the_model(void **)
{
    run_all_configs(VKPOOL_FIT_FIRST, VKPOOL_MERGE_IMMEDIATE);
}

static void deferred_merging_fails_no_request_that_fits(void **)
{
    run_all_configs(VKPOOL_FIT_BEST, VKPOOL_MERGE_DEFERRED);
    run_all_configs(VKPOOL_FIT_BEST, VKPOOL_MERGE_ON_DEMAND);
    run_all_configs(VKPOOL_FIT_FIRST, VKPOOL_MERGE_DEFERRED);
    run_all_configs(VKPOOL_FIT_FIRST, VKPOOL_MERGE_ON_DEMAND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(best_fit_matches_the_model),
        cmocka_unit_test(first_fit_matches_the_model),
        cmocka_unit_test(deferred_merging_fails_no_request_that_fits),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
