/* Moves of images that are partly uploaded, have a layout for each slice, or have their usage in a chain. */
#include "support/fixture_frames.h"
#include "support/pattern.h"
#include "support/resource_helpers.h"

#include <vkpool/defrag.h>

constexpr VkImageLayout RESTING_LAYOUT = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
constexpr uint32_t SIDE = 64;
constexpr size_t LAYER_BYTES = (size_t)SIDE * SIDE * 4;

static vkpool_transfer *transfer;
static vkpool_image images[8];

/* Creates movable images that are spread over mostly empty blocks. */
static void open_with_scattered_images(uint32_t features, VkImageCreateInfo info)
{
    fixture_open_with_frames((fixture_desc){
        .sim.features = features, .pool = {.min_block_bytes = 512 * KIB, .max_block_bytes = 512 * KIB}});
    transfer = create_transfer((vkpool_transfer_desc){});
    vkpool_alloc_options options = {.flags = VKPOOL_ALLOC_MOVABLE, .resting_layout = RESTING_LAYOUT};
    vkpool_allocation fillers[ARRAY_LENGTH(images)];
    for (size_t i = 0; i < ARRAY_LENGTH(images); i++) {
        fillers[i] = allocate_memory_from((vkpool_alloc_desc){
            .requirements = {440 * KIB, KIB, UINT32_MAX}, .kind = VKPOOL_KIND_OPTIMAL, .options = &options});
        assert_success(vkpool_create_image(
            fixture.pool, &(vkpool_image_desc){.info = info, .options = &options}, &images[i]));
    }
    for (size_t i = 0; i < ARRAY_LENGTH(images); i++)
        assert_success(vkpool_free(fixture.pool, &fillers[i]));
}

/* Uploads the pattern whose seed is the image's index to `region` of each image. */
static void upload_to_each_image(vkpool_image_region region, size_t bytes)
{
    for (size_t i = 0; i < ARRAY_LENGTH(images); i++) {
        unsigned char *data = create_pattern(bytes, i);
        region.allocation = &images[i].allocation;
        assert_success(vkpool_upload_image(transfer, fixture.commands, &region, data, bytes));
        free(data);
    }
}

/* Defragments for longer than any backoff lasts, and returns the number of moves. */
static uint32_t count_moves(void)
{
    uint32_t move_count = 0;
    for (int frame = 0; frame < 600; frame++) {
        drain_frames();
        vkpool_move moves[ARRAY_LENGTH(images)];
        vkpool_defrag_result result;
        assert_success(vkpool_defragment(
            fixture.pool, fixture.commands,
            &(vkpool_defrag_desc){.moves = moves, .max_moves = ARRAY_LENGTH(moves)}, &result));
        move_count += result.move_count;
    }
    drain_frames();
    return move_count;
}

/* Asserts that each image has its pattern in the first `bytes` of level 0, and destroys it. */
static void check_and_destroy_images(size_t bytes)
{
    for (size_t i = 0; i < ARRAY_LENGTH(images); i++) {
        vkpool_allocation_info info;
        assert_success(vkpool_query(fixture.pool, &images[i].allocation, &info));
        sim_cmd_use_image(fixture.commands, info.image, RESTING_LAYOUT);
        drain_frames();
        assert_true(matches_pattern(
            sim_get_image_bytes(fixture.sim, info.image, (VkImageSubresource){}, nullptr), bytes, i));
        assert_success(vkpool_destroy_image(fixture.pool, &images[i]));
    }
}

static void an_image_moves_only_after_every_level_and_layer_is_uploaded(void **)
{
    VkImageCreateInfo info = make_image_desc(SIDE).info;
    info.mipLevels = info.arrayLayers = 2;
    open_with_scattered_images(0, info);
    for (int repetition = 0; repetition < 2; repetition++)
        upload_to_each_image((vkpool_image_region){.level = 1, .layer_count = 2}, LAYER_BYTES / 2);
    assert_int_equal(count_moves(), 0);
    upload_to_each_image((vkpool_image_region){.layer = 0}, LAYER_BYTES);
    assert_int_equal(count_moves(), 0);
    upload_to_each_image((vkpool_image_region){.layer = 1, .extent = {1, 1}, .flags = VKPOOL_REGION_UNUSED},
                         4);
    assert_true(count_moves() > 0);
    check_and_destroy_images(LAYER_BYTES);
}

static void an_image_that_is_declared_complete_moves(void **)
{
    VkImageCreateInfo info = make_image_desc(SIDE).info;
    info.mipLevels = 3;
    open_with_scattered_images(0, info);
    upload_to_each_image((vkpool_image_region){}, LAYER_BYTES);
    assert_int_equal(count_moves(), 0);
    for (size_t i = 0; i < ARRAY_LENGTH(images); i++) {
        VkImageMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                        .newLayout = RESTING_LAYOUT,
                                        .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                        .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                        .image = images[i].image,
                                        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 1, 2, 0, 1}};
        sim_vk.vkCmdPipelineBarrier(fixture.commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                    VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0, nullptr, 1,
                                    &barrier);
        assert_success(vkpool_declare_image_complete(fixture.pool, &images[i].allocation));
    }
    upload_to_each_image((vkpool_image_region){}, LAYER_BYTES); /* does not make it incomplete again */
    assert_true(count_moves() > 0);
    check_and_destroy_images(LAYER_BYTES);

    vkpool_buffer buffer = create_copy_buffer(KIB, VKPOOL_ACCESS_GPU);
    assert_invalid_usage(vkpool_declare_image_complete(fixture.pool, &buffer.allocation),
                         "not that of an image");
    assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
}

static void an_image_with_only_its_depth_uploaded_stays_and_can_be_destroyed(void **)
{
    VkImageCreateInfo info = make_image_desc(SIDE).info;
    info.format = VK_FORMAT_D32_SFLOAT_S8_UINT;
    open_with_scattered_images(SIM_SEPARATE_DEPTH_STENCIL, info);
    upload_to_each_image((vkpool_image_region){.aspect = VK_IMAGE_ASPECT_DEPTH_BIT}, LAYER_BYTES);
    assert_int_equal(count_moves(), 0);
    for (size_t i = 0; i < ARRAY_LENGTH(images); i++)
        assert_success(vkpool_destroy_image(fixture.pool, &images[i]));
}

static void a_move_transitions_every_slice_of_an_array_compatible_3d_image(void **)
{
    VkImageCreateInfo info = make_image_desc(SIDE).info;
    info.extent.depth = 3;
    info.flags = VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT;
    open_with_scattered_images(SIM_MAINTENANCE9, info);
    upload_to_each_image((vkpool_image_region){}, 3 * LAYER_BYTES);
    assert_true(count_moves() > 0);
    check_and_destroy_images(3 * LAYER_BYTES);
}

static void an_image_with_extended_flags_moves(void **)
{
    sim_flags2_info usage = {SIM_STYPE_IMAGE_USAGE2, nullptr, VK_IMAGE_USAGE_SAMPLED_BIT};
    sim_flags2_info flags = {SIM_STYPE_IMAGE_FLAGS2, &usage, VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT};
    VkImageCreateInfo info = make_image_desc(SIDE).info;
    info.usage = 0;
    info.pNext = &flags;
    open_with_scattered_images(SIM_EXTENDED_FLAGS, info);
    usage = flags = (sim_flags2_info){}; /* the pool has its own copy */
    upload_to_each_image((vkpool_image_region){}, LAYER_BYTES);
    assert_true(count_moves() > 0);
    check_and_destroy_images(LAYER_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(an_image_moves_only_after_every_level_and_layer_is_uploaded),
        TEST_CASE(an_image_that_is_declared_complete_moves),
        TEST_CASE(an_image_with_only_its_depth_uploaded_stays_and_can_be_destroyed),
        TEST_CASE(a_move_transitions_every_slice_of_an_array_compatible_3d_image),
        TEST_CASE(an_image_with_extended_flags_moves),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
