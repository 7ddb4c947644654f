/* The planners' main loop, and the phases that every algorithm shares. */
#include "defrag/move_planner.h"

#include <assert.h>

/* Freeing a chunk of nodes may return its pages to the system. */
constexpr uint64_t FREE_CHUNK_WORK = VKPOOL_CHUNK_ITEMS / 4;

void *vkpool_start_move_planner(vkpool_move_planner *planner, vkpool_planner_phase phase, size_t state_bytes)
{
    assert(!planner->phase && !planner->has_simulation);
    vkpool_host_free(planner->snapshot->host, planner->state);
    planner->state = vkpool_host_zalloc(planner->snapshot->host, 1, state_bytes);
    planner->simulation.out_of_memory = !planner->state;
    vkpool_enter_phase(planner, phase);
    return planner->state;
}

static void charge_planner_work(vkpool_move_planner *planner, uint64_t work)
{
    planner->work_budget = vkpool_saturating_sub(planner->work_budget, work);
}

bool vkpool_run_move_planner(vkpool_move_planner *planner, uint64_t *work_budget)
{
    planner->work_budget = *work_budget;
    while (planner->phase && planner->work_budget && !planner->simulation.out_of_memory) {
        if (planner->has_simulation && vkpool_simulation_run_deferred(&planner->simulation)) {
            charge_planner_work(planner, 1);
        } else {
            charge_planner_work(planner, VKPOOL_RANDOM_ACCESS_WORK);
            planner->phase(planner);
        }
    }
    *work_budget = planner->work_budget;
    return !planner->simulation.out_of_memory;
}

void vkpool_move_planner_destroy(vkpool_move_planner *planner)
{
    if (planner->has_simulation)
        vkpool_simulation_destroy(&planner->simulation);
    vkpool_host_free(planner->snapshot->host, planner->state);
}

static void simulate_next_span(vkpool_move_planner *planner)
{
    uint32_t span_index = planner->cursor++;
    if (span_index == planner->snapshot->span_count)
        vkpool_enter_phase(planner, planner->continuation);
    else if (!planner->omits_drain_candidates || !planner->snapshot->spans[span_index].is_drain_candidate)
        vkpool_simulation_add_span(&planner->simulation, span_index);
}

void vkpool_begin_simulation(vkpool_move_planner *planner, vkpool_fit fit, bool omits_drain_candidates,
                             vkpool_planner_phase continuation)
{
    assert(!planner->has_simulation && continuation);
    vkpool_simulation_init(&planner->simulation, planner->snapshot, fit);
    planner->has_simulation = true;
    planner->omits_drain_candidates = omits_drain_candidates;
    planner->continuation = continuation;
    vkpool_enter_phase(planner, simulate_next_span);
}

static void free_next_simulation_chunk(vkpool_move_planner *planner)
{
    charge_planner_work(planner, FREE_CHUNK_WORK);
    if (vkpool_node_table_free_last_chunk(&planner->simulation.nodes))
        return;
    vkpool_simulation_destroy(&planner->simulation);
    planner->has_simulation = false;
    vkpool_enter_phase(planner, planner->continuation);
}

void vkpool_end_simulation(vkpool_move_planner *planner, vkpool_planner_phase continuation)
{
    assert(planner->has_simulation);
    planner->continuation = continuation;
    vkpool_enter_phase(planner, free_next_simulation_chunk);
}
