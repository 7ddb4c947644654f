/* The aliasing planner's greedy pass. */
#ifndef VKPOOL_ALIAS_PLAN_GREEDY_H
#define VKPOOL_ALIAS_PLAN_GREEDY_H

#include "alias/plan_table.h"

/* Sets table->offsets and table->height to a valid plan, in O(n log n) time. Returns false if host memory is
 * exhausted. */
[[nodiscard]] bool vkpool_compute_greedy_plan(vkpool_plan_table *table);

#endif
