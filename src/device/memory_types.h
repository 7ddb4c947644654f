/* The properties of memory types, and their ranking for a request. */
#ifndef VKPOOL_DEVICE_MEMORY_TYPES_H
#define VKPOOL_DEVICE_MEMORY_TYPES_H

#include "device/device.h"

constexpr unsigned VKPOOL_ACCESS_COUNT = VKPOOL_ACCESS_TRANSIENT + 1;

/* Memory type indexes, in order of preference. */
typedef struct vkpool_memory_type_list {
    uint32_t count;
    uint8_t types[VK_MAX_MEMORY_TYPES];
} vkpool_memory_type_list;

/* Lists the types in `type_bits` that are usable for `access` and `options`. The list may be empty. */
void vkpool_rank_memory_types(const vkpool_device *device, vkpool_access access, uint32_t type_bits,
                              const vkpool_alloc_options *options, vkpool_memory_type_list *out);

static inline bool vkpool_access_needs_mapping(vkpool_access access)
{
    return access == VKPOOL_ACCESS_UPLOAD || access == VKPOOL_ACCESS_DYNAMIC ||
           access == VKPOOL_ACCESS_READBACK;
}

/* Returns true if memory of `type` is persistently mapped when it is allocated for `access`. */
bool vkpool_type_is_mapped(const vkpool_device *device, uint32_t type, vkpool_access access,
                           bool manual_flush);

/* Returns true if `heap` is the small host-visible part of VRAM on a device without resizable BAR. Ranking
 * reserves it for VKPOOL_ACCESS_DYNAMIC, which benefits most. */
bool vkpool_is_small_bar_heap(const vkpool_device *device, uint32_t heap);

static inline VkMemoryPropertyFlags vkpool_get_type_flags(const vkpool_device *device, uint32_t type)
{
    assert(type < device->memory.memoryTypeCount);
    return device->memory.memoryTypes[type].propertyFlags;
}

static inline uint32_t vkpool_get_type_heap(const vkpool_device *device, uint32_t type)
{
    assert(type < device->memory.memoryTypeCount);
    return device->memory.memoryTypes[type].heapIndex;
}

static inline bool vkpool_type_needs_flush(const vkpool_device *device, uint32_t type)
{
    return (vkpool_get_type_flags(device, type) &
            (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)) ==
           VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
}

#endif
