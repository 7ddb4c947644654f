/* Validation of buffer and image regions. It has no state, and takes the pool's lock only to look up an
 * allocation. */
#include "stream/region.h"

#include "device/barrier.h"
#include "device/usage_chain.h"
#include "resource/handle.h"
#include "resource/query.h"
#include "stream/copy_chunk.h"

#include <assert.h>
#include <string.h>

/* Satisfies every alignment rule for VkBufferImageCopy::bufferOffset except the texel block size, and keeps
 * memcpy fast. */
constexpr VkDeviceSize REGION_STAGING_ALIGNMENT = 16;

constexpr uint32_t REGION_VALID_FLAGS = VKPOOL_REGION_NO_BARRIERS | VKPOOL_REGION_UNUSED;

static_assert((int)VK_BUFFER_USAGE_TRANSFER_SRC_BIT == (int)VK_IMAGE_USAGE_TRANSFER_SRC_BIT &&
                  (int)VK_BUFFER_USAGE_TRANSFER_DST_BIT == (int)VK_IMAGE_USAGE_TRANSFER_DST_BIT,
              "one check serves the usage of both buffers and images");
static_assert(VK_REMAINING_MIP_LEVELS == VK_REMAINING_ARRAY_LAYERS, "one check serves levels and layers");

/* `call` with the name of the region's resource, if that has one. */
#define REGION_NAMED_CALL(call, resource) \
    (&(vkpool_call){(call)->log, (call)->function, (resource)->name[0] ? (resource)->name : (call)->name})

/* Validates region.flags, and that the resource's `usage` allows the direction of the copy. */
static VkResult region_resolve_flags(const vkpool_call *call, uint32_t flags, uint64_t usage,
                                     vkpool_copy_info *copy)
{
    if (flags & ~REGION_VALID_FLAGS)
        return VKPOOL_REJECT(call, "region.flags (0x%" PRIx32 ") contains unknown bits", flags);
    if (copy->is_readback && (flags & VKPOOL_REGION_UNUSED))
        return VKPOOL_REJECT(
            call, "region.flags (0x%" PRIx32 ") contains VKPOOL_REGION_UNUSED, which is only for uploads",
            flags);
    copy->flags = flags;

    uint64_t required_usage =
        copy->is_readback ? VK_BUFFER_USAGE_TRANSFER_SRC_BIT : VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    if (!copy->is_direct_write && !(usage & required_usage))
        return VKPOOL_REJECT(call, "the usage (0x%" PRIx64 ") of the region's resource does not contain %s",
                             usage, copy->is_readback ? "TRANSFER_SRC" : "TRANSFER_DST");
    return VK_SUCCESS;
}

/* Returns true if the host can write the range through the mapping. A flush writes whole atoms, so in
 * non-coherent memory the range must not share an atom with other bytes of the buffer, which the GPU may be
 * using. */
static bool region_allows_direct_write(const vkpool *pool, const vkpool_resource *resource,
                                       VkDeviceSize offset, VkDeviceSize bytes)
{
    const vkpool_allocation *allocation = &resource->allocation;
    if (!allocation->mapped)
        return false;
    if (!(allocation->flags & VKPOOL_ALLOCATION_NEEDS_FLUSH))
        return true;
    VkDeviceSize atom_bytes = pool->device.limits.nonCoherentAtomSize;
    VkDeviceSize end = offset + bytes;
    return (offset == 0 || (allocation->offset + offset) % atom_bytes == 0) &&
           (end == resource->size || (allocation->offset + end) % atom_bytes == 0);
}

static VkResult region_find_buffer(vkpool *pool, const vkpool_call *call, const vkpool_buffer_region *region,
                                   vkpool_resource *out)
{
    if (region->buffer && !region->buffer_info)
        return VKPOOL_REJECT(call, "region.buffer_info is NULL, but is required with region.buffer");
    if (!region->buffer && !region->allocation)
        return VKPOOL_REJECT(call, "region.allocation and region.buffer are both NULL");
    if (region->allocation) {
        VkResult result = vkpool_get_resource(pool, call, region->allocation, out);
        if (result != VK_SUCCESS)
            return result;
    }
    if (region->buffer) {
        out->buffer = region->buffer;
        out->offset = 0;
        out->size = region->buffer_info->size;
        out->usage = vkpool_get_buffer_usage(region->buffer_info);
    } else if (!out->buffer) {
        return VKPOOL_REJECT(call,
                             "region.allocation (id 0x%" PRIx64
                             ") is not that of a buffer or a slice that vkpool created",
                             region->allocation->id);
    }
    return VK_SUCCESS;
}

VkResult vkpool_resolve_buffer_region(vkpool *pool, const vkpool_call *call,
                                      const vkpool_buffer_region *region, size_t bytes,
                                      vkpool_copy_info *copy)
{
    assert(!copy->buffer && !copy->image);
    vkpool_resource resource = {};
    VkResult result = region_find_buffer(pool, call, region, &resource);
    if (result != VK_SUCCESS)
        return result;
    call = REGION_NAMED_CALL(call, &resource);
    if (region->offset > resource.size || bytes > resource.size - region->offset)
        return VKPOOL_REJECT(
            call, "region.offset (%" PRIu64 ") + bytes (%zu) exceeds the buffer's size (%" PRIu64 ")",
            region->offset, bytes, resource.size);

    copy->is_direct_write = (region->flags & VKPOOL_REGION_UNUSED) &&
                            region_allows_direct_write(pool, &resource, region->offset, bytes);
    copy->buffer = resource.buffer;
    copy->buffer_offset = resource.offset + region->offset;
    copy->packed_bytes = bytes;
    copy->staging_alignment = REGION_STAGING_ALIGNMENT;
    copy->progress = region->progress;
    return region_resolve_flags(call, region->flags, resource.usage, copy);
}

static VkResult region_validate_image_info(const vkpool_call *call, const VkImageCreateInfo *info)
{
    if (!info->extent.width || !info->extent.height || !info->extent.depth || !info->arrayLayers ||
        !info->mipLevels || info->mipLevels > VKPOOL_MAX_MIP_LEVELS ||
        (info->extent.depth > 1 && info->arrayLayers > 1))
        return VKPOOL_REJECT(call,
                             "region.image_info is not a valid image: extent (%" PRIu32 " x %" PRIu32
                             " x %" PRIu32 "), mipLevels (%" PRIu32 "), arrayLayers (%" PRIu32 ")",
                             info->extent.width, info->extent.height, info->extent.depth, info->mipLevels,
                             info->arrayLayers);
    if (info->samples > VK_SAMPLE_COUNT_1_BIT)
        return VKPOOL_REJECT(call, "the region's image has %d samples; a multisampled image cannot be copied",
                             (int)info->samples);
    if (info->flags & VK_IMAGE_CREATE_SUBSAMPLED_BIT_EXT) /* VUID-vkCmdCopyBufferToImage-dstImage-07969 */
        return VKPOOL_REJECT(
            call, "the flags (0x%" PRIx32 ") of the region's image contain SUBSAMPLED; it cannot be copied",
            info->flags);
    return VK_SUCCESS;
}

static VkResult region_find_image(vkpool *pool, const vkpool_call *call, const vkpool_image_region *region,
                                  vkpool_resource *out)
{
    if (region->image) {
        if (!region->image_info)
            return VKPOOL_REJECT(call, "region.image_info is NULL, but is required with region.image");
        out->image = region->image;
        out->image_info = *region->image_info;
        out->image_info.flags = (VkImageCreateFlags)vkpool_get_image_flags(region->image_info);
        out->image_info.usage = (VkImageUsageFlags)vkpool_get_image_usage(region->image_info);
    } else {
        if (!region->allocation)
            return VKPOOL_REJECT(call, "region.allocation and region.image are both NULL");
        VkResult result = vkpool_get_resource(pool, call, region->allocation, out);
        if (result != VK_SUCCESS)
            return result;
        if (!out->image)
            return VKPOOL_REJECT(
                call, "region.allocation (id 0x%" PRIx64 ") is not that of an image that vkpool created",
                region->allocation->id);
    }
    return region_validate_image_info(call, &out->image_info);
}

static VkResult region_resolve_layout(const vkpool_call *call, VkImageLayout layout,
                                      const vkpool_resource *resource, vkpool_copy_info *copy)
{
    if (copy->flags & VKPOOL_REGION_NO_BARRIERS) {
        VkImageLayout optimal_layout = vkpool_get_optimal_copy_layout(copy);
        copy->layout = layout ? layout : optimal_layout;
        if (copy->layout != optimal_layout && copy->layout != VK_IMAGE_LAYOUT_GENERAL)
            return VKPOOL_REJECT(call, "region.layout (%d) must be GENERAL or %s for a copy without barriers",
                                 (int)layout,
                                 copy->is_readback ? "TRANSFER_SRC_OPTIMAL" : "TRANSFER_DST_OPTIMAL");
        return VK_SUCCESS;
    }
    if (layout && !vkpool_is_valid_new_layout(layout))
        return VKPOOL_REJECT(
            call,
            "region.layout (%d) is PREINITIALIZED or ZERO_INITIALIZED, which cannot be the target of the "
            "layout transition after the copy",
            (int)layout);
    if (layout)
        copy->layout = layout;
    else if (resource->resting_layout)
        copy->layout = resource->resting_layout;
    else if (resource->image_info.usage & VK_IMAGE_USAGE_SAMPLED_BIT)
        copy->layout = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
    else
        copy->layout = VK_IMAGE_LAYOUT_GENERAL;
    return VK_SUCCESS;
}

static VkResult region_resolve_aspect(const vkpool_call *call, VkFormat format,
                                      VkImageAspectFlags requested_aspect, VkQueueFlags queue_flags,
                                      vkpool_copy_info *copy)
{
    VkImageAspectFlags format_aspects = vkpool_get_format_aspects(format);
    if (!format_aspects)
        return VKPOOL_REJECT(call, "the format (%d) of the region's image is not supported for copies",
                             (int)format);
    VkImageAspectFlags aspect = requested_aspect ? requested_aspect : format_aspects;
    if (copy->is_clear)
        aspect &= 0 - aspect;
    if (!vkpool_is_pow2(aspect) || !(aspect & format_aspects))
        return VKPOOL_REJECT(call,
                             "region.aspect (0x%" PRIx32 ") must be one bit of 0x%" PRIx32
                             ", the aspects of the image's format",
                             requested_aspect, format_aspects);
    bool is_depth_stencil = format_aspects & (VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT);
    /* VUID-vkCmdCopyBufferToImage-commandBuffer-07739, VUID-vkCmdCopyImageToBuffer-commandBuffer-10216 */
    if (is_depth_stencil && !(queue_flags & VK_QUEUE_GRAPHICS_BIT))
        return VKPOOL_REJECT(call,
                             "copying the depth/stencil format %d requires a graphics queue, but the "
                             "transfer's queue_family.queueFlags (0x%" PRIx32
                             ") does not contain VK_QUEUE_GRAPHICS_BIT",
                             (int)format, queue_flags);

    copy->texel_block = vkpool_get_texel_block(format, aspect);
    assert(copy->texel_block.bytes);
    copy->staging_alignment = vkpool_lcm(REGION_STAGING_ALIGNMENT, copy->texel_block.bytes);
    copy->subresource.aspectMask = aspect;
    return VK_SUCCESS;
}

/* Selects the aspects whose layout is transitioned. */
static VkResult region_resolve_barrier_aspects(const vkpool_device *device, const vkpool_call *call,
                                               VkFormat format, vkpool_copy_info *copy)
{
    VkImageAspectFlags aspect = copy->subresource.aspectMask;
    VkImageAspectFlags layout_aspect = vkpool_get_layout_aspect(copy->layout);
    if (layout_aspect && layout_aspect != aspect)
        return VKPOOL_REJECT(call,
                             "region.layout (%d) is only for the aspect 0x%" PRIx32
                             ", but the region's aspect is 0x%" PRIx32,
                             (int)copy->layout, layout_aspect, aspect);
    /* Where depth and stencil can have different layouts, the other aspect's is unknown, so it is left alone
     * unless the region declares it unused. The planes of a multi-planar image are transitioned together. */
    VkImageAspectFlags aspects = vkpool_get_format_aspects(format);
    bool is_planar = aspects & VK_IMAGE_ASPECT_PLANE_0_BIT;
    if (layout_aspect ||
        (!is_planar && device->has_separate_depth_stencil_layouts && !(copy->flags & VKPOOL_REGION_UNUSED)))
        aspects = aspect;
    copy->barrier_range.aspectMask = is_planar ? VK_IMAGE_ASPECT_COLOR_BIT : aspects;
    copy->overwrites_subresources = aspect == aspects;
    return VK_SUCCESS;
}

/* Validates a range of mip levels or array layers, and resolves its count. `field` is "level" or "layer". */
static VkResult region_resolve_count(const vkpool_call *call, const char *field, uint32_t first,
                                     uint32_t requested_count, uint32_t image_count, uint32_t *count)
{
    if (requested_count == VK_REMAINING_MIP_LEVELS)
        *count = image_count - first;
    else
        *count = requested_count ? requested_count : 1;
    if (first >= image_count || *count > image_count - first)
        return VKPOOL_REJECT(call,
                             "region.%s (%" PRIu32 ") and region.%s_count (%" PRIu32
                             ") exceed the image's %s count (%" PRIu32 ")",
                             field, first, field, requested_count, field, image_count);
    return VK_SUCCESS;
}

/* One dimension of the copied box, with the limits that apply to it. */
typedef struct region_axis {
    const char *offset_field, *extent_field;
    int32_t offset;
    uint32_t *extent; /* a requested value of 0 is replaced by the distance to the level's edge */
    uint32_t level_texels, block_texels, granularity;
} region_axis;

static VkResult region_resolve_axis(const vkpool_call *call, const region_axis *axis)
{
    uint32_t start = (uint32_t)axis->offset;
    if (axis->offset < 0 || start >= axis->level_texels || *axis->extent > axis->level_texels - start)
        return VKPOOL_REJECT(call,
                             "region.offset.%s (%" PRId32 ") and region.extent.%s (%" PRIu32
                             ") are out of bounds: the level has %" PRIu32 " texels",
                             axis->offset_field, axis->offset, axis->extent_field, *axis->extent,
                             axis->level_texels);
    if (!*axis->extent)
        *axis->extent = axis->level_texels - start;

    uint64_t step = axis->granularity ? (uint64_t)axis->granularity * axis->block_texels : axis->level_texels;
    if (start % step || (*axis->extent % step && start + *axis->extent != axis->level_texels))
        return VKPOOL_REJECT(call,
                             "region.offset.%s (%" PRId32 ") or region.extent.%s (%" PRIu32
                             ") is misaligned: the %s allows only multiples of %" PRIu64
                             ", except for an extent that ends at the level's edge",
                             axis->offset_field, axis->offset, axis->extent_field, *axis->extent,
                             step == axis->block_texels ? "format" : "queue_family", step);
    return VK_SUCCESS;
}

static VkResult region_resolve_box(const vkpool_call *call, const vkpool_image_region *region,
                                   vkpool_copy_info *copy)
{
    VkExtent3D level = vkpool_get_copy_level_extent(copy, region->level);
    VkExtent3D block = copy->texel_block.texels;
    VkOffset3D offset = region->offset;
    copy->offset = offset;
    copy->extent = region->extent;
    const region_axis axes[] = {
        {"x", "width", offset.x, &copy->extent.width, level.width, block.width, copy->granularity.width},
        {"y", "height", offset.y, &copy->extent.height, level.height, block.height, copy->granularity.height},
        {"z", "depth", offset.z, &copy->extent.depth, level.depth, block.depth, copy->granularity.depth},
    };
    for (size_t i = 0; i < VKPOOL_COUNT_OF(axes); i++) {
        VkResult result = region_resolve_axis(call, &axes[i]);
        if (result != VK_SUCCESS)
            return result;
    }

    bool covers_level = memcmp(&copy->extent, &level, sizeof level) == 0;
    if (!covers_level)
        copy->overwrites_subresources = false;
    if (copy->level_count > 1 && (!covers_level || region->row_pitch || region->layer_pitch))
        return VKPOOL_REJECT(call,
                             "region.level_count selects %" PRIu32
                             " levels, but region.offset, extent, row_pitch and layer_pitch are only for a "
                             "single one",
                             copy->level_count);
    return VK_SUCCESS;
}

/* Tightly packed data must have exactly the size of its levels. With `infer_level_count`, the copy ends at
 * the level where the data does. */
static VkResult region_resolve_packed_size(const vkpool_call *call, size_t bytes, bool infer_level_count,
                                           vkpool_copy_info *copy)
{
    assert(copy->level_count && !copy->packed_bytes);
    uint32_t level_count = 0;
    do {
        uint64_t level_bytes = vkpool_get_copy_level_size(copy, level_count++).bytes;
        copy->packed_bytes = vkpool_saturating_add(copy->packed_bytes, level_bytes);
    } while (level_count < copy->level_count && !(infer_level_count && copy->packed_bytes >= bytes));
    copy->level_count = level_count;

    if (copy->packed_bytes != bytes || copy->packed_bytes == UINT64_MAX)
        return VKPOOL_REJECT(call,
                             "bytes (%zu) does not match the region: %" PRIu32 " level(s) of %" PRIu32
                             " layer(s) take %" PRIu64 " bytes, with %" PRIu32 " x %" PRIu32 " x %" PRIu32
                             " texels in the first level; check %s",
                             bytes, level_count, copy->subresource.layerCount, copy->packed_bytes,
                             copy->extent.width, copy->extent.height, copy->extent.depth,
                             infer_level_count ? "desc.info.mipLevels" : "region.level_count");
    return VK_SUCCESS;
}

/* Data with a row_pitch or a layer_pitch has one level, and may be longer than the region requires. */
static VkResult region_resolve_pitches(const vkpool_call *call, const vkpool_image_region *region,
                                       size_t bytes, vkpool_copy_info *copy)
{
    assert(copy->level_count == 1);
    vkpool_level_size level = vkpool_get_copy_level_size(copy, 0);
    uint64_t row_pitch = region->row_pitch ? region->row_pitch : level.row_bytes;
    if (row_pitch < level.row_bytes)
        return VKPOOL_REJECT(call, "region.row_pitch (%zu) is too small: a row takes %" PRIu64 " bytes",
                             region->row_pitch, level.row_bytes);

    /* The last row and the last slice need no trailing padding. */
    uint64_t slice_bytes =
        vkpool_saturating_add(vkpool_multiply_sizes(row_pitch, level.row_count - 1), level.row_bytes);
    uint64_t slice_pitch =
        region->layer_pitch ? region->layer_pitch : vkpool_multiply_sizes(row_pitch, level.row_count);
    if (slice_pitch < slice_bytes)
        return VKPOOL_REJECT(call, "region.layer_pitch (%zu) is too small: a layer takes %" PRIu64 " bytes",
                             region->layer_pitch, slice_bytes);
    uint64_t required_bytes =
        vkpool_saturating_add(vkpool_multiply_sizes(slice_pitch, level.slice_count - 1), slice_bytes);
    if (required_bytes > bytes || required_bytes == UINT64_MAX)
        return VKPOOL_REJECT(call,
                             "bytes (%zu) is too small: with region.row_pitch (%zu) and region.layer_pitch "
                             "(%zu), the region takes %" PRIu64 " bytes",
                             bytes, region->row_pitch, region->layer_pitch, required_bytes);

    copy->packed_bytes = level.bytes;
    copy->row_pitch = (size_t)row_pitch;
    copy->layer_pitch = (size_t)slice_pitch;
    return VK_SUCCESS;
}

VkResult vkpool_resolve_image_region(vkpool *pool, const vkpool_call *call, const vkpool_image_region *region,
                                     size_t bytes, const VkQueueFamilyProperties *queue_family,
                                     bool is_new_image, vkpool_copy_info *copy)
{
    assert(!copy->buffer && !copy->image);
    vkpool_resource resource = {};
    const VkImageCreateInfo *info = &resource.image_info;
    VkResult result = region_find_image(pool, call, region, &resource);
    call = REGION_NAMED_CALL(call, &resource);
    if (result == VK_SUCCESS)
        result = region_resolve_flags(call, region->flags, info->usage, copy);
    if (result == VK_SUCCESS)
        result = region_resolve_layout(call, region->layout, &resource, copy);
    if (result == VK_SUCCESS)
        result = region_resolve_aspect(call, info->format, region->aspect, queue_family->queueFlags, copy);
    if (result == VK_SUCCESS)
        result = region_resolve_barrier_aspects(&pool->device, call, info->format, copy);
    if (result == VK_SUCCESS)
        result = region_resolve_count(call, "level", region->level, region->level_count, info->mipLevels,
                                      &copy->level_count);
    if (result == VK_SUCCESS)
        result = region_resolve_count(call, "layer", region->layer, region->layer_count, info->arrayLayers,
                                      &copy->subresource.layerCount);
    if (result != VK_SUCCESS)
        return result;

    copy->image = resource.image;
    copy->format = info->format;
    copy->is_movable_image = resource.resting_layout != VK_IMAGE_LAYOUT_UNDEFINED;
    copy->image_extent = info->extent;
    copy->granularity = queue_family->minImageTransferGranularity;
    copy->progress = region->progress;
    copy->barrier_range.baseMipLevel = copy->subresource.mipLevel = region->level;
    copy->barrier_range.baseArrayLayer = copy->subresource.baseArrayLayer = region->layer;
    copy->barrier_range.levelCount = copy->level_count;
    copy->barrier_range.layerCount =
        vkpool_get_barrier_layer_count(info->imageType, copy->subresource.layerCount);

    result = region_resolve_box(call, region, copy);
    if (result != VK_SUCCESS)
        return result;
    if (copy->is_clear) {
        copy->packed_bytes = vkpool_get_copy_level_size(copy, 0).bytes;
        return VK_SUCCESS;
    }
    if (region->row_pitch || region->layer_pitch)
        return region_resolve_pitches(call, region, bytes, copy);
    return region_resolve_packed_size(call, bytes, is_new_image, copy);
}
