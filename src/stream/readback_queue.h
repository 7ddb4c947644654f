/* A transfer's readbacks whose bytes have not yet been copied from staging memory to the application. */
#ifndef VKPOOL_STREAM_READBACK_QUEUE_H
#define VKPOOL_STREAM_READBACK_QUEUE_H

#include "stream/copy_chunk.h"
#include "stream/ring_buffer.h"

/* The id of a readback that returned VK_INCOMPLETE. It is above every issued id, so it never completes. */
constexpr uint64_t VKPOOL_READBACK_INCOMPLETE_ID = UINT64_MAX;

/* One chunk of a readback. It is copied from `staging` to `host_data` once `frame` has completed. */
typedef struct vkpool_pending_readback {
    uint64_t frame;
    vkpool_ring_slice staging;
    VkDeviceSize bytes;
    vkpool_host_rows rows;
    void *host_data; /* nullptr once it has been cancelled */
} vkpool_pending_readback;

/* Entries are numbered consecutively from base_id + 1, so entries[i] has the id completed_id + 1 + i. The id
 * of a readback is that of its last chunk. */
typedef struct vkpool_readback_queue {
    vkpool_ring_buffer staging;       /* a frame completes here only after its entries have been copied out */
    vkpool_pending_readback *entries; /* oldest first */
    size_t count, capacity;
    uint64_t base_id, completed_id;
} vkpool_readback_queue;

/* `*queue` must be zeroed. */
void vkpool_readback_queue_init(vkpool_readback_queue *queue, vkpool *pool,
                                const vkpool_ring_buffer_desc *staging_desc);

/* Discards the pending entries. */
void vkpool_readback_queue_destroy(vkpool_readback_queue *queue);

/* Ensures that `count` more entries can be pushed. */
[[nodiscard]] VkResult vkpool_readback_queue_reserve(vkpool_readback_queue *queue, size_t count);
void vkpool_readback_queue_push(vkpool_readback_queue *queue, const vkpool_pending_readback *entry);

/* Copies out and removes the entries whose frames have completed. If invalidating the memory of an
 * entry fails, that entry and the later ones stay queued. */
[[nodiscard]] VkResult vkpool_complete_readbacks(vkpool_readback_queue *queue);

/* Cancels the entries that would be copied to `host_data`. */
void vkpool_cancel_readbacks(vkpool_readback_queue *queue, const void *host_data);

/* The size of the entries whose frames have completed, and that have not been cancelled. */
VkDeviceSize vkpool_get_completed_readback_bytes(const vkpool_readback_queue *queue);

/* Returns the id of the newest entry ever pushed, or base_id if there is none. */
static inline uint64_t vkpool_get_last_readback_id(const vkpool_readback_queue *queue)
{
    return queue->completed_id + queue->count;
}

#endif
