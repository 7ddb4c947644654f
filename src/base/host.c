/* Host memory allocation with overflow checks. */
#include "base/host.h"

#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

/* The alignment that malloc guarantees on every supported platform. */
constexpr size_t HOST_ALIGNMENT = 8;

void *vkpool_host_alloc(const vkpool_host_allocator *host, size_t count, size_t item_bytes)
{
    size_t bytes;
    if (ckd_mul(&bytes, count, item_bytes))
        return nullptr;
    if (!bytes) /* malloc(0) may return nullptr, which must mean only failure */
        bytes = 1;
    return host->allocate ? host->allocate(host->user, bytes, HOST_ALIGNMENT) : malloc(bytes);
}

void *vkpool_host_zalloc(const vkpool_host_allocator *host, size_t count, size_t item_bytes)
{
    return vkpool_host_grow(host, nullptr, 0, count, item_bytes);
}

void vkpool_host_free(const vkpool_host_allocator *host, void *memory)
{
    if (!host->release)
        free(memory);
    else if (memory)
        host->release(host->user, memory);
}

void *vkpool_host_grow(const vkpool_host_allocator *host, void *old_array, size_t old_count, size_t new_count,
                       size_t item_bytes)
{
    assert(old_count <= new_count && (old_array || !old_count));
    char *memory = vkpool_host_alloc(host, new_count, item_bytes);
    if (!memory)
        return nullptr;
    if (old_count)
        memcpy(memory, old_array, old_count * item_bytes);
    memset(memory + old_count * item_bytes, 0, (new_count - old_count) * item_bytes);
    vkpool_host_free(host, old_array);
    return memory;
}

char *vkpool_host_strdup(const vkpool_host_allocator *host, const char *text)
{
    size_t bytes = strlen(text) + 1;
    char *copy = vkpool_host_alloc(host, bytes, 1);
    return copy ? memcpy(copy, text, bytes) : nullptr;
}
