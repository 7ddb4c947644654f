/* on_pressure, called while a ring or a transfer grows, changes what that call had read. */
#include "support/fixture_frames.h"
#include "support/pattern.h"
#include "support/resource_helpers.h"

#include <vkpool/ring.h>

static void (*pressure_action)(void);
static unsigned pressure_count;
static vkpool_ring *ring;
static vkpool_transfer *transfer;
static vkpool_buffer target;
static unsigned char host_data[MIB];

static void set_heap_limits(VkDeviceSize limit_bytes)
{
    for (uint32_t heap = VRAM_HEAP; heap <= BAR_HEAP; heap++)
        sim_set_heap_limit(fixture.sim, heap, limit_bytes);
}

static VkBool32 run_pressure_action(void *, vkpool *, const vkpool_shortage *)
{
    pressure_count++;
    set_heap_limits(UINT64_MAX);
    pressure_action();
    return VK_TRUE;
}

/* The next block allocation calls `action`, and then succeeds. */
static void open_with_full_heaps(void (*action)(void))
{
    fixture_open_with_frames(
        (fixture_desc){.pool = {.min_block_bytes = 256 * KIB,
                                .settings = &(vkpool_settings){.on_pressure = run_pressure_action}}});
    assert_success(vkpool_create_ring(
        fixture.pool, &(vkpool_ring_desc){.usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT}, &ring));
    transfer = create_transfer((vkpool_transfer_desc){.max_staging_bytes = 2 * MIB});
    target = create_copy_buffer(sizeof host_data, VKPOOL_ACCESS_GPU);
    pressure_action = action;
    pressure_count = 0;
    set_heap_limits(0);
}

static VkResult upload_to_target(VkCommandBuffer commands, size_t bytes, VkDeviceSize *progress)
{
    vkpool_buffer_region region = {.allocation = &target.allocation, .progress = progress};
    return vkpool_upload_buffer(transfer, commands, &region, host_data, bytes);
}

static void destroy_target(void)
{
    assert_success(vkpool_destroy_buffer(fixture.pool, &target));
}

static void an_upload_whose_target_is_destroyed_fails_and_records_nothing(void **)
{
    open_with_full_heaps(destroy_target);
    assert_invalid_usage(upload_to_target(fixture.commands, KIB, nullptr), "was freed during this call");
    assert_int_equal(pressure_count, 1);
    assert_int_equal(sim_get_counters(fixture.sim).recorded_commands, 0);
}

static void an_upload_that_has_recorded_a_chunk_does_not_call_on_pressure(void **)
{
    open_with_full_heaps(destroy_target);
    set_heap_limits(UINT64_MAX);
    assert_success(upload_to_target(fixture.commands, 4, nullptr));
    set_heap_limits(0);
    VkDeviceSize progress = 0;
    assert_int_equal(upload_to_target(fixture.commands, sizeof host_data, &progress), VK_INCOMPLETE);
    assert_true(progress > 0);
    assert_int_equal(pressure_count, 0);
    assert_success(vkpool_free_later(fixture.pool, &target.allocation));
}

static void a_ring_that_grows_while_a_frame_begins_returns_distinct_slices(void **)
{
    open_with_full_heaps(drain_frames);
    vkpool_ring_slice slices[2];
    for (size_t i = 0; i < 2; i++) {
        assert_success(vkpool_ring_alloc(ring, KIB, 0, &slices[i]));
        fill_pattern(slices[i].mapped, KIB, i);
    }
    assert_int_equal(pressure_count, 1);
    assert_true(matches_pattern(slices[0].mapped, KIB, 0));
    destroy_target();
}

static void staging_that_grows_while_a_frame_begins_belongs_to_the_new_frame(void **)
{
    open_with_full_heaps(drain_frames);
    VkCommandBuffer commands = sim_begin_commands(fixture.sim);
    fill_pattern(host_data, KIB, 1);
    assert_success(upload_to_target(commands, KIB, nullptr));
    assert_int_equal(pressure_count, 1);
    fill_pattern(host_data, KIB, 2);
    assert_success(vkpool_upload_buffer(
        transfer, commands, &(vkpool_buffer_region){.allocation = &target.allocation, .offset = KIB},
        host_data, KIB));
    sim_submit(commands, fixture.frame);
    drain_frames();
    assert_true(matches_pattern(sim_get_buffer_bytes(fixture.sim, target.buffer, 0, KIB), KIB, 1));
    destroy_target();
}

static void reenter_ring(void)
{
    assert_invalid_usage(vkpool_ring_alloc(ring, KIB, 0, &(vkpool_ring_slice){}), "on_pressure");
    vkpool_destroy_ring(ring);
    assert_error_logged("on_pressure");
}

static void reenter_transfer(void)
{
    assert_invalid_usage(upload_to_target(fixture.commands, 4, nullptr), "on_pressure");
    vkpool_destroy_transfer(transfer);
    assert_error_logged("on_pressure");
}

static void the_ring_or_transfer_that_is_growing_cannot_be_used_or_destroyed(void **)
{
    open_with_full_heaps(reenter_ring);
    assert_success(vkpool_ring_alloc(ring, KIB, 0, &(vkpool_ring_slice){}));
    assert_int_equal(pressure_count, 1);
    destroy_target();

    open_with_full_heaps(reenter_transfer);
    assert_success(upload_to_target(fixture.commands, KIB, nullptr));
    assert_int_equal(pressure_count, 1);
    assert_success(vkpool_free_later(fixture.pool, &target.allocation));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(an_upload_whose_target_is_destroyed_fails_and_records_nothing),
        TEST_CASE(an_upload_that_has_recorded_a_chunk_does_not_call_on_pressure),
        TEST_CASE(a_ring_that_grows_while_a_frame_begins_returns_distinct_slices),
        TEST_CASE(staging_that_grows_while_a_frame_begins_belongs_to_the_new_frame),
        TEST_CASE(the_ring_or_transfer_that_is_growing_cannot_be_used_or_destroyed),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
