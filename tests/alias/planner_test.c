/* The aliasing planner, against a pairwise overlap check and against tables whose optimum is known. */
#include "support/failing_host.h"
#include "support/rng.h"
#include "support/test.h"

#include <vkpool/planner.h>

constexpr int MAX_COUNT = 10000;

static vkpool_lifetime table[MAX_COUNT];
static uint64_t offsets[MAX_COUNT];
static rng_state rng;

static bool do_lifetimes_overlap(const vkpool_lifetime *a, const vkpool_lifetime *b)
{
    return a->first <= b->last && b->first <= a->last;
}

static vkpool_plan plan_and_check(uint32_t count, vkpool_effort effort)
{
    vkpool_plan_desc desc = {.lifetimes = table, .count = count, .effort = effort};
    vkpool_plan plan;
    assert_int_equal(vkpool_plan_offsets(&desc, offsets, &plan), VKPOOL_RANGES_OK);
    uint64_t height = 0;
    uint64_t max_live = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t top = offsets[i] + table[i].size;
        uint64_t live = 0;
        for (uint32_t j = 0; j < count; j++) {
            if (!do_lifetimes_overlap(&table[i], &table[j]))
                continue;
            if (j != i && offsets[j] >= offsets[i] && offsets[j] < top)
                fail_msg("%u and %u overlap", i, j);
            live += table[j].first <= table[i].first ? table[j].size : 0;
        }
        if (table[i].alignment)
            assert_int_equal(offsets[i] % table[i].alignment, 0);
        height = top > height ? top : height;
        max_live = live > max_live ? live : max_live;
    }
    assert_int_equal(plan.height, height);
    assert_int_equal(plan.lower_bound, max_live);
    return plan;
}

static void fill_randomly(uint32_t count, uint64_t max_duration, bool aligned)
{
    static const uint64_t alignments[] = {0, 1, 12, 256, 4096};
    for (uint32_t i = 0; i < count; i++) {
        table[i].size = 1 + random_below(&rng, UINT64_C(1) << (4 + random_below(&rng, 16)));
        table[i].alignment = aligned ? alignments[random_below(&rng, 5)] : 0;
        table[i].first = random_below(&rng, count);
        table[i].last = table[i].first + random_below(&rng, max_duration);
    }
}

/* Tiles a rectangle of `width` by `height` with random lifetimes, so that `height` is the optimum. Returns
 * their number. */
static uint32_t fill_rectangle(uint32_t width, uint64_t height)
{
    uint64_t column_heights[64] = {};
    for (uint32_t count = 0;; count++) {
        uint32_t first = 0;
        for (uint32_t t = 0; t < width; t++)
            first = column_heights[t] < column_heights[first] ? t : first;
        uint64_t min_height = column_heights[first];
        if (min_height == height)
            return count;
        uint32_t last = first;
        while (last + 1 < width && column_heights[last + 1] == min_height && random_below(&rng, 10))
            last++;
        uint64_t top = min_height + 1 + random_below(&rng, height / 6);
        if (first && column_heights[first - 1] > min_height && random_below(&rng, 2))
            top = column_heights[first - 1];
        top = top < height ? top : height;
        table[count] = (vkpool_lifetime){.size = top - min_height, .first = first, .last = last};
        while (first <= last)
            column_heights[first++] = top;
    }
}

static void a_chain_of_passes_needs_two_targets(void **)
{
    for (uint32_t i = 0; i < 9; i++)
        table[i] = (vkpool_lifetime){.size = 100, .first = i, .last = i + 1};
    assert_int_equal(plan_and_check(9, VKPOOL_EFFORT_QUICK).height, 200);
}

static void the_last_use_is_part_of_a_lifetime(void **)
{
    table[0] = (vkpool_lifetime){.size = 5, .first = 0, .last = UINT64_MAX - 1};
    table[1] = (vkpool_lifetime){.size = 7, .first = UINT64_MAX, .last = UINT64_MAX};
    assert_int_equal(plan_and_check(2, VKPOOL_EFFORT_DEFAULT).height, 7);
    table[0].last++;
    assert_int_equal(plan_and_check(2, VKPOOL_EFFORT_DEFAULT).height, 12);
}

static void random_plans_never_overlap_and_more_effort_is_never_worse(void **)
{
    for (uint32_t seed = 0; seed < 120; seed++) {
        rng.value = seed;
        uint32_t count = 1 + random_below(&rng, seed % 8 ? 24 : 300);
        fill_randomly(count, 1 + random_below(&rng, count), seed % 3 == 0);
        uint64_t quick = plan_and_check(count, VKPOOL_EFFORT_QUICK).height;
        assert_true(plan_and_check(count, VKPOOL_EFFORT_DEFAULT).height <= quick);
    }
}

static void the_search_finds_perfect_packings_that_one_pass_misses(void **)
{
    unsigned missed = 0;
    for (uint32_t seed = 0; seed < 12; seed++) {
        rng.value = seed;
        uint32_t count = fill_rectangle(12, 1000);
        missed += plan_and_check(count, VKPOOL_EFFORT_QUICK).height > 1050;
        assert_int_equal(plan_and_check(count, VKPOOL_EFFORT_THOROUGH).height, 1000);
    }
    assert_true(missed >= 6);
}

static void the_default_effort_is_within_10_percent_on_perfect_packings(void **)
{
    for (uint32_t seed = 0; seed < 12; seed++) {
        rng.value = seed;
        assert_in_range(plan_and_check(fill_rectangle(48, 1000), VKPOOL_EFFORT_DEFAULT).height, 1000, 1100);
    }
}

static void the_search_ends_when_alignment_rules_out_the_lower_bound(void **)
{
    for (uint32_t i = 0; i < 3; i++)
        table[i] = (vkpool_lifetime){.size = 1 + i, .alignment = 256};
    assert_int_equal(plan_and_check(3, VKPOOL_EFFORT_THOROUGH).height, 513);
}

static void ten_thousand_lifetimes_plan_near_the_lower_bound(void **)
{
    rng.value = 1;
    fill_randomly(MAX_COUNT, 40, false);
    vkpool_plan plan = plan_and_check(MAX_COUNT, VKPOOL_EFFORT_DEFAULT);
    assert_true(plan.height * 100 <= plan.lower_bound * 110);
}

static void a_table_always_gets_the_same_plan(void **)
{
    rng.value = 5;
    uint32_t count = fill_rectangle(12, 1000);
    plan_and_check(count, VKPOOL_EFFORT_DEFAULT);
    uint64_t *before = test_malloc(count * sizeof *before);
    memcpy(before, offsets, count * sizeof *before);
    memset(offsets, 0xAB, sizeof offsets);
    plan_and_check(count, VKPOOL_EFFORT_DEFAULT);
    assert_memory_equal(before, offsets, count * sizeof *before);
    test_free(before);
}

static void sizes_just_under_the_limit_do_not_wrap(void **)
{
    rng.value = 2;
    uint32_t count = fill_rectangle(12, 1000);
    uint64_t sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += table[i].size;
    for (uint32_t i = 0; i < count; i++)
        table[i].size *= INT64_MAX / sum;
    vkpool_plan plan = plan_and_check(count, VKPOOL_EFFORT_THOROUGH);
    assert_int_equal(plan.height, plan.lower_bound);
}

static void assert_lifetime_rejected(vkpool_lifetime second, vkpool_ranges_result expected)
{
    vkpool_lifetime lifetimes[] = {{.size = 1}, second, {.size = 1}};
    vkpool_plan_desc desc = {.lifetimes = lifetimes, .count = 3};
    uint64_t output_offsets[] = {7, 7, 7};
    vkpool_plan plan;
    assert_int_equal(vkpool_plan_offsets(&desc, output_offsets, &plan), expected);
    assert_int_equal(plan.culprit, 1);
    assert_int_equal(plan.height, 0);
    assert_true(output_offsets[0] == 7 && output_offsets[1] == 7 && output_offsets[2] == 7);
}

static void an_invalid_lifetime_is_rejected_by_its_index(void **)
{
    assert_lifetime_rejected((vkpool_lifetime){.size = 1, .first = 3, .last = 2}, VKPOOL_RANGES_BAD_LIFETIME);
    assert_lifetime_rejected((vkpool_lifetime){.size = 0}, VKPOOL_RANGES_BAD_SIZE);
    assert_lifetime_rejected((vkpool_lifetime){.size = UINT64_MAX}, VKPOOL_RANGES_BAD_SIZE);
    assert_lifetime_rejected((vkpool_lifetime){.size = INT64_MAX}, VKPOOL_RANGES_BAD_SIZE);
    assert_lifetime_rejected((vkpool_lifetime){.size = 1, .alignment = UINT64_C(1) << 63},
                             VKPOOL_RANGES_BAD_SIZE);
}

static void an_invalid_desc_is_rejected_and_an_empty_one_is_accepted(void **)
{
    vkpool_plan plan;
    vkpool_plan_desc desc = {};
    assert_int_equal(vkpool_plan_offsets(&desc, nullptr, &plan), VKPOOL_RANGES_OK);
    assert_int_equal(plan.height, 0);
    assert_int_equal(vkpool_plan_offsets(nullptr, offsets, &plan), VKPOOL_RANGES_BAD_POINTER);
    assert_int_equal(vkpool_plan_offsets(&desc, offsets, nullptr), VKPOOL_RANGES_BAD_POINTER);
    desc.count = 1;
    assert_int_equal(vkpool_plan_offsets(&desc, offsets, &plan), VKPOOL_RANGES_BAD_POINTER);
    desc.lifetimes = table;
    assert_int_equal(vkpool_plan_offsets(&desc, nullptr, &plan), VKPOOL_RANGES_BAD_POINTER);
    desc.count = VKPOOL_PLAN_MAX_COUNT + 1;
    assert_int_equal(vkpool_plan_offsets(&desc, offsets, &plan), VKPOOL_RANGES_BAD_SIZE);
    desc.effort = (vkpool_effort)3;
    assert_int_equal(vkpool_plan_offsets(&desc, offsets, &plan), VKPOOL_RANGES_BAD_SETTING);
    desc.host_allocator.allocate = make_failing_allocator(&(failing_host){}).allocate;
    assert_int_equal(vkpool_plan_offsets(&desc, offsets, &plan), VKPOOL_RANGES_BAD_POINTER);
}

static void every_failed_host_allocation_is_a_clean_error(void **)
{
    rng.value = 3;
    vkpool_plan_desc desc = {.lifetimes = table, .count = fill_rectangle(12, 1000)};
    for (unsigned nth = 1;; nth++) {
        failing_host host = {.calls_until_failure = nth};
        desc.host_allocator = make_failing_allocator(&host);
        offsets[0] = UINT64_MAX;
        vkpool_plan plan;
        vkpool_ranges_result result = vkpool_plan_offsets(&desc, offsets, &plan);
        assert_int_equal(host.live_count, 0);
        if (result == VKPOOL_RANGES_OK) {
            assert_true(nth > 1 && host.calls_until_failure == 1);
            break;
        }
        assert_int_equal(result, VKPOOL_RANGES_NO_HOST_MEMORY);
        assert_int_equal(offsets[0], UINT64_MAX);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_of_passes_needs_two_targets),
        cmocka_unit_test(the_last_use_is_part_of_a_lifetime),
        cmocka_unit_test(random_plans_never_overlap_and_more_effort_is_never_worse),
        cmocka_unit_test(the_search_finds_perfect_packings_that_one_pass_misses),
        cmocka_unit_test(the_default_effort_is_within_10_percent_on_perfect_packings),
        cmocka_unit_test(the_search_ends_when_alignment_rules_out_the_lower_bound),
        cmocka_unit_test(ten_thousand_lifetimes_plan_near_the_lower_bound),
        cmocka_unit_test(a_table_always_gets_the_same_plan),
        cmocka_unit_test(sizes_just_under_the_limit_do_not_wrap),
        cmocka_unit_test(an_invalid_lifetime_is_rejected_by_its_index),
        cmocka_unit_test(an_invalid_desc_is_rejected_and_an_empty_one_is_accepted),
        cmocka_unit_test(every_failed_host_allocation_is_a_clean_error),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
