/* Derives a buffer's device address and alignment requirements from its usage flags. */
#include "device/usage.h"

VkDeviceAddress vkpool_get_buffer_address(const vkpool_device *device, VkBuffer buffer, vkpool_usage usage)
{
    if (!(usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT))
        return 0;
    assert(device->vk.GetBufferDeviceAddress);
    VkBufferDeviceAddressInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                      .buffer = buffer};
    return device->vk.GetBufferDeviceAddress(device->handle, &info);
}

static VkDeviceSize usage_raise_alignment(VkDeviceSize alignment, vkpool_usage matching_usage,
                                          VkDeviceSize required_alignment)
{
    return matching_usage ? vkpool_max(alignment, required_alignment) : alignment;
}

/* A limit is 0 if the pool was not told that its feature is enabled. A usage that names the feature then gets
 * `max_limit`, the largest value that the specification allows. */
static VkDeviceSize usage_get_limit(vkpool_usage usage, VkDeviceSize limit, VkDeviceSize max_limit)
{
    return limit || usage == VKPOOL_USAGE_UNKNOWN ? limit : max_limit;
}

VkDeviceSize vkpool_get_address_alignment(const vkpool_device *device, vkpool_usage usage)
{
    VkDeviceSize alignment =
        usage_raise_alignment(1, usage & VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR,
                              usage_get_limit(usage, device->binding_table_alignment, 64));
    alignment = usage_raise_alignment(alignment, usage & VKPOOL_USAGE_DESCRIPTOR_BUFFERS,
                                      usage_get_limit(usage, device->descriptor_buffer_alignment, 256));
    alignment = usage_raise_alignment(alignment, usage & VKPOOL_USAGE_DESCRIPTOR_HEAP,
                                      usage_get_limit(usage, device->descriptor_heap_alignment, 65536));
    if (usage == VKPOOL_USAGE_UNKNOWN && !(device->enabled & VKPOOL_ENABLED_ACCELERATION))
        return alignment;
    if (usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) /* a scratch buffer has no usage bit of its own */
        alignment = usage_raise_alignment(alignment, usage & VK_BUFFER_USAGE_STORAGE_BUFFER_BIT,
                                          device->scratch_alignment);
    alignment = usage_raise_alignment(
        alignment, usage & VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR, 16);
    return usage_raise_alignment(
        alignment, usage & (VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR | VKPOOL_USAGE_MICROMAPS),
        256);
}

VkDeviceSize vkpool_get_slice_alignment(const vkpool_device *device, vkpool_usage usage)
{
    const VkPhysicalDeviceLimits *limits = &device->limits;
    /* 16 suffices for indices, vertices, indirect commands, query results and the default alignment of buffer
     * references. */
    VkDeviceSize alignment = vkpool_max(16, vkpool_get_address_alignment(device, usage));
    alignment = usage_raise_alignment(alignment, usage & VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT,
                                      limits->minUniformBufferOffsetAlignment);
    alignment = usage_raise_alignment(alignment, usage & VK_BUFFER_USAGE_STORAGE_BUFFER_BIT,
                                      limits->minStorageBufferOffsetAlignment);
    return usage_raise_alignment(
        alignment,
        usage & (VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT),
        limits->minTexelBufferOffsetAlignment);
}
