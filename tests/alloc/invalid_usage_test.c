/* Every invalid usage is rejected with a message that names the argument, and changes no state. */
#include "support/fixture.h"
#include "support/resource_helpers.h"
#include "support/test_allocation.h"

#include <vkpool/arena.h>
#include <vkpool/budget.h>
#include <vkpool/mapping.h>
#include <vkpool/slice.h>

static void a_double_free_is_rejected_immediately_and_after_slot_reuse(void **)
{
    for (int calls = 0; calls <= 2000; calls = calls * 10 + 20) {
        fixture_open((fixture_desc){});
        test_allocation *first = allocate_item(KIB, VKPOOL_ACCESS_UPLOAD);
        vkpool_allocation stale = first->allocation;
        free_item(first);
        for (int i = 0; i < calls; i++)
            free_item(allocate_item(KIB, VKPOOL_ACCESS_UPLOAD));
        test_allocation *successor = allocate_item(KIB, VKPOOL_ACCESS_UPLOAD);
        vkpool_allocation_info info;
        void *mapped;
        assert_success(vkpool_begin_frame(fixture.pool, 1, 0));
        assert_invalid_usage(vkpool_free(fixture.pool, &stale), "allocation.id");
        assert_invalid_usage(vkpool_free_later(fixture.pool, &stale), "stale");
        assert_invalid_usage(vkpool_flush(fixture.pool, &stale, 0, 1), "stale");
        assert_invalid_usage(vkpool_query(fixture.pool, &stale, &info), "stale");
        assert_invalid_usage(vkpool_set_name(fixture.pool, &stale, "x"), "stale");
        assert_invalid_usage(vkpool_set_user_data(fixture.pool, &stale, nullptr), "stale");
        assert_invalid_usage(vkpool_set_priority(fixture.pool, &stale, 1), "stale");
        assert_invalid_usage(vkpool_map(fixture.pool, &stale, &mapped), "stale");
        assert_invalid_usage(vkpool_unmap(fixture.pool, &stale), "stale");
        assert_success(vkpool_query(fixture.pool, &successor->allocation, &info));
        assert_int_equal(get_pool_stats().allocation_count, 1);
    }
}

static void foreign_and_invalid_ids_are_rejected_and_id_0_is_ignored(void **)
{
    fixture_open((fixture_desc){});
    vkpool_allocation foreign = allocate_item(KIB, VKPOOL_ACCESS_GPU)->allocation;
    fixture_open((fixture_desc){});
    uint64_t live = allocate_item(KIB, VKPOOL_ACCESS_GPU)->allocation.id;
    assert_invalid_usage(vkpool_free(fixture.pool, &foreign), "not from this pool");
    for (int bit = 0; bit < 64; bit++)
        assert_invalid_usage(vkpool_free(fixture.pool, &(vkpool_allocation){.id = live ^ UINT64_C(1) << bit}),
                             "allocation.id");
    assert_success(vkpool_free(fixture.pool, &(vkpool_allocation){}));
    assert_success(vkpool_free_later(fixture.pool, &(vkpool_allocation){}));
    assert_int_equal(get_pool_stats().allocation_count, 1);
}

static void invalid_descs_are_rejected_by_field_name(void **)
{
    fixture_open((fixture_desc){});
    allocate_item(KIB, VKPOOL_ACCESS_GPU); /* enables the fast path */
    VkBufferCreateInfo buffer = {.usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    VkImageCreateInfo image = {};
    const VkMemoryRequirements valid = {256, 256, UINT32_MAX};
    const struct {
        vkpool_alloc_desc desc;
        const char *expected_text;
    } cases[] = {
        {{.requirements = {0, 256, 1}}, "size"},
        {{.requirements = {UINT64_MAX - 7, 256, 1}}, "size"},
        {{.requirements = {256, 0, 1}}, "alignment"},
        {{.requirements = {256, 48, 1}}, "alignment"},
        {{.requirements = {256, UINT64_C(1) << 63, 1}}, "alignment"},
        {{.requirements = {256, 256, 0}}, "memoryTypeBits"},
        {{.requirements = {256, 256, 1U << 20}}, "memoryTypeBits"},
        {{.requirements = {256, 256, 1U << VRAM_TYPE}, .access = VKPOOL_ACCESS_UPLOAD}, "access"},
        {{.requirements = valid, .access = (vkpool_access)77}, "access"},
        {{.requirements = valid, .kind = (vkpool_kind)3}, "kind"},
        {{.requirements = valid, .buffer_info = &buffer}, "bufferDeviceAddress"},
        {{.requirements = valid, .buffer_info = &buffer, .image_info = &image}, "together with"},
        {{.requirements = valid, .buffer = (VkBuffer)1}, "give only one"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_invalid_usage(try_allocate_item(cases[i].desc, nullptr), cases[i].expected_text);

    const struct {
        vkpool_alloc_options options;
        const char *expected_text;
    } options[] = {
        {{.flags = 1U << 20}, "flags"},
        {{.min_alignment = 3}, "min_alignment"},
        {{.priority = 2}, "priority"},
        {{.required_flags = VK_MEMORY_PROPERTY_PROTECTED_BIT}, "required_flags"},
        {{.flags = VKPOOL_ALLOC_DEDICATED | VKPOOL_ALLOC_NO_NEW_BLOCK}, "NO_NEW_BLOCK"},
        {{.flags = VKPOOL_ALLOC_MOVABLE | VKPOOL_ALLOC_ALIASABLE}, "aliased"},
        {{.flags = VKPOOL_ALLOC_MOVABLE | VKPOOL_ALLOC_DEDICATED}, "dedicated block"},
        {{.flags = VKPOOL_ALLOC_UPPER}, "linear"},
        {{.arena = {12345}}, "arena"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(options); i++)
        assert_invalid_usage(
            try_allocate_item((vkpool_alloc_desc){.requirements = valid, .options = &options[i].options},
                              nullptr),
            options[i].expected_text);
    assert_true(get_pool_stats().allocation_count == 1 && get_driver_counters().allocate_calls == 1);
}

static void invalid_resources_never_reach_the_driver(void **)
{
    fixture_open((fixture_desc){});
    vkpool_buffer buffer;
    vkpool_image image;
    vkpool_slice slice;
    assert_invalid_usage(
        vkpool_create_buffer(fixture.pool, &(vkpool_buffer_desc){.info = {.usage = 1}}, &buffer), "size");
    assert_invalid_usage(
        vkpool_create_buffer(fixture.pool, &(vkpool_buffer_desc){.info = {.size = 1}}, &buffer), "usage");
    assert_invalid_usage(vkpool_create_buffer(fixture.pool,
                                              &(vkpool_buffer_desc){.info = {.size = 64 * GIB, .usage = 1}},
                                              &buffer),
                         "maxBufferSize");
    vkpool_image_desc desc = make_image_desc(0);
    assert_invalid_usage(vkpool_create_image(fixture.pool, &desc, &image), "extent.width");
    desc = make_image_desc(16);
    desc.info.mipLevels = 6;
    assert_invalid_usage(vkpool_create_image(fixture.pool, &desc, &image), "mipLevels");
    desc.info.format = VK_FORMAT_UNDEFINED;
    assert_invalid_usage(vkpool_create_image(fixture.pool, &desc, &image), "format");
    assert_invalid_usage(vkpool_alloc_slice(fixture.pool, &(vkpool_slice_desc){.size = 1}, &slice), "usage");
    assert_invalid_usage(vkpool_alloc_slice(fixture.pool, &(vkpool_slice_desc){.usage = 1}, &slice), "size");
    assert_invalid_usage(vkpool_alloc_slice(fixture.pool,
                                            &(vkpool_slice_desc){.size = 1, .usage = 1, .stride = GIB + 1},
                                            &slice),
                         "stride");
    vkpool_alloc_options dedicated = {.flags = VKPOOL_ALLOC_DEDICATED};
    assert_invalid_usage(
        vkpool_alloc_slice(fixture.pool, &(vkpool_slice_desc){.size = 1, .usage = 1, .options = &dedicated},
                           &slice),
        "dedicated block");
    assert_int_equal(sim_get_counters(fixture.sim).create_calls, 0);
}

static void a_mismatched_free_function_names_the_correct_one(void **)
{
    fixture_open((fixture_desc){});
    vkpool_buffer buffer;
    vkpool_image image;
    vkpool_slice slice;
    vkpool_buffer_desc buffer_desc = make_buffer_desc(KIB, VKPOOL_ACCESS_GPU);
    vkpool_image_desc image_desc = make_image_desc(8);
    assert_success(vkpool_create_buffer(fixture.pool, &buffer_desc, &buffer));
    assert_success(vkpool_create_image(fixture.pool, &image_desc, &image));
    assert_invalid_usage(vkpool_free(fixture.pool, &buffer.allocation), "call vkpool_destroy_buffer");
    assert_invalid_usage(vkpool_free(fixture.pool, &image.allocation), "call vkpool_destroy_image");
    for (int path = 0; path < 2; path++) {
        assert_success(
            vkpool_alloc_slice(fixture.pool, &(vkpool_slice_desc){.size = 64, .usage = 1}, &slice));
        assert_invalid_usage(vkpool_free(fixture.pool, &slice.allocation), "call vkpool_free_slice");
        assert_success(vkpool_free_slice(fixture.pool, &slice));
    }
    slice.allocation = allocate_item(KIB, VKPOOL_ACCESS_GPU)->allocation;
    assert_invalid_usage(vkpool_free_slice(fixture.pool, &slice), "call vkpool_free\n");
    assert_invalid_usage(vkpool_flush(fixture.pool, &slice.allocation, 0, 1), "not mapped");
    assert_invalid_usage(vkpool_destroy_buffer(fixture.pool, &(vkpool_buffer){.buffer = buffer.buffer}),
                         "allocation.id is 0");
    assert_invalid_usage(vkpool_destroy_image(fixture.pool, &(vkpool_image){.image = image.image}),
                         "allocation.id is 0");
    assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
    assert_success(vkpool_destroy_image(fixture.pool, &image));
    assert_invalid_usage(vkpool_destroy_image(fixture.pool, &image), "stale");
}

static void null_arguments_are_rejected(void **)
{
    fixture_open((fixture_desc){});
    union {
        vkpool_allocation allocation;
        vkpool_buffer buffer;
        vkpool_image image;
        vkpool_slice slice;
        vkpool_stats stats;
        vkpool_arena arena;
        vkpool_allocation_info info;
        vkpool_shortage shortage;
        vkpool_wishes wishes;
        uint32_t type;
        vkpool *pool;
    } out;
    const vkpool_allocation *live = &allocate_item(KIB, VKPOOL_ACCESS_UPLOAD)->allocation;
    assert_invalid_usage(vkpool_alloc(fixture.pool, nullptr, &out.allocation), "desc is NULL");
    assert_invalid_usage(vkpool_alloc(fixture.pool, &(vkpool_alloc_desc){}, nullptr), "out is NULL");
    assert_invalid_usage(vkpool_free(fixture.pool, nullptr), "allocation is NULL");
    assert_invalid_usage(vkpool_create_buffer(fixture.pool, nullptr, &out.buffer), "desc is NULL");
    assert_invalid_usage(vkpool_create_image(fixture.pool, nullptr, &out.image), "desc is NULL");
    assert_invalid_usage(vkpool_destroy_buffer(fixture.pool, nullptr), "buffer is NULL");
    assert_invalid_usage(vkpool_destroy_image(fixture.pool, nullptr), "image is NULL");
    assert_invalid_usage(vkpool_alloc_slice(fixture.pool, nullptr, &out.slice), "desc is NULL");
    assert_invalid_usage(vkpool_free_slice(fixture.pool, nullptr), "slice is NULL");
    assert_invalid_usage(vkpool_flush(fixture.pool, nullptr, 0, 0), "NULL");
    assert_invalid_usage(vkpool_flush_many(fixture.pool, nullptr, 1), "ranges is NULL");
    assert_invalid_usage(vkpool_invalidate_many(fixture.pool, nullptr, 1), "ranges is NULL");
    assert_invalid_usage(vkpool_write(fixture.pool, live, 0, nullptr, 1), "data is NULL");
    assert_invalid_usage(vkpool_read(fixture.pool, live, 0, nullptr, 1), "data is NULL");
    assert_invalid_usage(vkpool_query(fixture.pool, nullptr, &out.info), "allocation is NULL");
    assert_invalid_usage(vkpool_find_memory_type(fixture.pool, nullptr, &out.type), "desc is NULL");
    assert_invalid_usage(vkpool_create_arena(fixture.pool, nullptr, &out.arena), "desc is NULL");
    assert_invalid_usage(vkpool_walk(fixture.pool, nullptr), "visitor is NULL");
    assert_invalid_usage(vkpool_get_stats(fixture.pool, (vkpool_scope)9, 0, &out.stats), "scope");
    assert_invalid_usage(vkpool_get_stats(fixture.pool, VKPOOL_SCOPE_HEAP, 3, &out.stats), "which");
    assert_invalid_usage(vkpool_get_stats(fixture.pool, VKPOOL_SCOPE_ARENA, 3, &out.stats), "arena");

    /* Without a pool there is no log callback, so these messages go to standard error. */
    const VkResult without_pool[] = {
        vkpool_create(nullptr, &out.pool),
        vkpool_get_wishes(nullptr, nullptr, &out.wishes),
        vkpool_alloc(nullptr, nullptr, nullptr),
        vkpool_free(nullptr, live),
        vkpool_free_later(nullptr, live),
        vkpool_begin_frame(nullptr, 1, 0),
        vkpool_trim(nullptr),
        vkpool_validate(nullptr),
        vkpool_get_stats(nullptr, VKPOOL_SCOPE_POOL, 0, &out.stats),
        vkpool_get_shortage(nullptr, &out.shortage),
    };
    for (size_t i = 0; i < ARRAY_LENGTH(without_pool); i++)
        assert_int_equal(without_pool[i], VK_ERROR_VALIDATION_FAILED_EXT);
    vkpool_destroy(nullptr);
}

#define ASSERT_POOL_DESC_REJECTED(field, value, expected_text) \
    desc = valid;                                              \
    desc.field = value;                                        \
    assert_invalid_usage(vkpool_create(&desc, &fixture.pool), expected_text)

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_null_proc_addr(VkInstance instance, const char *name)
{
    return nullptr;
}

static void invalid_pool_settings_are_rejected_by_field_name(void **)
{
    vkpool_desc desc;
    vkpool_desc valid = fixture_open_device((fixture_desc){.pool.max_block_bytes = MIB});
    ASSERT_POOL_DESC_REJECTED(instance, nullptr, "instance");
    ASSERT_POOL_DESC_REJECTED(physical_device, nullptr, "physical_device");
    ASSERT_POOL_DESC_REJECTED(device, nullptr, "desc.device");
    ASSERT_POOL_DESC_REJECTED(get_instance_proc_addr, nullptr, "get_instance_proc_addr");
    ASSERT_POOL_DESC_REJECTED(get_instance_proc_addr, get_null_proc_addr,
                              "desc.get_instance_proc_addr cannot load");
    ASSERT_POOL_DESC_REJECTED(api_version, 13, "api_version");
    ASSERT_POOL_DESC_REJECTED(host_allocator, &(VkAllocationCallbacks){}, "host_allocator");
    ASSERT_POOL_DESC_REJECTED(enabled, 1U << 30, "enabled");
    ASSERT_POOL_DESC_REJECTED(enabled, VKPOOL_ENABLED_EXTERNAL_FD, "vkGetMemoryFdKHR");
    ASSERT_POOL_DESC_REJECTED(fit, (vkpool_fit)9, "fit");
    ASSERT_POOL_DESC_REJECTED(min_alignment, 100, "min_alignment");
    ASSERT_POOL_DESC_REJECTED(min_block_bytes, 2 * MIB, "min_block_bytes");
    ASSERT_POOL_DESC_REJECTED(settings, &(vkpool_settings){.debug = 64}, "debug");
    assert_null(fixture.pool);
}

static void destroying_the_pool_lists_leaks_by_name_and_frees_them(void **)
{
    fixture_open((fixture_desc){});
    vkpool_allocation allocation;
    vkpool_buffer buffer;
    char name[] = "shadow map %s";
    vkpool_buffer_desc desc = make_buffer_desc(4 * KIB, VKPOOL_ACCESS_GPU);
    desc.name = name;
    assert_success(vkpool_create_buffer(fixture.pool, &desc, &buffer));
    name[0] = '?';
    for (int i = 0; i < 20; i++)
        assert_success(
            vkpool_alloc(fixture.pool, &(vkpool_alloc_desc){.requirements = {77, 1, 1}}, &allocation));
    vkpool_destroy(fixture.pool);
    fixture.pool = nullptr;
    assert_non_null(strstr(get_error_text(), "\"unnamed\", 77 bytes"));
    assert_non_null(strstr(get_error_text(), "\"shadow map %s\", 4096 bytes"));
    clear_log();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(a_double_free_is_rejected_immediately_and_after_slot_reuse),
        TEST_CASE(foreign_and_invalid_ids_are_rejected_and_id_0_is_ignored),
        TEST_CASE(invalid_descs_are_rejected_by_field_name),
        TEST_CASE(invalid_resources_never_reach_the_driver),
        TEST_CASE(a_mismatched_free_function_names_the_correct_one),
        TEST_CASE(null_arguments_are_rejected),
        TEST_CASE(invalid_pool_settings_are_rejected_by_field_name),
        TEST_CASE(destroying_the_pool_lists_leaks_by_name_and_frees_them),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
