/* Memory contents and deferred command execution: commands copy the expected bytes and report violations. */
#include "sim/helpers.h"

static unsigned char get_pattern_byte(size_t index)
{
    return (unsigned char)(index % 251);
}

static VkBuffer create_patterned_buffer(size_t size)
{
    VkBuffer buffer =
        bind_buffer(create_device_buffer(size), allocate_device_memory(HOST_TYPE, MIB, nullptr), 48);
    unsigned char *bytes = sim_get_buffer_bytes(fixture.sim, buffer, 0, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = get_pattern_byte(i);
    return buffer;
}

static void record_transition(VkCommandBuffer commands, VkImage image, VkImageAspectFlags aspects,
                              VkImageLayout from, VkImageLayout to)
{
    record_image_barrier(
        commands, (VkImageMemoryBarrier){
                      .oldLayout = from, .newLayout = to, .image = image, .subresourceRange = {aspects}});
}

static VkImage create_general_layout_image(VkCommandBuffer commands, VkImageCreateInfo info,
                                           VkImageAspectFlags aspects)
{
    VkImage image =
        bind_image(create_device_image(info), allocate_device_memory(VRAM_TYPE, MIB, nullptr), 1024);
    record_transition(commands, image, aspects, UNDEFINED, GENERAL);
    return image;
}

static void non_coherent_memory_requires_flush_and_invalidate(void **)
{
    open_device_with_layout("arm-mali-g78", 0);
    VkDeviceMemory memory = allocate_device_memory(MALI_NON_COHERENT, 256, nullptr);
    unsigned char *host = map_memory(memory), *gpu = sim_get_memory_bytes(fixture.sim, memory, 0, 256);
    host[0] = 1;
    gpu[64] = gpu[128] = 2;
    assert_int_equal(gpu[0], 0);
    flush_memory(memory, 0, 128);
    assert_int_equal(gpu[0], 1);
    assert_int_equal(gpu[64], 0); /* an oversized flush overwrites the device's write */
    assert_int_equal(host[128], 0);
    const VkMappedMemoryRange range = {VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr, memory, 128, 64};
    sim_vk.vkInvalidateMappedMemoryRanges(fixture.device, 1, &range);
    assert_int_equal(host[128], 2);
}

static void count_call(void *user)
{
    ++*(int *)user;
}

static void commands_run_when_their_frame_is_finished(void **)
{
    open_device_with_layout("default", 0);
    VkBuffer source = create_patterned_buffer(64), target = create_patterned_buffer(64);
    const unsigned char *bytes = sim_get_buffer_bytes(fixture.sim, target, 0, 64);
    VkCommandBuffer first = sim_begin_commands(fixture.sim), second = sim_begin_commands(fixture.sim);
    int calls = 0;
    sim_vk.vkCmdFillBuffer(first, source, 8, 4, 0x77777777);
    sim_vk.vkCmdCopyBuffer(second, source, target, 1, &(VkBufferCopy){7, 1, 6});
    sim_cmd_call(second, count_call, &calls);
    sim_submit(first, 1);
    sim_submit(second, 2);
    sim_finish(fixture.sim, 1);
    assert_true(bytes[1] == 1 && calls == 0);
    sim_finish(fixture.sim, 2);
    assert_memory_equal(bytes, "\0\7\x77\x77\x77\x77\14\7", 8);
    assert_int_equal(calls, 1);
}

static void resources_must_outlive_submitted_commands(void **)
{
    open_device_with_layout("default", 0);
    VkDeviceMemory memories[2] = {allocate_device_memory(VRAM_TYPE, MIB, nullptr),
                                  allocate_device_memory(VRAM_TYPE, MIB, nullptr)};
    VkBuffer early = bind_buffer(create_device_buffer(16), memories[0], 0),
             late = bind_buffer(create_device_buffer(16), memories[0], 16);
    VkCommandBuffer commands = sim_begin_commands(fixture.sim), unsubmitted = sim_begin_commands(fixture.sim);
    sim_cmd_use_buffer(commands, early);
    sim_cmd_use_buffer(commands, late);
    sim_cmd_use_buffer(commands, bind_buffer(create_device_buffer(16), memories[1], 0));
    sim_cmd_use_buffer(unsubmitted, late);
    sim_submit(commands, 1);
    sim_vk.vkDestroyBuffer(fixture.device, early, nullptr);
    assert_only_violation(SIM_CHECK_IN_USE);
    sim_vk.vkFreeMemory(fixture.device, memories[1], nullptr);
    assert_only_violation(SIM_CHECK_IN_USE);
    sim_finish(fixture.sim, 1);
    sim_vk.vkDestroyBuffer(fixture.device, late, nullptr);
    sim_vk.vkFreeMemory(fixture.device, memories[0], nullptr);
    assert_no_violations();
    submit_and_finish(unsubmitted);
    assert_only_violation(SIM_CHECK_DEAD_OBJECT);
}

typedef struct {
    VkFormat format;
    uint32_t block, bytes;
    VkImageAspectFlags aspect, all_aspects;
} format_case;

/* Copies two slices of 2x2 texel blocks with padded rows to block (1, 1) of mip level 1, then to a second
 * image, then back to a buffer. */
static void check_round_trip(format_case format, bool volume)
{
    uint32_t block = format.block, bytes = format.bytes;
    const VkImageCreateInfo info = {.format = format.format,
                                    .extent = {8 * block, 8 * block, volume ? 6 : 1},
                                    .mipLevels = 3,
                                    .arrayLayers = volume ? 1 : 3};
    VkCommandBuffer commands = sim_begin_commands(fixture.sim);
    VkImage first = create_general_layout_image(commands, info, format.all_aspects),
            second = create_general_layout_image(commands, info, format.all_aspects);
    VkBuffer source = create_patterned_buffer(1024), target = create_patterned_buffer(8 * bytes);
    VkBufferImageCopy region = {4 * bytes,
                                3 * block,
                                5 * block,
                                {format.aspect, 1, !volume, volume ? 1 : 2},
                                {(int32_t)block, (int32_t)block, volume},
                                {2 * block, 2 * block, volume ? 2 : 1}};
    sim_vk.vkCmdCopyBufferToImage(commands, source, first, GENERAL, 1, &region);
    const VkImageSubresourceLayers level = {format.all_aspects, 1, 0, info.arrayLayers};
    const VkImageCopy whole = {level, {}, level, {}, {4 * block, 4 * block, volume ? 3 : 1}};
    sim_vk.vkCmdCopyImage(commands, first, GENERAL, second, GENERAL, 1, &whole);
    region.bufferOffset = region.bufferRowLength = region.bufferImageHeight = 0;
    sim_vk.vkCmdCopyImageToBuffer(commands, second, GENERAL, target, 1, &region);
    submit_and_finish(commands);
    assert_no_violations();

    const unsigned char *readback = sim_get_buffer_bytes(fixture.sim, target, 0, 8 * bytes);
    for (size_t i = 0; i < 8 * bytes; i++) {
        size_t row = i / (2 * bytes);
        assert_int_equal(readback[i],
                         get_pattern_byte((4 + row / 2 * 15 + row % 2 * 3) * bytes + i % (2 * bytes)));
    }
    VkDeviceSize size;
    const unsigned char *texels =
        sim_get_image_bytes(fixture.sim, second, (VkImageSubresource){format.aspect, 1, !volume}, &size);
    assert_int_equal(size, (volume ? 48 : 16) * bytes);
    assert_memory_equal(texels + (volume ? 21 : 5) * bytes, readback, 2 * bytes);
}

static void copies_round_trip_for_every_texel_block_size(void **)
{
    const format_case formats[] = {
        {VK_FORMAT_R8G8B8_UNORM, 1, 3, COLOR, COLOR},
        {VK_FORMAT_R16G16B16_SFLOAT, 1, 6, COLOR, COLOR},
        {VK_FORMAT_R32G32B32_SFLOAT, 1, 12, COLOR, COLOR},
        {VK_FORMAT_BC1_RGB_UNORM_BLOCK, 4, 8, COLOR, COLOR},
        {VK_FORMAT_ASTC_6x6_UNORM_BLOCK, 6, 16, COLOR, COLOR},
        {VK_FORMAT_D32_SFLOAT_S8_UINT, 1, 4, VK_IMAGE_ASPECT_DEPTH_BIT, DEPTH_STENCIL},
        {VK_FORMAT_D24_UNORM_S8_UINT, 1, 1, VK_IMAGE_ASPECT_STENCIL_BIT, DEPTH_STENCIL}};
    open_device_with_layout("default", 0);
    for (size_t i = 0; i < sizeof formats / sizeof formats[0]; i++) {
        check_round_trip(formats[i], false);
        check_round_trip(formats[i], true);
    }
}

static void invalid_copy_regions_are_reported(void **)
{
    open_device_with_layout("default", 0);
    VkCommandBuffer commands = sim_begin_commands(fixture.sim);
    VkBuffer buffer = create_patterned_buffer(128);
    VkImage image = create_general_layout_image(
        commands, (VkImageCreateInfo){.format = VK_FORMAT_BC1_RGB_UNORM_BLOCK, .extent = {14, 14, 1}}, COLOR);
    const VkImageSubresourceLayers top = {COLOR, 0, 0, 1};
    sim_vk.vkCmdCopyBufferToImage(commands, buffer, image, GENERAL, 1,
                                  &(VkBufferImageCopy){0, 0, 0, top, {}, {14, 14, 1}});
    sim_vk.vkCmdCopyBuffer(commands, buffer, buffer, 1, &(VkBufferCopy){0, 64, 64});
    assert_no_violations();
    const VkBufferImageCopy invalid[] = {{4, 0, 0, top, {}, {4, 4, 1}},
                                         {8, 0, 0, top, {}, {14, 14, 1}},
                                         {0, 4, 0, top, {}, {8, 4, 1}},
                                         {0, 0, 0, top, {2, 0, 0}, {4, 4, 1}},
                                         {0, 0, 0, top, {}, {6, 4, 1}},
                                         {0, 0, 0, top, {12, 0, 0}, {4, 4, 1}},
                                         {0, 0, 0, {COLOR, 1, 0, 1}, {}, {4, 4, 1}},
                                         {0, 0, 0, {COLOR, 0, 0, 2}, {}, {4, 4, 1}}};
    for (size_t i = 0; i < sizeof invalid / sizeof invalid[0]; i++) {
        sim_vk.vkCmdCopyBufferToImage(commands, buffer, image, GENERAL, 1, &invalid[i]);
        assert_only_violation(SIM_CHECK_COPY);
    }
    sim_vk.vkCmdCopyBuffer(commands, buffer, buffer, 1, &(VkBufferCopy){0, 63, 64});
    assert_only_violation(SIM_CHECK_COPY);
    sim_vk.vkCmdFillBuffer(commands, buffer, 2, 4, 0);
    assert_only_violation(SIM_CHECK_COPY);
    VkBuffer vertices = create_device_buffer_from(
        (VkBufferCreateInfo){.size = 16, .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT});
    sim_cmd_use_buffer(commands, vertices);
    assert_only_violation(SIM_CHECK_BIND);
    sim_vk.vkCmdFillBuffer(commands, bind_buffer(vertices, allocate_device_memory(VRAM_TYPE, 16, nullptr), 0),
                           0, 4, 0);
    assert_only_violation(SIM_CHECK_COPY);
}

static void layouts_are_tracked_and_undefined_discards(void **)
{
    open_device_with_layout("default", 0);
    VkCommandBuffer commands = sim_begin_commands(fixture.sim);
    VkImage image = create_general_layout_image(commands, (VkImageCreateInfo){}, COLOR);
    assert_int_equal(sim_get_image_layout(fixture.sim, image, (VkImageSubresource){}), UNDEFINED);
    sim_cmd_use_image(commands, image, GENERAL);
    submit_and_finish(commands);
    assert_no_violations();
    unsigned char *texels = sim_get_image_bytes(fixture.sim, image, (VkImageSubresource){}, nullptr);
    texels[0] = 1;

    commands = sim_begin_commands(fixture.sim);
    record_transition(commands, image, COLOR, GENERAL, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL);
    sim_cmd_use_image(commands, image, GENERAL);
    submit_and_finish(commands);
    assert_only_violation(SIM_CHECK_IMAGE_LAYOUT);
    assert_int_equal(texels[0], 1);

    commands = sim_begin_commands(fixture.sim);
    record_transition(commands, image, DEPTH_STENCIL, UNDEFINED, GENERAL);
    assert_only_violation(SIM_CHECK_IMAGE_LAYOUT);
    record_transition(commands, image, COLOR, UNDEFINED, GENERAL);
    submit_and_finish(commands);
    assert_int_not_equal(texels[0], 1);
}

static void clears_write_the_packed_value(void **)
{
    open_device_with_layout("default", 0);
    VkCommandBuffer commands = sim_begin_commands(fixture.sim);
    VkImage color = create_general_layout_image(commands, (VkImageCreateInfo){.mipLevels = 2}, COLOR);
    VkImage depth = create_general_layout_image(
        commands, (VkImageCreateInfo){.format = VK_FORMAT_D32_SFLOAT_S8_UINT}, DEPTH_STENCIL);
    const VkImageSubresourceRange color_range = {COLOR, 1, VK_REMAINING_MIP_LEVELS, 0, 1};
    const VkImageSubresourceRange depth_range = {DEPTH_STENCIL, 0, 1, 0, 1};
    const VkClearColorValue color_value = {.float32 = {1, 0, 0.5f, 1}};
    const VkClearDepthStencilValue depth_value = {0.25f, 7};
    sim_vk.vkCmdClearColorImage(commands, color, GENERAL, &color_value, 1, &color_range);
    sim_vk.vkCmdClearDepthStencilImage(commands, depth, GENERAL, &depth_value, 1, &depth_range);
    submit_and_finish(commands);
    assert_no_violations();
    const unsigned char *texels =
        sim_get_image_bytes(fixture.sim, color, (VkImageSubresource){.mipLevel = 1}, nullptr);
    assert_memory_equal(texels + 252, "\xff\0\x80\xff", 4);
    assert_memory_not_equal(sim_get_image_bytes(fixture.sim, color, (VkImageSubresource){}, nullptr), texels,
                            4);
    assert_memory_equal(sim_get_image_bytes(fixture.sim, depth, (VkImageSubresource){}, nullptr),
                        &depth_value.depth, 4);
    assert_memory_equal(sim_get_image_bytes(fixture.sim, depth,
                                            (VkImageSubresource){.aspectMask = VK_IMAGE_ASPECT_STENCIL_BIT},
                                            nullptr),
                        "\7\7", 2);

    commands = sim_begin_family_commands(fixture.sim, SIM_FAMILY_COMPUTE);
    sim_vk.vkCmdClearColorImage(commands, color, GENERAL, &color_value, 1, &color_range);
    assert_no_violations();
    sim_vk.vkCmdClearColorImage(commands, depth, GENERAL, &color_value, 1, &depth_range);
    assert_only_violation(SIM_CHECK_COPY);
    sim_vk.vkCmdClearDepthStencilImage(commands, depth, GENERAL, &depth_value, 1, &depth_range);
    assert_only_violation(SIM_CHECK_QUEUE_FAMILY);
    sim_vk.vkCmdClearColorImage(sim_begin_family_commands(fixture.sim, SIM_FAMILY_TRANSFER), color, GENERAL,
                                &color_value, 1, &color_range);
    assert_only_violation(SIM_CHECK_QUEUE_FAMILY);
}

int main()
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(non_coherent_memory_requires_flush_and_invalidate),
        TEST_CASE(commands_run_when_their_frame_is_finished),
        TEST_CASE(resources_must_outlive_submitted_commands),
        TEST_CASE(copies_round_trip_for_every_texel_block_size),
        TEST_CASE(invalid_copy_regions_are_reported),
        TEST_CASE(layouts_are_tracked_and_undefined_discards),
        TEST_CASE(clears_write_the_packed_value),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
