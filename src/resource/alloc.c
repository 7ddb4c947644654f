#include "resource/alloc.h"

#include "resource/binding.h"
#include "resource/requirements.h"

VKPOOL_INLINE VkResult alloc_zero_after_failure(VkResult result, vkpool_allocation *out)
{
    if (VKPOOL_UNLIKELY(result != VK_SUCCESS))
        *out = (vkpool_allocation){};
    return result;
}

VKPOOL_NOINLINE VkResult vkpool_allocate_request(vkpool *pool, const vkpool_request *request,
                                                 VkDeviceSize offset, vkpool_allocation *out)
{
    assert(request->resource_type == VKPOOL_RESOURCE_NONE && !request->slice_usage);
    vkpool_request plain = *request; /* tells the compiler what the assertion says */
    plain.resource_type = VKPOOL_RESOURCE_NONE;
    plain.slice_usage = plain.slice_class = 0;
    return alloc_zero_after_failure(
        vkpool_allocate_and_bind(pool, &plain, &(vkpool_binding){.offset = offset}, out), out);
}

VKPOOL_NOINLINE VkResult vkpool_alloc_for_call(vkpool *pool, const vkpool_call *call,
                                               const vkpool_alloc_desc *desc, vkpool_allocation *out)
{
    vkpool_request request;
    VkResult result = vkpool_make_request(pool, call, desc, &request);
    return result == VK_SUCCESS ? vkpool_allocate_request(pool, &request, 0, out)
                                : alloc_zero_after_failure(result, out);
}

VKPOOL_INLINE VkResult alloc_bare(vkpool *pool, const vkpool_alloc_desc *desc, const char *name,
                                  const vkpool_alloc_options *options, vkpool_allocation *out)
{
    const vkpool_call call = {&pool->log, "vkpool_alloc", name};
    vkpool_request request;
    VkResult result = vkpool_make_bare_request(&call, desc, name, options, &request);
    if (VKPOOL_LIKELY(result == VK_SUCCESS))
        result = vkpool_allocate_and_bind(pool, &request, &(vkpool_binding){}, out);
    return alloc_zero_after_failure(result, out);
}

VKPOOL_NOINLINE static VkResult alloc_bare_with_options(vkpool *pool, const vkpool_alloc_desc *desc,
                                                        vkpool_allocation *out)
{
    return alloc_bare(pool, desc, desc->name, vkpool_get_options(desc->options), out);
}

VKPOOL_NOINLINE static VkResult alloc_bare_with_defaults(vkpool *pool, const vkpool_alloc_desc *desc,
                                                         vkpool_allocation *out)
{
    return alloc_bare(pool, desc, nullptr, &vkpool_default_options, out);
}

VKPOOL_NOINLINE static VkResult alloc_for_resource(vkpool *pool, const vkpool_alloc_desc *desc,
                                                   vkpool_allocation *out)
{
    return vkpool_alloc_for_call(pool, &(vkpool_call){&pool->log, "vkpool_alloc", desc->name}, desc, out);
}

VKPOOL_COLD static VkResult alloc_reject_null(vkpool *pool, const vkpool_alloc_desc *desc,
                                              vkpool_allocation *out)
{
    if (!out) {
        vkpool_log_null_argument(pool, "vkpool_alloc", "out");
        return VK_ERROR_VALIDATION_FAILED_EXT;
    }
    vkpool_log_null_argument(pool, "vkpool_alloc", desc ? "pool" : "desc");
    return alloc_zero_after_failure(VK_ERROR_VALIDATION_FAILED_EXT, out);
}

VkResult vkpool_alloc(vkpool *pool, const vkpool_alloc_desc *desc, vkpool_allocation *out)
{
    if (VKPOOL_UNLIKELY(!pool) || VKPOOL_UNLIKELY(!desc) || VKPOOL_UNLIKELY(!out))
        return alloc_reject_null(pool, desc, out);
    if ((uint64_t)desc->buffer | (uint64_t)desc->image | (uintptr_t)desc->buffer_info |
        (uintptr_t)desc->image_info)
        return alloc_for_resource(pool, desc, out);
    if ((uintptr_t)desc->name | (uintptr_t)desc->options)
        return alloc_bare_with_options(pool, desc, out);
    return alloc_bare_with_defaults(pool, desc, out);
}

VkResult vkpool_free(vkpool *pool, const vkpool_allocation *allocation)
{
    VKPOOL_REQUIRE(pool, pool);
    VKPOOL_REQUIRE(pool, allocation);
    return vkpool_free_allocation(pool, allocation, VKPOOL_RESOURCE_NONE, nullptr);
}
