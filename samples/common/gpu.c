/* Creates the instance, chooses a physical device and creates the device. */
#include "gpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define HAS_LEAK_SANITIZER
#endif
#endif
#if defined(__linux__) && (defined(HAS_LEAK_SANITIZER) || defined(__SANITIZE_ADDRESS__))
/* The loader unloads drivers and layers with the instance, and LeakSanitizer would then report the memory
 * that their globals point to. This override keeps them loaded. */
int dlclose(void *library)
{
    (void)library;
    return 0;
}

/* The real leaks of drivers and layers come from C++ code, which vkpool and its tests never call. */
const char *__lsan_default_suppressions(void) // NOLINT(bugprone-reserved-identifier)
{
    return "leak:operator new\nleak:libstdc++\n";
}
#endif

static const char *const validation_layer = "VK_LAYER_KHRONOS_validation";

static uint32_t strip_patch_version(uint32_t version)
{
    return VK_MAKE_API_VERSION(0, VK_API_VERSION_MAJOR(version), VK_API_VERSION_MINOR(version), 0);
}

static uint32_t get_older_version(uint32_t a, uint32_t b)
{
    return strip_patch_version(a < b ? a : b);
}

static VkResult list_extensions(VkPhysicalDevice device, uint32_t *count, VkExtensionProperties *list)
{
    return device ? vkEnumerateDeviceExtensionProperties(device, nullptr, count, list)
                  : vkEnumerateInstanceExtensionProperties(nullptr, count, list);
}

/* Queries the instance's extensions if `device` is null. */
static bool supports_extension(VkPhysicalDevice device, const char *name)
{
    uint32_t count = 0;
    CHECK(list_extensions(device, &count, nullptr));
    VkExtensionProperties *list = allocate_zeroed(count, sizeof *list);
    CHECK(list_extensions(device, &count, list));
    bool found = false;
    for (uint32_t i = 0; i < count && !found; i++)
        found = strcmp(list[i].extensionName, name) == 0;
    free(list);
    return found;
}

static VKAPI_ATTR VkBool32 VKAPI_CALL forward_message(VkDebugUtilsMessageSeverityFlagBitsEXT,
                                                      VkDebugUtilsMessageTypeFlagsEXT,
                                                      const VkDebugUtilsMessengerCallbackDataEXT *data,
                                                      void *user)
{
    const gpu_desc *desc = user;
    const char *id = data->pMessageIdName ? data->pMessageIdName : "";
    /* Loader messages concern the machine's installation, not this program's calls. */
    if (strcmp(id, "Loader Message") != 0)
        desc->on_validation(desc->user, id, data->pMessage);
    return VK_FALSE;
}

static const char *create_instance(gpu_context *gpu)
{
    if (!vkGetInstanceProcAddr && volkInitialize() != VK_SUCCESS)
        die("no Vulkan loader is installed (on Debian and Ubuntu: libvulkan1)");
    uint32_t newest = strip_patch_version(volkGetInstanceVersion());
    if (gpu->desc.api_version > newest)
        return "the Vulkan version";
    gpu->api_version =
        gpu->desc.api_version ? gpu->desc.api_version : get_older_version(newest, VK_HEADER_VERSION_COMPLETE);

    const char *extensions[GPU_MAX_EXTENSIONS + 4];
    uint32_t count = 0;
    for (; count < GPU_MAX_EXTENSIONS && gpu->desc.instance_extensions[count]; count++) {
        extensions[count] = gpu->desc.instance_extensions[count];
        if (!supports_extension(VK_NULL_HANDLE, extensions[count]))
            return extensions[count];
    }

    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .pApplicationName = "vkpool",
                                     .apiVersion = gpu->api_version};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application,
                                 .ppEnabledExtensionNames = extensions};
    /* MoltenVK is enumerated only on request, and VK_KHR_portability_subset depends on the second
     * extension. */
    if (supports_extension(VK_NULL_HANDLE, VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME)) {
        info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
        extensions[count++] = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
#ifdef __APPLE__
        extensions[count++] = VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME;
#endif
    }

    VkDebugUtilsMessengerCreateInfoEXT messenger = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity =
            VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
        .pfnUserCallback = forward_message,
        .pUserData = &gpu->desc};
    /* The thread checks are on by default. */
    VkValidationFeatureEnableEXT synchronization =
        VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    VkValidationFeaturesEXT checks = {.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                      .pNext = &messenger,
                                      .enabledValidationFeatureCount = 1,
                                      .pEnabledValidationFeatures = &synchronization};
    if (gpu->desc.on_validation) {
        info.pNext = &checks;
        info.enabledLayerCount = 1;
        info.ppEnabledLayerNames = &validation_layer;
        extensions[count++] = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
        extensions[count++] = VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME;
    }
    info.enabledExtensionCount = count;

    VkResult result = vkCreateInstance(&info, nullptr, &gpu->instance);
    if (result == VK_ERROR_LAYER_NOT_PRESENT)
        die("%s is not installed (on Debian and Ubuntu: vulkan-validationlayers)", validation_layer);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
        die("no Vulkan driver is installed (on Debian and Ubuntu: mesa-vulkan-drivers)");
    check_result(result, "vkCreateInstance");
    /* Without volkLoadDevice, calls go through the loader, and several devices can be open at once. */
    volkLoadInstance(gpu->instance);
    if (gpu->desc.on_validation)
        CHECK(vkCreateDebugUtilsMessengerEXT(gpu->instance, &messenger, nullptr, &gpu->messenger));
    return nullptr;
}

static bool find_queue_family(VkPhysicalDevice device, VkSurfaceKHR surface, uint32_t *family)
{
    const VkQueueFlags required_flags = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT;
    VkQueueFamilyProperties families[16];
    uint32_t count = COUNT_OF(families);
    vkGetPhysicalDeviceQueueFamilyProperties(device, &count, families);
    for (*family = 0; *family < count; ++*family) {
        VkBool32 presents = VK_TRUE;
        if (surface)
            CHECK(vkGetPhysicalDeviceSurfaceSupportKHR(device, *family, surface, &presents));
        if (presents && (families[*family].queueFlags & required_flags) == required_flags)
            return true;
    }
    return false;
}

static int rank_device_type(VkPhysicalDeviceType type)
{
    switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
        return 4;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
        return 3;
    case VK_PHYSICAL_DEVICE_TYPE_CPU:
        return 1;
    default:
        return 2;
    }
}

static void choose_device(gpu_context *gpu)
{
    VkPhysicalDevice devices[32];
    uint32_t count = COUNT_OF(devices);
    if (vkEnumeratePhysicalDevices(gpu->instance, &count, devices) < VK_SUCCESS)
        count = 0;
    int best_rank = 0;
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(devices[i], &properties);
        uint32_t family = 0;
        if (rank_device_type(properties.deviceType) > best_rank &&
            find_queue_family(devices[i], gpu->surface, &family)) {
            best_rank = rank_device_type(properties.deviceType);
            gpu->physical_device = devices[i];
            gpu->queue_family = family;
            gpu->properties = properties;
        }
    }
    if (best_rank == 0)
        die("no Vulkan device can draw%s (on Debian and Ubuntu, mesa-vulkan-drivers has one for the CPU)",
            gpu->surface ? " to this window" : "");
}

static void choose_features(gpu_context *gpu)
{
    VkPhysicalDeviceFeatures supported;
    vkGetPhysicalDeviceFeatures(gpu->physical_device, &supported);
    gpu->features = gpu->desc.features;
    /* The struct contains only VkBool32 members, so it can be combined byte by byte. */
    const unsigned char *requested = (const unsigned char *)&gpu->desc.optional_features;
    for (size_t i = 0; i < sizeof supported; i++)
        ((unsigned char *)&gpu->features)[i] |= requested[i] & ((const unsigned char *)&supported)[i];
}

static bool enable_if_supported(gpu_context *gpu, const char *name)
{
    if (!supports_extension(gpu->physical_device, name))
        return false;
    gpu->enabled_extensions[gpu->device_info.enabledExtensionCount++] = name;
    return true;
}

static const char *create_device(gpu_context *gpu)
{
    if (gpu->desc.api_version > gpu->properties.apiVersion)
        return "the Vulkan version";
    gpu->api_version = get_older_version(gpu->api_version, gpu->properties.apiVersion);

    static const float priority = 1.0F;
    gpu->queue_info = (VkDeviceQueueCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                                .queueFamilyIndex = gpu->queue_family,
                                                .queueCount = 1,
                                                .pQueuePriorities = &priority};
    gpu->device_info = (VkDeviceCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                            .pNext = gpu->desc.features_next,
                                            .queueCreateInfoCount = 1,
                                            .pQueueCreateInfos = &gpu->queue_info,
                                            .ppEnabledExtensionNames = gpu->enabled_extensions,
                                            .pEnabledFeatures = &gpu->features};
    choose_features(gpu);
    for (uint32_t i = 0; i < GPU_MAX_EXTENSIONS && gpu->desc.extensions[i]; i++)
        if (!enable_if_supported(gpu, gpu->desc.extensions[i]))
            return gpu->desc.extensions[i];
    for (uint32_t i = 0; i < GPU_MAX_EXTENSIONS && gpu->desc.optional_extensions[i]; i++)
        enable_if_supported(gpu, gpu->desc.optional_extensions[i]);
    enable_if_supported(gpu, "VK_KHR_portability_subset"); /* required if the device supports it */

    VkResult result = vkCreateDevice(gpu->physical_device, &gpu->device_info, nullptr, &gpu->device);
    if (result == VK_ERROR_FEATURE_NOT_PRESENT)
        return "a feature";
    check_result(result, "vkCreateDevice");
    vkGetDeviceQueue(gpu->device, gpu->queue_family, 0, &gpu->queue);
    return nullptr;
}

const char *gpu_open(gpu_context *gpu, const gpu_desc *desc)
{
    *gpu = (gpu_context){.desc = *desc, .queue_guard = monitor_create()};
    const char *missing = create_instance(gpu);
    if (!missing) {
        if (desc->create_surface)
            gpu->surface = desc->create_surface(desc->user, gpu->instance);
        choose_device(gpu);
        missing = create_device(gpu);
    }
    if (missing)
        gpu_close(gpu);
    return missing;
}

void gpu_open_or_die(gpu_context *gpu, const gpu_desc *desc)
{
    const char *missing = gpu_open(gpu, desc);
    if (missing)
        die("the Vulkan device does not support %s", missing);
    printf("device: %s%s\n", gpu->properties.deviceName, gpu->messenger ? ", under validation" : "");
}

void gpu_close(gpu_context *gpu)
{
    if (gpu->device)
        vkDestroyDevice(gpu->device, nullptr);
    if (gpu->surface)
        vkDestroySurfaceKHR(gpu->instance, gpu->surface, nullptr);
    if (gpu->messenger)
        vkDestroyDebugUtilsMessengerEXT(gpu->instance, gpu->messenger, nullptr);
    if (gpu->instance)
        vkDestroyInstance(gpu->instance, nullptr);
    monitor_destroy(gpu->queue_guard);
    *gpu = (gpu_context){};
}

bool gpu_has_extension(const gpu_context *gpu, const char *name)
{
    for (uint32_t i = 0; i < gpu->device_info.enabledExtensionCount; i++)
        if (strcmp(gpu->enabled_extensions[i], name) == 0)
            return true;
    return false;
}

void gpu_fill_pool_desc(const gpu_context *gpu, vkpool_desc *desc)
{
    desc->instance = gpu->instance;
    desc->physical_device = gpu->physical_device;
    desc->device = gpu->device;
    desc->api_version = gpu->api_version;
    desc->device_info = &gpu->device_info;
    if (!desc->get_instance_proc_addr)
        desc->get_instance_proc_addr = vkGetInstanceProcAddr;
    if (gpu->messenger)
        desc->enabled |= VKPOOL_ENABLED_DEBUG_UTILS;
}
