#include "resource/saved_create_info.h"

#include <string.h>

/* The size of a chained structure that can be copied, or 0. */
static size_t saved_get_structure_bytes(VkStructureType type)
{
    if (type == VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO)
        return sizeof(VkImageFormatListCreateInfo);
    bool holds_flags2 = type == VKPOOL_STRUCTURE_TYPE_BUFFER_USAGE_FLAGS2 ||
                        type == VKPOOL_STRUCTURE_TYPE_IMAGE_USAGE_FLAGS2 ||
                        type == VKPOOL_STRUCTURE_TYPE_IMAGE_CREATE_FLAGS2;
    return holds_flags2 ? sizeof(vkpool_buffer_usage_flags2) : 0;
}

/* Appends to the trailing data at `*offset`. If `saved` is nullptr, it only advances the offset. */
static void *saved_append(vkpool_saved_chain *saved, size_t *offset, const void *source, size_t bytes)
{
    void *copy = saved && bytes ? memcpy((char *)saved->trailing_data + *offset, source, bytes) : nullptr;
    *offset += (size_t)vkpool_round_up(bytes, sizeof saved->trailing_data[0]);
    return copy;
}

/* Returns the copy of the chain, which is in reverse order. */
static const void *saved_append_chain(vkpool_saved_chain *saved, size_t *offset,
                                      const VkBaseInStructure *link)
{
    const void *previous = nullptr;
    for (; link; link = link->pNext) {
        void *copy = saved_append(saved, offset, link, saved_get_structure_bytes(link->sType));
        if (link->sType == VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO) {
            const VkImageFormatListCreateInfo *list = (const void *)link;
            const VkFormat *formats =
                saved_append(saved, offset, list->pViewFormats, list->viewFormatCount * sizeof *formats);
            if (copy)
                ((VkImageFormatListCreateInfo *)copy)->pViewFormats = formats;
        }
        if (copy)
            memcpy((char *)copy + offsetof(VkBaseInStructure, pNext), (const void *)&previous,
                   sizeof previous);
        previous = copy;
    }
    return previous;
}

VKPOOL_COLD VkResult vkpool_save_chain(vkpool *pool, const vkpool_call *call, const void *next,
                                       const uint32_t *queue_families, uint32_t queue_family_count,
                                       vkpool_saved_chain **out)
{
    for (const VkBaseInStructure *link = next; link; link = link->pNext)
        if (!saved_get_structure_bytes(link->sType))
            return VKPOOL_REJECT(call,
                                 "options.flags has MOVABLE, but info.pNext contains sType %d, which is "
                                 "external or cannot be copied",
                                 (int)link->sType);
    size_t family_bytes = queue_family_count * sizeof *queue_families;
    size_t bytes = 0;
    saved_append(nullptr, &bytes, queue_families, family_bytes);
    saved_append_chain(nullptr, &bytes, next);
    vkpool_saved_chain *saved = vkpool_host_alloc(&pool->host, 1, sizeof *saved + bytes);
    if (!saved)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    size_t offset = 0;
    saved->queue_family_count = queue_family_count;
    saved->queue_families = saved_append(saved, &offset, queue_families, family_bytes);
    saved->next = saved_append_chain(saved, &offset, next);
    assert(offset == bytes);
    *out = saved;
    return VK_SUCCESS;
}

static const vkpool_saved_chain saved_empty_chain = {};

static VkSharingMode saved_get_sharing_mode(const vkpool_saved_chain *chain)
{
    return chain->queue_families ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE;
}

VkBufferCreateInfo vkpool_restore_buffer_info(const vkpool_metadata *metadata,
                                              const vkpool_saved_chain *chain)
{
    chain = chain ? chain : &saved_empty_chain;
    bool has_usage_flags2 = vkpool_find_in_chain(chain->next, VKPOOL_STRUCTURE_TYPE_BUFFER_USAGE_FLAGS2);
    return (VkBufferCreateInfo){.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                .pNext = chain->next,
                                .size = metadata->buffer.size,
                                .usage = has_usage_flags2 ? 0 : (VkBufferUsageFlags)metadata->buffer.usage,
                                .sharingMode = saved_get_sharing_mode(chain),
                                .queueFamilyIndexCount = chain->queue_family_count,
                                .pQueueFamilyIndices = chain->queue_families};
}

VkImageCreateInfo vkpool_restore_image_info(const vkpool_metadata *metadata, const vkpool_saved_chain *chain)
{
    const vkpool_packed_image_info *image = &metadata->image;
    chain = chain ? chain : &saved_empty_chain;
    return (VkImageCreateInfo){.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               .pNext = chain->next,
                               .flags = image->flags,
                               .imageType = (VkImageType)image->type,
                               .format = image->format,
                               .extent = image->extent,
                               .mipLevels = image->level_count,
                               .arrayLayers = image->layer_count,
                               .samples = (VkSampleCountFlagBits)image->samples,
                               .tiling = image->tiling <= VK_IMAGE_TILING_LINEAR
                                             ? (VkImageTiling)image->tiling
                                             : VK_IMAGE_TILING_DRM_FORMAT_MODIFIER_EXT,
                               .usage = image->usage,
                               .sharingMode = saved_get_sharing_mode(chain),
                               .queueFamilyIndexCount = chain->queue_family_count,
                               .pQueueFamilyIndices = chain->queue_families};
}
