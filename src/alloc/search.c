#include "alloc/search.h"

#include "alloc/block_list.h"
#include "alloc/listener.h"
#include "alloc/metadata.h"
#include "alloc/pressure.h"
#include "alloc/range_request.h"
#include "alloc/search_list.h"
#include "alloc/type_cache.h"
#include "heap/budget.h"
#include "heap/growth.h"

/* How often on_pressure may report that it freed memory while the heap's live bytes do not fall. */
constexpr int MAX_EVICTIONS_WITHOUT_PROGRESS = 8;

/* The shortage of search->list, with the free space of its siblings. */
VKPOOL_COLD static vkpool_shortage search_make_shortage(const search_state *search, vkpool_cause cause)
{
    vkpool_free_space space = {};
    for (const vkpool_block_list *sibling = nullptr;
         (sibling = vkpool_get_next_sibling(search->pool, search->list, sibling));)
        vkpool_add_free_space(&space, &sibling->set);
    return vkpool_make_shortage(&search->pool->memory, &search->list->set, space, cause,
                                search->request->size);
}

static VkDeviceSize search_get_live_bytes(const vkpool *pool, uint32_t heap)
{
    VkDeviceSize live_bytes = 0;
    for (const vkpool_block_list *list = pool->allocator.lists; list; list = list->next)
        if (list->set.config.heap == heap)
            live_bytes += list->set.engine.live_size;
    return live_bytes;
}

/* Returns whether on_pressure reported freeing anything. It is not called again once its deferred frees cover
 * the request, because it would otherwise evict everything that it has. */
static bool search_call_on_pressure(search_state *search)
{
    vkpool *pool = search->pool;
    return search->deferred_bytes < search->request->size &&
           vkpool_call_on_pressure(pool, search_make_shortage(search, search->cause),
                                   &search->deferred_bytes);
}

/* The list has no space. Tries it again for as long as listeners or the application free memory in its heap.
 */
VKPOOL_COLD static VkResult search_evict_and_retry(search_state *search)
{
    vkpool *pool = search->pool;
    const vkpool_block_set *set = &search->list->set;
    const vkpool_block_config *config = &set->config;
    vkpool_heap *heap = &pool->memory.heaps[config->heap];
    if (search->cause == VKPOOL_CAUSE_NO_NEW_BLOCK || search->request->size > heap->limit_bytes ||
        !(pool->extensions.listeners || pool->settings.on_pressure))
        return NO_SPACE;
    /* Evicting from the heap does not raise an arena's own limits. */
    VkDeviceSize min_size =
        vkpool_get_min_block_bytes(search, search->dedication == VKPOOL_DEDICATION_REQUIRED);
    if ((config->has_fixed_block_size && min_size > config->max_block_bytes) ||
        (config->max_bytes && set->held_bytes + min_size > config->max_bytes))
        return NO_SPACE;

    VkResult result = NO_SPACE;
    for (int no_progress_count = 0;
         result == NO_SPACE && no_progress_count < MAX_EVICTIONS_WITHOUT_PROGRESS;) {
        VkDeviceSize live_bytes = search_get_live_bytes(pool, config->heap);
        vkpool_trim_listeners(pool);
        if (search_get_live_bytes(pool, config->heap) >= live_bytes) {
            VkDeviceSize deferred_bytes = search->deferred_bytes;
            if (!pool->settings.on_pressure || !search_call_on_pressure(search))
                break;
            no_progress_count += search_get_live_bytes(pool, config->heap) >= live_bytes &&
                                 search->deferred_bytes == deferred_bytes;
            heap->failure.expiry_tick = 0; /* it may have freed memory outside this pool */
            vkpool_refresh_budgets(pool);
        }
        result = vkpool_search_list(search);
    }
    return result;
}

static vkpool_dedication search_choose_dedication(const search_state *search)
{
    vkpool *pool = search->pool;
    const vkpool_request *request = search->request;
    if (request->dedication == VKPOOL_DEDICATION_REQUIRED)
        return VKPOOL_DEDICATION_REQUIRED;
    if (search->arena)
        return VKPOOL_DEDICATION_NONE;
    if (search->list->set.config.is_lazily_allocated) /* sharing would keep its pages committed */
        return VKPOOL_DEDICATION_REQUIRED;
    /* Optional dedicated blocks leave part of the count limit to shared blocks and to the application. */
    uint64_t max_count = pool->device.limits.maxMemoryAllocationCount;
    if (vkpool_needs_pageable_block(pool, request) && pool->memory.block_count < max_count - max_count / 8)
        return VKPOOL_DEDICATION_PREFERRED;
    if (!request->dedication || pool->memory.block_count > max_count / 4 ||
        vkpool_record_dedicated_preference(&pool->memory, &search->list->set))
        return VKPOOL_DEDICATION_NONE;
    return VKPOOL_DEDICATION_PREFERRED;
}

/* Points the search at the list of the type at `rank`. */
VKPOOL_NOINLINE static VkResult search_select_list(search_state *search, uint32_t rank)
{
    vkpool *pool = search->pool;
    const vkpool_device *device = &pool->device;
    const vkpool_request *request = search->request;
    assert(rank < search->types.count);
    uint32_t type = search->types.types[rank];
    vkpool_block_list *list = search->arena ? search->arena : vkpool_get_block_list(pool, type, request);
    if (!list)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    search->list = list;
    search->range = vkpool_make_range_request(pool, list, request);
    search->is_spill = rank && list->set.config.heap != vkpool_get_type_heap(device, search->types.types[0]);
    search->dedication = search_choose_dedication(search);
    search->cause = VKPOOL_CAUSE_SIZE_LIMIT;
    return search->range.size > device->max_allocation_bytes ? NO_SPACE : VK_SUCCESS;
}

/* A small BAR heap, or DYNAMIC's share of VRAM, is often full. That is no reason to evict while another heap
 * may serve. */
static bool search_is_routine_spill(const search_state *search)
{
    const vkpool_memory_manager *manager = &search->pool->memory;
    const vkpool_block_set *set = &search->list->set;
    return manager->heaps[set->config.heap].is_small_bar ||
           vkpool_get_dynamic_allowance(manager, set) < search->range.size + set->config.min_block_bytes;
}

typedef enum search_pass {
    SEARCH_WITHIN_BUDGET,
    SEARCH_IGNORE_BUDGET, /* call the driver for every heap, whatever is expected of it */
    SEARCH_EVERY_HOLE,
    SEARCH_PASS_COUNT
} search_pass;

/* After a failure, `*cause` says why the first choice had no space. */
VKPOOL_NOINLINE static VkResult search_all_passes(search_state *search, vkpool_cause *cause)
{
    for (int pass = SEARCH_WITHIN_BUDGET; pass < SEARCH_PASS_COUNT; pass++) {
        search->is_last_resort = pass != SEARCH_WITHIN_BUDGET;
        uint32_t visited_heaps = 0;
        for (uint32_t rank = 0; rank < search->types.count; rank++) {
            VkResult result = search_select_list(search, rank);
            if (result != VK_SUCCESS) {
                *cause = search->cause;
                return result;
            }
            uint32_t heap = search->list->set.config.heap;
            bool may_evict =
                !(visited_heaps >> heap & 1) && search_is_routine_spill(search) == search->is_last_resort;
            visited_heaps |= 1U << heap;
            result = pass == SEARCH_EVERY_HOLE ? NO_SPACE : vkpool_search_list(search);
            if (result == NO_SPACE && may_evict && pass != SEARCH_EVERY_HOLE)
                result = search_evict_and_retry(search);
            if (result == NO_SPACE)
                result = vkpool_search_all_holes(search, pass == SEARCH_EVERY_HOLE);
            if (result == VK_SUCCESS && !rank &&
                vkpool_get_block(search->pool, search->node)->set == &search->list->set)
                vkpool_cache_block_list(search->pool, search->request, search->list);
            if (result != NO_SPACE)
                return result;
            if (!rank && pass == SEARCH_IGNORE_BUDGET)
                *cause = search->cause;
        }
    }
    return NO_SPACE;
}

/* Other threads may be in the driver, allocating a block with space for this request or freeing one that is
 * in its way. Waits for them, and returns whether there were any. */
VKPOOL_COLD static bool search_wait_for_driver_calls(search_state *search)
{
    vkpool *pool = search->pool;
    unsigned round = 0;
    for (uint32_t rank = 0; rank < search->types.count; rank++) {
        const vkpool_heap *heap =
            &pool->memory.heaps[vkpool_get_type_heap(&pool->device, search->types.types[rank])];
        while (heap->pending_driver_calls && round < MAX_DRIVER_WAIT_ROUNDS) {
            vkpool_free_all_retired_blocks(&pool->memory);
            vkpool_unlock_and_backoff(pool, &round);
        }
    }
    return round;
}

void vkpool_report_shortage(vkpool *pool, const vkpool_call *call, const vkpool_shortage *shortage)
{
    static const char causes[][48] = {
        [VKPOOL_CAUSE_HEAP_FULL] = "the heap is full",
        [VKPOOL_CAUSE_BUDGET] = "the heap's budget is exhausted",
        [VKPOOL_CAUSE_CAP] = "heap_cap_bytes or the arena's size is reached",
        [VKPOOL_CAUSE_SIZE_LIMIT] = "maxMemoryAllocationSize is exceeded",
        [VKPOOL_CAUSE_COUNT_LIMIT] = "maxMemoryAllocationCount is reached",
        [VKPOOL_CAUSE_NO_NEW_BLOCK] = "the request allows no new block",
        [VKPOOL_CAUSE_FRAGMENTATION] = "fragmentation",
    };
    VKPOOL_ASSERT_LOCKED(pool);
    VkDeviceSize pending_bytes = pool->retire.deferred_bytes[shortage->heap];
    pool->allocator.last_shortage = *shortage;
    pool->allocator.last_shortage.pending_bytes = pending_bytes;
    vkpool_log_call(call, VKPOOL_LOG_WARNING,
                    "out of device memory for %" PRIu64 " bytes in memory type %" PRIu32
                    ": %s. Its blocks have %" PRIu64 " bytes free, and their largest hole has %" PRIu64
                    ". Heap %" PRIu32 " uses %" PRIu64 " of a budget of %" PRIu64 ", with %" PRIu64
                    " bytes in pending deferred frees%s",
                    shortage->request_bytes, shortage->memory_type, causes[shortage->cause],
                    shortage->free_bytes, shortage->largest_hole_bytes, shortage->heap, shortage->usage_bytes,
                    shortage->budget_bytes, pending_bytes,
                    pending_bytes >= shortage->request_bytes && shortage->cause != VKPOOL_CAUSE_SIZE_LIMIT
                        ? "; these cover the request, so a retry should succeed once they have completed"
                        : "");
}

VkResult vkpool_search_block_lists(vkpool *pool, const vkpool_request *request, vkpool_node **out)
{
    search_state search;
    search.pool = pool;
    search.request = request;
    search.error = NO_SPACE;
    search.deferred_bytes = 0;
    search.has_tried_to_grow = false;
    search.node = *out = nullptr;
    VkResult result = vkpool_select_memory_types(pool, request, &search.types, &search.arena);
    if (result != VK_SUCCESS)
        return result;
    vkpool_cause cause = VKPOOL_CAUSE_NONE;
    if (search.arena)
        search.arena->arena.active_request_count++;
    result = search_all_passes(&search, &cause);
    if (result == NO_SPACE && cause != VKPOOL_CAUSE_SIZE_LIMIT && cause != VKPOOL_CAUSE_NO_NEW_BLOCK &&
        search_wait_for_driver_calls(&search))
        result = search_all_passes(&search, &cause);
    if (search.arena)
        search.arena->arena.active_request_count--;
    *out = search.node;
    if (result != NO_SPACE)
        return result;
    search_select_list(&search, 0);
    vkpool_shortage shortage = search_make_shortage(&search, cause);
    vkpool_report_shortage(pool, request->call, &shortage);
    return search.error;
}
