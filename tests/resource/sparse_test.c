/* Pages of sparse resources, and their binds, which the simulated device validates. */
#include "resource/helpers.h"
#include "support/fixture_frames.h"
#include "support/resource_helpers.h"

#include <vkpool/sparse.h>

constexpr int MAX_PAGES = 64;
static vkpool_allocation pages[MAX_PAGES];
static VkSparseMemoryBind binds[MAX_PAGES];
static VkSparseImageMemoryBind tiles[MAX_PAGES];

static void submit_and_free(VkBindSparseInfo info, uint32_t count)
{
    const sim_handles *handles = sim_get_handles(fixture.sim);
    PFN_vkQueueBindSparse bind =
        (PFN_vkQueueBindSparse)sim_get_instance_proc_addr(handles->instance, "vkQueueBindSparse");
    info.sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO;
    assert_success(bind(handles->queue, 1, &info, VK_NULL_HANDLE));
    assert_success(vkpool_free_many(fixture.pool, pages, count));
}

typedef VkResult (*opaque_call)(vkpool *pool, const vkpool_sparse_desc *desc, uint32_t *count,
                                vkpool_allocation *pages, VkSparseMemoryBind *binds);

static void assert_page_run(opaque_call call, vkpool_sparse_desc desc, uint64_t first_page,
                            uint32_t expected_count)
{
    uint32_t count = 99;
    assert_success(call(fixture.pool, &desc, &count, nullptr, nullptr));
    assert_int_equal(count, expected_count);
    assert_int_equal(get_pool_stats().allocation_count, 0);
    count = MAX_PAGES;
    assert_success(call(fixture.pool, &desc, &count, pages, binds));
    assert_int_equal(count, expected_count);
    for (uint32_t i = 0; i < count; i++) {
        assert_int_equal(binds[i].resourceOffset, (first_page + i) * PAGE_BYTES);
        assert_int_equal(binds[i].size, PAGE_BYTES);
        assert_true(binds[i].memory == pages[i].memory && binds[i].memoryOffset == pages[i].offset);
        assert_int_equal(binds[i].flags, desc.subresource.aspectMask == VK_IMAGE_ASPECT_METADATA_BIT
                                             ? VK_SPARSE_MEMORY_BIND_METADATA_BIT
                                             : 0);
    }
    submit_and_free(
        (VkBindSparseInfo){.bufferBindCount = desc.buffer != VK_NULL_HANDLE,
                           .pBufferBinds = &(VkSparseBufferMemoryBindInfo){desc.buffer, count, binds},
                           .imageOpaqueBindCount = desc.image != VK_NULL_HANDLE,
                           .pImageOpaqueBinds =
                               &(VkSparseImageOpaqueMemoryBindInfo){desc.image, count, binds}},
        count);
}

static void pages_cover_the_requested_byte_range(void **)
{
    open_with_resource_features();
    VkBuffer buffer = create_raw_buffer(10 * PAGE_BYTES - 5, VK_BUFFER_CREATE_SPARSE_BINDING_BIT, 0);
    const struct {
        VkDeviceSize offset, size;
        uint32_t first, count;
    } cases[] = {{0, 0, 0, 10},
                 {3 * PAGE_BYTES, VK_WHOLE_SIZE, 3, 7},
                 {PAGE_BYTES, PAGE_BYTES, 1, 1},
                 {PAGE_BYTES - 1, 2, 0, 2},
                 {10 * PAGE_BYTES - 1, 1, 9, 1}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_page_run(
            vkpool_alloc_pages,
            (vkpool_sparse_desc){.buffer = buffer, .offset = cases[i].offset, .size = cases[i].size},
            cases[i].first, cases[i].count);
    destroy_raw_buffer(buffer);

    VkImageCreateInfo info = make_image_info(256, 256, VK_IMAGE_CREATE_SPARSE_BINDING_BIT);
    VkImage image = create_raw_image(&info);
    assert_page_run(vkpool_alloc_pages, (vkpool_sparse_desc){.image = image}, 0, 4);
    destroy_raw_image(image);
}

static uint32_t allocate_and_bind_tiles(vkpool_sparse_desc desc)
{
    uint32_t count = MAX_PAGES;
    assert_success(vkpool_alloc_tiles(fixture.pool, &desc, &count, pages, tiles));
    for (uint32_t i = 0; i < count; i++) {
        assert_true(tiles[i].memory == pages[i].memory && tiles[i].memoryOffset == pages[i].offset);
        assert_int_equal(tiles[i].subresource.aspectMask, VK_IMAGE_ASPECT_COLOR_BIT);
        assert_int_equal(tiles[i].subresource.mipLevel, desc.subresource.mipLevel);
        assert_int_equal(tiles[i].subresource.arrayLayer, desc.subresource.arrayLayer);
    }
    submit_and_free(
        (VkBindSparseInfo){.imageBindCount = 1,
                           .pImageBinds = &(VkSparseImageMemoryBindInfo){desc.image, count, tiles}},
        count);
    return count;
}

static void assert_tile(uint32_t index, VkOffset3D offset, VkExtent3D extent)
{
    assert_memory_equal(&tiles[index].offset, &offset, sizeof offset);
    assert_memory_equal(&tiles[index].extent, &extent, sizeof extent);
}

static void tiles_cover_the_texels_and_stop_at_the_edge(void **)
{
    open_with_resource_features();
    VkImageCreateInfo info = make_image_info(600, 300, SPARSE_RESIDENT);
    info.mipLevels = 4;
    info.arrayLayers = 2;
    vkpool_sparse_desc desc = {.image = create_raw_image(&info), .image_info = &info};
    assert_int_equal(allocate_and_bind_tiles(desc), 5 * 3);
    assert_tile(1, (VkOffset3D){128, 0, 0}, (VkExtent3D){128, 128, 1});
    assert_tile(14, (VkOffset3D){512, 256, 0}, (VkExtent3D){88, 44, 1});

    desc.subresource = (VkImageSubresource){VK_IMAGE_ASPECT_COLOR_BIT, 1, 1};
    desc.texel_offset = (VkOffset3D){255, 128, 0};
    desc.texel_extent = (VkExtent3D){2, 1, 1};
    assert_int_equal(allocate_and_bind_tiles(desc), 2);
    assert_tile(0, (VkOffset3D){128, 128, 0}, (VkExtent3D){128, 22, 1});
    assert_tile(1, (VkOffset3D){256, 128, 0}, (VkExtent3D){44, 22, 1});

    desc = (vkpool_sparse_desc){.image = desc.image, .image_info = &info, .subresource.mipLevel = 2};
    assert_int_equal(allocate_and_bind_tiles(desc), 0); /* this level is in the mip tail */
    destroy_raw_image(desc.image);
}

static void a_volume_is_tiled_in_depth_too(void **)
{
    open_with_resource_features();
    VkImageCreateInfo info = make_image_info(256, 128, SPARSE_RESIDENT);
    info.imageType = VK_IMAGE_TYPE_3D;
    info.extent.depth = 5;
    vkpool_sparse_desc desc = {.image = create_raw_image(&info), .image_info = &info, .texel_offset.z = 2};
    assert_int_equal(allocate_and_bind_tiles(desc), 2 * 3);
    assert_tile(3, (VkOffset3D){128, 0, 3}, (VkExtent3D){128, 128, 1});
    destroy_raw_image(desc.image);
}

static void each_layer_has_its_mip_tail(void **)
{
    open_with_resource_features();
    VkImageCreateInfo info = make_image_info(256, 256, SPARSE_RESIDENT);
    vkpool_sparse_desc desc = {.image = create_raw_image(&info), .image_info = &info};
    assert_page_run(vkpool_alloc_mip_tail, desc, 0, 0);
    destroy_raw_image(desc.image);

    info.mipLevels = 9;
    info.arrayLayers = 2;
    desc.image = create_raw_image(&info);
    assert_page_run(vkpool_alloc_mip_tail, desc, 5, 1);
    desc.subresource.arrayLayer = 1;
    assert_page_run(vkpool_alloc_mip_tail, desc, 11, 1);
    desc.subresource.aspectMask = VK_IMAGE_ASPECT_METADATA_BIT;
    assert_page_run(vkpool_alloc_mip_tail, desc, 0, 0);
    destroy_raw_image(desc.image);
}

static VKAPI_ATTR void VKAPI_CALL report_single_tail_and_metadata(VkDevice device, VkImage image,
                                                                  uint32_t *count,
                                                                  VkSparseImageMemoryRequirements *out)
{
    *count = 2;
    out[0] = (VkSparseImageMemoryRequirements){
        {VK_IMAGE_ASPECT_METADATA_BIT, {0, 0, 0}, 0}, 9, PAGE_BYTES, 8 * PAGE_BYTES, PAGE_BYTES};
    out[1] = (VkSparseImageMemoryRequirements){
        {VK_IMAGE_ASPECT_COLOR_BIT, {128, 128, 1}, VK_SPARSE_IMAGE_FORMAT_SINGLE_MIPTAIL_BIT},
        2,
        2 * PAGE_BYTES,
        3 * PAGE_BYTES,
        12345};
}

static void a_single_mip_tail_is_allocated_once_and_metadata_is_flagged(void **)
{
    fixture_open_with_frames(
        (fixture_desc){.sim.features = RESOURCE_FEATURES,
                       .overrides = {{"vkGetImageSparseMemoryRequirements",
                                      (PFN_vkVoidFunction)report_single_tail_and_metadata}}});
    VkImageCreateInfo info = make_image_info(256, 256, SPARSE_RESIDENT);
    info.mipLevels = 9;
    info.arrayLayers = 2;
    vkpool_sparse_desc desc = {.image = create_raw_image(&info), .image_info = &info};
    assert_page_run(vkpool_alloc_mip_tail, desc, 3, 2);
    desc.subresource.arrayLayer = 1;
    assert_page_run(vkpool_alloc_mip_tail, desc, 0, 0);
    desc.subresource.aspectMask = VK_IMAGE_ASPECT_METADATA_BIT;
    assert_page_run(vkpool_alloc_mip_tail, desc, 9, 1);
    destroy_raw_image(desc.image);
}

#define assert_sparse_call_rejected(call, array, text, ...)                                         \
    do {                                                                                            \
        uint32_t capacity = 3;                                                                      \
        assert_invalid_usage(                                                                       \
            call(fixture.pool, &(vkpool_sparse_desc){__VA_ARGS__}, &capacity, pages, array), text); \
        assert_int_equal(capacity, 0);                                                              \
    } while (0)

static void invalid_pages_are_rejected_by_argument_name(void **)
{
    open_with_resource_features();
    VkBuffer buffer = create_raw_buffer(4 * PAGE_BYTES, VK_BUFFER_CREATE_SPARSE_BINDING_BIT, 0);
    vkpool_sparse_desc desc = {.buffer = buffer};
    uint32_t count = MAX_PAGES;
    assert_invalid_usage(vkpool_alloc_pages(fixture.pool, &desc, nullptr, pages, binds), "count is NULL");
    assert_invalid_usage(vkpool_alloc_pages(fixture.pool, nullptr, &count, pages, binds), "desc is NULL");
    assert_invalid_usage(vkpool_alloc_pages(fixture.pool, &desc, &count, nullptr, binds), "pages is NULL");
    assert_sparse_call_rejected(vkpool_alloc_pages, nullptr, "binds is NULL", .buffer = buffer);
    assert_sparse_call_rejected(vkpool_alloc_pages, binds, "one of desc.buffer and desc.image", .size = 1);
    assert_sparse_call_rejected(vkpool_alloc_pages, binds, "4 pages, but *count is 3", .buffer = buffer);
    assert_sparse_call_rejected(vkpool_alloc_pages, binds, "desc.offset", .buffer = buffer,
                                .offset = 4 * PAGE_BYTES);
    assert_sparse_call_rejected(vkpool_alloc_pages, binds, "desc.size", .buffer = buffer, .offset = 2,
                                .size = UINT64_MAX - 1);
    assert_sparse_call_rejected(vkpool_alloc_pages, binds, "options.priority", .buffer = buffer, .size = 1,
                                .options = &(vkpool_alloc_options){.priority = 2});
    assert_sparse_call_rejected(vkpool_alloc_mip_tail, binds, "desc.image is NULL", .buffer = buffer);
    destroy_raw_buffer(buffer);
}

static void invalid_tiles_are_rejected_by_argument_name(void **)
{
    open_with_resource_features();
    VkImageCreateInfo info = make_image_info(256, 256, SPARSE_RESIDENT);
    VkImage image = create_raw_image(&info);
    assert_sparse_call_rejected(vkpool_alloc_tiles, tiles, "desc.image_info is NULL", .image = image);
#define assert_tiles_rejected(text, ...)                                                              \
    assert_sparse_call_rejected(vkpool_alloc_tiles, tiles, text, .image = image, .image_info = &info, \
                                __VA_ARGS__)
    assert_tiles_rejected("*count is 3", .size = 0);
    assert_tiles_rejected("level 1", .subresource.mipLevel = 1);
    assert_tiles_rejected("layer 1", .subresource.arrayLayer = 1);
    assert_tiles_rejected("aspectMask is 0x2", .subresource.aspectMask = VK_IMAGE_ASPECT_DEPTH_BIT);
    assert_tiles_rejected("METADATA", .subresource.aspectMask = VK_IMAGE_ASPECT_METADATA_BIT);
    assert_tiles_rejected("texel_offset (-1, 0, 0)", .texel_offset.x = -1);
    assert_tiles_rejected("texel_offset (0, 256, 0)", .texel_offset.y = 256);
    assert_tiles_rejected("texel_extent (0, 0, 2)", .texel_extent.depth = 2);
    assert_tiles_rejected("texel_extent", .texel_offset.x = 2, .texel_extent.width = UINT32_MAX);
    info.format = VK_FORMAT_G8_B8R8_2PLANE_420_UNORM;
    assert_tiles_rejected("several planes", .size = 0);
    info = make_image_info(256, 256, VK_IMAGE_CREATE_SPARSE_BINDING_BIT);
    assert_tiles_rejected("SPARSE_RESIDENCY", .size = 0);
    info.flags = 0;
    assert_tiles_rejected("SPARSE_BINDING", .size = 0);
    destroy_raw_image(image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(pages_cover_the_requested_byte_range),
        TEST_CASE(tiles_cover_the_texels_and_stop_at_the_edge),
        TEST_CASE(a_volume_is_tiled_in_depth_too),
        TEST_CASE(each_layer_has_its_mip_tail),
        TEST_CASE(a_single_mip_tail_is_allocated_once_and_metadata_is_flagged),
        TEST_CASE(invalid_pages_are_rejected_by_argument_name),
        TEST_CASE(invalid_tiles_are_rejected_by_argument_name),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
