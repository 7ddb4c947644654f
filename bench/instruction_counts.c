/* Runs one common path in a steady state, so that callgrind can count its instructions: see
 * instruction_counts.cmake. */
#include "comparison.h"

#include <vkpool/options.h>

constexpr uint32_t LIVE_COUNT = 1000;
constexpr uint32_t REPLACEMENTS = 10000;

/* Callgrind finds this function by its name, and reports only what runs inside it. */
[[gnu::noinline]] void run_counted_events(session *s, const event *events, size_t count);

void run_counted_events(session *s, const event *events, size_t count)
{
    session_run_events(s, events, count);
}

typedef enum count_pattern {
    REPLACE_RANDOM, /* free a random one of LIVE_COUNT allocations, and allocate a random size */
    REPEAT_ONE,     /* allocate and free one size, above LIVE_COUNT allocations that stay live */
    RING_FRAMES
} count_pattern;

typedef struct count_path {
    const char *name;
    count_pattern pattern;
    candidate candidate;
    bool creates_images;
} count_path;

static const count_path paths[] = {
    {"alloc", REPEAT_ONE, {.adapter = &adapter_vkpool_pool}},
    {"buffer", REPEAT_ONE, {.adapter = &adapter_vkpool_resources, .driver = DRIVER_STUB}},
    {"image", REPEAT_ONE, {.adapter = &adapter_vkpool_resources, .driver = DRIVER_STUB}, true},
    {"alloc-user-data", REPEAT_ONE, {.adapter = &adapter_vkpool_pool, .config.sets_user_data = true}},
    {"buffer-user-data",
     REPEAT_ONE,
     {.adapter = &adapter_vkpool_resources, .driver = DRIVER_STUB, .config.sets_user_data = true}},
    {"image-user-data",
     REPEAT_ONE,
     {.adapter = &adapter_vkpool_resources, .driver = DRIVER_STUB, .config.sets_user_data = true},
     true},
    {"alloc-movable",
     REPEAT_ONE,
     {.adapter = &adapter_vkpool_pool, .config.alloc_flags = VKPOOL_ALLOC_MOVABLE}},
    {"buffer-movable",
     REPEAT_ONE,
     {.adapter = &adapter_vkpool_resources,
      .driver = DRIVER_STUB,
      .config.alloc_flags = VKPOOL_ALLOC_MOVABLE}},
    {"image-movable",
     REPEAT_ONE,
     {.adapter = &adapter_vkpool_resources,
      .driver = DRIVER_STUB,
      .config.alloc_flags = VKPOOL_ALLOC_MOVABLE},
     true},
    {"alloc-random", REPLACE_RANDOM, {.adapter = &adapter_vkpool_pool}},
    {"buffer-random", REPLACE_RANDOM, {.adapter = &adapter_vkpool_resources, .driver = DRIVER_STUB}},
    {"image-random", REPLACE_RANDOM, {.adapter = &adapter_vkpool_resources, .driver = DRIVER_STUB}, true},
    {"best-fit", REPLACE_RANDOM, {.adapter = &adapter_vkpool_ranges}},
    {"first-fit", REPLACE_RANDOM, {.adapter = &adapter_vkpool_ranges, .config.fit = VKPOOL_FIT_FIRST}},
    {"slices", REPLACE_RANDOM, {.adapter = &adapter_vkpool_slices}},
    {"ring", RING_FRAMES, {.adapter = &adapter_vkpool_ring}},
};

static const count_path *find_path(const char *name)
{
    for (uint32_t i = 0; i < COUNT_OF(paths); i++)
        if (strcmp(paths[i].name, name) == 0)
            return &paths[i];
    die("PATH (\"%s\") is not one of those in bench/instruction_limits.txt", name);
}

static workload make_count_workload(const count_path *path)
{
    request_mix mix = {256, 16 * KIB, 4, 8,
                       .kind = path->creates_images ? VKPOOL_KIND_OPTIMAL : VKPOOL_KIND_LINEAR};
    workload w = workload_create("count");
    if (path->pattern == RING_FRAMES) {
        add_ring_frames(&w, 4 * REPLACEMENTS / LIVE_COUNT, LIVE_COUNT, &mix);
    } else if (path->pattern == REPLACE_RANDOM) {
        add_fill(&w, LIVE_COUNT, &mix);
        add_replacements(&w, LIVE_COUNT, 2 * REPLACEMENTS, &mix);
    } else {
        mix = (request_mix){4 * KIB, 4 * KIB, 8, 8, .kind = mix.kind};
        add_fill(&w, LIVE_COUNT, &mix);
        for (uint32_t i = 0; i < 2 * REPLACEMENTS; i++) {
            add_random_alloc(&w, LIVE_COUNT, &mix);
            add_free(&w, LIVE_COUNT);
        }
    }
    add_drain(&w);
    return w;
}

double bench_count(void)
{
    const count_path *path = find_path(options.argument);
    workload w = make_count_workload(path);

    /* The first half is a warm-up. */
    size_t start = w.drain_start - 2 * (size_t)REPLACEMENTS;
    size_t allocation_count = 0;
    for (size_t i = start; i < w.drain_start; i++)
        allocation_count += w.events[i].op == EVENT_ALLOC;

    session s;
    session_open(&s, &path->candidate, &w);
    session_run_events(&s, w.events, start);
    run_counted_events(&s, w.events + start, w.drain_start - start);
    session_run_events(&s, w.events + w.drain_start, w.count - w.drain_start);
    session_close(&s);
    workload_destroy(&w);
    printf("The figure is the number of allocations in run_counted_events.\n");
    return (double)allocation_count;
}
