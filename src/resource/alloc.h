/* vkpool_alloc and vkpool_free: memory for bare requirements, and for resources that the application created.
 */
#ifndef VKPOOL_RESOURCE_ALLOC_H
#define VKPOOL_RESOURCE_ALLOC_H

#include "alloc/request.h"

/* Allocates memory for `request`, and binds its resource, if any, at `offset` within that. A failure zeroes
 * `*out`. Without the lock. */
VkResult vkpool_allocate_request(vkpool *pool, const vkpool_request *request, VkDeviceSize offset,
                                 vkpool_allocation *out);

/* vkpool_alloc on behalf of `call`. No argument is nullptr. */
VkResult vkpool_alloc_for_call(vkpool *pool, const vkpool_call *call, const vkpool_alloc_desc *desc,
                               vkpool_allocation *out);

#endif
