/* The physical device's properties, heaps and budgets, from the layout. */
#include "sim_calls.h"

#include <string.h>

VKAPI_ATTR void VKAPI_CALL sim_vkGetPhysicalDeviceProperties(VkPhysicalDevice physical,
                                                             VkPhysicalDeviceProperties *out)
{
    const sim_device *sim = SIM_DEVICE(physical);
    const sim_limits *limits = &sim->layout.limits;
    *out = (VkPhysicalDeviceProperties){
        .apiVersion = sim->desc.physical_api_version,
        .deviceType = sim->layout.device_type,
        .limits = {.maxImageDimension1D = 16384,
                   .maxImageDimension2D = 16384,
                   .maxImageDimension3D = 2048,
                   .maxImageDimensionCube = 16384,
                   .maxImageArrayLayers = 2048,
                   .maxTexelBufferElements = 1u << 27,
                   .maxUniformBufferRange = 1u << 16,
                   .maxStorageBufferRange = 1u << 30,
                   .maxMemoryAllocationCount = limits->max_allocation_count,
                   .bufferImageGranularity = limits->granularity,
                   .sparseAddressSpaceSize = sim->available_features & SIM_SPARSE ? UINT64_C(1) << 40 : 0,
                   .minMemoryMapAlignment = (size_t)limits->map_alignment,
                   .minTexelBufferOffsetAlignment = limits->texel_alignment,
                   .minUniformBufferOffsetAlignment = limits->uniform_alignment,
                   .minStorageBufferOffsetAlignment = limits->storage_alignment,
                   .optimalBufferCopyOffsetAlignment = 1,
                   .optimalBufferCopyRowPitchAlignment = 1,
                   .nonCoherentAtomSize = limits->atom_bytes},
    };
    memcpy(out->deviceName, sim->layout.name, sizeof out->deviceName - 1);
}

/* Returns the struct of `type` in `chain`, or nullptr. Chaining an unsupported struct is a violation. */
static void *find_supported_struct(sim_device *sim, void *chain, VkStructureType type, bool is_supported)
{
    void *found = sim_chain_find(chain, type);
    if (found && !is_supported)
        sim_report_violation(sim, SIM_CHECK_NOT_ENABLED,
                             "struct type %d is chained, which the device does not support", (int)type);
    return is_supported ? found : nullptr;
}

static void fill_size_limits(sim_device *sim, void *chain)
{
    const sim_limits *limits = &sim->layout.limits;
    uint32_t version = sim->handles.api_version;
    VkPhysicalDeviceMaintenance3Properties *maintenance3 =
        find_supported_struct(sim, chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES,
                              sim->available_features & SIM_MAINTENANCE3);
    VkPhysicalDeviceMaintenance4Properties *maintenance4 =
        find_supported_struct(sim, chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES,
                              (sim->available_features & SIM_MAINTENANCE4) || version >= VK_API_VERSION_1_3);
    VkPhysicalDeviceVulkan11Properties *v11 = find_supported_struct(
        sim, chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, version >= VK_API_VERSION_1_2);
    VkPhysicalDeviceVulkan13Properties *v13 = find_supported_struct(
        sim, chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES, version >= VK_API_VERSION_1_3);
    if (maintenance3)
        maintenance3->maxMemoryAllocationSize = limits->max_allocation_bytes;
    if (v11)
        v11->maxMemoryAllocationSize = limits->max_allocation_bytes;
    if (maintenance4)
        maintenance4->maxBufferSize = limits->max_buffer_bytes;
    if (v13)
        v13->maxBufferSize = limits->max_buffer_bytes;
}

static void fill_alignments(sim_device *sim, void *chain)
{
    const sim_limits *limits = &sim->layout.limits;
    VkPhysicalDeviceRayTracingPipelinePropertiesKHR *tracing = find_supported_struct(
        sim, chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_PROPERTIES_KHR,
        sim->available_features & SIM_RAY_TRACING);
    VkPhysicalDeviceAccelerationStructurePropertiesKHR *structures = find_supported_struct(
        sim, chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_PROPERTIES_KHR,
        sim->available_features & SIM_RAY_TRACING);
    VkPhysicalDeviceDescriptorBufferPropertiesEXT *descriptors =
        find_supported_struct(sim, chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DESCRIPTOR_BUFFER_PROPERTIES_EXT,
                              sim->available_features & SIM_DESCRIPTOR_BUFFER);
    VkPhysicalDeviceExternalMemoryHostPropertiesEXT *host = find_supported_struct(
        sim, chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT,
        sim->available_features & SIM_EXTERNAL_HOST);
    sim_descriptor_heap_properties *heaps = find_supported_struct(
        sim, chain, SIM_STYPE_DESCRIPTOR_HEAP_PROPERTIES, sim->available_features & SIM_DESCRIPTOR_HEAP);
    if (heaps) {
        heaps->samplerHeapAlignment = SIM_SAMPLER_HEAP_ALIGNMENT;
        heaps->resourceHeapAlignment = SIM_RESOURCE_HEAP_ALIGNMENT;
        heaps->maxSamplerHeapSize = heaps->maxResourceHeapSize = limits->max_buffer_bytes;
    }
    if (tracing) {
        tracing->shaderGroupBaseAlignment = (uint32_t)limits->shader_group_alignment;
        tracing->shaderGroupHandleSize = tracing->shaderGroupHandleAlignment = 32;
    }
    if (structures)
        structures->minAccelerationStructureScratchOffsetAlignment = (uint32_t)limits->scratch_alignment;
    if (descriptors)
        descriptors->descriptorBufferOffsetAlignment = limits->descriptor_buffer_alignment;
    if (host)
        host->minImportedHostPointerAlignment = limits->host_pointer_alignment;
}

VKAPI_ATTR void VKAPI_CALL sim_vkGetPhysicalDeviceProperties2(VkPhysicalDevice physical,
                                                              VkPhysicalDeviceProperties2 *out)
{
    sim_device *sim = SIM_DEVICE(physical);
    sim_validate_version(sim, "vkGetPhysicalDeviceProperties2", VK_API_VERSION_1_1, SIM_PROPERTIES2);
    sim_vkGetPhysicalDeviceProperties(physical, &out->properties);
    sim_lock(sim, "vkGetPhysicalDeviceProperties2");
    fill_size_limits(sim, out->pNext);
    fill_alignments(sim, out->pNext);
    sim_unlock(sim);
}

VKAPI_ATTR void VKAPI_CALL sim_vkGetPhysicalDeviceMemoryProperties(VkPhysicalDevice physical,
                                                                   VkPhysicalDeviceMemoryProperties *out)
{
    const sim_layout *layout = &SIM_DEVICE(physical)->layout;
    *out = (VkPhysicalDeviceMemoryProperties){.memoryTypeCount = layout->type_count,
                                              .memoryHeapCount = layout->heap_count};
    for (uint32_t i = 0; i < layout->type_count; i++)
        out->memoryTypes[i] = (VkMemoryType){layout->types[i].flags, layout->types[i].heap};
    memcpy(out->memoryHeaps, layout->heaps, layout->heap_count * sizeof layout->heaps[0]);
}

VKAPI_ATTR void VKAPI_CALL sim_vkGetPhysicalDeviceMemoryProperties2(VkPhysicalDevice physical,
                                                                    VkPhysicalDeviceMemoryProperties2 *out)
{
    sim_device *sim = SIM_DEVICE(physical);
    sim_validate_version(sim, "vkGetPhysicalDeviceMemoryProperties2", VK_API_VERSION_1_1, SIM_PROPERTIES2);
    sim_vkGetPhysicalDeviceMemoryProperties(physical, &out->memoryProperties);
    sim_lock(sim, "vkGetPhysicalDeviceMemoryProperties2");
    VkPhysicalDeviceMemoryBudgetPropertiesEXT *budget =
        find_supported_struct(sim, out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT,
                              sim->available_features & SIM_MEMORY_BUDGET);
    if (budget) {
        sim->counters.budget_calls++;
        sim_add_cost(sim, (sim_call_cost){.ns_per_call = sim->layout.costs.budget_query_ns}, 0);
        for (uint32_t heap = 0; heap < VK_MAX_MEMORY_HEAPS; heap++) {
            budget->heapBudget[heap] = sim->budgets[heap];
            budget->heapUsage[heap] =
                sim_saturating_add(sim->counters.heaps[heap].held_bytes, sim->other_bytes[heap]);
        }
    }
    sim_unlock(sim);
}

VkQueueFlags sim_get_queue_flags(uint32_t family)
{
    static const VkQueueFlags flags[SIM_FAMILY_COUNT] = {
        [SIM_FAMILY_GRAPHICS] = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT |
                                VK_QUEUE_SPARSE_BINDING_BIT,
        [SIM_FAMILY_COMPUTE] = VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT,
        [SIM_FAMILY_TRANSFER] = VK_QUEUE_TRANSFER_BIT,
    };
    return flags[family];
}

VKAPI_ATTR void VKAPI_CALL sim_vkGetPhysicalDeviceQueueFamilyProperties(
    [[maybe_unused]] VkPhysicalDevice physical, uint32_t *count, VkQueueFamilyProperties *out)
{
    if (!out || *count > SIM_FAMILY_COUNT)
        *count = SIM_FAMILY_COUNT;
    for (uint32_t family = 0; out && family < *count; family++)
        out[family] = (VkQueueFamilyProperties){.queueFlags = sim_get_queue_flags(family),
                                                .queueCount = SIM_QUEUES_PER_FAMILY,
                                                .minImageTransferGranularity = {1, 1, 1}};
}
