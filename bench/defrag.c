/* Measures the memory that defragmentation reclaims. A workload's events before its drain create the
 * fragmented state. */
#include "comparison.h"
#include "vkpool_state.h"

constexpr uint64_t COUNTED_LIVE_BYTES =
    256 * (uint64_t)MIB; /* below this, one block's rounding decides the ratio */
constexpr uint64_t INTERLEAVED_PEAK_BYTES = 1024 * (uint64_t)MIB;
/* VMA's planning time grows faster than the number of allocations, so it skips larger workloads. */
constexpr uint32_t MAX_BASELINE_SLOTS = 200000;

static workload make_every_fourth_workload(const char *name)
{
    workload w = workload_create(name);
    add_fill(&w, 3072, &(request_mix){MIB, MIB, 16, 16, .kind = VKPOOL_KIND_OPTIMAL});
    for (uint32_t slot = 0; slot < w.slot_count; slot++)
        if (slot % 4)
            add_free(&w, slot);
    return w;
}

static workload make_partly_freed_workload(const char *name, uint32_t count, uint32_t kept_percent,
                                           const request_mix *mix)
{
    workload w = workload_create(name);
    count = scale_count(count);
    add_fill(&w, count, mix);
    add_replacements(&w, count, count, mix);
    for (uint32_t slot = 1; slot < count; slot++)
        if (next_random_below(&w.random, 100) >= kept_percent)
            add_free(&w, slot);
    return w;
}

/* Returns the event count at which live bytes are furthest below their peak so far, while at least a third
 * of the trace's peak. */
static size_t find_largest_drop(const workload *trace)
{
    uint64_t live = 0, peak = 0, largest_drop = 0;
    size_t end_index = trace->drain_start;
    for (size_t i = 0; i < trace->drain_start; i++) {
        const event *e = &trace->events[i];
        live = e->op == EVENT_ALLOC ? live + e->size : live - e->size;
        peak = live > peak ? live : peak;
        if (live >= trace->peak_bytes / 3 && peak - live > largest_drop) {
            largest_drop = peak - live;
            end_index = i + 1;
        }
    }
    return end_index;
}

/* Interleaves `copies` copies of a trace up to find_largest_drop. All access is VKPOOL_ACCESS_GPU, because
 * mapped memory cannot move. */
static workload make_truncated_trace(const workload *trace, const char *name, uint32_t copies)
{
    workload w = workload_create(name);
    for (size_t i = 0, end_index = find_largest_drop(trace); i < end_index; i++) {
        event e = trace->events[i];
        e.access = VKPOOL_ACCESS_GPU;
        for (uint32_t copy = 0; copy < (e.op == EVENT_OTHER ? 1 : copies); copy++)
            add_copy(&w, &e, e.slot * copies + copy);
    }
    return w;
}

/* Defragments with each candidate and prints the results. Destroys `w`. */
static void measure_defragmentation(workload w, ratio_summary *summary)
{
    const candidate candidates[] = {
        {.heading = "  vkpool", .adapter = &adapter_vkpool_pool, .config.alloc_flags = VKPOOL_ALLOC_MOVABLE},
        {.heading = "  VMA, balanced", .adapter = VMA_OR_NULL(adapter_vma_pool)},
        {.heading = "  VMA, full", .adapter = VMA_OR_NULL(adapter_vma_pool), .config.vma_full_defrag = true},
    };
    defrag_cost (*const defragment_baseline)(void *) = VMA_OR_NULL(defragment_vma);
    double live = (double)w.live_bytes;
    bool is_in_metric = w.live_bytes >= COUNTED_LIVE_BYTES || options.only;
    printf("%s: %.0f MiB live%s\n", w.name, live / MIB, is_in_metric ? "" : ", not in the figure");
    add_drain(&w);

    bool runs_baseline = defragment_baseline && w.slot_count <= scale_count(MAX_BASELINE_SLOTS);
    for (uint32_t i = 0; i < (runs_baseline ? COUNT_OF(candidates) : 1); i++) {
        session s;
        session_open(&s, &candidates[i], &w);
        session_run_events(&s, w.events, w.drain_start);
        double before = (double)sim_get_held_bytes(s.sim) / live;
        defrag_cost cost = i ? defragment_baseline(s.state) : defragment_vkpool(s.state);
        double after = (double)sim_get_held_bytes(s.sim) / live;
        if (i == 0)
            CHECK_RESULT(vkpool_trim(((vkpool_adapter_state *)s.state)->pool));
        double trimmed = i ? NAN : (double)sim_get_held_bytes(s.sim) / live;
        session_run_events(&s, w.events + w.drain_start, w.count - w.drain_start);
        session_close(&s);

        print_label(candidates[i].heading);
        print_cell(before, 3);
        print_cell(after, 3);
        print_cell(trimmed, 3);
        print_cell((double)cost.moved_bytes / MIB, 0);
        print_cell((double)cost.planning_ns / 1e6, 2);
        print_cell(i ? NAN : (double)cost.call_count, 0);
        print_cell(i ? NAN : (double)cost.slowest_call_ns / 1e6, 2);
        end_row();
        if (i == 0 && is_in_metric)
            add_ratio(summary, w.name, after);
    }
    workload_destroy(&w);
}

double bench_defrag(void)
{
    static const char *const headings[] = {"before",   "after", "then trim",  "MiB moved",
                                           "plan, ms", "calls", "slowest, ms"};
    static const struct {
        const char *name;
        uint32_t count, kept_percent;
        request_mix mix;
    } specs[] = {
        {"tiny-half", 1000000, 50, {256, 4 * KIB, 8, 8, .odd = false}},
        {"small-quarter", 30000, 25, {4 * KIB, 256 * KIB, 8, 8, .odd = false}},
        {"large-quarter", 3000, 25, {KIB, 8 * MIB, 8, 16, .odd = false}},
        {"large-half-odd", 2000, 50, {KIB, 8 * MIB, 8, 16, .odd = true}},
        {"large-most", 2000, 80, {KIB, 8 * MIB, 8, 16, .odd = false}},
        {"huge-half", 300, 50, {MIB, 48 * MIB, 16, 16, .odd = false}},
    };
    printf("Bytes held over bytes live, before and after a complete defragmentation, and after a trim. A "
           "random\n"
           "state keeps the named fraction of its allocations. A trace stops where it is furthest below its "
           "peak,\n"
           "alone and as several interleaved copies. The time is for all planning and bookkeeping.\n");
    print_headings("", headings, COUNT_OF(headings));

    ratio_summary summary = {.lower_is_better = true};
    if (is_selected("every-fourth"))
        measure_defragmentation(make_every_fourth_workload("every-fourth"), &summary);
    for (uint32_t i = 0; i < COUNT_OF(specs); i++)
        if (is_selected(specs[i].name))
            measure_defragmentation(make_partly_freed_workload(specs[i].name, specs[i].count,
                                                               specs[i].kept_percent, &specs[i].mix),
                                    &summary);
    for (uint32_t i = 0; i < TRACE_COUNT; i++) {
        if (!is_selected(trace_names[i]))
            continue;
        workload trace = load_trace_workload(trace_names[i]);
        uint32_t copies = (uint32_t)(INTERLEAVED_PEAK_BYTES / trace.peak_bytes + 1);
        char name[NAME_BYTES];
        snprintf(name, sizeof name, "%s, %u copies", trace_names[i], (unsigned)copies);
        measure_defragmentation(make_truncated_trace(&trace, trace_names[i], 1), &summary);
        if (!options.quick)
            measure_defragmentation(make_truncated_trace(&trace, name, copies), &summary);
        workload_destroy(&trace);
    }
    print_summary(&summary, "Held over live with no trim, of which the figure is the worst");
    return summary.worst;
}
