/* Block lists that take several calls to plan. A call's work is observed through its calls to may_move, which
 * count the allocations that it visits, and its host allocations, which count the nodes that it simulates. */
#include "defrag/workload.h"

#include <vkpool/arena.h>

constexpr uint32_t LARGE_COUNT = 20000;
constexpr uint64_t MAX_VISITS_PER_CALL = 5000;
constexpr uint64_t MAX_HOST_CALLS_PER_CALL = 80;

static uint64_t visit_count;
static uint32_t planning_call_count; /* of calls that neither moved anything nor were done */

static VkBool32 count_visit(void *, void *)
{
    visit_count++;
    return VK_TRUE;
}

static vkpool_defrag_result plan_with_bounded_work(void)
{
    visit_count = 0;
    workload.defrag.may_move = count_visit;
    uint64_t host_calls = sim_host_get_counters(fixture.host).calls;
    vkpool_defrag_result result = plan_and_commit_once();
    assert_in_range(visit_count, 0, MAX_VISITS_PER_CALL);
    if (!result.move_count)
        assert_in_range(sim_host_get_counters(fixture.host).calls - host_calls, 0, MAX_HOST_CALLS_PER_CALL);
    planning_call_count += !result.move_count && !result.done;
    return result;
}

static void fill_randomly(rng_state *rng, uint32_t count)
{
    planning_call_count = 0;
    for (uint32_t i = 0; i < count; i++)
        add_item(ITEM_MEMORY, random_size(rng, 8, 15));
}

static void open_with_sparse_arena(vkpool_arena_desc desc, uint32_t period)
{
    open_workload((fixture_desc){});
    assert_success(vkpool_create_arena(fixture.pool, &desc, &workload.options.arena));
    for (uint32_t i = 0; i < LARGE_COUNT; i++)
        add_item(ITEM_MEMORY, KIB);
    complete_current_frame();
    for (uint32_t i = 0; i < LARGE_COUNT; i += period)
        remove_item(&workload.items[i]);
}

static void a_drain_is_planned_over_several_calls_and_converges(void **)
{
    for (uint64_t seed = 0; seed < 2; seed++) {
        rng_state rng = {seed};
        open_workload((fixture_desc){.pool = {.min_block_bytes = seed ? 4 * MIB : MIB}});
        fill_randomly(&rng, LARGE_COUNT);
        free_random_items(&rng, 40);
        assert_true(defragment_until_done(plan_with_bounded_work) > 0);
        assert_in_range(planning_call_count, 3, 200);
        assert_overhead_within_10_percent();
    }
}

static void contiguous_space_in_one_large_block_is_planned_over_several_calls(void **)
{
    open_with_sparse_arena(
        (vkpool_arena_desc){.block_bytes = LARGE_COUNT * KIB, .max_bytes = LARGE_COUNT * KIB}, 4);
    vkpool_alloc_desc request = {.requirements = {4 * MIB, KIB, UINT32_MAX}, .options = &workload.options};
    vkpool_allocation allocation;
    assert_out_of_device_memory(vkpool_alloc(fixture.pool, &request, &allocation));
    workload.defrag.room_for = &request;
    assert_in_range(defragment_until_done(plan_with_bounded_work), 1, 3 * MIB);
    assert_success(vkpool_alloc(fixture.pool, &request, &allocation));
    assert_success(vkpool_free(fixture.pool, &allocation));
}

/* The window strategy finds nothing, since no block is large enough, so a later call must go on to a drain.
 */
static void a_request_that_needs_a_new_block_is_served_by_a_later_strategy(void **)
{
    open_workload((fixture_desc){.pool = {.min_block_bytes = MIB,
                                          .max_block_bytes = MIB,
                                          .settings = &(vkpool_settings){.heap_cap_bytes = {20 * MIB}}}});
    workload.options.memory_type_bits = 1U << VRAM_TYPE;
    for (uint32_t i = 0; i < LARGE_COUNT; i++)
        add_item(ITEM_MEMORY, KIB);
    keep_one_in(2);
    vkpool_alloc_desc request = {.requirements = {4 * MIB, KIB, UINT32_MAX}, .options = &workload.options};
    workload.defrag.room_for = &request;
    assert_true(defragment_until_done(plan_with_bounded_work) > 0);
    vkpool_allocation allocation;
    assert_success(vkpool_alloc(fixture.pool, &request, &allocation));
    assert_success(vkpool_free(fixture.pool, &allocation));
}

static void an_arena_or_the_pool_can_be_destroyed_at_any_stage_of_planning(void **)
{
    for (uint32_t call_count = 1; call_count < 9; call_count += 2) {
        open_with_sparse_arena((vkpool_arena_desc){.block_bytes = MIB}, 2);
        for (uint32_t i = 0; i < call_count && !plan_with_bounded_work().move_count; i++)
            advance_frame();
        if (call_count % 4 == 1)
            continue;
        complete_current_frame();
        assert_success(vkpool_destroy_arena(fixture.pool, workload.options.arena));
        workload.item_count = 0;
        assert_int_equal(defragment_until_done(plan_with_bounded_work), 0);
    }
}

static void planning_restarts_after_a_host_allocation_fails(void **)
{
    open_with_sparse_arena((vkpool_arena_desc){.block_bytes = MIB}, 2);
    for (uint64_t nth = 1; nth < 32; nth += 3) {
        inject_fault(HOST_ALLOCATION, nth, false);
        vkpool_defrag_result result = {};
        VkResult status = VK_SUCCESS;
        while (status == VK_SUCCESS && !result.move_count && !result.done)
            status = vkpool_plan_moves(fixture.pool, &workload.defrag, &result);
        assert_int_equal(status, VK_ERROR_OUT_OF_HOST_MEMORY);
    }
    clear_faults();
    assert_true(defragment_until_done(plan_with_bounded_work) > 0);
    assert_overhead_within_10_percent();
}

/* Returns held over live bytes, after frames that each replace one live item in `period`. */
static double measure_churn(uint32_t period, bool defragment)
{
    constexpr uint32_t SLOT_COUNT = 4000;
    constexpr uint32_t FRAME_COUNT = 200;
    rng_state rng = {period};
    open_workload((fixture_desc){.pool = {.min_block_bytes = MIB}});
    fill_randomly(&rng, 3 * SLOT_COUNT);
    keep_one_in(3);
    for (uint32_t frame = 0; frame < FRAME_COUNT; frame++) {
        advance_frame();
        if (defragment)
            plan_with_bounded_work();
        for (uint32_t i = 0; i < SLOT_COUNT / period; i++) {
            workload_item *item;
            do
                item = &workload.items[random_below(&rng, workload.item_count)];
            while (!item->allocation.id);
            assert_success(vkpool_free_later(fixture.pool, &item->allocation));
            item->allocation.id = 0;
            add_item(ITEM_MEMORY, random_size(&rng, 8, 15));
        }
    }
    return (double)sim_get_held_bytes(fixture.sim) / (double)sum_live_item_bytes();
}

static void a_plan_that_is_older_than_the_latest_allocations_still_drains_blocks(void **)
{
    for (uint32_t period = 100; period <= 1000; period *= 10) {
        double baseline = measure_churn(period, false);
        double defragmented = measure_churn(period, true);
        print_message("held over live: %.2f, and %.2f without moves\n", defragmented, baseline);
        assert_true(defragmented < baseline / 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(a_drain_is_planned_over_several_calls_and_converges),
        TEST_CASE(contiguous_space_in_one_large_block_is_planned_over_several_calls),
        TEST_CASE(a_request_that_needs_a_new_block_is_served_by_a_later_strategy),
        TEST_CASE(an_arena_or_the_pool_can_be_destroyed_at_any_stage_of_planning),
        TEST_CASE(planning_restarts_after_a_host_allocation_fails),
        TEST_CASE(a_plan_that_is_older_than_the_latest_allocations_still_drains_blocks),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
