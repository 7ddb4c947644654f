/* Traces and snapshots identify an arena by a number that does not depend on the pool's salt, so that
 * identical runs write identical files. vkpool_get_node_number does the same for allocations. */
#ifndef VKPOOL_INSPECT_ARENA_NUMBER_H
#define VKPOOL_INSPECT_ARENA_NUMBER_H

#include "alloc/pool.h"

/* Arenas are numbered from 1 in order of creation. Returns 0 if arena.id is 0. */
static inline uint64_t vkpool_get_arena_number(const vkpool *pool, vkpool_arena arena)
{
    return arena.id ? vkpool_get_handle_serial(&pool->nodes, arena.id) : 0;
}

#endif
