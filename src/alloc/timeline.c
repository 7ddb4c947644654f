/* The public functions of vkpool/timeline.h, and their forms for the frame counter. */
#include "vkpool/timeline.h"

#include "alloc/deferred_free.h"
#include "alloc/metadata.h"
#include "alloc/progress.h"
#include "alloc/timeline_point.h"

static VkResult timeline_run_callbacks_and_unlock(vkpool *pool, VkResult result)
{
    if (result != VK_ERROR_VALIDATION_FAILED_EXT)
        vkpool_run_due_callbacks(pool);
    vkpool_free_retired_blocks_and_unlock(pool);
    return result;
}

VkResult vkpool_create_timeline(vkpool *pool, const vkpool_timeline_desc *desc, vkpool_timeline *out)
{
    static const vkpool_timeline_desc default_desc = {};
    VKPOOL_REQUIRE(pool, out);
    *out = (vkpool_timeline){};
    VKPOOL_REQUIRE_POOL(pool);
    if (!desc)
        desc = &default_desc;
    if (desc->semaphore && !pool->device.vk.GetSemaphoreCounterValue)
        return VKPOOL_REJECT(
            VKPOOL_CALL(pool, desc->name),
            "desc.semaphore is set, but the device provides no vkGetSemaphoreCounterValue; it "
            "requires an api_version of 1.2, or VK_KHR_timeline_semaphore");
    vkpool_lock_pool(pool);
    const vkpool_timeline_state *timeline = vkpool_add_timeline(&pool->timelines, &pool->nodes, desc);
    if (timeline)
        *out = timeline->handle;
    vkpool_unlock_pool(pool);
    return timeline ? VK_SUCCESS : VK_ERROR_OUT_OF_HOST_MEMORY;
}

/* `poll_result` is that of the poll just before. A lost device executes no more work. */
static VkResult timeline_check_unused(const vkpool_call *call, const vkpool_timeline_state *timeline,
                                      VkResult poll_result)
{
    if (timeline->user_count)
        return VKPOOL_REJECT(
            call, "timeline.id (0x%" PRIx64 ") is used by %" PRIu32 " rings, transfers or calls in progress",
            timeline->handle.id, timeline->user_count);
    if (!timeline->semaphore || timeline->max_awaited_value <= vkpool_get_completed_value(timeline) ||
        poll_result == VK_ERROR_DEVICE_LOST)
        return VK_SUCCESS;
    if (poll_result != VK_SUCCESS)
        return poll_result;
    return VKPOOL_REJECT(
        call,
        "timeline.id (0x%" PRIx64 ") has work that waits for value %" PRIu64
        ", but its semaphore has reached %" PRIu64 "; wait for that value or signal it first",
        timeline->handle.id, timeline->max_awaited_value, vkpool_get_completed_value(timeline));
}

VkResult vkpool_destroy_timeline(vkpool *pool, vkpool_timeline timeline)
{
    VKPOOL_REQUIRE_POOL(pool);
    if (!timeline.id)
        return VK_SUCCESS;
    vkpool_call *call = VKPOOL_CALL(pool, nullptr);
    vkpool_lock_pool(pool);
    VkResult poll_result = vkpool_poll_timelines(pool);
    vkpool_timeline_state *state = vkpool_require_timeline(pool, call, "timeline", timeline);
    VkResult result = VK_ERROR_VALIDATION_FAILED_EXT;
    if (state) {
        call->name = state->name;
        result = timeline_check_unused(call, state, poll_result);
    }
    if (result == VK_SUCCESS)
        vkpool_complete_and_remove_timeline(pool, state);
    return timeline_run_callbacks_and_unlock(pool, result);
}

VkResult vkpool_advance_timeline(vkpool *pool, vkpool_timeline timeline, uint64_t value,
                                 uint64_t completed_value)
{
    VKPOOL_REQUIRE_POOL(pool);
    vkpool_call *call = VKPOOL_CALL(pool, nullptr);
    vkpool_lock_pool(pool);
    vkpool_timeline_state *state = vkpool_require_timeline(pool, call, "timeline", timeline);
    VkResult result = VK_ERROR_VALIDATION_FAILED_EXT;
    if (state) {
        call->name = state->name;
        result = vkpool_set_timeline_values(pool, call, state, value, completed_value, false);
    }
    return timeline_run_callbacks_and_unlock(pool, result);
}

VkResult vkpool_begin_frame(vkpool *pool, uint64_t frame, uint64_t completed_frame)
{
    VKPOOL_REQUIRE_POOL(pool);
    vkpool_lock_pool(pool);
    VkResult result = vkpool_set_timeline_values(pool, VKPOOL_CALL(pool, nullptr), &pool->timelines.frames,
                                                 frame, completed_frame, true);
    return timeline_run_callbacks_and_unlock(pool, result);
}

VkResult vkpool_poll(vkpool *pool)
{
    VKPOOL_REQUIRE_POOL(pool);
    vkpool_lock_pool(pool);
    return timeline_run_callbacks_and_unlock(pool, vkpool_poll_timelines(pool));
}

static VkResult timeline_check_points(vkpool *pool, const vkpool_call *call,
                                      const vkpool_timeline_point *points, uint32_t point_count)
{
    if (point_count && !points)
        return VKPOOL_REJECT(call, "points is NULL, but point_count is %" PRIu32, point_count);
    for (uint32_t i = 0; i < point_count; i++) {
        const vkpool_timeline_state *timeline = vkpool_find_pool_timeline(pool, points[i].timeline);
        if (!timeline)
            return VKPOOL_REJECT(
                call, "points[%" PRIu32 "].timeline.id (0x%" PRIx64 ") is not a live timeline of this pool",
                i, points[i].timeline.id);
        if (!points[i].value && !vkpool_get_current_value(timeline))
            return vkpool_reject_closed_timeline(call, timeline);
    }
    return VK_SUCCESS;
}

static VkResult timeline_free_after(vkpool *pool, const char *function, const vkpool_allocation *allocation,
                                    const vkpool_timeline_point *points, uint32_t point_count)
{
    if (pool && allocation && !allocation->id)
        return VK_SUCCESS;
    vkpool_node *node = vkpool_lock_and_find_allocation(pool, allocation, function);
    if (!node)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    VkResult result =
        timeline_check_points(pool, VKPOOL_NODE_CALL(pool, function, node), points, point_count);
    if (result == VK_SUCCESS)
        vkpool_defer_free(pool, node, points, point_count);
    vkpool_free_retired_blocks_and_unlock(pool);
    return result;
}

VkResult vkpool_free_after(vkpool *pool, const vkpool_allocation *allocation,
                           const vkpool_timeline_point *points, uint32_t point_count)
{
    return timeline_free_after(pool, __func__, allocation, points, point_count);
}

VkResult vkpool_free_later(vkpool *pool, const vkpool_allocation *allocation)
{
    return timeline_free_after(pool, __func__, allocation, &(vkpool_timeline_point){}, 1);
}

VkResult vkpool_call_after(vkpool *pool, void (*callback)(void *user), void *user,
                           const vkpool_timeline_point *points, uint32_t point_count)
{
    VKPOOL_REQUIRE_POOL(pool);
    VKPOOL_REQUIRE(pool, callback);
    vkpool_lock_pool(pool);
    VkResult result = timeline_check_points(pool, VKPOOL_CALL(pool, nullptr), points, point_count);
    if (result == VK_SUCCESS && !vkpool_defer_callback(pool, callback, user, points, point_count))
        result = VK_ERROR_OUT_OF_HOST_MEMORY;
    vkpool_unlock_pool(pool);
    return result;
}
