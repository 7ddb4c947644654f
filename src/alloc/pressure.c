#include "alloc/pressure.h"

void vkpool_suppress_pressure_callback(vkpool *pool, vkpool_pressure_frame *frame)
{
    VKPOOL_ASSERT_LOCKED(pool);
    *frame = (vkpool_pressure_frame){vkpool_get_thread_id(), pool->allocator.pressure_frames};
    pool->allocator.pressure_frames = frame;
}

void vkpool_restore_pressure_callback(vkpool *pool, const vkpool_pressure_frame *frame)
{
    VKPOOL_ASSERT_LOCKED(pool);
    vkpool_pressure_frame **link = &pool->allocator.pressure_frames;
    while (*link != frame)
        link = &(*link)->next;
    *link = frame->next;
}

bool vkpool_call_on_pressure(vkpool *pool, vkpool_shortage shortage, VkDeviceSize *deferred_bytes)
{
    for (const vkpool_pressure_frame *frame = pool->allocator.pressure_frames; frame; frame = frame->next)
        if (frame->thread_id == vkpool_get_thread_id())
            return false;
    shortage.pending_bytes = pool->retire.deferred_bytes[shortage.heap];
    vkpool_pressure_frame frame;
    vkpool_suppress_pressure_callback(pool, &frame);
    vkpool_free_retired_blocks_and_unlock(pool);
    bool has_freed = pool->settings.on_pressure(pool->log.user, pool, &shortage);
    vkpool_lock_pool(pool);
    vkpool_restore_pressure_callback(pool, &frame);
    *deferred_bytes +=
        vkpool_saturating_sub(pool->retire.deferred_bytes[shortage.heap], shortage.pending_bytes);
    return has_freed;
}
