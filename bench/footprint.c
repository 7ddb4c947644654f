/* Runs a workload one event at a time, and samples the simulated device's counters. */
#include "footprint.h"

#include "paced_worker.h"
#include "vkpool_state.h"

#include <vkpool/stats.h>

constexpr uint32_t STATS_SAMPLES = 500; /* per run */

typedef struct footprint_run {
    session s;
    const workload *w;
    bool has_worker;
    paced_worker worker;
    footprint sum;
    uint64_t live_bytes, allocation_count, stats_sample_count;
    uint32_t frame_count;
    uint64_t frame_start_ns, warm_up_allocate_calls;
} footprint_run;

static void sample_allocation(footprint_run *run)
{
    uint64_t held_bytes = sim_get_held_bytes(run->s.sim);
    if (held_bytes < run->live_bytes)
        die("an allocator holds fewer bytes than are live in %s", run->w->name);
    run->sum.waste_bytes += (double)(held_bytes - run->live_bytes);
    run->sum.live_bytes += (double)run->live_bytes;
    if (run->allocation_count++ % (run->w->calls / 2 / STATS_SAMPLES + 1) == 0 &&
        run->s.adapter == &adapter_vkpool_pool) {
        vkpool_stats stats;
        CHECK_RESULT(
            vkpool_get_stats(((vkpool_adapter_state *)run->s.state)->pool, VKPOOL_SCOPE_POOL, 0, &stats));
        run->sum.fragmentation += stats.fragmentation;
        run->stats_sample_count++;
    }
}

static void account_frame(footprint_run *run)
{
    uint64_t now_ns = sim_get_driver_ns(run->s.sim) - run->worker.driver_ns + run->worker.stall_ns;
    double frame_ns = (double)(now_ns - run->frame_start_ns);
    run->frame_start_ns = now_ns;
    if (++run->frame_count > run->w->warm_up_frames) {
        run->sum.driver_ns += frame_ns;
        run->sum.worst_frame_ns = fmax(run->sum.worst_frame_ns, frame_ns);
    } else if (run->frame_count == run->w->warm_up_frames) {
        run->warm_up_allocate_calls = sim_get_counters(run->s.sim).total.allocate_calls;
    }
}

static void run_sampled_events(footprint_run *run, size_t first_index, size_t end_index)
{
    for (const event *e = run->w->events + first_index; e != run->w->events + end_index; e++) {
        if (e->op == EVENT_OTHER)
            account_frame(run);
        if (e->op == EVENT_OTHER && run->w->omits_frame_calls)
            continue;
        if (e->op == EVENT_OTHER && run->has_worker)
            paced_worker_run_period(&run->worker, &run->s);
        run->s.requirements_override = e;
        session_run_events(&run->s, e, 1);
        if (e->op == EVENT_FREE) {
            run->live_bytes -= e->size;
        } else if (e->op == EVENT_ALLOC) {
            run->live_bytes += e->size;
            sample_allocation(run);
            paced_worker_check_allocation(&run->worker, &run->s, e->slot);
        }
    }
}

footprint measure_footprint(const candidate *subject, const workload *w)
{
    if (!subject->adapter)
        return (footprint){NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    footprint_run run = {.w = w, .has_worker = subject->has_worker};
    candidate configured = *subject;
    if (run.has_worker)
        paced_worker_init(&run.worker, &configured.config);
    session_open(&run.s, &configured, w);
    run_sampled_events(&run, 0, w->drain_start);
    bool has_frames = run.frame_count != 0;
    account_frame(&run);
    session_run_events(&run.s, w->events + w->drain_start, w->count - w->drain_start);
    sim_memory_counters total = sim_get_counters(run.s.sim).total;
    session_close(&run.s);

    footprint result = run.sum;
    result.waste_bytes /= (double)run.allocation_count;
    result.live_bytes /= (double)run.allocation_count;
    result.fragmentation /= (double)run.stats_sample_count;
    result.peak_bytes = (double)total.peak_bytes;
    result.driver_allocations = (double)total.allocate_calls;
    result.warm_driver_allocations = (double)(total.allocate_calls - run.warm_up_allocate_calls);
    result.mean_frame_ns = result.driver_ns / (run.frame_count - w->warm_up_frames);
    if (!has_frames)
        result.mean_frame_ns = result.worst_frame_ns = NAN;
    return result;
}
