/* Simulates a worker thread that calls vkpool between frames at 60 Hz. It runs on the calling thread and in
 * modelled time, so its results are deterministic. */
#ifndef BENCH_PACED_WORKER_H
#define BENCH_PACED_WORKER_H

#include "comparison.h"

#include <vkpool/options.h>

typedef struct paced_worker {
    vkpool_settings settings; /* for the pool, whose desc.user must point to the worker */
    uint64_t driver_ns;       /* of the worker's calls */
    uint64_t stall_ns;        /* for which the render thread has waited for the worker */

    /* The last call's modelled time that extends beyond the start of the current frame. */
    uint64_t remaining_ns;
    bool is_calling;
    VkDeviceMemory new_blocks[64]; /* that the last call allocated */
    uint32_t new_block_count;
} paced_worker;

/* Initializes `worker`, and connects it to the pool that `config` will create. */
void paced_worker_init(paced_worker *worker, adapter_config *config);

/* Gives the worker one frame period. It makes one call, unless an earlier one lasts for the whole period. */
void paced_worker_run_period(paced_worker *worker, const session *s);

/* Call it after the render thread's allocation in `slot`. If that is in a block whose worker call would not
 * have returned yet, the render thread is charged the rest of the call. */
void paced_worker_check_allocation(paced_worker *worker, const session *s, uint32_t slot);

#endif
