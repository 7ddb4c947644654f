/* A pool is the state of each layer, and one lock that guards all of it that changes, in block lists, blocks
 * and nodes too. Functions of this layer expect the lock held unless they say otherwise, and say so if they
 * release it temporarily. */
#ifndef VKPOOL_ALLOC_POOL_H
#define VKPOOL_ALLOC_POOL_H

#include "alloc/allocator.h"
#include "alloc/retire_state.h"
#include "base/callback_scope.h"
#include "heap/block.h"

struct vkpool_event;

/* Destroyed objects of one kind, oldest first: see listener.h. */
typedef struct vkpool_tombstone_list {
    struct vkpool_listener *first, *last;
    uint32_t count;
} vkpool_tombstone_list;

/* The state of the layers above this one. Each creates its own on first use. */
typedef struct vkpool_extensions {
    struct vkpool_listener *listeners;
    vkpool_tombstone_list destroyed_rings, destroyed_transfers;
    struct vkpool_slice_usage_class *_Atomic slice_usage_classes;
    struct vkpool_defragmenter *defragmenter;
    struct vkpool_alias_registry *alias_registry;
    /* See event.h. These two do not change after creation. */
    void (*observer)(vkpool *pool, const struct vkpool_event *event);
    void *observer_state;
} vkpool_extensions;

struct vkpool {
    vkpool_log log; /* first, so that vkpool_get_log costs nothing; it never changes */
    vkpool_node_table nodes;
    vkpool_lock lock;
    vkpool_memory_manager memory;
    vkpool_allocator allocator;
    vkpool_extensions extensions;
    vkpool_retire_state retire;
    vkpool_timeline_table timelines;

    /* These do not change after creation. */
    vkpool_host_allocator host;
    vkpool_settings settings; /* its trace_path is not kept */
    vkpool_device device;
};

VKPOOL_INLINE const vkpool_log *vkpool_get_log(const vkpool *pool)
{
    return pool ? &pool->log : nullptr;
}

/* The vkpool_call of the enclosing public function. `pool` and `name` may be nullptr. */
#define VKPOOL_CALL(pool, name) (&(vkpool_call){vkpool_get_log(pool), __func__, name})

VKPOOL_COLD void vkpool_log_null_argument(const vkpool *pool, const char *function, const char *parameter);

/* In a public function: rejects a null argument by name. */
#define VKPOOL_REQUIRE(pool, argument)                           \
    do {                                                         \
        if (VKPOOL_UNLIKELY(!(argument))) {                      \
            vkpool_log_null_argument(pool, __func__, #argument); \
            return VK_ERROR_VALIDATION_FAILED_EXT;               \
        }                                                        \
    } while (0)

/* The same, and it zeroes `*out` if it rejects. */
#define VKPOOL_REQUIRE_OR_ZERO(pool, argument, out) \
    do {                                            \
        if (VKPOOL_UNLIKELY(!(argument)))           \
            *(out) = (typeof(*(out))){};            \
        VKPOOL_REQUIRE(pool, argument);             \
    } while (0)

/* Returns true, and logs it, if the public `function` is called from a callback that must not call vkpool. */
VKPOOL_INLINE bool vkpool_is_forbidden_call(const vkpool *pool, const char *function)
{
    return VKPOOL_UNLIKELY(vkpool_has_callback_scopes(&pool->lock)) &&
           vkpool_reject_call_from_callback(&pool->log, function);
}

/* In a public function: rejects a null pool, and a forbidden call. The hot paths use
 * vkpool_lock_pool_for_call instead. */
#define VKPOOL_REQUIRE_POOL(pool)                     \
    do {                                              \
        VKPOOL_REQUIRE(pool, pool);                   \
        if (vkpool_is_forbidden_call(pool, __func__)) \
            return VK_ERROR_VALIDATION_FAILED_EXT;    \
    } while (0)

#define VKPOOL_ASSERT_LOCKED(pool) assert(vkpool_lock_is_held(&(pool)->lock))
#define VKPOOL_ASSERT_UNLOCKED(pool) assert(!vkpool_lock_is_held(&(pool)->lock))

VKPOOL_INLINE void vkpool_lock_pool(vkpool *pool)
{
    vkpool_lock_acquire(&pool->lock);
}

bool vkpool_lock_pool_unbiased_unless_in_callback(vkpool *pool);

/* Returns false, without the lock, in a callback that must not call vkpool. The bias owner pays nothing for
 * the check. */
[[nodiscard]] VKPOOL_INLINE bool vkpool_lock_pool_unless_in_callback(vkpool *pool)
{
    return vkpool_lock_try_acquire_biased(&pool->lock) || vkpool_lock_pool_unbiased_unless_in_callback(pool);
}

/* The same as the first acquisition in the public `function`, which also logs a forbidden call. */
[[nodiscard]] VKPOOL_INLINE bool vkpool_lock_pool_for_call(vkpool *pool, const char *function)
{
    if (VKPOOL_LIKELY(vkpool_lock_pool_unless_in_callback(pool)))
        return true;
    vkpool_reject_call_from_callback(&pool->log, function);
    return false;
}

VKPOOL_INLINE void vkpool_unlock_pool(vkpool *pool)
{
    vkpool_lock_release(&pool->lock);
}

/* Ends a critical section that may have retired blocks. */
VKPOOL_INLINE void vkpool_free_retired_blocks_and_unlock(vkpool *pool)
{
    if (VKPOOL_UNLIKELY(pool->memory.retired_blocks))
        vkpool_free_retired_blocks(&pool->memory);
    vkpool_unlock_pool(pool);
}

/* Lets other threads acquire the lock at intervals of a long loop, which has `remaining_count` iterations
 * left. */
static inline void vkpool_yield_lock_periodically(vkpool *pool, uint32_t remaining_count)
{
    constexpr uint32_t ITERATIONS_PER_CRITICAL_SECTION = 1024;
    if (remaining_count && remaining_count % ITERATIONS_PER_CRITICAL_SECTION == 0) {
        vkpool_free_retired_blocks_and_unlock(pool);
        vkpool_lock_pool(pool);
    }
}

/* One step of polling for another thread's work: releases the lock, waits, and acquires it again. `*round`
 * starts at 0. */
void vkpool_unlock_and_backoff(vkpool *pool, unsigned *round);

/* With or without the lock. Both are 0 before the first vkpool_begin_frame. */
VKPOOL_INLINE uint64_t vkpool_get_current_frame(const vkpool *pool)
{
    return vkpool_get_current_value(&pool->timelines.frames);
}

VKPOOL_INLINE uint64_t vkpool_get_completed_frame(const vkpool *pool)
{
    return vkpool_get_completed_value(&pool->timelines.frames);
}

/* The number of requests so far, modulo 2^32. */
static inline uint32_t vkpool_get_request_count(const vkpool *pool)
{
    return pool->allocator.request_count_at_tick - pool->allocator.requests_until_tick;
}

/* Ages the idle blocks by a tick: a frame has begun, or a number of requests have been made without one. */
void vkpool_advance_tick(vkpool *pool);

/* Queries the budgets if VK_EXT_memory_budget is enabled. It then releases the lock temporarily, and may
 * retire blocks. */
void vkpool_refresh_budgets(vkpool *pool);

VKPOOL_INLINE vkpool_block *vkpool_get_block(const vkpool *pool, const vkpool_node *node)
{
    VKPOOL_ASSERT_LOCKED(pool);
    assert(node->label < pool->memory.block_capacity && pool->memory.blocks[node->label]);
    return pool->memory.blocks[node->label];
}

VKPOOL_INLINE vkpool_block_list *vkpool_get_list(const vkpool_block *block)
{
    return (vkpool_block_list *)block->set;
}

#endif
