/* Excludes blocks that are being drained from allocation. Best fit would otherwise prefer their holes, and
 * the blocks would never become empty.
 *
 * An exclusion fills the block's holes with placeholders, which are pending ranges. It expires when the
 * timeline value of the last call that renewed it has completed, and under memory pressure. The functions
 * require the pool's lock. */
#ifndef VKPOOL_DEFRAG_BLOCK_EXCLUSION_H
#define VKPOOL_DEFRAG_BLOCK_EXCLUSION_H

#include "alloc/metadata.h"
#include "alloc/timeline_point.h"

/* The maximum number of excluded blocks, and of nodes visited in each. Both bound the work per frame. */
constexpr uint32_t VKPOOL_MAX_EXCLUSIONS = 64;
constexpr uint32_t VKPOOL_MAX_EXCLUSION_NODES = 1024;

typedef struct vkpool_block_exclusion {
    uint64_t block_serial;
    vkpool_timeline_point expiry; /* it expires when this has completed */
    uint32_t block_index;
} vkpool_block_exclusion;

/* Zero-initialize it. */
typedef struct vkpool_exclusion_set {
    vkpool_pending_list placeholders;
    uint32_t count;
    vkpool_block_exclusion exclusions[VKPOOL_MAX_EXCLUSIONS];
} vkpool_exclusion_set;

/* Adds or renews the block's exclusion. Does nothing if a new one would exceed VKPOOL_MAX_EXCLUSIONS. */
void vkpool_exclude_block(vkpool *pool, vkpool_exclusion_set *set, vkpool_block *block,
                          vkpool_timeline_point expiry);

/* Removes the expired exclusions, or all with `remove_all`, and fills the holes that have appeared in the
 * other excluded blocks. May release the lock temporarily; unlock with vkpool_free_retired_blocks_and_unlock.
 */
void vkpool_update_exclusions(vkpool *pool, vkpool_exclusion_set *set, bool remove_all);

#endif
