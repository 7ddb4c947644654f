/* Records the barriers and the copy commands of an upload or a readback. */
#ifndef VKPOOL_STREAM_COPY_COMMANDS_H
#define VKPOOL_STREAM_COPY_COMMANDS_H

#include "device/device.h"
#include "stream/copy_chunk.h"
#include "vkpool/ring.h"

typedef struct vkpool_copy_recorder {
    const vkpool_functions *vk;
    VkCommandBuffer commands;
    const vkpool_copy_info *copy;
} vkpool_copy_recorder;

/* Orders the copy after earlier commands. `is_resumed` means that an earlier call copied a part of it. */
void vkpool_record_pre_copy_barrier(const vkpool_copy_recorder *recorder, bool is_resumed);

/* Records the copy between `staging` and the resource, for the chunk that starts at `packed_offset`. */
void vkpool_record_chunk_copy(const vkpool_copy_recorder *recorder, const vkpool_copy_chunk *chunk,
                              VkDeviceSize packed_offset, const vkpool_ring_slice *staging);

/* Makes the copy visible to later commands, and a readback's staging memory visible to the host. */
void vkpool_record_post_copy_barriers(const vkpool_copy_recorder *recorder);

#endif
