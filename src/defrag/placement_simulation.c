/* Simulates moves in engines that are built from a snapshot. Needs no lock. */
#include "defrag/placement_simulation.h"

#include <assert.h>

/* The number of possibly misaligned holes that are tested for an entry before the search gives no
 * destination. Bounds the planning time per entry. */
constexpr uint64_t SIMULATION_MAX_CANDIDATES = 64;

void vkpool_simulation_init(vkpool_placement_simulation *simulation, vkpool_defrag_snapshot *snapshot,
                            vkpool_fit fit)
{
    const vkpool_host_allocator *host = snapshot->host;
    uint32_t entry_count = snapshot->entry_count;
    *simulation = (vkpool_placement_simulation){.snapshot = snapshot};
    vkpool_node_table_init(&simulation->nodes, host);
    vkpool_engine_desc desc = {.max_span_size = UINT64_MAX, .page_size = snapshot->granularity, .fit = fit};
    bool has_engines = vkpool_engine_init(&simulation->existing_spans, &simulation->nodes, &desc);
    has_engines = vkpool_engine_init(&simulation->new_spans, &simulation->nodes, &desc) && has_engines;
    if (!snapshot->steps)
        snapshot->steps = vkpool_host_alloc(host, entry_count, sizeof *snapshot->steps);
    snapshot->step_count = 0;
    for (uint32_t i = 0; i < snapshot->span_count; i++)
        snapshot->spans[i].incoming_size = 0;
    simulation->sentinels = vkpool_host_alloc(host, snapshot->span_capacity, sizeof *simulation->sentinels);
    simulation->destinations = vkpool_host_alloc(host, entry_count, sizeof(vkpool_node *));
    simulation->destination_spans = vkpool_host_alloc(host, entry_count, sizeof(uint32_t));
    simulation->queue = vkpool_host_alloc(host, entry_count, sizeof(vkpool_sort_entry));
    simulation->out_of_memory = !has_engines || !snapshot->steps || !simulation->sentinels ||
                                !simulation->destinations || !simulation->destination_spans ||
                                !simulation->queue;
}

void vkpool_simulation_destroy(vkpool_placement_simulation *simulation)
{
    const vkpool_host_allocator *host = simulation->snapshot->host;
    vkpool_engine_destroy(&simulation->existing_spans);
    vkpool_engine_destroy(&simulation->new_spans);
    vkpool_node_table_destroy(&simulation->nodes);
    vkpool_host_free(host, simulation->sentinels);
    vkpool_host_free(host, simulation->destinations);
    vkpool_host_free(host, simulation->destination_spans);
    vkpool_host_free(host, simulation->queue);
}

/* Reserves host memory for one engine operation. Returns false if this or an earlier reservation failed. */
static bool reserve_simulated_node(vkpool_placement_simulation *simulation, vkpool_engine *engine)
{
    if (!simulation->out_of_memory)
        simulation->out_of_memory = !vkpool_engine_reserve(engine);
    return !simulation->out_of_memory;
}

vkpool_node *vkpool_simulation_allocate_range(vkpool_placement_simulation *simulation, vkpool_engine *engine,
                                              vkpool_range_location location, uint64_t size, uint32_t label,
                                              uint32_t tag)
{
    if (!reserve_simulated_node(simulation, engine))
        return nullptr;
    return vkpool_engine_allocate_range(engine, location, size, label, tag);
}

static vkpool_engine *get_simulated_engine(vkpool_placement_simulation *simulation, uint32_t span_index)
{
    assert(span_index < simulation->snapshot->span_count);
    if (span_index < simulation->snapshot->existing_span_count)
        return &simulation->existing_spans;
    return &simulation->new_spans;
}

void vkpool_simulation_add_span(vkpool_placement_simulation *simulation, uint32_t span_index)
{
    vkpool_engine *engine = get_simulated_engine(simulation, span_index);
    if (!reserve_simulated_node(simulation, engine))
        return;
    const vkpool_span_entry *span = &simulation->snapshot->spans[span_index];
    vkpool_engine_add_span(engine, &simulation->sentinels[span_index], span->size, 2 * span->end_entry);
    assert(simulation->unadded.first == simulation->unadded.end);
    simulation->unadded = (vkpool_entry_interval){span->first_entry, span->end_entry};
}

static void add_simulated_entry(vkpool_placement_simulation *simulation, uint32_t entry_index)
{
    const vkpool_range_entry *entry = &simulation->snapshot->entries[entry_index];
    vkpool_range_location location = {&simulation->sentinels[entry->span_index], entry->offset};
    vkpool_simulation_allocate_range(simulation, get_simulated_engine(simulation, entry->span_index),
                                     location, entry->request.size, 2 * entry_index, entry->request.kind);
}

uint32_t vkpool_simulation_get_span_index(const vkpool_placement_simulation *simulation,
                                          const vkpool_node *node)
{
    uint32_t entry_index = node->label / 2;
    assert(entry_index < simulation->snapshot->entry_count);
    if (node->label % 2)
        return simulation->destination_spans[entry_index];
    return simulation->snapshot->entries[entry_index].span_index;
}

vkpool_range_location vkpool_simulation_find_destination(const vkpool_placement_simulation *simulation,
                                                         vkpool_engine *engine, uint32_t entry_index)
{
    assert(entry_index < simulation->snapshot->entry_count);
    const vkpool_range_request *request = &simulation->snapshot->entries[entry_index].request;
    return vkpool_engine_find_location(engine, request, SIMULATION_MAX_CANDIDATES);
}

bool vkpool_simulation_add_step(vkpool_placement_simulation *simulation, vkpool_engine *engine,
                                uint32_t entry_index, vkpool_range_location location)
{
    vkpool_defrag_snapshot *snapshot = simulation->snapshot;
    assert(snapshot->entries[entry_index].state == VKPOOL_ENTRY_MOVABLE);
    assert(snapshot->step_count < snapshot->entry_count); /* an entry moves at most once */
    const vkpool_range_request *request = &snapshot->entries[entry_index].request;
    uint32_t anchor_label = location.owner->label;
    vkpool_node *destination = vkpool_simulation_allocate_range(simulation, engine, location, request->size,
                                                                2 * entry_index + 1, request->kind);
    if (!destination)
        return false;
    uint32_t span_index = vkpool_simulation_get_span_index(simulation, location.owner);
    snapshot->spans[span_index].incoming_size += request->size;
    simulation->destination_spans[entry_index] = span_index;
    simulation->destinations[snapshot->step_count] = destination;
    snapshot->steps[snapshot->step_count++] =
        (vkpool_move_step){.offset = location.offset,
                           .entry_index = entry_index,
                           .span_index = span_index,
                           .anchor_index = anchor_label / 2,
                           .anchor_is_destination = anchor_label % 2 != 0};
    return true;
}

bool vkpool_simulation_try_move(vkpool_placement_simulation *simulation, vkpool_engine *engine,
                                uint32_t entry_index)
{
    vkpool_range_location location = vkpool_simulation_find_destination(simulation, engine, entry_index);
    return location.owner && vkpool_simulation_add_step(simulation, engine, entry_index, location);
}

void vkpool_simulation_undo_steps(vkpool_placement_simulation *simulation, uint32_t step_count)
{
    assert(step_count <= simulation->snapshot->step_count);
    simulation->undo_count = simulation->snapshot->step_count - step_count;
}

static void undo_last_step(vkpool_placement_simulation *simulation)
{
    vkpool_defrag_snapshot *snapshot = simulation->snapshot;
    uint32_t step_index = --snapshot->step_count;
    const vkpool_move_step *step = &snapshot->steps[step_index];
    snapshot->spans[step->span_index].incoming_size -= snapshot->entries[step->entry_index].request.size;
    vkpool_engine_free_and_merge(get_simulated_engine(simulation, step->span_index),
                                 simulation->destinations[step_index]);
    simulation->undo_count--;
}

void vkpool_simulation_queue_movable(vkpool_placement_simulation *simulation, uint32_t first_entry,
                                     uint32_t end_entry)
{
    assert(first_entry <= end_entry && end_entry <= simulation->snapshot->entry_count);
    simulation->queue_count = 0;
    simulation->unqueued = (vkpool_entry_interval){first_entry, end_entry};
}

static void queue_entry_if_movable(vkpool_placement_simulation *simulation, uint32_t entry_index)
{
    const vkpool_range_entry *entry = &simulation->snapshot->entries[entry_index];
    if (entry->state == VKPOOL_ENTRY_MOVABLE)
        vkpool_binary_heap_push(simulation->queue, &simulation->queue_count,
                                (vkpool_sort_entry){entry->request.size, ~entry_index, entry_index});
}

bool vkpool_simulation_pop_largest(vkpool_placement_simulation *simulation, uint32_t *entry_index)
{
    assert(simulation->unqueued.first == simulation->unqueued.end);
    if (!simulation->queue_count)
        return false;
    *entry_index = vkpool_binary_heap_pop(simulation->queue, &simulation->queue_count).index;
    return true;
}

bool vkpool_simulation_run_deferred(vkpool_placement_simulation *simulation)
{
    if (simulation->undo_count)
        undo_last_step(simulation);
    else if (simulation->unadded.first != simulation->unadded.end)
        add_simulated_entry(simulation, simulation->unadded.first++);
    else if (simulation->unqueued.first != simulation->unqueued.end)
        queue_entry_if_movable(simulation, simulation->unqueued.first++);
    else
        return false;
    return true;
}
