/* Defragmentation of a full heap: contiguous space for a failed request, and migration of spilled
 * allocations. */
#include "defrag/workload.h"
#include "support/fixture_frames.h"
#include "support/rng.h"

#include <vkpool/budget.h>

/* Fills a 1 GiB heap with buffers that allow only memory type 0. Every pin_period-th buffer belongs to
 * another queue family, so it shares blocks with the others but does not move. */
static void fill_heap(VkDeviceSize block_bytes, VkDeviceSize size, uint32_t pin_period, bool known_limit)
{
    vkpool_settings settings = {.heap_cap_bytes = {known_limit ? 1024 * MIB : 0}};
    open_workload((fixture_desc){.pool = {.min_block_bytes = block_bytes, .settings = &settings}});
    sim_set_heap_limit(fixture.sim, 0, 1024 * MIB);
    workload.options.memory_type_bits = 1;
    do
        workload.options.queue_family = pin_period && workload.item_count % pin_period == 0;
    while (try_add_item(ITEM_BUFFER, size) == VK_SUCCESS);
    workload.options.queue_family = 0;
    complete_current_frame();
}

static void free_three_in_ten(void)
{
    for (uint32_t i = 0; i < workload.item_count; i++)
        if (i % 10 == 1 || i % 10 == 5 || i % 10 == 9)
            remove_item(&workload.items[i]);
}

static void assert_fails_for_fragmentation(VkDeviceSize size)
{
    assert_int_equal(try_add_item(ITEM_BUFFER, size), VK_ERROR_OUT_OF_DEVICE_MEMORY);
    vkpool_shortage shortage;
    assert_success(vkpool_get_shortage(fixture.pool, &shortage));
    assert_int_equal(shortage.cause, VKPOOL_CAUSE_FRAGMENTATION);
    assert_true(shortage.free_bytes >= 2 * size && shortage.largest_hole_bytes <= size / 2);
    assert_non_null(strstr(get_last_warning(), "fragmentation"));
}

static VkDeviceSize defragment_for_request(VkDeviceSize size)
{
    VkBufferCreateInfo info = {.size = size, .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};
    vkpool_alloc_desc request = {.buffer_info = &info, .options = &workload.options};
    workload.defrag.room_for = &request;
    VkDeviceSize moved_bytes = defragment_until_done(defragment_once);
    workload.defrag.room_for = nullptr;
    return moved_bytes;
}

static void a_request_that_failed_for_fragmentation_succeeds_afterwards(void **)
{
    static const VkDeviceSize cases[][2] = {
        {0, MIB}, {0, 256 * KIB}, {256 * MIB, 4 * MIB}, {128 * MIB, 32 * MIB}};
    for (uint32_t i = 0; i < 16; i++) {
        fill_heap(cases[i % 4][0], cases[i % 4][1], 0, i / 4 % 2);
        free_three_in_ten();
        assert_fails_for_fragmentation(128 * MIB);
        if (i / 8)
            assert_in_range(defragment_for_request(128 * MIB), 1, 128 * MIB);
        else
            defragment_until_done(defragment_once);
        add_item(ITEM_BUFFER, 128 * MIB);
    }
}

static void a_full_heap_is_compacted_within_blocks_that_cannot_drain(void **)
{
    for (int has_target = 0; has_target < 2; has_target++) {
        fill_heap(256 * MIB, 4 * MIB, 64, false);
        free_three_in_ten();
        assert_fails_for_fragmentation(128 * MIB);
        uint64_t driver_frees = get_pool_stats().driver_frees;
        VkDeviceSize moved_bytes =
            has_target ? defragment_for_request(128 * MIB) : defragment_until_done(defragment_once);
        assert_in_range(moved_bytes, 1, has_target ? 96 * MIB : 256 * MIB);
        assert_int_equal(get_pool_stats().driver_frees, driver_frees);
        add_item(ITEM_BUFFER, 128 * MIB);
    }
}

static void draining_blocks_still_serve_a_request_that_fits_nowhere_else(void **)
{
    fill_heap(128 * MIB, MIB, 0, true);
    keep_one_in(4);
    workload.defrag.max_bytes = 32 * MIB;
    assert_int_equal(defragment_once().move_count, 32);
    add_item(ITEM_BUFFER, MIB);
    assert_int_equal(defragment_once().move_count, 32);
    assert_true(get_pool_stats().live_bytes >
                sum_live_item_bytes() + 64 * MIB); /* the holes of draining blocks count as live */
    while (try_add_item(ITEM_BUFFER, MIB) == VK_SUCCESS) {
    }
    assert_int_equal(sum_live_item_bytes(), (1024 - 64) * MIB);
}

static void nothing_moves_for_a_request_that_fits_or_never_can(void **)
{
    fill_heap(256 * MIB, 4 * MIB, 16, false);
    free_three_in_ten();
    assert_fails_for_fragmentation(128 * MIB);
    assert_int_equal(defragment_for_request(4 * MIB), 0);
    assert_int_equal(defragment_for_request(128 * MIB), 0);
    assert_int_equal(defragment_for_request(900 * MIB), 0);
}

static void a_failed_block_allocation_ends_the_plan_without_an_error(void **)
{
    open_workload((fixture_desc){.pool = {.max_block_bytes = 64 * MIB}});
    add_item(ITEM_BUFFER, 8 * MIB);
    add_item(ITEM_BUFFER, 8 * MIB);
    for (int i = 0; i < 200; i++)
        add_item(ITEM_BUFFER, i < 100 ? 8 * MIB : 3 * MIB);
    rng_state rng = {3};
    free_random_items(&rng, 50);
    sim_set_fault(fixture.sim, (sim_fault){.nth = 1, .from_then_on = true, .calls = SIM_CALL_ALLOCATE});
    VkDeviceSize held_bytes = sim_get_held_bytes(fixture.sim);
    defragment_until_done(defragment_once);
    assert_true(sim_get_held_bytes(fixture.sim) < held_bytes);
    assert_in_range(sim_get_counters(fixture.sim).injected_faults, 0, 8);
}

static void spilled_allocations_migrate_back_only_when_the_heap_has_space(void **)
{
    for (int known_limit = 0; known_limit < 2; known_limit++) {
        for (item_kind kind = ITEM_BUFFER; kind <= ITEM_MEMORY; kind++) {
            vkpool_settings settings = {.heap_cap_bytes = {known_limit ? 2 * MIB : 0}};
            fixture_desc desc = {.sim.contents = true, .pool.min_block_bytes = 64 * KIB};
            desc.pool.settings = &settings;
            open_workload(desc);
            sim_set_heap_limit(fixture.sim, 0, 2 * MIB);
            vkpool_defrag_result (*step)(void) = kind == ITEM_MEMORY ? plan_and_commit_once : defragment_once;
            while (get_pool_stats().spilled_bytes < MIB)
                add_item(kind, 24 * KIB);
            write_item_contents();
            defragment_until_done(step);
            assert_true(get_pool_stats().spilled_bytes >= MIB);

            for (uint32_t i = 0; i < 60; i++)
                remove_item(&workload.items[i]);
            for (int frame = 0; frame < 100; frame++)
                defragment_until_done(step);
            assert_int_equal(get_pool_stats().spilled_bytes, 0);
            assert_int_equal(sim_get_held_bytes(fixture.sim),
                             sim_get_counters(fixture.sim).heaps[0].held_bytes);
            check_item_contents();
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(a_request_that_failed_for_fragmentation_succeeds_afterwards),
        TEST_CASE(a_full_heap_is_compacted_within_blocks_that_cannot_drain),
        TEST_CASE(draining_blocks_still_serve_a_request_that_fits_nowhere_else),
        TEST_CASE(nothing_moves_for_a_request_that_fits_or_never_can),
        TEST_CASE(a_failed_block_allocation_ends_the_plan_without_an_error),
        TEST_CASE(spilled_allocations_migrate_back_only_when_the_heap_has_space),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
