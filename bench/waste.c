/* Measures memory that is held but not used, beside modelled driver time: against VMA, and for each of
 * vkpool's fits and merge modes. */
#include "long_runs.h"

constexpr uint32_t HOST_LIVE = 200000;

enum {
    SIDE_VKPOOL,
    SIDE_VMA,
    SIDE_VMA_32_MIB,
    SIDE_VMA_4_MIB,
    SIDE_COUNT
};

typedef struct waste_row {
    char name[NAME_BYTES];
    bool is_in_metric;
    footprint footprints[SIDE_COUNT];
    footprint modelled[SIM_MODEL_COUNT][SIDE_VMA + 1]; /* only for a row in the metric */
} waste_row;

static waste_row measure_row(const workload *w, bool is_in_metric)
{
    const candidate candidates[SIDE_COUNT] = {
        {.heading = "vkpool", .adapter = &adapter_vkpool_pool},
        {.heading = "VMA", .adapter = VMA_OR_NULL(adapter_vma_resources)},
        {.heading = "VMA", .adapter = VMA_OR_NULL(adapter_vma_resources), .config.vma_block_bytes = 32 * MIB},
        {.heading = "VMA", .adapter = VMA_OR_NULL(adapter_vma_resources), .config.vma_block_bytes = 4 * MIB},
    };
    waste_row row = {.is_in_metric = is_in_metric};
    memcpy(row.name, w->name, sizeof row.name);
    for (uint32_t side = 0; side < SIDE_COUNT; side++)
        row.footprints[side] = measure_footprint(&candidates[side], w);
    for (uint32_t model = 0; model < SIM_MODEL_COUNT && is_in_metric; model++) {
        for (uint32_t side = 0; side <= SIDE_VMA; side++) {
            candidate subject = candidates[side];
            subject.costs = &sim_cost_models[model].costs;
            row.modelled[model][side] = measure_footprint(&subject, w);
        }
    }

    print_label(w->name);
    for (uint32_t side = 0; side < SIDE_COUNT; side++)
        print_cell(row.footprints[side].waste_bytes / MIB, 1);
    for (uint32_t side = SIDE_VMA; side < SIDE_COUNT; side++)
        print_cell(row.footprints[SIDE_VKPOOL].waste_bytes / row.footprints[side].waste_bytes, 2);
    end_row();
    return row;
}

static waste_row measure_realigned(workload *w, const char *trace, uint8_t buffer_log2, uint8_t image_log2)
{
    for (event *e = w->events; e != w->events + w->count; e++)
        e->alignment_log2 = e->kind == VKPOOL_KIND_OPTIMAL ? image_log2 : buffer_log2;
    snprintf(w->name, sizeof w->name, "%.24s %d/%dK", trace, 1 << buffer_log2, 1 << (image_log2 - 10));
    return measure_row(w, false);
}

static void print_peaks_and_calls(const waste_row *rows, size_t count)
{
    static const char *const headings[] = {"peak MiB", "VMA", "VMA 32M", "VMA 4M",
                                           "calls",    "VMA", "VMA 32M", "VMA 4M"};
    print_headings("peak and vkAllocateMemory", headings, COUNT_OF(headings));
    for (const waste_row *row = rows; row != rows + count; row++) {
        print_label(row->name);
        for (uint32_t side = 0; side < SIDE_COUNT; side++)
            print_cell(row->footprints[side].peak_bytes / MIB, 1);
        for (uint32_t side = 0; side < SIDE_COUNT; side++)
            print_cell(row->footprints[side].driver_allocations, 0);
        if (row->footprints[SIDE_VKPOOL].peak_bytes > row->footprints[SIDE_VMA].peak_bytes)
            printf("  peak above VMA's");
        if (row->footprints[SIDE_VKPOOL].driver_allocations >
            4 * row->footprints[SIDE_VMA].driver_allocations + 64)
            printf("  calls above 4 times VMA's plus 64");
        end_row();
    }
}

static void print_driver_times(const waste_row *rows, size_t count, uint32_t model)
{
    static const char *const headings[] = {"total, ms", "VMA", "worst, ms", "VMA"};
    printf("\nDriver time of the whole run, and of its worst frame (%s)", sim_cost_models[model].label);
    print_headings("", headings, COUNT_OF(headings));
    for (const waste_row *row = rows; row != rows + count; row++) {
        if (!row->is_in_metric)
            continue;
        print_label(row->name);
        for (uint32_t side = 0; side <= SIDE_VMA; side++)
            print_cell(row->modelled[model][side].driver_ns / 1e6, 1);
        for (uint32_t side = 0; side <= SIDE_VMA; side++)
            print_cell(row->modelled[model][side].worst_frame_ns / 1e6, 2);
        end_row();
    }
}

static double measure_host_bytes(const adapter *subject, const workload *w)
{
    if (!subject)
        return NAN;
    sim_host *host = sim_host_create();
    if (!host)
        die("out of host memory");
    session s;
    session_open(&s, &(candidate){.adapter = subject, .config.host_allocator = sim_host_callbacks(host)}, w);
    session_run_events(&s, w->events, w->drain_start);
    double bytes = (double)sim_host_get_counters(host).live_bytes;
    session_run_events(&s, w->events + w->drain_start, w->count - w->drain_start);
    session_close(&s);
    sim_host_destroy(host);
    return bytes / w->slot_count;
}

static void print_host_memory(void)
{
    static const char *const headings[] = {"vkpool", "VMA", "over VMA"};
    static const char *const names[] = {"filled", "replaced", "replaced-odd"};
    print_headings("host bytes each, 200,000 live", headings, COUNT_OF(headings));
    for (uint32_t i = 0; i < COUNT_OF(names); i++) {
        if (!is_selected(names[i]))
            continue;
        request_mix mix = {256, 16 * KIB, 4, 8, .odd = i == 2};
        workload w = workload_create(names[i]);
        add_fill(&w, scale_count(HOST_LIVE), &mix);
        add_replacements(&w, scale_count(HOST_LIVE), i ? scale_count(HOST_LIVE) : 0, &mix);
        add_drain(&w);
        double vkpool_bytes = measure_host_bytes(&adapter_vkpool_pool, &w);
        double vma_bytes = measure_host_bytes(VMA_OR_NULL(adapter_vma_pool), &w);
        print_label(names[i]);
        print_cell(vkpool_bytes, 1);
        print_cell(vma_bytes, 1);
        print_cell(vkpool_bytes / vma_bytes, 2);
        end_row();
        workload_destroy(&w);
    }
}

static double summarize_waste(const waste_row *rows, size_t count, bool is_in_metric, int side,
                              const char *description)
{
    ratio_summary summary = {.lower_is_better = true};
    for (const waste_row *row = rows; row != rows + count; row++)
        if (row->is_in_metric == is_in_metric)
            add_ratio(&summary, row->name,
                      row->footprints[SIDE_VKPOOL].waste_bytes / row->footprints[side].waste_bytes);
    print_summary(&summary, description);
    return get_geometric_mean(&summary);
}

double bench_waste(void)
{
    static const char *const headings[] = {"vkpool",   "VMA",      "VMA 32M", "VMA 4M",
                                           "over VMA", "over 32M", "over 4M"};
    printf(
        "Bytes held minus bytes live, as the mean over a run's allocations. VMA creates buffers and images,\n"
        "where it packs best, on its defaults and with blocks of 32 and 4 MiB. A trace with two numbers has\n"
        "those alignments for buffers and images, and is not in the figure. Nor are the long runs.\n");
    workload_set set = make_standard_workloads(FOR_WASTE);
    waste_row rows[MAX_WORKLOADS + 2 * TRACE_COUNT];
    size_t count = 0;
    print_headings("waste, MiB", headings, COUNT_OF(headings));
    for (size_t i = 0; i < set.count; i++)
        rows[count++] = measure_row(&set.items[i], true);
    for (size_t i = 0; i < set.count; i++) {
        if (set.items[i].is_trace) {
            rows[count++] = measure_realigned(&set.items[i], rows[i].name, 8, 10);
            rows[count++] = measure_realigned(&set.items[i], rows[i].name, 9, 16);
        }
    }
    workload_set_destroy(&set);
    print_peaks_and_calls(rows, count);
    for (uint32_t model = 0; model < SIM_MODEL_COUNT && count; model++)
        print_driver_times(rows, count, model);
    print_host_memory();
    long_run_summary long_runs = measure_long_runs();

    printf("\n");
    print_long_run_summary(&long_runs);
    summarize_waste(rows, count, false, SIDE_VMA,
                    "vkpool's waste over VMA's, on the traces with raised alignments");
    summarize_waste(rows, count, true, SIDE_VMA_4_MIB, "vkpool's waste over VMA's with 4 MiB blocks");
    summarize_waste(rows, count, true, SIDE_VMA_32_MIB, "vkpool's waste over VMA's with 32 MiB blocks");
    double metric = summarize_waste(rows, count, true, SIDE_VMA, "vkpool's waste over VMA's");
    return count ? metric : get_geometric_mean(&long_runs.waste);
}

typedef struct merge_context {
    const candidate *candidates;
    const workload *w;
} merge_context;

static double run_merge_round(void *context, size_t candidate_index, unsigned)
{
    const merge_context *run = context;
    return time_workload(&run->candidates[candidate_index], run->w);
}

double bench_merge(void)
{
    static const char *const headings[] = {"ns per call", "held / live", "fragmented"};
    static const char *const names[MAX_CANDIDATES] = {"best fit, immediate", "best fit, deferred",
                                                      "best fit, on demand", "first fit, immediate",
                                                      "first fit, deferred", "first fit, on demand"};
    candidate candidates[MAX_CANDIDATES];
    for (uint32_t i = 0; i < MAX_CANDIDATES; i++)
        candidates[i] = (candidate){.heading = names[i],
                                    .adapter = &adapter_vkpool_pool,
                                    .config.fit = i < 3 ? VKPOOL_FIT_BEST : VKPOOL_FIT_FIRST,
                                    .config.merge = (vkpool_merge)(VKPOOL_MERGE_IMMEDIATE + i % 3)};
    printf(
        "The pool under each fit and merge mode, as means over the workloads; --only shows one.\n"
        "\"fragmented\" is 1 - largest hole / free bytes. Its mean is arithmetic, the others' geometric.\n");

    workload_set speed_workloads = make_standard_workloads(FOR_SPEED);
    workload_set waste_workloads = make_standard_workloads(FOR_WASTE);
    ratio_summary times[MAX_CANDIDATES] = {}, held[MAX_CANDIDATES] = {};
    double fragmentation[MAX_CANDIDATES] = {};
    for (size_t w = 0; w < speed_workloads.count; w++) {
        comparison_result result = run_comparison(MAX_CANDIDATES, 3, run_merge_round,
                                                  &(merge_context){candidates, &speed_workloads.items[w]});
        for (uint32_t i = 0; i < MAX_CANDIDATES; i++) {
            footprint measured = measure_footprint(&candidates[i], &waste_workloads.items[w]);
            add_ratio(&times[i], "", result.ns[i]);
            add_ratio(&held[i], "", 1 + measured.waste_bytes / measured.live_bytes);
            fragmentation[i] += measured.fragmentation / (double)speed_workloads.count;
        }
    }
    workload_set_destroy(&speed_workloads);
    workload_set_destroy(&waste_workloads);

    double fastest = INFINITY;
    print_headings("", headings, COUNT_OF(headings));
    for (uint32_t i = 0; i < MAX_CANDIDATES; i++) {
        print_label(names[i]);
        print_cell(get_geometric_mean(&times[i]), 1);
        print_cell(get_geometric_mean(&held[i]), 3);
        print_cell(fragmentation[i], 3);
        end_row();
        fastest = fmin(fastest, get_geometric_mean(&times[i]));
    }
    printf("The figure is the time of the default, in the first row, over that of the fastest.\n");
    return get_geometric_mean(&times[0]) / fastest;
}
