#include "alloc/bind_gate.h"

#include "alloc/type_cache.h"

static void bind_gate_wait_until_open(vkpool *pool)
{
    for (unsigned round = 0; pool->allocator.bind_gate.is_closed;)
        vkpool_unlock_and_backoff(pool, &round);
}

void vkpool_enter_contended_bind_gate(vkpool *pool)
{
    bind_gate_wait_until_open(pool);
    atomic_fetch_add_explicit(&pool->allocator.bind_gate.other_bind_count, 1, memory_order_relaxed);
}

VKPOOL_COLD bool vkpool_lock_and_enter_bind_gate(vkpool *pool)
{
    vkpool_lock_pool(pool);
    bool has_first_slot = vkpool_enter_bind_gate(pool);
    vkpool_unlock_pool(pool);
    return has_first_slot;
}

VKPOOL_COLD VkResult vkpool_map_live_block(vkpool *pool, vkpool_block *block)
{
    vkpool_bind_gate *gate = &pool->allocator.bind_gate;
    bind_gate_wait_until_open(pool);
    if (block->mapped) /* by the thread that had closed the gate */
        return VK_SUCCESS;
    /* Taking the first slot sends every new bind to the contended path, where it waits. */
    gate->is_closed = true;
    unsigned round = 0;
    while (atomic_load_explicit(&gate->is_first_slot_taken, memory_order_acquire))
        vkpool_unlock_and_backoff(pool, &round);
    atomic_store_explicit(&gate->is_first_slot_taken, 1, memory_order_relaxed);
    while (atomic_load_explicit(&gate->other_bind_count, memory_order_acquire))
        vkpool_unlock_and_backoff(pool, &round);

    vkpool_unlock_pool(pool);
    void *mapped;
    VkResult result =
        pool->device.vk.MapMemory(pool->device.handle, block->memory, 0, VK_WHOLE_SIZE, 0, &mapped);
    vkpool_lock_pool(pool);
    if (result == VK_SUCCESS) {
        block->mapped = mapped;
        block->set->late_mapped_count++;
        vkpool_update_cached_block_list(pool, vkpool_get_list(block));
    }
    gate->is_closed = false;
    vkpool_leave_bind_gate(pool, true);
    return result;
}
