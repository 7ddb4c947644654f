/* Validates spans and both indexes. It is a separate object file, which most programs do not link. */
#include "range/validate_engine.h"

#include "range/btree.h"

/* This and validate_bins decrement `*remaining_count` for each hole, which also terminates a cyclic list. */
static bool validate_hole_list(const vkpool_best_fit_index *best_fit, vkpool_node *const *link, uint64_t size,
                               uint64_t *remaining_count)
{
    if (*link == &best_fit->sentinel)
        return false;
    for (; *link != &best_fit->sentinel; link = &(*link)->next_same_size)
        if (!(*remaining_count)-- || (*link)->incoming_link != link || (*link)->hole != size)
            return false;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is at most 64 */
static bool validate_bins(const vkpool_best_fit_index *best_fit, vkpool_size_class *size_class,
                          vkpool_node *const *link, uint64_t *remaining_count)
{
    const vkpool_node *bin = *link;
    return !bin || (bin->incoming_link == link && bin->hole > size_class->head->hole &&
                    vkpool_find_bin_link(best_fit, size_class, bin->hole) == link &&
                    validate_hole_list(best_fit, &bin->next_same_size, bin->hole, remaining_count) &&
                    validate_bins(best_fit, size_class, &bin->prev, remaining_count) &&
                    validate_bins(best_fit, size_class, &bin->next, remaining_count));
}

/* Also checks that the index contains exactly `hole_count` holes. */
static bool validate_best_fit_index(const vkpool_best_fit_index *best_fit, uint64_t hole_count)
{
    for (size_t word = 0; best_fit->classes && word < VKPOOL_CLASS_WORD_COUNT; word++) {
        uint64_t bits = word ? best_fit->classes->words[word] : best_fit->classes->words[0] & ~UINT64_C(1);
        if (word && (bits != 0) != (best_fit->classes->summary[word / 64] >> word % 64 & 1))
            return false;
        for (; bits; bits &= bits - 1) {
            size_t index = word * 64 + vkpool_count_trailing_zeros(bits);
            vkpool_size_class *size_class = &best_fit->classes->entries[index];
            if (vkpool_get_class_index(best_fit, size_class->head->hole) != index ||
                !validate_hole_list(best_fit, &size_class->head, size_class->head->hole, &hole_count) ||
                !validate_bins(best_fit, size_class, &size_class->bins, &hole_count))
                return false;
        }
    }
    return hole_count == (best_fit->cached_hole->hole != 0);
}

/* Checks the B-tree entry of `node`, and the entries of all its ancestors. */
static bool validate_first_fit_entry(const vkpool_first_fit_index *first_fit, const vkpool_node *node)
{
    const vkpool_parent_link *parent_link = &node->parent_link;
    int32_t key = node == first_fit->last ? VKPOOL_BTREE_EMPTY_HOLE_KEY : vkpool_btree_encode_key(node->hole);
    for (unsigned level = 0; level <= first_fit->height; level++) {
        const vkpool_btree_node *btree_node = parent_link->parent;
        if (!btree_node || btree_node->entries[parent_link->slot] != parent_link ||
            btree_node->max_size_keys[parent_link->slot] != key ||
            btree_node->used_mask != vkpool_btree_match_slots(btree_node, VKPOOL_BTREE_EMPTY_HOLE_KEY))
            return false;
        key = vkpool_btree_get_max_key(btree_node);
        parent_link = &btree_node->parent_link;
    }
    return parent_link == &first_fit->root->parent_link &&
           (vkpool_node_is_sentinel(node) ||
            vkpool_btree_find_next_match(node, VKPOOL_BTREE_EMPTY_HOLE_KEY) == node->next);
}

static bool validate_node(const vkpool_engine *engine, const vkpool_node *node, uint64_t min_offset,
                          vkpool_engine_totals *totals)
{
    if (node->next->prev != node || node->hole > node->offset || vkpool_get_hole_offset(node) < min_offset)
        return false;
    totals->hole_count += node->hole != 0;
    return !engine->first_fit || validate_first_fit_entry(&engine->first_fit_index, node);
}

bool vkpool_engine_validate_span(const vkpool_engine *engine, const vkpool_node *sentinel,
                                 vkpool_engine_totals *totals)
{
    if (vkpool_get_hole_offset(sentinel->next) != 0)
        return false;
    uint64_t min_offset = 0; /* the minimum offset of the next hole */
    uint64_t last_byte = 0;  /* of the previous range */
    uint32_t last_kind = 0;
    for (const vkpool_node *node = sentinel->next; node != sentinel; node = node->next) {
        if (!validate_node(engine, node, min_offset, totals))
            return false;
        uint64_t size = vkpool_get_range_size(node);
        if (vkpool_node_is_unmerged_hole(node)) {
            uint32_t index = vkpool_get_tag_number(node);
            if (size || !node->hole || index >= engine->unmerged_count ||
                engine->unmerged_holes[index] != node)
                return false;
            totals->unmerged_count++;
            min_offset = node->offset;
            continue;
        }
        /* A pending range may be a placeholder that only copies a neighbor's kind, so its kind is ignored. */
        uint32_t kind = vkpool_node_is_live(node) ? node->tag & VKPOOL_TAG_KINDS : 0;
        if ((kind | last_kind) == VKPOOL_TAG_KINDS && (last_byte | engine->page_mask) >= node->offset)
            return false;
        last_kind = kind;
        last_byte = node->offset + size - 1;
        min_offset = node->offset + 1;
        totals->live_size += size;
        totals->range_count++;
    }
    return validate_node(engine, sentinel, min_offset, totals);
}

bool vkpool_engine_validate_totals(const vkpool_engine *engine, const vkpool_engine_totals *totals)
{
    return totals->live_size == engine->live_size && totals->range_count == engine->range_count &&
           totals->unmerged_count == engine->unmerged_count &&
           (engine->first_fit || validate_best_fit_index(&engine->best_fit, totals->hole_count));
}
