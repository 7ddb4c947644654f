/* The steps of a search within one memory type: a hole or a new block in the request's list, and a hole in a
 * sibling of that list. Each may release the lock temporarily, but not once it has set search->node. */
#ifndef VKPOOL_ALLOC_SEARCH_LIST_H
#define VKPOOL_ALLOC_SEARCH_LIST_H

#include "alloc/request.h"

/* The result of a step that the next step should follow. */
constexpr VkResult NO_SPACE = VK_ERROR_OUT_OF_DEVICE_MEMORY;

/* A request that is about to spill or fail waits at most about two seconds for other threads' driver calls.
 */
constexpr unsigned MAX_DRIVER_WAIT_ROUNDS = 10000;

typedef struct search_state {
    vkpool *pool;
    const vkpool_request *request;
    vkpool_memory_type_list types;
    vkpool_block_list *arena;
    bool is_last_resort; /* every type has been tried within its budget */
    bool has_tried_to_grow;
    VkResult error; /* to return if no type has space */
    vkpool_node *node;
    VkDeviceSize deferred_bytes; /* that on_pressure has freed for this request with deferred frees */

    /* For the list that is being tried: */
    vkpool_block_list *list;
    vkpool_range_request range;
    vkpool_dedication dedication;
    bool is_spill;
    vkpool_cause cause;            /* why it has no space */
    uint64_t skipped_block_serial; /* of an idle block that fits, but that the request should not pin; or 0 */
} search_state;

VkDeviceSize vkpool_get_min_block_bytes(const search_state *search, bool dedicated);

/* Tries a hole in search->list, a new block, and then holes in its siblings that need no new mapping. */
VkResult vkpool_search_list(search_state *search);

/* Tries the holes of search->list and of its siblings, and maps a sibling's block if the request needs that.
 * With `is_exhaustive`, it tests every hole that may be misaligned. */
VkResult vkpool_search_all_holes(search_state *search, bool is_exhaustive);

#endif
