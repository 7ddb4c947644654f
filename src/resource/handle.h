/* Checks create infos, and creates buffers and images from them. Drivers do not check what the specification
 * makes the application's duty, and may crash on it. Nothing here needs the lock. */
#ifndef VKPOOL_RESOURCE_HANDLE_H
#define VKPOOL_RESOURCE_HANDLE_H

#include "resource/requirements.h"
#include "resource/special_info.h"

#include <string.h>

/* Copies `info` to `*out` with the defaults of vkpool_image_desc. `is_special` is
 * vkpool_is_special_image(info). */
VKPOOL_INLINE VkResult vkpool_apply_image_defaults(const vkpool_call *call, const VkImageCreateInfo *info,
                                                   bool is_special, VkImageCreateInfo *out)
{
    *out = *info;
    out->sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO;
    /* A height of 1 means 1D only in a structure whose sType is set. */
    if (info->imageType == VK_IMAGE_TYPE_1D) {
        if (info->extent.depth > 1)
            out->imageType = VK_IMAGE_TYPE_3D;
        else if (info->extent.height > (info->sType ? 1U : 0U))
            out->imageType = VK_IMAGE_TYPE_2D;
    }
    if (VKPOOL_UNLIKELY(is_special) && vkpool_resolve_special_image(call, out) != VK_SUCCESS)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    /* The height, the depth, mipLevels and arrayLayers are adjacent. A lane that compares equal is -1. */
    static_assert(offsetof(VkImageCreateInfo, samples) - offsetof(VkImageCreateInfo, extent.height) == 16);
    int32_t counts [[gnu::vector_size(16)]];
    constexpr size_t counts_offset = offsetof(VkImageCreateInfo, extent.height);
    memcpy(&counts, (const char *)(is_special ? out : info) + counts_offset, sizeof counts);
    counts -= counts == 0;
    memcpy((char *)out + counts_offset, &counts, sizeof counts);
    if (!info->samples)
        out->samples = VK_SAMPLE_COUNT_1_BIT;
    return VK_SUCCESS;
}

/* `usage` is that of `info`. */
VKPOOL_INLINE VkResult vkpool_create_buffer_handle(const vkpool *pool, const vkpool_call *call,
                                                   const VkBufferCreateInfo *info, vkpool_usage usage,
                                                   VkBuffer *out)
{
    const vkpool_device *device = &pool->device;
    if (VKPOOL_UNLIKELY(!info->size || !usage))
        return VKPOOL_REJECT(VKPOOL_COPY_CALL(call), "the buffer's info.%s is 0",
                             info->size ? "usage" : "size");
    if (VKPOOL_UNLIKELY(info->size > device->max_buffer_bytes))
        return VKPOOL_REJECT(VKPOOL_COPY_CALL(call),
                             "the buffer's info.size (%" PRIu64 ") exceeds maxBufferSize (%" PRIu64 ")",
                             info->size, device->max_buffer_bytes);
    if (vkpool_check_usage(pool, call, usage) != VK_SUCCESS)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    return device->vk.CreateBuffer(device->handle, info, device->callbacks, out);
}

/* `info` has its defaults. */
VKPOOL_INLINE VkResult vkpool_create_image_handle(const vkpool *pool, const vkpool_call *call,
                                                  const VkImageCreateInfo *info, VkImage *out)
{
    const vkpool_device *device = &pool->device;
    uint32_t width = info->extent.width;
    if (VKPOOL_UNLIKELY(!width) || (VKPOOL_UNLIKELY(!info->usage) && !vkpool_get_image_usage(info)))
        return VKPOOL_REJECT(VKPOOL_COPY_CALL(call), "the image's info.%s is 0",
                             info->extent.width ? "usage" : "extent.width");
    /* An external format is given in the chain. */
    if (VKPOOL_UNLIKELY(info->format == VK_FORMAT_UNDEFINED) && !info->pNext)
        return VKPOOL_REJECT(VKPOOL_COPY_CALL(call), "the image's info.format is VK_FORMAT_UNDEFINED");
    uint32_t max_level = vkpool_floor_log2(width | info->extent.height | info->extent.depth);
    if (VKPOOL_UNLIKELY(info->mipLevels - 1 > max_level))
        return VKPOOL_REJECT(VKPOOL_COPY_CALL(call),
                             "the image's info.mipLevels (%" PRIu32 ") exceeds the %" PRIu32
                             " that its extent allows",
                             info->mipLevels, max_level + 1);
    return device->vk.CreateImage(device->handle, info, device->callbacks, out);
}

/* Creates the resource for desc->buffer_info or desc->image_info, with their defaults, and stores its handle
 * in `desc`. */
VkResult vkpool_create_resource(const vkpool *pool, const vkpool_call *call, vkpool_alloc_desc *desc);
void vkpool_destroy_resource(const vkpool *pool, const vkpool_alloc_desc *desc);

/* As vkpool_make_request, but an info may be given without a handle: a temporary resource is created for it.
 */
VkResult vkpool_make_request_from_info(vkpool *pool, const vkpool_call *call, const vkpool_alloc_desc *desc,
                                       vkpool_request *request);

#endif
