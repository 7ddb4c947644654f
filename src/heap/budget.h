/* Budgets and limits: how much more a set may allocate, and which limit prevents more. */
#ifndef VKPOOL_HEAP_BUDGET_H
#define VKPOOL_HEAP_BUDGET_H

#include "heap/memory_manager.h"
#include "vkpool/budget.h"

/* Each policy applies the limits of those before it too. */
typedef enum vkpool_limit_policy {
    VKPOOL_LIMIT_IGNORE_BUDGET, /* only the hard limits: heap size, caps and the block count */
    VKPOOL_LIMIT_WITHIN_BUDGET,
    VKPOOL_LIMIT_WITHIN_HEADROOM,   /* the limits on DYNAMIC, and half of a recently failed size */
    VKPOOL_LIMIT_BELOW_LAST_FAILURE /* nothing above what was held at that failure */
} vkpool_limit_policy;

/* The manager's constant fields are set. */
VKPOOL_COLD void vkpool_init_heaps(vkpool_memory_manager *manager);

/* Queries VK_EXT_memory_budget, which is enabled. It releases the lock temporarily. */
void vkpool_query_budgets(vkpool_memory_manager *manager);

/* The whole process's usage: the driver's last report, adjusted by our blocks since. */
static inline VkDeviceSize vkpool_get_heap_usage(const vkpool_heap *heap)
{
    return heap->held_bytes + vkpool_saturating_sub(heap->reported_usage_bytes, heap->held_bytes_at_report);
}

/* The largest block that `set` may allocate. `*cause` receives the limit that decides it. */
VkDeviceSize vkpool_get_available_bytes(const vkpool_memory_manager *manager, const vkpool_block_set *set,
                                        vkpool_limit_policy policy, vkpool_cause *cause);

/* What remains of the share of its heap that DYNAMIC may take, or UINT64_MAX if that does not limit `set`. */
VkDeviceSize vkpool_get_dynamic_allowance(const vkpool_memory_manager *manager, const vkpool_block_set *set);

/* Counts a request that needs a new block, for the backoff after a failure. A large one counts as several,
 * because spilling it costs more than a failed driver call. */
static inline void vkpool_advance_request_clock(vkpool_memory_manager *manager, VkDeviceSize request_bytes)
{
    manager->request_clock += 1 + vkpool_min(request_bytes / (16 * VKPOOL_MIB), UINT16_MAX);
}

/* Records that a block of `size` failed with `result`, so that its heap, or only `set`, is tried last until a
 * backoff expires. */
void vkpool_record_allocation_failure(vkpool_memory_manager *manager, vkpool_block_set *set,
                                      VkDeviceSize size, VkResult result);

/* Limits `size` to the smallest block whose success would disprove the recorded failures, so that a retry
 * takes one driver call. */
VkDeviceSize vkpool_limit_retry_bytes(const vkpool_memory_manager *manager, const vkpool_block_set *set,
                                      VkDeviceSize size);

/* Call it after `set` has grown. It clears the failures that this disproves. */
void vkpool_record_allocation_success(vkpool_memory_manager *manager, vkpool_block_set *set);

typedef struct vkpool_free_space {
    VkDeviceSize free_bytes, largest_hole_bytes;
} vkpool_free_space;

void vkpool_add_free_space(vkpool_free_space *space, const vkpool_block_set *set);

/* `other_space` is that of the sets besides `set` that could serve the request. */
vkpool_shortage vkpool_make_shortage(const vkpool_memory_manager *manager, const vkpool_block_set *set,
                                     vkpool_free_space other_space, vkpool_cause cause,
                                     VkDeviceSize request_bytes);

#endif
