/* Defragmentation of a vkpool_ranges: moves ranges so that holes coalesce. It requires no Vulkan header.
 *
 * Planning reserves a destination range, the "spare", for each move. Copy the contents there and commit: the
 * range and its spare swap offsets, and keep their ids. Free the spare when nothing reads the old offset any
 * more. To cancel a move, free its spare without committing. */
#ifndef VKPOOL_RANGES_DEFRAG_H
#define VKPOOL_RANGES_DEFRAG_H

#include "ranges.h"

typedef struct vkpool_ranges_move {
    vkpool_range range; /* at its old offset */
    vkpool_range spare; /* the destination; it overlaps no other range, not even the source */
    uint64_t size;
    uint32_t user; /* the range's user value */
} vkpool_ranges_move;

typedef struct vkpool_ranges_defrag_desc {
    /* Returns the range's required alignment, or 0 to pin it, as for a range whose planned move is not yet
     * committed. It is not called for spares, and must not modify the ranges. */
    uint64_t (*alignment_of)(void *user, const vkpool_range_info *range);
    void *user;

    vkpool_ranges_move *moves; /* receives the moves */
    uint32_t max_moves;        /* the length of `moves`; it must not be 0 */
    uint64_t max_size;         /* the maximum total size to move in this call; 0 is unlimited */

    /* Optional: the goal is then contiguous space for one request of this size and alignment, with minimal
     * moves. Otherwise ranges are compacted towards offset 0. A zero alignment means 1. */
    uint64_t room_size, room_alignment;
} vkpool_ranges_defrag_desc;

/* Call it again after freeing the spares, until `*move_count` is 0. A call that plans takes time proportional
 * to the number of ranges. Later calls with the same goal take their moves from that plan, in time
 * proportional to the moves, and skip those that are no longer valid. The plan occupies host memory until its
 * last move is returned, a call returns no move, or the ranges are cleared or destroyed. */
VKPOOL_API vkpool_ranges_result vkpool_ranges_plan_moves(vkpool_ranges *ranges,
                                                         const vkpool_ranges_defrag_desc *desc,
                                                         uint32_t *move_count);

/* Allocates no memory. Returns BAD_ID if the range or the spare was freed after planning, or if the move is
 * already committed. */
VKPOOL_API vkpool_ranges_result vkpool_ranges_commit_move(vkpool_ranges *ranges,
                                                          const vkpool_ranges_move *move);

#endif
