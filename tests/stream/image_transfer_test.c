/* Transfers of images: formats, levels, layers, boxes, pitches and layouts. */
#include "support/fixture_frames.h"
#include "support/pattern.h"
#include "support/resource_helpers.h"
#include "support/rng.h"

#include <vkpool/transfer.h>

constexpr VkImageAspectFlags COLOR = VK_IMAGE_ASPECT_COLOR_BIT;
constexpr VkImageLayout READ_ONLY = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;

/* One aspect of an image, with the texel block dimensions from the Vulkan specification. */
typedef struct {
    VkFormat format;
    VkImageAspectFlags aspect;
    uint32_t block_bytes, block_width, block_height;
    VkExtent3D extent;
    uint32_t levels, layers;
    uint32_t subsampling; /* as a shift */
} image_shape;

static const image_shape shapes[] = {
    {VK_FORMAT_R8_UNORM, COLOR, 1, 1, 1, {301, 1, 1}, 9, 2},
    {VK_FORMAT_R8G8B8_UNORM, COLOR, 3, 1, 1, {37, 21, 1}, 6, 3},
    {VK_FORMAT_R16G16B16_SFLOAT, COLOR, 6, 1, 1, {13, 9, 11}, 4, 1},
    {VK_FORMAT_R32G32B32_SFLOAT, COLOR, 12, 1, 1, {17, 33, 1}, 3, 1},
    {VK_FORMAT_R8G8B8A8_SRGB, COLOR, 4, 1, 1, {16, 16, 1}, 5, 6},
    {VK_FORMAT_BC1_RGB_UNORM_BLOCK, COLOR, 8, 4, 4, {70, 50, 1}, 7, 2},
    {VK_FORMAT_BC7_UNORM_BLOCK, COLOR, 16, 4, 4, {18, 22, 5}, 3, 1},
    {VK_FORMAT_ASTC_10x6_UNORM_BLOCK, COLOR, 16, 10, 6, {95, 61, 1}, 5, 1},
    {VK_FORMAT_D16_UNORM, VK_IMAGE_ASPECT_DEPTH_BIT, 2, 1, 1, {31, 15, 1}, 3, 2},
    {VK_FORMAT_D32_SFLOAT_S8_UINT, VK_IMAGE_ASPECT_DEPTH_BIT, 4, 1, 1, {19, 15, 1}, 2, 1},
    {VK_FORMAT_D24_UNORM_S8_UINT, VK_IMAGE_ASPECT_STENCIL_BIT, 1, 1, 1, {19, 15, 1}, 3, 1},
    {VK_FORMAT_G8_B8R8_2PLANE_420_UNORM, VK_IMAGE_ASPECT_PLANE_1_BIT, 2, 1, 1, {64, 36, 1}, 1, 1, 1},
};

/* Shapes for the tests that use only one image. */
static const image_shape *const cube = &shapes[4];
static const image_shape *const compressed = &shapes[5];

static VkImageCreateInfo make_shape_image_info(const image_shape *shape)
{
    return (VkImageCreateInfo){
        .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        .imageType = shape->extent.depth > 1 ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D,
        .format = shape->format,
        .extent = shape->extent,
        .mipLevels = shape->levels,
        .arrayLayers = shape->layers,
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .usage = IMAGE_COPY_USAGE | VK_IMAGE_USAGE_SAMPLED_BIT,
    };
}

static uint32_t get_mip_texels(uint32_t texels, uint32_t shift)
{
    return texels >> shift ? texels >> shift : 1;
}

/* The size of a mip level in texels and in texel blocks. `slices` counts depth slices or array layers. */
typedef struct {
    uint32_t width, height, columns, rows, slices;
    size_t start, bytes; /* in the packed image */
} level_size;

static level_size get_level_size(const image_shape *shape, uint32_t level)
{
    level_size size = {};
    for (uint32_t i = 0; i <= level; i++) {
        size.start += size.bytes;
        size.width = get_mip_texels(shape->extent.width, i + shape->subsampling);
        size.height = get_mip_texels(shape->extent.height, i + shape->subsampling);
        size.columns = (size.width + shape->block_width - 1) / shape->block_width;
        size.rows = (size.height + shape->block_height - 1) / shape->block_height;
        size.slices = get_mip_texels(shape->extent.depth, i) * shape->layers;
        size.bytes = (size_t)size.columns * size.rows * size.slices * shape->block_bytes;
    }
    return size;
}

static size_t get_packed_bytes(const image_shape *shape, uint32_t levels)
{
    return get_level_size(shape, levels).start;
}

static void assert_image_holds(VkImage image, const image_shape *shape, const unsigned char *model,
                               uint32_t levels)
{
    drain_frames();
    for (uint32_t level = 0; level < shape->levels; level++) {
        for (uint32_t layer = 0; layer < shape->layers; layer++) {
            VkImageSubresource part = {shape->aspect, level, layer};
            assert_int_equal(sim_get_image_layout(fixture.sim, image, part), READ_ONLY);
            if (level >= levels)
                continue;
            VkDeviceSize bytes;
            const void *actual = sim_get_image_bytes(fixture.sim, image, part, &bytes);
            assert_int_equal(bytes, get_level_size(shape, level).bytes / shape->layers);
            assert_int_equal(
                memcmp(actual, model + get_level_size(shape, level).start + layer * bytes, (size_t)bytes), 0);
        }
    }
}

/* Uploads or reads back, over as many frames as it takes. */
static void copy_all(vkpool_transfer *transfer, vkpool_image_region region, void *data, size_t bytes,
                     bool read_back)
{
    VkDeviceSize progress = 0;
    if (fixture.frame_lag % 2) /* covers calls with and without region.progress */
        region.progress = &progress;
    vkpool_readback readback = {};
    VkResult result;
    while ((result = read_back
                         ? vkpool_read_back_image(transfer, fixture.commands, &region, data, bytes, &readback)
                         : vkpool_upload_image(transfer, fixture.commands, &region, data, bytes)) ==
           VK_INCOMPLETE)
        advance_frame();
    assert_success(result);
    while (vkpool_poll_readback(transfer, readback) == VK_NOT_READY)
        advance_frame();
}

/* Picks a random interval in [0, total) that starts at a multiple of `step`, and ends at one or at `total`.
 */
static void pick_interval(rng_state *rng, uint32_t total, uint32_t step, uint32_t *first, uint32_t *count)
{
    *first = random_below(rng, total) / step * step;
    *count = (random_below(rng, total - *first) / step + 1) * step;
    if (*count > total - *first)
        *count = total - *first;
}

/* Uploads a random box with random pitches, and reads it back with the same. */
static void copy_random_box(vkpool_transfer *transfer, vkpool_image_region region, const image_shape *shape,
                            uint32_t step, unsigned char *model, rng_state *rng)
{
    region.level = random_below(rng, shape->levels);
    level_size size = get_level_size(shape, region.level);
    uint32_t x, y, z, columns, rows, slices;
    pick_interval(rng, size.columns, step, &x, &columns);
    pick_interval(rng, size.rows, step, &y, &rows);
    pick_interval(rng, size.slices, shape->extent.depth > 1 ? step : 1, &z, &slices);

    region.offset = (VkOffset3D){(int32_t)(x * shape->block_width), (int32_t)(y * shape->block_height)};
    region.extent.width = x + columns < size.columns ? columns * shape->block_width : 0;
    region.extent.height =
        y + rows < size.rows ? rows * shape->block_height : size.height - y * shape->block_height;
    if (shape->extent.depth > 1) {
        region.offset.z = (int32_t)z;
        region.extent.depth = slices;
    } else {
        region.layer = z;
        region.layer_count = slices;
    }
    size_t row_bytes = (size_t)columns * shape->block_bytes, row_pitch = row_bytes;
    if (random_below(rng, 2))
        region.row_pitch = row_pitch += random_below(rng, 9);
    size_t slice_pitch = row_pitch * rows;
    if (random_below(rng, 2))
        region.layer_pitch = slice_pitch += random_below(rng, 9);

    size_t bytes = (slices - 1) * slice_pitch + (rows - 1) * row_pitch + row_bytes;
    unsigned char *data = create_pattern(bytes, rng->value);
    unsigned char *actual = create_pattern(bytes, rng->value); /* a readback must not modify the padding */
    for (size_t i = 0; i < (size_t)slices * rows; i++) {
        size_t strided_offset = i / rows * slice_pitch + i % rows * row_pitch;
        size_t block = ((z + i / rows) * size.rows + y + i % rows) * size.columns + x;
        memcpy(model + size.start + block * shape->block_bytes, data + strided_offset, row_bytes);
        memset(actual + strided_offset, 0, row_bytes);
    }
    copy_all(transfer, region, data, bytes, false);
    copy_all(transfer, region, actual, bytes, true);
    assert_int_equal(memcmp(actual, data, bytes), 0);
    free(data);
    free(actual);
}

static void fill_overwrite_and_read(vkpool_transfer *transfer, const image_shape *shape, uint32_t step,
                                    rng_state *rng)
{
    vkpool_image image = create_image(make_shape_image_info(shape));
    size_t bytes = get_packed_bytes(shape, shape->levels);
    unsigned char *model = create_pattern(bytes, rng->value), *actual = create_pattern(bytes, 0);
    vkpool_image_region whole = {&image.allocation, .aspect = shape->aspect,
                                 .level_count = VK_REMAINING_MIP_LEVELS,
                                 .layer_count = VK_REMAINING_ARRAY_LAYERS, .flags = VKPOOL_REGION_UNUSED};
    copy_all(transfer, whole, model, bytes, false);
    for (int i = 0; step && i < 8; i++)
        copy_random_box(transfer, (vkpool_image_region){&image.allocation, .aspect = shape->aspect}, shape,
                        step, model, rng);
    assert_image_holds(image.image, shape, model, shape->levels);

    whole.flags = 0;
    copy_all(transfer, whole, actual, bytes, true);
    assert_int_equal(memcmp(actual, model, bytes), 0);
    assert_success(vkpool_destroy_image(fixture.pool, &image));
    free(model);
    free(actual);
}

static void copy_every_shape(void)
{
    /* With region.progress, staging is so small that a chunk is a few rows. */
    vkpool_transfer *transfer =
        create_transfer((vkpool_transfer_desc){fixture.frame_lag % 2 ? 320 * fixture.frame_lag : 0});
    rng_state rng = {fixture.frame_lag};
    for (size_t i = 0; i < ARRAY_LENGTH(shapes); i++)
        fill_overwrite_and_read(transfer, &shapes[i], 1, &rng);
}

static void levels_layers_boxes_and_pitches_are_copied_correctly_in_every_format(void **)
{
    run_on_every_layout(copy_every_shape);
}

/* An override of vkCmdCopyBufferToImage checks each region against minImageTransferGranularity. */
static uint32_t granularity;
static const image_shape *granular_shape;
static unsigned granular_copies;

static void assert_granular(int32_t offset, uint32_t extent, uint32_t edge, uint32_t block_texels)
{
    uint32_t step = granularity ? granularity * block_texels : edge;
    assert_int_equal((uint32_t)offset % step, 0);
    assert_true(extent % step == 0 || (uint32_t)offset + extent == edge);
}

static VKAPI_ATTR void VKAPI_CALL copy_granular(VkCommandBuffer commands, VkBuffer buffer, VkImage image,
                                                VkImageLayout layout, uint32_t count,
                                                const VkBufferImageCopy *regions)
{
    const image_shape *shape = granular_shape;
    for (const VkBufferImageCopy *c = regions; c < regions + count; c++, granular_copies++) {
        uint32_t level = c->imageSubresource.mipLevel;
        assert_granular(c->imageOffset.x, c->imageExtent.width, get_level_size(shape, level).width,
                        shape->block_width);
        assert_granular(c->imageOffset.y, c->imageExtent.height, get_level_size(shape, level).height,
                        shape->block_height);
        assert_granular(c->imageOffset.z, c->imageExtent.depth, get_mip_texels(shape->extent.depth, level),
                        1);
        assert_int_equal(c->bufferOffset % 4, 0);
    }
    sim_vk.vkCmdCopyBufferToImage(commands, buffer, image, layout, count, regions);
}

static void chunks_respect_the_granularity_of_a_transfer_queue(void **)
{
    fixture_open_with_frames((fixture_desc){
        .frame_lag = 1, .overrides = {{"vkCmdCopyBufferToImage", (PFN_vkVoidFunction)copy_granular}}});
    rng_state rng = {5};
    for (granularity = 0; granularity <= 4; granularity += 2) {
        VkQueueFamilyProperties family = {
            VK_QUEUE_TRANSFER_BIT, 1, 0, {granularity, granularity, granularity}};
        vkpool_transfer_desc desc = {granularity ? 2 * KIB : 8 * KIB, .queue_family = &family};
        vkpool_transfer *transfer = create_transfer(desc);
        for (granular_shape = shapes; granular_shape->aspect == COLOR; granular_shape++)
            fill_overwrite_and_read(transfer, granular_shape, granularity, &rng);
    }
    assert_int_not_equal(granular_copies, 0);
    fixture_close();
}

static void an_image_is_created_with_as_many_levels_as_its_data_holds(void **)
{
    fixture_open_with_frames((fixture_desc){.frame_lag = 2});
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){});
    const image_shape *shape = compressed;
    unsigned char *data = create_pattern(get_packed_bytes(shape, shape->levels) + 8, 1);
    vkpool_image_desc desc = {make_shape_image_info(shape)};
    desc.info.usage = VK_IMAGE_USAGE_SAMPLED_BIT;
    vkpool_image image;
    for (uint32_t levels = 1; levels <= shape->levels; levels++) {
        size_t bytes = get_packed_bytes(shape, levels);
        assert_success(vkpool_create_image_with_data(transfer, fixture.commands, &desc, data, bytes, &image));
        assert_image_holds(image.image, shape, data, levels);
        assert_success(vkpool_destroy_image(fixture.pool, &image));
        assert_invalid_usage(
            vkpool_create_image_with_data(transfer, fixture.commands, &desc, data, bytes + 8, &image),
            "level(s) of 2 layer(s) take");
        assert_int_equal(image.allocation.id, 0);
    }
    assert_invalid_usage(vkpool_create_image_with_data(transfer, fixture.commands, &desc, nullptr, 8, &image),
                         "data");
    assert_int_equal(sim_get_counters(fixture.sim).live_images, 0);
    free(data);
    fixture_close();
}

static void every_core_format_has_the_size_that_the_device_gives_it(void **)
{
    fixture_open_with_frames((fixture_desc){});
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){});
    static const char data[61 * 31 * 32];
    for (VkFormat format = VK_FORMAT_R4G4_UNORM_PACK8; format <= VK_FORMAT_ASTC_12x12_SRGB_BLOCK; format++) {
        vkpool_image image =
            create_image(make_shape_image_info(&(image_shape){format, .extent = {61, 31, 1}, 1, 1}));
        unsigned aspects = 0;
        for (VkImageAspectFlags aspect = COLOR; aspect <= VK_IMAGE_ASPECT_STENCIL_BIT; aspect *= 2) {
            VkDeviceSize bytes;
            if (!sim_get_image_bytes(fixture.sim, image.image, (VkImageSubresource){aspect}, &bytes))
                continue;
            vkpool_image_region region = {&image.allocation, .aspect = aspect, .flags = VKPOOL_REGION_UNUSED};
            assert_success(vkpool_upload_image(transfer, fixture.commands, &region, data, (size_t)bytes));
            aspects++;
        }
        assert_in_range(aspects, 1, 2);
        assert_success(vkpool_free_later(fixture.pool, &image.allocation));
        advance_frame();
    }
    fixture_close();
}

static VkImageLayout get_final_layout(VkImage image, uint32_t level, uint32_t layer)
{
    drain_frames();
    return sim_get_image_layout(fixture.sim, image, (VkImageSubresource){COLOR, level, layer});
}

static void only_the_selected_levels_and_layers_change_layout(void **)
{
    fixture_open_with_frames((fixture_desc){});
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){});
    VkImageCreateInfo info = make_shape_image_info(cube);
    info.usage = IMAGE_COPY_USAGE;
    VkImage image;
    vkpool_allocation allocation;
    assert_success(sim_vk.vkCreateImage(fixture.device, &info, nullptr, &image));
    assert_success(vkpool_alloc(fixture.pool, &(vkpool_alloc_desc){.image = image}, &allocation));

    char data[8 * 8 * 4] = {1};
    vkpool_image_region region = {nullptr, image, &info, .level = 1, .layer = 2};
    assert_success(vkpool_upload_image(transfer, fixture.commands, &region, data, sizeof data));
    assert_int_equal(get_final_layout(image, 1, 2), VK_IMAGE_LAYOUT_GENERAL);
    assert_int_equal(get_final_layout(image, 0, 2), VK_IMAGE_LAYOUT_UNDEFINED);
    assert_int_equal(get_final_layout(image, 1, 3), VK_IMAGE_LAYOUT_UNDEFINED);

    region.layout = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
    assert_success(vkpool_upload_image(transfer, fixture.commands, &region, data, sizeof data));
    assert_int_equal(get_final_layout(image, 1, 2), VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);

    uint64_t before = sim_get_counters(fixture.sim).recorded_commands;
    region.layout = VK_IMAGE_LAYOUT_UNDEFINED;
    region.flags = VKPOOL_REGION_NO_BARRIERS;
    assert_success(vkpool_upload_image(transfer, fixture.commands, &region, data, sizeof data));
    assert_int_equal(sim_get_counters(fixture.sim).recorded_commands, before + 1);
    assert_int_equal(get_final_layout(image, 1, 2), VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
    sim_vk.vkDestroyImage(fixture.device, image, nullptr);
    assert_success(vkpool_free(fixture.pool, &allocation));
    fixture_close();
}

static void a_movable_image_ends_in_its_resting_layout(void **)
{
    fixture_open_with_frames((fixture_desc){});
    vkpool_alloc_options options = {VKPOOL_ALLOC_MOVABLE, .resting_layout = VK_IMAGE_LAYOUT_GENERAL};
    vkpool_image_desc desc = {make_shape_image_info(cube), .options = &options};
    static const char data[16 * 16 * 4 * 6];
    vkpool_image image;
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){});
    assert_success(
        vkpool_create_image_with_data(transfer, fixture.commands, &desc, data, sizeof data, &image));
    assert_int_equal(get_final_layout(image.image, 4, 5), VK_IMAGE_LAYOUT_GENERAL);
    assert_success(vkpool_destroy_image(fixture.pool, &image));
    fixture_close();
}

static void invalid_image_transfers_are_rejected_by_argument_name(void **)
{
    fixture_open_with_frames((fixture_desc){});
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){});
    const VkImageCreateInfo valid =
        make_shape_image_info(compressed); /* 70 x 50 in 18 x 13 blocks, 7 levels, 2 layers */
    vkpool_image image = create_image(valid);
    vkpool_buffer buffer = create_copy_buffer(64, VKPOOL_ACCESS_GPU);
    const vkpool_allocation *allocation = &image.allocation;
    static char data[18 * 13 * 8];

    VkImageCreateInfo unknown = valid, sampled = valid, depth = valid, flat = valid, unusable = valid,
                      oversized = valid;
    unknown.format = VK_FORMAT_UNDEFINED;
    sampled.samples = VK_SAMPLE_COUNT_4_BIT;
    depth.format = VK_FORMAT_D24_UNORM_S8_UINT;
    flat.extent.depth = 0;
    unusable.usage = VK_IMAGE_USAGE_SAMPLED_BIT;
    oversized.extent = (VkExtent3D){UINT32_MAX, UINT32_MAX, UINT32_MAX};
    oversized.arrayLayers = 1;

    const struct {
        vkpool_image_region region;
        const char *expected_text;
    } cases[] = {
        {{}, "region.allocation and region.image are both NULL"},
        {{nullptr, image.image}, "image_info"},
        {{&buffer.allocation}, "not that of an image"},
        {{&(vkpool_allocation){.id = 12345}}, "id"},
        {{nullptr, image.image, &unknown}, "format (0)"},
        {{nullptr, image.image, &sampled}, "4 samples"},
        {{nullptr, image.image, &depth}, "one bit of 0x6"},
        {{nullptr, image.image, &flat}, "70 x 50 x 0"},
        {{nullptr, image.image, &unusable}, "does not contain TRANSFER_DST"},
        {{nullptr, image.image, &oversized}, "take 18446744073709551615"},
        {{allocation, .aspect = VK_IMAGE_ASPECT_DEPTH_BIT}, "aspect (0x2)"},
        {{allocation, .layout = VK_IMAGE_LAYOUT_PREINITIALIZED}, "PREINITIALIZED"},
        {{allocation, .layout = READ_ONLY, .flags = VKPOOL_REGION_NO_BARRIERS}, "without barriers"},
        {{allocation, .level = 7}, "level (7)"},
        {{allocation, .level = 7, .level_count = VK_REMAINING_MIP_LEVELS}, "level (7)"},
        {{allocation, .level = 5, .level_count = 3}, "level_count (3)"},
        {{allocation, .layer = 1, .layer_count = UINT32_MAX - 1}, "layer (1)"},
        {{allocation, .offset = {-4}}, "region.offset.x (-4)"},
        {{allocation, .offset = {0, 52}}, "region.offset.y (52)"},
        {{allocation, .offset = {4}, .extent = {UINT32_MAX - 3}}, "the level has 70"},
        {{allocation, .level = 1, .extent = {36}}, "the level has 35"},
        {{allocation, .extent = {0, 0, 2}}, "region.extent.depth (2)"},
        {{allocation, .offset = {2}}, "format allows only multiples of 4"},
        {{allocation, .extent = {0, 6}}, "format allows only multiples of 4"},
        {{allocation, .level_count = 2, .extent = {8}}, "for a single one"},
        {{allocation, .level_count = 2, .row_pitch = 144}, "for a single one"},
        {{allocation, .layer_count = 2}, "2 layer(s) take 3744"},
        {{allocation, .level = 1}, "take 504"},
        {{allocation, .row_pitch = 143}, "a row takes 144"},
        {{allocation, .row_pitch = 145}, "the region takes 1884"},
        {{allocation, .row_pitch = SIZE_MAX}, "the region takes"},
        {{allocation, .layer_pitch = 1871}, "a layer takes 1872"},
        {{allocation, .progress = &(VkDeviceSize){8}}, "progress (8)"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_invalid_usage(
            vkpool_upload_image(transfer, fixture.commands, &cases[i].region, data, sizeof data),
            cases[i].expected_text);
    vkpool_image_region region = {nullptr, image.image, &unusable};
    assert_invalid_usage(
        vkpool_read_back_image(transfer, fixture.commands, &region, data, 8, &(vkpool_readback){}),
        "does not contain TRANSFER_SRC");
    assert_invalid_usage(
        vkpool_upload_buffer(transfer, fixture.commands, &(vkpool_buffer_region){allocation}, data, 1),
        "not that of a buffer");

    VkQueueFamilyProperties family = {VK_QUEUE_TRANSFER_BIT, 1, 0, {8, 8, 8}};
    transfer = create_transfer((vkpool_transfer_desc){KIB, .queue_family = &family});
    region = (vkpool_image_region){allocation, .offset = {16}};
    assert_invalid_usage(vkpool_upload_image(transfer, fixture.commands, &region, data, 8),
                         "queue_family allows only multiples of 32");
    region = (vkpool_image_region){nullptr, image.image, &depth, .aspect = VK_IMAGE_ASPECT_DEPTH_BIT};
    assert_invalid_usage(vkpool_upload_image(transfer, fixture.commands, &region, data, 8), "graphics");
    region = (vkpool_image_region){allocation, .progress = &(VkDeviceSize){}};
    assert_invalid_usage(vkpool_upload_image(transfer, fixture.commands, &region, data, sizeof data),
                         "1152 bytes must be staged at once");

    assert_int_equal(sim_get_counters(fixture.sim).recorded_commands, 0);
    assert_success(vkpool_destroy_image(fixture.pool, &image));
    assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
    fixture_close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(levels_layers_boxes_and_pitches_are_copied_correctly_in_every_format),
        TEST_CASE(chunks_respect_the_granularity_of_a_transfer_queue),
        TEST_CASE(an_image_is_created_with_as_many_levels_as_its_data_holds),
        TEST_CASE(every_core_format_has_the_size_that_the_device_gives_it),
        TEST_CASE(only_the_selected_levels_and_layers_change_layout),
        TEST_CASE(a_movable_image_ends_in_its_resting_layout),
        TEST_CASE(invalid_image_transfers_are_rejected_by_argument_name),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
