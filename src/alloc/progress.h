/* Observes the progress of timelines, from semaphores and from reported values, and acts on it. Every
 * function may release the lock temporarily and retire blocks. None runs the application's deferred
 * callbacks. */
#ifndef VKPOOL_ALLOC_PROGRESS_H
#define VKPOOL_ALLOC_PROGRESS_H

#include "alloc/pool.h"

/* Queries every semaphore that has unfinished work, and processes the retire queues. Returns the error of a
 * query that failed. No ring buffer's lock may be held, because it notifies the listeners. */
VkResult vkpool_poll_timelines(vkpool *pool);

/* The same without the lock. It does nothing unless `timeline` has a semaphore. */
VkResult vkpool_lock_and_poll(vkpool *pool, const vkpool_timeline_state *timeline);

/* Before a request grows the pool or fails: polls if any timeline has a semaphore. Returns whether one has
 * progressed. */
bool vkpool_reclaim_deferred_frees(vkpool *pool);

/* Validates and sets a timeline's values, and then polls. `are_frames` is as for
 * vkpool_check_timeline_values. */
VkResult vkpool_set_timeline_values(vkpool *pool, const vkpool_call *call, vkpool_timeline_state *timeline,
                                    uint64_t value, uint64_t completed, bool are_frames);

/* Without the lock: adds a user to a timeline, which keeps it from being destroyed, and removes one. For an
 * invalid `handle`, the first logs it as desc.timeline and returns nullptr. A private timeline is destroyed
 * with its last user. */
VKPOOL_COLD vkpool_timeline_state *vkpool_acquire_timeline(vkpool *pool, const vkpool_call *call,
                                                           vkpool_timeline handle);
VKPOOL_COLD void vkpool_release_timeline(vkpool *pool, vkpool_timeline_state *timeline);

/* Destroys a timeline that has no users. Everything that waits for it completes. */
VKPOOL_COLD void vkpool_complete_and_remove_timeline(vkpool *pool, vkpool_timeline_state *timeline);

#endif
