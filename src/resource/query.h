/* Queries about one allocation or description, and changes to an allocation's name, user data and priority.
 */
#ifndef VKPOOL_RESOURCE_QUERY_H
#define VKPOOL_RESOURCE_QUERY_H

#include "alloc/request.h"
#include "device/usage.h"

/* What a transfer needs to know about an allocation. */
typedef struct vkpool_resource {
    vkpool_resource_type resource_type;
    vkpool_allocation allocation;
    VkBuffer buffer; /* for a created buffer or a slice, with its range in `buffer` and that buffer's usage */
    VkDeviceSize offset, size;
    vkpool_usage usage;
    VkImage image; /* for a created image; the pointers of its info are nullptr */
    VkImageCreateInfo image_info;
    VkImageLayout resting_layout; /* UNDEFINED unless it is a movable image */
    char name[64];                /* for messages: a copy, truncated, because another thread may rename it */
} vkpool_resource;

/* Without the lock. */
VkResult vkpool_get_resource(vkpool *pool, const vkpool_call *call, const vkpool_allocation *allocation,
                             vkpool_resource *out);

#endif
