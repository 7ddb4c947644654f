/* vkpool_run_maintenance: the driver calls that an application moves to a worker thread. A program that does
 * not call it does not link this file. */
#include "alloc/event.h"
#include "heap/budget.h"
#include "heap/growth.h"
#include "heap/retention.h"

#include <time.h>

/* Other calls leave their work to the worker for this long after its last call. */
constexpr uint64_t WORKER_TIMEOUT_TICKS = 64;

/* A second without any frame or request counts as this many ticks. */
constexpr uint32_t TICKS_PER_INACTIVE_SECOND = 60;

/* Ticks come from frames and requests, so a program that has stopped making both would keep its idle blocks.
 */
static void maintenance_age_inactive_pool(vkpool *pool)
{
    vkpool_activity_sample *sample = &pool->allocator.activity_sample;
    int64_t second = (int64_t)time(nullptr);
    if (second == sample->second)
        return;
    bool is_inactive =
        sample->tick == pool->memory.tick && sample->request_count == vkpool_get_request_count(pool);
    /* The first sample may have been taken at the very end of its second. */
    for (uint32_t i = 0; is_inactive && sample->was_inactive && i < TICKS_PER_INACTIVE_SECOND; i++)
        vkpool_age_idle_blocks(&pool->memory);
    *sample =
        (vkpool_activity_sample){second, pool->memory.tick, vkpool_get_request_count(pool), is_inactive};
}

static VkDeviceSize maintenance_get_unused_spare_bytes(const vkpool_memory_manager *manager,
                                                       const vkpool_block_set *set)
{
    VkDeviceSize bytes = 0;
    for (const vkpool_block *block = manager->idle_blocks; block; block = block->idle_next)
        if (block->set == set && block->is_spare)
            bytes += vkpool_get_block_bytes(block);
    return bytes;
}

/* The size of the next spare block of `set`, or 0 if memory does not allow one. */
static VkDeviceSize maintenance_plan_spare_block(const vkpool_memory_manager *manager,
                                                 const vkpool_block_set *set, VkDeviceSize request_bytes)
{
    vkpool_cause cause;
    VkDeviceSize available_bytes =
        vkpool_get_available_bytes(manager, set, VKPOOL_LIMIT_BELOW_LAST_FAILURE, &cause);
    VkDeviceSize size = vkpool_get_next_block_bytes(
        manager, set, &(vkpool_range_request){.size = request_bytes, .alignment = 1});
    size = vkpool_add_block_headroom(manager, set, size, request_bytes, available_bytes);
    bool fits =
        size <= available_bytes / 2 && manager->unretained_idle_bytes + size <= manager->max_idle_bytes;
    return fits ? size : 0;
}

/* Replaces the spare blocks that requests have used since the last call, and adds as much as requests had to
 * allocate themselves. A spare block that expires is not replaced. */
static VkResult maintenance_allocate_spare_blocks(vkpool_memory_manager *manager, vkpool_block_set *set)
{
    vkpool_demand *demand = &set->demand;
    if (!demand->spare_bytes && !demand->missed_bytes)
        return VK_SUCCESS;
    VkDeviceSize unused_bytes = maintenance_get_unused_spare_bytes(manager, set);
    VkDeviceSize used_bytes = vkpool_saturating_sub(demand->spare_bytes, unused_bytes);
    VkDeviceSize missing_bytes = used_bytes + demand->missed_bytes;
    VkDeviceSize request_bytes = demand->request_bytes;
    demand->spare_bytes = unused_bytes;
    demand->missed_bytes = 0;
    if (used_bytes)
        vkpool_record_growth(manager, set, request_bytes);
    VkDeviceSize max_held_bytes = vkpool_get_held_limit(set, 0) + missing_bytes;
    while (missing_bytes) {
        VkDeviceSize size = maintenance_plan_spare_block(manager, set, request_bytes);
        /* Best fit may use a spare block while others are idle, so its use alone does not show growth. */
        if (!size || set->held_bytes > max_held_bytes)
            break;
        vkpool_block *block;
        VkResult result = vkpool_allocate_idle_block(manager, set, size, &block);
        if (result == VK_ERROR_DEVICE_LOST)
            return result;
        if (result != VK_SUCCESS) /* a request that needs the block will try again, and report the failure */
            break;
        manager->unretained_idle_bytes -= block->unretained_bytes;
        vkpool_classify_new_block(block, request_bytes);
        manager->unretained_idle_bytes += block->unretained_bytes;
        block->is_spare = true;
        demand->spare_bytes += size;
        missing_bytes = vkpool_saturating_sub(missing_bytes, size);
    }
    return VK_SUCCESS;
}

VkResult vkpool_run_maintenance(vkpool *pool)
{
    VKPOOL_REQUIRE_POOL(pool);
    vkpool_memory_manager *manager = &pool->memory;
    vkpool_lock_pool(pool);
    maintenance_age_inactive_pool(pool);
    manager->worker_expiry_tick = manager->tick + WORKER_TIMEOUT_TICKS;
    vkpool_free_all_retired_blocks(manager); /* first, so that the driver's report excludes them */
    vkpool_refresh_budgets(pool);
    VKPOOL_EMIT_EVENT(pool, VKPOOL_EVENT_MAINTENANCE);
    vkpool_free_all_retired_blocks(manager);

    /* These lists are never destroyed, so they stay valid while the lock is released. */
    VkResult result = VK_SUCCESS;
    for (uint32_t type = 0; type < pool->device.memory.memoryTypeCount; type++)
        for (vkpool_block_list *list = pool->allocator.lists_by_type[type]; list && result == VK_SUCCESS;
             list = list->next_of_type)
            result = maintenance_allocate_spare_blocks(manager, &list->set);
    vkpool_free_retired_blocks_and_unlock(pool);
    return result;
}
