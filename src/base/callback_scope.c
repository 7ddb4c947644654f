#include "base/callback_scope.h"

static thread_local vkpool_callback_scope *innermost_callback_scope;

void vkpool_enter_callback(vkpool_callback_scope *scope, vkpool_lock *lock, const char *name)
{
    *scope = (vkpool_callback_scope){.lock = lock, .name = name, .outer = innermost_callback_scope};
    innermost_callback_scope = scope;
    atomic_fetch_add_explicit(&lock->callback_scope_count, 1, memory_order_relaxed);
    uintptr_t thread_id = vkpool_get_thread_id();
    for (uint32_t i = 1; i < VKPOOL_THREAD_SLOT_COUNT && !scope->disabled_slot; i++)
        if (atomic_load_explicit(&lock->slots[i].thread_id, memory_order_relaxed) == thread_id)
            scope->disabled_slot = &lock->slots[i];
    if (scope->disabled_slot)
        atomic_store_explicit(&scope->disabled_slot->thread_id, 0, memory_order_relaxed);
}

void vkpool_leave_callback(const vkpool_callback_scope *scope)
{
    assert(innermost_callback_scope == scope);
    if (scope->disabled_slot)
        atomic_store_explicit(&scope->disabled_slot->thread_id, vkpool_get_thread_id(), memory_order_relaxed);
    atomic_fetch_sub_explicit(&scope->lock->callback_scope_count, 1, memory_order_relaxed);
    innermost_callback_scope = scope->outer;
}

vkpool_callback_scope *vkpool_find_callback_scope(const vkpool_lock *lock)
{
    vkpool_callback_scope *scope = innermost_callback_scope;
    while (scope && scope->lock != lock)
        scope = scope->outer;
    return scope;
}
