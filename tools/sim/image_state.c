/* The layout and the owner of each image subresource, as commands execute. */
#include "sim_internal.h"

#include <stdlib.h>
#include <string.h>

constexpr int DISCARDED_BYTE = 0xdd; /* written by a transition from the undefined layout */

typedef struct {
    uint32_t part, level;
    uint32_t layer; /* a depth slice, if those have layouts */
} subresource_index;

uint32_t sim_get_layout_layer_count(const sim_image *image, uint32_t level)
{
    return image->has_slice_layouts ? (uint32_t)sim_max(image->extent.depth >> level, 1) : image->layers;
}

static size_t get_state_index(const sim_image *image, subresource_index index)
{
    return ((size_t)index.part * image->levels + index.level) * sim_get_layout_layer_count(image, 0) +
           index.layer;
}

static bool ensure_states(sim_device *sim, sim_image *image)
{
    if (image->states)
        return true;
    size_t count = get_state_index(image, (subresource_index){.part = image->format.part_count});
    image->states = calloc(count, sizeof *image->states);
    for (size_t i = 0; image->states && i < count; i++)
        image->states[i] = (sim_subresource_state){image->initial_layout,
                                                   {VK_QUEUE_FAMILY_IGNORED, VK_QUEUE_FAMILY_IGNORED}};
    return SIM_REQUIRE(sim, image->states, SIM_CHECK_ARGUMENT, "out of host memory for the image's layouts");
}

/* Returns nullptr if sim_desc.contents is not set. */
static unsigned char *get_subresource_bytes(sim_device *sim, const sim_image *image, subresource_index index,
                                            size_t *size)
{
    sim_level level =
        sim_locate_subresource(image, index.part, index.level, image->has_slice_layouts ? 0 : index.layer);
    if (image->has_slice_layouts) {
        level.offset += index.layer * level.depth_pitch;
        level.size = level.depth_pitch;
    }
    *size = (size_t)level.size;
    return sim_get_resource_bytes(sim, &image->resource, level.binding, level.offset, level.size);
}

/* A layout for both depth and stencil is equivalent to one layout for each aspect, which this returns. */
static VkImageLayout get_aspect_layout(VkImageLayout layout, VkImageAspectFlags aspect)
{
    bool is_depth = aspect == VK_IMAGE_ASPECT_DEPTH_BIT;
    bool is_attachment;
    switch (layout) {
    case VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL:
        is_attachment = true;
        break;
    case VK_IMAGE_LAYOUT_DEPTH_STENCIL_READ_ONLY_OPTIMAL:
        is_attachment = false;
        break;
    case VK_IMAGE_LAYOUT_DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL:
        is_attachment = is_depth;
        break;
    case VK_IMAGE_LAYOUT_DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL:
        is_attachment = !is_depth;
        break;
    default:
        return layout;
    }
    if (is_depth)
        return is_attachment ? VK_IMAGE_LAYOUT_DEPTH_ATTACHMENT_OPTIMAL
                             : VK_IMAGE_LAYOUT_DEPTH_READ_ONLY_OPTIMAL;
    return is_attachment ? VK_IMAGE_LAYOUT_STENCIL_ATTACHMENT_OPTIMAL
                         : VK_IMAGE_LAYOUT_STENCIL_READ_ONLY_OPTIMAL;
}

static void clear_subresource(sim_device *sim, const sim_command *command, const sim_image *image,
                              subresource_index index)
{
    size_t size;
    unsigned char *bytes = get_subresource_bytes(sim, image, index, &size);
    const unsigned char *texel = (const unsigned char *)&command->texel;
    uint32_t texel_bytes = image->format.parts[index.part].block_bytes;
    for (size_t i = 0; bytes && i < size; i++)
        bytes[i] = texel[i % texel_bytes % sizeof command->texel];
}

/* Applies the effect of a transition from `old_layout` on the contents. */
static void transition_contents(sim_device *sim, const sim_image *image, subresource_index index,
                                VkImageLayout old_layout)
{
    if (old_layout != VK_IMAGE_LAYOUT_UNDEFINED && old_layout != SIM_LAYOUT_ZERO_INITIALIZED)
        return;
    size_t size;
    unsigned char *bytes = get_subresource_bytes(sim, image, index, &size);
    if (!bytes)
        return;
    if (old_layout == VK_IMAGE_LAYOUT_UNDEFINED)
        memset(bytes, DISCARDED_BYTE, size);
    else if (bytes[0] || memcmp(bytes, bytes + 1, size - 1) != 0)
        sim_report_violation(sim, SIM_CHECK_IMAGE_LAYOUT,
                             "level %" PRIu32 " of layer %" PRIu32
                             " is in the ZERO_INITIALIZED layout, but its memory is not zero",
                             index.level, index.layer);
}

static void access_subresource(sim_device *sim, const sim_command *command, sim_image *image,
                               VkImageLayout expected, subresource_index index)
{
    sim_subresource_state *state = &image->states[get_state_index(image, index)];
    bool is_barrier = command->op == SIM_OP_BARRIER;
    bool is_transfer = command->source_family != command->target_family;
    if (!image->resource.is_concurrent && (!is_barrier || is_transfer || expected != command->new_layout))
        sim_update_ownership(sim, command, &state->ownership,
                             is_barrier && expected == VK_IMAGE_LAYOUT_UNDEFINED);
    /* An ownership transfer is recorded twice, as a release and an acquire, but transitions the layout once.
     */
    if (is_transfer && command->target_family == command->family && state->layout == command->new_layout)
        return;
    VkImageAspectFlags aspect = image->format.parts[index.part].aspect;
    if (expected != VK_IMAGE_LAYOUT_UNDEFINED &&
        get_aspect_layout(expected, aspect) != get_aspect_layout(state->layout, aspect))
        sim_report_violation(sim, SIM_CHECK_IMAGE_LAYOUT,
                             "level %" PRIu32 " of layer %" PRIu32 " (aspect 0x%" PRIx32
                             ") is in layout %d, not %d",
                             index.level, index.layer, aspect, (int)state->layout, (int)expected);
    if (command->op == SIM_OP_CLEAR)
        clear_subresource(sim, command, image, index);
    if (is_barrier) {
        state->layout = command->new_layout;
        transition_contents(sim, image, index, expected);
    }
}

void sim_access_image(sim_device *sim, const sim_command *command, const sim_operand *operand,
                      sim_image *image)
{
    const VkImageSubresourceRange *range = &operand->range;
    if (!ensure_states(sim, image))
        return;
    for (uint32_t part = 0; part < image->format.part_count; part++) {
        if (!(range->aspectMask & image->format.parts[part].aspect))
            continue;
        for (uint32_t level = range->baseMipLevel; level < range->baseMipLevel + range->levelCount; level++) {
            /* A smaller mip level has fewer depth slices. */
            uint32_t layer_count = sim_get_layout_layer_count(image, level);
            uint32_t end = range->baseArrayLayer + range->layerCount;
            for (uint32_t layer = range->baseArrayLayer; layer < end && layer < layer_count; layer++)
                access_subresource(sim, command, image, operand->layout,
                                   (subresource_index){part, level, layer});
        }
    }
}

static VkImageLayout get_layout(const sim_image *image, VkImageSubresource subresource)
{
    const subresource_index index = {subresource.aspectMask ? sim_find_part(image, subresource.aspectMask)
                                                            : 0,
                                     subresource.mipLevel, subresource.arrayLayer};
    if (index.part == image->format.part_count || index.level >= image->levels ||
        index.layer >= sim_get_layout_layer_count(image, index.level))
        return VK_IMAGE_LAYOUT_MAX_ENUM;
    return image->states ? image->states[get_state_index(image, index)].layout : image->initial_layout;
}

VkImageLayout sim_get_image_layout(sim_device *sim, VkImage image, VkImageSubresource subresource)
{
    sim_lock(sim, __func__);
    const sim_image *found = sim_find_object(sim, SIM_IMAGE, SIM_ID(image));
    VkImageLayout layout = found ? get_layout(found, subresource) : VK_IMAGE_LAYOUT_MAX_ENUM;
    sim_unlock(sim);
    return layout;
}
