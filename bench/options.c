/* The cost of each allocation option: the time of a call with it over the time of the same call without. */
#include "comparison.h"

#include <vkpool/options.h>

constexpr uint32_t ROUND_REPLACEMENTS = 30000;
constexpr uint8_t ALIGNMENT_LOG2 = 8; /* of every size, so that min_alignment adds no padding */

static const struct {
    const char *heading;
    bool is_in_metric;
    adapter_config config;
} variants[] = {
    {"user data", true, {.sets_user_data = true}},
    {"type bits", true, {.sets_memory_type_bits = true}},
    {"arena", true, {.arena = ARENA_GROWING}},
    {"movable", true, {.alloc_flags = VKPOOL_ALLOC_MOVABLE}},
    {"alignment", false, {.min_alignment = 1 << ALIGNMENT_LOG2}},
    {"name", false, {.allocation_name = ALLOCATION_NAME}},
};
constexpr uint32_t VARIANT_COUNT = COUNT_OF(variants);

typedef struct option_run {
    const workload *w;
    size_t timed_start,
        round_events;    /* round N runs round_events events from timed_start + N * round_events */
    session sessions[2]; /* without the option, and with it */
} option_run;

static double run_option_round(void *context, size_t candidate_index, unsigned round)
{
    option_run *run = context;
    const event *events = run->w->events + run->timed_start + round * run->round_events;
    return session_time_events(&run->sessions[candidate_index], events, run->round_events) /
           (double)run->round_events;
}

/* Fills and warms up two pools, of which one gets `config`, and times the same replacements on both. */
static comparison_result measure_option(const adapter *subject, const adapter_config *config,
                                        const workload *w)
{
    option_run run = {.w = w, .round_events = 2 * (size_t)scale_count(ROUND_REPLACEMENTS)};
    run.timed_start = w->drain_start - get_round_count(MAX_ROUNDS) * run.round_events;
    const candidate candidates[] = {
        {.adapter = subject, .driver = DRIVER_STUB},
        {.adapter = subject, .driver = DRIVER_STUB, .config = *config},
    };
    for (uint32_t i = 0; i < COUNT_OF(candidates); i++) {
        session_open(&run.sessions[i], &candidates[i], w);
        session_run_events(&run.sessions[i], w->events, run.timed_start);
    }
    comparison_result result = run_comparison(COUNT_OF(candidates), MAX_ROUNDS, run_option_round, &run);
    for (uint32_t i = 0; i < COUNT_OF(candidates); i++) {
        session_run_events(&run.sessions[i], w->events + w->drain_start, w->count - w->drain_start);
        session_close(&run.sessions[i]);
    }
    return result;
}

static void print_option_row(const char *name, const adapter *subject, vkpool_kind kind, uint32_t live,
                             ratio_summary *summary)
{
    request_mix mix = {256, 16 * KIB, ALIGNMENT_LOG2, ALIGNMENT_LOG2, .kind = kind};
    workload w = workload_create(name);
    live = scale_count(live);
    add_fill(&w, live, &mix);
    /* One more round than is timed, as a warm-up. */
    add_replacements(&w, live, (get_round_count(MAX_ROUNDS) + 1) * scale_count(ROUND_REPLACEMENTS), &mix);
    add_drain(&w);

    double default_ns[VARIANT_COUNT], ratios[VARIANT_COUNT];
    for (uint32_t i = 0; i < VARIANT_COUNT; i++) {
        comparison_result result = measure_option(subject, &variants[i].config, &w);
        default_ns[i] = result.ns[0];
        ratios[i] = result.ratio;
        char label[2 * NAME_BYTES];
        snprintf(label, sizeof label, "%s, %s", name, variants[i].heading);
        if (variants[i].is_in_metric)
            add_ratio(summary, label, result.ratio);
    }
    workload_destroy(&w);

    print_label(name);
    print_cell(compute_median(default_ns, VARIANT_COUNT), 1);
    for (uint32_t i = 0; i < VARIANT_COUNT; i++)
        print_cell(ratios[i], 2);
    end_row();
}

static void print_option_table(ratio_summary *summary)
{
    static const struct {
        const char *name;
        const adapter *adapter;
        vkpool_kind kind;
    } calls[] = {
        {"alloc", &adapter_vkpool_pool, VKPOOL_KIND_LINEAR},
        {"buffer", &adapter_vkpool_resources, VKPOOL_KIND_LINEAR},
        {"image", &adapter_vkpool_resources, VKPOOL_KIND_OPTIMAL},
    };
    static const struct {
        const char *name;
        uint32_t count;
    } live_counts[] = {{"100", 100}, {"10k", 10000}, {"100k", 100000}};

    const char *headings[1 + VARIANT_COUNT] = {"default, ns"};
    for (uint32_t i = 0; i < VARIANT_COUNT; i++)
        headings[1 + i] = variants[i].heading;
    print_headings("call and live count", headings, COUNT_OF(headings));
    for (uint32_t call = 0; call < COUNT_OF(calls); call++) {
        for (uint32_t i = 0; i < COUNT_OF(live_counts); i++) {
            char name[NAME_BYTES];
            snprintf(name, sizeof name, "%s-%s", calls[call].name, live_counts[i].name);
            if (is_selected(name))
                print_option_row(name, calls[call].adapter, calls[call].kind, live_counts[i].count, summary);
        }
    }
}

static void print_fit_table(void)
{
    const candidate candidates[] = {
        {.heading = "best fit", .adapter = &adapter_vkpool_pool},
        {.heading = "first fit", .adapter = &adapter_vkpool_pool, .config.fit = VKPOOL_FIT_FIRST},
    };
    speed_table table = {
        .candidates = candidates, .candidate_count = COUNT_OF(candidates), .summary.lower_is_better = true};
    workload_set set = make_standard_workloads(FOR_SPEED);
    speed_table_start(&table, "vkpool_alloc, ns per call");
    for (size_t i = 0; i < set.count; i++)
        speed_table_add_row(&table, &set.items[i]);
    workload_set_destroy(&set);
    print_summary(&table.summary, "A first-fit pool's time over a best-fit pool's");
}

double bench_options(void)
{
    printf(
        "The time of a call with one option over the same call without, in a steady state on a stub driver.\n"
        "The second table compares the two fits on the workloads of the pool benchmark.\n");
    ratio_summary summary = {.lower_is_better = true};
    print_option_table(&summary);
    print_fit_table();
    print_summary(&summary, "User data, type bits, arena and movable, of which the figure is the worst");
    return summary.count ? summary.worst : NAN;
}
