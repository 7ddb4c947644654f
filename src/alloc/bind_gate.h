/* Keeps vkpool's binds apart from vkMapMemory on a block that has live allocations. A bind runs without the
 * lock, and vkMapMemory requires exclusive access to its VkDeviceMemory.
 *
 * A bind enters the gate under the lock, and leaves it without. One bind at a time takes the first slot,
 * which needs no atomic read-modify-write. The release operations of leaving pair with the acquire loads
 * here. */
#ifndef VKPOOL_ALLOC_BIND_GATE_H
#define VKPOOL_ALLOC_BIND_GATE_H

#include "alloc/pool.h"

/* vkpool_enter_bind_gate if the first slot is taken. */
void vkpool_enter_contended_bind_gate(vkpool *pool);

/* Returns whether the caller has the first slot. It may release the lock temporarily. */
VKPOOL_INLINE bool vkpool_enter_bind_gate(vkpool *pool)
{
    vkpool_bind_gate *gate = &pool->allocator.bind_gate;
    VKPOOL_ASSERT_LOCKED(pool);
    if (VKPOOL_UNLIKELY(atomic_load_explicit(&gate->is_first_slot_taken, memory_order_acquire))) {
        vkpool_enter_contended_bind_gate(pool);
        return false;
    }
    atomic_store_explicit(&gate->is_first_slot_taken, 1, memory_order_relaxed);
    return true;
}

/* The same without the lock. */
bool vkpool_lock_and_enter_bind_gate(vkpool *pool);

/* With or without the lock. */
VKPOOL_INLINE void vkpool_leave_bind_gate(vkpool *pool, bool has_first_slot)
{
    vkpool_bind_gate *gate = &pool->allocator.bind_gate;
    if (VKPOOL_LIKELY(has_first_slot))
        atomic_store_explicit(&gate->is_first_slot_taken, 0, memory_order_release);
    else
        atomic_fetch_sub_explicit(&gate->other_bind_count, 1, memory_order_release);
}

/* Maps `block` until it is freed, once no bind is in progress. The caller keeps it from becoming empty. It
 * releases the lock temporarily. */
VkResult vkpool_map_live_block(vkpool *pool, vkpool_block *block);

#endif
