/* The aliasing planner's backtracking search. */
#ifndef VKPOOL_ALIAS_PLAN_SEARCH_H
#define VKPOOL_ALIAS_PLAN_SEARCH_H

#include "alias/plan_table.h"

/* Replaces the table's plan with the lowest one that it finds in about `step_limit` steps. The result depends
 * only on the table and `step_limit`. Returns false if host memory is exhausted. */
[[nodiscard]] bool vkpool_search_lower_plan(vkpool_plan_table *table, uint64_t step_limit);

#endif
