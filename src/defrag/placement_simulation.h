/* Private engines that reproduce a snapshot, in which the planners try moves and undo them. Each simulated
 * move appends a step to the snapshot.
 *
 * An operation on many entries is deferred: it only records its work, and vkpool_simulation_run_deferred does
 * that one entry at a time. It must have finished before the next search.
 *
 * A node's label is 2 * entry index, plus 1 if the node is that entry's destination. */
#ifndef VKPOOL_DEFRAG_PLACEMENT_SIMULATION_H
#define VKPOOL_DEFRAG_PLACEMENT_SIMULATION_H

#include "base/sort.h"
#include "defrag/defrag_snapshot.h"

/* The entry indices [first, end). */
typedef struct vkpool_entry_interval {
    uint32_t first, end;
} vkpool_entry_interval;

typedef struct vkpool_placement_simulation {
    vkpool_defrag_snapshot *snapshot;
    vkpool_node_table nodes;
    vkpool_engine existing_spans;
    vkpool_engine new_spans;     /* a separate engine, because new spans are used last */
    vkpool_node *sentinels;      /* by span index */
    vkpool_node **destinations;  /* by step index */
    uint32_t *destination_spans; /* by entry index, for the entries that have a step */
    vkpool_sort_entry *queue;    /* a max-heap of movable entries, by size */
    size_t queue_count;
    bool out_of_memory; /* a host allocation failed, so the steps are incomplete */

    /* The deferred work. */
    uint32_t undo_count;
    vkpool_entry_interval unadded, unqueued;
} vkpool_placement_simulation;

/* Starts with no spans, and discards the snapshot's steps. Sets out_of_memory on failure; the simulation must
 * be destroyed in either case. */
void vkpool_simulation_init(vkpool_placement_simulation *simulation, vkpool_defrag_snapshot *snapshot,
                            vkpool_fit fit);

void vkpool_simulation_destroy(vkpool_placement_simulation *simulation);

/* Does the deferred work for one entry. Returns false if there is none. */
bool vkpool_simulation_run_deferred(vkpool_placement_simulation *simulation);

/* Adds a span of the snapshot, which makes its holes available as destinations. Adding its entries is
 * deferred. */
void vkpool_simulation_add_span(vkpool_placement_simulation *simulation, uint32_t span_index);

/* Allocates a range without adding a step. Returns nullptr if out of host memory. */
vkpool_node *vkpool_simulation_allocate_range(vkpool_placement_simulation *simulation, vkpool_engine *engine,
                                              vkpool_range_location location, uint64_t size, uint32_t label,
                                              uint32_t tag);

/* The index of the span that contains `node`. */
uint32_t vkpool_simulation_get_span_index(const vkpool_placement_simulation *simulation,
                                          const vkpool_node *node);

/* Searches `engine` for a destination for the entry. The result's owner is null if there is none. */
vkpool_range_location vkpool_simulation_find_destination(const vkpool_placement_simulation *simulation,
                                                         vkpool_engine *engine, uint32_t entry_index);

/* Adds a step that moves the entry to `location`. Returns false if out of host memory. */
bool vkpool_simulation_add_step(vkpool_placement_simulation *simulation, vkpool_engine *engine,
                                uint32_t entry_index, vkpool_range_location location);

/* Finds a destination in `engine` and adds the step. Returns false if either fails. */
bool vkpool_simulation_try_move(vkpool_placement_simulation *simulation, vkpool_engine *engine,
                                uint32_t entry_index);

/* Undoes all but the first step_count steps. Deferred. */
void vkpool_simulation_undo_steps(vkpool_placement_simulation *simulation, uint32_t step_count);

/* Replaces the queue with the movable entries of [first_entry, end_entry). Deferred. */
void vkpool_simulation_queue_movable(vkpool_placement_simulation *simulation, uint32_t first_entry,
                                     uint32_t end_entry);

/* Removes the queue's largest entry, or the first of equal ones. Returns false if the queue is empty. */
bool vkpool_simulation_pop_largest(vkpool_placement_simulation *simulation, uint32_t *entry_index);

#endif
