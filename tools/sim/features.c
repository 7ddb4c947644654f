/* Extensions and features: those that the physical device supports, and the create info that enables them. */
#include "sim_calls.h"

#include <string.h>

constexpr uint32_t NOT_PROMOTED = UINT32_MAX;

/* A feature bit may map to several extensions. Instance extensions have no name here, because a device does
 * not enumerate them. */
static const struct {
    uint32_t feature;
    uint32_t core_version;
    const char *name;
} extensions[] = {
    {SIM_PROPERTIES2, VK_API_VERSION_1_1, nullptr},
    {SIM_DEBUG_UTILS, NOT_PROMOTED, nullptr},
    {SIM_REQUIREMENTS2, VK_API_VERSION_1_1, "VK_KHR_get_memory_requirements2"},
    {SIM_DEDICATED_ALLOCATION, VK_API_VERSION_1_1, "VK_KHR_dedicated_allocation"},
    {SIM_BIND2, VK_API_VERSION_1_1, "VK_KHR_bind_memory2"},
    {SIM_MAINTENANCE3, VK_API_VERSION_1_1, "VK_KHR_maintenance3"},
    {SIM_EXTERNAL_MEMORY, VK_API_VERSION_1_1, "VK_KHR_external_memory"},
    {SIM_YCBCR, VK_API_VERSION_1_1, "VK_KHR_sampler_ycbcr_conversion"},
    {SIM_DEVICE_GROUP, VK_API_VERSION_1_1, "VK_KHR_device_group"},
    {SIM_DEVICE_ADDRESS, VK_API_VERSION_1_2, "VK_KHR_buffer_device_address"},
    {SIM_TIMELINE_SEMAPHORE, VK_API_VERSION_1_2, "VK_KHR_timeline_semaphore"},
    {SIM_MAINTENANCE4, VK_API_VERSION_1_3, "VK_KHR_maintenance4"},
    {SIM_MAINTENANCE5, SIM_API_VERSION_1_4, "VK_KHR_maintenance5"},
    {SIM_MEMORY_BUDGET, NOT_PROMOTED, "VK_EXT_memory_budget"},
    {SIM_MEMORY_PRIORITY, NOT_PROMOTED, "VK_EXT_memory_priority"},
    {SIM_PAGEABLE_MEMORY, NOT_PROMOTED, "VK_EXT_pageable_device_local_memory"},
    {SIM_AMD_COHERENT, NOT_PROMOTED, "VK_AMD_device_coherent_memory"},
    {SIM_EXTERNAL_FD, NOT_PROMOTED, "VK_KHR_external_memory_fd"},
    {SIM_EXTERNAL_FD, NOT_PROMOTED, "VK_EXT_external_memory_dma_buf"},
    {SIM_EXTERNAL_HOST, NOT_PROMOTED, "VK_EXT_external_memory_host"},
    {SIM_RAY_TRACING, NOT_PROMOTED, "VK_KHR_ray_tracing_pipeline"},
    {SIM_RAY_TRACING, NOT_PROMOTED, "VK_KHR_acceleration_structure"},
    {SIM_DESCRIPTOR_BUFFER, NOT_PROMOTED, "VK_EXT_descriptor_buffer"},
    {SIM_SEPARATE_DEPTH_STENCIL, VK_API_VERSION_1_2, "VK_KHR_separate_depth_stencil_layouts"},
    {SIM_MAINTENANCE9, NOT_PROMOTED, "VK_KHR_maintenance9"},
    {SIM_DESCRIPTOR_HEAP, NOT_PROMOTED, "VK_EXT_descriptor_heap"},
    {SIM_EXTENDED_FLAGS, NOT_PROMOTED, "VK_KHR_extended_flags"},
    {SIM_ZERO_INITIALIZE, NOT_PROMOTED, "VK_EXT_zero_initialize_device_memory"},
    {SIM_ANDROID_HARDWARE_BUFFER, NOT_PROMOTED, "VK_ANDROID_external_memory_android_hardware_buffer"},
    {SIM_TILE_MEMORY, NOT_PROMOTED, "VK_QCOM_tile_memory_heap"},
};

/* In each of these structs, the feature is the first boolean. */
static const struct {
    uint32_t feature;
    VkStructureType type;
} feature_structs[] = {
    {SIM_DEVICE_ADDRESS, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES},
    {SIM_TIMELINE_SEMAPHORE, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES},
    {SIM_MAINTENANCE4, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_FEATURES},
    {SIM_MAINTENANCE5, SIM_STYPE_MAINTENANCE5_FEATURES},
    {SIM_MEMORY_PRIORITY, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PRIORITY_FEATURES_EXT},
    {SIM_PAGEABLE_MEMORY, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PAGEABLE_DEVICE_LOCAL_MEMORY_FEATURES_EXT},
    {SIM_AMD_COHERENT, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COHERENT_MEMORY_FEATURES_AMD},
    {SIM_PROTECTED, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROTECTED_MEMORY_FEATURES},
    {SIM_RAY_TRACING, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR},
    {SIM_RAY_TRACING, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR},
    {SIM_DESCRIPTOR_BUFFER, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DESCRIPTOR_BUFFER_FEATURES_EXT},
    {SIM_SEPARATE_DEPTH_STENCIL, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SEPARATE_DEPTH_STENCIL_LAYOUTS_FEATURES},
    {SIM_MAINTENANCE9, SIM_STYPE_MAINTENANCE9_FEATURES},
    {SIM_DESCRIPTOR_HEAP, SIM_STYPE_DESCRIPTOR_HEAP_FEATURES},
    {SIM_EXTENDED_FLAGS, SIM_STYPE_EXTENDED_FLAGS_FEATURES},
    {SIM_ZERO_INITIALIZE, SIM_STYPE_ZERO_INITIALIZE_FEATURES},
    {SIM_TILE_MEMORY, SIM_STYPE_TILE_MEMORY_FEATURES},
};

/* In the structs of these features, the second boolean is the capture-replay feature. */
constexpr uint32_t FEATURES_WITH_CAPTURE_REPLAY =
    SIM_DEVICE_ADDRESS | SIM_DESCRIPTOR_BUFFER | SIM_DESCRIPTOR_HEAP;

static_assert(SIM_LENGTH(extensions) <= SIM_MAX_EXTENSIONS, "the list of enabled extensions is too short");
static_assert(SIM_LENGTH(feature_structs) <= SIM_MAX_FEATURE_STRUCTS,
              "the list of feature structs is too short");

static bool is_listed(const sim_device *sim, uint32_t features, size_t index)
{
    return (features & extensions[index].feature) &&
           sim->handles.api_version < extensions[index].core_version;
}

bool sim_has_extension(const sim_device *sim, uint32_t feature)
{
    for (size_t i = 0; i < SIM_LENGTH(extensions); i++)
        if (is_listed(sim, sim->enabled_features & feature, i))
            return true;
    return false;
}

static uint32_t list_extensions(const sim_device *sim, uint32_t features,
                                const char *names[SIM_MAX_EXTENSIONS])
{
    uint32_t count = 0;
    for (size_t i = 0; i < SIM_LENGTH(extensions); i++)
        if (extensions[i].name && is_listed(sim, features, i))
            names[count++] = extensions[i].name;
    return count;
}

static VkPhysicalDeviceFeatures get_core_features(uint32_t features)
{
    VkBool32 sparse = (features & SIM_SPARSE) != 0;
    return (VkPhysicalDeviceFeatures){
        .sparseBinding = sparse, .sparseResidencyBuffer = sparse, .sparseResidencyImage2D = sparse};
}

/* Writes the booleans of `out`, which has the type of feature_structs[index]. */
static void write_feature_values(void *out, size_t index, uint32_t features)
{
    uint32_t feature = feature_structs[index].feature;
    const VkBool32 values[2] = {(features & feature) != 0,
                                (features & feature) && (features & SIM_CAPTURE_REPLAY)};
    memcpy((char *)out + offsetof(sim_feature_struct, values), values,
           feature & FEATURES_WITH_CAPTURE_REPLAY ? sizeof values : sizeof values[0]);
}

/* Returns `chain`, with the device group's create info prepended if the group has several devices. */
static const void *prepend_group_info(sim_device *sim, const void *chain)
{
    uint32_t count = sim->desc.device_group_size;
    if (count == 1)
        return chain;
    for (uint32_t i = 0; i < count; i++)
        sim->group_devices[i] = sim->handles.physical_device;
    sim->group_info = (VkDeviceGroupDeviceCreateInfo){VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO,
                                                      chain, count, sim->group_devices};
    return &sim->group_info;
}

void sim_features_init(sim_device *sim)
{
    sim->enabled_features =
        sim->desc.features | (sim->handles.api_version >= VK_API_VERSION_1_1 ? SIM_CORE_1_1 : 0u);
    sim->available_features = sim->enabled_features | sim->desc.supported;
    sim->core_features = get_core_features(sim->enabled_features);

    VkBaseOutStructure *chain = nullptr;
    for (size_t i = 0; i < SIM_LENGTH(feature_structs); i++) {
        if (sim->enabled_features & feature_structs[i].feature) {
            sim->feature_structs[i] = (sim_feature_struct){.header = {feature_structs[i].type, chain}};
            write_feature_values(&sim->feature_structs[i], i, sim->enabled_features);
            chain = &sim->feature_structs[i].header;
        }
    }
    sim->device_info = (VkDeviceCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                            .pNext = prepend_group_info(sim, chain),
                                            .enabledExtensionCount =
                                                list_extensions(sim, sim->enabled_features, sim->extensions),
                                            .ppEnabledExtensionNames = sim->extensions,
                                            .pEnabledFeatures = &sim->core_features};
}

VKAPI_ATTR VkResult VKAPI_CALL sim_vkEnumerateDeviceExtensionProperties(VkPhysicalDevice physical,
                                                                        const char *layer, uint32_t *count,
                                                                        VkExtensionProperties *out)
{
    if (layer)
        return VK_ERROR_LAYER_NOT_PRESENT;
    const sim_device *sim = SIM_DEVICE(physical);
    const char *names[SIM_MAX_EXTENSIONS];
    uint32_t total = list_extensions(sim, sim->available_features, names);
    if (!out || *count > total)
        *count = total;
    for (uint32_t i = 0; out && i < *count; i++) {
        out[i].specVersion = 1;
        sim_format_string(out[i].extensionName, sizeof out[i].extensionName, "%s", names[i]);
    }
    return *count < total ? VK_INCOMPLETE : VK_SUCCESS;
}

VKAPI_ATTR void VKAPI_CALL sim_vkGetPhysicalDeviceFeatures(VkPhysicalDevice physical,
                                                           VkPhysicalDeviceFeatures *out)
{
    *out = get_core_features(SIM_DEVICE(physical)->available_features);
}

VKAPI_ATTR void VKAPI_CALL sim_vkGetPhysicalDeviceFeatures2(VkPhysicalDevice physical,
                                                            VkPhysicalDeviceFeatures2 *out)
{
    sim_validate_version(SIM_DEVICE(physical), "vkGetPhysicalDeviceFeatures2", VK_API_VERSION_1_1,
                         SIM_PROPERTIES2);
    uint32_t available_features = SIM_DEVICE(physical)->available_features;
    out->features = get_core_features(available_features);
    for (size_t i = 0; i < SIM_LENGTH(feature_structs); i++) {
        unsigned char *found = sim_chain_find(out->pNext, feature_structs[i].type);
        if (found)
            write_feature_values(found, i, available_features);
    }
    VkPhysicalDeviceVulkan11Features *v11 =
        sim_chain_find(out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
    VkPhysicalDeviceVulkan12Features *v12 =
        sim_chain_find(out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    VkPhysicalDeviceVulkan13Features *v13 =
        sim_chain_find(out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);
    if (v11)
        v11->protectedMemory = (available_features & SIM_PROTECTED) != 0;
    if (v12) {
        v12->bufferDeviceAddress = (available_features & SIM_DEVICE_ADDRESS) != 0;
        v12->bufferDeviceAddressCaptureReplay =
            v12->bufferDeviceAddress && (available_features & SIM_CAPTURE_REPLAY);
        v12->separateDepthStencilLayouts = (available_features & SIM_SEPARATE_DEPTH_STENCIL) != 0;
        v12->timelineSemaphore = (available_features & SIM_TIMELINE_SEMAPHORE) != 0;
    }
    if (v13)
        v13->maintenance4 = (available_features & SIM_MAINTENANCE4) != 0;
}
