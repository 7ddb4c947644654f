/* Sparse resources, aliasing and disjoint images on a real driver. */
#include "support/fixture_gpu.h"
#include "support/resource_helpers.h"

#include <vkpool/bind.h>
#include <vkpool/sparse.h>

constexpr int MAX_PAGES = 256;
static vkpool_allocation pages[MAX_PAGES];
static VkSparseMemoryBind binds[MAX_PAGES];

static void open_sparse(VkPhysicalDeviceFeatures features)
{
    features.sparseBinding = VK_TRUE;
    fixture_open_gpu((gpu_fixture_desc){.gpu.features = features});
    VkQueueFamilyProperties families[16];
    vkGetPhysicalDeviceQueueFamilyProperties(fixture.gpu->physical_device, &(uint32_t){16}, families);
    if (!(families[fixture.gpu->queue_family].queueFlags & VK_QUEUE_SPARSE_BINDING_BIT))
        skip_unsupported("sparse binding on its graphics queue");
}

static void bind_sparse(VkBindSparseInfo info)
{
    info.sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO;
    assert_success(vkQueueBindSparse(fixture.gpu->queue, 1, &info, VK_NULL_HANDLE));
    assert_success(vkQueueWaitIdle(fixture.gpu->queue));
}

/* An upload buffer with distinct words, and a readback buffer of the same size. */
typedef struct round_trip {
    vkpool_buffer upload, readback;
    size_t bytes;
    gpu_batch batch;
} round_trip;

static round_trip begin_round_trip(size_t bytes)
{
    round_trip trip = {create_buffer(bytes, BUFFER_COPY_USAGE, VKPOOL_ACCESS_UPLOAD),
                       create_buffer(bytes, BUFFER_COPY_USAGE, VKPOOL_ACCESS_READBACK), bytes,
                       gpu_begin(fixture.gpu)};
    for (uint32_t i = 0; i < bytes / 4; i++)
        ((uint32_t *)trip.upload.allocation.mapped)[i] = i * 2654435761U + 1;
    return trip;
}

static void end_round_trip(const round_trip *trip)
{
    gpu_finish(fixture.gpu, &trip->batch);
    assert_true(memcmp(trip->upload.allocation.mapped, trip->readback.allocation.mapped, trip->bytes) == 0);
    assert_success(vkpool_destroy_buffer(fixture.pool, &trip->upload));
    assert_success(vkpool_destroy_buffer(fixture.pool, &trip->readback));
}

static void write_one_and_read_another(VkBuffer written, VkDeviceSize offset, VkBuffer read, size_t bytes)
{
    round_trip trip = begin_round_trip(bytes);
    vkCmdCopyBuffer(trip.batch.commands, trip.upload.buffer, written, 1, &(VkBufferCopy){0, offset, bytes});
    gpu_record_barrier(trip.batch.commands);
    vkCmdCopyBuffer(trip.batch.commands, read, trip.readback.buffer, 1, &(VkBufferCopy){0, 0, bytes});
    end_round_trip(&trip);
}

static void copy_through_image(VkImage image, const VkBufferImageCopy *regions, uint32_t count, size_t bytes)
{
    round_trip trip = begin_round_trip(bytes);
    VkCommandBuffer commands = trip.batch.commands;
    VkImageLayout target = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
    VkImageLayout source = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
    gpu_record_transition(commands, image, VK_IMAGE_LAYOUT_UNDEFINED, target);
    vkCmdCopyBufferToImage(commands, trip.upload.buffer, image, target, count, regions);
    gpu_record_transition(commands, image, target, source);
    vkCmdCopyImageToBuffer(commands, image, source, trip.readback.buffer, count, regions);
    end_round_trip(&trip);
}

static VkImageCreateInfo make_copy_image_info(VkFormat format, uint32_t side, VkImageCreateFlags flags)
{
    VkImageCreateInfo info = make_image_info(side, side, flags);
    info.format = format;
    info.usage = IMAGE_COPY_USAGE;
    return info;
}

static void a_sparse_buffer_keeps_what_is_written(void **)
{
    open_sparse((VkPhysicalDeviceFeatures){});
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .flags = VK_BUFFER_CREATE_SPARSE_BINDING_BIT,
                               .size = 600000,
                               .usage = BUFFER_COPY_USAGE};
    vkpool_sparse_desc desc = {.name = "page"};
    assert_success(vkCreateBuffer(fixture.device, &info, nullptr, &desc.buffer));
    uint32_t count = MAX_PAGES;
    assert_success(vkpool_alloc_pages(fixture.pool, &desc, &count, pages, binds));
    bind_sparse((VkBindSparseInfo){
        .bufferBindCount = 1, .pBufferBinds = &(VkSparseBufferMemoryBindInfo){desc.buffer, count, binds}});
    write_one_and_read_another(desc.buffer, 0, desc.buffer, 600000);
    vkDestroyBuffer(fixture.device, desc.buffer, nullptr);
    assert_success(vkpool_free_many(fixture.pool, pages, count));
}

static void tiles_and_a_mip_tail_hold_every_level(void **)
{
    open_sparse((VkPhysicalDeviceFeatures){.sparseResidencyImage2D = VK_TRUE});
    VkImageCreateInfo info =
        make_copy_image_info(VK_FORMAT_R8G8B8A8_UNORM, 600,
                             VK_IMAGE_CREATE_SPARSE_BINDING_BIT | VK_IMAGE_CREATE_SPARSE_RESIDENCY_BIT);
    info.mipLevels = 5;
    vkpool_sparse_desc desc = {.image_info = &info};
    assert_success(vkCreateImage(fixture.device, &info, nullptr, &desc.image));
    uint32_t tail_count = MAX_PAGES;
    assert_success(vkpool_alloc_mip_tail(fixture.pool, &desc, &tail_count, pages, binds));

    static VkSparseImageMemoryBind tiles[MAX_PAGES];
    VkBufferImageCopy regions[5];
    uint32_t tile_count = 0;
    size_t bytes = 0;
    for (uint32_t level = 0; level < info.mipLevels; level++) {
        uint32_t count = MAX_PAGES - tail_count - tile_count;
        desc.subresource.mipLevel = level;
        assert_success(vkpool_alloc_tiles(fixture.pool, &desc, &count, pages + tail_count + tile_count,
                                          tiles + tile_count));
        tile_count += count;
        uint32_t side = info.extent.width >> level;
        regions[level] = (VkBufferImageCopy){.bufferOffset = bytes,
                                             .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, level, 0, 1},
                                             .imageExtent = {side, side, 1}};
        bytes += (size_t)side * side * 4;
    }
    bind_sparse((VkBindSparseInfo){
        .imageOpaqueBindCount = tail_count > 0,
        .pImageOpaqueBinds = &(VkSparseImageOpaqueMemoryBindInfo){desc.image, tail_count, binds},
        .imageBindCount = 1,
        .pImageBinds = &(VkSparseImageMemoryBindInfo){desc.image, tile_count, tiles}});
    copy_through_image(desc.image, regions, info.mipLevels, bytes);
    vkDestroyImage(fixture.device, desc.image, nullptr);
    assert_success(vkpool_free_many(fixture.pool, pages, tail_count + tile_count));
}

static void a_buffer_at_an_offset_aliases_the_bytes_of_the_first(void **)
{
    fixture_open_gpu((gpu_fixture_desc){.gpu.api_version = VK_API_VERSION_1_1});
    vkpool_buffer_desc desc = {{.size = 65536, .usage = BUFFER_COPY_USAGE},
                               .options =
                                   &(vkpool_alloc_options){VKPOOL_ALLOC_ALIASABLE | VKPOOL_ALLOC_NO_BIND}};
    vkpool_buffer first;
    assert_success(vkpool_create_buffer(fixture.pool, &desc, &first));
    VkBindBufferMemoryDeviceGroupInfo group = {VK_STRUCTURE_TYPE_BIND_BUFFER_MEMORY_DEVICE_GROUP_INFO,
                                               nullptr, 1, &(uint32_t){}};
    assert_success(vkpool_bind(fixture.pool, &first.allocation,
                               &(vkpool_bind_desc){.buffer = first.buffer, .next = &group}));
    VkBuffer second;
    desc.info.size = 4096;
    assert_success(vkpool_create_buffer_at(fixture.pool, &first.allocation, 8192, &desc.info, &second));
    write_one_and_read_another(first.buffer, 8192, second, 4096);
    vkDestroyBuffer(fixture.device, second, nullptr);
    assert_success(vkpool_destroy_buffer(fixture.pool, &first));
}

static void a_smaller_image_aliases_a_larger_one(void **)
{
    fixture_open_gpu((gpu_fixture_desc){});
    vkpool_image_desc desc = {make_copy_image_info(VK_FORMAT_R8G8B8A8_UNORM, 256, 0),
                              .options = &(vkpool_alloc_options){VKPOOL_ALLOC_ALIASABLE}};
    vkpool_image large;
    VkImage image;
    assert_success(vkpool_create_image(fixture.pool, &desc, &large));
    desc.info.extent = (VkExtent3D){64, 64, 1};
    assert_success(vkpool_create_image_at(fixture.pool, &large.allocation, 0, &desc.info, &image));
    VkBufferImageCopy region = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                .imageExtent = desc.info.extent};
    copy_through_image(image, &region, 1, 64 * 64 * 4);
    vkDestroyImage(fixture.device, image, nullptr);
    assert_success(vkpool_destroy_image(fixture.pool, &large));
}

static void the_planes_of_a_disjoint_image_do_not_overlap(void **)
{
    fixture_open_gpu((gpu_fixture_desc){.gpu.api_version = VK_API_VERSION_1_1});
    VkImageCreateInfo info =
        make_copy_image_info(VK_FORMAT_G8_B8R8_2PLANE_420_UNORM, 128, VK_IMAGE_CREATE_DISJOINT_BIT);
    VkFormatProperties format;
    vkGetPhysicalDeviceFormatProperties(fixture.gpu->physical_device, info.format, &format);
    if (!(format.optimalTilingFeatures & VK_FORMAT_FEATURE_DISJOINT_BIT))
        skip_unsupported("disjoint two-plane images");
    vkpool_alloc_desc desc = {.image_info = &info, .name = "video"};
    assert_success(vkCreateImage(fixture.device, &info, nullptr, &desc.image));
    assert_success(vkpool_alloc_planes(fixture.pool, &desc, 2, pages));
    const VkBufferImageCopy regions[] = {
        {.imageSubresource = {VK_IMAGE_ASPECT_PLANE_0_BIT, 0, 0, 1}, .imageExtent = {128, 128, 1}},
        {128 * 128, .imageSubresource = {VK_IMAGE_ASPECT_PLANE_1_BIT, 0, 0, 1}, .imageExtent = {64, 64, 1}}};
    copy_through_image(desc.image, regions, 2, 128 * 128 * 3 / 2);
    vkDestroyImage(fixture.device, desc.image, nullptr);
    assert_success(vkpool_free_many(fixture.pool, pages, 2));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(a_sparse_buffer_keeps_what_is_written),
        TEST_CASE(tiles_and_a_mip_tail_hold_every_level),
        TEST_CASE(a_buffer_at_an_offset_aliases_the_bytes_of_the_first),
        TEST_CASE(a_smaller_image_aliases_a_larger_one),
        TEST_CASE(the_planes_of_a_disjoint_image_do_not_overlap),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
