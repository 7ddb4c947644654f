/* The benchmark's command line. */
#include "comparison.h"

#include <ctype.h>
#include <errno.h>

constexpr int USAGE_STATUS = 2;

typedef struct benchmark {
    const char *name, *argument;
    double (*run)(void);
    const char *description;
} benchmark;

static const benchmark benchmarks[] = {
    {"pool", "", bench_pool, "vkpool_alloc and vkpool_free against VMA"},
    {"ranges", "", bench_ranges, "ranges with best fit against VMA's virtual block"},
    {"first-fit", "", bench_first_fit, "the same with first fit"},
    {"threads", "", bench_threads, "two and sixteen threads on one pool"},
    {"end-to-end", "", bench_end_to_end, "buffers and images on the real driver"},
    {"options", "", bench_options, "a call with each allocation option over one without"},
    {"waste", "", bench_waste, "unused device memory, modelled driver time, host memory"},
    {"driver", "", bench_driver, "the real driver's times for memory calls, for a device file"},
    {"merge", "", bench_merge, "each fit and merge mode"},
    {"soak", "", bench_soak, "100 million calls, to detect growth in memory or time"},
    {"slices", "", bench_slices, "slices against a buffer each, on the real driver"},
    {"ring", "", bench_ring, "a ring against VMA's linear pool"},
    {"upload", "", bench_upload, "uploads against memcpy and a staging buffer each"},
    {"defrag", "", bench_defrag, "memory held after defragmentation"},
    {"alias", "", bench_alias, "the aliasing planner's height"},
    {"alias-thorough", "", bench_alias_thorough, "the same at its highest effort"},
    {"operations", "", bench_operations, "every operation against VMA's, at three live counts"},
    {"latency", "", bench_latency, "the median, 99.9th percentile and maximum time of a call"},
    {"chart", "FILE.svg", bench_chart, "the pool benchmark as a bar chart"},
    {"count", "PATH", bench_count, "runs one path for callgrind"},
};

static void print_usage(FILE *stream)
{
    fprintf(stream, "usage: vkpool_bench NAME [OPTION...]\n\n");
    for (const benchmark *b = benchmarks; b != benchmarks + COUNT_OF(benchmarks); b++)
        fprintf(stream, "  %s %-*s %s\n", b->name, 16 - (int)strlen(b->name), b->argument, b->description);
    fprintf(stream, "\n  --seed N          other random events, counts and sizes; the default is 0\n"
                    "  --only WORKLOAD   one row of the table\n"
                    "  --rounds N        at most N rounds of each comparison, for a slow driver\n"
                    "  --vkpool-only     without VMA; with --only, just the first column, for a profiler\n"
                    "  --quick           a short run, as a smoke test\n");
}

[[noreturn]] static void exit_with_usage_error(const char *problem, const char *argument)
{
    fprintf(stderr, "error: %s%s\n\n", problem, argument);
    print_usage(stderr);
    exit(USAGE_STATUS);
}

static uint64_t parse_integer(const char *problem, const char *text, uint64_t min, uint64_t max)
{
    char *end;
    errno = 0;
    uint64_t value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || value < min || value > max)
        exit_with_usage_error(problem, text);
    return value;
}

static const char *require_value(const char *option, const char *value)
{
    if (!value)
        exit_with_usage_error("a value must follow ", option);
    return value;
}

static void parse_arguments(char **arguments)
{
    for (const char *argument = *arguments++; argument; argument = *arguments++) {
        if (strcmp(argument, "--help") == 0) {
            print_usage(stdout);
            exit(EXIT_SUCCESS);
        } else if (strcmp(argument, "--seed") == 0) {
            options.seed = parse_integer("--seed takes a non-negative integer, not ",
                                         require_value(argument, *arguments++), 0, UINT64_MAX);
        } else if (strcmp(argument, "--rounds") == 0) {
            options.round_count =
                (uint32_t)parse_integer("--rounds takes a positive integer, not ",
                                        require_value(argument, *arguments++), 1, UINT32_MAX);
        } else if (strcmp(argument, "--only") == 0) {
            options.only = require_value(argument, *arguments++);
        } else if (strcmp(argument, "--quick") == 0) {
            options.quick = true;
        } else if (strcmp(argument, "--vkpool-only") == 0) {
            options.vkpool_only = true;
        } else if (*argument == '-' || options.argument) {
            exit_with_usage_error("unknown argument: ", argument);
        } else if (options.name) {
            options.argument = argument;
        } else {
            options.name = argument;
        }
    }
}

static void do_nothing(void *)
{
}

int main(int argc, char **argv)
{
    parse_arguments(argv + (argc > 0));
    if (!options.name) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    const benchmark *selected = benchmarks;
    while (strcmp(selected->name, options.name) != 0)
        if (++selected == benchmarks + COUNT_OF(benchmarks))
            exit_with_usage_error("unknown benchmark: ", options.name);
    if (*selected->argument && !options.argument)
        exit_with_usage_error("missing argument: ", selected->argument);
    if (!*selected->argument && options.argument)
        exit_with_usage_error("unknown argument: ", options.argument);

    /* glibc's locks skip their atomics in a process that never had a second thread. */
    thread_join(thread_start(do_nothing, nullptr));
    double metric = selected->run();
    close_real_gpu();
    print_metric(metric);
    return EXIT_SUCCESS;
}
