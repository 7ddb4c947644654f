/* Images that are created cleared. */
#include "support/fixture_frames.h"
#include "support/pattern.h"
#include "support/resource_helpers.h"

constexpr VkImageAspectFlags COLOR = VK_IMAGE_ASPECT_COLOR_BIT;

static const struct {
    VkFormat format;
    VkImageAspectFlags aspects;
    VkExtent3D extent;
    uint32_t level_count, layer_count;
} shapes[] = {
    {VK_FORMAT_R8_UNORM, COLOR, {301, 200, 1}, 9, 1},
    {VK_FORMAT_R32G32B32_SFLOAT, COLOR, {17, 33, 1}, 3, 4},
    {VK_FORMAT_R16G16B16_SFLOAT, COLOR, {13, 9, 11}, 4, 1},
    {VK_FORMAT_BC1_RGB_UNORM_BLOCK, COLOR, {70, 50, 1}, 7, 2},
    {VK_FORMAT_D32_SFLOAT_S8_UINT,
     VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT,
     {19, 15, 1},
     2,
     1},
    {VK_FORMAT_G8_B8R8_2PLANE_420_UNORM,
     VK_IMAGE_ASPECT_PLANE_0_BIT | VK_IMAGE_ASPECT_PLANE_1_BIT,
     {64, 36, 1},
     1,
     1},
};

/* Fills every subresource with a pattern if `is_check` is false. Otherwise it asserts that each is cleared.
 */
static void visit_subresources(VkImage image, size_t shape_index, bool is_check)
{
    for (VkImageAspectFlags aspects = shapes[shape_index].aspects; aspects; aspects &= aspects - 1) {
        for (uint32_t level = 0; level < shapes[shape_index].level_count; level++) {
            for (uint32_t layer = 0; layer < shapes[shape_index].layer_count; layer++) {
                VkImageSubresource subresource = {aspects & (0 - aspects), level, layer};
                VkDeviceSize size;
                void *texels = sim_get_image_bytes(fixture.sim, image, subresource, &size);
                assert_non_null(texels);
                if (!is_check) {
                    fill_pattern(texels, (size_t)size, 1);
                    continue;
                }
                assert_zeroed(texels, (size_t)size);
                assert_int_equal(sim_get_image_layout(fixture.sim, image, subresource),
                                 VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
            }
        }
    }
}

static void an_image_without_data_is_cleared_and_in_its_layout(void **)
{
    const VkDeviceSize staging_limits[] = {0, 2 * KIB};
    for (size_t limit = 0; limit < ARRAY_LENGTH(staging_limits); limit++) {
        fixture_open_with_frames((fixture_desc){});
        vkpool_transfer *transfer =
            create_transfer((vkpool_transfer_desc){.max_staging_bytes = staging_limits[limit]});
        for (size_t i = 0; i < ARRAY_LENGTH(shapes); i++) {
            vkpool_image_desc desc = {.info = {.format = shapes[i].format,
                                               .extent = shapes[i].extent,
                                               .mipLevels = shapes[i].level_count,
                                               .arrayLayers = shapes[i].layer_count,
                                               .usage = VK_IMAGE_USAGE_SAMPLED_BIT}};
            vkpool_image image;
            assert_success(
                vkpool_create_image_with_data(transfer, fixture.commands, &desc, nullptr, 0, &image));
            visit_subresources(image.image, i, false);
            drain_frames();
            visit_subresources(image.image, i, true);
            assert_success(vkpool_destroy_image(fixture.pool, &image));
        }
    }
}

static void uploads_to_parts_of_a_cleared_image_keep_the_rest(void **)
{
    fixture_open_with_frames((fixture_desc){});
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){});
    vkpool_image_desc desc = {
        .info = {.format = VK_FORMAT_R8_UNORM, .extent = {4, 2}, .usage = VK_IMAGE_USAGE_SAMPLED_BIT}};
    vkpool_image atlas;
    assert_invalid_usage(vkpool_create_image_with_data(transfer, fixture.commands, &desc, nullptr, 8, &atlas),
                         "data is NULL");
    assert_success(vkpool_create_image_with_data(transfer, fixture.commands, &desc, nullptr, 0, &atlas));
    for (int32_t row = 0; row < 2; row++) {
        vkpool_image_region glyph = {
            .allocation = &atlas.allocation, .offset = {2 * row, row}, .extent = {2, 1}};
        assert_success(vkpool_upload_image(transfer, fixture.commands, &glyph, row ? "cd" : "ab", 2));
    }
    sim_cmd_use_image(fixture.commands, atlas.image, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
    drain_frames();
    assert_memory_equal(sim_get_image_bytes(fixture.sim, atlas.image, (VkImageSubresource){}, nullptr),
                        "ab\0\0\0\0cd", 8);
    assert_success(vkpool_destroy_image(fixture.pool, &atlas));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(an_image_without_data_is_cleared_and_in_its_layout),
        TEST_CASE(uploads_to_parts_of_a_cleared_image_keep_the_rest),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
