/* Rings and transfers on timelines, and the tracking of the resources that their copies use. */
#include "support/fixture_frames.h"
#include "support/fixture_queue.h"
#include "support/pattern.h"
#include "support/resource_helpers.h"

#include <vkpool/arena.h>
#include <vkpool/ring.h>

static unsigned char host_data[4 * KIB];

static void upload_pattern(vkpool_transfer *transfer, VkCommandBuffer commands,
                           const vkpool_allocation *allocation, uint64_t seed)
{
    fill_pattern(host_data, sizeof host_data, seed);
    assert_success(vkpool_upload_buffer(transfer, commands, &(vkpool_buffer_region){.allocation = allocation},
                                        host_data, sizeof host_data));
}

static vkpool_readback read_back(vkpool_transfer *transfer, VkCommandBuffer commands,
                                 const vkpool_buffer *buffer, void *data)
{
    vkpool_readback readback;
    assert_success(vkpool_read_back_buffer(transfer, commands,
                                           &(vkpool_buffer_region){.allocation = &buffer->allocation}, data,
                                           sizeof host_data, &readback));
    return readback;
}

static bool is_buffer_alive(VkBuffer buffer)
{
    return sim_get_buffer_info(fixture.sim, buffer, &(sim_resource_info){});
}

static void a_deferred_free_waits_for_the_batches_of_every_loader(void **)
{
    fixture_open_with_frames((fixture_desc){.frame_lag = 1});
    vkpool_buffer buffer = create_copy_buffer(sizeof host_data, VKPOOL_ACCESS_GPU);
    vkpool_transfer *loaders[3];
    VkCommandBuffer batches[3];
    for (size_t i = 0; i < 3; i++) {
        loaders[i] = create_transfer((vkpool_transfer_desc){.own_clock = VK_TRUE});
        batches[i] = sim_begin_commands(fixture.sim);
        assert_success(vkpool_transfer_begin_frame(loaders[i], 1, 0));
        upload_pattern(loaders[i], batches[i], &buffer.allocation, i);
    }
    assert_success(vkpool_free_later(fixture.pool, &buffer.allocation));
    for (size_t i = 0; i < 3; i++) {
        advance_frames(5);
        assert_true(is_buffer_alive(buffer.buffer));
        sim_submit(batches[i], fixture.frame);
        drain_frames();
        assert_success(vkpool_transfer_begin_frame(loaders[i], 2, 1));
    }
    assert_false(is_buffer_alive(buffer.buffer));
}

static void a_destroy_waits_for_a_copy_that_a_semaphore_shows_unfinished(void **)
{
    fixture_open_with_semaphores((fixture_desc){});
    test_queue queue = create_test_queue(SIM_FAMILY_TRANSFER);
    vkpool_transfer *loader = create_transfer((vkpool_transfer_desc){.timeline = queue.timeline});
    vkpool_buffer buffer = create_copy_buffer(sizeof host_data, VKPOOL_ACCESS_GPU);
    vkpool_slice slice =
        allocate_slice((vkpool_slice_desc){.size = sizeof host_data, .usage = BUFFER_COPY_USAGE});
    vkpool_image image;
    vkpool_image_desc image_desc = make_image_desc(32);
    assert_success(vkpool_create_image_with_data(loader, queue.commands, &image_desc, host_data,
                                                 sizeof host_data, &image));
    upload_pattern(loader, queue.commands, &buffer.allocation, 1);
    upload_pattern(loader, queue.commands, &slice.allocation, 2);
    submit_current_value(&queue);

    assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
    assert_success(vkpool_free_slice(fixture.pool, &slice));
    assert_success(vkpool_destroy_image(fixture.pool, &image));
    assert_invalid_usage(vkpool_destroy_timeline(fixture.pool, queue.timeline), "transfers");
    vkpool_destroy_transfer(loader);
    assert_success(vkpool_trim(fixture.pool));
    assert_int_equal(get_pool_stats().allocation_count, 4);
    execute_current_value(&queue);
    assert_success(vkpool_trim(fixture.pool));
    assert_int_equal(get_pool_stats().held_bytes, 0);
    destroy_test_queue(&queue);
}

static void a_destroy_after_waiting_for_the_device_releases_at_once(void **)
{
    fixture_open_with_semaphores((fixture_desc){});
    advance_frame();
    test_queue queue = create_test_queue(SIM_FAMILY_TRANSFER);
    vkpool_buffer buffer = create_copy_buffer(sizeof host_data, VKPOOL_ACCESS_GPU);
    upload_pattern(create_transfer((vkpool_transfer_desc){.timeline = queue.timeline}), queue.commands,
                   &buffer.allocation, 1);
    VkCommandBuffer commands = sim_begin_commands(fixture.sim);
    upload_pattern(create_transfer((vkpool_transfer_desc){}), commands, &buffer.allocation, 2);
    execute_current_value(&queue);
    sim_submit(commands, 1);
    sim_finish(fixture.sim, 1);
    assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
    assert_false(is_buffer_alive(buffer.buffer));
    sim_destroy_semaphore(fixture.sim, queue.semaphore);
}

static void an_arena_can_be_reset_and_destroyed_during_a_copy_on_a_semaphore(void **)
{
    fixture_open_with_semaphores((fixture_desc){});
    test_queue queue = create_test_queue(SIM_FAMILY_TRANSFER);
    vkpool_transfer *loader = create_transfer((vkpool_transfer_desc){.timeline = queue.timeline});
    vkpool_alloc_options options = {};
    assert_success(vkpool_create_arena(fixture.pool, &(vkpool_arena_desc){.min_bytes = MIB}, &options.arena));
    vkpool_buffer_desc desc = {.info = {.size = sizeof host_data, .usage = BUFFER_COPY_USAGE},
                               .options = &options};
    vkpool_buffer used[2];
    vkpool_buffer unused;
    for (size_t i = 0; i < 2; i++) {
        assert_success(vkpool_create_buffer_with_data(loader, queue.commands, &desc, host_data, &used[i]));
        assert_success(vkpool_create_buffer(fixture.pool, &desc, &unused));
        assert_success(i ? vkpool_destroy_arena(fixture.pool, options.arena)
                         : vkpool_reset_arena(fixture.pool, options.arena));
        assert_false(is_buffer_alive(unused.buffer));
        assert_invalid_usage(vkpool_destroy_buffer(fixture.pool, &used[i]), "stale");
    }
    assert_true(is_buffer_alive(used[0].buffer) && is_buffer_alive(used[1].buffer));
    assert_invalid_usage(vkpool_reset_arena(fixture.pool, options.arena), "not a live arena");
    execute_current_value(&queue);
    assert_success(vkpool_poll(fixture.pool));
    assert_int_equal(sim_get_counters(fixture.sim).heaps[VRAM_HEAP].held_bytes, 0);
    vkpool_destroy_transfer(loader);
    destroy_test_queue(&queue);
}

static void a_sleeping_loader_releases_its_staging_memory(void **)
{
    fixture_open_with_semaphores((fixture_desc){.frame_lag = 2});
    test_queue queue = create_test_queue(SIM_FAMILY_TRANSFER);
    vkpool_transfer *loader = create_transfer((vkpool_transfer_desc){.timeline = queue.timeline});
    vkpool_buffer buffer = create_copy_buffer(sizeof host_data, VKPOOL_ACCESS_GPU);
    upload_pattern(loader, queue.commands, &buffer.allocation, 1);
    submit_current_value(&queue);
    advance_frames(200);
    assert_int_equal(get_pool_stats().allocation_count, 2);
    execute_current_value(&queue);
    advance_frames(200);
    assert_int_equal(get_pool_stats().allocation_count, 1);
    assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
    vkpool_destroy_transfer(loader);
    destroy_test_queue(&queue);
}

static void a_readback_on_a_semaphore_arrives_without_frames(void **)
{
    fixture_open_with_semaphores((fixture_desc){});
    test_queue queue = create_test_queue(SIM_FAMILY_COMPUTE);
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){.timeline = queue.timeline});
    vkpool_buffer buffer = create_copy_buffer(sizeof host_data, VKPOOL_ACCESS_GPU);
    unsigned char result[sizeof host_data];
    upload_pattern(transfer, queue.commands, &buffer.allocation, 5);
    vkpool_readback readback = read_back(transfer, queue.commands, &buffer, result);
    submit_current_value(&queue);
    assert_int_equal(vkpool_poll_readback(transfer, readback), VK_NOT_READY);
    execute_current_value(&queue);
    assert_success(vkpool_trim(fixture.pool)); /* its staging memory must survive this */
    assert_success(vkpool_poll_readback(transfer, readback));
    assert_true(matches_pattern(result, sizeof result, 5));

    VkCommandBuffer commands = sim_begin_commands(fixture.sim);
    assert_invalid_usage(vkpool_upload_buffer(transfer, commands,
                                              &(vkpool_buffer_region){.allocation = &buffer.allocation},
                                              result, 4),
                         "current value (1) has completed");
    assert_invalid_usage(vkpool_transfer_begin_frame(transfer, 2, 1), "vkpool_advance_timeline");
    assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
    vkpool_destroy_transfer(transfer);
    destroy_test_queue(&queue);
}

static void a_cancelled_readback_is_not_written_and_a_discarded_one_is_logged(void **)
{
    fixture_open_with_frames((fixture_desc){.frame_lag = 1});
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){});
    vkpool_buffer buffer = create_copy_buffer(sizeof host_data, VKPOOL_ACCESS_GPU);
    unsigned char results[3][sizeof host_data] = {};
    upload_pattern(transfer, fixture.commands, &buffer.allocation, 5);
    read_back(transfer, fixture.commands, &buffer, results[0]);
    vkpool_readback cancelled = read_back(transfer, fixture.commands, &buffer, results[1]);
    assert_success(vkpool_cancel_readback(transfer, results[1]));
    complete_current_frame();
    assert_success(vkpool_poll_readback(transfer, cancelled));
    assert_true(matches_pattern(results[0], sizeof host_data, 5));
    assert_zeroed(results[1], sizeof host_data);

    read_back(transfer, fixture.commands, &buffer, results[2]);
    complete_current_frame();
    vkpool_destroy_transfer(transfer);
    assert_non_null(strstr(get_last_warning(), "4096 bytes of completed readbacks are discarded"));
    assert_zeroed(results[2], sizeof host_data);
    assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
}

static void a_small_upload_after_a_large_one_adds_little_staging_memory(void **)
{
    fixture_open_with_frames((fixture_desc){.frame_lag = 2});
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){});
    vkpool_buffer buffer = create_copy_buffer(100 * MIB, VKPOOL_ACCESS_GPU);
    vkpool_buffer_region region = {.allocation = &buffer.allocation};
    void *data = calloc(100, MIB);
    assert_success(vkpool_upload_buffer(transfer, fixture.commands, &region, data, 100 * MIB));
    assert_success(vkpool_upload_buffer(transfer, fixture.commands, &region, data, 4));
    assert_in_range(get_pool_stats().live_bytes, 200 * MIB, 201 * MIB);
    for (int i = 0; i < 100; i++)
        assert_success(vkpool_upload_buffer(transfer, fixture.commands, &region, data, 100 * KIB));
    assert_in_range(get_pool_stats().live_bytes, 209 * MIB, 220 * MIB);
    assert_true(get_pool_stats().allocation_count <= 10);
    free(data);
    assert_success(vkpool_free_later(fixture.pool, &buffer.allocation));
}

static vkpool_ring *create_uniform_ring(vkpool_ring_desc desc)
{
    desc.usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
    vkpool_ring *ring;
    assert_success(vkpool_create_ring(fixture.pool, &desc, &ring));
    return ring;
}

static void a_ring_on_a_semaphore_reuses_exactly_the_values_that_have_completed(void **)
{
    constexpr uint64_t LAG = 40;
    fixture_open_with_semaphores((fixture_desc){});
    test_queue queue = create_test_queue(SIM_FAMILY_COMPUTE);
    vkpool_ring *ring =
        create_uniform_ring((vkpool_ring_desc){.min_bytes = LAG * KIB, .timeline = queue.timeline});
    vkpool_ring_slice slices[LAG];
    for (uint64_t value = 1; value <= 10 * LAG; value++) {
        vkpool_ring_slice *slice = &slices[value % LAG];
        if (value > LAG) {
            assert_true(matches_pattern(slice->mapped, KIB, value - LAG));
            assert_true(sim_wait_semaphore(fixture.sim, queue.semaphore, value - LAG));
        }
        assert_success(vkpool_ring_alloc(ring, KIB, 0, slice));
        fill_pattern(slice->mapped, KIB, value);
        submit_current_value(&queue);
        begin_next_value(&queue);
    }
    assert_int_equal(get_pool_stats().peak_live_bytes, LAG * KIB);

    execute_current_value(&queue);
    assert_success(vkpool_trim(fixture.pool));
    assert_invalid_usage(vkpool_ring_alloc(ring, 16, 0, slices), "has completed");
    vkpool_destroy_ring(ring);
    destroy_test_queue(&queue);
}

static void a_descriptor_range_from_any_slice_lies_inside_the_buffer(void **)
{
    fixture_open_with_frames((fixture_desc){.frame_lag = 2});
    vkpool_ring *ring =
        create_uniform_ring((vkpool_ring_desc){.min_bytes = 4 * KIB, .descriptor_range = 1000});
    for (int i = 1; i <= 2000; i++) {
        vkpool_ring_slice slice;
        assert_success(vkpool_ring_alloc(ring, 64, 0, &slice));
        assert_non_null(sim_get_buffer_bytes(fixture.sim, slice.buffer, slice.offset, 1000));
        if (i % 100 == 0)
            advance_frame();
    }
}

static void an_arena_is_not_reset_under_a_ring(void **)
{
    fixture_open_with_frames((fixture_desc){.frame_lag = 1});
    vkpool_alloc_options options = {};
    assert_success(vkpool_create_arena(fixture.pool, &(vkpool_arena_desc){.access = VKPOOL_ACCESS_DYNAMIC},
                                       &options.arena));
    vkpool_ring *ring = create_uniform_ring((vkpool_ring_desc){.options = &options});
    vkpool_ring_slice first;
    vkpool_ring_slice second;
    assert_success(vkpool_ring_alloc(ring, 64, 0, &first));
    assert_invalid_usage(vkpool_reset_arena(fixture.pool, options.arena), "ring");
    assert_invalid_usage(vkpool_destroy_arena(fixture.pool, options.arena), "ring");

    /* Once the ring is idle, it gives its buffer up. */
    complete_current_frame();
    assert_success(vkpool_reset_arena(fixture.pool, options.arena));
    assert_success(vkpool_ring_alloc(ring, 64, 0, &second));
    assert_int_not_equal(second.buffer_id, first.buffer_id);
    assert_true(is_buffer_alive(second.buffer));
}

static void a_destroyed_ring_or_transfer_is_rejected(void **)
{
    fixture_open_with_frames((fixture_desc){.frame_lag = 1});
    vkpool_ring *ring = create_uniform_ring((vkpool_ring_desc){});
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){.own_clock = VK_TRUE});
    vkpool_ring_slice slice;
    assert_success(vkpool_ring_alloc(ring, 64, 0, &slice));
    vkpool_destroy_ring(ring);
    vkpool_destroy_transfer(transfer);
    assert_ptr_not_equal(create_uniform_ring((vkpool_ring_desc){}), ring);

    assert_invalid_usage(vkpool_ring_alloc(ring, 64, 0, &slice), "has been destroyed");
    vkpool_destroy_ring(ring);
    assert_error_logged("has been destroyed");
    assert_invalid_usage(vkpool_transfer_begin_frame(transfer, 1, 0), "has been destroyed");
    assert_invalid_usage(vkpool_poll_readback(transfer, (vkpool_readback){}), "has been destroyed");
    assert_invalid_usage(
        vkpool_upload_buffer(transfer, fixture.commands, &(vkpool_buffer_region){}, host_data, 4),
        "has been destroyed");
    vkpool_destroy_transfer(transfer);
    assert_error_logged("has been destroyed");

    /* The tombstones take bounded memory. */
    uint64_t live_bytes[2];
    for (size_t round = 0; round < 2; round++) {
        for (int i = 0; i < 500; i++)
            vkpool_destroy_ring(create_uniform_ring((vkpool_ring_desc){}));
        live_bytes[round] = sim_host_get_counters(fixture.host).live_bytes;
    }
    assert_int_equal(live_bytes[1], live_bytes[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(a_deferred_free_waits_for_the_batches_of_every_loader),
        TEST_CASE(a_destroy_waits_for_a_copy_that_a_semaphore_shows_unfinished),
        TEST_CASE(a_destroy_after_waiting_for_the_device_releases_at_once),
        TEST_CASE(an_arena_can_be_reset_and_destroyed_during_a_copy_on_a_semaphore),
        TEST_CASE(a_sleeping_loader_releases_its_staging_memory),
        TEST_CASE(a_readback_on_a_semaphore_arrives_without_frames),
        TEST_CASE(a_cancelled_readback_is_not_written_and_a_discarded_one_is_logged),
        TEST_CASE(a_small_upload_after_a_large_one_adds_little_staging_memory),
        TEST_CASE(a_ring_on_a_semaphore_reuses_exactly_the_values_that_have_completed),
        TEST_CASE(a_descriptor_range_from_any_slice_lies_inside_the_buffer),
        TEST_CASE(an_arena_is_not_reset_under_a_ring),
        TEST_CASE(a_destroyed_ring_or_transfer_is_rejected),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
