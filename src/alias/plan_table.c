/* Builds the aliasing planner's table: divides time into sections and sorts the items. It needs no lock. */
#include "alias/plan_table.h"

#include "base/math.h"
#include "base/sort.h"

#include <assert.h>

/* The secondary key of an event. A lifetime includes its last use, so first uses sort before last uses. */
enum {
    PLAN_TABLE_FIRST_USE,
    PLAN_TABLE_LAST_USE
};

/* Fills `items`, in the order of `lifetimes`, by a sweep over the first and last uses. A section ends where
 * a last use directly follows a first use. `events` is scratch memory for two entries per item. */
static void plan_table_compute_sections(vkpool_plan_table *table, const vkpool_lifetime *lifetimes,
                                        vkpool_sort_entry *events, vkpool_plan_item *items)
{
    size_t event_count = 0;
    for (uint32_t i = 0; i < table->item_count; i++) {
        events[event_count++] = (vkpool_sort_entry){lifetimes[i].first, PLAN_TABLE_FIRST_USE, i};
        events[event_count++] = (vkpool_sort_entry){lifetimes[i].last, PLAN_TABLE_LAST_USE, i};
    }
    vkpool_sort(events, event_count);

    uint64_t live_size = 0;
    for (size_t event = 0; event < event_count; event++) {
        uint32_t index = events[event].index;
        const vkpool_lifetime *lifetime = &lifetimes[index];
        if (events[event].secondary_key == PLAN_TABLE_FIRST_USE) {
            items[index] = (vkpool_plan_item){.size = lifetime->size,
                                              .alignment = vkpool_max(lifetime->alignment, 1),
                                              .begin = table->section_count,
                                              .lifetime_index = index};
            live_size += lifetime->size;
            continue;
        }
        assert(event > 0);
        if (events[event - 1].secondary_key == PLAN_TABLE_FIRST_USE) {
            table->section_count++;
            table->lower_bound = vkpool_max(table->lower_bound, live_size);
        }
        items[index].end = table->section_count;
        assert(items[index].begin < items[index].end);
        live_size -= lifetime->size;
    }
    assert(live_size == 0);
    assert(table->section_count <= table->item_count);
}

static void plan_table_sort_items(vkpool_plan_table *table, const vkpool_plan_item *unsorted_items,
                                  vkpool_sort_entry *order)
{
    for (uint32_t i = 0; i < table->item_count; i++)
        order[i] = (vkpool_sort_entry){unsorted_items[i].begin, unsorted_items[i].end, i};
    vkpool_sort(order, table->item_count);
    /* At least one item begins in every section, so this sets every entry of first_item_indices. */
    for (uint32_t i = table->item_count; i--;) {
        table->items[i] = unsorted_items[order[i].index];
        table->first_item_indices[table->items[i].begin] = i;
    }
    table->first_item_indices[table->section_count] = table->item_count;
}

bool vkpool_plan_table_init(vkpool_plan_table *table, const vkpool_plan_desc *desc)
{
    const vkpool_host_allocator *host = &desc->host_allocator;
    uint32_t count = desc->count;
    assert(count && count <= VKPOOL_PLAN_MAX_COUNT);
    *table = (vkpool_plan_table){.host = host, .item_count = count};
    table->items = vkpool_host_alloc(host, count, sizeof *table->items);
    table->first_item_indices = vkpool_host_alloc(host, (size_t)count + 1, sizeof *table->first_item_indices);
    table->offsets = vkpool_host_alloc(host, count, sizeof *table->offsets);
    vkpool_sort_entry *scratch = vkpool_host_alloc(host, count, 2 * sizeof *scratch);
    vkpool_plan_item *unsorted_items = vkpool_host_zalloc(host, count, sizeof *unsorted_items);
    bool is_allocated =
        table->items && table->first_item_indices && table->offsets && scratch && unsorted_items;
    if (is_allocated) {
        plan_table_compute_sections(table, desc->lifetimes, scratch, unsorted_items);
        plan_table_sort_items(table, unsorted_items, scratch);
    }
    vkpool_host_free(host, scratch);
    vkpool_host_free(host, unsorted_items);
    return is_allocated;
}

void vkpool_plan_table_destroy(vkpool_plan_table *table)
{
    vkpool_host_free(table->host, table->items);
    vkpool_host_free(table->host, table->first_item_indices);
    vkpool_host_free(table->host, table->offsets);
}
