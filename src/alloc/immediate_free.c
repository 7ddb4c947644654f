#include "alloc/immediate_free.h"

#include "alloc/deferred_free.h"
#include "alloc/free.h"
#include "alloc/progress.h"
#include "alloc/use.h"

VKPOOL_COLD static VkResult free_reject(const vkpool *pool, uint64_t id, const vkpool_node *node,
                                        vkpool_resource_type type)
{
    static const char create_function_names[][24] = {"vkpool_alloc", "vkpool_create_buffer",
                                                     "vkpool_create_image", "vkpool_alloc_slice"};
    if (!node) {
        vkpool_log_invalid_id(pool, vkpool_get_destroy_function_name(type), id);
        return VK_ERROR_VALIDATION_FAILED_EXT;
    }
    vkpool_resource_type actual = vkpool_get_resource_type(node);
    return VKPOOL_REJECT(VKPOOL_NODE_CALL(pool, vkpool_get_destroy_function_name(type), node),
                         "allocation.id (0x%" PRIx64 ") came from %s, so call %s", id,
                         create_function_names[actual], vkpool_get_destroy_function_name(actual));
}

VkResult vkpool_free_slow_path(vkpool *pool, uint64_t id, vkpool_resource_type type)
{
    VkResult result = VK_SUCCESS;
    vkpool_node *node = vkpool_find_node(&pool->nodes, id);
    if (node && pool->timelines.semaphore_count && vkpool_is_waiting_for_semaphore(pool, node)) {
        vkpool_poll_timelines(pool);
        node = vkpool_find_node(&pool->nodes, id);
    }
    if (node && vkpool_get_resource_type(node) == type) {
        if (vkpool_begin_immediate_free(pool, node))
            vkpool_release_allocation(pool, node);
    } else if (id) {
        result = free_reject(pool, id, node, type);
    }
    vkpool_free_retired_blocks_and_unlock(pool);
    return result;
}

VkResult vkpool_free_zero_id(vkpool *pool, const void *handle, vkpool_resource_type type)
{
    vkpool_unlock_pool(pool);
    bool is_image = type == VKPOOL_RESOURCE_IMAGE;
    if (is_image ? !*(const VkImage *)handle : !*(const VkBuffer *)handle)
        return VK_SUCCESS;
    const vkpool_call call = {&pool->log, vkpool_get_destroy_function_name(type), nullptr};
    const char *parameter = is_image ? "image" : "buffer";
    return VKPOOL_REJECT(&call, "%s.%s is set, but %s.allocation.id is 0", parameter, parameter, parameter);
}
