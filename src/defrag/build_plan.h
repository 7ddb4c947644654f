/* Builds the plan for one block list. */
#ifndef VKPOOL_DEFRAG_BUILD_PLAN_H
#define VKPOOL_DEFRAG_BUILD_PLAN_H

#include "defrag/defrag_context.h"

/* Starts to build the empty context->plan, and continues as vkpool_resume_plan does. */
[[nodiscard]] VkResult vkpool_build_plan(vkpool_defrag_context *context, vkpool_plan_job *job);

/* Continues to build context->plan, and copies its job to *job. If plan->work_budget runs out, plan->builder
 * stays set for a later call. Otherwise the plan is complete, or empty if the planner found no move. Requires
 * the pool's lock, and releases it temporarily. Fails only with VK_ERROR_OUT_OF_HOST_MEMORY. */
[[nodiscard]] VkResult vkpool_resume_plan(vkpool_defrag_context *context, vkpool_plan_job *job);

#endif
