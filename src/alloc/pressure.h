/* Calls the application's on_pressure, and keeps a thread from entering it twice. */
#ifndef VKPOOL_ALLOC_PRESSURE_H
#define VKPOOL_ALLOC_PRESSURE_H

#include "alloc/pool.h"

/* On the stack of a thread for which on_pressure is not called. */
typedef struct vkpool_pressure_frame {
    uintptr_t thread_id;
    struct vkpool_pressure_frame *next;
} vkpool_pressure_frame;

/* Between these two calls, the requests of the calling thread do not call on_pressure. */
void vkpool_suppress_pressure_callback(vkpool *pool, vkpool_pressure_frame *frame);
void vkpool_restore_pressure_callback(vkpool *pool, const vkpool_pressure_frame *frame);

/* Calls on_pressure with the lock released, unless it is suppressed. Returns whether it reported freeing
 * anything. Adds to `*deferred_bytes` what it freed in the shortage's heap with deferred frees. */
VKPOOL_COLD bool vkpool_call_on_pressure(vkpool *pool, vkpool_shortage shortage,
                                         VkDeviceSize *deferred_bytes);

#endif
