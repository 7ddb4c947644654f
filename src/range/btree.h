/* The nodes of the first-fit index's B-tree, and read-only queries on them, which first_fit.c and
 * validate_engine.c share. */
#ifndef VKPOOL_RANGE_BTREE_H
#define VKPOOL_RANGE_BTREE_H

#include "base/math.h"
#include "base/simd.h"
#include "range/node_table.h"

constexpr unsigned VKPOOL_BTREE_SLOT_COUNT = VKPOOL_SIMD_LANE_COUNT;
constexpr unsigned VKPOOL_BTREE_ALL_SLOTS = (1U << VKPOOL_BTREE_SLOT_COUNT) - 1;

/* Sizes below this have distinct keys. */
constexpr int32_t VKPOOL_BTREE_EXACT_SIZE_LIMIT = 1 << 26;
constexpr int32_t VKPOOL_BTREE_EMPTY_HOLE_KEY = VKPOOL_SIMD_MIN_VALUE;

typedef struct vkpool_btree_node {
    vkpool_parent_link parent_link;                       /* `parent` is nullptr in the root */
    int32_t max_size_keys[VKPOOL_BTREE_SLOT_COUNT];       /* the maximum of each subtree; 0 if unused */
    unsigned used_mask;                                   /* a bit for each slot */
    vkpool_parent_link *entries[VKPOOL_BTREE_SLOT_COUNT]; /* in a leaf, those of vkpool_nodes */
} vkpool_btree_node;

/* Maps a size monotonically to a key that fits a SIMD lane. A size of 2^26 or more keeps its top 26 bits. */
VKPOOL_INLINE int32_t vkpool_btree_encode_key(uint64_t size)
{
    unsigned shift = vkpool_floor_log2(size | VKPOOL_BTREE_EXACT_SIZE_LIMIT / 2) - 25;
    return (int32_t)((shift << 25) + (size >> shift) + VKPOOL_BTREE_EMPTY_HOLE_KEY);
}

VKPOOL_INLINE vkpool_btree_node *vkpool_btree_get_child(const vkpool_btree_node *btree_node, unsigned slot)
{
    assert(slot < VKPOOL_BTREE_SLOT_COUNT && btree_node->used_mask >> slot & 1);
    return (vkpool_btree_node *)btree_node->entries[slot];
}

static inline int32_t vkpool_btree_get_max_key(const vkpool_btree_node *btree_node)
{
    return vkpool_simd_get_max(btree_node->max_size_keys, VKPOOL_BTREE_SLOT_COUNT);
}

/* Returns a mask of the slots whose key is at least `key`. */
VKPOOL_INLINE unsigned vkpool_btree_match_slots(const vkpool_btree_node *btree_node, int32_t key)
{
    return vkpool_simd_compare_less(btree_node->max_size_keys, key) ^ VKPOOL_BTREE_ALL_SLOTS;
}

/* Returns the first node with a key of at least `key` below the slots in `slot_mask`, which must all match.
 * Returns nullptr if `slot_mask` is 0. */
VKPOOL_INLINE vkpool_node *vkpool_btree_descend(const vkpool_btree_node *btree_node, unsigned height,
                                                unsigned slot_mask, int32_t key)
{
    if (!slot_mask)
        return nullptr;
    for (; height; height--) {
        btree_node = vkpool_btree_get_child(btree_node, vkpool_count_trailing_zeros(slot_mask));
        slot_mask = vkpool_btree_match_slots(btree_node, key);
    }
    return (vkpool_node *)btree_node->entries[vkpool_count_trailing_zeros(slot_mask)];
}

/* Returns the first node after `after` whose key is at least `key`, or nullptr. */
static inline vkpool_node *vkpool_btree_find_next_match(const vkpool_node *after, int32_t key)
{
    const vkpool_parent_link *parent_link = &after->parent_link;
    for (unsigned height = 0; parent_link->parent;
         parent_link = &parent_link->parent->parent_link, height++) {
        unsigned slot_mask = vkpool_btree_match_slots(parent_link->parent, key) & ~1U << parent_link->slot;
        if (slot_mask)
            return vkpool_btree_descend(parent_link->parent, height, slot_mask, key);
    }
    return nullptr;
}

#endif
