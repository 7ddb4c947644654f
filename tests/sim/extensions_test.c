/* The rules of API versions, device groups, and extensions that restrict memory or resources. */
#include "sim/helpers.h"

static VkDeviceMemory allocate_with_flags(uint32_t type, VkMemoryAllocateFlags flags, uint32_t device_mask)
{
    const VkMemoryAllocateFlagsInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr, flags,
                                            device_mask};
    return allocate_device_memory(type, MIB, &info);
}

static void query_buffer_requirements(VkBuffer buffer, void *chain)
{
    const VkBufferMemoryRequirementsInfo2 info = {VK_STRUCTURE_TYPE_BUFFER_MEMORY_REQUIREMENTS_INFO_2,
                                                  nullptr, buffer};
    VkMemoryRequirements2 requirements = {VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2, chain};
    CALL(vkGetBufferMemoryRequirements2)(fixture.device, &info, &requirements);
}

static void calls_above_the_declared_version_are_reported(void **)
{
    open_device((sim_desc){.api_version = VK_API_VERSION_1_0, .physical_api_version = VK_API_VERSION_1_3});
    VkPhysicalDeviceProperties properties;
    CALL(vkGetPhysicalDeviceProperties)(sim_get_handles(fixture.sim)->physical_device, &properties);
    assert_int_equal(properties.apiVersion, VK_API_VERSION_1_3);
    VkBuffer buffer = create_bound_buffer((VkBufferCreateInfo){.size = 16, .usage = TRANSFER});
    assert_no_violations();
    query_buffer_requirements(buffer, nullptr);
    assert_only_violation(SIM_CHECK_API_VERSION);

    open_device((sim_desc){.api_version = VK_API_VERSION_1_1, .physical_api_version = VK_API_VERSION_1_3});
    query_buffer_requirements(create_device_buffer(16), nullptr);
    assert_no_violations();
}

static void opaque_contents_cannot_be_copied(void **)
{
    open_device((sim_desc){.features = SIM_RAY_TRACING});
    VkCommandBuffer commands = sim_begin_commands(fixture.sim);
    const VkFlags usages[] = {VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR,
                              VK_BUFFER_USAGE_MICROMAP_STORAGE_BIT_EXT,
                              VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR};
    for (size_t i = 0; i < ARRAY_LENGTH(usages); i++) {
        const VkBufferCreateInfo info = {.size = 256, .usage = TRANSFER | usages[i]};
        sim_vk.vkCmdCopyBuffer(commands, create_bound_buffer(info), create_bound_buffer(info), 1,
                               &(VkBufferCopy){.size = 256});
        assert_int_equal(sim_take_report(fixture.sim).by_check[SIM_CHECK_COPY], i < 2);
    }
    const VkImageCopy region = {
        .srcSubresource = {COLOR, 0, 0, 1}, .dstSubresource = {COLOR, 0, 0, 1}, .extent = {1, 1, 1}};
    sim_vk.vkCmdCopyImage(
        commands, create_bound_image((VkImageCreateInfo){.flags = VK_IMAGE_CREATE_SUBSAMPLED_BIT_EXT}),
        GENERAL, create_bound_image((VkImageCreateInfo){}), GENERAL, 1, &region);
    assert_only_violation(SIM_CHECK_COPY);
}

static void descriptor_ranges_are_aligned_and_inside_the_buffer(void **)
{
    open_device((sim_desc){.features = SIM_DESCRIPTOR_HEAP | SIM_DEVICE_ADDRESS});
    sim_descriptor_heap_properties heaps = {SIM_STYPE_DESCRIPTOR_HEAP_PROPERTIES};
    VkPhysicalDeviceProperties2 properties = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &heaps};
    CALL(vkGetPhysicalDeviceProperties2)(sim_get_handles(fixture.sim)->physical_device, &properties);
    assert_int_equal(heaps.resourceHeapAlignment, 64);
    const VkBufferCreateInfo info = {.size = 1024, .usage = SIM_USAGE_DESCRIPTOR_HEAP};
    create_bound_buffer(info);
    assert_only_violation(SIM_CHECK_DEVICE_ADDRESS);

    VkBuffer buffer =
        bind_buffer(create_device_buffer_from(info),
                    allocate_with_flags(VRAM_TYPE, VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT, 0), 16);
    const struct {
        sim_buffer_use use;
        VkDeviceSize valid_offset, invalid_offset;
    } cases[] = {{SIM_USE_UNIFORM_DESCRIPTOR, 768, 832}, {SIM_USE_UNIFORM_DESCRIPTOR, 64, 48},
                 {SIM_USE_STORAGE_DESCRIPTOR, 16, 8},    {SIM_USE_SHADER_BINDING_TABLE, 48, 64},
                 {SIM_USE_SAMPLER_HEAP, 16, 32},         {SIM_USE_RESOURCE_HEAP, 48, 16}};
    VkCommandBuffer commands = sim_begin_commands(fixture.sim);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        sim_cmd_use_buffer_range(commands, buffer, cases[i].valid_offset, 256, cases[i].use);
        assert_no_violations();
        sim_cmd_use_buffer_range(commands, buffer, cases[i].invalid_offset, 256, cases[i].use);
        assert_only_violation(SIM_CHECK_DESCRIPTOR);
    }
}

static void extended_flags_replace_those_of_the_create_info(void **)
{
    const sim_flags2_info usage = {SIM_STYPE_IMAGE_USAGE2, nullptr, UINT64_C(1) << 40 | TRANSFER};
    const sim_flags2_info flags = {SIM_STYPE_IMAGE_FLAGS2, &usage, VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT};
    open_device((sim_desc){});
    create_device_image((VkImageCreateInfo){.pNext = &usage});
    assert_only_violation(SIM_CHECK_NOT_ENABLED);

    open_device((sim_desc){.features = SIM_EXTENDED_FLAGS});
    sim_resource_info info;
    assert_true(sim_get_image_info(
        fixture.sim, create_device_image((VkImageCreateInfo){.pNext = &flags, .arrayLayers = 6}), &info));
    assert_true(info.usage == usage.flags && info.layer_count == 6 && info.image_type == VK_IMAGE_TYPE_2D);
    assert_no_violations();
    create_device_image((VkImageCreateInfo){.pNext = &flags}); /* a cube with one layer */
    assert_only_violation(SIM_CHECK_ARGUMENT);
}

static void capture_replay_resources_need_flagged_memory(void **)
{
    const VkMemoryAllocateFlags address = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT;
    const VkMemoryAllocateFlags both = address | VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT;
    open_device((sim_desc){.features = SIM_DEVICE_ADDRESS});
    allocate_with_flags(VRAM_TYPE, both, 0);
    assert_only_violation(SIM_CHECK_NOT_ENABLED);

    open_device((sim_desc){.features = SIM_DEVICE_ADDRESS | SIM_CAPTURE_REPLAY});
    const VkPhysicalDeviceBufferDeviceAddressFeatures *features =
        sim_get_handles(fixture.sim)->device_info->pNext;
    assert_true(features->bufferDeviceAddressCaptureReplay && !features->bufferDeviceAddressMultiDevice);
    const VkBufferCreateFlags buffer_flags[] = {VK_BUFFER_CREATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT,
                                                VK_BUFFER_CREATE_DESCRIPTOR_BUFFER_CAPTURE_REPLAY_BIT_EXT};
    for (size_t i = 0; i < ARRAY_LENGTH(buffer_flags); i++) {
        const VkBufferCreateInfo info = {.flags = buffer_flags[i], .size = 16, .usage = TRANSFER};
        bind_buffer(create_device_buffer_from(info), allocate_with_flags(VRAM_TYPE, both, 0), 0);
        assert_no_violations();
        bind_buffer(create_device_buffer_from(info), allocate_with_flags(VRAM_TYPE, address, 0), 0);
        assert_only_violation(SIM_CHECK_DEVICE_ADDRESS);
    }
    const VkImageCreateInfo info = {.flags = VK_IMAGE_CREATE_DESCRIPTOR_BUFFER_CAPTURE_REPLAY_BIT_EXT};
    bind_image(create_device_image(info), allocate_with_flags(VRAM_TYPE, both, 0), 0);
    assert_no_violations();
    bind_image(create_device_image(info), allocate_with_flags(VRAM_TYPE, address, 0), 0);
    assert_only_violation(SIM_CHECK_DEVICE_ADDRESS);
}

static void memory_with_several_instances_cannot_be_mapped(void **)
{
    sim_layout layout = *sim_layout_default();
    layout.heaps[BAR_HEAP].flags |= VK_MEMORY_HEAP_MULTI_INSTANCE_BIT;
    open_device((sim_desc){.layout = &layout});
    assert_non_null(map_memory(allocate_device_memory(BAR_TYPE, MIB, nullptr)));

    open_device((sim_desc){.layout = &layout, .device_group_size = 2});
    const VkDeviceGroupDeviceCreateInfo *group = sim_get_handles(fixture.sim)->device_info->pNext;
    assert_int_equal(group->physicalDeviceCount, 2);
    assert_non_null(map_memory(allocate_device_memory(HOST_TYPE, MIB, nullptr)));
    assert_non_null(map_memory(allocate_with_flags(BAR_TYPE, VK_MEMORY_ALLOCATE_DEVICE_MASK_BIT, 2)));
    assert_no_violations();
    assert_null(map_memory(allocate_device_memory(BAR_TYPE, MIB, nullptr)));
    assert_only_violation(SIM_CHECK_MAPPING);
    allocate_with_flags(BAR_TYPE, VK_MEMORY_ALLOCATE_DEVICE_MASK_BIT, 4);
    assert_only_violation(SIM_CHECK_ARGUMENT);
}

static void an_android_hardware_buffer_image_is_queried_only_after_binding(void **)
{
    open_device((sim_desc){.features = SIM_ANDROID_HARDWARE_BUFFER});
    const VkFlags handle_type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_ANDROID_HARDWARE_BUFFER_BIT_ANDROID;
    const VkExternalMemoryImageCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO,
                                                      nullptr, handle_type};
    VkImage image = create_device_image((VkImageCreateInfo){.pNext = &external});
    VkMemoryRequirements requirements;
    sim_vk.vkGetImageMemoryRequirements(fixture.device, image, &requirements);
    assert_only_violation(SIM_CHECK_EXTERNAL);
    const VkMemoryDedicatedAllocateInfo dedicated = {VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
                                                     .image = image};
    const VkExportMemoryAllocateInfo exported = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, &dedicated,
                                                 handle_type};
    allocate_device_memory(VRAM_TYPE, requirements.size, &exported);
    assert_only_violation(SIM_CHECK_EXTERNAL);
    bind_image(image, allocate_device_memory(VRAM_TYPE, 0, &exported), 0);
    sim_vk.vkGetImageMemoryRequirements(fixture.device, image, &requirements);
    assert_no_violations();
}

static void tile_memory_has_its_own_requirements(void **)
{
    sim_layout layout = *sim_layout_default();
    layout.heaps[VRAM_HEAP].flags |= SIM_HEAP_TILE_MEMORY;
    open_device((sim_desc){.layout = &layout, .features = SIM_TILE_MEMORY});
    const VkBufferCreateInfo info = {.size = 16, .usage = TRANSFER | SIM_USAGE_TILE_MEMORY};
    VkBuffer buffer = create_device_buffer_from(info);
    sim_tile_requirements tile = {SIM_STYPE_TILE_MEMORY_REQUIREMENTS};
    query_buffer_requirements(buffer, &tile);
    bind_buffer(buffer, allocate_device_memory(VRAM_TYPE, tile.alignment + tile.size, nullptr),
                tile.alignment);
    assert_no_violations();
    bind_buffer(create_device_buffer_from(info), allocate_device_memory(VRAM_TYPE, tile.size - 16, nullptr),
                0);
    assert_only_violation(SIM_CHECK_SPECIAL_TYPE);
    bind_buffer(create_device_buffer_from(info), allocate_device_memory(VRAM_TYPE, MIB, nullptr), 16);
    assert_only_violation(SIM_CHECK_SPECIAL_TYPE);
    create_bound_buffer((VkBufferCreateInfo){.size = 16, .usage = TRANSFER});
    assert_only_violation(SIM_CHECK_SPECIAL_TYPE);
}

static void arm_packed_formats_have_their_sizes(void **)
{
    open_device((sim_desc){});
    /* R10X6, R14X2G14X2B14X2A14X2, and the two planar formats, at 32x32 texels. */
    const uint32_t cases[][2] = {
        {1000609000, 2048}, {1000609011, 8192}, {1000609012, 3072}, {1000609013, 4096}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        VkMemoryRequirements requirements;
        sim_vk.vkGetImageMemoryRequirements(
            fixture.device,
            create_device_image((VkImageCreateInfo){.format = (VkFormat)cases[i][0], .extent = {32, 32, 1}}),
            &requirements);
        assert_int_equal(requirements.size, cases[i][1]);
    }
    assert_no_violations();
}

int main()
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(calls_above_the_declared_version_are_reported),
        TEST_CASE(opaque_contents_cannot_be_copied),
        TEST_CASE(descriptor_ranges_are_aligned_and_inside_the_buffer),
        TEST_CASE(extended_flags_replace_those_of_the_create_info),
        TEST_CASE(capture_replay_resources_need_flagged_memory),
        TEST_CASE(memory_with_several_instances_cannot_be_mapped),
        TEST_CASE(an_android_hardware_buffer_image_is_queried_only_after_binding),
        TEST_CASE(tile_memory_has_its_own_requirements),
        TEST_CASE(arm_packed_formats_have_their_sizes),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
