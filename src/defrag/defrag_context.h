/* The state of one vkpool_defragment or vkpool_plan_moves call, and what that call may move. The functions
 * require the pool's lock. */
#ifndef VKPOOL_DEFRAG_DEFRAG_CONTEXT_H
#define VKPOOL_DEFRAG_DEFRAG_CONTEXT_H

#include "defrag/defragmenter.h"

typedef struct vkpool_defrag_context {
    vkpool *pool;
    const vkpool_call *call;
    vkpool_defragmenter *defragmenter;
    const vkpool_defrag_desc *desc;
    vkpool_defrag_result *out;
    VkCommandBuffer commands;        /* VK_NULL_HANDLE in vkpool_plan_moves */
    vkpool_timeline_state *timeline; /* desc->timeline */
    uint64_t caller;                 /* a queue family, or VKPOOL_CALLER_PLAN_MOVES */
    uint32_t plan_slot;
    vkpool_move_plan *plan;              /* the one in plan_slot */
    const vkpool_request *space_request; /* made from desc->room_for, or nullptr */
    bool recently_allocated; /* the application has allocated recently, and is likely to continue */
    bool has_postponed_work; /* work remains for a later frame */
    bool must_stop;          /* a limit in `desc` is reached, or the next source is not yet ready */
} vkpool_defrag_context;

/* Whether the block list has a movable allocation and matches desc->arena. */
bool vkpool_is_in_defrag_scope(const vkpool_defrag_context *context, const vkpool_block_list *block_list);

/* Whether the allocation is movable and belongs to context->caller. */
bool vkpool_is_movable_by_caller(const vkpool_defrag_context *context, const vkpool_node *node);

/* How the unfinished uses of an allocation relate to a copy that this call would record. */
typedef enum vkpool_use_conflict {
    VKPOOL_CONFLICT_NONE,    /* each executes before the copy, or writes both locations */
    VKPOOL_CONFLICT_UPLOADS, /* the others are buffer uploads of the current value, so the move can be
                                prepared */
    VKPOOL_CONFLICT_BLOCKING
} vkpool_use_conflict;

/* It also applies the completed uses on other timelines to the allocation's ready_frame. */
vkpool_use_conflict vkpool_get_use_conflict(const vkpool_defrag_context *context, const vkpool_node *node);

/* Whether it is within desc->max_bytes and accepted by desc->may_move. */
bool vkpool_is_accepted_by_caller(const vkpool_defrag_context *context, const vkpool_node *node);

/* Whether it is movable by the caller and accepted, is not moving, and has no blocking conflict. */
bool vkpool_can_move(const vkpool_defrag_context *context, const vkpool_node *node);

/* Whether the application's commands that initialize the allocation are known to execute before a copy. */
bool vkpool_is_ready_to_move(const vkpool_defrag_context *context, const vkpool_node *node);

VkDeviceSize vkpool_get_max_moved_bytes(const vkpool_defrag_context *context);

/* Whether moving it too would exceed that limit, which does not apply to a call's first move. */
bool vkpool_exceeds_byte_limit(const vkpool_defrag_context *context, const vkpool_node *node);

#endif
