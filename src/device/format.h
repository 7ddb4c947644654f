/* The texel block layout of each VkFormat in a buffer that is copied to or from an image, and mip extents. */
#ifndef VKPOOL_DEVICE_FORMAT_H
#define VKPOOL_DEVICE_FORMAT_H

#include <vulkan/vulkan_core.h>

/* One aspect of a format. An uncompressed texel is a texel block of 1 x 1 x 1. */
typedef struct vkpool_texel_block {
    uint32_t bytes;
    VkExtent3D texels;
    VkExtent3D subsampling; /* the image's extent divided by the plane's */
} vkpool_texel_block;

/* Returns the aspects that a copy can select, or 0 for an unknown format. */
VkImageAspectFlags vkpool_get_format_aspects(VkFormat format);

/* `aspect` is one bit of vkpool_get_format_aspects(format). */
vkpool_texel_block vkpool_get_texel_block(VkFormat format, VkImageAspectFlags aspect);

/* Returns the extent of mip `level` of an image whose level 0 has `extent`. Each dimension is at least 1. */
VkExtent3D vkpool_get_mip_extent(VkExtent3D extent, uint32_t level);

#endif
