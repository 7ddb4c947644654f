/* The definition of vkpool_ranges: an engine with one span and its own node table. A node's label stores the
 * value passed to vkpool_ranges_set_user. */
#ifndef VKPOOL_RANGE_RANGES_H
#define VKPOOL_RANGE_RANGES_H

#include "range/engine.h"

struct vkpool_ranges {
    vkpool_node_table nodes;
    vkpool_node sentinel;
    vkpool_engine engine;
    vkpool_host_allocator host;
    /* The plan that vkpool_ranges_plan_moves keeps between calls, or nullptr, and the function that frees it.
     */
    struct vkpool_ranges_plan *plan;
    void (*discard_plan)(vkpool_ranges *ranges);
};

#endif
