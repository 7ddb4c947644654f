/* The frame timeline and deferred frees. */
#include "support/fixture_frames.h"
#include "support/pattern.h"
#include "support/resource_helpers.h"
#include "support/rng.h"

#include <vkpool/slice.h>

static void decreasing_frame_numbers_are_rejected(void **)
{
    fixture_open((fixture_desc){.sim.contents = true});
    assert_invalid_usage(vkpool_begin_frame(fixture.pool, 0, 0), "frame");
    assert_success(vkpool_begin_frame(fixture.pool, 10, 5));
    assert_invalid_usage(vkpool_begin_frame(fixture.pool, 9, 5), "9");
    assert_invalid_usage(vkpool_begin_frame(fixture.pool, 11, 4), "4");
    assert_invalid_usage(vkpool_begin_frame(fixture.pool, 11, 11), "11");
    assert_success(vkpool_begin_frame(fixture.pool, 10, 5));
    assert_success(vkpool_begin_frame(fixture.pool, 10, 9));
    assert_success(vkpool_begin_frame(fixture.pool, UINT64_MAX, 9));
    fixture_close();
}

static void a_deferred_free_requires_a_frame(void **)
{
    fixture_open((fixture_desc){.sim.contents = true});
    vkpool_allocation allocation = allocate_memory(100, 256, VKPOOL_KIND_UNKNOWN);
    assert_invalid_usage(vkpool_free_later(fixture.pool, &allocation), "vkpool_begin_frame");
    assert_success(vkpool_free(fixture.pool, &allocation));
    fixture_close();
}

static void a_deferred_free_invalidates_the_id_at_once_and_frees_when_its_frame_completes(void **)
{
    fixture_open_with_frames((fixture_desc){.frame_lag = 3});
    vkpool_allocation allocation = allocate_memory(4 * KIB, 256, VKPOOL_KIND_UNKNOWN);
    assert_success(vkpool_free_later(fixture.pool, &allocation));
    assert_invalid_usage(vkpool_free_later(fixture.pool, &allocation), "id");
    assert_invalid_usage(vkpool_free(fixture.pool, &allocation), "id");
    assert_success(vkpool_free_later(fixture.pool, &(vkpool_allocation){}));

    while (fixture.completed_frame < 1) {
        assert_success(vkpool_trim(fixture.pool));
        assert_int_equal(get_pool_stats().live_bytes, 4 * KIB);
        advance_frame();
    }
    assert_int_equal(get_pool_stats().live_bytes, 0);
    fixture_close();
}

static void frame_numbers_may_jump_like_timeline_semaphore_values(void **)
{
    fixture_open((fixture_desc){.sim.contents = true});
    const uint64_t step = UINT64_C(1) << 40;
    for (uint64_t i = 1; i <= 100; i++) {
        assert_success(vkpool_begin_frame(fixture.pool, i * step, 0));
        vkpool_allocation allocation = allocate_memory(KIB, 256, VKPOOL_KIND_UNKNOWN);
        assert_success(vkpool_free_later(fixture.pool, &allocation));
    }
    /* With this many frames pending, a free may be processed late, but never early. */
    for (uint64_t i = 1; i <= 100; i++) {
        assert_success(vkpool_begin_frame(fixture.pool, 101 * step, i * step - 1));
        assert_true(get_pool_stats().live_bytes >= (101 - i) * KIB);
    }
    assert_success(vkpool_begin_frame(fixture.pool, 101 * step, 100 * step));
    assert_int_equal(get_pool_stats().live_bytes, 0);
    fixture_close();
}

/* Creates one resource of each kind, uses it in the current frame, and defers its free. */
static void use_and_free_one_of_each(uint64_t seed, VkDeviceSize size)
{
    vkpool_buffer buffer = create_copy_buffer(size, VKPOOL_ACCESS_DYNAMIC);
    fill_pattern(buffer.allocation.mapped, (size_t)size, seed);
    record_pattern_check(buffer.buffer, 0, size, seed);

    vkpool_slice slice;
    vkpool_slice_desc slice_desc = {size, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, VKPOOL_ACCESS_DYNAMIC};
    assert_success(vkpool_alloc_slice(fixture.pool, &slice_desc, &slice));
    fill_pattern(slice.mapped, (size_t)size, ~seed);
    record_pattern_check(slice.buffer, slice.offset, size, ~seed);

    vkpool_image image;
    vkpool_image_desc image_desc = {
        .info = {.format = VK_FORMAT_R8_UNORM, .extent = {32, 32}, .usage = VK_IMAGE_USAGE_SAMPLED_BIT}};
    assert_success(vkpool_create_image(fixture.pool, &image_desc, &image));
    sim_cmd_use_image(fixture.commands, image.image, VK_IMAGE_LAYOUT_UNDEFINED);

    vkpool_allocation memory = allocate_memory(size, 256, VKPOOL_KIND_UNKNOWN);
    uint64_t calls = count_allocation_calls();
    assert_success(vkpool_free_later(fixture.pool, &buffer.allocation));
    assert_success(vkpool_free_later(fixture.pool, &slice.allocation));
    assert_success(vkpool_free_later(fixture.pool, &image.allocation));
    assert_success(vkpool_free_later(fixture.pool, &memory));
    assert_int_equal(count_allocation_calls(), calls);
}

static void use_and_free_across_frames(void)
{
    rng_state rng = {1};
    for (uint64_t i = 0; i < 200; i++) {
        use_and_free_one_of_each(i, 1 + random_below(&rng, 5000));
        if (i % 5 == 0)
            advance_frame();
    }
    drain_frames();
    assert_int_equal(get_pool_stats().live_bytes, 0);
    assert_int_equal(sim_get_counters(fixture.sim).live_images, 0);
}

static void nothing_is_reused_or_destroyed_before_its_frame_completes(void **)
{
    run_on_every_layout(use_and_free_across_frames);
}

static void destroying_the_pool_processes_deferred_frees_without_a_leak_report(void **)
{
    fixture_open_with_frames((fixture_desc){.frame_lag = 8});
    for (uint64_t i = 0; i < 4; i++, advance_frame())
        use_and_free_one_of_each(i, 300);
    assert_int_equal(sim_get_counters(fixture.sim).live_images, 4);
    fixture_close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(decreasing_frame_numbers_are_rejected),
        TEST_CASE(a_deferred_free_requires_a_frame),
        TEST_CASE(a_deferred_free_invalidates_the_id_at_once_and_frees_when_its_frame_completes),
        TEST_CASE(frame_numbers_may_jump_like_timeline_semaphore_values),
        TEST_CASE(nothing_is_reused_or_destroyed_before_its_frame_completes),
        TEST_CASE(destroying_the_pool_processes_deferred_frees_without_a_leak_report),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
