/* The clock, random numbers, medians and the printed report. */
#include "bench.h"

#include <time.h>

constexpr uint32_t QUICK_DIVISOR = 50;
constexpr int LABEL_WIDTH = 30;
constexpr int CELL_WIDTH = 12;

command_options options;

static bool any_selected;
static char skipped_names[2048];

bool is_selected(const char *workload_name)
{
    if (!options.only || strcmp(options.only, workload_name) == 0) {
        any_selected = true;
        return true;
    }
    size_t used = strlen(skipped_names);
    snprintf(skipped_names + used, sizeof skipped_names - used, " %s", workload_name);
    return false;
}

uint32_t scale_count(uint32_t count)
{
    return options.quick ? count / QUICK_DIVISOR + 1 : count;
}

uint64_t get_time_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* SplitMix64. */
static uint64_t next_random(random_state *random)
{
    uint64_t bits = random->counter += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94D049BB133111EB);
    return bits ^ (bits >> 31);
}

random_state seed_random(const char *name)
{
    random_state random = {options.seed};
    for (; *name; name++)
        random.counter = next_random(&random) + (unsigned char)*name;
    return random;
}

uint32_t next_random_below(random_state *random, uint32_t bound)
{
    return (uint32_t)(((next_random(random) >> 32) * bound) >> 32);
}

double next_random_log_uniform(random_state *random, double low, double high)
{
    return low * pow(high / low, (double)(next_random(random) >> 11) * 0x1p-53);
}

static int compare_doubles(const void *a, const void *b)
{
    double left = *(const double *)a;
    double right = *(const double *)b;
    return (left > right) - (left < right);
}

double compute_median(double *values, size_t count)
{
    if (!count)
        return NAN;
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

void print_label(const char *label)
{
    printf("%-*s", LABEL_WIDTH, label);
}

void print_heading(const char *heading)
{
    printf(" %*s", CELL_WIDTH - 1, heading);
}

void print_headings(const char *label, const char *const *headings, size_t count)
{
    printf("\n");
    print_label(label);
    for (size_t i = 0; i < count; i++)
        print_heading(headings[i]);
    end_row();
}

void print_cell(double value, int decimals)
{
    if (isnan(value))
        print_heading("-");
    else
        printf(" %*.*f", CELL_WIDTH - 1, decimals, value);
}

void end_row(void)
{
    printf("\n");
    fflush(stdout);
}

void add_ratio(ratio_summary *summary, const char *name, double ratio)
{
    if (isnan(ratio))
        return;
    bool is_worse = summary->lower_is_better ? ratio > summary->worst : ratio < summary->worst;
    if (!summary->count++ || is_worse) {
        summary->worst = ratio;
        snprintf(summary->worst_name, sizeof summary->worst_name, "%s", name);
    }
    summary->log_sum += log(ratio);
}

double get_geometric_mean(const ratio_summary *summary)
{
    return summary->count ? exp(summary->log_sum / summary->count) : NAN;
}

void print_summary(const ratio_summary *summary, const char *description)
{
    double mean = get_geometric_mean(summary);
    if (summary->count)
        printf("%s: geometric mean %.*f, worst %.2f (%s)\n", description, mean < 0.1 ? 3 : 2, mean,
               summary->worst, summary->worst_name);
}

void print_metric(double metric)
{
    if (options.only && !any_selected)
        die("%s has no workload \"%s\"%s%s", options.name, options.only, *skipped_names ? "; it has" : "",
            skipped_names);
    if (options.quick)
        printf("This was a quick run: it shows that the benchmark works, and its figures mean little.\n");
#ifndef BENCH_HAS_VMA
    if (isnan(metric))
        printf("To compare with VMA 3.3.0, install micromamba, or set VKPOOL_VMA_INCLUDE to the directory\n"
               "that contains vma/vk_mem_alloc.h, and run ./run bench again.\n");
#endif
    if (isnan(metric))
        printf("%s: no comparison\n", options.name);
    else
        printf("%s: %.*f\n", options.name, metric < 2 ? 3 : 2, metric);
}
