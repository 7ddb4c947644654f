/* The contents of memory objects, and host access to them: map, flush and invalidate. */
#include "sim_calls.h"

#include <stdlib.h>

bool sim_is_non_coherent(const sim_memory *memory)
{
    return (memory->properties & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) &&
           !(memory->properties & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
}

/* Vulkan guarantees only minMemoryMapAlignment, so a mapping starts at an odd multiple of it. */
static uint64_t compute_map_padding(const sim_device *sim, uint64_t address)
{
    uint64_t alignment = sim->layout.limits.map_alignment;
    return (alignment - address) & (2 * alignment - 1);
}

static unsigned char *ensure_storage_bytes(const sim_device *sim, sim_storage *storage)
{
    if (storage && !storage->bytes) {
        storage->page_bytes = sim_saturating_add(storage->size, 2 * sim->layout.limits.map_alignment);
        storage->pages = sim_pages_reserve(storage->page_bytes);
        if (storage->pages)
            storage->bytes =
                (unsigned char *)storage->pages + compute_map_padding(sim, (uintptr_t)storage->pages);
    }
    return storage ? storage->bytes : nullptr;
}

static sim_storage *ensure_storage(sim_storage **storage, uint64_t size)
{
    if (!*storage) {
        *storage = malloc(sizeof **storage);
        if (*storage)
            **storage = (sim_storage){.references = 1, .size = size};
    }
    return *storage;
}

sim_storage *sim_get_memory_storage(sim_memory *memory)
{
    return ensure_storage(&memory->storage, memory->info.size);
}

void sim_storage_release(sim_storage *storage)
{
    if (!storage || --storage->references)
        return;
    if (storage->pages)
        sim_pages_release(storage->pages, storage->page_bytes);
    free(storage);
}

unsigned char *sim_get_device_bytes(sim_device *sim, sim_memory *memory, uint64_t offset, uint64_t size)
{
    if (!memory || !sim->desc.contents || !sim_range_fits(offset, size, memory->info.size))
        return nullptr;
    unsigned char *bytes = ensure_storage_bytes(sim, sim_get_memory_storage(memory));
    return SIM_REQUIRE(sim, bytes, SIM_CHECK_ARGUMENT, "out of host memory for the contents") ? bytes + offset
                                                                                              : nullptr;
}

void *sim_get_memory_bytes(sim_device *sim, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size)
{
    sim_lock(sim, __func__);
    void *bytes = sim_get_device_bytes(sim, sim_find_object(sim, SIM_MEMORY, SIM_ID(memory)), offset, size);
    sim_unlock(sim);
    return bytes;
}

static void *get_host_pointer(sim_device *sim, sim_memory *memory, uint64_t offset)
{
    /* An allocator that poisons mapped ranges needs real addresses. */
    if (sim->desc.bookkeeping && !sim->desc.contents && !SIM_ASAN)
        return (void *)(uintptr_t)(memory->address + compute_map_padding(sim, memory->address) + offset);
    bool separate = sim->desc.contents && sim_is_non_coherent(memory);
    unsigned char *bytes = ensure_storage_bytes(
        sim, ensure_storage(separate ? &memory->host_copy : &memory->storage, memory->info.size));
    return bytes ? bytes + offset : nullptr;
}

static VkResult map_range(sim_device *sim, sim_memory *memory, uint64_t offset, uint64_t size, void **out)
{
    if (size == VK_WHOLE_SIZE)
        size = memory->info.size - offset;
    if (!SIM_REQUIRE(sim, memory->properties & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT, SIM_CHECK_MAPPING,
                     "type %" PRIu32 " is not host-visible", memory->info.type) ||
        !SIM_REQUIRE(sim, !memory->is_multi_instance, SIM_CHECK_MAPPING,
                     "the memory has multiple instances") ||
        !SIM_REQUIRE(sim, !memory->info.mapped, SIM_CHECK_MAPPING, "the memory is already mapped") ||
        !SIM_REQUIRE(sim, size && sim_range_fits(offset, size, memory->info.size), SIM_CHECK_MAPPING,
                     "%" PRIu64 " bytes at offset %" PRIu64 " are outside the memory", size, offset))
        return VK_ERROR_MEMORY_MAP_FAILED;
    if (!sim_range_fits(sim->counters.mapped_bytes, size, sim->address_space_limit))
        return VK_ERROR_MEMORY_MAP_FAILED;
    *out = get_host_pointer(sim, memory, offset);
    if (!*out)
        return VK_ERROR_MEMORY_MAP_FAILED;
    memory->info.mapped = true;
    memory->map_begin = offset;
    memory->map_end = offset + size;
    sim->counters.mapped_memories++;
    sim->counters.mapped_bytes += size;
    return VK_SUCCESS;
}

void sim_remove_mapping(sim_device *sim, sim_memory *memory)
{
    memory->info.mapped = false;
    sim->counters.mapped_memories--;
    sim->counters.mapped_bytes -= memory->map_end - memory->map_begin;
}

VKAPI_ATTR VkResult VKAPI_CALL sim_vkMapMemory(VkDevice device, VkDeviceMemory handle, VkDeviceSize offset,
                                               VkDeviceSize size, [[maybe_unused]] VkMemoryMapFlags flags,
                                               void **out)
{
    sim_device *sim = SIM_DEVICE(device);
    VkResult result =
        sim_begin_object_call(sim, SIM_CALL_MAP, "vkMapMemory", SIM_MEMORY, SIM_ID(handle), true);
    sim->counters.map_calls++;
    sim_memory *memory = sim_require_object(sim, SIM_MEMORY, SIM_ID(handle));
    if (result == VK_SUCCESS)
        result = memory ? map_range(sim, memory, offset, size, out) : VK_ERROR_MEMORY_MAP_FAILED;
    sim_add_cost(sim, sim->layout.costs.map, result == VK_SUCCESS ? memory->map_end - memory->map_begin : 0);
    sim_unlock(sim);
    return result;
}

VKAPI_ATTR void VKAPI_CALL sim_vkUnmapMemory(VkDevice device, VkDeviceMemory handle)
{
    sim_device *sim = SIM_DEVICE(device);
    sim_begin_object_call(sim, SIM_CALL_UNMAP, "vkUnmapMemory", SIM_MEMORY, SIM_ID(handle), true);
    sim_memory *memory = sim_require_object(sim, SIM_MEMORY, SIM_ID(handle));
    if (memory && SIM_REQUIRE(sim, memory->info.mapped, SIM_CHECK_MAPPING, "the memory is not mapped"))
        sim_remove_mapping(sim, memory);
    sim_unlock(sim);
}

static void synchronize_range(sim_device *sim, const VkMappedMemoryRange *range, bool flush)
{
    sim_memory *memory = sim_require_object(sim, SIM_MEMORY, SIM_ID(range->memory));
    if (!memory || !SIM_REQUIRE(sim, memory->info.mapped, SIM_CHECK_FLUSH_RANGE, "the memory is not mapped"))
        return;
    uint64_t offset = range->offset, atom = sim->layout.limits.atom_bytes;
    uint64_t size = range->size == VK_WHOLE_SIZE ? memory->map_end - offset : range->size;
    if (!SIM_REQUIRE(sim, offset >= memory->map_begin && sim_range_fits(offset, size, memory->map_end),
                     SIM_CHECK_FLUSH_RANGE,
                     "%" PRIu64 " bytes at offset %" PRIu64 " are outside the mapped range", size, offset))
        return;
    if (offset % atom || (size % atom && offset + size != memory->info.size))
        sim_report_violation(sim, SIM_CHECK_FLUSH_RANGE,
                             "%" PRIu64 " bytes at offset %" PRIu64
                             " are not aligned to nonCoherentAtomSize %" PRIu64,
                             size, offset, atom);

    unsigned char *on_device = memory->host_copy ? sim_get_device_bytes(sim, memory, offset, size) : nullptr;
    if (on_device) {
        unsigned char *on_host = memory->host_copy->bytes + offset;
        sim_copy_unchecked(flush ? on_device : on_host, flush ? on_host : on_device, (size_t)size);
    }
}

static VkResult synchronize_ranges(sim_device *sim, uint32_t count, const VkMappedMemoryRange *ranges,
                                   bool flush)
{
    const sim_access access = {SIM_MEMORY, false, count ? &ranges->memory : nullptr, count, sizeof *ranges};
    VkResult result =
        flush ? sim_begin_call(sim, SIM_CALL_FLUSH, "vkFlushMappedMemoryRanges", &access, 1)
              : sim_begin_call(sim, SIM_CALL_INVALIDATE, "vkInvalidateMappedMemoryRanges", &access, 1);
    ++*(flush ? &sim->counters.flush_calls : &sim->counters.invalidate_calls);
    if (SIM_REQUIRE(sim, count, SIM_CHECK_FLUSH_RANGE, "memoryRangeCount is 0"))
        *(flush ? &sim->counters.last_flush : &sim->counters.last_invalidate) = ranges[count - 1];
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++)
        synchronize_range(sim, &ranges[i], flush);
    sim_unlock(sim);
    return result;
}

VKAPI_ATTR VkResult VKAPI_CALL sim_vkFlushMappedMemoryRanges(VkDevice device, uint32_t count,
                                                             const VkMappedMemoryRange *ranges)
{
    return synchronize_ranges(SIM_DEVICE(device), count, ranges, true);
}

VKAPI_ATTR VkResult VKAPI_CALL sim_vkInvalidateMappedMemoryRanges(VkDevice device, uint32_t count,
                                                                  const VkMappedMemoryRange *ranges)
{
    return synchronize_ranges(SIM_DEVICE(device), count, ranges, false);
}
