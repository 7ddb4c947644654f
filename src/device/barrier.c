/* The constructor of every VkImageMemoryBarrier that the library records. */
#include "device/barrier.h"

#include "device/vulkan_compat.h"

VkImageMemoryBarrier vkpool_make_image_barrier(VkImage image, VkImageSubresourceRange range,
                                               VkImageLayout old_layout, VkImageLayout new_layout,
                                               VkAccessFlags source_access, VkAccessFlags destination_access)
{
    return (VkImageMemoryBarrier){
        .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .srcAccessMask = source_access,
        .dstAccessMask = destination_access,
        .oldLayout = old_layout,
        .newLayout = new_layout,
        .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .image = image,
        .subresourceRange = range,
    };
}

bool vkpool_is_valid_new_layout(VkImageLayout layout)
{
    return layout != VK_IMAGE_LAYOUT_UNDEFINED && layout != VK_IMAGE_LAYOUT_PREINITIALIZED &&
           layout != VKPOOL_IMAGE_LAYOUT_ZERO_INITIALIZED;
}

/* VUID-VkImageMemoryBarrier-aspectMask-08702 and -08703 */
VkImageAspectFlags vkpool_get_layout_aspect(VkImageLayout layout)
{
    if (layout == VK_IMAGE_LAYOUT_DEPTH_ATTACHMENT_OPTIMAL ||
        layout == VK_IMAGE_LAYOUT_DEPTH_READ_ONLY_OPTIMAL)
        return VK_IMAGE_ASPECT_DEPTH_BIT;
    if (layout == VK_IMAGE_LAYOUT_STENCIL_ATTACHMENT_OPTIMAL ||
        layout == VK_IMAGE_LAYOUT_STENCIL_READ_ONLY_OPTIMAL)
        return VK_IMAGE_ASPECT_STENCIL_BIT;
    return 0;
}

/* With maintenance9, the layers of a barrier on a 2D_ARRAY_COMPATIBLE image are its depth slices. Only
 * VK_REMAINING_ARRAY_LAYERS covers all of them both with and without the feature. */
uint32_t vkpool_get_barrier_layer_count(VkImageType type, uint32_t layer_count)
{
    return type == VK_IMAGE_TYPE_3D ? VK_REMAINING_ARRAY_LAYERS : layer_count;
}
