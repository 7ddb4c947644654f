/* Reads the memory layouts of the machine's GPUs. */
#include <volk.h>

#include "command.h"

constexpr VkMemoryPropertyFlags STANDARD_FLAGS =
    VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
    VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

/* Skips types with other flags, such as lazy or protected ones, which the simulator restricts itself. */
static void mark_unsupported_types(sim_layout *layout, uint32_t resource_class, uint32_t type_bits)
{
    for (uint32_t i = 0; i < layout->type_count; i++)
        if (!(type_bits >> i & 1) && !(layout->types[i].flags & ~STANDARD_FLAGS))
            layout->types[i].refuses |= resource_class;
}

static void probe_buffer(VkDevice device, sim_layout *layout)
{
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = 256,
                               .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT};
    VkBuffer buffer;
    if (vkCreateBuffer(device, &info, nullptr, &buffer) != VK_SUCCESS)
        return;
    VkMemoryRequirements requirements;
    vkGetBufferMemoryRequirements(device, buffer, &requirements);
    vkDestroyBuffer(device, buffer, nullptr);
    mark_unsupported_types(layout, SIM_BUFFERS, requirements.memoryTypeBits);
    layout->limits.buffer_alignment = requirements.alignment;
}

static void probe_image(VkPhysicalDevice physical, VkDevice device, sim_layout *layout,
                        uint32_t resource_class, VkFormat format)
{
    VkImageCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        .imageType = VK_IMAGE_TYPE_2D,
        .format = format,
        .extent = {256, 256, 1},
        .mipLevels = 1,
        .arrayLayers = 1,
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .tiling = resource_class == SIM_LINEAR_IMAGES ? VK_IMAGE_TILING_LINEAR : VK_IMAGE_TILING_OPTIMAL,
        .usage = resource_class & SIM_DEPTH_IMAGES ? VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
                                                   : VK_IMAGE_USAGE_TRANSFER_DST_BIT};
    VkImageFormatProperties support;
    VkImage image;
    if (vkGetPhysicalDeviceImageFormatProperties(physical, format, info.imageType, info.tiling, info.usage, 0,
                                                 &support) != VK_SUCCESS ||
        vkCreateImage(device, &info, nullptr, &image) != VK_SUCCESS)
        return;
    VkMemoryRequirements requirements;
    vkGetImageMemoryRequirements(device, image, &requirements);
    vkDestroyImage(device, image, nullptr);
    mark_unsupported_types(layout, resource_class, requirements.memoryTypeBits);
    if (resource_class == SIM_COLOR_IMAGES)
        layout->limits.image_alignment = requirements.alignment;
}

/* Querying the memory types that each resource class supports requires a logical device. */
static void probe_resources(VkPhysicalDevice physical, sim_layout *layout)
{
    const float priority = 1;
    VkDeviceQueueCreateInfo queue = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue};
    VkDevice device;
    if (vkCreateDevice(physical, &info, nullptr, &device) != VK_SUCCESS) {
        print_warning("vkCreateDevice failed on %s; assuming that each memory type supports every resource",
                      layout->name);
        return;
    }
    probe_buffer(device, layout);
    probe_image(physical, device, layout, SIM_LINEAR_IMAGES, VK_FORMAT_R8G8B8A8_UNORM);
    probe_image(physical, device, layout, SIM_COLOR_IMAGES, VK_FORMAT_R8G8B8A8_UNORM);
    probe_image(physical, device, layout, SIM_D16_IMAGES, VK_FORMAT_D16_UNORM);
    probe_image(physical, device, layout, SIM_D24_IMAGES, VK_FORMAT_D24_UNORM_S8_UINT);
    probe_image(physical, device, layout, SIM_D32_IMAGES, VK_FORMAT_D32_SFLOAT);
    probe_image(physical, device, layout, SIM_D32_S8_IMAGES, VK_FORMAT_D32_SFLOAT_S8_UINT);
    vkDestroyDevice(device, nullptr);
}

static sim_layout read_layout(VkPhysicalDevice physical, uint32_t instance_version, uint32_t index)
{
    VkPhysicalDeviceMaintenance3Properties maintenance3 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
    VkPhysicalDeviceProperties2 properties2 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                               .pNext = &maintenance3};
    vkGetPhysicalDeviceProperties(physical, &properties2.properties);
    if (instance_version >= VK_API_VERSION_1_1 && properties2.properties.apiVersion >= VK_API_VERSION_1_1)
        vkGetPhysicalDeviceProperties2(physical, &properties2);
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(physical, &memory);

    const VkPhysicalDeviceLimits *limits = &properties2.properties.limits;
    sim_layout layout = {.source = "vkpool devices",
                         .device_type = properties2.properties.deviceType,
                         .api_version = properties2.properties.apiVersion,
                         .limits = {.granularity = limits->bufferImageGranularity,
                                    .atom_bytes = limits->nonCoherentAtomSize,
                                    .max_allocation_count = limits->maxMemoryAllocationCount,
                                    .map_alignment = limits->minMemoryMapAlignment,
                                    .uniform_alignment = limits->minUniformBufferOffsetAlignment,
                                    .storage_alignment = limits->minStorageBufferOffsetAlignment,
                                    .texel_alignment = limits->minTexelBufferOffsetAlignment,
                                    .max_allocation_bytes = maintenance3.maxMemoryAllocationSize},
                         .heap_count = memory.memoryHeapCount,
                         .type_count = memory.memoryTypeCount};
    snprintf(layout.id, sizeof layout.id, "gpu%" PRIu32, index);
    snprintf(layout.name, sizeof layout.name, "%s", properties2.properties.deviceName);
    for (uint32_t i = 0; i < layout.heap_count; i++)
        layout.heaps[i] = memory.memoryHeaps[i];
    for (uint32_t i = 0; i < layout.type_count; i++)
        layout.types[i] =
            (sim_type){.heap = memory.memoryTypes[i].heapIndex, .flags = memory.memoryTypes[i].propertyFlags};
    probe_resources(physical, &layout);
    return layout;
}

uint32_t find_gpus(sim_layout gpus[MAX_GPU_COUNT])
{
    if (volkInitialize() != VK_SUCCESS)
        return 0;
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .pApplicationName = "vkpool",
                                     .apiVersion = volkGetInstanceVersion() >= VK_API_VERSION_1_1
                                                       ? VK_API_VERSION_1_1
                                                       : VK_API_VERSION_1_0};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application};
    VkInstance instance;
    if (vkCreateInstance(&info, nullptr, &instance) != VK_SUCCESS)
        return 0;
    volkLoadInstance(instance);
    VkPhysicalDevice physical_devices[MAX_GPU_COUNT];
    uint32_t count = MAX_GPU_COUNT;
    if (vkEnumeratePhysicalDevices(instance, &count, physical_devices) < VK_SUCCESS)
        count = 0;
    for (uint32_t i = 0; i < count; i++)
        gpus[i] = read_layout(physical_devices[i], application.apiVersion, i);
    vkDestroyInstance(instance, nullptr);
    return count;
}
