/* Every function of sparse.h, bind.h and external.h on several threads. The simulated device detects races.
 */
#include "common/thread.h"
#include "resource/helpers.h"
#include "support/fixture.h"
#include "support/resource_helpers.h"

#include <vkpool/bind.h>
#include <vkpool/external.h>
#include <vkpool/sparse.h>

constexpr int THREAD_COUNT = 4;
constexpr int ROUND_COUNT = 150;
constexpr int BATCH = 40;

typedef struct worker {
    unsigned char host_storage[2 * HOST_PAGE_BYTES];
} worker;

static void allocate_many_and_bind(uint32_t round)
{
    vkpool_allocation many[BATCH];
    VkBuffer buffers[BATCH];
    vkpool_alloc_desc desc = {.requirements = {8192, 1024, UINT32_MAX},
                              .name = round % 4 ? nullptr : "named"};
    assert_success(vkpool_alloc_many(fixture.pool, &desc, BATCH, many));
    VkBufferCreateInfo info = make_buffer_info(4096);
    for (size_t i = 0; i < BATCH; i++)
        assert_success(vkpool_create_buffer_at(fixture.pool, &many[i], 4096, &info, &buffers[i]));
    VkImageCreateInfo image_info = make_image_info(8, 8, 0);
    VkImage image;
    assert_success(vkpool_create_image_at(fixture.pool, &many[0], 0, &image_info, &image));
    destroy_raw_image(image);
    for (size_t i = 0; i < BATCH; i++)
        destroy_raw_buffer(buffers[i]);
    assert_success(vkpool_free_many(fixture.pool, many, BATCH));
}

static void allocate_pages_and_planes(void)
{
    VkImageCreateInfo info = make_image_info(256, 256, SPARSE_RESIDENT);
    info.mipLevels = 9;
    vkpool_sparse_desc desc = {.image = create_raw_image(&info), .image_info = &info, .size = 1};
    vkpool_allocation allocations[8];
    VkSparseMemoryBind bind;
    VkSparseImageMemoryBind tiles[4];
    assert_success(vkpool_alloc_tiles(fixture.pool, &desc, &(uint32_t){4}, allocations, tiles));
    assert_success(vkpool_alloc_mip_tail(fixture.pool, &desc, &(uint32_t){1}, allocations + 4, &bind));
    assert_success(vkpool_alloc_pages(fixture.pool, &desc, &(uint32_t){1}, allocations + 5, &bind));
    destroy_raw_image(desc.image);
    info = make_planar_image_info(VK_FORMAT_G8_B8R8_2PLANE_420_UNORM);
    vkpool_alloc_desc planar = {.image = create_raw_image(&info), .image_info = &info};
    assert_success(vkpool_alloc_planes(fixture.pool, &planar, 2, allocations + 6));
    destroy_raw_image(planar.image);
    assert_success(vkpool_free_many(fixture.pool, allocations, 8));
}

static void export_and_import(unsigned char *host_page)
{
    external_buffer source = create_exportable_buffer(4096, OPAQUE_FD);
    external_buffer copy = {.buffer = create_raw_buffer(4096, 0, OPAQUE_FD)};
    vkpool_fd_memory memory;
    vkpool_allocation host;
    assert_success(vkpool_export_fd(fixture.pool, &source.allocation, 0, &memory));
    assert_success(vkpool_import_fd(fixture.pool, &(vkpool_alloc_desc){.buffer = copy.buffer}, &memory,
                                    &copy.allocation));
    assert_success(
        vkpool_import_host(fixture.pool, &(vkpool_alloc_desc){}, host_page, HOST_PAGE_BYTES, &host));
    assert_success(vkpool_free(fixture.pool, &host));
    destroy_external_buffer(&source);
    destroy_external_buffer(&copy);
}

static void run_worker(void *argument)
{
    worker *self = argument;
    for (uint32_t round = 0; round < ROUND_COUNT; round++) {
        allocate_many_and_bind(round);
        allocate_pages_and_planes();
        export_and_import(align_to_host_page(self->host_storage));
        assert_success(round % 2 ? vkpool_trim(fixture.pool) : vkpool_validate(fixture.pool));
    }
}

static void threads_share_one_pool(void **)
{
    open_with_resource_features();
    static worker workers[THREAD_COUNT];
    thread *threads[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++) {

        threads[i] = thread_start(run_worker, &workers[i]);
    }
    for (size_t i = 0; i < THREAD_COUNT; i++)
        thread_join(threads[i]);
    assert_int_equal(get_pool_stats().allocation_count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST_CASE(threads_share_one_pool)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
