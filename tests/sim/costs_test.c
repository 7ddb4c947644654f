/* Modelled driver time, and the limits that simulate a full heap and a small address space. */
#include "sim/helpers.h"

static void query_budget()
{
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 properties = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
                                                    &budget};
    CALL(vkGetPhysicalDeviceMemoryProperties2)(sim_get_handles(fixture.sim)->physical_device, &properties);
}

static void each_call_adds_its_modelled_time(void **)
{
    /* For 10.5 MiB. */
    const uint64_t allocate_ns[SIM_MODEL_COUNT] = {321'000, 1'070'000};
    for (int model = 0; model < SIM_MODEL_COUNT; model++) {
        assert_non_null(strstr(sim_cost_models[model].label, "model"));
        open_device((sim_desc){
            .features = SIM_MEMORY_BUDGET, .costs = &sim_cost_models[model].costs, .bookkeeping = true});
        VkDeviceMemory memory = allocate_device_memory(HOST_TYPE, 21 * MIB / 2, nullptr);
        assert_int_equal(sim_get_driver_ns(fixture.sim), allocate_ns[model]);
        assert_non_null(map_memory(memory));
        assert_int_equal(sim_get_driver_ns(fixture.sim), 2 * allocate_ns[model]);
        sim_vk.vkFreeMemory(fixture.device, memory, nullptr);
        query_budget();
        sim_counters counters = sim_get_counters(fixture.sim);
        assert_int_equal(counters.driver_ns, 5 * allocate_ns[model] / 2 + 20'000);
        assert_int_equal(counters.thread_driver_ns, counters.driver_ns);
    }
}

static void costs_default_to_those_of_the_layout(void **)
{
    sim_layout layout = *sim_layout_default();
    open_device((sim_desc){.layout = &layout});
    allocate_device_memory(VRAM_TYPE, MIB, nullptr);
    assert_int_equal(sim_get_driver_ns(fixture.sim), 0);
    layout.costs.allocate = (sim_call_cost){100, 7};
    open_device((sim_desc){.layout = &layout});
    allocate_device_memory(VRAM_TYPE, MIB, nullptr);
    assert_int_equal(sim_get_thread_driver_ns(fixture.sim), 107);
    sim_set_heap_limit(fixture.sim, VRAM_HEAP, 0);
    assert_int_not_equal(try_allocate_device_memory(VRAM_TYPE, MIB, nullptr, nullptr), VK_SUCCESS);
    assert_int_equal(sim_get_thread_driver_ns(fixture.sim), 207);
}

static void a_full_heap_returns_the_selected_result(void **)
{
    open_device((sim_desc){});
    sim_set_heap_limit(fixture.sim, VRAM_HEAP, MIB);
    sim_set_heap_limit(fixture.sim, HOST_HEAP, 0);
    sim_set_heap_full_result(fixture.sim, VRAM_HEAP, VK_ERROR_OUT_OF_HOST_MEMORY);
    allocate_device_memory(VRAM_TYPE, MIB, nullptr);
    assert_int_equal(try_allocate_device_memory(VRAM_TYPE, 1, nullptr, nullptr), VK_ERROR_OUT_OF_HOST_MEMORY);
    assert_int_equal(try_allocate_device_memory(HOST_TYPE, 1, nullptr, nullptr),
                     VK_ERROR_OUT_OF_DEVICE_MEMORY);
    assert_no_violations();
    sim_set_heap_full_result(fixture.sim, VRAM_HEAP, VK_SUCCESS);
    assert_only_violation(SIM_CHECK_ARGUMENT);
}

static void all_heaps_share_the_address_space(void **)
{
    open_device((sim_desc){});
    sim_set_address_space_limit(fixture.sim, 3 * MIB);
    VkDeviceMemory first = allocate_device_memory(BAR_TYPE, 2 * MIB, nullptr),
                   second = allocate_device_memory(HOST_TYPE, 2 * MIB, nullptr);
    assert_non_null(map_memory(first));
    assert_null(map_memory(second));
    sim_vk.vkUnmapMemory(fixture.device, first);
    assert_non_null(map_memory(second));
    sim_vk.vkFreeMemory(fixture.device, second, nullptr);
    assert_non_null(map_memory(first));
    assert_int_equal(sim_get_counters(fixture.sim).mapped_bytes, 2 * MIB);
}

int main()
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(each_call_adds_its_modelled_time),
        TEST_CASE(costs_default_to_those_of_the_layout),
        TEST_CASE(a_full_heap_returns_the_selected_result),
        TEST_CASE(all_heaps_share_the_address_space),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
