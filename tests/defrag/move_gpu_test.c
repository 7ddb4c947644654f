/* Moves on a real driver: contents are preserved, and the validation layer reports no hazard. */
#include "support/fixture_gpu.h"
#include "support/resource_helpers.h"
#include "support/rng.h"

#include <vkpool/defrag.h>
#include <vkpool/slice.h>

#include "defrag_test.comp.h"

constexpr int BLOCK_BYTES = 256 * 1024;
constexpr int SIDE = 32;
constexpr int WORDS = SIDE * SIDE;
constexpr int RESOURCE_COUNT = 64;
constexpr int MAX_FRAMES = 200;

typedef struct resource_shape {
    VkFormat format; /* UNDEFINED for a buffer or a slice */
    VkExtent3D extent;
    uint32_t levels, layers;
    VkImageAspectFlags aspects;
    uint32_t block_side, block_bytes; /* of the color or depth aspect */
    bool is_slice, written;
} resource_shape;

static const resource_shape shapes[] = {
    {.written = true},
    {VK_FORMAT_R32_UINT, {SIDE, SIDE, 1}, 1, 1, VK_IMAGE_ASPECT_COLOR_BIT, 1, 4, .written = true},
    {.is_slice = true, .written = true},
    {VK_FORMAT_R32_UINT, {SIDE, SIDE, 1}, 6, 1, VK_IMAGE_ASPECT_COLOR_BIT, 1, 4, .written = true},
    {VK_FORMAT_R8G8B8A8_UNORM, {37, 11, 1}, 6, 5, VK_IMAGE_ASPECT_COLOR_BIT, 1, 4},
    {VK_FORMAT_R8_UNORM, {16, 8, 12}, 4, 1, VK_IMAGE_ASPECT_COLOR_BIT, 1, 1},
    {VK_FORMAT_BC1_RGB_UNORM_BLOCK, {44, 20, 1}, 6, 2, VK_IMAGE_ASPECT_COLOR_BIT, 4, 8},
    {VK_FORMAT_D32_SFLOAT_S8_UINT,
     {16, 16, 1},
     2,
     2,
     VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT,
     1,
     4},
};

typedef struct movable_resource {
    const resource_shape *resource_shape;
    VkBuffer buffer;
    VkDeviceSize offset;
    VkImage image;
    vkpool_allocation allocation;
    uint32_t move_count;
} movable_resource;

static VkImageLayout get_resting_layout(const resource_shape *shape)
{
    return shape->written ? VK_IMAGE_LAYOUT_GENERAL : VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
}

static void create_resource(movable_resource *resource, const resource_shape *shape)
{
    *resource = (movable_resource){.resource_shape = shape};
    vkpool_alloc_options options = {.flags = VKPOOL_ALLOC_MOVABLE,
                                    .user_data = resource,
                                    .resting_layout = get_resting_layout(shape),
                                    .queue_family = fixture.gpu->queue_family};
    VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
    if (shape->format) {
        vkpool_image_desc desc = {
            .info = {.format = shape->format,
                     .extent = shape->extent,
                     .mipLevels = shape->levels,
                     .arrayLayers = shape->layers,
                     .usage = shape->written ? VK_IMAGE_USAGE_STORAGE_BIT : VK_IMAGE_USAGE_SAMPLED_BIT},
            .options = &options};
        vkpool_image image;
        assert_success(vkpool_create_image(fixture.pool, &desc, &image));
        resource->image = image.image;
        resource->allocation = image.allocation;
    } else if (shape->is_slice) {
        vkpool_slice slice;
        assert_success(vkpool_alloc_slice(
            fixture.pool, &(vkpool_slice_desc){.size = 4 * WORDS, .usage = usage, .options = &options},
            &slice));
        *resource = (movable_resource){shape, slice.buffer, slice.offset, .allocation = slice.allocation};
    } else {
        vkpool_buffer buffer;
        assert_success(vkpool_create_buffer(
            fixture.pool,
            &(vkpool_buffer_desc){.info = {.size = 4 * WORDS, .usage = usage}, .options = &options},
            &buffer));
        *resource = (movable_resource){shape, buffer.buffer, .allocation = buffer.allocation};
    }
}

static void record_transition(VkCommandBuffer commands, const movable_resource *resource, VkImageLayout from,
                              VkImageLayout to)
{
    VkImageMemoryBarrier barrier = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                    nullptr,
                                    VK_ACCESS_MEMORY_WRITE_BIT,
                                    VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
                                    from,
                                    to,
                                    VK_QUEUE_FAMILY_IGNORED,
                                    VK_QUEUE_FAMILY_IGNORED,
                                    resource->image,
                                    {resource->resource_shape->aspects, 0, resource->resource_shape->levels,
                                     0, resource->resource_shape->layers}};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0,
                         0, nullptr, 0, nullptr, 1, &barrier);
}

static uint32_t get_mip_extent(uint32_t extent, uint32_t level)
{
    return extent >> level ? extent >> level : 1;
}

/* Copies a whole resource from or to `bytes` at `offset`, starting with mip level 0. Returns the end offset.
 */
static VkDeviceSize record_copy(VkCommandBuffer commands, const movable_resource *resource, VkBuffer bytes,
                                VkDeviceSize offset, bool upload)
{
    const resource_shape *shape = resource->resource_shape;
    if (!shape->format) {
        VkBufferCopy region = {upload ? offset : resource->offset, upload ? resource->offset : offset,
                               4 * WORDS};
        vkCmdCopyBuffer(commands, upload ? bytes : resource->buffer, upload ? resource->buffer : bytes, 1,
                        &region);
        return offset + region.size;
    }
    VkImageLayout layout =
        upload ? VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL : VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
    record_transition(commands, resource, upload ? VK_IMAGE_LAYOUT_UNDEFINED : get_resting_layout(shape),
                      layout);
    for (VkImageAspectFlags remaining_aspects = shape->aspects; remaining_aspects;
         remaining_aspects &= remaining_aspects - 1) {
        VkImageAspectFlags aspect = remaining_aspects & (0 - remaining_aspects);
        for (uint32_t level = 0; level < shape->levels; level++) {
            VkExtent3D extent = {get_mip_extent(shape->extent.width, level),
                                 get_mip_extent(shape->extent.height, level),
                                 get_mip_extent(shape->extent.depth, level)};
            VkBufferImageCopy region = {offset, .imageSubresource = {aspect, level, 0, shape->layers},
                                        .imageExtent = extent};
            if (upload)
                vkCmdCopyBufferToImage(commands, bytes, resource->image, layout, 1, &region);
            else
                vkCmdCopyImageToBuffer(commands, resource->image, layout, bytes, 1, &region);
            uint32_t side = shape->block_side;
            offset += ((extent.width + side - 1) / side) * ((extent.height + side - 1) / side) *
                      extent.depth * shape->layers *
                      (aspect == VK_IMAGE_ASPECT_STENCIL_BIT ? 1 : shape->block_bytes);
            offset = (offset + 15) / 16 * 16;
        }
        record_transition(commands, resource, layout,
                          layout); /* the layer tracks both aspects as one range */
    }
    record_transition(commands, resource, layout, get_resting_layout(shape));
    return offset;
}

typedef struct compute_pass {
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline pipeline;
    VkDescriptorPool descriptors;
    VkImageView views[MAX_FRAMES * RESOURCE_COUNT];
    uint32_t view_count;
} compute_pass;

static compute_pass *create_compute_pass(VkDevice device)
{
    compute_pass *pass = allocate_zeroed(1, sizeof *pass);
    VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, ARRAY_LENGTH(pass->views)},
                                    {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, ARRAY_LENGTH(pass->views)}};
    VkDescriptorSetLayoutBinding bindings[] = {{0, sizes[0].type, 1, VK_SHADER_STAGE_COMPUTE_BIT},
                                               {1, sizes[1].type, 1, VK_SHADER_STAGE_COMPUTE_BIT}};
    CHECK(
        vkCreateDescriptorPool(device,
                               &(VkDescriptorPoolCreateInfo){VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                                             nullptr, 0, ARRAY_LENGTH(pass->views), 2, sizes},
                               nullptr, &pass->descriptors));
    CHECK(vkCreateDescriptorSetLayout(
        device,
        &(VkDescriptorSetLayoutCreateInfo){VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0, 2,
                                           bindings},
        nullptr, &pass->set_layout));
    CHECK(vkCreatePipelineLayout(device,
                                 &(VkPipelineLayoutCreateInfo){VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                                               nullptr, 0, 1, &pass->set_layout},
                                 nullptr, &pass->layout));
    VkComputePipelineCreateInfo info = {VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"},
                                        .layout = pass->layout};
    CHECK(
        vkCreateShaderModule(device,
                             &(VkShaderModuleCreateInfo){VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr,
                                                         0, sizeof defrag_test_comp, defrag_test_comp},
                             nullptr, &info.stage.module));
    CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, nullptr, &pass->pipeline));
    vkDestroyShaderModule(device, info.stage.module, nullptr);
    return pass;
}

static void destroy_compute_pass(VkDevice device, compute_pass *pass)
{
    while (pass->view_count)
        vkDestroyImageView(device, pass->views[--pass->view_count], nullptr);
    vkDestroyDescriptorPool(device, pass->descriptors, nullptr);
    vkDestroyPipeline(device, pass->pipeline, nullptr);
    vkDestroyPipelineLayout(device, pass->layout, nullptr);
    vkDestroyDescriptorSetLayout(device, pass->set_layout, nullptr);
    free(pass);
}

/* The written shapes come in pairs of a buffer and an image. */
static void record_increment(VkDevice device, compute_pass *pass, VkCommandBuffer commands,
                             const movable_resource *resources)
{
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pass->pipeline);
    for (const movable_resource *pair = resources; pair < resources + RESOURCE_COUNT; pair += 2) {
        if (!pair->resource_shape->written)
            continue;
        VkImageViewCreateInfo view = {VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, .image = pair[1].image,
                                      .viewType = VK_IMAGE_VIEW_TYPE_2D, .format = VK_FORMAT_R32_UINT,
                                      .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
        VkDescriptorBufferInfo buffer = {pair->buffer, pair->offset, 4 * WORDS};
        VkDescriptorImageInfo image = {.imageLayout = VK_IMAGE_LAYOUT_GENERAL};
        CHECK(vkCreateImageView(device, &view, nullptr, &image.imageView));
        pass->views[pass->view_count++] = image.imageView;
        VkDescriptorSet set;
        CHECK(vkAllocateDescriptorSets(
            device,
            &(VkDescriptorSetAllocateInfo){VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                           pass->descriptors, 1, &pass->set_layout},
            &set));
        VkWriteDescriptorSet writes[] = {{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set, 0, 0, 1,
                                          VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, .pBufferInfo = &buffer},
                                         {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set, 1, 0, 1,
                                          VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, .pImageInfo = &image}};
        vkUpdateDescriptorSets(device, 2, writes, 0, nullptr);
        vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pass->layout, 0, 1, &set, 0,
                                nullptr);
        vkCmdDispatch(commands, WORDS / 64, 1, 1);
    }
}

/* Each resource shares its block with fillers that are then freed, so that nearly all resources move. */
static void create_fragmented_resources(movable_resource *resources)
{
    constexpr int FILLERS = 14;
    static movable_resource fillers[RESOURCE_COUNT][FILLERS];
    for (uint32_t i = 0; i < RESOURCE_COUNT; i++) {
        create_resource(&resources[i], &shapes[i % ARRAY_LENGTH(shapes)]);
        for (uint32_t j = 0; j < FILLERS; j++)
            create_resource(&fillers[i][j], resources[i].resource_shape);
    }
    for (uint32_t i = 0; i < RESOURCE_COUNT * FILLERS; i++)
        assert_success(vkpool_free_later(fixture.pool, &fillers[i / FILLERS][i % FILLERS].allocation));
}

/* Returns the number of increments. In a frame with moves, only vkpool's barriers separate the two
 * dispatches. */
static uint32_t write_and_defragment(frame_loop *loop, movable_resource *resources)
{
    compute_pass *pass = create_compute_pass(fixture.device);
    vkpool_move moves[9];
    vkpool_defrag_desc desc = {
        .moves = moves, .max_moves = ARRAY_LENGTH(moves), .queue_family = fixture.gpu->queue_family};
    uint32_t dispatch_count = 0;
    for (vkpool_defrag_result result = {}; !result.done || dispatch_count < 8; dispatch_count += 2) {
        assert_true(dispatch_count < MAX_FRAMES);
        VkCommandBuffer commands = frames_begin(loop);
        gpu_record_barrier(commands);
        record_increment(fixture.device, pass, commands, resources);
        assert_success(vkpool_defragment(fixture.pool, commands, &desc, &result));
        for (const vkpool_move *move = moves; move < moves + result.move_count; move++) {
            movable_resource *resource = move->user_data;
            *resource = (movable_resource){resource->resource_shape,
                                           move->buffer,
                                           resource->resource_shape->is_slice ? move->to.offset : 0,
                                           move->image,
                                           move->to,
                                           resource->move_count + 1};
        }
        if (!result.move_count)
            gpu_record_barrier(commands);
        record_increment(fixture.device, pass, commands, resources);
        frames_submit(loop, VK_NULL_HANDLE, VK_NULL_HANDLE);
    }
    frames_drain(loop);
    destroy_compute_pass(fixture.device, pass);
    return dispatch_count;
}

static void every_byte_survives_while_a_shader_writes_each_frame(void **)
{
    fixture_open_gpu((gpu_fixture_desc){.gpu = {.features = {.textureCompressionBC = VK_TRUE}},
                                        .pool = {.min_block_bytes = BLOCK_BYTES}});
    frame_loop loop = frames_create(fixture.gpu, fixture.pool, 2);
    movable_resource resources[RESOURCE_COUNT];
    VkCommandBuffer commands = frames_begin(&loop);
    create_fragmented_resources(resources);

    /* Every word is also a valid depth value. */
    constexpr int STAGING_WORDS = RESOURCE_COUNT * 4 * WORDS;
    vkpool_buffer upload_buffer =
        create_buffer(4 * STAGING_WORDS, VK_BUFFER_USAGE_TRANSFER_SRC_BIT, VKPOOL_ACCESS_UPLOAD);
    vkpool_buffer readback_buffer =
        create_buffer(4 * STAGING_WORDS, VK_BUFFER_USAGE_TRANSFER_DST_BIT, VKPOOL_ACCESS_READBACK);
    uint32_t *expected = upload_buffer.allocation.mapped;
    rng_state rng = {1};
    for (uint32_t i = 0; i < STAGING_WORDS; i++)
        expected[i] = 0x20000000 + random_below(&rng, 0x1F000000);
    VkDeviceSize offsets[RESOURCE_COUNT + 1] = {};
    for (uint32_t i = 0; i < RESOURCE_COUNT; i++)
        offsets[i + 1] = record_copy(commands, &resources[i], upload_buffer.buffer, offsets[i], true);
    frames_submit(&loop, VK_NULL_HANDLE, VK_NULL_HANDLE);

    uint32_t dispatch_count = write_and_defragment(&loop, resources);

    /* The padding between subresources is equal in both buffers, and the copies must restore everything else.
     */
    memcpy(readback_buffer.allocation.mapped, expected, 4 * STAGING_WORDS);
    gpu_batch batch = gpu_begin(fixture.gpu);
    gpu_record_barrier(batch.commands);
    uint32_t moved_shapes = 0;
    for (uint32_t i = 0; i < RESOURCE_COUNT; i++) {
        record_copy(batch.commands, &resources[i], readback_buffer.buffer, offsets[i], false);
        for (uint32_t word = 0; resources[i].resource_shape->written && word < WORDS; word++)
            expected[offsets[i] / 4 + word] += dispatch_count;
        moved_shapes |= (uint32_t)(resources[i].move_count > 0) << i % ARRAY_LENGTH(shapes);
    }
    gpu_finish(fixture.gpu, &batch);
    assert_int_equal(moved_shapes, (1U << ARRAY_LENGTH(shapes)) - 1);
    assert_true(memcmp(readback_buffer.allocation.mapped, expected, 4 * STAGING_WORDS) == 0);

    for (uint32_t i = 0; i < RESOURCE_COUNT; i++)
        assert_success(vkpool_free_later(fixture.pool, &resources[i].allocation));
    assert_success(vkpool_destroy_buffer(fixture.pool, &upload_buffer));
    assert_success(vkpool_destroy_buffer(fixture.pool, &readback_buffer));
    frames_destroy(&loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST_CASE(every_byte_survives_while_a_shader_writes_each_frame)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
