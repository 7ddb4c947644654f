/* The interface of vkpool/ranges_defrag.h, checked against an array that models the contents of the span. */
#include "support/failing_host.h"
#include "support/rng.h"
#include "support/test.h"

#include <vkpool/ranges_defrag.h>

constexpr int SPAN = 1 << 16;
constexpr int MAX_RANGES = 2048;
constexpr int MAX_MOVES = 16;

static struct {
    vkpool_ranges *ranges;
    struct {
        vkpool_range range;
        uint64_t size, alignment; /* an alignment of 0 pins it */
    } items[MAX_RANGES];
    uint32_t count, callback_count;
    uint16_t contents[SPAN];
    vkpool_ranges_move moves[MAX_MOVES];
    vkpool_ranges_defrag_desc desc;
} span;

static uint64_t alignment_of(void *user, const vkpool_range_info *range)
{
    assert_int_equal(range->id, span.items[range->user].range.id);
    span.callback_count++;
    return span.items[range->user].alignment;
}

static void create_span(vkpool_ranges_desc desc)
{
    vkpool_ranges_destroy(span.ranges);
    memset(&span, 0, sizeof span);
    assert_ranges_success(vkpool_ranges_create(&desc, &span.ranges));
    span.desc = (vkpool_ranges_defrag_desc){
        .alignment_of = alignment_of, .moves = span.moves, .max_moves = MAX_MOVES};
}

static int destroy_span(void **)
{
    vkpool_ranges_destroy(span.ranges);
    span.ranges = nullptr;
    return 0;
}

static bool try_add_range(uint64_t size, uint64_t alignment)
{
    vkpool_range *range = &span.items[span.count].range;
    if (vkpool_ranges_alloc(span.ranges, size, alignment ? alignment : 1, range) != VKPOOL_RANGES_OK)
        return false;
    assert_ranges_success(vkpool_ranges_set_user(span.ranges, *range, span.count));
    span.items[span.count].size = size;
    span.items[span.count].alignment = alignment;
    for (uint64_t i = 0; i < size; i++)
        span.contents[range->offset + i] = (uint16_t)span.count;
    span.count++;
    return true;
}

static void free_range(uint32_t index)
{
    assert_ranges_success(vkpool_ranges_free(span.ranges, span.items[index].range));
    span.items[index].range.id = 0;
}

/* Builds a span from `diagram`, in which a character is ten units: 'm' is a movable range, '#' a pinned range
 * and '.' a hole. 'M' extends the preceding range. */
static void build_ranges(const char *diagram, vkpool_host_allocator host)
{
    create_span((vkpool_ranges_desc){.size = 10 * strlen(diagram), .host_allocator = host});
    for (const char *cursor = diagram; *cursor; cursor += 1 + strspn(cursor + 1, "M"))
        assert_true(try_add_range(10 * (1 + strspn(cursor + 1, "M")), *cursor == 'm'));
    for (uint32_t i = 0; i < span.count; i++)
        if (diagram[span.items[i].range.offset / 10] == '.')
            free_range(i);
}

static uint64_t get_largest_hole(void)
{
    vkpool_ranges_stats stats;
    assert_ranges_success(vkpool_ranges_get_stats(span.ranges, &stats));
    return stats.largest_hole;
}

static void assert_contents(void)
{
    assert_ranges_success(vkpool_ranges_validate(span.ranges));
    for (uint32_t i = 0; i < span.count; i++) {
        vkpool_range_info info;
        if (!span.items[i].range.id)
            continue;
        assert_ranges_success(vkpool_ranges_query(span.ranges, span.items[i].range, &info));
        assert_int_equal(info.user, i);
        assert_int_equal(info.size, span.items[i].size);
        if (span.items[i].alignment)
            assert_int_equal(info.offset % span.items[i].alignment, 0);
        else
            assert_int_equal(info.offset, span.items[i].range.offset);
        for (uint64_t cursor = 0; cursor < info.size; cursor++)
            assert_true(span.contents[info.offset + cursor] == i);
    }
}

/* Returns the total size of the moves. */
static uint64_t defragment_fully(void)
{
    uint64_t total = 0;
    for (uint32_t count = 1, rounds = 0; count; rounds++) {
        assert_true(rounds < 1000);
        assert_ranges_success(vkpool_ranges_plan_moves(span.ranges, &span.desc, &count));
        uint64_t size = 0;
        for (const vkpool_ranges_move *move = span.moves; move < span.moves + count; move++) {
            assert_true(span.desc.room_size || move->spare.offset < move->range.offset);
            memcpy(&span.contents[move->spare.offset], &span.contents[move->range.offset],
                   (size_t)move->size * 2);
            assert_ranges_success(vkpool_ranges_commit_move(span.ranges, move));
            size += move->size;
        }
        for (uint32_t i = 0; i < count; i++)
            assert_ranges_success(vkpool_ranges_free(span.ranges, span.moves[i].spare));
        assert_true(!span.desc.max_size || size <= span.desc.max_size);
        total += size;
    }
    assert_contents();
    return total;
}

static const vkpool_host_allocator default_allocator;

static void packing_merges_the_holes_and_moves_each_range_once(void **)
{
    build_ranges("m.m.m.m.m.m.", default_allocator);
    assert_int_equal(defragment_fully(), 30);
    assert_int_equal(get_largest_hole(), 60);
    span.callback_count = 0;
    assert_int_equal(defragment_fully(), 0);
    assert_int_equal(span.callback_count, 0);
}

static void a_contiguous_request_clears_the_cheapest_window_without_pinned_ranges(void **)
{
    build_ranges("mm.mm.#..m.#..#.m.m.", default_allocator);
    span.desc.room_size = 40;
    assert_int_equal(defragment_fully(), 10);
    assert_true(try_add_range(40, 1));
}

static void a_contiguous_request_packs_when_no_window_can_be_cleared_at_once(void **)
{
    build_ranges(".m.mM.mMM.", default_allocator);
    span.desc.room_size = 40;
    assert_true(defragment_fully() > 0);
    assert_true(try_add_range(40, 1));
}

static void nothing_moves_for_an_infeasible_contiguous_request(void **)
{
    build_ranges(".m.#.m.#.m.", default_allocator);
    span.desc.room_size = 40;
    assert_int_equal(defragment_fully(), 0);
    span.desc.room_size = UINT64_MAX;
    assert_int_equal(defragment_fully(), 0);
    span.desc.room_size = 30;
    span.desc.room_alignment = UINT64_MAX;
    assert_int_equal(defragment_fully(), 10);
}

static void random_layouts_keep_their_contents_under_every_setting(void **)
{
    static const uint64_t alignments[] = {1, 1, 4, 12};
    for (uint64_t seed = 0; seed < 48; seed++) {
        rng_state rng = {seed};
        create_span((vkpool_ranges_desc){
            .size = SPAN, .fit = (vkpool_fit)(1 + seed % 2), .merge = (vkpool_merge)(1 + seed % 3)});
        bool pins = seed / 6 % 2;
        while (try_add_range(8 + random_below(&rng, 200),
                             pins && !random_below(&rng, 60) ? 0 : alignments[random_below(&rng, 4)])) {
        }
        uint64_t free_size = 0;
        for (uint32_t i = 0; i < span.count; i++) {
            if (random_below(&rng, 2)) {
                free_size += span.items[i].size;
                free_range(i);
            }
        }
        span.desc.max_size = seed % 5 ? 0 : 500;
        span.desc.room_size = seed < 24 ? 0 : 4000;
        span.desc.room_alignment = 48;
        uint64_t moved = defragment_fully();
        if (span.desc.room_size)
            assert_true(moved < 4000 && try_add_range(4000, 48));
        else if (!pins)
            assert_true(get_largest_hole() > free_size * 9 / 10);
    }
}

static void a_move_is_cancelled_by_freeing_its_destination_or_its_source(void **)
{
    build_ranges(".m.m.m.m", default_allocator);
    uint32_t count;
    assert_ranges_success(vkpool_ranges_plan_moves(span.ranges, &span.desc, &count));
    assert_int_equal(count, 2);
    assert_ranges_success(vkpool_ranges_free(span.ranges, span.moves[0].spare));
    assert_int_equal(vkpool_ranges_commit_move(span.ranges, &span.moves[0]), VKPOOL_RANGES_BAD_ID);
    free_range(span.moves[1].user);
    assert_int_equal(vkpool_ranges_commit_move(span.ranges, &span.moves[1]), VKPOOL_RANGES_BAD_ID);
    assert_ranges_success(vkpool_ranges_free(span.ranges, span.moves[1].spare));
    assert_contents();
}

static void a_repeated_or_mismatched_commit_is_rejected(void **)
{
    build_ranges(".m.m.m.m", default_allocator);
    uint32_t count;
    assert_ranges_success(vkpool_ranges_plan_moves(span.ranges, &span.desc, &count));
    vkpool_ranges_move mixed = {.range = span.moves[0].range, .spare = span.moves[1].spare};
    assert_int_equal(vkpool_ranges_commit_move(span.ranges, &mixed), VKPOOL_RANGES_BAD_ID);
    assert_ranges_success(vkpool_ranges_commit_move(span.ranges, &span.moves[0]));
    assert_int_equal(vkpool_ranges_commit_move(span.ranges, &span.moves[0]), VKPOOL_RANGES_BAD_ID);
    /* Neither destination range may reach the alignment_of callback, which asserts that. */
    assert_ranges_success(vkpool_ranges_plan_moves(span.ranges, &span.desc, &count));
}

static uint64_t count_alignment_query(void *user, const vkpool_range_info *)
{
    ++*(uint64_t *)user;
    return 16;
}

/* Runs the manual's loop on `count` ranges with a hole after about every other one. Every range that a call
 * visits causes a query, so the queries measure the work. */
static uint64_t count_defragmentation_queries(uint32_t count, bool needs_contiguous_space)
{
    rng_state rng = {count};
    create_span((vkpool_ranges_desc){.size = 1024 * (uint64_t)count});
    vkpool_range *ranges = test_malloc(4 * sizeof *ranges * count);
    uint32_t range_count = 0;
    while (vkpool_ranges_alloc(span.ranges, 16 + random_below(&rng, 1000), 16, &ranges[range_count]) ==
           VKPOOL_RANGES_OK)
        range_count++;
    for (uint32_t i = 0; i < range_count; i++)
        if (random_below(&rng, 2))
            assert_ranges_success(vkpool_ranges_free(span.ranges, ranges[i]));
    test_free(ranges);

    uint64_t query_count = 0;
    span.desc.alignment_of = count_alignment_query;
    span.desc.user = &query_count;
    span.desc.room_size = needs_contiguous_space ? 256 * (uint64_t)count : 0;
    for (uint32_t move_count = 1; move_count;) {
        assert_ranges_success(vkpool_ranges_plan_moves(span.ranges, &span.desc, &move_count));
        for (uint32_t i = 0; i < move_count; i++) {
            assert_ranges_success(vkpool_ranges_commit_move(span.ranges, &span.moves[i]));
            assert_ranges_success(vkpool_ranges_free(span.ranges, span.moves[i].spare));
        }
    }
    assert_true(get_largest_hole() >= (needs_contiguous_space ? 256 : 460) * (uint64_t)count);
    return query_count;
}

static void a_whole_defragmentation_visits_each_range_a_bounded_number_of_times(void **)
{
    for (uint32_t count = 500; count <= 50000; count *= 10) {
        assert_in_range(count_defragmentation_queries(count, false), 1, 4 * count);
        assert_in_range(count_defragmentation_queries(count, true), 1, 4 * count);
    }
}

/* Between two calls: frees a range, allocates one, and pins one or changes its alignment. */
static void change_random_ranges(rng_state *rng)
{
    free_range(random_below(rng, span.count));
    if (span.count < MAX_RANGES)
        try_add_range(8 + random_below(rng, 200), 1);
    uint32_t index = random_below(rng, span.count);
    vkpool_range_info info;
    if (vkpool_ranges_query(span.ranges, span.items[index].range, &info) == VKPOOL_RANGES_OK) {
        span.items[index].range.offset = info.offset;
        span.items[index].alignment = info.offset % 2 ? 0 : 2;
    }
}

static void a_retained_plan_skips_the_moves_that_have_become_invalid(void **)
{
    for (uint64_t seed = 0; seed < 24; seed++) {
        rng_state rng = {seed};
        create_span((vkpool_ranges_desc){
            .size = SPAN, .fit = (vkpool_fit)(1 + seed % 2), .merge = (vkpool_merge)(1 + seed % 3)});
        while (try_add_range(8 + random_below(&rng, 200), 1 + random_below(&rng, 4))) {
        }
        for (uint32_t i = 0; i < span.count; i += 2)
            free_range(i);
        span.desc.max_moves = 2;
        for (uint32_t call = 0; call < 60; call++) {
            span.desc.room_size = (seed + call / 20) % 2 ? 8000 : 0;
            uint32_t count;
            assert_ranges_success(vkpool_ranges_plan_moves(span.ranges, &span.desc, &count));
            for (const vkpool_ranges_move *move = span.moves; move < span.moves + count; move++) {
                memcpy(&span.contents[move->spare.offset], &span.contents[move->range.offset],
                       (size_t)move->size * 2);
                if (random_below(&rng, 8))
                    assert_ranges_success(vkpool_ranges_commit_move(span.ranges, move));
                assert_ranges_success(vkpool_ranges_free(span.ranges, move->spare));
            }
            change_random_ranges(&rng);
        }
        assert_contents();
    }
}

static void invalid_arguments_are_rejected(void **)
{
    build_ranges(".m.m", default_allocator);
    uint32_t count;
    assert_int_equal(vkpool_ranges_plan_moves(nullptr, &span.desc, &count), VKPOOL_RANGES_BAD_POINTER);
    assert_int_equal(vkpool_ranges_plan_moves(span.ranges, nullptr, &count), VKPOOL_RANGES_BAD_POINTER);
    assert_int_equal(vkpool_ranges_plan_moves(span.ranges, &span.desc, nullptr), VKPOOL_RANGES_BAD_POINTER);
    assert_int_equal(vkpool_ranges_commit_move(span.ranges, nullptr), VKPOOL_RANGES_BAD_POINTER);
    span.desc.max_moves = 0;
    assert_int_equal(vkpool_ranges_plan_moves(span.ranges, &span.desc, &count), VKPOOL_RANGES_BAD_SIZE);
    span.desc.alignment_of = nullptr;
    assert_int_equal(vkpool_ranges_plan_moves(span.ranges, &span.desc, &count), VKPOOL_RANGES_BAD_POINTER);
}

/* The span length varies, so that in some runs the node table grows between two destination ranges. */
static void every_failed_host_allocation_changes_nothing(void **state)
{
    static failing_host host;
    char diagram[300] = {};
    for (size_t length = 0; length < sizeof diagram - 1; length++) {
        diagram[length] = length % 16 ? 'm' : '.';
        for (unsigned nth = 1; length > 240 && length % 3 == 0; nth++) {
            host.calls_until_failure = 0;
            build_ranges(diagram, make_failing_allocator(&host));
            span.desc.room_size = length % 2 ? 0 : 150;
            host.calls_until_failure = nth;
            vkpool_ranges_stats before;
            vkpool_ranges_stats after;
            uint32_t count;
            assert_ranges_success(vkpool_ranges_get_stats(span.ranges, &before));
            vkpool_ranges_result result = vkpool_ranges_plan_moves(span.ranges, &span.desc, &count);
            if (host.calls_until_failure) {
                assert_true(result == VKPOOL_RANGES_OK && count > 0);
                break;
            }
            assert_true(result == VKPOOL_RANGES_NO_HOST_MEMORY && count == 0);
            assert_ranges_success(vkpool_ranges_get_stats(span.ranges, &after));
            assert_true(after.live_size == before.live_size && after.largest_hole == before.largest_hole);
            assert_contents();
        }
    }
    destroy_span(state);
    assert_int_equal(host.live_count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packing_merges_the_holes_and_moves_each_range_once),
        cmocka_unit_test(a_contiguous_request_clears_the_cheapest_window_without_pinned_ranges),
        cmocka_unit_test(a_contiguous_request_packs_when_no_window_can_be_cleared_at_once),
        cmocka_unit_test(nothing_moves_for_an_infeasible_contiguous_request),
        cmocka_unit_test(random_layouts_keep_their_contents_under_every_setting),
        cmocka_unit_test(a_move_is_cancelled_by_freeing_its_destination_or_its_source),
        cmocka_unit_test(a_repeated_or_mismatched_commit_is_rejected),
        cmocka_unit_test(a_whole_defragmentation_visits_each_range_a_bounded_number_of_times),
        cmocka_unit_test(a_retained_plan_skips_the_moves_that_have_become_invalid),
        cmocka_unit_test(invalid_arguments_are_rejected),
        cmocka_unit_test(every_failed_host_allocation_changes_nothing),
    };
    return cmocka_run_group_tests(tests, nullptr, destroy_span);
}
