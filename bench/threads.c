/* Several threads on one pool, each running a workload with its own handle table. */
#include "comparison.h"

#include <sched.h>
#include <stdatomic.h>

constexpr uint32_t MANY_THREADS = 16;
constexpr uint32_t THREAD_ROUNDS = 3;

/* For frees on the other thread, the events are split into batches. In step N a thread runs its own
 * allocations of batch N and its partner's frees of batch N - LAG, so it waits only when it is LAG steps
 * ahead. */
constexpr uint32_t BATCH_EVENTS = 128;
constexpr uint32_t LAG = 2;

typedef struct worker {
    alignas(128) atomic_size_t steps_done; /* a release store publishes the handles */
    alignas(128) const session *shared;
    const workload *w;
    void *handles;
    struct worker *partner; /* if nullptr, the worker frees its own allocations */
    atomic_uint *waiting_count;
    uint64_t start_ns, end_ns;
} worker;

/* Reorders `source` into steps: allocations, then frees, then an EVENT_OTHER. A slot is reused only once
 * the other thread is guaranteed to have freed it. */
static workload make_cross_thread_workload(const workload *source)
{
    workload w = workload_create(source->name);
    uint32_t *slot_map = allocate_zeroed(source->slot_count, sizeof *slot_map);
    uint32_t *freed = allocate_zeroed(source->count, sizeof *freed); /* slots, in the order of their frees */
    size_t batches = (source->count + BATCH_EVENTS - 1) / BATCH_EVENTS;
    size_t *freed_before = allocate_zeroed(batches + LAG + 1, sizeof *freed_before); /* per batch */
    size_t freed_count = 0;
    size_t reused_count = 0;

    for (size_t step = 0; step < batches + LAG; step++) {
        size_t reusable = step >= 2 * (size_t)LAG ? freed_before[step - 2 * (size_t)LAG + 1] : 0;
        for (size_t i = step * BATCH_EVENTS; i < (step + 1) * BATCH_EVENTS && i < source->count; i++) {
            const event *e = &source->events[i];
            if (e->op == EVENT_FREE) {
                freed[freed_count++] = slot_map[e->slot];
            } else {
                slot_map[e->slot] = reused_count < reusable ? freed[reused_count++] : w.slot_count;
                add_alloc(&w, slot_map[e->slot], *e);
            }
        }
        freed_before[step + 1] = freed_count;
        if (step >= LAG)
            for (size_t i = freed_before[step - LAG]; i < freed_before[step - LAG + 1]; i++)
                add_free(&w, freed[i]);
        add_other(&w, 0);
    }
    free(slot_map);
    free(freed);
    free(freed_before);
    return w;
}

/* Returns the end index of each step's allocations and of its frees. It runs before timing starts. */
static size_t *find_steps(const workload *w, size_t *step_count)
{
    *step_count = w->count - w->calls;
    size_t *ends = allocate_zeroed(2 * *step_count, sizeof *ends);
    for (size_t step = 0, i = 0; step < *step_count; step++, i++) {
        while (w->events[i].op == EVENT_ALLOC)
            i++;
        ends[2 * step] = i;
        while (w->events[i].op == EVENT_FREE)
            i++;
        ends[2 * step + 1] = i;
    }
    return ends;
}

static void run_worker(void *argument)
{
    worker *self = argument;
    const session *s = self->shared;
    const event *events = self->w->events;
    size_t step_count = 0;
    size_t *ends = self->partner ? find_steps(self->w, &step_count) : nullptr;
    atomic_fetch_sub(self->waiting_count, 1);
    while (atomic_load(self->waiting_count))
        sched_yield();

    self->start_ns = get_time_ns();
    if (!ends)
        s->adapter->run_events(s->state, self->handles, events, self->w->count);
    for (size_t step = 0, start = 0; step < step_count; start = ends[2 * step++ + 1] + 1) {
        while (atomic_load_explicit(&self->partner->steps_done, memory_order_acquire) + LAG <= step)
            sched_yield();
        size_t middle = ends[2 * step];
        s->adapter->run_events(s->state, self->handles, events + start, middle - start);
        s->adapter->run_events(s->state, self->partner->handles, events + middle,
                               ends[2 * step + 1] - middle);
        atomic_store_explicit(&self->steps_done, step + 1, memory_order_release);
    }
    self->end_ns = get_time_ns();
    free(ends);
}

/* Returns the time from the first thread's start to the last thread's end, divided by the calls of all
 * threads. */
static double time_threads(const candidate *subject, const workload *w, unsigned count,
                           bool frees_across_threads)
{
    session s;
    session_open(&s, subject, w);
    atomic_uint waiting_count = count;
    worker workers[MANY_THREADS];
    thread *threads[MANY_THREADS];
    for (unsigned i = 0; i < count; i++)
        workers[i] = (worker){.shared = &s,
                              .w = w,
                              .handles = create_handle_table(subject->adapter, w->slot_count),
                              .partner = frees_across_threads ? &workers[i ^ 1] : nullptr,
                              .waiting_count = &waiting_count};
    for (unsigned i = 0; i < count; i++)
        threads[i] = thread_start(run_worker, &workers[i]);
    for (unsigned i = 0; i < count; i++)
        thread_join(threads[i]);

    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
    for (unsigned i = 0; i < count; i++) {
        start = workers[i].start_ns < start ? workers[i].start_ns : start;
        end = workers[i].end_ns > end ? workers[i].end_ns : end;
        free(workers[i].handles);
    }
    session_close(&s);
    return (double)(end - start) / ((double)w->calls * count);
}

static double time_two_threads(const candidate *subject, const workload *w)
{
    return time_threads(subject, w, 2, false);
}

static double time_two_threads_crossed(const candidate *subject, const workload *w)
{
    return time_threads(subject, w, 2, true);
}

static double time_many_threads(const candidate *subject, const workload *w)
{
    return time_threads(subject, w, MANY_THREADS, false);
}

double bench_threads(void)
{
    const candidate candidates[] = {
        {.heading = "vkpool", .adapter = &adapter_vkpool_pool},
        {.heading = "VMA", .adapter = VMA_OR_NULL(adapter_vma_pool)},
    };
    printf(
        "The pool benchmark from several threads on one pool: elapsed time over the calls of all threads.\n"
        "In \"crossed\" rows each thread frees the other's allocations, passed in batches.\n");
    workload_set set = make_standard_workloads(FOR_SPEED);
    speed_table table = {.candidates = candidates,
                         .candidate_count = COUNT_OF(candidates),
                         .rounds = THREAD_ROUNDS,
                         .time = time_two_threads};
    speed_table many_thread_table = table;

    speed_table_start(&table, "2 threads, ns per call");
    for (size_t i = 0; i < set.count; i++)
        speed_table_add_row(&table, &set.items[i]);
    table.time = time_two_threads_crossed;
    for (size_t i = 0; i < set.count; i++) {
        workload crossed = make_cross_thread_workload(&set.items[i]);
        snprintf(crossed.name, sizeof crossed.name, "%.32s crossed", set.items[i].name);
        speed_table_add_row(&table, &crossed);
        workload_destroy(&crossed);
    }

    many_thread_table.time = time_many_threads;
    speed_table_start(&many_thread_table, "16 threads, not in the figure");
    for (size_t i = 0; i < set.count; i++)
        if (strcmp(set.items[i].name, "random-100") == 0 || strcmp(set.items[i].name, "random-10k") == 0)
            speed_table_add_row(&many_thread_table, &set.items[i]);
    workload_set_destroy(&set);
    return speed_table_finish(&table);
}
