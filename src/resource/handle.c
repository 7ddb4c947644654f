#include "resource/handle.h"

#include "alloc/free.h"

VkResult vkpool_create_resource(const vkpool *pool, const vkpool_call *call, vkpool_alloc_desc *desc)
{
    assert(!desc->buffer_info != !desc->image_info);
    if (desc->buffer_info) {
        VkBufferCreateInfo info = *desc->buffer_info;
        info.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO;
        return vkpool_create_buffer_handle(pool, call, &info, vkpool_get_buffer_usage(&info), &desc->buffer);
    }
    VkImageCreateInfo info;
    VkResult result =
        vkpool_apply_image_defaults(call, desc->image_info, vkpool_is_special_image(desc->image_info), &info);
    return result == VK_SUCCESS ? vkpool_create_image_handle(pool, call, &info, &desc->image) : result;
}

void vkpool_destroy_resource(const vkpool *pool, const vkpool_alloc_desc *desc)
{
    if (desc->buffer)
        vkpool_destroy_handle(&pool->device, VKPOOL_RESOURCE_BUFFER,
                              (vkpool_resource_handle){.buffer = desc->buffer});
    else
        vkpool_destroy_handle(&pool->device, VKPOOL_RESOURCE_IMAGE,
                              (vkpool_resource_handle){.image = desc->image});
}

VkResult vkpool_make_request_from_info(vkpool *pool, const vkpool_call *call, const vkpool_alloc_desc *desc,
                                       vkpool_request *request)
{
    if (desc->buffer || desc->image || desc->requirements.size || !desc->buffer_info == !desc->image_info)
        return vkpool_make_request(pool, call, desc, request);
    vkpool_alloc_desc temporary = *desc;
    VkResult result = vkpool_create_resource(pool, call, &temporary);
    if (result != VK_SUCCESS)
        return result;
    result = vkpool_make_request(pool, call, &temporary, request);
    vkpool_destroy_resource(pool, &temporary);
    request->buffer = VK_NULL_HANDLE;
    request->image = VK_NULL_HANDLE;
    return result;
}
