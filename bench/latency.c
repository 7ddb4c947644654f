/* Measures the latency of single calls. The same events run several times, and a call's time is its median
 * over the runs, which keeps the allocator's repeatable costs and removes interruptions by the system. */
#include "comparison.h"

constexpr uint32_t RUNS = 3;
constexpr uint32_t MAX_LIVE = 1000000;
constexpr uint32_t IDLE_FRAMES = 20000;
constexpr uint32_t WARM_UP_FRAMES = 1000;

typedef struct latency_summary {
    double median, p999, max;
} latency_summary;

static void record_driver_call(void *reached, sim_call)
{
    *(bool *)reached = true;
}

/* Stores the time of each event in `ns`, or NAN if its call reaches the driver. */
static void time_each_event(const adapter *subject, const workload *w, float *ns)
{
    session s;
    bool reached = false;
    session_open(&s, &(candidate){.adapter = subject}, w);
    sim_set_hook(s.sim, SIM_CALLS_ALL, record_driver_call, &reached);
    for (size_t i = 0; i < w->count; i++) {
        reached = false;
        float time = (float)session_time_events(&s, &w->events[i], 1);
        ns[i] = reached ? NAN : time;
    }
    session_close(&s);
}

static latency_summary summarize_latency(const float *runs, size_t calls)
{
    double *times = allocate_zeroed(calls, sizeof *times);
    size_t count = 0;
    for (size_t i = 0; i < calls; i++) {
        float a = runs[i], b = runs[calls + i], c = runs[2 * calls + i];
        if (!isnan(a + b + c))
            times[count++] = fmaxf(fminf(a, b), fminf(fmaxf(a, b), c));
    }
    latency_summary result = {compute_median(times, count), NAN, NAN};
    if (count) {
        result.p999 = times[count - 1 - count / 1000];
        result.max = times[count - 1];
    }
    free(times);
    return result;
}

static void print_row(const workload *w, ratio_summary *ratios, ratio_summary *slowest)
{
    const adapter *adapters[] = {&adapter_vkpool_pool, VMA_OR_NULL(adapter_vma_pool)};
    latency_summary latencies[] = {{NAN, NAN, NAN}, {NAN, NAN, NAN}};
    float *runs = allocate_zeroed(2 * (size_t)RUNS * w->count, sizeof *runs);
    for (size_t run = 0; run < RUNS; run++)
        for (size_t side = 0; side < 2 && adapters[side]; side++)
            time_each_event(adapters[side], w, runs + (side * RUNS + run) * w->count);
    print_label(w->name);
    for (size_t side = 0; side < 2; side++) {
        if (adapters[side])
            latencies[side] = summarize_latency(runs + side * RUNS * w->count, w->count);
        print_cell(latencies[side].median, 0);
        print_cell(latencies[side].p999, 0);
        print_cell(latencies[side].max, 0);
    }
    end_row();
    free(runs);
    add_ratio(ratios, w->name, latencies[1].p999 / latencies[0].p999);
    add_ratio(slowest, w->name, latencies[0].max);
}

static const request_mix small_mix = {64, 2 * KIB, 4, 6, .odd = false};

static void print_idle_frames(uint32_t live)
{
    workload w = workload_create("idle");
    add_fill(&w, live, &small_mix);
    for (uint32_t i = 0; i < WARM_UP_FRAMES + scale_count(IDLE_FRAMES); i++)
        add_other(&w, 0);
    add_drain(&w);

    size_t start = live + WARM_UP_FRAMES;
    session s;
    session_open(&s, &(candidate){.adapter = &adapter_vkpool_pool}, &w);
    session_run_events(&s, w.events, start);
    double ns = session_time_events(&s, w.events + start, w.drain_start - start);
    session_run_events(&s, w.events + w.drain_start, w.count - w.drain_start);
    session_close(&s);
    workload_destroy(&w);

    char label[NAME_BYTES];
    snprintf(label, sizeof label, "%u live", (unsigned)live);
    print_label(label);
    print_cell(ns / scale_count(IDLE_FRAMES), 1);
    end_row();
}

static double measure_clock_cost_ns(void)
{
    double times[1001];
    for (uint32_t i = 0; i < COUNT_OF(times); i++) {
        uint64_t start = get_time_ns();
        times[i] = (double)(get_time_ns() - start);
    }
    return compute_median(times, COUNT_OF(times));
}

double bench_latency(void)
{
    static const char *const headings[] = {"median", "99.9%", "slowest", "VMA median", "99.9%", "slowest"};
    printf("Allocations and frees that do not reach the driver, each as its median over %u runs.\n"
           "Every time includes %.0f ns for reading the clock.\n",
           RUNS, measure_clock_cost_ns());
    ratio_summary ratios = {};
    ratio_summary slowest = {.lower_is_better = true};
    print_headings("ns", headings, COUNT_OF(headings));
    workload_set set = make_standard_workloads(FOR_SPEED);
    if (is_selected("grow-to-1m")) {
        workload *w = &set.items[set.count++];
        *w = workload_create("grow-to-1m");
        add_fill(w, scale_count(MAX_LIVE), &small_mix);
        add_drain(w);
    }
    for (size_t i = 0; i < set.count; i++)
        print_row(&set.items[i], &ratios, &slowest);
    workload_set_destroy(&set);

    if (is_selected("idle")) {
        print_headings("idle vkpool_begin_frame", (const char *[]){"ns"}, 1);
        print_idle_frames(100);
        print_idle_frames(10000);
        print_idle_frames(scale_count(MAX_LIVE));
    }
    if (slowest.count)
        printf("\nvkpool's slowest call took %.1f us (%s).\n", slowest.worst / 1000, slowest.worst_name);
    print_summary(&ratios, "VMA's 99.9th percentile over vkpool's");
    return get_geometric_mean(&ratios);
}
