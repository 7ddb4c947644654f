/* The Vulkan commands of a copy. It has no state and needs no lock. */
#include "stream/copy_commands.h"

#include "device/barrier.h"

#include <assert.h>

/* One side of a barrier. */
typedef struct copy_barrier_scope {
    VkPipelineStageFlags stages;
    VkAccessFlags access;
    VkImageLayout layout;
} copy_barrier_scope;

/* Returns the layout that the image has while the copy command executes. */
static VkImageLayout copy_get_command_layout(const vkpool_copy_info *copy)
{
    return copy->flags & VKPOOL_REGION_NO_BARRIERS ? copy->layout : vkpool_get_optimal_copy_layout(copy);
}

static copy_barrier_scope copy_get_command_scope(const vkpool_copy_info *copy)
{
    return (copy_barrier_scope){VK_PIPELINE_STAGE_TRANSFER_BIT,
                                copy->is_readback ? VK_ACCESS_TRANSFER_READ_BIT
                                                  : VK_ACCESS_TRANSFER_WRITE_BIT,
                                copy_get_command_layout(copy)};
}

/* Records an image memory barrier if the layout changes, and otherwise a global memory barrier. */
static void copy_record_barrier(const vkpool_copy_recorder *recorder, copy_barrier_scope source,
                                copy_barrier_scope destination)
{
    VkMemoryBarrier memory_barrier = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = source.access,
        .dstAccessMask = destination.access,
    };
    VkImageMemoryBarrier image_barrier =
        vkpool_make_image_barrier(recorder->copy->image, recorder->copy->barrier_range, source.layout,
                                  destination.layout, source.access, destination.access);
    bool changes_layout = recorder->copy->image && source.layout != destination.layout;
    assert(!changes_layout || destination.layout != VK_IMAGE_LAYOUT_UNDEFINED);
    recorder->vk->CmdPipelineBarrier(recorder->commands, source.stages, destination.stages, 0,
                                     !changes_layout, &memory_barrier, 0, nullptr, changes_layout,
                                     &image_barrier);
}

void vkpool_record_pre_copy_barrier(const vkpool_copy_recorder *recorder, bool is_resumed)
{
    const vkpool_copy_info *copy = recorder->copy;
    bool is_unused = copy->flags & VKPOOL_REGION_UNUSED;
    assert(!is_unused || !copy->is_readback);
    if ((copy->flags & VKPOOL_REGION_NO_BARRIERS) || (is_unused && copy->buffer))
        return;

    copy_barrier_scope source = {VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_WRITE_BIT,
                                 copy->layout};
    /* A transition from UNDEFINED discards the contents, including what an earlier call has uploaded. */
    if (!copy->is_readback && !is_resumed) {
        if (is_unused && !copy->follows_move)
            source = (copy_barrier_scope){VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, 0, VK_IMAGE_LAYOUT_UNDEFINED};
        else if (is_unused || copy->overwrites_subresources)
            source.layout = VK_IMAGE_LAYOUT_UNDEFINED;
    }
    copy_record_barrier(recorder, source, copy_get_command_scope(copy));
}

void vkpool_record_chunk_copy(const vkpool_copy_recorder *recorder, const vkpool_copy_chunk *chunk,
                              VkDeviceSize packed_offset, const vkpool_ring_slice *staging)
{
    const vkpool_copy_info *copy = recorder->copy;
    const vkpool_functions *vk = recorder->vk;
    assert(staging->offset % copy->staging_alignment == 0);
    if (copy->image) {
        VkBufferImageCopy region = chunk->image_region;
        region.bufferOffset = staging->offset;
        VkImageLayout layout = copy_get_command_layout(copy);
        if (copy->is_readback)
            vk->CmdCopyImageToBuffer(recorder->commands, copy->image, layout, staging->buffer, 1, &region);
        else
            vk->CmdCopyBufferToImage(recorder->commands, staging->buffer, copy->image, layout, 1, &region);
        return;
    }
    VkDeviceSize buffer_offset = copy->buffer_offset + packed_offset;
    if (copy->is_readback)
        vk->CmdCopyBuffer(recorder->commands, copy->buffer, staging->buffer, 1,
                          &(VkBufferCopy){buffer_offset, staging->offset, chunk->bytes});
    else
        vk->CmdCopyBuffer(recorder->commands, staging->buffer, copy->buffer, 1,
                          &(VkBufferCopy){staging->offset, buffer_offset, chunk->bytes});
    if (copy->mirror_buffer)
        vk->CmdCopyBuffer(
            recorder->commands, staging->buffer, copy->mirror_buffer, 1,
            &(VkBufferCopy){staging->offset, copy->mirror_offset + packed_offset, chunk->bytes});
}

void vkpool_record_post_copy_barriers(const vkpool_copy_recorder *recorder)
{
    const vkpool_copy_info *copy = recorder->copy;
    if (!(copy->flags & VKPOOL_REGION_NO_BARRIERS)) {
        copy_barrier_scope later_commands = {VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                             VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
                                             copy->layout};
        copy_record_barrier(recorder, copy_get_command_scope(copy), later_commands);
    }
    /* Waiting for a VkFence does not by itself make the staged bytes visible to the host. */
    if (copy->is_readback) {
        copy_barrier_scope staging_write = {.stages = VK_PIPELINE_STAGE_TRANSFER_BIT,
                                            .access = VK_ACCESS_TRANSFER_WRITE_BIT};
        copy_barrier_scope host_read = {.stages = VK_PIPELINE_STAGE_HOST_BIT,
                                        .access = VK_ACCESS_HOST_READ_BIT};
        copy_record_barrier(recorder, staging_write, host_read);
    }
}
