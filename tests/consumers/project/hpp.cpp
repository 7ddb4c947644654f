// A C++ consumer that passes Vulkan-Hpp handles to vkpool, on a real driver.
#include <vulkan/vulkan.hpp>

#include <vkpool/vkpool.h>

int main()
{
    vk::UniqueInstance instance = vk::createInstanceUnique({});
    vk::PhysicalDevice physical_device = instance->enumeratePhysicalDevices().at(0);
    float priority = 1;
    vk::DeviceQueueCreateInfo queue_info({}, 0, 1, &priority);
    vk::UniqueDevice device = physical_device.createDeviceUnique({{}, 1, &queue_info});

    vkpool_desc desc{};
    desc.instance = *instance;
    desc.physical_device = physical_device;
    desc.device = *device;
    desc.get_instance_proc_addr = vkGetInstanceProcAddr;
    vkpool *pool = nullptr;
    if (vkpool_create(&desc, &pool) != VK_SUCCESS)
        return 1;

    vk::UniqueBuffer buffer = device->createBufferUnique({{}, 4096, vk::BufferUsageFlagBits::eTransferSrc});
    vkpool_alloc_desc request{};
    request.buffer = *buffer;
    request.access = VKPOOL_ACCESS_UPLOAD;
    vkpool_allocation allocation{};
    bool mapped = vkpool_alloc(pool, &request, &allocation) == VK_SUCCESS && allocation.mapped;

    buffer.reset();
    bool freed = vkpool_free(pool, &allocation) == VK_SUCCESS;
    vkpool_destroy(pool);
    return mapped && freed ? 0 : 1;
}
