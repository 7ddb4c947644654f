/* A chained hash table whose entries are the slots, and a sorted array of the ID ranges used so far. */
#include "ids.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

constexpr int INITIAL_CAPACITY_BITS = 8;
constexpr uint64_t GOLDEN_RATIO = UINT64_C(0x9E3779B97F4A7C15);

void trace_ids_init(trace_ids *ids)
{
    /* The multiplier is randomized, so that no input can put all of its IDs in one bucket. */
    uint64_t salt = ((uint64_t)(uintptr_t)ids ^ (uint64_t)time(nullptr)) * GOLDEN_RATIO;
    *ids = (trace_ids){.first_free = TRACE_NO_SLOT,
                       .shift = 64 - INITIAL_CAPACITY_BITS + 1,
                       .multiplier = (GOLDEN_RATIO ^ (salt >> 24)) | 1};
}

void trace_ids_destroy(trace_ids *ids)
{
    free(ids->entries);
    free(ids->buckets);
}

static uint32_t *get_bucket(const trace_ids *ids, uint64_t id)
{
    return &ids->buckets[(id * ids->multiplier) >> ids->shift];
}

static void link_slot(trace_ids *ids, uint32_t slot)
{
    assert(slot < ids->capacity);
    uint32_t *bucket = get_bucket(ids, ids->entries[slot].id);
    ids->entries[slot].chain = *bucket;
    *bucket = slot;
}

/* Doubles the capacity. Every slot must be live. */
static bool grow_table(trace_ids *ids)
{
    uint32_t capacity = (uint32_t)1 << (64 - ids->shift + 1);
    trace_id_entry *entries = realloc(ids->entries, capacity * sizeof *entries);
    if (!entries)
        return false;
    ids->entries = entries;
    uint32_t *buckets = realloc(ids->buckets, capacity * sizeof *buckets);
    if (!buckets)
        return false;
    ids->buckets = buckets;
    ids->capacity = capacity;
    ids->shift--;
    for (uint32_t i = 0; i < capacity; i++)
        buckets[i] = TRACE_NO_SLOT;
    for (uint32_t slot = 0; slot < ids->slot_count; slot++)
        link_slot(ids, slot);
    return true;
}

uint32_t trace_ids_find(const trace_ids *ids, uint64_t id)
{
    uint32_t slot = ids->live_count ? *get_bucket(ids, id) : TRACE_NO_SLOT;
    while (slot != TRACE_NO_SLOT && ids->entries[slot].id != id)
        slot = ids->entries[slot].chain;
    return slot;
}

/* Returns the number of used ranges that start at or below `id`. */
static uint32_t count_ranges_up_to(const trace_ids *ids, uint64_t id)
{
    uint32_t low = 0;
    uint32_t high = ids->used_range_count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (ids->used_ranges[middle].first <= id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool trace_ids_was_used(const trace_ids *ids, uint64_t id)
{
    uint32_t count = count_ranges_up_to(ids, id);
    return count && id <= ids->used_ranges[count - 1].last;
}

static void mark_used(trace_ids *ids, uint64_t id)
{
    uint32_t index = count_ranges_up_to(ids, id);
    trace_id_range *above = &ids->used_ranges[index];
    bool extends_below = index && above[-1].last + 1 == id;
    bool extends_above = index < ids->used_range_count && above->first - 1 == id;
    if (extends_below && extends_above) {
        above[-1].last = above->last;
        memmove(above, above + 1, (--ids->used_range_count - index) * sizeof *above);
    } else if (extends_below) {
        above[-1].last = id;
    } else if (extends_above) {
        above->first = id;
    } else if (ids->used_range_count < TRACE_MAX_ID_RANGES) {
        memmove(above + 1, above, (ids->used_range_count++ - index) * sizeof *above);
        *above = (trace_id_range){id, id};
    }
}

uint32_t trace_ids_add(trace_ids *ids, uint64_t id)
{
    uint32_t slot = ids->first_free;
    if (slot != TRACE_NO_SLOT)
        ids->first_free = ids->entries[slot].chain;
    else if (ids->slot_count < ids->capacity || grow_table(ids))
        slot = ids->slot_count++;
    else
        return TRACE_NO_SLOT;
    assert(slot < ids->capacity);
    ids->entries[slot] =
        (trace_id_entry){.id = id, .arena = TRACE_NO_SLOT, .previous = TRACE_NO_SLOT, .next = TRACE_NO_SLOT};
    link_slot(ids, slot);
    ids->live_count++;
    mark_used(ids, id);
    return slot;
}

void trace_ids_remove(trace_ids *ids, uint32_t slot)
{
    uint32_t *link = get_bucket(ids, ids->entries[slot].id);
    while (*link != slot)
        link = &ids->entries[*link].chain;
    *link = ids->entries[slot].chain;
    ids->entries[slot].chain = ids->first_free;
    ids->first_free = slot;
    ids->live_count--;
}
