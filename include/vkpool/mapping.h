/* Batched flushes, checked copies and on-demand mapping. Offsets are relative to the start of the
 * allocation. */
#ifndef VKPOOL_MAPPING_H
#define VKPOOL_MAPPING_H

#include "vkpool.h"

typedef struct vkpool_mapped_range {
    const vkpool_allocation *allocation;
    VkDeviceSize offset, size; /* VK_WHOLE_SIZE extends to the end of the allocation */
} vkpool_mapped_range;

/* As vkpool_flush and vkpool_invalidate, in one driver call. If any range is invalid, none is processed. */
VKPOOL_API VkResult vkpool_flush_many(vkpool *pool, const vkpool_mapped_range *ranges, uint32_t count);
VKPOOL_API VkResult vkpool_invalidate_many(vkpool *pool, const vkpool_mapped_range *ranges, uint32_t count);

/* Copy to or from a mappable allocation, with a bounds check and the required flush or invalidation. */
VKPOOL_API VkResult vkpool_write(vkpool *pool, const vkpool_allocation *allocation, VkDeviceSize offset,
                                 const void *data, size_t bytes);
VKPOOL_API VkResult vkpool_read(vkpool *pool, const vkpool_allocation *allocation, VkDeviceSize offset,
                                void *data, size_t bytes);

/* Map and unmap an allocation in a VKPOOL_ARENA_MAP_ON_DEMAND arena, whose synchronization rule applies.
 * Mappings are reference-counted, and freeing the allocation releases them. For any other allocation,
 * vkpool_map returns the persistent mapping. */
VKPOOL_API VkResult vkpool_map(vkpool *pool, const vkpool_allocation *allocation, void **out);
VKPOOL_API VkResult vkpool_unmap(vkpool *pool, const vkpool_allocation *allocation);

#endif
