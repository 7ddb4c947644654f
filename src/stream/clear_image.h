/* Clears a new image by copying one zeroed range of staging memory into each of its chunks. Unlike
 * vkCmdClearColorImage, this works for compressed and multi-planar formats, and on a transfer queue. */
#ifndef VKPOOL_STREAM_CLEAR_IMAGE_H
#define VKPOOL_STREAM_CLEAR_IMAGE_H

#include "stream/copy_commands.h"

/* Returns the size of the largest chunk of any aspect. It exceeds `max_staging_bytes` only if the queue
 * family's granularity allows no smaller chunk. */
VkDeviceSize vkpool_get_clear_staging_bytes(const vkpool_copy_info *copy, VkDeviceSize max_staging_bytes);

/* Zeroes `staging`, which has that size, and records the copies. The caller records the barriers. */
void vkpool_record_clear(const vkpool_copy_recorder *recorder, VkDeviceSize max_staging_bytes,
                         const vkpool_ring_slice *staging);

#endif
