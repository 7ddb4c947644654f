/* An array that grows by fixed-size chunks, so that its items have stable addresses. Not thread-safe. */
#ifndef VKPOOL_BASE_CHUNKS_H
#define VKPOOL_BASE_CHUNKS_H

#include "base/compiler.h"
#include "base/host.h"

/* A larger value increases the latency of the call that adds a chunk; a smaller one lengthens the table. */
constexpr uint32_t VKPOOL_CHUNK_ITEMS = 256;

/* Returns VKPOOL_CHUNK_ITEMS uninitialized items that start on a cache line, or nullptr if out of host
 * memory. */
char *vkpool_allocate_chunk(const vkpool_host_allocator *host, size_t item_bytes);
/* Ignores nullptr. */
void vkpool_free_chunk(const vkpool_host_allocator *host, char *chunk);

typedef struct vkpool_chunks {
    char **table; /* each chunk starts on a cache line */
    uint32_t item_count, table_capacity;
} vkpool_chunks;

static inline void *vkpool_chunks_get_item(const vkpool_chunks *chunks, uint32_t index, size_t item_bytes)
{
    assert(index < chunks->item_count);
    return chunks->table[index / VKPOOL_CHUNK_ITEMS] + index % VKPOOL_CHUNK_ITEMS * item_bytes;
}

/* Appends VKPOOL_CHUNK_ITEMS uninitialized items and returns the first, or nullptr if out of host memory. */
void *vkpool_chunks_grow(vkpool_chunks *chunks, const vkpool_host_allocator *host, size_t item_bytes);

/* Frees the last chunk. Returns false if there is none. */
bool vkpool_chunks_shrink(vkpool_chunks *chunks, const vkpool_host_allocator *host);

VKPOOL_COLD void vkpool_chunks_destroy(vkpool_chunks *chunks, const vkpool_host_allocator *host);

#endif
