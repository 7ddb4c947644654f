/* A binary heap, and heapsort on it. */
#include "base/sort.h"

#include <assert.h>

static bool sort_entry_is_less(const vkpool_sort_entry *a, const vkpool_sort_entry *b)
{
    if (a->key != b->key)
        return a->key < b->key;
    if (a->secondary_key != b->secondary_key)
        return a->secondary_key < b->secondary_key;
    return a->index < b->index;
}

static void sort_sift_down(vkpool_sort_entry *heap, size_t count, size_t index, vkpool_sort_entry entry)
{
    for (size_t child; (child = 2 * index + 1) < count; index = child) {
        child += child + 1 < count && sort_entry_is_less(&heap[child], &heap[child + 1]);
        if (!sort_entry_is_less(&entry, &heap[child]))
            break;
        heap[index] = heap[child];
    }
    heap[index] = entry;
}

void vkpool_binary_heap_push(vkpool_sort_entry *heap, size_t *count, vkpool_sort_entry entry)
{
    size_t index = (*count)++;
    for (; index && sort_entry_is_less(&heap[(index - 1) / 2], &entry); index = (index - 1) / 2)
        heap[index] = heap[(index - 1) / 2];
    heap[index] = entry;
}

vkpool_sort_entry vkpool_binary_heap_pop(vkpool_sort_entry *heap, size_t *count)
{
    assert(*count > 0);
    vkpool_sort_entry greatest = heap[0];
    --*count;
    sort_sift_down(heap, *count, 0, heap[*count]);
    return greatest;
}

void vkpool_sort(vkpool_sort_entry *entries, size_t count)
{
    for (size_t index = count / 2; index--;)
        sort_sift_down(entries, count, index, entries[index]);
    while (count > 1) {
        vkpool_sort_entry greatest = vkpool_binary_heap_pop(entries, &count);
        entries[count] = greatest;
    }
}
