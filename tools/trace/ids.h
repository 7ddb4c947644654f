/* Maps a trace's IDs to dense slot indices. Memory usage is proportional to the peak number of live IDs. */
#ifndef VKPOOL_TRACE_IDS_H
#define VKPOOL_TRACE_IDS_H

#include "trace.h"

/* Used IDs are stored as ranges of consecutive values. Sequential IDs form one range. Scattered IDs would
 * make memory usage grow with the file's length, so ranges beyond this count are not stored. */
constexpr uint32_t TRACE_MAX_ID_RANGES = 256;

typedef struct trace_id_entry {
    uint64_t id;
    uint32_t chain; /* the next slot in its bucket, or the next free slot */
    /* Maintained by the reader. For an allocation: its arena's slot and its links in that arena's list. For
     * an arena: `next` is the head of the list. */
    uint32_t arena, previous, next;
} trace_id_entry;

typedef struct trace_id_range {
    uint64_t first, last;
} trace_id_range;

typedef struct trace_ids {
    trace_id_entry *entries; /* `capacity` entries, of which the first slot_count have been used */
    uint32_t *buckets;       /* `capacity` entries */
    uint32_t capacity, slot_count, live_count, first_free, shift, used_range_count;
    uint64_t multiplier;
    trace_id_range used_ranges[TRACE_MAX_ID_RANGES];
} trace_ids;

void trace_ids_init(trace_ids *ids);
void trace_ids_destroy(trace_ids *ids);

/* Returns TRACE_NO_SLOT if `id` is not live. */
uint32_t trace_ids_find(const trace_ids *ids, uint64_t id);
bool trace_ids_was_used(const trace_ids *ids, uint64_t id);

/* `id` must be neither live nor recorded as used. Returns TRACE_NO_SLOT if out of memory. */
uint32_t trace_ids_add(trace_ids *ids, uint64_t id);
void trace_ids_remove(trace_ids *ids, uint32_t slot);

#endif
