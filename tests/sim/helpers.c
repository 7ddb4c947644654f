/* The devices and objects of helpers.h. */
#include "sim/helpers.h"

void open_device(sim_desc desc)
{
    desc.quiet = true;
    fixture_open_device((fixture_desc){.sim = desc, .allow_device_leaks = true});
}

void open_device_with_layout(const char *layout, uint32_t features)
{
    assert_non_null(sim_layout_find(layout));
    open_device((sim_desc){.layout = sim_layout_find(layout), .features = features, .contents = true});
}

PFN_vkVoidFunction get_proc_addr(const char *name)
{
    return sim_get_instance_proc_addr(sim_get_handles(fixture.sim)->instance, name);
}

VkResult try_allocate_device_memory(uint32_t type, VkDeviceSize size, const void *chain, VkDeviceMemory *out)
{
    const VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, chain, size, type};
    VkDeviceMemory unused;
    return sim_vk.vkAllocateMemory(fixture.device, &info, nullptr, out ? out : &unused);
}

VkDeviceMemory allocate_device_memory(uint32_t type, VkDeviceSize size, const void *chain)
{
    VkDeviceMemory memory;
    assert_int_equal(try_allocate_device_memory(type, size, chain, &memory), VK_SUCCESS);
    return memory;
}

unsigned char *map_memory(VkDeviceMemory memory)
{
    void *bytes;
    return sim_vk.vkMapMemory(fixture.device, memory, 0, VK_WHOLE_SIZE, 0, &bytes) == VK_SUCCESS ? bytes
                                                                                                 : nullptr;
}

void flush_memory(VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size)
{
    const VkMappedMemoryRange range = {VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr, memory, offset, size};
    assert_int_equal(sim_vk.vkFlushMappedMemoryRanges(fixture.device, 1, &range), VK_SUCCESS);
}

VkBuffer create_device_buffer_from(VkBufferCreateInfo info)
{
    info.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO;
    VkBuffer buffer;
    assert_int_equal(sim_vk.vkCreateBuffer(fixture.device, &info, nullptr, &buffer), VK_SUCCESS);
    return buffer;
}

VkBuffer create_device_buffer(VkDeviceSize size)
{
    return create_device_buffer_from((VkBufferCreateInfo){.size = size, .usage = TRANSFER});
}

static uint32_t get_value_or_default(uint32_t value, uint32_t fallback)
{
    return value ? value : fallback;
}

VkImage create_device_image(VkImageCreateInfo info)
{
    info.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO;
    info.imageType = info.extent.depth > 1 ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D;
    info.format = info.format ? info.format : VK_FORMAT_R8G8B8A8_UNORM;
    info.extent = (VkExtent3D){get_value_or_default(info.extent.width, 16),
                               get_value_or_default(info.extent.height, 16),
                               get_value_or_default(info.extent.depth, 1)};
    info.mipLevels = get_value_or_default(info.mipLevels, 1);
    info.arrayLayers = get_value_or_default(info.arrayLayers, 1);
    info.samples = VK_SAMPLE_COUNT_1_BIT;
    info.usage = get_value_or_default(info.usage, TRANSFER);
    VkImage image;
    assert_int_equal(sim_vk.vkCreateImage(fixture.device, &info, nullptr, &image), VK_SUCCESS);
    return image;
}

VkBuffer bind_buffer(VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset)
{
    assert_int_equal(sim_vk.vkBindBufferMemory(fixture.device, buffer, memory, offset), VK_SUCCESS);
    return buffer;
}

VkImage bind_image(VkImage image, VkDeviceMemory memory, VkDeviceSize offset)
{
    assert_int_equal(sim_vk.vkBindImageMemory(fixture.device, image, memory, offset), VK_SUCCESS);
    return image;
}

VkBuffer create_bound_buffer(VkBufferCreateInfo info)
{
    return bind_buffer(create_device_buffer_from(info), allocate_device_memory(VRAM_TYPE, MIB, nullptr), 0);
}

VkImage create_bound_image(VkImageCreateInfo info)
{
    return bind_image(create_device_image(info), allocate_device_memory(VRAM_TYPE, MIB, nullptr), 0);
}

void record_image_barrier(VkCommandBuffer commands, VkImageMemoryBarrier barrier)
{
    barrier.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER;
    if (!barrier.subresourceRange.levelCount)
        barrier.subresourceRange.levelCount = VK_REMAINING_MIP_LEVELS;
    if (!barrier.subresourceRange.layerCount)
        barrier.subresourceRange.layerCount = VK_REMAINING_ARRAY_LAYERS;
    sim_vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0,
                                0, nullptr, 0, nullptr, 1, &barrier);
}

void submit_and_finish(VkCommandBuffer commands)
{
    sim_submit(commands, 1);
    sim_finish(fixture.sim, 1);
}
