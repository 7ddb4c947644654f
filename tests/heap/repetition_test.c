/* Long runs: a workload that repeats stops calling the driver at a bounded peak, and memory that nothing
 * repeats on is released. */
#include "support/fixture.h"
#include "support/resource_helpers.h"
#include "support/rng.h"

#include <stdio.h>

constexpr uint32_t MAX_FRAME_LAG = 3;
constexpr uint32_t MAX_PER_FRAME = 8;

/* AddressSanitizer would spend minutes poisoning the terabytes of mapped memory that these runs free. */
#if __has_feature(address_sanitizer)
constexpr vkpool_access STAGING_ACCESS = VKPOOL_ACCESS_GPU;
#else
constexpr vkpool_access STAGING_ACCESS = VKPOOL_ACCESS_UPLOAD;
#endif

static uint64_t frame;
static VkDeviceSize live_bytes, peak_live_bytes;

static void open_device(fixture_desc desc)
{
    desc.sim.bookkeeping = true;
    fixture_open(desc);
    frame = 0;
    live_bytes = peak_live_bytes = 0;
}

/* Cycles through the test layouts whose first heap has at least 4 GiB. */
static const sim_layout *get_next_large_layout(void)
{
    static size_t index;
    for (;;) {
        index = get_test_layout(index + 1) ? index + 1 : 0;
        if (get_test_layout(index)->heaps[0].size >= 4 * GIB)
            return get_test_layout(index);
    }
}

static void run_frames(uint32_t count)
{
    for (; count; count--, frame++)
        assert_success(vkpool_begin_frame(fixture.pool, frame + 1, frame));
}

static void count_live_bytes(const vkpool_allocation *allocation)
{
    live_bytes += allocation->size;
    if (live_bytes > peak_live_bytes)
        peak_live_bytes = live_bytes;
}

static vkpool_allocation allocate_counted(VkDeviceSize size, vkpool_access access)
{
    vkpool_allocation allocation = allocate_memory_from(make_alloc_desc(size, access));
    count_live_bytes(&allocation);
    return allocation;
}

/* Ignores null allocations. */
static void free_counted(vkpool_allocation *allocations, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        live_bytes -= allocations[i].size;
        assert_success(vkpool_free(fixture.pool, &allocations[i]));
        allocations[i] = (vkpool_allocation){};
    }
}

static VkDeviceSize pick_uniform(rng_state *rng, VkDeviceSize min_bytes, VkDeviceSize max_bytes)
{
    return min_bytes + 256 * (VkDeviceSize)random_below(rng, (uint32_t)((max_bytes - min_bytes) / 256 + 1));
}

/* Each doubling of `min_bytes` is equally likely. */
static VkDeviceSize pick_log_uniform(rng_state *rng, VkDeviceSize min_bytes, VkDeviceSize max_bytes)
{
    uint32_t doubling_count = (uint32_t)(__builtin_clzll(min_bytes) - __builtin_clzll(max_bytes));
    VkDeviceSize upper_bytes = max_bytes >> random_below(rng, doubling_count);
    return pick_uniform(rng, upper_bytes / 2, upper_bytes);
}

static void assert_calls_and_peak(const char *workload, uint64_t call_count, uint64_t max_call_count,
                                  VkDeviceSize max_peak_bytes)
{
    VkDeviceSize peak_bytes = get_driver_counters().peak_bytes;
    if (call_count > max_call_count || peak_bytes > max_peak_bytes)
        fail_msg("%s: %d driver allocations (limit %d) at a peak of %d MiB (limit %d)", workload,
                 (int)call_count, (int)max_call_count, (int)(peak_bytes / MIB), (int)(max_peak_bytes / MIB));
}

/* One frame in `interval` has 0 to 3 staging buffers, which live for `frame_lag` frames. */
static void run_staging(uint64_t seed, VkDeviceSize max_bytes, uint32_t interval, uint32_t frame_lag)
{
    constexpr uint32_t FRAME_COUNT = 36000;
    constexpr uint32_t WARM_UP_FRAMES = 3000;
    open_device((fixture_desc){.sim.layout = get_next_large_layout()});
    rng_state rng = {seed};
    vkpool_allocation buffers[MAX_FRAME_LAG][3] = {};
    uint64_t warm_call_count = 0;
    while (frame < FRAME_COUNT) {
        run_frames(1);
        vkpool_allocation *current = buffers[frame % frame_lag];
        free_counted(current, 3);
        for (uint32_t i = random_below(&rng, interval) ? 0 : random_below(&rng, 4); i--;) {
            VkDeviceSize size = (seed % 2 ? pick_uniform : pick_log_uniform)(&rng, 64 * KIB, max_bytes);
            current[i] = allocate_counted(size, STAGING_ACCESS);
        }
        if (frame == WARM_UP_FRAMES)
            warm_call_count = get_driver_counters().allocate_calls;
    }
    char workload[80];
    snprintf(workload, sizeof workload, "seed %d, up to %d MiB, interval %u, lag %u", (int)seed,
             (int)(max_bytes / MIB), interval, frame_lag);
    assert_calls_and_peak(workload, get_driver_counters().allocate_calls - warm_call_count,
                          (FRAME_COUNT - WARM_UP_FRAMES) / 1000, 2 * peak_live_bytes + 16 * MIB);
    for (uint32_t i = 0; i < frame_lag; i++)
        free_counted(buffers[i], 3);
    run_frames(1000);
    assert_int_equal(get_driver_counters().held_bytes, 0);
}

static void staging_of_random_sizes_stops_calling_the_driver(void **)
{
    static const VkDeviceSize max_sizes[] = {4 * MIB, 23 * MIB, 64 * MIB};
    uint64_t seed = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(max_sizes); i++)
        for (uint32_t interval = 1; interval <= 10; interval += 9)
            for (uint32_t variant = 0; variant < 2 * MAX_FRAME_LAG; variant++)
                run_staging(++seed, max_sizes[i], interval, 1 + variant / 2);
}

static const uint32_t target_texel_bytes[] = {4, 8, 4, 8, 4};
constexpr size_t TARGET_COUNT = ARRAY_LENGTH(target_texel_bytes);

/* With `is_interleaved`, each target is freed just before its replacement is allocated. */
static void run_growing_window(uint32_t width, uint32_t height, uint32_t frame_count, bool is_interleaved,
                               uint32_t frame_lag)
{
    open_device((fixture_desc){.sim.layout = get_next_large_layout()});
    constexpr uint32_t WARM_UP_FRAMES = 12;
    uint64_t warm_call_count = 0;
    vkpool_allocation sets[MAX_FRAME_LAG][TARGET_COUNT] = {};
    while (frame < frame_count) {
        run_frames(1);
        if (frame == WARM_UP_FRAMES)
            warm_call_count = get_driver_counters().allocate_calls;
        vkpool_allocation *targets = sets[frame % frame_lag];
        free_counted(targets, is_interleaved ? 0 : TARGET_COUNT);
        for (size_t i = 0; i < TARGET_COUNT; i++) {
            free_counted(&targets[i], 1);
            targets[i] = allocate_counted((width + frame) * (height + frame) * target_texel_bytes[i],
                                          VKPOOL_ACCESS_GPU);
        }
    }
    for (uint32_t i = 0; i < frame_lag; i++)
        free_counted(sets[i], TARGET_COUNT);
    char workload[80];
    snprintf(workload, sizeof workload, "%u x %u for %u frames, lag %u%s", width, height, frame_count,
             frame_lag, is_interleaved ? ", interleaved" : "");
    assert_calls_and_peak(workload, get_driver_counters().allocate_calls - warm_call_count,
                          (frame_count - WARM_UP_FRAMES) / 10, 2 * peak_live_bytes);
}

static void a_growing_window_rarely_calls_the_driver(void **)
{
    static const uint32_t extents[][2] = {{640, 480}, {1024, 1024}, {1280, 720}, {1920, 1080}, {3840, 2160}};
    for (size_t i = 0; i < ARRAY_LENGTH(extents); i++)
        for (uint32_t frame_count = 200; frame_count <= 2000; frame_count *= 10)
            for (uint32_t variant = 0; variant < 2 * MAX_FRAME_LAG; variant++)
                run_growing_window(extents[i][0], extents[i][1], frame_count, variant % 2, 1 + variant / 2);
}

static void destroy_targets(vkpool_image *targets, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        assert_success(vkpool_destroy_image(fixture.pool, &targets[i]));
        targets[i] = (vkpool_image){};
    }
}

/* Replaces each target in turn, and returns how many got a dedicated block. */
static size_t recreate_targets(vkpool_image *targets, uint32_t side)
{
    size_t dedicated_count = 0;
    for (uint32_t i = 0; i < TARGET_COUNT; i++) {
        destroy_targets(&targets[i], 1);
        targets[i] = create_image(make_image_info(side, side + 100 * i, 0));
        dedicated_count += (targets[i].allocation.flags & VKPOOL_ALLOCATION_DEDICATED) != 0;
    }
    return dedicated_count;
}

static void repeated_recreation_overrides_a_dedicated_preference_but_no_requirement(void **)
{
    for (uint32_t variant = 0; variant < 12; variant++) {
        uint32_t side = 500 + 300 * variant, frames_between = variant % 3 * 2,
                 frame_lag = 1 + variant / 3 % 3;
        bool is_required = variant >= 9;
        open_device((fixture_desc){});
        sim_override_requirements(
            fixture.sim, &(sim_requirements){.prefers_dedicated = true, .requires_dedicated = is_required});
        vkpool_image targets[MAX_FRAME_LAG][TARGET_COUNT] = {};
        uint64_t warm_call_count = 0;
        for (uint32_t round = 0; round < 100; round++) {
            run_frames(frames_between);
            size_t dedicated_count = recreate_targets(targets[round % frame_lag], side);
            if (is_required || !round)
                assert_int_equal(dedicated_count, TARGET_COUNT);
            if (round < 20)
                warm_call_count = get_driver_counters().allocate_calls;
        }
        if (!is_required)
            assert_int_equal(get_driver_counters().allocate_calls, warm_call_count);
        for (uint32_t i = 0; i < frame_lag; i++)
            destroy_targets(targets[i], TARGET_COUNT);
    }
}

static void occasional_recreation_keeps_a_dedicated_preference(void **)
{
    open_device((fixture_desc){});
    sim_override_requirements(fixture.sim, &(sim_requirements){.prefers_dedicated = true});
    vkpool_image targets[TARGET_COUNT] = {};
    for (uint32_t round = 0; round < 10; round++) {
        run_frames(300);
        assert_int_equal(recreate_targets(targets, 1000 + round), TARGET_COUNT);
    }
    destroy_targets(targets, TARGET_COUNT);
}

static void the_free_that_exceeds_max_idle_bytes_releases_its_block(void **)
{
    static vkpool_allocation buffers[6000];
    static const VkDeviceSize limits[] = {0, 1, 40 * MIB, 2 * GIB};
    static const size_t counts[] = {6, 24, 100, 6000};
    for (size_t i = 0; i < ARRAY_LENGTH(limits) * ARRAY_LENGTH(counts); i++) {
        VkDeviceSize limit = limits[i / ARRAY_LENGTH(counts)];
        size_t count = counts[i % ARRAY_LENGTH(counts)];
        open_device((fixture_desc){.pool.settings = &(vkpool_settings){.max_idle_bytes = limit}});
        for (size_t k = 0; k < count; k++)
            buffers[k] =
                allocate_counted(6000 * MIB / count, k % 4 ? VKPOOL_ACCESS_GPU : VKPOOL_ACCESS_UPLOAD);
        free_counted(buffers, count);
        VkDeviceSize expected_max_bytes = limit ? limit : 256 * MIB;
        assert_in_range(get_driver_counters().held_bytes, limit > GIB ? limit - 1000 * MIB : 0,
                        expected_max_bytes);
    }
}

static void small_repetitions_do_not_exempt_a_large_burst_from_max_idle_bytes(void **)
{
    open_device((fixture_desc){});
    vkpool_allocation buffers[6];
    for (uint32_t i = 0; i < 100; i++) {
        buffers[0] = allocate_counted((10 + i) * MIB, VKPOOL_ACCESS_GPU);
        free_counted(buffers, 1);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(buffers); i++)
        buffers[i] = allocate_counted(1000 * MIB, VKPOOL_ACCESS_GPU);
    free_counted(buffers, ARRAY_LENGTH(buffers));
    assert_true(get_driver_counters().held_bytes <= 512 * MIB);
}

static void buffers_that_change_size_settle_below_one_and_a_half_times_their_peak(void **)
{
    for (uint64_t seed = 1; seed <= 48; seed++) {
        open_device((fixture_desc){.sim.layout = get_next_large_layout()});
        rng_state rng = {seed};
        bool is_interleaved = seed & 1, has_frames = seed & 2, is_ascending = seed % 3 == 0;
        VkDeviceSize unit = MIB * (1 + seed % 5) / 4;
        vkpool_allocation buffers[3] = {};
        uint64_t warm_call_count = 0;
        for (uint32_t step = 0; step < 400; step++) {
            run_frames(has_frames);
            free_counted(buffers, is_interleaved ? 0 : 3);
            for (uint32_t i = 0; i < 3; i++) {
                VkDeviceSize size = is_ascending ? (125 + (5 * step + 60 * i) % 196) * unit
                                                 : pick_uniform(&rng, 125 * unit, 320 * unit);
                free_counted(&buffers[i], 1);
                buffers[i] = allocate_counted(size, VKPOOL_ACCESS_GPU);
            }
            if (step < 200)
                warm_call_count = get_driver_counters().allocate_calls;
        }
        free_counted(buffers, 3);
        char workload[32];
        snprintf(workload, sizeof workload, "seed %d", (int)seed);
        assert_calls_and_peak(workload, get_driver_counters().allocate_calls - warm_call_count, 4,
                              peak_live_bytes + peak_live_bytes / 2);
    }
}

/* The scratch memory is `part_count` buffers, and `keep_index` of them precede the one that is kept. */
static void run_scratch_steps(VkDeviceSize unit, uint32_t part_count, uint32_t keep_index, uint64_t seed)
{
    sim_layout layout = *sim_layout_default();
    layout.heaps[VRAM_HEAP].size = 1024 * unit;
    open_device((fixture_desc){.sim.layout = &layout});
    rng_state rng = {seed};
    vkpool_allocation resident[10], kept[40], scratch[MAX_PER_FRAME];
    for (size_t i = 0; i < ARRAY_LENGTH(resident); i++)
        resident[i] = allocate_counted(40 * unit, VKPOOL_ACCESS_GPU);
    for (size_t step = 0; step < ARRAY_LENGTH(kept); step++) {
        VkDeviceSize scratch_bytes = seed ? pick_uniform(&rng, 300 * unit, 500 * unit) : 500 * unit;
        for (uint32_t i = 0; i < part_count; i++) {
            scratch[i] = allocate_counted(scratch_bytes / part_count, VKPOOL_ACCESS_GPU);
            assert_int_equal(scratch[i].flags, 0);
            if (i + 1 == keep_index)
                kept[step] = allocate_counted(unit, VKPOOL_ACCESS_GPU);
        }
        free_counted(scratch, part_count);
        if (!keep_index)
            kept[step] = allocate_counted(unit, VKPOOL_ACCESS_GPU);
        assert_int_equal(kept[step].flags, 0);
    }
    free_counted(resident, ARRAY_LENGTH(resident));
    free_counted(kept, ARRAY_LENGTH(kept));
}

static void a_small_allocation_does_not_pin_the_scratch_memory_of_a_full_heap(void **)
{
    for (VkDeviceSize unit = MIB; unit <= 4 * MIB; unit *= 2)
        for (uint32_t part_count = 1; part_count <= 5; part_count += 2)
            for (uint32_t keep_index = 0; keep_index < 2; keep_index++)
                for (uint64_t seed = 0; seed < 4; seed++)
                    run_scratch_steps(unit, part_count, keep_index, seed);
}

static void retained_blocks_yield_to_the_budget(void **)
{
    for (uint32_t has_frames = 0; has_frames < 2; has_frames++) {
        open_device((fixture_desc){.sim.features = SIM_MEMORY_BUDGET});
        vkpool_allocation buffers[6], resident = allocate_counted(KIB, VKPOOL_ACCESS_GPU);
        for (uint32_t round = 0; round < 10; round++) {
            run_frames(50 * has_frames);
            for (size_t i = 0; i < ARRAY_LENGTH(buffers); i++)
                buffers[i] = allocate_counted(300 * MIB, VKPOOL_ACCESS_GPU);
            free_counted(buffers, ARRAY_LENGTH(buffers));
        }
        assert_true(get_driver_counters().held_bytes >= 1800 * MIB);
        sim_set_budget(fixture.sim, VRAM_HEAP, 2 * GIB, GIB);
        run_frames(has_frames);
        for (uint32_t i = 0; i < 1024 && !has_frames; i++) {
            buffers[0] = allocate_counted(KIB, VKPOOL_ACCESS_GPU);
            free_counted(buffers, 1);
        }
        assert_in_range(get_driver_counters().held_bytes, 700 * MIB, GIB);
        free_counted(&resident, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(staging_of_random_sizes_stops_calling_the_driver),
        TEST_CASE(a_growing_window_rarely_calls_the_driver),
        TEST_CASE(repeated_recreation_overrides_a_dedicated_preference_but_no_requirement),
        TEST_CASE(occasional_recreation_keeps_a_dedicated_preference),
        TEST_CASE(the_free_that_exceeds_max_idle_bytes_releases_its_block),
        TEST_CASE(small_repetitions_do_not_exempt_a_large_burst_from_max_idle_bytes),
        TEST_CASE(buffers_that_change_size_settle_below_one_and_a_half_times_their_peak),
        TEST_CASE(a_small_allocation_does_not_pin_the_scratch_memory_of_a_full_heap),
        TEST_CASE(retained_blocks_yield_to_the_budget),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
