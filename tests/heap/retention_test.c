/* Block growth and retention: overhead stays low, and repeating workloads make no driver calls. */
#include "support/fixture.h"
#include "support/resource_helpers.h"
#include "support/rng.h"
#include "support/test_allocation.h"

#include <vkpool/arena.h>

static uint64_t frame;

static void open_counting_device(const sim_layout *layout)
{
    fixture_open((fixture_desc){.sim = {.layout = layout, .bookkeeping = true}});
    frame = 0;
}

static void run_empty_frames(int count)
{
    for (; count; count--, frame++)
        assert_success(vkpool_begin_frame(fixture.pool, frame + 1, frame));
}

static void a_small_workload_holds_little_memory_on_every_layout(void **)
{
    for (size_t index = 0; get_test_layout(index); index++) {
        fixture_open_on_layout(get_test_layout(index));
        vkpool_alloc_desc image = make_alloc_desc(4 * MIB, VKPOOL_ACCESS_GPU);
        image.kind = VKPOOL_KIND_OPTIMAL;
        allocate_item(64 * KIB, VKPOOL_ACCESS_GPU);
        allocate_item_from(image);
        allocate_item(64 * KIB, VKPOOL_ACCESS_DYNAMIC);
        allocate_item(MIB, VKPOOL_ACCESS_UPLOAD);
        allocate_item(64 * KIB, VKPOOL_ACCESS_READBACK);
        assert_true(get_driver_counters().held_bytes <= 24 * MIB);
    }
}

static void blocks_grow_with_use_and_stay_few(void **)
{
    open_counting_device(nullptr);
    rng_state rng = {1};
    for (VkDeviceSize live = 0; live < 6 * GIB;) {
        live += allocate_item(256 * (1 + random_below(&rng, 2048)), VKPOOL_ACCESS_GPU)->allocation.size;
        assert_true(sim_get_held_bytes(fixture.sim) <= live + live / 8 + 5 * MIB);
    }
    assert_true(get_driver_counters().live_memories < 128);
}

static void frames_that_replace_their_buffers_make_no_driver_calls(void **)
{
    static vkpool_allocation sets[2][400];
    for (size_t count = 4; count <= 400; count += count < 100 ? 4 : 25) {
        for (int free_first = 0; free_first < 2; free_first++) {
            open_counting_device(nullptr);
            memset(sets, 0, sizeof sets);
            uint64_t warm_call_count = 0;
            for (int round = 0; round < 40; round++) {
                run_empty_frames(1);
                vkpool_allocation *set = sets[round % 2];
                vkpool_alloc_desc desc = make_alloc_desc(MIB, VKPOOL_ACCESS_GPU);
                for (size_t i = 0; free_first && i < count; i++)
                    assert_success(vkpool_free(fixture.pool, &set[i]));
                for (size_t i = 0; i < count; i++) {
                    if (!free_first)
                        assert_success(vkpool_free(fixture.pool, &set[i]));
                    assert_success(vkpool_alloc(fixture.pool, &desc, &set[i]));
                }
                warm_call_count = round < 10 ? get_driver_counters().allocate_calls : warm_call_count;
            }
            assert_int_equal(get_driver_counters().allocate_calls, warm_call_count);
            for (size_t i = 0; i < 2 * count; i++)
                assert_success(vkpool_free(fixture.pool, &sets[i % 2][i / 2]));
        }
    }
}

/* Each round allocates and frees `count` allocations of `size`, and then one of `other_size` unless that is
 * 0. */
static void repeat_burst(size_t count, VkDeviceSize size, VkDeviceSize other_size, int frames_between)
{
    open_counting_device(nullptr);
    uint64_t warm_call_count = 0;
    for (int round = 0; round < 40; round++) {
        run_empty_frames(frames_between);
        for (size_t i = 0; i < count; i++)
            allocate_item(size, VKPOOL_ACCESS_GPU);
        free_all_items();
        if (other_size)
            allocate_item(other_size, VKPOOL_ACCESS_GPU);
        free_all_items();
        warm_call_count = round < 5 ? get_driver_counters().allocate_calls : warm_call_count;
    }
    if (get_driver_counters().allocate_calls != warm_call_count)
        fail_msg("%d of %d KiB and %d MiB, every %d frames: %d late driver calls", (int)count,
                 (int)(size / KIB), (int)(other_size / MIB), frames_between,
                 (int)(get_driver_counters().allocate_calls - warm_call_count));
    if (frames_between)
        run_empty_frames(1000);
    else
        assert_success(vkpool_trim(fixture.pool));
    assert_int_equal(get_driver_counters().held_bytes, 0);
}

static void repeating_bursts_make_no_driver_calls_and_are_released_afterwards(void **)
{
    static const int intervals[] = {0, 1, 3, 7, 20, 60, 150};
    for (size_t i = 0; i < ARRAY_LENGTH(intervals); i++) {
        repeat_burst(75, 8 * MIB, 0, intervals[i]);
        repeat_burst(1, 160 * MIB, 0, intervals[i]);
        repeat_burst(75, 8 * MIB, 160 * MIB, intervals[i]);
        repeat_burst(3, 300 * MIB, MIB, intervals[i]);
        repeat_burst(400, 3 * MIB + 256, 0, intervals[i]);
        repeat_burst(9000, 40 * KIB, 0, intervals[i]);
    }
}

static void a_repeating_burst_of_random_sizes_makes_no_driver_calls(void **)
{
    for (int interval = 0; interval <= 20; interval += 10) {
        open_counting_device(nullptr);
        uint64_t warm_call_count = 0;
        for (int round = 0; round < 30; round++) {
            rng_state rng = {7};
            run_empty_frames(interval);
            for (int i = 0; i < 200; i++)
                allocate_item(256 * (1 + random_below(&rng, 1U << random_below(&rng, 18))),
                              VKPOOL_ACCESS_GPU);
            free_all_items();
            warm_call_count = round < 8 ? get_driver_counters().allocate_calls : warm_call_count;
        }
        assert_int_equal(get_driver_counters().allocate_calls, warm_call_count);
    }
}

static void a_large_pool_retains_staging_blocks_across_irregular_intervals(void **)
{
    open_counting_device(nullptr);
    vkpool_allocation level;
    assert_success(
        vkpool_alloc(fixture.pool, &(vkpool_alloc_desc){.requirements = {GIB, 256, UINT32_MAX}}, &level));
    uint64_t warm_call_count = 0;
    rng_state rng = {3};
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < 40; i++)
            allocate_item(256 * KIB, VKPOOL_ACCESS_UPLOAD);
        free_all_items();
        run_empty_frames(50 + (int)random_below(&rng, 500));
        warm_call_count = round < 2 ? get_driver_counters().allocate_calls : warm_call_count;
    }
    assert_int_equal(get_driver_counters().allocate_calls, warm_call_count);
    run_empty_frames(1000);
    assert_int_equal(get_driver_counters().held_bytes, GIB);
    assert_success(vkpool_free(fixture.pool, &level));
}

static void a_freed_burst_is_released_without_frames_or_trim(void **)
{
    for (VkDeviceSize size = 64 * KIB; size <= 2 * GIB; size *= 8) {
        open_counting_device(nullptr);
        for (VkDeviceSize allocated_bytes = 0; allocated_bytes < 2 * GIB; allocated_bytes += size)
            allocate_item(size, VKPOOL_ACCESS_GPU);
        free_all_items();
        allocate_item(KIB, VKPOOL_ACCESS_GPU); /* a long-lived allocation must not pin a large block */
        vkpool_alloc_desc desc = make_alloc_desc(KIB, VKPOOL_ACCESS_GPU);
        for (int i = 0; i < 500000; i++) {
            vkpool_allocation small;
            assert_success(vkpool_alloc(fixture.pool, &desc, &small));
            assert_success(vkpool_free(fixture.pool, &small));
        }
        assert_true(get_driver_counters().held_bytes <= 16 * MIB);
    }
}

static void an_empty_block_is_released_after_a_few_frames(void **)
{
    for (vkpool_merge merge = VKPOOL_MERGE_IMMEDIATE; merge <= VKPOOL_MERGE_ON_DEMAND; merge++) {
        fixture_open((fixture_desc){.pool.merge = merge});
        frame = 0;
        run_empty_frames(1);
        allocate_item(KIB, VKPOOL_ACCESS_GPU);
        allocate_item(KIB, VKPOOL_ACCESS_GPU);
        free_all_items();
        run_empty_frames(1);
        assert_int_equal(get_driver_counters().live_memories, 1);
        run_empty_frames(4);
        assert_int_equal(get_driver_counters().live_memories, 0);
    }
}

static void no_merge_mode_allocates_a_block_when_coalescing_suffices(void **)
{
    for (vkpool_merge merge = VKPOOL_MERGE_IMMEDIATE; merge <= VKPOOL_MERGE_ON_DEMAND; merge++) {
        fixture_open((fixture_desc){.pool.merge = merge});
        test_allocation *pieces[64];
        for (size_t i = 0; i < ARRAY_LENGTH(pieces); i++)
            pieces[i] = allocate_item(64 * KIB, VKPOOL_ACCESS_GPU);
        for (size_t i = 1; i < ARRAY_LENGTH(pieces); i++)
            free_item(pieces[i]);
        assert_int_equal(get_pool_stats().largest_hole_bytes,
                         (merge == VKPOOL_MERGE_IMMEDIATE ? 63u : 1u) * 64 * KIB);
        allocate_item(3 * MIB, VKPOOL_ACCESS_GPU);
        assert_int_equal(get_driver_counters().allocate_calls, 1);
    }
}

static void growing_sizes_do_not_accumulate_idle_blocks(void **)
{
    for (int frames = 0; frames < 2; frames++) {
        open_counting_device(nullptr);
        for (VkDeviceSize size = 16 * MIB; size < 128 * MIB; size += 300 * KIB) {
            run_empty_frames(frames);
            free_all_items();
            for (int target = 0; target < 4; target++)
                allocate_item(size >> target % 2, VKPOOL_ACCESS_GPU);
        }
        assert_true(get_driver_counters().peak_bytes <= 2 * 3 * 128 * MIB);
    }
}

static void repeated_aligned_requests_leave_no_unused_block_tails(void **)
{
    for (VkDeviceSize size = 600 * KIB; size < 5 * MIB; size += 361 * KIB) {
        open_counting_device(nullptr);
        vkpool_alloc_desc desc = make_alloc_desc(size, VKPOOL_ACCESS_GPU);
        desc.requirements.alignment = 64 * KIB;
        for (int i = 0; i < 30; i++)
            allocate_item_from(desc);
        assert_true(get_driver_counters().held_bytes <= 30 * (size + 64 * KIB) + 4 * MIB);
    }
}

static void a_small_allocation_does_not_pin_a_huge_block(void **)
{
    for (vkpool_fit fit = VKPOOL_FIT_BEST; fit <= VKPOOL_FIT_FIRST; fit++) {
        for (VkDeviceSize size = 100 * MIB; size < GIB; size += 200 * MIB) {
            fixture_open((fixture_desc){.pool.fit = fit});
            free_item(allocate_item(GIB, VKPOOL_ACCESS_GPU));
            test_allocation *large = allocate_item(size, VKPOOL_ACCESS_GPU);
            vkpool_allocation_info info;
            assert_success(vkpool_query(fixture.pool, &large->allocation, &info));
            assert_int_equal(info.allocation.size, size);
            allocate_item(256, VKPOOL_ACCESS_GPU);
            free_item(large);
            assert_success(vkpool_trim(fixture.pool));
            assert_true(get_driver_counters().held_bytes <= 64 * MIB);
        }
    }
}

static void idle_blocks_expire_with_deferred_merging_and_after_frames_stop(void **)
{
    for (vkpool_merge merge = VKPOOL_MERGE_IMMEDIATE; merge <= VKPOOL_MERGE_ON_DEMAND; merge++) {
        fixture_open((fixture_desc){.pool.merge = merge});
        assert_success(vkpool_begin_frame(fixture.pool, 1, 0));
        allocate_item(256, VKPOOL_ACCESS_GPU);
        test_allocation *burst[75];
        for (size_t i = 0; i < ARRAY_LENGTH(burst); i++)
            burst[i] = allocate_item(8 * MIB, VKPOOL_ACCESS_GPU);
        for (size_t i = 0; i < ARRAY_LENGTH(burst); i++)
            free_item(burst[i]);
        for (int i = 0; i < 280000; i++)
            free_item(allocate_item(256, VKPOOL_ACCESS_GPU));
        assert_int_equal(get_driver_counters().held_bytes, 4 * MIB);
    }
}

static test_allocation *allocate_in_arena(vkpool_arena arena, VkDeviceSize size)
{
    vkpool_alloc_desc desc = make_alloc_desc(size, VKPOOL_ACCESS_GPU);
    vkpool_alloc_options options = {.arena = arena};
    desc.options = &options;
    return allocate_item_from(desc);
}

static void many_arenas_share_one_idle_block_cache(void **)
{
    open_counting_device(nullptr);
    allocate_item(GIB, VKPOOL_ACCESS_GPU);
    vkpool_arena arenas[16];
    for (size_t i = 0; i < ARRAY_LENGTH(arenas); i++)
        assert_success(vkpool_create_arena(fixture.pool, &(vkpool_arena_desc){}, &arenas[i]));
    for (int burst = 0; burst < 2; burst++) {
        for (size_t i = 0; i < ARRAY_LENGTH(arenas); i++)
            free_item(allocate_in_arena(arenas[i], 32 * MIB));
        run_empty_frames(300);
    }
    assert_in_range(get_driver_counters().held_bytes, GIB, GIB + GIB / 32);
}

static void a_reserved_block_is_released_once_other_blocks_reach_min_bytes(void **)
{
    open_counting_device(nullptr);
    vkpool_arena arena;
    assert_success(vkpool_create_arena(fixture.pool, &(vkpool_arena_desc){.min_bytes = 64 * MIB}, &arena));
    run_empty_frames(10);
    allocate_in_arena(arena, 100 * MIB);
    run_empty_frames(10);
    assert_int_equal(get_driver_counters().held_bytes, 100 * MIB);
}

static void trim_during_driver_call(void *user, sim_call call)
{
    assert_success(vkpool_trim(fixture.pool));
}

static void a_trim_during_a_block_allocation_preserves_min_bytes(void **)
{
    open_counting_device(nullptr);
    vkpool_alloc_options options = {.flags = VKPOOL_ALLOC_DEDICATED};
    assert_success(
        vkpool_create_arena(fixture.pool, &(vkpool_arena_desc){.min_bytes = 16 * MIB}, &options.arena));
    vkpool_alloc_desc desc = make_alloc_desc(32 * MIB, VKPOOL_ACCESS_GPU);
    desc.options = &options;
    sim_set_hook(fixture.sim, SIM_CALL_ALLOCATE, trim_during_driver_call, nullptr);
    free_item(allocate_item_from(desc));
    assert_int_equal(get_driver_counters().held_bytes, 16 * MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(a_small_workload_holds_little_memory_on_every_layout),
        TEST_CASE(blocks_grow_with_use_and_stay_few),
        TEST_CASE(frames_that_replace_their_buffers_make_no_driver_calls),
        TEST_CASE(repeating_bursts_make_no_driver_calls_and_are_released_afterwards),
        TEST_CASE(a_repeating_burst_of_random_sizes_makes_no_driver_calls),
        TEST_CASE(a_large_pool_retains_staging_blocks_across_irregular_intervals),
        TEST_CASE(many_arenas_share_one_idle_block_cache),
        TEST_CASE(a_reserved_block_is_released_once_other_blocks_reach_min_bytes),
        TEST_CASE(a_trim_during_a_block_allocation_preserves_min_bytes),
        TEST_CASE(a_freed_burst_is_released_without_frames_or_trim),
        TEST_CASE(an_empty_block_is_released_after_a_few_frames),
        TEST_CASE(no_merge_mode_allocates_a_block_when_coalescing_suffices),
        TEST_CASE(growing_sizes_do_not_accumulate_idle_blocks),
        TEST_CASE(repeated_aligned_requests_leave_no_unused_block_tails),
        TEST_CASE(a_small_allocation_does_not_pin_a_huge_block),
        TEST_CASE(idle_blocks_expire_with_deferred_merging_and_after_frames_stop),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
