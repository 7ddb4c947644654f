/* The worker call beside other threads' requests, and the mapping of a live block beside their binds. */
#include "support/fixture.h"
#include "support/resource_helpers.h"
#include "support/rng.h"
#include "support/test_allocation.h"
#include "support/worker_checks.h"
#include "support/workers.h"

#include <stdatomic.h>

constexpr uint32_t REQUEST_THREAD_COUNT = 3;

static _Atomic uint32_t started_count, finished_count;

static void sleep_in_driver(void *, sim_call)
{
    sleep_1_ms();
}

static void *request_or_run_maintenance(void *rng)
{
    if (!started_count++) {
        for (uint64_t frame = 1; finished_count < REQUEST_THREAD_COUNT; frame++) {
            check_on_worker(vkpool_run_maintenance(fixture.pool) == VK_SUCCESS);
            check_on_worker(vkpool_begin_frame(fixture.pool, frame, frame - 1) == VK_SUCCESS);
            sleep_1_ms();
        }
        return nullptr;
    }
    vkpool_allocation allocations[2] = {};
    for (uint32_t i = 0; i < 200; i++) {
        vkpool_alloc_desc desc = make_alloc_desc(KIB << random_below(rng, 17), VKPOOL_ACCESS_GPU);
        desc.requirements.memoryTypeBits = 1 << VRAM_TYPE;
        desc.options = &(vkpool_alloc_options){.flags = i % 3 ? 0 : VKPOOL_ALLOC_DEDICATED};
        check_on_worker(vkpool_free(fixture.pool, &allocations[i % 2]) == VK_SUCCESS);
        check_on_worker(vkpool_alloc(fixture.pool, &desc, &allocations[i % 2]) == VK_SUCCESS);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(allocations); i++)
        check_on_worker(vkpool_free(fixture.pool, &allocations[i]) == VK_SUCCESS);
    finished_count++;
    return nullptr;
}

static void no_request_fails_for_blocks_that_the_worker_holds(void **)
{
    fixture_open((fixture_desc){.sim.features = SIM_MEMORY_BUDGET,
                                .pool.settings = &(vkpool_settings){.heap_cap_bytes = {512 * MIB}}});
    sim_set_hook(fixture.sim, SIM_CALL_ALLOCATE | SIM_CALL_FREE, sleep_in_driver, nullptr);
    started_count = finished_count = 0;
    run_workers(1 + REQUEST_THREAD_COUNT, request_or_run_maintenance);
}

static void the_worker_releases_idle_blocks_of_an_inactive_pool(void **)
{
    fixture_open((fixture_desc){});
    free_item(allocate_item(200 * MIB, VKPOOL_ACCESS_GPU));
    for (int i = 0; i < 10000 && get_driver_counters().held_bytes; i++) {
        assert_success(vkpool_run_maintenance(fixture.pool));
        sleep_1_ms();
    }
    assert_int_equal(get_driver_counters().held_bytes, 0);
}

/* The first thread keeps mapped buffers, so it moves from block to block. The others bind and destroy. */
static void *create_buffers_in_holes(void *)
{
    bool is_mapped = !started_count++;
    vkpool_buffer_desc desc =
        make_buffer_desc(is_mapped ? 2 * MIB : KIB, is_mapped ? VKPOOL_ACCESS_UPLOAD : VKPOOL_ACCESS_GPU);
    vkpool_buffer buffers[12];
    while (!finished_count) {
        for (size_t i = 0; i < ARRAY_LENGTH(buffers); i++) {
            check_on_worker(vkpool_create_buffer(fixture.pool, &desc, &buffers[i]) == VK_SUCCESS);
            check_on_worker(!is_mapped || buffers[i].allocation.mapped);
        }
        for (size_t i = 0; i < ARRAY_LENGTH(buffers); i++)
            check_on_worker(vkpool_destroy_buffer(fixture.pool, &buffers[i]) == VK_SUCCESS);
        finished_count += is_mapped;
    }
    return nullptr;
}

static void a_live_block_is_never_mapped_during_a_bind(void **)
{
    sim_layout layout = *sim_layout_default();
    layout.heap_count = layout.type_count = 1;
    layout.heaps[0].size = 64 * MIB;
    layout.types[0].flags = layout.types[BAR_TYPE].flags;
    for (int round = 0; round < 5; round++) {
        fixture_open_on_layout(&layout);
        test_allocation *items[64];
        for (size_t i = 0; i < ARRAY_LENGTH(items); i++)
            items[i] = allocate_item(MIB, VKPOOL_ACCESS_GPU);
        for (size_t i = 0; i < ARRAY_LENGTH(items); i++)
            if (i % 4)
                free_item(items[i]);
        sim_set_hook(fixture.sim, SIM_CALL_BIND | SIM_CALL_MAP, sleep_in_driver, nullptr);
        started_count = finished_count = 0;
        run_workers(4, create_buffers_in_holes);
        assert_true(sim_get_counters(fixture.sim).map_calls >= 12);
        assert_int_equal(sim_get_report(fixture.sim).by_check[SIM_CHECK_RACE], 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(no_request_fails_for_blocks_that_the_worker_holds),
        TEST_CASE(the_worker_releases_idle_blocks_of_an_inactive_pool),
        TEST_CASE(a_live_block_is_never_mapped_during_a_bind),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
