/* The part of the waste benchmark that runs the long workloads. */
#ifndef BENCH_LONG_RUNS_H
#define BENCH_LONG_RUNS_H

#include "footprint.h"

/* Ratios of vkpool's figures over VMA's. */
typedef struct long_run_summary {
    ratio_summary waste, peak;
    ratio_summary driver_time[SIM_MODEL_COUNT];
    /* With a paced worker, over the workloads that have frames. */
    ratio_summary worker_waste, render_thread_time[SIM_MODEL_COUNT];
} long_run_summary;

/* Prints the tables of the long runs that --only selects. */
long_run_summary measure_long_runs(void);
void print_long_run_summary(const long_run_summary *summary);

#endif
