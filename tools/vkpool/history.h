/* The data of an HTML report: the memory maps of one or two runs at a series of steps. Each span is stored
 * once, with the range of steps in which it exists. The size is bounded for any input: an oversized history
 * drops every second step, and adjacent small spans are merged in a pool with too many allocations. */
#ifndef TOOL_HISTORY_H
#define TOOL_HISTORY_H

#include "command.h"

#include "vkpool/stats.h"

constexpr uint32_t HISTORY_MAX_RUNS = 2;
constexpr uint32_t HISTORY_MAX_STEPS = 4096;
constexpr uint32_t HISTORY_MAX_POINTS = 1024;
constexpr uint32_t HISTORY_OPEN_END = UINT32_MAX;

/* The values must match those in html/data.js. */
typedef enum history_span_type {
    HISTORY_SPAN_HOLE,
    HISTORY_SPAN_BUFFER,
    HISTORY_SPAN_IMAGE,
    HISTORY_SPAN_UNKNOWN,
    HISTORY_SPAN_PENDING,
    HISTORY_SPAN_SPILLED,
    HISTORY_SPAN_MERGED
} history_span_type;

/* The half-open range of steps [first, end). `end` is HISTORY_OPEN_END while the span or block exists. */
typedef struct history_step_range {
    uint32_t first, end;
} history_step_range;

typedef struct history_span {
    uint64_t offset, size, id; /* for a merged span, `id` is its live bytes */
    char *name;
    history_step_range step_range;
    history_span_type type;
} history_span;

typedef struct history_span_array {
    history_span *items;
    size_t count, capacity;
} history_span_array;

typedef struct history_block {
    uint64_t serial, size;
    uint32_t type;
    bool dedicated, slices;
    char *arena; /* the arena's name, or nullptr outside an arena */
    history_step_range step_range;
    uint32_t last_seen;
    history_span_array active_spans, ended_spans; /* active_spans is sorted by offset */
} history_block;

typedef struct history_run {
    char name[64];
    char summary[MESSAGE_BYTES];       /* one line of totals */
    char error_message[MESSAGE_BYTES]; /* the cause of an allocation failure, or "" */
    history_block *blocks;
    size_t block_count, block_capacity, sorted_count;
} history_run;

typedef struct history_step {
    uint64_t event, frame;
    bool failure; /* a request failed at this event, so the step is never dropped */
    struct {
        uint64_t usage_bytes, budget_bytes;
    } heaps[HISTORY_MAX_RUNS][VK_MAX_MEMORY_HEAPS];
} history_step;

/* The peak held and live bytes since the previous point. */
typedef struct history_point {
    uint64_t event, frame;
    uint64_t held_bytes[HISTORY_MAX_RUNS], live_bytes[HISTORY_MAX_RUNS];
} history_point;

typedef struct memory_history {
    const char *title;
    sim_layout layout; /* its name, heaps and types */
    uint32_t run_count, step_count, point_count;
    uint64_t stride;          /* minimum number of events between steps; grows when steps are dropped */
    uint64_t point_stride;    /* the same for points */
    uint64_t estimated_bytes; /* the approximate size of its spans and blocks in the report */
    history_run runs[HISTORY_MAX_RUNS];
    history_step steps[HISTORY_MAX_STEPS];
    history_point points[HISTORY_MAX_POINTS];

    /* The walk in progress: */
    history_run *run;
    history_block *block;
    history_span_array visited_spans;
    size_t cursor; /* index into block->active_spans */
    uint64_t merge_threshold;
    history_span merged_span;
} memory_history;

memory_history *history_create(const char *title, const sim_layout *layout, uint32_t run_count);
void history_destroy(memory_history *history);

/* Between these two calls, the caller walks each run once and fills in the step's `heaps`. */
history_step *history_begin_step(memory_history *history, uint64_t event, uint64_t frame, bool failure);
void history_end_step(memory_history *history);
/* Returns a visitor that records the run's blocks and spans. It copies all that it retains. */
vkpool_visitor history_begin_walk(memory_history *history, uint32_t run_index, uint64_t held_bytes,
                                  uint64_t allocation_count);
void history_end_walk(memory_history *history);

void history_add_point(memory_history *history, history_point point);

#endif
