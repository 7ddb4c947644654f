/* The debug features of debug.h: guard bytes, fill patterns and AddressSanitizer poison in mapped memory. */
#ifndef VKPOOL_ALLOC_GUARDS_H
#define VKPOOL_ALLOC_GUARDS_H

#include "alloc/metadata.h"

constexpr uint32_t VKPOOL_MIN_GUARD_BYTES = 64;

/* The size of the guard before an allocation for `request` in `list`, or 0. */
VKPOOL_COLD uint32_t vkpool_compute_guard_bytes(const vkpool *pool, const vkpool_block_list *list,
                                                const vkpool_request *request);

/* For a new allocation, and one about to be released, in a mapped list without the fast path. */
VKPOOL_COLD void vkpool_init_guards(vkpool *pool, const vkpool_node *node, const vkpool_request *request);
VKPOOL_COLD void vkpool_destroy_guards(vkpool *pool, const vkpool_node *node);

/* Logs the allocation, and returns false, if one of its guards was overwritten. */
VKPOOL_COLD bool vkpool_verify_guards(vkpool *pool, const vkpool_node *node);

#endif
