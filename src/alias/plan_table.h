/* The aliasing planner's internal form of a list of lifetimes, shared by its greedy pass and its search.
 *
 * Time is divided into sections, one for each maximal set of items that are live at the same time. The
 * lifetimes of two items overlap exactly if they share a section. */
#ifndef VKPOOL_ALIAS_PLAN_TABLE_H
#define VKPOOL_ALIAS_PLAN_TABLE_H

#include "base/host.h"
#include "vkpool/planner.h"

typedef struct vkpool_plan_item {
    uint64_t size, alignment; /* both at least 1 */
    uint32_t begin, end;      /* it is live in the sections [begin, end) */
    uint32_t lifetime_index;  /* in vkpool_plan_desc::lifetimes */
} vkpool_plan_item;

/* The sizes and their alignment padding total less than 2^63, so no height overflows, even when doubled. */
typedef struct vkpool_plan_table {
    const vkpool_host_allocator *host;
    vkpool_plan_item *items; /* sorted by begin, then by end */
    /* For each s <= section_count, the index of the first item with begin >= s. */
    uint32_t *first_item_indices;
    uint64_t *offsets;    /* of each item, in the best plan so far */
    uint64_t height;      /* the largest offset + size in that plan */
    uint64_t lower_bound; /* the largest total size of one section */
    uint32_t item_count, section_count;
} vkpool_plan_table;

/* `desc` has been validated and is not empty. Returns false if host memory is exhausted. Call
 * vkpool_plan_table_destroy in either case. */
[[nodiscard]] bool vkpool_plan_table_init(vkpool_plan_table *table, const vkpool_plan_desc *desc);
void vkpool_plan_table_destroy(vkpool_plan_table *table);

#endif
