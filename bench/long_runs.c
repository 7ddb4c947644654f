/* Compares waste and modelled driver time with VMA's on the long workloads. */
#include "long_runs.h"

/* A mean driver time per frame below this is negligible. It also keeps a ratio finite where one allocator
 * makes no call after the warm-up. */
constexpr double NEGLIGIBLE_FRAME_NS = 1000;

typedef struct long_run_row {
    const char *name;
    footprint vkpool[SIM_MODEL_COUNT], vma[SIM_MODEL_COUNT];
    footprint with_worker[SIM_MODEL_COUNT]; /* NAN for a workload without frames */
} long_run_row;

static long_run_row measure_long_run(const workload *w)
{
    long_run_row row = {.name = w->name};
    for (uint32_t model = 0; model < SIM_MODEL_COUNT; model++) {
        candidate subject = {.adapter = &adapter_vkpool_resources, .costs = &sim_cost_models[model].costs};
        row.vkpool[model] = measure_footprint(&subject, w);
        subject.adapter = VMA_OR_NULL(adapter_vma_resources);
        row.vma[model] = measure_footprint(&subject, w);
        subject.adapter = w->omits_frame_calls ? nullptr : &adapter_vkpool_resources;
        subject.has_worker = true;
        row.with_worker[model] = measure_footprint(&subject, w);
    }
    return row;
}

/* Dedicated allocations waste nothing, which would make a geometric mean 0 or infinite. */
static double compute_waste_ratio(const footprint *subject, const footprint *baseline)
{
    if (isnan(subject->waste_bytes) || isnan(baseline->waste_bytes))
        return NAN;
    return fmax(subject->waste_bytes, MIB) / fmax(baseline->waste_bytes, MIB);
}

static void print_memory_table(const long_run_row *rows, size_t count, long_run_summary *summary)
{
    static const char *const headings[] = {"waste MiB", "VMA", "over VMA",  "peak MiB", "VMA",
                                           "calls",     "VMA", "when warm", "VMA"};
    print_headings("long runs", headings, COUNT_OF(headings));
    for (const long_run_row *row = rows; row != rows + count; row++) {
        /* Placement does not depend on the cost model. */
        const footprint *subject = row->vkpool, *baseline = row->vma;
        print_label(row->name);
        print_cell(subject->waste_bytes / MIB, 1);
        print_cell(baseline->waste_bytes / MIB, 1);
        print_cell(compute_waste_ratio(subject, baseline), 2);
        print_cell(subject->peak_bytes / MIB, 1);
        print_cell(baseline->peak_bytes / MIB, 1);
        print_cell(subject->driver_allocations, 0);
        print_cell(baseline->driver_allocations, 0);
        print_cell(subject->warm_driver_allocations, 0);
        print_cell(baseline->warm_driver_allocations, 0);
        end_row();
        add_ratio(&summary->waste, row->name, compute_waste_ratio(subject, baseline));
        add_ratio(&summary->worker_waste, row->name, compute_waste_ratio(row->with_worker, baseline));
        add_ratio(&summary->peak, row->name, subject->peak_bytes / baseline->peak_bytes);
    }
}

/* Returns NAN if both times are negligible, or either was not measured. */
static double compute_time_ratio(const footprint *subject, const footprint *baseline)
{
    if (isnan(subject->mean_frame_ns) || isnan(baseline->mean_frame_ns) ||
        fmax(subject->mean_frame_ns, baseline->mean_frame_ns) < NEGLIGIBLE_FRAME_NS)
        return NAN;
    return fmax(subject->mean_frame_ns, NEGLIGIBLE_FRAME_NS) /
           fmax(baseline->mean_frame_ns, NEGLIGIBLE_FRAME_NS);
}

static void print_time_table(const long_run_row *rows, size_t count, uint32_t model,
                             long_run_summary *summary)
{
    static const char *const headings[] = {"us a frame", "VMA",         "over VMA", "worst, ms",
                                           "VMA",        "with worker", "over VMA", "worst, ms"};
    printf("\nDriver time after the warm-up (%s)", sim_cost_models[model].label);
    print_headings("long runs", headings, COUNT_OF(headings));
    for (const long_run_row *row = rows; row != rows + count; row++) {
        const footprint *subject = &row->vkpool[model], *baseline = &row->vma[model];
        double ratio = compute_time_ratio(subject, baseline);
        print_label(row->name);
        print_cell(subject->mean_frame_ns / 1e3, 2);
        print_cell(baseline->mean_frame_ns / 1e3, 2);
        print_cell(ratio, 3);
        print_cell(subject->worst_frame_ns / 1e6, 2);
        print_cell(baseline->worst_frame_ns / 1e6, 2);
        const footprint *with_worker = &row->with_worker[model];
        double worker_ratio = compute_time_ratio(with_worker, baseline);
        print_cell(with_worker->mean_frame_ns / 1e3, 2);
        print_cell(worker_ratio, 3);
        print_cell(with_worker->worst_frame_ns / 1e6, 2);
        end_row();
        add_ratio(&summary->driver_time[model], row->name, ratio);
        add_ratio(&summary->render_thread_time[model], row->name, worker_ratio);
    }
}

long_run_summary measure_long_runs(void)
{
    long_run_summary summary = {
        .waste.lower_is_better = true, .peak.lower_is_better = true, .worker_waste.lower_is_better = true};
    workload_set set = make_long_workloads();
    if (!set.count)
        return summary;
    printf(
        "\nIn the long runs both allocators create buffers and images. \"calls\" are vkAllocateMemory "
        "calls.\n"
        "The first tenth of the frames is the warm-up, and a step of a program without frames counts as a\n"
        "frame. In a ratio, waste counts as at least 1 MiB and driver time as at least 1 us a frame; a\n"
        "workload on which both allocators take less has no ratio of times. \"with worker\" is the\n"
        "render thread's time at 60 Hz, while a worker thread calls vkpool once a frame.\n");
    long_run_row rows[MAX_WORKLOADS];
    for (size_t i = 0; i < set.count; i++)
        rows[i] = measure_long_run(&set.items[i]);
    print_memory_table(rows, set.count, &summary);
    for (uint32_t model = 0; model < SIM_MODEL_COUNT; model++) {
        summary.driver_time[model].lower_is_better = true;
        summary.render_thread_time[model].lower_is_better = true;
        print_time_table(rows, set.count, model, &summary);
    }
    workload_set_destroy(&set);
    return summary;
}

static void print_time_summaries(const ratio_summary summaries[SIM_MODEL_COUNT], const char *subject)
{
    for (uint32_t model = 0; model < SIM_MODEL_COUNT; model++) {
        char description[128];
        snprintf(description, sizeof description, "%s driver time over VMA's in the %s model", subject,
                 sim_cost_models[model].id);
        print_summary(&summaries[model], description);
    }
}

void print_long_run_summary(const long_run_summary *summary)
{
    print_summary(&summary->waste, "long runs, vkpool's waste over VMA's");
    print_summary(&summary->peak, "long runs, vkpool's peak over VMA's");
    print_time_summaries(summary->driver_time, "long runs, vkpool's");
    print_summary(&summary->worker_waste, "with a worker, vkpool's waste over VMA's");
    print_time_summaries(summary->render_thread_time, "with a worker, the render thread's");
}
