/* Records pipeline barriers. */
#include "sim_calls.h"

#include <string.h>

/* Returns a barrier command, which is a release or an acquire if it transfers an exclusive resource. */
static sim_command make_barrier(const sim_commands *list, const sim_resource *resource,
                                uint32_t source_family, uint32_t target_family)
{
    sim_command command = {.op = SIM_OP_BARRIER};
    if (source_family == target_family || resource->is_concurrent)
        return command;
    uint32_t other_family = source_family == list->family ? target_family : source_family;
    if (SIM_REQUIRE(list->sim,
                    (source_family == list->family || target_family == list->family) &&
                        (other_family < SIM_FAMILY_COUNT || sim_is_external_family(other_family)),
                    SIM_CHECK_OWNERSHIP,
                    "family %" PRIu32 " cannot record a transfer from family %" PRIu32 " to family %" PRIu32,
                    list->family, source_family, target_family)) {
        command.source_family = source_family;
        command.target_family = target_family;
    }
    return command;
}

static void record_buffer_barrier(sim_commands *list, const VkBufferMemoryBarrier *barrier)
{
    const sim_resource *buffer = sim_require_bound(list->sim, SIM_BUFFER, SIM_ID(barrier->buffer));
    if (buffer)
        sim_record_buffer_use(
            list, barrier->buffer, barrier->offset, barrier->size,
            make_barrier(list, buffer, barrier->srcQueueFamilyIndex, barrier->dstQueueFamilyIndex));
}

static bool resolve_barrier_range(sim_device *sim, const sim_image *image, VkImageSubresourceRange *range)
{
    VkImageAspectFlags all = sim_get_whole_image_range(image).aspectMask;
    if (range->aspectMask == VK_IMAGE_ASPECT_COLOR_BIT && (all & VK_IMAGE_ASPECT_PLANE_0_BIT))
        range->aspectMask = all;
    bool has_separate_aspects =
        image->resource.disjoint ||
        ((all & VK_IMAGE_ASPECT_DEPTH_BIT) && (sim->enabled_features & SIM_SEPARATE_DEPTH_STENCIL));
    bool aspects_fit =
        has_separate_aspects ? range->aspectMask && !(range->aspectMask & ~all) : range->aspectMask == all;
    bool selects_slices =
        image->has_slice_layouts && (range->baseArrayLayer || range->layerCount != VK_REMAINING_ARRAY_LAYERS);
    return SIM_REQUIRE(sim, aspects_fit && sim_resolve_layout_range(image, range), SIM_CHECK_IMAGE_LAYOUT,
                       "the barrier's aspects, levels or layers do not match the image") &&
           /* VUID-VkImageMemoryBarrier-maintenance9-10799 */
           SIM_REQUIRE(sim, !selects_slices || range->levelCount == 1, SIM_CHECK_IMAGE_LAYOUT,
                       "a barrier that selects depth slices has levelCount %" PRIu32 ", not 1",
                       range->levelCount);
}

/* VUID-VkImageMemoryBarrier-aspectMask-08702 and -08703 */
static bool validate_layout_aspects(sim_device *sim, VkImageLayout layout, VkImageAspectFlags aspects)
{
    VkImageAspectFlags excluded = 0;
    if (layout == VK_IMAGE_LAYOUT_DEPTH_ATTACHMENT_OPTIMAL ||
        layout == VK_IMAGE_LAYOUT_DEPTH_READ_ONLY_OPTIMAL)
        excluded = VK_IMAGE_ASPECT_STENCIL_BIT;
    else if (layout == VK_IMAGE_LAYOUT_STENCIL_ATTACHMENT_OPTIMAL ||
             layout == VK_IMAGE_LAYOUT_STENCIL_READ_ONLY_OPTIMAL)
        excluded = VK_IMAGE_ASPECT_DEPTH_BIT;
    return SIM_REQUIRE(sim, !(aspects & excluded), SIM_CHECK_IMAGE_LAYOUT,
                       "layout %d is not valid for aspect 0x%" PRIx32, (int)layout, excluded);
}

static bool validate_layouts(sim_device *sim, const sim_image *image, const VkImageMemoryBarrier *barrier,
                             const VkImageSubresourceRange *range)
{
    const VkImageSubresourceRange whole = sim_get_whole_image_range(image);
    VkImageLayout new_layout = barrier->newLayout;
    return SIM_REQUIRE(
               sim,
               new_layout != VK_IMAGE_LAYOUT_UNDEFINED && new_layout != VK_IMAGE_LAYOUT_PREINITIALIZED &&
                   new_layout != SIM_LAYOUT_ZERO_INITIALIZED,
               SIM_CHECK_IMAGE_LAYOUT, "newLayout %d is valid only as an initial layout", (int)new_layout) &&
           /* VUID-VkImageMemoryBarrier-oldLayout-10768 */
           SIM_REQUIRE(
               sim,
               barrier->oldLayout != SIM_LAYOUT_ZERO_INITIALIZED || memcmp(range, &whole, sizeof whole) == 0,
               SIM_CHECK_IMAGE_LAYOUT, "a transition from ZERO_INITIALIZED must include every subresource") &&
           validate_layout_aspects(sim, barrier->oldLayout, range->aspectMask) &&
           validate_layout_aspects(sim, new_layout, range->aspectMask);
}

static void record_image_barrier(sim_commands *list, const VkImageMemoryBarrier *barrier)
{
    sim_device *sim = list->sim;
    const sim_image *image = (sim_image *)sim_require_bound(sim, SIM_IMAGE, SIM_ID(barrier->image));
    VkImageSubresourceRange range = barrier->subresourceRange;
    if (!image || !resolve_barrier_range(sim, image, &range) ||
        !validate_layouts(sim, image, barrier, &range))
        return;
    sim_command command =
        make_barrier(list, &image->resource, barrier->srcQueueFamilyIndex, barrier->dstQueueFamilyIndex);
    command.target = (sim_operand){
        .id = SIM_ID(barrier->image), .class_ = SIM_IMAGE, .range = range, .layout = barrier->oldLayout};
    command.new_layout = barrier->newLayout;
    sim_append_command(list, command);
}

/* VUID-vkCmdPipelineBarrier-srcStageMask-06461 and -dstStageMask-06462, for the stages of Vulkan 1.0. */
static void validate_stages(const sim_commands *list, VkPipelineStageFlags stages)
{
    /* The bits from VERTEX_INPUT to COLOR_ATTACHMENT_OUTPUT are consecutive. */
    const VkPipelineStageFlags graphics_stages =
        (2 * VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT - VK_PIPELINE_STAGE_VERTEX_INPUT_BIT) |
        VK_PIPELINE_STAGE_ALL_GRAPHICS_BIT;
    if (!stages)
        sim_report_violation(list->sim, SIM_CHECK_ARGUMENT, "a stage mask is 0");
    if (stages & graphics_stages)
        sim_require_queue_flags(list, VK_QUEUE_GRAPHICS_BIT, "graphics pipeline stages");
    if (stages & (VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT))
        sim_require_queue_flags(list, VK_QUEUE_COMPUTE_BIT, "the compute shader and indirect stages");
}

VKAPI_ATTR void VKAPI_CALL sim_vkCmdPipelineBarrier(
    VkCommandBuffer commands, VkPipelineStageFlags source_stages, VkPipelineStageFlags target_stages,
    [[maybe_unused]] VkDependencyFlags flags, [[maybe_unused]] uint32_t memory_count,
    [[maybe_unused]] const VkMemoryBarrier *memory_barriers, uint32_t buffer_count,
    const VkBufferMemoryBarrier *buffer_barriers, uint32_t image_count,
    const VkImageMemoryBarrier *image_barriers)
{
    /* Memory barriers are ignored: commands execute in order, and their writes are immediately visible. */
    sim_commands *list = SIM_COMMANDS(commands);
    if (sim_begin_command(list, "vkCmdPipelineBarrier")) {
        validate_stages(list, source_stages);
        validate_stages(list, target_stages);
        for (uint32_t i = 0; i < buffer_count; i++)
            record_buffer_barrier(list, &buffer_barriers[i]);
        for (uint32_t i = 0; i < image_count; i++)
            record_image_barrier(list, &image_barriers[i]);
    }
    sim_unlock(list->sim);
}
