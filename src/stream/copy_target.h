/* Tracks the allocation that an upload or a readback copies to or from, and orders the copy with that
 * allocation's move. The functions take the pool's lock. */
#ifndef VKPOOL_STREAM_COPY_TARGET_H
#define VKPOOL_STREAM_COPY_TARGET_H

#include "stream/copy_info.h"
#include "stream/transfer.h"

typedef struct vkpool_copy_target {
    uint64_t id; /* 0 if the region names no live allocation */
    VkCommandBuffer commands;
    bool has_application_handle; /* the region gives the buffer or the image */
    VkDeviceSize region_offset;  /* in a buffer or a slice */
} vkpool_copy_target;

/* Keeps a resource that was just created with `options` from moving while `is_pinned`, because the call that
 * created it is yet to return its handle. Once it is unpinned, it moves as if it had been created then. */
void vkpool_pin_new_resource(vkpool *pool, const vkpool_alloc_options *options, uint64_t id, bool is_pinned);

/* Call it before allocating staging memory. Returns VK_INCOMPLETE if a move prevents the copy. */
[[nodiscard]] VkResult vkpool_check_copy_target(const vkpool_transfer *transfer, vkpool_copy_target *target,
                                                vkpool_copy_info *copy);

/* Call it after the last callback, and before the first command. It repeats that check, rejects an allocation
 * that has been freed since, updates the locations in `copy`, and records the use for `value`. */
[[nodiscard]] VkResult vkpool_track_copy_target(const vkpool_transfer *transfer, const vkpool_call *call,
                                                const vkpool_copy_target *target, uint64_t value,
                                                vkpool_copy_info *copy);

#endif
