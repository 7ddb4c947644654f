/* Finds an arena's block list by its id. */
#ifndef VKPOOL_ALLOC_ARENA_TABLE_H
#define VKPOOL_ALLOC_ARENA_TABLE_H

#include "alloc/pool.h"

/* Returns nullptr if `arena` is invalid. */
VKPOOL_INLINE vkpool_block_list *vkpool_find_arena(const vkpool *pool, vkpool_arena arena)
{
    VKPOOL_ASSERT_LOCKED(pool);
    const vkpool_arena_table *table = &pool->allocator.arenas;
    uint32_t index = vkpool_get_handle_index(&pool->nodes, arena.id);
    vkpool_block_list *list = index < table->capacity ? table->lists[index] : nullptr;
    return list && list->set.config.arena.id == arena.id ? list : nullptr;
}

/* The same, but it logs an invalid id as the value of `parameter`. */
static inline vkpool_block_list *vkpool_require_arena(const vkpool *pool, const vkpool_call *call,
                                                      const char *parameter, vkpool_arena arena)
{
    vkpool_block_list *list = vkpool_find_arena(pool, arena);
    if (!list)
        vkpool_log_call_error(call, "%s.id (0x%" PRIx64 ") is not a live arena of this pool", parameter,
                              arena.id);
    return list;
}

#endif
