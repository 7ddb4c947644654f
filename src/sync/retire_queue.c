#include "sync/retire_queue.h"

#include <assert.h>

static bool retire_entry_precedes(const vkpool_retire_entry *a, const vkpool_retire_entry *b)
{
    return a->value < b->value || (a->value == b->value && a->sequence_number < b->sequence_number);
}

/* Merges two heaps along their right paths, and swaps the children of every entry on the merged path. */
static vkpool_retire_entry *retire_queue_merge(vkpool_retire_entry *a, vkpool_retire_entry *b)
{
    vkpool_retire_entry *root = nullptr;
    vkpool_retire_entry **link = &root;
    while (a && b) {
        bool is_a_first = retire_entry_precedes(a, b);
        vkpool_retire_entry *first = is_a_first ? a : b;
        b = is_a_first ? b : a;
        a = first->right;
        first->right = first->left;
        *link = first;
        link = &first->left;
    }
    *link = a ? a : b;
    return root;
}

void vkpool_retire_queue_push(vkpool_retire_queue *queue, vkpool_retire_entry *entry, uint64_t value)
{
    assert(entry->retire);
    entry->value = value;
    entry->sequence_number = queue->insertion_count++;
    entry->left = entry->right = nullptr;
    queue->root = retire_queue_merge(queue->root, entry);
}

vkpool_retire_entry *vkpool_retire_queue_pop(vkpool_retire_queue *queue, uint64_t completed)
{
    vkpool_retire_entry *entry = queue->root;
    if (!entry || entry->value > completed)
        return nullptr;
    queue->root = retire_queue_merge(entry->left, entry->right);
    return entry;
}
