/* The slow paths of the biased lock: waiting, and granting and revoking the bias. */
#include "base/lock.h"

/* Revoking a bias takes a few microseconds, about the extra cost of this many unbiased acquisitions. */
constexpr uint32_t ACQUISITIONS_BEFORE_BIAS = 1024;

/* Alternating with a thread that locks continuously moves the guarded data between caches at every
 * acquisition, which slows both threads severalfold. So a waiter acquires the lock only after it has been
 * free for this many consecutive polls, a few hundred nanoseconds. */
constexpr unsigned UNCONTENDED_POLL_COUNT = 24;

/* After this many backoff rounds a waiter is starving, and acquires the lock as soon as it is free. */
constexpr unsigned ROUNDS_BEFORE_STARVING = 100;

static bool lock_read_flag(const _Atomic uint64_t *flag)
{
    return atomic_load_explicit(flag, memory_order_acquire) != 0;
}

static bool lock_try_set_locked(vkpool_lock *lock)
{
    return !atomic_exchange_explicit(&lock->is_locked, 1, memory_order_acq_rel);
}

/* Makes the holder the bias owner, if it has a thread slot or one is unassigned. It then holds the lock
 * through the slot's is_active instead of is_locked. */
static void lock_grant_bias(vkpool_lock *lock, uintptr_t thread_id)
{
    assert(vkpool_lock_is_held(lock));
    assert(lock->slot_count >= 1 && lock->slot_count <= VKPOOL_THREAD_SLOT_COUNT);
    uint32_t index = 1;
    while (index < lock->slot_count && lock->slots[index].thread_id != thread_id)
        index++;
    if (index == VKPOOL_THREAD_SLOT_COUNT)
        return;
    if (index == lock->slot_count)
        lock->slots[lock->slot_count++].thread_id = thread_id;
    lock->unlock_flag = &lock->slots[index].is_active;
    atomic_store_explicit(lock->unlock_flag, 1, memory_order_release);
    atomic_store_explicit(&lock->bias_offset, index * sizeof(vkpool_thread_slot), memory_order_release);
    atomic_store_explicit(&lock->is_locked, 0, memory_order_release);
}

/* Returns once the bias owner, whose slot is `slot`, has left its critical section. */
static VKPOOL_NOINLINE void lock_revoke_bias(vkpool_lock *lock, const vkpool_thread_slot *slot)
{
    assert(atomic_load_explicit(&lock->is_locked, memory_order_relaxed));
    atomic_store_explicit(&lock->bias_offset, 0, memory_order_release);
    vkpool_issue_process_memory_barrier();
    for (unsigned round = 0; lock_read_flag(&slot->is_active);)
        vkpool_thread_backoff(&round);
}

static bool lock_is_uncontended(vkpool_lock *lock)
{
    for (unsigned poll = 0; poll < UNCONTENDED_POLL_COUNT; poll++) {
        if (lock_read_flag(&lock->is_locked))
            return false;
        uint64_t bias_offset = atomic_load_explicit(&lock->bias_offset, memory_order_acquire);
        if (lock_read_flag(&vkpool_lock_get_slot(lock, bias_offset)->is_active))
            return false;
        vkpool_thread_pause();
    }
    return true;
}

/* Returns once the calling thread has set is_locked. */
static VKPOOL_NOINLINE void lock_wait_and_set_locked(vkpool_lock *lock)
{
    unsigned round = 0;
    for (; round < ROUNDS_BEFORE_STARVING; vkpool_thread_backoff(&round))
        if (!lock_read_flag(&lock->starving_waiter_count) && lock_is_uncontended(lock) &&
            lock_try_set_locked(lock))
            return;
    atomic_fetch_add_explicit(&lock->starving_waiter_count, 1, memory_order_acq_rel);
    while (lock_read_flag(&lock->is_locked) || !lock_try_set_locked(lock))
        vkpool_thread_backoff(&round);
    atomic_fetch_sub_explicit(&lock->starving_waiter_count, 1, memory_order_acq_rel);
}

void vkpool_lock_init(vkpool_lock *lock)
{
    assert(!lock->slot_count && !lock->unlock_flag);
    if (!vkpool_enable_process_memory_barrier())
        return; /* a bias could not be revoked, so slot_count stays 0 */
    lock->slot_count = 1;
    vkpool_lock_record_holder(lock, true);
    lock_grant_bias(lock, vkpool_get_thread_id());
    vkpool_lock_release(lock);
}

void vkpool_lock_acquire_unbiased(vkpool_lock *lock)
{
    assert(!vkpool_lock_is_held(lock));
    if (VKPOOL_UNLIKELY((atomic_load_explicit(&lock->bias_offset, memory_order_acquire) |
                         atomic_load_explicit(&lock->starving_waiter_count, memory_order_acquire)) ||
                        !lock_try_set_locked(lock)))
        lock_wait_and_set_locked(lock);
    uint64_t bias_offset = atomic_load_explicit(&lock->bias_offset, memory_order_acquire);
    if (VKPOOL_UNLIKELY(bias_offset))
        lock_revoke_bias(lock, vkpool_lock_get_slot(lock, bias_offset));
    lock->unlock_flag = &lock->is_locked;
    vkpool_lock_record_holder(lock, true);

    uintptr_t thread_id = vkpool_get_thread_id();
    lock->consecutive_acquisitions =
        thread_id == lock->last_thread_id ? lock->consecutive_acquisitions + 1 : 0;
    lock->last_thread_id = thread_id;
    if (VKPOOL_UNLIKELY(lock->consecutive_acquisitions == ACQUISITIONS_BEFORE_BIAS) && lock->slot_count)
        lock_grant_bias(lock, thread_id);
}
