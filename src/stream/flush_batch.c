/* Batches of mapped ranges to flush. A batch belongs to one thread and needs no lock. */
#include "stream/flush_batch.h"

#include <assert.h>

void vkpool_flush_batch_init(vkpool_flush_batch *batch, vkpool *pool)
{
    /* The arrays stay uninitialized: they are large, and a batch is created every frame. */
    batch->pool = pool;
    batch->count = 0;
    batch->result = VK_SUCCESS;
}

void vkpool_flush_batch_reserve(vkpool_flush_batch *batch, uint32_t range_count)
{
    assert(range_count <= VKPOOL_FLUSH_BATCH_CAPACITY);
    if (batch->count > VKPOOL_FLUSH_BATCH_CAPACITY - range_count)
        vkpool_flush_batch_submit(batch);
}

void vkpool_flush_batch_add(vkpool_flush_batch *batch, const vkpool_allocation *allocation,
                            _Atomic uint32_t *reference_count, VkDeviceSize offset, VkDeviceSize size)
{
    if (!size)
        return;
    assert(batch->count < VKPOOL_FLUSH_BATCH_CAPACITY);
    uint32_t index = batch->count++;
    atomic_fetch_add_explicit(reference_count, 1, memory_order_relaxed);
    batch->reference_counts[index] = reference_count;
    batch->allocations[index] = *allocation;
    batch->ranges[index] = (vkpool_mapped_range){&batch->allocations[index], offset, size};
}

void vkpool_flush_batch_submit(vkpool_flush_batch *batch)
{
    if (!batch->count)
        return;
    VkResult result = vkpool_flush_many(batch->pool, batch->ranges, batch->count);
    if (batch->result == VK_SUCCESS)
        batch->result = result;
    while (batch->count) /* pairs with the acquire load that precedes the free */
        atomic_fetch_sub_explicit(batch->reference_counts[--batch->count], 1, memory_order_release);
}
