/* Arenas: size limits, linear allocation, reset, and mapping on demand. */
#include "support/fixture.h"
#include "support/resource_helpers.h"
#include "support/test_allocation.h"

#include <vkpool/arena.h>
#include <vkpool/mapping.h>

static vkpool_alloc_options options;

static void open_with_arena(vkpool_arena_desc desc)
{
    fixture_open((fixture_desc){.sim = {.features = SIM_MEMORY_PRIORITY, .contents = true}});
    options = (vkpool_alloc_options){};
    assert_success(vkpool_create_arena(fixture.pool, &desc, &options.arena));
}

static vkpool_alloc_desc make_arena_alloc_desc(VkDeviceSize size)
{
    vkpool_alloc_desc desc = make_alloc_desc(size, VKPOOL_ACCESS_GPU);
    desc.options = &options;
    return desc;
}

static vkpool_stats get_arena_stats(void)
{
    vkpool_stats stats;
    assert_success(vkpool_get_stats(fixture.pool, VKPOOL_SCOPE_ARENA, options.arena.id, &stats));
    return stats;
}

static void an_arena_keeps_min_bytes_and_never_exceeds_max_bytes(void **)
{
    open_with_arena((vkpool_arena_desc){.access = VKPOOL_ACCESS_UPLOAD,
                                        .block_bytes = 2 * MIB,
                                        .min_bytes = 3 * MIB,
                                        .max_bytes = 9 * MIB,
                                        .min_alignment = 4 * KIB,
                                        .priority = 1});
    assert_int_equal(get_driver_counters().held_bytes, 4 * MIB);
    allocate_item(KIB, VKPOOL_ACCESS_UPLOAD);
    assert_out_of_device_memory(try_allocate_item(make_arena_alloc_desc(3 * MIB), nullptr));
    for (int i = 0; i < 8; i++) {
        const vkpool_allocation *allocation =
            &allocate_item_from(make_arena_alloc_desc(MIB - 300))->allocation;
        sim_memory_info memory;
        assert_true(allocation->mapped && allocation->offset % (4 * KIB) == 0);
        assert_true(sim_get_memory_info(fixture.sim, allocation->memory, &memory) && memory.priority == 1 &&
                    memory.size == 2 * MIB);
    }
    assert_out_of_device_memory(try_allocate_item(make_arena_alloc_desc(MIB), nullptr));
    assert_true(get_arena_stats().held_bytes == 8 * MIB && get_arena_stats().allocation_count == 8);
    free_all_items();
    assert_success(vkpool_trim_arena(fixture.pool, options.arena));
    assert_int_equal(get_driver_counters().held_bytes,
                     8 * MIB); /* the idle block outside the arena remains */
    assert_success(vkpool_trim(fixture.pool));
    for (uint64_t frame = 1; frame < 20; frame++)
        assert_success(vkpool_begin_frame(fixture.pool, frame, frame - 1));
    assert_int_equal(get_driver_counters().held_bytes, 4 * MIB);
    assert_success(vkpool_destroy_arena(fixture.pool, options.arena));
    assert_true(!get_driver_counters().held_bytes && get_pool_stats().driver_frees == 5);
    assert_invalid_usage(try_allocate_item(make_arena_alloc_desc(KIB), nullptr), "arena");
    assert_invalid_usage(vkpool_destroy_arena(fixture.pool, options.arena), "arena");
    assert_success(vkpool_destroy_arena(fixture.pool, (vkpool_arena){}));
}

static void a_reservation_releases_idle_blocks_or_fails_cleanly(void **)
{
    fixture_open((fixture_desc){});
    sim_set_heap_limit(fixture.sim, VRAM_HEAP, 600 * MIB);
    free_item(allocate_item(500 * MIB, VKPOOL_ACCESS_GPU));
    vkpool_arena arena;
    assert_out_of_device_memory(
        vkpool_create_arena(fixture.pool, &(vkpool_arena_desc){.min_bytes = 700 * MIB}, &arena));
    assert_true(!arena.id && !get_driver_counters().held_bytes);
    assert_success(vkpool_create_arena(fixture.pool, &(vkpool_arena_desc){.min_bytes = 600 * MIB}, &arena));
}

static void reset_frees_every_allocation_and_keeps_the_blocks(void **)
{
    for (vkpool_merge merge = VKPOOL_MERGE_IMMEDIATE; merge <= VKPOOL_MERGE_ON_DEMAND; merge++) {
        open_with_arena((vkpool_arena_desc){.name = "level", .fit = VKPOOL_FIT_FIRST, .merge = merge});
        vkpool_buffer buffer;
        vkpool_buffer_desc desc = make_buffer_desc(8 * KIB, VKPOOL_ACCESS_GPU);
        desc.options = &options;
        for (int i = 0; i < 2100; i++)
            assert_success(vkpool_create_buffer(fixture.pool, &desc, &buffer));
        assert_success(vkpool_begin_frame(fixture.pool, 1, 0));
        assert_success(vkpool_free_later(fixture.pool, &buffer.allocation));
        assert_invalid_usage(vkpool_reset_arena(fixture.pool, options.arena), "pending (name \"level\")");
        assert_success(vkpool_begin_frame(fixture.pool, 2, 1));
        assert_success(vkpool_create_buffer(fixture.pool, &desc, &buffer));
        assert_success(vkpool_reset_arena(fixture.pool, options.arena));
        assert_true(!get_arena_stats().allocation_count && get_arena_stats().block_count == 5 &&
                    !sim_get_counters(fixture.sim).live_buffers);
        assert_invalid_usage(vkpool_destroy_buffer(fixture.pool, &buffer), "stale");
    }
}

static void a_linear_arena_is_a_stack_and_a_queue(void **)
{
    open_with_arena((vkpool_arena_desc){.flags = VKPOOL_ARENA_LINEAR, .block_bytes = 10 * KIB});
    test_allocation *queue[4];
    for (size_t i = 0; i < 4; i++)
        queue[i] = allocate_item_from(make_arena_alloc_desc(2 * KIB));
    free_item(queue[3]);
    queue[3] = allocate_item_from(make_arena_alloc_desc(2 * KIB));
    assert_int_equal(queue[3]->allocation.offset, 6 * KIB);
    for (size_t i = 4; i < 30; i++) {
        free_item(queue[i % 4]);
        queue[i % 4] = allocate_item_from(make_arena_alloc_desc(2 * KIB));
        assert_int_equal(queue[i % 4]->allocation.offset, i % 5 * 2 * KIB);
    }
    assert_out_of_device_memory(try_allocate_item(make_arena_alloc_desc(3 * KIB), nullptr));
    free_all_items();
    assert_int_equal(allocate_item_from(make_arena_alloc_desc(10 * KIB))->allocation.offset, 0);
    assert_int_equal(get_driver_counters().allocate_calls, 1);
}

static void a_linear_arena_is_a_double_ended_stack(void **)
{
    open_with_arena((vkpool_arena_desc){.flags = VKPOOL_ARENA_LINEAR, .block_bytes = 16 * KIB});
    options.flags = VKPOOL_ALLOC_UPPER;
    assert_int_equal(allocate_item_from(make_arena_alloc_desc(4 * KIB))->allocation.offset, 12 * KIB);
    test_allocation *top = allocate_item_from(make_arena_alloc_desc(1000));
    assert_int_equal(top->allocation.offset, 11 * KIB);
    options.flags = 0;
    assert_int_equal(allocate_item_from(make_arena_alloc_desc(10 * KIB))->allocation.offset, 0);
    assert_out_of_device_memory(try_allocate_item(make_arena_alloc_desc(2 * KIB), nullptr));
    free_item(top);
    options.flags = VKPOOL_ALLOC_UPPER;
    assert_out_of_device_memory(try_allocate_item(make_arena_alloc_desc(3 * KIB), nullptr));
    assert_int_equal(allocate_item_from(make_arena_alloc_desc(2 * KIB))->allocation.offset, 10 * KIB);
}

static void blocks_stay_mapped_only_while_an_allocation_is_mapped(void **)
{
    open_with_arena((vkpool_arena_desc){.flags = VKPOOL_ARENA_MAP_ON_DEMAND, .access = VKPOOL_ACCESS_UPLOAD});
    test_allocation *first = allocate_item_from(make_arena_alloc_desc(KIB));
    test_allocation *second = allocate_item_from(make_arena_alloc_desc(KIB));
    assert_true(!first->allocation.mapped && !sim_get_counters(fixture.sim).mapped_memories);
    assert_success(vkpool_write(fixture.pool, &second->allocation, 4, "text", 5));
    assert_int_equal(sim_get_counters(fixture.sim).mapped_memories, 0);
    assert_invalid_usage(vkpool_unmap(fixture.pool, &first->allocation), "not mapped");

    void *mapped;
    assert_success(vkpool_map(fixture.pool, &first->allocation, &mapped));
    assert_success(vkpool_map(fixture.pool, &second->allocation, &mapped));
    assert_success(vkpool_map(fixture.pool, &second->allocation, &mapped));
    assert_string_equal((char *)mapped + 4, "text");
    assert_success(vkpool_unmap(fixture.pool, &first->allocation));
    assert_int_equal(sim_get_counters(fixture.sim).mapped_memories, 1);
    free_item(second);
    assert_true(!sim_get_counters(fixture.sim).mapped_memories &&
                sim_get_counters(fixture.sim).map_calls == 2);
}

static void invalid_arenas_and_invalid_requests_in_them_are_rejected(void **)
{
    open_with_arena((vkpool_arena_desc){.flags = VKPOOL_ARENA_LINEAR, .block_bytes = MIB});
    const struct {
        vkpool_arena_desc desc;
        const char *expected_text;
    } cases[] = {
        {{.flags = 64}, "flags"},
        {{.flags = VKPOOL_ARENA_LINEAR}, "block_bytes"},
        {{.flags = VKPOOL_ARENA_MAP_ON_DEMAND}, "MAP_ON_DEMAND"},
        {{.access = (vkpool_access)9}, "access"},
        {{.memory_type_bits = 1U << 9}, "memory_type_bits"},
        {{.block_bytes = 64 * GIB}, "maxMemoryAllocationSize"},
        {{.min_bytes = 2, .max_bytes = 1}, "min_bytes"},
        {{.block_bytes = 4, .min_bytes = 10, .max_bytes = 10}, "in blocks of desc.block_bytes (4)"},
        {{.merge = (vkpool_merge)9}, "merge"},
        {{.min_alignment = 3}, "min_alignment"},
        {{.priority = 7}, "priority"},
    };
    vkpool_arena arena;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_invalid_usage(vkpool_create_arena(fixture.pool, &cases[i].desc, &arena),
                             cases[i].expected_text);
    vkpool_alloc_desc desc = make_arena_alloc_desc(KIB);
    desc.requirements.memoryTypeBits = 1U << HOST_TYPE;
    assert_invalid_usage(try_allocate_item(desc, nullptr), "memoryTypeBits");
    options.flags = VKPOOL_ALLOC_DEDICATED;
    assert_invalid_usage(try_allocate_item(make_arena_alloc_desc(KIB), nullptr), "linear");
    assert_success(vkpool_create_arena(fixture.pool, &(vkpool_arena_desc){.access = VKPOOL_ACCESS_UPLOAD},
                                       &options.arena));
    options.flags = VKPOOL_ALLOC_MOVABLE;
    assert_invalid_usage(try_allocate_item(make_arena_alloc_desc(KIB), nullptr), "mapped");
}

static void a_request_may_fill_an_arena_of_any_size(void **)
{
    for (uint32_t linear = 0; linear <= VKPOOL_ARENA_LINEAR; linear++) {
        open_with_arena((vkpool_arena_desc){.flags = linear, .block_bytes = 1000000});
        free_item(allocate_item_from(make_arena_alloc_desc(1000000)));
        options.flags = linear ? VKPOOL_ALLOC_UPPER : 0;
        allocate_item_from(make_arena_alloc_desc(999900));
        assert_int_equal(get_driver_counters().allocate_calls, 1);
    }
    open_with_arena((vkpool_arena_desc){.min_bytes = GIB, .max_bytes = GIB});
    allocate_item_from(make_arena_alloc_desc(KIB));
    allocate_item_from(make_arena_alloc_desc(700 * MIB));
}

static void a_dedicated_block_does_not_count_toward_min_bytes(void **)
{
    open_with_arena((vkpool_arena_desc){.min_bytes = 64 * MIB});
    options.flags = VKPOOL_ALLOC_DEDICATED;
    test_allocation *dedicated = allocate_item_from(make_arena_alloc_desc(100 * MIB));
    assert_success(vkpool_trim(fixture.pool));
    free_item(dedicated);
    assert_int_equal(get_arena_stats().held_bytes, 64 * MIB);
}

static void reset_during_bind(void *result, sim_call call)
{
    *(VkResult *)result = vkpool_reset_arena(fixture.pool, options.arena);
}

static void reset_is_rejected_while_a_resource_is_being_bound(void **)
{
    open_with_arena((vkpool_arena_desc){});
    VkResult result = VK_SUCCESS;
    sim_set_hook(fixture.sim, SIM_CALL_BIND, reset_during_bind, &result);
    vkpool_image image;
    vkpool_image_desc desc = make_image_desc(8);
    desc.options = &options;
    assert_success(vkpool_create_image(fixture.pool, &desc, &image));
    assert_invalid_usage(result, "pending");
    assert_success(vkpool_reset_arena(fixture.pool, options.arena));
}

static void a_memory_chain_without_the_device_address_flag_is_rejected(void **)
{
    fixture_open((fixture_desc){.sim.features = SIM_DEVICE_ADDRESS});
    VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO};
    options = (vkpool_alloc_options){};
    assert_success(
        vkpool_create_arena(fixture.pool, &(vkpool_arena_desc){.memory_next = &flags}, &options.arena));
    vkpool_buffer buffer;
    vkpool_buffer_desc desc = {.info = {.size = 64, .usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT},
                               .options = &options};
    assert_invalid_usage(vkpool_create_buffer(fixture.pool, &desc, &buffer), "DEVICE_ADDRESS");
    flags.flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT;
    assert_success(vkpool_create_buffer(fixture.pool, &desc, &buffer));
    assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
}

static void an_access_that_needs_a_mapping_is_rejected_in_an_unmapped_arena(void **)
{
    fixture_open((fixture_desc){});
    vkpool_alloc_options options = {};
    vkpool_arena_desc arena_desc = {.memory_type_bits = 1U << HOST_TYPE};
    assert_success(vkpool_create_arena(fixture.pool, &arena_desc, &options.arena));
    vkpool_buffer buffer;
    for (int has_block = 0; has_block < 2; has_block++) {
        for (vkpool_access access = VKPOOL_ACCESS_UPLOAD; access <= VKPOOL_ACCESS_READBACK; access++) {
            vkpool_buffer_desc desc = make_buffer_desc(KIB, access);
            desc.options = &options;
            assert_invalid_usage(vkpool_create_buffer(fixture.pool, &desc, &buffer),
                                 "options.arena is not mapped");
        }
        vkpool_buffer_desc desc = make_buffer_desc(KIB, VKPOOL_ACCESS_GPU_MAPPABLE);
        desc.options = &options;
        assert_success(vkpool_create_buffer(fixture.pool, &desc, &buffer));
    }
    assert_success(vkpool_destroy_arena(fixture.pool, options.arena));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(an_arena_keeps_min_bytes_and_never_exceeds_max_bytes),
        TEST_CASE(a_reservation_releases_idle_blocks_or_fails_cleanly),
        TEST_CASE(reset_frees_every_allocation_and_keeps_the_blocks),
        TEST_CASE(a_linear_arena_is_a_stack_and_a_queue),
        TEST_CASE(a_linear_arena_is_a_double_ended_stack),
        TEST_CASE(blocks_stay_mapped_only_while_an_allocation_is_mapped),
        TEST_CASE(invalid_arenas_and_invalid_requests_in_them_are_rejected),
        TEST_CASE(a_request_may_fill_an_arena_of_any_size),
        TEST_CASE(a_dedicated_block_does_not_count_toward_min_bytes),
        TEST_CASE(reset_is_rejected_while_a_resource_is_being_bound),
        TEST_CASE(a_memory_chain_without_the_device_address_flag_is_rejected),
        TEST_CASE(an_access_that_needs_a_mapping_is_rejected_in_an_unmapped_arena),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
