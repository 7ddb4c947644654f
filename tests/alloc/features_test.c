/* Names, priorities, mapped copies, slices, frames, statistics and block callbacks. */
#include "support/fixture.h"
#include "support/resource_helpers.h"
#include "support/rng.h"
#include "support/test_allocation.h"

#include <vkpool/mapping.h>
#include <vkpool/slice.h>

static void names_and_user_data_can_be_set_later_and_reach_debug_utils(void **)
{
    fixture_open((fixture_desc){.sim.features = SIM_DEBUG_UTILS, .pool.enabled = VKPOOL_ENABLED_DEBUG_UTILS});
    vkpool_allocation_info info;
    const vkpool_allocation *unnamed = &allocate_item(1000, VKPOOL_ACCESS_UPLOAD)->allocation;
    assert_success(vkpool_set_user_data(fixture.pool, unnamed, &info));
    assert_success(vkpool_set_name(fixture.pool, unnamed, "late"));
    assert_success(vkpool_query(fixture.pool, &(vkpool_allocation){.id = unnamed->id}, &info));
    assert_memory_equal(&info.allocation, unnamed, sizeof *unnamed);
    assert_true(info.user_data == &info && info.heap == HOST_HEAP && info.block_bytes == 4 * MIB);
    assert_string_equal(info.name, "late");

    vkpool_image image;
    vkpool_image_desc desc = make_image_desc(32);
    desc.name = "albedo";
    desc.options = &(vkpool_alloc_options){.flags = VKPOOL_ALLOC_DEDICATED, .user_data = &image};
    assert_success(vkpool_create_image(fixture.pool, &desc, &image));
    sim_resource_info resource;
    sim_memory_info memory;
    assert_true(sim_get_image_info(fixture.sim, image.image, &resource));
    assert_string_equal(resource.name, "albedo");
    assert_success(vkpool_set_name(fixture.pool, &image.allocation, "normals"));
    assert_true(sim_get_memory_info(fixture.sim, image.allocation.memory, &memory));
    assert_string_equal(memory.name, "normals");
    assert_success(vkpool_set_name(fixture.pool, &image.allocation, nullptr));
    assert_success(vkpool_query(fixture.pool, &image.allocation, &info));
    assert_true(!info.name && info.image == image.image && info.user_data == &image);
    assert_success(vkpool_destroy_image(fixture.pool, &image));
}

static void a_priority_gets_a_dedicated_block_and_can_change(void **)
{
    fixture_open((fixture_desc){.sim.features = SIM_MEMORY_PRIORITY | SIM_PAGEABLE_MEMORY});
    vkpool_alloc_desc desc = make_alloc_desc(KIB, VKPOOL_ACCESS_GPU);
    assert_invalid_usage(vkpool_set_priority(fixture.pool, &allocate_item_from(desc)->allocation, 1),
                         "shares its block");
    desc.options = &(vkpool_alloc_options){.priority = 0.75F};
    const vkpool_allocation *dedicated = &allocate_item_from(desc)->allocation;
    sim_memory_info memory;
    assert_true(sim_get_memory_info(fixture.sim, dedicated->memory, &memory) && memory.priority == 0.75F);
    assert_success(vkpool_set_priority(fixture.pool, dedicated, 0.25F));
    assert_true(sim_get_memory_info(fixture.sim, dedicated->memory, &memory) && memory.priority == 0.25F);
    assert_invalid_usage(vkpool_set_priority(fixture.pool, dedicated, -1), "priority");
    fixture_open((fixture_desc){});
    assert_invalid_usage(vkpool_set_priority(fixture.pool, &allocate_item_from(desc)->allocation, 1),
                         "PAGEABLE");
}

static void buffer_usage_flags2_are_read_from_the_chain(void **)
{
    fixture_open((fixture_desc){.sim.features = SIM_MAINTENANCE5 | SIM_DEVICE_ADDRESS});
    struct {
        VkStructureType sType;
        const void *pNext;
        uint64_t usage;
    } usage2 = {(VkStructureType)1000470006, nullptr, VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    vkpool_buffer buffer;
    vkpool_alloc_options movable = {.flags = VKPOOL_ALLOC_MOVABLE};
    assert_success(vkpool_create_buffer(
        fixture.pool, &(vkpool_buffer_desc){.info = {.pNext = &usage2, .size = 64}, .options = &movable},
        &buffer));
    sim_resource_info resource;
    assert_true(buffer.address && sim_get_buffer_info(fixture.sim, buffer.buffer, &resource));
    assert_int_equal(resource.usage,
                     usage2.usage | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT);
    assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
}

static void copies_and_range_lists_flush_and_invalidate_the_accessed_bytes(void **)
{
    fixture_open((fixture_desc){.sim = {.layout = sim_layout_find("arm-mali-g78"), .contents = true}});
    vkpool_alloc_desc desc = make_alloc_desc(300, VKPOOL_ACCESS_READBACK);
    desc.options = &(vkpool_alloc_options){.flags = VKPOOL_ALLOC_MANUAL_FLUSH};
    vkpool_mapped_range ranges[50];
    for (size_t i = 0; i < ARRAY_LENGTH(ranges); i++) {
        ranges[i] = (vkpool_mapped_range){&allocate_item_from(desc)->allocation, 0, VK_WHOLE_SIZE};
        memset(ranges[i].allocation->mapped, (int)i + 1, 300);
    }
    assert_success(vkpool_flush_many(fixture.pool, ranges, ARRAY_LENGTH(ranges)));
    assert_int_equal(sim_get_counters(fixture.sim).flush_calls, 1);
    const vkpool_allocation *last = ranges[49].allocation;
    char *on_device = sim_get_memory_bytes(fixture.sim, last->memory, last->offset, 300);
    assert_int_equal(on_device[299], 50);
    on_device[0] = 'x';
    assert_success(vkpool_invalidate_many(fixture.pool, ranges, ARRAY_LENGTH(ranges)));
    assert_int_equal(*(char *)last->mapped, 'x');
    ranges[49].size = 301;
    assert_invalid_usage(vkpool_flush_many(fixture.pool, ranges, ARRAY_LENGTH(ranges)),
                         "exceed the allocation");
    assert_int_equal(sim_get_counters(fixture.sim).flush_calls, 1);

    char text[6];
    assert_success(vkpool_write(fixture.pool, last, 100, "hello", 6));
    assert_string_equal(on_device + 100, "hello");
    on_device[100] = 'j';
    assert_success(vkpool_read(fixture.pool, last, 100, text, 6));
    assert_string_equal(text, "jello");
    assert_invalid_usage(vkpool_write(fixture.pool, last, 295, text, 6), "exceed the allocation");
    assert_invalid_usage(
        vkpool_read(fixture.pool, &allocate_item(KIB, VKPOOL_ACCESS_GPU)->allocation, 0, text, 6),
        "not mapped");
}

static void slices_share_buffers_and_respect_limits_and_strides(void **)
{
    static vkpool_slice slices[600];
    static uint64_t registrations[600];
    static const VkBufferUsageFlags usages[] = {
        VK_BUFFER_USAGE_VERTEX_BUFFER_BIT, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT,
        VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    for (size_t index = 0; get_test_layout(index); index++) {
        fixture_open(
            (fixture_desc){.sim = {.layout = get_test_layout(index), .features = SIM_DEVICE_ADDRESS}});
        const sim_limits *limits = &get_test_layout(index)->limits;
        const VkDeviceSize alignments[] = {4, limits->uniform_alignment, limits->storage_alignment};
        rng_state rng = {index};
        for (size_t i = 0; i < ARRAY_LENGTH(slices); i++) {
            vkpool_slice_desc desc = {.size = 1 + random_below(&rng, 2000),
                                      .usage = usages[i % 3],
                                      .access = i % 2 ? VKPOOL_ACCESS_DYNAMIC : VKPOOL_ACCESS_GPU,
                                      .stride = 4 * random_below(&rng, 12)};
            vkpool_slice *slice = &slices[i];
            assert_success(vkpool_alloc_slice(fixture.pool, &desc, slice));
            assert_true(slice->size == desc.size && slice->offset % alignments[i % 3] == 0);
            assert_true(!desc.stride || slice->offset % desc.stride == 0);
            assert_true(!slice->mapped == !(i % 2) && !slice->address == (i % 3 != 2));
            registrations[i] = sim_register_slice(fixture.sim, slice->buffer, slice->offset, slice->size);
        }
        assert_int_equal(sim_get_counters(fixture.sim).live_buffers, 6);
        assert_int_equal(slices[8].address - slices[2].address, slices[8].offset - slices[2].offset);
        for (size_t i = 0; i < ARRAY_LENGTH(slices); i++) {
            sim_unregister_range(fixture.sim, registrations[i]);
            assert_success(vkpool_free_slice(fixture.pool, &slices[i]));
        }
    }
}

static void a_deferred_free_invalidates_the_id_at_once_and_frees_when_its_frame_completes(void **)
{
    for (uint64_t lag = 1; lag <= 64; lag *= 2) {
        fixture_open((fixture_desc){});
        vkpool_buffer_desc desc = make_buffer_desc(KIB, VKPOOL_ACCESS_GPU);
        for (uint64_t frame = 1; frame <= 100; frame++) {
            assert_success(vkpool_begin_frame(fixture.pool, frame, frame > lag ? frame - lag : 0));
            uint64_t pending_count = frame > lag ? lag - 1 : frame - 1;
            assert_int_equal(sim_get_counters(fixture.sim).live_buffers, pending_count);
            vkpool_buffer buffer;
            assert_success(vkpool_create_buffer(fixture.pool, &desc, &buffer));
            uint64_t host_calls = sim_host_get_counters(fixture.host).calls;
            assert_success(vkpool_free_later(fixture.pool, &buffer.allocation));
            assert_int_equal(sim_host_get_counters(fixture.host).calls, host_calls);
            assert_invalid_usage(vkpool_destroy_buffer(fixture.pool, &buffer), "stale");
        }
    }
}

static void decreasing_frame_numbers_are_rejected(void **)
{
    fixture_open((fixture_desc){});
    assert_invalid_usage(vkpool_free_later(fixture.pool, &allocate_item(KIB, VKPOOL_ACCESS_GPU)->allocation),
                         "vkpool_begin_frame");
    assert_invalid_usage(vkpool_begin_frame(fixture.pool, 0, 0), "count from 1");
    assert_success(vkpool_begin_frame(fixture.pool, 10, 5));
    assert_success(vkpool_begin_frame(fixture.pool, 10, 6));
    assert_invalid_usage(vkpool_begin_frame(fixture.pool, 11, 11), "completed_frame");
    assert_invalid_usage(vkpool_begin_frame(fixture.pool, 9, 6), "frame (9)");
    assert_invalid_usage(vkpool_begin_frame(fixture.pool, 11, 5), "completed_frame (5)");
    assert_success(vkpool_begin_frame(fixture.pool, UINT64_MAX, 6));
}

typedef struct walk_totals {
    VkDeviceSize next_offset, block_bytes, bytes[3];
    int blocks, named;
} walk_totals;

static void count_block(void *user, const vkpool_block_info *block)
{
    walk_totals *totals = user;
    totals->blocks++;
    totals->block_bytes += block->size;
    totals->next_offset = 0;
}

static void count_freed_block(void *user, const vkpool_block_info *block)
{
    sim_memory_info memory;
    assert_true(sim_get_memory_info(fixture.sim, block->memory, &memory));
    ((walk_totals *)user)->block_bytes -= memory.size;
}

static void count_span(void *user, const vkpool_span *span)
{
    walk_totals *totals = user;
    assert_true(span->offset == totals->next_offset && !span->id == (span->state != VKPOOL_SPAN_LIVE));
    totals->next_offset += span->size;
    totals->bytes[span->state] += span->size;
    totals->named += span->name != nullptr;
}

static void statistics_the_walk_and_block_callbacks_agree_with_the_driver(void **)
{
    static walk_totals callback_totals;
    vkpool_settings settings = {.on_block_allocated = count_block, .on_block_freed = count_freed_block};
    fixture_open((fixture_desc){.pool = {.user = &callback_totals, .settings = &settings}});
    assert_success(vkpool_begin_frame(fixture.pool, 1, 0));
    free_item(allocate_item(100 * MIB, VKPOOL_ACCESS_READBACK));
    assert_success(vkpool_trim(fixture.pool));
    test_allocation *first = allocate_item(MIB, VKPOOL_ACCESS_GPU);
    assert_success(
        vkpool_set_name(fixture.pool, &allocate_item(2 * MIB, VKPOOL_ACCESS_GPU)->allocation, "kept"));
    free_item(first);
    vkpool_allocation pending;
    vkpool_alloc_desc desc = make_alloc_desc(4 * MIB, VKPOOL_ACCESS_UPLOAD);
    assert_success(vkpool_alloc(fixture.pool, &desc, &pending));
    assert_success(vkpool_free_later(fixture.pool, &pending));

    vkpool_stats pool_stats = get_pool_stats();
    assert_true(pool_stats.held_bytes == 8 * MIB && pool_stats.peak_held_bytes == 100 * MIB &&
                pool_stats.live_bytes == 6 * MIB);
    assert_true(pool_stats.block_count == 2 && pool_stats.allocation_count == 2 &&
                pool_stats.largest_hole_bytes == MIB);
    assert_true(pool_stats.driver_allocations == 3 && pool_stats.driver_frees == 1 &&
                pool_stats.fragmentation == 0.5);
    assert_true(callback_totals.blocks == 3 &&
                callback_totals.block_bytes == get_driver_counters().held_bytes);
    vkpool_stats scope_stats;
    assert_success(vkpool_get_stats(fixture.pool, VKPOOL_SCOPE_TYPE, VRAM_TYPE, &scope_stats));
    assert_true(scope_stats.live_bytes == 2 * MIB && scope_stats.peak_live_bytes == 3 * MIB &&
                !scope_stats.budget_bytes);
    assert_success(vkpool_get_stats(fixture.pool, VKPOOL_SCOPE_HEAP, HOST_HEAP, &scope_stats));
    assert_true(scope_stats.usage_bytes == 4 * MIB && scope_stats.budget_bytes == 14 * GIB);

    walk_totals walked = {};
    assert_success(vkpool_walk(fixture.pool, &(vkpool_visitor){count_block, count_span, &walked}));
    assert_true(walked.blocks == 2 && walked.named == 1 && walked.bytes[VKPOOL_SPAN_HOLE] == 2 * MIB);
    assert_true(walked.bytes[VKPOOL_SPAN_LIVE] == 2 * MIB && walked.bytes[VKPOOL_SPAN_PENDING] == 4 * MIB);
    fixture_close();
    assert_int_equal(callback_totals.block_bytes, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(names_and_user_data_can_be_set_later_and_reach_debug_utils),
        TEST_CASE(a_priority_gets_a_dedicated_block_and_can_change),
        TEST_CASE(buffer_usage_flags2_are_read_from_the_chain),
        TEST_CASE(copies_and_range_lists_flush_and_invalidate_the_accessed_bytes),
        TEST_CASE(slices_share_buffers_and_respect_limits_and_strides),
        TEST_CASE(a_deferred_free_invalidates_the_id_at_once_and_frees_when_its_frame_completes),
        TEST_CASE(decreasing_frame_numbers_are_rejected),
        TEST_CASE(statistics_the_walk_and_block_callbacks_agree_with_the_driver),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
