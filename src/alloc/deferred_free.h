/* The frees and callbacks that wait for timelines. A freed node first waits for the points that the
 * application gave, then for its move, and then for each of its uses. */
#ifndef VKPOOL_ALLOC_DEFERRED_FREE_H
#define VKPOOL_ALLOC_DEFERRED_FREE_H

#include "alloc/pool.h"

/* In the first two functions the points are valid, and a value of 0 is the timeline's current value. */

/* Invalidates the id of a live node, and releases the node after the points. It cannot fail. If there is
 * nothing to wait for, it has the effects of vkpool_release_allocation. */
void vkpool_defer_free(vkpool *pool, vkpool_node *node, const vkpool_timeline_point *points,
                       uint32_t point_count);

/* Returns false if host memory is exhausted. */
[[nodiscard]] bool vkpool_defer_callback(vkpool *pool, void (*callback)(void *user), void *user,
                                         const vkpool_timeline_point *points, uint32_t point_count);

/* Invalidates the id of a live node that the application has freed immediately. Returns true if the caller is
 * to release it. Otherwise a move, or a use that a semaphore shows unfinished, postpones the release. */
bool vkpool_begin_immediate_free(vkpool *pool, vkpool_node *node);

/* Releases a pending node that is in no list, now or after its move and its uses. It has the effects of
 * vkpool_release_allocation. */
void vkpool_release_when_unused(vkpool *pool, vkpool_node *node);

/* Makes sure, unless host memory is exhausted, that the first free for a new value allocates nothing. */
void vkpool_reserve_free_batch(vkpool *pool);

/* Retires every entry whose value has completed. It releases the lock temporarily, and may retire blocks. */
void vkpool_process_retire_queues(vkpool *pool);

/* Runs the callbacks that are due, unless a call on this or another thread is already doing so. It releases
 * the lock temporarily. Returns whether it ran any. */
bool vkpool_run_due_callbacks(vkpool *pool);

/* Nothing is waiting any more. */
VKPOOL_COLD void vkpool_destroy_retire_state(vkpool *pool);

#endif
