/* Times every public operation against its counterpart in VMA, in a pool of 100, 10,000 and 1,000,000
 * allocations. Each allocator is filled once; then they alternately run the same ranges of events. */
#include "comparison.h"

#include <vkpool/options.h>

constexpr uint32_t ROUNDS = 5;
constexpr uint32_t ROUND_CALLS = 60000;
constexpr uint32_t FRAME_CALLS = 200;
constexpr uint32_t MAX_MEASURED_LIVE = 10000;
constexpr uint32_t MAX_LIVE = 1000000;

typedef enum event_pattern {
    REPLACE,           /* free a random allocation and allocate another; the time is per call */
    REPLACE_IN_FRAMES, /* the same, with a frame every FRAME_CALLS calls */
    REPLACE_OLDEST,
    RING_FRAMES,
    OPERATE,           /* the adapter's EVENT_OTHER, on a random allocation */
    OPERATE_EXPENSIVE, /* the same, with fewer calls because each takes microseconds */
    OPERATE_ON_ALL     /* an operation that may visit every allocation, in a pool with holes */
} event_pattern;

typedef struct operation {
    const char *name;
    event_pattern pattern;
    const adapter *vkpool_adapter, *vma_adapter, *driver_adapter;
    driver_kind driver;
    vkpool_access access;
    vkpool_kind kind; /* the default is VKPOOL_KIND_LINEAR */
    /* If set, the adapter holds at most MAX_MEASURED_LIVE allocations and requirements-only allocations
     * fill the rest, because a million resources would measure the driver or the machine's memory. */
    bool limits_live_count;
    uint32_t max_bytes; /* 0 is 64 KiB; halved until all live allocations fit in 2 GiB */
    adapter_config config;
} operation;

typedef struct operation_run {
    workload measured, background;
    size_t round_starts[ROUNDS + 2]; /* the first event range is a warm-up */
    double timed_calls;              /* per event range */
    session sessions[3];
} operation_run;

static uint32_t add_event_range(workload *w, event_pattern pattern, uint32_t live, const request_mix *mix)
{
    uint32_t frames = scale_count(ROUND_CALLS) / FRAME_CALLS;
    uint32_t calls = frames * FRAME_CALLS;
    if (pattern == RING_FRAMES) {
        add_ring_frames(w, frames, FRAME_CALLS, mix);
    } else if (pattern >= OPERATE) {
        if (pattern == OPERATE_EXPENSIVE)
            calls = frames;
        else if (pattern == OPERATE_ON_ALL)
            calls = calls / live + 1;
        for (uint32_t i = 0; i < calls; i++)
            add_other(w, next_random_below(&w->random, live));
    } else {
        for (uint32_t i = 0; i < calls / 2; i++) {
            if (pattern == REPLACE_IN_FRAMES && i % (FRAME_CALLS / 2) == 0)
                add_other(w, 0);
            uint32_t oldest = (uint32_t)((w->calls - live) / 2 % live);
            uint32_t slot = pattern == REPLACE_OLDEST ? oldest : next_random_below(&w->random, live);
            add_free(w, slot);
            add_random_alloc(w, slot, mix);
        }
    }
    return calls;
}

static void make_events(operation_run *run, const operation *op, uint32_t live)
{
    uint32_t max_bytes = op->max_bytes ? op->max_bytes : 64 * KIB;
    while ((uint64_t)max_bytes * live > 2048 * (uint64_t)MIB)
        max_bytes /= 2;
    request_mix mix = {max_bytes / 16, max_bytes, 4, 6, false, op->kind ? op->kind : VKPOOL_KIND_LINEAR,
                       op->access};
    uint32_t measured_live = live;
    if (op->pattern == RING_FRAMES)
        measured_live = 0;
    else if (op->limits_live_count && live > MAX_MEASURED_LIVE)
        measured_live = MAX_MEASURED_LIVE;

    workload *w = &run->measured;
    *w = workload_create(op->name);
    if (op->pattern == OPERATE_ON_ALL) {
        for (uint32_t slot = 0, next_temporary_slot = measured_live; slot < measured_live; slot++) {
            add_random_alloc(w, slot, &mix);
            if (next_random_below(&w->random, 4) == 0)
                add_random_alloc(w, next_temporary_slot++, &mix);
        }
        for (uint32_t slot = measured_live; slot < w->slot_count; slot++)
            add_free(w, slot);
    } else {
        add_fill(w, measured_live, &mix);
    }
    for (uint32_t range_index = 0; range_index <= ROUNDS; range_index++) {
        run->round_starts[range_index] = w->count;
        run->timed_calls = add_event_range(w, op->pattern, measured_live, &mix);
    }
    run->round_starts[ROUNDS + 1] = w->count;
    add_drain(w);

    run->background = workload_create("rest");
    mix.access = VKPOOL_ACCESS_GPU;
    mix.max_alignment_log2 = mix.min_alignment_log2; /* padding would leave a million useless holes */
    add_fill(&run->background, live - measured_live, &mix);
    add_drain(&run->background);
}

static double run_event_range(void *context, size_t side, unsigned round)
{
    operation_run *run = context;
    if (!run->sessions[side].adapter)
        return NAN;
    const size_t *start = &run->round_starts[round + 1];
    return session_time_events(&run->sessions[side], run->measured.events + start[0], start[1] - start[0]) /
           run->timed_calls;
}

static comparison_result measure_operation(const operation *op, uint32_t live)
{
    operation_run run = {};
    make_events(&run, op, live);
    const adapter *adapters[] = {op->vkpool_adapter, op->vma_adapter, op->driver_adapter};
    const adapter *fillers[] = {&adapter_vkpool_pool, VMA_OR_NULL(adapter_vma_pool), nullptr};
    void *background_handles[COUNT_OF(adapters)] = {};
    const workload *measured = &run.measured;
    const workload *background = &run.background;

    for (uint32_t side = 0; side < COUNT_OF(adapters); side++) {
        session *s = &run.sessions[side];
        if (!adapters[side])
            continue;
        session_open(s, &(candidate){.adapter = adapters[side], .driver = op->driver, .config = op->config},
                     measured);
        if (fillers[side] && background->count) {
            background_handles[side] = create_handle_table(fillers[side], background->slot_count);
            fillers[side]->run_events(s->state, background_handles[side], background->events,
                                      background->drain_start);
        }
        session_run_events(s, measured->events, run.round_starts[1]);
    }
    comparison_result result = run_comparison(COUNT_OF(adapters), ROUNDS, run_event_range, &run);
    size_t next_event = run.round_starts[get_round_count(ROUNDS) + 1];
    for (uint32_t side = 0; side < COUNT_OF(adapters); side++) {
        session *s = &run.sessions[side];
        if (!adapters[side])
            continue;
        session_run_events(s, measured->events + next_event, measured->count - next_event);
        if (background_handles[side])
            fillers[side]->run_events(s->state, background_handles[side],
                                      background->events + background->drain_start,
                                      background->count - background->drain_start);
        free(background_handles[side]);
        session_close(s);
    }
    workload_destroy(&run.measured);
    workload_destroy(&run.background);
    return result;
}

/* ---- Replay: the trace reader drives each allocator ---- */

static FILE *write_trace(const workload *w)
{
    FILE *file = tmpfile();
    if (!file)
        die("tmpfile failed for the replay trace");
    size_t *ids = allocate_zeroed(w->slot_count, sizeof *ids);
    size_t next_id = 0;
    fprintf(file, "# vkpool-trace 1\n");
    for (const event *e = w->events; e != w->events + w->count; e++) {
        if (e->op == EVENT_ALLOC)
            fprintf(file, "a %zu %u %u b g\n", ids[e->slot] = next_id++, (unsigned)e->size,
                    1U << e->alignment_log2);
        else
            fprintf(file, "f %zu\n", ids[e->slot]);
    }
    free(ids);
    if (fflush(file) != 0)
        die("the temporary file could not be written");
    return file;
}

typedef struct replay_run {
    const workload *w;
    FILE *file;
} replay_run;

static double run_replay(void *context, size_t side, unsigned)
{
    const replay_run *run = context;
    const adapter *subject = side ? VMA_OR_NULL(adapter_vma_pool) : &adapter_vkpool_pool;
    if (!subject)
        return NAN;
    session s;
    session_open(&s, &(candidate){.adapter = subject}, run->w);
    CHECK_RESULT(fseek(run->file, 0, SEEK_SET));
    uint64_t start = get_time_ns();
    trace_reader *reader = trace_open(run->file, "the temporary trace");
    if (!reader)
        die("out of host memory");
    trace_event read;
    while (trace_next(reader, &read) == TRACE_EVENT) {
        event e = convert_trace_event(&read);
        session_run_events(&s, &e, 1);
    }
    double ns = (double)(get_time_ns() - start);
    if (trace_next(reader, &read) != TRACE_END)
        die("%s", trace_get_error(reader));
    trace_close(reader);
    session_close(&s);
    return ns / (double)run->w->calls;
}

static comparison_result measure_replay(const operation *op, uint32_t live)
{
    request_mix mix = {128, 2 * KIB, 4, 6, .kind = VKPOOL_KIND_LINEAR};
    workload w = workload_create(op->name);
    add_fill(&w, live, &mix);
    add_replacements(&w, live, scale_count(ROUND_CALLS), &mix);
    add_drain(&w);
    replay_run run = {&w, write_trace(&w)};
    comparison_result result = run_comparison(2, live < MAX_LIVE ? ROUNDS : 1, run_replay, &run);
    fclose(run.file);
    workload_destroy(&w);
    return result;
}

static void print_operation(const operation *op, comparison_result (*measure)(const operation *, uint32_t),
                            ratio_summary *summary)
{
    const uint32_t sizes[] = {100, scale_count(10000), scale_count(MAX_LIVE)};
    comparison_result results[COUNT_OF(sizes)];
    if (!is_selected(op->name))
        return;
    print_label(op->name);
    for (uint32_t i = 0; i < COUNT_OF(sizes); i++) {
        results[i] = measure(op, sizes[i]);
        print_cell(results[i].ns[0], 1);
        print_cell(results[i].ns[1], 1);
        print_cell(results[i].ratio, 2);
        char name[2 * NAME_BYTES];
        snprintf(name, sizeof name, "%s at %u", op->name, (unsigned)sizes[i]);
        add_ratio(summary, name, results[i].ratio);
    }
    end_row();
    if (!op->driver_adapter)
        return;
    print_label("  minus the driver's time");
    for (uint32_t i = 0; i < COUNT_OF(sizes); i++) {
        print_cell(results[i].ns[0] - results[i].ns[2], 1);
        print_cell(results[i].ns[1] - results[i].ns[2], 1);
        print_heading("");
    }
    end_row();
}

#define ADAPTER_PAIR(name) &adapter_vkpool_##name, VMA_OR_NULL(adapter_vma_##name)
#define NOT_COHERENT                                                           \
    .driver = DRIVER_SIMULATED_NON_COHERENT, .access = VKPOOL_ACCESS_READBACK, \
    .config.alloc_flags = VKPOOL_ALLOC_MANUAL_FLUSH

double bench_operations(void)
{
    static const char *const headings[] = {"100: vkpool", "VMA",        "ratio", "10k: vkpool", "VMA",
                                           "ratio",       "1M: vkpool", "VMA",   "ratio"};
    const operation operations[] = {
        {"alloc-free", REPLACE, ADAPTER_PAIR(pool)},
        {"mapped", REPLACE, ADAPTER_PAIR(pool), .access = VKPOOL_ACCESS_UPLOAD},
        {"named", REPLACE, &adapter_vkpool_pool, VMA_OR_NULL(adapter_vma_named),
         .config.allocation_name = ALLOCATION_NAME},
        {"arena", REPLACE, ADAPTER_PAIR(pool), .config.arena = ARENA_GROWING},
        {"linear-arena", REPLACE_OLDEST, ADAPTER_PAIR(pool), .config.arena = ARENA_LINEAR},
        {"deferred-free", REPLACE_IN_FRAMES, ADAPTER_PAIR(deferred)},
        {"ranges", REPLACE, ADAPTER_PAIR(ranges)},
        {"dedicated", OPERATE, ADAPTER_PAIR(dedicated)},
        {"alloc-and-bind", REPLACE, ADAPTER_PAIR(application_buffers), &adapter_driver_only, DRIVER_REAL,
         .limits_live_count = true},
        {"buffers", REPLACE, ADAPTER_PAIR(resources), &adapter_driver_only, DRIVER_REAL,
         .limits_live_count = true},
        {"images", REPLACE, ADAPTER_PAIR(resources), &adapter_driver_only, DRIVER_REAL,
         .kind = VKPOOL_KIND_OPTIMAL, .limits_live_count = true},
        {"slices", REPLACE, &adapter_vkpool_slices, VMA_OR_NULL(adapter_vma_resources),
         .driver = DRIVER_REAL},
        {"ring", RING_FRAMES, ADAPTER_PAIR(ring), .access = VKPOOL_ACCESS_DYNAMIC, .max_bytes = KIB},
        {"sparse-pages", OPERATE_EXPENSIVE, ADAPTER_PAIR(pages)},
        {"flush-coherent", OPERATE, ADAPTER_PAIR(flush), .access = VKPOOL_ACCESS_UPLOAD},
        {"flush", OPERATE, ADAPTER_PAIR(flush), NOT_COHERENT},
        {"invalidate", OPERATE, ADAPTER_PAIR(invalidate), NOT_COHERENT},
        {"flush-many", OPERATE, ADAPTER_PAIR(flush_many), NOT_COHERENT},
        {"write", OPERATE, ADAPTER_PAIR(write), .driver = DRIVER_REAL, .access = VKPOOL_ACCESS_UPLOAD,
         .limits_live_count = true, .max_bytes = KIB},
        {"read", OPERATE, ADAPTER_PAIR(read), .driver = DRIVER_REAL, .access = VKPOOL_ACCESS_READBACK,
         .limits_live_count = true, .max_bytes = KIB},
        {"map-unmap", OPERATE, ADAPTER_PAIR(map), .access = VKPOOL_ACCESS_UPLOAD},
        {"query", OPERATE, ADAPTER_PAIR(query)},
        {"set-name", OPERATE, ADAPTER_PAIR(rename)},
        {"set-user-data", OPERATE, ADAPTER_PAIR(user_data)},
        {"find-memory-type", OPERATE, ADAPTER_PAIR(find_type)},
        {"begin-frame", OPERATE, ADAPTER_PAIR(pool)},
        {"create-arena", OPERATE_EXPENSIVE, ADAPTER_PAIR(create_arena)},
        {"create-pool", OPERATE_EXPENSIVE, ADAPTER_PAIR(create), .driver = DRIVER_REAL},
        {"statistics", OPERATE, ADAPTER_PAIR(stats)},
        {"walk", OPERATE_ON_ALL, ADAPTER_PAIR(walk)},
        {"snapshot", OPERATE_ON_ALL, ADAPTER_PAIR(snapshot)},
        {"plan-moves", OPERATE_ON_ALL, ADAPTER_PAIR(plan), .max_bytes = 16 * MIB,
         .config.alloc_flags = VKPOOL_ALLOC_MOVABLE},
    };
    printf(
        "Each operation at three numbers of live allocations. Those that create buffers, images or\n"
        "a pool, and write and read, use the real driver. Where VMA has no such call, it is timed on:\n"
        "  slices         a buffer each            deferred-free  a list for each frame, and vmaFreeMemory\n"
        "  ring           a linear pool            begin-frame    vmaSetCurrentFrameIndex\n"
        "  statistics     vmaGetHeapBudgets        walk           vmaCalculateStatistics\n"
        "  plan-moves     one pass of %u moves     replay         driven by vkpool's trace reader\n"
        "sparse-pages allocates and frees %u pages, and flush-many takes %u ranges.\n",
        MOVES_PER_PLAN, PAGES_PER_CALL, RANGES_PER_FLUSH);
    get_real_gpu();
    ratio_summary summary = {};
    print_headings("ns per call", headings, COUNT_OF(headings));
    for (uint32_t i = 0; i < COUNT_OF(operations); i++)
        print_operation(&operations[i], measure_operation, &summary);
    print_operation(&(operation){.name = "replay"}, measure_replay, &summary);
    print_summary(&summary, "VMA's time over vkpool's");
    return get_geometric_mean(&summary);
}
