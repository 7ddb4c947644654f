/* Each memory and binding check reports a violation of its rule, and accepts the boundary case. */
#include "sim/helpers.h"

static void overlap_is_reported_unless_the_neighbor_is_destroyed_or_aliasing_is_allowed(void **)
{
    open_device_with_layout("default", 0);
    VkDeviceMemory memory = allocate_device_memory(VRAM_TYPE, MIB, nullptr);
    VkBuffer first = bind_buffer(create_device_buffer(256), memory, 256);
    bind_buffer(create_device_buffer(256), memory, 0);
    bind_buffer(create_device_buffer(256), memory, 512);
    assert_no_violations();
    sim_vk.vkDestroyBuffer(fixture.device, bind_buffer(create_device_buffer(16), memory, 496), nullptr);
    assert_string_equal(sim_get_report(fixture.sim).first,
                        "vkBindBufferMemory: bytes 496 to 511 share memory with bytes 256 to 511");
    assert_only_violation(SIM_CHECK_OVERLAP);
    sim_vk.vkDestroyBuffer(fixture.device, first, nullptr);
    bind_buffer(create_device_buffer(16), memory, 496);
    sim_allow_aliasing(fixture.sim, true);
    bind_image(create_device_image((VkImageCreateInfo){}), memory, 0);
}

static void a_bind_must_meet_the_requirements(void **)
{
    open_device_with_layout("nvidia-rtx2060s-small-bar", 0);
    VkDeviceMemory memory = allocate_device_memory(2, MIB, nullptr);
    bind_buffer(create_device_buffer(16), memory, 8);
    assert_only_violation(SIM_CHECK_ALIGNMENT);
    bind_image(create_device_image((VkImageCreateInfo){}), memory, 4096);
    assert_only_violation(SIM_CHECK_TYPE_BITS);
    bind_buffer(create_device_buffer(17), memory, MIB - 16);
    assert_only_violation(SIM_CHECK_BIND);
    VkBuffer last = bind_buffer(create_device_buffer(16), memory, MIB - 16);
    assert_no_violations();
    bind_buffer(last, memory, 256);
    assert_only_violation(SIM_CHECK_BIND);
}

static void kinds_share_no_page_in_either_direction(void **)
{
    open_device_with_layout("default", 0);
    VkDeviceMemory memory = allocate_device_memory(VRAM_TYPE, MIB, nullptr);
    for (sim_kind existing_kind = SIM_KIND_UNKNOWN; existing_kind <= SIM_KIND_OPTIMAL; existing_kind++) {
        uint64_t middle = sim_register_range(fixture.sim, memory, 1500, 10, existing_kind);
        for (sim_kind kind = SIM_KIND_UNKNOWN; kind <= SIM_KIND_OPTIMAL; kind++) {
            const VkDeviceSize offsets[] = {1023, 1024, 2047, 2048};
            for (size_t i = 0; i < 4; i++) {
                sim_unregister_range(fixture.sim,
                                     sim_register_range(fixture.sim, memory, offsets[i], 1, kind));
                if (offsets[i] / 1024 == 1 && (kind != existing_kind || kind == SIM_KIND_UNKNOWN))
                    assert_only_violation(SIM_CHECK_GRANULARITY);
                assert_no_violations();
            }
        }
        sim_unregister_range(fixture.sim, middle);
    }
    bind_buffer(create_device_buffer(16), memory, 512);
    sim_override_requirements(fixture.sim, &(sim_requirements){.size = 256, .alignment = 256});
    bind_image(create_device_image((VkImageCreateInfo){.tiling = VK_IMAGE_TILING_LINEAR}), memory, 0);
    assert_no_violations();
    bind_image(create_device_image((VkImageCreateInfo){}), memory, 768);
    assert_only_violation(SIM_CHECK_GRANULARITY);
}

static void shared_atoms_are_reported_only_in_non_coherent_memory(void **)
{
    open_device_with_layout("arm-mali-g78", 0);
    for (uint32_t type = MALI_COHERENT; type <= MALI_NON_COHERENT; type++) {
        VkDeviceMemory memory = allocate_device_memory(type, MIB, nullptr);
        bind_buffer(create_device_buffer(16), memory, 48);
        VkBuffer shared = bind_buffer(create_device_buffer(1024), memory, 80);
        sim_register_slice(fixture.sim, shared, 0, 48);
        sim_register_slice(fixture.sim, shared, 48, 4);
        assert_no_violations();
        bind_buffer(create_device_buffer(16), memory, 0);
        sim_register_slice(fixture.sim, shared, 100, 4);
        sim_report found = sim_take_report(fixture.sim);
        assert_int_equal(found.by_check[SIM_CHECK_SHARED_ATOM], type == MALI_NON_COHERENT ? 2 : 0);
        sim_register_slice(fixture.sim, shared, 47, 1);
        assert_only_violation(SIM_CHECK_OVERLAP);
    }
}

static void overlap_detection_matches_a_linear_scan(void **)
{
    open_device_with_layout("amd-rx6600-windows", 0);
    VkDeviceMemory memory = allocate_device_memory(VRAM_TYPE, MIB, nullptr);
    struct {
        uint64_t id, begin, end;
    } live[200] = {};
    uint64_t seed = 1, overlaps = 0;
    for (int step = 0; step < 20000; step++) {
        seed = seed * UINT64_C(6364136223846793005) + 1;
        size_t slot = (size_t)(seed >> 56) % 200;
        uint64_t begin = (seed >> 20) % 8192, end = begin + 1 + (seed >> 40) % (step % 50 ? 30 : 2000);
        sim_unregister_range(fixture.sim, live[slot].id);
        bool expected = false;
        for (size_t i = 0; i < 200; i++)
            expected |= i != slot && live[i].begin < end && begin < live[i].end;
        live[slot].id = sim_register_range(fixture.sim, memory, begin, end - begin, SIM_KIND_LINEAR);
        live[slot].begin = begin;
        live[slot].end = end;
        assert_int_equal(sim_take_report(fixture.sim).violations, expected);
        overlaps += expected;
    }
    assert_in_range(overlaps, 2000, 18000);
}

static void an_overlap_is_found_among_200000_buffers(void **)
{
    open_device_with_layout("nvidia-gtx960m-granularity-64k", 0);
    VkDeviceMemory memory = allocate_device_memory(7, 16 * MIB, nullptr);
    for (uint64_t i = 0; i < 200000; i++)
        bind_buffer(create_device_buffer(16), memory, 16 * i);
    assert_no_violations();
    sim_register_range(fixture.sim, memory, 16 * 123456, 1, SIM_KIND_LINEAR);
    assert_only_violation(SIM_CHECK_OVERLAP);
}

static void mapping_and_flush_ranges_are_validated(void **)
{
    open_device_with_layout("default", 0);
    assert_null(map_memory(allocate_device_memory(VRAM_TYPE, 1000, nullptr)));
    assert_only_violation(SIM_CHECK_MAPPING);
    VkDeviceMemory memory = allocate_device_memory(HOST_TYPE, 1000, nullptr);
    flush_memory(memory, 0, 64);
    assert_only_violation(SIM_CHECK_FLUSH_RANGE);
    sim_vk.vkUnmapMemory(fixture.device, memory);
    assert_only_violation(SIM_CHECK_MAPPING);
    assert_int_equal((uintptr_t)map_memory(memory) % 128, 64);
    flush_memory(memory, 64, 128);
    flush_memory(memory, 960, 40);
    flush_memory(memory, 64, VK_WHOLE_SIZE);
    assert_no_violations();
    const VkDeviceSize invalid[][2] = {
        {3, 64}, {64, 24}, {960, 64}, {1024, VK_WHOLE_SIZE}, {64, UINT64_MAX - 63}};
    for (size_t i = 0; i < 5; i++) {
        flush_memory(memory, invalid[i][0], invalid[i][1]);
        assert_only_violation(SIM_CHECK_FLUSH_RANGE);
    }
    assert_null(map_memory(memory));
    assert_only_violation(SIM_CHECK_MAPPING);
}

static void size_and_count_limits_are_validated(void **)
{
    sim_layout layout = *sim_layout_default();
    layout.limits.max_allocation_count = 2;
    open_device((sim_desc){.layout = &layout});
    assert_int_equal(try_allocate_device_memory(BAR_TYPE, 214 * MIB + 1, nullptr, nullptr),
                     VK_ERROR_OUT_OF_DEVICE_MEMORY);
    assert_only_violation(SIM_CHECK_HEAP_SIZE);
    assert_int_equal(try_allocate_device_memory(VRAM_TYPE, 4096 * MIB + 1, nullptr, nullptr),
                     VK_ERROR_OUT_OF_DEVICE_MEMORY);
    assert_only_violation(SIM_CHECK_SIZE_LIMIT);
    create_device_buffer(4096 * MIB + 1);
    assert_only_violation(SIM_CHECK_SIZE_LIMIT);
    try_allocate_device_memory(VRAM_TYPE, 0, nullptr, nullptr);
    assert_only_violation(SIM_CHECK_ARGUMENT);
    try_allocate_device_memory(4, 1, nullptr, nullptr);
    assert_only_violation(SIM_CHECK_ARGUMENT);
    allocate_device_memory(BAR_TYPE, 214 * MIB, nullptr);
    assert_int_equal(try_allocate_device_memory(BAR_TYPE, 1, nullptr, nullptr),
                     VK_ERROR_OUT_OF_DEVICE_MEMORY);
    allocate_device_memory(VRAM_TYPE, 4096 * MIB, nullptr);
    assert_no_violations();
    assert_int_equal(try_allocate_device_memory(HOST_TYPE, 1, nullptr, nullptr), VK_ERROR_TOO_MANY_OBJECTS);
    assert_only_violation(SIM_CHECK_COUNT_LIMIT);
}

static void dedicated_memory_accepts_only_its_resource(void **)
{
    open_device_with_layout("default", 0);
    sim_override_requirements(fixture.sim, &(sim_requirements){.requires_dedicated = true});
    VkMemoryDedicatedAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
                                          .buffer = create_device_buffer(256)};
    bind_buffer(create_device_buffer(256), allocate_device_memory(VRAM_TYPE, 256, nullptr), 0);
    assert_only_violation(SIM_CHECK_DEDICATED);
    allocate_device_memory(VRAM_TYPE, 512, &info);
    assert_only_violation(SIM_CHECK_DEDICATED);
    bind_buffer(create_device_buffer(256), allocate_device_memory(VRAM_TYPE, 256, &info), 0);
    assert_only_violation(SIM_CHECK_DEDICATED);
    bind_buffer(info.buffer, allocate_device_memory(VRAM_TYPE, 256, &info), 0);
}

static void device_addresses_need_the_feature_and_the_flag(void **)
{
    const VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                             .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    open_device_with_layout("default", 0);
    allocate_device_memory(VRAM_TYPE, MIB, &flags);
    assert_only_violation(SIM_CHECK_DEVICE_ADDRESS);

    open_device_with_layout("default", SIM_DEVICE_ADDRESS | SIM_MAINTENANCE5);
    const struct {
        VkStructureType type;
        const void *next;
        uint64_t usage;
    } usage2 = {(VkStructureType)1000470006, nullptr, VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    const VkBufferCreateInfo info = {.pNext = &usage2, .size = 16};
    bind_buffer(create_device_buffer_from(info), allocate_device_memory(VRAM_TYPE, MIB, nullptr), 0);
    assert_only_violation(SIM_CHECK_DEVICE_ADDRESS);
    const VkBufferDeviceAddressInfo query = {
        VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
        bind_buffer(create_device_buffer_from(info), allocate_device_memory(VRAM_TYPE, MIB, &flags), 48)};
    assert_int_equal(CALL(vkGetBufferDeviceAddress)(fixture.device, &query) % 65536, 48);
}

static void special_types_need_their_features_and_resources(void **)
{
    open_device_with_layout("amd-rx6600-windows", 0);
    allocate_device_memory(4, MIB, nullptr);
    assert_only_violation(SIM_CHECK_SPECIAL_TYPE);
    open_device_with_layout("amd-rx6600-windows", SIM_AMD_COHERENT);
    allocate_device_memory(4, MIB, nullptr);
    open_device_with_layout("arm-mali-g78", 0);
    allocate_device_memory(MALI_PROTECTED, MIB, nullptr);
    assert_only_violation(SIM_CHECK_SPECIAL_TYPE);

    open_device_with_layout("arm-mali-g78", SIM_PROTECTED);
    VkDeviceMemory protected_memory = allocate_device_memory(MALI_PROTECTED, MIB, nullptr),
                   lazy = allocate_device_memory(MALI_LAZY, MIB, nullptr);
    bind_image(create_device_image((VkImageCreateInfo){.flags = VK_IMAGE_CREATE_PROTECTED_BIT}),
               protected_memory, 0);
    bind_image(create_device_image((VkImageCreateInfo){.usage = VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT |
                                                                VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT}),
               lazy, 0);
    assert_no_violations();
    sim_override_requirements(fixture.sim, &(sim_requirements){.type_bits = UINT32_MAX});
    bind_buffer(create_device_buffer(16), protected_memory, 8192);
    assert_only_violation(SIM_CHECK_SPECIAL_TYPE);
    bind_buffer(create_device_buffer(16), lazy, 8192);
    assert_only_violation(SIM_CHECK_SPECIAL_TYPE);
}

static void stale_handles_leaks_and_mismatched_callbacks_are_reported(void **)
{
    open_device_with_layout("default", 0);
    VkDeviceMemory old = allocate_device_memory(HOST_TYPE, MIB, nullptr);
    uint64_t placement = sim_register_range(fixture.sim, old, 0, 1, SIM_KIND_LINEAR);
    sim_vk.vkFreeMemory(fixture.device, old, nullptr);
    assert_only_violation(SIM_CHECK_IN_USE);
    VkDeviceMemory successor = allocate_device_memory(HOST_TYPE, MIB, nullptr);
    sim_unregister_range(fixture.sim, placement);
    assert_no_violations();
    sim_vk.vkFreeMemory(fixture.device, old, nullptr);
    assert_only_violation(SIM_CHECK_DEAD_OBJECT);
    sim_check_leaks(fixture.sim);
    assert_only_violation(SIM_CHECK_LEAK);
    sim_host *host = sim_host_create();
    sim_vk.vkFreeMemory(fixture.device, successor, sim_host_callbacks(host));
    sim_host_destroy(host);
    assert_only_violation(SIM_CHECK_HOST_CALLBACKS);
    sim_check_leaks(fixture.sim);
    assert_no_violations();
    create_device_buffer(1);
    uint64_t violations = sim_destroy(fixture.sim);
    fixture.sim = nullptr;
    assert_int_equal(violations, 1);
}

static void structs_need_their_extensions(void **)
{
    const VkMemoryPriorityAllocateInfoEXT priority = {VK_STRUCTURE_TYPE_MEMORY_PRIORITY_ALLOCATE_INFO_EXT,
                                                      nullptr, 1};
    open_device_with_layout("default", 0);
    allocate_device_memory(VRAM_TYPE, MIB, &priority);
    assert_only_violation(SIM_CHECK_NOT_ENABLED);
    open_device_with_layout("default", SIM_MEMORY_PRIORITY);
    sim_memory_info info;
    assert_true(sim_get_memory_info(fixture.sim, allocate_device_memory(VRAM_TYPE, MIB, &priority), &info));
    assert_true(info.priority == 1);
    assert_int_equal(info.chain_count, 1);
    assert_int_equal(info.chain[0], priority.sType);
}

static void an_import_shares_the_bytes_and_consumes_the_descriptor(void **)
{
    open_device_with_layout("default", SIM_EXTERNAL_FD);
    const VkExternalMemoryHandleTypeFlagBits opaque = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
    const VkExportMemoryAllocateInfo exportable = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, nullptr,
                                                   opaque};
    VkMemoryGetFdInfoKHR get = {VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, nullptr,
                                allocate_device_memory(HOST_TYPE, MIB, nullptr), opaque};
    VkImportMemoryFdInfoKHR import = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, nullptr, opaque, -1};
    assert_int_not_equal(CALL(vkGetMemoryFdKHR)(fixture.device, &get, &import.fd), VK_SUCCESS);
    assert_only_violation(SIM_CHECK_EXTERNAL);
    get.memory = allocate_device_memory(HOST_TYPE, MIB, &exportable);
    map_memory(get.memory)[5] = 42;
    assert_int_equal(CALL(vkGetMemoryFdKHR)(fixture.device, &get, &import.fd), VK_SUCCESS);
    sim_vk.vkFreeMemory(fixture.device, get.memory, nullptr);
    assert_int_equal(try_allocate_device_memory(HOST_TYPE, 2 * MIB, &import, nullptr),
                     VK_ERROR_INVALID_EXTERNAL_HANDLE);
    assert_only_violation(SIM_CHECK_EXTERNAL);
    VkDeviceMemory imported = allocate_device_memory(HOST_TYPE, MIB, &import);
    assert_int_equal(map_memory(imported)[5], 42);
    assert_false(sim_close_fd(fixture.sim, import.fd));
    bind_buffer(create_device_buffer(16), imported, 0);
    assert_only_violation(SIM_CHECK_EXTERNAL);
}

static void an_imported_host_pointer_must_be_aligned(void **)
{
    open_device_with_layout("default", SIM_EXTERNAL_HOST);
    static unsigned char storage[3 * 4096];
    unsigned char *page = storage + 4096 - (uintptr_t)storage % 4096;
    const VkImportMemoryHostPointerInfoEXT import = {
        VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, nullptr,
        VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT, page};
    assert_int_equal(try_allocate_device_memory(HOST_TYPE, 100, &import, nullptr),
                     VK_ERROR_INVALID_EXTERNAL_HANDLE);
    assert_only_violation(SIM_CHECK_EXTERNAL);
    assert_ptr_equal(map_memory(allocate_device_memory(HOST_TYPE, 4096, &import)), page);
}

static void a_disjoint_image_is_bound_plane_by_plane_in_one_call(void **)
{
    open_device_with_layout("default", 0);
    const VkImageCreateInfo info = {.flags = VK_IMAGE_CREATE_DISJOINT_BIT,
                                    .format = VK_FORMAT_G8_B8R8_2PLANE_420_UNORM,
                                    .extent = {64, 64, 1}};
    VkImage image = bind_image(create_device_image(info), allocate_device_memory(VRAM_TYPE, MIB, nullptr), 0);
    assert_only_violation(SIM_CHECK_BIND);
    const VkBindImagePlaneMemoryInfo planes[] = {
        {VK_STRUCTURE_TYPE_BIND_IMAGE_PLANE_MEMORY_INFO, nullptr, VK_IMAGE_ASPECT_PLANE_0_BIT},
        {VK_STRUCTURE_TYPE_BIND_IMAGE_PLANE_MEMORY_INFO, nullptr, VK_IMAGE_ASPECT_PLANE_1_BIT}};
    VkDeviceMemory memory = allocate_device_memory(VRAM_TYPE, 4096 + 2048, nullptr);
    VkBindImageMemoryInfo binds[] = {
        {VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_INFO, &planes[0], image, memory, 0},
        {VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_INFO, &planes[1], image, memory, 4096}};
    CALL(vkBindImageMemory2)(fixture.device, 2, binds);
    assert_no_violations();
    sim_vk.vkDestroyImage(fixture.device, image, nullptr);
    binds[0].image = create_device_image(info);
    CALL(vkBindImageMemory2)(fixture.device, 1, binds);
    assert_only_violation(SIM_CHECK_BIND);
}

static void a_sparse_resource_is_bound_in_pages_through_the_queue(void **)
{
    open_device_with_layout("default", SIM_SPARSE);
    VkDeviceMemory memory = allocate_device_memory(VRAM_TYPE, MIB, nullptr);
    VkBuffer buffer =
        bind_buffer(create_device_buffer_from((VkBufferCreateInfo){
                        .flags = VK_BUFFER_CREATE_SPARSE_BINDING_BIT, .size = MIB, .usage = TRANSFER}),
                    memory, 0);
    assert_only_violation(SIM_CHECK_BIND);
    VkSparseMemoryBind page = {.size = 65536, .memory = memory, .memoryOffset = 65536};
    const VkSparseBufferMemoryBindInfo binds = {buffer, 1, &page};
    const VkBindSparseInfo info = {VK_STRUCTURE_TYPE_BIND_SPARSE_INFO, .bufferBindCount = 1,
                                   .pBufferBinds = &binds};
    CALL(vkQueueBindSparse)(sim_get_handles(fixture.sim)->queue, 1, &info, VK_NULL_HANDLE);
    assert_no_violations();
    page.memoryOffset = 4096;
    CALL(vkQueueBindSparse)(sim_get_handles(fixture.sim)->queue, 1, &info, VK_NULL_HANDLE);
    assert_only_violation(SIM_CHECK_ALIGNMENT);

    VkImage image = create_device_image((VkImageCreateInfo){
        .flags = VK_IMAGE_CREATE_SPARSE_BINDING_BIT, .extent = {256, 256, 1}, .mipLevels = 9});
    uint32_t count = 1;
    VkSparseImageMemoryRequirements tiles;
    CALL(vkGetImageSparseMemoryRequirements)(fixture.device, image, &count, &tiles);
    assert_int_equal(tiles.formatProperties.imageGranularity.width, 128);
    assert_int_equal(tiles.imageMipTailFirstLod, 2);
    assert_int_equal(tiles.imageMipTailOffset, 5 * 65536);
}

/* A call from inside the hook overlaps the hooked one, as a call from another thread would. */
static void bind_from_hook(void *user, [[maybe_unused]] sim_call call)
{
    sim_set_hook(fixture.sim, 0, nullptr, nullptr);
    sim_vk.vkDestroyBuffer(fixture.device, bind_buffer(create_device_buffer(16), *(VkDeviceMemory *)user, 0),
                           nullptr);
}

static void a_bind_may_overlap_a_bind_or_flush_but_not_a_map_or_free(void **)
{
    open_device_with_layout("default", 0);
    VkDeviceMemory memory = allocate_device_memory(HOST_TYPE, MIB, nullptr);
    sim_set_hook(fixture.sim, SIM_CALL_MAP, bind_from_hook, &memory);
    map_memory(memory);
    assert_only_violation(SIM_CHECK_RACE);
    sim_set_hook(fixture.sim, SIM_CALL_BIND, bind_from_hook, &memory);
    bind_buffer(create_device_buffer(16), memory, 16);
    sim_set_hook(fixture.sim, SIM_CALL_FLUSH, bind_from_hook, &memory);
    flush_memory(memory, 0, 64);
    assert_no_violations();
    sim_set_hook(fixture.sim, SIM_CALL_FREE, bind_from_hook, &memory);
    sim_vk.vkFreeMemory(fixture.device, memory, nullptr);
    assert_only_violation(SIM_CHECK_RACE);
}

int main()
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(overlap_is_reported_unless_the_neighbor_is_destroyed_or_aliasing_is_allowed),
        TEST_CASE(a_bind_must_meet_the_requirements),
        TEST_CASE(kinds_share_no_page_in_either_direction),
        TEST_CASE(shared_atoms_are_reported_only_in_non_coherent_memory),
        TEST_CASE(overlap_detection_matches_a_linear_scan),
        TEST_CASE(an_overlap_is_found_among_200000_buffers),
        TEST_CASE(mapping_and_flush_ranges_are_validated),
        TEST_CASE(size_and_count_limits_are_validated),
        TEST_CASE(dedicated_memory_accepts_only_its_resource),
        TEST_CASE(device_addresses_need_the_feature_and_the_flag),
        TEST_CASE(special_types_need_their_features_and_resources),
        TEST_CASE(stale_handles_leaks_and_mismatched_callbacks_are_reported),
        TEST_CASE(structs_need_their_extensions),
        TEST_CASE(an_import_shares_the_bytes_and_consumes_the_descriptor),
        TEST_CASE(an_imported_host_pointer_must_be_aligned),
        TEST_CASE(a_disjoint_image_is_bound_plane_by_plane_in_one_call),
        TEST_CASE(a_sparse_resource_is_bound_in_pages_through_the_queue),
        TEST_CASE(a_bind_may_overlap_a_bind_or_flush_but_not_a_map_or_free),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
