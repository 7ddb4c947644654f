/* Arithmetic on the mip levels, slices and rows of a copy. It has no state and needs no lock. */
#include "stream/copy_chunk.h"

#include "base/math.h"

#include <assert.h>
#include <string.h>

static uint32_t chunk_divide_round_up(uint32_t dividend, uint32_t divisor)
{
    assert(divisor);
    return dividend / divisor + (dividend % divisor != 0);
}

VkExtent3D vkpool_get_copy_level_extent(const vkpool_copy_info *copy, uint32_t level)
{
    assert(level < VKPOOL_MAX_MIP_LEVELS);
    VkExtent3D subsampling = copy->texel_block.subsampling;
    VkExtent3D extent = vkpool_get_mip_extent(copy->image_extent, level);
    extent.width = chunk_divide_round_up(extent.width, subsampling.width);
    extent.height = chunk_divide_round_up(extent.height, subsampling.height);
    return extent;
}

vkpool_level_size vkpool_get_copy_level_size(const vkpool_copy_info *copy, uint32_t level_index)
{
    assert(level_index < copy->level_count);
    VkExtent3D block_extent = copy->texel_block.texels;
    vkpool_level_size level = {.extent = copy->extent};
    if (level_index)
        level.extent = vkpool_get_copy_level_extent(copy, copy->subresource.mipLevel + level_index);
    level.row_bytes =
        (uint64_t)chunk_divide_round_up(level.extent.width, block_extent.width) * copy->texel_block.bytes;
    level.row_count = chunk_divide_round_up(level.extent.height, block_extent.height);
    level.slice_count = (uint64_t)chunk_divide_round_up(level.extent.depth, block_extent.depth) *
                        copy->subresource.layerCount;
    level.bytes =
        vkpool_multiply_sizes(vkpool_multiply_sizes(level.row_bytes, level.row_count), level.slice_count);
    return level;
}

/* Returns how many of `remaining_count` rows or slices go into a chunk: all if they fit in `max_bytes`,
 * otherwise the largest multiple of `step` that fits, but at least one step. */
static uint64_t chunk_get_item_count(uint64_t remaining_count, uint64_t item_bytes, uint64_t step,
                                     VkDeviceSize max_bytes)
{
    assert(remaining_count && item_bytes && step);
    uint64_t fitting_count = max_bytes / item_bytes;
    if (fitting_count >= remaining_count)
        return remaining_count;
    return vkpool_min(vkpool_max(fitting_count / step, 1) * step, remaining_count);
}

/* Converts a run of texel blocks to texels. The last block may extend past `extent`, and is clipped. */
static uint32_t chunk_get_texel_count(uint64_t first_block, uint64_t block_count, uint32_t block_texels,
                                      uint32_t extent)
{
    assert(first_block * block_texels < extent);
    return (uint32_t)vkpool_min(block_count * block_texels, extent - first_block * block_texels);
}

/* The rows and slices of a level that one chunk covers. */
typedef struct chunk_bounds {
    uint64_t first_row, row_count, first_slice, slice_count;
} chunk_bounds;

/* A slice group is the smallest number of slices that the queue family can copy. A chunk is either a number
 * of whole groups, or some rows of one group. Returns false if no chunk starts at `level_offset`. */
static bool chunk_compute_bounds(const vkpool_copy_info *copy, const vkpool_level_size *level,
                                 VkDeviceSize level_offset, VkDeviceSize max_bytes, chunk_bounds *out)
{
    assert(level_offset < level->bytes);
    uint64_t group_slice_count = 1;
    if (copy->image_extent.depth > 1)
        group_slice_count = copy->granularity.depth ? copy->granularity.depth : level->slice_count;
    group_slice_count = vkpool_min(group_slice_count, level->slice_count);
    uint64_t row_step = copy->granularity.height ? copy->granularity.height : level->row_count;
    uint64_t slice_bytes = level->row_bytes * level->row_count;

    out->first_slice = level_offset / (slice_bytes * group_slice_count) * group_slice_count;
    out->slice_count = vkpool_min(group_slice_count, level->slice_count - out->first_slice);
    uint64_t group_offset = level_offset - out->first_slice * slice_bytes;
    uint64_t group_row_bytes = level->row_bytes * out->slice_count;
    out->first_row = group_offset / group_row_bytes;
    if (group_offset % group_row_bytes || out->first_row % row_step)
        return false;

    out->row_count =
        chunk_get_item_count(level->row_count - out->first_row, group_row_bytes, row_step, max_bytes);
    if (out->row_count == level->row_count)
        out->slice_count = chunk_get_item_count(level->slice_count - out->first_slice, slice_bytes,
                                                group_slice_count, max_bytes);
    return true;
}

static VkBufferImageCopy chunk_make_image_region(const vkpool_copy_info *copy, uint32_t level_index,
                                                 VkExtent3D level_extent, const chunk_bounds *bounds)
{
    VkExtent3D block_extent = copy->texel_block.texels;
    VkBufferImageCopy region = {
        .imageSubresource = copy->subresource, .imageOffset = copy->offset, .imageExtent = level_extent};
    region.imageSubresource.mipLevel += level_index;
    region.imageOffset.y += (int32_t)(bounds->first_row * block_extent.height);
    region.imageExtent.height =
        chunk_get_texel_count(bounds->first_row, bounds->row_count, block_extent.height, level_extent.height);
    if (copy->image_extent.depth > 1) {
        region.imageOffset.z += (int32_t)(bounds->first_slice * block_extent.depth);
        region.imageExtent.depth = chunk_get_texel_count(bounds->first_slice, bounds->slice_count,
                                                         block_extent.depth, level_extent.depth);
    } else {
        region.imageSubresource.baseArrayLayer += (uint32_t)bounds->first_slice;
        region.imageSubresource.layerCount = (uint32_t)bounds->slice_count;
    }
    return region;
}

bool vkpool_get_copy_chunk(const vkpool_copy_info *copy, VkDeviceSize packed_offset, VkDeviceSize max_bytes,
                           vkpool_copy_chunk *out)
{
    assert(!copy->buffer != !copy->image);
    assert(packed_offset < copy->packed_bytes);
    if (copy->buffer) {
        out->bytes = vkpool_min(copy->packed_bytes - packed_offset, max_bytes);
        out->rows = (vkpool_host_rows){.offset = (size_t)packed_offset,
                                       .row_bytes = (size_t)out->bytes,
                                       .row_pitch = (size_t)out->bytes,
                                       .row_count = 1,
                                       .slice_count = 1};
        return true;
    }

    uint32_t level_index = 0;
    VkDeviceSize level_start = 0;
    vkpool_level_size level = vkpool_get_copy_level_size(copy, 0);
    while (packed_offset - level_start >= level.bytes) {
        level_start += level.bytes;
        level = vkpool_get_copy_level_size(copy, ++level_index);
    }
    chunk_bounds bounds;
    if (!chunk_compute_bounds(copy, &level, packed_offset - level_start, max_bytes, &bounds))
        return false;

    size_t row_pitch = copy->row_pitch ? copy->row_pitch : (size_t)level.row_bytes;
    size_t slice_pitch = copy->row_pitch ? copy->layer_pitch : (size_t)(level.row_bytes * level.row_count);
    out->bytes = level.row_bytes * bounds.row_count * bounds.slice_count;
    assert(out->bytes <= copy->packed_bytes - packed_offset);
    out->rows = (vkpool_host_rows){
        .offset = (size_t)(level_start + bounds.first_slice * slice_pitch + bounds.first_row * row_pitch),
        .row_bytes = (size_t)level.row_bytes,
        .row_pitch = row_pitch,
        .slice_pitch = slice_pitch,
        .row_count = (uint32_t)bounds.row_count,
        .slice_count = (uint32_t)bounds.slice_count,
    };
    out->image_region = chunk_make_image_region(copy, level_index, level.extent, &bounds);
    return true;
}

/* The rows of a slice are copied by one memcpy if there is no padding between them. */
static void chunk_copy_rows(const vkpool_host_rows *rows, char *destination, const char *source,
                            bool is_packing)
{
    assert(rows->row_bytes <= rows->row_pitch);
    bool has_padding = rows->row_pitch != rows->row_bytes;
    size_t run_bytes = has_padding ? rows->row_bytes : rows->row_bytes * rows->row_count;
    uint32_t run_count = has_padding ? rows->row_count : 1;
    size_t packed_offset = 0;
    for (uint32_t slice = 0; slice < rows->slice_count; slice++) {
        for (uint32_t run = 0; run < run_count; run++, packed_offset += run_bytes) {
            size_t strided_offset = rows->offset + slice * rows->slice_pitch + run * rows->row_pitch;
            if (is_packing)
                memcpy(destination + packed_offset, source + strided_offset, run_bytes);
            else
                memcpy(destination + strided_offset, source + packed_offset, run_bytes);
        }
    }
}

void vkpool_pack_rows(const vkpool_host_rows *rows, const void *host_data, void *staging)
{
    chunk_copy_rows(rows, staging, host_data, true);
}

void vkpool_unpack_rows(const vkpool_host_rows *rows, const void *staging, void *host_data)
{
    chunk_copy_rows(rows, host_data, staging, false);
}
