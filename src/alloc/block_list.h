/* Creates, finds and destroys block lists. */
#ifndef VKPOOL_ALLOC_BLOCK_LIST_H
#define VKPOOL_ALLOC_BLOCK_LIST_H

#include "alloc/request.h"
#include "vkpool/arena.h"

/* Creates a list with the pool's settings, overridden by `arena` if that is given. Returns nullptr if host
 * memory is exhausted. */
VKPOOL_COLD vkpool_block_list *vkpool_create_block_list(vkpool *pool, uint32_t type, bool mapped,
                                                        const vkpool_arena_desc *arena);

/* The list has no blocks. */
VKPOOL_COLD void vkpool_destroy_block_list(vkpool *pool, vkpool_block_list *list);

/* Frees the blocks and the list of an arena that holds no allocation, and whose id has been invalidated. It
 * releases the lock temporarily. */
VKPOOL_COLD void vkpool_destroy_arena_list(vkpool *pool, vkpool_block_list *list);

/* Does so for each abandoned arena whose last pending node has been released. */
VKPOOL_COLD void vkpool_destroy_abandoned_arenas(vkpool *pool);

/* Finds or creates the list of `type` that `request`, which has no arena, prefers. Returns nullptr if host
 * memory is exhausted. */
vkpool_block_list *vkpool_get_block_list(vkpool *pool, uint32_t type, const vkpool_request *request);

/* Iterates over the siblings of `list`: the other lists whose holes can serve its requests. An arena has
 * none. Start with `previous` == nullptr. Returns nullptr after the last. */
vkpool_block_list *vkpool_get_next_sibling(const vkpool *pool, const vkpool_block_list *list,
                                           const vkpool_block_list *previous);

#endif
