/* Timelines: counters of GPU progress, and the frees and callbacks that wait for them. A timeline follows a
 * timeline semaphore, which vkpool polls, or values that the application reports. Use one for each queue, or
 * for each other sequence of submissions that complete in order. vkpool never waits for the GPU.
 *
 * Semaphores are polled in vkpool_poll, vkpool_advance_timeline, vkpool_begin_frame, vkpool_poll_readback and
 * vkpool_trim; before the pool or a ring grows or fails; and when a resource is destroyed that a copy or a
 * move may still use. So a deferred free can take effect inside almost any call, on any thread. */
#ifndef VKPOOL_TIMELINE_H
#define VKPOOL_TIMELINE_H

#include "vkpool.h"

/* Id 0 is the frame counter of vkpool_begin_frame, which every pool has. */
typedef struct vkpool_timeline {
    uint64_t id;
} vkpool_timeline;

typedef struct vkpool_timeline_desc {
    /* Optional: a timeline semaphore, whose value is the completed value. It must exist until the timeline is
     * destroyed, except that vkpool_destroy does not use it. */
    VkSemaphore semaphore;
    const char *name; /* optional, copied */
} vkpool_timeline_desc;

/* `desc` may be NULL. vkpool_destroy destroys any remaining timelines. */
VKPOOL_API VkResult vkpool_create_timeline(vkpool *pool, const vkpool_timeline_desc *desc,
                                           vkpool_timeline *out);

/* Treats every value as completed, and processes the frees and callbacks that waited. Without a semaphore,
 * the GPU must have finished the timeline's work. The call is rejected while a ring or a transfer uses the
 * timeline, and while anything waits for a value that its semaphore has not reached. Id 0 is ignored. */
VKPOOL_API VkResult vkpool_destroy_timeline(vkpool *pool, vkpool_timeline timeline);

/* Declares that work recorded from now on belongs to `value`, the timeline's current value. Values start at 1
 * and never decrease. Rings, transfers and moves require a current value that has not completed.
 * - Without a semaphore, the call also reports that the GPU has completed every value up to
 * `completed_value`, which must be less than `value`. For id 0 it is vkpool_begin_frame.
 * - With a semaphore, `completed_value` must be 0, and `value` must exceed the semaphore's value.
 * It then does what vkpool_poll does. */
VKPOOL_API VkResult vkpool_advance_timeline(vkpool *pool, vkpool_timeline timeline, uint64_t value,
                                            uint64_t completed_value);

/* Polls every semaphore, processes the frees whose values have completed, and runs the callbacks that are
 * due. Until vkpool_begin_frame is first called, progress on any timeline counts as a frame for idle
 * timeouts. If a query fails, as on a lost device, it returns that error, and that timeline makes no
 * progress. */
VKPOOL_API VkResult vkpool_poll(vkpool *pool);

/* A value on a timeline. It may be a future value. 0 means the timeline's current value, so a zeroed point is
 * the current frame. */
typedef struct vkpool_timeline_point {
    vkpool_timeline timeline;
    uint64_t value;
} vkpool_timeline_point;

/* As vkpool_free_later, but it waits until all of the points have completed. Like every deferred free, it
 * also waits for the uploads, readbacks and moves of the allocation, on whichever timeline; with a
 * `point_count` of 0 it waits only for those. It fails only on invalid usage: if host memory is exhausted, it
 * waits longer. */
VKPOOL_API VkResult vkpool_free_after(vkpool *pool, const vkpool_allocation *allocation,
                                      const vkpool_timeline_point *points, uint32_t point_count);

/* Calls `callback` once, after all of the points have completed: to destroy a view or a descriptor set, for
 * example. Callbacks run only inside vkpool_poll, vkpool_advance_timeline, vkpool_begin_frame,
 * vkpool_destroy_timeline and vkpool_destroy, one at a time and with no lock held. Any of those calls, on any
 * thread and for any timeline, may run it, so it must lock what is externally synchronized, such as a
 * descriptor pool. Those that wait for the same single point run in the order of these calls, but in no order
 * with deferred frees. With a `point_count` of 0, the next of those calls runs it. A callback may call any
 * function except vkpool_destroy. After VK_ERROR_OUT_OF_HOST_MEMORY it is never called. */
VKPOOL_API VkResult vkpool_call_after(vkpool *pool, void (*callback)(void *user), void *user,
                                      const vkpool_timeline_point *points, uint32_t point_count);

#endif
