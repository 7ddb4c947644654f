/* Construction of image memory barriers, and the rules for their layouts and ranges. */
#ifndef VKPOOL_DEVICE_BARRIER_H
#define VKPOOL_DEVICE_BARRIER_H

#include <vulkan/vulkan_core.h>

/* Returns a barrier that transfers no queue family ownership. */
VkImageMemoryBarrier vkpool_make_image_barrier(VkImage image, VkImageSubresourceRange range,
                                               VkImageLayout old_layout, VkImageLayout new_layout,
                                               VkAccessFlags source_access, VkAccessFlags destination_access);

/* Returns true if a barrier can transition an image to `layout` (VUID-VkImageMemoryBarrier-newLayout-01198).
 */
bool vkpool_is_valid_new_layout(VkImageLayout layout);

/* Returns the only aspect that can be in `layout`, or 0 if the layout is not specific to depth or to stencil.
 */
VkImageAspectFlags vkpool_get_layout_aspect(VkImageLayout layout);

/* Returns the layerCount of a barrier for `layer_count` array layers of an image of `type`. */
uint32_t vkpool_get_barrier_layer_count(VkImageType type, uint32_t layer_count);

#endif
