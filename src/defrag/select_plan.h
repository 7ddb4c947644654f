/* Selects the block list and the goal of the next plan. */
#ifndef VKPOOL_DEFRAG_SELECT_PLAN_H
#define VKPOOL_DEFRAG_SELECT_PLAN_H

#include "defrag/defrag_context.h"

/* Fills the empty context->plan, or leaves it empty if no block list would benefit. If that takes more work
 * than one call may do, it sets plan->builder and context->has_postponed_work, and the next call continues.
 * Requires the pool's lock, and may release it temporarily. */
[[nodiscard]] VkResult vkpool_select_plan(vkpool_defrag_context *context);

#endif
