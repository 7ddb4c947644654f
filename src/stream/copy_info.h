/* The description of one upload or readback after validation, with all defaults applied. */
#ifndef VKPOOL_STREAM_COPY_INFO_H
#define VKPOOL_STREAM_COPY_INFO_H

#include "device/format.h"
#include "vkpool/transfer.h"

/* An extent has 32 bits, so no image has more mip levels. */
constexpr uint32_t VKPOOL_MAX_MIP_LEVELS = 32;

/* Exactly one of `buffer` and `image` is set. */
typedef struct vkpool_copy_info {
    bool is_readback;
    bool is_clear;             /* zeroes every aspect of a new image; the fields below describe the first */
    uint32_t flags;            /* vkpool_region_bits */
    VkDeviceSize *progress;    /* the region's; nullptr if the copy must be recorded in one call */
    VkDeviceSize packed_bytes; /* the total size without row or layer padding */
    VkDeviceSize staging_alignment;

    VkBuffer buffer;
    VkDeviceSize buffer_offset;
    VkBuffer mirror_buffer; /* if set, an upload also writes this location, the other one of a move */
    VkDeviceSize mirror_offset;
    bool is_direct_write; /* the host writes through the allocation's mapping, without staging */

    VkImage image;
    VkFormat format;
    bool is_movable_image;
    bool follows_move; /* the copy of a move may still be writing the image, even if the region is UNUSED */
    VkImageLayout layout;                  /* before and after the copy */
    bool overwrites_subresources;          /* it covers every texel of barrier_range */
    VkImageSubresourceRange barrier_range; /* the subresources whose layout is transitioned */
    VkImageSubresourceLayers subresource;  /* the first mip level that is copied */
    uint32_t level_count;
    vkpool_texel_block texel_block;
    VkExtent3D image_extent;
    VkOffset3D offset; /* `offset` and `extent` are the copied box within the first level */
    VkExtent3D extent;
    size_t row_pitch, layer_pitch; /* in the host data; both 0 if it is tightly packed */
    /* The queue family's minImageTransferGranularity, in texel blocks; 0 allows only whole levels. */
    VkExtent3D granularity;
} vkpool_copy_info;

/* Returns the layout that is optimal for the copy command. */
static inline VkImageLayout vkpool_get_optimal_copy_layout(const vkpool_copy_info *copy)
{
    return copy->is_readback ? VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL : VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
}

/* Returns true if an image upload needs no earlier command of the application to have initialized its
 * subresources. */
static inline bool vkpool_copy_initializes_image(const vkpool_copy_info *copy)
{
    return copy->overwrites_subresources || copy->flags & (VKPOOL_REGION_UNUSED | VKPOOL_REGION_NO_BARRIERS);
}

#endif
