/* vkpool_get_wishes: lists the optional extensions and features that the library can use and the physical
 * device supports. It is a separate object file, which most programs do not link. */
#include "base/host.h"
#include "device/device.h"
#include "vkpool/budget.h"

#include <string.h>

typedef struct extension_list {
    VkExtensionProperties *extensions;
    uint32_t count;
} extension_list;

/* Appends `name` to out->extensions and returns true, if the extension is supported. */
static bool request_extension(const extension_list *supported, const char *name, vkpool_wishes *out)
{
    for (uint32_t i = 0; i < supported->count; i++) {
        if (strcmp(supported->extensions[i].extensionName, name) == 0) {
            out->extensions[out->extension_count++] = name;
            return true;
        }
    }
    return false;
}

/* Returns true if the feature of `type` will be enabled. If the application's chain contains that structure,
 * its value decides. Otherwise the supported value is written to `structure`, which is prepended to
 * out->features. Both feature structures have the same layout: sType, pNext and one VkBool32. */
static bool request_feature(const vkpool_device *device, PFN_vkGetPhysicalDeviceFeatures2 get_features,
                            void *structure, VkStructureType type, vkpool_wishes *out)
{
    VkPhysicalDeviceMemoryPriorityFeaturesEXT feature = {.sType = type};
    const void *application_feature = vkpool_find_in_chain(out->features, type);
    if (application_feature) {
        memcpy(&feature, application_feature, sizeof feature);
        return feature.memoryPriority;
    }
    get_features(device->physical,
                 &(VkPhysicalDeviceFeatures2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                              .pNext = &feature});
    feature.pNext = (void *)out->features;
    out->features = memcpy(structure, &feature, sizeof feature);
    return feature.memoryPriority;
}

static void request_supported_features(const vkpool_device *device, const vkpool_desc *desc,
                                       const extension_list *supported, vkpool_wishes *out)
{
    if (device->version < VK_API_VERSION_1_1) {
        if (request_extension(supported, "VK_KHR_get_memory_requirements2", out) &&
            request_extension(supported, "VK_KHR_dedicated_allocation", out))
            out->enabled |= VKPOOL_ENABLED_DEDICATED;
        if (request_extension(supported, "VK_KHR_bind_memory2", out))
            out->enabled |= VKPOOL_ENABLED_BIND2;
    }
    PFN_vkGetPhysicalDeviceFeatures2 get_features =
        (PFN_vkGetPhysicalDeviceFeatures2)vkpool_load_instance_function(device, desc,
                                                                        "vkGetPhysicalDeviceFeatures2KHR");
    if (!get_features) /* the others require Vulkan 1.1 or VK_KHR_get_physical_device_properties2 */
        return;
    if (request_extension(supported, "VK_EXT_memory_budget", out))
        out->enabled |= VKPOOL_ENABLED_BUDGET;
    if (!request_extension(supported, "VK_EXT_memory_priority", out) ||
        !request_feature(device, get_features, &out->priority,
                         VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PRIORITY_FEATURES_EXT, out))
        return;
    out->enabled |= VKPOOL_ENABLED_PRIORITY;
    if (request_extension(supported, "VK_EXT_pageable_device_local_memory", out) &&
        request_feature(device, get_features, &out->pageable,
                        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PAGEABLE_DEVICE_LOCAL_MEMORY_FEATURES_EXT, out))
        out->enabled |= VKPOOL_ENABLED_PAGEABLE;
}

VKPOOL_COLD VkResult vkpool_get_wishes(const vkpool_desc *desc, const void *next, vkpool_wishes *out)
{
    if (out)
        *out = (vkpool_wishes){.features = next};
    vkpool_log log = {.callback = desc ? desc->log : nullptr, .user = desc ? desc->user : nullptr};
    vkpool_call call = {.log = &log, .function = __func__};
    if (!desc || !out)
        return VKPOOL_REJECT(&call, "%s is NULL", desc ? "out" : "desc");
    vkpool_device device = {};
    VkResult result = vkpool_device_init_physical(&device, desc, &call);
    if (result != VK_SUCCESS)
        return result;

    PFN_vkEnumerateDeviceExtensionProperties enumerate_extensions =
        (PFN_vkEnumerateDeviceExtensionProperties)desc->get_instance_proc_addr(
            desc->instance, "vkEnumerateDeviceExtensionProperties");
    vkpool_host_allocator host = vkpool_host_from_callbacks(device.callbacks);
    extension_list supported = {};
    result = enumerate_extensions(device.physical, nullptr, &supported.count, nullptr);
    if (result != VK_SUCCESS)
        return result;
    supported.extensions = vkpool_host_alloc(&host, supported.count, sizeof *supported.extensions);
    result = supported.extensions
                 ? enumerate_extensions(device.physical, nullptr, &supported.count, supported.extensions)
                 : VK_ERROR_OUT_OF_HOST_MEMORY;
    if (result == VK_SUCCESS)
        request_supported_features(&device, desc, &supported, out);
    vkpool_host_free(&host, supported.extensions);
    return result;
}
