/* The simulated worker thread's calls, and the render thread's waits for them. */
#include "paced_worker.h"

#include "vkpool_state.h"

#include <vkpool/stats.h>

constexpr uint64_t FRAME_PERIOD_NS = 1'000'000'000 / 60;

static void record_new_block(void *user, const vkpool_block_info *block)
{
    paced_worker *worker = user;
    if (!worker->is_calling)
        return;
    if (worker->new_block_count == COUNT_OF(worker->new_blocks))
        die("one worker call allocated more than %u blocks", worker->new_block_count);
    worker->new_blocks[worker->new_block_count++] = block->memory;
}

void paced_worker_init(paced_worker *worker, adapter_config *config)
{
    *worker = (paced_worker){.settings.on_block_allocated = record_new_block};
    config->settings = &worker->settings;
    config->user = worker;
}

static vkpool *get_session_pool(const session *s)
{
    return ((const vkpool_adapter_state *)s->state)->pool;
}

void paced_worker_run_period(paced_worker *worker, const session *s)
{
    if (worker->remaining_ns < FRAME_PERIOD_NS) {
        uint64_t start_ns = sim_get_driver_ns(s->sim);
        worker->new_block_count = 0;
        worker->is_calling = true;
        CHECK_RESULT(vkpool_run_maintenance(get_session_pool(s)));
        worker->is_calling = false;
        uint64_t call_ns = sim_get_driver_ns(s->sim) - start_ns;
        worker->driver_ns += call_ns;
        worker->remaining_ns += call_ns;
    }
    worker->remaining_ns =
        worker->remaining_ns > FRAME_PERIOD_NS ? worker->remaining_ns - FRAME_PERIOD_NS : 0;
}

void paced_worker_check_allocation(paced_worker *worker, const session *s, uint32_t slot)
{
    if (!worker->remaining_ns)
        return;
    vkpool_allocation_info info;
    CHECK_RESULT(vkpool_query(get_session_pool(s),
                              &(vkpool_allocation){.id = ((const uint64_t *)s->handles)[slot]}, &info));
    for (uint32_t i = 0; i < worker->new_block_count; i++) {
        if (worker->new_blocks[i] == info.allocation.memory) {
            worker->stall_ns += worker->remaining_ns;
            worker->remaining_ns = 0;
        }
    }
}
