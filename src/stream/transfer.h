/* The state of a transfer. One thread at a time uses it; only its two ring buffers, which have their own
 * locks, are accessed by other threads. */
#ifndef VKPOOL_STREAM_TRANSFER_H
#define VKPOOL_STREAM_TRANSFER_H

#include "alloc/listener.h"
#include "stream/readback_queue.h"
#include "stream/ring_buffer.h"
#include "vkpool/transfer.h"

struct vkpool_transfer {
    vkpool_listener listener;
    vkpool *pool;
    char *name; /* nullptr once it has been destroyed */
    VkQueueFamilyProperties queue_family;
    uint32_t queue_family_bits;      /* the families that have those properties; 0 if they were not given */
    vkpool_timeline_state *timeline; /* with desc.own_clock, a private one */
    bool is_recording;               /* a copy is in progress, from which on_pressure may be called */

    vkpool_ring_buffer upload_staging;
    vkpool_readback_queue readbacks;
};

/* Sets `*call` for the public `function`, and rejects a transfer that is NULL or has been destroyed. With
 * `is_exclusive`, it also rejects a call from the on_pressure of one of the transfer's copies. */
[[nodiscard]] VkResult vkpool_begin_transfer_call(const vkpool_transfer *transfer, const char *function,
                                                  bool is_exclusive, vkpool_call *call);

#endif
