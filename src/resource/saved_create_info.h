/* Saves the create info of a resource that vkpool created, and restores it. Its scalar fields are in the
 * allocation's metadata. A movable resource also keeps a deep copy of its chain and its queue families, if it
 * has any, so that it can be created again. */
#ifndef VKPOOL_RESOURCE_SAVED_CREATE_INFO_H
#define VKPOOL_RESOURCE_SAVED_CREATE_INFO_H

#include "alloc/metadata.h"
#include "device/usage.h"

#include <string.h>

typedef struct vkpool_saved_chain {
    const void *next;
    const uint32_t *queue_families; /* nullptr for exclusive sharing */
    uint32_t queue_family_count;
    uint64_t trailing_data[]; /* what the two pointers point to */
} vkpool_saved_chain;

/* Checks and copies a chain, and the queue families of concurrent sharing. Without the lock. */
VkResult vkpool_save_chain(vkpool *pool, const vkpool_call *call, const void *next,
                           const uint32_t *queue_families, uint32_t queue_family_count,
                           vkpool_saved_chain **out);

/* For a movable resource with the create info `info`. It leaves `*out` alone if there is nothing to copy. */
#define VKPOOL_SAVE_CHAIN(pool, call, info, out)                                                           \
    (VKPOOL_UNLIKELY((info)->pNext || (info)->sharingMode == VK_SHARING_MODE_CONCURRENT)                   \
         ? vkpool_save_chain(                                                                              \
               pool, call, (info)->pNext, (info)->pQueueFamilyIndices,                                     \
               (info)->sharingMode == VK_SHARING_MODE_CONCURRENT ? (info)->queueFamilyIndexCount : 0, out) \
         : VK_SUCCESS)

VKPOOL_INLINE void vkpool_pack_image_info(const VkImageCreateInfo *info, vkpool_packed_image_info *out)
{
    assert(info);
    out->flags = info->flags;
    out->usage = info->usage;
    /* The format and the extent are adjacent in both structures. */
    memcpy((char *)out + offsetof(vkpool_packed_image_info, format),
           (const char *)info + offsetof(VkImageCreateInfo, format), sizeof(VkFormat) + sizeof(VkExtent3D));
    out->layer_count = info->arrayLayers;
    out->level_count = (uint8_t)info->mipLevels;
    out->type = (uint8_t)info->imageType;
    out->samples = (uint8_t)info->samples;
    out->tiling = (uint8_t)info->tiling;
}

/* `chain` may be nullptr. Only a movable buffer's info can be restored, because its flags are 0. */
VkBufferCreateInfo vkpool_restore_buffer_info(const vkpool_metadata *metadata,
                                              const vkpool_saved_chain *chain);
VkImageCreateInfo vkpool_restore_image_info(const vkpool_metadata *metadata, const vkpool_saved_chain *chain);

#endif
