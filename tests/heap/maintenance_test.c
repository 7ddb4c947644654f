/* vkpool_run_maintenance takes driver calls from the other calls, and nothing depends on its being called. */
#include "support/fixture.h"
#include "support/resource_helpers.h"
#include "support/rng.h"
#include "support/test_allocation.h"

#include <vkpool/arena.h>

static uint64_t frame;
static uint64_t worker_ns; /* the modelled driver time inside vkpool_run_maintenance */

static void run_maintenance(void)
{
    uint64_t start_ns = sim_get_driver_ns(fixture.sim);
    assert_success(vkpool_run_maintenance(fixture.pool));
    worker_ns += sim_get_driver_ns(fixture.sim) - start_ns;
}

static uint64_t get_caller_ns(void)
{
    return sim_get_driver_ns(fixture.sim) - worker_ns;
}

static void run_frames(uint32_t count, bool has_worker)
{
    for (; count; count--, frame++) {
        assert_success(vkpool_begin_frame(fixture.pool, frame + 1, frame));
        if (has_worker)
            run_maintenance();
    }
}

static void open_with_worker(uint32_t features)
{
    fixture_open(
        (fixture_desc){.sim = {.features = features, .costs = &sim_cost_models[SIM_MODEL_PER_CALL].costs}});
    frame = worker_ns = 0;
    run_frames(1, true);
}

static void a_steadily_growing_pool_leaves_its_driver_calls_to_the_worker(void **)
{
    for (uint64_t seed = 1; seed <= 4; seed++) {
        open_with_worker(SIM_MEMORY_BUDGET);
        rng_state rng = {seed};
        uint64_t warm_ns = 0, warm_worker_ns = 0;
        while (frame < 300) {
            for (uint64_t i = 0; i < 2 * seed; i++)
                allocate_item(256 * (1 + random_below(&rng, 4096)),
                              i % 2 ? VKPOOL_ACCESS_GPU : VKPOOL_ACCESS_UPLOAD);
            run_frames(1, true);
            if (frame == 20) {
                warm_ns = get_caller_ns();
                warm_worker_ns = worker_ns;
            }
        }
        assert_true(get_caller_ns() - warm_ns <= (worker_ns - warm_worker_ns) / 20);
        warm_ns = get_caller_ns();
        free_all_items();
        run_frames(1000, true);
        assert_int_equal(get_caller_ns(), warm_ns);
        assert_int_equal(get_driver_counters().held_bytes, 0);
    }
}

static void a_request_frees_the_blocks_left_to_the_worker_rather_than_spill(void **)
{
    for (int is_limit_known = 0; is_limit_known < 2; is_limit_known++) {
        open_with_worker(0);
        VkDeviceSize size = is_limit_known ? 3 * GIB : GIB;
        if (!is_limit_known)
            sim_set_heap_limit(fixture.sim, VRAM_HEAP, 2 * GIB);
        allocate_item(size, VKPOOL_ACCESS_GPU);
        free_item(allocate_item(size, VKPOOL_ACCESS_GPU));
        assert_int_equal(get_driver_counters().free_calls, 0);
        assert_int_equal(allocate_item(size, VKPOOL_ACCESS_GPU)->allocation.flags, 0);
    }
}

static void other_calls_resume_the_work_after_the_worker_stops(void **)
{
    open_with_worker(SIM_MEMORY_BUDGET);
    free_item(allocate_item(GIB, VKPOOL_ACCESS_GPU));
    uint64_t query_count = sim_get_counters(fixture.sim).budget_calls;
    run_frames(60, false);
    assert_int_equal(get_driver_counters().held_bytes, GIB);
    assert_int_equal(sim_get_counters(fixture.sim).budget_calls, query_count);
    run_frames(10, false);
    assert_int_equal(get_driver_counters().held_bytes, 0);
    assert_true(sim_get_counters(fixture.sim).budget_calls > query_count);
}

static void a_trim_an_arena_and_a_chained_block_do_not_wait_for_the_worker(void **)
{
    open_with_worker(0);
    free_item(allocate_item(GIB, VKPOOL_ACCESS_GPU));
    assert_success(vkpool_trim(fixture.pool));
    assert_int_equal(get_driver_counters().held_bytes, 0);

    vkpool_alloc_options options = {
        .memory_next = &(VkMemoryAllocateFlagsInfo){VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO}};
    vkpool_alloc_desc desc = make_alloc_desc(GIB, VKPOOL_ACCESS_GPU);
    desc.options = &options;
    free_item(allocate_item_from(desc));
    assert_int_equal(get_driver_counters().held_bytes, 0);

    options.memory_next = nullptr;
    assert_success(vkpool_create_arena(fixture.pool, &(vkpool_arena_desc){}, &options.arena));
    free_item(allocate_item_from(desc));
    assert_success(vkpool_destroy_arena(fixture.pool, options.arena));
    assert_int_equal(get_driver_counters().held_bytes, 0);
    free_item(allocate_item(GIB, VKPOOL_ACCESS_GPU)); /* vkpool_destroy frees its block */
}

static void spare_blocks_respect_the_budget_and_driver_failures(void **)
{
    open_with_worker(SIM_MEMORY_BUDGET);
    allocate_item(100 * MIB, VKPOOL_ACCESS_GPU);
    run_maintenance();
    assert_int_equal(get_driver_counters().held_bytes, 200 * MIB);
    sim_set_budget(fixture.sim, VRAM_HEAP, 150 * MIB, 0);
    run_maintenance();
    assert_int_equal(get_driver_counters().held_bytes, 100 * MIB);
    allocate_item(40 * MIB, VKPOOL_ACCESS_GPU);
    run_maintenance();
    assert_int_equal(get_driver_counters().held_bytes, 140 * MIB);

    allocate_item(10 * MIB, VKPOOL_ACCESS_UPLOAD);
    sim_set_heap_limit(fixture.sim, HOST_HEAP, 0);
    run_frames(10, true);
    assert_int_equal(get_driver_counters().failed_allocate_calls, 1);
    allocate_item(10 * MIB, VKPOOL_ACCESS_DYNAMIC);
    sim_set_fault(fixture.sim,
                  (sim_fault){.nth = 1, .calls = SIM_CALL_ALLOCATE, .result = VK_ERROR_DEVICE_LOST});
    assert_int_equal(vkpool_run_maintenance(fixture.pool), VK_ERROR_DEVICE_LOST);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(a_steadily_growing_pool_leaves_its_driver_calls_to_the_worker),
        TEST_CASE(a_request_frees_the_blocks_left_to_the_worker_rather_than_spill),
        TEST_CASE(other_calls_resume_the_work_after_the_worker_stops),
        TEST_CASE(a_trim_an_arena_and_a_chained_block_do_not_wait_for_the_worker),
        TEST_CASE(spare_blocks_respect_the_budget_and_driver_failures),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
