/* Runs an adapter on a device, and compares the times of several adapters. */
#ifndef BENCH_COMPARISON_H
#define BENCH_COMPARISON_H

#include "adapters.h"
#include "common/gpu.h"
#include "sim.h"
#include "workload.h"

typedef enum driver_kind {
    /* The simulated device in bookkeeping mode. Its bufferImageGranularity is 1: with a larger one,
     * vmaAllocateMemory, which does not know the resource kind, can be many times slower. */
    DRIVER_SIMULATED,
    DRIVER_SIMULATED_GRANULAR,     /* a layout with a granularity of 1,024 */
    DRIVER_SIMULATED_NON_COHERENT, /* non-coherent cached memory */
    DRIVER_STUB,                   /* DRIVER_SIMULATED with the resource functions of stub_driver.h */
    DRIVER_REAL
} driver_kind;

typedef struct candidate {
    const char *heading;
    const adapter *adapter; /* nullptr skips the candidate */
    driver_kind driver;
    adapter_config config;  /* session_open sets `device` and `span_bytes` */
    uint32_t max_slots;     /* if nonzero: run one round, and skip workloads with more slots */
    const sim_costs *costs; /* of the simulated device; nullptr makes its calls free */
    bool has_worker;        /* for measure_footprint, with a vkpool adapter: see paced_worker.h */
} candidate;

/* An open adapter with its own simulated device, or on the shared real one. It must not be copied. */
typedef struct session {
    const adapter *adapter;
    adapter_config config;
    sim_device *sim;
    const event *requirements_override; /* if set, the memory requirements that the device reports */
    bool images_prefer_dedicated;
    void *state, *handles;
} session;

void session_open(session *s, const candidate *subject, const workload *w);
/* Exits with an error if the adapter exceeded a device limit or leaked a Vulkan object. */
void session_close(session *s);

/* Allocates a table for `slot_count` handles and touches its pages. */
void *create_handle_table(const adapter *subject, uint32_t slot_count);

static inline void session_run_events(session *s, const event *events, size_t count)
{
    s->adapter->run_events(s->state, s->handles, events, count);
}

/* Returns the total time of the events in nanoseconds. */
double session_time_events(session *s, const event *events, size_t count);

/* The first call of either opens the real device, and prints its name. Later calls ignore `desc`. */
const gpu_context *open_real_gpu(const gpu_desc *desc);
const gpu_context *get_real_gpu(void);
void close_real_gpu(void);
bench_device get_real_device(void);

constexpr uint32_t MAX_CANDIDATES = 6;
constexpr uint32_t MAX_ROUNDS = 7;

/* Candidate 0 is the one under test, and candidate 1 its baseline. */
typedef struct comparison_result {
    double ns[MAX_CANDIDATES]; /* medians; NAN for a candidate that did not run */
    double ratio;              /* the median over the rounds of candidate 1's time over candidate 0's */
    double limit_ratio;        /* likewise, of candidate 1's time over candidate 2's */
} comparison_result;

/* Returns one candidate's nanoseconds per call in one round, or NAN to skip it. */
typedef double (*round_fn)(void *context, size_t candidate_index, unsigned round);

static inline unsigned get_round_count(unsigned rounds)
{
    if (options.quick)
        return 1;
    if (options.round_count && options.round_count < rounds)
        return options.round_count;
    return rounds;
}

/* Runs the candidates alternately, in an order that is reversed each round. */
comparison_result run_comparison(size_t candidate_count, unsigned rounds, round_fn run, void *context);

/* Returns nanoseconds per call for a whole workload on a new allocator, including its growth and the final
 * frees. */
double time_workload(const candidate *subject, const workload *w);

/* A table of such runs, with the ratio after the first two columns. */
typedef struct speed_table {
    const candidate *candidates;
    size_t candidate_count;
    unsigned rounds;                                     /* 0 is MAX_ROUNDS */
    double (*time)(const candidate *, const workload *); /* nullptr is time_workload */
    bool has_limit; /* candidate 2 is a lower bound on the time; adds a column for limit_ratio */
    ratio_summary summary, limit_summary;
} speed_table;

void speed_table_start(const speed_table *table, const char *label);
comparison_result speed_table_add_row(speed_table *table, const workload *w);
/* Prints the summary and returns its geometric mean. */
double speed_table_finish(const speed_table *table);

#endif
