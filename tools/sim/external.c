/* External memory: export and import of simulated file descriptors, and import of host pointers. */
#include "sim_calls.h"

/* Far above any real file descriptor, so that an accidental close() has no effect. */
constexpr int FIRST_FD = 1 << 30;

static sim_export *find_export(sim_device *sim, int fd)
{
    return fd >= FIRST_FD ? sim_get_object_at(sim, SIM_EXPORT, (uint32_t)(fd - FIRST_FD)) : nullptr;
}

bool sim_close_fd(sim_device *sim, int fd)
{
    sim_lock(sim, __func__);
    sim_export *exported = find_export(sim, fd);
    if (exported)
        sim_object_destroy(sim, &exported->object);
    sim_unlock(sim);
    return exported != nullptr;
}

static bool is_dedicated(const sim_memory *memory)
{
    return memory->info.dedicated_buffer || memory->info.dedicated_image;
}

static VkResult import_fd(sim_device *sim, sim_memory *memory, const VkImportMemoryFdInfoKHR *info)
{
    sim_export *exported = find_export(sim, info->fd);
    if (!sim_require_feature(sim, SIM_EXTERNAL_FD, "VkImportMemoryFdInfoKHR") || !exported)
        return VK_ERROR_INVALID_EXTERNAL_HANDLE;
    bool opaque = info->handleType == VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
    bool matches =
        opaque ? exported->storage->size == memory->info.size && exported->dedicated == is_dedicated(memory)
               : exported->storage->size >= memory->info.size;
    if (!SIM_REQUIRE(
            sim, matches && exported->type == memory->info.type && exported->handle_type == info->handleType,
            SIM_CHECK_EXTERNAL,
            "the import differs from the export in size, type, handle type or dedication"))
        return VK_ERROR_INVALID_EXTERNAL_HANDLE;
    memory->storage = exported->storage;
    exported->storage = nullptr;
    sim_object_destroy(sim, &exported->object); /* a successful import consumes the descriptor */
    return VK_SUCCESS;
}

static uint32_t get_host_pointer_type_bits(const sim_device *sim)
{
    uint32_t all = 0, in_system_memory = 0;
    for (uint32_t i = 0; i < sim->layout.type_count; i++) {
        VkMemoryPropertyFlags flags = sim->layout.types[i].flags;
        if (flags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) {
            all |= UINT32_C(1) << i;
            in_system_memory |= flags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT ? 0 : UINT32_C(1) << i;
        }
    }
    return in_system_memory ? in_system_memory : all;
}

static bool validate_host_range(sim_device *sim, const void *pointer, uint64_t size)
{
    return SIM_REQUIRE(
        sim, pointer && ((uintptr_t)pointer | size) % sim->layout.limits.host_pointer_alignment == 0,
        SIM_CHECK_EXTERNAL, "the host range is null, or not aligned to minImportedHostPointerAlignment");
}

static VkResult import_host(sim_device *sim, sim_memory *memory, const VkImportMemoryHostPointerInfoEXT *info)
{
    if (!sim_require_feature(sim, SIM_EXTERNAL_HOST, "VkImportMemoryHostPointerInfoEXT") ||
        !validate_host_range(sim, info->pHostPointer, memory->info.size) ||
        !SIM_REQUIRE(sim, get_host_pointer_type_bits(sim) >> memory->info.type & 1, SIM_CHECK_EXTERNAL,
                     "type %" PRIu32 " does not support host pointer import", memory->info.type) ||
        !SIM_REQUIRE(sim, !is_dedicated(memory), SIM_CHECK_EXTERNAL,
                     "imported host memory cannot be dedicated"))
        return VK_ERROR_INVALID_EXTERNAL_HANDLE;
    sim_storage *storage = sim_get_memory_storage(memory);
    if (!storage)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    storage->bytes = info->pHostPointer;
    return VK_SUCCESS;
}

uint64_t sim_resolve_allocation_size(sim_device *sim, const VkMemoryAllocateInfo *info)
{
    const VkExportMemoryAllocateInfo *exported =
        sim_chain_find(info->pNext, VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO);
    if (!exported ||
        !(exported->handleTypes & VK_EXTERNAL_MEMORY_HANDLE_TYPE_ANDROID_HARDWARE_BUFFER_BIT_ANDROID))
        return info->allocationSize;
    const VkMemoryDedicatedAllocateInfo *dedicated =
        sim_chain_find(info->pNext, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO);
    const sim_resource *image =
        dedicated ? sim_find_object(sim, SIM_IMAGE, SIM_ID(dedicated->image)) : nullptr;
    if (!image)
        return info->allocationSize;
    if (info->allocationSize) /* VUID-VkMemoryAllocateInfo-pNext-01874 */
        sim_report_violation(sim, SIM_CHECK_EXTERNAL,
                             "allocationSize is %" PRIu64 ", not 0, for an Android hardware buffer's image",
                             info->allocationSize);
    return image->requirements.size;
}

VkResult sim_apply_external(sim_device *sim, sim_memory *memory, const void *chain)
{
    const VkExportMemoryAllocateInfo *exported =
        sim_chain_find(chain, VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO);
    const VkImportMemoryFdInfoKHR *fd = sim_chain_find(chain, VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR);
    const VkImportMemoryHostPointerInfoEXT *host =
        sim_chain_find(chain, VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT);
    if (exported && sim_require_feature(sim, SIM_EXTERNAL_MEMORY, "VkExportMemoryAllocateInfo"))
        memory->info.handle_types = memory->export_types = exported->handleTypes;
    uint32_t fd_type = fd ? (uint32_t)fd->handleType : 0, host_type = host ? (uint32_t)host->handleType : 0;
    if (!fd_type && !host_type)
        return VK_SUCCESS;
    if (!SIM_REQUIRE(sim, !fd_type || !host_type, SIM_CHECK_EXTERNAL,
                     "the pNext chain imports both a descriptor and a host pointer"))
        return VK_ERROR_INVALID_EXTERNAL_HANDLE;
    memory->info.imported = true;
    memory->info.handle_types |= fd_type | host_type;
    return fd_type ? import_fd(sim, memory, fd) : import_host(sim, memory, host);
}

static VkResult export_fd(sim_device *sim, sim_memory *memory, VkExternalMemoryHandleTypeFlags handle_type,
                          int *out)
{
    if (!memory ||
        !SIM_REQUIRE(sim, memory->export_types & handle_type, SIM_CHECK_EXTERNAL,
                     "the memory was not allocated for export as handle type 0x%" PRIx32, handle_type))
        return VK_ERROR_TOO_MANY_OBJECTS;
    sim_storage *storage = sim_get_memory_storage(memory);
    sim_export *exported = storage ? sim_object_create(sim, SIM_EXPORT, nullptr) : nullptr;
    if (!exported)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    storage->references++;
    exported->storage = storage;
    exported->type = memory->info.type;
    exported->dedicated = is_dedicated(memory);
    exported->handle_type = handle_type;
    *out = FIRST_FD + (int)sim_get_object_index(&exported->object);
    return VK_SUCCESS;
}

VKAPI_ATTR VkResult VKAPI_CALL sim_vkGetMemoryFdKHR(VkDevice device, const VkMemoryGetFdInfoKHR *info,
                                                    int *out)
{
    sim_device *sim = SIM_DEVICE(device);
    VkResult result = sim_begin_object_call(sim, SIM_CALL_EXTERNAL, "vkGetMemoryFdKHR", SIM_MEMORY,
                                            SIM_ID(info->memory), false);
    if (result == VK_SUCCESS)
        result = export_fd(sim, sim_require_object(sim, SIM_MEMORY, SIM_ID(info->memory)),
                           (uint32_t)info->handleType, out);
    sim_unlock(sim);
    return result;
}

VKAPI_ATTR VkResult VKAPI_CALL sim_vkGetMemoryFdPropertiesKHR(VkDevice device,
                                                              VkExternalMemoryHandleTypeFlagBits handle_type,
                                                              int fd, VkMemoryFdPropertiesKHR *out)
{
    sim_device *sim = SIM_DEVICE(device);
    VkResult result = sim_begin_call(sim, SIM_CALL_EXTERNAL, "vkGetMemoryFdPropertiesKHR", nullptr, 0);
    if (handle_type == VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT)
        sim_report_violation(sim, SIM_CHECK_EXTERNAL, "handleType must not be OPAQUE_FD_BIT");
    const sim_export *exported = find_export(sim, fd);
    if (!exported)
        result = VK_ERROR_INVALID_EXTERNAL_HANDLE;
    else if (result == VK_SUCCESS)
        out->memoryTypeBits = UINT32_C(1) << exported->type;
    sim_unlock(sim);
    return result;
}

VKAPI_ATTR VkResult VKAPI_CALL sim_vkGetMemoryHostPointerPropertiesEXT(
    VkDevice device, [[maybe_unused]] VkExternalMemoryHandleTypeFlagBits handle_type, const void *pointer,
    VkMemoryHostPointerPropertiesEXT *out)
{
    sim_device *sim = SIM_DEVICE(device);
    VkResult result =
        sim_begin_call(sim, SIM_CALL_EXTERNAL, "vkGetMemoryHostPointerPropertiesEXT", nullptr, 0);
    if (!validate_host_range(sim, pointer, 0))
        result = VK_ERROR_INVALID_EXTERNAL_HANDLE;
    else if (result == VK_SUCCESS)
        out->memoryTypeBits = get_host_pointer_type_bits(sim);
    sim_unlock(sim);
    return result;
}
