/* Fails each host allocation and each driver call in turn, both once and persistently. Closing the fixture
 * detects leaked memory, resources and file descriptors. */
#include "resource/helpers.h"
#include "support/fixture.h"
#include "support/resource_helpers.h"

#include <vkpool/bind.h>
#include <vkpool/external.h>
#include <vkpool/sparse.h>

static struct {
    fault_target target;
    bool is_persistent;
    uint64_t nth, injected, failures;
} fault_plan;

/* Returns true if the call succeeded. A failed call must have zeroed `out`. */
static bool clear_faults_and_check(VkResult result, const void *out, size_t out_bytes)
{
    clear_faults();
    fault_plan.injected = count_injected_faults();
    assert_success(vkpool_validate(fixture.pool));
    if (result == VK_SUCCESS)
        return true;
    assert_true(fault_plan.injected);
    assert_true(result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY ||
                result == VK_ERROR_MEMORY_MAP_FAILED);
    assert_zeroed(out, out_bytes);
    fault_plan.failures++;
    return false;
}

#define CALL_WITH_FAULT(call, out)                                              \
    (inject_fault(fault_plan.target, fault_plan.nth, fault_plan.is_persistent), \
     clear_faults_and_check(call, &(out), sizeof(out)))

static void inject_each_fault(void (*operation)(void))
{
    fault_plan.failures = 0;
    for (int mode = 0; mode < 4; mode++) {
        fault_plan.target = mode & 1 ? HOST_ALLOCATION : DRIVER_CALL;
        fault_plan.is_persistent = mode & 2;
        for (fault_plan.nth = fault_plan.injected = 1; fault_plan.injected; fault_plan.nth++) {
            open_with_resource_features();
            operation();
            assert_int_equal(get_pool_stats().allocation_count, 0);
            fixture_close();
        }
    }
    assert_true(fault_plan.failures > 0);
}

static void allocate_many(void)
{
    static vkpool_allocation out[600];
    vkpool_alloc_desc desc = {.requirements = {16384, 256, UINT32_MAX}, .access = VKPOOL_ACCESS_UPLOAD};
    if (CALL_WITH_FAULT(vkpool_alloc_many(fixture.pool, &desc, 600, out), out)) {
        inject_fault(HOST_ALLOCATION, 1, true); /* freeing must not allocate */
        assert_success(vkpool_free_many(fixture.pool, out, 600));
        clear_faults();
    }
}

typedef enum sparse_part {
    PAGES,
    TILES,
    MIP_TAIL
} sparse_part;

static void allocate_sparse_part(sparse_part part)
{
    VkImageCreateInfo info = make_image_info(256, 256, SPARSE_RESIDENT);
    info.mipLevels = 9;
    vkpool_sparse_desc desc = {.image = create_raw_image(&info), .image_info = &info, .name = "page"};
    vkpool_allocation pages[8];
    VkSparseMemoryBind binds[8];
    VkSparseImageMemoryBind tiles[8];
    uint32_t count = 8;
    inject_fault(fault_plan.target, fault_plan.nth, fault_plan.is_persistent);
    VkResult result;
    if (part == PAGES)
        result = vkpool_alloc_pages(fixture.pool, &desc, &count, pages, binds);
    else if (part == TILES)
        result = vkpool_alloc_tiles(fixture.pool, &desc, &count, pages, tiles);
    else
        result = vkpool_alloc_mip_tail(fixture.pool, &desc, &count, pages, binds);
    if (clear_faults_and_check(result, &count, sizeof count))
        assert_success(vkpool_free_many(fixture.pool, pages, count));
    destroy_raw_image(desc.image);
}

static void allocate_pages(void)
{
    allocate_sparse_part(PAGES);
}

static void allocate_tiles(void)
{
    allocate_sparse_part(TILES);
}

static void allocate_mip_tail(void)
{
    allocate_sparse_part(MIP_TAIL);
}

static void create_buffer_at(void)
{
    vkpool_allocation allocation = allocate_memory(4096, 16, VKPOOL_KIND_UNKNOWN);
    VkBufferCreateInfo info = make_buffer_info(64);
    VkBuffer out[1];
    if (CALL_WITH_FAULT(vkpool_create_buffer_at(fixture.pool, &allocation, 0, &info, out), out))
        destroy_raw_buffer(*out);
    assert_success(vkpool_free(fixture.pool, &allocation));
}

static void create_image_at(void)
{
    vkpool_allocation allocation = allocate_memory(4096, 16, VKPOOL_KIND_UNKNOWN);
    VkImageCreateInfo info = make_image_info(8, 8, 0);
    VkImage out[1];
    if (CALL_WITH_FAULT(vkpool_create_image_at(fixture.pool, &allocation, 0, &info, out), out))
        destroy_raw_image(*out);
    assert_success(vkpool_free(fixture.pool, &allocation));
}

static void allocate_planes(void)
{
    VkImageCreateInfo info = make_planar_image_info(VK_FORMAT_G8_B8_R8_3PLANE_420_UNORM);
    vkpool_alloc_desc desc = {.image = create_raw_image(&info),
                              .image_info = &info,
                              .name = "video",
                              .options = &(vkpool_alloc_options){VKPOOL_ALLOC_DEDICATED}};
    vkpool_allocation planes[3];
    bool is_allocated = CALL_WITH_FAULT(vkpool_alloc_planes(fixture.pool, &desc, 3, planes), planes);
    destroy_raw_image(desc.image);
    if (is_allocated)
        assert_success(vkpool_free_many(fixture.pool, planes, 3));
}

static void export_fd(void)
{
    external_buffer source = create_exportable_buffer(4096, OPAQUE_FD);
    vkpool_fd_memory memory;
    if (CALL_WITH_FAULT(vkpool_export_fd(fixture.pool, &source.allocation, 0, &memory), memory.block_bytes))
        assert_true(sim_close_fd(fixture.sim, memory.fd));
    else
        assert_int_equal(memory.fd, -1);
    destroy_external_buffer(&source);
}

static void import_fd(void)
{
    external_buffer source = create_exportable_buffer(4096, DMA_BUF);
    vkpool_fd_memory memory;
    assert_success(vkpool_export_fd(fixture.pool, &source.allocation, DMA_BUF, &memory));
    int fd = memory.fd;
    vkpool_alloc_desc desc = {
        .buffer = create_raw_buffer(4096, 0, DMA_BUF), .access = VKPOOL_ACCESS_UPLOAD, .name = "imported"};
    vkpool_allocation out;
    if (CALL_WITH_FAULT(vkpool_import_fd(fixture.pool, &desc, &memory, &out), out))
        assert_int_equal(memory.fd, -1);
    assert_int_equal(sim_close_fd(fixture.sim, fd),
                     memory.fd != -1); /* it is open exactly if memory.fd is not -1 */
    destroy_external_buffer(&(external_buffer){desc.buffer, out});
    destroy_external_buffer(&source);
}

static void import_host_memory(void)
{
    static unsigned char storage[2 * HOST_PAGE_BYTES];
    vkpool_alloc_desc desc = {
        .buffer = create_raw_buffer(64, 0, HOST_POINTER), .access = VKPOOL_ACCESS_UPLOAD, .name = "host"};
    vkpool_allocation out;
    if (CALL_WITH_FAULT(
            vkpool_import_host(fixture.pool, &desc, align_to_host_page(storage), HOST_PAGE_BYTES, &out), out))
        assert_true(get_memory_state(out.memory).imported);
    destroy_external_buffer(&(external_buffer){desc.buffer, out});
}

static void many_allocations_and_pages_are_all_or_nothing(void **)
{
    inject_each_fault(allocate_many);
    inject_each_fault(allocate_pages);
    inject_each_fault(allocate_tiles);
    inject_each_fault(allocate_mip_tail);
}

static void a_failed_bind_leaks_nothing(void **)
{
    inject_each_fault(create_buffer_at);
    inject_each_fault(create_image_at);
    inject_each_fault(allocate_planes);
}

static void a_descriptor_always_has_one_owner(void **)
{
    inject_each_fault(export_fd);
    inject_each_fault(import_fd);
    inject_each_fault(import_host_memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(many_allocations_and_pages_are_all_or_nothing),
        TEST_CASE(a_failed_bind_leaks_nothing),
        TEST_CASE(a_descriptor_always_has_one_owner),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
