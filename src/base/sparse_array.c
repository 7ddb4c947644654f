#include "base/sparse_array.h"

#include <string.h>

void *vkpool_sparse_array_add_chunk(vkpool_sparse_array *array, const vkpool_host_allocator *host,
                                    uint32_t index, size_t item_bytes)
{
    uint32_t chunk_index = index / VKPOOL_CHUNK_ITEMS;
    if (chunk_index >= array->chunk_count) {
        uint32_t count = 2 * chunk_index + 8;
        char **chunks = vkpool_host_grow(host, array->chunks, array->chunk_count, count, sizeof *chunks);
        if (!chunks)
            return nullptr;
        array->chunks = chunks;
        array->chunk_count = count;
    }
    assert(!array->chunks[chunk_index]);
    char *chunk = array->chunks[chunk_index] = vkpool_allocate_chunk(host, item_bytes);
    if (!chunk)
        return nullptr;
    memset(chunk, 0, VKPOOL_CHUNK_ITEMS * item_bytes);
    return vkpool_sparse_array_get(array, index, item_bytes);
}

void vkpool_sparse_array_destroy(vkpool_sparse_array *array, const vkpool_host_allocator *host)
{
    for (uint32_t i = 0; i < array->chunk_count; i++)
        vkpool_free_chunk(host, array->chunks[i]);
    vkpool_host_free(host, array->chunks);
}
