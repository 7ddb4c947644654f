/* Plans contiguous space: slides a window of the request's size over the spans, and empties the window with
 * the fewest bytes to move. Each executed step lowers that window's cost, so a later plan selects the same
 * window. Needs no lock. */
#include "defrag/plan_contiguous.h"

#include "defrag/plan_compaction.h"

#include <assert.h>

/* The number of windows that are simulated, cheapest first, before the search fails. */
constexpr uint32_t MAX_WINDOW_ATTEMPTS = 16;

/* Marks the simulated ranges that fill a window's holes, so that no entry moves into the window. */
constexpr uint32_t WINDOW_TAG_PLACEHOLDER = VKPOOL_TAG_FIRST_USER;

/* A window, and the totals of the entries [first_entry, end_entry) that overlap it. */
typedef struct range_window {
    uint64_t start;
    uint32_t span_index, first_entry, end_entry;
    uint64_t movable_size;
    uint32_t fixed_count;
    uint32_t oversized_count; /* movable entries that are larger than every hole */
} range_window;

typedef struct window_search {
    uint64_t size, alignment; /* multiples of the granularity, so that the neighbors' kinds do not matter */
    uint64_t requested_size;
    bool allow_compaction;

    uint64_t largest_hole;
    range_window sliding_window;
    bool has_movable_window; /* some window contains no fixed entry */
    /* The cheapest windows without a fixed or oversized entry, by movable_size and then by position. */
    range_window windows[MAX_WINDOW_ATTEMPTS];
    uint32_t window_count;

    uint32_t attempt_index; /* of the window that is being emptied */
    vkpool_node *node;      /* the simulation's node at which a pass over that window's span continues */
} window_search;

static uint64_t get_entry_end(const vkpool_range_entry *entry)
{
    return entry->offset + entry->request.size;
}

/* ---- Emptying a window ---- */

static void begin_window_attempt(vkpool_move_planner *planner);

static void remove_next_placeholder(vkpool_move_planner *planner)
{
    window_search *search = planner->state;
    if (vkpool_node_is_sentinel(search->node)) {
        search->attempt_index++;
        vkpool_enter_phase(planner, begin_window_attempt);
    } else if (search->node->tag & WINDOW_TAG_PLACEHOLDER) {
        search->node = vkpool_engine_free_and_merge(&planner->simulation.existing_spans, search->node);
    } else {
        search->node = search->node->next;
    }
}

/* The steps have been undone by the time that this phase runs. */
static void begin_placeholder_removal(vkpool_move_planner *planner)
{
    window_search *search = planner->state;
    search->node = planner->simulation.sentinels[search->windows[search->attempt_index].span_index].next;
    vkpool_enter_phase(planner, remove_next_placeholder);
}

static void move_next_window_entry(vkpool_move_planner *planner)
{
    vkpool_placement_simulation *simulation = &planner->simulation;
    uint32_t entry_index;
    if (!vkpool_simulation_pop_largest(simulation, &entry_index)) {
        vkpool_end_simulation(planner, nullptr);
    } else if (!vkpool_simulation_try_move(simulation, &simulation->existing_spans, entry_index)) {
        vkpool_simulation_undo_steps(simulation, 0);
        vkpool_enter_phase(planner, begin_placeholder_removal);
    }
}

/* Fills the part of the next node's hole that lies in the window. */
static void add_next_placeholder(vkpool_move_planner *planner)
{
    window_search *search = planner->state;
    vkpool_placement_simulation *simulation = &planner->simulation;
    const range_window *window = &search->windows[search->attempt_index];
    vkpool_node *node = search->node = search->node->next;
    uint64_t end = window->start + search->size;
    uint64_t overlap_start = vkpool_max(window->start, vkpool_get_hole_offset(node));
    uint64_t overlap_end = vkpool_min(end, node->offset);
    if (overlap_start < overlap_end)
        vkpool_simulation_allocate_range(simulation, &simulation->existing_spans,
                                         (vkpool_range_location){node, overlap_start},
                                         overlap_end - overlap_start, node->label, WINDOW_TAG_PLACEHOLDER);
    if (node->offset >= end) {
        vkpool_simulation_queue_movable(simulation, window->first_entry, window->end_entry);
        vkpool_enter_phase(planner, move_next_window_entry);
    }
}

static void begin_window_attempt(vkpool_move_planner *planner)
{
    window_search *search = planner->state;
    assert(planner->snapshot->step_count == 0);
    if (search->attempt_index == search->window_count) {
        bool should_compact = search->allow_compaction && search->has_movable_window;
        vkpool_end_simulation(planner, should_compact ? vkpool_start_compaction : nullptr);
        return;
    }
    search->node = &planner->simulation.sentinels[search->windows[search->attempt_index].span_index];
    vkpool_enter_phase(planner, add_next_placeholder);
}

/* ---- Finding the cheapest windows ---- */

/* The first aligned offset at or after the start of the hole that precedes the entry. */
static uint64_t get_window_start(const vkpool_defrag_snapshot *snapshot, uint32_t entry_index,
                                 uint64_t alignment)
{
    assert(entry_index < snapshot->entry_count);
    if (entry_index == snapshot->spans[snapshot->entries[entry_index].span_index].first_entry)
        return 0;
    uint64_t hole_offset = get_entry_end(&snapshot->entries[entry_index - 1]);
    return vkpool_saturating_add(hole_offset, vkpool_compute_padding(hole_offset, alignment));
}

static void add_to_window(range_window *window, const vkpool_range_entry *entry, uint64_t largest_hole)
{
    window->fixed_count += entry->state == VKPOOL_ENTRY_FIXED;
    if (entry->state == VKPOOL_ENTRY_MOVABLE) {
        window->movable_size += entry->request.size;
        window->oversized_count += entry->request.size > largest_hole;
    }
}

static void remove_from_window(range_window *window, const vkpool_range_entry *entry, uint64_t largest_hole)
{
    window->fixed_count -= entry->state == VKPOOL_ENTRY_FIXED;
    if (entry->state == VKPOOL_ENTRY_MOVABLE) {
        assert(window->movable_size >= entry->request.size);
        window->movable_size -= entry->request.size;
        window->oversized_count -= entry->request.size > largest_hole;
    }
}

static void rank_window(window_search *search, const range_window *window)
{
    search->has_movable_window |= !window->fixed_count;
    if (window->fixed_count || window->oversized_count)
        return;
    uint32_t index = search->window_count;
    if (index < MAX_WINDOW_ATTEMPTS)
        search->window_count++;
    for (; index && window->movable_size < search->windows[index - 1].movable_size; index--)
        if (index < MAX_WINDOW_ATTEMPTS)
            search->windows[index] = search->windows[index - 1];
    if (index < MAX_WINDOW_ATTEMPTS)
        search->windows[index] = *window;
}

/* Moves one edge of the window by one entry towards the start that entries[cursor] gives. Once both edges are
 * there, it ranks the window and advances the cursor. */
static void slide_window(vkpool_move_planner *planner)
{
    window_search *search = planner->state;
    range_window *window = &search->sliding_window;
    const vkpool_defrag_snapshot *snapshot = planner->snapshot;
    if (planner->cursor == snapshot->entry_count) {
        vkpool_enter_phase(planner, begin_window_attempt);
        return;
    }
    const vkpool_range_entry *entries = snapshot->entries;
    uint32_t span_index = entries[planner->cursor].span_index;
    const vkpool_span_entry *span = &snapshot->spans[span_index];
    if (window->span_index != span_index)
        *window = (range_window){
            .span_index = span_index, .first_entry = span->first_entry, .end_entry = span->first_entry};
    uint64_t start = get_window_start(snapshot, planner->cursor, search->alignment);
    if (vkpool_saturating_sub(span->size, start) < search->size) {
        planner->cursor = span->end_entry + 1;
    } else if (entries[window->end_entry].offset < start + search->size) {
        assert(window->end_entry < span->end_entry);
        add_to_window(window, &entries[window->end_entry++], search->largest_hole);
    } else if (window->first_entry < window->end_entry &&
               get_entry_end(&entries[window->first_entry]) <= start) {
        remove_from_window(window, &entries[window->first_entry++], search->largest_hole);
    } else {
        bool is_new_window = planner->cursor++ == span->first_entry || start != window->start;
        window->start = start;
        if (is_new_window)
            rank_window(search, window);
    }
}

static void begin_window_search(vkpool_move_planner *planner)
{
    window_search *search = planner->state;
    search->largest_hole = vkpool_engine_get_largest_hole(&planner->simulation.existing_spans);
    vkpool_enter_phase(planner, slide_window);
}

static void begin_window_simulation(vkpool_move_planner *planner)
{
    const window_search *search = planner->state;
    if (vkpool_defrag_snapshot_get_free_size(planner->snapshot) < search->requested_size)
        vkpool_enter_phase(planner, nullptr);
    else
        vkpool_begin_simulation(planner, VKPOOL_FIT_BEST, false, begin_window_search);
}

void vkpool_start_contiguous_space(vkpool_move_planner *planner, const vkpool_range_request *request,
                                   bool allow_compaction)
{
    const vkpool_defrag_snapshot *snapshot = planner->snapshot;
    assert(snapshot->span_count == snapshot->existing_span_count && !snapshot->step_count);
    window_search *search = vkpool_start_move_planner(planner, begin_window_simulation, sizeof *search);
    if (!search)
        return;
    uint64_t granularity = request->kind && snapshot->granularity ? snapshot->granularity : 1;
    search->size = vkpool_saturating_add(request->size, vkpool_compute_padding(request->size, granularity));
    search->alignment = vkpool_lcm(request->alignment, granularity);
    search->requested_size = request->size;
    search->allow_compaction = allow_compaction;
}
