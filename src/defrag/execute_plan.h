/* Turns the steps of a plan into reserved moves. */
#ifndef VKPOOL_DEFRAG_EXECUTE_PLAN_H
#define VKPOOL_DEFRAG_EXECUTE_PLAN_H

#include "defrag/defrag_context.h"

/* Reserves moves up to the limits in context->desc, and selects a new plan if there is none. Requires the
 * pool's lock, and releases it temporarily. After a failure, the moves that context->out counts are still
 * reserved. */
[[nodiscard]] VkResult vkpool_execute_plan(vkpool_defrag_context *context);

#endif
