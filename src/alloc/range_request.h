/* Translates a request into the range that it takes in a block list, and allocates that range. */
#ifndef VKPOOL_ALLOC_RANGE_REQUEST_H
#define VKPOOL_ALLOC_RANGE_REQUEST_H

#include "alloc/request.h"

/* A size is rounded up to its alignment, up to this + 1, because smaller fragments could serve no request. */
constexpr uint64_t VKPOOL_ROUNDING_MASK = 255;

/* `alignment` is a power of two. */
VKPOOL_INLINE vkpool_range_request vkpool_round_range_request(const vkpool_block_list *list,
                                                              VkDeviceSize size, VkDeviceSize alignment,
                                                              vkpool_kind kind)
{
    assert(alignment && vkpool_is_pow2(alignment) && kind <= VKPOOL_KIND_OPTIMAL);
    uint64_t mask = list->alignment_mask[kind];
    uint64_t rounding = ((alignment - 1) & VKPOOL_ROUNDING_MASK) | mask;
    return (vkpool_range_request){(size + rounding) & ~rounding, ((alignment - 1) | mask) + 1,
                                  (uint32_t)kind};
}

/* The same for any request, with its guards. */
vkpool_range_request vkpool_make_range_request(const vkpool *pool, const vkpool_block_list *list,
                                               const vkpool_request *request);

/* Allocates `range` at `location`, for `requested_size` bytes. Host memory has been reserved in the engine.
 * The node is live and has no records. */
vkpool_node *vkpool_suballocate(vkpool *pool, vkpool_range_location location,
                                const vkpool_range_request *range, VkDeviceSize requested_size);

#endif
