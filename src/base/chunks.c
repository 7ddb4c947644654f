/* Growth and destruction of chunked arrays. */
#include "base/chunks.h"

char *vkpool_allocate_chunk(const vkpool_host_allocator *host, size_t item_bytes)
{
    char *memory = vkpool_host_alloc(host, 1, VKPOOL_CHUNK_ITEMS * item_bytes + VKPOOL_CACHE_LINE);
    if (!memory)
        return nullptr;
    /* The byte before a chunk stores its padding, from which the allocation's address is recovered. */
    size_t padding = VKPOOL_CACHE_LINE - (uintptr_t)memory % VKPOOL_CACHE_LINE;
    memory[padding - 1] = (char)padding;
    return memory + padding;
}

void vkpool_free_chunk(const vkpool_host_allocator *host, char *chunk)
{
    if (chunk)
        vkpool_host_free(host, chunk - chunk[-1]);
}

void *vkpool_chunks_grow(vkpool_chunks *chunks, const vkpool_host_allocator *host, size_t item_bytes)
{
    assert(chunks->item_count % VKPOOL_CHUNK_ITEMS == 0);
    uint32_t chunk_count = chunks->item_count / VKPOOL_CHUNK_ITEMS;
    if (chunk_count == chunks->table_capacity) {
        uint32_t capacity = chunk_count ? chunk_count * 2 : 8;
        char **table = vkpool_host_grow(host, chunks->table, chunk_count, capacity, sizeof *table);
        if (!table)
            return nullptr;
        chunks->table = table;
        chunks->table_capacity = capacity;
    }
    assert(chunk_count < chunks->table_capacity);
    chunks->table[chunk_count] = vkpool_allocate_chunk(host, item_bytes);
    if (!chunks->table[chunk_count])
        return nullptr;
    chunks->item_count += VKPOOL_CHUNK_ITEMS;
    return chunks->table[chunk_count];
}

bool vkpool_chunks_shrink(vkpool_chunks *chunks, const vkpool_host_allocator *host)
{
    if (!chunks->item_count)
        return false;
    chunks->item_count -= VKPOOL_CHUNK_ITEMS;
    vkpool_free_chunk(host, chunks->table[chunks->item_count / VKPOOL_CHUNK_ITEMS]);
    return true;
}

void vkpool_chunks_destroy(vkpool_chunks *chunks, const vkpool_host_allocator *host)
{
    for (uint32_t i = 0; i < chunks->item_count / VKPOOL_CHUNK_ITEMS; i++)
        vkpool_free_chunk(host, chunks->table[i]);
    vkpool_host_free(host, chunks->table);
}
