/* Updates and searches of the first-fit B-tree.
 *
 * The entries of a B-tree node are ordered, with unused slots between them. A free leaves an unused slot
 * where the next allocation from that hole needs one, so entries are seldom shifted. */
#include "range/first_fit.h"

#include "range/btree.h"

VKPOOL_INLINE int32_t btree_max_key(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

VKPOOL_INLINE void btree_set_slot(vkpool_btree_node *btree_node, unsigned slot, vkpool_parent_link *entry,
                                  int32_t key)
{
    assert(slot < VKPOOL_BTREE_SLOT_COUNT);
    btree_node->max_size_keys[slot] = key;
    btree_node->entries[slot] = entry;
    entry->parent = btree_node;
    entry->slot = slot;
}

/* Sets an entry's key, and updates its ancestors up to the first whose maximum is unchanged. */
VKPOOL_INLINE void btree_update_key(const vkpool_parent_link *parent_link, int32_t key)
{
    vkpool_btree_node *btree_node = parent_link->parent;
    for (; btree_node->parent_link.parent;
         parent_link = &btree_node->parent_link, btree_node = parent_link->parent) {
        /* Loads before the store, because a vector load stalls after a scalar store. */
        int32_t other_keys_max = vkpool_simd_get_max(btree_node->max_size_keys, parent_link->slot);
        btree_node->max_size_keys[parent_link->slot] = key;
        key = btree_max_key(key, other_keys_max);
        if (btree_node->parent_link.parent->max_size_keys[btree_node->parent_link.slot] == key)
            return;
    }
    btree_node->max_size_keys[parent_link->slot] = key;
}

/* Like btree_update_key, for a key that does not decrease. It always continues to the root, which costs less
 * than a mispredicted early exit. */
VKPOOL_INLINE void btree_increase_key(const vkpool_parent_link *parent_link, int32_t key)
{
    do {
        vkpool_btree_node *btree_node = parent_link->parent;
        btree_node->max_size_keys[parent_link->slot] =
            btree_max_key(btree_node->max_size_keys[parent_link->slot], key);
        parent_link = &btree_node->parent_link;
    } while (parent_link->parent);
}

static vkpool_btree_node *btree_allocate_node(vkpool_first_fit_index *first_fit)
{
    assert(first_fit->free_count > 0);
    vkpool_btree_node *btree_node = first_fit->free_list;
    first_fit->free_list = btree_node->parent_link.parent;
    first_fit->free_count--;
    *btree_node = (vkpool_btree_node){};
    return btree_node;
}

static void btree_release_node(vkpool_first_fit_index *first_fit, vkpool_btree_node *btree_node)
{
    btree_node->parent_link.parent = first_fit->free_list;
    first_fit->free_list = btree_node;
    first_fit->free_count++;
}

/* Inserts an entry after the used slots below `limit` and before the others. */
VKPOOL_INLINE void btree_insert_entry(vkpool_btree_node *btree_node, unsigned limit,
                                      vkpool_parent_link *entry, int32_t key)
{
    assert(btree_node->used_mask != VKPOOL_BTREE_ALL_SLOTS && limit <= VKPOOL_BTREE_SLOT_COUNT);
    unsigned lower_mask = (1U << limit) - 1;
    unsigned slot =
        vkpool_floor_log2((btree_node->used_mask & lower_mask) << 1 | 1); /* after its predecessors */
    unsigned unused_slot = vkpool_count_trailing_zeros(~btree_node->used_mask >> slot << slot);
    if (unused_slot == VKPOOL_BTREE_SLOT_COUNT) {
        unused_slot = vkpool_floor_log2(~btree_node->used_mask & lower_mask);
        slot--;
        for (unsigned i = unused_slot; i < slot; i++)
            btree_set_slot(btree_node, i, btree_node->entries[i + 1], btree_node->max_size_keys[i + 1]);
    }
    for (unsigned i = unused_slot; i > slot; i--)
        btree_set_slot(btree_node, i, btree_node->entries[i - 1], btree_node->max_size_keys[i - 1]);
    btree_node->used_mask |= 1U << unused_slot;
    btree_set_slot(btree_node, slot, entry, key);
}

/* Moves the upper entries of a full B-tree node to a new sibling after it, and returns the sibling. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by the height */
static VKPOOL_NOINLINE vkpool_btree_node *
btree_split_node(vkpool_first_fit_index *first_fit, vkpool_btree_node *btree_node, unsigned insertion_slot)
{
    assert(btree_node->used_mask == VKPOOL_BTREE_ALL_SLOTS);
    if (!btree_node->parent_link.parent) {
        first_fit->root = btree_allocate_node(first_fit);
        first_fit->height++;
        btree_insert_entry(first_fit->root, 0, &btree_node->parent_link, 0);
    } else if (btree_node->parent_link.parent->used_mask == VKPOOL_BTREE_ALL_SLOTS) {
        btree_split_node(first_fit, btree_node->parent_link.parent, btree_node->parent_link.slot);
    }
    /* Insertions at the end usually continue there, so an even split would leave half-empty B-tree nodes. */
    unsigned first_moved_slot = insertion_slot >= VKPOOL_BTREE_SLOT_COUNT - 1 ? VKPOOL_BTREE_SLOT_COUNT - 3
                                                                              : VKPOOL_BTREE_SLOT_COUNT / 2;
    vkpool_btree_node *sibling = btree_allocate_node(first_fit);
    for (unsigned slot = first_moved_slot; slot < VKPOOL_BTREE_SLOT_COUNT; slot++) {
        btree_set_slot(sibling, slot - first_moved_slot, btree_node->entries[slot],
                       btree_node->max_size_keys[slot]);
        btree_node->max_size_keys[slot] = 0;
    }
    sibling->used_mask = VKPOOL_BTREE_ALL_SLOTS >> first_moved_slot;
    btree_node->used_mask = (1U << first_moved_slot) - 1;
    btree_node->parent_link.parent->max_size_keys[btree_node->parent_link.slot] =
        vkpool_btree_get_max_key(btree_node);
    btree_insert_entry(btree_node->parent_link.parent, btree_node->parent_link.slot + 1,
                       &sibling->parent_link, vkpool_btree_get_max_key(sibling));
    return sibling;
}

bool vkpool_first_fit_reserve(vkpool_first_fit_index *first_fit, const vkpool_host_allocator *host)
{
    while (!vkpool_first_fit_is_ready(first_fit)) {
        vkpool_btree_node *btree_node = vkpool_host_alloc(host, 1, sizeof *btree_node);
        if (!btree_node)
            return false;
        btree_release_node(first_fit, btree_node);
    }
    return true;
}

bool vkpool_first_fit_init(vkpool_first_fit_index *first_fit, const vkpool_host_allocator *host)
{
    *first_fit = (vkpool_first_fit_index){};
    if (vkpool_first_fit_reserve(first_fit, host))
        first_fit->root = btree_allocate_node(first_fit);
    return first_fit->root;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by the height */
static VKPOOL_COLD void btree_release_subtree(vkpool_first_fit_index *first_fit,
                                              vkpool_btree_node *btree_node, unsigned height)
{
    for (unsigned used_mask = height ? btree_node->used_mask : 0; used_mask; used_mask &= used_mask - 1)
        btree_release_subtree(first_fit,
                              vkpool_btree_get_child(btree_node, vkpool_count_trailing_zeros(used_mask)),
                              height - 1);
    btree_release_node(first_fit, btree_node);
}

void vkpool_first_fit_destroy(vkpool_first_fit_index *first_fit, const vkpool_host_allocator *host)
{
    if (first_fit->root)
        btree_release_subtree(first_fit, first_fit->root, first_fit->height);
    while (first_fit->free_list)
        vkpool_host_free(host, btree_allocate_node(first_fit));
}

void vkpool_first_fit_add_span(vkpool_first_fit_index *first_fit, vkpool_node *node)
{
    assert(vkpool_node_is_sentinel(node));
    if (first_fit->last)
        vkpool_first_fit_increase_key(first_fit->last);
    vkpool_btree_node *btree_node = first_fit->last ? first_fit->last->parent_link.parent : first_fit->root;
    if (btree_node->used_mask == VKPOOL_BTREE_ALL_SLOTS)
        btree_node = btree_split_node(first_fit, btree_node, VKPOOL_BTREE_SLOT_COUNT);
    btree_insert_entry(btree_node, VKPOOL_BTREE_SLOT_COUNT, &node->parent_link, 0);
    btree_increase_key(&node->parent_link, VKPOOL_BTREE_EMPTY_HOLE_KEY);
    first_fit->last = node;
}

void vkpool_first_fit_split(vkpool_first_fit_index *first_fit, vkpool_node *node, vkpool_node *owner)
{
    assert(node->next == owner);
    assert(owner->parent_link.parent->entries[owner->parent_link.slot] == &owner->parent_link);
    if (VKPOOL_UNLIKELY(owner->parent_link.parent->used_mask == VKPOOL_BTREE_ALL_SLOTS))
        btree_split_node(first_fit, owner->parent_link.parent, owner->parent_link.slot);
    btree_insert_entry(owner->parent_link.parent, owner->parent_link.slot, &node->parent_link,
                       vkpool_btree_encode_key(node->hole));
    if (owner == first_fit->last)
        vkpool_first_fit_increase_key(node);
    else
        btree_update_key(&owner->parent_link, vkpool_btree_encode_key(owner->hole));
}

/* Releases `btree_node` and its ancestors while they are empty, then every root with a single child. */
static VKPOOL_NOINLINE void btree_prune(vkpool_first_fit_index *first_fit, vkpool_btree_node *btree_node)
{
    while (!btree_node->used_mask && btree_node != first_fit->root) {
        vkpool_parent_link parent_link = btree_node->parent_link;
        btree_release_node(first_fit, btree_node);
        btree_node = parent_link.parent;
        btree_node->used_mask &= ~(1U << parent_link.slot);
    }
    while (first_fit->height && vkpool_is_pow2(first_fit->root->used_mask)) {
        vkpool_btree_node *old_root = first_fit->root;
        first_fit->root = vkpool_btree_get_child(old_root, vkpool_count_trailing_zeros(old_root->used_mask));
        first_fit->root->parent_link.parent = nullptr;
        first_fit->height--;
        btree_release_node(first_fit, old_root);
    }
}

VKPOOL_INLINE void btree_remove_entry(vkpool_first_fit_index *first_fit, const vkpool_node *node)
{
    assert(node->parent_link.parent->entries[node->parent_link.slot] == &node->parent_link);
    vkpool_btree_node *btree_node = node->parent_link.parent;
    btree_update_key(&node->parent_link, 0);
    btree_node->used_mask &= ~(1U << node->parent_link.slot);
    if (!btree_node->used_mask)
        btree_prune(first_fit, btree_node);
}

void vkpool_first_fit_remove_span(vkpool_first_fit_index *first_fit, vkpool_node *node)
{
    btree_remove_entry(first_fit, node);
    if (node != first_fit->last)
        return;
    vkpool_btree_node *btree_node = first_fit->root;
    for (unsigned level = first_fit->height; level; level--)
        btree_node = vkpool_btree_get_child(btree_node, vkpool_floor_log2(btree_node->used_mask));
    first_fit->last = btree_node->used_mask
                          ? (vkpool_node *)btree_node->entries[vkpool_floor_log2(btree_node->used_mask)]
                          : nullptr;
    if (first_fit->last)
        btree_update_key(&first_fit->last->parent_link, VKPOOL_BTREE_EMPTY_HOLE_KEY);
}

void vkpool_first_fit_coalesce(vkpool_first_fit_index *first_fit, vkpool_node *node, vkpool_node *owner)
{
    assert(node != first_fit->last && owner->prev == node->prev);
    vkpool_btree_node *btree_node = node->parent_link.parent;
    if (owner != first_fit->last)
        btree_increase_key(&owner->parent_link, vkpool_btree_encode_key(owner->hole));
    if (owner == first_fit->last || btree_node != owner->parent_link.parent) {
        btree_remove_entry(first_fit, node);
    } else {
        btree_node->max_size_keys[node->parent_link.slot] = 0;
        btree_node->used_mask &= ~(1U << node->parent_link.slot);
    }
}

void vkpool_first_fit_increase_key(vkpool_node *node)
{
    btree_increase_key(&node->parent_link, vkpool_btree_encode_key(node->hole));
}

void vkpool_first_fit_relocate(vkpool_node *node)
{
    node->parent_link.parent->entries[node->parent_link.slot] = &node->parent_link;
}

VKPOOL_INLINE vkpool_node *btree_find_first_match(const vkpool_first_fit_index *first_fit, int32_t key)
{
    return vkpool_btree_descend(first_fit->root, first_fit->height,
                                vkpool_btree_match_slots(first_fit->root, key), key);
}

VKPOOL_INLINE vkpool_node *first_fit_try_last_hole(const vkpool_first_fit_index *first_fit, uint64_t size)
{
    return first_fit->last && first_fit->last->hole >= size ? first_fit->last : nullptr;
}

vkpool_node *vkpool_first_fit_find_next(const vkpool_first_fit_index *first_fit, const vkpool_node *node,
                                        uint64_t size)
{
    vkpool_node *next = vkpool_btree_find_next_match(node, vkpool_btree_encode_key(size));
    /* Keys of large sizes are truncated, so a hole with a matching key may still be too small. */
    while (VKPOOL_UNLIKELY(next && next->hole < size))
        next = vkpool_btree_find_next_match(next, vkpool_btree_encode_key(size));
    return next || node == first_fit->last ? next : first_fit_try_last_hole(first_fit, size);
}

vkpool_node *vkpool_first_fit_find(const vkpool_first_fit_index *first_fit, uint64_t size)
{
    assert(size > 0);
    vkpool_node *node = btree_find_first_match(first_fit, vkpool_btree_encode_key(size));
    if (!node)
        return first_fit_try_last_hole(first_fit, size);
    return VKPOOL_UNLIKELY(node->hole < size) ? vkpool_first_fit_find_next(first_fit, node, size) : node;
}

uint64_t vkpool_first_fit_get_largest_hole(const vkpool_first_fit_index *first_fit)
{
    if (!first_fit->last)
        return 0;
    uint64_t largest = first_fit->last->hole;
    int32_t key = vkpool_btree_get_max_key(first_fit->root);
    if (key - VKPOOL_BTREE_EMPTY_HOLE_KEY < VKPOOL_BTREE_EXACT_SIZE_LIMIT)
        return vkpool_max(largest, (uint64_t)(key - VKPOOL_BTREE_EMPTY_HOLE_KEY));
    for (const vkpool_node *node = btree_find_first_match(first_fit, key); node;
         node = vkpool_btree_find_next_match(node, key))
        largest = vkpool_max(largest, node->hole);
    return largest;
}
