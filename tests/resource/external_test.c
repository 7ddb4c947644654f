/* Export, import and the ownership of file descriptors. The simulated device reports an open one as a leak.
 */
#include "resource/helpers.h"
#include "support/fixture_frames.h"
#include "support/resource_helpers.h"

#include <vkpool/arena.h>
#include <vkpool/external.h>
#include <vkpool/sparse.h>

static void share_a_buffer(VkExternalMemoryHandleTypeFlagBits handle_type)
{
    external_buffer source = create_exportable_buffer(4096, handle_type);
    memset(source.allocation.mapped, 0x5A, 4096);
    vkpool_fd_memory memory;
    assert_success(vkpool_export_fd(fixture.pool, &source.allocation, handle_type, &memory));
    assert_true(memory.dedicated && memory.block_bytes == 4096);
    if (handle_type == DMA_BUF) /* a foreign exporter provides only the descriptor */
        memory = (vkpool_fd_memory){.fd = memory.fd, .handle_type = DMA_BUF, .memory_type = 99};

    vkpool_alloc_desc desc = {.buffer = create_raw_buffer(4096, 0, handle_type),
                              .access = VKPOOL_ACCESS_READBACK,
                              .name = "shared"};
    vkpool_allocation imported;
    assert_success(vkpool_import_fd(fixture.pool, &desc, &memory, &imported));
    assert_int_equal(memory.fd, -1);
    assert_int_equal(imported.memory_type, source.allocation.memory_type);
    assert_true(get_buffer_state(desc.buffer).memory == imported.memory);
    assert_int_equal(((unsigned char *)imported.mapped)[4095], 0x5A);
    destroy_external_buffer(&(external_buffer){desc.buffer, imported});
    assert_int_equal(((unsigned char *)source.allocation.mapped)[4095], 0x5A);
    destroy_external_buffer(&source);
}

static void an_opaque_descriptor_shares_the_bytes(void **)
{
    open_with_resource_features();
    share_a_buffer(OPAQUE_FD);
}

static void a_dma_buf_import_queries_its_type_and_size(void **)
{
    open_with_resource_features();
    share_a_buffer(DMA_BUF);
}

static void fill_patterns_do_not_overwrite_shared_bytes(void **)
{
    vkpool_settings settings = {.debug = VKPOOL_DEBUG_FILL | VKPOOL_DEBUG_GUARDS};
    fixture_open_with_frames((fixture_desc){.sim.features = RESOURCE_FEATURES, .pool.settings = &settings});
    share_a_buffer(OPAQUE_FD);
    fixture_close();
}

static void an_arena_exports_whole_blocks_with_the_offset(void **)
{
    open_with_resource_features();
    VkExportMemoryAllocateInfo chain = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, nullptr, OPAQUE_FD};
    vkpool_arena_desc arena = {.access = VKPOOL_ACCESS_UPLOAD, .block_bytes = 65536, .memory_next = &chain};
    vkpool_alloc_options options = {};
    assert_success(vkpool_create_arena(fixture.pool, &arena, &options.arena));
    vkpool_allocation parts[2], imported;
    assert_success(vkpool_alloc_many(
        fixture.pool, &(vkpool_alloc_desc){.requirements = {1024, 16, UINT32_MAX}, .options = &options}, 2,
        parts));
    *(char *)parts[1].mapped = 'x';

    vkpool_fd_memory memory;
    assert_success(vkpool_export_fd(fixture.pool, &parts[1], 0, &memory));
    assert_true(memory.handle_type == OPAQUE_FD && memory.block_bytes == 65536 && memory.offset == 1024 &&
                !memory.dedicated);
    VkBuffer buffer = create_raw_buffer(1024, 0, OPAQUE_FD);
    assert_success(
        vkpool_import_fd(fixture.pool, &(vkpool_alloc_desc){.buffer = buffer}, &memory, &imported));
    assert_int_equal(*(char *)sim_get_buffer_bytes(fixture.sim, buffer, 0, 1), 'x');
    assert_int_equal(imported.size, 65536);
    destroy_external_buffer(&(external_buffer){buffer, imported});

    assert_success(vkpool_export_fd(fixture.pool, &parts[1], 0, &memory));
    assert_success(vkpool_destroy_arena(fixture.pool, options.arena));
    assert_success(vkpool_import_fd(fixture.pool, &(vkpool_alloc_desc){.access = VKPOOL_ACCESS_UPLOAD},
                                    &memory, &imported));
    assert_int_equal(((char *)imported.mapped)[memory.offset], 'x');
    assert_success(vkpool_free(fixture.pool, &imported));
}

static void a_consumed_descriptor_is_never_imported_twice(void **)
{
    open_with_resource_features();
    external_buffer source = create_exportable_buffer(4096, OPAQUE_FD);
    vkpool_alloc_desc desc = {.buffer = create_raw_buffer(4096, 0, OPAQUE_FD),
                              .access = VKPOOL_ACCESS_UPLOAD};
    const VkResult failures[] = {VK_ERROR_MEMORY_MAP_FAILED, VK_ERROR_OUT_OF_DEVICE_MEMORY};
    for (size_t i = 0; i < 2; i++) {
        vkpool_fd_memory memory;
        vkpool_allocation imported;
        assert_success(vkpool_export_fd(fixture.pool, &source.allocation, 0, &memory));
        uint64_t calls = sim_get_counters(fixture.sim).total.allocate_calls;
        sim_set_fault(fixture.sim, (sim_fault){.nth = 1, .calls = SIM_CALL_MAP, .result = failures[i]});
        assert_int_equal(vkpool_import_fd(fixture.pool, &desc, &memory, &imported),
                         VK_ERROR_MEMORY_MAP_FAILED);
        assert_int_equal(sim_get_counters(fixture.sim).total.allocate_calls, calls + 1);
        assert_int_equal(memory.fd, -1);
    }
    destroy_raw_buffer(desc.buffer);
    destroy_external_buffer(&source);
}

static void a_rejected_import_leaves_the_descriptor_with_the_caller(void **)
{
    open_with_resource_features();
    external_buffer source = create_exportable_buffer(4096, OPAQUE_FD);
    vkpool_fd_memory valid, memory;
    vkpool_allocation out;
    assert_success(vkpool_export_fd(fixture.pool, &source.allocation, 0, &valid));
    vkpool_alloc_desc desc = {.buffer = create_raw_buffer(2048, 0, OPAQUE_FD)};
#define assert_import_rejected(description, field, value, text)                             \
    memory = valid;                                                                         \
    memory.field = (value);                                                                 \
    assert_invalid_usage(vkpool_import_fd(fixture.pool, description, &memory, &out), text); \
    assert_true(memory.fd != -1 && !out.id)
    assert_import_rejected(&desc, fd, -2, "memory.fd (-2)");
    assert_import_rejected(&desc, handle_type, HOST_POINTER, "handle_type (0x80)");
    assert_import_rejected(&desc, memory_type, 32, "memory.memory_type is 32");
    assert_import_rejected(&desc, block_bytes, 2047, "requires 2048 bytes");
    assert_import_rejected(&desc, block_bytes, UINT64_MAX, "2^60");
    assert_import_rejected(&desc, offset, 8, "alignment of 16");
    assert_import_rejected(&desc, offset, 16, "dedicated memory is bound at 0");
    assert_import_rejected(&(vkpool_alloc_desc){}, block_bytes, 0, "memory.block_bytes is 0");
    assert_import_rejected(&(vkpool_alloc_desc){}, dedicated, VK_TRUE, "memory.dedicated");
    assert_import_rejected(&((vkpool_alloc_desc){.requirements = {64, 1, 1}}), dedicated, 0,
                           "memoryTypeBits (0x1)");
    assert_import_rejected(&(vkpool_alloc_desc){.access = (vkpool_access)9}, dedicated, 0, "desc.access");
    assert_import_rejected(&(vkpool_alloc_desc){.options = &(vkpool_alloc_options){VKPOOL_ALLOC_MOVABLE}},
                           dedicated, 0, "MOVABLE");
    assert_import_rejected(nullptr, dedicated, 0, "desc is NULL");
    assert_invalid_usage(vkpool_import_fd(fixture.pool, &desc, nullptr, &out), "memory is NULL");
    assert_invalid_usage(vkpool_import_fd(fixture.pool, &desc, &valid, nullptr), "out is NULL");

    VkImportMemoryFdInfoKHR manual_import = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, nullptr, OPAQUE_FD,
                                             valid.fd};
    desc.options = &(vkpool_alloc_options){.memory_next = &manual_import};
    assert_invalid_usage(vkpool_alloc(fixture.pool, &desc, &out), "vkpool_import_fd");
    assert_true(sim_close_fd(fixture.sim, valid.fd));
    destroy_raw_buffer(desc.buffer);
    destroy_external_buffer(&source);
}

static void only_exportable_memory_is_exported(void **)
{
    open_with_resource_features();
    external_buffer source = create_exportable_buffer(64, OPAQUE_FD);
    vkpool_allocation non_exportable = allocate_memory(64, 16, VKPOOL_KIND_LINEAR);
    vkpool_fd_memory memory;
    assert_invalid_usage(vkpool_export_fd(fixture.pool, &non_exportable, 0, &memory),
                         "VkExportMemoryAllocateInfo");
    assert_invalid_usage(vkpool_export_fd(fixture.pool, &source.allocation, DMA_BUF, &memory),
                         "handle_type (0x200)");
    assert_invalid_usage(vkpool_export_fd(fixture.pool, &source.allocation, HOST_POINTER, &memory),
                         "handle_type (0x80)");
    assert_invalid_usage(vkpool_export_fd(fixture.pool, nullptr, 0, &memory), "allocation is NULL");
    assert_invalid_usage(vkpool_export_fd(fixture.pool, &non_exportable, 0, nullptr), "out is NULL");
    assert_int_equal(memory.fd, -1);
    assert_success(vkpool_free(fixture.pool, &non_exportable));
    destroy_external_buffer(&source);
}

static void host_memory_is_used_in_place(void **)
{
    open_with_resource_features();
    static unsigned char storage[3 * HOST_PAGE_BYTES];
    unsigned char *pointer = align_to_host_page(storage);
    sim_override_requirements(fixture.sim, &(sim_requirements){.prefers_dedicated = true});
    vkpool_alloc_desc desc = {.buffer = create_raw_buffer(100, 0, HOST_POINTER)};
    vkpool_allocation out;
    assert_success(vkpool_import_host(fixture.pool, &desc, pointer, 2 * HOST_PAGE_BYTES, &out));
    assert_ptr_equal(sim_get_buffer_bytes(fixture.sim, desc.buffer, 0, 100), pointer);
    assert_int_equal(out.size, 2 * HOST_PAGE_BYTES);
    destroy_external_buffer(&(external_buffer){desc.buffer, out});

    sim_override_requirements(fixture.sim, &(sim_requirements){.requires_dedicated = true});
    desc.buffer = create_raw_buffer(100, 0, HOST_POINTER);
    assert_invalid_usage(vkpool_import_host(fixture.pool, &desc, pointer, HOST_PAGE_BYTES, &out),
                         "requires dedicated");
    assert_invalid_usage(vkpool_import_host(fixture.pool, &desc, pointer + 1, HOST_PAGE_BYTES, &out),
                         "Alignment (4096)");
    assert_invalid_usage(vkpool_import_host(fixture.pool, &desc, pointer, 100, &out), "bytes (100)");
    assert_invalid_usage(vkpool_import_host(fixture.pool, &desc, pointer, 0, &out), "bytes (0)");
    assert_invalid_usage(vkpool_import_host(fixture.pool, &desc, nullptr, HOST_PAGE_BYTES, &out),
                         "pointer is NULL");
    assert_invalid_usage(vkpool_import_host(fixture.pool, nullptr, pointer, HOST_PAGE_BYTES, &out),
                         "desc is NULL");
    assert_invalid_usage(vkpool_import_host(fixture.pool, &(vkpool_alloc_desc){.requirements.size = 1},
                                            pointer, HOST_PAGE_BYTES, &out),
                         "requirements.alignment");
    destroy_raw_buffer(desc.buffer);
}

static void a_missing_extension_is_reported_by_name(void **)
{
    open_on_vulkan_1_0();
    vkpool_allocation out = {};
    vkpool_fd_memory memory = {.fd = 3};
    assert_invalid_usage(vkpool_import_fd(fixture.pool, &(vkpool_alloc_desc){}, &memory, &out),
                         "EXTERNAL_FD");
    assert_invalid_usage(vkpool_export_fd(fixture.pool, &out, 0, &memory), "EXTERNAL_FD");
    assert_invalid_usage(vkpool_import_host(fixture.pool, &(vkpool_alloc_desc){}, &fixture, 4096, &out),
                         "EXTERNAL_HOST");
    fixture_close();
}

static bool is_chained_once(const sim_memory_info *memory, VkStructureType type)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < memory->chain_count; i++)
        count += memory->chain[i] == type;
    return count == 1;
}

/* The pool reads only sType and pNext of the Win32 structures, whose full definitions require windows.h. */
static void win32_handle_chains_reach_the_driver(void **)
{
    open_with_resource_features();
    const VkExternalMemoryHandleTypeFlags win32 = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_BIT;
    external_buffer source = create_exportable_buffer(4096, win32);
    sim_memory_info exported = get_memory_state(source.allocation.memory);
    assert_true(exported.handle_types == win32 && exported.dedicated_buffer == source.buffer);

    VkBaseInStructure import = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_WIN32_HANDLE_INFO_KHR, nullptr};
    vkpool_alloc_options options = {.memory_type_bits = 1U << exported.type, .memory_next = &import};
    external_buffer copy = {.buffer = create_raw_buffer(4096, 0, win32)};
    assert_success(vkpool_alloc(
        fixture.pool, &(vkpool_alloc_desc){.buffer = copy.buffer, .options = &options}, &copy.allocation));
    sim_memory_info imported = get_memory_state(copy.allocation.memory);
    assert_true(imported.size == exported.size && imported.type == exported.type);
    assert_true(is_chained_once(&imported, import.sType) && imported.dedicated_buffer == copy.buffer);
    destroy_external_buffer(&copy);
    destroy_external_buffer(&source);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(an_opaque_descriptor_shares_the_bytes),
        TEST_CASE(a_dma_buf_import_queries_its_type_and_size),
        TEST_CASE(fill_patterns_do_not_overwrite_shared_bytes),
        TEST_CASE(an_arena_exports_whole_blocks_with_the_offset),
        TEST_CASE(a_consumed_descriptor_is_never_imported_twice),
        TEST_CASE(a_rejected_import_leaves_the_descriptor_with_the_caller),
        TEST_CASE(only_exportable_memory_is_exported),
        TEST_CASE(host_memory_is_used_in_place),
        TEST_CASE(a_missing_extension_is_reported_by_name),
        TEST_CASE(win32_handle_chains_reach_the_driver),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
