/* Runs a workload on the simulated device, and measures the memory held and the modelled driver time. */
#ifndef BENCH_FOOTPRINT_H
#define BENCH_FOOTPRINT_H

#include "comparison.h"

/* Means are over the allocations of a run, each taken just after the call. */
typedef struct footprint {
    double waste_bytes, live_bytes, peak_bytes, driver_allocations;
    double fragmentation; /* vkpool only */

    /* These cover the events after the warm-up and before the final frees. Times are the render thread's
     * under candidate.costs, and the two figures per frame are NAN for a workload without frames or steps. */
    double warm_driver_allocations, driver_ns, mean_frame_ns, worst_frame_ns;
} footprint;

/* Every field is NAN if `subject` has no adapter. */
footprint measure_footprint(const candidate *subject, const workload *w);

#endif
