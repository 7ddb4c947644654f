/* How much memory defragmentation reclaims, and which allocations it must not move. */
#include "defrag/workload.h"
#include "support/fixture_frames.h"
#include "support/rng.h"

#include <vkpool/arena.h>
#include <vkpool/defrag.h>

static const fixture_desc small_blocks = {.sim = {.contents = true}, .pool = {.min_block_bytes = 64 * KIB}};

static uint32_t get_max_move_count(void)
{
    uint32_t max_count = 0;
    for (uint32_t i = 0; i < workload.item_count; i++)
        max_count = workload.items[i].move_count > max_count ? workload.items[i].move_count : max_count;
    return max_count;
}

static void fill_and_keep_one_in(uint32_t period, item_kind kind, uint32_t count, VkDeviceSize size)
{
    for (uint32_t i = 0; i < count; i++)
        add_item(kind, size);
    keep_one_in(period);
}

static void freeing_three_of_four_images_converges_with_at_most_one_move_each(void **)
{
    open_workload((fixture_desc){});
    fill_and_keep_one_in(4, ITEM_IMAGE, 3072, MIB);
    assert_in_range(defragment_until_done(defragment_once), 1, 600 * MIB);
    assert_overhead_within_10_percent();
    assert_int_equal(get_max_move_count(), 1);
}

static void equal_sizes_converge_within_10_percent_at_any_size_and_occupancy(void **)
{
    static const struct {
        uint32_t period, count;
        VkDeviceSize size;
    } cases[] = {
        {2, 9000, 64 * KIB}, {3, 1000, 3 * MIB}, {16, 1500, 4 * MIB}, {2, 300, 17 * MIB}, {50, 6000, MIB}};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        open_workload((fixture_desc){});
        fill_and_keep_one_in(cases[i].period, ITEM_BUFFER, cases[i].count, cases[i].size);
        defragment_until_done(defragment_once);
        assert_overhead_within_10_percent();
        assert_int_equal(get_max_move_count(), 1);
    }
}

static void random_sizes_converge_within_10_percent_and_then_stop_moving(void **)
{
    for (uint64_t seed = 0; seed < 24; seed++) {
        rng_state rng = {seed};
        open_workload((fixture_desc){
            .pool = {.fit = (vkpool_fit)(1 + seed % 2), .merge = (vkpool_merge)(1 + seed % 3)}});
        unsigned high = 22 + (unsigned)(seed % 6);
        while (get_pool_stats().live_bytes < 2000 * MIB)
            add_item((item_kind)random_below(&rng, 3), random_size(&rng, high - 8, high));
        free_random_items(&rng, 20 + 20 * (uint32_t)(seed / 6));
        VkDeviceSize live_bytes = get_pool_stats().live_bytes;
        assert_in_range(defragment_until_done(defragment_once), 1, live_bytes);
        assert_overhead_within_10_percent();
        assert_in_range(get_max_move_count(), 1, 2);
        for (int frame = 0; frame < 200; frame++)
            assert_int_equal(defragment_until_done(defragment_once), 0);
    }
}

static void every_kind_keeps_its_bytes_on_every_device(void **)
{
    for (size_t device = 0; device < sim_layout_count(); device++) {
        rng_state rng = {device};
        fixture_desc desc = small_blocks;
        desc.sim.layout = sim_layout_at(device);
        open_workload(desc);
        for (int i = 0; i < 300; i++)
            add_item((item_kind)random_below(&rng, 3), random_size(&rng, 10, 14));
        free_random_items(&rng, 70);
        write_item_contents();
        VkDeviceSize held_bytes = sim_get_held_bytes(fixture.sim);
        workload.defrag.max_moves = 1 + random_below(&rng, 60);
        workload.defrag.max_bytes = device % 2 ? 0 : 256 * KIB;
        assert_true(defragment_until_done(defragment_once) > 0);
        assert_true(sim_get_held_bytes(fixture.sim) < held_bytes);
        check_item_contents();
    }
}

static void requirements_only_allocations_move_only_by_plan_and_commit(void **)
{
    rng_state rng = {1};
    open_workload(small_blocks);
    for (int i = 0; i < 2000; i++)
        add_item(ITEM_MEMORY, random_size(&rng, 11, 14));
    free_random_items(&rng, 70);
    write_item_contents();
    assert_int_equal(defragment_until_done(defragment_once), 0);
    assert_true(defragment_until_done(plan_and_commit_once) > 0);
    assert_overhead_within_10_percent();
    check_item_contents();
}

static VkBool32 veto_every_320th_item(void *user, void *user_data)
{
    assert_ptr_equal(user, &workload);
    return ((workload_item *)user_data - workload.items) % 320 != 0;
}

static void only_movable_owned_and_permitted_allocations_move(void **)
{
    enum {
        UNDECLARED,
        OTHER_FAMILY,
        VETOED,
        TOO_LARGE,
        REASON_COUNT
    };
    for (int reason = 0; reason < REASON_COUNT; reason++) {
        open_workload((fixture_desc){});
        for (uint32_t i = 0; i < 1600; i++) {
            bool is_immovable = i % 320 == 0;
            workload.options.flags = is_immovable && reason == UNDECLARED ? 0 : VKPOOL_ALLOC_MOVABLE;
            workload.options.queue_family = is_immovable && reason == OTHER_FAMILY;
            add_item(ITEM_BUFFER, is_immovable ? 512 * KIB : 128 * KIB);
        }
        keep_one_in(4);
        workload.defrag.max_bytes = reason == TOO_LARGE ? 500 * KIB : 0;
        workload.defrag.may_move = reason == VETOED ? veto_every_320th_item : nullptr;
        workload.defrag.user = &workload;
        assert_true(defragment_until_done(defragment_once) > 0);
        assert_true(sim_get_held_bytes(fixture.sim) < 64 * MIB);
        for (uint32_t i = 0; i < workload.item_count; i += 320)
            assert_int_equal(workload.items[i].move_count, 0);
    }
}

static void nothing_moves_before_its_first_frame_has_completed(void **)
{
    open_workload((fixture_desc){});
    for (uint32_t i = 0; i < 64; i++)
        add_item(ITEM_BUFFER, MIB);
    for (uint32_t i = 0; i < 64; i += 2)
        remove_item(&workload.items[i]);
    for (uint32_t frame = 0; frame <= FRAME_LAG; frame++) {
        vkpool_defrag_result result = defragment_once();
        assert_true(result.move_count == 0 && !result.done);
        advance_frame();
    }
    assert_true(defragment_once().move_count > 0);
}

static void a_drained_block_is_freed_when_the_frame_of_its_last_move_completes(void **)
{
    open_workload((fixture_desc){});
    fill_and_keep_one_in(4, ITEM_BUFFER, 64, MIB);
    assert_int_equal(defragment_once().move_count, 12);
    for (uint32_t frame = 0; frame <= FRAME_LAG; frame++) {
        assert_int_equal(sim_get_held_bytes(fixture.sim), 64 * MIB);
        advance_frame();
    }
    assert_int_equal(sim_get_held_bytes(fixture.sim), 16 * MIB);
}

static void empty_blocks_are_freed_once_per_run_so_repeating_bursts_keep_theirs(void **)
{
    open_workload((fixture_desc){});
    uint64_t driver_allocations = 0;
    for (int round = 0; round < 30; round++) {
        driver_allocations = round == 4 ? get_pool_stats().driver_allocations : driver_allocations;
        for (int i = 0; i < 10; i++)
            add_item(ITEM_BUFFER, 8 * MIB);
        for (uint32_t i = 0; i < workload.item_count; i++)
            remove_item(&workload.items[i]);
        for (int frame = 0; frame < 20; frame++)
            defragment_until_done(defragment_once);
    }
    assert_int_equal(get_pool_stats().driver_allocations, driver_allocations);
    for (int frame = 0; frame < 8; frame++)
        advance_frame();
    assert_int_equal(sim_get_held_bytes(fixture.sim), 80 * MIB);
    assert_true(defragment_once().done);
    assert_int_equal(sim_get_held_bytes(fixture.sim), 0);
}

static void an_allocation_above_the_default_limit_moves_alone(void **)
{
    open_workload((fixture_desc){.pool = {.min_block_bytes = 256 * MIB}});
    fill_and_keep_one_in(2, ITEM_BUFFER, 8, 100 * MIB);
    assert_int_equal(defragment_once().move_count, 1);
    assert_int_equal(defragment_until_done(defragment_once), 100 * MIB);
    assert_int_equal(sim_get_held_bytes(fixture.sim), 512 * MIB);
}

static VkBool32 count_callback_calls(void *user, void *user_data)
{
    ++*(uint64_t *)user;
    return VK_TRUE;
}

/* Runs once without holes, and once with holes that the alignment makes unusable. */
static void calls_with_nothing_to_reclaim_do_not_visit_every_allocation(void **)
{
    for (int is_infeasible = 0; is_infeasible < 2; is_infeasible++) {
        open_workload((fixture_desc){});
        workload.options.min_alignment = 64 * KIB;
        fill_and_keep_one_in(1, ITEM_MEMORY, 6400, is_infeasible ? 16 * KIB : 64 * KIB);
        defragment_until_done(plan_and_commit_once);
        uint64_t callback_count = 0;
        workload.defrag.may_move = count_callback_calls;
        workload.defrag.user = &callback_count;
        for (uint32_t frame = 0; frame < 300; frame++) {
            advance_frame();
            workload.options.min_alignment = 0;
            add_item(ITEM_MEMORY, 256);
            assert_true(plan_and_commit_once().done);
        }
        assert_in_range(callback_count, 0, is_infeasible ? 4 * workload.item_count : 0);
    }
}

/* Every 8 frames a burst is allocated and freed, except for one allocation in each block. */
static void a_block_list_that_keeps_regrowing_is_drained_with_backoff(void **)
{
    open_workload((fixture_desc){});
    fill_and_keep_one_in(1, ITEM_MEMORY, 64, MIB);
    uint32_t bursts_with_moves = 0;
    for (uint32_t burst = 0; burst < 100; burst++) {
        uint32_t first = workload.item_count;
        for (uint32_t i = 0; i < 32; i++)
            add_item(ITEM_MEMORY, MIB);
        for (uint32_t i = first < 96 ? first : first - 32; i < workload.item_count; i++)
            if (i < first || i % 4)
                remove_item(&workload.items[i]);
        uint32_t moves = 0;
        for (int frame = 0; frame < 8; frame++) {
            advance_frame();
            moves += plan_and_commit_once().move_count;
        }
        bursts_with_moves += moves > 0;
    }
    assert_in_range(bursts_with_moves, 2, 12);
}

static void an_arena_keeps_its_allocations_its_block_size_and_its_minimum(void **)
{
    open_workload((fixture_desc){});
    vkpool_arena_desc desc = {.block_bytes = 8 * MIB, .min_bytes = 32 * MIB};
    assert_success(vkpool_create_arena(fixture.pool, &desc, &workload.options.arena));
    fill_and_keep_one_in(8, ITEM_BUFFER, 128, MIB);
    assert_true(defragment_once().move_count > 0);
    assert_invalid_usage(vkpool_destroy_arena(fixture.pool, workload.options.arena), "move");
    defragment_until_done(defragment_once);
    vkpool_stats stats;
    assert_success(vkpool_get_stats(fixture.pool, VKPOOL_SCOPE_ARENA, workload.options.arena.id, &stats));
    assert_true(stats.held_bytes == 32 * MIB && stats.block_count == 4 && stats.live_bytes == 16 * MIB);
}

static void selecting_an_arena_moves_nothing_outside_it(void **)
{
    open_workload((fixture_desc){});
    for (int i = 0; i < 256; i++) {
        if (i == 128)
            assert_success(
                vkpool_create_arena(fixture.pool, &(vkpool_arena_desc){}, &workload.options.arena));
        add_item(ITEM_BUFFER, MIB);
    }
    keep_one_in(4);
    workload.defrag.arena.id = workload.options.arena.id + 1;
    vkpool_defrag_result result;
    assert_invalid_usage(vkpool_defragment(fixture.pool, fixture.commands, &workload.defrag, &result),
                         "arena.id");
    workload.defrag.arena = workload.options.arena;
    assert_true(defragment_until_done(defragment_once) > 0);
    vkpool_stats stats;
    assert_success(vkpool_get_stats(fixture.pool, VKPOOL_SCOPE_ARENA, workload.options.arena.id, &stats));
    assert_in_range(stats.held_bytes, 32 * MIB, 35 * MIB);
    for (int i = 0; i < 128; i++)
        assert_int_equal(workload.items[i].move_count, 0);
}

static void destroying_an_arena_during_its_plan_is_safe(void **)
{
    open_workload((fixture_desc){});
    assert_success(vkpool_create_arena(fixture.pool, &(vkpool_arena_desc){}, &workload.options.arena));
    fill_and_keep_one_in(4, ITEM_BUFFER, 128, MIB);
    workload.defrag.max_moves = 1;
    assert_int_equal(defragment_once().move_count, 1);
    complete_current_frame();
    assert_success(vkpool_destroy_arena(fixture.pool, workload.options.arena));
    workload.item_count = 0;
    assert_int_equal(defragment_until_done(defragment_once), 0);
}

/* Replaces 5% of the items each frame, and keeps only a third of them after the first quarter of the frames.
 * Returns the held bytes, summed over the second half of the frames. */
static uint64_t run_churn(uint64_t seed, bool defragment)
{
    constexpr int SLOT_COUNT = 1000;
    constexpr int FRAME_COUNT = 240;
    rng_state rng = {seed};
    sim_layout layout = *sim_layout_default();
    layout.limits.granularity = 16 * KIB;
    open_workload(
        (fixture_desc){.sim = {.layout = &layout}, .pool = {.merge = (vkpool_merge)(1 + seed % 3)}});
    workload_item *slots[SLOT_COUNT] = {};
    uint64_t creation_frames[SLOT_COUNT] = {};
    VkDeviceSize held_sum = 0;
    for (uint32_t frame = 0; frame < FRAME_COUNT; frame++) {
        advance_frame();
        if (defragment)
            defragment_once();
        for (uint32_t i = 0; i < SLOT_COUNT; i++) {
            if (frame && random_below(&rng, 20))
                continue;
            if (slots[i] && i % 2 && creation_frames[i] + FRAME_LAG < fixture.frame)
                remove_item(slots[i]);
            else if (slots[i])
                assert_success(vkpool_free_later(fixture.pool, &slots[i]->allocation));
            if (slots[i])
                slots[i]->allocation.id = 0;
            slots[i] = frame < FRAME_COUNT / 4 || i % 3 == 0
                           ? add_item((item_kind)random_below(&rng, 2), random_size(&rng, 12, 22))
                           : nullptr;
            creation_frames[i] = fixture.frame;
        }
        held_sum += frame < FRAME_COUNT / 2 ? 0 : sim_get_held_bytes(fixture.sim);
    }
    return held_sum;
}

static void blocks_drain_under_heavy_churn(void **)
{
    for (uint64_t seed = 0; seed < 6; seed++) {
        VkDeviceSize baseline_bytes = run_churn(seed, false);
        assert_in_range(run_churn(seed, true), 1, baseline_bytes / 4 * 3);
    }
}

static void immovable_allocations_do_not_pin_the_blocks_of_movable_ones(void **)
{
    for (uint64_t seed = 1; seed <= 6; seed++) {
        open_workload((fixture_desc){});
        rng_state rng = {seed};
        uint32_t max_pages = 16U << seed % 3 * 2;
        for (int i = 0; i < 8000; i++) {
            bool is_immovable = random_below(&rng, 50) == 0;
            workload.options.flags = is_immovable ? 0 : VKPOOL_ALLOC_MOVABLE;
            add_item(ITEM_BUFFER, 4 * KIB * (1 + random_below(&rng, is_immovable ? 4 : max_pages)));
        }
        free_random_items(&rng, 75);
        defragment_until_done(defragment_once);
        assert_true(get_driver_counters().held_bytes <= sum_live_item_bytes() / 100 * 115);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(immovable_allocations_do_not_pin_the_blocks_of_movable_ones),
        TEST_CASE(freeing_three_of_four_images_converges_with_at_most_one_move_each),
        TEST_CASE(equal_sizes_converge_within_10_percent_at_any_size_and_occupancy),
        TEST_CASE(random_sizes_converge_within_10_percent_and_then_stop_moving),
        TEST_CASE(every_kind_keeps_its_bytes_on_every_device),
        TEST_CASE(requirements_only_allocations_move_only_by_plan_and_commit),
        TEST_CASE(only_movable_owned_and_permitted_allocations_move),
        TEST_CASE(nothing_moves_before_its_first_frame_has_completed),
        TEST_CASE(a_drained_block_is_freed_when_the_frame_of_its_last_move_completes),
        TEST_CASE(empty_blocks_are_freed_once_per_run_so_repeating_bursts_keep_theirs),
        TEST_CASE(an_allocation_above_the_default_limit_moves_alone),
        TEST_CASE(calls_with_nothing_to_reclaim_do_not_visit_every_allocation),
        TEST_CASE(a_block_list_that_keeps_regrowing_is_drained_with_backoff),
        TEST_CASE(an_arena_keeps_its_allocations_its_block_size_and_its_minimum),
        TEST_CASE(selecting_an_arena_moves_nothing_outside_it),
        TEST_CASE(destroying_an_arena_during_its_plan_is_safe),
        TEST_CASE(blocks_drain_under_heavy_churn),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
