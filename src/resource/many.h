/* Many allocations made or freed in one call, all or none, with the lock acquired once. */
#ifndef VKPOOL_RESOURCE_MANY_H
#define VKPOOL_RESOURCE_MANY_H

#include "alloc/pool.h"

/* vkpool_alloc_many on behalf of `call`. `desc` has no buffer or image. */
VkResult vkpool_alloc_many_for_call(vkpool *pool, const vkpool_call *call, const vkpool_alloc_desc *desc,
                                    uint32_t count, vkpool_allocation *out);

#endif
