/* Host memory, from the application's allocator or the C runtime. */
#ifndef VKPOOL_BASE_HOST_H
#define VKPOOL_BASE_HOST_H

#include "base/compiler.h"
#include "vkpool/ranges.h"

constexpr size_t VKPOOL_CACHE_LINE = 64;

/* Allocate `count` items, uninitialized or zero-filled. Both return nullptr if out of host memory or if
 * count * item_bytes overflows. */
void *vkpool_host_alloc(const vkpool_host_allocator *host, size_t count, size_t item_bytes);
void *vkpool_host_zalloc(const vkpool_host_allocator *host, size_t count, size_t item_bytes);

/* `memory` may be nullptr. */
void vkpool_host_free(const vkpool_host_allocator *host, void *memory);

/* Reallocates `old_array` from `old_count` to `new_count` items, and zero-fills the added ones. On failure it
 * returns nullptr and `old_array` remains valid. */
void *vkpool_host_grow(const vkpool_host_allocator *host, void *old_array, size_t old_count, size_t new_count,
                       size_t item_bytes);

char *vkpool_host_strdup(const vkpool_host_allocator *host, const char *text);

#endif
