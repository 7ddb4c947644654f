/* The one free path. An allocation goes from live to pending, when its id is invalidated, and is then
 * released: its resource is destroyed and its range freed. The fast path does both at once, and is compiled
 * into each public function. */
#ifndef VKPOOL_ALLOC_FREE_H
#define VKPOOL_ALLOC_FREE_H

#include "alloc/immediate_free.h"
#include "alloc/metadata.h"
#include "heap/retention.h"

/* Releases a pending allocation. It releases the lock temporarily to destroy a resource, and may retire a
 * block. */
void vkpool_release_allocation(vkpool *pool, vkpool_node *node);

/* Releases every node of `nodes` in the same way. */
void vkpool_release_pending_list(vkpool *pool, vkpool_pending_list nodes);

/* Frees the range of a node that has no records, or whose records have been freed. It may retire a block. */
void vkpool_free_range(vkpool *pool, vkpool_node *node);

/* The end of the fast path for an engine other than the default, and for a block that has become empty. */
VkResult vkpool_free_first_fit_and_unlock(vkpool *pool, vkpool_block *block, vkpool_node *node);
VkResult vkpool_handle_empty_block_and_unlock(vkpool *pool, vkpool_block *block);

/* Without the lock. It does nothing for a type that owns no handle. */
VKPOOL_INLINE void vkpool_destroy_handle(const vkpool_device *device, vkpool_resource_type type,
                                         vkpool_resource_handle handle)
{
    if (type == VKPOOL_RESOURCE_BUFFER)
        device->vk.DestroyBuffer(device->handle, handle.buffer, device->callbacks);
    else if (type == VKPOOL_RESOURCE_IMAGE)
        device->vk.DestroyImage(device->handle, handle.image, device->callbacks);
}

VKPOOL_INLINE void vkpool_mark_allocation_pending(vkpool_block *block, vkpool_node *node)
{
    vkpool_mark_node_pending(node);
    vkpool_get_list(block)->pending_count++;
}

/* Destroys the resource of a pending allocation, with the lock released. The range stays allocated meanwhile,
 * so that no other resource is bound to it before this one is gone. */
VKPOOL_INLINE void vkpool_destroy_handle_unlocked(vkpool *pool, vkpool_resource_type type,
                                                  vkpool_resource_handle handle)
{
    vkpool_unlock_pool(pool);
    vkpool_destroy_handle(&pool->device, type, handle);
    vkpool_lock_pool(pool);
}

/* What vkpool_free and the destroy functions do. It rejects an allocation of another `type`. `handle` points
 * to the caller's VkBuffer or VkImage, if the type owns one. Without the lock. */
VKPOOL_INLINE VkResult vkpool_free_allocation(vkpool *pool, const vkpool_allocation *allocation,
                                              vkpool_resource_type type, const void *handle)
{
    if (VKPOOL_UNLIKELY(!vkpool_lock_pool_for_call(pool, vkpool_get_destroy_function_name(type))))
        return VK_ERROR_VALIDATION_FAILED_EXT;
    uint32_t index = vkpool_get_id_index(&pool->nodes, allocation->id);
    vkpool_node *node = vkpool_find_node(&pool->nodes, allocation->id);
    if (VKPOOL_UNLIKELY(!node)) {
        if (vkpool_type_owns_handle(type) && !allocation->id)
            return vkpool_free_zero_id(pool, handle, type);
        return vkpool_free_slow_path(pool, allocation->id, type);
    }
    uint32_t unusual_bits = (node->tag ^ (uint32_t)type * VKPOOL_TAG_RESOURCE_TYPE_UNIT) &
                            (VKPOOL_TAG_RESOURCE_TYPE | VKPOOL_TAG_NEEDS_SLOW_FREE | VKPOOL_TAG_MOVABLE);
    vkpool_block *block = vkpool_get_block(pool, node);
    if (VKPOOL_UNLIKELY(unusual_bits)) {
        if (unusual_bits != VKPOOL_TAG_MOVABLE)
            return vkpool_free_slow_path(pool, allocation->id, type);
        vkpool_get_list(block)->movable_count--;
        node->tag &= ~(uint32_t)VKPOOL_TAG_MOVABLE;
    }
    assert(vkpool_get_list(block)->fast_path_enabled);
    if (vkpool_type_owns_handle(type)) {
        /* The index is taken from the id, so that this load does not wait for that of the node. */
        const vkpool_metadata *metadata =
            vkpool_sparse_array_get(&pool->allocator.metadata, index, sizeof *metadata);
        vkpool_resource_handle stored_handle = metadata->handle;
        /* The merge needs both neighbors, which then load while the driver runs. */
        __builtin_prefetch(node->next, 1);
        __builtin_prefetch(node->prev, 1);
        vkpool_mark_allocation_pending(block, node);
        vkpool_destroy_handle_unlocked(pool, type, stored_handle);
        vkpool_get_list(block)->pending_count--;
    }
    vkpool_engine *engine = &block->set->engine;
    if (VKPOOL_UNLIKELY(engine->first_fit))
        return vkpool_free_first_fit_and_unlock(pool, block, node);
    if (VKPOOL_UNLIKELY(vkpool_is_span_empty(vkpool_engine_free_fast_path(engine, node, false))))
        return vkpool_handle_empty_block_and_unlock(pool, block);
    vkpool_unlock_pool(pool);
    return VK_SUCCESS;
}

#endif
