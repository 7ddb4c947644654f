/* Binds resources to memory, and resolves the device addresses and contents of bound resources. */
#include "sim_calls.h"

static void validate_requirements(sim_device *sim, const sim_resource *resource, const sim_memory *memory,
                                  uint64_t offset)
{
    const sim_requirements *requirements = &resource->requirements;
    if (offset % requirements->alignment)
        sim_report_violation(sim, SIM_CHECK_ALIGNMENT, "offset %" PRIu64 " is not a multiple of %" PRIu64,
                             offset, requirements->alignment);
    if (!(requirements->type_bits >> memory->info.type & 1))
        sim_report_violation(sim, SIM_CHECK_TYPE_BITS, "type %" PRIu32 " is not in memoryTypeBits 0x%" PRIx32,
                             memory->info.type, requirements->type_bits);
    if (((memory->properties & VK_MEMORY_PROPERTY_PROTECTED_BIT) != 0) != resource->is_protected)
        sim_report_violation(sim, SIM_CHECK_SPECIAL_TYPE,
                             "only one of the resource and the memory is protected");
    bool transient = sim_get_object_class(&resource->object) == SIM_IMAGE &&
                     (resource->usage & VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT);
    if ((memory->properties & VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT) && !transient)
        sim_report_violation(sim, SIM_CHECK_SPECIAL_TYPE,
                             "lazily allocated memory supports only transient images");
    if (memory->info.handle_types && !(memory->info.handle_types & resource->handle_types))
        sim_report_violation(sim, SIM_CHECK_EXTERNAL,
                             "the resource declares none of the memory's external handle types");

    uint64_t owner = SIM_ID(memory->info.dedicated_buffer) | SIM_ID(memory->info.dedicated_image);
    if (owner && (owner != resource->object.id || offset != 0))
        sim_report_violation(sim, SIM_CHECK_DEDICATED,
                             "dedicated memory must be bound to its own resource at offset 0");
    else if (!owner && requirements->requires_dedicated)
        sim_report_violation(sim, SIM_CHECK_DEDICATED, "the resource requires dedicated memory");
}

static void validate_memory_flags(sim_device *sim, const sim_resource *resource, const sim_memory *memory)
{
    VkMemoryAllocateFlags missing = resource->required_memory_flags & ~memory->info.flags;
    if (missing & VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT)
        sim_report_violation(sim, SIM_CHECK_DEVICE_ADDRESS,
                             "the resource needs memory with DEVICE_ADDRESS_BIT");
    if (missing & VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT)
        sim_report_violation(sim, SIM_CHECK_DEVICE_ADDRESS,
                             "the resource needs memory with DEVICE_ADDRESS_CAPTURE_REPLAY_BIT");
    if (missing & SIM_ALLOCATE_ZERO_INITIALIZE)
        sim_report_violation(sim, SIM_CHECK_IMAGE_LAYOUT,
                             "an image in the ZERO_INITIALIZED layout needs memory with ZERO_INITIALIZE_BIT");
}

/* VUID-vkBindBufferMemory-memory-10740 and -10742, and their counterparts for images. */
static void validate_tile_memory(sim_device *sim, const sim_resource *resource, const sim_memory *memory,
                                 uint64_t offset)
{
    if (!(sim->layout.heaps[memory->heap].flags & SIM_HEAP_TILE_MEMORY))
        return;
    uint64_t size = sim_get_tile_size(resource);
    if (!size)
        sim_report_violation(sim, SIM_CHECK_SPECIAL_TYPE,
                             "the resource's usage does not include TILE_MEMORY_BIT");
    else if (offset % SIM_TILE_MEMORY_ALIGNMENT || !sim_range_fits(offset, size, memory->info.size))
        sim_report_violation(sim, SIM_CHECK_SPECIAL_TYPE,
                             "offset %" PRIu64 " in memory of size %" PRIu64
                             " does not satisfy VkTileMemoryRequirementsQCOM (size %" PRIu64
                             ", alignment %" PRIu64 ")",
                             offset, memory->info.size, size, SIM_TILE_MEMORY_ALIGNMENT);
}

static void bind_resource(sim_device *sim, sim_class class_, uint64_t id, VkDeviceMemory handle,
                          uint64_t offset, const void *chain)
{
    sim_resource *resource = sim_require_object(sim, class_, id);
    sim_memory *memory = sim_require_object(sim, SIM_MEMORY, SIM_ID(handle));
    if (!resource || !memory)
        return;
    const VkBindImagePlaneMemoryInfo *plane =
        sim_chain_find(chain, VK_STRUCTURE_TYPE_BIND_IMAGE_PLANE_MEMORY_INFO);
    uint32_t index = sim_find_plane_binding(sim, resource, plane ? (uint32_t)plane->planeAspect : 0);
    if (index == sim_get_binding_count(resource) ||
        !SIM_REQUIRE(sim, !resource->sparse, SIM_CHECK_BIND,
                     "a sparse resource must be bound with vkQueueBindSparse") ||
        !SIM_REQUIRE(sim, !resource->bind_failed, SIM_CHECK_BIND,
                     "the resource was part of a failed multi-resource bind") ||
        !SIM_REQUIRE(sim, !resource->bindings[index].memory, SIM_CHECK_BIND, "the resource is already bound"))
        return;
    if (!sim->desc.bookkeeping) {
        validate_requirements(sim, resource, memory, offset);
        validate_memory_flags(sim, resource, memory);
        validate_tile_memory(sim, resource, memory, offset);
    }
    uint64_t placement =
        sim_add_placement(sim, memory, offset, sim_get_binding_size(resource, index), resource->kind);
    resource->bindings[index] = (sim_binding){memory->object.id, offset, placement};
    resource->bind_chain_count = sim_chain_record(chain, resource->bind_chain);
}

/* Runs for each resource of a bind call, after all of the call's bind infos are processed. */
static void finish_bind(sim_device *sim, sim_class class_, uint64_t id, uint32_t count, VkResult result)
{
    sim_resource *resource = sim_find_object(sim, class_, id);
    if (!resource)
        return;
    if (result != VK_SUCCESS) {
        resource->bind_failed |= count > 1;
        return;
    }
    for (uint32_t i = 1; i < sim_get_binding_count(resource); i++)
        if (!resource->bindings[i].memory != !resource->bindings[0].memory)
            sim_report_violation(sim, SIM_CHECK_BIND,
                                 "all planes of a disjoint image must be bound in one call");
}

static VkResult begin_bind(sim_device *sim, const char *call_name, const sim_access accesses[2])
{
    VkResult result = sim_begin_call(sim, SIM_CALL_BIND, call_name, accesses, 2);
    sim->counters.bind_calls++;
    return result;
}

static VkResult bind_buffers(VkDevice device, uint32_t count, const VkBindBufferMemoryInfo *infos)
{
    sim_device *sim = SIM_DEVICE(device);
    const sim_access accesses[] = {{SIM_BUFFER, true, &infos->buffer, count, sizeof *infos},
                                   {SIM_MEMORY, false, &infos->memory, count, sizeof *infos}};
    VkResult result = begin_bind(sim, "vkBindBufferMemory", accesses);
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++)
        bind_resource(sim, SIM_BUFFER, SIM_ID(infos[i].buffer), infos[i].memory, infos[i].memoryOffset,
                      infos[i].pNext);
    for (uint32_t i = 0; i < count; i++)
        finish_bind(sim, SIM_BUFFER, SIM_ID(infos[i].buffer), count, result);
    sim_unlock(sim);
    return result;
}

static VkResult bind_images(VkDevice device, uint32_t count, const VkBindImageMemoryInfo *infos)
{
    sim_device *sim = SIM_DEVICE(device);
    const sim_access accesses[] = {{SIM_IMAGE, true, &infos->image, count, sizeof *infos},
                                   {SIM_MEMORY, false, &infos->memory, count, sizeof *infos}};
    VkResult result = begin_bind(sim, "vkBindImageMemory", accesses);
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++)
        bind_resource(sim, SIM_IMAGE, SIM_ID(infos[i].image), infos[i].memory, infos[i].memoryOffset,
                      infos[i].pNext);
    for (uint32_t i = 0; i < count; i++)
        finish_bind(sim, SIM_IMAGE, SIM_ID(infos[i].image), count, result);
    sim_unlock(sim);
    return result;
}

VKAPI_ATTR VkResult VKAPI_CALL sim_vkBindBufferMemory(VkDevice device, VkBuffer buffer, VkDeviceMemory memory,
                                                      VkDeviceSize offset)
{
    const VkBindBufferMemoryInfo info = {VK_STRUCTURE_TYPE_BIND_BUFFER_MEMORY_INFO, nullptr, buffer, memory,
                                         offset};
    return bind_buffers(device, 1, &info);
}

VKAPI_ATTR VkResult VKAPI_CALL sim_vkBindImageMemory(VkDevice device, VkImage image, VkDeviceMemory memory,
                                                     VkDeviceSize offset)
{
    const VkBindImageMemoryInfo info = {VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_INFO, nullptr, image, memory,
                                        offset};
    return bind_images(device, 1, &info);
}

VKAPI_ATTR VkResult VKAPI_CALL sim_vkBindBufferMemory2(VkDevice device, uint32_t count,
                                                       const VkBindBufferMemoryInfo *infos)
{
    sim_validate_version(SIM_DEVICE(device), "vkBindBufferMemory2", VK_API_VERSION_1_1, SIM_BIND2);
    return bind_buffers(device, count, infos);
}

VKAPI_ATTR VkResult VKAPI_CALL sim_vkBindImageMemory2(VkDevice device, uint32_t count,
                                                      const VkBindImageMemoryInfo *infos)
{
    sim_validate_version(SIM_DEVICE(device), "vkBindImageMemory2", VK_API_VERSION_1_1, SIM_BIND2);
    return bind_images(device, count, infos);
}

static const sim_resource *require_sparse(sim_device *sim, sim_class class_, uint64_t id)
{
    const sim_resource *resource = sim_require_object(sim, class_, id);
    return resource && SIM_REQUIRE(sim, resource->sparse, SIM_CHECK_BIND, "the resource is not sparse")
               ? resource
               : nullptr;
}

static void validate_pages(sim_device *sim, const sim_resource *resource, VkDeviceMemory handle,
                           uint64_t offset, uint64_t size)
{
    const sim_memory *memory = handle ? sim_require_object(sim, SIM_MEMORY, SIM_ID(handle)) : nullptr;
    if (!memory)
        return;
    validate_requirements(sim, resource, memory, offset);
    validate_memory_flags(sim, resource, memory);
    if (!sim_range_fits(offset, size, memory->info.size))
        sim_report_violation(sim, SIM_CHECK_BIND,
                             "%" PRIu64 " bytes at memoryOffset %" PRIu64 " exceed the memory's size", size,
                             offset);
}

static void validate_opaque_binds(sim_device *sim, sim_class class_, uint64_t id, uint32_t count,
                                  const VkSparseMemoryBind *binds)
{
    const sim_resource *resource = require_sparse(sim, class_, id);
    for (uint32_t i = 0; resource && i < count; i++) {
        if ((binds[i].resourceOffset | binds[i].size) % resource->requirements.alignment)
            sim_report_violation(sim, SIM_CHECK_ALIGNMENT,
                                 "a sparse bind's resourceOffset or size is not page-aligned");
        if (!binds[i].size ||
            !sim_range_fits(binds[i].resourceOffset, binds[i].size, resource->requirements.size))
            sim_report_violation(sim, SIM_CHECK_BIND,
                                 "a sparse bind is empty or exceeds the resource's size");
        validate_pages(sim, resource, binds[i].memory, binds[i].memoryOffset, binds[i].size);
    }
}

static void validate_sparse_binds(sim_device *sim, const VkBindSparseInfo *info)
{
    for (uint32_t i = 0; i < info->bufferBindCount; i++) {
        const VkSparseBufferMemoryBindInfo *binds = &info->pBufferBinds[i];
        validate_opaque_binds(sim, SIM_BUFFER, SIM_ID(binds->buffer), binds->bindCount, binds->pBinds);
    }
    for (uint32_t i = 0; i < info->imageOpaqueBindCount; i++) {
        const VkSparseImageOpaqueMemoryBindInfo *binds = &info->pImageOpaqueBinds[i];
        validate_opaque_binds(sim, SIM_IMAGE, SIM_ID(binds->image), binds->bindCount, binds->pBinds);
    }
    for (uint32_t i = 0; i < info->imageBindCount; i++) {
        const VkSparseImageMemoryBindInfo *binds = &info->pImageBinds[i];
        const sim_resource *image = require_sparse(sim, SIM_IMAGE, SIM_ID(binds->image));
        for (uint32_t tile = 0; image && tile < binds->bindCount; tile++)
            validate_pages(sim, image, binds->pBinds[tile].memory, binds->pBinds[tile].memoryOffset,
                           image->requirements.alignment);
    }
}

VKAPI_ATTR VkResult VKAPI_CALL sim_vkQueueBindSparse(VkQueue queue, uint32_t count,
                                                     const VkBindSparseInfo *infos,
                                                     [[maybe_unused]] VkFence fence)
{
    sim_device *sim = SIM_DEVICE(queue);
    VkResult result = sim_begin_call(sim, SIM_CALL_BIND, "vkQueueBindSparse", nullptr, 0);
    sim->counters.bind_calls++;
    for (uint32_t i = 0; i < count; i++)
        validate_sparse_binds(sim, &infos[i]);
    sim_unlock(sim);
    return result;
}

sim_resource *sim_require_bound(sim_device *sim, sim_class class_, uint64_t id)
{
    sim_resource *resource = sim_require_object(sim, class_, id);
    for (uint32_t i = 0; resource && !resource->sparse && i < sim_get_binding_count(resource); i++)
        if (!SIM_REQUIRE(sim, resource->bindings[i].memory, SIM_CHECK_BIND, "the %s is not bound",
                         sim_get_class_name(class_)) ||
            !sim_require_object(sim, SIM_MEMORY, resource->bindings[i].memory))
            return nullptr;
    return resource;
}

VKAPI_ATTR VkDeviceAddress VKAPI_CALL sim_vkGetBufferDeviceAddress(VkDevice device,
                                                                   const VkBufferDeviceAddressInfo *info)
{
    sim_device *sim = SIM_DEVICE(device);
    sim_validate_version(sim, "vkGetBufferDeviceAddress", VK_API_VERSION_1_2, SIM_DEVICE_ADDRESS);
    sim_begin_object_call(sim, SIM_CALL_QUERY, "vkGetBufferDeviceAddress", SIM_BUFFER, SIM_ID(info->buffer),
                          false);
    const sim_resource *buffer = sim_require_bound(sim, SIM_BUFFER, SIM_ID(info->buffer));
    if (buffer && !((sim->enabled_features & SIM_DEVICE_ADDRESS) &&
                    (buffer->usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)))
        sim_report_violation(sim, SIM_CHECK_DEVICE_ADDRESS,
                             "bufferDeviceAddress is not enabled, or the buffer's usage does not include "
                             "SHADER_DEVICE_ADDRESS_BIT");
    const sim_memory *memory =
        buffer ? sim_find_object(sim, SIM_MEMORY, buffer->bindings[0].memory) : nullptr;
    VkDeviceAddress address = memory ? memory->address + buffer->bindings[0].offset : 0;
    sim_unlock(sim);
    return address;
}

unsigned char *sim_get_resource_bytes(sim_device *sim, const sim_resource *resource, uint32_t binding,
                                      uint64_t offset, uint64_t size)
{
    const sim_binding *bound = &resource->bindings[binding];
    return sim_get_device_bytes(sim, sim_find_object(sim, SIM_MEMORY, bound->memory),
                                sim_saturating_add(bound->offset, offset), size);
}

void *sim_get_buffer_bytes(sim_device *sim, VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size)
{
    sim_lock(sim, __func__);
    const sim_buffer *found = sim_find_object(sim, SIM_BUFFER, SIM_ID(buffer));
    void *bytes = found && sim_range_fits(offset, size, found->size)
                      ? sim_get_resource_bytes(sim, &found->resource, 0, offset, size)
                      : nullptr;
    sim_unlock(sim);
    return bytes;
}

void *sim_get_image_bytes(sim_device *sim, VkImage image, VkImageSubresource subresource, VkDeviceSize *size)
{
    sim_lock(sim, __func__);
    const sim_image *found = sim_find_object(sim, SIM_IMAGE, SIM_ID(image));
    uint32_t part = found ? sim_find_subresource_part(found, subresource) : 0;
    sim_level level = {};
    void *bytes = nullptr;
    if (found && part < found->format.part_count) {
        level = sim_locate_subresource(found, part, subresource.mipLevel, subresource.arrayLayer);
        bytes = sim_get_resource_bytes(sim, &found->resource, level.binding, level.offset, level.size);
    }
    if (size)
        *size = level.size;
    sim_unlock(sim);
    return bytes;
}
