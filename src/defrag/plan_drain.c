/* Plans a drain. All candidate spans are selected before any entry is placed, so that nothing moves into a
 * span that is drained later. Entries that do not fit the remaining holes go to new spans, which are then
 * shrunk to their contents. A simulation measures the remaining waste; while that exceeds waste_threshold,
 * more candidates are selected. Needs no lock. */
#include "defrag/plan_drain.h"

#include <assert.h>

/* The maximum number of candidate sets that are simulated. Bounds the planning time. */
constexpr uint32_t DRAIN_MAX_ROUNDS = 6;

/* A new span's size is rounded up to a multiple of min_new_span_size / this, which leaves slack in case the
 * engine changes before the plan executes. */
constexpr uint64_t DRAIN_SIZE_ROUNDING_DIVISOR = 16;

typedef struct drain_totals {
    uint64_t moved_size, waste;
} drain_totals;

typedef struct drain_search {
    vkpool_defrag_snapshot *snapshot;
    vkpool_drain_desc desc;
    drain_totals best; /* of the spans that have is_best_candidate */
    uint32_t round_count;
    bool is_last_round; /* it repeats the best round, to restore its steps */

    uint64_t remaining_budget; /* of desc.new_span_budget */
    uint32_t rank;             /* of the span that is being drained */
    /* The state before that span's first step. */
    uint32_t previous_step_count;
    uint64_t previous_usage;

    uint32_t ranked_count;
    vkpool_sort_entry ranked_spans[]; /* the spans without a fixed entry, cheapest first */
} drain_search;

static uint64_t get_span_waste(const vkpool_span_entry *span)
{
    assert(span->retained_size + span->incoming_size <= span->size);
    return span->size - span->retained_size - span->incoming_size;
}

/* Sorts by occupancy in 64ths, then by decreasing size, which leaves the small spans for approaching
 * target_waste closely. */
static void rank_drainable_spans(drain_search *search)
{
    const vkpool_defrag_snapshot *snapshot = search->snapshot;
    search->ranked_count = 0;
    for (uint32_t i = 0; i < snapshot->existing_span_count; i++) {
        const vkpool_span_entry *span = &snapshot->spans[i];
        if (span->movable_size != span->retained_size)
            continue;
        uint64_t used_size = span->retained_size + (span->is_drain_candidate ? 0 : span->incoming_size);
        uint64_t occupancy = used_size / (span->size / 64 + 1);
        search->ranked_spans[search->ranked_count++] =
            (vkpool_sort_entry){.key = occupancy << 56 | ~span->size >> 8, .index = i};
    }
    vkpool_sort(search->ranked_spans, search->ranked_count);
}

static bool try_add_new_span(drain_search *search, vkpool_placement_simulation *simulation,
                             uint64_t entry_size)
{
    vkpool_defrag_snapshot *snapshot = search->snapshot;
    uint64_t size =
        vkpool_max(entry_size, vkpool_min(search->desc.max_new_span_size, search->remaining_budget));
    size = vkpool_max(size, search->desc.min_new_span_size);
    if (size > search->remaining_budget || snapshot->span_count == snapshot->span_capacity)
        return false;
    search->remaining_budget -= size;
    vkpool_defrag_snapshot_add_new_span(snapshot, size);
    vkpool_simulation_add_span(simulation, snapshot->span_count - 1);
    return true;
}

/* The total size of the new spans, each up to the end of its last range. */
static uint64_t get_new_span_usage(const vkpool_placement_simulation *simulation)
{
    uint64_t size = 0;
    for (uint32_t i = simulation->snapshot->existing_span_count; i < simulation->snapshot->span_count; i++)
        size += vkpool_get_hole_offset(&simulation->sentinels[i]);
    return size;
}

/* Prefers an existing span, then a new span that the plan already has, then an additional one. */
static bool try_drain_entry(drain_search *search, vkpool_placement_simulation *simulation,
                            uint32_t entry_index)
{
    if (vkpool_simulation_try_move(simulation, &simulation->existing_spans, entry_index) ||
        vkpool_simulation_try_move(simulation, &simulation->new_spans, entry_index))
        return true;
    return try_add_new_span(search, simulation, search->snapshot->entries[entry_index].request.size) &&
           vkpool_simulation_try_move(simulation, &simulation->new_spans, entry_index);
}

/* Reduces each new span to the size that its ranges need, or to 0 if it has none. */
static void shrink_new_spans(const drain_search *search, const vkpool_placement_simulation *simulation)
{
    vkpool_defrag_snapshot *snapshot = search->snapshot;
    uint64_t min_size = search->desc.min_new_span_size;
    uint64_t size_multiple = vkpool_max(min_size / DRAIN_SIZE_ROUNDING_DIVISOR, 1);
    for (uint32_t i = snapshot->existing_span_count; i < snapshot->span_count; i++) {
        uint64_t used_size = vkpool_get_hole_offset(&simulation->sentinels[i]);
        uint64_t size = vkpool_round_up(vkpool_max(used_size, min_size), size_multiple);
        snapshot->spans[i].size = used_size ? vkpool_min(size, snapshot->spans[i].size) : 0;
    }
}

static drain_totals compute_drain_totals(const vkpool_defrag_snapshot *snapshot)
{
    drain_totals totals = {};
    for (const vkpool_span_entry *span = snapshot->spans; span != snapshot->spans + snapshot->span_count;
         span++) {
        assert(!span->is_drained || !span->incoming_size);
        totals.moved_size += span->incoming_size;
        if (!span->is_drained)
            totals.waste += get_span_waste(span);
    }
    return totals;
}

/* Selects the cheapest spans whose contents do not exceed the total size of the other spans' holes. */
static void select_initial_candidates(drain_search *search, uint64_t waste)
{
    rank_drainable_spans(search);
    for (uint32_t i = 0; i < search->ranked_count && waste > search->desc.target_waste; i++) {
        vkpool_span_entry *span = &search->snapshot->spans[search->ranked_spans[i].index];
        span->is_drain_candidate = span->size <= waste;
        if (span->is_drain_candidate)
            waste -= span->size;
    }
}

/* Also selects the spans with the lowest occupancy after the last simulation. Returns whether it found any.
 */
static bool select_more_candidates(drain_search *search, uint64_t waste)
{
    bool has_selected = false;
    rank_drainable_spans(search);
    for (uint32_t i = 0; i < search->ranked_count && waste > search->desc.target_waste; i++) {
        vkpool_span_entry *span = &search->snapshot->spans[search->ranked_spans[i].index];
        if (span->is_drain_candidate || get_span_waste(span) < span->size / search->desc.max_cost_ratio)
            continue;
        waste = vkpool_saturating_sub(waste, get_span_waste(span));
        span->is_drain_candidate = true;
        has_selected = true;
    }
    return has_selected;
}

/* Whether the additional bytes that `current` reclaims over `best` justify the additional bytes moved. */
static bool is_better_drain(const vkpool_drain_desc *desc, drain_totals current, drain_totals best)
{
    uint64_t gain = vkpool_saturating_sub(best.waste, current.waste);
    uint64_t cost = vkpool_saturating_sub(current.moved_size, best.moved_size);
    return gain && gain >= desc->min_gain && gain >= cost / desc->max_cost_ratio;
}

/* ---- The phases of a round, which simulates one candidate set ---- */

static void begin_drain_round(vkpool_move_planner *planner);
static void begin_next_span_drain(vkpool_move_planner *planner);

/* Returns true if another round is needed, and selects its candidates. The last round leaves the plan of the
 * best candidate set in the snapshot. */
static bool evaluate_drain_round(drain_search *search)
{
    if (search->is_last_round)
        return false;
    vkpool_defrag_snapshot *snapshot = search->snapshot;
    drain_totals current = compute_drain_totals(snapshot);
    bool is_best = is_better_drain(&search->desc, current, search->best);
    if (is_best) {
        search->best = current;
        for (uint32_t i = 0; i < snapshot->existing_span_count; i++)
            snapshot->spans[i].is_best_candidate = snapshot->spans[i].is_drain_candidate;
    }
    if (++search->round_count < DRAIN_MAX_ROUNDS && current.waste > search->desc.waste_threshold &&
        select_more_candidates(search, current.waste))
        return true;
    for (uint32_t i = 0; i < snapshot->existing_span_count; i++)
        snapshot->spans[i].is_drain_candidate = snapshot->spans[i].is_best_candidate;
    search->is_last_round = true;
    return !is_best;
}

/* A span that cannot be emptied, or whose entries need nearly as much space in new spans, is retained and
 * becomes a destination for the spans that are drained after it. */
static void end_span_drain(vkpool_move_planner *planner, bool all_moved)
{
    drain_search *search = planner->state;
    vkpool_placement_simulation *simulation = &planner->simulation;
    uint32_t span_index = search->ranked_spans[search->rank++].index;
    vkpool_span_entry *span = &search->snapshot->spans[span_index];
    uint64_t gain =
        vkpool_saturating_sub(span->size + search->previous_usage, get_new_span_usage(simulation));
    span->is_drained = all_moved && gain > span->movable_size / search->desc.max_cost_ratio;
    if (!span->is_drained) {
        vkpool_simulation_undo_steps(simulation, search->previous_step_count);
        vkpool_simulation_add_span(simulation, span_index);
    }
    vkpool_enter_phase(planner, begin_next_span_drain);
}

static void drain_next_entry(vkpool_move_planner *planner)
{
    uint32_t entry_index;
    if (!vkpool_simulation_pop_largest(&planner->simulation, &entry_index))
        end_span_drain(planner, true);
    else if (!try_drain_entry(planner->state, &planner->simulation, entry_index) &&
             !planner->simulation.out_of_memory)
        end_span_drain(planner, false);
}

static void begin_next_span_drain(vkpool_move_planner *planner)
{
    drain_search *search = planner->state;
    if (search->rank == search->ranked_count) {
        shrink_new_spans(search, &planner->simulation);
        vkpool_end_simulation(planner, evaluate_drain_round(search) ? begin_drain_round : nullptr);
        return;
    }
    const vkpool_span_entry *span = &search->snapshot->spans[search->ranked_spans[search->rank].index];
    if (!span->is_drain_candidate) {
        search->rank++;
        return;
    }
    assert(span->movable_size == span->retained_size);
    search->previous_step_count = search->snapshot->step_count;
    search->previous_usage = get_new_span_usage(&planner->simulation);
    vkpool_simulation_queue_movable(&planner->simulation, span->first_entry, span->end_entry);
    vkpool_enter_phase(planner, drain_next_entry);
}

static void begin_drain_round(vkpool_move_planner *planner)
{
    drain_search *search = planner->state;
    vkpool_defrag_snapshot *snapshot = search->snapshot;
    vkpool_defrag_snapshot_truncate(snapshot);
    for (uint32_t i = 0; i < snapshot->span_count; i++) {
        snapshot->spans[i].is_drained = false;
        snapshot->spans[i].incoming_size = 0;
    }
    rank_drainable_spans(search);
    search->rank = 0;
    search->remaining_budget = search->desc.new_span_budget;
    vkpool_begin_simulation(planner, VKPOOL_FIT_BEST, true, begin_next_span_drain);
}

void vkpool_start_drain(vkpool_move_planner *planner, const vkpool_drain_desc *desc)
{
    vkpool_defrag_snapshot *snapshot = planner->snapshot;
    assert(desc->max_cost_ratio && desc->max_new_span_size);
    assert(snapshot->span_count == snapshot->existing_span_count && !snapshot->step_count);
    drain_search *search = vkpool_start_move_planner(
        planner, begin_drain_round, sizeof *search + snapshot->span_count * sizeof(vkpool_sort_entry));
    if (!search)
        return;
    search->snapshot = snapshot;
    search->desc = *desc;
    search->best.waste = vkpool_defrag_snapshot_get_free_size(snapshot);
    select_initial_candidates(search, search->best.waste);

    uint64_t movable_size = 0;
    for (uint32_t i = 0; i < snapshot->span_count; i++)
        movable_size += snapshot->spans[i].movable_size;
    /* Every new span except the last is at least half full. */
    uint64_t max_new_span_count = 2 * (movable_size / desc->max_new_span_size) + 2;
    planner->simulation.out_of_memory = !vkpool_defrag_snapshot_reserve(snapshot, 0, max_new_span_count);
}
