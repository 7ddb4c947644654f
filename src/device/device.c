/* Loads a device's functions and reads its limits. */
#include "device/device.h"

#include "device/features.h"

#include <string.h>

constexpr uint32_t ENABLED_ALL = VKPOOL_ENABLED_DEVICE_GROUP * 2U - 1;

static void *callbacks_allocate(void *user, size_t bytes, size_t alignment)
{
    const VkAllocationCallbacks *callbacks = user;
    return callbacks->pfnAllocation(callbacks->pUserData, bytes, alignment,
                                    VK_SYSTEM_ALLOCATION_SCOPE_OBJECT);
}

static void callbacks_release(void *user, void *memory)
{
    const VkAllocationCallbacks *callbacks = user;
    callbacks->pfnFree(callbacks->pUserData, memory);
}

vkpool_host_allocator vkpool_host_from_callbacks(const VkAllocationCallbacks *callbacks)
{
    if (!callbacks)
        return (vkpool_host_allocator){};
    return (vkpool_host_allocator){callbacks_allocate, callbacks_release, (void *)callbacks};
}

PFN_vkVoidFunction vkpool_load_instance_function(const vkpool_device *device, const vkpool_desc *desc,
                                                 const char *khr_name)
{
    char name[64];
    size_t length = strlen(khr_name);
    assert(length > strlen("KHR") && length < sizeof name);
    memcpy(name, khr_name, length + 1);
    if (device->version >= VK_API_VERSION_1_1)
        name[length - strlen("KHR")] = '\0';
    return desc->get_instance_proc_addr(desc->instance, name);
}

static uint32_t device_get_application_version(const vkpool_desc *desc)
{
    if (desc->api_version)
        return desc->api_version;
    return desc->device_info ? vkpool_get_implied_version(desc->device_info) : VK_API_VERSION_1_0;
}

/* Rejects a pool whose enabled `features` need `function`, which the Vulkan version in use does not provide.
 */
static VkResult device_reject_version(const vkpool_device *device, const vkpool_desc *desc,
                                      const vkpool_call *call, uint32_t features, const char *function)
{
    return VKPOOL_REJECT(call,
                         "desc.enabled or desc.device_info enables 0x%" PRIx32
                         ", but the device does not provide %s in Vulkan %" PRIu32 ".%" PRIu32
                         "; set desc.api_version (0x%" PRIx32 ") as in VkApplicationInfo",
                         features, function, VK_API_VERSION_MAJOR(device->version),
                         VK_API_VERSION_MINOR(device->version), desc->api_version);
}

VkResult vkpool_device_init_physical(vkpool_device *device, const vkpool_desc *desc, const vkpool_call *call)
{
    const VkAllocationCallbacks *callbacks = desc->host_allocator;
    if (!desc->instance || !desc->physical_device)
        return VKPOOL_REJECT(call, "desc.%s is NULL", desc->instance ? "physical_device" : "instance");
    if (!desc->get_instance_proc_addr)
        return VKPOOL_REJECT(call, "desc.get_instance_proc_addr is NULL");
    if (callbacks && (!callbacks->pfnAllocation || !callbacks->pfnFree))
        return VKPOOL_REJECT(call, "desc.host_allocator->%s is NULL",
                             callbacks->pfnAllocation ? "pfnFree" : "pfnAllocation");
    if (desc->api_version && desc->api_version < VK_API_VERSION_1_0)
        return VKPOOL_REJECT(call, "desc.api_version (%" PRIu32 ") is not a valid VK_API_VERSION_ value",
                             desc->api_version);

    PFN_vkGetPhysicalDeviceProperties get_properties =
        (PFN_vkGetPhysicalDeviceProperties)desc->get_instance_proc_addr(desc->instance,
                                                                        "vkGetPhysicalDeviceProperties");
    PFN_vkGetPhysicalDeviceMemoryProperties get_memory_properties =
        (PFN_vkGetPhysicalDeviceMemoryProperties)desc->get_instance_proc_addr(
            desc->instance, "vkGetPhysicalDeviceMemoryProperties");
    if (!get_properties || !get_memory_properties)
        return VKPOOL_REJECT(call, "desc.get_instance_proc_addr cannot load %s for desc.instance",
                             get_properties ? "vkGetPhysicalDeviceMemoryProperties"
                                            : "vkGetPhysicalDeviceProperties");

    VkPhysicalDeviceProperties properties;
    get_properties(desc->physical_device, &properties);
    get_memory_properties(desc->physical_device, &device->memory);
    device->physical = desc->physical_device;
    device->version = (uint32_t)vkpool_min(device_get_application_version(desc), properties.apiVersion);
    device->limits = properties.limits;
    device->type = properties.deviceType;
    memcpy(device->name, properties.deviceName, sizeof device->name);
    if (callbacks) {
        device->callbacks_copy = *callbacks;
        device->callbacks = &device->callbacks_copy;
    }
    return VK_SUCCESS;
}

static void device_load_optional_functions(vkpool_device *device, const vkpool_desc *desc,
                                           PFN_vkGetDeviceProcAddr get_device_proc_addr)
{
    PFN_vkVoidFunction get_value = get_device_proc_addr(device->handle, "vkGetSemaphoreCounterValueKHR");
    if (!get_value && device->version >= VK_API_VERSION_1_2)
        get_value = get_device_proc_addr(device->handle, "vkGetSemaphoreCounterValue");
    device->vk.GetSemaphoreCounterValue = (PFN_vkGetSemaphoreCounterValue)get_value;
    device->vk.GetPhysicalDeviceQueueFamilyProperties =
        (PFN_vkGetPhysicalDeviceQueueFamilyProperties)desc->get_instance_proc_addr(
            desc->instance, "vkGetPhysicalDeviceQueueFamilyProperties");
}

static VkResult device_load_functions(vkpool_device *device, const vkpool_desc *desc, const vkpool_call *call)
{
    static const struct {
        char name[36], suffix[4];
        uint32_t version, required_features, offset;
    } functions[] = {
#define VKPOOL_ROW(name, version, suffix, required_features) \
    {"vk" #name, suffix, version, required_features, offsetof(vkpool_functions, name)},
        VKPOOL_DEVICE_FUNCTIONS(VKPOOL_ROW)
#undef VKPOOL_ROW
    };
    PFN_vkGetDeviceProcAddr get_device_proc_addr =
        (PFN_vkGetDeviceProcAddr)desc->get_instance_proc_addr(desc->instance, "vkGetDeviceProcAddr");
    for (size_t i = 0; get_device_proc_addr && i < VKPOOL_COUNT_OF(functions); i++) {
        uint32_t required_features = functions[i].required_features;
        if (required_features & ~device->enabled)
            continue;
        char name[sizeof functions[i].name + sizeof functions[i].suffix];
        memcpy(name, functions[i].name, sizeof functions[i].name);
        if (device->version < functions[i].version)
            memcpy(name + strlen(name), functions[i].suffix, sizeof functions[i].suffix);
        PFN_vkVoidFunction function = required_features == VKPOOL_ENABLED_DEBUG_UTILS
                                          ? desc->get_instance_proc_addr(desc->instance, name)
                                          : get_device_proc_addr(device->handle, name);
        /* The 1.1 features that only the version implies have a fallback. */
        uint32_t declared_features = desc->enabled | VKPOOL_ENABLED_DEVICE_ADDRESS;
        if (!function && functions[i].version && required_features & declared_features)
            return device_reject_version(device, desc, call, required_features, name);
        if (!function && required_features & desc->enabled)
            return VKPOOL_REJECT(call,
                                 "desc.enabled (0x%" PRIx32 ") includes 0x%" PRIx32
                                 ", but the device does not provide %s",
                                 desc->enabled, required_features, name);
        if (!function)
            device->enabled &= ~required_features;
        memcpy((char *)&device->vk + functions[i].offset, &function, sizeof function);
    }
    if (!get_device_proc_addr || !device->vk.AllocateMemory)
        return VKPOOL_REJECT(call,
                             "desc.get_instance_proc_addr cannot load vkAllocateMemory for desc.device");
    device_load_optional_functions(device, desc, get_device_proc_addr);
    if (!(device->enabled & VKPOOL_ENABLED_BUDGET))
        return VK_SUCCESS;
    device->vk.GetPhysicalDeviceMemoryProperties2 =
        (PFN_vkGetPhysicalDeviceMemoryProperties2)vkpool_load_instance_function(
            device, desc, "vkGetPhysicalDeviceMemoryProperties2KHR");
    if (!device->vk.GetPhysicalDeviceMemoryProperties2)
        return device_reject_version(device, desc, call, VKPOOL_ENABLED_BUDGET,
                                     "vkGetPhysicalDeviceMemoryProperties2");
    return VK_SUCCESS;
}

static VkResult device_read_limits(vkpool_device *device, const vkpool_desc *desc, const vkpool_call *call)
{
    VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    uint32_t queried_features = 0;
    /* Declares `variable`, and chains it from `core_version` on, or if `feature` is enabled. */
#define VKPOOL_CHAIN_PROPERTIES(type, variable, structure_type, core_version, feature) \
    type variable = {.sType = (structure_type), .pNext = properties.pNext};            \
    if (device->version >= (core_version) || device->enabled & (feature))              \
        properties.pNext = &(variable);                                                \
    queried_features |= device->enabled & (feature)
    VKPOOL_CHAIN_PROPERTIES(VkPhysicalDeviceMaintenance3Properties, maintenance3,
                            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES, VK_API_VERSION_1_1,
                            0);
    VKPOOL_CHAIN_PROPERTIES(VkPhysicalDeviceMaintenance4Properties, maintenance4,
                            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES, VK_API_VERSION_1_3,
                            VKPOOL_ENABLED_MAINTENANCE4);
    VKPOOL_CHAIN_PROPERTIES(VkPhysicalDeviceRayTracingPipelinePropertiesKHR, ray_tracing,
                            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_PROPERTIES_KHR, UINT32_MAX,
                            VKPOOL_ENABLED_RAY_TRACING);
    VKPOOL_CHAIN_PROPERTIES(VkPhysicalDeviceAccelerationStructurePropertiesKHR, acceleration,
                            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_PROPERTIES_KHR,
                            UINT32_MAX, VKPOOL_ENABLED_ACCELERATION);
    VKPOOL_CHAIN_PROPERTIES(VkPhysicalDeviceExternalMemoryHostPropertiesEXT, external_host,
                            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT, UINT32_MAX,
                            VKPOOL_ENABLED_EXTERNAL_HOST);
    VKPOOL_CHAIN_PROPERTIES(vkpool_descriptor_buffer_properties, descriptor_buffer,
                            VKPOOL_STRUCTURE_TYPE_DESCRIPTOR_BUFFER_PROPERTIES, UINT32_MAX,
                            VKPOOL_ENABLED_DESCRIPTOR_BUFFER);
    VKPOOL_CHAIN_PROPERTIES(vkpool_descriptor_heap_properties, descriptor_heap,
                            VKPOOL_STRUCTURE_TYPE_DESCRIPTOR_HEAP_PROPERTIES, UINT32_MAX,
                            VKPOOL_ENABLED_DESCRIPTOR_HEAP);
#undef VKPOOL_CHAIN_PROPERTIES
    PFN_vkGetPhysicalDeviceProperties2 get_properties =
        (PFN_vkGetPhysicalDeviceProperties2)vkpool_load_instance_function(
            device, desc, "vkGetPhysicalDeviceProperties2KHR");
    if (!get_properties && queried_features)
        return device_reject_version(device, desc, call, queried_features, "vkGetPhysicalDeviceProperties2");
    if (get_properties && properties.pNext)
        get_properties(device->physical, &properties);

    device->max_allocation_bytes =
        maintenance3.maxMemoryAllocationSize ? maintenance3.maxMemoryAllocationSize : UINT64_MAX;
    device->max_buffer_bytes =
        vkpool_min(maintenance4.maxBufferSize ? maintenance4.maxBufferSize : UINT64_MAX, VKPOOL_MAX_BYTES);
    device->binding_table_alignment = ray_tracing.shaderGroupBaseAlignment;
    device->scratch_alignment = acceleration.minAccelerationStructureScratchOffsetAlignment;
    device->host_pointer_alignment = external_host.minImportedHostPointerAlignment;
    device->descriptor_buffer_alignment = descriptor_buffer.descriptorBufferOffsetAlignment;
    device->descriptor_heap_alignment =
        vkpool_max(descriptor_heap.resourceHeapAlignment, descriptor_heap.samplerHeapAlignment);
    return VK_SUCCESS;
}

/* Applies the heap flags that restrict how a memory type can be used. */
static void device_restrict_memory_types(vkpool_device *device)
{
    device->bindable_type_bits = UINT32_MAX;
    for (uint32_t i = 0; i < device->memory.memoryTypeCount; i++) {
        VkMemoryType *type = &device->memory.memoryTypes[i];
        VkMemoryHeapFlags heap_flags = device->memory.memoryHeaps[type->heapIndex].flags;
        if (heap_flags & VKPOOL_MEMORY_HEAP_TILE_MEMORY) /* VUID-vkBindBufferMemory-memory-10742 */
            device->bindable_type_bits &= ~(1U << i);
        /* VUID-vkMapMemory-memory-00683. Drivers also set the heap flag for a single physical device. */
        if (heap_flags & VK_MEMORY_HEAP_MULTI_INSTANCE_BIT && device->enabled & VKPOOL_ENABLED_DEVICE_GROUP)
            type->propertyFlags &= ~(VkMemoryPropertyFlags)(VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                                            VK_MEMORY_PROPERTY_HOST_COHERENT_BIT |
                                                            VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
    }
}

VkResult vkpool_device_init(vkpool_device *device, const vkpool_desc *desc, const vkpool_call *call)
{
    VkResult result = vkpool_device_init_physical(device, desc, call);
    if (result != VK_SUCCESS)
        return result;
    if (!desc->device)
        return VKPOOL_REJECT(call, "desc.device is NULL");
    if (desc->enabled & ~ENABLED_ALL)
        return VKPOOL_REJECT(call, "desc.enabled (0x%" PRIx32 ") contains unknown bits (0x%" PRIx32 ")",
                             desc->enabled, desc->enabled & ~ENABLED_ALL);

    device->handle = desc->device;
    device->enabled =
        desc->enabled | (desc->device_info ? vkpool_get_enabled_features(desc->device_info) : 0);
    if (device->version >= VK_API_VERSION_1_1)
        device->enabled |= VKPOOL_ENABLED_DEDICATED | VKPOOL_ENABLED_BIND2;
    device->has_separate_depth_stencil_layouts =
        desc->device_info && vkpool_enables_separate_depth_stencil_layouts(desc->device_info);
    device_restrict_memory_types(device);
    result = device_read_limits(device, desc, call);
    return result == VK_SUCCESS ? device_load_functions(device, desc, call) : result;
}

bool vkpool_device_query_budget(const vkpool_device *device, VkPhysicalDeviceMemoryBudgetPropertiesEXT *out)
{
    if (!device->vk.GetPhysicalDeviceMemoryProperties2)
        return false;
    *out = (VkPhysicalDeviceMemoryBudgetPropertiesEXT){
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 properties = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, .pNext = out};
    device->vk.GetPhysicalDeviceMemoryProperties2(device->physical, &properties);
    return true;
}

void vkpool_device_name_object(const vkpool_device *device, VkObjectType type, uint64_t handle,
                               const char *name)
{
    VkDebugUtilsObjectNameInfoEXT info = {.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
                                          .objectType = type,
                                          .objectHandle = handle,
                                          .pObjectName = name ? name : ""};
    if (device->vk.SetDebugUtilsObjectNameEXT && handle) /* a failure to set a name is ignored */
        (void)device->vk.SetDebugUtilsObjectNameEXT(device->handle, &info);
}
