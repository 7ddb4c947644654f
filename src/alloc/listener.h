/* Listeners: objects of higher layers that the pool notifies of frames, trims and its destruction. */
#ifndef VKPOOL_ALLOC_LISTENER_H
#define VKPOOL_ALLOC_LISTENER_H

#include "alloc/pool.h"

/* Each callback may be nullptr. They run without the lock, on any thread, and also inside a call that the
 * listener itself made. They may free, but not allocate. */
typedef struct vkpool_listener {
    void (*on_frame)(struct vkpool_listener
                         *listener); /* after a frame's deferred frees, or after `timeline` has advanced */
    void (*on_trim)(struct vkpool_listener *listener);    /* at a trim and under pressure: free idle memory */
    void (*on_destroy)(struct vkpool_listener *listener); /* it has been removed, and frees itself */
    const vkpool_timeline_state *timeline;                /* nullptr stands for every timeline */
    struct vkpool_listener *next;
    uint32_t active_callback_count;
} vkpool_listener;

/* With the lock. */
void vkpool_link_listener(vkpool *pool, vkpool_listener *listener);

/* Calls every on_trim. With the lock, which it releases temporarily. */
void vkpool_trim_listeners(vkpool *pool);

/* The rest are called without the lock. */

void vkpool_add_listener(vkpool *pool, vkpool_listener *listener);

/* Returns once no other thread is in one of its callbacks, so it must not be called from them. */
void vkpool_remove_listener(vkpool *pool, vkpool_listener *listener);

/* `visit` runs under the rules of the callbacks. */
void vkpool_for_each_listener(vkpool *pool, void (*visit)(vkpool_listener *listener, void *argument),
                              void *argument);

/* A ring or a transfer starts with its listener. Its memory stays in the pool as a tombstone after its
 * destruction, so that a stale pointer is detected, and is reused only after this many more of its kind have
 * been destroyed. */
constexpr uint32_t VKPOOL_TOMBSTONE_COUNT = 256;

/* Returns zeroed memory for an object of the list's kind, or nullptr if host memory is exhausted. */
VKPOOL_COLD void *vkpool_allocate_listener(vkpool *pool, vkpool_tombstone_list *tombstones, size_t bytes);

/* `listener` has been removed, and came from vkpool_allocate_listener. */
VKPOOL_COLD void vkpool_add_tombstone(vkpool *pool, vkpool_tombstone_list *tombstones,
                                      vkpool_listener *listener);

/* Removes every listener, calls its on_destroy, and frees the tombstones. */
VKPOOL_COLD void vkpool_destroy_listeners(vkpool *pool);

#endif
