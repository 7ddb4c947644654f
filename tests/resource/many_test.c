/* vkpool_alloc_many and vkpool_free_many. */
#include "resource/helpers.h"
#include "support/fixture_frames.h"
#include "support/resource_helpers.h"

#include <vkpool/arena.h>
#include <vkpool/slice.h>
#include <vkpool/sparse.h>

constexpr int ALLOCATION_COUNT = 3000; /* several blocks, and several chunks of nodes */
static vkpool_allocation allocations[ALLOCATION_COUNT];
static const vkpool_alloc_desc page_desc = {.requirements = {5000, 4096, UINT32_MAX}};

/* The simulated device checks overlap, granularity and atoms. */
static void check_placements(const vkpool_alloc_desc *desc)
{
    static uint64_t registrations[ALLOCATION_COUNT];
    assert_success(vkpool_alloc_many(fixture.pool, desc, ALLOCATION_COUNT, allocations));
    for (size_t i = 0; i < ALLOCATION_COUNT; i++) {
        assert_int_equal(allocations[i].size, desc->requirements.size);
        assert_int_equal(allocations[i].offset % desc->requirements.alignment, 0);
        assert_int_equal(allocations[i].mapped != nullptr, desc->access != VKPOOL_ACCESS_GPU);
        registrations[i] = sim_register_range(fixture.sim, allocations[i].memory, allocations[i].offset,
                                              allocations[i].size, SIM_KIND_UNKNOWN);
    }
    assert_int_equal(get_pool_stats().allocation_count, ALLOCATION_COUNT);
    for (size_t i = 0; i < ALLOCATION_COUNT; i++)
        sim_unregister_range(fixture.sim, registrations[i]);
    assert_success(vkpool_free_many(fixture.pool, allocations, ALLOCATION_COUNT));
    assert_int_equal(get_pool_stats().allocation_count, 0);
    assert_success(vkpool_trim(fixture.pool));
    assert_int_equal(sim_get_held_bytes(fixture.sim), 0);
}

static void check_unmapped_and_mapped(void)
{
    check_placements(&page_desc);
    check_placements(
        &(vkpool_alloc_desc){.requirements = {100, 4, UINT32_MAX}, .access = VKPOOL_ACCESS_READBACK});
}

static void allocations_do_not_overlap_on_any_layout(void **)
{
    run_on_every_layout(check_unmapped_and_mapped);
}

static void each_allocation_gets_the_name_and_the_options(void **)
{
    open_with_resource_features();
    vkpool_alloc_desc desc = page_desc;
    desc.name = "page";
    desc.options = &(vkpool_alloc_options){.user_data = &desc, .flags = VKPOOL_ALLOC_DEDICATED};
    assert_success(vkpool_alloc_many(fixture.pool, &desc, 3, allocations));
    for (size_t i = 0; i < 3; i++) {
        vkpool_allocation_info info;
        assert_success(vkpool_query(fixture.pool, &allocations[i], &info));
        assert_string_equal(info.name, "page");
        assert_ptr_equal(info.user_data, &desc);
        assert_true(allocations[i].flags & VKPOOL_ALLOCATION_DEDICATED);
    }
    assert_success(vkpool_free_many(fixture.pool, allocations, 3));
    assert_int_equal(sim_get_held_bytes(fixture.sim), 0);
}

static void exhausting_memory_midway_keeps_no_allocation(void **)
{
    open_with_resource_features();
    vkpool_allocation before = allocate_memory(64, 16, VKPOOL_KIND_UNKNOWN);
    for (uint32_t heap = 0; heap < 3; heap++)
        sim_set_heap_limit(fixture.sim, heap, 4 << 20);
    assert_int_equal(vkpool_alloc_many(fixture.pool, &page_desc, ALLOCATION_COUNT, allocations),
                     VK_ERROR_OUT_OF_DEVICE_MEMORY);
    assert_zeroed(allocations, sizeof allocations);
    assert_int_equal(get_pool_stats().allocation_count, 1);
    assert_success(vkpool_free(fixture.pool, &before));
}

static void one_invalid_id_frees_nothing(void **)
{
    open_with_resource_features();
    assert_success(vkpool_alloc_many(fixture.pool, &page_desc, 4, allocations));
    assert_success(vkpool_set_name(fixture.pool, &allocations[1], "named"));
    vkpool_allocation stale = allocate_memory(64, 16, VKPOOL_KIND_LINEAR);
    assert_success(vkpool_free(fixture.pool, &stale));
    vkpool_buffer buffer = create_copy_buffer(64, VKPOOL_ACCESS_GPU);
    vkpool_slice slice;
    assert_success(vkpool_alloc_slice(
        fixture.pool, &(vkpool_slice_desc){.size = 64, .usage = VK_BUFFER_USAGE_INDEX_BUFFER_BIT}, &slice));
    allocations[4] = (vkpool_allocation){};

    const vkpool_allocation invalid[] = {allocations[0], allocations[1],    stale,
                                         {.id = 77},     buffer.allocation, slice.allocation};
    for (size_t i = 0; i < 6; i++) {
        allocations[5] = invalid[i];
        assert_invalid_usage(vkpool_free_many(fixture.pool, allocations, 6), "allocations[5].id");
        assert_int_equal(get_pool_stats().allocation_count, 6);
        assert_success(vkpool_validate(fixture.pool));
    }
    assert_success(vkpool_free_many(fixture.pool, allocations, 5));
    assert_invalid_usage(vkpool_free(fixture.pool, &allocations[0]), "already freed");
    assert_invalid_usage(vkpool_free(fixture.pool, &allocations[1]), "already freed");
    assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
    assert_success(vkpool_free_slice(fixture.pool, &slice));
}

static void alloc_many_works_in_every_kind_of_arena(void **)
{
    open_with_resource_features();
    const vkpool_arena_desc arena_descs[] = {{.fit = VKPOOL_FIT_FIRST},
                                             {.merge = VKPOOL_MERGE_DEFERRED},
                                             {.flags = VKPOOL_ARENA_LINEAR, .block_bytes = 32 << 20},
                                             {.name = "plain"}};
    for (size_t i = 0; i < 4; i++) {
        vkpool_alloc_options options = {};
        assert_success(vkpool_create_arena(fixture.pool, &arena_descs[i], &options.arena));
        check_placements(&(vkpool_alloc_desc){.requirements = page_desc.requirements, .options = &options});
        assert_success(vkpool_destroy_arena(fixture.pool, options.arena));
    }
}

static void a_count_of_zero_needs_no_array(void **)
{
    open_with_resource_features();
    assert_success(vkpool_alloc_many(fixture.pool, &page_desc, 0, nullptr));
    assert_success(vkpool_free_many(fixture.pool, nullptr, 0));
    assert_int_equal(sim_get_held_bytes(fixture.sim), 0);
}

static void invalid_arguments_are_rejected_by_name(void **)
{
    open_with_resource_features();
    VkBuffer buffer = create_raw_buffer(64, 0, 0);
    allocations[1].id = 1;
    assert_invalid_usage(vkpool_alloc_many(fixture.pool, nullptr, 2, allocations), "desc is NULL");
    assert_zeroed(allocations, 2 * sizeof *allocations);
    assert_invalid_usage(vkpool_alloc_many(fixture.pool, &page_desc, 2, nullptr), "out is NULL");
    assert_invalid_usage(
        vkpool_alloc_many(fixture.pool, &(vkpool_alloc_desc){.buffer = buffer}, 2, allocations),
        "desc.buffer");
    assert_invalid_usage(vkpool_alloc_many(fixture.pool, &(vkpool_alloc_desc){}, 2, allocations),
                         "requirements.size");
    assert_invalid_usage(vkpool_free_many(fixture.pool, nullptr, 1), "allocations is NULL");
    assert_int_equal(vkpool_alloc_many(nullptr, &page_desc, 2, allocations), VK_ERROR_VALIDATION_FAILED_EXT);
    assert_int_equal(vkpool_free_many(nullptr, allocations, 2), VK_ERROR_VALIDATION_FAILED_EXT);
    destroy_raw_buffer(buffer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(allocations_do_not_overlap_on_any_layout),
        TEST_CASE(each_allocation_gets_the_name_and_the_options),
        TEST_CASE(exhausting_memory_midway_keeps_no_allocation),
        TEST_CASE(one_invalid_id_frees_nothing),
        TEST_CASE(alloc_many_works_in_every_kind_of_arena),
        TEST_CASE(a_count_of_zero_needs_no_array),
        TEST_CASE(invalid_arguments_are_rejected_by_name),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
