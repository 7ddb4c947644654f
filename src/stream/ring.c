/* The public ring API: a ring buffer on a timeline, aligned for one buffer usage. One thread at
 * a time allocates from a ring; its listener callbacks take the ring buffer's lock. */
#include "vkpool/ring.h"

#include "alloc/listener.h"
#include "alloc/progress.h"
#include "resource/requirements.h"
#include "stream/ring_buffer.h"

#include <assert.h>

/* About a thousand uniform blocks of 256 bytes. */
constexpr VkDeviceSize RING_DEFAULT_MIN_BYTES = 256 * VKPOOL_KIB;

/* Larger than any heap, and small enough that sums of sizes and strides cannot overflow. */
constexpr VkDeviceSize RING_MAX_BYTES = UINT64_C(1) << 48;

struct vkpool_ring {
    vkpool_listener listener;
    VkDeviceSize alignment_mask;
    /* cached_alignment is the least common multiple of the ring's alignment and cached_stride, or 0 if that
     * overflows. Consecutive calls with one stride compute it once. */
    VkDeviceSize cached_stride, cached_alignment;
    vkpool_ring_buffer ring_buffer;
    char *name; /* nullptr once it has been destroyed */
};

static_assert(offsetof(vkpool_ring, listener) == 0, "the callbacks cast the listener to its ring");

static void ring_free(vkpool_ring *ring)
{
    vkpool *pool = ring->ring_buffer.pool;
    vkpool_timeline_state *timeline = ring->ring_buffer.desc.timeline;
    vkpool_ring_buffer_destroy(&ring->ring_buffer);
    vkpool_release_timeline(pool, timeline);
    vkpool_host_free(&pool->host, ring->name);
    ring->name = nullptr;
    vkpool_add_tombstone(pool, &pool->extensions.destroyed_rings, &ring->listener);
}

static vkpool_ring *ring_get_from_listener(vkpool_listener *listener)
{
    return (vkpool_ring *)listener;
}

/* Sets `*call` for the public `function`, and rejects a ring that cannot be used now. */
static VkResult ring_begin_call(const vkpool_ring *ring, const char *function, vkpool_call *call)
{
    *call = (vkpool_call){.function = function};
    if (!ring)
        return VKPOOL_REJECT(call, "ring is NULL");
    call->log = &ring->ring_buffer.pool->log;
    call->name = ring->name;
    if (vkpool_is_forbidden_call(ring->ring_buffer.pool, function))
        return VK_ERROR_VALIDATION_FAILED_EXT;
    if (!ring->name)
        return VKPOOL_REJECT(call, "ring (%p) has been destroyed", (const void *)ring);
    if (ring->ring_buffer.is_allocating)
        return VKPOOL_REJECT(call, "ring is in use by the vkpool_ring_alloc that called on_pressure");
    return VK_SUCCESS;
}

static void ring_on_frame(vkpool_listener *listener)
{
    vkpool_ring_buffer_release_idle_buffers(&ring_get_from_listener(listener)->ring_buffer, false);
}

static void ring_on_trim(vkpool_listener *listener)
{
    vkpool_ring_buffer_release_idle_buffers(&ring_get_from_listener(listener)->ring_buffer, true);
}

static void ring_on_destroy(vkpool_listener *listener)
{
    ring_free(ring_get_from_listener(listener));
}

static VkResult ring_validate_desc(const vkpool_call *call, const vkpool_ring_desc *desc)
{
    if (!desc->usage)
        return VKPOOL_REJECT(call, "desc.usage (0) must have at least one bit set");
    if (desc->min_bytes > RING_MAX_BYTES)
        return VKPOOL_REJECT(call, "desc.min_bytes (%" PRIu64 ") exceeds 2^48", desc->min_bytes);
    if (desc->descriptor_range > UINT32_MAX)
        return VKPOOL_REJECT(
            call, "desc.descriptor_range (%" PRIu64 ") exceeds 2^32 - 1, the limit of any descriptor",
            desc->descriptor_range);
    const vkpool_alloc_options *options = desc->options;
    if (!options)
        return VK_SUCCESS;
    if (options->flags & (VKPOOL_ALLOC_NO_BIND | VKPOOL_ALLOC_MOVABLE))
        return VKPOOL_REJECT(call,
                             "options.flags (0x%" PRIx32
                             ") must not contain VKPOOL_ALLOC_NO_BIND or VKPOOL_ALLOC_MOVABLE for a ring",
                             options->flags);
    if (!vkpool_is_pow2(options->min_alignment) || options->min_alignment > RING_MAX_BYTES)
        return VKPOOL_REJECT(call, "options.min_alignment (%" PRIu64 ") is not a power of two up to 2^48",
                             options->min_alignment);
    return VK_SUCCESS;
}

VkResult vkpool_create_ring(vkpool *pool, const vkpool_ring_desc *desc, vkpool_ring **out)
{
    VKPOOL_REQUIRE(pool, out);
    *out = nullptr;
    VKPOOL_REQUIRE_POOL(pool);
    VKPOOL_REQUIRE(pool, desc);
    const vkpool_call *call = VKPOOL_CALL(pool, desc->name);
    VkResult result = ring_validate_desc(call, desc);
    if (result == VK_SUCCESS)
        result = vkpool_check_usage(pool, call, desc->usage);
    if (result != VK_SUCCESS)
        return result;

    vkpool_timeline_state *timeline = vkpool_acquire_timeline(pool, call, desc->timeline);
    if (!timeline)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    char *name = vkpool_host_strdup(&pool->host, desc->name ? desc->name : "ring");
    vkpool_ring *ring =
        name ? vkpool_allocate_listener(pool, &pool->extensions.destroyed_rings, sizeof *ring) : nullptr;
    if (!ring) {
        vkpool_host_free(&pool->host, name);
        vkpool_release_timeline(pool, timeline);
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    ring->name = name;

    vkpool_ring_buffer_desc buffer_desc = {
        .usage = desc->usage,
        .access = VKPOOL_ACCESS_DYNAMIC,
        .name = ring->name,
        .min_bytes = desc->min_bytes ? desc->min_bytes : RING_DEFAULT_MIN_BYTES,
        .max_bytes = UINT64_MAX,
        .padding_bytes = desc->descriptor_range,
        .timeline = timeline,
    };
    if (desc->options)
        buffer_desc.options = *desc->options;
    /* Backing buffers get the alignment of the slices, so that the slices' addresses are aligned too. */
    VkDeviceSize alignment =
        vkpool_max(vkpool_max(buffer_desc.options.min_alignment, pool->allocator.min_alignment),
                   vkpool_get_slice_alignment(&pool->device, desc->usage));
    assert(alignment && vkpool_is_pow2(alignment));
    buffer_desc.options.min_alignment = alignment;
    ring->alignment_mask = alignment - 1;
    ring->cached_alignment = alignment;
    vkpool_ring_buffer_init(&ring->ring_buffer, pool, &buffer_desc);

    ring->listener = (vkpool_listener){.on_frame = ring_on_frame,
                                       .on_trim = ring_on_trim,
                                       .on_destroy = ring_on_destroy,
                                       .timeline = timeline};
    vkpool_add_listener(pool, &ring->listener);
    *out = ring;
    return VK_SUCCESS;
}

void vkpool_destroy_ring(vkpool_ring *ring)
{
    vkpool_call call;
    if (!ring || ring_begin_call(ring, __func__, &call) != VK_SUCCESS)
        return;
    vkpool_remove_listener(ring->ring_buffer.pool, &ring->listener);
    ring_free(ring);
}

/* Validates the arguments, handles strides that are not powers of two, and repositions the cursor. */
VKPOOL_NOINLINE static VkResult ring_alloc_slow_path(vkpool_ring *ring, VkDeviceSize size,
                                                     VkDeviceSize stride, vkpool_ring_slice *out)
{
    if (out)
        *out = (vkpool_ring_slice){};
    vkpool_call call;
    if (ring_begin_call(ring, "vkpool_ring_alloc", &call) != VK_SUCCESS)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    if (!out)
        return VKPOOL_REJECT(&call, "out is NULL");
    if (!size || size > RING_MAX_BYTES)
        return VKPOOL_REJECT(&call, "size (%" PRIu64 ") is not between 1 and 2^48", size);
    if (stride != ring->cached_stride) {
        ring->cached_stride = stride;
        ring->cached_alignment = vkpool_lcm(ring->alignment_mask + 1, vkpool_max(stride, 1));
    }
    if (!ring->cached_alignment || ring->cached_alignment > RING_MAX_BYTES)
        return VKPOOL_REJECT(&call,
                             "the least common multiple of stride (%" PRIu64
                             ") and the ring's alignment (%" PRIu64 ") exceeds 2^48",
                             stride, ring->alignment_mask + 1);
    return vkpool_ring_buffer_allocate(&ring->ring_buffer, &call, size, ring->cached_alignment, out);
}

VkResult vkpool_ring_alloc(vkpool_ring *ring, VkDeviceSize size, VkDeviceSize stride, vkpool_ring_slice *out)
{
    /* stride & stride_mask is 0 exactly if stride is 0 or a power of two. The mask is then below 2^63, so
     * rounding the offset up cannot overflow. */
    VkDeviceSize stride_mask = stride - (stride != 0);
    if (ring && out && !(stride & stride_mask)) {
        vkpool_ring_cursor *cursor = &ring->ring_buffer.cursor;
        VkDeviceSize mask = ring->alignment_mask | stride_mask;
        if (vkpool_ring_cursor_allocate(cursor, vkpool_get_open_value(ring->ring_buffer.desc.timeline),
                                        (cursor->offset + mask) & ~mask, size, out))
            return VK_SUCCESS;
    }
    return ring_alloc_slow_path(ring, size, stride, out);
}

/* Visits every listener of the pool; the rings are those with ring_on_frame as their callback. */
static void ring_flush_listener(vkpool_listener *listener, void *batch)
{
    if (listener->on_frame == ring_on_frame)
        vkpool_ring_buffer_flush(&ring_get_from_listener(listener)->ring_buffer, batch);
}

VkResult vkpool_flush_rings(vkpool *pool)
{
    VKPOOL_REQUIRE_POOL(pool);
    vkpool_flush_batch batch;
    vkpool_flush_batch_init(&batch, pool);
    vkpool_for_each_listener(pool, ring_flush_listener, &batch);
    vkpool_flush_batch_submit(&batch);
    return batch.result;
}
