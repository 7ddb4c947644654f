/* Rings: the contents that the GPU reads, growth and shrinking. */
#include "support/fixture_frames.h"
#include "support/pattern.h"
#include "support/resource_helpers.h"
#include "support/rng.h"

#include <vkpool/arena.h>
#include <vkpool/ring.h>

constexpr VkBufferUsageFlags UNIFORM = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;

static const vkpool_alloc_options manual_flush = {.flags = VKPOOL_ALLOC_MANUAL_FLUSH};
/* On this layout manual_flush selects non-coherent memory, with a nonCoherentAtomSize of 256. */
static const char NON_COHERENT_LAYOUT[] = "amd-radeon-pro-580x-moltenvk";

static vkpool_ring *create_ring(vkpool_ring_desc desc)
{
    vkpool_ring *ring;
    assert_success(vkpool_create_ring(fixture.pool, &desc, &ring));
    return ring;
}

/* Allocates a slice, fills it with a pattern, and records a check of that pattern. */
static vkpool_ring_slice push_slice(vkpool_ring *ring, VkDeviceSize size, VkDeviceSize stride)
{
    static uint64_t seed;
    vkpool_ring_slice slice;
    assert_success(vkpool_ring_alloc(ring, size, stride, &slice));
    fill_pattern(slice.mapped, (size_t)size, ++seed);
    record_pattern_check(slice.buffer, slice.offset, size, seed);
    return slice;
}

static void push_frames(vkpool_ring *ring, unsigned frames, VkDeviceSize size)
{
    while (frames--) {
        push_slice(ring, size, 0);
        advance_frame();
    }
}

static void stream_with_spikes(void)
{
    static const VkDeviceSize strides[] = {0, 0, 4, 12, 20, 512};
    vkpool_ring *rings[] = {
        create_ring((vkpool_ring_desc){UNIFORM, 1000}),
        create_ring((vkpool_ring_desc){VK_BUFFER_USAGE_VERTEX_BUFFER_BIT, 3000, "vertices", &manual_flush}),
    };
    rng_state rng = {fixture.frame_lag};
    for (unsigned frame = 0; frame < 260; frame++) {
        for (uint32_t n = random_below(&rng, frame % 200 == 30 ? 500 : 12); n; n--) {
            uint32_t ring_index = random_below(&rng, 2);
            VkDeviceSize stride = strides[random_below(&rng, ARRAY_LENGTH(strides))];
            vkpool_ring_slice slice = push_slice(rings[ring_index], 1 + random_below(&rng, 700), stride);
            assert_int_equal(slice.offset % (ring_index ? 4 : fixture.limits->uniform_alignment), 0);
            assert_int_equal(stride ? slice.offset % stride : 0, 0);
            assert_int_equal(slice.address, 0);
        }
        if (frame % 50 == 0)
            assert_success(vkpool_trim(fixture.pool));
        assert_success(vkpool_flush_rings(fixture.pool));
        advance_frame();
    }
    vkpool_destroy_ring(rings[0]);
    vkpool_destroy_ring(rings[1]);
    drain_frames();
    assert_int_equal(get_pool_stats().live_bytes, 0);
}

static void the_gpu_sees_every_slice_as_it_was_written(void **)
{
    run_on_every_layout(stream_with_spikes);
}

static void a_very_long_lag_overwrites_nothing_and_stays_bounded(void **)
{
    fixture_open_with_frames((fixture_desc){.frame_lag = 50});
    push_frames(create_ring((vkpool_ring_desc){UNIFORM, KIB}), 1000, KIB);
    assert_in_range(get_pool_stats().live_bytes, 51 * KIB, 256 * KIB);
    fixture_close();
}

static void stream_steadily(void)
{
    vkpool_ring *ring = create_ring((vkpool_ring_desc){UNIFORM, .options = &manual_flush});
    rng_state rng = {3};
    uint64_t calls = 0, buffer_id = 0;
    for (unsigned frame = 0; frame < 400; frame++) {
        vkpool_ring_slice slice;
        for (uint32_t n = 0; n < 1000; n++)
            assert_success(vkpool_ring_alloc(ring, 200 + random_below(&rng, 56), 256, &slice));
        if (frame <= 50) {
            calls = count_allocation_calls();
            buffer_id = slice.buffer_id;
        }
        assert_int_equal(slice.buffer_id, buffer_id);
        advance_frame();
    }
    assert_int_equal(count_allocation_calls(), calls);
    assert_int_equal(sim_get_counters(fixture.sim).live_buffers, 1);
}

static void a_steady_stream_stays_in_one_buffer_and_allocates_nothing(void **)
{
    run_on_every_layout(stream_steadily);
}

static void a_ring_grows_on_a_spike_and_shrinks_afterwards(void **)
{
    fixture_open_with_frames((fixture_desc){.frame_lag = 2});
    vkpool_ring *ring = create_ring((vkpool_ring_desc){UNIFORM});
    assert_int_equal(get_pool_stats().held_bytes, 0);
    uint64_t first_id = push_slice(ring, KIB, 0).buffer_id;
    assert_int_not_equal(push_slice(ring, 8 * MIB, 0).buffer_id, first_id);
    push_frames(ring, 20, KIB);
    assert_true(get_pool_stats().live_bytes >= 8 * MIB);
    push_frames(ring, 130, KIB);
    assert_int_equal(get_pool_stats().live_bytes, 256 * KIB);
    fixture_close();
}

static void repeating_spikes_stop_allocating(void **)
{
    /* With small slices between the spikes the ring would shrink; with none its idle timeout would expire. */
    for (int is_busy = 0; is_busy < 2; is_busy++) {
        fixture_open_with_frames((fixture_desc){.frame_lag = 2});
        vkpool_ring *ring = create_ring((vkpool_ring_desc){UNIFORM});
        uint64_t calls = 0;
        for (int spike = 0; spike < 12; spike++) {
            if (spike == 6)
                calls = count_allocation_calls();
            push_frames(ring, 1, 2 * MIB);
            push_frames(ring, is_busy ? 200 : 0, 100);
            advance_frames(is_busy ? 0 : 200);
        }
        assert_int_equal(count_allocation_calls(), calls);
        fixture_close();
    }
}

static void an_idle_ring_releases_its_buffers_after_a_timeout_or_on_trim(void **)
{
    fixture_open_with_frames((fixture_desc){.frame_lag = 2});
    vkpool_ring *ring = create_ring((vkpool_ring_desc){UNIFORM});
    push_frames(ring, 1, MIB);
    advance_frames(100);
    assert_int_equal(get_pool_stats().live_bytes, 0);

    push_frames(ring, 1, MIB);
    assert_success(vkpool_trim(fixture.pool));
    assert_int_equal(get_pool_stats().live_bytes, MIB);
    drain_frames();
    assert_success(vkpool_trim(fixture.pool));
    assert_int_equal(sim_get_held_bytes(fixture.sim), 0);
    push_slice(ring, 100, 0);
    fixture_close();
}

static void open_with_one_heap_of(VkDeviceSize bytes)
{
    fixture_open_with_frames((fixture_desc){.sim.layout = sim_layout_find("swiftshader"), .frame_lag = 2});
    sim_set_heap_limit(fixture.sim, 0, bytes);
}

static void an_idle_ring_releases_its_buffers_under_pressure(void **)
{
    open_with_one_heap_of(20 * MIB);
    push_slice(create_ring((vkpool_ring_desc){UNIFORM}), 12 * MIB, 0);
    drain_frames();
    vkpool_buffer buffer = create_copy_buffer(16 * MIB, VKPOOL_ACCESS_GPU);
    assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
    fixture_close();
}

static void a_ring_that_cannot_double_uses_the_remaining_memory_and_recovers(void **)
{
    open_with_one_heap_of(14 * MIB);
    vkpool_ring *ring = create_ring((vkpool_ring_desc){UNIFORM, 8 * MIB});
    for (int i = 0; i < 14; i++)
        push_slice(ring, MIB, 0);
    vkpool_ring_slice slice = {.offset = 1};
    assert_int_equal(vkpool_ring_alloc(ring, MIB, 0, &slice), VK_ERROR_OUT_OF_DEVICE_MEMORY);
    assert_int_equal(slice.offset, 0);
    drain_frames();
    push_frames(ring, 10, 2 * MIB);
    fixture_close();
}

static void a_ring_slice_has_an_aligned_address(void **)
{
    fixture_open_with_frames((fixture_desc){.sim.features = SIM_DEVICE_ADDRESS});
    vkpool_alloc_options options = {.min_alignment = 2048};
    vkpool_buffer neighbor = create_copy_buffer(16, VKPOOL_ACCESS_DYNAMIC);
    vkpool_ring *ring =
        create_ring((vkpool_ring_desc){VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT, .options = &options});
    vkpool_ring_slice a = push_slice(ring, 10, 0), b = push_slice(ring, 10, 0);
    assert_int_not_equal(a.address, 0);
    assert_int_equal(a.address % 2048, 0);
    assert_int_equal(b.address, a.address + 2048);
    assert_success(vkpool_destroy_buffer(fixture.pool, &neighbor));
    fixture_close();
}

static uint64_t flush_and_count_calls(void)
{
    uint64_t before = sim_get_counters(fixture.sim).flush_calls;
    assert_success(vkpool_flush_rings(fixture.pool));
    return sim_get_counters(fixture.sim).flush_calls - before;
}

static void one_driver_call_flushes_every_ring_and_default_rings_need_none(void **)
{
    fixture_open_with_frames(
        (fixture_desc){.sim.layout = sim_layout_find(NON_COHERENT_LAYOUT), .frame_lag = 2});
    create_transfer((vkpool_transfer_desc){});
    push_slice(create_ring((vkpool_ring_desc){UNIFORM}), 100, 0);
    assert_int_equal(flush_and_count_calls(), 0);

    for (int i = 0; i < 32; i++)
        push_slice(create_ring((vkpool_ring_desc){UNIFORM, KIB, .options = &manual_flush}), 100, 0);
    assert_int_equal(flush_and_count_calls(), 1);
    advance_frame();
    assert_int_equal(flush_and_count_calls(), 0);

    for (int i = 0; i < 300; i++)
        push_slice(create_ring((vkpool_ring_desc){UNIFORM, KIB, .options = &manual_flush}), 100, 0);
    assert_int_not_equal(flush_and_count_calls(), 0);
    fixture_close();
}

static void a_flush_covers_late_writes_and_a_frame_that_was_left_unflushed(void **)
{
    fixture_open_with_frames(
        (fixture_desc){.sim.layout = sim_layout_find(NON_COHERENT_LAYOUT), .frame_lag = 2});
    vkpool_ring *ring = create_ring((vkpool_ring_desc){UNIFORM, .options = &manual_flush});
    push_slice(ring, 300, 0);
    advance_frame();

    vkpool_ring_slice late;
    assert_success(vkpool_ring_alloc(ring, 300, 0, &late));
    assert_int_equal(flush_and_count_calls(), 1);
    fill_pattern(late.mapped, 300, 7);
    record_pattern_check(late.buffer, late.offset, 300, 7);
    assert_int_equal(flush_and_count_calls(), 1);
    fixture_close();
}

static void complete_timeline_and_trim(void *timeline, sim_call)
{
    assert_success(vkpool_advance_timeline(fixture.pool, *(vkpool_timeline *)timeline, 2, 1));
    assert_success(vkpool_trim(fixture.pool));
}

/* The hook stands for another thread, which owns the ring's timeline. */
static void a_buffer_is_not_released_while_it_is_being_flushed(void **)
{
    fixture_open_with_frames((fixture_desc){.sim.layout = sim_layout_find(NON_COHERENT_LAYOUT)});
    vkpool_timeline timeline;
    assert_success(vkpool_create_timeline(fixture.pool, nullptr, &timeline));
    assert_success(vkpool_advance_timeline(fixture.pool, timeline, 1, 0));
    vkpool_ring *ring =
        create_ring((vkpool_ring_desc){UNIFORM, .options = &manual_flush, .timeline = timeline});
    vkpool_ring_slice slice;
    assert_success(vkpool_ring_alloc(ring, 300, 0, &slice));

    sim_set_hook(fixture.sim, SIM_CALL_FLUSH, complete_timeline_and_trim, &timeline);
    assert_int_equal(flush_and_count_calls(), 1);
    assert_int_not_equal(get_pool_stats().held_bytes, 0);
    assert_success(vkpool_trim(fixture.pool));
    assert_int_equal(get_pool_stats().held_bytes, 0);
    fixture_close();
}

static void no_two_frames_share_an_atom_of_non_coherent_memory(void **)
{
    fixture_open_with_frames(
        (fixture_desc){.sim.layout = sim_layout_find(NON_COHERENT_LAYOUT), .frame_lag = 2});
    vkpool_ring *ring =
        create_ring((vkpool_ring_desc){VK_BUFFER_USAGE_INDEX_BUFFER_BIT, 1000, nullptr, &manual_flush});
    for (int frame = 0; frame < 20; frame++, advance_frame()) {
        assert_int_equal(push_slice(ring, 20, 0).offset % fixture.limits->atom_bytes, 0);
        assert_int_not_equal(push_slice(ring, 20, 0).offset % fixture.limits->atom_bytes, 0);
        assert_int_equal(flush_and_count_calls(), 1);
    }
    fixture_close();
}

static void invalid_ring_calls_are_rejected_by_argument_name(void **)
{
    fixture_open((fixture_desc){.sim.contents = true});
    vkpool_ring *ring;
    assert_invalid_usage(vkpool_create_ring(fixture.pool, nullptr, &ring), "NULL");
    assert_invalid_usage(vkpool_create_ring(fixture.pool, &(vkpool_ring_desc){}, &ring), "usage");
    assert_invalid_usage(vkpool_create_ring(fixture.pool, &(vkpool_ring_desc){UNIFORM, UINT64_MAX}, &ring),
                         "min_bytes");
    vkpool_alloc_options options = {.flags = VKPOOL_ALLOC_NO_BIND};
    assert_invalid_usage(
        vkpool_create_ring(fixture.pool, &(vkpool_ring_desc){UNIFORM, .options = &options}, &ring),
        "NO_BIND");
    options = (vkpool_alloc_options){.min_alignment = 48};
    assert_invalid_usage(
        vkpool_create_ring(fixture.pool, &(vkpool_ring_desc){UNIFORM, .options = &options}, &ring),
        "min_alignment (48)");
    assert_null(ring);
    vkpool_destroy_ring(nullptr);

    ring = create_ring((vkpool_ring_desc){UNIFORM});
    vkpool_ring_slice slice;
    assert_invalid_usage(vkpool_ring_alloc(ring, 16, 0, &slice), "vkpool_begin_frame");
    advance_frame();
    push_slice(ring, 16, 0);
    assert_invalid_usage(vkpool_ring_alloc(ring, 16, 0, nullptr), "NULL");
    assert_invalid_usage(vkpool_ring_alloc(ring, 0, 0, &slice), "size (0)");
    assert_invalid_usage(vkpool_ring_alloc(ring, VK_WHOLE_SIZE, 0, &slice), "size");
    assert_invalid_usage(vkpool_ring_alloc(ring, 16, UINT64_MAX, &slice), "stride");
    assert_invalid_usage(vkpool_ring_alloc(ring, 16, UINT64_C(1) << 63, &slice), "stride");
    assert_null(slice.mapped);
    assert_int_equal(vkpool_ring_alloc(nullptr, 16, 0, &slice), VK_ERROR_VALIDATION_FAILED_EXT);
    assert_int_equal(vkpool_flush_rings(nullptr), VK_ERROR_VALIDATION_FAILED_EXT);

    assert_success(vkpool_create_arena(fixture.pool, &(vkpool_arena_desc){}, &options.arena));
    options.min_alignment = 0;
    ring = create_ring((vkpool_ring_desc){UNIFORM, .name = "hud", .options = &options});
    assert_invalid_usage(vkpool_ring_alloc(ring, 16, 0, &slice),
                         "options.arena is not mapped; create the arena with that access (name \"hud\")");
    assert_success(vkpool_destroy_arena(fixture.pool, options.arena));
    vkpool_arena_desc on_demand = {.flags = VKPOOL_ARENA_MAP_ON_DEMAND, .access = VKPOOL_ACCESS_UPLOAD};
    assert_success(vkpool_create_arena(fixture.pool, &on_demand, &options.arena));
    ring = create_ring((vkpool_ring_desc){UNIFORM, .name = "hud", .options = &options});
    assert_invalid_usage(vkpool_ring_alloc(ring, 16, 0, &slice),
                         "select memory that is not mapped (name \"hud\")");
    assert_success(vkpool_destroy_arena(fixture.pool, options.arena));
    fixture_close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(the_gpu_sees_every_slice_as_it_was_written),
        TEST_CASE(a_very_long_lag_overwrites_nothing_and_stays_bounded),
        TEST_CASE(a_steady_stream_stays_in_one_buffer_and_allocates_nothing),
        TEST_CASE(a_ring_grows_on_a_spike_and_shrinks_afterwards),
        TEST_CASE(repeating_spikes_stop_allocating),
        TEST_CASE(an_idle_ring_releases_its_buffers_after_a_timeout_or_on_trim),
        TEST_CASE(an_idle_ring_releases_its_buffers_under_pressure),
        TEST_CASE(a_ring_that_cannot_double_uses_the_remaining_memory_and_recovers),
        TEST_CASE(a_ring_slice_has_an_aligned_address),
        TEST_CASE(one_driver_call_flushes_every_ring_and_default_rings_need_none),
        TEST_CASE(a_flush_covers_late_writes_and_a_frame_that_was_left_unflushed),
        TEST_CASE(a_buffer_is_not_released_while_it_is_being_flushed),
        TEST_CASE(no_two_frames_share_an_atom_of_non_coherent_memory),
        TEST_CASE(invalid_ring_calls_are_rejected_by_argument_name),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
