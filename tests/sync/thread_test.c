/* Threads that each drive a timeline, and retire each other's work whenever they poll. */
#include "support/fixture_queue.h"
#include "support/pattern.h"
#include "support/rng.h"
#include "support/worker_checks.h"
#include "support/workers.h"

#include <vkpool/defrag.h>
#include <vkpool/ring.h>
#include <vkpool/transfer.h>

#include <stdatomic.h>

constexpr size_t WORKER_COUNT = 4;
constexpr uint64_t VALUE_COUNT = 25;
constexpr int ROUND_COUNT = 8;
constexpr size_t BUFFER_BYTES = 4 * KIB;

static atomic_uint deferred_callback_count;
static unsigned callback_count; /* not atomic, because callbacks run one at a time */

static void check_success(VkResult result)
{
    check_on_worker(result == VK_SUCCESS);
}

static void count_callback(void *)
{
    callback_count++;
    check_success(vkpool_poll(fixture.pool));
}

typedef struct worker_state {
    rng_state *rng;
    VkSemaphore semaphore;
    vkpool_timeline timeline;
    vkpool_transfer *transfer;
    vkpool_ring *ring;
} worker_state;

/* Frees the buffer in one of three ways, while its copies are unfinished. */
static void free_used_buffer(const worker_state *worker, const vkpool_buffer *buffer)
{
    vkpool_timeline_point points[] = {{.timeline = worker->timeline}, {.timeline = worker->timeline}};
    uint32_t point_count = (uint32_t)random_below(worker->rng, 3);
    if (point_count)
        check_success(vkpool_free_after(fixture.pool, &buffer->allocation, points, point_count));
    else
        check_success(vkpool_destroy_buffer(fixture.pool, buffer));
    check_success(vkpool_call_after(fixture.pool, count_callback, nullptr, points, point_count));
    deferred_callback_count++;
}

static void run_value(const worker_state *worker, uint64_t value)
{
    unsigned char data[BUFFER_BYTES];
    uint64_t seed = random_below(worker->rng, UINT32_MAX);
    fill_pattern(data, sizeof data, seed);
    check_success(vkpool_advance_timeline(fixture.pool, worker->timeline, value, 0));
    VkCommandBuffer commands = sim_begin_commands(fixture.sim);
    vkpool_ring_slice slice;
    check_success(vkpool_ring_alloc(worker->ring, KIB, 0, &slice));
    fill_pattern(slice.mapped, KIB, seed);
    sim_cmd_use_buffer(commands, slice.buffer);

    vkpool_buffer_desc desc = {.info = {.size = sizeof data, .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT},
                               .options = &(vkpool_alloc_options){.flags = VKPOOL_ALLOC_MOVABLE}};
    vkpool_buffer buffer;
    vkpool_readback readback;
    check_success(vkpool_create_buffer_with_data(worker->transfer, commands, &desc, data, &buffer));
    memset(data, 0, sizeof data);
    check_success(vkpool_read_back_buffer(worker->transfer, commands,
                                          &(vkpool_buffer_region){.allocation = &buffer.allocation}, data,
                                          sizeof data, &readback));
    free_used_buffer(worker, &buffer);
    if (random_below(worker->rng, 4) == 0)
        check_success(vkpool_trim(fixture.pool));
    check_on_worker(matches_pattern(slice.mapped, KIB, seed));

    sim_submit_to_queue(commands, (sim_submit_desc){.signals = {{worker->semaphore, value}}});
    check_on_worker(sim_wait_semaphore(fixture.sim, worker->semaphore, value));
    check_success(vkpool_poll_readback(worker->transfer, readback));
    check_on_worker(matches_pattern(data, sizeof data, seed));
}

static void *run_worker(void *rng)
{
    for (int round = 0; round < ROUND_COUNT; round++) {
        worker_state worker = {.rng = rng, .semaphore = sim_create_semaphore(fixture.sim, 0)};
        check_success(vkpool_create_timeline(
            fixture.pool, &(vkpool_timeline_desc){.semaphore = worker.semaphore}, &worker.timeline));
        check_success(vkpool_create_transfer(
            fixture.pool, &(vkpool_transfer_desc){.timeline = worker.timeline}, &worker.transfer));
        vkpool_ring_desc ring_desc = {.usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT,
                                      .timeline = worker.timeline};
        check_success(vkpool_create_ring(fixture.pool, &ring_desc, &worker.ring));
        for (uint64_t value = 1; value <= VALUE_COUNT; value++)
            run_value(&worker, value);
        vkpool_destroy_ring(worker.ring);
        vkpool_destroy_transfer(worker.transfer);
        check_success(vkpool_destroy_timeline(fixture.pool, worker.timeline));
        sim_destroy_semaphore(fixture.sim, worker.semaphore);
    }
    return nullptr;
}

/* It also shows that no lock is held during a query, because the call would be a deadlock otherwise. */
static void delay_query(void *, sim_call)
{
    static atomic_uint query_count;
    check_success(vkpool_get_stats(fixture.pool, VKPOOL_SCOPE_POOL, 0, &(vkpool_stats){}));
    if (query_count++ % 64 == 0)
        sleep_1_ms();
}

static void threads_create_drive_and_destroy_timelines_concurrently(void **)
{
    fixture_open_with_semaphores((fixture_desc){.pool.min_block_bytes = 256 * KIB});
    sim_set_hook(fixture.sim, SIM_CALL_SEMAPHORE, delay_query, nullptr);
    run_workers(WORKER_COUNT, run_worker);
    assert_success(vkpool_poll(fixture.pool));
    assert_int_equal(callback_count, deferred_callback_count);
    assert_int_equal(get_pool_stats().allocation_count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(threads_create_drive_and_destroy_timelines_concurrently),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
