/* A plan for one block list, and the history of plans that each block list keeps. */
#ifndef VKPOOL_DEFRAG_MOVE_PLAN_H
#define VKPOOL_DEFRAG_MOVE_PLAN_H

#include "defrag/block_lookup.h"
#include "defrag/plan_drain.h"

#include <assert.h>

/* A caller is a queue family that calls vkpool_defragment, or VKPOOL_CALLER_PLAN_MOVES. Callers move disjoint
 * sets of allocations, so plans and evaluations are stored in slots: slot 0 for vkpool_plan_moves, the others
 * for queue families. Families that share a slot discard each other's plans, which costs only time. */
constexpr uint32_t VKPOOL_PLAN_SLOT_COUNT = 4;
constexpr uint64_t VKPOOL_CALLER_PLAN_MOVES = UINT64_MAX;

typedef enum vkpool_plan_goal {
    VKPOOL_GOAL_DRAIN,                     /* empty blocks, so that they can be freed */
    VKPOOL_GOAL_MIGRATE_TO_PREFERRED_HEAP, /* move spilled allocations; this plan has entries but no steps */
    VKPOOL_GOAL_CONTIGUOUS_SPACE           /* create one large hole */
} vkpool_plan_goal;

/* The state of a block list when it was last planned for. Executing a step invalidates it, so a valid
 * evaluation means that planning again in the same state would be useless. */
typedef struct vkpool_plan_evaluation {
    uint64_t state_hash;            /* of the inputs that affect the plan */
    VkDeviceSize reclaimable_bytes; /* the waste, or for a migration the bytes available in other heaps */
    uint64_t tick;                  /* the pool's tick + 1; 0 if the evaluation is invalid */
    uint64_t failure_count;         /* the defragmenter's; a later failure may have discarded the plan */
} vkpool_plan_evaluation;

/* The planner's inputs, copied from the block list so that they stay valid without the lock. */
typedef struct vkpool_plan_job {
    vkpool_block_list_key key;
    vkpool_plan_goal goal;
    uint64_t range_count, block_count;

    /* For VKPOOL_GOAL_DRAIN. If no block can be drained and min_hole_size is not 0, the plan creates a hole
     * of at least that size instead. */
    vkpool_drain_desc drain;
    VkDeviceSize min_hole_size;

    /* For VKPOOL_GOAL_CONTIGUOUS_SPACE: the arguments of vkpool_start_contiguous_space. */
    vkpool_range_request request;
    bool allow_compaction;

    vkpool_plan_evaluation evaluation; /* to record once the job has been planned; unused for desc.room_for */

    bool is_recheck; /* the last evaluation found nothing, and only its delay has expired since */

    /* Output: an allocation could not move for now, or a block changed while it was copied, so that a later
     * plan may differ although the block list's totals do not. */
    bool is_incomplete;
} vkpool_plan_job;

/* The progress of a plan that is being built, which may take several calls. */
typedef struct vkpool_plan_builder {
    vkpool_plan_job job;
    bool is_captured;      /* the snapshot is complete */
    uint32_t block_index;  /* of the block that is being copied, or the next index to examine */
    uint64_t block_serial; /* of the block that is being copied, or 0 */
    uint64_t hole_size;    /* of the current attempt to create a hole of at least job.min_hole_size, or 0 */
    vkpool_move_planner planner;
} vkpool_plan_builder;

/* Owned by the thread that has set the defragmenter's is_busy. It holds no pointer into the pool, only ids
 * and serials that are validated at each use. */
typedef struct vkpool_move_plan {
    vkpool_defrag_snapshot snapshot; /* a new span's block_serial is 0 until its block is allocated */
    vkpool_plan_goal goal;
    /* The steps that remain, or for a migration the entries. end_index is 0 if there is no plan. */
    uint32_t next_index, end_index;
    vkpool_plan_builder *builder; /* set only while the plan is being built; end_index is then 0 */
    uint64_t work_budget;         /* the planner's work units that remain for the current call */
    bool is_delayed; /* it was built over several calls, so its snapshot is older than its first step */
    /* The arguments of the call that created it. The size is 0 if that call had no desc.room_for. */
    uint64_t caller, arena_id;
    uint64_t request_size, request_alignment;
    uint32_t request_type_bits;
} vkpool_move_plan;

static inline void vkpool_destroy_plan_builder(vkpool_move_plan *plan)
{
    if (plan->builder)
        vkpool_move_planner_destroy(&plan->builder->planner);
    vkpool_host_free(plan->snapshot.host, plan->builder);
    plan->builder = nullptr;
}

/* Frees the snapshot, and leaves no steps. Needs no lock. */
static inline void vkpool_discard_plan(vkpool_move_plan *plan)
{
    vkpool_destroy_plan_builder(plan);
    vkpool_defrag_snapshot_clear(&plan->snapshot);
    plan->next_index = 0;
    plan->end_index = 0;
    plan->is_delayed = false;
}

/* The defragmenter's state for one block list. The pool's lock guards it, and it is freed with the block
 * list. */
typedef struct vkpool_defrag_state {
    /* By plan slot, then by VKPOOL_GOAL_DRAIN or VKPOOL_GOAL_MIGRATE_TO_PREFERRED_HEAP. */
    vkpool_plan_evaluation evaluations[VKPOOL_PLAN_SLOT_COUNT][2];
    uint64_t pending_move_count; /* of moves whose source is in the block list */
    /* The block list's driver_allocations at the last drain, plus the blocks that plans have allocated since.
     * A higher driver_allocations means that the application has made the block list grow again. */
    uint64_t expected_driver_allocations;
    uint64_t last_drain_tick, backoff_ticks;
} vkpool_defrag_state;

/* Returns nullptr if the block list has never been considered for a plan. */
static inline vkpool_defrag_state *vkpool_get_defrag_state(const vkpool_block_list *block_list)
{
    return block_list->defrag_state;
}

static inline vkpool_plan_evaluation *vkpool_get_evaluation(const vkpool_block_list *block_list,
                                                            uint32_t plan_slot, vkpool_plan_goal goal)
{
    assert(vkpool_get_defrag_state(block_list));
    assert(plan_slot < VKPOOL_PLAN_SLOT_COUNT && goal != VKPOOL_GOAL_CONTIGUOUS_SPACE);
    return &vkpool_get_defrag_state(block_list)->evaluations[plan_slot][goal];
}

#endif
