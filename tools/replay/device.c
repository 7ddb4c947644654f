/* Converts a trace's device description to a sim_layout, and a simulated device to a vkpool_desc. */
#include "replay.h"

static VkDeviceSize get_value_or_default(uint64_t value, VkDeviceSize fallback)
{
    return value ? value : fallback;
}

sim_layout replay_get_recorded_layout(const trace_setup *setup)
{
    const sim_layout *defaults = sim_layout_default();
    if (!setup->type_count)
        return *defaults;
    const trace_device *device = &setup->device;
    sim_layout layout = {.id = "recorded",
                         .device_type = (VkPhysicalDeviceType)device->device_type,
                         .limits = {.granularity = get_value_or_default(device->granularity, 1),
                                    .atom_bytes = get_value_or_default(device->atom_bytes, 1),
                                    .max_allocation_count = (uint32_t)get_value_or_default(
                                        device->max_allocation_count, defaults->limits.max_allocation_count),
                                    .map_alignment = defaults->limits.map_alignment,
                                    .uniform_alignment = get_value_or_default(device->uniform_alignment, 1),
                                    .storage_alignment = get_value_or_default(device->storage_alignment, 1),
                                    .texel_alignment = get_value_or_default(device->texel_alignment, 1),
                                    .max_allocation_bytes = device->max_allocation_bytes,
                                    .max_buffer_bytes = device->max_buffer_bytes},
                         .heap_count = setup->heap_count,
                         .type_count = setup->type_count};
    snprintf(layout.name, sizeof layout.name, "%s", device->name ? device->name : "Recorded device");
    for (uint32_t i = 0; i < setup->heap_count; i++)
        layout.heaps[i] = (VkMemoryHeap){setup->heaps[i].size, (VkMemoryHeapFlags)setup->heaps[i].flags};
    for (uint32_t i = 0; i < setup->type_count; i++)
        layout.types[i] = (sim_type){.heap = (uint32_t)setup->types[i].heap,
                                     .flags = (VkMemoryPropertyFlags)setup->types[i].flags};
    return layout;
}

uint32_t replay_get_type_bits(const sim_layout *layout, uint32_t resource_class)
{
    uint32_t bits = 0;
    for (uint32_t i = 0; i < layout->type_count; i++)
        if (!(layout->types[i].refuses & resource_class))
            bits |= 1U << i;
    return bits;
}

vkpool_desc replay_make_pool_desc(const sim_device *sim)
{
    const sim_handles *handles = sim_get_handles(sim);
    return (vkpool_desc){.instance = handles->instance,
                         .physical_device = handles->physical_device,
                         .device = handles->device,
                         .get_instance_proc_addr = sim_get_instance_proc_addr,
                         .api_version = handles->api_version,
                         .device_info = handles->device_info};
}
