/* Transfers record exactly the barriers and layouts that docs/streaming.md specifies. */
#include "support/fixture_frames.h"
#include "support/resource_helpers.h"

#include <vkpool/transfer.h>

typedef struct {
    VkPipelineStageFlags stages;
    VkAccessFlags access;
} scope;

typedef struct {
    scope from, to;
    VkImageLayout old_layout, new_layout; /* both 0 for a global barrier */
} barrier;

/* clang-format off */
#define NOTHING {VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, 0}
#define EARLIER {VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_WRITE_BIT}
#define WRITING {VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT}
#define READING {VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT}
#define LATER {VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT}
#define HOST {VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT}
/* clang-format on */
constexpr VkImageLayout UNDEFINED = VK_IMAGE_LAYOUT_UNDEFINED;
constexpr VkImageLayout SAMPLED = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
constexpr VkImageLayout SOURCE = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
constexpr VkImageLayout TARGET = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;

static barrier recorded[8];
static size_t recorded_count;

static VKAPI_ATTR void VKAPI_CALL capture_barrier(VkCommandBuffer commands, VkPipelineStageFlags from,
                                                  VkPipelineStageFlags to, VkDependencyFlags flags,
                                                  uint32_t global_count, const VkMemoryBarrier *global,
                                                  uint32_t buffer_count, const VkBufferMemoryBarrier *buffer,
                                                  uint32_t image_count, const VkImageMemoryBarrier *image)
{
    assert_int_equal(global_count + image_count, 1);
    assert_true(recorded_count < ARRAY_LENGTH(recorded));
    if (image_count)
        recorded[recorded_count++] = (barrier){
            {from, image->srcAccessMask}, {to, image->dstAccessMask}, image->oldLayout, image->newLayout};
    else
        recorded[recorded_count++] = (barrier){{from, global->srcAccessMask}, {to, global->dstAccessMask}};
    sim_vk.vkCmdPipelineBarrier(commands, from, to, flags, global_count, global, buffer_count, buffer,
                                image_count, image);
}

#define assert_barriers(...)                                      \
    do {                                                          \
        const barrier expected[] = {__VA_ARGS__};                 \
        assert_int_equal(recorded_count, ARRAY_LENGTH(expected)); \
        assert_memory_equal(recorded, expected, sizeof expected); \
        recorded_count = 0;                                       \
    } while (0)

static vkpool_transfer *open_with_barrier_capture(void)
{
    recorded_count = 0;
    fixture_open_with_frames(
        (fixture_desc){.overrides = {{"vkCmdPipelineBarrier", (PFN_vkVoidFunction)capture_barrier}}});
    return create_transfer((vkpool_transfer_desc){KIB});
}

static void buffer_transfers_record_the_barriers_that_their_flags_require(void **)
{
    vkpool_transfer *transfer = open_with_barrier_capture();
    char data[100] = {};
    vkpool_buffer buffer = create_copy_buffer(sizeof data, VKPOOL_ACCESS_GPU);
    vkpool_readback readback;

    vkpool_buffer_region region = {&buffer.allocation, .flags = VKPOOL_REGION_UNUSED};
    assert_success(vkpool_upload_buffer(transfer, fixture.commands, &region, data, sizeof data));
    assert_barriers({WRITING, LATER});

    region.flags = 0;
    assert_success(vkpool_upload_buffer(transfer, fixture.commands, &region, data, sizeof data));
    assert_barriers({EARLIER, WRITING}, {WRITING, LATER});
    assert_success(
        vkpool_read_back_buffer(transfer, fixture.commands, &region, data, sizeof data, &readback));
    assert_barriers({EARLIER, READING}, {READING, LATER}, {WRITING, HOST});

    region.flags = VKPOOL_REGION_NO_BARRIERS;
    assert_success(vkpool_upload_buffer(transfer, fixture.commands, &region, data, sizeof data));
    assert_int_equal(recorded_count, 0);
    assert_success(
        vkpool_read_back_buffer(transfer, fixture.commands, &region, data, sizeof data, &readback));
    assert_barriers({WRITING, HOST});
    assert_success(vkpool_free_later(fixture.pool, &buffer.allocation));
    fixture_close();
}

static vkpool_image create_sampled_image(VkFormat format, uint32_t side)
{
    vkpool_image image;
    VkImageUsageFlags usage =
        VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    vkpool_image_desc desc = {{.format = format, .extent = {side, side}, .usage = usage}};
    assert_success(vkpool_create_image(fixture.pool, &desc, &image));
    return image;
}

static void image_contents_are_discarded_only_when_unused_or_fully_overwritten(void **)
{
    vkpool_transfer *transfer = open_with_barrier_capture();
    char data[16] = {};
    vkpool_image color = create_sampled_image(VK_FORMAT_R8_UNORM, 4);
    vkpool_image_region region = {&color.allocation, .offset = {0, 2}, .flags = VKPOOL_REGION_UNUSED};
    assert_success(vkpool_upload_image(transfer, fixture.commands, &region, data, 8));
    assert_barriers({NOTHING, WRITING, UNDEFINED, TARGET}, {WRITING, LATER, TARGET, SAMPLED});
    region.flags = 0;
    assert_success(vkpool_upload_image(transfer, fixture.commands, &region, data, 8));
    assert_barriers({EARLIER, WRITING, SAMPLED, TARGET}, {WRITING, LATER, TARGET, SAMPLED});
    region.offset.y = 0;
    assert_success(vkpool_upload_image(transfer, fixture.commands, &region, data, 16));
    assert_barriers({EARLIER, WRITING, UNDEFINED, TARGET}, {WRITING, LATER, TARGET, SAMPLED});
    assert_success(
        vkpool_read_back_image(transfer, fixture.commands, &region, data, 16, &(vkpool_readback){}));
    assert_barriers({EARLIER, READING, SAMPLED, SOURCE}, {READING, LATER, SOURCE, SAMPLED}, {WRITING, HOST});

    /* Overwriting the whole stencil aspect must preserve the depth aspect. */
    vkpool_image depth_stencil = create_sampled_image(VK_FORMAT_D24_UNORM_S8_UINT, 2);
    region = (vkpool_image_region){&depth_stencil.allocation, .aspect = VK_IMAGE_ASPECT_DEPTH_BIT,
                                   .flags = VKPOOL_REGION_UNUSED};
    assert_success(vkpool_upload_image(transfer, fixture.commands, &region, data, 16));
    recorded_count = 0;
    region = (vkpool_image_region){&depth_stencil.allocation, .aspect = VK_IMAGE_ASPECT_STENCIL_BIT};
    assert_success(vkpool_upload_image(transfer, fixture.commands, &region, data, 4));
    assert_barriers({EARLIER, WRITING, SAMPLED, TARGET}, {WRITING, LATER, TARGET, SAMPLED});
    assert_success(vkpool_free_later(fixture.pool, &color.allocation));
    assert_success(vkpool_free_later(fixture.pool, &depth_stencil.allocation));
    fixture_close();
}

static void a_resumed_upload_preserves_the_chunks_already_written(void **)
{
    vkpool_transfer *transfer = open_with_barrier_capture();
    static const char data[40 * 40];
    vkpool_image image = create_sampled_image(VK_FORMAT_R8_UNORM, 40);
    VkDeviceSize progress = 0;
    vkpool_image_region region = {&image.allocation, .flags = VKPOOL_REGION_UNUSED, .progress = &progress};
    assert_int_equal(vkpool_upload_image(transfer, fixture.commands, &region, data, sizeof data),
                     VK_INCOMPLETE);
    assert_barriers({NOTHING, WRITING, UNDEFINED, TARGET}, {WRITING, LATER, TARGET, SAMPLED});
    assert_int_equal(vkpool_upload_image(transfer, fixture.commands, &region, data, sizeof data),
                     VK_INCOMPLETE);
    assert_int_equal(recorded_count, 0);
    advance_frame();
    assert_success(vkpool_upload_image(transfer, fixture.commands, &region, data, sizeof data));
    assert_barriers({EARLIER, WRITING, SAMPLED, TARGET}, {WRITING, LATER, TARGET, SAMPLED});
    assert_success(vkpool_free_later(fixture.pool, &image.allocation));
    fixture_close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(buffer_transfers_record_the_barriers_that_their_flags_require),
        TEST_CASE(image_contents_are_discarded_only_when_unused_or_fully_overwritten),
        TEST_CASE(a_resumed_upload_preserves_the_chunks_already_written),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
