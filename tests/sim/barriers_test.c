/* Queue family ownership, the capabilities of each family, and layouts per aspect, level and depth slice. */
#include "sim/helpers.h"

constexpr uint32_t GRAPHICS = SIM_FAMILY_GRAPHICS;
constexpr uint32_t COPY = SIM_FAMILY_TRANSFER;
constexpr VkImageLayout DESTINATION = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;

/* Each execute_ function records one command on `family` and executes it. */

static void execute_buffer_transfer(uint32_t family, VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size,
                                    uint32_t source_family, uint32_t target_family)
{
    VkCommandBuffer commands = sim_begin_family_commands(fixture.sim, family);
    const VkBufferMemoryBarrier barrier = {VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                                           .srcQueueFamilyIndex = source_family,
                                           .dstQueueFamilyIndex = target_family,
                                           .buffer = buffer,
                                           .offset = offset,
                                           .size = size};
    sim_vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0,
                                0, nullptr, 1, &barrier, 0, nullptr);
    submit_and_finish(commands);
}

static void execute_fill(uint32_t family, VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size)
{
    VkCommandBuffer commands = sim_begin_family_commands(fixture.sim, family);
    sim_vk.vkCmdFillBuffer(commands, buffer, offset, size, 1);
    submit_and_finish(commands);
}

static void execute_buffer_read(uint32_t family, VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size)
{
    VkCommandBuffer commands = sim_begin_family_commands(fixture.sim, family);
    sim_cmd_use_buffer_range(commands, buffer, offset, size, SIM_USE_BYTES);
    submit_and_finish(commands);
}

static void execute_image_barrier(uint32_t family, VkImageMemoryBarrier barrier)
{
    VkCommandBuffer commands = sim_begin_family_commands(fixture.sim, family);
    record_image_barrier(commands, barrier);
    submit_and_finish(commands);
}

static void execute_transition(uint32_t family, VkImage image, VkImageSubresourceRange range,
                               VkImageLayout old_layout, VkImageLayout new_layout)
{
    execute_image_barrier(family, (VkImageMemoryBarrier){.oldLayout = old_layout,
                                                         .newLayout = new_layout,
                                                         .image = image,
                                                         .subresourceRange = range});
}

static void execute_image_read(uint32_t family, VkImage image, VkImageLayout layout)
{
    VkCommandBuffer commands = sim_begin_family_commands(fixture.sim, family);
    sim_cmd_use_image(commands, image, layout);
    submit_and_finish(commands);
}

static void execute_readback(uint32_t family, VkImage image, VkBufferImageCopy region)
{
    VkCommandBuffer commands = sim_begin_family_commands(fixture.sim, family);
    VkBuffer buffer = create_bound_buffer((VkBufferCreateInfo){.size = 64, .usage = TRANSFER});
    region.imageExtent = (VkExtent3D){1, 1, 1};
    sim_vk.vkCmdCopyImageToBuffer(commands, image, GENERAL, buffer, 1, &region);
    submit_and_finish(commands);
}

static void a_buffer_range_needs_a_release_and_an_acquire(void **)
{
    open_device((sim_desc){});
    VkBuffer buffer = create_bound_buffer((VkBufferCreateInfo){.size = 256, .usage = TRANSFER});
    execute_fill(COPY, buffer, 0, 256);
    execute_buffer_transfer(COPY, buffer, 64, 64, COPY, GRAPHICS);
    execute_buffer_transfer(GRAPHICS, buffer, 64, 64, COPY, GRAPHICS);
    execute_buffer_read(GRAPHICS, buffer, 64, 64);
    execute_buffer_read(COPY, buffer, 0, 64);
    execute_buffer_read(COPY, buffer, 128, 128);
    assert_no_violations();
    execute_buffer_read(GRAPHICS, buffer, 64, 65);
    assert_only_violation(SIM_CHECK_OWNERSHIP);
    execute_buffer_transfer(GRAPHICS, buffer, 0, 16, COPY, GRAPHICS); /* not released */
    assert_only_violation(SIM_CHECK_OWNERSHIP);
    execute_buffer_transfer(COPY, buffer, 16, 16, COPY, GRAPHICS);
    assert_no_violations();
    execute_buffer_read(GRAPHICS, buffer, 16, 16); /* not acquired */
    assert_only_violation(SIM_CHECK_OWNERSHIP);
    execute_buffer_transfer(SIM_FAMILY_COMPUTE, buffer, 32, 16, COPY, GRAPHICS);
    assert_only_violation(SIM_CHECK_OWNERSHIP);
}

static void overwritten_concurrent_and_imported_buffers_need_no_release(void **)
{
    open_device((sim_desc){});
    VkBuffer exclusive = create_bound_buffer((VkBufferCreateInfo){.size = 256, .usage = TRANSFER});
    VkBuffer concurrent = create_bound_buffer(
        (VkBufferCreateInfo){.size = 256, .usage = TRANSFER, .sharingMode = VK_SHARING_MODE_CONCURRENT});
    execute_fill(COPY, exclusive, 0, 256);
    execute_fill(GRAPHICS, exclusive, 0, 128);
    execute_buffer_transfer(GRAPHICS, exclusive, 128, 128, VK_QUEUE_FAMILY_EXTERNAL, GRAPHICS);
    execute_buffer_read(GRAPHICS, exclusive, 0, 256);
    execute_fill(COPY, concurrent, 0, 256);
    execute_buffer_read(GRAPHICS, concurrent, 0, 256);
    assert_no_violations();
}

static void an_image_needs_a_transfer_unless_it_is_discarded(void **)
{
    open_device((sim_desc){.contents = true});
    VkImage image = create_bound_image((VkImageCreateInfo){});
    const VkImageSubresourceRange whole = {COLOR};
    execute_transition(COPY, image, whole, UNDEFINED, DESTINATION);
    unsigned char *texels = sim_get_image_bytes(fixture.sim, image, (VkImageSubresource){}, nullptr);
    texels[0] = 1;
    const VkImageMemoryBarrier transfer = {.oldLayout = DESTINATION,
                                           .newLayout = GENERAL,
                                           .srcQueueFamilyIndex = COPY,
                                           .dstQueueFamilyIndex = GRAPHICS,
                                           .image = image,
                                           .subresourceRange = whole};
    execute_image_barrier(COPY, transfer);
    execute_image_barrier(GRAPHICS, transfer);
    execute_image_read(GRAPHICS, image, GENERAL);
    assert_int_equal(texels[0], 1);
    execute_transition(COPY, image, whole, UNDEFINED, GENERAL);
    assert_no_violations();
    execute_transition(GRAPHICS, image, whole, GENERAL, DESTINATION);
    assert_only_violation(SIM_CHECK_OWNERSHIP);
    execute_image_read(COPY, image, DESTINATION);
    assert_only_violation(SIM_CHECK_OWNERSHIP);
}

static void copies_and_stages_must_suit_the_family(void **)
{
    open_device((sim_desc){});
    VkImage depth = create_bound_image(
        (VkImageCreateInfo){.format = VK_FORMAT_D32_SFLOAT, .sharingMode = VK_SHARING_MODE_CONCURRENT});
    VkImage color = create_bound_image(
        (VkImageCreateInfo){.format = VK_FORMAT_R8_UNORM, .sharingMode = VK_SHARING_MODE_CONCURRENT});
    const VkBufferImageCopy depth_region = {.imageSubresource = {VK_IMAGE_ASPECT_DEPTH_BIT, 0, 0, 1}};
    const VkBufferImageCopy odd_region = {.bufferOffset = 1, .imageSubresource = {COLOR, 0, 0, 1}};
    execute_transition(GRAPHICS, depth, (VkImageSubresourceRange){VK_IMAGE_ASPECT_DEPTH_BIT}, UNDEFINED,
                       GENERAL);
    execute_transition(GRAPHICS, color, (VkImageSubresourceRange){COLOR}, UNDEFINED, GENERAL);
    execute_readback(GRAPHICS, depth, depth_region);
    execute_readback(SIM_FAMILY_COMPUTE, color, odd_region);
    assert_no_violations();
    execute_readback(SIM_FAMILY_COMPUTE, depth, depth_region);
    assert_only_violation(SIM_CHECK_QUEUE_FAMILY);
    execute_readback(COPY, color, odd_region);
    assert_only_violation(SIM_CHECK_QUEUE_FAMILY);

    const VkPipelineStageFlags stages[SIM_FAMILY_COUNT] = {VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT,
                                                           VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                                                           VK_PIPELINE_STAGE_ALL_COMMANDS_BIT};
    for (uint32_t family = 0; family < SIM_FAMILY_COUNT; family++) {
        for (uint32_t stage = 0; stage < SIM_FAMILY_COUNT; stage++) {
            sim_vk.vkCmdPipelineBarrier(sim_begin_family_commands(fixture.sim, family),
                                        VK_PIPELINE_STAGE_TRANSFER_BIT, stages[stage], 0, 0, nullptr, 0,
                                        nullptr, 0, nullptr);
            assert_int_equal(sim_take_report(fixture.sim).by_check[SIM_CHECK_QUEUE_FAMILY], stage < family);
        }
    }
}

static void depth_and_stencil_transition_separately_with_the_feature(void **)
{
    const VkImageCreateInfo info = {.format = VK_FORMAT_D24_UNORM_S8_UINT};
    const VkImageSubresourceRange depth = {VK_IMAGE_ASPECT_DEPTH_BIT},
                                  stencil = {VK_IMAGE_ASPECT_STENCIL_BIT}, both = {DEPTH_STENCIL};
    open_device((sim_desc){});
    execute_transition(GRAPHICS, create_bound_image(info), depth, UNDEFINED, GENERAL);
    assert_only_violation(SIM_CHECK_IMAGE_LAYOUT);

    open_device((sim_desc){.features = SIM_SEPARATE_DEPTH_STENCIL});
    VkImage image = create_bound_image(info);
    execute_transition(GRAPHICS, image, depth, UNDEFINED, VK_IMAGE_LAYOUT_DEPTH_ATTACHMENT_OPTIMAL);
    assert_int_equal(sim_get_image_layout(fixture.sim, image, (VkImageSubresource){stencil.aspectMask}),
                     UNDEFINED);
    execute_transition(GRAPHICS, image, stencil, UNDEFINED, VK_IMAGE_LAYOUT_STENCIL_READ_ONLY_OPTIMAL);
    execute_image_read(GRAPHICS, image, VK_IMAGE_LAYOUT_DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL);
    assert_no_violations();
    execute_image_read(GRAPHICS, image, VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL);
    assert_only_violation(SIM_CHECK_IMAGE_LAYOUT);
    execute_transition(GRAPHICS, image, both, UNDEFINED, VK_IMAGE_LAYOUT_DEPTH_ATTACHMENT_OPTIMAL);
    assert_only_violation(SIM_CHECK_IMAGE_LAYOUT);
    execute_transition(GRAPHICS, image, both, UNDEFINED, VK_IMAGE_LAYOUT_STENCIL_ATTACHMENT_OPTIMAL);
    assert_only_violation(SIM_CHECK_IMAGE_LAYOUT);
}

static void depth_slices_have_layouts_with_maintenance9(void **)
{
    const VkImageCreateInfo info = {
        .flags = VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT, .extent = {4, 4, 4}, .mipLevels = 2};
    const VkImageSubresourceRange first_layer = {COLOR, 0, 1, 0, 1};
    const VkBufferImageCopy slice_0 = {.imageSubresource = {COLOR, 0, 0, 1}};
    const VkBufferImageCopy slice_3 = {.imageSubresource = {COLOR, 0, 0, 1}, .imageOffset.z = 3};
    open_device((sim_desc){});
    VkImage image = create_bound_image(info);
    execute_transition(GRAPHICS, image, first_layer, UNDEFINED, GENERAL);
    execute_readback(GRAPHICS, image, slice_3);
    assert_no_violations();

    open_device((sim_desc){.features = SIM_MAINTENANCE9, .contents = true});
    image = create_bound_image(info);
    unsigned char *texels = sim_get_image_bytes(fixture.sim, image, (VkImageSubresource){}, nullptr);
    texels[63] = texels[64] = 1;
    execute_transition(GRAPHICS, image, first_layer, UNDEFINED, GENERAL);
    assert_true(texels[63] != 1 && texels[64] == 1);
    assert_int_equal(sim_get_image_layout(fixture.sim, image, (VkImageSubresource){.arrayLayer = 1}),
                     UNDEFINED);
    execute_readback(GRAPHICS, image, slice_0);
    assert_no_violations();
    execute_readback(GRAPHICS, image, slice_3);
    assert_only_violation(SIM_CHECK_IMAGE_LAYOUT);
    execute_transition(GRAPHICS, image, (VkImageSubresourceRange){COLOR, 0, 2, 0, 1}, UNDEFINED, GENERAL);
    assert_only_violation(SIM_CHECK_IMAGE_LAYOUT);

    execute_transition(GRAPHICS, image, (VkImageSubresourceRange){COLOR}, UNDEFINED, GENERAL);
    VkCommandBuffer commands = sim_begin_commands(fixture.sim);
    sim_vk.vkCmdClearColorImage(commands, image, GENERAL, &(VkClearColorValue){}, 1, &first_layer);
    sim_cmd_use_image(commands, image, GENERAL);
    submit_and_finish(commands);
    assert_int_equal(texels[255], 0);
    assert_no_violations();
}

static void a_level_that_was_never_transitioned_is_undefined(void **)
{
    open_device((sim_desc){});
    VkImage image = create_bound_image((VkImageCreateInfo){.mipLevels = 3});
    const VkImageSubresourceRange small_levels = {COLOR, 1, 2, 0, 1};
    execute_transition(GRAPHICS, image, small_levels, UNDEFINED, GENERAL);
    VkCommandBuffer commands = sim_begin_commands(fixture.sim);
    sim_cmd_use_image_range(commands, image, small_levels, GENERAL);
    submit_and_finish(commands);
    assert_no_violations();
    execute_image_read(GRAPHICS, image, GENERAL);
    assert_only_violation(SIM_CHECK_IMAGE_LAYOUT);
    execute_transition(GRAPHICS, image, (VkImageSubresourceRange){COLOR}, GENERAL, DESTINATION);
    assert_only_violation(SIM_CHECK_IMAGE_LAYOUT);
}

static void the_zero_initialized_layout_needs_zeroed_memory(void **)
{
    const VkImageCreateInfo info = {.mipLevels = 2, .initialLayout = SIM_LAYOUT_ZERO_INITIALIZED};
    const VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                             .flags = SIM_ALLOCATE_ZERO_INITIALIZE};
    const VkImageSubresourceRange whole = {COLOR};
    open_device((sim_desc){});
    create_device_image(info);
    assert_only_violation(SIM_CHECK_NOT_ENABLED);
    allocate_device_memory(VRAM_TYPE, MIB, &flags);
    assert_only_violation(SIM_CHECK_NOT_ENABLED);

    open_device((sim_desc){.features = SIM_ZERO_INITIALIZE, .contents = true});
    create_bound_image(info);
    assert_only_violation(SIM_CHECK_IMAGE_LAYOUT);
    VkDeviceMemory memory = allocate_device_memory(VRAM_TYPE, MIB, &flags);
    VkImage image = bind_image(create_device_image(info), memory, 0);
    execute_transition(GRAPHICS, image, (VkImageSubresourceRange){COLOR, 1}, info.initialLayout, GENERAL);
    assert_only_violation(SIM_CHECK_IMAGE_LAYOUT);
    execute_transition(GRAPHICS, image, whole, info.initialLayout, GENERAL);
    assert_no_violations();
    *(unsigned char *)sim_get_memory_bytes(fixture.sim, memory, 100, 1) = 1;
    sim_vk.vkDestroyImage(fixture.device, image, nullptr);
    execute_transition(GRAPHICS, bind_image(create_device_image(info), memory, 0), whole, info.initialLayout,
                       GENERAL);
    assert_only_violation(SIM_CHECK_IMAGE_LAYOUT);
}

int main()
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(a_buffer_range_needs_a_release_and_an_acquire),
        TEST_CASE(overwritten_concurrent_and_imported_buffers_need_no_release),
        TEST_CASE(an_image_needs_a_transfer_unless_it_is_discarded),
        TEST_CASE(copies_and_stages_must_suit_the_family),
        TEST_CASE(depth_and_stencil_transition_separately_with_the_feature),
        TEST_CASE(depth_slices_have_layouts_with_maintenance9),
        TEST_CASE(a_level_that_was_never_transitioned_is_undefined),
        TEST_CASE(the_zero_initialized_layout_needs_zeroed_memory),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
