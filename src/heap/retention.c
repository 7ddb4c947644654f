#include "heap/retention.h"

#include "heap/block.h"
#include "heap/budget.h"
#include "heap/growth.h"

/* Idle blocks of sets with any reallocation stay for VKPOOL_INACTIVITY_TICKS while together they are at most
 * this fraction of the pool, because they then cost next to nothing. */
constexpr VkDeviceSize NEGLIGIBLE_IDLE_DIVISOR = 32;

static bool retention_is_retained(const vkpool_block *block)
{
    return !block->unretained_bytes;
}

bool vkpool_block_is_reserved(const vkpool_block *block)
{
    assert(!block->dedicated);
    return block->set->shared_bytes - vkpool_get_block_bytes(block) < block->set->config.min_bytes;
}

bool vkpool_exceeds_default_block_size(const vkpool_memory_manager *manager, const vkpool_block *block)
{
    return vkpool_get_block_bytes(block) / 2 > vkpool_get_default_block_bytes(manager, block->set) &&
           !vkpool_block_is_reserved(block);
}

VKPOOL_COLD vkpool_idle_action vkpool_choose_idle_action(const vkpool_block *block, VkDeviceSize size,
                                                         VkDeviceSize available_bytes)
{
    const vkpool_block_set *set = block->set;
    VkDeviceSize block_bytes = vkpool_get_block_bytes(block);
    bool is_needed_again = retention_is_retained(block) || block->is_spare;
    bool is_replaceable = available_bytes >= block_bytes;
    if (!is_needed_again || !is_replaceable) {
        if (size >= block_bytes - block_bytes / 3)
            return VKPOOL_IDLE_TAKE_ALL;
        if (!is_needed_again)
            return VKPOOL_IDLE_RELEASE;
    }
    /* Under first fit, skipping the block would hide every later hole. */
    bool is_small = size < block_bytes / VKPOOL_SMALL_REQUEST_RATIO && !set->engine.first_fit;
    if (!is_replaceable || vkpool_is_memory_scarce(set, available_bytes)) { /* nothing may pin the block */
        if (is_small)
            return VKPOOL_IDLE_SKIP;
        return is_replaceable && size >= block_bytes / 3 ? VKPOOL_IDLE_TAKE_ALL : VKPOOL_IDLE_RELEASE;
    }
    /* Otherwise it is spared only the requests that share blocks of the minimum size, as long-lived ones do.
     */
    VkDeviceSize min_block_bytes = set->config.min_block_bytes;
    bool may_grow =
        set->held_bytes < vkpool_get_held_limit(set, size) + VKPOOL_OVERSIZED_FACTOR * min_block_bytes;
    return is_small && size < min_block_bytes && may_grow ? VKPOOL_IDLE_SKIP : VKPOOL_IDLE_SPLIT;
}

VKPOOL_INLINE void retention_make_idle(vkpool_memory_manager *manager, vkpool_block *block)
{
    manager->unretained_idle_bytes += block->unretained_bytes;
    block->idle = true;
    block->is_spare = false;
    block->idle_since_tick = block->set->last_idle_tick = manager->tick;
    block->idle_prev = nullptr;
    block->idle_next = manager->idle_blocks;
    if (manager->idle_blocks)
        manager->idle_blocks->idle_prev = block;
    manager->idle_blocks = block;
    block->set->idle_bytes += vkpool_get_block_bytes(block);
    manager->next_expiry_tick =
        vkpool_min(manager->next_expiry_tick, manager->tick + VKPOOL_DEFAULT_IDLE_TICKS);
}

VKPOOL_COLD void vkpool_release_block(vkpool_memory_manager *manager, vkpool_block *block)
{
    if (!block->is_spare)
        vkpool_record_release(manager, &block->set->history, block);
    vkpool_retire_block(manager, block);
}

/* For an empty block that is dedicated, is being drained, or would exceed max_idle_bytes. */
VKPOOL_COLD static void retention_reject_block(vkpool_memory_manager *manager, vkpool_block *block)
{
    if (block->dedicated) {
        if (block->is_dedicated_by_preference)
            vkpool_record_dedicated_release(manager, block);
        vkpool_retire_block(manager, block);
        return;
    }
    retention_make_idle(manager, block);
    if (vkpool_block_is_reserved(block))
        return;
    if (block->draining)
        vkpool_retire_block(manager, block);
    else if (!retention_is_retained(block))
        vkpool_release_block(manager, block);
}

void vkpool_on_block_empty(vkpool_memory_manager *manager, vkpool_block *block)
{
    assert(vkpool_lock_is_held(manager->lock));
    assert(!block->idle && vkpool_is_span_empty(&block->sentinel));
    if (VKPOOL_UNLIKELY(block->dedicated || block->draining ||
                        manager->unretained_idle_bytes + block->unretained_bytes > manager->max_idle_bytes))
        retention_reject_block(manager, block);
    else
        retention_make_idle(manager, block);
}

VKPOOL_COLD VkResult vkpool_allocate_idle_block(vkpool_memory_manager *manager, vkpool_block_set *set,
                                                VkDeviceSize size, vkpool_block **out)
{
    VkResult result = vkpool_allocate_block(manager, set, &(vkpool_block_desc){.size = size}, out);
    if (result != VK_SUCCESS)
        return result;
    if (vkpool_block_is_reserved(*out)) /* the application asked for it to be kept */
        (*out)->unretained_bytes = 0;
    retention_make_idle(manager, *out);
    return VK_SUCCESS;
}

VKPOOL_COLD void vkpool_prepare_to_grow(vkpool_memory_manager *manager, vkpool_block_set *set,
                                        VkDeviceSize request_bytes)
{
    /* Blocks that are too small for this request would raise the peak. Retained ones stay within the limit.
     */
    VkDeviceSize max_bytes = vkpool_get_held_limit(set, request_bytes);
    for (vkpool_block *block = manager->idle_blocks, *next; block && set->idle_bytes; block = next) {
        next = block->idle_next;
        if (block->set == set && !vkpool_block_is_reserved(block) &&
            vkpool_get_block_bytes(block) < request_bytes &&
            (!retention_is_retained(block) || set->held_bytes + request_bytes > max_bytes))
            vkpool_release_block(manager, block);
    }
    vkpool_record_growth(manager, set, request_bytes);
}

VKPOOL_COLD void vkpool_retire_idle_blocks(vkpool_memory_manager *manager, const vkpool_idle_filter *filter)
{
    assert(vkpool_lock_is_held(manager->lock));
    for (vkpool_block *block = manager->idle_blocks, *next; block; block = next) {
        next = block->idle_next;
        if (!(filter->excluded_heap_bits >> block->set->config.heap & 1) &&
            (!filter->set || block->set == filter->set) && block->serial != filter->excluded_block_serial &&
            !vkpool_block_is_reserved(block))
            vkpool_retire_block(manager, block);
    }
}

VKPOOL_COLD bool vkpool_free_idle_blocks(vkpool_memory_manager *manager, const vkpool_idle_filter *filter)
{
    vkpool_retire_idle_blocks(manager, filter);
    return vkpool_free_all_retired_blocks(manager);
}

static bool retention_is_over_budget(const vkpool_memory_manager *manager, const vkpool_block *block)
{
    const vkpool_heap *heap = &manager->heaps[block->set->config.heap];
    return vkpool_get_heap_usage(heap) - heap->retired_bytes > heap->budget_bytes;
}

VKPOOL_COLD void vkpool_enforce_budgets(vkpool_memory_manager *manager)
{
    for (vkpool_block *block = manager->idle_blocks, *next; block; block = next) {
        next = block->idle_next;
        if (retention_is_over_budget(manager, block) && !vkpool_block_is_reserved(block))
            vkpool_retire_block(manager, block);
    }
}

/* `*negligible_bytes` is what remains of the allowance of NEGLIGIBLE_IDLE_DIVISOR. */
static uint64_t retention_get_expiry_tick(const vkpool_memory_manager *manager, const vkpool_block *block,
                                          VkDeviceSize *negligible_bytes)
{
    const vkpool_block_set *set = block->set;
    if (retention_is_over_budget(manager, block))
        return block->idle_since_tick + VKPOOL_DEFAULT_IDLE_TICKS;
    uint64_t timeout = VKPOOL_INACTIVITY_TICKS;
    if (!block->is_spare)
        timeout = vkpool_min(vkpool_get_idle_timeout(&set->history),
                             set->last_idle_tick - block->idle_since_tick + VKPOOL_INACTIVITY_TICKS);
    uint64_t idle_ticks = manager->tick - block->idle_since_tick;
    if (idle_ticks < timeout || idle_ticks >= VKPOOL_INACTIVITY_TICKS || !set->history.reallocation_count ||
        set->idle_bytes > manager->held_bytes / NEGLIGIBLE_IDLE_DIVISOR ||
        vkpool_get_block_bytes(block) > *negligible_bytes)
        return block->idle_since_tick + timeout;
    *negligible_bytes -= vkpool_get_block_bytes(block);
    return manager->tick + VKPOOL_DEFAULT_IDLE_TICKS; /* the pool may shrink meanwhile */
}

VKPOOL_COLD static void retention_expire_blocks(vkpool_memory_manager *manager)
{
    manager->next_expiry_tick = UINT64_MAX;
    VkDeviceSize negligible_bytes = manager->held_bytes / NEGLIGIBLE_IDLE_DIVISOR;
    for (vkpool_block *block = manager->idle_blocks, *next; block; block = next) {
        next = block->idle_next;
        uint64_t expiry_tick = retention_get_expiry_tick(manager, block, &negligible_bytes);
        if (expiry_tick > manager->tick)
            manager->next_expiry_tick = vkpool_min(manager->next_expiry_tick, expiry_tick);
        else if (!vkpool_block_is_reserved(block))
            vkpool_release_block(manager, block);
    }
}

void vkpool_age_idle_blocks(vkpool_memory_manager *manager)
{
    assert(vkpool_lock_is_held(manager->lock));
    if (++manager->tick >= manager->next_expiry_tick)
        retention_expire_blocks(manager);
    if (manager->tick == manager->worker_expiry_tick)
        vkpool_reclaim_worker_blocks(manager);
}
