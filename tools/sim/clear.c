/* Records image clears, and packs their values into texels. */
#include "sim_calls.h"

#include <string.h>

static uint32_t pack_unorm(float value, uint32_t bit_count)
{
    uint32_t max_value = (UINT32_C(1) << bit_count) - 1;
    if (!(value > 0))
        return 0;
    return value >= 1 ? max_value : (uint32_t)((double)value * max_value + 0.5);
}

/* Exact for zero, for 32-bit components, and for the formats below. For any other format, the texel is the
 * leading bytes of `color`. */
static VkClearColorValue pack_color(VkFormat format, VkClearColorValue color)
{
    unsigned char components[4];
    switch (format) {
    case VK_FORMAT_R8_UNORM:
    case VK_FORMAT_R8G8_UNORM:
    case VK_FORMAT_R8G8B8_UNORM:
    case VK_FORMAT_R8G8B8A8_UNORM:
        for (size_t i = 0; i < sizeof components; i++)
            components[i] = (unsigned char)pack_unorm(color.float32[i], 8);
        break;
    case VK_FORMAT_R8_UINT:
    case VK_FORMAT_R8G8_UINT:
    case VK_FORMAT_R8G8B8_UINT:
    case VK_FORMAT_R8G8B8A8_UINT:
        for (size_t i = 0; i < sizeof components; i++)
            components[i] = (unsigned char)color.uint32[i];
        break;
    default:
        return color;
    }
    memcpy(&color, components, sizeof components);
    return color;
}

static VkClearColorValue pack_texel(const sim_image *image, VkImageAspectFlags aspect,
                                    const VkClearValue *value)
{
    if (aspect == VK_IMAGE_ASPECT_COLOR_BIT)
        return pack_color(image->vk_format, value->color);
    if (aspect == VK_IMAGE_ASPECT_STENCIL_BIT)
        return (VkClearColorValue){.uint32 = {value->depthStencil.stencil & 0xff}};
    float depth = value->depthStencil.depth;
    if (image->format.resource_class & (SIM_D32_IMAGES | SIM_D32_S8_IMAGES))
        return (VkClearColorValue){.float32 = {depth}};
    return (VkClearColorValue){
        .uint32 = {pack_unorm(depth, image->format.parts[0].block_bytes == 2 ? 16 : 24)}};
}

static void record_clear_range(sim_commands *list, const sim_image *image, VkImageLayout layout,
                               const VkClearValue *value, VkImageSubresourceRange range)
{
    VkImageAspectFlags aspects = range.aspectMask;
    if (!SIM_REQUIRE(list->sim,
                     aspects && !(aspects & ~sim_get_whole_image_range(image).aspectMask) &&
                         sim_resolve_range(&range, image->levels, image->layers),
                     SIM_CHECK_COPY, "the range's aspects, levels or layers do not match the image"))
        return;
    if (image->has_slice_layouts)
        range.layerCount = sim_get_layout_layer_count(image, range.baseMipLevel);
    for (uint32_t part = 0; part < image->format.part_count; part++) {
        range.aspectMask = image->format.parts[part].aspect;
        const sim_operand target = {
            .id = image->resource.object.id, .class_ = SIM_IMAGE, .range = range, .layout = layout};
        if (aspects & range.aspectMask)
            sim_append_command(list, (sim_command){.op = SIM_OP_CLEAR,
                                                   .target = target,
                                                   .texel = pack_texel(image, range.aspectMask, value)});
    }
}

static void record_clear(sim_commands *list, VkImage handle, VkImageLayout layout, const VkClearValue *value,
                         uint32_t count, const VkImageSubresourceRange *ranges, bool is_color)
{
    sim_device *sim = list->sim;
    const sim_image *image = sim_require_transfer_resource(sim, SIM_IMAGE, SIM_ID(handle), true);
    if (!image)
        return;
    sim_require_queue_flags(list, VK_QUEUE_GRAPHICS_BIT | (is_color ? VK_QUEUE_COMPUTE_BIT : 0),
                            "this clear");
    sim_validate_transfer_layout(sim, layout, true);
    const sim_format *format = &image->format;
    /* VUID-vkCmdClearColorImage-image-00007 and -01545, VUID-vkCmdClearDepthStencilImage-image-00014 */
    bool is_valid_format =
        is_color ? format->parts[0].aspect == VK_IMAGE_ASPECT_COLOR_BIT && format->block_width == 1
                 : (format->resource_class & SIM_DEPTH_IMAGES) != 0;
    if (!SIM_REQUIRE(sim, count, SIM_CHECK_COPY, "rangeCount is 0") ||
        !SIM_REQUIRE(sim, is_valid_format, SIM_CHECK_COPY, "this command cannot clear format %d",
                     (int)image->vk_format))
        return;
    for (uint32_t i = 0; i < count; i++)
        record_clear_range(list, image, layout, value, ranges[i]);
}

VKAPI_ATTR void VKAPI_CALL sim_vkCmdClearColorImage(VkCommandBuffer commands, VkImage handle,
                                                    VkImageLayout layout, const VkClearColorValue *color,
                                                    uint32_t count, const VkImageSubresourceRange *ranges)
{
    sim_commands *list = SIM_COMMANDS(commands);
    if (sim_begin_command(list, "vkCmdClearColorImage"))
        record_clear(list, handle, layout, &(VkClearValue){.color = *color}, count, ranges, true);
    sim_unlock(list->sim);
}

VKAPI_ATTR void VKAPI_CALL sim_vkCmdClearDepthStencilImage(VkCommandBuffer commands, VkImage handle,
                                                           VkImageLayout layout,
                                                           const VkClearDepthStencilValue *value,
                                                           uint32_t count,
                                                           const VkImageSubresourceRange *ranges)
{
    sim_commands *list = SIM_COMMANDS(commands);
    if (sim_begin_command(list, "vkCmdClearDepthStencilImage"))
        record_clear(list, handle, layout, &(VkClearValue){.depthStencil = *value}, count, ranges, false);
    sim_unlock(list->sim);
}
