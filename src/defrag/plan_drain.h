/* The planner that empties spans, so that their blocks can be freed. */
#ifndef VKPOOL_DEFRAG_PLAN_DRAIN_H
#define VKPOOL_DEFRAG_PLAN_DRAIN_H

#include "defrag/move_planner.h"

/* Waste is the total size of the holes in the spans that remain. */
typedef struct vkpool_drain_desc {
    uint64_t target_waste;    /* spans are selected until the estimated waste is at most this */
    uint64_t waste_threshold; /* the search stops once the simulated waste is at most this */
    uint64_t max_cost_ratio;  /* the maximum bytes moved per byte reclaimed */
    uint64_t min_gain;        /* a plan that reclaims fewer bytes is discarded */
    uint64_t new_span_budget; /* the maximum total size of new spans; 0 forbids them */
    /* The size limits of one new span. An entry larger than the maximum gets a span of its own size. */
    uint64_t min_new_span_size, max_new_span_size;
} vkpool_drain_desc;

/* Starts the planner, which adds steps that empty the spans with the lowest cost per byte, and sets
 * is_drained on those spans. It may add new spans. */
void vkpool_start_drain(vkpool_move_planner *planner, const vkpool_drain_desc *desc);

#endif
