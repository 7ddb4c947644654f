/* Shared by all benchmarks: command-line options, the clock, random numbers and the report. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include "adapter.h"
#include "common/fail.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr uint32_t KIB = 1024;
constexpr uint32_t MIB = 1024 * KIB;
constexpr uint32_t NAME_BYTES = 48;

typedef struct command_options {
    const char *name, *argument;
    const char *only; /* nullptr runs every workload */
    uint64_t seed;
    uint32_t round_count; /* 0 is each benchmark's default */
    bool quick, vkpool_only;
} command_options;

extern command_options options;

/* Returns true if --only selects this workload. print_metric fails if it selected none. */
bool is_selected(const char *workload_name);

/* Returns `count`, or a small fraction of it under --quick. */
uint32_t scale_count(uint32_t count);

typedef struct random_state {
    uint64_t counter;
} random_state;

/* Derives the state from --seed and `name`, so that a workload does not depend on which others run. */
random_state seed_random(const char *name);
uint32_t next_random_below(random_state *random, uint32_t bound);
double next_random_log_uniform(random_state *random, double low, double high);

/* Sorts `values`. */
double compute_median(double *values, size_t count);

/* A table's row is a label and cells. A value that was not measured is NAN, and prints as a dash. */
void print_label(const char *label);
void print_heading(const char *heading);
void print_headings(const char *label, const char *const *headings, size_t count); /* a whole row */
void print_cell(double value, int decimals);
void end_row(void);

typedef struct ratio_summary {
    bool lower_is_better;
    unsigned count;
    double log_sum, worst;
    char worst_name[2 * NAME_BYTES];
} ratio_summary;

/* A `ratio` of NAN is ignored. */
void add_ratio(ratio_summary *summary, const char *name, double ratio);
double get_geometric_mean(const ratio_summary *summary);
/* Prints the geometric mean and the worst ratio, unless the summary is empty. */
void print_summary(const ratio_summary *summary, const char *description);

/* Each benchmark prints its table and returns its metric, or NAN if the metric needs VMA and VMA did not
 * run. */
double bench_pool(void);
double bench_ranges(void);
double bench_first_fit(void);
double bench_end_to_end(void);
double bench_options(void);
double bench_slices(void);
double bench_ring(void);
double bench_chart(void);
double bench_threads(void);
double bench_waste(void);
double bench_driver(void);
double bench_merge(void);
double bench_soak(void);
double bench_upload(void);
double bench_defrag(void);
double bench_alias(void);
double bench_alias_thorough(void);
double bench_operations(void);
double bench_latency(void);
double bench_count(void);

/* Prints the last line, `NAME: METRIC`. */
void print_metric(double metric);

#endif
