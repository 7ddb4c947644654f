/* The life cycle of a move:
 *
 *     UNUSED --reserve--> RESERVED --commit--> COMMITTED --value completes--> UNUSED
 *        ^                 | | |                ^    |                          ^
 *        `------abort------' | `--> PREPARED ---'    | roll back                |
 *                            |         |             v                          |
 *                            `---------+-cancel-> CANCELLED --value completes---'
 *
 * A move is PREPARED if another command buffer uploads to its buffer in the same value, so that the copy
 * cannot be ordered after the upload. The destination buffer then exists, and later uploads write both
 * locations, which lets a later call commit the move.
 *
 * In every state the allocation's vkpool_movable_state points to the move, which postpones its release if it
 * is freed. The functions require the pool's lock unless they say otherwise. */
#ifndef VKPOOL_DEFRAG_PENDING_MOVE_H
#define VKPOOL_DEFRAG_PENDING_MOVE_H

#include "alloc/use.h"
#include "vkpool/defrag.h"

typedef struct vkpool_pending_move {
    vkpool_move_status status; /* first, because the allocation's movable state points to it */
    vkpool_retire_entry entry; /* queued while it is COMMITTED or CANCELLED */
    struct vkpool_move_table *table;
    vkpool_node *node;        /* the allocation */
    vkpool_node *destination; /* a pending range; while the move is COMMITTED, it is the source range */
    vkpool_block_list *source_list;
    const vkpool_metadata *metadata; /* the allocation's records, which are read without the lock */
    vkpool_movable_state *movable;
    vkpool_resource_type resource_type;
    bool destination_is_spilled;
    VkDeviceAddress destination_address; /* of a PREPARED buffer */
    uint32_t prepared_age;               /* frames and attempts since it was PREPARED */
    uint32_t index;                      /* in the table */
    uint64_t ticket;                     /* a handle that encodes a sequence number and `index` */
    struct vkpool_pending_move *next;    /* in the free list, or in the list of prepared moves */
} vkpool_pending_move;

/* Zero-initialize it, and set `pool`. */
typedef struct vkpool_move_table {
    vkpool *pool;
    vkpool_chunks moves;
    vkpool_pending_move *free_list;
    vkpool_pending_move *prepared_moves;
    uint32_t queued_count;    /* of moves that are COMMITTED or CANCELLED */
    uint32_t pending_count;   /* of moves that are not UNUSED */
    uint32_t sequence_number; /* of the last ticket */
} vkpool_move_table;

/* No move may be pending. Needs no lock. */
void vkpool_move_table_destroy(vkpool_move_table *table);

/* The request that allocates a movable allocation again. It points to `*options`. */
vkpool_request vkpool_rebuild_request(const vkpool *pool, const vkpool_node *node,
                                      vkpool_alloc_options *options);

/* Allocates a range that has no id. The caller has called vkpool_engine_reserve. */
vkpool_node *vkpool_allocate_pending_range(vkpool *pool, vkpool_range_location location,
                                           const vkpool_range_request *range_request,
                                           VkDeviceSize requested_size);

/* Reserves `location` as the destination of the movable allocation `node`, and fills in `out`. The caller has
 * called vkpool_engine_reserve. Fails only with VK_ERROR_OUT_OF_HOST_MEMORY. */
[[nodiscard]] VkResult vkpool_reserve_move(vkpool_move_table *table, vkpool_node *node,
                                           vkpool_range_location location,
                                           const vkpool_range_request *range_request,
                                           bool destination_is_spilled, vkpool_timeline timeline,
                                           vkpool_move *out);

/* Returns nullptr unless `ticket` identifies a pending move. The thread that has set the defragmenter's
 * is_busy may look up the moves that it reserved without the lock. */
vkpool_pending_move *vkpool_find_pending_move(const vkpool_move_table *table, uint64_t ticket);

/* Fills in the public vkpool_move. The new handle and address of a recreated resource are set only once the
 * move is no longer RESERVED. */
void vkpool_get_move_info(const vkpool *pool, const vkpool_pending_move *pending, vkpool_move *out);

/* Makes the destination range of a reserved move the owner of the new handle in `move`, if there is one. */
void vkpool_adopt_recreated_resource(vkpool *pool, vkpool_pending_move *pending, const vkpool_move *move);

/* Gives the live allocation its destination range and handle, and makes the move wait for the current value
 * of its timeline. `commands` contains the copy, if vkpool records it. A prepared move has been unlinked. */
void vkpool_commit_pending_move(vkpool_pending_move *pending, VkCommandBuffer commands);

/* Reverses a commit. */
void vkpool_roll_back_pending_move(vkpool_pending_move *pending);

/* Makes a reserved move of a buffer or a slice PREPARED. */
void vkpool_prepare_pending_move(vkpool_pending_move *pending);

/* For a reserved move: the allocation keeps its range, and the destination is released when the current value
 * has completed. */
void vkpool_cancel_pending_move(vkpool_pending_move *pending);
void vkpool_cancel_reserved_moves(vkpool_move_table *table);

/* The next two may release the lock temporarily. Unlock with vkpool_free_retired_blocks_and_unlock. */

/* Undoes a reservation for which no command was recorded. */
void vkpool_abort_pending_move(vkpool_pending_move *pending);

/* Adds `age` to that of each prepared move, and cancels those that are too old or whose allocation was freed.
 */
void vkpool_age_prepared_moves(vkpool_move_table *table, uint32_t age);

/* A prepared move is cancelled at this age. Until then it holds memory, and doubles the uploads. */
constexpr uint32_t VKPOOL_MAX_PREPARED_AGE = 128;

#endif
