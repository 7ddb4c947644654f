/* Fails each host allocation and each driver call in turn, both once and persistently. */
#include "support/fixture.h"
#include "support/resource_helpers.h"
#include "support/test_allocation.h"

#include <vkpool/arena.h>
#include <vkpool/budget.h>
#include <vkpool/mapping.h>
#include <vkpool/slice.h>

static bool check_result(VkResult result)
{
    assert_true(result == VK_SUCCESS || result == VK_ERROR_OUT_OF_HOST_MEMORY ||
                result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_MEMORY_MAP_FAILED);
    assert_success(vkpool_validate(fixture.pool));
    return result == VK_SUCCESS;
}

static bool use_mapping(const vkpool_allocation *allocation)
{
    vkpool_mapped_range ranges[40];
    for (size_t i = 0; i < ARRAY_LENGTH(ranges); i++)
        ranges[i] = (vkpool_mapped_range){allocation, i, 1};
    char text[3];
    void *mapped;
    bool all_succeeded = check_result(vkpool_write(fixture.pool, allocation, 0, "hi", 3));
    all_succeeded &= check_result(vkpool_read(fixture.pool, allocation, 0, text, 3));
    if (!check_result(vkpool_map(fixture.pool, allocation, &mapped)))
        return false;
    all_succeeded &= check_result(vkpool_flush(fixture.pool, allocation, 0, 1));
    all_succeeded &= check_result(vkpool_invalidate(fixture.pool, allocation, 0, 1));
    all_succeeded &= check_result(vkpool_flush_many(fixture.pool, ranges, ARRAY_LENGTH(ranges)));
    all_succeeded &= check_result(vkpool_invalidate_many(fixture.pool, ranges, ARRAY_LENGTH(ranges)));
    assert_success(vkpool_unmap(fixture.pool, allocation));
    return all_succeeded;
}

static bool use_arena(vkpool_arena_desc desc)
{
    vkpool_alloc_options options = {};
    if (!check_result(vkpool_create_arena(fixture.pool, &desc, &options.arena)))
        return false;
    vkpool_buffer buffer;
    vkpool_buffer_desc buffer_desc = make_buffer_desc(KIB, VKPOOL_ACCESS_GPU);
    buffer_desc.options = &options;
    bool all_succeeded = check_result(vkpool_create_buffer(fixture.pool, &buffer_desc, &buffer)) &&
                         use_mapping(&buffer.allocation);
    assert_success(vkpool_reset_arena(fixture.pool, options.arena));
    assert_success(vkpool_trim_arena(fixture.pool, options.arena));
    assert_success(vkpool_destroy_arena(fixture.pool, options.arena));
    return all_succeeded;
}

static bool use_resources(vkpool_alloc_options options)
{
    vkpool_buffer buffer;
    vkpool_image image;
    vkpool_slice slice;
    uint32_t type;
    vkpool_buffer_desc buffer_desc = make_buffer_desc(5 * MIB, VKPOOL_ACCESS_GPU);
    vkpool_image_desc image_desc = make_image_desc(64);
    buffer_desc.name = image_desc.name = "named";
    buffer_desc.options = image_desc.options = &options;
    bool all_succeeded = check_result(vkpool_create_buffer(fixture.pool, &buffer_desc, &buffer));
    all_succeeded &= check_result(vkpool_create_image(fixture.pool, &image_desc, &image));
    all_succeeded &= check_result(vkpool_alloc_slice(
        fixture.pool, &(vkpool_slice_desc){.size = 99, .usage = 16, .access = VKPOOL_ACCESS_DYNAMIC},
        &slice));
    all_succeeded &= check_result(
        vkpool_find_memory_type(fixture.pool, &(vkpool_alloc_desc){.image_info = &image_desc.info}, &type));
    assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
    assert_success(vkpool_free_later(fixture.pool, &image.allocation));
    assert_success(vkpool_free_slice(fixture.pool, &slice));
    return all_succeeded;
}

/* Returns true if every call succeeded. Frees must succeed even while other calls fail. */
static bool use_all_features(uint64_t frame)
{
    assert_success(vkpool_begin_frame(fixture.pool, frame, frame - 1));
    bool all_succeeded = true;
    for (VkDeviceSize i = 0; i < 280; i++) { /* more than one chunk of nodes and of metadata */
        test_allocation *item;
        VkResult result = try_allocate_item(make_alloc_desc(20 * KIB + i, (vkpool_access)(i % 4)), &item);
        if (result == VK_SUCCESS)
            result = i < 4 ? vkpool_set_name(fixture.pool, &item->allocation, "renamed")
                           : vkpool_set_user_data(fixture.pool, &item->allocation, item);
        all_succeeded &= result == VK_SUCCESS || check_result(result);
    }
    all_succeeded &= use_resources((vkpool_alloc_options){.flags = VKPOOL_ALLOC_DEDICATED});
    all_succeeded &= use_resources(
        (vkpool_alloc_options){.flags = VKPOOL_ALLOC_MOVABLE, .resting_layout = VK_IMAGE_LAYOUT_GENERAL});
    const uint32_t flags = VKPOOL_ARENA_MANUAL_FLUSH;
    all_succeeded &= use_arena((vkpool_arena_desc){
        .name = "reserved", .flags = flags, .access = VKPOOL_ACCESS_READBACK, .min_bytes = MIB});
    all_succeeded &=
        use_arena((vkpool_arena_desc){.flags = flags | VKPOOL_ARENA_LINEAR | VKPOOL_ARENA_MAP_ON_DEMAND,
                                      .access = VKPOOL_ACCESS_READBACK,
                                      .block_bytes = MIB});
    free_all_items();
    assert_success(vkpool_trim(fixture.pool));
    return all_succeeded;
}

static void inject_each_fault(vkpool_desc pool_desc, fault_target target, bool is_persistent)
{
    sim_layout layout = *sim_layout_default();
    layout.types[CACHED_TYPE].flags &= ~(uint32_t)VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    sim_desc device = {.layout = &layout, .features = SIM_MEMORY_BUDGET | SIM_DEBUG_UTILS, .contents = true};
    pool_desc.enabled = VKPOOL_ENABLED_DEBUG_UTILS;
    for (uint64_t nth = 1, injected = 1; injected; nth++) {
        vkpool_desc desc = fixture_open_device((fixture_desc){.sim = device, .pool = pool_desc});
        inject_fault(target, nth, is_persistent);
        vkpool_wishes wishes;
        VkResult result = vkpool_get_wishes(&desc, nullptr, &wishes);
        if (result == VK_SUCCESS)
            result = vkpool_create(&desc, &fixture.pool);
        assert_int_equal(result, fixture.pool ? VK_SUCCESS : VK_ERROR_OUT_OF_HOST_MEMORY);
        bool all_succeeded = fixture.pool && use_all_features(1);
        injected = count_injected_faults();
        assert_true(injected || (all_succeeded && nth > 30));

        clear_faults();
        assert_true(!fixture.pool || use_all_features(2));
    }
}

static void each_host_allocation_may_fail(void **)
{
    for (int is_persistent = 0; is_persistent < 2; is_persistent++) {
        inject_each_fault((vkpool_desc){}, HOST_ALLOCATION, is_persistent);
        inject_each_fault((vkpool_desc){.fit = VKPOOL_FIT_FIRST, .merge = VKPOOL_MERGE_DEFERRED},
                          HOST_ALLOCATION, is_persistent);
    }
}

static void each_driver_call_may_fail(void **)
{
    for (int is_persistent = 0; is_persistent < 2; is_persistent++)
        inject_each_fault((vkpool_desc){}, DRIVER_CALL, is_persistent);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(each_host_allocation_may_fail),
        TEST_CASE(each_driver_call_may_fail),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
