/* Marks the calling thread while it runs an application callback that must not call the same pool, so that
 * such a call can be rejected. The thread's slot in the lock is disabled meanwhile, so a biased acquisition
 * fails without a check of its own. Nothing here needs the lock, which may or may not be held. */
#ifndef VKPOOL_BASE_CALLBACK_SCOPE_H
#define VKPOOL_BASE_CALLBACK_SCOPE_H

#include "base/lock.h"

/* On the stack of the thread. */
typedef struct vkpool_callback_scope {
    vkpool_lock *lock;                 /* identifies the pool */
    const char *name;                  /* of the callback, for messages */
    bool is_log_callback;              /* so a rejection cannot be logged until it has returned */
    const char *rejected_function;     /* the public function that the log callback called, if any */
    vkpool_thread_slot *disabled_slot; /* nullptr if the thread has none, or an outer scope disabled it */
    struct vkpool_callback_scope *outer;
} vkpool_callback_scope;

void vkpool_enter_callback(vkpool_callback_scope *scope, vkpool_lock *lock, const char *name);
void vkpool_leave_callback(const vkpool_callback_scope *scope);

/* Whether any thread is in a scope of `lock`. A thread always sees its own scopes. */
VKPOOL_INLINE bool vkpool_has_callback_scopes(const vkpool_lock *lock)
{
    return atomic_load_explicit(&lock->callback_scope_count, memory_order_relaxed);
}

/* The calling thread's innermost scope of `lock`, or nullptr. */
vkpool_callback_scope *vkpool_find_callback_scope(const vkpool_lock *lock);

#endif
