/* The tables that map extension names and feature flags to vkpool_enabled_bits and to Vulkan versions. */
#include "device/features.h"

#include "base/math.h"
#include "device/chain.h"
#include "device/vulkan_compat.h"

#include <string.h>

static bool features_has_extension(const VkDeviceCreateInfo *info, const char *name)
{
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++)
        if (strcmp(info->ppEnabledExtensionNames[i], name) == 0)
            return true;
    return false;
}

/* `offset` is that of the feature's VkBool32 in the structure of `type`. */
static bool features_has_feature(const VkDeviceCreateInfo *info, VkStructureType type, size_t offset)
{
    const char *structure = vkpool_find_in_chain(info->pNext, type);
    return structure && *(const VkBool32 *)(structure + offset);
}

uint32_t vkpool_get_enabled_features(const VkDeviceCreateInfo *info)
{
    static const struct {
        char name[32];
        uint32_t bit;
    } extensions[] = {
        {"VK_EXT_memory_budget", VKPOOL_ENABLED_BUDGET},
        {"VK_KHR_dedicated_allocation", VKPOOL_ENABLED_DEDICATED},
        {"VK_KHR_bind_memory2", VKPOOL_ENABLED_BIND2},
        {"VK_KHR_maintenance4", VKPOOL_ENABLED_MAINTENANCE4},
        {"VK_KHR_ray_tracing_pipeline", VKPOOL_ENABLED_RAY_TRACING},
        {"VK_KHR_acceleration_structure", VKPOOL_ENABLED_ACCELERATION},
        {"VK_EXT_descriptor_buffer", VKPOOL_ENABLED_DESCRIPTOR_BUFFER},
        {"VK_EXT_descriptor_heap", VKPOOL_ENABLED_DESCRIPTOR_HEAP},
        {"VK_KHR_external_memory_fd", VKPOOL_ENABLED_EXTERNAL_FD},
        {"VK_EXT_external_memory_host", VKPOOL_ENABLED_EXTERNAL_HOST},
    };
    static const struct {
        VkStructureType type;
        uint32_t offset, bit;
    } features[] = {
#define VKPOOL_ROW(name, type, field, bit) \
    {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name, offsetof(VkPhysicalDevice##type, field), VKPOOL_ENABLED_##bit}
        VKPOOL_ROW(VULKAN_1_1_FEATURES, Vulkan11Features, protectedMemory, PROTECTED),
        VKPOOL_ROW(PROTECTED_MEMORY_FEATURES, ProtectedMemoryFeatures, protectedMemory, PROTECTED),
        VKPOOL_ROW(VULKAN_1_2_FEATURES, Vulkan12Features, bufferDeviceAddress, DEVICE_ADDRESS),
        VKPOOL_ROW(BUFFER_DEVICE_ADDRESS_FEATURES, BufferDeviceAddressFeatures, bufferDeviceAddress,
                   DEVICE_ADDRESS),
        VKPOOL_ROW(MEMORY_PRIORITY_FEATURES_EXT, MemoryPriorityFeaturesEXT, memoryPriority, PRIORITY),
        VKPOOL_ROW(PAGEABLE_DEVICE_LOCAL_MEMORY_FEATURES_EXT, PageableDeviceLocalMemoryFeaturesEXT,
                   pageableDeviceLocalMemory, PAGEABLE),
        VKPOOL_ROW(COHERENT_MEMORY_FEATURES_AMD, CoherentMemoryFeaturesAMD, deviceCoherentMemory,
                   DEVICE_COHERENT),
#undef VKPOOL_ROW
    };
    uint32_t enabled = 0;
    for (size_t row = 0; row < VKPOOL_COUNT_OF(extensions); row++)
        if (features_has_extension(info, extensions[row].name))
            enabled |= extensions[row].bit;
    for (size_t row = 0; row < VKPOOL_COUNT_OF(features); row++)
        if (features_has_feature(info, features[row].type, features[row].offset))
            enabled |= features[row].bit;
    const VkDeviceGroupDeviceCreateInfo *group =
        vkpool_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO);
    if (group && group->physicalDeviceCount > 1)
        enabled |= VKPOOL_ENABLED_DEVICE_GROUP;
    return enabled;
}

bool vkpool_enables_separate_depth_stencil_layouts(const VkDeviceCreateInfo *info)
{
    return features_has_feature(info, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                offsetof(VkPhysicalDeviceVulkan12Features, separateDepthStencilLayouts)) ||
           features_has_feature(
               info, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SEPARATE_DEPTH_STENCIL_LAYOUTS_FEATURES,
               offsetof(VkPhysicalDeviceSeparateDepthStencilLayoutsFeatures, separateDepthStencilLayouts));
}

uint32_t vkpool_get_implied_version(const VkDeviceCreateInfo *info)
{
    /* Feature structures that require `version`, unless `extension` is enabled. */
    static const struct {
        VkStructureType type;
        uint32_t version;
        char extension[32];
    } structures[] = {
        {VKPOOL_STRUCTURE_TYPE_VULKAN_1_4_FEATURES, VK_MAKE_API_VERSION(0, 1, 4, 0), ""},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, VK_API_VERSION_1_3, ""},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, VK_API_VERSION_1_2, ""},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, VK_API_VERSION_1_2, ""},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES, VK_API_VERSION_1_2,
         "VK_KHR_buffer_device_address"},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROTECTED_MEMORY_FEATURES, VK_API_VERSION_1_1, ""},
    };
    /* Extensions that require Vulkan 1.1, unless `dependency` is enabled. */
    static const struct {
        char name[36], dependency[24];
    } extensions[] = {
        {"VK_KHR_maintenance4", ""},
        {"VK_KHR_acceleration_structure", ""},
        {"VK_KHR_ray_tracing_pipeline", ""},
        {"VK_KHR_buffer_device_address", "VK_KHR_device_group"},
        {"VK_KHR_external_memory_fd", "VK_KHR_external_memory"},
        {"VK_KHR_external_memory_win32", "VK_KHR_external_memory"},
        {"VK_EXT_external_memory_host", "VK_KHR_external_memory"},
        {"VK_EXT_image_drm_format_modifier", "VK_KHR_bind_memory2"},
    };
    for (size_t row = 0; row < VKPOOL_COUNT_OF(structures); row++) /* in descending order of version */
        if (vkpool_find_in_chain(info->pNext, structures[row].type) &&
            !features_has_extension(info, structures[row].extension))
            return structures[row].version;
    for (size_t row = 0; row < VKPOOL_COUNT_OF(extensions); row++)
        if (features_has_extension(info, extensions[row].name) &&
            !features_has_extension(info, extensions[row].dependency))
            return VK_API_VERSION_1_1;
    return VK_API_VERSION_1_0;
}
