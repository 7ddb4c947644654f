/* Use tracking: the commands that vkpool has recorded for an allocation and that may not have executed yet.
 * An allocation that has a record also has VKPOOL_TAG_NEEDS_SLOW_FREE, so others pay nothing for it. The
 * pool's lock guards the records. */
#ifndef VKPOOL_ALLOC_USE_H
#define VKPOOL_ALLOC_USE_H

#include "alloc/metadata.h"
#include "alloc/timeline_point.h"

/* The copies to or from one allocation that belong to the latest value of one timeline. The three fields
 * after `point` describe those that a move would not see, which excludes uploads that write both of its
 * locations. */
typedef struct vkpool_use {
    vkpool_timeline_point point; /* the value is 0 in an unused element */
    VkCommandBuffer commands;    /* of the first, or VK_NULL_HANDLE if there is none */
    bool has_several_command_buffers;
    bool cannot_be_mirrored; /* one of them is not an upload to a library-owned buffer or a slice */
    struct vkpool_use *next; /* for another timeline; a host allocation */
} vkpool_use;

/* It is zeroed when its node is released. */
typedef struct vkpool_use_record {
    vkpool_use first;
    /* A transfer on a family other than options.queue_family was the last to use it, so it cannot move. */
    bool has_foreign_owner;
} vkpool_use_record;

typedef enum vkpool_move_state : uint8_t {
    VKPOOL_MOVE_UNUSED,
    VKPOOL_MOVE_RESERVED,
    VKPOOL_MOVE_PREPARED,
    VKPOOL_MOVE_COMMITTED,
    VKPOOL_MOVE_CANCELLED
} vkpool_move_state;

/* What copies need to know about a move. defrag/pending_move.h describes the states. */
typedef struct vkpool_move_status {
    const vkpool_node *reserved_destination; /* nullptr unless the state is RESERVED */
    vkpool_move_state state;
    /* RESERVED: the value is 0. PREPARED: the last value with a mirrored upload, or 0. Otherwise the value
     * that it waits for. */
    vkpool_timeline_point point;
    VkCommandBuffer commands; /* COMMITTED by vkpool_defragment: the one that contains its copy */
    /* PREPARED or COMMITTED, for a buffer or a slice: the location that the allocation does not have. */
    VkBuffer mirror_buffer;
    VkDeviceSize mirror_offset;
    bool has_later_copy; /* COMMITTED: a copy of a later value uses only the destination */
    bool was_prepared;   /* CANCELLED: it was PREPARED before, so the application does not know of it */
} vkpool_move_status;

/* Returns nullptr if `node` has never been tracked; a record may also be empty. */
static inline vkpool_use_record *vkpool_find_use_record(const vkpool *pool, const vkpool_node *node)
{
    if (!(node->tag & VKPOOL_TAG_NEEDS_SLOW_FREE))
        return nullptr;
    return vkpool_sparse_array_find(&pool->retire.use_records, vkpool_get_node_index(node),
                                    sizeof(vkpool_use_record));
}

/* Returns nullptr unless `node` is being moved. */
static inline vkpool_move_status *vkpool_find_move_status(const vkpool *pool, const vkpool_node *node)
{
    const vkpool_movable_state *movable = vkpool_find_movable_state(pool, node);
    return movable ? movable->move : nullptr;
}

/* Returns the range that a planned move has reserved, or nullptr. */
static inline const vkpool_node *vkpool_get_move_destination(const vkpool_movable_state *movable)
{
    return movable->move ? movable->move->reserved_destination : nullptr;
}

/* Extends the use of `node` on the timeline of `point` to that value, and returns it. For a new value, the
 * fields after `point` are reset. Returns nullptr if host memory is exhausted. */
vkpool_use *vkpool_track_use(vkpool *pool, vkpool_node *node, vkpool_timeline_point point);

/* Returns a use that has not completed, on a timeline other than `excluded`, which may be nullptr. Returns
 * nullptr if there is none. */
const vkpool_use *vkpool_find_unfinished_use(vkpool *pool, const vkpool_node *node,
                                             const vkpool_timeline_state *excluded);

/* Whether a use or a move of `node` waits for a semaphore, as of its last poll. */
bool vkpool_is_waiting_for_semaphore(vkpool *pool, const vkpool_node *node);

/* Treats the uses on timelines without a semaphore as completed. */
void vkpool_discard_reported_uses(vkpool *pool, const vkpool_node *node);

/* Removes the completed uses on timelines other than `own` and the frame counter. The application acquires
 * such a resource for another queue in the frame in which the use completes, so that becomes its ready_frame.
 */
void vkpool_prune_foreign_uses(vkpool *pool, const vkpool_node *node, vkpool_timeline own);

void vkpool_clear_use_record(vkpool *pool, const vkpool_node *node);

#endif
