#include "heap/budget.h"

#include "device/memory_types.h"

/* After a failed block allocation, the next request or tick retries. Each failed retry multiplies that wait,
 * up to these limits. */
constexpr uint32_t FAILURE_BACKOFF_FACTOR = 16;
constexpr uint32_t MAX_FAILURE_BACKOFF_REQUESTS = 1024;
constexpr uint32_t MAX_FAILURE_BACKOFF_TICKS = 64;

/* With resizable BAR, DYNAMIC takes at most this fraction of VRAM. It loses less in system memory than the
 * images that it would displace. */
constexpr VkDeviceSize DYNAMIC_SHARE_DIVISOR = 8;

/* Without VK_EXT_memory_budget, part of the heap is left to other processes. They need less of a discrete
 * card's VRAM than of system memory. */
static VkDeviceSize budget_estimate(const vkpool_heap *heap, VkDeviceSize heap_bytes)
{
    return heap_bytes - heap_bytes / (heap->is_discrete_vram ? 32 : 8);
}

void vkpool_init_heaps(vkpool_memory_manager *manager)
{
    const vkpool_device *device = manager->device;
    for (uint32_t i = 0; i < device->memory.memoryHeapCount; i++) {
        VkDeviceSize size = device->memory.memoryHeaps[i].size;
        VkDeviceSize cap = manager->settings->heap_cap_bytes[i];
        vkpool_heap *heap = &manager->heaps[i];
        heap->limit_bytes = cap ? vkpool_min(cap, size) : size;
        heap->is_small_bar = vkpool_is_small_bar_heap(device, i);
        heap->is_discrete_vram = device->type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU &&
                                 !heap->is_small_bar &&
                                 device->memory.memoryHeaps[i].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT;
        heap->budget_bytes = budget_estimate(heap, size);
    }
}

VKPOOL_COLD void vkpool_query_budgets(vkpool_memory_manager *manager)
{
    const vkpool_device *device = manager->device;
    assert(device->enabled & VKPOOL_ENABLED_BUDGET);
    VkPhysicalDeviceMemoryBudgetPropertiesEXT report;
    vkpool_lock_release(manager->lock);
    bool reported = vkpool_device_query_budget(device, &report);
    vkpool_lock_acquire(manager->lock);
    for (uint32_t i = 0; reported && i < device->memory.memoryHeapCount; i++) {
        /* Drivers have reported 0, more than the heap's size, and nearly 2^64. */
        vkpool_heap *heap = &manager->heaps[i];
        VkDeviceSize size = device->memory.memoryHeaps[i].size;
        heap->budget_bytes =
            report.heapBudget[i] ? vkpool_min(report.heapBudget[i], size) : budget_estimate(heap, size);
        heap->reported_usage_bytes = report.heapUsage[i] / 4 > size ? 0 : report.heapUsage[i];
        heap->held_bytes_at_report = heap->held_bytes;
    }
}

typedef struct budget_limit {
    VkDeviceSize available_bytes;
    vkpool_cause cause;
} budget_limit;

static void budget_apply_limit(budget_limit *limit, VkDeviceSize max_bytes, VkDeviceSize used_bytes,
                               vkpool_cause cause)
{
    VkDeviceSize available_bytes = vkpool_saturating_sub(max_bytes, used_bytes);
    if (available_bytes < limit->available_bytes)
        *limit = (budget_limit){available_bytes, cause};
}

static bool budget_failure_is_current(const vkpool_memory_manager *manager,
                                      const vkpool_allocation_failure *failure)
{
    return manager->tick < failure->expiry_tick && manager->request_clock < failure->expiry_request_clock;
}

static void budget_apply_failure(budget_limit *limit, const vkpool_memory_manager *manager,
                                 const vkpool_allocation_failure *failure, VkDeviceSize held_bytes,
                                 vkpool_limit_policy policy)
{
    VkDeviceSize estimated_bytes =
        policy == VKPOOL_LIMIT_BELOW_LAST_FAILURE ? 0 : failure->requested_bytes / 2;
    if (budget_failure_is_current(manager, failure))
        budget_apply_limit(limit, failure->held_bytes + estimated_bytes, held_bytes, VKPOOL_CAUSE_HEAP_FULL);
}

VkDeviceSize vkpool_get_dynamic_allowance(const vkpool_memory_manager *manager, const vkpool_block_set *set)
{
    if (!set->config.is_dynamic_vram)
        return UINT64_MAX;
    VkDeviceSize heap_bytes = manager->device->memory.memoryHeaps[set->config.heap].size;
    return vkpool_saturating_sub(heap_bytes / DYNAMIC_SHARE_DIVISOR,
                                 manager->heaps[set->config.heap].dynamic_bytes);
}

VkDeviceSize vkpool_get_available_bytes(const vkpool_memory_manager *manager, const vkpool_block_set *set,
                                        vkpool_limit_policy policy, vkpool_cause *cause)
{
    assert(vkpool_lock_is_held(manager->lock));
    const vkpool_heap *heap = &manager->heaps[set->config.heap];
    VkDeviceSize heap_bytes = manager->device->memory.memoryHeaps[set->config.heap].size;
    budget_limit limit = {vkpool_saturating_sub(heap->limit_bytes, heap->held_bytes),
                          heap->limit_bytes < heap_bytes ? VKPOOL_CAUSE_CAP : VKPOOL_CAUSE_HEAP_FULL};
    if (set->config.max_bytes)
        budget_apply_limit(&limit, set->config.max_bytes, set->held_bytes, VKPOOL_CAUSE_CAP);
    /* VUID-vkAllocateMemory-maxMemoryAllocationCount-04101 */
    if (manager->block_count >= manager->device->limits.maxMemoryAllocationCount)
        budget_apply_limit(&limit, 0, 0, VKPOOL_CAUSE_COUNT_LIMIT);
    if (policy >= VKPOOL_LIMIT_WITHIN_BUDGET)
        budget_apply_limit(&limit, heap->budget_bytes, vkpool_get_heap_usage(heap), VKPOOL_CAUSE_BUDGET);
    if (policy >= VKPOOL_LIMIT_WITHIN_HEADROOM) {
        if (heap->is_small_bar) /* the driver keeps command buffers and descriptors there too */
            budget_apply_limit(&limit, heap_bytes - heap_bytes / 4, vkpool_get_heap_usage(heap),
                               VKPOOL_CAUSE_BUDGET);
        budget_apply_limit(&limit, vkpool_get_dynamic_allowance(manager, set), 0, VKPOOL_CAUSE_BUDGET);
        budget_apply_failure(&limit, manager, &heap->failure, heap->held_bytes, policy);
        budget_apply_failure(&limit, manager, &set->failure, set->held_bytes, policy);
    }
    *cause = limit.cause;
    return limit.available_bytes;
}

VKPOOL_COLD void vkpool_record_allocation_failure(vkpool_memory_manager *manager, vkpool_block_set *set,
                                                  VkDeviceSize size, VkResult result)
{
    vkpool_heap *heap = &manager->heaps[set->config.heap];
    bool is_heap_failure =
        result != VK_ERROR_MEMORY_MAP_FAILED && !set->config.memory_next &&
        !(vkpool_get_type_flags(manager->device, set->config.type) & VK_MEMORY_PROPERTY_PROTECTED_BIT);
    vkpool_allocation_failure *failure = is_heap_failure ? &heap->failure : &set->failure;
    uint32_t backoff = failure->backoff;
    if (!backoff) /* another process may fill a heap for a moment, but not this one's address space */
        backoff = is_heap_failure ? 1 : FAILURE_BACKOFF_FACTOR;
    else if (!budget_failure_is_current(manager, failure))
        backoff = (uint32_t)vkpool_min(backoff * FAILURE_BACKOFF_FACTOR, MAX_FAILURE_BACKOFF_REQUESTS);
    *failure = (vkpool_allocation_failure){.held_bytes = is_heap_failure ? heap->held_bytes : set->held_bytes,
                                           .requested_bytes = size,
                                           .expiry_tick =
                                               manager->tick + vkpool_min(backoff, MAX_FAILURE_BACKOFF_TICKS),
                                           .expiry_request_clock = manager->request_clock + backoff,
                                           .backoff = backoff};
}

/* The growth from `held_bytes` that would disprove `failure`, or UINT64_MAX if there is none. */
static VkDeviceSize budget_get_retry_bytes(const vkpool_allocation_failure *failure, VkDeviceSize held_bytes)
{
    if (!failure->backoff)
        return UINT64_MAX;
    return vkpool_saturating_sub(failure->held_bytes + failure->requested_bytes, held_bytes);
}

VKPOOL_COLD VkDeviceSize vkpool_limit_retry_bytes(const vkpool_memory_manager *manager,
                                                  const vkpool_block_set *set, VkDeviceSize size)
{
    const vkpool_heap *heap = &manager->heaps[set->config.heap];
    size = vkpool_min(size, budget_get_retry_bytes(&heap->failure, heap->held_bytes));
    return vkpool_min(size, budget_get_retry_bytes(&set->failure, set->held_bytes));
}

VKPOOL_COLD void vkpool_record_allocation_success(vkpool_memory_manager *manager, vkpool_block_set *set)
{
    vkpool_heap *heap = &manager->heaps[set->config.heap];
    if (!budget_get_retry_bytes(&heap->failure, heap->held_bytes))
        heap->failure = (vkpool_allocation_failure){};
    if (!budget_get_retry_bytes(&set->failure, set->held_bytes))
        set->failure = (vkpool_allocation_failure){};
}

VKPOOL_COLD void vkpool_add_free_space(vkpool_free_space *space, const vkpool_block_set *set)
{
    space->free_bytes += set->held_bytes - set->engine.live_size;
    space->largest_hole_bytes =
        vkpool_max(space->largest_hole_bytes, vkpool_engine_get_largest_hole(&set->engine));
}

VKPOOL_COLD vkpool_shortage vkpool_make_shortage(const vkpool_memory_manager *manager,
                                                 const vkpool_block_set *set, vkpool_free_space other_space,
                                                 vkpool_cause cause, VkDeviceSize request_bytes)
{
    vkpool_free_space space = other_space;
    vkpool_add_free_space(&space, set);
    const vkpool_heap *heap = &manager->heaps[set->config.heap];
    vkpool_shortage shortage = {.cause = cause,
                                .heap = set->config.heap,
                                .memory_type = set->config.type,
                                .request_bytes = request_bytes,
                                .free_bytes = space.free_bytes,
                                .largest_hole_bytes = space.largest_hole_bytes,
                                .usage_bytes = vkpool_get_heap_usage(heap),
                                .budget_bytes = vkpool_min(heap->budget_bytes, heap->limit_bytes)};
    if (cause != VKPOOL_CAUSE_SIZE_LIMIT && shortage.largest_hole_bytes < request_bytes &&
        request_bytes <= shortage.free_bytes)
        shortage.cause = VKPOOL_CAUSE_FRAGMENTATION;
    return shortage;
}
