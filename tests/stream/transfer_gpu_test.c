/* Rings and transfers on a real driver. The tests record no barriers themselves, so synchronization
 * validation checks those of the library. */
#include "support/fixture_gpu.h"
#include "support/pattern.h"
#include "support/resource_helpers.h"

#include <vkpool/ring.h>
#include <vkpool/transfer.h>

typedef struct {
    frame_loop loop;
    vkpool_transfer *transfer;
    VkCommandBuffer commands;
    vkpool_readback last_readback;
} stream_context;

static stream_context open_context(VkDeviceSize max_staging_bytes)
{
    fixture_open_gpu((gpu_fixture_desc){});
    stream_context context = {};
    context.loop = frames_create(fixture.gpu, fixture.pool, 3);
    assert_success(
        vkpool_create_transfer(fixture.pool, &(vkpool_transfer_desc){max_staging_bytes}, &context.transfer));
    context.commands = frames_begin(&context.loop);
    return context;
}

static void submit_and_begin_frame(stream_context *context)
{
    frames_submit(&context->loop, VK_NULL_HANDLE, VK_NULL_HANDLE);
    context->commands = frames_begin(&context->loop);
}

/* Every readback has completed on return. */
static void close_context(stream_context *context)
{
    frames_submit(&context->loop, VK_NULL_HANDLE, VK_NULL_HANDLE);
    frames_drain(&context->loop);
    assert_success(vkpool_poll_readback(context->transfer, context->last_readback));
    vkpool_destroy_transfer(context->transfer);
    frames_destroy(&context->loop);
}

static void buffer_transfers_are_ordered_against_the_commands_around_them(void **)
{
    constexpr int FRAME_COUNT = 12;
    constexpr int BYTES = 4000;
    static unsigned char data[BYTES], actual[FRAME_COUNT][2][BYTES];
    stream_context context = open_context(0);
    vkpool_buffer other = create_buffer(BYTES, BUFFER_COPY_USAGE, VKPOOL_ACCESS_GPU);
    for (uint64_t frame = 0; frame < FRAME_COUNT; frame++, submit_and_begin_frame(&context)) {
        vkpool_slice slice;
        vkpool_slice_desc desc = {BYTES, VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};
        vkpool_buffer_region region = {&slice.allocation};
        fill_pattern(data, BYTES, frame);
        assert_success(vkpool_alloc_slice_with_data(context.transfer, context.commands, &desc, data, &slice));
        vkCmdCopyBuffer(context.commands, slice.buffer, other.buffer, 1,
                        &(VkBufferCopy){slice.offset, 0, BYTES});
        fill_pattern(data, BYTES, ~frame);
        assert_success(vkpool_upload_buffer(context.transfer, context.commands, &region, data, BYTES));
        assert_success(vkpool_read_back_buffer(context.transfer, context.commands, &region, actual[frame][1],
                                               BYTES, &context.last_readback));
        vkCmdFillBuffer(context.commands, slice.buffer, slice.offset, BYTES, 0);
        region.allocation = &other.allocation;
        assert_success(vkpool_read_back_buffer(context.transfer, context.commands, &region, actual[frame][0],
                                               BYTES, &context.last_readback));
        assert_success(vkpool_free_later(fixture.pool, &slice.allocation));
    }
    assert_success(vkpool_free_later(fixture.pool, &other.allocation));
    close_context(&context);
    for (uint64_t frame = 0; frame < FRAME_COUNT; frame++) {
        assert_true(matches_pattern(actual[frame][0], BYTES, frame));
        assert_true(matches_pattern(actual[frame][1], BYTES, ~frame));
    }
}

static void without_the_library_barriers_the_layer_reports_the_hazard(void **)
{
    stream_context context = open_context(0);
    vkpool_buffer buffer = create_buffer(4, BUFFER_COPY_USAGE, VKPOOL_ACCESS_GPU);
    vkpool_buffer_region region = {&buffer.allocation, .flags = VKPOOL_REGION_NO_BARRIERS};
    assert_success(vkpool_upload_buffer(context.transfer, context.commands, &region, "one", 4));
    begin_expecting_errors("WRITE-AFTER-WRITE");
    assert_success(vkpool_upload_buffer(context.transfer, context.commands, &region, "two", 4));
    end_expecting_errors();
    assert_success(vkpool_free_later(fixture.pool, &buffer.allocation));
    close_context(&context);
}

static void ring_slices_stay_valid_for_their_frames_during_a_spike(void **)
{
    constexpr int FRAME_COUNT = 20;
    constexpr int BYTES = 300;
    static unsigned char actual[FRAME_COUNT][BYTES];
    stream_context context = open_context(0);
    vkpool_ring *ring;
    vkpool_ring_desc desc = {VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, KIB};
    assert_success(vkpool_create_ring(fixture.pool, &desc, &ring));
    vkpool_buffer target = create_buffer(BYTES, BUFFER_COPY_USAGE, VKPOOL_ACCESS_GPU);
    for (uint64_t frame = 0; frame < FRAME_COUNT; frame++, submit_and_begin_frame(&context)) {
        vkpool_ring_slice slice;
        assert_success(vkpool_ring_alloc(ring, BYTES, 0, &slice));
        fill_pattern(slice.mapped, BYTES, frame);
        vkCmdCopyBuffer(context.commands, slice.buffer, target.buffer, 1,
                        &(VkBufferCopy){slice.offset, 0, BYTES});
        vkpool_buffer_region region = {&target.allocation};
        assert_success(vkpool_read_back_buffer(context.transfer, context.commands, &region, actual[frame],
                                               BYTES, &context.last_readback));
        for (int i = 0; frame == 7 && i < 100; i++) {
            assert_success(vkpool_ring_alloc(ring, BYTES, 0, &slice));
            memset(slice.mapped, 0, BYTES);
        }
    }
    vkpool_destroy_ring(ring);
    assert_success(vkpool_free_later(fixture.pool, &target.allocation));
    close_context(&context);
    for (uint64_t frame = 0; frame < FRAME_COUNT; frame++)
        assert_true(matches_pattern(actual[frame], BYTES, frame));
}

static bool can_copy(VkFormat format)
{
    VkImageFormatProperties properties;
    return vkGetPhysicalDeviceImageFormatProperties(
               fixture.gpu->physical_device, format, VK_IMAGE_TYPE_2D, VK_IMAGE_TILING_OPTIMAL,
               IMAGE_COPY_USAGE | VK_IMAGE_USAGE_SAMPLED_BIT, 0, &properties) == VK_SUCCESS;
}

/* Creates each image with three mip levels, overwrites a box, and reads the image back in chunks. Unsupported
 * formats are omitted. */
static void images_of_unusual_formats_survive_a_round_trip(void **)
{
    static const struct {
        VkFormat format;
        uint32_t block_bytes, block_side, depth, layers;
    } cases[] = {
        {VK_FORMAT_R8G8B8A8_UNORM, 4, 1, 1, 3},   {VK_FORMAT_R8_UNORM, 1, 1, 4, 1},
        {VK_FORMAT_R8G8B8_UNORM, 3, 1, 1, 2},     {VK_FORMAT_R16G16B16_UINT, 6, 1, 1, 1},
        {VK_FORMAT_R32G32B32_UINT, 12, 1, 1, 2},  {VK_FORMAT_BC1_RGBA_UNORM_BLOCK, 8, 4, 1, 2},
        {VK_FORMAT_BC7_UNORM_BLOCK, 16, 4, 1, 1}, {VK_FORMAT_D16_UNORM, 2, 1, 1, 1},
    };
    struct {
        unsigned char *model, *actual;
        size_t bytes;
    } round_trips[ARRAY_LENGTH(cases)] = {};
    stream_context context = open_context(64 * KIB);

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        if (!can_copy(cases[i].format)) {
            print_message("the device does not support format %d\n", (int)cases[i].format);
            continue;
        }
        const uint32_t side = cases[i].block_side, columns = 28, rows = 20;
        size_t bytes = 0;
        for (uint32_t level = 0; level < 3; level++)
            bytes += (size_t)(columns >> level) * (rows >> level) * cases[i].block_bytes *
                     (cases[i].depth > 1 ? cases[i].depth >> level : cases[i].layers);
        round_trips[i].bytes = bytes;
        round_trips[i].model = create_pattern(bytes, i);
        round_trips[i].actual = create_pattern(bytes, ~i);

        vkpool_image image;
        vkpool_image_desc desc = {{.format = cases[i].format,
                                   .extent = {columns * side, rows * side, cases[i].depth},
                                   .mipLevels = 3,
                                   .arrayLayers = cases[i].layers,
                                   .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT}};
        VkResult result;
        while ((result = vkpool_create_image_with_data(context.transfer, context.commands, &desc,
                                                       round_trips[i].model, bytes, &image)) == VK_INCOMPLETE)
            submit_and_begin_frame(&context);
        assert_success(result);

        /* Texel blocks 1 to 5 of rows 2 to 4, uploaded directly from the updated model. */
        size_t pitch = (size_t)columns * cases[i].block_bytes, start = 2 * pitch + cases[i].block_bytes;
        for (size_t row = 0; row < 3; row++)
            fill_pattern(round_trips[i].model + start + row * pitch, (size_t)5 * cases[i].block_bytes,
                         100 + row);
        vkpool_image_region region = {&image.allocation, .offset = {(int32_t)side, 2 * (int32_t)side},
                                      .extent = {5 * side, 3 * side, 1}, .row_pitch = pitch};
        while ((result = vkpool_upload_image(context.transfer, context.commands, &region,
                                             round_trips[i].model + start, bytes - start)) == VK_INCOMPLETE)
            submit_and_begin_frame(&context);
        assert_success(result);

        VkDeviceSize progress = 0;
        region = (vkpool_image_region){&image.allocation, .level_count = 3, .layer_count = cases[i].layers,
                                       .progress = &progress};
        while ((result = vkpool_read_back_image(context.transfer, context.commands, &region,
                                                round_trips[i].actual, bytes, &context.last_readback)) ==
               VK_INCOMPLETE)
            submit_and_begin_frame(&context);
        assert_success(result);
        assert_success(vkpool_free_later(fixture.pool, &image.allocation));
    }
    close_context(&context);
    assert_non_null(round_trips[0].model); /* every device supports this format */
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        if (round_trips[i].model)
            assert_int_equal(memcmp(round_trips[i].actual, round_trips[i].model, round_trips[i].bytes), 0);
        free(round_trips[i].model);
        free(round_trips[i].actual);
    }
}

static void depth_and_stencil_are_uploaded_one_after_the_other(void **)
{
    constexpr int TEXELS = 9 * 7;
    stream_context context = open_context(0);
    float depth[TEXELS], actual_depth[TEXELS];
    unsigned char stencil[TEXELS], actual_stencil[TEXELS];
    fill_pattern(stencil, TEXELS, 1);
    for (int i = 0; i < TEXELS; i++)
        depth[i] = (float)i / TEXELS;
    if (!can_copy(VK_FORMAT_D32_SFLOAT_S8_UINT)) {
        close_context(&context);
        skip_unsupported("VK_FORMAT_D32_SFLOAT_S8_UINT");
    }

    vkpool_image image;
    vkpool_image_desc desc = {
        {.format = VK_FORMAT_D32_SFLOAT_S8_UINT, .extent = {9, 7}, .usage = IMAGE_COPY_USAGE}};
    assert_success(vkpool_create_image(fixture.pool, &desc, &image));
    vkpool_image_region depths = {&image.allocation, .aspect = VK_IMAGE_ASPECT_DEPTH_BIT,
                                  .flags = VKPOOL_REGION_UNUSED};
    vkpool_image_region stencils = {&image.allocation, .aspect = VK_IMAGE_ASPECT_STENCIL_BIT};
    assert_success(vkpool_upload_image(context.transfer, context.commands, &depths, depth, sizeof depth));
    assert_success(
        vkpool_upload_image(context.transfer, context.commands, &stencils, stencil, sizeof stencil));
    depths.flags = 0;
    assert_success(vkpool_read_back_image(context.transfer, context.commands, &stencils, actual_stencil,
                                          sizeof stencil, &context.last_readback));
    assert_success(vkpool_read_back_image(context.transfer, context.commands, &depths, actual_depth,
                                          sizeof depth, &context.last_readback));
    assert_success(vkpool_free_later(fixture.pool, &image.allocation));
    close_context(&context);
    assert_memory_equal(actual_depth, depth, sizeof depth);
    assert_memory_equal(actual_stencil, stencil, sizeof stencil);
}

static void a_loader_streams_an_image_in_batches_that_are_submitted_ten_frames_late(void **)
{
    const size_t bytes = (size_t)200 * 150 * 4;
    stream_context context = open_context(0);
    vkpool_transfer *loader;
    assert_success(vkpool_create_transfer(fixture.pool, &(vkpool_transfer_desc){32 * KIB, VK_TRUE}, &loader));
    vkpool_image image;
    vkpool_image_desc desc = {{.format = VK_FORMAT_R8G8B8A8_UNORM,
                               .extent = {200, 150},
                               .usage = IMAGE_COPY_USAGE | VK_IMAGE_USAGE_SAMPLED_BIT}};
    assert_success(vkpool_create_image(fixture.pool, &desc, &image));
    unsigned char *data = create_pattern(bytes, 1);
    VkDeviceSize progress = 0;
    vkpool_image_region region = {&image.allocation, .progress = &progress};

    VkResult result = VK_INCOMPLETE;
    uint64_t batches = 0;
    for (; result == VK_INCOMPLETE; batches++) {
        assert_success(vkpool_transfer_begin_frame(loader, batches + 1, batches));
        gpu_batch batch = gpu_begin(fixture.gpu);
        result = vkpool_upload_image(loader, batch.commands, &region, data, bytes);
        for (int i = 0; i < 10; i++, submit_and_begin_frame(&context))
            assert_success(vkpool_trim(fixture.pool));
        gpu_finish(fixture.gpu, &batch);
    }
    assert_success(result);
    assert_int_equal(batches, 4);
    vkpool_destroy_transfer(loader);

    memset(data, 0, bytes);
    assert_success(vkpool_read_back_image(context.transfer, context.commands, &region, data, bytes,
                                          &context.last_readback));
    assert_success(vkpool_free_later(fixture.pool, &image.allocation));
    close_context(&context);
    assert_true(matches_pattern(data, bytes, 1));
    free(data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(buffer_transfers_are_ordered_against_the_commands_around_them),
        TEST_CASE(without_the_library_barriers_the_layer_reports_the_hazard),
        TEST_CASE(ring_slices_stay_valid_for_their_frames_during_a_spike),
        TEST_CASE(images_of_unusual_formats_survive_a_round_trip),
        TEST_CASE(depth_and_stencil_are_uploaded_one_after_the_other),
        TEST_CASE(a_loader_streams_an_image_in_batches_that_are_submitted_ten_frames_late),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
