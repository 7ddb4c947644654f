/* An interval tree: a treap ordered by `begin`, in which each node stores the maximum `end` of its
 * subtree. */
#include "sim_spans.h"

#include <stddef.h>

static uint64_t get_priority(const sim_span *span)
{
    uint64_t hash = span->id * UINT64_C(0x9e3779b97f4a7c15);
    return (hash ^ (hash >> 32)) * UINT64_C(0xd6e8feb86659fd93);
}

static bool precedes(const sim_span *a, const sim_span *b)
{
    return a->begin != b->begin ? a->begin < b->begin : a->id < b->id;
}

static sim_span *update_max_end(sim_span *span)
{
    span->max_end = span->end;
    if (span->left && span->left->max_end > span->max_end)
        span->max_end = span->left->max_end;
    if (span->right && span->right->max_end > span->max_end)
        span->max_end = span->right->max_end;
    return span;
}

static void split_tree(sim_span *tree, const sim_span *pivot, sim_span **below, sim_span **above)
{
    if (!tree) {
        *below = *above = nullptr;
    } else if (precedes(tree, pivot)) {
        split_tree(tree->right, pivot, &tree->right, above);
        *below = update_max_end(tree);
    } else {
        split_tree(tree->left, pivot, below, &tree->left);
        *above = update_max_end(tree);
    }
}

static sim_span *merge_trees(sim_span *below, sim_span *above)
{
    if (!below || !above)
        return below ? below : above;
    if (get_priority(below) > get_priority(above)) {
        below->right = merge_trees(below->right, above);
        return update_max_end(below);
    }
    above->left = merge_trees(below, above->left);
    return update_max_end(above);
}

void sim_spans_insert(sim_span **root, sim_span *span)
{
    sim_span *tree = *root;
    if (!tree || get_priority(span) > get_priority(tree)) {
        split_tree(tree, span, &span->left, &span->right);
        *root = update_max_end(span);
        return;
    }
    sim_spans_insert(precedes(span, tree) ? &tree->left : &tree->right, span);
    update_max_end(tree);
}

void sim_spans_remove(sim_span **root, const sim_span *span)
{
    sim_span *tree = *root;
    if (tree == span) {
        *root = merge_trees(tree->left, tree->right);
        return;
    }
    sim_spans_remove(precedes(span, tree) ? &tree->left : &tree->right, span);
    update_max_end(tree);
}

const sim_span *sim_spans_find(const sim_span *root, uint64_t begin, uint64_t end)
{
    /* If the left subtree extends past `begin` but contains no match, one of its spans starts at or after
     * `end`, and so does every span in the right subtree. */
    while (root && (root->begin >= end || root->end <= begin))
        root = root->left && root->left->max_end > begin ? root->left : root->right;
    return root;
}
