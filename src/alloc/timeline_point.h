/* Looks up a pool's timelines and points, with the lock. Inside the library a point's value is never 0 for
 * "the current value", and every point of a destroyed timeline has completed. */
#ifndef VKPOOL_ALLOC_TIMELINE_POINT_H
#define VKPOOL_ALLOC_TIMELINE_POINT_H

#include "alloc/pool.h"

/* Returns nullptr if `handle` is invalid. */
static inline vkpool_timeline_state *vkpool_find_pool_timeline(vkpool *pool, vkpool_timeline handle)
{
    VKPOOL_ASSERT_LOCKED(pool);
    return vkpool_find_timeline(&pool->timelines, &pool->nodes, handle);
}

/* The same, but it logs an invalid id as the value of `parameter`. */
static inline vkpool_timeline_state *vkpool_require_timeline(vkpool *pool, const vkpool_call *call,
                                                             const char *parameter, vkpool_timeline handle)
{
    vkpool_timeline_state *timeline = vkpool_find_pool_timeline(pool, handle);
    if (!timeline)
        vkpool_log_call_error(call, "%s.id (0x%" PRIx64 ") is not a live timeline of this pool", parameter,
                              handle.id);
    return timeline;
}

/* The timeline of `point`, or nullptr if the point has completed. */
static inline vkpool_timeline_state *vkpool_find_awaited_timeline(vkpool *pool, vkpool_timeline_point point)
{
    vkpool_timeline_state *timeline = vkpool_find_pool_timeline(pool, point.timeline);
    return timeline && point.value > vkpool_get_completed_value(timeline) ? timeline : nullptr;
}

static inline vkpool_timeline_point vkpool_get_current_point(const vkpool_timeline_state *timeline)
{
    return (vkpool_timeline_point){timeline->handle, vkpool_get_current_value(timeline)};
}

/* Until `value` has completed, the timeline's semaphore is polled and the timeline cannot be destroyed. */
static inline void vkpool_await_value(vkpool_timeline_state *timeline, uint64_t value)
{
    timeline->max_awaited_value = vkpool_max(timeline->max_awaited_value, value);
}

/* Queues `entry` for `point`. If that has completed, the entry retires when the queues are next processed. */
static inline void vkpool_enqueue_entry(vkpool *pool, vkpool_retire_entry *entry, vkpool_timeline_point point)
{
    vkpool_timeline_state *timeline = vkpool_find_pool_timeline(pool, point.timeline);
    if (!timeline) {
        timeline = &pool->timelines.frames;
        point.value = 0;
    }
    vkpool_await_value(timeline, point.value);
    vkpool_retire_queue_push(&timeline->queue, entry, point.value);
}

#endif
