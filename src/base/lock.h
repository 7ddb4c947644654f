/* A biased lock for very short critical sections. It is not recursive.
 *
 * At most one thread is the bias owner. It acquires the lock with no atomic read-modify-write: it sets
 * is_active in its thread slot, then checks that it still owns the bias. Any other thread sets is_locked,
 * revokes the bias, issues a process-wide memory barrier, and waits until that is_active is 0. The barrier
 * replaces the store-load fence that the bias owner omits: either the owner sees the revocation, or the
 * revoking thread sees is_active. A thread that then acquires the lock many times consecutively becomes the
 * bias owner.
 *
 * The release store of 0 to is_active or is_locked pairs with the next holder's acquire of that flag. */
#ifndef VKPOOL_BASE_LOCK_H
#define VKPOOL_BASE_LOCK_H

#include "base/thread.h"

/* A thread slot is never reassigned: a thread whose bias was revoked may still write is_active. Once all
 * slots are assigned, other threads always acquire the lock unbiased. */
constexpr uint32_t VKPOOL_THREAD_SLOT_COUNT = 32;

typedef struct vkpool_thread_slot {
    /* Set before the release store of bias_offset that publishes the slot. Afterwards only its thread writes
     * it: it is 0 during a callback scope. */
    _Atomic uintptr_t thread_id;
    _Atomic uint64_t is_active;
} vkpool_thread_slot;

typedef struct vkpool_lock {
    _Atomic uint64_t bias_offset;           /* byte offset of the bias owner's slot; slot 0 means no owner */
    _Atomic uint64_t is_locked;             /* 1 while the lock is held unbiased */
    _Atomic uint64_t starving_waiter_count; /* waiters past their backoff limit; others defer to them */

    /* Guarded by the lock. */
    _Atomic uint64_t *unlock_flag; /* is_locked or an is_active: the flag that releasing clears */
    uintptr_t last_thread_id;      /* of the last unbiased acquisition */
    uint32_t consecutive_acquisitions;
    uint32_t slot_count; /* 0 disables biasing */
    vkpool_thread_slot slots[VKPOOL_THREAD_SLOT_COUNT];

    _Atomic uint32_t callback_scope_count; /* see callback_scope.h */
    _Atomic uintptr_t holder_thread_id;    /* or 0; maintained only if assertions are enabled */
} vkpool_lock;

/* `lock` must be zeroed. The calling thread becomes the bias owner. A lock needs no destruction. */
VKPOOL_COLD void vkpool_lock_init(vkpool_lock *lock);

/* Acquires the lock after vkpool_lock_try_acquire_biased has failed. */
void vkpool_lock_acquire_unbiased(vkpool_lock *lock);

/* Returns true if the calling thread holds the lock. Any thread may call it, but only in assertions: with
 * NDEBUG the holder is not recorded, and a call fails to link. */
#ifdef NDEBUG
bool vkpool_lock_is_held(const vkpool_lock *lock);
#else
static inline bool vkpool_lock_is_held(const vkpool_lock *lock)
{
    /* Relaxed order suffices: a thread reads its own id only if it stored that id itself. */
    return atomic_load_explicit(&lock->holder_thread_id, memory_order_relaxed) == vkpool_get_thread_id();
}
#endif

/* Records for vkpool_lock_is_held that the calling thread has acquired, or is about to release, the lock. */
VKPOOL_INLINE void vkpool_lock_record_holder([[maybe_unused]] vkpool_lock *lock,
                                             [[maybe_unused]] bool is_held)
{
#ifndef NDEBUG
    uintptr_t thread_id = vkpool_get_thread_id();
    assert(atomic_load_explicit(&lock->holder_thread_id, memory_order_relaxed) == (is_held ? 0 : thread_id));
    atomic_store_explicit(&lock->holder_thread_id, is_held ? thread_id : 0, memory_order_relaxed);
#endif
}

VKPOOL_INLINE vkpool_thread_slot *vkpool_lock_get_slot(vkpool_lock *lock, uint64_t offset)
{
    assert(offset < sizeof lock->slots && offset % sizeof(vkpool_thread_slot) == 0);
    return (vkpool_thread_slot *)((char *)lock->slots + offset);
}

/* Acquires the lock and returns true if the calling thread is the bias owner. Never waits. */
VKPOOL_INLINE bool vkpool_lock_try_acquire_biased(vkpool_lock *lock)
{
    uint64_t bias_offset = atomic_load_explicit(&lock->bias_offset, memory_order_acquire);
    vkpool_thread_slot *slot = vkpool_lock_get_slot(lock, bias_offset);
    if (VKPOOL_UNLIKELY(atomic_load_explicit(&slot->thread_id, memory_order_relaxed) !=
                        vkpool_get_thread_id()))
        return false;
    assert(!vkpool_lock_is_held(lock));
    atomic_store_explicit(&slot->is_active, 1, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst); /* pairs with vkpool_issue_process_memory_barrier */
    if (VKPOOL_UNLIKELY(atomic_load_explicit(&lock->bias_offset, memory_order_acquire) != bias_offset)) {
        atomic_store_explicit(&slot->is_active, 0, memory_order_release);
        return false;
    }
    assert(lock->unlock_flag == &slot->is_active);
    vkpool_lock_record_holder(lock, true);
    return true;
}

VKPOOL_INLINE void vkpool_lock_acquire(vkpool_lock *lock)
{
    if (VKPOOL_UNLIKELY(!vkpool_lock_try_acquire_biased(lock)))
        vkpool_lock_acquire_unbiased(lock);
}

VKPOOL_INLINE void vkpool_lock_release(vkpool_lock *lock)
{
    assert(vkpool_lock_is_held(lock));
    assert(atomic_load_explicit(lock->unlock_flag, memory_order_relaxed) == 1);
    vkpool_lock_record_holder(lock, false);
    atomic_store_explicit(lock->unlock_flag, 0, memory_order_release);
}

#endif
