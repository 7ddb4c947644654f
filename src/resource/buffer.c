#include "resource/buffer.h"

#include "resource/binding.h"
#include "resource/handle.h"

/* Checks a buffer with create flags or a chain, and adds `added_usage` to the chain, of which `storage` may
 * hold a part afterwards. */
VKPOOL_NOINLINE static VkResult buffer_resolve_special(const vkpool_call *call, VkBufferCreateInfo *info,
                                                       bool is_movable, VkBufferUsageFlags added_usage,
                                                       vkpool_chain_storage *storage)
{
    if (vkpool_check_special_buffer(call, info) != VK_SUCCESS)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    if (is_movable && info->flags)
        return VKPOOL_REJECT(call,
                             "options.flags has MOVABLE, but info.flags (0x%" PRIx32
                             ") is not 0, and protected, sparse and capture-replay buffers cannot move",
                             info->flags);
    return vkpool_add_chained_usage(call, &info->pNext, added_usage, storage);
}

/* `is_special` is vkpool_is_special_buffer(&desc->info). A failure leaves `*out` undefined. */
VKPOOL_INLINE VkResult buffer_create(vkpool *pool, const vkpool_call *call, const vkpool_buffer_desc *desc,
                                     const char *name, const vkpool_alloc_options *options,
                                     VkBufferUsageFlags added_usage, bool is_special, vkpool_buffer *out)
{
    vkpool_request request;
    if (vkpool_init_request(&request, call, desc->access, name, options) != VK_SUCCESS)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    if (VKPOOL_UNLIKELY(added_usage) && options->flags & VKPOOL_ALLOC_NO_BIND &&
        !vkpool_access_needs_mapping(desc->access))
        return VKPOOL_REJECT(VKPOOL_COPY_CALL(call),
                             "options.flags (0x%" PRIx32
                             ") has NO_BIND, but data cannot be copied to an unbound buffer",
                             options->flags);
    bool is_movable = options->flags & VKPOOL_ALLOC_MOVABLE;
    if (is_movable)
        added_usage = VKPOOL_TRANSFER_USAGE;
    /* A copy is avoided where possible: its wide loads wait for the caller's narrow stores. */
    const VkBufferCreateInfo *info = &desc->info;
    VkBufferCreateInfo copy;
    if (is_special || added_usage || info->sType != VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO) {
        copy = *info;
        copy.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO;
        copy.usage |= added_usage;
        info = &copy;
    }
    vkpool_usage usage = info->usage;
    vkpool_chain_storage chain_storage;
    if (VKPOOL_UNLIKELY(is_special)) {
        if (buffer_resolve_special(call, &copy, is_movable, added_usage, &chain_storage) != VK_SUCCESS ||
            vkpool_apply_allocate_flags(pool, &request, vkpool_get_buffer_allocate_flags(info)) != VK_SUCCESS)
            return VK_ERROR_VALIDATION_FAILED_EXT;
        usage = vkpool_get_buffer_usage(info);
    }
    if (is_movable && vkpool_check_movable_usage(call, usage) != VK_SUCCESS)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    VkResult result = vkpool_create_buffer_handle(pool, call, info, usage, &out->buffer);
    if (VKPOOL_UNLIKELY(result != VK_SUCCESS))
        return result;

    out->address = 0;
    request.resource_type = VKPOOL_RESOURCE_BUFFER;
    request.buffer = out->buffer;
    vkpool_saved_chain *saved_chain = nullptr;
    vkpool_apply_buffer_usage(pool, &request, usage);
    result = vkpool_query_requirements(pool, &request, true);
    if (is_movable && result == VK_SUCCESS)
        result = VKPOOL_SAVE_CHAIN(pool, call, info, &saved_chain);
    if (VKPOOL_UNLIKELY(result != VK_SUCCESS)) {
        vkpool_destroy_handle(&pool->device, request.resource_type, vkpool_get_request_handle(&request));
        return result;
    }
    vkpool_binding binding = {.buffer_size = info->size,
                              .buffer_usage = usage,
                              .saved_chain = saved_chain,
                              .address = &out->address};
    return vkpool_allocate_and_bind(pool, &request, &binding, &out->allocation);
}

VKPOOL_NOINLINE VkResult vkpool_create_buffer_for_function(vkpool *pool, const vkpool_buffer_desc *desc,
                                                           vkpool_buffer *out, const char *function,
                                                           VkBufferUsageFlags added_usage)
{
    const vkpool_call call = {&pool->log, function, desc->name};
    VkResult result = buffer_create(pool, &call, desc, desc->name, vkpool_get_options(desc->options),
                                    added_usage, vkpool_is_special_buffer(&desc->info), out);
    if (VKPOOL_UNLIKELY(result != VK_SUCCESS))
        *out = (vkpool_buffer){};
    return result;
}

VkResult vkpool_create_buffer(vkpool *pool, const vkpool_buffer_desc *desc, vkpool_buffer *out)
{
    VKPOOL_REQUIRE(pool, out);
    VKPOOL_REQUIRE_OR_ZERO(pool, pool, out);
    VKPOOL_REQUIRE_OR_ZERO(pool, desc, out);
    if (VKPOOL_UNLIKELY((uintptr_t)desc->name | (uintptr_t)desc->options) ||
        VKPOOL_UNLIKELY(vkpool_is_special_buffer(&desc->info)))
        return vkpool_create_buffer_for_function(pool, desc, out, __func__, 0);
    VkResult result = buffer_create(pool, VKPOOL_CALL(pool, nullptr), desc, nullptr, &vkpool_default_options,
                                    0, false, out);
    if (VKPOOL_UNLIKELY(result != VK_SUCCESS))
        *out = (vkpool_buffer){};
    return result;
}

VkResult vkpool_destroy_buffer(vkpool *pool, const vkpool_buffer *buffer)
{
    VKPOOL_REQUIRE(pool, pool);
    VKPOOL_REQUIRE(pool, buffer);
    return vkpool_free_allocation(pool, &buffer->allocation, VKPOOL_RESOURCE_BUFFER, &buffer->buffer);
}
