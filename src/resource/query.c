#include "resource/query.h"

#include "alloc/event.h"
#include "resource/binding.h"
#include "resource/handle.h"

VKPOOL_INLINE void query_get_info(const vkpool *pool, const vkpool_node *node, vkpool_allocation_info *out)
{
    const vkpool_block *block = vkpool_get_block(pool, node);
    const vkpool_metadata *metadata = vkpool_find_metadata(pool, node);
    vkpool_resource_type type = vkpool_get_resource_type(node);
    vkpool_get_allocation(pool, node, &out->allocation);
    out->buffer = metadata && type == VKPOOL_RESOURCE_BUFFER ? metadata->handle.buffer : block->buffer;
    out->image = metadata && type == VKPOOL_RESOURCE_IMAGE ? metadata->handle.image : VK_NULL_HANDLE;
    out->memory_flags = vkpool_get_type_flags(&pool->device, block->set->config.type);
    out->heap = block->set->config.heap;
    out->block_bytes = vkpool_get_block_bytes(block);
    out->name = metadata ? metadata->name : nullptr;
    out->user_data = metadata ? metadata->user_data : nullptr;
}

VkResult vkpool_query(vkpool *pool, const vkpool_allocation *allocation, vkpool_allocation_info *out)
{
    VKPOOL_REQUIRE(pool, out);
    const vkpool_node *node = vkpool_lock_and_find_allocation(pool, allocation, __func__);
    if (!node) {
        *out = (vkpool_allocation_info){};
        return VK_ERROR_VALIDATION_FAILED_EXT;
    }
    query_get_info(pool, node, out);
    vkpool_unlock_pool(pool);
    return VK_SUCCESS;
}

VkResult vkpool_get_resource(vkpool *pool, const vkpool_call *call, const vkpool_allocation *allocation,
                             vkpool_resource *out)
{
    const vkpool_node *node = vkpool_lock_and_find_allocation(pool, allocation, call->function);
    if (!node)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    const vkpool_block *block = vkpool_get_block(pool, node);
    vkpool_get_allocation(pool, node, &out->allocation);
    out->resource_type = vkpool_get_resource_type(node);
    out->buffer = block->buffer;
    out->offset = out->allocation.offset;
    out->size = out->allocation.size;
    out->usage = block->set->config.slice_usage;
    out->image = VK_NULL_HANDLE;
    out->resting_layout = VK_IMAGE_LAYOUT_UNDEFINED;
    const char *name = vkpool_get_name(pool, node);
    size_t length = 0;
    for (; name && name[length] && length + 1 < sizeof out->name; length++)
        out->name[length] = name[length];
    out->name[length] = '\0';
    if (out->resource_type == VKPOOL_RESOURCE_BUFFER) {
        const vkpool_metadata *metadata = vkpool_get_metadata(pool, node);
        out->buffer = metadata->handle.buffer;
        out->offset = 0;
        out->size = metadata->buffer.size;
        out->usage = metadata->buffer.usage;
    } else if (out->resource_type == VKPOOL_RESOURCE_IMAGE) {
        const vkpool_metadata *metadata = vkpool_get_metadata(pool, node);
        const vkpool_movable_state *movable = vkpool_find_movable_state(pool, node);
        out->image = metadata->handle.image;
        out->image_info = vkpool_restore_image_info(metadata, nullptr);
        if (movable)
            out->resting_layout = movable->resting_layout;
    }
    vkpool_unlock_pool(pool);
    return VK_SUCCESS;
}

VKPOOL_COLD static void query_name_objects(const vkpool *pool, const vkpool_node *node)
{
    vkpool_allocation_info info;
    query_get_info(pool, node, &info);
    bool owns_buffer = vkpool_get_resource_type(node) == VKPOOL_RESOURCE_BUFFER;
    vkpool_name_objects(&pool->device, owns_buffer ? info.buffer : VK_NULL_HANDLE, info.image,
                        &info.allocation, info.name);
}

VkResult vkpool_set_name(vkpool *pool, const vkpool_allocation *allocation, const char *name)
{
    vkpool_node *node = vkpool_lock_and_find_allocation(pool, allocation, __func__);
    if (!node)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    vkpool_metadata *metadata = vkpool_ensure_metadata(pool, node);
    char *copy = metadata && name ? vkpool_host_strdup(&pool->host, name) : nullptr;
    bool is_renamed = metadata && (copy || !name);
    if (is_renamed) {
        vkpool_host_free(&pool->host, metadata->name);
        metadata->name = copy;
        node->tag |= VKPOOL_TAG_NEEDS_SLOW_FREE;
        if (pool->device.enabled & VKPOOL_ENABLED_DEBUG_UTILS)
            query_name_objects(pool, node);
        VKPOOL_EMIT_EVENT(pool, VKPOOL_EVENT_RENAME, .node = node);
    }
    vkpool_unlock_pool(pool);
    return is_renamed ? VK_SUCCESS : VK_ERROR_OUT_OF_HOST_MEMORY;
}

VkResult vkpool_set_user_data(vkpool *pool, const vkpool_allocation *allocation, void *user_data)
{
    vkpool_node *node = vkpool_lock_and_find_allocation(pool, allocation, __func__);
    if (!node)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    vkpool_metadata *metadata = vkpool_ensure_metadata(pool, node);
    if (metadata)
        metadata->user_data = user_data;
    vkpool_unlock_pool(pool);
    return metadata ? VK_SUCCESS : VK_ERROR_OUT_OF_HOST_MEMORY;
}

VkResult vkpool_set_priority(vkpool *pool, const vkpool_allocation *allocation, float priority)
{
    const vkpool_node *node = vkpool_lock_and_find_allocation(pool, allocation, __func__);
    if (!node)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    const vkpool_call *call = VKPOOL_NODE_CALL(pool, __func__, node);
    const vkpool_block *block = vkpool_get_block(pool, node);
    VkDeviceMemory memory = block->memory;
    VkResult result = VK_SUCCESS;
    if (!(priority >= 0 && priority <= 1))
        result = VKPOOL_REJECT(call, "priority (%g) is not between 0 and 1", (double)priority);
    else if (!(pool->device.enabled & VKPOOL_ENABLED_PAGEABLE))
        result = VKPOOL_REJECT(call, "VKPOOL_ENABLED_PAGEABLE is required");
    else if (!block->dedicated)
        result = VKPOOL_REJECT(
            call, "allocation.id (0x%" PRIx64 ") shares its block, and a priority applies to a whole block",
            allocation->id);
    vkpool_unlock_pool(pool);
    if (result == VK_SUCCESS)
        pool->device.vk.SetDeviceMemoryPriorityEXT(pool->device.handle, memory, priority);
    return result;
}

VkResult vkpool_find_memory_type(vkpool *pool, const vkpool_alloc_desc *desc, uint32_t *out)
{
    VKPOOL_REQUIRE(pool, out);
    *out = 0;
    VKPOOL_REQUIRE_POOL(pool);
    VKPOOL_REQUIRE(pool, desc);
    vkpool_request request;
    const vkpool_call *call = VKPOOL_CALL(pool, desc->name);
    VkResult result = vkpool_make_request_from_info(pool, call, desc, &request);
    if (result != VK_SUCCESS)
        return result;

    vkpool_memory_type_list types;
    vkpool_block_list *arena;
    vkpool_lock_pool(pool);
    result = vkpool_select_memory_types(pool, &request, &types, &arena);
    vkpool_unlock_pool(pool);
    *out = result == VK_SUCCESS ? types.types[0] : 0;
    return result;
}
