#include "alloc/progress.h"

#include "alloc/block_list.h"
#include "alloc/deferred_free.h"
#include "alloc/event.h"
#include "alloc/listener.h"
#include "alloc/timeline_point.h"

/* Sets *has_progressed if the completed value increases. A destruction waits for poll_count, so the state
 * belongs to the same timeline afterwards, though its id may have been invalidated. */
static VkResult progress_query_semaphore(vkpool *pool, vkpool_timeline_state *timeline, bool *has_progressed)
{
    VkSemaphore semaphore = timeline->semaphore;
    uint64_t value = 0;
    timeline->poll_count++;
    vkpool_unlock_pool(pool);
    VkResult result = pool->device.vk.GetSemaphoreCounterValue(pool->device.handle, semaphore, &value);
    vkpool_lock_pool(pool);
    timeline->poll_count--;
    if (result == VK_SUCCESS && vkpool_raise_timeline_values(&pool->timelines, timeline, 0, value))
        *has_progressed = true;
    return result;
}

/* `excluded` may be nullptr. Returns the first error. */
static VkResult progress_query_semaphores(vkpool *pool, const vkpool_timeline_state *excluded,
                                          bool *has_progressed)
{
    VkResult first_error = VK_SUCCESS;
    for (uint32_t i = 0; pool->timelines.semaphore_count && i < pool->timelines.count; i++) {
        vkpool_timeline_state *timeline = pool->timelines.created[i];
        uint64_t last_value = vkpool_max(vkpool_get_current_value(timeline), timeline->max_awaited_value);
        if (!timeline->semaphore || timeline == excluded ||
            last_value <= vkpool_get_completed_value(timeline))
            continue;
        VkResult result = progress_query_semaphore(pool, timeline, has_progressed);
        if (first_error == VK_SUCCESS)
            first_error = result;
    }
    return first_error;
}

static void progress_process_queues(vkpool *pool)
{
    vkpool_process_retire_queues(pool);
    if (pool->retire.abandoned_arena_count)
        vkpool_destroy_abandoned_arenas(pool);
}

/* `advanced` is the timeline that has advanced, or nullptr to notify every listener. */
static void progress_notify_listener(vkpool_listener *listener, void *advanced)
{
    if (listener->on_frame && (!advanced || !listener->timeline || listener->timeline == advanced))
        listener->on_frame(listener);
}

static void progress_notify_listeners(vkpool *pool, vkpool_timeline_state *advanced)
{
    if (!pool->extensions.listeners)
        return;
    vkpool_free_retired_blocks_and_unlock(pool);
    vkpool_for_each_listener(pool, progress_notify_listener, advanced);
    vkpool_lock_pool(pool);
}

static void progress_refresh_budgets(vkpool *pool)
{
    if (!(pool->device.enabled & VKPOOL_ENABLED_BUDGET) || vkpool_has_worker(&pool->memory))
        return;
    vkpool_free_retired_blocks(&pool->memory); /* first, so that the driver's report excludes them */
    vkpool_refresh_budgets(pool);
}

/* Processes the queues. Before the first frame, progress also does the work of a frame; returns whether it
 * did. */
static bool progress_process(vkpool *pool, bool has_progressed)
{
    bool is_tick = has_progressed && !vkpool_get_current_frame(pool);
    if (is_tick) {
        pool->timelines.progress_tick_count++;
        VKPOOL_EMIT_EVENT(pool, VKPOOL_EVENT_FRAME);
        vkpool_advance_tick(pool);
        progress_refresh_budgets(pool);
    }
    progress_process_queues(pool);
    if (is_tick)
        progress_notify_listeners(pool, nullptr);
    return is_tick;
}

static VkResult progress_poll(vkpool *pool, bool *has_progressed)
{
    VKPOOL_ASSERT_LOCKED(pool);
    *has_progressed = false;
    VkResult result = progress_query_semaphores(pool, nullptr, has_progressed);
    progress_process(pool, *has_progressed);
    return result;
}

VkResult vkpool_poll_timelines(vkpool *pool)
{
    bool has_progressed;
    return progress_poll(pool, &has_progressed);
}

VkResult vkpool_lock_and_poll(vkpool *pool, const vkpool_timeline_state *timeline)
{
    if (!timeline->semaphore)
        return VK_SUCCESS;
    vkpool_lock_pool(pool);
    VkResult result = vkpool_poll_timelines(pool);
    vkpool_free_retired_blocks_and_unlock(pool);
    return result;
}

bool vkpool_reclaim_deferred_frees(vkpool *pool)
{
    bool has_progressed = false;
    if (pool->timelines.semaphore_count)
        progress_poll(pool, &has_progressed);
    return has_progressed;
}

/* The frame's own frees come before those that semaphores release, as in the replay of a trace. */
static void progress_begin_frame(vkpool *pool, uint64_t frame, uint64_t completed_frame)
{
    /* One tick however far the number advanced, because it may count submissions. */
    bool is_new_frame = frame != vkpool_get_current_frame(pool);
    vkpool_raise_timeline_values(&pool->timelines, &pool->timelines.frames, frame, completed_frame);
    VKPOOL_EMIT_EVENT(pool, VKPOOL_EVENT_FRAME);
    if (is_new_frame)
        vkpool_advance_tick(pool);
    progress_process_queues(pool);
    vkpool_reserve_free_batch(pool);
    progress_refresh_budgets(pool);
    if (pool->timelines.semaphore_count)
        vkpool_poll_timelines(pool);
    progress_notify_listeners(pool, nullptr);
}

VkResult vkpool_set_timeline_values(vkpool *pool, const vkpool_call *call, vkpool_timeline_state *timeline,
                                    uint64_t value, uint64_t completed, bool are_frames)
{
    VKPOOL_ASSERT_LOCKED(pool);
    bool has_progressed = false;
    VkResult result = VK_SUCCESS;
    timeline->user_count++; /* so that no other thread destroys it while the lock is released */
    if (timeline->semaphore)
        result = progress_query_semaphore(pool, timeline, &has_progressed);
    if (result == VK_SUCCESS)
        result = vkpool_check_timeline_values(call, timeline, value, completed, are_frames);
    timeline->user_count--;
    if (result != VK_SUCCESS)
        return result;
    if (timeline == &pool->timelines.frames) {
        progress_begin_frame(pool, value, completed);
        return VK_SUCCESS;
    }
    if (vkpool_raise_timeline_values(&pool->timelines, timeline, value, completed) && !timeline->is_private)
        has_progressed = true;
    progress_query_semaphores(pool, timeline, &has_progressed);
    if (!progress_process(pool, has_progressed))
        progress_notify_listeners(pool, timeline);
    return VK_SUCCESS;
}

void vkpool_complete_and_remove_timeline(vkpool *pool, vkpool_timeline_state *timeline)
{
    vkpool_invalidate_timeline(&pool->timelines, timeline);
    for (unsigned round = 0; timeline->poll_count;)
        vkpool_unlock_and_backoff(pool, &round);
    progress_process_queues(pool);
    vkpool_remove_timeline(&pool->host, timeline);
}

vkpool_timeline_state *vkpool_acquire_timeline(vkpool *pool, const vkpool_call *call, vkpool_timeline handle)
{
    vkpool_lock_pool(pool);
    vkpool_timeline_state *timeline = vkpool_require_timeline(pool, call, "desc.timeline", handle);
    if (timeline)
        timeline->user_count++;
    vkpool_unlock_pool(pool);
    return timeline;
}

void vkpool_release_timeline(vkpool *pool, vkpool_timeline_state *timeline)
{
    vkpool_lock_pool(pool);
    assert(timeline->user_count);
    if (!--timeline->user_count && timeline->is_private)
        vkpool_complete_and_remove_timeline(pool, timeline);
    vkpool_free_retired_blocks_and_unlock(pool);
}
