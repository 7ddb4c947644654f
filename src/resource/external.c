/* Export and import of external memory. An import is a request for a dedicated block whose chain names the
 * source. */
#include "vkpool/external.h"

#include "alloc/metadata.h"
#include "resource/alloc.h"
#include "resource/bind.h"
#include "resource/special_info.h"

constexpr VkExternalMemoryHandleTypeFlagBits EXTERNAL_OPAQUE_FD =
    VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
constexpr VkExternalMemoryHandleTypeFlagBits EXTERNAL_HOST_POINTER =
    VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;

/* Applies the default, and rejects a type that is not a file descriptor's or is not enabled. */
static VkResult external_check_fd_type(const vkpool *pool, const vkpool_call *call,
                                       VkExternalMemoryHandleTypeFlagBits *type)
{
    *type = *type ? *type : EXTERNAL_OPAQUE_FD;
    if (!(pool->device.enabled & VKPOOL_ENABLED_EXTERNAL_FD))
        return VKPOOL_REJECT(call, "VKPOOL_ENABLED_EXTERNAL_FD is required");
    if (*type != EXTERNAL_OPAQUE_FD && *type != VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT)
        return VKPOOL_REJECT(call, "handle_type (0x%x) is not OPAQUE_FD or DMA_BUF", (unsigned)*type);
    return VK_SUCCESS;
}

VkResult vkpool_export_fd(vkpool *pool, const vkpool_allocation *allocation,
                          VkExternalMemoryHandleTypeFlagBits handle_type, vkpool_fd_memory *out)
{
    VKPOOL_REQUIRE(pool, out);
    *out = (vkpool_fd_memory){.fd = -1};
    VKPOOL_REQUIRE_POOL(pool);
    VkResult result = external_check_fd_type(pool, VKPOOL_CALL(pool, nullptr), &handle_type);
    const vkpool_node *node =
        result == VK_SUCCESS ? vkpool_lock_and_find_allocation(pool, allocation, __func__) : nullptr;
    if (!node)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    const vkpool_call *call = VKPOOL_NODE_CALL(pool, __func__, node);
    const vkpool_block *block = vkpool_get_block(pool, node);
    if (!(block->export_types & (uint32_t)handle_type))
        result =
            VKPOOL_REJECT(call,
                          "allocation.id (0x%" PRIx64
                          ") had no VkExportMemoryAllocateInfo for handle_type (0x%x) in its memory_next",
                          allocation->id, (unsigned)handle_type);
    VkMemoryGetFdInfoKHR info = {VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, nullptr, block->memory,
                                 handle_type};
    vkpool_fd_memory memory = {.handle_type = handle_type,
                               .block_bytes = vkpool_get_block_bytes(block),
                               .offset = node->offset + vkpool_get_guard_bytes(node),
                               .memory_type = block->set->config.type,
                               .dedicated = (block->dedicated_buffer || block->dedicated_image) &&
                                            pool->device.enabled & VKPOOL_ENABLED_DEDICATED};
    vkpool_unlock_pool(pool);
    if (result == VK_SUCCESS)
        result = pool->device.vk.GetMemoryFdKHR(pool->device.handle, &info, &memory.fd);
    if (result == VK_SUCCESS)
        *out = memory;
    return result;
}

/* The memory to import. */
typedef struct external_source {
    const char *offset_parameter; /* for messages */
    const void *chain;            /* the import structure, followed by the application's memory_next */
    VkDeviceSize bytes;           /* 0 means up to the resource's end */
    VkDeviceSize offset;
    uint32_t type_bits;
    bool dedicated;
    bool is_dedication_fixed; /* otherwise it follows the resource's requirement */
    bool is_consumed;         /* the driver has taken ownership of the file descriptor */
} external_source;

static const void *external_get_memory_next(const vkpool_alloc_desc *desc)
{
    return vkpool_get_options(desc->options)->memory_next;
}

/* Gets and checks the requirements of the resource. A description without any accepts all memory. */
static VkResult external_check_resource(const vkpool *pool, const vkpool_call *call,
                                        const vkpool_alloc_desc *desc, const external_source *source,
                                        vkpool_request *resource)
{
    vkpool_alloc_desc completed = *desc;
    const VkMemoryRequirements *requirements = &desc->requirements;
    bool has_handle = desc->buffer || desc->image;
    if (!has_handle && !requirements->size && !requirements->alignment && !requirements->memoryTypeBits) {
        if (!source->bytes)
            return VKPOOL_REJECT(
                call, "memory.block_bytes is 0, and desc gives no resource that determines the size");
        completed.requirements = (VkMemoryRequirements){1, 1, UINT32_MAX};
    }
    VkResult result = vkpool_get_resource_requirements(pool, call, &completed, resource);
    if (result != VK_SUCCESS)
        return result;
    if (!(resource->type_bits & source->type_bits))
        return VKPOOL_REJECT(call,
                             "the imported memory has one of the types 0x%" PRIx32
                             ", which the resource's memoryTypeBits (0x%" PRIx32 ") does not allow",
                             source->type_bits, resource->type_bits);
    if (resource->dedication == VKPOOL_DEDICATION_REQUIRED && source->is_dedication_fixed &&
        !source->dedicated)
        return VKPOOL_REJECT(
            call, "the resource requires dedicated memory, but the imported memory is not dedicated");
    if (resource->allocate_flags &
        VKPOOL_MEMORY_ALLOCATE_ZERO_INITIALIZE) /* VUID-VkMemoryAllocateFlagsInfo-flags-10760 */
        return VKPOOL_REJECT(
            call,
            "desc.image_info.initialLayout is ZERO_INITIALIZED, but imported memory keeps its contents");
    if (source->dedicated && !(has_handle && pool->device.enabled & VKPOOL_ENABLED_DEDICATED))
        return VKPOOL_REJECT(
            call, "memory.dedicated is set, which requires desc.buffer or desc.image, and Vulkan 1.1 "
                  "or VKPOOL_ENABLED_DEDICATED");
    return vkpool_check_fit(call, resource, 0, source->bytes ? source->bytes : VKPOOL_MAX_BYTES,
                            source->offset, source->offset_parameter);
}

static VkResult external_import(vkpool *pool, const vkpool_call *call, const vkpool_alloc_desc *desc,
                                external_source *source, vkpool_allocation *out)
{
    vkpool_request resource;
    VkResult result = external_check_resource(pool, call, desc, source, &resource);
    if (result != VK_SUCCESS)
        return result;
    vkpool_alloc_options options = *vkpool_get_options(desc->options);
    options.flags |= VKPOOL_ALLOC_DEDICATED;
    vkpool_request request;
    result = vkpool_init_request(&request, call, desc->access, desc->name, &options);
    if (result == VK_SUCCESS)
        result = vkpool_apply_allocate_flags(pool, &request, resource.allocate_flags);
    if (result != VK_SUCCESS)
        return result;
    options.memory_next = source->chain;
    request.import_done = &source->is_consumed;
    request.buffer = desc->buffer;
    request.image = desc->image;
    request.shares_memory = !source->dedicated && resource.dedication != VKPOOL_DEDICATION_REQUIRED;
    if (!request.shares_memory && source->offset) /* VUID-vkBindBufferMemory-memory-01508 */
        return VKPOOL_REJECT(call, "%s is %" PRIu64 ", but dedicated memory is bound at 0",
                             source->offset_parameter, source->offset);
    VkMemoryRequirements whole = {source->bytes ? source->bytes : source->offset + resource.size, 1,
                                  resource.type_bits & source->type_bits};
    /* The source determines the type, so a special type need not be requested explicitly. */
    if (!options.memory_type_bits && vkpool_is_pow2(whole.memoryTypeBits))
        options.memory_type_bits = whole.memoryTypeBits;
    result = vkpool_apply_requirements(&request, &whole, false);
    return result == VK_SUCCESS ? vkpool_allocate_request(pool, &request, source->offset, out) : result;
}

/* An opaque file descriptor has the exporter's type, and must not be queried
 * (VUID-vkGetMemoryFdPropertiesKHR-handleType-00674). */
static VkResult external_get_fd_types(const vkpool *pool, const vkpool_call *call,
                                      const VkImportMemoryFdInfoKHR *info, uint32_t memory_type,
                                      uint32_t *out)
{
    const vkpool_device *device = &pool->device;
    if (info->handleType == EXTERNAL_OPAQUE_FD) {
        if (memory_type >= device->memory.memoryTypeCount)
            return VKPOOL_REJECT(call,
                                 "memory.memory_type is %" PRIu32 ", but the device has %" PRIu32 " types",
                                 memory_type, device->memory.memoryTypeCount);
        *out = 1U << memory_type;
        return VK_SUCCESS;
    }
    VkMemoryFdPropertiesKHR properties = {.sType = VK_STRUCTURE_TYPE_MEMORY_FD_PROPERTIES_KHR};
    VkResult result =
        device->vk.GetMemoryFdPropertiesKHR(device->handle, info->handleType, info->fd, &properties);
    *out = properties.memoryTypeBits;
    return result;
}

VkResult vkpool_import_fd(vkpool *pool, const vkpool_alloc_desc *desc, vkpool_fd_memory *memory,
                          vkpool_allocation *out)
{
    VKPOOL_REQUIRE(pool, out);
    *out = (vkpool_allocation){};
    VKPOOL_REQUIRE_POOL(pool);
    VKPOOL_REQUIRE(pool, desc);
    VKPOOL_REQUIRE(pool, memory);
    const vkpool_call *call = VKPOOL_CALL(pool, desc->name);
    if (memory->fd < 0)
        return VKPOOL_REJECT(call, "memory.fd (%d) is not a file descriptor", memory->fd);
    VkImportMemoryFdInfoKHR info = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR,
                                    external_get_memory_next(desc), memory->handle_type, memory->fd};
    VkResult result = external_check_fd_type(pool, call, &info.handleType);
    external_source source = {.offset_parameter = "memory.offset",
                              .chain = &info,
                              .bytes = memory->block_bytes,
                              .offset = memory->offset,
                              .dedicated = memory->dedicated,
                              .is_dedication_fixed = info.handleType == EXTERNAL_OPAQUE_FD};
    if (result == VK_SUCCESS)
        result = external_get_fd_types(pool, call, &info, memory->memory_type, &source.type_bits);
    if (result == VK_SUCCESS)
        result = external_import(pool, call, desc, &source, out);
    if (source.is_consumed)
        memory->fd = -1;
    return result;
}

VkResult vkpool_import_host(vkpool *pool, const vkpool_alloc_desc *desc, void *pointer, size_t bytes,
                            vkpool_allocation *out)
{
    VKPOOL_REQUIRE(pool, out);
    *out = (vkpool_allocation){};
    VKPOOL_REQUIRE_POOL(pool);
    VKPOOL_REQUIRE(pool, desc);
    VKPOOL_REQUIRE(pool, pointer);
    const vkpool_call *call = VKPOOL_CALL(pool, desc->name);
    const vkpool_device *device = &pool->device;
    if (!(device->enabled & VKPOOL_ENABLED_EXTERNAL_HOST))
        return VKPOOL_REJECT(call, "VKPOOL_ENABLED_EXTERNAL_HOST is required");
    if (!bytes || ((uintptr_t)pointer | bytes) % vkpool_max(device->host_pointer_alignment, 1))
        return VKPOOL_REJECT(call,
                             "pointer (%p) and bytes (%" PRIu64
                             ") must be nonzero multiples of minImportedHostPointerAlignment (%" PRIu64 ")",
                             pointer, (uint64_t)bytes, device->host_pointer_alignment);

    VkMemoryHostPointerPropertiesEXT properties = {.sType =
                                                       VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
    VkResult result = device->vk.GetMemoryHostPointerPropertiesEXT(device->handle, EXTERNAL_HOST_POINTER,
                                                                   pointer, &properties);
    VkImportMemoryHostPointerInfoEXT info = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
                                             external_get_memory_next(desc), EXTERNAL_HOST_POINTER, pointer};
    external_source source = {.offset_parameter = "its offset",
                              .chain = &info,
                              .bytes = bytes,
                              .type_bits = properties.memoryTypeBits,
                              .is_dedication_fixed = true}; /* VUID-VkMemoryAllocateInfo-pNext-02806 */
    return result == VK_SUCCESS ? external_import(pool, call, desc, &source, out) : result;
}
