/* Replays a trace's events through the library on a simulated device. Memory usage is proportional to the
 * number of live allocations. A replay is not thread-safe. Several replays may share one reader's events. */
#ifndef VKPOOL_REPLAY_H
#define VKPOOL_REPLAY_H

#include "sim.h"
#include "trace.h"

#include "vkpool/stats.h"

constexpr size_t REPLAY_MESSAGE_BYTES = 512;

/* A zeroed field selects the recorded value, or the default if there is none. */
typedef struct replay_options {
    /* Replaces the recorded device. The trace's memory types, caps, budgets and driver failures are then
     * ignored. */
    const sim_layout *layout;
    /* Replaces the device's costs. If the device has none, the default is SIM_MODEL_PER_CALL. */
    const sim_cost_model *cost_model;
    vkpool_fit fit;
    vkpool_merge merge;
    uint32_t merge_threshold;
    VkDeviceSize min_block_bytes, max_block_bytes;
} replay_options;

/* Running totals that supplement the pool's statistics. */
typedef struct replay_totals {
    uint64_t frames, requests;
    uint64_t failures, spills; /* among the requests */
    uint64_t held_bytes;
    uint64_t live_bytes, peak_live_bytes; /* requested sizes, without rounding */
    double waste_sum;                     /* of held_bytes - live_bytes, after each request */
    double fragmentation_sum;             /* of the pool's fragmentation, over `samples` samples */
    uint64_t samples;
    uint64_t compared, differing; /* requests with a recorded result, and those whose result differs */
    char first_failure[REPLAY_MESSAGE_BYTES]; /* the library's log message, or "" */
} replay_totals;

/* The time that the driver's memory calls and budget queries would have taken. */
typedef struct replay_driver_time {
    const sim_cost_model *model; /* nullptr if the costs are the device's own */
    uint64_t total_ns;
    /* The frame with the most driver time. Calls before the first frame belong to none, so both are 0 for a
     * trace without frames. */
    uint64_t worst_frame_ns, worst_frame;
} replay_driver_time;

typedef struct replay replay;

/* On failure, returns nullptr and writes a message to `error`, which has REPLAY_MESSAGE_BYTES bytes. `setup`
 * and `options` are not retained. */
replay *replay_create(const trace_setup *setup, const replay_options *options, char *error);
/* nullptr is ignored. */
void replay_destroy(replay *run);

/* Out of device memory is counted in the totals and returns true. Returns false if the library rejects the
 * event as invalid usage or host memory is exhausted; the replay must then stop, and replay_get_error has the
 * message. */
bool replay_apply(replay *run, const trace_event *event);
const char *replay_get_error(const replay *run);

/* The totals are updated in place, and valid until replay_destroy. */
const replay_totals *replay_get_totals(const replay *run);
replay_driver_time replay_get_driver_time(const replay *run);
/* The pointer is valid until the next replay_apply. */
vkpool *replay_get_pool(const replay *run);
const sim_layout *replay_get_layout(const replay *run);

/* device.c */

/* Returns the device that the trace describes, or the default layout. */
sim_layout replay_get_recorded_layout(const trace_setup *setup);
/* Returns the mask of the memory types that support `resource_class`, such as SIM_BUFFERS. */
uint32_t replay_get_type_bits(const sim_layout *layout, uint32_t resource_class);
/* Returns a vkpool_desc with the handles of `sim`. */
vkpool_desc replay_make_pool_desc(const sim_device *sim);

#endif
