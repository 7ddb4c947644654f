#include "alloc/free.h"

#include "alloc/guards.h"
#include "alloc/use.h"
#include "heap/block_mapping.h"
#include "vkpool/arena.h"

void vkpool_free_range(vkpool *pool, vkpool_node *node)
{
    vkpool_block *block = vkpool_get_block(pool, node);
    vkpool_block_list *list = vkpool_get_list(block);
    vkpool_engine *engine = &list->set.engine;
    if (node->tag & VKPOOL_TAG_SPILLED)
        vkpool_set_spilled(pool, node, false);
    if (list->arena.flags & VKPOOL_ARENA_LINEAR)
        vkpool_linear_fit_remove(&list->arena.linear_fit, node);
    if (!engine->merge_threshold || block->dedicated) {
        if (vkpool_is_span_empty(vkpool_engine_free_and_merge(engine, node)))
            vkpool_on_block_empty(&pool->memory, block);
        return;
    }
    vkpool_engine_free(engine, node);
    /* Unmerged holes would hide that the block is empty, so its ranges are counted. */
    assert(block->range_count);
    if (!--block->range_count && vkpool_engine_merge_span(engine, &block->sentinel))
        vkpool_on_block_empty(&pool->memory, block);
    if (vkpool_engine_merge_is_due(engine))
        vkpool_engine_merge_all(engine);
}

VkResult vkpool_handle_empty_block_and_unlock(vkpool *pool, vkpool_block *block)
{
    vkpool_on_block_empty(&pool->memory, block);
    vkpool_free_retired_blocks_and_unlock(pool);
    return VK_SUCCESS;
}

VkResult vkpool_free_first_fit_and_unlock(vkpool *pool, vkpool_block *block, vkpool_node *node)
{
    if (vkpool_is_span_empty(vkpool_engine_free_fast_path(&block->set->engine, node, true)))
        return vkpool_handle_empty_block_and_unlock(pool, block);
    vkpool_unlock_pool(pool);
    return VK_SUCCESS;
}

static void free_remove_mappings(vkpool *pool, vkpool_block *block, const vkpool_node *node)
{
    uint16_t *map_count =
        vkpool_sparse_array_find(&pool->allocator.map_counts, vkpool_get_node_index(node), sizeof *map_count);
    if (map_count && *map_count) {
        vkpool_unmap_block(&pool->memory, block, *map_count);
        *map_count = 0;
    }
}

void vkpool_release_allocation(vkpool *pool, vkpool_node *node)
{
    vkpool_block *block = vkpool_get_block(pool, node);
    vkpool_block_list *list = vkpool_get_list(block);
    assert(vkpool_node_is_pending(node) && list->pending_count);
    vkpool_resource_type type = vkpool_get_resource_type(node);
    if (vkpool_type_owns_handle(type))
        vkpool_destroy_handle_unlocked(pool, type, vkpool_get_metadata(pool, node)->handle);
    list->pending_count--;
    if (node->tag & VKPOOL_TAG_MOVABLE) {
        assert(list->movable_count && !vkpool_find_movable_state(pool, node)->move);
        list->movable_count--;
    }
    if (node->tag & VKPOOL_TAG_NEEDS_SLOW_FREE) {
        if (block->mapped && !list->fast_path_enabled)
            vkpool_destroy_guards(pool, node);
        if (block->map_count)
            free_remove_mappings(pool, block, node);
        vkpool_free_metadata_contents(pool, node);
        vkpool_clear_use_record(pool, node);
    }
    vkpool_free_range(pool, node);
}

void vkpool_release_pending_list(vkpool *pool, vkpool_pending_list nodes)
{
    while (nodes.count) {
        vkpool_release_allocation(pool, vkpool_pop_pending_node(&pool->nodes, &nodes));
        vkpool_yield_lock_periodically(pool, nodes.count);
    }
}
