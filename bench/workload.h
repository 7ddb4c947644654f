/* A workload is a list of events. It is generated before timing starts, and is the same for every adapter. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include "bench.h"
#include "trace.h"

typedef struct workload {
    char name[NAME_BYTES];
    bool is_trace;
    bool omits_frame_calls;       /* EVENT_OTHER ends a step, which the allocator is not told about */
    bool images_prefer_dedicated; /* as the simulated device reports */
    uint32_t warm_up_frames;
    event *events;
    size_t count, capacity;
    size_t calls;       /* allocations and frees */
    size_t drain_start; /* index of the first of the final frees */
    event *live;        /* each slot's allocation; its size is 0 while it has none */
    uint32_t slot_count, slot_capacity, largest_bytes;
    uint64_t live_bytes, peak_bytes;
    random_state random;
} workload;

/* Sizes and alignments are log-uniform. */
typedef struct request_mix {
    uint32_t min_bytes, max_bytes;
    uint8_t min_alignment_log2, max_alignment_log2;
    bool odd;         /* sizes are not rounded up to their alignment */
    vkpool_kind kind; /* VKPOOL_KIND_UNKNOWN: half buffers, half images */
    vkpool_access access;
} request_mix;

workload workload_create(const char *name);
void workload_destroy(workload *w);

/* Returns `value`, or with a nonzero --seed 0.7 to 1.4 times it, so that no result depends on round counts
 * and sizes. */
uint32_t vary_value(random_state *random, uint32_t value);
event make_random_request(random_state *random, const request_mix *mix);
void add_alloc(workload *w, uint32_t slot, event request);
void add_random_alloc(workload *w, uint32_t slot, const request_mix *mix);
void add_free(workload *w, uint32_t slot);
void add_other(workload *w, uint32_t slot);
/* Appends an event without tracking its slot, as rings and uploads need. */
void append_event(workload *w, event e);
/* Appends a copy of another workload's event, with its slot replaced by `slot`. */
void add_copy(workload *w, const event *e, uint32_t slot);
bool is_live(const workload *w, uint32_t slot);

/* add_fill allocates slots 0 to `live` - 1. add_replacements frees and reallocates a random one of them
 * `count` times. add_drain frees every live slot. */
void add_fill(workload *w, uint32_t live, const request_mix *mix);
void add_replacements(workload *w, uint32_t live, uint32_t count, const request_mix *mix);
void add_drain(workload *w);

/* A fill, replacements and a drain. */
workload make_replacement_workload(const char *name, uint32_t live, const request_mix *mix);
/* Appends frames of `per_frame` slices with no free events. peak_bytes covers the frames in flight. */
void add_ring_frames(workload *w, uint32_t frames, uint32_t per_frame, const request_mix *mix);

constexpr uint32_t MAX_WORKLOADS = 24;

typedef struct workload_set {
    workload items[MAX_WORKLOADS];
    size_t count;
} workload_set;

typedef enum workload_use {
    FOR_SPEED, /* only allocations and frees; a short trace is repeated */
    FOR_WASTE  /* with frames, and each trace once */
} workload_use;

/* Returns the random workloads and the traces that --only selects. */
workload_set make_standard_workloads(workload_use use);
/* Returns the long runs that --only selects. */
workload_set make_long_workloads(void);
void workload_set_destroy(workload_set *set);

constexpr uint32_t TRACE_COUNT = 4;
extern const char *const trace_names[TRACE_COUNT];
/* Returns one repetition of the trace, including its frames. */
workload load_trace_workload(const char *name);
/* `read` is an allocation or a free. */
event convert_trace_event(const trace_event *read);

#endif
