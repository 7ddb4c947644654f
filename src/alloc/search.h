/* The slow path's search: the steps of search_list.h, eviction, and then the next memory type. */
#ifndef VKPOOL_ALLOC_SEARCH_H
#define VKPOOL_ALLOC_SEARCH_H

#include "alloc/request.h"

/* Allocates a range for `request`, as vkpool_suballocate does. It may release the lock temporarily, but not
 * once it has the range. `*out` is nullptr after a failure. */
VkResult vkpool_search_block_lists(vkpool *pool, const vkpool_request *request, vkpool_node **out);

/* Stores `shortage` for vkpool_get_shortage, and logs it as a warning. */
VKPOOL_COLD void vkpool_report_shortage(vkpool *pool, const vkpool_call *call,
                                        const vkpool_shortage *shortage);

#endif
