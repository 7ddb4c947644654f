#include "stream/clear_image.h"

#include <assert.h>
#include <string.h>

/* Larger chunks need fewer copy commands, but more staging memory that the host must zero. */
constexpr VkDeviceSize CLEAR_MAX_CHUNK_BYTES = VKPOOL_MIB;

/* Returns the copy of every level and layer of one aspect. */
static vkpool_copy_info clear_select_aspect(const vkpool_copy_info *copy, VkImageAspectFlags aspect)
{
    vkpool_copy_info selected = *copy;
    selected.subresource.aspectMask = aspect;
    selected.texel_block = vkpool_get_texel_block(copy->format, aspect);
    selected.extent = vkpool_get_copy_level_extent(&selected, 0);
    selected.packed_bytes = 0;
    for (uint32_t level = 0; level < selected.level_count; level++)
        selected.packed_bytes += vkpool_get_copy_level_size(&selected, level).bytes;
    return selected;
}

/* Returns the size of the largest chunk. It also records each chunk's copy, unless `staging` is nullptr. */
static VkDeviceSize clear_visit_chunks(const vkpool_copy_recorder *recorder, VkDeviceSize max_staging_bytes,
                                       const vkpool_ring_slice *staging)
{
    assert(recorder->copy->is_clear);
    VkDeviceSize max_chunk_bytes = vkpool_min(max_staging_bytes, CLEAR_MAX_CHUNK_BYTES);
    VkDeviceSize largest_bytes = 0;
    for (VkImageAspectFlags aspects = vkpool_get_format_aspects(recorder->copy->format); aspects;
         aspects &= aspects - 1) {
        vkpool_copy_info copy = clear_select_aspect(recorder->copy, aspects & (0 - aspects));
        vkpool_copy_recorder aspect_recorder = *recorder;
        aspect_recorder.copy = &copy;
        vkpool_copy_chunk chunk = {};
        for (VkDeviceSize offset = 0; offset < copy.packed_bytes; offset += chunk.bytes) {
            [[maybe_unused]] bool is_boundary = vkpool_get_copy_chunk(&copy, offset, max_chunk_bytes, &chunk);
            assert(is_boundary);
            largest_bytes = vkpool_max(largest_bytes, chunk.bytes);
            if (staging)
                vkpool_record_chunk_copy(&aspect_recorder, &chunk, offset, staging);
        }
    }
    return largest_bytes;
}

VkDeviceSize vkpool_get_clear_staging_bytes(const vkpool_copy_info *copy, VkDeviceSize max_staging_bytes)
{
    return clear_visit_chunks(&(vkpool_copy_recorder){.copy = copy}, max_staging_bytes, nullptr);
}

void vkpool_record_clear(const vkpool_copy_recorder *recorder, VkDeviceSize max_staging_bytes,
                         const vkpool_ring_slice *staging)
{
    memset(staging->mapped, 0, (size_t)clear_visit_chunks(recorder, max_staging_bytes, staging));
}
