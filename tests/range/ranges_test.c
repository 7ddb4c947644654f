/* The interface of vkpool/ranges.h. Each test runs with best fit and with first fit. */
#include "support/failing_host.h"
#include "support/test.h"

#include "range/ranges.h" /* to advance a generation and to corrupt a node */

static vkpool_fit fit;
static vkpool_ranges *ranges;

static void create_ranges_from(vkpool_ranges_desc desc)
{
    vkpool_ranges_destroy(ranges);
    desc.fit = fit;
    assert_ranges_success(vkpool_ranges_create(&desc, &ranges));
}

static void create_ranges(uint64_t size)
{
    create_ranges_from((vkpool_ranges_desc){.size = size});
}

static int validate_and_destroy(void **)
{
    vkpool_ranges_result result = ranges ? vkpool_ranges_validate(ranges) : VKPOOL_RANGES_OK;
    vkpool_ranges_destroy(ranges);
    ranges = nullptr;
    return (int)result;
}

static vkpool_range allocate_aligned(uint64_t size, uint64_t alignment)
{
    vkpool_range range;
    assert_ranges_success(vkpool_ranges_alloc(ranges, size, alignment, &range));
    return range;
}

static vkpool_range allocate_range(uint64_t size)
{
    return allocate_aligned(size, 1);
}

static void count_hole(void *count, const vkpool_range_info *info)
{
    *(int *)count += !info->id;
}

static int count_holes(void)
{
    int count = 0;
    assert_ranges_success(vkpool_ranges_walk(ranges, count_hole, &count));
    return count;
}

static void one_range_can_fill_the_whole_span(void **)
{
    static const uint64_t cases[][2] = {{1, 1}, {513, 513}, {699050, 664908}, {UINT64_MAX, UINT64_MAX}};
    for (size_t i = 0; i < 4; i++) {
        create_ranges(cases[i][0]);
        vkpool_range range = allocate_range(cases[i][1]);
        vkpool_range second;
        assert_int_equal(range.offset, 0);
        assert_int_equal(vkpool_ranges_alloc(ranges, cases[i][1], 1, &second), VKPOOL_RANGES_NO_PLACE);
        assert_int_equal(second.id, 0);
        assert_ranges_success(vkpool_ranges_free(ranges, range));
        assert_int_equal(allocate_range(cases[i][0]).offset, 0);
    }
}

static void the_first_and_the_last_range_are_reusable_after_a_free(void **)
{
    create_ranges(300);
    vkpool_range first = allocate_range(100);
    allocate_range(150);
    vkpool_range last = allocate_range(50);
    assert_ranges_success(vkpool_ranges_free(ranges, first));
    assert_ranges_success(vkpool_ranges_free(ranges, last));
    assert_int_equal(allocate_range(100).offset, 0);
    assert_int_equal(allocate_range(50).offset, 250);
}

static void a_freed_last_range_merges_with_the_trailing_hole(void **)
{
    create_ranges(1024 * KIB);
    vkpool_range first = allocate_range(256 * KIB);
    allocate_range(256 * KIB);
    vkpool_range third = allocate_range(256 * KIB);
    assert_ranges_success(vkpool_ranges_free(ranges, first));
    assert_ranges_success(vkpool_ranges_free(ranges, third));
    assert_int_equal(allocate_range(512 * KIB).offset, 512 * KIB);
}

static void a_chain_of_frees_in_any_order_leaves_one_hole(void **)
{
    static const int strides[] = {1, 100, 2, 37};
    for (size_t s = 0; s < 4; s++) {
        vkpool_range chain[101];
        create_ranges(1010);
        for (int i = 0; i < 101; i++)
            chain[i] = allocate_range(10);
        for (int i = 0; i < 101; i++)
            assert_ranges_success(vkpool_ranges_free(ranges, chain[i * strides[s] % 101]));
        assert_int_equal(count_holes(), 1);
    }
}

static void each_fit_selects_its_expected_hole(void **)
{
    create_ranges(100000);
    vkpool_range large = allocate_range(10010);
    allocate_range(1);
    vkpool_range exact_fit = allocate_range(10001);
    allocate_range(1);
    vkpool_range too_small = allocate_range(9999);
    allocate_range(1);
    assert_ranges_success(vkpool_ranges_free(ranges, exact_fit));
    assert_ranges_success(vkpool_ranges_free(ranges, large));
    assert_ranges_success(vkpool_ranges_free(ranges, too_small));
    assert_int_equal(allocate_range(10000).offset, fit == VKPOOL_FIT_FIRST ? large.offset : exact_fit.offset);
}

static void padding_stays_free(void **)
{
    create_ranges(1000);
    allocate_range(1);
    assert_int_equal(allocate_aligned(100, 12).offset, 12);
    assert_int_equal(allocate_range(11).offset, 1);
}

static void the_one_aligned_hole_among_many_is_found(void **)
{
    constexpr int RANGE_COUNT = 2000;
    constexpr int ALIGNMENT = 20 * 1500;
    static vkpool_range gaps[RANGE_COUNT];
    create_ranges(20 * (uint64_t)RANGE_COUNT);
    for (int i = 0; i < RANGE_COUNT; i++) {
        gaps[i] = allocate_range(16);
        allocate_range(4);
    }
    for (int i = 1; i < RANGE_COUNT; i++)
        assert_ranges_success(vkpool_ranges_free(ranges, gaps[i]));
    assert_int_equal(allocate_aligned(16, ALIGNMENT).offset, ALIGNMENT);
}

static void deferred_holes_merge_past_the_threshold(void **)
{
    vkpool_range chain[101];
    create_ranges_from((vkpool_ranges_desc){.size = 1010, .merge = VKPOOL_MERGE_DEFERRED});
    for (int i = 0; i < 101; i++)
        chain[i] = allocate_range(10);
    for (int i = 0; i < 100; i++)
        assert_ranges_success(vkpool_ranges_free(ranges, chain[i]));
    assert_int_equal(count_holes(), 100);
    assert_ranges_success(vkpool_ranges_free(ranges, chain[100]));
    assert_int_equal(count_holes(), 1);
}

static void on_demand_holes_merge_only_when_no_hole_fits(void **)
{
    vkpool_range chain[500];
    create_ranges_from((vkpool_ranges_desc){.size = 5000, .merge = VKPOOL_MERGE_ON_DEMAND});
    for (int i = 0; i < 500; i++)
        chain[i] = allocate_range(10);
    for (int i = 0; i < 500; i++)
        assert_ranges_success(vkpool_ranges_free(ranges, chain[i]));
    assert_ranges_success(vkpool_ranges_free(ranges, allocate_range(10)));
    assert_int_equal(count_holes(), 500);
    assert_int_equal(allocate_range(11).offset, 0);
    assert_int_equal(count_holes(), 1);
}

static void stale_foreign_and_invalid_ids_are_rejected(void **)
{
    create_ranges(1000);
    vkpool_range foreign = allocate_range(10);
    create_ranges(1000);
    vkpool_range stale = allocate_range(10);
    assert_ranges_success(vkpool_ranges_free(ranges, stale));
    vkpool_range live = allocate_range(10);
    assert_int_equal(vkpool_ranges_free(ranges, stale), VKPOOL_RANGES_BAD_ID);
    assert_int_equal(vkpool_ranges_free(ranges, foreign), VKPOOL_RANGES_BAD_ID);
    assert_int_equal(vkpool_ranges_set_user(ranges, stale, 1), VKPOOL_RANGES_BAD_ID);
    for (int bit = 0; bit < 64; bit++)
        assert_int_equal(vkpool_ranges_free(ranges, (vkpool_range){.id = live.id ^ UINT64_C(1) << bit}),
                         VKPOOL_RANGES_BAD_ID);
    assert_ranges_success(vkpool_ranges_free(ranges, (vkpool_range){}));
    assert_ranges_success(vkpool_ranges_clear(ranges));
    assert_int_equal(vkpool_ranges_free(ranges, live), VKPOOL_RANGES_BAD_ID);
}

static void a_slot_retires_before_its_generation_wraps(void **)
{
    create_ranges(1000);
    vkpool_range oldest = allocate_range(10);
    vkpool_node *node = vkpool_find_node(&ranges->nodes, oldest.id);
    assert_ranges_success(vkpool_ranges_free(ranges, oldest));
    node->key += UINT64_C(0xFFFFFFFC) << 32;
    for (int i = 0; i < 8; i++) {
        vkpool_range range = allocate_range(10);
        assert_int_equal(vkpool_find_node(&ranges->nodes, range.id) == node, i < 2);
        assert_int_equal(vkpool_ranges_free(ranges, oldest), VKPOOL_RANGES_BAD_ID);
        assert_ranges_success(vkpool_ranges_free(ranges, range));
    }
}

static void queries_and_statistics_report_the_state(void **)
{
    create_ranges(1000);
    vkpool_range first = allocate_range(250);
    vkpool_range second = allocate_range(500);
    assert_ranges_success(vkpool_ranges_set_user(ranges, second, 77));
    assert_ranges_success(vkpool_ranges_free(ranges, first));
    vkpool_range_info info;
    assert_ranges_success(vkpool_ranges_query(ranges, (vkpool_range){.id = second.id}, &info));
    assert_true(info.offset == 250 && info.size == 500 && info.user == 77);
    assert_int_equal(vkpool_ranges_query(ranges, first, &info), VKPOOL_RANGES_BAD_ID);
    vkpool_ranges_stats stats;
    assert_ranges_success(vkpool_ranges_get_stats(ranges, &stats));
    assert_true(stats.live_size == 500 && stats.peak_live_size == 750 && stats.largest_hole == 250);
    assert_true(stats.fragmentation == 0.5);
}

static void invalid_arguments_are_rejected_with_specific_results(void **)
{
    vkpool_ranges *other;
    vkpool_range range;
    create_ranges(1000);
    assert_int_equal(vkpool_ranges_create(&(vkpool_ranges_desc){}, &other), VKPOOL_RANGES_BAD_SIZE);
    assert_int_equal(vkpool_ranges_create(&(vkpool_ranges_desc){.size = 1, .fit = 9}, &other),
                     VKPOOL_RANGES_BAD_SETTING);
    assert_null(other);
    assert_int_equal(vkpool_ranges_alloc(ranges, 0, 1, &range), VKPOOL_RANGES_BAD_SIZE);
    assert_int_equal(vkpool_ranges_alloc(ranges, 1, 0, &range), VKPOOL_RANGES_BAD_ALIGNMENT);
    assert_int_equal(vkpool_ranges_alloc(ranges, UINT64_MAX, UINT64_MAX, &range), VKPOOL_RANGES_NO_PLACE);
    const vkpool_ranges_result null_results[] = {vkpool_ranges_create(nullptr, &other),
                                                 vkpool_ranges_alloc(ranges, 1, 1, nullptr),
                                                 vkpool_ranges_alloc(nullptr, 1, 1, &range),
                                                 vkpool_ranges_free(nullptr, range),
                                                 vkpool_ranges_clear(nullptr),
                                                 vkpool_ranges_query(ranges, range, nullptr),
                                                 vkpool_ranges_set_user(nullptr, range, 0),
                                                 vkpool_ranges_get_stats(ranges, nullptr),
                                                 vkpool_ranges_walk(ranges, nullptr, nullptr),
                                                 vkpool_ranges_validate(nullptr)};
    for (size_t i = 0; i < ARRAY_LENGTH(null_results); i++)
        assert_int_equal(null_results[i], VKPOOL_RANGES_BAD_POINTER);
    assert_non_null(strstr(vkpool_ranges_explain(VKPOOL_RANGES_BAD_ALIGNMENT), "alignment"));
    assert_non_null(strstr(vkpool_ranges_explain((vkpool_ranges_result)99), "not a"));
}

static void validate_detects_corrupt_state(void **)
{
    create_ranges(1000);
    vkpool_range first = allocate_range(100);
    vkpool_node *node = vkpool_find_node(&ranges->nodes, allocate_range(100).id);
    allocate_range(100);
    assert_ranges_success(vkpool_ranges_free(ranges, first));
    uint64_t *fields[] = {&node->hole, &node->offset, &node->next->hole, &ranges->engine.live_size};
    for (size_t i = 0; i < ARRAY_LENGTH(fields); i++) {
        *fields[i] += 1;
        assert_int_equal(vkpool_ranges_validate(ranges), VKPOOL_RANGES_CORRUPT);
        *fields[i] -= 1;
    }
}

static void any_host_allocation_may_fail_and_frees_still_succeed(void **)
{
    constexpr int RANGE_COUNT = 600;
    static vkpool_range allocated[RANGE_COUNT];
    int count = 0;
    failing_host host = {};
    for (unsigned allowed = 0; count < RANGE_COUNT || host.failure_count; allowed++) {
        vkpool_ranges_desc desc = {
            .size = 1 << 30, .fit = fit, .host_allocator = make_failing_allocator(&host)};
        desc.merge = allowed % 2 ? VKPOOL_MERGE_ON_DEMAND : VKPOOL_MERGE_IMMEDIATE;
        host = (failing_host){.calls_until_failure = allowed + 1, .is_persistent = true};
        vkpool_ranges_result result = vkpool_ranges_create(&desc, &ranges);
        for (count = 0; !result && count < RANGE_COUNT; count += !result)
            result = vkpool_ranges_alloc(ranges, 100000 + (uint64_t)count, 1, &allocated[count]);
        assert_int_equal(result, count < RANGE_COUNT ? VKPOOL_RANGES_NO_HOST_MEMORY : VKPOOL_RANGES_OK);
        for (int i = 0; i < count; i += 2)
            assert_ranges_success(vkpool_ranges_free(ranges, allocated[i]));
        assert_int_equal(validate_and_destroy(nullptr), 0);
        assert_int_equal(host.live_count, 0);
    }
}

/* 100 distinct sizes in one size class make the best-fit index refine its classes. */
static void the_maximum_size_fails_when_one_size_class_has_many_holes(void **)
{
    create_ranges(UINT64_MAX);
    vkpool_range holes[100], range;
    for (uint64_t i = 0; i < 100; i++) {
        assert_ranges_success(vkpool_ranges_alloc(ranges, 64 * KIB + i, 1, &holes[i]));
        assert_ranges_success(vkpool_ranges_alloc(ranges, 1, 1, &range));
    }
    for (int i = 0; i < 100; i++)
        assert_ranges_success(vkpool_ranges_free(ranges, holes[i]));
    assert_ranges_success(vkpool_ranges_alloc(ranges, 64 * KIB + 50, 1, &range));
    assert_int_equal(range.offset, holes[50].offset);
    assert_int_equal(vkpool_ranges_alloc(ranges, UINT64_MAX, 1, &range), VKPOOL_RANGES_NO_PLACE);
}

int main(void)
{
#define RANGES_TEST_CASE(name) cmocka_unit_test_teardown(name, validate_and_destroy)
    const struct CMUnitTest tests[] = {
        RANGES_TEST_CASE(one_range_can_fill_the_whole_span),
        RANGES_TEST_CASE(the_first_and_the_last_range_are_reusable_after_a_free),
        RANGES_TEST_CASE(a_freed_last_range_merges_with_the_trailing_hole),
        RANGES_TEST_CASE(a_chain_of_frees_in_any_order_leaves_one_hole),
        RANGES_TEST_CASE(each_fit_selects_its_expected_hole),
        RANGES_TEST_CASE(padding_stays_free),
        RANGES_TEST_CASE(the_maximum_size_fails_when_one_size_class_has_many_holes),
        RANGES_TEST_CASE(the_one_aligned_hole_among_many_is_found),
        RANGES_TEST_CASE(deferred_holes_merge_past_the_threshold),
        RANGES_TEST_CASE(on_demand_holes_merge_only_when_no_hole_fits),
        RANGES_TEST_CASE(stale_foreign_and_invalid_ids_are_rejected),
        RANGES_TEST_CASE(a_slot_retires_before_its_generation_wraps),
        RANGES_TEST_CASE(queries_and_statistics_report_the_state),
        RANGES_TEST_CASE(invalid_arguments_are_rejected_with_specific_results),
        RANGES_TEST_CASE(validate_detects_corrupt_state),
        RANGES_TEST_CASE(any_host_allocation_may_fail_and_frees_still_succeed),
    };
    fit = VKPOOL_FIT_BEST;
    int failed = cmocka_run_group_tests_name("best fit", tests, nullptr, nullptr);
    fit = VKPOOL_FIT_FIRST;
    return failed + cmocka_run_group_tests_name("first fit", tests, nullptr, nullptr);
}
