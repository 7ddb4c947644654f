/* Entry point lookup, by API version and enabled extensions. */
#include "sim_calls.h"

#include <string.h>

typedef struct {
    const char *name;
    PFN_vkVoidFunction function;
    uint32_t core_version; /* 0 if only the extension for `feature` provides it */
    uint32_t feature;      /* its extension also provides a core call with the suffix KHR */
    bool instance_level;
} entry_point;

/* _Generic makes the compiler check each signature. */
#define FUNCTION(name) ((PFN_vkVoidFunction) _Generic(&sim_##name, PFN_##name: sim_##name))
#define INSTANCE(name, minor, feature) {#name, FUNCTION(name), VK_API_VERSION_1_##minor, feature, true}
#define PROMOTED(name, minor, feature) {#name, FUNCTION(name), VK_API_VERSION_1_##minor, feature, false}
#define CORE(name) PROMOTED(name, 0, 0)
#define EXTENSION(name, feature) {#name, FUNCTION(name), 0, feature, false}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL sim_vkGetDeviceProcAddr(VkDevice device, const char *name);

static const entry_point entry_points[] = {
    INSTANCE(vkEnumerateDeviceExtensionProperties, 0, 0),
    INSTANCE(vkGetPhysicalDeviceFeatures, 0, 0),
    INSTANCE(vkGetPhysicalDeviceProperties, 0, 0),
    INSTANCE(vkGetPhysicalDeviceMemoryProperties, 0, 0),
    INSTANCE(vkGetPhysicalDeviceQueueFamilyProperties, 0, 0),
    INSTANCE(vkGetPhysicalDeviceFeatures2, 1, SIM_PROPERTIES2),
    INSTANCE(vkGetPhysicalDeviceProperties2, 1, SIM_PROPERTIES2),
    INSTANCE(vkGetPhysicalDeviceMemoryProperties2, 1, SIM_PROPERTIES2),
    CORE(vkGetDeviceProcAddr),
    CORE(vkAllocateMemory),
    CORE(vkFreeMemory),
    CORE(vkGetDeviceMemoryCommitment),
    CORE(vkMapMemory),
    CORE(vkUnmapMemory),
    CORE(vkFlushMappedMemoryRanges),
    CORE(vkInvalidateMappedMemoryRanges),
    CORE(vkCreateBuffer),
    CORE(vkDestroyBuffer),
    CORE(vkCreateImage),
    CORE(vkDestroyImage),
    CORE(vkGetBufferMemoryRequirements),
    CORE(vkGetImageMemoryRequirements),
    CORE(vkGetImageSparseMemoryRequirements),
    CORE(vkGetImageSubresourceLayout),
    CORE(vkBindBufferMemory),
    CORE(vkBindImageMemory),
    CORE(vkQueueBindSparse),
    CORE(vkCmdCopyBuffer),
    CORE(vkCmdCopyBufferToImage),
    CORE(vkCmdCopyImageToBuffer),
    CORE(vkCmdCopyImage),
    CORE(vkCmdFillBuffer),
    CORE(vkCmdPipelineBarrier),
    CORE(vkCmdClearColorImage),
    CORE(vkCmdClearDepthStencilImage),
    PROMOTED(vkGetBufferMemoryRequirements2, 1, SIM_REQUIREMENTS2),
    PROMOTED(vkGetImageMemoryRequirements2, 1, SIM_REQUIREMENTS2),
    PROMOTED(vkBindBufferMemory2, 1, SIM_BIND2),
    PROMOTED(vkBindImageMemory2, 1, SIM_BIND2),
    PROMOTED(vkGetBufferDeviceAddress, 2, SIM_DEVICE_ADDRESS),
    PROMOTED(vkGetSemaphoreCounterValue, 2, SIM_TIMELINE_SEMAPHORE),
    PROMOTED(vkGetDeviceBufferMemoryRequirements, 3, SIM_MAINTENANCE4),
    PROMOTED(vkGetDeviceImageMemoryRequirements, 3, SIM_MAINTENANCE4),
    EXTENSION(vkSetDeviceMemoryPriorityEXT, SIM_PAGEABLE_MEMORY),
    EXTENSION(vkSetDebugUtilsObjectNameEXT, SIM_DEBUG_UTILS),
    EXTENSION(vkGetMemoryFdKHR, SIM_EXTERNAL_FD),
    EXTENSION(vkGetMemoryFdPropertiesKHR, SIM_EXTERNAL_FD),
    EXTENSION(vkGetMemoryHostPointerPropertiesEXT, SIM_EXTERNAL_HOST),
};

static bool matches_name(const sim_device *sim, const entry_point *entry, const char *name)
{
    size_t length = strlen(entry->name);
    if (strncmp(name, entry->name, length) != 0)
        return false;
    if (entry->core_version && name[length] == '\0')
        return sim->desc.physical_api_version >= entry->core_version;
    return strcmp(name + length, entry->core_version ? "KHR" : "") == 0 &&
           sim_has_extension(sim, entry->feature);
}

static PFN_vkVoidFunction find_entry_point(const sim_device *sim, const char *name, bool instance_level)
{
    for (size_t i = 0; i < SIM_LENGTH(entry_points); i++)
        if ((instance_level || !entry_points[i].instance_level) && matches_name(sim, &entry_points[i], name))
            return entry_points[i].function;
    return nullptr;
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL sim_vkGetDeviceProcAddr(VkDevice device, const char *name)
{
    return find_entry_point(SIM_DEVICE(device), name, false);
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL sim_get_instance_proc_addr(VkInstance instance, const char *name)
{
    if (strcmp(name, "vkGetInstanceProcAddr") == 0)
        return (PFN_vkVoidFunction)sim_get_instance_proc_addr;
    return instance ? find_entry_point(SIM_DEVICE(instance), name, true) : nullptr;
}

#define DIRECT(name) .name = sim_##name

const sim_functions sim_vk = {
    DIRECT(vkAllocateMemory),
    DIRECT(vkFreeMemory),
    DIRECT(vkMapMemory),
    DIRECT(vkUnmapMemory),
    DIRECT(vkFlushMappedMemoryRanges),
    DIRECT(vkInvalidateMappedMemoryRanges),
    DIRECT(vkCreateBuffer),
    DIRECT(vkDestroyBuffer),
    DIRECT(vkCreateImage),
    DIRECT(vkDestroyImage),
    DIRECT(vkGetBufferMemoryRequirements),
    DIRECT(vkGetImageMemoryRequirements),
    DIRECT(vkBindBufferMemory),
    DIRECT(vkBindImageMemory),
    DIRECT(vkCmdCopyBuffer),
    DIRECT(vkCmdCopyBufferToImage),
    DIRECT(vkCmdCopyImageToBuffer),
    DIRECT(vkCmdCopyImage),
    DIRECT(vkCmdFillBuffer),
    DIRECT(vkCmdPipelineBarrier),
    DIRECT(vkCmdClearColorImage),
    DIRECT(vkCmdClearDepthStencilImage),
    DIRECT(vkGetSemaphoreCounterValue),
};
