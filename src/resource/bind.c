#include "resource/bind.h"

#include "alloc/use.h"
#include "resource/binding.h"
#include "resource/handle.h"
#include "vkpool/bind.h"

VkResult vkpool_get_resource_requirements(const vkpool *pool, const vkpool_call *call,
                                          const vkpool_alloc_desc *desc, vkpool_request *out)
{
    /* An unknown usage would imply every address alignment, which is no reason to reject a bind. */
    static const VkBufferCreateInfo no_usage = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO};
    vkpool_alloc_desc resource = *desc;
    resource.options = nullptr;
    if (resource.buffer && !resource.buffer_info)
        resource.buffer_info = &no_usage;
    return vkpool_make_bind_request(pool, call, &resource, out);
}

VkResult vkpool_check_fit(const vkpool_call *call, const vkpool_request *resource, VkDeviceSize start,
                          VkDeviceSize bytes, VkDeviceSize offset, const char *parameter)
{
    if (resource->size > vkpool_saturating_sub(bytes, offset))
        return VKPOOL_REJECT(call,
                             "the resource requires %" PRIu64 " bytes, but %s is %" PRIu64
                             " and the memory has %" PRIu64,
                             resource->size, parameter, offset, bytes);
    if ((start + offset) % resource->alignment)
        return VKPOOL_REJECT(call,
                             "the resource requires an alignment of %" PRIu64 ", but %s is %" PRIu64
                             ", which is byte %" PRIu64 " of the block",
                             resource->alignment, parameter, offset, start + offset);
    return VK_SUCCESS;
}

static bool bind_is_dedicated_to(const vkpool_block *block, const vkpool_request *resource)
{
    return resource->buffer ? block->dedicated_buffer == resource->buffer
                            : block->dedicated_image == resource->image;
}

/* Whether the pool has a record that the allocation was made for this resource. */
static bool bind_is_owner(const vkpool *pool, const vkpool_node *node, const vkpool_request *resource)
{
    vkpool_resource_type type = vkpool_get_resource_type(node);
    if (type == VKPOOL_RESOURCE_BUFFER)
        return vkpool_get_metadata(pool, node)->handle.buffer == resource->buffer;
    if (type == VKPOOL_RESOURCE_IMAGE)
        return vkpool_get_metadata(pool, node)->handle.image == resource->image;
    return bind_is_dedicated_to(vkpool_get_block(pool, node), resource);
}

/* Returns why the allocation cannot take the resource at any offset, or nullptr. */
static const char *bind_get_rejection_reason(const vkpool *pool, const vkpool_node *node,
                                             const vkpool_request *resource)
{
    const vkpool_block *block = vkpool_get_block(pool, node);
    vkpool_resource_type type = vkpool_get_resource_type(node);
    if (type == VKPOOL_RESOURCE_SLICE)
        return "is a slice";
    if (type != VKPOOL_RESOURCE_NONE && node->tag & VKPOOL_TAG_MOVABLE)
        return "is movable, and the resource would not move with it";
    VkMemoryAllocateFlags required_flags = resource->allocate_flags;
    if (resource->needs_address)
        required_flags |= VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT;
    if (required_flags & ~block->allocate_flags)
        return "was not allocated with the VkMemoryAllocateFlags that the resource requires: give the "
               "resource and its info to vkpool_alloc";
    if (required_flags & VKPOOL_MEMORY_ALLOCATE_ZERO_INITIALIZE &&
        (!block->dedicated || (type != VKPOOL_RESOURCE_NONE && !bind_is_owner(pool, node, resource))))
        return "may have been written, but the image's initialLayout is ZERO_INITIALIZED";
    if (bind_is_dedicated_to(block, resource))
        return nullptr;
    if (block->dedicated_buffer || block->dedicated_image)
        return "is dedicated to another resource: allocate it with VKPOOL_ALLOC_ALIASABLE";
    if (resource->dedication == VKPOOL_DEDICATION_REQUIRED)
        return "is not dedicated to the resource, which requires that: give the resource to vkpool_alloc";
    return nullptr;
}

/* Neighbors, also future ones, are separated only from the allocation's own kind. A resource of any other
 * kind must stay within the pages that lie entirely inside the allocation. */
static bool bind_respects_granularity(const vkpool *pool, const vkpool_node *node,
                                      const vkpool_request *resource, VkDeviceSize start)
{
    if (resource->kind && (uint32_t)resource->kind == (node->tag & VKPOOL_TAG_KINDS))
        return true;
    VkDeviceSize page_bytes = vkpool_max(pool->device.limits.bufferImageGranularity, 1);
    VkDeviceSize end = vkpool_min(vkpool_round_up(start + resource->size, page_bytes),
                                  vkpool_get_block_bytes(vkpool_get_block(pool, node)));
    return start - start % page_bytes >= node->offset && end <= node->offset + vkpool_get_range_size(node);
}

/* Returns the node whose range a resource is bound in: `node`, or the destination of its planned move, unless
 * `allocation` is that move's `from`. */
static const vkpool_node *bind_select_range(const vkpool *pool, const vkpool_node *node,
                                            const vkpool_allocation *allocation)
{
    const vkpool_movable_state *movable = vkpool_find_movable_state(pool, node);
    const vkpool_node *destination = movable ? vkpool_get_move_destination(movable) : nullptr;
    bool is_source =
        allocation->memory == vkpool_get_block(pool, node)->memory && allocation->offset == node->offset;
    return destination && !is_source && vkpool_get_resource_type(node) == VKPOOL_RESOURCE_NONE ? destination
                                                                                               : node;
}

static VkResult bind_check(const vkpool *pool, const vkpool_node *node, const vkpool_request *resource,
                           const vkpool_allocation *allocation, VkDeviceSize offset)
{
    const vkpool_call *call = VKPOOL_NODE_CALL(pool, resource->call->function, node);
    const char *reason = bind_get_rejection_reason(pool, node, resource);
    if (reason)
        return VKPOOL_REJECT(call, "allocation.id (0x%" PRIx64 ") %s", allocation->id, reason);
    if (!(resource->type_bits >> allocation->memory_type & 1))
        return VKPOOL_REJECT(call,
                             "the allocation has memory type %" PRIu32
                             ", which the resource's memoryTypeBits (0x%" PRIx32 ") does not allow",
                             allocation->memory_type, resource->type_bits);
    VkResult result =
        vkpool_check_fit(call, resource, allocation->offset, allocation->size, offset, "offset");
    if (result == VK_SUCCESS && !bind_is_owner(pool, node, resource) &&
        !bind_respects_granularity(pool, node, resource, allocation->offset + offset))
        return VKPOOL_REJECT(
            call,
            "the resource's kind is %s, and it could share a bufferImageGranularity page with a neighbor: %s",
            resource->kind ? "not the allocation's" : "unknown",
            resource->kind ? "allocate with VKPOOL_KIND_UNKNOWN" : "give desc.image_info or desc.kind");
    return result;
}

static VkResult bind_with_chain(const vkpool_device *device, const vkpool_bind_desc *desc,
                                VkDeviceMemory memory, VkDeviceSize offset)
{
    VkBindBufferMemoryInfo buffer = {VK_STRUCTURE_TYPE_BIND_BUFFER_MEMORY_INFO, desc->next, desc->buffer,
                                     memory, offset};
    VkBindImageMemoryInfo image = {VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_INFO, desc->next, desc->image, memory,
                                   offset};
    return desc->buffer ? device->vk.BindBufferMemory2(device->handle, 1, &buffer)
                        : device->vk.BindImageMemory2(device->handle, 1, &image);
}

static VkResult bind_resource(vkpool *pool, const vkpool_call *call, const vkpool_allocation *allocation,
                              const vkpool_bind_desc *desc)
{
    vkpool_request resource;
    VkResult result = vkpool_get_resource_requirements(pool, call,
                                                       &(vkpool_alloc_desc){.buffer = desc->buffer,
                                                                            .image = desc->image,
                                                                            .buffer_info = desc->buffer_info,
                                                                            .image_info = desc->image_info,
                                                                            .kind = desc->kind},
                                                       &resource);
    const vkpool_node *node =
        result == VK_SUCCESS ? vkpool_lock_and_find_allocation(pool, allocation, call->function) : nullptr;
    if (!node)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    vkpool_allocation current;
    node = bind_select_range(pool, node, allocation);
    vkpool_get_allocation(pool, node, &current);
    current.id = allocation->id; /* a move's destination has none of its own */
    result = bind_check(pool, node, &resource, &current, desc->offset);
    vkpool_unlock_pool(pool);
    if (result != VK_SUCCESS)
        return result;
    VkDeviceSize offset = current.offset + desc->offset;
    bool has_first_slot = vkpool_lock_and_enter_bind_gate(pool);
    result = desc->next
                 ? bind_with_chain(&pool->device, desc, current.memory, offset)
                 : vkpool_bind_memory(&pool->device, desc->buffer, desc->image, current.memory, offset);
    vkpool_leave_bind_gate(pool, has_first_slot);
    return result;
}

VkResult vkpool_bind(vkpool *pool, const vkpool_allocation *allocation, const vkpool_bind_desc *desc)
{
    VKPOOL_REQUIRE_POOL(pool);
    VKPOOL_REQUIRE(pool, desc);
    const vkpool_call *call = VKPOOL_CALL(pool, nullptr);
    if (!desc->buffer == !desc->image)
        return VKPOOL_REJECT(call, "exactly one of desc.buffer and desc.image must be given");
    if (desc->next && !(pool->device.enabled & VKPOOL_ENABLED_BIND2))
        return VKPOOL_REJECT(call, "desc.next requires Vulkan 1.1 or VKPOOL_ENABLED_BIND2");
    return bind_resource(pool, call, allocation, desc);
}

/* Creates the resource for the info in `resource`, and binds it. A failure destroys it. */
static VkResult bind_new_resource(vkpool *pool, const vkpool_call *call, const vkpool_allocation *allocation,
                                  VkDeviceSize offset, vkpool_alloc_desc *resource)
{
    VkResult result = vkpool_create_resource(pool, call, resource);
    if (result != VK_SUCCESS)
        return result;
    result = bind_resource(pool, call, allocation,
                           &(vkpool_bind_desc){.buffer = resource->buffer,
                                               .image = resource->image,
                                               .buffer_info = resource->buffer_info,
                                               .image_info = resource->image_info,
                                               .offset = offset});
    if (result != VK_SUCCESS)
        vkpool_destroy_resource(pool, resource);
    return result;
}

VkResult vkpool_create_buffer_at(vkpool *pool, const vkpool_allocation *allocation, VkDeviceSize offset,
                                 const VkBufferCreateInfo *info, VkBuffer *out)
{
    VKPOOL_REQUIRE(pool, out);
    *out = VK_NULL_HANDLE;
    VKPOOL_REQUIRE_POOL(pool);
    VKPOOL_REQUIRE(pool, allocation);
    VKPOOL_REQUIRE(pool, info);
    vkpool_alloc_desc resource = {.buffer_info = info};
    VkResult result = bind_new_resource(pool, VKPOOL_CALL(pool, nullptr), allocation, offset, &resource);
    if (result == VK_SUCCESS)
        *out = resource.buffer;
    return result;
}

VkResult vkpool_create_image_at(vkpool *pool, const vkpool_allocation *allocation, VkDeviceSize offset,
                                const VkImageCreateInfo *info, VkImage *out)
{
    VKPOOL_REQUIRE(pool, out);
    *out = VK_NULL_HANDLE;
    VKPOOL_REQUIRE_POOL(pool);
    VKPOOL_REQUIRE(pool, allocation);
    VKPOOL_REQUIRE(pool, info);
    vkpool_alloc_desc resource = {.image_info = info};
    VkResult result = bind_new_resource(pool, VKPOOL_CALL(pool, nullptr), allocation, offset, &resource);
    if (result == VK_SUCCESS)
        *out = resource.image;
    return result;
}
