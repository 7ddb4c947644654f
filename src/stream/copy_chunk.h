/* The geometry of a copy: the sizes of its mip levels, and its division into chunks that each become one copy
 * command. A "slice" here is one array layer, or one texel block of a 3D image's depth. */
#ifndef VKPOOL_STREAM_COPY_CHUNK_H
#define VKPOOL_STREAM_COPY_CHUNK_H

#include "stream/copy_info.h"

#include <stdckdint.h>

/* The part of one mip level that a copy covers. A row is a row of texel blocks. */
typedef struct vkpool_level_size {
    VkExtent3D extent;
    uint64_t row_bytes, row_count, slice_count;
    uint64_t bytes; /* saturates at UINT64_MAX */
} vkpool_level_size;

/* The location of a chunk's bytes in the application's host data. */
typedef struct vkpool_host_rows {
    size_t offset, row_bytes, row_pitch, slice_pitch;
    uint32_t row_count, slice_count;
} vkpool_host_rows;

/* The data of one copy command. It is tightly packed in staging memory. */
typedef struct vkpool_copy_chunk {
    VkDeviceSize bytes;
    vkpool_host_rows rows;
    VkBufferImageCopy image_region; /* set only for an image, with a bufferOffset of 0 */
} vkpool_copy_chunk;

/* Saturates at UINT64_MAX, so that an oversized region fails the comparison with the `bytes` argument. */
static inline uint64_t vkpool_multiply_sizes(uint64_t a, uint64_t b)
{
    uint64_t product;
    return ckd_mul(&product, a, b) ? UINT64_MAX : product;
}

/* Returns the extent of the copied aspect's plane in mip level `level` of the image. */
VkExtent3D vkpool_get_copy_level_extent(const vkpool_copy_info *copy, uint32_t level);

/* `level_index` counts from the copy's first level. */
vkpool_level_size vkpool_get_copy_level_size(const vkpool_copy_info *copy, uint32_t level_index);

/* Computes the chunk that starts at `packed_offset`, which is below copy->packed_bytes. It lies within one
 * mip level, and exceeds `max_bytes` only if the granularity allows no smaller chunk. Returns false if
 * `packed_offset` is not a chunk boundary. */
[[nodiscard]] bool vkpool_get_copy_chunk(const vkpool_copy_info *copy, VkDeviceSize packed_offset,
                                         VkDeviceSize max_bytes, vkpool_copy_chunk *out);

/* Copy a chunk from the host data to staging memory, and back. */
void vkpool_pack_rows(const vkpool_host_rows *rows, const void *host_data, void *staging);
void vkpool_unpack_rows(const vkpool_host_rows *rows, const void *staging, void *host_data);

#endif
