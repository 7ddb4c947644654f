/* Enumerates a pool's blocks and spans. */
#ifndef VKPOOL_INSPECT_WALK_H
#define VKPOOL_INSPECT_WALK_H

#include "alloc/pool.h"

/* vkpool_walk for a caller that holds the pool's lock. */
void vkpool_visit_blocks(const vkpool *pool, const vkpool_visitor *visitor);

#endif
