/* Binds resources to memory that was not selected for them: an existing allocation, or an import. Call these
 * without the lock. */
#ifndef VKPOOL_RESOURCE_BIND_H
#define VKPOOL_RESOURCE_BIND_H

#include "alloc/request.h"

/* The requirements of the resource of `desc` itself, whatever its options request. */
VkResult vkpool_get_resource_requirements(const vkpool *pool, const vkpool_call *call,
                                          const vkpool_alloc_desc *desc, vkpool_request *out);

/* Rejects a resource at `offset` within the `bytes` that begin at `start` of a block, if it exceeds them or
 * is misaligned. `parameter` is where the application gave the offset. */
VkResult vkpool_check_fit(const vkpool_call *call, const vkpool_request *resource, VkDeviceSize start,
                          VkDeviceSize bytes, VkDeviceSize offset, const char *parameter);

#endif
