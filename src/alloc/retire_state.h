/* The state of the frees and callbacks that wait for timelines. The pool's lock guards it. */
#ifndef VKPOOL_ALLOC_RETIRE_STATE_H
#define VKPOOL_ALLOC_RETIRE_STATE_H

#include "base/sparse_array.h"
#include "sync/timeline.h"

/* With up to this many unfinished values, a deferred free on one timeline allocates no host memory. */
constexpr uint32_t VKPOOL_EMBEDDED_BATCH_COUNT = 32;

/* The deferred frees that wait for one value. */
typedef struct vkpool_free_batch {
    vkpool_retire_entry entry;
    vkpool_pending_list nodes;
    vkpool_timeline_state *timeline;
    struct vkpool_free_batch *next_unused;
} vkpool_free_batch;

/* The frees for which no entry could be allocated wait in two lists, each for the largest of its values on
 * every timeline. Only the open list grows, so the closed one completes even if frees keep arriving. */
enum {
    VKPOOL_OVERFLOW_OPEN,
    VKPOOL_OVERFLOW_CLOSED
};

typedef struct vkpool_retire_state {
    vkpool_sparse_array use_records;                  /* by node index: see use.h */
    VkDeviceSize deferred_bytes[VK_MAX_MEMORY_HEAPS]; /* of the nodes that wait for a timeline */
    uint64_t deferred_count;
    vkpool_pending_list overflow_lists[2];
    struct vkpool_waiter *first_due_callback, *last_due_callback;
    bool is_running_callbacks;
    uint32_t abandoned_arena_count; /* of destroyed arenas that still have pending nodes */
    uint32_t embedded_batch_count;  /* of embedded_batches that have ever been used */
    vkpool_free_batch *unused_batches;
    vkpool_free_batch embedded_batches[VKPOOL_EMBEDDED_BATCH_COUNT];
} vkpool_retire_state;

#endif
