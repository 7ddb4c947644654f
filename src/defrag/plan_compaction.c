/* Plans compaction: visits the entries from last to first, and moves each to the first hole that fits. Every
 * step lowers an entry's position, so repeated plans terminate. Needs no lock. */
#include "defrag/plan_compaction.h"

static void compact_next_entry(vkpool_move_planner *planner)
{
    vkpool_placement_simulation *simulation = &planner->simulation;
    if (planner->cursor == planner->snapshot->entry_count) {
        vkpool_end_simulation(planner, nullptr);
        return;
    }
    uint32_t entry_index = planner->snapshot->entry_count - ++planner->cursor;
    const vkpool_range_entry *entry = &planner->snapshot->entries[entry_index];
    if (entry->state != VKPOOL_ENTRY_MOVABLE)
        return;
    vkpool_range_location location =
        vkpool_simulation_find_destination(simulation, &simulation->existing_spans, entry_index);
    if (!location.owner)
        return;
    uint32_t span_index = vkpool_simulation_get_span_index(simulation, location.owner);
    if (span_index < entry->span_index ||
        (span_index == entry->span_index && location.offset < entry->offset))
        vkpool_simulation_add_step(simulation, &simulation->existing_spans, entry_index, location);
}

void vkpool_start_compaction(vkpool_move_planner *planner)
{
    vkpool_begin_simulation(planner, VKPOOL_FIT_FIRST, false, compact_next_entry);
}
