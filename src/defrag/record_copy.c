/* Records the copies and barriers that move buffers, slices and images. Runs without the pool's lock. */
#include "defrag/record_copy.h"

#include "device/barrier.h"
#include "device/format.h"
#include "resource/saved_create_info.h"

#include <assert.h>

/* Image barriers are recorded in batches of this size from the stack, so that recording cannot fail. */
constexpr uint32_t MAX_MOVE_BARRIERS = 64;

/* A 32-bit extent has at most this many mip levels. */
constexpr uint32_t MAX_MOVE_MIP_LEVELS = 32;

typedef enum move_barrier_phase {
    BARRIER_BEFORE_COPIES,
    BARRIER_AFTER_COPIES
} move_barrier_phase;

static const vkpool_pending_move *get_committed_move(const vkpool_move_table *table, const vkpool_move *move)
{
    const vkpool_pending_move *pending = vkpool_find_pending_move(table, move->ticket);
    assert(pending && pending->status.state == VKPOOL_MOVE_COMMITTED);
    return pending;
}

/* An unknown format is treated as a color format: it is newer than all known depth and planar formats. */
static VkImageAspectFlags get_moved_aspects(VkFormat format)
{
    VkImageAspectFlags aspects = vkpool_get_format_aspects(format);
    return aspects ? aspects : VK_IMAGE_ASPECT_COLOR_BIT;
}

static VkImageMemoryBarrier make_move_barrier(const VkImageCreateInfo *info, VkImage image,
                                              VkImageLayout old_layout, VkImageLayout new_layout,
                                              const VkMemoryBarrier *memory_barrier)
{
    /* The planes of a non-disjoint image are transitioned together, through the color aspect. */
    VkImageAspectFlags aspects = get_moved_aspects(info->format);
    if (aspects & VK_IMAGE_ASPECT_PLANE_0_BIT)
        aspects = VK_IMAGE_ASPECT_COLOR_BIT;
    VkImageSubresourceRange range = {aspects, 0, info->mipLevels, 0,
                                     vkpool_get_barrier_layer_count(info->imageType, info->arrayLayers)};
    return vkpool_make_image_barrier(image, range, old_layout, new_layout, memory_barrier->srcAccessMask,
                                     memory_barrier->dstAccessMask);
}

/* Writes the layout transitions of one image move to `barriers`, and returns their count, which is at most 2.
 */
static uint32_t make_move_transitions(const vkpool_pending_move *pending, const vkpool_move *move,
                                      move_barrier_phase phase, const VkMemoryBarrier *memory_barrier,
                                      VkImageMemoryBarrier *barriers)
{
    VkImageCreateInfo info = vkpool_restore_image_info(pending->metadata, nullptr);
    VkImageLayout resting_layout = pending->movable->resting_layout;
    if (phase == BARRIER_AFTER_COPIES) {
        barriers[0] = make_move_barrier(&info, move->image, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL,
                                        resting_layout, memory_barrier);
        return 1;
    }
    barriers[0] = make_move_barrier(&info, move->old_image, resting_layout,
                                    VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, memory_barrier);
    barriers[1] = make_move_barrier(&info, move->image, VK_IMAGE_LAYOUT_UNDEFINED,
                                    VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, memory_barrier);
    return 2;
}

/* The application's use of the resources is unknown, so the copies wait for all earlier commands, and all
 * later commands wait for the copies. */
static void record_move_barriers(const vkpool_move_table *table, VkCommandBuffer commands,
                                 const vkpool_move *moves, uint32_t move_count, move_barrier_phase phase)
{
    VkMemoryBarrier memory_barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER};
    VkPipelineStageFlags source_stage;
    VkPipelineStageFlags destination_stage;
    if (phase == BARRIER_BEFORE_COPIES) {
        source_stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
        destination_stage = VK_PIPELINE_STAGE_TRANSFER_BIT;
        memory_barrier.srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT;
        memory_barrier.dstAccessMask = VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
    } else {
        source_stage = VK_PIPELINE_STAGE_TRANSFER_BIT;
        destination_stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
        memory_barrier.srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT;
        memory_barrier.dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    }
    for (uint32_t i = 0; i < move_count;) {
        VkImageMemoryBarrier barriers[MAX_MOVE_BARRIERS];
        uint32_t barrier_count = 0;
        for (; i < move_count && barrier_count + 2 <= MAX_MOVE_BARRIERS; i++) {
            if (!moves[i].image)
                continue;
            const vkpool_pending_move *pending = get_committed_move(table, &moves[i]);
            barrier_count +=
                make_move_transitions(pending, &moves[i], phase, &memory_barrier, &barriers[barrier_count]);
        }
        table->pool->device.vk.CmdPipelineBarrier(commands, source_stage, destination_stage, 0, 1,
                                                  &memory_barrier, 0, nullptr, barrier_count, barriers);
    }
}

/* Copies all mip levels and layers of one aspect. */
static void record_aspect_copy(const vkpool_device *device, VkCommandBuffer commands, const vkpool_move *move,
                               const VkImageCreateInfo *info, VkImageAspectFlags aspect)
{
    assert(info->mipLevels <= MAX_MOVE_MIP_LEVELS);
    VkExtent3D subsampling = {1, 1, 1};
    if (aspect >= VK_IMAGE_ASPECT_PLANE_0_BIT)
        subsampling = vkpool_get_texel_block(info->format, aspect).subsampling;
    VkExtent3D plane_extent = {info->extent.width / subsampling.width,
                               info->extent.height / subsampling.height, info->extent.depth};
    VkImageCopy regions[MAX_MOVE_MIP_LEVELS];
    for (uint32_t level = 0; level < info->mipLevels; level++) {
        VkImageSubresourceLayers layers = {aspect, level, 0, info->arrayLayers};
        VkExtent3D extent = vkpool_get_mip_extent(plane_extent, level);
        regions[level] = (VkImageCopy){.srcSubresource = layers, .dstSubresource = layers, .extent = extent};
    }
    device->vk.CmdCopyImage(commands, move->old_image, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, move->image,
                            VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, info->mipLevels, regions);
}

static void record_move_copy(const vkpool_device *device, VkCommandBuffer commands,
                             const vkpool_pending_move *pending, const vkpool_move *move)
{
    assert(pending->resource_type != VKPOOL_RESOURCE_NONE);
    if (pending->resource_type == VKPOOL_RESOURCE_IMAGE) {
        VkImageCreateInfo info = vkpool_restore_image_info(pending->metadata, nullptr);
        for (VkImageAspectFlags aspects = get_moved_aspects(info.format); aspects; aspects &= aspects - 1)
            record_aspect_copy(device, commands, move, &info, aspects & (0 - aspects));
        return;
    }
    /* A slice is a range of its block's buffer, whereas a created buffer is copied whole. */
    VkBufferCopy region = {move->from.offset, move->to.offset, move->to.size};
    if (pending->resource_type == VKPOOL_RESOURCE_BUFFER)
        region = (VkBufferCopy){.size = pending->metadata->buffer.size};
    device->vk.CmdCopyBuffer(commands, move->old_buffer, move->buffer, 1, &region);
}

void vkpool_record_moves(const vkpool_move_table *table, VkCommandBuffer commands, const vkpool_move *moves,
                         uint32_t move_count)
{
    record_move_barriers(table, commands, moves, move_count, BARRIER_BEFORE_COPIES);
    for (uint32_t i = 0; i < move_count; i++)
        record_move_copy(&table->pool->device, commands, get_committed_move(table, &moves[i]), &moves[i]);
    record_move_barriers(table, commands, moves, move_count, BARRIER_AFTER_COPIES);
}
