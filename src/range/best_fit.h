/* The best-fit index: an exact search for a smallest hole of at least a given size.
 *
 * Sizes map to size classes, 64 per power of two, which a two-level bitmap indexes. A class's head is the
 * list of the holes of its smallest size. That is nearly always its only size, and then every operation takes
 * constant time. In a multi-size class, each larger size has a bin with its own list, and the bins form a
 * trie. Once there are many bins, the index is refined to 512 classes per power of two, which takes eight
 * times the memory.
 *
 * The most recently changed hole, cached_hole, is in no list. Programs usually allocate from it or free next
 * to it again immediately, and then no list is modified.
 *
 * An empty hole is in no list, but its links point to `sentinel`, so that unlinking it needs no branch. */
#ifndef VKPOOL_RANGE_BEST_FIT_H
#define VKPOOL_RANGE_BEST_FIT_H

#include "base/math.h"
#include "range/node_table.h"

/* log2 of the number of classes per power of two, before and after refinement. */
constexpr unsigned VKPOOL_COARSE_CLASS_BITS = 6;
constexpr unsigned VKPOOL_FINE_CLASS_BITS = 9;
constexpr size_t VKPOOL_CLASS_WORD_COUNT = ((65 - VKPOOL_FINE_CLASS_BITS) << VKPOOL_FINE_CLASS_BITS) / 64 + 2;

typedef struct vkpool_size_class {
    vkpool_node *head; /* the sentinel only if `bins` is nullptr too */
    vkpool_node *bins; /* the root of the trie, or nullptr */
} vkpool_size_class;

typedef struct vkpool_size_class_table {
    /* `summary` has a bit for each nonzero element of `words`, which has a bit for each class that is not
     * empty. Bit 0 of both bitmaps is unspecified. */
    uint64_t summary[VKPOOL_CLASS_WORD_COUNT / 64 + 1];
    uint64_t words[VKPOOL_CLASS_WORD_COUNT];
    vkpool_size_class entries[];
} vkpool_size_class_table;

typedef struct vkpool_best_fit_index {
    vkpool_size_class_table *classes;  /* nullptr until the first span is added */
    vkpool_node *cached_hole;          /* or the sentinel */
    uint64_t classes_per_power_of_two; /* 1 << class_bits */
    unsigned class_bits, bin_count;
    vkpool_node_table *nodes;
    uint64_t max_size;
    vkpool_node sentinel; /* terminates every list, and absorbs writes to a missing neighbor; its hole is 0 */
} vkpool_best_fit_index;

/* `best_fit` must be zeroed. Call vkpool_best_fit_create_classes, which returns false if out of host memory,
 * before the first search or insertion. */
VKPOOL_COLD void vkpool_best_fit_init(vkpool_best_fit_index *best_fit, vkpool_node_table *table,
                                      uint64_t max_size);
VKPOOL_COLD bool vkpool_best_fit_create_classes(vkpool_best_fit_index *best_fit);
VKPOOL_COLD void vkpool_best_fit_destroy(vkpool_best_fit_index *best_fit);

/* Returns the hole after that of `node` in size order, or the sentinel. */
vkpool_node *vkpool_best_fit_find_next(vkpool_best_fit_index *best_fit, const vkpool_node *node);
uint64_t vkpool_best_fit_get_largest_hole(const vkpool_best_fit_index *best_fit);

/* The slow paths of the inline functions below. */
vkpool_node *vkpool_best_fit_scan_summary(vkpool_best_fit_index *best_fit, size_t word);
vkpool_node *vkpool_best_fit_find_multi_size(vkpool_best_fit_index *best_fit, uint64_t size);
void vkpool_best_fit_insert_multi_size(vkpool_best_fit_index *best_fit, vkpool_size_class *size_class,
                                       vkpool_node *node);
void vkpool_best_fit_unlink_multi_size(vkpool_best_fit_index *best_fit, vkpool_size_class *size_class,
                                       vkpool_node **link);

/* Returns the number of low bits of `size` that do not affect its class. */
VKPOOL_INLINE size_t vkpool_get_class_shift(const vkpool_best_fit_index *best_fit, uint64_t size)
{
    return vkpool_floor_log2(size | best_fit->classes_per_power_of_two) - best_fit->class_bits;
}

VKPOOL_INLINE size_t vkpool_get_class_index(const vkpool_best_fit_index *best_fit, uint64_t size)
{
    size_t shift = vkpool_get_class_shift(best_fit, size);
    return (size_t)(shift * best_fit->classes_per_power_of_two + (size >> shift));
}

/* Returns the bits of `size` that select a path in the trie, shifted to the top. Its class must span several
 * sizes. */
static inline uint64_t vkpool_get_bin_path(const vkpool_best_fit_index *best_fit, uint64_t size)
{
    return size << (63 - vkpool_get_class_shift(best_fit, size)) << 1;
}

/* Returns the pointer to the bin of `size`, or the null pointer at which to attach it. */
static inline vkpool_node **vkpool_find_bin_link(const vkpool_best_fit_index *best_fit,
                                                 vkpool_size_class *size_class, uint64_t size)
{
    vkpool_node **link = &size_class->bins;
    for (uint64_t path = vkpool_get_bin_path(best_fit, size); *link && (*link)->hole != size; path <<= 1)
        link = path >> 63 ? &(*link)->next : &(*link)->prev;
    return link;
}

/* Returns the head of the first non-empty class at or above `index`, or the sentinel. */
VKPOOL_INLINE vkpool_node *vkpool_best_fit_find_class_head(vkpool_best_fit_index *best_fit, size_t index)
{
    const vkpool_size_class_table *classes = best_fit->classes;
    size_t word = index / 64;
    /* Always tests 64 classes, so that the branch does not depend on index % 64. */
    uint64_t bits = classes->words[word] >> index % 64 | classes->words[word + 1] << 1 << (63 - index % 64);
    if (!bits) {
        uint64_t higher_words = classes->summary[word / 64] >> 1 >> word % 64;
        if (!higher_words)
            return best_fit->class_bits == VKPOOL_COARSE_CLASS_BITS
                       ? &best_fit->sentinel
                       : vkpool_best_fit_scan_summary(best_fit, word);
        word += 1 + (size_t)vkpool_count_trailing_zeros(higher_words);
        bits = classes->words[word];
        index = word * 64;
    }
    return classes->entries[index + vkpool_count_trailing_zeros(bits)].head;
}

/* Returns a smallest hole of at least `size`, or the sentinel. */
VKPOOL_INLINE vkpool_node *vkpool_best_fit_find(vkpool_best_fit_index *best_fit, uint64_t size)
{
    assert(size > 0 && best_fit->classes);
    vkpool_node *listed = vkpool_best_fit_find_class_head(best_fit, vkpool_get_class_index(best_fit, size));
    if (VKPOOL_UNLIKELY(listed->hole - 1 < size - 1))
        listed = vkpool_best_fit_find_multi_size(best_fit, size);
    /* Tests size <= cached < listed. For a hole that is too small the difference wraps to above that of every
     * hole that fits, and the sentinel's is the least of those. */
    if (best_fit->cached_hole->hole - size < listed->hole - size) {
        /* The fence prevents a conditional move: a predicted branch does not wait for the search. */
        atomic_signal_fence(memory_order_seq_cst);
        return best_fit->cached_hole;
    }
    return listed;
}

VKPOOL_INLINE void vkpool_best_fit_link_node(vkpool_node **link, vkpool_node *node)
{
    vkpool_node *next_same_size = *link;
    node->next_same_size = next_same_size;
    *link = node;
    next_same_size->incoming_link = &node->next_same_size;
    node->incoming_link = link;
}

/* Inserts a non-empty hole into its list. The node table must have a free node, for a bin. */
VKPOOL_INLINE void vkpool_best_fit_insert_hole(vkpool_best_fit_index *best_fit, vkpool_node *node)
{
    assert(node->hole > 0 && node->hole <= best_fit->max_size);
    vkpool_size_class_table *classes = best_fit->classes;
    uint64_t hole = node->hole;
    size_t index = vkpool_get_class_index(best_fit, hole);
    vkpool_size_class *size_class = &classes->entries[index];
    assert(size_class->head->hole || !size_class->bins);
    uint64_t head_size = size_class->head->hole;
    /* Two sizes of one class have the same top bit, so this tests head_size != 0 && head_size != hole. */
    if (VKPOOL_UNLIKELY((head_size ^ hole) - 1 < head_size >> 1)) {
        vkpool_best_fit_insert_multi_size(best_fit, size_class, node);
        return;
    }
    vkpool_best_fit_link_node(&size_class->head, node);

    classes->words[index / 64] |= UINT64_C(1) << index % 64;
    classes->summary[index / 64 / 64] |= UINT64_C(1) << index / 64 % 64;
}

/* Like vkpool_best_fit_insert_hole, but the hole may be empty. */
VKPOOL_INLINE void vkpool_best_fit_insert_node(vkpool_best_fit_index *best_fit, vkpool_node *node)
{
    if (node->hole) {
        vkpool_best_fit_insert_hole(best_fit, node);
    } else {
        node->next_same_size = &best_fit->sentinel;
        node->incoming_link = &best_fit->sentinel.next_same_size;
    }
}

VKPOOL_INLINE void vkpool_best_fit_unlink_hole(vkpool_best_fit_index *best_fit, const vkpool_node *node)
{
    assert(node != best_fit->cached_hole);
    vkpool_size_class_table *classes = best_fit->classes;
    size_t index = vkpool_get_class_index(best_fit, node->hole);
    vkpool_size_class *size_class = &classes->entries[index];
    vkpool_node *next_same_size = node->next_same_size;
    vkpool_node **link = node->incoming_link;
    assert(!node->hole || *link == node);
    *link = next_same_size;
    next_same_size->incoming_link = link;
    if (VKPOOL_UNLIKELY(size_class->bins)) {
        vkpool_best_fit_unlink_multi_size(best_fit, size_class, link);
        return;
    }
    uint64_t word = classes->words[index / 64] ^ (uint64_t)(size_class->head == &best_fit->sentinel)
                                                     << index % 64;
    classes->words[index / 64] = word;
    classes->summary[index / 64 / 64] ^= (uint64_t)(word == 0) << index / 64 % 64;
}

/* Makes `node`, which is not in the index, the cached hole, whose size the caller may then change. The node
 * table must have a free node, for a bin. */
VKPOOL_INLINE void vkpool_best_fit_add_cached_hole(vkpool_best_fit_index *best_fit, vkpool_node *node)
{
    assert(node != best_fit->cached_hole);
    vkpool_node *evicted = best_fit->cached_hole;
    best_fit->cached_hole = node;
    vkpool_best_fit_insert_node(best_fit, evicted);
}

/* Like vkpool_best_fit_add_cached_hole, for a node that is in the index. */
VKPOOL_INLINE void vkpool_best_fit_set_cached_hole(vkpool_best_fit_index *best_fit, vkpool_node *node)
{
    if (node != best_fit->cached_hole) {
        vkpool_best_fit_unlink_hole(best_fit, node);
        vkpool_best_fit_add_cached_hole(best_fit, node);
    }
}

VKPOOL_INLINE void vkpool_best_fit_remove(vkpool_best_fit_index *best_fit, const vkpool_node *node)
{
    if (node == best_fit->cached_hole)
        best_fit->cached_hole = &best_fit->sentinel;
    else if (node->hole)
        vkpool_best_fit_unlink_hole(best_fit, node);
}

#endif
