/* Create infos that need more than the common checks: those with create flags, a pNext chain, an initial
 * layout or no height. Call these without the lock. */
#ifndef VKPOOL_RESOURCE_SPECIAL_INFO_H
#define VKPOOL_RESOURCE_SPECIAL_INFO_H

#include "alloc/request.h"
#include "device/usage_chain.h"

VKPOOL_INLINE bool vkpool_is_special_buffer(const VkBufferCreateInfo *info)
{
    return (uintptr_t)info->pNext | info->flags;
}

VKPOOL_INLINE bool vkpool_is_special_image(const VkImageCreateInfo *info)
{
    return (uintptr_t)info->pNext | (info->flags | (uint32_t)info->initialLayout) || !info->extent.height;
}

/* Applies the defaults of vkpool_image_desc for the height and the layer count, which depend on the usage and
 * the flags. It also copies the low 32 bits of a chained usage and of chained flags to `info`, where drivers
 * ignore them. */
VkResult vkpool_resolve_special_image(const vkpool_call *call, VkImageCreateInfo *info);

/* These reject a resource whose requirements cannot be queried, or that cannot be bound to one allocation. */
VkResult vkpool_check_special_buffer(const vkpool_call *call, const VkBufferCreateInfo *info);
VkResult vkpool_check_special_image(const vkpool_call *call, const VkImageCreateInfo *info);

/* These return the flags that the resource's memory must be allocated with, apart from those of its usage. */
VkMemoryAllocateFlags vkpool_get_buffer_allocate_flags(const VkBufferCreateInfo *info);
VkMemoryAllocateFlags vkpool_get_image_allocate_flags(const VkImageCreateInfo *info);

/* Rejects `options` unless they allow memory with `allocate_flags`. Sets `*needs_dedicated_block` if no
 * shared block has such memory. */
VkResult vkpool_check_allocate_flags(vkpool *pool, const vkpool_call *call,
                                     const vkpool_alloc_options *options,
                                     VkMemoryAllocateFlags allocate_flags, bool *needs_dedicated_block);

/* Adds `allocate_flags`, which may be 0, to `request`. It is inline so that the request's address does not
 * escape. */
VKPOOL_INLINE VkResult vkpool_apply_allocate_flags(vkpool *pool, vkpool_request *request,
                                                   VkMemoryAllocateFlags allocate_flags)
{
    if (!allocate_flags)
        return VK_SUCCESS;
    bool needs_dedicated_block = false;
    VkResult result = vkpool_check_allocate_flags(pool, request->call, request->options, allocate_flags,
                                                  &needs_dedicated_block);
    request->allocate_flags = (uint8_t)allocate_flags;
    if (needs_dedicated_block)
        request->dedication = VKPOOL_DEDICATION_REQUIRED;
    return result;
}

#endif
