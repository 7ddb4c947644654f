#include "alloc/range_request.h"

#include "alloc/guards.h"
#include "base/poison.h"

vkpool_range_request vkpool_make_range_request(const vkpool *pool, const vkpool_block_list *list,
                                               const vkpool_request *request)
{
    const vkpool_block_config *config = &list->set.config;
    VkDeviceSize size = request->size;
    uint32_t guard_bytes = pool->settings.debug ? vkpool_compute_guard_bytes(pool, list, request) : 0;
    if (guard_bytes)
        size += guard_bytes + VKPOOL_MIN_GUARD_BYTES;
    VkDeviceSize power_of_two_factor = request->alignment & (0 - request->alignment);
    vkpool_range_request range = vkpool_round_range_request(list, size, power_of_two_factor, request->kind);

    /* Rounding must not fail a request that exactly fills the largest possible block. */
    VkDeviceSize max_block_bytes = config->max_block_bytes;
    if (!config->has_fixed_block_size)
        max_block_bytes =
            vkpool_min(pool->device.max_allocation_bytes, pool->memory.heaps[config->heap].limit_bytes);
    range.size = vkpool_min(range.size, vkpool_max(size, max_block_bytes));
    range.alignment = vkpool_lcm(range.alignment, request->alignment);
    return range;
}

vkpool_node *vkpool_suballocate(vkpool *pool, vkpool_range_location location,
                                const vkpool_range_request *range, VkDeviceSize requested_size)
{
    assert(requested_size <= range->size);
    vkpool_block *block = vkpool_get_block(pool, location.owner);
    if (block->idle)
        vkpool_remove_from_idle_list(&pool->memory, block);
    uint64_t rounding = vkpool_min(range->size - requested_size, VKPOOL_TAG_NUMBER_MAX);
    uint32_t tag = range->kind | (uint32_t)rounding << VKPOOL_TAG_NUMBER_SHIFT;
    if (!vkpool_get_list(block)->fast_path_enabled || block->dedicated)
        tag |= VKPOOL_TAG_NEEDS_SLOW_FREE;
    if (block->mapped) /* this includes the destination of a move */
        vkpool_poison(block->mapped + location.offset, (size_t)range->size, false);
    block->range_count++;
    return vkpool_engine_allocate_range(&block->set->engine, location, range->size, block->index, tag);
}
