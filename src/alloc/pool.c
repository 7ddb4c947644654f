#include "alloc/pool.h"

#include "alloc/event.h"
#include "heap/budget.h"
#include "heap/retention.h"

/* This many requests count as a tick. With frames the number is larger, and matters only if they stop. */
constexpr uint32_t REQUESTS_PER_TICK = 1024;
constexpr uint32_t REQUESTS_PER_MISSING_FRAME = 65536;

void vkpool_log_null_argument(const vkpool *pool, const char *function, const char *parameter)
{
    vkpool_log_call_error((&(vkpool_call){.log = vkpool_get_log(pool), .function = function}), "%s is NULL",
                          parameter);
}

bool vkpool_lock_pool_unbiased_unless_in_callback(vkpool *pool)
{
    if (VKPOOL_UNLIKELY(vkpool_has_callback_scopes(&pool->lock)) && vkpool_find_callback_scope(&pool->lock))
        return false;
    vkpool_lock_acquire_unbiased(&pool->lock);
    return true;
}

VKPOOL_COLD void vkpool_unlock_and_backoff(vkpool *pool, unsigned *round)
{
    vkpool_unlock_pool(pool);
    vkpool_thread_backoff(round);
    vkpool_lock_pool(pool);
}

void vkpool_advance_tick(vkpool *pool)
{
    vkpool_allocator *allocator = &pool->allocator;
    uint32_t request_count = vkpool_get_request_count(pool);
    pool->memory.has_frames = vkpool_get_current_frame(pool) || pool->timelines.progress_tick_count;
    allocator->requests_until_tick = pool->memory.has_frames ? REQUESTS_PER_MISSING_FRAME : REQUESTS_PER_TICK;
    allocator->request_count_at_tick = request_count + allocator->requests_until_tick;
    vkpool_age_idle_blocks(&pool->memory);
}

void vkpool_refresh_budgets(vkpool *pool)
{
    VKPOOL_ASSERT_LOCKED(pool);
    if (!(pool->device.enabled & VKPOOL_ENABLED_BUDGET))
        return;
    vkpool_query_budgets(&pool->memory);
    VKPOOL_EMIT_EVENT(pool, VKPOOL_EVENT_BUDGET);
    vkpool_enforce_budgets(&pool->memory);
}
