#include "resource/binding.h"

VKPOOL_COLD VkResult vkpool_bind_in_gate(vkpool *pool, VkBuffer buffer, VkImage image, VkDeviceMemory memory,
                                         VkDeviceSize offset)
{
    bool has_first_slot = vkpool_lock_and_enter_bind_gate(pool);
    VkResult result = vkpool_bind_memory(&pool->device, buffer, image, memory, offset);
    vkpool_leave_bind_gate(pool, has_first_slot);
    return result;
}

void vkpool_name_objects(const vkpool_device *device, VkBuffer buffer, VkImage image,
                         const vkpool_allocation *allocation, const char *name)
{
    vkpool_device_name_object(device, VK_OBJECT_TYPE_BUFFER, (uint64_t)buffer, name);
    vkpool_device_name_object(device, VK_OBJECT_TYPE_IMAGE, (uint64_t)image, name);
    if (allocation->flags & VKPOOL_ALLOCATION_DEDICATED)
        vkpool_device_name_object(device, VK_OBJECT_TYPE_DEVICE_MEMORY, (uint64_t)allocation->memory, name);
}

void vkpool_undo_allocation(vkpool *pool, uint64_t id, vkpool_resource_type type)
{
    vkpool_lock_pool(pool);
    vkpool_free_slow_path(pool, id, type);
}

/* Destroys what vkpool created for a request that has failed with `result`, and returns that. */
static VkResult binding_discard_resource(vkpool *pool, const vkpool_request *request,
                                         const vkpool_binding *binding, VkResult result)
{
    if (binding->saved_chain)
        vkpool_host_free(&pool->host, binding->saved_chain);
    vkpool_destroy_handle(&pool->device, request->resource_type, vkpool_get_request_handle(request));
    return result;
}

VkResult vkpool_allocate_and_bind_slow_path(vkpool *pool, const vkpool_request *request,
                                            const vkpool_binding *binding, vkpool_allocation *out,
                                            bool is_locked)
{
    if (!is_locked && !vkpool_lock_pool_for_call(pool, request->call->function))
        return binding_discard_resource(pool, request, binding, VK_ERROR_VALIDATION_FAILED_EXT);
    /* The create info may be the application's, and on_pressure may reuse that structure. */
    vkpool_binding stable_binding = *binding;
    VkImageCreateInfo image_info;
    if (binding->image_info) {
        image_info = *binding->image_info;
        stable_binding.image_info = &image_info;
    }
    vkpool_allocate_result allocated = vkpool_allocate_slow_path(pool, request, out);
    if (allocated.node) {
        vkpool_records records = {vkpool_find_metadata(pool, allocated.node),
                                  vkpool_find_movable_state(pool, allocated.node)};
        return vkpool_unlock_and_bind(pool, allocated.node, records, request, &stable_binding, out, true);
    }
    vkpool_free_retired_blocks_and_unlock(pool);
    return binding_discard_resource(pool, request, binding, allocated.result);
}
