/* vkpool_get_stats for arguments that are known to be valid. The functions require the pool's lock. */
#ifndef VKPOOL_INSPECT_STATS_H
#define VKPOOL_INSPECT_STATS_H

#include "alloc/pool.h"

/* `scope` is not VKPOOL_SCOPE_ARENA. `index` is the heap or memory type, and is ignored for the pool. */
vkpool_stats vkpool_compute_scope_stats(const vkpool *pool, vkpool_scope scope, uint32_t index);

vkpool_stats vkpool_compute_arena_stats(const vkpool_block_list *arena);

#endif
