/* A pool's defragmentation state, created by the first call that plans moves.
 *
 * One block list at a time is selected (select_plan.c) and planned for, on a snapshot and without the lock
 * (build_plan.c). The plan is executed over many calls (execute_plan.c), and each step becomes a pending move
 * (pending_move.c). The pool's lock guards every field except `plans`, which belongs to the thread that has
 * set is_busy. */
#ifndef VKPOOL_DEFRAG_DEFRAGMENTER_H
#define VKPOOL_DEFRAG_DEFRAGMENTER_H

#include "alloc/listener.h"
#include "defrag/block_exclusion.h"
#include "defrag/move_plan.h"
#include "defrag/pending_move.h"

typedef struct vkpool_defragmenter {
    vkpool_listener listener;
    vkpool *pool;
    bool is_busy; /* a thread is in vkpool_defragment or vkpool_plan_moves */
    vkpool_move_table move_table;
    vkpool_exclusion_set exclusion_set;
    vkpool_move_plan plans[VKPOOL_PLAN_SLOT_COUNT];
    uint64_t failure_count;              /* of calls that returned an error after validation */
    uint32_t last_request_count;         /* the pool's at the last call; any allocation changes it */
    uint64_t recent_allocation_end_tick; /* until this tick, the application has allocated recently */
    uint64_t call_sequence_end_tick;     /* a call at or after this tick starts a new sequence of calls */
    bool trim_pending;                   /* idle blocks are freed when a call next reports `done` */
} vkpool_defragmenter;

/* Both require the pool's lock. */

/* Returns nullptr if the pool has none. */
vkpool_defragmenter *vkpool_get_defragmenter(const vkpool *pool);

/* Creates it if the pool has none. Returns nullptr if out of host memory. */
vkpool_defragmenter *vkpool_ensure_defragmenter(vkpool *pool);

#endif
