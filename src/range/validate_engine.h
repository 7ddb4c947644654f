/* The full consistency check of an engine and its index. It takes time linear in the number of nodes.
 *
 * Pass one zeroed vkpool_engine_totals to vkpool_engine_validate_span for every span, and then to
 * vkpool_engine_validate_totals. Both return false if they find corruption. */
#ifndef VKPOOL_RANGE_VALIDATE_ENGINE_H
#define VKPOOL_RANGE_VALIDATE_ENGINE_H

#include "range/engine.h"

typedef struct vkpool_engine_totals {
    uint64_t live_size, range_count, hole_count, unmerged_count;
} vkpool_engine_totals;

bool vkpool_engine_validate_span(const vkpool_engine *engine, const vkpool_node *sentinel,
                                 vkpool_engine_totals *totals);
bool vkpool_engine_validate_totals(const vkpool_engine *engine, const vkpool_engine_totals *totals);

#endif
