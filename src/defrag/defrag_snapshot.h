/* A copy of an engine's spans and ranges, with the steps that a planner derived from it. The planners read
 * only the snapshot, so they need neither the engine nor its lock.
 *
 * A step identifies its destination hole by the range that follows it: the anchor. The engine may change
 * before a step executes, so each step is validated then. No step reuses the source range of an earlier step,
 * because that range is not free until its copy has completed. */
#ifndef VKPOOL_DEFRAG_DEFRAG_SNAPSHOT_H
#define VKPOOL_DEFRAG_DEFRAG_SNAPSHOT_H

#include "range/engine.h"

typedef enum vkpool_entry_state {
    VKPOOL_ENTRY_FIXED,
    VKPOOL_ENTRY_MOVABLE,
    VKPOOL_ENTRY_PENDING_FREE, /* will be freed without being moved */
    VKPOOL_ENTRY_SPAN_END      /* terminates a span; its offset is the span's size */
} vkpool_entry_state;

/* One allocated range. The planners do not interpret the ids. */
typedef struct vkpool_range_entry {
    uint64_t offset;
    vkpool_range_request request;
    uint64_t id;
    uint64_t destination_id; /* of the range reserved for its move */
    uint32_t span_index;
    vkpool_entry_state state;
} vkpool_range_entry;

/* One span: a block of a pool, or the whole of a vkpool_ranges. The planners do not interpret block_serial
 * and block_index. */
typedef struct vkpool_span_entry {
    uint64_t size;          /* for a new span, the size that the plan requires, which may be 0 */
    uint64_t movable_size;  /* of its MOVABLE entries */
    uint64_t retained_size; /* of its MOVABLE and FIXED entries */
    uint64_t incoming_size; /* of the entries that the plan moves into it */
    uint64_t block_serial;
    uint32_t block_index;
    uint32_t first_entry, end_entry; /* end_entry is the index of its SPAN_END entry */
    bool is_drain_candidate;         /* the planner attempts to empty it */
    bool is_best_candidate;          /* it is a candidate in the best plan so far */
    bool is_drained;                 /* the plan empties it */
} vkpool_span_entry;

/* Moves entries[entry_index] to `offset` in spans[span_index]. */
typedef struct vkpool_move_step {
    uint64_t offset;
    uint32_t entry_index, span_index;
    uint32_t anchor_index; /* the entry that follows the destination hole */
    bool
        anchor_is_destination; /* the anchor is that entry's destination in an earlier step, not its source */
} vkpool_move_step;

/* Zero-initialize it, and set `host`. */
typedef struct vkpool_defrag_snapshot {
    const vkpool_host_allocator *host;
    uint64_t granularity; /* bufferImageGranularity, or 0 */
    vkpool_range_entry *entries;
    vkpool_span_entry *spans;
    vkpool_move_step *steps;
    uint32_t entry_count, entry_capacity, span_count, span_capacity, step_count;
    uint32_t existing_span_count;         /* spans from this index on are new spans that the plan requires */
    uint64_t movable_size, retained_size; /* of the span under construction */
} vkpool_defrag_snapshot;

/* Reserves capacity for entry_count more entries and span_count more spans. Returns false if out of host
 * memory. */
[[nodiscard]] bool vkpool_defrag_snapshot_reserve(vkpool_defrag_snapshot *snapshot, uint64_t entry_count,
                                                  uint64_t span_count);

/* Frees the arrays. The snapshot is then empty and can be reused. */
void vkpool_defrag_snapshot_clear(vkpool_defrag_snapshot *snapshot);

/* Appends an entry to the span under construction, in order of increasing offset. Capacity must be reserved.
 */
void vkpool_defrag_snapshot_add_entry(vkpool_defrag_snapshot *snapshot, vkpool_range_entry entry);

/* Adds a span that holds the entries appended since the previous span. Capacity must be reserved. */
vkpool_span_entry *vkpool_defrag_snapshot_add_span(vkpool_defrag_snapshot *snapshot, uint64_t size);

/* Adds an empty span that the plan requires to be allocated. Capacity must be reserved. */
void vkpool_defrag_snapshot_add_new_span(vkpool_defrag_snapshot *snapshot, uint64_t size);

/* Keeps only the existing spans and their entries: removes the new spans and the span under construction. */
void vkpool_defrag_snapshot_truncate(vkpool_defrag_snapshot *snapshot);

/* The total size of the holes once the PENDING_FREE entries have been freed. */
uint64_t vkpool_defrag_snapshot_get_free_size(const vkpool_defrag_snapshot *snapshot);

/* The destination of `step` in the hole before `anchor`, in the current state of `engine`. The result's owner
 * is null if the entry no longer fits there. */
vkpool_range_location vkpool_defrag_snapshot_locate_step(const vkpool_defrag_snapshot *snapshot,
                                                         const vkpool_move_step *step,
                                                         const vkpool_engine *engine, vkpool_node *anchor);

#endif
