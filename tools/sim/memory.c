/* Allocating and freeing memory objects: limits, special types, dedicated memory, and counters. */
#include "sim_calls.h"

/* At least any resource's alignment, so a device address is as aligned as its offset. */
constexpr uint64_t ADDRESS_ALIGNMENT = UINT64_C(1) << 21;

static void validate_memory_type(sim_device *sim, uint32_t index)
{
    const sim_type *type = &sim->layout.types[index];
    const char *subject = nullptr;
    if ((type->flags & VK_MEMORY_PROPERTY_PROTECTED_BIT) && !(sim->enabled_features & SIM_PROTECTED))
        subject = "protected";
    else if ((type->flags & VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD) &&
             !(sim->enabled_features & SIM_AMD_COHERENT))
        subject = "AMD device-coherent";
    else if ((sim->layout.heaps[type->heap].flags & SIM_HEAP_TILE_MEMORY) &&
             !(sim->enabled_features & SIM_TILE_MEMORY))
        subject = "tile";
    if (subject)
        sim_report_violation(sim, SIM_CHECK_SPECIAL_TYPE,
                             "type %" PRIu32 " is %s memory, whose feature is not enabled", index, subject);
}

/* Returns an error where a real driver must or may fail. */
static VkResult validate_limits(sim_device *sim, uint64_t size, uint32_t heap)
{
    const sim_limits *limits = &sim->layout.limits;
    uint64_t heap_size = sim->layout.heaps[heap].size;
    if (!SIM_REQUIRE(sim, size, SIM_CHECK_ARGUMENT, "allocationSize is 0") ||
        !SIM_REQUIRE(sim, size <= heap_size, SIM_CHECK_HEAP_SIZE,
                     "allocationSize %" PRIu64 " exceeds the %" PRIu64 " bytes of heap %" PRIu32, size,
                     heap_size, heap) ||
        !SIM_REQUIRE(sim, size <= limits->max_allocation_bytes, SIM_CHECK_SIZE_LIMIT,
                     "allocationSize %" PRIu64 " exceeds maxMemoryAllocationSize", size))
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    if (!SIM_REQUIRE(sim, sim->counters.total.live_memories < limits->max_allocation_count,
                     SIM_CHECK_COUNT_LIMIT, "maxMemoryAllocationCount (%" PRIu32 ") is exhausted",
                     limits->max_allocation_count))
        return VK_ERROR_TOO_MANY_OBJECTS;
    bool is_within_limit = sim_range_fits(sim->counters.heaps[heap].held_bytes, size, sim->heap_limits[heap]);
    return is_within_limit ? VK_SUCCESS : sim->heap_full_results[heap];
}

static void apply_dedicated(sim_device *sim, sim_memory *memory, const VkMemoryDedicatedAllocateInfo *info)
{
    sim_require_feature(sim, SIM_DEDICATED_ALLOCATION, "VkMemoryDedicatedAllocateInfo");
    memory->info.dedicated_buffer = info->buffer;
    memory->info.dedicated_image = info->image;
    if (!info->buffer && !info->image)
        return;
    if (info->buffer && info->image)
        sim_report_violation(sim, SIM_CHECK_DEDICATED,
                             "the memory is dedicated to both a buffer and an image");
    const sim_resource *resource = info->buffer ? sim_require_object(sim, SIM_BUFFER, SIM_ID(info->buffer))
                                                : sim_require_object(sim, SIM_IMAGE, SIM_ID(info->image));
    if (resource && (resource->sparse || resource->disjoint))
        sim_report_violation(sim, SIM_CHECK_DEDICATED,
                             "the memory is dedicated to a sparse or disjoint resource");
    /* Newer versions of the specification allow more, but older drivers and layers do not. */
    else if (resource && resource->requirements.size != memory->info.size)
        sim_report_violation(sim, SIM_CHECK_DEDICATED,
                             "%" PRIu64 " bytes are dedicated to a resource that requires %" PRIu64,
                             memory->info.size, resource->requirements.size);
}

static void apply_flags(sim_device *sim, sim_memory *memory, const VkMemoryAllocateFlagsInfo *info)
{
    sim_require_feature(sim, SIM_DEVICE_GROUP | SIM_DEVICE_ADDRESS, "VkMemoryAllocateFlagsInfo");
    memory->info.flags = info->flags;
    if ((info->flags & VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT) &&
        !(sim->enabled_features & SIM_DEVICE_ADDRESS))
        sim_report_violation(sim, SIM_CHECK_DEVICE_ADDRESS,
                             "DEVICE_ADDRESS_BIT is set, but the feature is not enabled");
    if (info->flags & VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT)
        sim_require_feature(sim, SIM_CAPTURE_REPLAY, "DEVICE_ADDRESS_CAPTURE_REPLAY_BIT");
    if (info->flags & SIM_ALLOCATE_ZERO_INITIALIZE)
        sim_require_feature(sim, SIM_ZERO_INITIALIZE, "ZERO_INITIALIZE_BIT");
    if (info->flags & VK_MEMORY_ALLOCATE_DEVICE_MASK_BIT) {
        uint32_t group_size = sim->desc.device_group_size;
        if (!info->deviceMask || (uint64_t)info->deviceMask >> group_size)
            sim_report_violation(sim, SIM_CHECK_ARGUMENT,
                                 "deviceMask is 0x%" PRIx32 " in a group of %" PRIu32 " device(s)",
                                 info->deviceMask, group_size);
        if (__builtin_popcountg(info->deviceMask) == 1)
            memory->is_multi_instance = false;
    }
}

static void set_priority(sim_device *sim, sim_memory *memory, float priority)
{
    if (SIM_REQUIRE(sim, priority >= 0 && priority <= 1, SIM_CHECK_ARGUMENT, "priority %g is not in 0..1",
                    (double)priority))
        memory->info.priority = priority;
}

/* A duplicate sType in a pNext chain is invalid, and is a common result of concatenating two chains. */
static void validate_chain(sim_device *sim, const sim_memory_info *info)
{
    for (uint32_t i = 0; i < info->chain_count; i++)
        for (uint32_t earlier = 0; earlier < i; earlier++)
            if (info->chain[i] == info->chain[earlier])
                sim_report_violation(sim, SIM_CHECK_ARGUMENT, "struct type %d is chained twice",
                                     (int)info->chain[i]);
}

static VkResult apply_chain(sim_device *sim, sim_memory *memory, const void *chain)
{
    memory->info.chain_count = sim_chain_record(chain, memory->info.chain);
    validate_chain(sim, &memory->info);
    const VkMemoryDedicatedAllocateInfo *dedicated =
        sim_chain_find(chain, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO);
    const VkMemoryAllocateFlagsInfo *flags =
        sim_chain_find(chain, VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
    const VkMemoryPriorityAllocateInfoEXT *priority =
        sim_chain_find(chain, VK_STRUCTURE_TYPE_MEMORY_PRIORITY_ALLOCATE_INFO_EXT);
    if (dedicated)
        apply_dedicated(sim, memory, dedicated);
    if (flags)
        apply_flags(sim, memory, flags);
    if (priority && sim_require_feature(sim, SIM_MEMORY_PRIORITY, "VkMemoryPriorityAllocateInfoEXT"))
        set_priority(sim, memory, priority->priority);
    VkResult result = sim_apply_external(sim, memory, chain);
    /* VUID-VkMemoryAllocateFlagsInfo-flags-10760 and -10761 */
    if ((memory->info.flags & SIM_ALLOCATE_ZERO_INITIALIZE) &&
        (memory->info.imported || (memory->properties & VK_MEMORY_PROPERTY_PROTECTED_BIT)))
        sim_report_violation(sim, SIM_CHECK_ARGUMENT,
                             "ZERO_INITIALIZE_BIT is set for imported or protected memory");
    return result;
}

static VkResult allocate_memory(sim_device *sim, const VkMemoryAllocateInfo *info, uint64_t size,
                                const VkAllocationCallbacks *host, VkDeviceMemory *out)
{
    const sim_type *type = &sim->layout.types[info->memoryTypeIndex];
    validate_memory_type(sim, info->memoryTypeIndex);
    VkResult result = validate_limits(sim, size, type->heap);
    if (result != VK_SUCCESS)
        return result;
    sim_memory *memory = sim_object_create(sim, SIM_MEMORY, host);
    if (!memory)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    memory->info.size = size;
    memory->info.type = info->memoryTypeIndex;
    memory->info.priority = 0.5f;
    memory->heap = type->heap;
    memory->properties = type->flags;
    memory->is_multi_instance = sim->desc.device_group_size > 1 &&
                                (sim->layout.heaps[type->heap].flags & VK_MEMORY_HEAP_MULTI_INSTANCE_BIT);
    result = apply_chain(sim, memory, info->pNext);
    if (result != VK_SUCCESS) {
        sim_object_destroy(sim, &memory->object);
        return result;
    }
    memory->address = sim->next_address;
    sim->next_address += sim_round_up(size, ADDRESS_ALIGNMENT);
    *out = SIM_HANDLE(VkDeviceMemory, memory->object.id);
    return VK_SUCCESS;
}

static void count_allocation(sim_memory_counters *counters, VkResult result, uint64_t size)
{
    counters->allocate_calls++;
    if (result != VK_SUCCESS) {
        counters->failed_allocate_calls++;
        return;
    }
    counters->held_bytes += size;
    counters->live_memories++;
    counters->peak_bytes = sim_max(counters->peak_bytes, counters->held_bytes);
    counters->peak_memories = sim_max(counters->peak_memories, counters->live_memories);
}

static void count_free(sim_memory_counters *counters, uint64_t size)
{
    counters->free_calls++;
    counters->held_bytes -= size;
    counters->live_memories--;
}

VKAPI_ATTR VkResult VKAPI_CALL sim_vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
                                                    const VkAllocationCallbacks *host, VkDeviceMemory *out)
{
    sim_device *sim = SIM_DEVICE(device);
    *out = SIM_UNDEFINED(VkDeviceMemory);
    VkResult result = sim_begin_call(sim, SIM_CALL_ALLOCATE, "vkAllocateMemory", nullptr, 0);
    uint64_t size = sim_resolve_allocation_size(sim, info);
    uint32_t type = info->memoryTypeIndex;
    if (SIM_REQUIRE(sim, type < sim->layout.type_count, SIM_CHECK_ARGUMENT,
                    "memoryTypeIndex %" PRIu32 " is out of range", type)) {
        if (result == VK_SUCCESS)
            result = allocate_memory(sim, info, size, host, out);
        count_allocation(&sim->counters.heaps[sim->layout.types[type].heap], result, size);
    } else {
        result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    count_allocation(&sim->counters.total, result, size);
    sim_add_cost(sim, sim->layout.costs.allocate, result == VK_SUCCESS ? size : 0);
    sim_unlock(sim);
    return result;
}

VKAPI_ATTR void VKAPI_CALL sim_vkFreeMemory(VkDevice device, VkDeviceMemory handle,
                                            const VkAllocationCallbacks *host)
{
    if (!handle)
        return;
    sim_device *sim = SIM_DEVICE(device);
    sim_begin_object_call(sim, SIM_CALL_FREE, "vkFreeMemory", SIM_MEMORY, SIM_ID(handle), true);
    sim_memory *memory = sim_require_object(sim, SIM_MEMORY, SIM_ID(handle));
    if (memory) {
        sim_validate_destruction(sim, &memory->object, host);
        if (memory->registered_count)
            sim_report_violation(sim, SIM_CHECK_IN_USE,
                                 "%" PRIu32 " registered range(s) still use the memory",
                                 memory->registered_count);
        count_free(&sim->counters.total, memory->info.size);
        count_free(&sim->counters.heaps[memory->heap], memory->info.size);
        sim_add_cost(sim, sim->layout.costs.free, memory->info.size);
        if (memory->info.mapped)
            sim_remove_mapping(sim, memory);
        sim_object_destroy(sim, &memory->object);
    }
    sim_unlock(sim);
}

VKAPI_ATTR void VKAPI_CALL sim_vkGetDeviceMemoryCommitment(VkDevice device, VkDeviceMemory handle,
                                                           VkDeviceSize *out)
{
    sim_device *sim = SIM_DEVICE(device);
    sim_begin_object_call(sim, SIM_CALL_QUERY, "vkGetDeviceMemoryCommitment", SIM_MEMORY, SIM_ID(handle),
                          false);
    const sim_memory *memory = sim_require_object(sim, SIM_MEMORY, SIM_ID(handle));
    if (memory && !(memory->properties & VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT))
        sim_report_violation(sim, SIM_CHECK_SPECIAL_TYPE, "the memory is not lazily allocated");
    *out = 0; /* nothing is ever rendered, so nothing is committed */
    sim_unlock(sim);
}

VKAPI_ATTR void VKAPI_CALL sim_vkSetDeviceMemoryPriorityEXT(VkDevice device, VkDeviceMemory handle,
                                                            float priority)
{
    sim_device *sim = SIM_DEVICE(device);
    sim_begin_object_call(sim, SIM_CALL_PRIORITY, "vkSetDeviceMemoryPriorityEXT", SIM_MEMORY, SIM_ID(handle),
                          false);
    sim_memory *memory = sim_require_object(sim, SIM_MEMORY, SIM_ID(handle));
    if (memory)
        set_priority(sim, memory, priority);
    sim_unlock(sim);
}
