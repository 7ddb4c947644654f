/* Recording threads, a loader thread and a trimming thread on one pool. */
#include "common/thread.h"
#include "support/fixture_frames.h"
#include "support/pattern.h"
#include "support/rng.h"
#include "support/worker_checks.h"

#include <vkpool/ring.h>
#include <vkpool/slice.h>
#include <vkpool/transfer.h>

constexpr int RECORDER_COUNT = 3;
constexpr int FRAME_COUNT = 300;
constexpr int SLICE_COUNT = 40;
constexpr int BATCH_COUNT = 60;
constexpr int LAG = 3;

typedef struct {
    monitor *guard; /* guards the fields below */
    uint64_t open_frame;
    unsigned finished_count;
    bool stop;
} shared_state;

typedef struct {
    shared_state *shared;
    uint64_t seed;
    struct {
        vkpool_ring_slice slice;
        size_t size;
    } records[FRAME_COUNT + 1][SLICE_COUNT];
} recorder;

static bool is_stopped(shared_state *shared)
{
    monitor_lock(shared->guard);
    bool stop = shared->stop;
    monitor_unlock(shared->guard);
    return stop;
}

static void record_frames(void *argument)
{
    recorder *self = argument;
    shared_state *shared = self->shared;
    vkpool *pool = fixture.pool;
    vkpool_alloc_options options = {.flags = VKPOOL_ALLOC_MANUAL_FLUSH};
    vkpool_ring *ring = nullptr;
    rng_state rng = {self->seed};

    for (uint64_t frame = 1; frame <= FRAME_COUNT; frame++) {
        monitor_lock(shared->guard);
        while (shared->open_frame < frame)
            monitor_wait(shared->guard);
        monitor_unlock(shared->guard);

        if (frame % 100 == 1) {
            vkpool_destroy_ring(ring);
            vkpool_ring_desc desc = {VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, KIB, nullptr, &options};
            check_on_worker(vkpool_create_ring(pool, &desc, &ring) == VK_SUCCESS);
        }
        /* The ring is idle for 8 of every 20 frames, so that the trimming thread can free its buffers. */
        for (uint64_t i = 0; i < SLICE_COUNT && frame % 20 < 12; i++) {
            size_t size = self->records[frame][i].size = 1 + random_below(&rng, 500);
            vkpool_ring_slice *slice = &self->records[frame][i].slice;
            check_on_worker(vkpool_ring_alloc(ring, size, 0, slice) == VK_SUCCESS);
            fill_pattern(slice->mapped, size, self->seed + frame * SLICE_COUNT + i);
        }
        vkpool_slice slice;
        vkpool_slice_desc desc = {100, VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};
        check_on_worker(vkpool_alloc_slice(pool, &desc, &slice) == VK_SUCCESS);
        check_on_worker(vkpool_free_later(pool, &slice.allocation) == VK_SUCCESS);

        monitor_lock(shared->guard);
        shared->finished_count++;
        monitor_wake_all(shared->guard);
        monitor_unlock(shared->guard);
    }
}

static void trim_until_stopped(void *argument)
{
    shared_state *shared = argument;
    while (!is_stopped(shared))
        check_on_worker(vkpool_trim(fixture.pool) == VK_SUCCESS);
}

/* Returns once the device has executed `commands`. */
static void submit_with_next_frame(shared_state *shared, VkCommandBuffer commands)
{
    monitor_lock(shared->guard);
    uint64_t frame = shared->open_frame + 1;
    sim_submit(commands, frame);
    while (shared->open_frame <= frame + LAG)
        monitor_wait(shared->guard);
    monitor_unlock(shared->guard);
}

/* Each batch uploads data and reads it back. The other threads run until the last batch completes. */
static void load_batches(void *argument)
{
    shared_state *shared = argument;
    vkpool_transfer *loader;
    vkpool_transfer_desc loader_desc = {.own_clock = VK_TRUE};
    check_on_worker(vkpool_create_transfer(fixture.pool, &loader_desc, &loader) == VK_SUCCESS);
    check_on_worker(vkpool_transfer_begin_frame(loader, 1, 0) == VK_SUCCESS);
    for (uint64_t batch = 1; batch <= BATCH_COUNT; batch++) {
        unsigned char data[3000], actual[sizeof data];
        fill_pattern(data, sizeof data, batch);
        VkCommandBuffer commands = sim_begin_commands(fixture.sim);
        vkpool_slice slice;
        vkpool_slice_desc desc = {sizeof data, VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};
        vkpool_buffer_region region = {&slice.allocation};
        vkpool_readback readback;
        check_on_worker(vkpool_alloc_slice_with_data(loader, commands, &desc, data, &slice) == VK_SUCCESS);
        check_on_worker(vkpool_read_back_buffer(loader, commands, &region, actual, sizeof actual,
                                                &readback) == VK_SUCCESS);
        submit_with_next_frame(shared, commands);

        check_on_worker(vkpool_transfer_begin_frame(loader, batch + 1, batch) == VK_SUCCESS);
        check_on_worker(vkpool_poll_readback(loader, readback) == VK_SUCCESS);
        check_on_worker(memcmp(actual, data, sizeof data) == 0);
        check_on_worker(vkpool_free_slice(fixture.pool, &slice) == VK_SUCCESS);
    }
    vkpool_destroy_transfer(loader);
    monitor_lock(shared->guard);
    shared->stop = true;
    monitor_unlock(shared->guard);
}

static void open_frame(shared_state *shared, unsigned finished_count)
{
    monitor_lock(shared->guard);
    shared->open_frame = fixture.frame;
    monitor_wake_all(shared->guard);
    while (shared->finished_count < finished_count)
        monitor_wait(shared->guard);
    monitor_unlock(shared->guard);
}

static void recorders_a_loader_and_a_trimmer_share_a_pool(void **)
{
    shared_state shared = {.guard = monitor_create()};
    fixture_open_with_frames(
        (fixture_desc){.sim.layout = sim_layout_find("amd-radeon-pro-580x-moltenvk"), .frame_lag = LAG});
    static recorder recorders[RECORDER_COUNT];
    thread *threads[RECORDER_COUNT + 2];
    for (uint64_t i = 0; i < RECORDER_COUNT; i++) {
        recorders[i].shared = &shared;
        recorders[i].seed = i << 32;
        threads[i] = thread_start(record_frames, &recorders[i]);
    }
    threads[RECORDER_COUNT] = thread_start(load_batches, &shared);
    threads[RECORDER_COUNT + 1] = thread_start(trim_until_stopped, &shared);

    for (unsigned frame = 1; frame <= FRAME_COUNT; frame++, advance_frame()) {
        open_frame(&shared, frame * RECORDER_COUNT);
        assert_success(vkpool_flush_rings(fixture.pool));
        for (const recorder *source = recorders; source < recorders + RECORDER_COUNT; source++)
            for (uint64_t i = 0; i < SLICE_COUNT && source->records[frame][i].size; i++)
                record_pattern_check(source->records[frame][i].slice.buffer,
                                     source->records[frame][i].slice.offset, source->records[frame][i].size,
                                     source->seed + (uint64_t)frame * SLICE_COUNT + i);
    }
    for (; !is_stopped(&shared); advance_frame())
        open_frame(&shared, 0);
    for (size_t i = 0; i < RECORDER_COUNT + 2; i++)
        thread_join(threads[i]);
    assert_worker_checks_passed();
    monitor_destroy(shared.guard);
    fixture_close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST_CASE(recorders_a_loader_and_a_trimmer_share_a_pool)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
