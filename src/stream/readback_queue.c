/* The queue of pending readbacks. It belongs to the transfer's thread; the staging ring buffer has its own
 * lock. */
#include "stream/readback_queue.h"

#include <assert.h>
#include <string.h>

void vkpool_readback_queue_init(vkpool_readback_queue *queue, vkpool *pool,
                                const vkpool_ring_buffer_desc *staging_desc)
{
    vkpool_ring_buffer_init(&queue->staging, pool, staging_desc);
    /* Ids start at a 63-bit hash of the address, so that another transfer's ids are out of range. */
    queue->base_id = queue->completed_id = (uintptr_t)queue * UINT64_C(0x9E3779B97F4A7C15) >> 1;
}

/* Staging memory is retained from the oldest entry on. */
static void readback_update_retained_frame(vkpool_readback_queue *queue)
{
    atomic_store_explicit(&queue->staging.first_retained_frame,
                          queue->count ? queue->entries[0].frame : UINT64_MAX, memory_order_release);
}

void vkpool_readback_queue_destroy(vkpool_readback_queue *queue)
{
    queue->count = 0;
    readback_update_retained_frame(queue);
    vkpool_ring_buffer_destroy(&queue->staging);
    vkpool_host_free(&queue->staging.pool->host, queue->entries);
}

VkResult vkpool_readback_queue_reserve(vkpool_readback_queue *queue, size_t count)
{
    if (count <= queue->capacity - queue->count)
        return VK_SUCCESS;
    size_t capacity = 2 * (queue->count + count);
    vkpool_pending_readback *entries =
        vkpool_host_grow(&queue->staging.pool->host, queue->entries, queue->count, capacity, sizeof *entries);
    if (!entries)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    queue->entries = entries;
    queue->capacity = capacity;
    return VK_SUCCESS;
}

void vkpool_readback_queue_push(vkpool_readback_queue *queue, const vkpool_pending_readback *entry)
{
    assert(queue->count < queue->capacity);
    assert(!queue->count || queue->entries[queue->count - 1].frame <= entry->frame);
    queue->entries[queue->count++] = *entry;
    readback_update_retained_frame(queue);
}

VkResult vkpool_complete_readbacks(vkpool_readback_queue *queue)
{
    uint64_t completed_frame = vkpool_get_completed_value(queue->staging.desc.timeline);
    VkResult result = VK_SUCCESS;
    size_t copied_count = 0;
    while (copied_count < queue->count && queue->entries[copied_count].frame <= completed_frame) {
        const vkpool_pending_readback *entry = &queue->entries[copied_count];
        vkpool_allocation allocation = {.id = entry->staging.buffer_id};
        if (entry->host_data) {
            result = vkpool_invalidate(queue->staging.pool, &allocation, entry->staging.offset, entry->bytes);
            if (result != VK_SUCCESS)
                break;
            vkpool_unpack_rows(&entry->rows, entry->staging.mapped, entry->host_data);
        }
        copied_count++;
    }
    if (!copied_count)
        return result;

    queue->completed_id += copied_count;
    queue->count -= copied_count;
    memmove(queue->entries, queue->entries + copied_count, queue->count * sizeof *queue->entries);
    readback_update_retained_frame(queue);
    return result;
}

void vkpool_cancel_readbacks(vkpool_readback_queue *queue, const void *host_data)
{
    for (size_t i = 0; i < queue->count; i++)
        if (queue->entries[i].host_data == host_data)
            queue->entries[i].host_data = nullptr;
}

VkDeviceSize vkpool_get_completed_readback_bytes(const vkpool_readback_queue *queue)
{
    uint64_t completed_frame = vkpool_get_completed_value(queue->staging.desc.timeline);
    VkDeviceSize bytes = 0;
    for (size_t i = 0; i < queue->count && queue->entries[i].frame <= completed_frame; i++)
        if (queue->entries[i].host_data)
            bytes += queue->entries[i].bytes;
    return bytes;
}
