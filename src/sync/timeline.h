/* A pool's timelines: counters of GPU progress, each with a retire queue. The pool's lock guards them, except
 * that a timeline's three values may be read without it. */
#ifndef VKPOOL_SYNC_TIMELINE_H
#define VKPOOL_SYNC_TIMELINE_H

#include "base/log.h"
#include "range/node_table.h"
#include "sync/retire_queue.h"
#include "vkpool/timeline.h"

#include <stdatomic.h>

constexpr unsigned VKPOOL_BATCH_CACHE_BITS = 3;

/* What has happened on a timeline since its completed value last increased. */
typedef struct vkpool_stall_counters {
    uint64_t advance_count, free_count;
    VkDeviceSize freed_bytes;
    uint64_t first_tick;         /* the pool's tick at the first of those frees */
    uint64_t interleaved_count;  /* of frees that followed an allocation */
    uint32_t last_request_count; /* the pool's at the last free */
} vkpool_stall_counters;

/* Its memory is kept until the pool is destroyed, and is reused for a timeline with another id. */
typedef struct vkpool_timeline_state {
    /* Both are 0 until the timeline starts, and never decrease. A semaphore can reach or pass `current`. */
    _Atomic uint64_t current, completed;
    _Atomic uint64_t open_value; /* `current` while it exceeds `completed`, otherwise 0 */
    /* Rings read the values in every call, so they do not share a cache line with the queue. */
    char padding[VKPOOL_CACHE_LINE];

    vkpool_timeline handle; /* once it is destroyed, an id that no lookup accepts */
    VkSemaphore semaphore;
    char *name;
    bool is_assigned; /* it exists, or is being destroyed */
    bool is_private;  /* it belongs to an own_clock transfer */
    bool has_logged_stall;
    uint32_t user_count; /* of the rings, transfers and defragmentation calls that use it */
    uint32_t poll_count; /* of the threads that are querying its semaphore */

    vkpool_retire_queue queue;
    uint64_t max_awaited_value; /* of any entry, point or use so far */
    /* Batches in `queue`, by a hash of their value. */
    struct vkpool_free_batch *batch_cache[1 << VKPOOL_BATCH_CACHE_BITS];
    uint64_t overflow_values[2]; /* what each of the pool's overflow lists waits for */

    uint64_t progress_frame; /* the pool's current frame when `completed` last increased */
    uint32_t advance_epoch;  /* the table's epoch when `current` last increased */
    vkpool_stall_counters stall;
} vkpool_timeline_state;

typedef struct vkpool_timeline_table {
    vkpool_timeline_state frames;
    vkpool_timeline_state **created; /* by the index in a timeline's id */
    uint32_t count, capacity;
    uint32_t last_serial;
    uint32_t semaphore_count;
    uint32_t epoch;               /* how often the current value of a timeline has increased, modulo 2^32 */
    uint64_t progress_tick_count; /* of ticks that progress on a timeline caused before the first frame */
} vkpool_timeline_table;

VKPOOL_INLINE uint64_t vkpool_get_current_value(const vkpool_timeline_state *timeline)
{
    return atomic_load_explicit(&timeline->current, memory_order_acquire);
}

VKPOOL_INLINE uint64_t vkpool_get_completed_value(const vkpool_timeline_state *timeline)
{
    return atomic_load_explicit(&timeline->completed, memory_order_acquire);
}

/* The value that work can be recorded for, or 0 if there is none. */
VKPOOL_INLINE uint64_t vkpool_get_open_value(const vkpool_timeline_state *timeline)
{
    return atomic_load_explicit(&timeline->open_value, memory_order_acquire);
}

/* Index 0 is the frame counter, and the last index is table->count. The state may be unassigned. */
static inline vkpool_timeline_state *vkpool_get_timeline_at(vkpool_timeline_table *table, uint32_t index)
{
    assert(index <= table->count);
    return index ? table->created[index - 1] : &table->frames;
}

/* Returns nullptr if `handle` is invalid. `nodes` supplies the pool's encoding of ids. */
vkpool_timeline_state *vkpool_find_timeline(vkpool_timeline_table *table, const vkpool_node_table *nodes,
                                            vkpool_timeline handle);

/* Returns nullptr if host memory is exhausted. */
VKPOOL_COLD vkpool_timeline_state *vkpool_add_timeline(vkpool_timeline_table *table,
                                                       const vkpool_node_table *nodes,
                                                       const vkpool_timeline_desc *desc);

/* The two steps of a destruction: the first invalidates the id, and the second requires an empty queue. */
VKPOOL_COLD void vkpool_invalidate_timeline(vkpool_timeline_table *table, vkpool_timeline_state *timeline);
VKPOOL_COLD void vkpool_remove_timeline(const vkpool_host_allocator *host, vkpool_timeline_state *timeline);

VKPOOL_COLD void vkpool_timeline_table_destroy(vkpool_timeline_table *table,
                                               const vkpool_host_allocator *host);

/* Raises each value that is below its argument. Returns whether the completed value increased. */
bool vkpool_raise_timeline_values(vkpool_timeline_table *table, vkpool_timeline_state *timeline,
                                  uint64_t current, uint64_t completed);

/* Rejects arguments that break the rules of vkpool_begin_frame or vkpool_advance_timeline. `are_frames`
 * selects the parameter names of the former. */
VkResult vkpool_check_timeline_values(const vkpool_call *call, const vkpool_timeline_state *timeline,
                                      uint64_t value, uint64_t completed, bool are_frames);

/* Logs why the timeline has no open value. Needs no lock. */
VKPOOL_COLD VkResult vkpool_reject_closed_timeline(const vkpool_call *call,
                                                   const vkpool_timeline_state *timeline);

#endif
