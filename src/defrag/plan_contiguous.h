/* The planner that creates contiguous space for one request. */
#ifndef VKPOOL_DEFRAG_PLAN_CONTIGUOUS_H
#define VKPOOL_DEFRAG_PLAN_CONTIGUOUS_H

#include "defrag/move_planner.h"

/* Starts the planner, which adds steps for the cheapest moves that leave a hole for `request`. There are no
 * steps if pending frees will leave one anyway. If no single plan can, and allow_compaction is set, it plans
 * a compaction instead, after which a later plan may succeed. */
void vkpool_start_contiguous_space(vkpool_move_planner *planner, const vkpool_range_request *request,
                                   bool allow_compaction);

#endif
