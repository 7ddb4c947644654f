/* Runs a planning algorithm in slices of bounded work, so that a large snapshot is planned over several
 * calls. The plan does not depend on where the slices end. Needs no lock.
 *
 * An algorithm is a state machine whose states are phase functions. One call of a phase handles at most one
 * entry, or makes one pass over the spans. */
#ifndef VKPOOL_DEFRAG_MOVE_PLANNER_H
#define VKPOOL_DEFRAG_MOVE_PLANNER_H

#include "defrag/placement_simulation.h"

typedef struct vkpool_move_planner vkpool_move_planner;
typedef void (*vkpool_planner_phase)(vkpool_move_planner *planner);

/* Zero-initialize it, and set `snapshot`. It contains engines, so it must not be moved. */
struct vkpool_move_planner {
    vkpool_defrag_snapshot *snapshot;
    vkpool_planner_phase phase;        /* nullptr if no algorithm is running */
    vkpool_planner_phase continuation; /* follows the phase that fills or frees the simulation */
    void *state;                       /* the algorithm's, from vkpool_start_move_planner */
    uint32_t cursor;                   /* the loop index of the current phase */
    uint64_t work_budget;              /* the work units left in this slice */
    bool has_simulation;
    bool omits_drain_candidates;
    vkpool_placement_simulation simulation; /* its out_of_memory also stops the algorithm */
};

/* A work unit is about the time to append one range to an engine. A search for a hole, or a visit to a pool's
 * node and its metadata, misses the cache and costs this many. */
constexpr uint64_t VKPOOL_RANDOM_ACCESS_WORK = 3;

/* Starts an algorithm at `phase`, and returns its zeroed state. Returns nullptr if out of host memory, which
 * vkpool_run_move_planner then reports. */
void *vkpool_start_move_planner(vkpool_move_planner *planner, vkpool_planner_phase phase, size_t state_bytes);

/* Runs until `phase` is nullptr or *work_budget is 0. Returns false if out of host memory. */
[[nodiscard]] bool vkpool_run_move_planner(vkpool_move_planner *planner, uint64_t *work_budget);

/* Valid in any phase. It does not free the snapshot. */
void vkpool_move_planner_destroy(vkpool_move_planner *planner);

/* ---- Transitions, for a phase function. It must return after calling one. ---- */

static inline void vkpool_enter_phase(vkpool_move_planner *planner, vkpool_planner_phase phase)
{
    planner->phase = phase;
    planner->cursor = 0;
}

/* Discards the snapshot's steps, builds a simulation of its spans, and then enters `continuation`. */
void vkpool_begin_simulation(vkpool_move_planner *planner, vkpool_fit fit, bool omits_drain_candidates,
                             vkpool_planner_phase continuation);

/* Frees the simulation, and then enters `continuation`, which may be nullptr. */
void vkpool_end_simulation(vkpool_move_planner *planner, vkpool_planner_phase continuation);

#endif
