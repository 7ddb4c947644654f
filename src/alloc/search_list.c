#include "alloc/search_list.h"

#include "alloc/bind_gate.h"
#include "alloc/block_list.h"
#include "alloc/free.h"
#include "alloc/guards.h"
#include "alloc/progress.h"
#include "alloc/range_request.h"
#include "heap/budget.h"
#include "heap/growth.h"

/* How many possibly misaligned holes are tried before a block is allocated, and before the request spills. */
constexpr uint64_t CANDIDATES_BEFORE_GROWING = 32;
constexpr uint64_t CANDIDATES_BEFORE_SPILLING = 512;

/* A block size is halved down to the first of these while another heap may serve, and never below the second,
 * so that small requests cannot exhaust maxMemoryAllocationCount. */
constexpr VkDeviceSize MIN_PREFERRED_BLOCK_BYTES = VKPOOL_MIB;
constexpr VkDeviceSize MIN_FALLBACK_BLOCK_BYTES = 64 * VKPOOL_KIB;

/* A budget query can take milliseconds, so on average one attempt to grow in this many makes one. A request
 * that would fail may borrow up to the second number of later attempts, and one that is large or would spill,
 * half as many. */
constexpr uint64_t ATTEMPTS_PER_BUDGET_QUERY = 16;
constexpr uint64_t MAX_BORROWED_ATTEMPTS = 8 * ATTEMPTS_PER_BUDGET_QUERY;
constexpr VkDeviceSize LARGE_REQUEST_BUDGET_DIVISOR = 32;

/* While a heap stays over budget, the number of spills between queries doubles up to this. */
constexpr uint32_t MAX_SPILLS_PER_BUDGET_QUERY = 256;

/* The largest block that the current pass allows. It sets search->cause. */
static VkDeviceSize search_get_available_bytes(search_state *search)
{
    vkpool_limit_policy policy = VKPOOL_LIMIT_WITHIN_HEADROOM;
    if (search->is_last_resort)
        policy = search->request->options->flags & VKPOOL_ALLOC_WITHIN_BUDGET ? VKPOOL_LIMIT_WITHIN_BUDGET
                                                                              : VKPOOL_LIMIT_IGNORE_BUDGET;
    return vkpool_get_available_bytes(&search->pool->memory, &search->list->set, policy, &search->cause);
}

static VkResult search_allocate_at(search_state *search, vkpool_range_location location,
                                   const vkpool_range_request *range)
{
    vkpool_block_list *list = search->list;
    if (!location.owner)
        return NO_SPACE;
    if (!vkpool_engine_reserve(&list->set.engine))
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    list->has_padded_ranges |= range->size > search->range.size;
    search->node = vkpool_suballocate(search->pool, location, range, search->request->size);
    if (search->is_spill)
        vkpool_set_spilled(search->pool, search->node, true);
    return VK_SUCCESS;
}

static VkResult search_linear_arena(search_state *search)
{
    vkpool_block_set *set = &search->list->set;
    vkpool_linear_fit *fit = &search->list->arena.linear_fit;
    bool upper = search->request->options->flags & VKPOOL_ALLOC_UPPER;
    if (!set->first_block)
        return NO_SPACE;
    VkResult result = search_allocate_at(
        search, vkpool_linear_fit_find(fit, &set->engine, &set->first_block->sentinel, &search->range, upper),
        &search->range);
    if (result == VK_SUCCESS)
        *(upper ? &fit->upper : &fit->lower) = search->node;
    return result;
}

static vkpool_range_location search_find_location(search_state *search, uint64_t max_candidates)
{
    vkpool_engine *engine = &search->list->set.engine;
    for (;;) {
        vkpool_range_location location = vkpool_engine_find_location(engine, &search->range, max_candidates);
        if (location.owner || !engine->unmerged_count)
            return location;
        vkpool_engine_merge_all(engine);
    }
}

/* With `protects_oversized`, the retention policy decides the use of an oversized idle block. */
VKPOOL_NOINLINE static VkResult search_holes(search_state *search, uint64_t max_candidates,
                                             bool protects_oversized)
{
    vkpool_memory_manager *manager = &search->pool->memory;
    search->skipped_block_serial = 0;
    if (search->dedication == VKPOOL_DEDICATION_REQUIRED)
        return NO_SPACE;
    if (search->list->arena.flags & VKPOOL_ARENA_LINEAR)
        return search_linear_arena(search);
    for (;;) {
        vkpool_range_request range = search->range;
        vkpool_range_location location = search_find_location(search, max_candidates);
        vkpool_block *block = location.owner ? vkpool_get_block(search->pool, location.owner) : nullptr;
        vkpool_idle_action action = VKPOOL_IDLE_SPLIT;
        if (protects_oversized && block && block->idle && vkpool_block_is_oversized(manager, block))
            action = vkpool_choose_idle_action(block, range.size, search_get_available_bytes(search));
        if (action == VKPOOL_IDLE_SKIP) {
            search->skipped_block_serial = block->serial;
            return NO_SPACE;
        }
        if (action == VKPOOL_IDLE_TAKE_ALL)
            range.size = vkpool_get_block_bytes(block);
        if (action != VKPOOL_IDLE_RELEASE)
            return search_allocate_at(search, location, &range);
        vkpool_release_block(manager, block);
    }
}

static VkResult search_allocate_in_new_block(search_state *search, VkDeviceSize size, bool dedicated,
                                             bool *is_driver_failure)
{
    const vkpool_request *request = search->request;
    vkpool_memory_manager *manager = &search->pool->memory;
    vkpool_block_list *list = search->list;
    vkpool_block_desc desc = {.size = size,
                              .dedicated = dedicated,
                              .priority = dedicated ? request->options->priority : 0,
                              .next = request->options->memory_next,
                              .allocate_flags = request->allocate_flags,
                              .import_done = request->import_done,
                              .is_driver_failure = is_driver_failure};
    if (dedicated && !request->shares_memory) {
        desc.buffer = request->buffer;
        desc.image = request->image;
    }
    /* If the block will have space left, threads that find no hole meanwhile wait for it. */
    bool has_spare_space = size / 2 >= search->range.size;
    list->is_allocating_block |= has_spare_space;
    vkpool_block *block;
    VkResult result = vkpool_allocate_block(manager, &list->set, &desc, &block);
    list->is_allocating_block &= !has_spare_space;
    if (result != VK_SUCCESS)
        return result;
    vkpool_record_allocation_success(manager, &list->set);
    block->is_dedicated_by_preference = dedicated && request->dedication == VKPOOL_DEDICATION_PREFERRED;
    if (!dedicated) {
        vkpool_classify_new_block(block, search->range.size);
        vkpool_record_demand(manager, &list->set, size, search->range.size);
    }
    if (list->arena.flags & VKPOOL_ARENA_LINEAR) {
        result = search_linear_arena(search);
        if (result != VK_SUCCESS)
            vkpool_on_block_empty(manager, block);
        return result;
    }
    vkpool_range_request range = search->range;
    /* A small allocation in the headroom of a large request would pin the block. */
    if (dedicated || (range.size >= size - size / 3 && vkpool_block_is_oversized(manager, block) &&
                      vkpool_is_memory_scarce(&list->set, search_get_available_bytes(search))))
        range.size = size;
    return search_allocate_at(search, (vkpool_range_location){&block->sentinel, 0}, &range);
}

/* Queries the budgets before a block of at least `size` is allocated, if the answer could change the outcome
 * and the throttle allows it. */
static void search_refresh_budgets(search_state *search, VkDeviceSize size)
{
    vkpool *pool = search->pool;
    vkpool_budget_throttle *throttle = &pool->allocator.budget_throttle;
    if (!(pool->device.enabled & VKPOOL_ENABLED_BUDGET))
        return;
    uint64_t attempt = throttle->attempt_count;
    bool is_limited = search_get_available_bytes(search) < size;
    bool would_spill = is_limited && !search->is_last_resort;
    if (is_limited ? search->cause != VKPOOL_CAUSE_BUDGET : vkpool_has_worker(&pool->memory))
        return;
    if (would_spill && attempt < throttle->next_spill_query)
        return;
    VkDeviceSize budget_bytes = pool->memory.heaps[search->list->set.config.heap].budget_bytes;
    uint64_t max_borrowed = ATTEMPTS_PER_BUDGET_QUERY;
    if (is_limited || size >= budget_bytes / LARGE_REQUEST_BUDGET_DIVISOR)
        max_borrowed = is_limited && !would_spill ? MAX_BORROWED_ATTEMPTS : MAX_BORROWED_ATTEMPTS / 2;
    if (throttle->paid_attempt_count > attempt + max_borrowed)
        return;
    throttle->paid_attempt_count =
        vkpool_max(throttle->paid_attempt_count, attempt) + ATTEMPTS_PER_BUDGET_QUERY;
    vkpool_refresh_budgets(pool);
    if (!would_spill)
        return;
    if (search_get_available_bytes(search) < size)
        throttle->spill_backoff =
            (uint32_t)vkpool_increase_backoff(throttle->spill_backoff, 1, MAX_SPILLS_PER_BUDGET_QUERY);
    else
        throttle->spill_backoff = 0;
    throttle->next_spill_query = attempt + throttle->spill_backoff;
}

VkDeviceSize vkpool_get_min_block_bytes(const search_state *search, bool dedicated)
{
    const vkpool_block_config *config = &search->list->set.config;
    /* Not rounded: older versions of VUID-VkMemoryDedicatedAllocateInfo-image-02964 require the exact size.
     */
    if (dedicated)
        return search->request->size;
    if (config->has_fixed_block_size)
        return vkpool_max(search->range.size, config->min_block_bytes);
    VkDeviceSize floor_bytes = search->is_last_resort ? MIN_FALLBACK_BLOCK_BYTES : MIN_PREFERRED_BLOCK_BYTES;
    return vkpool_max(search->range.size, vkpool_min(floor_bytes, config->min_block_bytes));
}

/* Frees the idle and retired blocks that could make space for a block of `size`, except the one with
 * `excluded_serial`. `failure` is the driver's result, if it has been called. Returns whether there were any.
 */
static bool search_make_space(search_state *search, VkDeviceSize size, uint64_t excluded_serial,
                              VkResult failure)
{
    vkpool_memory_manager *manager = &search->pool->memory;
    const vkpool_block_set *set = &search->list->set;
    const vkpool_heap *heap = &manager->heaps[set->config.heap];
    vkpool_idle_filter filter = {.excluded_block_serial = excluded_serial};
    /* The block count, address space and host memory are common to all heaps. */
    bool is_heap_limit =
        search->cause != VKPOOL_CAUSE_COUNT_LIMIT && (failure == VK_SUCCESS || failure == NO_SPACE);
    if (is_heap_limit)
        filter.excluded_heap_bits = ~(1U << set->config.heap);
    if ((set->config.max_bytes && set->held_bytes + size > set->config.max_bytes) ||
        (!search->is_last_resort && vkpool_get_dynamic_allowance(manager, set) < size))
        filter.set = set;
    vkpool_retire_idle_blocks(manager, &filter);
    if (is_heap_limit && !heap->retired_bytes)
        return false;
    bool has_freed = vkpool_free_all_retired_blocks(manager);
    unsigned round = 0;
    while (!has_freed && manager->freeing_thread_count && round < MAX_DRIVER_WAIT_ROUNDS)
        vkpool_unlock_and_backoff(search->pool, &round);
    return has_freed || (round && round < MAX_DRIVER_WAIT_ROUNDS);
}

/* The size that the request's new block should have, and at least `min_size`. It may retire blocks. */
static VkDeviceSize search_plan_block(search_state *search, VkDeviceSize min_size)
{
    vkpool_memory_manager *manager = &search->pool->memory;
    vkpool_block_set *set = &search->list->set;
    vkpool_prepare_to_grow(manager, set, search->range.size);
    vkpool_free_retired_blocks(manager);
    VkDeviceSize size =
        vkpool_add_block_headroom(manager, set, vkpool_get_next_block_bytes(manager, set, &search->range),
                                  search->range.size, search_get_available_bytes(search));
    return vkpool_max(vkpool_limit_retry_bytes(manager, set, size), min_size);
}

/* Allocates a block of the planned size, or else of the largest size that is available. */
VKPOOL_COLD static VkResult search_grow(search_state *search, bool dedicated)
{
    vkpool *pool = search->pool;
    vkpool_block_set *set = &search->list->set;
    const vkpool_heap *heap = &pool->memory.heaps[set->config.heap];
    VkDeviceSize min_size = vkpool_get_min_block_bytes(search, dedicated);
    /* Only such requests are counted, because a replay takes the fast path where its recording did not. */
    if (!search->has_tried_to_grow) {
        search->has_tried_to_grow = true;
        pool->allocator.budget_throttle.attempt_count++;
        vkpool_advance_request_clock(&pool->memory, search->request->size);
    }
    search_refresh_budgets(search, min_size);
    VkDeviceSize size = dedicated ? min_size : search_plan_block(search, min_size);
    for (;;) {
        vkpool_free_retired_blocks(&pool->memory);
        /* The lock may have been released, so another thread may have allocated a block or freed a range. */
        for (unsigned round = 0; search->list->is_allocating_block && !dedicated;)
            vkpool_unlock_and_backoff(pool, &round);
        bool can_grow = search_get_available_bytes(search) >= min_size;
        VkResult result = NO_SPACE;
        if (!dedicated)
            result =
                search_holes(search, can_grow ? CANDIDATES_BEFORE_GROWING : CANDIDATES_BEFORE_SPILLING, true);
        if (result != NO_SPACE)
            return result;
        VkDeviceSize available_bytes = search_get_available_bytes(search);
        if (available_bytes < size && min_size <= heap->limit_bytes &&
            search_make_space(search, size, can_grow ? search->skipped_block_serial : 0, VK_SUCCESS))
            continue;
        size = vkpool_min(size, vkpool_max(available_bytes & ~(MIN_FALLBACK_BLOCK_BYTES - 1), min_size));
        if (size > available_bytes)
            return NO_SPACE;

        bool is_driver_failure = false;
        result = search_allocate_in_new_block(search, size, dedicated, &is_driver_failure);
        if (search->request->import_done && *search->request->import_done)
            return result == NO_SPACE ? VK_ERROR_MEMORY_MAP_FAILED : result;
        if (!is_driver_failure || !vkpool_is_memory_exhausted(result))
            return result;
        search->cause =
            result == VK_ERROR_TOO_MANY_OBJECTS ? VKPOOL_CAUSE_COUNT_LIMIT : VKPOOL_CAUSE_HEAP_FULL;
        search->error = result == VK_ERROR_TOO_MANY_OBJECTS ? NO_SPACE : result;
        /* After a failure nothing says that a released block could be replaced, so one that fits is kept. */
        if (search_make_space(search, 0, search->skipped_block_serial, result))
            continue;
        if (size == min_size) {
            if (!search->request->options->memory_next) /* a chain may have failed for reasons of its own */
                vkpool_record_allocation_failure(&pool->memory, set, size, result);
            return NO_SPACE;
        }
        /* A heap that refuses its first block is probably unavailable, which the smallest size shows. */
        size = heap->held_bytes ? vkpool_max(size / 2, min_size) : min_size;
    }
}

/* Turns the padding of each allocation that took a whole block into a hole. Padding that the tag can describe
 * is too small to matter. A pending range keeps its size, because the total of the deferred frees includes
 * it. */
static void search_release_padding(vkpool *pool, vkpool_block_list *list)
{
    VkDeviceSize alignment = (list->alignment_mask[VKPOOL_KIND_UNKNOWN] | VKPOOL_ROUNDING_MASK) + 1;
    for (vkpool_block *block = list->set.first_block; block && list->has_padded_ranges; block = block->next) {
        vkpool_node *node = block->sentinel.next;
        if (block->dedicated || !vkpool_node_is_live(node) || !(node->tag & VKPOOL_TAG_HAS_METADATA))
            continue;
        VkDeviceSize size = vkpool_get_guard_bytes(node) + vkpool_get_metadata(pool, node)->size;
        size += vkpool_get_guard_bytes(node) ? VKPOOL_MIN_GUARD_BYTES : 0;
        size = vkpool_round_up(size, alignment);
        if (size >= vkpool_get_range_size(node))
            continue;
        bool is_spilled = node->tag & VKPOOL_TAG_SPILLED;
        vkpool_set_spilled(pool, node, false);
        vkpool_engine_shrink_range(&list->set.engine, node, size);
        vkpool_set_spilled(pool, node, is_spilled);
    }
    list->has_padded_ranges = false;
}

/* Maps the block at `location`. A pending range keeps the block alive while the lock is released. */
static VkResult search_map_block(search_state *search, vkpool_range_location location)
{
    vkpool *pool = search->pool;
    vkpool_block *block = vkpool_get_block(pool, location.owner);
    if (!vkpool_engine_reserve(&block->set->engine))
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    vkpool_node *node = vkpool_suballocate(pool, location, &search->range, search->range.size);
    vkpool_mark_allocation_pending(block, node);
    VkResult result = vkpool_map_live_block(pool, block);
    vkpool_get_list(block)->pending_count--;
    vkpool_free_range(pool, node);
    if (!vkpool_is_memory_exhausted(result))
        return result;
    search->error = VK_ERROR_MEMORY_MAP_FAILED;
    return NO_SPACE;
}

/* search->list is a sibling of the request's list, whose purpose is `purpose`. */
static VkResult search_sibling(search_state *search, vkpool_list_purpose purpose, uint64_t max_candidates,
                               bool may_map)
{
    search->range = vkpool_make_range_request(search->pool, search->list, search->request);
    for (;;) {
        vkpool_range_location location = search_find_location(search, max_candidates);
        if (!location.owner)
            return NO_SPACE;
        bool is_mapped = vkpool_get_block(search->pool, location.owner)->mapped;
        if (is_mapped && purpose == VKPOOL_LIST_NEVER_MAPPED)
            return NO_SPACE;
        if (is_mapped || !vkpool_access_needs_mapping(search->request->access))
            return search_allocate_at(search, location, &search->range);
        if (!may_map || search->list->key.purpose == VKPOOL_LIST_NEVER_MAPPED)
            return NO_SPACE;
        VkResult result = search_map_block(search, location);
        if (result != VK_SUCCESS)
            return result;
    }
}

/* Tries search->list again without protecting any block, and then its siblings. */
VKPOOL_COLD static VkResult search_remaining_holes(search_state *search, uint64_t max_candidates,
                                                   bool may_map)
{
    if (search->dedication == VKPOOL_DEDICATION_REQUIRED)
        return NO_SPACE;
    search_release_padding(search->pool, search->list);
    VkResult result = search_holes(search, max_candidates, false);
    vkpool_block_list *list = search->list;
    vkpool_range_request range = search->range;
    for (vkpool_block_list *sibling = nullptr;
         result == NO_SPACE && (sibling = vkpool_get_next_sibling(search->pool, list, sibling));) {
        search->list = sibling;
        search_release_padding(search->pool, sibling);
        result = search_sibling(search, list->key.purpose, max_candidates, may_map);
    }
    search->list = list;
    search->range = range;
    return result;
}

VkResult vkpool_search_all_holes(search_state *search, bool is_exhaustive)
{
    return search_remaining_holes(search, is_exhaustive ? UINT64_MAX : CANDIDATES_BEFORE_SPILLING, true);
}

VkResult vkpool_search_list(search_state *search)
{
    const vkpool_block_config *config = &search->list->set.config;
    bool may_grow = !(search->request->options->flags & VKPOOL_ALLOC_NO_NEW_BLOCK);
    bool dedicated = search->dedication != VKPOOL_DEDICATION_NONE;
    search->skipped_block_serial = 0;
    VkResult result =
        dedicated && may_grow ? NO_SPACE : search_holes(search, CANDIDATES_BEFORE_GROWING, may_grow);
    if (result == NO_SPACE && vkpool_reclaim_deferred_frees(search->pool) && !(dedicated && may_grow))
        result = search_holes(search, CANDIDATES_BEFORE_GROWING, may_grow);
    if (result != NO_SPACE)
        return result;
    if (!may_grow) {
        search->cause = VKPOOL_CAUSE_NO_NEW_BLOCK;
    } else if (config->has_fixed_block_size && search->range.size > config->max_block_bytes && !dedicated) {
        search->cause = VKPOOL_CAUSE_CAP;
    } else {
        if (dedicated)
            result = search_grow(search, true);
        if (result == NO_SPACE && search->dedication != VKPOOL_DEDICATION_REQUIRED)
            result = search_grow(search, false);
    }
    return result == NO_SPACE ? search_remaining_holes(search, CANDIDATES_BEFORE_SPILLING, false) : result;
}
