/* Records the commands that stand for draws and dispatches: uses of resources, and callbacks. */
#include "sim_internal.h"

void sim_cmd_use_buffer(VkCommandBuffer commands, VkBuffer buffer)
{
    sim_commands *list = SIM_COMMANDS(commands);
    if (sim_begin_command(list, __func__))
        sim_record_buffer_use(list, buffer, 0, VK_WHOLE_SIZE, (sim_command){.op = SIM_OP_USE});
    sim_unlock(list->sim);
}

static uint64_t get_use_alignment(const sim_limits *limits, sim_buffer_use use)
{
    switch (use) {
    case SIM_USE_UNIFORM_DESCRIPTOR:
        return limits->uniform_alignment;
    case SIM_USE_STORAGE_DESCRIPTOR:
        return limits->storage_alignment;
    case SIM_USE_SHADER_BINDING_TABLE:
        return limits->shader_group_alignment;
    case SIM_USE_SAMPLER_HEAP:
        return SIM_SAMPLER_HEAP_ALIGNMENT;
    case SIM_USE_RESOURCE_HEAP:
        return SIM_RESOURCE_HEAP_ALIGNMENT;
    default:
        return 1;
    }
}

static bool validate_buffer_range(sim_device *sim, const sim_buffer *buffer, uint64_t offset, uint64_t size,
                                  sim_buffer_use use)
{
    /* A memory object's address has every alignment, so an address is as aligned as its memory offset. */
    bool uses_address =
        use == SIM_USE_SHADER_BINDING_TABLE || use == SIM_USE_SAMPLER_HEAP || use == SIM_USE_RESOURCE_HEAP;
    uint64_t start = offset + (uses_address ? buffer->resource.bindings[0].offset : 0);
    uint64_t alignment = get_use_alignment(&sim->layout.limits, use);
    return SIM_REQUIRE(sim, start % alignment == 0, SIM_CHECK_DESCRIPTOR,
                       "%s offset %" PRIu64 " is not a multiple of %" PRIu64,
                       uses_address ? "memory" : "buffer", start, alignment) &&
           SIM_REQUIRE(sim, size && sim_range_fits(offset, size, buffer->size), SIM_CHECK_DESCRIPTOR,
                       "%" PRIu64 " bytes at offset %" PRIu64 " are outside a buffer of size %" PRIu64, size,
                       offset, buffer->size);
}

void sim_cmd_use_buffer_range(VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset,
                              VkDeviceSize size, sim_buffer_use use)
{
    sim_commands *list = SIM_COMMANDS(commands);
    if (sim_begin_command(list, __func__)) {
        const sim_buffer *found = (sim_buffer *)sim_require_bound(list->sim, SIM_BUFFER, SIM_ID(buffer));
        if (found && validate_buffer_range(list->sim, found, offset, size, use))
            sim_record_buffer_use(list, buffer, offset, size, (sim_command){.op = SIM_OP_USE});
    }
    sim_unlock(list->sim);
}

/* A null `range` is the whole image. */
static void record_image_use(sim_commands *list, VkImage handle, const VkImageSubresourceRange *range,
                             VkImageLayout layout)
{
    const sim_image *image = (sim_image *)sim_require_bound(list->sim, SIM_IMAGE, SIM_ID(handle));
    if (!image)
        return;
    const VkImageSubresourceRange whole = sim_get_whole_image_range(image);
    sim_operand source = {
        .id = SIM_ID(handle), .class_ = SIM_IMAGE, .range = range ? *range : whole, .layout = layout};
    VkImageAspectFlags aspects = source.range.aspectMask;
    if (SIM_REQUIRE(list->sim,
                    aspects && !(aspects & ~whole.aspectMask) &&
                        sim_resolve_layout_range(image, &source.range),
                    SIM_CHECK_ARGUMENT, "the range's aspects, levels or layers do not match the image"))
        sim_append_command(list, (sim_command){.op = SIM_OP_USE, .source = source});
}

void sim_cmd_use_image(VkCommandBuffer commands, VkImage image, VkImageLayout layout)
{
    sim_commands *list = SIM_COMMANDS(commands);
    if (sim_begin_command(list, __func__))
        record_image_use(list, image, nullptr, layout);
    sim_unlock(list->sim);
}

void sim_cmd_use_image_range(VkCommandBuffer commands, VkImage image, VkImageSubresourceRange range,
                             VkImageLayout layout)
{
    sim_commands *list = SIM_COMMANDS(commands);
    if (sim_begin_command(list, __func__))
        record_image_use(list, image, &range, layout);
    sim_unlock(list->sim);
}

void sim_cmd_call(VkCommandBuffer commands, void (*callback)(void *user), void *user)
{
    sim_commands *list = SIM_COMMANDS(commands);
    sim_begin_command(list, __func__);
    sim_append_command(list, (sim_command){.op = SIM_OP_CALL, .callback = callback, .user = user});
    sim_unlock(list->sim);
}
