/* Queries the memory requirements of a buffer or an image, and turns a description into a request. Nothing
 * here needs the lock. */
#ifndef VKPOOL_RESOURCE_REQUIREMENTS_H
#define VKPOOL_RESOURCE_REQUIREMENTS_H

#include "alloc/request.h"
#include "device/usage.h"

/* Rejects a usage whose feature the pool was not told is enabled. */
VKPOOL_INLINE VkResult vkpool_check_usage(const vkpool *pool, const vkpool_call *call, vkpool_usage usage)
{
    if (VKPOOL_UNLIKELY(usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) &&
        !(pool->device.enabled & VKPOOL_ENABLED_DEVICE_ADDRESS))
        return VKPOOL_REJECT(VKPOOL_COPY_CALL(call),
                             "usage (0x%" PRIx64
                             ") has SHADER_DEVICE_ADDRESS, but the pool was not told that "
                             "bufferDeviceAddress is enabled: give vkpool_desc its device_info or "
                             "VKPOOL_ENABLED_DEVICE_ADDRESS",
                             usage);
    return VK_SUCCESS;
}

/* Rejects a usage that a movable buffer or slice cannot have. */
VKPOOL_INLINE VkResult vkpool_check_movable_usage(const vkpool_call *call, vkpool_usage usage)
{
    if (VKPOOL_UNLIKELY(usage & VKPOOL_IMMOVABLE_USAGES))
        return VKPOOL_REJECT(
            VKPOOL_COPY_CALL(call),
            "options.flags has MOVABLE, but the usage (0x%" PRIx64
            ") is for acceleration structures, micromaps or tile memory, which cannot be moved by a copy",
            usage);
    return VK_SUCCESS;
}

/* `usage` may be VKPOOL_USAGE_UNKNOWN. */
VKPOOL_INLINE void vkpool_apply_buffer_usage(const vkpool *pool, vkpool_request *request, vkpool_usage usage)
{
    request->kind = VKPOOL_KIND_LINEAR;
    request->needs_address =
        usage != VKPOOL_USAGE_UNKNOWN && usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    if (usage & VKPOOL_USAGES_WITH_ADDRESS_ALIGNMENT)
        request->alignment =
            vkpool_max(request->alignment, vkpool_get_address_alignment(&pool->device, usage));
}

/* With a DRM format modifier, the kind stays as the application gave it. */
VKPOOL_INLINE void vkpool_apply_image_tiling(vkpool_request *request, VkImageTiling tiling)
{
    if (tiling == VK_IMAGE_TILING_OPTIMAL)
        request->kind = VKPOOL_KIND_OPTIMAL;
    else if (tiling == VK_IMAGE_TILING_LINEAR)
        request->kind = VKPOOL_KIND_LINEAR;
}

/* Queries the driver about request->buffer if `is_buffer`, else about request->image, and applies the result.
 */
VKPOOL_INLINE VkResult vkpool_query_requirements(const vkpool *pool, vkpool_request *request, bool is_buffer)
{
    const vkpool_device *device = &pool->device;
    /* Field by field, because initializers would also clear the padding and what the driver writes. */
    VkMemoryDedicatedRequirements dedicated;
    dedicated.sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS;
    dedicated.pNext = nullptr;
    dedicated.prefersDedicatedAllocation = dedicated.requiresDedicatedAllocation = VK_FALSE;
    VkMemoryRequirements2 result;
    result.sType = VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2;
    result.pNext = &dedicated;
    if (VKPOOL_LIKELY(device->enabled & VKPOOL_ENABLED_DEDICATED)) {
        if (is_buffer)
            device->vk.GetBufferMemoryRequirements2(
                device->handle,
                &(VkBufferMemoryRequirementsInfo2){VK_STRUCTURE_TYPE_BUFFER_MEMORY_REQUIREMENTS_INFO_2,
                                                   nullptr, request->buffer},
                &result);
        else
            device->vk.GetImageMemoryRequirements2(
                device->handle,
                &(VkImageMemoryRequirementsInfo2){VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2, nullptr,
                                                  request->image},
                &result);
    } else if (is_buffer) {
        device->vk.GetBufferMemoryRequirements(device->handle, request->buffer, &result.memoryRequirements);
    } else {
        device->vk.GetImageMemoryRequirements(device->handle, request->image, &result.memoryRequirements);
    }

    VkMemoryRequirements requirements = {result.memoryRequirements.size, result.memoryRequirements.alignment,
                                         result.memoryRequirements.memoryTypeBits &
                                             device->bindable_type_bits};
    if (vkpool_apply_requirements(request, &requirements, true) != VK_SUCCESS)
        return VK_ERROR_VALIDATION_FAILED_EXT;

    /* Memory that is dedicated to a resource takes no other resource, and never moves. */
    uint32_t flags = request->options->flags;
    request->shares_memory = flags & (VKPOOL_ALLOC_ALIASABLE | VKPOOL_ALLOC_MOVABLE);
    if (VKPOOL_UNLIKELY(dedicated.prefersDedicatedAllocation || dedicated.requiresDedicatedAllocation)) {
        if (dedicated.requiresDedicatedAllocation && request->shares_memory)
            return VKPOOL_REJECT(VKPOOL_COPY_CALL(request->call),
                                 "options.flags (0x%" PRIx32
                                 ") has ALIASABLE or MOVABLE, but the resource requires dedicated memory",
                                 flags);
        if (dedicated.requiresDedicatedAllocation)
            request->dedication = VKPOOL_DEDICATION_REQUIRED;
        else if (!request->shares_memory && !request->dedication)
            request->dedication = VKPOOL_DEDICATION_PREFERRED;
    }
    return VK_SUCCESS;
}

/* Makes the request for a description without a buffer, an image or their infos. */
VKPOOL_INLINE VkResult vkpool_make_bare_request(const vkpool_call *call, const vkpool_alloc_desc *desc,
                                                const char *name, const vkpool_alloc_options *options,
                                                vkpool_request *request)
{
    if (vkpool_init_request(request, call, desc->access, name, options) != VK_SUCCESS ||
        vkpool_apply_kind(request, desc->kind) != VK_SUCCESS)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    return vkpool_apply_requirements(request, &desc->requirements, false);
}

/* Checks any description, queries the driver about its resource if it has one, and makes a request for memory
 * that exists already: its allocate_flags are set, but do not cause a dedication. */
VkResult vkpool_make_bind_request(const vkpool *pool, const vkpool_call *call, const vkpool_alloc_desc *desc,
                                  vkpool_request *request);

/* The same for new memory. It may take the lock. */
VkResult vkpool_make_request(vkpool *pool, const vkpool_call *call, const vkpool_alloc_desc *desc,
                             vkpool_request *request);

#endif
