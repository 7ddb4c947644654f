/* The trace writer: an observer of the pool that records its events in a file. Both functions run without the
 * pool's lock, while no other thread uses the pool. */
#ifndef VKPOOL_INSPECT_TRACE_H
#define VKPOOL_INSPECT_TRACE_H

#include "alloc/pool.h"

/* Starts recording to `path`, or if that is null to the path in VKPOOL_TRACE; with neither it does nothing.
 * Call it before the pool has a block list or a budget. A file that cannot be opened is logged, but is an
 * error result only if `path` named it. */
[[gnu::cold]] VkResult vkpool_trace_open(vkpool *pool, const char *path);

/* Does nothing if the pool is not recording. */
[[gnu::cold]] void vkpool_trace_close(vkpool *pool);

#endif
