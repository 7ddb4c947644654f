/* Requests, and the checks that every request passes. Nothing here needs the lock. */
#ifndef VKPOOL_ALLOC_REQUEST_H
#define VKPOOL_ALLOC_REQUEST_H

#include "alloc/pool.h"

/* Which function created an allocation, and therefore which one frees it. */
typedef enum vkpool_resource_type {
    VKPOOL_RESOURCE_NONE,
    VKPOOL_RESOURCE_BUFFER,
    VKPOOL_RESOURCE_IMAGE,
    VKPOOL_RESOURCE_SLICE
} vkpool_resource_type;

typedef enum vkpool_dedication {
    VKPOOL_DEDICATION_NONE,
    VKPOOL_DEDICATION_PREFERRED,
    VKPOOL_DEDICATION_REQUIRED
} vkpool_dedication;

/* A validated request. The fast path is compiled into each caller, where most fields are constants. */
typedef struct vkpool_request {
    const vkpool_call *call;
    const vkpool_alloc_options *options; /* never nullptr */
    const char *name;
    VkDeviceSize size, alignment; /* only a slice's alignment may be other than a power of two */
    uint32_t type_bits;
    vkpool_kind kind;
    vkpool_access access;
    vkpool_dedication dedication;
    vkpool_resource_type resource_type;
    VkBufferUsageFlags slice_usage; /* not 0 for a slice */
    uint32_t slice_class;           /* a number from 1 that stands for slice_usage; else 0 */
    uint32_t priority_class;        /* below VKPOOL_PRIORITY_CLASS_COUNT */
    bool needs_address;             /* its buffer has a device address */
    bool shares_memory;             /* a dedicated block must not name the resource */
    uint8_t allocate_flags;         /* VkMemoryAllocateFlags that its block needs, apart from needs_address */
    VkBuffer buffer;                /* the resource, if any */
    VkImage image;
    bool *import_done; /* see vkpool_block_desc. Once it is set, the request is not retried. */
} vkpool_request;

static const vkpool_alloc_options vkpool_default_options = {};

/* Accepts 0. */
VKPOOL_INLINE bool vkpool_is_valid_alignment(VkDeviceSize alignment)
{
    return vkpool_is_pow2(alignment) && alignment <= VKPOOL_MAX_BYTES;
}

VkResult vkpool_check_alignment(const vkpool_call *call, const char *parameter, VkDeviceSize alignment);

/* Checks the fields that vkpool_desc and vkpool_arena_desc have in common. */
VKPOOL_COLD VkResult vkpool_check_placement_policy(const vkpool_call *call, vkpool_fit fit,
                                                   vkpool_merge merge, VkDeviceSize min_alignment);

/* The complete check of `access` and `options`. */
VkResult vkpool_check_options(const vkpool_call *call, vkpool_access access,
                              const vkpool_alloc_options *options);

VKPOOL_COLD void vkpool_log_invalid_requirements(const vkpool_call *call, VkDeviceSize size,
                                                 VkDeviceSize alignment, bool is_from_driver);

VKPOOL_INLINE bool vkpool_options_require_dedicated_block(const vkpool_alloc_options *options)
{
    return options->flags & VKPOOL_ALLOC_DEDICATED || (options->priority > 0 && options->arena.id) ||
           options->memory_next;
}

/* The class of Vulkan's default priority, 0.5. */
constexpr uint32_t VKPOOL_DEFAULT_PRIORITY_CLASS = 3;

/* Whether the request should get a dedicated block, so that vkpool_set_priority can change its priority. */
static inline bool vkpool_needs_pageable_block(const vkpool *pool, const vkpool_request *request)
{
    return request->priority_class && pool->device.enabled & VKPOOL_ENABLED_PAGEABLE && !request->slice_usage;
}

/* Initializes a request from the fields that every description has. `options` is not nullptr. */
VKPOOL_INLINE VkResult vkpool_init_request(vkpool_request *request, const vkpool_call *call,
                                           vkpool_access access, const char *name,
                                           const vkpool_alloc_options *options)
{
    /* Field by field, because compilers clear a struct of this size with a slow string instruction. */
    request->call = call;
    request->options = options;
    request->name = name;
    request->size = 0;
    request->alignment = options->min_alignment;
    request->type_bits = 0;
    request->kind = VKPOOL_KIND_UNKNOWN;
    request->access = access;
    request->dedication = VKPOOL_DEDICATION_NONE;
    request->resource_type = VKPOOL_RESOURCE_NONE;
    request->slice_usage = request->slice_class = request->priority_class = 0;
    request->needs_address = request->shares_memory = false;
    request->allocate_flags = 0;
    request->buffer = VK_NULL_HANDLE;
    request->image = VK_NULL_HANDLE;
    request->import_done = nullptr;

    /* The common options are valid on sight. */
    bool has_common_flags =
        !options->flags || (options->flags == VKPOOL_ALLOC_MOVABLE && access == VKPOOL_ACCESS_GPU);
    if (VKPOOL_UNLIKELY((unsigned)access >= VKPOOL_ACCESS_COUNT || !has_common_flags ||
                        options->priority != 0 || options->memory_next ||
                        !vkpool_is_valid_alignment(options->min_alignment))) {
        if (vkpool_check_options(VKPOOL_COPY_CALL(call), access, options) != VK_SUCCESS)
            return VK_ERROR_VALIDATION_FAILED_EXT;
        if (vkpool_options_require_dedicated_block(options))
            request->dedication = VKPOOL_DEDICATION_REQUIRED;
        if (options->priority > 0)
            request->priority_class = (uint32_t)(options->priority * 4 + 1.5F);
    }
    return VK_SUCCESS;
}

VKPOOL_INLINE const vkpool_alloc_options *vkpool_get_options(const vkpool_alloc_options *options)
{
    return options ? options : &vkpool_default_options;
}

VKPOOL_INLINE VkResult vkpool_apply_kind(vkpool_request *request, vkpool_kind kind)
{
    if (VKPOOL_UNLIKELY((unsigned)kind > VKPOOL_KIND_OPTIMAL))
        return VKPOOL_REJECT(VKPOOL_COPY_CALL(request->call), "desc.kind (%d) is not a valid vkpool_kind",
                             (int)kind);
    request->kind = kind;
    return VK_SUCCESS;
}

/* Adds the requirements of a resource, or those that the application gave. */
VKPOOL_INLINE VkResult vkpool_apply_requirements(vkpool_request *request,
                                                 const VkMemoryRequirements *requirements,
                                                 bool is_from_driver)
{
    VkDeviceSize size = requirements->size;
    VkDeviceSize alignment = requirements->alignment;
    if (VKPOOL_UNLIKELY(((size - 1) | (alignment - 1)) >= VKPOOL_MAX_BYTES) ||
        VKPOOL_UNLIKELY(!vkpool_is_pow2(alignment))) {
        vkpool_log_invalid_requirements(VKPOOL_COPY_CALL(request->call), size, alignment, is_from_driver);
        return VK_ERROR_VALIDATION_FAILED_EXT;
    }
    if (VKPOOL_UNLIKELY(!requirements->memoryTypeBits))
        return VKPOOL_REJECT(VKPOOL_COPY_CALL(request->call), "requirements.memoryTypeBits is 0");
    request->size = size;
    request->alignment = vkpool_max(request->alignment, alignment);
    request->type_bits = requirements->memoryTypeBits;
    return VK_SUCCESS;
}

#endif
