/* Command recording. Each region is validated here, and every kind of copy is lowered to one strided copy. */
#include "sim_calls.h"

#include <stdlib.h>

bool sim_begin_command(sim_commands *list, const char *name)
{
    sim_device *sim = list->sim;
    sim_lock(sim, name);
    sim->counters.recorded_commands++;
    return !sim->desc.bookkeeping || sim->desc.contents;
}

void sim_append_command(sim_commands *list, sim_command command)
{
    if (list->count == list->capacity) {
        size_t capacity = list->capacity ? 2 * list->capacity : 16;
        sim_command *items = realloc(list->items, capacity * sizeof *items);
        if (!SIM_REQUIRE(list->sim, items, SIM_CHECK_ARGUMENT, "out of host memory for the command"))
            return;
        list->items = items;
        list->capacity = capacity;
    }
    command.name = list->sim->call_name;
    command.family = list->family;
    list->items[list->count++] = command;
}

/* Buffers and images have the same bits for the two transfer usages. */
void *sim_require_transfer_resource(sim_device *sim, sim_class class_, uint64_t id, bool written)
{
    sim_resource *resource = sim_require_bound(sim, class_, id);
    if (resource &&
        !(resource->usage & (written ? VK_BUFFER_USAGE_TRANSFER_DST_BIT : VK_BUFFER_USAGE_TRANSFER_SRC_BIT)))
        sim_report_violation(sim, SIM_CHECK_COPY, "the %s's usage does not include TRANSFER_%s",
                             sim_get_class_name(class_), written ? "DST" : "SRC");
    if (resource && resource->is_protected && !written)
        sim_report_violation(sim, SIM_CHECK_SPECIAL_TYPE,
                             "protected data cannot be copied by an unprotected command buffer");
    return resource;
}

void sim_validate_transfer_layout(sim_device *sim, VkImageLayout layout, bool written)
{
    if (layout != VK_IMAGE_LAYOUT_GENERAL &&
        layout != (written ? VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL : VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL))
        sim_report_violation(sim, SIM_CHECK_IMAGE_LAYOUT,
                             "layout %d is not valid for this operand of a transfer command", (int)layout);
}

bool sim_require_queue_flags(const sim_commands *list, VkQueueFlags flags, const char *subject)
{
    return SIM_REQUIRE(list->sim, sim_get_queue_flags(list->family) & flags, SIM_CHECK_QUEUE_FAMILY,
                       "queue family %" PRIu32 " does not support %s", list->family, subject);
}

static bool validate_region_count(sim_device *sim, uint32_t count)
{
    return SIM_REQUIRE(sim, count, SIM_CHECK_COPY, "regionCount is 0");
}

static bool init_buffer_operand(sim_device *sim, const sim_buffer *buffer, uint64_t offset, uint64_t size,
                                sim_operand *out)
{
    out->id = buffer->resource.object.id;
    out->class_ = SIM_BUFFER;
    out->offset = offset;
    out->size = size;
    return SIM_REQUIRE(sim, size && sim_range_fits(offset, size, buffer->size), SIM_CHECK_COPY,
                       "%" PRIu64 " bytes at offset %" PRIu64 " are outside a buffer of size %" PRIu64, size,
                       offset, buffer->size);
}

static bool overlap_in_memory(const sim_buffer *source, const sim_buffer *target, const VkBufferCopy *region)
{
    const sim_binding *from = &source->resource.bindings[0], *to = &target->resource.bindings[0];
    uint64_t read = from->offset + region->srcOffset, written = to->offset + region->dstOffset;
    return from->memory && from->memory == to->memory &&
           (read < written ? written - read : read - written) < region->size;
}

/* A byte copy of an acceleration structure or a micromap is not a valid one, although no VUID forbids it. */
static void validate_opaque_contents(sim_device *sim, const sim_buffer *source, const sim_buffer *target)
{
    const uint64_t opaque_usage =
        VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR | VK_BUFFER_USAGE_MICROMAP_STORAGE_BIT_EXT;
    if (source->resource.usage & target->resource.usage & opaque_usage)
        sim_report_violation(sim, SIM_CHECK_COPY,
                             "acceleration structure or micromap storage is copied as bytes");
}

VKAPI_ATTR void VKAPI_CALL sim_vkCmdCopyBuffer(VkCommandBuffer commands, VkBuffer source, VkBuffer target,
                                               uint32_t count, const VkBufferCopy *regions)
{
    sim_commands *list = SIM_COMMANDS(commands);
    sim_device *sim = list->sim;
    if (sim_begin_command(list, "vkCmdCopyBuffer") && validate_region_count(sim, count)) {
        const sim_buffer *from = sim_require_transfer_resource(sim, SIM_BUFFER, SIM_ID(source), false);
        const sim_buffer *to = sim_require_transfer_resource(sim, SIM_BUFFER, SIM_ID(target), true);
        if (from && to)
            validate_opaque_contents(sim, from, to);
        for (uint32_t i = 0; from && to && i < count; i++) {
            const VkBufferCopy *region = &regions[i];
            sim_command copy = {.op = SIM_OP_COPY, .row_bytes = region->size, .rows = 1, .slices = 1};
            if (init_buffer_operand(sim, from, region->srcOffset, region->size, &copy.source) &&
                init_buffer_operand(sim, to, region->dstOffset, region->size, &copy.target) &&
                SIM_REQUIRE(sim, !overlap_in_memory(from, to, region), SIM_CHECK_COPY,
                            "source and target overlap in memory"))
                sim_append_command(list, copy);
        }
    }
    sim_unlock(sim);
}

VKAPI_ATTR void VKAPI_CALL sim_vkCmdFillBuffer(VkCommandBuffer commands, VkBuffer handle, VkDeviceSize offset,
                                               VkDeviceSize size, uint32_t data)
{
    sim_commands *list = SIM_COMMANDS(commands);
    sim_device *sim = list->sim;
    const sim_buffer *buffer = sim_begin_command(list, "vkCmdFillBuffer")
                                   ? sim_require_transfer_resource(sim, SIM_BUFFER, SIM_ID(handle), true)
                                   : nullptr;
    if (buffer) {
        if (size == VK_WHOLE_SIZE)
            size = (buffer->size - offset) / 4 * 4;
        sim_command fill = {.op = SIM_OP_FILL, .row_bytes = size, .rows = 1, .slices = 1, .fill = data};
        if (SIM_REQUIRE(sim, (offset | size) % 4 == 0, SIM_CHECK_COPY,
                        "dstOffset %" PRIu64 " or size %" PRIu64 " is not a multiple of 4", offset, size) &&
            init_buffer_operand(sim, buffer, offset, size, &fill.target))
            sim_append_command(list, fill);
    }
    sim_unlock(sim);
}

/* A region must start on a texel block boundary, and end on one or at the mip level's edge. */
static bool axis_fits(int32_t offset, uint32_t length, uint32_t block, uint32_t limit)
{
    uint32_t start = (uint32_t)offset;
    return offset >= 0 && length && sim_range_fits(start, length, limit) && start % block == 0 &&
           (length % block == 0 || start + length == limit);
}

typedef struct {
    const sim_image *image;
    VkImageLayout layout;
    VkImageSubresourceLayers layers;
    VkOffset3D offset;
    VkExtent3D extent;
} image_region;

/* Initializes the dimensions of `copy` and its image operand. Returns the texel block size in bytes, or 0 if
 * `region` is invalid. */
static uint32_t init_image_operand(sim_device *sim, image_region region, bool written, sim_command *copy)
{
    const sim_image *image = region.image;
    const sim_format *format = &image->format;
    VkImageSubresourceLayers layers = region.layers;
    sim_validate_transfer_layout(sim, region.layout, written);
    if (image->is_subsampled) /* VUID-vkCmdCopyImage-srcImage-07969 */
        sim_report_violation(sim, SIM_CHECK_COPY, "a subsampled image cannot be copied");
    if (layers.layerCount == VK_REMAINING_ARRAY_LAYERS && (sim->enabled_features & SIM_MAINTENANCE5))
        layers.layerCount = image->layers - layers.baseArrayLayer;
    uint32_t part = sim_find_part(image, layers.aspectMask);
    if (!SIM_REQUIRE(sim,
                     part < format->part_count && layers.mipLevel < image->levels && layers.layerCount &&
                         sim_range_fits(layers.baseArrayLayer, layers.layerCount, image->layers),
                     SIM_CHECK_COPY,
                     "the image has no aspect 0x%" PRIx32 ", level %" PRIu32 " or %" PRIu32
                     " layers from %" PRIu32,
                     layers.aspectMask, layers.mipLevel, layers.layerCount, layers.baseArrayLayer))
        return 0;
    sim_level level = sim_locate_subresource(image, part, layers.mipLevel, layers.baseArrayLayer);
    if (!SIM_REQUIRE(
            sim,
            axis_fits(region.offset.x, region.extent.width, format->block_width, level.extent.width) &&
                axis_fits(region.offset.y, region.extent.height, format->block_height, level.extent.height) &&
                axis_fits(region.offset.z, region.extent.depth, 1, level.extent.depth),
            SIM_CHECK_COPY, "the region is empty, exceeds level %" PRIu32 " or splits a texel block",
            layers.mipLevel))
        return 0;

    uint32_t block_bytes = format->parts[part].block_bytes * image->samples;
    copy->row_bytes = sim_divide_round_up(region.extent.width, format->block_width) * block_bytes;
    copy->rows = (uint32_t)sim_divide_round_up(region.extent.height, format->block_height);
    copy->slices = region.extent.depth * layers.layerCount; /* an image has depth or layers, not both */
    VkImageSubresourceRange range = {layers.aspectMask, layers.mipLevel, 1, layers.baseArrayLayer,
                                     layers.layerCount};
    if (image->has_slice_layouts) {
        range.baseArrayLayer = (uint32_t)region.offset.z;
        range.layerCount = region.extent.depth;
    }
    *(written ? &copy->target : &copy->source) = (sim_operand){
        .id = image->resource.object.id,
        .class_ = SIM_IMAGE,
        .binding = level.binding,
        .offset = level.offset + (uint32_t)region.offset.z * level.depth_pitch +
                  (uint32_t)region.offset.y / format->block_height * level.row_pitch +
                  (uint64_t)region.offset.x / format->block_width * block_bytes,
        .row_pitch = level.row_pitch,
        .slice_pitch = layers.layerCount > 1 ? level.layer_pitch : level.depth_pitch,
        .range = range,
        .layout = region.layout,
    };
    return block_bytes;
}

static void record_buffer_image_region(sim_commands *list, const sim_buffer *buffer, const sim_image *image,
                                       VkImageLayout layout, const VkBufferImageCopy *region, bool to_image)
{
    sim_device *sim = list->sim;
    sim_command copy = {.op = SIM_OP_COPY};
    image_region location = {image, layout, region->imageSubresource, region->imageOffset,
                             region->imageExtent};
    uint32_t block_bytes = init_image_operand(sim, location, to_image, &copy);
    if (!block_bytes)
        return;
    const sim_format *format = &image->format;
    uint32_t alignment = format->resource_class & SIM_DEPTH_IMAGES ? 4 : block_bytes;
    /* VUID-vkCmdCopyImageToBuffer-commandBuffer-10216 and -07746, and their counterparts for uploads */
    if (format->resource_class & SIM_DEPTH_IMAGES)
        sim_require_queue_flags(list, VK_QUEUE_GRAPHICS_BIT, "copies between a buffer and depth or stencil");
    if (region->bufferOffset % 4)
        sim_require_queue_flags(list, VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT,
                                "a bufferOffset that is not a multiple of 4");
    uint32_t width = region->bufferRowLength ? region->bufferRowLength : region->imageExtent.width;
    uint32_t height = region->bufferImageHeight ? region->bufferImageHeight : region->imageExtent.height;
    if (!SIM_REQUIRE(sim, image->samples == 1, SIM_CHECK_COPY, "the image is multisampled") ||
        !SIM_REQUIRE(sim, region->bufferOffset % alignment == 0, SIM_CHECK_COPY,
                     "bufferOffset %" PRIu64 " is not a multiple of %" PRIu32, region->bufferOffset,
                     alignment) ||
        !SIM_REQUIRE(sim,
                     width >= region->imageExtent.width && height >= region->imageExtent.height &&
                         region->bufferRowLength % format->block_width == 0 &&
                         region->bufferImageHeight % format->block_height == 0,
                     SIM_CHECK_COPY,
                     "bufferRowLength or bufferImageHeight is below the extent, or splits a texel block"))
        return;
    sim_operand *side = to_image ? &copy.source : &copy.target;
    side->row_pitch = sim_divide_round_up(width, format->block_width) * block_bytes;
    side->slice_pitch =
        sim_saturating_multiply(side->row_pitch, sim_divide_round_up(height, format->block_height));
    if (init_buffer_operand(sim, buffer, region->bufferOffset, sim_get_operand_span(&copy, side), side))
        sim_append_command(list, copy);
}

static void record_buffer_image(sim_commands *list, VkBuffer buffer_handle, VkImage image_handle,
                                VkImageLayout layout, uint32_t count, const VkBufferImageCopy *regions,
                                bool to_image)
{
    sim_device *sim = list->sim;
    if (sim_begin_command(list, to_image ? "vkCmdCopyBufferToImage" : "vkCmdCopyImageToBuffer") &&
        validate_region_count(sim, count)) {
        const sim_buffer *buffer =
            sim_require_transfer_resource(sim, SIM_BUFFER, SIM_ID(buffer_handle), !to_image);
        const sim_image *image =
            sim_require_transfer_resource(sim, SIM_IMAGE, SIM_ID(image_handle), to_image);
        for (uint32_t i = 0; buffer && image && i < count; i++)
            record_buffer_image_region(list, buffer, image, layout, &regions[i], to_image);
    }
    sim_unlock(sim);
}

VKAPI_ATTR void VKAPI_CALL sim_vkCmdCopyBufferToImage(VkCommandBuffer commands, VkBuffer buffer,
                                                      VkImage image, VkImageLayout layout, uint32_t count,
                                                      const VkBufferImageCopy *regions)
{
    record_buffer_image(SIM_COMMANDS(commands), buffer, image, layout, count, regions, true);
}

VKAPI_ATTR void VKAPI_CALL sim_vkCmdCopyImageToBuffer(VkCommandBuffer commands, VkImage image,
                                                      VkImageLayout layout, VkBuffer buffer, uint32_t count,
                                                      const VkBufferImageCopy *regions)
{
    record_buffer_image(SIM_COMMANDS(commands), buffer, image, layout, count, regions, false);
}

static void record_image_part(sim_commands *list, image_region from, image_region to)
{
    sim_command copy = {.op = SIM_OP_COPY};
    uint32_t block_bytes = init_image_operand(list->sim, from, false, &copy);
    const sim_command read = copy;
    uint32_t target_block_bytes = block_bytes ? init_image_operand(list->sim, to, true, &copy) : 0;
    if (target_block_bytes &&
        SIM_REQUIRE(list->sim,
                    target_block_bytes == block_bytes && read.row_bytes == copy.row_bytes &&
                        read.rows == copy.rows && read.slices == copy.slices,
                    SIM_CHECK_COPY, "source and destination differ in texel block size or layer count"))
        sim_append_command(list, copy);
}

static void record_image_region(sim_commands *list, image_region from, image_region to)
{
    const VkImageAspectFlags both = VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT;
    if (from.layers.aspectMask == both && to.layers.aspectMask == both) {
        from.layers.aspectMask = to.layers.aspectMask = VK_IMAGE_ASPECT_DEPTH_BIT;
        record_image_part(list, from, to);
        from.layers.aspectMask = to.layers.aspectMask = VK_IMAGE_ASPECT_STENCIL_BIT;
    }
    record_image_part(list, from, to);
}

VKAPI_ATTR void VKAPI_CALL sim_vkCmdCopyImage(VkCommandBuffer commands, VkImage source,
                                              VkImageLayout source_layout, VkImage target,
                                              VkImageLayout target_layout, uint32_t count,
                                              const VkImageCopy *regions)
{
    sim_commands *list = SIM_COMMANDS(commands);
    sim_device *sim = list->sim;
    if (sim_begin_command(list, "vkCmdCopyImage") && validate_region_count(sim, count)) {
        const sim_image *from = sim_require_transfer_resource(sim, SIM_IMAGE, SIM_ID(source), false);
        const sim_image *to = sim_require_transfer_resource(sim, SIM_IMAGE, SIM_ID(target), true);
        for (uint32_t i = 0; from && to && i < count; i++) {
            const VkImageCopy *region = &regions[i];
            record_image_region(
                list,
                (image_region){from, source_layout, region->srcSubresource, region->srcOffset,
                               region->extent},
                (image_region){to, target_layout, region->dstSubresource, region->dstOffset, region->extent});
        }
    }
    sim_unlock(sim);
}

VkImageSubresourceRange sim_get_whole_image_range(const sim_image *image)
{
    VkImageSubresourceRange range = {.levelCount = image->levels,
                                     .layerCount = sim_get_layout_layer_count(image, 0)};
    for (uint32_t part = 0; part < image->format.part_count; part++)
        range.aspectMask |= image->format.parts[part].aspect;
    return range;
}

bool sim_resolve_range(VkImageSubresourceRange *range, uint32_t level_count, uint32_t layer_count)
{
    if (range->levelCount == VK_REMAINING_MIP_LEVELS)
        range->levelCount = level_count - range->baseMipLevel;
    if (range->layerCount == VK_REMAINING_ARRAY_LAYERS)
        range->layerCount = layer_count - range->baseArrayLayer;
    return range->levelCount && sim_range_fits(range->baseMipLevel, range->levelCount, level_count) &&
           range->layerCount && sim_range_fits(range->baseArrayLayer, range->layerCount, layer_count);
}

bool sim_resolve_layout_range(const sim_image *image, VkImageSubresourceRange *range)
{
    return range->baseMipLevel < image->levels &&
           sim_resolve_range(range, image->levels, sim_get_layout_layer_count(image, range->baseMipLevel));
}

void sim_record_buffer_use(sim_commands *list, VkBuffer handle, uint64_t offset, uint64_t size,
                           sim_command command)
{
    const sim_buffer *buffer = (sim_buffer *)sim_require_bound(list->sim, SIM_BUFFER, SIM_ID(handle));
    if (buffer && init_buffer_operand(list->sim, buffer, offset,
                                      size == VK_WHOLE_SIZE ? buffer->size - offset : size, &command.source))
        sim_append_command(list, command);
}
