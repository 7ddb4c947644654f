/* The Vulkan set-up that the samples and the tests share: an instance, a device and one queue. */
#ifndef COMMON_GPU_H
#define COMMON_GPU_H

#include "fail.h"
#include "thread.h"

#include <vkpool/vkpool.h>

constexpr uint32_t GPU_MAX_EXTENSIONS = 16;

/* Extension lists end at the first nullptr. */
typedef struct gpu_desc {
    uint32_t api_version; /* 0 is the newest that the loader, the device and the headers all support */
    const char *instance_extensions[GPU_MAX_EXTENSIONS];
    const char *extensions[GPU_MAX_EXTENSIONS];
    const char *optional_extensions[GPU_MAX_EXTENSIONS];
    VkPhysicalDeviceFeatures features;
    VkPhysicalDeviceFeatures optional_features;
    const void *features_next; /* chained to VkDeviceCreateInfo; must last as long as `device_info` is used */

    /* If set, VK_LAYER_KHRONOS_validation runs with its synchronization and thread checks, and this is
     * called for each warning and error, on any thread. A missing layer is fatal. */
    void (*on_validation)(void *user, const char *id, const char *message);
    /* If set, the queue can present to the surface that it returns. */
    VkSurfaceKHR (*create_surface)(void *user, VkInstance instance);
    void *user;
} gpu_desc;

/* It contains pointers to its own members, so it must not be copied. */
typedef struct gpu_context {
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;
    VkQueue queue; /* graphics, compute and transfer */
    uint32_t queue_family;
    monitor *queue_guard; /* the lock for `queue` */
    VkSurfaceKHR surface;
    uint32_t api_version;
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceFeatures features; /* those enabled */
    VkDeviceCreateInfo device_info;

    gpu_desc desc;
    VkDebugUtilsMessengerEXT messenger;
    VkDeviceQueueCreateInfo queue_info;
    const char *enabled_extensions[(2 * GPU_MAX_EXTENSIONS) + 1];
} gpu_context;

/* Selects a hardware GPU if there is one, else a CPU driver such as lavapipe. Having no device is fatal.
 * Returns nullptr on success. Otherwise returns the name of the unsupported part of `desc`, and leaves
 * nothing to close. */
const char *gpu_open(gpu_context *gpu, const gpu_desc *desc);
/* As gpu_open, but prints the device's name, and exits on failure. */
void gpu_open_or_die(gpu_context *gpu, const gpu_desc *desc);
void gpu_close(gpu_context *gpu);

bool gpu_has_extension(const gpu_context *gpu, const char *name); /* enabled on the device */

/* Fills in the fields of `desc` that describe the device. */
void gpu_fill_pool_desc(const gpu_context *gpu, vkpool_desc *desc);

#endif
