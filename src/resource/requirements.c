#include "resource/requirements.h"

#include "resource/special_info.h"

static VkResult requirements_check_resource(const vkpool_call *call, const vkpool_alloc_desc *desc)
{
    const VkMemoryRequirements *requirements = &desc->requirements;
    if (requirements->size || requirements->alignment || requirements->memoryTypeBits)
        return VKPOOL_REJECT(call, "desc.requirements is given together with desc.%s: give only one",
                             desc->buffer ? "buffer" : "image");
    if (desc->buffer_info && vkpool_is_special_buffer(desc->buffer_info))
        return vkpool_check_special_buffer(call, desc->buffer_info);
    if (desc->image_info && vkpool_is_special_image(desc->image_info))
        return vkpool_check_special_image(call, desc->image_info);
    return VK_SUCCESS;
}

VkResult vkpool_make_bind_request(const vkpool *pool, const vkpool_call *call, const vkpool_alloc_desc *desc,
                                  vkpool_request *request)
{
    if (vkpool_init_request(request, call, desc->access, desc->name, vkpool_get_options(desc->options)) !=
            VK_SUCCESS ||
        vkpool_apply_kind(request, desc->kind) != VK_SUCCESS)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    bool is_buffer = desc->buffer || desc->buffer_info;
    if (is_buffer && (desc->image || desc->image_info))
        return VKPOOL_REJECT(
            call, "desc.buffer or desc.buffer_info is given together with desc.image or desc.image_info");
    if (desc->buffer_info) {
        vkpool_usage usage = vkpool_get_buffer_usage(desc->buffer_info);
        if (vkpool_check_usage(pool, call, usage) != VK_SUCCESS)
            return VK_ERROR_VALIDATION_FAILED_EXT;
        vkpool_apply_buffer_usage(pool, request, usage);
        if (vkpool_is_special_buffer(desc->buffer_info))
            request->allocate_flags = (uint8_t)vkpool_get_buffer_allocate_flags(desc->buffer_info);
    } else if (desc->buffer) {
        vkpool_apply_buffer_usage(pool, request, VKPOOL_USAGE_UNKNOWN);
    } else if (desc->image_info) {
        vkpool_apply_image_tiling(request, desc->image_info->tiling);
        if (vkpool_is_special_image(desc->image_info))
            request->allocate_flags = (uint8_t)vkpool_get_image_allocate_flags(desc->image_info);
    }
    if (!desc->buffer && !desc->image)
        return vkpool_apply_requirements(request, &desc->requirements, false);
    if (requirements_check_resource(call, desc) != VK_SUCCESS)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    request->buffer = desc->buffer;
    request->image = desc->image;
    return vkpool_query_requirements(pool, request, is_buffer);
}

VkResult vkpool_make_request(vkpool *pool, const vkpool_call *call, const vkpool_alloc_desc *desc,
                             vkpool_request *request)
{
    VkResult result = vkpool_make_bind_request(pool, call, desc, request);
    return result == VK_SUCCESS ? vkpool_apply_allocate_flags(pool, request, request->allocate_flags)
                                : result;
}
