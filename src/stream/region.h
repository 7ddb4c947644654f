/* Validates the region of an upload or a readback against its resource, and resolves it to a
 * vkpool_copy_info. The caller zeroes `*copy`, sets copy->is_readback, and does not hold the pool's lock. */
#ifndef VKPOOL_STREAM_REGION_H
#define VKPOOL_STREAM_REGION_H

#include "base/log.h"
#include "stream/copy_info.h"

[[nodiscard]] VkResult vkpool_resolve_buffer_region(vkpool *pool, const vkpool_call *call,
                                                    const vkpool_buffer_region *region, size_t bytes,
                                                    vkpool_copy_info *copy);

/* With `is_new_image`, the number of levels to copy is derived from `bytes`, and the barriers still cover
 * every level of the region. */
[[nodiscard]] VkResult vkpool_resolve_image_region(vkpool *pool, const vkpool_call *call,
                                                   const vkpool_image_region *region, size_t bytes,
                                                   const VkQueueFamilyProperties *queue_family,
                                                   bool is_new_image, vkpool_copy_info *copy);

#endif
