/* Storage for the planners' copy of an engine. One thread uses a snapshot at a time, so it has no lock. */
#include "defrag/defrag_snapshot.h"

#include <assert.h>
#include <string.h>

bool vkpool_defrag_snapshot_reserve(vkpool_defrag_snapshot *snapshot, uint64_t entry_count,
                                    uint64_t span_count)
{
    uint64_t entry_capacity = snapshot->entry_count + entry_count + span_count; /* one SPAN_END per span */
    uint64_t span_capacity = snapshot->span_count + span_count;
    if (entry_capacity > INT32_MAX) /* the placement simulation stores 2 * index + 1 in 32 bits */
        return false;
    if (entry_capacity > snapshot->entry_capacity) {
        /* Not vkpool_host_grow, which would zero the whole capacity in one call. */
        vkpool_range_entry *entries =
            vkpool_host_alloc(snapshot->host, (size_t)entry_capacity, sizeof *entries);
        if (!entries)
            return false;
        if (snapshot->entry_count)
            memcpy(entries, snapshot->entries, snapshot->entry_count * sizeof *entries);
        vkpool_host_free(snapshot->host, snapshot->entries);
        snapshot->entries = entries;
        snapshot->entry_capacity = (uint32_t)entry_capacity;
    }
    if (span_capacity > snapshot->span_capacity) {
        vkpool_span_entry *spans = vkpool_host_grow(snapshot->host, snapshot->spans, snapshot->span_count,
                                                    (size_t)span_capacity, sizeof *spans);
        if (!spans)
            return false;
        snapshot->spans = spans;
        snapshot->span_capacity = (uint32_t)span_capacity;
    }
    return true;
}

void vkpool_defrag_snapshot_clear(vkpool_defrag_snapshot *snapshot)
{
    vkpool_host_free(snapshot->host, snapshot->entries);
    vkpool_host_free(snapshot->host, snapshot->spans);
    vkpool_host_free(snapshot->host, snapshot->steps);
    *snapshot = (vkpool_defrag_snapshot){.host = snapshot->host};
}

void vkpool_defrag_snapshot_add_entry(vkpool_defrag_snapshot *snapshot, vkpool_range_entry entry)
{
    assert(snapshot->entry_count < snapshot->entry_capacity);
    if (entry.state == VKPOOL_ENTRY_MOVABLE)
        snapshot->movable_size += entry.request.size;
    if (entry.state != VKPOOL_ENTRY_PENDING_FREE)
        snapshot->retained_size += entry.request.size;
    entry.span_index = snapshot->span_count;
    snapshot->entries[snapshot->entry_count++] = entry;
}

/* The number of entries that belong to a complete span. */
static uint32_t count_terminated_entries(const vkpool_defrag_snapshot *snapshot)
{
    return snapshot->span_count ? snapshot->spans[snapshot->span_count - 1].end_entry + 1 : 0;
}

static vkpool_span_entry *terminate_span(vkpool_defrag_snapshot *snapshot, uint64_t size)
{
    assert(snapshot->span_count < snapshot->span_capacity);
    vkpool_span_entry *span = &snapshot->spans[snapshot->span_count];
    *span = (vkpool_span_entry){.size = size,
                                .movable_size = snapshot->movable_size,
                                .retained_size = snapshot->retained_size,
                                .first_entry = count_terminated_entries(snapshot),
                                .end_entry = snapshot->entry_count};
    snapshot->movable_size = snapshot->retained_size = 0;
    assert(span->retained_size <= size);
    vkpool_defrag_snapshot_add_entry(snapshot,
                                     (vkpool_range_entry){.offset = size, .state = VKPOOL_ENTRY_SPAN_END});
    snapshot->span_count++;
    return span;
}

vkpool_span_entry *vkpool_defrag_snapshot_add_span(vkpool_defrag_snapshot *snapshot, uint64_t size)
{
    assert(snapshot->existing_span_count == snapshot->span_count);
    snapshot->existing_span_count++;
    return terminate_span(snapshot, size);
}

void vkpool_defrag_snapshot_add_new_span(vkpool_defrag_snapshot *snapshot, uint64_t size)
{
    assert(snapshot->entry_count == count_terminated_entries(snapshot));
    terminate_span(snapshot, size);
}

void vkpool_defrag_snapshot_truncate(vkpool_defrag_snapshot *snapshot)
{
    snapshot->span_count = snapshot->existing_span_count;
    snapshot->entry_count = count_terminated_entries(snapshot);
    snapshot->movable_size = snapshot->retained_size = 0;
}

uint64_t vkpool_defrag_snapshot_get_free_size(const vkpool_defrag_snapshot *snapshot)
{
    uint64_t free_size = 0;
    for (uint32_t i = 0; i < snapshot->span_count; i++)
        free_size += snapshot->spans[i].size - snapshot->spans[i].retained_size;
    return free_size;
}

vkpool_range_location vkpool_defrag_snapshot_locate_step(const vkpool_defrag_snapshot *snapshot,
                                                         const vkpool_move_step *step,
                                                         const vkpool_engine *engine, vkpool_node *anchor)
{
    assert(step->entry_index < snapshot->entry_count);
    vkpool_range_request request = snapshot->entries[step->entry_index].request;
    vkpool_range_location location = vkpool_engine_fit_in_hole(engine, anchor, &request);
    if (!location.owner || location.offset >= step->offset)
        return location;
    request.size += step->offset - location.offset; /* the plan keeps the start of this hole free */
    return (vkpool_range_location){vkpool_engine_fit_in_hole(engine, anchor, &request).owner, step->offset};
}
