/* The slow path of vkpool_free and of the destroy functions. */
#ifndef VKPOOL_ALLOC_IMMEDIATE_FREE_H
#define VKPOOL_ALLOC_IMMEDIATE_FREE_H

#include "alloc/request.h"

VKPOOL_INLINE const char *vkpool_get_destroy_function_name(vkpool_resource_type type)
{
    static const char names[][24] = {"vkpool_free", "vkpool_destroy_buffer", "vkpool_destroy_image",
                                     "vkpool_free_slice"};
    return names[type];
}

/* vkpool_free_allocation for every case. It is entered with the lock, and releases it. */
VkResult vkpool_free_slow_path(vkpool *pool, uint64_t id, vkpool_resource_type type);

/* The same for a buffer or an image whose id is 0. That is a no-op, unless `*handle` is set. */
VKPOOL_COLD VkResult vkpool_free_zero_id(vkpool *pool, const void *handle, vkpool_resource_type type);

#endif
