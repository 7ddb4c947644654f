#include "resource/slice.h"

#include "alloc/allocate.h"
#include "alloc/listener.h"
#include "resource/handle.h"

/* A stride is the size of one vertex or element. A far larger one is invalid, and could overflow. */
constexpr VkDeviceSize MAX_SLICE_STRIDE = UINT64_C(1) << 30;

/* What the slices of one usage have in common. The classes form a list that is read without the lock: a class
 * is published by a release store under the lock, and never changes afterwards. */
typedef struct vkpool_slice_usage_class {
    VkBufferUsageFlags usage;
    uint32_t type_bits;
    VkDeviceSize alignment;
    uint32_t number; /* from 1 */
    struct vkpool_slice_usage_class *next;
} vkpool_slice_usage_class;

/* Frees the classes with the pool. */
typedef struct slice_listener {
    vkpool_listener listener;
    vkpool *pool;
} slice_listener;

static void slice_on_destroy(vkpool_listener *listener)
{
    vkpool *pool = ((slice_listener *)listener)->pool;
    for (vkpool_slice_usage_class *usage_class = pool->extensions.slice_usage_classes, *next; usage_class;
         usage_class = next) {
        next = usage_class->next;
        vkpool_host_free(&pool->host, usage_class);
    }
    vkpool_host_free(&pool->host, listener);
}

VKPOOL_INLINE const vkpool_slice_usage_class *slice_find_class(vkpool *pool, VkBufferUsageFlags usage)
{
    const vkpool_slice_usage_class *usage_class =
        atomic_load_explicit(&pool->extensions.slice_usage_classes, memory_order_acquire);
    while (usage_class && usage_class->usage != usage)
        usage_class = usage_class->next;
    return usage_class;
}

static VkResult slice_publish_class(vkpool *pool, VkBufferUsageFlags usage, uint32_t type_bits)
{
    VKPOOL_ASSERT_LOCKED(pool);
    vkpool_slice_usage_class *newest = pool->extensions.slice_usage_classes;
    vkpool_slice_usage_class *usage_class = vkpool_host_alloc(&pool->host, 1, sizeof *usage_class);
    if (!usage_class)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    if (!newest) {
        slice_listener *listener = vkpool_host_alloc(&pool->host, 1, sizeof *listener);
        if (!listener) {
            vkpool_host_free(&pool->host, usage_class);
            return VK_ERROR_OUT_OF_HOST_MEMORY;
        }
        *listener = (slice_listener){{.on_destroy = slice_on_destroy}, pool};
        vkpool_link_listener(pool, &listener->listener);
    }
    *usage_class = (vkpool_slice_usage_class){.usage = usage,
                                              .type_bits = type_bits,
                                              .alignment = vkpool_get_slice_alignment(&pool->device, usage),
                                              .number = newest ? newest->number + 1 : 1,
                                              .next = newest};
    atomic_store_explicit(&pool->extensions.slice_usage_classes, usage_class, memory_order_release);
    return VK_SUCCESS;
}

/* The usage alone determines a buffer's memory types, so one small buffer gives them for every size. */
VKPOOL_COLD static VkResult slice_add_class(vkpool *pool, const vkpool_call *call, VkBufferUsageFlags usage)
{
    if (vkpool_is_forbidden_call(pool, call->function))
        return VK_ERROR_VALIDATION_FAILED_EXT;
    vkpool_alloc_desc probe = {.buffer_info = &(VkBufferCreateInfo){.size = 256, .usage = usage}};
    VkResult result = vkpool_create_resource(pool, call, &probe);
    if (result != VK_SUCCESS)
        return result;
    VkMemoryRequirements requirements;
    pool->device.vk.GetBufferMemoryRequirements(pool->device.handle, probe.buffer, &requirements);
    vkpool_destroy_resource(pool, &probe);

    vkpool_lock_pool(pool);
    if (!slice_find_class(pool, usage))
        result =
            slice_publish_class(pool, usage, requirements.memoryTypeBits & pool->device.bindable_type_bits);
    vkpool_unlock_pool(pool);
    return result;
}

VKPOOL_INLINE VkResult slice_check_desc(const vkpool *pool, const vkpool_slice_desc *desc,
                                        const vkpool_request *request)
{
    const vkpool_call *call = request->call;
    if (VKPOOL_UNLIKELY(!desc->usage))
        return VKPOOL_REJECT(call, "desc.usage is 0");
    if (VKPOOL_UNLIKELY(desc->size - 1 >= pool->device.max_buffer_bytes))
        return VKPOOL_REJECT(call, "desc.size (%" PRIu64 ") is not between 1 and maxBufferSize", desc->size);
    if (VKPOOL_UNLIKELY(desc->stride > MAX_SLICE_STRIDE))
        return VKPOOL_REJECT(call, "desc.stride (%" PRIu64 ") exceeds 2^30", desc->stride);
    if (VKPOOL_UNLIKELY(request->alignment > MAX_SLICE_STRIDE))
        return VKPOOL_REJECT(call, "options.min_alignment (%" PRIu64 ") exceeds 2^30", request->alignment);
    if (VKPOOL_UNLIKELY(request->dedication || request->options->arena.id))
        return VKPOOL_REJECT(call, "desc.options request %s, which a slice cannot have",
                             request->dedication ? "a dedicated block" : "an arena");
    if (request->options->flags & VKPOOL_ALLOC_MOVABLE)
        return vkpool_check_movable_usage(call, desc->usage);
    return VK_SUCCESS;
}

VKPOOL_INLINE VkResult slice_make_request(vkpool *pool, const vkpool_call *call,
                                          const vkpool_slice_desc *desc, const char *name,
                                          const vkpool_alloc_options *options, vkpool_request *request)
{
    if (vkpool_init_request(request, call, desc->access, name, options) != VK_SUCCESS ||
        slice_check_desc(pool, desc, request) != VK_SUCCESS)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    VkBufferUsageFlags usage = desc->usage | VKPOOL_TRANSFER_USAGE;
    const vkpool_slice_usage_class *usage_class;
    while (VKPOOL_UNLIKELY(!(usage_class = slice_find_class(pool, usage)))) {
        VkResult result = slice_add_class(pool, call, usage);
        if (result != VK_SUCCESS)
            return result;
    }
    request->resource_type = VKPOOL_RESOURCE_SLICE;
    request->slice_usage = usage;
    request->slice_class = usage_class->number;
    request->size = desc->size;
    request->alignment = vkpool_max(request->alignment, usage_class->alignment);
    if (desc->stride)
        request->alignment = vkpool_lcm(request->alignment, desc->stride);
    request->type_bits = usage_class->type_bits;
    request->kind = VKPOOL_KIND_LINEAR;
    return VK_SUCCESS;
}

VKPOOL_INLINE VkResult slice_allocate(vkpool *pool, const vkpool_call *call, const vkpool_slice_desc *desc,
                                      const char *name, const vkpool_alloc_options *options,
                                      vkpool_slice *out)
{
    vkpool_request request;
    VkResult result = slice_make_request(pool, call, desc, name, options, &request);
    if (VKPOOL_LIKELY(result == VK_SUCCESS) &&
        VKPOOL_UNLIKELY(!vkpool_lock_pool_for_call(pool, call->function)))
        result = VK_ERROR_VALIDATION_FAILED_EXT;
    if (VKPOOL_LIKELY(result == VK_SUCCESS)) {
        vkpool_allocate_result allocated = vkpool_allocate(pool, &request, &out->allocation);
        result = allocated.result;
        if (VKPOOL_LIKELY(allocated.node)) {
            const vkpool_block *block = vkpool_get_block(pool, allocated.node);
            out->buffer = block->buffer;
            out->offset = out->allocation.offset;
            out->size = out->allocation.size;
            out->mapped = out->allocation.mapped;
            out->address = block->address ? block->address + out->offset : 0;
        }
        vkpool_free_retired_blocks_and_unlock(pool);
    }
    if (VKPOOL_UNLIKELY(result != VK_SUCCESS))
        *out = (vkpool_slice){};
    return result;
}

VKPOOL_NOINLINE VkResult vkpool_alloc_slice_for_call(vkpool *pool, const vkpool_call *call,
                                                     const vkpool_slice_desc *desc, vkpool_slice *out)
{
    return slice_allocate(pool, call, desc, desc->name, vkpool_get_options(desc->options), out);
}

VkResult vkpool_alloc_slice(vkpool *pool, const vkpool_slice_desc *desc, vkpool_slice *out)
{
    VKPOOL_REQUIRE(pool, out);
    VKPOOL_REQUIRE_OR_ZERO(pool, pool, out);
    VKPOOL_REQUIRE_OR_ZERO(pool, desc, out);
    if (desc->name || desc->options)
        return vkpool_alloc_slice_for_call(pool, VKPOOL_CALL(pool, desc->name), desc, out);
    return slice_allocate(pool, VKPOOL_CALL(pool, nullptr), desc, nullptr, &vkpool_default_options, out);
}

VkResult vkpool_free_slice(vkpool *pool, const vkpool_slice *slice)
{
    VKPOOL_REQUIRE(pool, pool);
    VKPOOL_REQUIRE(pool, slice);
    return vkpool_free_allocation(pool, &slice->allocation, VKPOOL_RESOURCE_SLICE, nullptr);
}
