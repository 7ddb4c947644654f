/* The aliasing planner's search: a constraint solver that tries to place every item below a height limit.
 *
 * It builds a plan from offset 0 upwards. A local minimum is a run of sections of equal height between higher
 * ones. Each decision selects one section of a local minimum, and either places there one of the items that
 * the minimum contains, or closes the section: no item will start at that height. A local minimum that
 * contains no item is raised to the height of its lower neighbor.
 *
 * A conflict records the sections that caused it. The search then backjumps over the decisions that changed
 * only other sections, and increases the conflict weight of the overfull section so that it is selected
 * earlier from then on. It restarts frequently, with randomized item priorities.
 *
 * Heights and sizes are doubled in this file. An odd height marks a closed section: the next item there must
 * start above it. */
#include "alias/plan_search.h"

#include "base/math.h"

#include <assert.h>

constexpr uint32_t SEARCH_NO_INDEX = UINT32_MAX;

/* The low bits of an item's score hold its index + 1, which makes scores unique. */
constexpr uint32_t SEARCH_INDEX_BITS = 21;
static_assert(VKPOOL_PLAN_MAX_COUNT < 1 << SEARCH_INDEX_BITS);

/* The weight of one conflict. It is above 1 so that it can decay in integer arithmetic. */
constexpr uint32_t SEARCH_CONFLICT_WEIGHT = 16;

/* Local minima are compared within this many sections, which bounds the cost of a decision in a long table.
 */
constexpr uint32_t SEARCH_WINDOW_SECTIONS = 384;

/* The sections [begin, end). */
typedef struct search_interval {
    uint32_t begin, end;
} search_interval;

typedef struct search_section {
    uint64_t height;        /* the next item in this section starts at or above it */
    uint64_t unplaced_size; /* the total size of the unplaced items that are live here */
    /* Scratch, 0 between uses: a sum over items, stored as the difference from the previous section. */
    uint64_t delta;
    uint32_t crossing_count; /* the unplaced items that are live both here and in the previous section */
    uint32_t conflict_weight;
} search_section;

typedef struct search_decision {
    uint64_t height; /* of `minimum` */
    /* The score of the item tried last; items are tried by decreasing score. 0 if no alternative remains. */
    uint64_t last_score;
    search_interval minimum;
    search_interval changed;  /* the sections that the current alternative has raised */
    search_interval conflict; /* the sections that caused the alternatives so far to fail */
    uint32_t section;         /* SEARCH_NO_INDEX if raising the minimum is the only alternative */
    uint32_t item_index;      /* the item that the current alternative has placed, or SEARCH_NO_INDEX */
    uint32_t first_unfinished_section; /* the sections before it have no unplaced item */
} search_decision;

typedef struct plan_search_state {
    vkpool_plan_table *table;
    search_section *sections;   /* with a sentinel at section_count, whose crossing_count is 0 */
    search_decision *decisions; /* a stack of `depth` entries */
    /* Each item's `end`, or SEARCH_NO_INDEX once it is placed, so that no interval contains it. */
    uint32_t *item_ends;
    uint32_t *priorities; /* of each item, until the next restart */
    uint64_t *offsets;    /* of the placed items, not doubled */
    uint64_t height_limit, rng_state;
    uint64_t max_item_size;
    uint32_t max_item_length;
    uint32_t slack_shift; /* scales a section's unused height to less than 32 */
    int64_t remaining_steps;
    uint32_t depth, max_depth, placed_count;
    search_interval conflict; /* the sections that caused the latest conflict */
} plan_search_state;

/* A linear congruential generator with the constants of Knuth's MMIX. */
static uint32_t search_next_random(plan_search_state *state)
{
    state->rng_state = state->rng_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(state->rng_state >> 32);
}

static void search_record_conflict(plan_search_state *state, uint32_t overfull_section, search_interval cause)
{
    assert(cause.begin <= overfull_section && overfull_section < cause.end);
    assert(cause.end <= state->table->section_count);
    state->conflict = cause;
    state->sections[overfull_section].conflict_weight += SEARCH_CONFLICT_WEIGHT;
}

/* Stores in `delta` the per-section total size (or, without `sum_sizes`, the count) of the unplaced items
 * that `interval` contains. Returns false if there is none. The caller resets `delta` as it reads it. */
static bool search_sum_contained_items(plan_search_state *state, search_interval interval, bool sum_sizes)
{
    const vkpool_plan_table *table = state->table;
    assert(state->sections[interval.begin].delta == 0);
    bool has_item = false;
    uint32_t first_item = table->first_item_indices[interval.begin];
    uint32_t end_item = table->first_item_indices[interval.end];
    for (uint32_t i = first_item; i < end_item; i++) {
        if (state->item_ends[i] > interval.end)
            continue;
        uint64_t amount = sum_sizes ? 2 * table->items[i].size : 1;
        state->sections[table->items[i].begin].delta += amount;
        state->sections[state->item_ends[i]].delta -= amount;
        has_item = true;
    }
    state->sections[interval.end].delta = 0;
    state->remaining_steps -= end_item - first_item + 2 * (interval.end - interval.begin) + 4;
    return has_item;
}

/* The sections on both sides of `interval` are at `boundary_height` or above, so every item that extends past
 * the interval must be too. Returns false, and records a conflict, if those items do not fit. */
static bool search_check_enclosed_interval(plan_search_state *state, search_interval interval,
                                           uint64_t boundary_height)
{
    assert(boundary_height <= state->height_limit);
    search_sum_contained_items(state, interval, true);
    uint64_t contained_size = 0;
    uint32_t overfull_section = SEARCH_NO_INDEX;
    for (uint32_t s = interval.begin; s < interval.end; s++) {
        search_section *section = &state->sections[s];
        contained_size += section->delta;
        section->delta = 0;
        if (section->unplaced_size - contained_size > state->height_limit - boundary_height)
            overfull_section = s;
    }
    if (overfull_section == SEARCH_NO_INDEX)
        return true;
    search_record_conflict(state, overfull_section, (search_interval){interval.begin - 1, interval.end + 1});
    return false;
}

/* Checks the sections `raised`, which are now at `height`, and each lower interval that they now enclose on
 * either side. Returns false, and records a conflict, if the unplaced items cannot fit. */
static bool search_check_constraints(plan_search_state *state, search_interval raised, uint64_t height)
{
    const search_section *sections = state->sections;
    for (uint32_t s = raised.begin; s < raised.end; s++) {
        if (height > state->height_limit || sections[s].unplaced_size > state->height_limit - height) {
            search_record_conflict(state, s, (search_interval){s, s + 1});
            return false;
        }
    }

    uint64_t boundary_height = 0;
    uint32_t s = raised.begin;
    for (; boundary_height < height && sections[s].crossing_count; s--) {
        if (sections[s - 1].height <= boundary_height)
            continue;
        boundary_height = vkpool_min(sections[s - 1].height, height);
        if (s < raised.begin &&
            !search_check_enclosed_interval(state, (search_interval){s, raised.begin}, boundary_height))
            return false;
    }
    state->remaining_steps -= raised.end - s;

    boundary_height = 0;
    for (s = raised.end; boundary_height < height && sections[s].crossing_count; s++) {
        if (sections[s].height <= boundary_height)
            continue;
        boundary_height = vkpool_min(sections[s].height, height);
        if (s > raised.end &&
            !search_check_enclosed_interval(state, (search_interval){raised.end, s}, boundary_height))
            return false;
    }
    state->remaining_steps -= s - raised.begin;
    return true;
}

static void search_set_height(plan_search_state *state, search_interval interval, uint64_t height)
{
    assert(interval.begin < interval.end && interval.end <= state->table->section_count);
    for (uint32_t s = interval.begin; s < interval.end; s++)
        state->sections[s].height = height;
}

/* Removes an item from the totals of unplaced items, or adds it. Subtractions are modular additions. */
static void search_set_placed(plan_search_state *state, uint32_t item_index, bool is_placed)
{
    assert(item_index < state->table->item_count);
    const vkpool_plan_item *item = &state->table->items[item_index];
    uint64_t size_change = is_placed ? 0 - 2 * item->size : 2 * item->size;
    uint32_t count_change = is_placed ? UINT32_MAX : 1;
    state->sections[item->begin].unplaced_size += size_change;
    for (uint32_t s = item->begin + 1; s < item->end; s++) {
        state->sections[s].unplaced_size += size_change;
        state->sections[s].crossing_count += count_change;
    }
    state->item_ends[item_index] = is_placed ? SEARCH_NO_INDEX : item->end;
    state->placed_count -= count_change;
    assert(state->placed_count <= state->table->item_count);
    state->remaining_steps -= item->end - item->begin;
}

/* Return the height of the section next to `interval`, or UINT64_MAX if no unplaced item crosses into it. */
static uint64_t search_get_left_height(const plan_search_state *state, search_interval interval)
{
    const search_section *sections = state->sections;
    return sections[interval.begin].crossing_count ? sections[interval.begin - 1].height : UINT64_MAX;
}

static uint64_t search_get_right_height(const plan_search_state *state, search_interval interval)
{
    const search_section *sections = state->sections;
    return sections[interval.end].crossing_count ? sections[interval.end].height : UINT64_MAX;
}

/* The section with the highest conflict_weight / domain_size is selected first (the dom/wdeg heuristic). */
typedef struct search_section_score {
    uint64_t conflict_weight, domain_size;
} search_section_score;

/* Selects the best section of `minimum` for `decision`, if it scores higher than `*best`. Expects the item
 * counts of search_sum_contained_items in `delta`. */
static void search_score_sections(plan_search_state *state, search_interval minimum,
                                  search_decision *decision, search_section_score *best)
{
    uint64_t height = state->sections[minimum.begin].height;
    uint64_t candidate_count = 0;
    for (uint32_t s = minimum.begin; s < minimum.end; s++) {
        search_section *section = &state->sections[s];
        candidate_count += section->delta;
        section->delta = 0;
        uint64_t slack = state->height_limit - height - section->unplaced_size;
        uint64_t domain_size = candidate_count + (slack != 0) + (slack >> state->slack_shift);
        if (candidate_count &&
            section->conflict_weight * best->domain_size > best->conflict_weight * domain_size) {
            *best = (search_section_score){section->conflict_weight, domain_size};
            decision->minimum = minimum;
            decision->section = s;
        }
    }
}

/* Pushes the next decision. A local minimum that can only be raised takes precedence over all others. */
static void search_push_decision(plan_search_state *state)
{
    assert(state->depth < state->max_depth);
    assert(state->placed_count < state->table->item_count);
    const search_section *sections = state->sections;
    uint32_t first_section = state->depth ? state->decisions[state->depth - 1].first_unfinished_section : 0;
    while (!sections[first_section].unplaced_size)
        first_section++;
    search_decision *decision = &state->decisions[state->depth++];
    *decision = (search_decision){
        .last_score = UINT64_MAX, .item_index = SEARCH_NO_INDEX, .first_unfinished_section = first_section};

    search_section_score best = {0, 1};
    search_interval run = {first_section, first_section};
    while (run.end < state->table->section_count &&
           (!best.conflict_weight || run.end - first_section < SEARCH_WINDOW_SECTIONS)) {
        run.begin = run.end++;
        uint64_t height = sections[run.begin].height;
        while (sections[run.end].crossing_count && sections[run.end].height == height)
            run.end++;
        if (!sections[run.begin].unplaced_size || search_get_left_height(state, run) < height ||
            search_get_right_height(state, run) < height)
            continue;
        bool is_closed = height % 2;
        if (is_closed || !search_sum_contained_items(state, run, false)) {
            decision->minimum = run;
            decision->section = SEARCH_NO_INDEX;
            break;
        }
        search_score_sections(state, run, decision, &best);
    }
    state->remaining_steps -= run.end - first_section;

    search_interval minimum = decision->minimum;
    assert(minimum.begin < minimum.end);
    decision->height = sections[minimum.begin].height;
    decision->conflict.begin = minimum.begin - (sections[minimum.begin].crossing_count != 0);
    decision->conflict.end = minimum.end + (sections[minimum.end].crossing_count != 0);
}

/* Returns the untried item with the highest score that covers the decision's section, or SEARCH_NO_INDEX. An
 * item scores first by how its edges line up with the minimum and its neighbors, and then by its priority. */
static uint32_t search_select_next_item(plan_search_state *state, search_decision *decision)
{
    const vkpool_plan_table *table = state->table;
    search_interval minimum = decision->minimum;
    assert(minimum.begin <= decision->section && decision->section < minimum.end);
    uint64_t left_height = search_get_left_height(state, minimum);
    uint64_t right_height = search_get_right_height(state, minimum);
    uint64_t best_score = 0;
    uint32_t first_item = table->first_item_indices[minimum.begin];
    uint32_t end_item = table->first_item_indices[decision->section + 1];
    for (uint32_t i = first_item; i < end_item; i++) {
        if (state->item_ends[i] > minimum.end || state->item_ends[i] <= decision->section)
            continue;
        const vkpool_plan_item *item = &table->items[i];
        uint64_t top = decision->height + 2 * item->size;
        uint64_t edge_score = 0;
        if (item->begin == minimum.begin)
            edge_score += top == left_height ? 2 : 1;
        if (item->end == minimum.end)
            edge_score += top == right_height ? 2 : 1;
        uint64_t score = (edge_score << 32 | state->priorities[i]) << SEARCH_INDEX_BITS | (i + 1);
        if (score < decision->last_score && score > best_score)
            best_score = score;
    }
    state->remaining_steps -= end_item - first_item + 8;
    decision->last_score = best_score;
    return (uint32_t)(best_score % (1U << SEARCH_INDEX_BITS)) - 1; /* a score of 0 wraps to SEARCH_NO_INDEX */
}

/* Applies the decision's next alternative: raise the minimum, place an item or, once every item has been
 * tried, close the section. Returns false on a conflict. */
static bool search_try_next_alternative(plan_search_state *state, search_decision *decision)
{
    assert(decision->last_score);
    if (decision->section != SEARCH_NO_INDEX)
        decision->item_index = search_select_next_item(state, decision);

    uint64_t new_height;
    if (decision->section == SEARCH_NO_INDEX) {
        new_height = vkpool_min(search_get_left_height(state, decision->minimum),
                                search_get_right_height(state, decision->minimum));
        decision->changed = decision->minimum;
        decision->last_score = 0;
    } else if (decision->item_index == SEARCH_NO_INDEX) {
        new_height = decision->height + 1;
        decision->changed = (search_interval){decision->section, decision->section + 1};
    } else {
        assert(decision->height % 2 == 0);
        const vkpool_plan_item *item = &state->table->items[decision->item_index];
        uint64_t offset = vkpool_round_up(decision->height / 2, item->alignment);
        state->offsets[decision->item_index] = offset;
        new_height = 2 * (offset + item->size);
        decision->changed = (search_interval){item->begin, item->end};
        search_set_placed(state, decision->item_index, true);
    }
    search_set_height(state, decision->changed, new_height);
    return search_check_constraints(state, decision->changed, new_height);
}

static void search_undo_decision(plan_search_state *state, const search_decision *decision)
{
    search_set_height(state, decision->changed, decision->height);
    if (decision->item_index != SEARCH_NO_INDEX) {
        assert(state->item_ends[decision->item_index] == SEARCH_NO_INDEX);
        search_set_placed(state, decision->item_index, false);
    }
}

/* Undoes decisions back to the latest one that changed a section of the conflict and has an untried
 * alternative. Returns false if there is no such decision. */
static bool search_backjump(plan_search_state *state)
{
    for (; state->depth; state->depth--) {
        search_decision *decision = &state->decisions[state->depth - 1];
        search_undo_decision(state, decision);
        if (decision->changed.end <= state->conflict.begin || decision->changed.begin >= state->conflict.end)
            continue;
        if (state->conflict.begin < decision->conflict.begin)
            decision->conflict.begin = state->conflict.begin;
        if (state->conflict.end > decision->conflict.end)
            decision->conflict.end = state->conflict.end;
        if (decision->last_score)
            return true;
        state->conflict = decision->conflict;
    }
    return false;
}

/* Undoes all decisions and decays the conflict weights by a quarter. Each item gets a new priority: its
 * length, its size or their product, times a random factor of up to 4. */
static void search_restart(plan_search_state *state, uint64_t height_limit)
{
    const vkpool_plan_table *table = state->table;
    for (; state->depth; state->depth--)
        search_undo_decision(state, &state->decisions[state->depth - 1]);
    assert(state->placed_count == 0);
    state->height_limit = 2 * height_limit;
    for (state->slack_shift = 0; state->height_limit >> state->slack_shift >= 32;)
        state->slack_shift++;
    for (uint32_t s = 0; s < table->section_count; s++) {
        uint32_t *weight = &state->sections[s].conflict_weight;
        *weight = *weight - *weight / 4 + SEARCH_CONFLICT_WEIGHT + search_next_random(state) % 4;
    }

    uint32_t strategy = search_next_random(state) % 5;
    bool uses_length = strategy < 4;
    bool uses_size = strategy > 1;
    uint64_t size_unit = state->max_item_size / 1024 + 1;
    for (uint32_t i = 0; i < table->item_count; i++) {
        const vkpool_plan_item *item = &table->items[i];
        /* The three factors have at most 11, 11 and 9 bits, so their product fits in 32. */
        uint32_t length = uses_length ? 1 + (item->end - item->begin) * 1024 / state->max_item_length : 1;
        uint32_t size = uses_size ? 1 + (uint32_t)(item->size / size_unit) : 1;
        state->priorities[i] = length * size * (128 + search_next_random(state) % 384);
    }
    state->remaining_steps -= 4 * (int64_t)table->item_count;
}

typedef enum search_result {
    SEARCH_FOUND,         /* every item is placed */
    SEARCH_LIMIT_REACHED, /* the limit on steps, conflicts or depth ended the attempt */
    SEARCH_EXHAUSTED      /* every alternative led to a conflict */
} search_result;

/* Searches for a plan no higher than `height_limit`, which is not doubled. */
static search_result search_run_attempt(plan_search_state *state, uint64_t height_limit,
                                        uint64_t max_conflicts)
{
    assert(state->table->lower_bound <= height_limit && height_limit < state->table->height);
    search_restart(state, height_limit);
    uint64_t conflict_count = 0;
    while (state->placed_count < state->table->item_count) {
        if (state->depth == state->max_depth || state->remaining_steps < 0)
            return SEARCH_LIMIT_REACHED;
        search_push_decision(state);
        while (!search_try_next_alternative(state, &state->decisions[state->depth - 1])) {
            if (++conflict_count > max_conflicts)
                return SEARCH_LIMIT_REACHED;
            if (!search_backjump(state))
                return SEARCH_EXHAUSTED;
        }
    }
    return SEARCH_FOUND;
}

static void search_store_plan(plan_search_state *state)
{
    vkpool_plan_table *table = state->table;
    table->height = 0;
    for (uint32_t i = 0; i < table->item_count; i++) {
        table->offsets[i] = state->offsets[i];
        table->height = vkpool_max(table->height, state->offsets[i] + table->items[i].size);
    }
    assert(2 * table->height <= state->height_limit);
}

/* Returns the term at `index` (from 1) of 1 1 2 1 1 2 4 1 ..., the restart sequence of Luby, Sinclair and
 * Zuckerman. */
static uint32_t search_get_luby_term(uint32_t index)
{
    assert(index);
    for (;;) {
        uint32_t power = 2;
        while (power <= index)
            power *= 2;
        if (power == index + 1)
            return power / 2;
        index -= power / 2 - 1;
    }
}

/* Half of the steps target the lowest height that has not been excluded, where the tight limit prunes the
 * search most. The other half target a height slightly below the best plan so far. */
static void search_minimize_height(plan_search_state *state)
{
    vkpool_plan_table *table = state->table;
    uint64_t min_height = table->lower_bound;
    /* Both are indexed by targets_lower_bound. */
    int64_t spent_steps[2] = {};
    uint32_t attempt_counts[2] = {};
    while (table->height > min_height && state->remaining_steps > 0) {
        bool targets_lower_bound = spent_steps[true] <= spent_steps[false];
        uint64_t height_limit = min_height;
        if (!targets_lower_bound) {
            uint64_t gap = table->height - 1 - min_height;
            height_limit = table->height - 1 - gap / 256 * (16 + search_next_random(state) % 128);
        }
        uint64_t luby_term = search_get_luby_term(++attempt_counts[targets_lower_bound]);
        int64_t steps_before = state->remaining_steps;
        search_result result =
            search_run_attempt(state, height_limit, luby_term * (64 + table->item_count / 8));
        spent_steps[targets_lower_bound] += steps_before - state->remaining_steps;
        if (result == SEARCH_FOUND)
            search_store_plan(state);
        else if (result == SEARCH_EXHAUSTED) /* the next few heights would probably fail too: skip them */
            min_height = height_limit + 1 + (table->height - 1 - height_limit) / 16;
    }
}

/* Marks every item as unplaced. Returns false if that alone exhausts the steps. */
static bool search_init_items(plan_search_state *state)
{
    const vkpool_plan_table *table = state->table;
    state->placed_count = table->item_count;
    for (uint32_t i = 0; i < table->item_count && state->remaining_steps > 0; i++) {
        const vkpool_plan_item *item = &table->items[i];
        search_set_placed(state, i, false);
        state->max_item_size = vkpool_max(state->max_item_size, item->size);
        if (item->end - item->begin > state->max_item_length)
            state->max_item_length = item->end - item->begin;
    }
    return state->remaining_steps > 0;
}

bool vkpool_search_lower_plan(vkpool_plan_table *table, uint64_t step_limit)
{
    assert(table->height > table->lower_bound);
    const vkpool_host_allocator *host = table->host;
    uint32_t item_count = table->item_count;
    plan_search_state state = {
        .table = table, .remaining_steps = (int64_t)step_limit, .max_depth = 8 * item_count + 64};
    state.sections = vkpool_host_zalloc(host, (size_t)table->section_count + 1, sizeof *state.sections);
    state.decisions = vkpool_host_alloc(host, state.max_depth, sizeof *state.decisions);
    state.item_ends = vkpool_host_alloc(host, item_count, sizeof *state.item_ends);
    state.priorities = vkpool_host_alloc(host, item_count, sizeof *state.priorities);
    state.offsets = vkpool_host_zalloc(host, item_count, sizeof *state.offsets);
    bool is_allocated =
        state.sections && state.decisions && state.item_ends && state.priorities && state.offsets;
    if (is_allocated && search_init_items(&state))
        search_minimize_height(&state);
    vkpool_host_free(host, state.sections);
    vkpool_host_free(host, state.decisions);
    vkpool_host_free(host, state.item_ends);
    vkpool_host_free(host, state.priorities);
    vkpool_host_free(host, state.offsets);
    return is_allocated;
}
