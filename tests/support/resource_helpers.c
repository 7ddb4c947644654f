/* The descriptions and resources of resource_helpers.h. */
#include "support/resource_helpers.h"

vkpool_alloc_desc make_alloc_desc(VkDeviceSize size, vkpool_access access)
{
    return (vkpool_alloc_desc){
        .requirements = {size, 256, UINT32_MAX}, .kind = VKPOOL_KIND_LINEAR, .access = access};
}

vkpool_buffer_desc make_buffer_desc(VkDeviceSize size, vkpool_access access)
{
    return (vkpool_buffer_desc){.info = {.size = size, .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT},
                                .access = access};
}

vkpool_image_desc make_image_desc(uint32_t side)
{
    return (vkpool_image_desc){.info = {.format = VK_FORMAT_R8G8B8A8_UNORM,
                                        .extent = {side, side},
                                        .usage = VK_IMAGE_USAGE_SAMPLED_BIT}};
}

VkBufferCreateInfo make_buffer_info(VkDeviceSize size)
{
    return (VkBufferCreateInfo){.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                .size = size,
                                .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
}

VkImageCreateInfo make_image_info(uint32_t width, uint32_t height, VkImageCreateFlags flags)
{
    return (VkImageCreateInfo){.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               .flags = flags,
                               .imageType = VK_IMAGE_TYPE_2D,
                               .format = VK_FORMAT_R8G8B8A8_UNORM,
                               .extent = {width, height, 1},
                               .mipLevels = 1,
                               .arrayLayers = 1,
                               .samples = VK_SAMPLE_COUNT_1_BIT,
                               .usage = VK_IMAGE_USAGE_SAMPLED_BIT};
}

VkImageCreateInfo make_planar_image_info(VkFormat format)
{
    VkImageCreateInfo info = make_image_info(256, 128, VK_IMAGE_CREATE_DISJOINT_BIT);
    info.format = format;
    return info;
}

vkpool_allocation allocate_memory_from(vkpool_alloc_desc desc)
{
    vkpool_allocation allocation;
    assert_success(vkpool_alloc(fixture.pool, &desc, &allocation));
    return allocation;
}

vkpool_allocation allocate_memory(VkDeviceSize size, VkDeviceSize alignment, vkpool_kind kind)
{
    return allocate_memory_from(
        (vkpool_alloc_desc){.requirements = {size, alignment, UINT32_MAX}, .kind = kind});
}

vkpool_buffer create_buffer(VkDeviceSize size, VkBufferUsageFlags usage, vkpool_access access)
{
    vkpool_buffer_desc desc = {.info = {.size = size, .usage = usage}, .access = access};
    vkpool_buffer buffer;
    assert_success(vkpool_create_buffer(fixture.pool, &desc, &buffer));
    return buffer;
}

vkpool_buffer create_copy_buffer(VkDeviceSize size, vkpool_access access)
{
    return create_buffer(size, BUFFER_COPY_USAGE, access);
}

vkpool_image create_image(VkImageCreateInfo info)
{
    vkpool_image image;
    assert_success(vkpool_create_image(fixture.pool, &(vkpool_image_desc){.info = info}, &image));
    return image;
}

vkpool_slice allocate_slice(vkpool_slice_desc desc)
{
    vkpool_slice slice;
    assert_success(vkpool_alloc_slice(fixture.pool, &desc, &slice));
    assert_int_equal(slice.size, desc.size);
    return slice;
}

vkpool_transfer *create_transfer(vkpool_transfer_desc desc)
{
    vkpool_transfer *transfer;
    assert_success(vkpool_create_transfer(fixture.pool, &desc, &transfer));
    return transfer;
}

VkBuffer create_raw_buffer(VkDeviceSize size, VkBufferCreateFlags flags,
                           VkExternalMemoryHandleTypeFlags handle_types)
{
    VkExternalMemoryBufferCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
                                                 nullptr, handle_types};
    VkBufferCreateInfo info = make_buffer_info(size);
    info.flags = flags;
    info.pNext = handle_types ? &external : nullptr;
    VkBuffer buffer;
    assert_success(sim_vk.vkCreateBuffer(fixture.device, &info, sim_host_callbacks(fixture.host), &buffer));
    return buffer;
}

VkImage create_raw_image(const VkImageCreateInfo *info)
{
    VkImage image;
    assert_success(sim_vk.vkCreateImage(fixture.device, info, sim_host_callbacks(fixture.host), &image));
    return image;
}

void destroy_raw_buffer(VkBuffer buffer)
{
    sim_vk.vkDestroyBuffer(fixture.device, buffer, sim_host_callbacks(fixture.host));
}

void destroy_raw_image(VkImage image)
{
    sim_vk.vkDestroyImage(fixture.device, image, sim_host_callbacks(fixture.host));
}

sim_resource_info get_buffer_state(VkBuffer buffer)
{
    sim_resource_info state;
    assert_true(sim_get_buffer_info(fixture.sim, buffer, &state));
    return state;
}

sim_resource_info get_image_state(VkImage image)
{
    sim_resource_info state;
    assert_true(sim_get_image_info(fixture.sim, image, &state));
    return state;
}

sim_memory_info get_memory_state(VkDeviceMemory memory)
{
    sim_memory_info state;
    assert_true(sim_get_memory_info(fixture.sim, memory, &state));
    return state;
}

uint32_t get_heap_index(const vkpool_allocation *allocation)
{
    return sim_get_handles(fixture.sim)->layout->types[allocation->memory_type].heap;
}
