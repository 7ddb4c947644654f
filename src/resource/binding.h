/* Allocates memory for a request and binds its resource, and undoes both after a failure. It is compiled into
 * each function that creates resources. Call these without the lock. */
#ifndef VKPOOL_RESOURCE_BINDING_H
#define VKPOOL_RESOURCE_BINDING_H

#include "alloc/allocate.h"
#include "alloc/bind_gate.h"
#include "resource/saved_create_info.h"

/* What binding needs besides the request. Zeroed, it suits a resource that the application created. */
typedef struct vkpool_binding {
    VkDeviceSize offset; /* of the resource within the allocation */
    /* For a resource that vkpool created: */
    VkDeviceSize buffer_size;
    vkpool_usage buffer_usage;
    const VkImageCreateInfo *image_info;
    vkpool_saved_chain *saved_chain; /* optional; the allocation takes ownership, and a failure frees it */
    VkDeviceAddress *address;        /* receives a buffer's address, if it has one and is bound */
} vkpool_binding;

/* Binds `buffer` if that is given, else `image`. */
VKPOOL_INLINE VkResult vkpool_bind_memory(const vkpool_device *device, VkBuffer buffer, VkImage image,
                                          VkDeviceMemory memory, VkDeviceSize offset)
{
    return !image ? device->vk.BindBufferMemory(device->handle, buffer, memory, offset)
                  : device->vk.BindImageMemory(device->handle, image, memory, offset);
}

/* The same inside the bind gate. */
VkResult vkpool_bind_in_gate(vkpool *pool, VkBuffer buffer, VkImage image, VkDeviceMemory memory,
                             VkDeviceSize offset);

/* Passes `name` to VK_EXT_debug_utils for the handles that are given, and for a dedicated block. */
VKPOOL_COLD void vkpool_name_objects(const vkpool_device *device, VkBuffer buffer, VkImage image,
                                     const vkpool_allocation *allocation, const char *name);

/* Frees an allocation that could not be bound. */
VKPOOL_COLD void vkpool_undo_allocation(vkpool *pool, uint64_t id, vkpool_resource_type type);

VKPOOL_INLINE vkpool_resource_handle vkpool_get_request_handle(const vkpool_request *request)
{
    return vkpool_make_handle(request->resource_type, request->buffer, request->image);
}

VKPOOL_INLINE void vkpool_save_resource(vkpool_node *node, vkpool_records records,
                                        const vkpool_request *request, const vkpool_binding *binding)
{
    vkpool_metadata *metadata = records.metadata;
    assert(metadata && (records.movable || !binding->saved_chain));
    metadata->handle = vkpool_get_request_handle(request);
    if (request->resource_type == VKPOOL_RESOURCE_IMAGE) {
        vkpool_pack_image_info(binding->image_info, &metadata->image);
    } else {
        metadata->buffer.size = binding->buffer_size;
        metadata->buffer.usage = binding->buffer_usage;
    }
    if (VKPOOL_UNLIKELY(binding->saved_chain)) {
        records.movable->saved_chain = binding->saved_chain;
        node->tag |= VKPOOL_TAG_NEEDS_SLOW_FREE;
    }
}

/* The part of vkpool_allocate_and_bind that follows the allocation of `node`. It is entered with the lock,
 * and releases it. `frees_retired_blocks` is a constant. */
VKPOOL_INLINE VkResult vkpool_unlock_and_bind(vkpool *pool, vkpool_node *node, vkpool_records records,
                                              const vkpool_request *request, const vkpool_binding *binding,
                                              vkpool_allocation *out, bool frees_retired_blocks)
{
    const vkpool_device *device = &pool->device;
    const vkpool_alloc_options *options = request->options;
    bool owns_handle = vkpool_type_owns_handle(request->resource_type);
    bool has_resource = owns_handle || request->buffer || request->image;
    if (owns_handle)
        vkpool_save_resource(node, records, request, binding);
    /* Until the resource is bound, its arena cannot be reset and it cannot move. */
    vkpool_block_list *arena = nullptr;
    vkpool_movable_state *movable = nullptr;
    if (has_resource && options->arena.id) {
        arena = vkpool_get_list(vkpool_get_block(pool, node));
        arena->arena.active_request_count++;
    }
    if (has_resource && options->flags & VKPOOL_ALLOC_MOVABLE)
        movable = records.movable;
    if (frees_retired_blocks)
        vkpool_free_retired_blocks(&pool->memory);
    bool must_bind = has_resource && !(options->flags & VKPOOL_ALLOC_NO_BIND);
    bool has_first_slot = must_bind && vkpool_enter_bind_gate(pool);
    vkpool_unlock_pool(pool);

    VkResult result = VK_SUCCESS;
    if (must_bind) {
        VkDeviceSize offset = out->offset + binding->offset;
        if (request->resource_type == VKPOOL_RESOURCE_IMAGE)
            result = device->vk.BindImageMemory(device->handle, request->image, out->memory, offset);
        else
            result = vkpool_bind_memory(device, request->buffer, request->image, out->memory, offset);
        vkpool_leave_bind_gate(pool, has_first_slot);
        if (binding->address && request->needs_address && result == VK_SUCCESS)
            *binding->address = vkpool_get_buffer_address(device, request->buffer, binding->buffer_usage);
    }
    if (VKPOOL_UNLIKELY(result != VK_SUCCESS)) {
        vkpool_undo_allocation(pool, out->id, request->resource_type);
    } else {
        if (request->name && device->enabled & VKPOOL_ENABLED_DEBUG_UTILS)
            vkpool_name_objects(device, request->buffer, request->image, out, request->name);
        if (movable) /* pairs with the defragmenter's acquire load */
            atomic_store_explicit(&movable->ready_frame, vkpool_get_current_frame(pool),
                                  memory_order_release);
    }
    if (arena) {
        vkpool_lock_pool(pool);
        assert(arena->arena.active_request_count);
        arena->arena.active_request_count--;
        vkpool_unlock_pool(pool);
    }
    return result;
}

/* vkpool_allocate_and_bind for every case. It acquires the lock unless `is_locked`, and releases it. */
VKPOOL_COLD VkResult vkpool_allocate_and_bind_slow_path(vkpool *pool, const vkpool_request *request,
                                                        const vkpool_binding *binding, vkpool_allocation *out,
                                                        bool is_locked);

/* A failure leaves `*out` undefined, and destroys a resource that vkpool created. */
VKPOOL_INLINE VkResult vkpool_allocate_and_bind(vkpool *pool, const vkpool_request *request,
                                                const vkpool_binding *binding, vkpool_allocation *out)
{
    /* The dedication is tested before the lock, where the compiler merges that with the test that set it. */
    bool is_locked =
        VKPOOL_LIKELY(!request->dedication) && VKPOOL_LIKELY(vkpool_lock_pool_unless_in_callback(pool));
    if (is_locked) {
        vkpool_records records;
        vkpool_node *node = vkpool_allocate_fast_path(pool, request, out, &records);
        if (VKPOOL_LIKELY(node))
            return vkpool_unlock_and_bind(pool, node, records, request, binding, out, false);
    }
    /* Only the copies' addresses escape, so the compiler keeps the originals in registers and constants. */
    vkpool_request request_copy = *request;
    request_copy.call = VKPOOL_COPY_CALL(request->call);
    vkpool_binding binding_copy = *binding;
    return vkpool_allocate_and_bind_slow_path(pool, &request_copy, &binding_copy, out, is_locked);
}

#endif
