/* An array whose chunks are allocated on first use. Items never move and start zeroed. It attaches records to
 * the indexes of another table, at no cost for index ranges that never need one. */
#ifndef VKPOOL_BASE_SPARSE_ARRAY_H
#define VKPOOL_BASE_SPARSE_ARRAY_H

#include "base/chunks.h"

#include <assert.h>

typedef struct vkpool_sparse_array {
    char **chunks; /* each holds VKPOOL_CHUNK_ITEMS items and starts on a cache line, or is nullptr */
    uint32_t chunk_count;
} vkpool_sparse_array;

/* Returns the item at `index`, or nullptr if its chunk has not been allocated. */
VKPOOL_INLINE void *vkpool_sparse_array_find(const vkpool_sparse_array *array, uint32_t index,
                                             size_t item_bytes)
{
    uint32_t chunk = index / VKPOOL_CHUNK_ITEMS;
    if (VKPOOL_UNLIKELY(chunk >= array->chunk_count || !array->chunks[chunk]))
        return nullptr;
    return array->chunks[chunk] + index % VKPOOL_CHUNK_ITEMS * item_bytes;
}

/* Returns the item at `index`, whose chunk exists. */
[[gnu::returns_nonnull]] VKPOOL_INLINE void *vkpool_sparse_array_get(const vkpool_sparse_array *array,
                                                                     uint32_t index, size_t item_bytes)
{
    assert(vkpool_sparse_array_find(array, index, item_bytes));
    return array->chunks[index / VKPOOL_CHUNK_ITEMS] + index % VKPOOL_CHUNK_ITEMS * item_bytes;
}

/* Allocates the chunk of `index` and returns the item, or nullptr if host memory is exhausted. */
VKPOOL_COLD void *vkpool_sparse_array_add_chunk(vkpool_sparse_array *array, const vkpool_host_allocator *host,
                                                uint32_t index, size_t item_bytes);

/* Returns the item at `index`, or nullptr if host memory is exhausted. */
VKPOOL_INLINE void *vkpool_sparse_array_ensure(vkpool_sparse_array *array, const vkpool_host_allocator *host,
                                               uint32_t index, size_t item_bytes)
{
    void *item = vkpool_sparse_array_find(array, index, item_bytes);
    return item ? item : vkpool_sparse_array_add_chunk(array, host, index, item_bytes);
}

VKPOOL_COLD void vkpool_sparse_array_destroy(vkpool_sparse_array *array, const vkpool_host_allocator *host);

#endif
