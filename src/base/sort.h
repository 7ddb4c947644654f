/* A sort that gives the same order on every platform and never allocates; qsort guarantees neither. */
#ifndef VKPOOL_BASE_SORT_H
#define VKPOOL_BASE_SORT_H

#include <stddef.h>
#include <stdint.h>

typedef struct vkpool_sort_entry {
    uint64_t key;
    uint32_t secondary_key, index;
} vkpool_sort_entry;

/* Sorts in ascending order of key, then secondary_key, then index. */
void vkpool_sort(vkpool_sort_entry *entries, size_t count);

/* A max-heap in the same order. Pushing requires capacity for *count + 1 entries. */
void vkpool_binary_heap_push(vkpool_sort_entry *heap, size_t *count, vkpool_sort_entry entry);
vkpool_sort_entry vkpool_binary_heap_pop(vkpool_sort_entry *heap, size_t *count);

#endif
