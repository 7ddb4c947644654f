/* The first-fit index: finds the first hole of at least a given size, ordered by span and then by offset.
 *
 * It is a B-tree over all nodes, including those with an empty hole, so a free only removes an entry and
 * never allocates. Each entry's key encodes the largest hole in its subtree. The last hole is keyed as empty:
 * it is often the largest and the most frequently changed, and is the result only if the tree has no match.
 */
#ifndef VKPOOL_RANGE_FIRST_FIT_H
#define VKPOOL_RANGE_FIRST_FIT_H

#include "range/node_table.h"

typedef struct vkpool_first_fit_index {
    struct vkpool_btree_node *root;
    vkpool_node *last;                   /* the sentinel of the last span, or nullptr */
    struct vkpool_btree_node *free_list; /* linked by parent_link.parent */
    unsigned height;                     /* 0 if the root is a leaf */
    unsigned free_count;
} vkpool_first_fit_index;

VKPOOL_COLD bool vkpool_first_fit_init(vkpool_first_fit_index *first_fit, const vkpool_host_allocator *host);
VKPOOL_COLD void vkpool_first_fit_destroy(vkpool_first_fit_index *first_fit,
                                          const vkpool_host_allocator *host);

/* Reserves the B-tree nodes for one insertion. Returns false if out of host memory. */
bool vkpool_first_fit_reserve(vkpool_first_fit_index *first_fit, const vkpool_host_allocator *host);

static inline bool vkpool_first_fit_is_ready(const vkpool_first_fit_index *first_fit)
{
    return first_fit->free_count >= first_fit->height + 2; /* a split per level, and a new root */
}

/* Add and remove an empty span, whose sentinel is `node`. */
void vkpool_first_fit_add_span(vkpool_first_fit_index *first_fit, vkpool_node *node);
void vkpool_first_fit_remove_span(vkpool_first_fit_index *first_fit, vkpool_node *node);
/* Update the index after `node` was allocated from, or merged into, the hole of `owner`. */
void vkpool_first_fit_split(vkpool_first_fit_index *first_fit, vkpool_node *node, vkpool_node *owner);
void vkpool_first_fit_coalesce(vkpool_first_fit_index *first_fit, vkpool_node *node, vkpool_node *owner);
/* Updates the index after the hole of `node` has grown. */
void vkpool_first_fit_increase_key(vkpool_node *node);
/* Updates the index after `node` was copied from another address. */
void vkpool_first_fit_relocate(vkpool_node *node);

/* Return the first hole of at least `size`, or the first such hole after that of `node`; or nullptr. */
vkpool_node *vkpool_first_fit_find(const vkpool_first_fit_index *first_fit, uint64_t size);
vkpool_node *vkpool_first_fit_find_next(const vkpool_first_fit_index *first_fit, const vkpool_node *node,
                                        uint64_t size);
uint64_t vkpool_first_fit_get_largest_hole(const vkpool_first_fit_index *first_fit);

#endif
