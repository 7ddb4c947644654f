/* A request uses every hole and every releasable block of its memory type before it spills or fails, and a
 * driver failure limits a heap only briefly. */
#include "support/fixture.h"
#include "support/resource_helpers.h"
#include "support/test_allocation.h"

#include <vkpool/arena.h>
#include <vkpool/budget.h>

static bool is_spilled(const test_allocation *item)
{
    return item->allocation.flags & VKPOOL_ALLOCATION_SPILLED;
}

static void requests_return_to_vram_soon_after_another_process_releases_it(void **)
{
    static const uint32_t busy_counts[] = {1, 10, 200};
    for (uint32_t variant = 0; variant < 18; variant++) {
        uint32_t busy_count = busy_counts[variant % 3];
        VkDeviceSize size = 4 * KIB << variant / 3 % 3 * 5;
        bool has_budget = variant >= 9;
        fixture_open((fixture_desc){.sim.features = has_budget ? SIM_MEMORY_BUDGET : 0});
        sim_set_heap_limit(fixture.sim, VRAM_HEAP, 0);
        sim_set_budget(fixture.sim, VRAM_HEAP, 8 * GIB, 8 * GIB);
        for (uint32_t i = 0; i < busy_count; i++)
            assert_true(is_spilled(allocate_item(size, VKPOOL_ACCESS_GPU)));
        assert_true(get_driver_counters().failed_allocate_calls <= 5);
        sim_set_heap_limit(fixture.sim, VRAM_HEAP, 8 * GIB);
        sim_set_budget(fixture.sim, VRAM_HEAP, 8 * GIB, 0);
        for (uint32_t i = 0; i < 500; i++)
            assert_true(!is_spilled(allocate_item(size, VKPOOL_ACCESS_GPU)) || i < 2 * (busy_count - 1));
    }
}

static void any_error_of_a_full_heap_falls_back_unless_the_device_is_lost(void **)
{
    static const VkResult results[] = {VK_ERROR_OUT_OF_HOST_MEMORY, VK_ERROR_INITIALIZATION_FAILED,
                                       VK_ERROR_UNKNOWN, VK_ERROR_TOO_MANY_OBJECTS, VK_ERROR_DEVICE_LOST};
    for (size_t i = 0; i < ARRAY_LENGTH(results); i++) {
        fixture_open((fixture_desc){});
        sim_set_heap_limit(fixture.sim, VRAM_HEAP, 103 * MIB);
        sim_set_heap_full_result(fixture.sim, VRAM_HEAP, results[i]);
        free_item(allocate_item(60 * MIB, VKPOOL_ACCESS_GPU));
        vkpool_alloc_desc desc = make_alloc_desc(100 * MIB, VKPOOL_ACCESS_GPU);
        desc.options = &(vkpool_alloc_options){.flags = VKPOOL_ALLOC_DEDICATED};
        if (results[i] == VK_ERROR_DEVICE_LOST) {
            assert_int_equal(try_allocate_item(desc, nullptr), VK_ERROR_DEVICE_LOST);
            assert_int_equal(get_driver_counters().failed_allocate_calls, 1);
            continue;
        }
        assert_false(is_spilled(allocate_item_from(desc))); /* by releasing the idle block */
        for (int k = 0; k < 200; k++)                       /* in smaller blocks, and then in another heap */
            assert_int_equal(is_spilled(allocate_item(MIB, VKPOOL_ACCESS_GPU)), k >= 3);
        assert_true(get_driver_counters().failed_allocate_calls <= 10);
    }
}

typedef struct request_class {
    vkpool_access access;
    vkpool_alloc_options options;
} request_class;

/* Fills the only memory type with one class of requests, and frees 15 of every 16. */
static void use_holes_of_another_class(const request_class *first, const request_class *second,
                                       VkDeviceSize size)
{
    sim_layout layout = *sim_layout_default();
    layout.heap_count = layout.type_count = 1;
    layout.heaps[0].size = 512 * size;
    layout.types[0].flags = layout.types[BAR_TYPE].flags;
    fixture_open((fixture_desc){.sim.layout = &layout,
                                .pool = {.min_block_bytes = 16 * size, .max_block_bytes = 16 * size}});
    vkpool_alloc_desc desc = make_alloc_desc(size, first->access);
    desc.options = &first->options;
    test_allocation *items[512];
    for (size_t i = 0; i < ARRAY_LENGTH(items); i++)
        items[i] = allocate_item_from(desc);
    for (size_t i = 0; i < ARRAY_LENGTH(items); i++)
        if (i % 16)
            free_item(items[i]);

    desc = make_alloc_desc(100 * size, second->access);
    desc.options = &second->options;
    assert_out_of_device_memory(try_allocate_item(desc, nullptr));
    vkpool_shortage shortage;
    assert_success(vkpool_get_shortage(fixture.pool, &shortage));
    assert_int_equal(shortage.cause, VKPOOL_CAUSE_FRAGMENTATION);
    assert_true(shortage.free_bytes == 480 * size && shortage.largest_hole_bytes == 15 * size);

    desc.requirements.size = size;
    for (int i = 0; i < 480; i++) {
        const vkpool_allocation *allocation = &allocate_item_from(desc)->allocation;
        assert_int_equal(allocation->flags, 0);
        if (second->access == VKPOOL_ACCESS_UPLOAD || second->access == VKPOOL_ACCESS_DYNAMIC)
            *(char *)allocation->mapped = 1;
        if (second->options.flags & VKPOOL_ALLOC_MOVABLE)
            assert_null(allocation->mapped);
    }
    assert_out_of_device_memory(try_allocate_item(desc, nullptr));

    /* The first class returns to a block that the second may have mapped. */
    desc = make_alloc_desc(size, first->access);
    desc.options = &first->options;
    for (size_t i = 0; i < ARRAY_LENGTH(items); i += 16) {
        free_item(items[i]);
        const vkpool_allocation *allocation = &allocate_item_from(desc)->allocation;
        if (first->options.flags & VKPOOL_ALLOC_MOVABLE)
            assert_null(allocation->mapped);
    }
}

static void a_request_uses_the_holes_of_any_block_of_its_memory_type(void **)
{
    static const request_class classes[] = {{VKPOOL_ACCESS_GPU},
                                            {VKPOOL_ACCESS_UPLOAD},
                                            {VKPOOL_ACCESS_DYNAMIC},
                                            {VKPOOL_ACCESS_GPU, {.flags = VKPOOL_ALLOC_MOVABLE}},
                                            {VKPOOL_ACCESS_GPU, {.priority = 1}}};
    for (size_t first = 0; first < ARRAY_LENGTH(classes); first++)
        for (size_t second = 0; second < ARRAY_LENGTH(classes); second++)
            use_holes_of_another_class(&classes[first], &classes[second],
                                       256 * KIB << (first + second) % 3 * 2);
}

static void the_rest_of_a_reused_large_block_serves_a_request_that_fits_nowhere_else(void **)
{
    for (uint32_t variant = 0; variant < 4; variant++) {
        fixture_open(
            (fixture_desc){.pool = {.fit = variant % 2 ? VKPOOL_FIT_FIRST : VKPOOL_FIT_BEST,
                                    .merge = variant / 2 ? VKPOOL_MERGE_DEFERRED : VKPOOL_MERGE_IMMEDIATE,
                                    .settings = &(vkpool_settings){.heap_cap_bytes = {240 * MIB}}}});
        allocate_item(120 * MIB, VKPOOL_ACCESS_GPU);
        allocate_item(120 * MIB, VKPOOL_ACCESS_GPU);
        free_all_items();
        for (int i = 0; i < 4; i++)
            assert_false(is_spilled(allocate_item(i < 2 ? 90 * MIB : 30 * MIB, VKPOOL_ACCESS_GPU)));
        assert_int_equal(get_driver_counters().allocate_calls, 2);
        assert_success(vkpool_validate(fixture.pool));
    }
}

/* Leaves `heap` with one block of 120 MiB, all of which an allocation of 90 MiB has taken. */
static vkpool_allocation allocate_padded_block(uint32_t heap)
{
    vkpool_settings settings = {.heap_cap_bytes = {1, 1, 1}};
    settings.heap_cap_bytes[heap] = 120 * MIB;
    fixture_open((fixture_desc){.pool.settings = &settings});
    free_item(allocate_item(120 * MIB, VKPOOL_ACCESS_GPU));
    return allocate_memory(90 * MIB, 256, VKPOOL_KIND_LINEAR);
}

static void releasing_padding_keeps_the_spilled_bytes_exact(void **)
{
    vkpool_allocation padded = allocate_padded_block(HOST_HEAP);
    assert_true(is_spilled(allocate_item(30 * MIB, VKPOOL_ACCESS_GPU)));
    assert_int_equal(get_pool_stats().spilled_bytes, 120 * MIB);
    assert_success(vkpool_free(fixture.pool, &padded));
    assert_int_equal(get_pool_stats().spilled_bytes, 30 * MIB);
}

static void releasing_padding_keeps_the_pending_bytes_exact(void **)
{
    vkpool_allocation padded = allocate_padded_block(VRAM_HEAP);
    vkpool_alloc_desc oversized = make_alloc_desc(121 * MIB, VKPOOL_ACCESS_GPU);
    assert_success(vkpool_begin_frame(fixture.pool, 1, 0));
    assert_success(vkpool_free_later(fixture.pool, &padded));
    assert_out_of_device_memory(try_allocate_item(oversized, nullptr));
    assert_success(vkpool_begin_frame(fixture.pool, 2, 1));
    assert_out_of_device_memory(try_allocate_item(oversized, nullptr));
    vkpool_shortage shortage;
    assert_success(vkpool_get_shortage(fixture.pool, &shortage));
    assert_int_equal(shortage.pending_bytes, 0);
}

static void a_discrete_card_is_filled_to_31_of_32_without_a_reported_budget(void **)
{
    for (VkDeviceSize heap_bytes = 2 * GIB; heap_bytes <= 32 * GIB; heap_bytes *= 4) {
        for (VkDeviceSize size = 10 * MIB; size <= 250 * MIB; size *= 5) {
            sim_layout layout = *sim_layout_default();
            layout.heaps[VRAM_HEAP].size = heap_bytes;
            fixture_open((fixture_desc){.sim = {.layout = &layout, .bookkeeping = true}});
            VkDeviceSize live_bytes = 0;
            while (!is_spilled(allocate_item(size, VKPOOL_ACCESS_GPU)))
                live_bytes += size;
            VkDeviceSize held_bytes = sim_get_counters(fixture.sim).heaps[VRAM_HEAP].held_bytes;
            assert_in_range(held_bytes, heap_bytes / 32 * 31 - size, heap_bytes / 32 * 31);
            assert_true(live_bytes >= held_bytes - held_bytes / 16);
        }
    }
}

static void idle_blocks_of_every_heap_are_released_when_address_space_is_exhausted(void **)
{
    for (VkDeviceSize size = MIB; size <= 160 * MIB; size = size * 4 + 16 * MIB) {
        fixture_open((fixture_desc){});
        sim_set_address_space_limit(fixture.sim, 400 * MIB + size);
        for (VkDeviceSize i = 0; i < 160 * MIB / size; i++)
            allocate_item(size, VKPOOL_ACCESS_DYNAMIC);
        free_all_items();
        assert_int_equal(get_heap_index(&allocate_item(401 * MIB, VKPOOL_ACCESS_UPLOAD)->allocation),
                         HOST_HEAP);
    }
}

static void allocations_with_a_priority_share_blocks_by_class(void **)
{
    static const uint32_t features[] = {0, SIM_MEMORY_PRIORITY, SIM_MEMORY_PRIORITY | SIM_PAGEABLE_MEMORY};
    static const float priorities[][2] = {{0.01F, 0.0625F}, {0.2F, 0.25F}, {0.3F, 0.25F},
                                          {0.5F, 0.5F},     {0.8F, 0.75F}, {1, 1}};
    static vkpool_image images[5000];
    for (size_t variant = 0; variant < ARRAY_LENGTH(features); variant++) {
        fixture_open((fixture_desc){.sim.features = features[variant]});
        bool is_pageable = features[variant] & SIM_PAGEABLE_MEMORY;
        allocate_item(KIB, VKPOOL_ACCESS_GPU);
        for (size_t i = 0; i < ARRAY_LENGTH(images); i++) {
            const float *priority = priorities[i % ARRAY_LENGTH(priorities)];
            vkpool_image_desc desc = make_image_desc(256);
            desc.options = &(vkpool_alloc_options){.priority = priority[0]};
            assert_success(vkpool_create_image(fixture.pool, &desc, &images[i]));
            bool is_dedicated = images[i].allocation.flags & VKPOOL_ALLOCATION_DEDICATED;
            assert_int_equal(is_dedicated, is_pageable && i + 1 < 4096 / 8 * 7);
            if (variant)
                assert_true(get_memory_state(images[i].allocation.memory).priority ==
                            priority[!is_dedicated]);
        }
        assert_true(is_pageable || get_driver_counters().live_memories < 250);
        for (size_t i = 0; i < ARRAY_LENGTH(images); i++)
            assert_success(vkpool_destroy_image(fixture.pool, &images[i]));
    }
}

static void dynamic_data_leaves_most_of_a_resizable_bar_heap_to_images(void **)
{
    for (VkDeviceSize unit = GIB; unit <= 4 * GIB; unit *= 2) {
        for (VkDeviceSize size = unit / 1024; size <= unit / 8; size *= 8) {
            sim_layout layout = *sim_layout_default();
            layout.heap_count = 2;
            layout.heaps[VRAM_HEAP].size = 4 * unit;
            layout.types[BAR_TYPE].heap = VRAM_HEAP;
            fixture_open((fixture_desc){.sim = {.layout = &layout, .bookkeeping = true}});
            for (VkDeviceSize bytes = 0; bytes < unit + unit / 2; bytes += size)
                assert_true(!is_spilled(allocate_item(size, VKPOOL_ACCESS_DYNAMIC)) ||
                            bytes >= unit / 16 * 7);
            for (VkDeviceSize bytes = 0; bytes < 3 * unit; bytes += size)
                assert_false(is_spilled(allocate_item(size, VKPOOL_ACCESS_GPU)));
        }
    }
}

static void at_most_one_request_in_ten_queries_the_budget(void **)
{
    for (uint32_t variant = 0; variant < 6; variant++) {
        fixture_open((fixture_desc){.sim.features = SIM_MEMORY_BUDGET});
        vkpool_alloc_options options = {.flags = VKPOOL_ALLOC_DEDICATED};
        vkpool_alloc_desc desc = make_alloc_desc(variant % 2 ? GIB : MIB, VKPOOL_ACCESS_GPU);
        desc.options = &options;
        if (variant / 2 == 1) {
            options.flags = 0;
            assert_success(
                vkpool_create_arena(fixture.pool, &(vkpool_arena_desc){.max_bytes = MIB}, &options.arena));
            allocate_item_from(
                (vkpool_alloc_desc){.requirements = {MIB, 1, UINT32_MAX}, .options = &options});
        } else if (variant / 2 == 2) {
            options.flags = VKPOOL_ALLOC_WITHIN_BUDGET;
            for (uint32_t heap = VRAM_HEAP; heap <= BAR_HEAP; heap++)
                sim_set_budget(fixture.sim, heap, KIB, 0);
        }
        for (int i = 0; i < 1000; i++) {
            test_allocation *item;
            assert_int_equal(try_allocate_item(desc, &item),
                             variant < 2 ? VK_SUCCESS : VK_ERROR_OUT_OF_DEVICE_MEMORY);
            if (variant == 1)
                free_item(item);
        }
        assert_in_range(sim_get_counters(fixture.sim).budget_calls, 1, 100);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(requests_return_to_vram_soon_after_another_process_releases_it),
        TEST_CASE(any_error_of_a_full_heap_falls_back_unless_the_device_is_lost),
        TEST_CASE(a_request_uses_the_holes_of_any_block_of_its_memory_type),
        TEST_CASE(the_rest_of_a_reused_large_block_serves_a_request_that_fits_nowhere_else),
        TEST_CASE(releasing_padding_keeps_the_spilled_bytes_exact),
        TEST_CASE(releasing_padding_keeps_the_pending_bytes_exact),
        TEST_CASE(a_discrete_card_is_filled_to_31_of_32_without_a_reported_budget),
        TEST_CASE(idle_blocks_of_every_heap_are_released_when_address_space_is_exhausted),
        TEST_CASE(allocations_with_a_priority_share_blocks_by_class),
        TEST_CASE(dynamic_data_leaves_most_of_a_resizable_bar_heap_to_images),
        TEST_CASE(at_most_one_request_in_ten_queries_the_budget),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
