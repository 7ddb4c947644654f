/* A long run with a server's mix of lifetimes, to detect growth in memory use or time per call. */
#include "comparison.h"

constexpr uint32_t OPERATIONS = 100000000;
constexpr uint32_t PERIODS = 10;
constexpr uint32_t WAVES_PER_PERIOD = 5;
constexpr uint32_t FRAME_OPERATIONS = 2000;
constexpr uint32_t CHUNK_FRAMES = 10; /* generated together, then timed together */

/* An operation picks a class with probability per_thousand / 1000 and replaces a random slot of it, so a
 * lifetime is about slots / probability operations. The load is a triangle wave, which leaves up to half
 * of the slots empty in a class with follows_load. */
static const struct {
    uint32_t per_thousand, slots;
    bool follows_load;
    request_mix mix;
} classes[] = {
    {900, 2000, true, {256, 64 * KIB, 4, 8, .odd = true}},    /* requests */
    {89, 4000, true, {4 * KIB, MIB, 8, 12, .odd = false}},    /* sessions */
    {10, 50000, false, {256, 256 * KIB, 4, 8, .odd = false}}, /* caches */
    {1, 64, true, {MIB, 32 * MIB, 16, 16, .odd = false}},     /* models */
};

static void add_operation(workload *w, double load)
{
    uint32_t random_value = next_random_below(&w->random, 1000);
    uint32_t class_index = 0;
    uint32_t first_slot = 0;
    for (; class_index + 1 < COUNT_OF(classes) && random_value >= classes[class_index].per_thousand;
         class_index++) {
        random_value -= classes[class_index].per_thousand;
        first_slot += classes[class_index].slots;
    }
    uint32_t index = next_random_below(&w->random, classes[class_index].slots);
    if (is_live(w, first_slot + index))
        add_free(w, first_slot + index);
    if (!classes[class_index].follows_load || index < load * classes[class_index].slots)
        add_random_alloc(w, first_slot + index, &classes[class_index].mix);
}

enum {
    HELD_OVER_LIVE,
    HOST_MIB,
    NS_PER_CALL,
    METRIC_COUNT
};

static void run_period(session *s, sim_host *host, workload *w, double *metrics)
{
    size_t first = w->calls;
    double length = (double)scale_count(OPERATIONS) / PERIODS;
    double held = 0, live = 0, host_bytes = 0, ns = 0, chunks = 0;
    while ((double)(w->calls - first) < length) {
        w->count = 0;
        double phase = fmod((double)(w->calls - first) / length * WAVES_PER_PERIOD, 1);
        for (uint32_t frame = 0; frame < CHUNK_FRAMES; frame++) {
            for (size_t end = w->calls + FRAME_OPERATIONS; w->calls < end;)
                add_operation(w, 0.5 + fabs(phase - 0.5));
            add_other(w, 0);
        }
        ns += session_time_events(s, w->events, w->count);
        held += (double)sim_get_held_bytes(s->sim);
        live += (double)w->live_bytes;
        host_bytes += (double)sim_host_get_counters(host).live_bytes;
        chunks++;
    }
    metrics[HELD_OVER_LIVE] = held / live;
    metrics[HOST_MIB] = host_bytes / chunks / MIB;
    metrics[NS_PER_CALL] = ns / (double)(w->calls - first);
}

double bench_soak(void)
{
    static const char *const headings[METRIC_COUNT] = {"held / live", "host MiB", "ns per call"};
    printf("100 million allocations and frees of short and long lifetimes, under a load that rises and "
           "falls.\n");
    workload w = workload_create("soak");
    for (uint32_t class_index = 0; class_index < COUNT_OF(classes); class_index++)
        for (uint32_t i = 0; i < classes[class_index].slots; i++)
            add_random_alloc(&w, w.slot_count, &classes[class_index].mix);
    sim_host *host = sim_host_create();
    if (!host)
        die("out of host memory");
    session s;
    session_open(
        &s, &(candidate){.adapter = &adapter_vkpool_pool, .config.host_allocator = sim_host_callbacks(host)},
        &w);
    session_run_events(&s, w.events, w.count);

    double metrics[PERIODS][METRIC_COUNT];
    print_headings("million calls so far", headings, METRIC_COUNT);
    for (uint32_t period = 0; period < PERIODS; period++) {
        run_period(&s, host, &w, metrics[period]);
        char label[NAME_BYTES];
        snprintf(label, sizeof label, "%.1f", (double)w.calls / 1e6);
        print_label(label);
        for (uint32_t i = 0; i < METRIC_COUNT; i++)
            print_cell(metrics[period][i], i == NS_PER_CALL ? 1 : 3);
        end_row();
    }
    w.count = 0;
    add_drain(&w);
    session_run_events(&s, w.events, w.count);
    session_close(&s);
    sim_host_destroy(host);
    workload_destroy(&w);

    /* The first period is excluded: the long-lived allocations are still at their initial offsets. */
    double worst = 0;
    print_label("last three over 2nd to 4th");
    for (uint32_t i = 0; i < METRIC_COUNT; i++) {
        double early[] = {metrics[1][i], metrics[2][i], metrics[3][i]};
        double late[] = {metrics[PERIODS - 3][i], metrics[PERIODS - 2][i], metrics[PERIODS - 1][i]};
        double growth = compute_median(late, COUNT_OF(late)) / compute_median(early, COUNT_OF(early));
        print_cell(growth, 3);
        worst = fmax(worst, growth);
    }
    printf("\nThe figure is the largest of these; 1 is flat.\n");
    return worst;
}
