/* Small heaps, budgets, caps and driver failures: spilling, eviction and shortage reports. */
#include "support/fixture.h"
#include "support/resource_helpers.h"
#include "support/test_allocation.h"

#include <vkpool/arena.h>
#include <vkpool/budget.h>

static vkpool_shortage get_shortage(void)
{
    vkpool_shortage shortage;
    assert_success(vkpool_get_shortage(fixture.pool, &shortage));
    return shortage;
}

static vkpool_alloc_desc make_vram_desc(VkDeviceSize size)
{
    vkpool_alloc_desc desc = make_alloc_desc(size, VKPOOL_ACCESS_GPU);
    desc.requirements.memoryTypeBits = 1U << VRAM_TYPE;
    return desc;
}

static void open_with_two_device_heaps(VkDeviceSize first_bytes)
{
    sim_layout layout = *sim_layout_default();
    layout.heaps[VRAM_HEAP].size = first_bytes;
    layout.heaps[2].size = 4 * GIB;
    layout.types[3].flags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    fixture_open_on_layout(&layout);
}

static void a_small_first_heap_overflows_into_the_large_one_in_few_blocks(void **)
{
    for (VkDeviceSize first_bytes = 16 * MIB; first_bytes <= 256 * MIB; first_bytes *= 4) {
        open_with_two_device_heaps(first_bytes);
        for (int i = 0; i < 100200; i++) {
            vkpool_alloc_desc desc = make_alloc_desc(i < 200 ? MIB : KIB, VKPOOL_ACCESS_GPU);
            desc.kind = VKPOOL_KIND_OPTIMAL;
            assert_int_not_equal(get_heap_index(&allocate_item_from(desc)->allocation), HOST_HEAP);
        }
        assert_true(get_driver_counters().peak_memories < 100 &&
                    !get_driver_counters().failed_allocate_calls);
    }
}

static void dynamic_data_overflows_into_system_memory_on_every_layout(void **)
{
    for (size_t index = 0; get_test_layout(index); index++) {
        fixture_open((fixture_desc){.sim = {.layout = get_test_layout(index), .bookkeeping = index > 0}});
        for (int i = 0; i < 200010; i++)
            allocate_item(i < 10 ? 16 * MIB : 256, VKPOOL_ACCESS_DYNAMIC);
        assert_true(get_driver_counters().peak_memories < 50);
        if (!index)
            assert_true(get_pool_stats().spilled_bytes > 40 * MIB);
    }
}

static void a_heap_that_always_fails_gets_only_a_few_driver_calls(void **)
{
    for (VkDeviceSize size = 1000; size < 8 * MIB; size = size * 16 + 252 * KIB) {
        fixture_open((fixture_desc){});
        sim_set_heap_limit(fixture.sim, BAR_HEAP, 0);
        for (VkDeviceSize i = 0; i < 1000 && i * size < GIB; i++) {
            const vkpool_allocation *allocation = &allocate_item(size, VKPOOL_ACCESS_DYNAMIC)->allocation;
            assert_true(get_heap_index(allocation) == HOST_HEAP &&
                        allocation->flags & VKPOOL_ALLOCATION_SPILLED);
        }
        assert_in_range(get_driver_counters().failed_allocate_calls, 1, 5);
    }
}

static void a_heap_that_failed_is_never_skipped_and_is_retried_later(void **)
{
    fixture_open((fixture_desc){});
    sim_set_heap_limit(fixture.sim, VRAM_HEAP, 0);
    assert_int_equal(get_heap_index(&allocate_item(4 * MIB, VKPOOL_ACCESS_GPU)->allocation), HOST_HEAP);
    sim_set_heap_limit(fixture.sim, VRAM_HEAP, 8 * GIB);
    sim_set_heap_limit(fixture.sim, HOST_HEAP, 0);
    sim_set_heap_limit(fixture.sim, BAR_HEAP, 0);
    assert_int_equal(get_heap_index(&allocate_item(4 * MIB, VKPOOL_ACCESS_GPU)->allocation), VRAM_HEAP);
    sim_set_heap_limit(fixture.sim, BAR_HEAP, 214 * MIB);
    for (uint64_t frame = 1; frame < 100; frame++)
        assert_success(vkpool_begin_frame(fixture.pool, frame, frame - 1));
    assert_int_equal(allocate_item(4 * MIB, VKPOOL_ACCESS_DYNAMIC)->allocation.flags, 0);
}

static void one_failed_large_request_does_not_spill_small_requests(void **)
{
    fixture_open((fixture_desc){});
    sim_set_heap_limit(fixture.sim, VRAM_HEAP, 100 * MIB);
    assert_int_equal(allocate_item(GIB, VKPOOL_ACCESS_GPU)->allocation.flags, VKPOOL_ALLOCATION_SPILLED);
    assert_int_equal(allocate_item(MIB, VKPOOL_ACCESS_GPU)->allocation.flags, 0);
}

static void no_driver_allocation_exceeds_the_heap_size(void **)
{
    open_with_two_device_heaps(16 * MIB);
    for (int i = 0; i < 10; i++)
        assert_int_equal(get_heap_index(&allocate_item(16 * MIB + 8, VKPOOL_ACCESS_GPU)->allocation), 2);
    assert_out_of_device_memory(try_allocate_item(make_vram_desc(16 * MIB + 8), nullptr));
    assert_int_equal(sim_get_counters(fixture.sim).heaps[VRAM_HEAP].allocate_calls, 0);
    assert_int_equal(get_shortage().cause, VKPOOL_CAUSE_HEAP_FULL);
    allocate_item_from(make_vram_desc(16 * MIB));
}

static void implausible_budgets_are_clamped(void **)
{
    static const VkDeviceSize reports[][2] = {{0, 0}, {UINT64_MAX - 5, 0}, {9 * GIB, UINT64_MAX / 2}};
    for (size_t i = 0; i < ARRAY_LENGTH(reports); i++) {
        fixture_open((fixture_desc){.sim.features = SIM_MEMORY_BUDGET});
        sim_set_budget(fixture.sim, VRAM_HEAP, reports[i][0], reports[i][1]);
        assert_int_equal(allocate_item(MIB, VKPOOL_ACCESS_GPU)->allocation.flags, 0);
        vkpool_stats heap;
        assert_success(vkpool_get_stats(fixture.pool, VKPOOL_SCOPE_HEAP, VRAM_HEAP, &heap));
        assert_in_range(heap.budget_bytes, 4 * GIB, 8 * GIB);
        assert_int_equal(heap.usage_bytes, heap.held_bytes);
    }
}

static void a_request_above_the_size_limit_is_reported_without_a_driver_call(void **)
{
    for (size_t index = 0; get_test_layout(index); index++) {
        fixture_open_on_layout(get_test_layout(index));
        VkDeviceSize limit = sim_get_handles(fixture.sim)->layout->limits.max_allocation_bytes;
        assert_out_of_device_memory(
            try_allocate_item(make_alloc_desc(limit + 1, VKPOOL_ACCESS_GPU), nullptr));
        assert_non_null(strstr(get_last_warning(), "maxMemoryAllocationSize"));
        assert_true(get_shortage().cause == VKPOOL_CAUSE_SIZE_LIMIT && !get_driver_counters().allocate_calls);
    }
    fixture_open_on_layout(
        sim_layout_find("amd-rx470-radv")); /* its limit is not a multiple of the alignment */
    allocate_item(UINT32_MAX - 3, VKPOOL_ACCESS_GPU);
}

static void spilling_starts_at_the_budget_and_only_within_budget_requests_fail(void **)
{
    fixture_open((fixture_desc){.sim.features = SIM_MEMORY_BUDGET});
    sim_set_budget(fixture.sim, VRAM_HEAP, 100 * MIB, 40 * MIB);
    for (int i = 0; i < 100; i++)
        assert_int_equal(allocate_item(MIB, VKPOOL_ACCESS_GPU)->allocation.flags,
                         i < 60 ? 0 : VKPOOL_ALLOCATION_SPILLED);
    vkpool_alloc_desc desc = make_vram_desc(MIB);
    desc.options = &(vkpool_alloc_options){.flags = VKPOOL_ALLOC_WITHIN_BUDGET};
    assert_out_of_device_memory(try_allocate_item(desc, nullptr));
    vkpool_shortage shortage = get_shortage();
    assert_true(shortage.cause == VKPOOL_CAUSE_BUDGET && shortage.usage_bytes == 100 * MIB &&
                shortage.budget_bytes == 100 * MIB);
    allocate_item_from(make_vram_desc(4 * MIB));
    sim_set_budget(fixture.sim, VRAM_HEAP, GIB, 0);
    allocate_item_from(desc);
}

static void a_heap_cap_is_never_exceeded_and_idle_blocks_are_freed_first(void **)
{
    vkpool_settings settings = {.heap_cap_bytes = {64 * MIB}};
    fixture_open((fixture_desc){.pool.settings = &settings});
    for (int i = 0; i < 64; i++)
        allocate_item_from(make_vram_desc(MIB));
    assert_out_of_device_memory(try_allocate_item(make_vram_desc(KIB), nullptr));
    assert_int_equal(get_shortage().cause, VKPOOL_CAUSE_CAP);
    free_all_items();
    vkpool_alloc_desc whole = make_alloc_desc(64 * MIB, VKPOOL_ACCESS_GPU);
    whole.options = &(vkpool_alloc_options){.flags = VKPOOL_ALLOC_DEDICATED};
    assert_int_equal(get_heap_index(&allocate_item_from(whole)->allocation), VRAM_HEAP);
    assert_int_equal(get_driver_counters().peak_bytes, 64 * MIB);
}

static void idle_blocks_of_other_types_are_freed_before_a_request_spills(void **)
{
    fixture_open((fixture_desc){});
    sim_set_heap_limit(fixture.sim, HOST_HEAP, 100 * MIB);
    free_item(allocate_item(90 * MIB, VKPOOL_ACCESS_READBACK));
    assert_int_equal(allocate_item(90 * MIB, VKPOOL_ACCESS_UPLOAD)->allocation.memory_type, HOST_TYPE);
}

static void the_last_fragments_of_a_heap_are_allocated_in_few_blocks(void **)
{
    fixture_open((fixture_desc){});
    sim_set_heap_limit(fixture.sim, VRAM_HEAP, 7 * MIB + 768 * KIB);
    int count = 0;
    while (try_allocate_item(make_vram_desc(KIB), nullptr) == VK_SUCCESS)
        count++;
    assert_int_equal(count, 7 * 1024 + 768);
    assert_true(get_driver_counters().live_memories <= 5 && get_shortage().cause == VKPOOL_CAUSE_HEAP_FULL);
}

static void max_memory_allocation_count_is_never_exceeded(void **)
{
    fixture_open((fixture_desc){});
    free_item(
        allocate_item(KIB, VKPOOL_ACCESS_UPLOAD)); /* its idle block must be freed to stay within the limit */
    vkpool_alloc_desc desc = make_alloc_desc(KIB, VKPOOL_ACCESS_GPU);
    desc.options = &(vkpool_alloc_options){.flags = VKPOOL_ALLOC_DEDICATED};
    for (int i = 0; i < 4096; i++)
        allocate_item_from(desc);
    assert_out_of_device_memory(try_allocate_item(desc, nullptr));
    assert_non_null(strstr(get_last_warning(), "maxMemoryAllocationCount"));
}

static void no_new_block_uses_only_existing_blocks(void **)
{
    fixture_open((fixture_desc){});
    vkpool_alloc_desc desc = make_alloc_desc(MIB, VKPOOL_ACCESS_GPU);
    desc.options = &(vkpool_alloc_options){.flags = VKPOOL_ALLOC_NO_NEW_BLOCK};
    assert_out_of_device_memory(try_allocate_item(desc, nullptr));
    assert_int_equal(get_shortage().cause, VKPOOL_CAUSE_NO_NEW_BLOCK);
    free_item(allocate_item(200 * MIB, VKPOOL_ACCESS_GPU));
    allocate_item_from(desc);
    assert_int_equal(get_driver_counters().allocate_calls, 1);
}

static void a_fragmentation_failure_reports_free_bytes_and_the_largest_hole(void **)
{
    vkpool_settings settings = {.heap_cap_bytes = {640 * MIB}};
    fixture_open((fixture_desc){.pool = {.min_block_bytes = 64 * MIB, .settings = &settings}});
    test_allocation *items[20];
    for (size_t i = 0; i < ARRAY_LENGTH(items); i++)
        items[i] = allocate_item_from(make_vram_desc(32 * MIB));
    for (size_t i = 0; i < ARRAY_LENGTH(items); i += 2)
        free_item(items[i]);
    assert_out_of_device_memory(try_allocate_item(make_vram_desc(128 * MIB), nullptr));
    vkpool_shortage shortage = get_shortage();
    assert_true(shortage.cause == VKPOOL_CAUSE_FRAGMENTATION && shortage.request_bytes == 128 * MIB);
    assert_true(shortage.free_bytes == 320 * MIB && shortage.largest_hole_bytes == 32 * MIB);
    assert_true(strstr(get_last_warning(), "fragmentation") && strstr(get_last_warning(), "335544320"));
}

static test_allocation *evictable[64];
static int evictable_count, pressure_calls;
static VkBool32 reports_progress;

static VkBool32 evict_one(void *user, vkpool *calling_pool, const vkpool_shortage *shortage)
{
    assert_true(calling_pool == fixture.pool && shortage->heap == VRAM_HEAP &&
                shortage->cause != VKPOOL_CAUSE_NONE);
    pressure_calls++;
    vkpool_allocation nested; /* a request from the callback must not reenter it */
    vkpool_alloc_desc too_large = make_vram_desc(64 * MIB);
    assert_out_of_device_memory(vkpool_alloc(fixture.pool, &too_large, &nested));
    if (!evictable_count)
        return reports_progress;
    free_item(evictable[--evictable_count]);
    return VK_TRUE;
}

static void the_pressure_callback_evicts_before_anything_spills(void **)
{
    vkpool_settings settings = {.heap_cap_bytes = {64 * MIB}, .on_pressure = evict_one};
    fixture_open((fixture_desc){.pool.settings = &settings});
    for (evictable_count = 0; evictable_count < 64; evictable_count++)
        evictable[evictable_count] = allocate_item(MIB, VKPOOL_ACCESS_GPU);
    assert_int_equal(pressure_calls, 0);
    assert_int_equal(allocate_item(20 * MIB, VKPOOL_ACCESS_GPU)->allocation.flags, 0);
    assert_int_equal(pressure_calls, 20);

    evictable_count = 0;
    for (reports_progress = 0; reports_progress < 2; reports_progress++)
        assert_int_equal(allocate_item(20 * MIB, VKPOOL_ACCESS_GPU)->allocation.flags,
                         VKPOOL_ALLOCATION_SPILLED);
    assert_in_range(pressure_calls, 22, 32);
}

static void get_wishes_returns_what_the_device_supports(void **)
{
    vkpool_wishes wishes;
    const uint32_t supported = SIM_MEMORY_BUDGET | SIM_MEMORY_PRIORITY | SIM_PAGEABLE_MEMORY;
    const uint32_t all = VKPOOL_ENABLED_BUDGET | VKPOOL_ENABLED_PRIORITY | VKPOOL_ENABLED_PAGEABLE;
    VkPhysicalDeviceMemoryPriorityFeaturesEXT disabled_priority = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PRIORITY_FEATURES_EXT};
    vkpool_desc desc = fixture_open_device((fixture_desc){.sim.supported = supported});
    assert_success(vkpool_get_wishes(&desc, nullptr, &wishes));
    assert_true(wishes.enabled == all && wishes.extension_count == 3 && wishes.features == &wishes.pageable);
    assert_true(wishes.pageable.pNext == &wishes.priority && wishes.priority.memoryPriority);
    assert_success(vkpool_get_wishes(&desc, &disabled_priority, &wishes));
    assert_true(wishes.enabled == VKPOOL_ENABLED_BUDGET && wishes.features == &disabled_priority);

    desc = fixture_open_device((fixture_desc){});
    assert_success(vkpool_get_wishes(&desc, nullptr, &wishes));
    assert_true(!wishes.enabled && !wishes.extension_count && !wishes.features);

    desc = fixture_open_device(
        (fixture_desc){.sim = {.api_version = VK_API_VERSION_1_0, .supported = SIM_CORE_1_1}});
    assert_success(vkpool_get_wishes(&desc, nullptr, &wishes));
    assert_int_equal(wishes.enabled, VKPOOL_ENABLED_DEDICATED | VKPOOL_ENABLED_BIND2);
}

static void a_failed_mapping_does_not_disable_the_heap(void **)
{
    fixture_open_on_layout(sim_layout_find("nvidia-rtx3060ti-rebar"));
    sim_set_fault(fixture.sim, (sim_fault){.nth = 1, .from_then_on = true, .calls = SIM_CALL_MAP});
    for (int i = 0; i < 100; i++) {
        const vkpool_allocation *allocation =
            &allocate_item(MIB, i % 2 ? VKPOOL_ACCESS_GPU : VKPOOL_ACCESS_GPU_MAPPABLE)->allocation;
        assert_true(get_heap_index(allocation) == 0 && !allocation->mapped);
    }
    assert_in_range(sim_get_counters(fixture.sim).map_calls, 1, 3);
    assert_int_equal(try_allocate_item(make_alloc_desc(KIB, VKPOOL_ACCESS_UPLOAD), nullptr),
                     VK_ERROR_MEMORY_MAP_FAILED);
}

static void freeing_offsets_an_earlier_allocation_failure(void **)
{
    fixture_open((fixture_desc){});
    sim_set_heap_limit(fixture.sim, VRAM_HEAP, 2 * GIB);
    while (!allocate_item(16 * MIB, VKPOOL_ACCESS_GPU)->allocation.flags) {
    }
    free_all_items();
    assert_int_equal(allocate_item(1200 * MIB, VKPOOL_ACCESS_GPU)->allocation.flags, 0);
}

static void spilling_does_not_query_the_budget_for_each_request(void **)
{
    fixture_open((fixture_desc){.sim.features = SIM_MEMORY_BUDGET});
    allocate_item(160 * MIB, VKPOOL_ACCESS_DYNAMIC);
    for (int i = 0; i < 10000; i++)
        allocate_item(256, VKPOOL_ACCESS_DYNAMIC);
    assert_true(sim_get_counters(fixture.sim).budget_calls < 100);
}

static void a_full_arena_evicts_nothing(void **)
{
    fixture_open((fixture_desc){.pool.settings = &(vkpool_settings){.on_pressure = evict_one}});
    vkpool_alloc_options options = {};
    vkpool_alloc_desc desc = make_alloc_desc(MIB, VKPOOL_ACCESS_GPU);
    desc.options = &options;
    assert_success(vkpool_create_arena(fixture.pool, &(vkpool_arena_desc){.max_bytes = MIB}, &options.arena));
    allocate_item_from(desc);
    pressure_calls = 0;
    assert_out_of_device_memory(try_allocate_item(desc, nullptr));
    assert_int_equal(pressure_calls, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(a_small_first_heap_overflows_into_the_large_one_in_few_blocks),
        TEST_CASE(dynamic_data_overflows_into_system_memory_on_every_layout),
        TEST_CASE(a_heap_that_always_fails_gets_only_a_few_driver_calls),
        TEST_CASE(a_heap_that_failed_is_never_skipped_and_is_retried_later),
        TEST_CASE(one_failed_large_request_does_not_spill_small_requests),
        TEST_CASE(no_driver_allocation_exceeds_the_heap_size),
        TEST_CASE(implausible_budgets_are_clamped),
        TEST_CASE(a_request_above_the_size_limit_is_reported_without_a_driver_call),
        TEST_CASE(spilling_starts_at_the_budget_and_only_within_budget_requests_fail),
        TEST_CASE(a_heap_cap_is_never_exceeded_and_idle_blocks_are_freed_first),
        TEST_CASE(idle_blocks_of_other_types_are_freed_before_a_request_spills),
        TEST_CASE(the_last_fragments_of_a_heap_are_allocated_in_few_blocks),
        TEST_CASE(max_memory_allocation_count_is_never_exceeded),
        TEST_CASE(no_new_block_uses_only_existing_blocks),
        TEST_CASE(a_fragmentation_failure_reports_free_bytes_and_the_largest_hole),
        TEST_CASE(the_pressure_callback_evicts_before_anything_spills),
        TEST_CASE(get_wishes_returns_what_the_device_supports),
        TEST_CASE(a_failed_mapping_does_not_disable_the_heap),
        TEST_CASE(freeing_offsets_an_earlier_allocation_failure),
        TEST_CASE(spilling_does_not_query_the_budget_for_each_request),
        TEST_CASE(a_full_arena_evicts_nothing),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
