/* Host access to allocations: flushing, invalidating, copying, and mapping on demand. */
#include "vkpool/mapping.h"

#include "alloc/metadata.h"
#include "heap/block_mapping.h"
#include "vkpool/arena.h"

#include <string.h>

/* Up to this many ranges go to the driver without a host allocation. */
constexpr uint32_t MAX_STACK_RANGES = 32;

/* Checks a range of an allocation, and gives the range for the driver: a size of 0 if none is needed. */
VKPOOL_INLINE VkResult mapping_resolve_range(vkpool *pool, const char *function, const vkpool_node *node,
                                             VkDeviceSize offset, VkDeviceSize size, VkMappedMemoryRange *out)
{
    const vkpool_block *block = vkpool_get_block(pool, node);
    VkDeviceSize allocation_size = vkpool_get_requested_size(pool, node);
    out->size = 0;
    if (VKPOOL_UNLIKELY(!block->mapped && !block->map_count))
        return VKPOOL_REJECT(VKPOOL_NODE_CALL(pool, function, node),
                             "allocation.id (0x%" PRIx64 ") is not mapped",
                             vkpool_get_node_id(&pool->nodes, node));
    if (size == VK_WHOLE_SIZE)
        size = vkpool_saturating_sub(allocation_size, offset);
    if (VKPOOL_UNLIKELY(offset > allocation_size || size > allocation_size - offset))
        return VKPOOL_REJECT(VKPOOL_NODE_CALL(pool, function, node),
                             "offset (%" PRIu64 ") and size (%" PRIu64 ") exceed the allocation's %" PRIu64
                             " bytes",
                             offset, size, allocation_size);
    if (size && vkpool_get_list(block)->allocation_flags & VKPOOL_ALLOCATION_NEEDS_FLUSH)
        *out = vkpool_expand_to_atoms(&pool->device, block,
                                      node->offset + vkpool_get_guard_bytes(node) + offset, size);
    return VK_SUCCESS;
}

static VkResult mapping_call_driver(const vkpool *pool, const VkMappedMemoryRange *ranges, uint32_t count,
                                    bool flush)
{
    const vkpool_device *device = &pool->device;
    VKPOOL_ASSERT_UNLOCKED(pool);
    if (flush)
        return device->vk.FlushMappedMemoryRanges(device->handle, count, ranges);
    return device->vk.InvalidateMappedMemoryRanges(device->handle, count, ranges);
}

static VkResult mapping_sync_many(vkpool *pool, const vkpool_call *call, const vkpool_mapped_range *ranges,
                                  uint32_t count, bool flush)
{
    VkMappedMemoryRange stack_ranges[MAX_STACK_RANGES];
    VkMappedMemoryRange *resolved =
        count > MAX_STACK_RANGES ? vkpool_host_alloc(&pool->host, count, sizeof *resolved) : stack_ranges;
    if (!resolved)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    VkResult result = VK_SUCCESS;
    uint32_t resolved_count = 0;
    vkpool_lock_pool(pool);
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++) {
        if (!ranges[i].allocation) {
            result = VKPOOL_REJECT(call, "ranges[%" PRIu32 "].allocation is NULL", i);
            break;
        }
        const vkpool_node *node = vkpool_require_allocation(pool, ranges[i].allocation, call->function);
        result = node ? mapping_resolve_range(pool, call->function, node, ranges[i].offset, ranges[i].size,
                                              &resolved[resolved_count])
                      : VK_ERROR_VALIDATION_FAILED_EXT;
        resolved_count += result == VK_SUCCESS && resolved[resolved_count].size;
    }
    vkpool_unlock_pool(pool);
    if (result == VK_SUCCESS && resolved_count)
        result = mapping_call_driver(pool, resolved, resolved_count, flush);
    if (resolved != stack_ranges)
        vkpool_host_free(&pool->host, resolved);
    return result;
}

static VkResult mapping_sync(vkpool *pool, const vkpool_allocation *allocation, VkDeviceSize offset,
                             VkDeviceSize size, bool flush)
{
    const char *function = flush ? "vkpool_flush" : "vkpool_invalidate";
    const vkpool_node *node = vkpool_lock_and_find_allocation(pool, allocation, function);
    if (!node)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    VkMappedMemoryRange range;
    VkResult result = mapping_resolve_range(pool, function, node, offset, size, &range);
    vkpool_unlock_pool(pool);
    return range.size ? mapping_call_driver(pool, &range, 1, flush) : result;
}

VkResult vkpool_flush_many(vkpool *pool, const vkpool_mapped_range *ranges, uint32_t count)
{
    VKPOOL_REQUIRE_POOL(pool);
    if (count)
        VKPOOL_REQUIRE(pool, ranges);
    return mapping_sync_many(pool, VKPOOL_CALL(pool, nullptr), ranges, count, true);
}

VkResult vkpool_invalidate_many(vkpool *pool, const vkpool_mapped_range *ranges, uint32_t count)
{
    VKPOOL_REQUIRE_POOL(pool);
    if (count)
        VKPOOL_REQUIRE(pool, ranges);
    return mapping_sync_many(pool, VKPOOL_CALL(pool, nullptr), ranges, count, false);
}

VkResult vkpool_flush(vkpool *pool, const vkpool_allocation *allocation, VkDeviceSize offset,
                      VkDeviceSize size)
{
    return mapping_sync(pool, allocation, offset, size, true);
}

VkResult vkpool_invalidate(vkpool *pool, const vkpool_allocation *allocation, VkDeviceSize offset,
                           VkDeviceSize size)
{
    return mapping_sync(pool, allocation, offset, size, false);
}

static VkResult mapping_map(vkpool *pool, const char *function, const vkpool_node *node, void **out)
{
    vkpool_block *block = vkpool_get_block(pool, node);
    if (block->mapped) {
        *out = block->mapped + node->offset + vkpool_get_guard_bytes(node);
        return VK_SUCCESS;
    }
    uint64_t id = vkpool_get_node_id(&pool->nodes, node);
    if (!(vkpool_get_list(block)->arena.flags & VKPOOL_ARENA_MAP_ON_DEMAND))
        return VKPOOL_REJECT(VKPOOL_NODE_CALL(pool, function, node),
                             "allocation.id (0x%" PRIx64
                             ") is not mapped: allocate it with the access UPLOAD, "
                             "DYNAMIC or READBACK, or copy through a transfer",
                             id);
    assert(node->tag & VKPOOL_TAG_NEEDS_SLOW_FREE);
    uint16_t *map_count = vkpool_sparse_array_ensure(&pool->allocator.map_counts, &pool->host,
                                                     vkpool_get_node_index(node), sizeof *map_count);
    if (!map_count)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    if (*map_count == UINT16_MAX)
        return VKPOOL_REJECT(VKPOOL_NODE_CALL(pool, function, node),
                             "allocation.id (0x%" PRIx64 ") is already mapped 65535 times", id);
    VkResult result = vkpool_map_block(&pool->memory, block);
    if (result == VK_SUCCESS) {
        ++*map_count;
        *out = block->mapped_on_demand + node->offset;
    }
    return result;
}

VkResult vkpool_map(vkpool *pool, const vkpool_allocation *allocation, void **out)
{
    VKPOOL_REQUIRE(pool, out);
    *out = nullptr;
    const vkpool_node *node = vkpool_lock_and_find_allocation(pool, allocation, __func__);
    if (!node)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    VkResult result = mapping_map(pool, __func__, node, out);
    vkpool_unlock_pool(pool);
    return result;
}

VkResult vkpool_unmap(vkpool *pool, const vkpool_allocation *allocation)
{
    const vkpool_node *node = vkpool_lock_and_find_allocation(pool, allocation, __func__);
    if (!node)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    VkResult result = VK_SUCCESS;
    vkpool_block *block = vkpool_get_block(pool, node);
    uint16_t *map_count =
        vkpool_sparse_array_find(&pool->allocator.map_counts, vkpool_get_node_index(node), sizeof *map_count);
    if (map_count && *map_count) {
        --*map_count;
        vkpool_unmap_block(&pool->memory, block, 1);
    } else if (!block->mapped) {
        result = VKPOOL_REJECT(VKPOOL_NODE_CALL(pool, __func__, node),
                               "allocation.id (0x%" PRIx64 ") is not mapped", allocation->id);
    }
    vkpool_unlock_pool(pool);
    return result;
}

/* Exactly one of `source` and `destination` is given; the allocation is the other. */
static VkResult mapping_copy(vkpool *pool, const char *function, const vkpool_mapped_range *range,
                             const void *source, void *destination)
{
    const vkpool_node *node = vkpool_lock_and_find_allocation(pool, range->allocation, function);
    if (!node)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    void *mapped = nullptr;
    VkMappedMemoryRange atoms;
    VkResult result = range->size == VK_WHOLE_SIZE
                          ? VKPOOL_REJECT(VKPOOL_NODE_CALL(pool, function, node),
                                          "bytes is VK_WHOLE_SIZE, but a copy requires its actual size")
                          : mapping_map(pool, function, node, &mapped);
    bool must_unmap = result == VK_SUCCESS && !vkpool_get_block(pool, node)->mapped;
    if (result == VK_SUCCESS)
        result = mapping_resolve_range(pool, function, node, range->offset, range->size, &atoms);
    vkpool_unlock_pool(pool);

    if (result == VK_SUCCESS && destination && atoms.size)
        result = mapping_call_driver(pool, &atoms, 1, false);
    if (result == VK_SUCCESS) {
        char *bytes = (char *)mapped + range->offset;
        memcpy(destination ? destination : bytes, destination ? bytes : source, (size_t)range->size);
        if (!destination && atoms.size)
            result = mapping_call_driver(pool, &atoms, 1, true);
    }
    if (must_unmap)
        vkpool_unmap(pool, range->allocation);
    return result;
}

VkResult vkpool_write(vkpool *pool, const vkpool_allocation *allocation, VkDeviceSize offset,
                      const void *data, size_t bytes)
{
    VKPOOL_REQUIRE(pool, data);
    return mapping_copy(pool, __func__, &(vkpool_mapped_range){allocation, offset, bytes}, data, nullptr);
}

VkResult vkpool_read(vkpool *pool, const vkpool_allocation *allocation, VkDeviceSize offset, void *data,
                     size_t bytes)
{
    VKPOOL_REQUIRE(pool, data);
    return mapping_copy(pool, __func__, &(vkpool_mapped_range){allocation, offset, bytes}, nullptr, data);
}
