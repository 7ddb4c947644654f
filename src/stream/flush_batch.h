/* Collects mapped ranges, so that one call of vkpool_flush_many flushes many of them. */
#ifndef VKPOOL_STREAM_FLUSH_BATCH_H
#define VKPOOL_STREAM_FLUSH_BATCH_H

#include "vkpool/mapping.h"

#include <stdatomic.h>

/* A batch lives on the stack, so this trades stack space against driver calls. */
constexpr uint32_t VKPOOL_FLUSH_BATCH_CAPACITY = 128;

/* ranges[i].allocation points to allocations[i], for i < count. */
typedef struct vkpool_flush_batch {
    vkpool *pool;
    vkpool_allocation allocations[VKPOOL_FLUSH_BATCH_CAPACITY];
    vkpool_mapped_range ranges[VKPOOL_FLUSH_BATCH_CAPACITY];
    _Atomic uint32_t *reference_counts[VKPOOL_FLUSH_BATCH_CAPACITY];
    uint32_t count;
    VkResult result; /* the first failure of any submission, or VK_SUCCESS */
} vkpool_flush_batch;

void vkpool_flush_batch_init(vkpool_flush_batch *batch, vkpool *pool);

/* Submits the batch if fewer than `range_count` entries are unused. */
void vkpool_flush_batch_reserve(vkpool_flush_batch *batch, uint32_t range_count);

/* Appends a range to a reserved entry. A `size` of 0 is ignored. `*reference_count` is incremented until the
 * range has been flushed, and the allocation must not be freed while it is nonzero. */
void vkpool_flush_batch_add(vkpool_flush_batch *batch, const vkpool_allocation *allocation,
                            _Atomic uint32_t *reference_count, VkDeviceSize offset, VkDeviceSize size);

/* Flushes the collected ranges and empties the batch. The pool's lock must not be held. */
void vkpool_flush_batch_submit(vkpool_flush_batch *batch);

#endif
