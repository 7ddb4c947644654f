/* Slices: allocations in block lists whose blocks each have one buffer. */
#ifndef VKPOOL_RESOURCE_SLICE_H
#define VKPOOL_RESOURCE_SLICE_H

#include "alloc/pool.h"
#include "vkpool/slice.h"

/* vkpool_alloc_slice on behalf of `call`. No argument is nullptr. */
VkResult vkpool_alloc_slice_for_call(vkpool *pool, const vkpool_call *call, const vkpool_slice_desc *desc,
                                     vkpool_slice *out);

#endif
