/* Linear fit, for an engine with one span: a range goes into the hole next to the newest range. That serves
 * stacks, queues, and with a second cursor at the upper end, double-ended stacks. */
#ifndef VKPOOL_RANGE_LINEAR_FIT_H
#define VKPOOL_RANGE_LINEAR_FIT_H

#include "range/engine.h"

typedef struct vkpool_linear_fit {
    vkpool_node *lower, *upper; /* the newest range at each end, or nullptr */
} vkpool_linear_fit;

/* An `upper` request goes below the newest upper range. The caller stores the node that
 * it allocates at the location in `lower` or `upper`. */
vkpool_range_location vkpool_linear_fit_find(const vkpool_linear_fit *fit, const vkpool_engine *engine,
                                             vkpool_node *sentinel, const vkpool_range_request *request,
                                             bool upper);

/* Call it before `node` is freed. */
void vkpool_linear_fit_remove(vkpool_linear_fit *fit, const vkpool_node *node);

#endif
