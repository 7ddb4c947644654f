/* The subresources that an image copy transitions, and the images and queues that allow no copy. */
#include "support/fixture_frames.h"
#include "support/pattern.h"
#include "support/resource_helpers.h"

constexpr VkImageAspectFlags DEPTH = VK_IMAGE_ASPECT_DEPTH_BIT;
constexpr VkImageAspectFlags STENCIL = VK_IMAGE_ASPECT_STENCIL_BIT;
constexpr VkImageLayout READ_ONLY = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
constexpr uint32_t SIDE = 8;
constexpr size_t TEXEL_COUNT = (size_t)SIDE * SIDE;

static vkpool_image create_depth_stencil_image(void)
{
    return create_image(
        (VkImageCreateInfo){.format = VK_FORMAT_D32_SFLOAT_S8_UINT,
                            .extent = {SIDE, SIDE},
                            .usage = IMAGE_COPY_USAGE | VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT});
}

static size_t get_aspect_bytes(VkImageAspectFlags aspect)
{
    return aspect == DEPTH ? 4 * TEXEL_COUNT : TEXEL_COUNT;
}

static void depth_and_stencil_keep_their_separate_layouts(void **)
{
    static const VkImageLayout layouts[][2] = {
        {VK_IMAGE_LAYOUT_DEPTH_ATTACHMENT_OPTIMAL, VK_IMAGE_LAYOUT_STENCIL_ATTACHMENT_OPTIMAL},
        {VK_IMAGE_LAYOUT_DEPTH_READ_ONLY_OPTIMAL, VK_IMAGE_LAYOUT_GENERAL},
        {VK_IMAGE_LAYOUT_GENERAL, VK_IMAGE_LAYOUT_STENCIL_READ_ONLY_OPTIMAL},
    };
    for (size_t row = 0; row < ARRAY_LENGTH(layouts); row++) {
        fixture_open_with_frames((fixture_desc){.sim.features = SIM_SEPARATE_DEPTH_STENCIL});
        vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){});
        vkpool_image image = create_depth_stencil_image();
        const vkpool_image_region regions[] = {
            {.allocation = &image.allocation, .aspect = DEPTH, .layout = layouts[row][0]},
            {.allocation = &image.allocation, .aspect = STENCIL, .layout = layouts[row][1]}};
        unsigned char data[2][4 * TEXEL_COUNT];
        for (size_t i = 0; i < 2; i++) {
            size_t bytes = get_aspect_bytes(regions[i].aspect);
            fill_pattern(data[i], bytes, i + 1);
            assert_success(vkpool_upload_image(transfer, fixture.commands, &regions[i], data[i], bytes));
        }
        memset(data, 0, sizeof data);
        vkpool_readback readback;
        for (size_t i = 0; i < 2; i++)
            assert_success(vkpool_read_back_image(transfer, fixture.commands, &regions[i], data[i],
                                                  get_aspect_bytes(regions[i].aspect), &readback));
        drain_frames();
        assert_success(vkpool_poll_readback(transfer, readback));
        for (size_t i = 0; i < 2; i++) {
            assert_true(matches_pattern(data[i], get_aspect_bytes(regions[i].aspect), i + 1));
            assert_int_equal(
                sim_get_image_layout(fixture.sim, image.image, (VkImageSubresource){regions[i].aspect}),
                regions[i].layout);
        }

        vkpool_image_region mismatched = {
            .allocation = &image.allocation, .aspect = STENCIL, .layout = layouts[0][0]};
        assert_invalid_usage(
            vkpool_read_back_image(transfer, fixture.commands, &mismatched, data, TEXEL_COUNT, &readback),
            "only for the aspect");
        assert_success(vkpool_destroy_image(fixture.pool, &image));
    }
}

static void an_upload_transitions_every_slice_of_an_array_compatible_3d_image(void **)
{
    fixture_open_with_frames((fixture_desc){.sim.features = SIM_MAINTENANCE9});
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){});
    vkpool_image_desc desc = make_image_desc(SIDE);
    desc.info.extent.depth = 5;
    desc.info.flags = VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT;
    unsigned char data[4 * TEXEL_COUNT * 5] = {};
    vkpool_image image;
    assert_success(
        vkpool_create_image_with_data(transfer, fixture.commands, &desc, data, sizeof data, &image));
    vkpool_image_region last_slice = {.allocation = &image.allocation, .offset.z = 4};
    assert_success(vkpool_upload_image(transfer, fixture.commands, &last_slice, data, 4 * TEXEL_COUNT));
    drain_frames();
    for (uint32_t slice = 0; slice < 5; slice++)
        assert_int_equal(
            sim_get_image_layout(fixture.sim, image.image, (VkImageSubresource){.arrayLayer = slice}),
            READ_ONLY);
    assert_success(vkpool_destroy_image(fixture.pool, &image));
}

static void depth_and_stencil_readbacks_require_a_graphics_queue(void **)
{
    fixture_open_with_frames((fixture_desc){});
    vkpool_image image = create_depth_stencil_image();
    const VkQueueFlags queue_flags[] = {VK_QUEUE_COMPUTE_BIT, VK_QUEUE_TRANSFER_BIT};
    for (size_t i = 0; i < ARRAY_LENGTH(queue_flags); i++) {
        VkQueueFamilyProperties family = {.queueFlags = queue_flags[i],
                                          .minImageTransferGranularity = {1, 1, 1}};
        vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){.queue_family = &family});
        for (VkImageAspectFlags aspect = DEPTH; aspect <= STENCIL; aspect *= 2) {
            unsigned char data[4 * TEXEL_COUNT];
            vkpool_readback readback;
            vkpool_image_region region = {.allocation = &image.allocation, .aspect = aspect};
            assert_invalid_usage(vkpool_read_back_image(transfer, fixture.commands, &region, data,
                                                        get_aspect_bytes(aspect), &readback),
                                 "graphics queue");
        }
    }
    assert_success(vkpool_destroy_image(fixture.pool, &image));
}

static void a_subsampled_image_and_an_initial_layout_are_rejected(void **)
{
    fixture_open_with_frames((fixture_desc){});
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){});
    unsigned char data[4 * TEXEL_COUNT] = {};
    vkpool_image_desc desc = make_image_desc(SIDE);
    desc.info.usage |= IMAGE_COPY_USAGE;
    vkpool_image image = create_image(desc.info);
    vkpool_image_region region = {.allocation = &image.allocation, .layout = SIM_LAYOUT_ZERO_INITIALIZED};
    assert_invalid_usage(vkpool_upload_image(transfer, fixture.commands, &region, data, sizeof data),
                         "region.layout");
    assert_success(vkpool_destroy_image(fixture.pool, &image));

    desc.info.flags = VK_IMAGE_CREATE_SUBSAMPLED_BIT_EXT;
    assert_invalid_usage(
        vkpool_create_image_with_data(transfer, fixture.commands, &desc, data, sizeof data, &image),
        "SUBSAMPLED");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(depth_and_stencil_keep_their_separate_layouts),
        TEST_CASE(an_upload_transitions_every_slice_of_an_array_compatible_3d_image),
        TEST_CASE(depth_and_stencil_readbacks_require_a_graphics_queue),
        TEST_CASE(a_subsampled_image_and_an_initial_layout_are_rejected),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
