/* The standard workloads: random replacements, stack, queue and level-load orders, and traces of real
 * programs. */
#include "workload.h"

#include <errno.h>

constexpr uint32_t RUN_CALLS = 200000; /* a few milliseconds on the fastest adapter */

/* A level's assets load in batches, each through a staging buffer that is freed a frame later. */
constexpr uint32_t LEVEL_BATCH = 32;
constexpr uint32_t LEVEL_PLAY_FRAMES = 200;
constexpr uint32_t LEVEL_SCRATCH = 8;
constexpr uint32_t LEVEL_SURVIVAL_PERCENT = 10;

const char *const trace_names[TRACE_COUNT] = {"supertuxkart-gp1", "warzone-skirmish", "openarena-maps",
                                              "mpv-playlist"};

static workload make_stack_workload(const char *name, uint32_t max_depth, const request_mix *mix)
{
    workload w = workload_create(name);
    uint32_t depth = 0;
    while (w.calls < scale_count(RUN_CALLS)) {
        /* Run lengths are log-uniform: mostly short, occasionally deep. */
        uint32_t run = (uint32_t)next_random_log_uniform(&w.random, 1, scale_count(max_depth));
        bool push = next_random_below(&w.random, scale_count(max_depth)) >= depth;
        for (; push && run && depth < max_depth; run--)
            add_random_alloc(&w, depth++, mix);
        for (; !push && run && depth; run--)
            add_free(&w, --depth);
    }
    w.drain_start = w.count;
    while (depth)
        add_free(&w, --depth);
    return w;
}

static workload make_queue_workload(const char *name, uint32_t live, const request_mix *mix)
{
    workload w = workload_create(name);
    live = scale_count(live);
    add_fill(&w, live, mix);
    while (w.calls < scale_count(RUN_CALLS)) {
        for (uint32_t slot = 0; slot < live; slot++) {
            add_free(&w, slot);
            add_random_alloc(&w, slot, mix);
        }
    }
    add_drain(&w);
    return w;
}

static void end_level_frame(workload *w, uint32_t first_short_lived, uint32_t count)
{
    add_other(w, 0);
    for (uint32_t i = 0; i < count; i++)
        add_free(w, first_short_lived + i);
}

static workload make_level_workload(const char *name, uint32_t max_assets, const request_mix *mix)
{
    static const request_mix scratch = {
        256, 64 * KIB, 8, 8, false, VKPOOL_KIND_LINEAR, VKPOOL_ACCESS_DYNAMIC};
    workload w = workload_create(name);
    max_assets = scale_count(max_assets);
    while (w.calls < scale_count(RUN_CALLS)) {
        uint32_t assets = max_assets / 2 + next_random_below(&w.random, max_assets / 2 + 1);
        uint32_t staged = 0;
        for (uint32_t slot = 0; slot < assets; slot++) {
            if (is_live(&w, slot))
                continue;
            add_random_alloc(&w, slot, mix);
            event staging = w.live[slot];
            staging.kind = VKPOOL_KIND_LINEAR;
            staging.access = VKPOOL_ACCESS_UPLOAD;
            add_alloc(&w, max_assets + staged++, staging);
            if (staged == LEVEL_BATCH) {
                end_level_frame(&w, max_assets, staged);
                staged = 0;
            }
        }
        end_level_frame(&w, max_assets, staged);

        for (uint32_t frame = 0; frame < LEVEL_PLAY_FRAMES; frame++) {
            for (uint32_t i = 0; i < LEVEL_SCRATCH; i++)
                add_random_alloc(&w, max_assets + i, &scratch);
            end_level_frame(&w, max_assets, LEVEL_SCRATCH);
        }
        for (uint32_t slot = 0; slot < max_assets; slot++)
            if (is_live(&w, slot) && next_random_below(&w.random, 100) >= LEVEL_SURVIVAL_PERCENT)
                add_free(&w, slot);
    }
    add_drain(&w);
    return w;
}

workload load_trace_workload(const char *name)
{
    char path[sizeof BENCH_DATA + 2 * (size_t)NAME_BYTES];
    snprintf(path, sizeof path, "%s/%s.trace", BENCH_DATA, name);
    FILE *file = fopen(path, "rb");
    if (!file) {
        /* A binary that was copied to another machine finds the traces from the repository's root. */
        char relative_path[2 * NAME_BYTES];
        snprintf(relative_path, sizeof relative_path, "bench/data/%s.trace", name);
        file = fopen(relative_path, "rb");
    }
    trace_reader *reader = file ? trace_open(file, path) : nullptr;
    if (!reader)
        die("%s: %s", path, strerror(errno));

    workload w = workload_create(name);
    w.is_trace = true;
    trace_event read;
    trace_status status;
    while ((status = trace_next(reader, &read)) == TRACE_EVENT) {
        if (read.op == TRACE_ALLOC)
            add_alloc(&w, read.slot, convert_trace_event(&read));
        else if (read.op == TRACE_FREE)
            add_free(&w, read.slot);
        else
            add_other(&w, 0);
    }
    if (status != TRACE_END)
        die("%s", trace_get_error(reader));
    trace_close(reader);
    fclose(file);
    add_drain(&w);
    return w;
}

event convert_trace_event(const trace_event *read)
{
    if (read->op != TRACE_ALLOC)
        return (event){.slot = read->slot, .op = EVENT_FREE};
    if (read->request.size > UINT32_MAX || read->request.access > VKPOOL_ACCESS_READBACK)
        die("a benchmark trace needs sizes below 4 GiB, and accesses up to VKPOOL_ACCESS_READBACK");
    return (event){.slot = read->slot,
                   .size = (uint32_t)read->request.size,
                   .op = EVENT_ALLOC,
                   .kind = (uint8_t)read->request.kind,
                   .access = (uint8_t)read->request.access,
                   .alignment_log2 = (uint8_t)__builtin_ctzll(read->request.alignment)};
}

/* Removes the frames and repeats the rest up to RUN_CALLS calls. A trace has up to ten frames per
 * allocation, which would dominate the time. Destroys `source`. */
static workload convert_for_speed(workload *source)
{
    workload w = workload_create(source->name);
    w.is_trace = source->is_trace;
    do {
        for (size_t i = 0; i < source->count; i++)
            if (source->events[i].op != EVENT_OTHER)
                add_copy(&w, &source->events[i], source->events[i].slot);
    } while (w.calls < scale_count(RUN_CALLS));
    w.drain_start = w.count - (source->count - source->drain_start);
    workload_destroy(source);
    return w;
}

typedef struct workload_spec {
    const char *name;
    workload (*make)(const char *name, uint32_t live, const request_mix *mix);
    uint32_t live;
    request_mix mix;
} workload_spec;

/* Drivers mostly report sizes that are multiples of their alignment. In an "odd" workload they are not. */
static const workload_spec specs[] = {
    {"random-100", make_replacement_workload, 100, {256, 64 * KIB, 4, 8, .odd = false}},
    {"random-100-odd", make_replacement_workload, 100, {256, 64 * KIB, 4, 8, .odd = true}},
    {"random-10k", make_replacement_workload, 10000, {256, 64 * KIB, 4, 8, .odd = false}},
    {"random-10k-odd", make_replacement_workload, 10000, {256, 64 * KIB, 4, 8, .odd = true}},
    {"random-200k", make_replacement_workload, 200000, {256, 16 * KIB, 4, 8, .odd = false}},
    {"random-200k-odd", make_replacement_workload, 200000, {256, 16 * KIB, 4, 8, .odd = true}},
    {"random-large", make_replacement_workload, 2000, {KIB, 8 * MIB, 8, 16, .odd = false}},
    {"random-large-odd", make_replacement_workload, 2000, {KIB, 8 * MIB, 8, 16, .odd = true}},
    {"stack", make_stack_workload, 10000, {256, 64 * KIB, 4, 8, .odd = false}},
    {"queue", make_queue_workload, 10000, {256, 64 * KIB, 4, 8, .odd = false}},
    {"level-load", make_level_workload, 3000, {KIB, 2 * MIB, 8, 12, .odd = false}},
};

workload_set make_standard_workloads(workload_use use)
{
    workload_set set = {};
    for (uint32_t i = 0; i < COUNT_OF(specs); i++) {
        workload_spec spec = specs[i];
        if (!is_selected(spec.name))
            continue;
        random_state random = seed_random(spec.name);
        spec.live = vary_value(&random, spec.live);
        spec.mix.min_bytes = vary_value(&random, spec.mix.min_bytes);
        spec.mix.max_bytes = vary_value(&random, spec.mix.max_bytes);
        set.items[set.count++] = spec.make(spec.name, spec.live, &spec.mix);
    }
    for (uint32_t i = 0; i < TRACE_COUNT; i++)
        if (is_selected(trace_names[i]))
            set.items[set.count++] = load_trace_workload(trace_names[i]);
    for (size_t i = 0; i < set.count && use == FOR_SPEED; i++)
        set.items[i] = convert_for_speed(&set.items[i]);
    return set;
}

void workload_set_destroy(workload_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        workload_destroy(&set->items[i]);
}
