/* The device's properties, counters, overrides and fault injection. */
#include "sim/helpers.h"

static uint32_t get_image_type_bits(VkImageCreateInfo info)
{
    VkMemoryRequirements requirements;
    sim_vk.vkGetImageMemoryRequirements(fixture.device, create_device_image(info), &requirements);
    return requirements.memoryTypeBits;
}

static void every_layout_meets_vulkan_guarantees(void **)
{
    assert_int_equal(sim_layout_count(), 16);
    assert_null(sim_layout_find("no-such-gpu"));
    for (size_t i = 0; i < sim_layout_count(); i++) {
        const sim_layout *layout = sim_layout_at(i);
        assert_non_null(strstr(layout->source, "https://"));
        open_device_with_layout(layout->id, 0);
        VkPhysicalDeviceMemoryProperties properties;
        CALL(vkGetPhysicalDeviceMemoryProperties)(sim_get_handles(fixture.sim)->physical_device, &properties);
        uint32_t local = 0, coherent = 0;
        for (uint32_t type = 0; type < properties.memoryTypeCount; type++) {
            VkMemoryPropertyFlags flags = properties.memoryTypes[type].propertyFlags;
            local |= flags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT ? 1u << type : 0;
            coherent |= flags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT ? 1u << type : 0;
        }
        VkMemoryRequirements buffer;
        sim_vk.vkGetBufferMemoryRequirements(fixture.device, create_device_buffer(1), &buffer);
        uint32_t linear = get_image_type_bits((VkImageCreateInfo){.tiling = VK_IMAGE_TILING_LINEAR});
        assert_true((buffer.memoryTypeBits & local) && (buffer.memoryTypeBits & coherent));
        assert_true((linear & local) && (linear & coherent));
        assert_true(get_image_type_bits((VkImageCreateInfo){}) &
                    get_image_type_bits((VkImageCreateInfo){.format = VK_FORMAT_D32_SFLOAT}) & local);
    }
}

static void types_are_split_by_tiling_and_format(void **)
{
    open_device_with_layout("nvidia-gtx960m-granularity-64k", 0);
    assert_int_equal(get_image_type_bits((VkImageCreateInfo){}), 0x102);
    assert_int_equal(get_image_type_bits((VkImageCreateInfo){.format = VK_FORMAT_D24_UNORM_S8_UINT}), 0x108);
    assert_int_equal(get_image_type_bits((VkImageCreateInfo){.tiling = VK_IMAGE_TILING_LINEAR}), 0x681);
    open_device_with_layout("apple-m2-moltenvk", 0);
    assert_int_equal(get_image_type_bits((VkImageCreateInfo){}), 0x3);
    assert_int_equal(get_image_type_bits((VkImageCreateInfo){.format = VK_FORMAT_D32_SFLOAT}), 0x1);
}

static void entry_points_follow_the_version_and_extensions(void **)
{
    open_device((sim_desc){.api_version = VK_API_VERSION_1_0});
    assert_true(get_proc_addr("vkAllocateMemory") && !get_proc_addr("vkAllocateMemoryKHR"));
    assert_true(!get_proc_addr("vkBindBufferMemory2") && !get_proc_addr("vkBindBufferMemory2KHR"));
    open_device((sim_desc){.api_version = VK_API_VERSION_1_0, .features = SIM_BIND2});
    assert_true(!get_proc_addr("vkBindBufferMemory2") && get_proc_addr("vkBindBufferMemory2KHR"));
    assert_string_equal(sim_get_handles(fixture.sim)->device_info->ppEnabledExtensionNames[0],
                        "VK_KHR_bind_memory2");
    open_device((sim_desc){
        .api_version = VK_API_VERSION_1_2, .features = SIM_MAINTENANCE4, .supported = SIM_EXTERNAL_FD});
    assert_true(get_proc_addr("vkBindBufferMemory2") && !get_proc_addr("vkBindBufferMemory2KHR"));
    assert_true(get_proc_addr("vkGetDeviceImageMemoryRequirementsKHR") &&
                !get_proc_addr("vkGetDeviceImageMemoryRequirements"));
    assert_true(!get_proc_addr("vkGetMemoryFdKHR") &&
                !CALL(vkGetDeviceProcAddr)(fixture.device, "vkGetPhysicalDeviceProperties"));
    uint32_t count;
    CALL(vkEnumerateDeviceExtensionProperties)(sim_get_handles(fixture.sim)->physical_device, nullptr, &count,
                                               nullptr);
    assert_int_equal(count, 3);
    assert_int_equal(sim_get_handles(fixture.sim)->device_info->enabledExtensionCount, 1);
}

static void limits_and_budgets_are_reported_as_set(void **)
{
    open_device_with_layout("intel-arc-a750-mesa", SIM_MEMORY_BUDGET);
    VkPhysicalDevice physical = sim_get_handles(fixture.sim)->physical_device;
    VkPhysicalDeviceMaintenance4Properties maintenance4 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES};
    VkPhysicalDeviceMaintenance3Properties maintenance3 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES, &maintenance4};
    VkPhysicalDeviceProperties2 properties = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &maintenance3};
    CALL(vkGetPhysicalDeviceProperties2)(physical, &properties);
    assert_int_equal(maintenance3.maxMemoryAllocationSize, 8276428800);
    assert_int_equal(maintenance4.maxBufferSize, 4096 * MIB);

    allocate_device_memory(0, MIB, nullptr);
    sim_set_budget(fixture.sim, 0, 0, 5);
    sim_set_budget(fixture.sim, 1, UINT64_MAX, 0);
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 memory = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
                                                &budget};
    CALL(vkGetPhysicalDeviceMemoryProperties2)(physical, &memory);
    assert_memory_equal(budget.heapBudget, ((uint64_t[]){0, UINT64_MAX, 256 * MIB, 0}), 4 * sizeof(uint64_t));
    assert_int_equal(budget.heapUsage[0], MIB + 5);
}

static void bookkeeping_mode_counts_and_enforces_limits_without_validation(void **)
{
    open_device((sim_desc){.bookkeeping = true});
    VkDeviceMemory memory = allocate_device_memory(HOST_TYPE, 4096 * MIB, nullptr);
    assert_non_null(map_memory(memory));
    bind_buffer(create_device_buffer(16), memory, 3);
    allocate_device_memory(VRAM_TYPE, MIB, nullptr);
    sim_vk.vkFreeMemory(fixture.device, memory, nullptr);
    sim_set_heap_limit(fixture.sim, 2, 0);
    assert_int_equal(try_allocate_device_memory(BAR_TYPE, 1, nullptr, nullptr),
                     VK_ERROR_OUT_OF_DEVICE_MEMORY);
    sim_counters counters = sim_get_counters(fixture.sim);
    const sim_memory_counters expected = {.allocate_calls = 3,
                                          .failed_allocate_calls = 1,
                                          .free_calls = 1,
                                          .held_bytes = MIB,
                                          .peak_bytes = 4097 * MIB,
                                          .live_memories = 1,
                                          .peak_memories = 2};
    assert_memory_equal(&counters.total, &expected, sizeof expected);
    assert_int_equal(counters.heaps[1].peak_bytes, 4096 * MIB);
    assert_int_equal(counters.heaps[2].failed_allocate_calls, 1);
    assert_int_equal(counters.live_buffers, 1);
    assert_int_equal(counters.mapped_memories, 0);
}

static void overridden_requirements_are_exact_and_persist(void **)
{
    open_device_with_layout("default", 0);
    sim_override_requirements(
        fixture.sim,
        &(sim_requirements){.size = 1001, .alignment = 64, .type_bits = 5, .prefers_dedicated = true});
    const VkImageMemoryRequirementsInfo2 info = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2, nullptr,
                                                 create_device_image((VkImageCreateInfo){})};
    sim_override_requirements(fixture.sim, nullptr);
    VkMemoryDedicatedRequirements dedicated = {VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS};
    VkMemoryRequirements2 out = {VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2, &dedicated};
    CALL(vkGetImageMemoryRequirements2)(fixture.device, &info, &out);
    assert_true(out.memoryRequirements.size == 1001 && out.memoryRequirements.alignment == 64);
    assert_true(out.memoryRequirements.memoryTypeBits == 5 && dedicated.prefersDedicatedAllocation);

    const VkBufferCreateInfo buffer = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 100,
                                       .usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT};
    const VkDeviceBufferMemoryRequirements query = {VK_STRUCTURE_TYPE_DEVICE_BUFFER_MEMORY_REQUIREMENTS,
                                                    nullptr, &buffer};
    CALL(vkGetDeviceBufferMemoryRequirements)(fixture.device, &query, &out);
    assert_true(out.memoryRequirements.size == 128 && !dedicated.prefersDedicatedAllocation);
}

static void the_nth_call_fails_once_or_from_then_on(void **)
{
    open_device_with_layout("default", 0);
    sim_set_fault(fixture.sim, (sim_fault){.nth = 2});
    VkDeviceMemory memory = allocate_device_memory(HOST_TYPE, MIB, nullptr);
    assert_null(map_memory(memory));
    assert_non_null(map_memory(memory));
    sim_set_fault(fixture.sim, (sim_fault){.nth = 1,
                                           .from_then_on = true,
                                           .calls = SIM_CALL_ALLOCATE,
                                           .result = VK_ERROR_DEVICE_LOST});
    for (int i = 0; i < 3; i++) {
        flush_memory(memory, 0, 64);
        assert_int_equal(try_allocate_device_memory(HOST_TYPE, 1, nullptr, nullptr), VK_ERROR_DEVICE_LOST);
    }
    assert_int_equal(sim_get_counters(fixture.sim).injected_faults, 4);
    assert_int_equal(sim_get_held_bytes(fixture.sim), MIB);
}

static void object_names_are_stored(void **)
{
    open_device_with_layout("default", SIM_DEBUG_UTILS);
    VkBuffer buffer = create_device_buffer(16);
    const VkDebugUtilsObjectNameInfoEXT name = {VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, nullptr,
                                                VK_OBJECT_TYPE_BUFFER, (uint64_t)buffer, "mesh"};
    assert_int_equal(CALL(vkSetDebugUtilsObjectNameEXT)(fixture.device, &name), VK_SUCCESS);
    sim_resource_info info;
    assert_true(sim_get_buffer_info(fixture.sim, buffer, &info));
    assert_string_equal(info.name, "mesh");
}

static void a_handle_of_another_device_is_invalid(void **)
{
    open_device_with_layout("default", 0);
    sim_device *other = sim_create(&(sim_desc){.quiet = true});
    VkDeviceMemory foreign;
    const VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, MIB, VRAM_TYPE};
    assert_int_equal(sim_vk.vkAllocateMemory(sim_get_handles(other)->device, &info, nullptr, &foreign),
                     VK_SUCCESS);
    sim_vk.vkFreeMemory(fixture.device, foreign, nullptr);
    assert_only_violation(SIM_CHECK_DEAD_OBJECT);
    assert_int_equal(sim_get_held_bytes(other), MIB);
    assert_int_equal(sim_destroy(other), 1);
}

static void the_host_allocator_counts_aligns_and_fails(void **)
{
    sim_host *host = sim_host_create();
    const VkAllocationCallbacks *calls = sim_host_callbacks(host);
    const VkSystemAllocationScope scope = VK_SYSTEM_ALLOCATION_SCOPE_OBJECT;
    char *text = calls->pfnAllocation(calls->pUserData, 100, 256, scope);
    assert_int_equal((uintptr_t)text % 256, 0);
    memcpy(text, "kept", 5);
    sim_host_set_fault(host, 1, false);
    assert_null(calls->pfnReallocation(calls->pUserData, text, 200, 256, scope));
    text = calls->pfnReallocation(calls->pUserData, text, 200, 256, scope);
    assert_string_equal(text, "kept");
    sim_host_counters counters = sim_host_get_counters(host);
    const sim_host_counters expected = {
        .live_bytes = 200, .peak_bytes = 300, .live_allocations = 1, .calls = 3, .injected_faults = 1};
    assert_memory_equal(&counters, &expected, sizeof expected);
    calls->pfnFree(calls->pUserData, text);
    assert_int_equal(sim_host_destroy(host), 0);
}

int main()
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(every_layout_meets_vulkan_guarantees),
        TEST_CASE(types_are_split_by_tiling_and_format),
        TEST_CASE(entry_points_follow_the_version_and_extensions),
        TEST_CASE(limits_and_budgets_are_reported_as_set),
        TEST_CASE(bookkeeping_mode_counts_and_enforces_limits_without_validation),
        TEST_CASE(overridden_requirements_are_exact_and_persist),
        TEST_CASE(the_nth_call_fails_once_or_from_then_on),
        TEST_CASE(object_names_are_stored),
        TEST_CASE(a_handle_of_another_device_is_invalid),
        TEST_CASE(the_host_allocator_counts_aligns_and_fails),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
