/* A device's dispatch table, enabled features and limits. A vkpool_device is immutable after initialization,
 * so it needs no lock. Only src/device depends on Vulkan versions and extensions. */
#ifndef VKPOOL_DEVICE_DEVICE_H
#define VKPOOL_DEVICE_DEVICE_H

#include "base/log.h"
#include "base/math.h"
#include "device/chain.h"
#include "device/vulkan_compat.h"
#include "vkpool/options.h"

/* No size or alignment may exceed this, so that a sum of a few cannot overflow. */
constexpr VkDeviceSize VKPOOL_MAX_BYTES = UINT64_C(1) << 60;

/* X(name, Vulkan version in which it is core or 0, name suffix before that version, required
 * vkpool_enabled_bits) */
#define VKPOOL_DEVICE_FUNCTIONS(X)                                                       \
    X(AllocateMemory, VK_API_VERSION_1_0, "", 0)                                         \
    X(FreeMemory, VK_API_VERSION_1_0, "", 0)                                             \
    X(MapMemory, VK_API_VERSION_1_0, "", 0)                                              \
    X(UnmapMemory, VK_API_VERSION_1_0, "", 0)                                            \
    X(FlushMappedMemoryRanges, VK_API_VERSION_1_0, "", 0)                                \
    X(InvalidateMappedMemoryRanges, VK_API_VERSION_1_0, "", 0)                           \
    X(CreateBuffer, VK_API_VERSION_1_0, "", 0)                                           \
    X(DestroyBuffer, VK_API_VERSION_1_0, "", 0)                                          \
    X(CreateImage, VK_API_VERSION_1_0, "", 0)                                            \
    X(DestroyImage, VK_API_VERSION_1_0, "", 0)                                           \
    X(GetBufferMemoryRequirements, VK_API_VERSION_1_0, "", 0)                            \
    X(GetImageMemoryRequirements, VK_API_VERSION_1_0, "", 0)                             \
    X(GetImageSparseMemoryRequirements, VK_API_VERSION_1_0, "", 0)                       \
    X(BindBufferMemory, VK_API_VERSION_1_0, "", 0)                                       \
    X(BindImageMemory, VK_API_VERSION_1_0, "", 0)                                        \
    X(CmdCopyBuffer, VK_API_VERSION_1_0, "", 0)                                          \
    X(CmdCopyImage, VK_API_VERSION_1_0, "", 0)                                           \
    X(CmdCopyBufferToImage, VK_API_VERSION_1_0, "", 0)                                   \
    X(CmdCopyImageToBuffer, VK_API_VERSION_1_0, "", 0)                                   \
    X(CmdPipelineBarrier, VK_API_VERSION_1_0, "", 0)                                     \
    X(GetBufferMemoryRequirements2, VK_API_VERSION_1_1, "KHR", VKPOOL_ENABLED_DEDICATED) \
    X(GetImageMemoryRequirements2, VK_API_VERSION_1_1, "KHR", VKPOOL_ENABLED_DEDICATED)  \
    X(BindBufferMemory2, VK_API_VERSION_1_1, "KHR", VKPOOL_ENABLED_BIND2)                \
    X(BindImageMemory2, VK_API_VERSION_1_1, "KHR", VKPOOL_ENABLED_BIND2)                 \
    X(GetBufferDeviceAddress, VK_API_VERSION_1_2, "KHR", VKPOOL_ENABLED_DEVICE_ADDRESS)  \
    X(SetDeviceMemoryPriorityEXT, 0, "", VKPOOL_ENABLED_PAGEABLE)                        \
    X(GetMemoryFdKHR, 0, "", VKPOOL_ENABLED_EXTERNAL_FD)                                 \
    X(GetMemoryFdPropertiesKHR, 0, "", VKPOOL_ENABLED_EXTERNAL_FD)                       \
    X(GetMemoryHostPointerPropertiesEXT, 0, "", VKPOOL_ENABLED_EXTERNAL_HOST)            \
    X(SetDebugUtilsObjectNameEXT, 0, "", VKPOOL_ENABLED_DEBUG_UTILS)

/* A function is nullptr unless its required features are enabled. */
typedef struct vkpool_functions {
#define VKPOOL_MEMBER(name, version, suffix, required_features) PFN_vk##name name;
    VKPOOL_DEVICE_FUNCTIONS(VKPOOL_MEMBER)
#undef VKPOOL_MEMBER
    PFN_vkGetPhysicalDeviceMemoryProperties2 GetPhysicalDeviceMemoryProperties2;
    /* These two are nullptr if the driver does not provide them. */
    PFN_vkGetPhysicalDeviceQueueFamilyProperties GetPhysicalDeviceQueueFamilyProperties;
    PFN_vkGetSemaphoreCounterValue GetSemaphoreCounterValue;
} vkpool_functions;

typedef struct vkpool_device {
    VkDevice handle;
    VkPhysicalDevice physical;
    const VkAllocationCallbacks *callbacks; /* nullptr, or &callbacks_copy */
    uint32_t version;                       /* the lower of the application's and the device's */
    uint32_t enabled;                       /* vkpool_enabled_bits */
    /* The memory types that VkMemoryRequirements applies to: all but those in tile memory. */
    uint32_t bindable_type_bits;
    bool has_separate_depth_stencil_layouts; /* false if it is unknown */
    vkpool_functions vk;
    VkDeviceSize max_allocation_bytes, max_buffer_bytes;
    /* Each is 0 unless its feature is enabled. */
    VkDeviceSize binding_table_alignment, scratch_alignment, descriptor_buffer_alignment,
        descriptor_heap_alignment, host_pointer_alignment;
    VkPhysicalDeviceLimits limits;
    VkPhysicalDeviceMemoryProperties
        memory; /* in a device group, multi-instance types are not host-visible */
    VkPhysicalDeviceType type;
    char name[VK_MAX_PHYSICAL_DEVICE_NAME_SIZE];
    VkAllocationCallbacks callbacks_copy;
} vkpool_device;

/* Initializes the fields that need no VkDevice: version, limits and memory properties. `device` must be
 * zeroed. An invalid `desc` is reported through `call`. */
VKPOOL_COLD VkResult vkpool_device_init_physical(vkpool_device *device, const vkpool_desc *desc,
                                                 const vkpool_call *call);
/* Initializes every field. `device` must be zeroed. After copying a vkpool_device whose `callbacks` is set,
 * point it at the callbacks_copy of the copy. */
VKPOOL_COLD VkResult vkpool_device_init(vkpool_device *device, const vkpool_desc *desc,
                                        const vkpool_call *call);

/* Returns an instance function that is core in Vulkan 1.1, or nullptr. `khr_name` ends in "KHR", which is
 * removed if device->version is at least 1.1. */
VKPOOL_COLD PFN_vkVoidFunction vkpool_load_instance_function(const vkpool_device *device,
                                                             const vkpool_desc *desc, const char *khr_name);

/* Returns a host allocator that forwards to `callbacks`, which must outlive it, or to malloc for nullptr. */
VKPOOL_COLD vkpool_host_allocator vkpool_host_from_callbacks(const VkAllocationCallbacks *callbacks);

/* Returns false if VK_EXT_memory_budget is unavailable. */
bool vkpool_device_query_budget(const vkpool_device *device, VkPhysicalDeviceMemoryBudgetPropertiesEXT *out);

/* Sets the name of a Vulkan object if VK_EXT_debug_utils is enabled. `name` may be nullptr. */
void vkpool_device_name_object(const vkpool_device *device, VkObjectType type, uint64_t handle,
                               const char *name);

#endif
