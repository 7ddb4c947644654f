/* A ring buffer's slow path: repositions the cursor, and creates and releases backing buffers. Guarded by the
 * ring buffer's own lock. */
#include "stream/ring_buffer.h"

#include "alloc/arena_table.h"
#include "alloc/progress.h"
#include "resource/buffer.h"

#include <assert.h>
#include <string.h>

/* The number of in-flight frames that a buffer tracks without a further host allocation. If that fails,
 * further frames share the newest marker, and are reclaimed together. */
constexpr uint32_t RING_BUFFER_EMBEDDED_MARKER_COUNT = 16;

/* With desc.grows_incrementally, a buffer is doubled only up to this size. */
constexpr VkDeviceSize RING_BUFFER_MAX_DOUBLED_BYTES = 8 * VKPOOL_MIB;

/* The minimum is a second at 60 Hz. The timeout doubles whenever released memory is needed again, so that
 * periodic bursts stop allocating from the pool. */
constexpr uint32_t RING_BUFFER_MIN_IDLE_TIMEOUT_FRAMES = 64;
constexpr uint32_t RING_BUFFER_MAX_IDLE_TIMEOUT_FRAMES = 1024;

/* Every device supports an allocation of this size, so geometric growth stops here. */
constexpr VkDeviceSize RING_BUFFER_MAX_GROWTH_BYTES = 1024 * VKPOOL_MIB;

/* The timeline has no open value. It is logged once the lock has been released. */
constexpr VkResult RING_BUFFER_NO_FRAME = VK_NOT_READY;

typedef struct ring_buffer_frame_marker {
    uint64_t frame;
    uint64_t start; /* the position of the frame's first byte */
} ring_buffer_frame_marker;

/* A position keeps increasing when the buffer wraps around; its offset is the position modulo `size`.
 * The positions [markers[0].start, head) are in flight, and head - markers[0].start <= size. A buffer with
 * marker_count == 0 is idle. */
struct vkpool_backing_buffer {
    vkpool_backing_buffer *next;
    vkpool_buffer resource;
    VkDeviceSize size;
    uint64_t wrap_base;                /* the position of offset 0 since the last wrap-around */
    uint64_t head;                     /* stale for the current buffer, whose cursor is ahead of it */
    uint64_t flush_start;              /* the first position that has not been flushed */
    vkpool_block_list *arena;          /* whose ring_buffer_count includes it, or nullptr */
    ring_buffer_frame_marker *markers; /* oldest first */
    ring_buffer_frame_marker embedded_markers[RING_BUFFER_EMBEDDED_MARKER_COUNT];
    uint32_t marker_count, marker_capacity;
    uint32_t idle_frame_count;
    _Atomic uint32_t flush_reference_count; /* of its ranges in flush batches; incremented with the lock */
    bool is_overflow_buffer; /* last used because the primary buffer was full and could not be doubled */
    bool is_retired;         /* oversized: used only if no other buffer fits, and freed once it is idle */
};

void vkpool_ring_buffer_init(vkpool_ring_buffer *ring, vkpool *pool, const vkpool_ring_buffer_desc *desc)
{
    assert(!ring->buffers && !ring->cursor.end);
    assert(desc->min_bytes && desc->max_bytes);
    ring->pool = pool;
    ring->desc = *desc;
    atomic_init(&ring->first_retained_frame, UINT64_MAX);
    ring->idle_timeout_frames = RING_BUFFER_MIN_IDLE_TIMEOUT_FRAMES;
    vkpool_lock_init(&ring->lock);
}

static bool ring_buffer_needs_flush(const vkpool_backing_buffer *buffer)
{
    return buffer->resource.allocation.flags & VKPOOL_ALLOCATION_NEEDS_FLUSH;
}

static bool ring_buffer_is_being_flushed(const vkpool_backing_buffer *buffer)
{
    return atomic_load_explicit(&buffer->flush_reference_count, memory_order_acquire);
}

/* Removes the markers of completed frames, which makes their bytes available again. */
static void ring_buffer_reclaim_completed_frames(vkpool_ring_buffer *ring)
{
    /* In this order: the owner retains a frame before that can complete. */
    uint64_t completed_frame = vkpool_get_completed_value(ring->desc.timeline);
    uint64_t retained_frame = atomic_load_explicit(&ring->first_retained_frame, memory_order_acquire);
    if (retained_frame != UINT64_MAX)
        completed_frame = vkpool_min(completed_frame, retained_frame - 1);
    for (vkpool_backing_buffer *buffer = ring->buffers; buffer; buffer = buffer->next) {
        assert(buffer->marker_count <= buffer->marker_capacity);
        uint32_t completed_count = 0;
        while (completed_count < buffer->marker_count &&
               buffer->markers[completed_count].frame <= completed_frame)
            completed_count++;
        buffer->marker_count -= completed_count;
        memmove(buffer->markers, buffer->markers + completed_count,
                buffer->marker_count * sizeof *buffer->markers);
    }
}

/* Returns false if there is no space for another marker, because host memory is exhausted. */
static bool ring_buffer_reserve_marker(const vkpool_ring_buffer *ring, vkpool_backing_buffer *buffer)
{
    if (buffer->marker_count < buffer->marker_capacity)
        return true;
    const vkpool_host_allocator *host = &ring->pool->host;
    ring_buffer_frame_marker *markers =
        vkpool_host_alloc(host, 2 * (size_t)buffer->marker_count, sizeof *markers);
    if (!markers)
        return false;
    memcpy(markers, buffer->markers, buffer->marker_count * sizeof *markers);
    if (buffer->markers != buffer->embedded_markers)
        vkpool_host_free(host, buffer->markers);
    buffer->markers = markers;
    buffer->marker_capacity *= 2;
    return true;
}

/* Frees a list of buffers that no other thread can reach, each after its last frame. A buffer may have no
 * resource. The lock must not be held. */
static void ring_buffer_free_buffers(vkpool_ring_buffer *ring, vkpool_backing_buffer *list)
{
    vkpool *pool = ring->pool;
    while (list) {
        vkpool_backing_buffer *buffer = list;
        list = buffer->next;
        if (buffer->marker_count) {
            vkpool_timeline_point point = {ring->desc.timeline->handle,
                                           buffer->markers[buffer->marker_count - 1].frame};
            vkpool_free_after(pool, &buffer->resource.allocation, &point, 1);
        } else {
            vkpool_destroy_buffer(pool, &buffer->resource);
        }
        if (buffer->arena) {
            vkpool_lock_pool(pool);
            buffer->arena->arena.ring_buffer_count--;
            vkpool_unlock_pool(pool);
        }
        if (buffer->markers != buffer->embedded_markers)
            vkpool_host_free(&pool->host, buffer->markers);
        vkpool_host_free(&pool->host, buffer);
    }
}

void vkpool_ring_buffer_destroy(vkpool_ring_buffer *ring)
{
    assert(!ring->is_allocating);
    for (const vkpool_backing_buffer *buffer = ring->buffers; buffer; buffer = buffer->next)
        for (unsigned round = 0; ring_buffer_is_being_flushed(buffer);) /* by another thread */
            vkpool_thread_backoff(&round);
    ring_buffer_reclaim_completed_frames(ring);
    ring_buffer_free_buffers(ring, ring->buffers);
    ring->buffers = ring->current_buffer = nullptr;
    ring->cursor = (vkpool_ring_cursor){};
    ring->desc.timeline = &ring->pool->timelines.frames; /* the fast path reads it */
}

/* Returns true if `buffer` is to be freed now. An idle buffer that only the timeout can release has one more
 * idle frame counted. */
static bool ring_buffer_update_idle_state(vkpool_ring_buffer *ring, vkpool_backing_buffer *buffer, bool trim)
{
    VKPOOL_ASSERT_LOCKED(ring);
    if (buffer->marker_count || ring_buffer_is_being_flushed(buffer))
        return false;
    bool is_superseded = buffer != ring->buffers && !buffer->is_overflow_buffer;
    if (trim || buffer->is_retired || is_superseded)
        return true;
    return ++buffer->idle_frame_count > ring->idle_timeout_frames;
}

void vkpool_ring_buffer_release_idle_buffers(vkpool_ring_buffer *ring, bool trim)
{
    vkpool_backing_buffer *released_buffers = nullptr;

    vkpool_lock_acquire(&ring->lock);
    ring_buffer_reclaim_completed_frames(ring);
    for (vkpool_backing_buffer **link = &ring->buffers; *link;) {
        vkpool_backing_buffer *buffer = *link;
        if (!ring_buffer_update_idle_state(ring, buffer, trim)) {
            link = &buffer->next;
            continue;
        }
        if (buffer->idle_frame_count > ring->idle_timeout_frames && buffer == ring->buffers)
            ring->has_shrunk = true;
        if (buffer == ring->current_buffer)
            ring->current_buffer = nullptr;
        *link = buffer->next;
        buffer->next = released_buffers;
        released_buffers = buffer;
    }
    vkpool_lock_release(&ring->lock);
    ring_buffer_free_buffers(ring, released_buffers);
}

/* Samples the bytes in flight, once per frame. Retires every buffer if the peak over idle_timeout_frames
 * samples was at most a quarter of the primary buffer. */
static void ring_buffer_update_peak_usage(vkpool_ring_buffer *ring)
{
    VKPOOL_ASSERT_LOCKED(ring);
    assert(!ring->current_buffer); /* so every `head` is up to date */
    VkDeviceSize in_flight_bytes = 0;
    for (const vkpool_backing_buffer *buffer = ring->buffers; buffer; buffer = buffer->next)
        if (buffer->marker_count)
            in_flight_bytes += buffer->head - buffer->markers[0].start;
    ring->peak_in_flight_bytes = vkpool_max(ring->peak_in_flight_bytes, in_flight_bytes);
    if (++ring->sampled_frame_count < ring->idle_timeout_frames)
        return;

    vkpool_backing_buffer *primary = ring->buffers;
    if (primary && primary->size > ring->desc.min_bytes && ring->peak_in_flight_bytes <= primary->size / 4) {
        for (vkpool_backing_buffer *buffer = primary; buffer; buffer = buffer->next)
            buffer->is_retired = true;
        ring->shrink_target_bytes = vkpool_max(2 * ring->peak_in_flight_bytes, ring->desc.min_bytes);
        ring->has_shrunk = true;
    }
    ring->peak_in_flight_bytes = 0;
    ring->sampled_frame_count = 0;
}

/* Writes the cursor's position to its buffer's `head`, and leaves the cursor empty and set to `frame`. */
static void ring_buffer_store_cursor(vkpool_ring_buffer *ring, uint64_t frame)
{
    VKPOOL_ASSERT_LOCKED(ring);
    assert(ring->cursor.offset <= ring->cursor.end);
    if (ring->current_buffer)
        ring->current_buffer->head = ring->current_buffer->wrap_base + ring->cursor.offset;
    ring->current_buffer = nullptr;
    ring->cursor.offset = ring->cursor.end = 0;

    if (ring->cursor.frame != frame) {
        /* Sampling before reclaiming includes the previous frame even if it has completed. */
        ring_buffer_update_peak_usage(ring);
        ring->cursor.frame = frame;
    }
    ring_buffer_reclaim_completed_frames(ring);
}

/* Points the cursor at `size` free bytes of `buffer`. Returns false if they do not fit. */
static bool ring_buffer_try_load_cursor(vkpool_ring_buffer *ring, vkpool_backing_buffer *buffer,
                                        VkDeviceSize size, VkDeviceSize alignment)
{
    VKPOOL_ASSERT_LOCKED(ring);
    assert(!ring->current_buffer);
    if (!buffer->marker_count)
        buffer->wrap_base = buffer->head = buffer->flush_start = 0;

    uint64_t frame = ring->cursor.frame;
    bool is_new_frame = !buffer->marker_count || buffer->markers[buffer->marker_count - 1].frame != frame;
    uint64_t tail = buffer->marker_count ? buffer->markers[0].start : 0;
    uint64_t position_limit = tail + buffer->size;
    uint64_t wrap_base = buffer->wrap_base;
    VkDeviceSize offset = buffer->head - wrap_base;
    assert(offset <= buffer->size);
    assert(buffer->head <= position_limit);
    /* A frame is flushed or invalidated while others are in flight, so frames must not share an atom. */
    if (is_new_frame && ring_buffer_needs_flush(buffer)) {
        VkDeviceSize atom_bytes = ring->pool->device.limits.nonCoherentAtomSize;
        offset = vkpool_min(vkpool_round_up(offset, atom_bytes), buffer->size);
    }
    uint64_t frame_start = wrap_base + offset;

    VkDeviceSize end = vkpool_min(position_limit - wrap_base, buffer->size);
    offset = vkpool_round_up(offset, alignment);
    if (offset > end || size > end - offset) {
        wrap_base += buffer->size;
        if (position_limit < wrap_base || size > position_limit - wrap_base)
            return false;
        offset = 0;
        end = position_limit - wrap_base;
    }
    assert(offset + size <= end && end <= buffer->size);

    if (is_new_frame && ring_buffer_reserve_marker(ring, buffer))
        buffer->markers[buffer->marker_count++].start = frame_start;
    buffer->markers[buffer->marker_count - 1].frame = frame;
    buffer->wrap_base = wrap_base;
    buffer->idle_frame_count = 0;
    buffer->is_overflow_buffer = buffer != ring->buffers;

    const vkpool_buffer *resource = &buffer->resource;
    ring->current_buffer = buffer;
    ring->cursor = (vkpool_ring_cursor){
        .frame = frame,
        .offset = offset,
        .end = end,
        .base = {.buffer = resource->buffer,
                 .mapped = resource->allocation.mapped,
                 .address = resource->address,
                 .buffer_id = resource->allocation.id},
        .address_mask = resource->address ? UINT64_MAX : 0,
    };
    return true;
}

/* Returns the size of the largest new buffer that desc.max_bytes allows. */
static VkDeviceSize ring_buffer_get_available_bytes(const vkpool_ring_buffer *ring)
{
    VkDeviceSize available_bytes = ring->desc.max_bytes;
    for (const vkpool_backing_buffer *buffer = ring->buffers; buffer; buffer = buffer->next) {
        assert(buffer->size <= available_bytes);
        available_bytes -= buffer->size;
    }
    return available_bytes;
}

/* The lock must not be held. */
static VkResult ring_buffer_create_buffer(vkpool_ring_buffer *ring, const vkpool_call *call,
                                          VkDeviceSize buffer_bytes, vkpool_backing_buffer **out)
{
    vkpool_backing_buffer *buffer = vkpool_host_zalloc(&ring->pool->host, 1, sizeof *buffer);
    if (!buffer)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    buffer->size = buffer_bytes;
    buffer->markers = buffer->embedded_markers;
    buffer->marker_capacity = RING_BUFFER_EMBEDDED_MARKER_COUNT;
    if (ring->desc.options.arena.id) {
        vkpool_lock_pool(ring->pool);
        buffer->arena = vkpool_find_arena(ring->pool, ring->desc.options.arena);
        if (buffer->arena)
            buffer->arena->arena.ring_buffer_count++;
        vkpool_unlock_pool(ring->pool);
    }

    vkpool_buffer_desc desc = {
        .info = {.size = buffer_bytes + ring->desc.padding_bytes, .usage = ring->desc.usage},
        .access = ring->desc.access,
        .name = ring->desc.name,
        .options = &ring->desc.options,
    };
    VkResult result =
        vkpool_create_buffer_for_function(ring->pool, &desc, &buffer->resource, call->function, 0);
    if (result == VK_SUCCESS && !buffer->resource.allocation.mapped) {
        uint32_t memory_type = buffer->resource.allocation.memory_type;
        result = VKPOOL_REJECT(call,
                               "the ring's desc.options (arena.id 0x%" PRIx64 ", memory type %" PRIu32
                               ") select memory that is not mapped",
                               ring->desc.options.arena.id, memory_type);
    }
    if (result != VK_SUCCESS) {
        ring_buffer_free_buffers(ring, buffer);
        return result;
    }
    *out = buffer;
    return VK_SUCCESS;
}

/* Growing again after a release shows that the idle timeout was too short. The buffer that replaces the
 * retired ones after a shrink does not count as growth. */
static void ring_buffer_update_idle_timeout(vkpool_ring_buffer *ring)
{
    if (!ring->shrink_target_bytes) {
        if (ring->has_shrunk)
            ring->idle_timeout_frames = (uint32_t)vkpool_increase_backoff(
                ring->idle_timeout_frames, 0, RING_BUFFER_MAX_IDLE_TIMEOUT_FRAMES);
        ring->has_shrunk = false;
    }
    ring->shrink_target_bytes = 0;
    ring->sampled_frame_count = 0;
}

/* Acquires the lock and sets the empty cursor to the timeline's open value, which a callback may have changed
 * while the lock was released. Returns false if there is none. */
static bool ring_buffer_lock_and_update_frame(vkpool_ring_buffer *ring)
{
    vkpool_lock_acquire(&ring->lock);
    uint64_t frame = vkpool_get_open_value(ring->desc.timeline);
    ring_buffer_store_cursor(ring, frame ? frame : ring->cursor.frame);
    return frame;
}

/* Adds a buffer of `buffer_bytes` and points the cursor at its first `size` bytes. Releases the lock while
 * it creates the buffer; other threads can remove buffers meanwhile, but cannot add any. */
static VkResult ring_buffer_add_buffer(vkpool_ring_buffer *ring, const vkpool_call *call,
                                       VkDeviceSize buffer_bytes, VkDeviceSize size)
{
    VKPOOL_ASSERT_LOCKED(ring);
    assert(size <= buffer_bytes);
    vkpool_backing_buffer *buffer = nullptr;
    vkpool_lock_release(&ring->lock);
    VkResult result = ring_buffer_create_buffer(ring, call, buffer_bytes, &buffer);
    bool has_frame = ring_buffer_lock_and_update_frame(ring);
    if (result != VK_SUCCESS)
        return has_frame ? result : RING_BUFFER_NO_FRAME;

    vkpool_backing_buffer **link = &ring->buffers;
    while (*link && !(*link)->is_retired && (*link)->size >= buffer->size)
        link = &(*link)->next;
    buffer->next = *link;
    *link = buffer;

    ring_buffer_update_idle_timeout(ring);
    if (!has_frame)
        return RING_BUFFER_NO_FRAME;
    [[maybe_unused]] bool fits = ring_buffer_try_load_cursor(ring, buffer, size, 1);
    assert(fits);
    return VK_SUCCESS;
}

static bool ring_buffer_try_every_buffer(vkpool_ring_buffer *ring, VkDeviceSize size, VkDeviceSize alignment)
{
    for (vkpool_backing_buffer *buffer = ring->buffers; buffer; buffer = buffer->next)
        if (ring_buffer_try_load_cursor(ring, buffer, size, alignment))
            return true;
    return false;
}

/* Returns 0 if there is no primary buffer, or if it is retired. */
static VkDeviceSize ring_buffer_get_primary_bytes(const vkpool_ring_buffer *ring)
{
    return ring->buffers && !ring->buffers->is_retired ? ring->buffers->size : 0;
}

static bool ring_buffer_is_growing_incrementally(const vkpool_ring_buffer *ring)
{
    return ring->desc.grows_incrementally &&
           ring_buffer_get_primary_bytes(ring) >= RING_BUFFER_MAX_DOUBLED_BYTES;
}

/* Points the empty cursor at `size` free bytes, if the buffers that are preferred to a new one have them. */
static bool ring_buffer_try_preferred_buffers(vkpool_ring_buffer *ring, VkDeviceSize size,
                                              VkDeviceSize alignment)
{
    if (ring_buffer_is_growing_incrementally(ring))
        return ring_buffer_try_every_buffer(ring, size, alignment);
    return ring_buffer_get_primary_bytes(ring) &&
           ring_buffer_try_load_cursor(ring, ring->buffers, size, alignment);
}

/* Points the empty cursor at `size` free bytes that the preferred buffers do not have. Doubling the primary
 * buffer is preferred to using smaller buffers, so that a steady workload converges on a single buffer.
 * Incremental growth doubles the total of the other buffers instead. May release the lock temporarily. */
static VkResult ring_buffer_grow(vkpool_ring_buffer *ring, const vkpool_call *call, VkDeviceSize size,
                                 VkDeviceSize alignment)
{
    VkDeviceSize primary_bytes = ring_buffer_get_primary_bytes(ring);
    VkDeviceSize available_bytes = ring_buffer_get_available_bytes(ring);
    bool is_incremental = ring_buffer_is_growing_incrementally(ring);
    VkDeviceSize growth_bytes = vkpool_max(2 * primary_bytes, ring->shrink_target_bytes);
    if (is_incremental)
        growth_bytes = ring->desc.max_bytes - available_bytes - primary_bytes;
    VkDeviceSize target_bytes = vkpool_max(vkpool_max(ring->desc.min_bytes, size),
                                           vkpool_min(growth_bytes, RING_BUFFER_MAX_GROWTH_BYTES));

    VkDeviceSize buffer_bytes = vkpool_min(target_bytes, available_bytes);
    if ((is_incremental || buffer_bytes > primary_bytes) && buffer_bytes >= size) {
        VkResult result = ring_buffer_add_buffer(ring, call, buffer_bytes, size);
        if (result != VK_ERROR_OUT_OF_DEVICE_MEMORY || (buffer_bytes == size && !ring->buffers))
            return result;
        target_bytes = vkpool_max(buffer_bytes / 2, size);
    }

    /* desc.max_bytes or device memory is nearly exhausted. Use any buffer that fits; failing that, free the
     * idle ones and retry with smaller and smaller buffers. */
    if (ring_buffer_try_every_buffer(ring, size, alignment))
        return VK_SUCCESS;
    vkpool_lock_release(&ring->lock);
    vkpool_ring_buffer_release_idle_buffers(ring, true);
    vkpool_lock_acquire(&ring->lock);

    buffer_bytes = vkpool_min(target_bytes, ring_buffer_get_available_bytes(ring));
    if (buffer_bytes < size)
        return VK_INCOMPLETE;
    for (;; buffer_bytes = vkpool_max(buffer_bytes / 2, size)) {
        VkResult result = ring_buffer_add_buffer(ring, call, buffer_bytes, size);
        if (result != VK_ERROR_OUT_OF_DEVICE_MEMORY || buffer_bytes == size)
            return result;
    }
}

/* Points the cursor at `size` free bytes. It acquires the lock, and returns with it. */
static VkResult ring_buffer_lock_and_advance_cursor(vkpool_ring_buffer *ring, const vkpool_call *call,
                                                    VkDeviceSize size, VkDeviceSize alignment)
{
    for (bool must_poll = ring->desc.timeline->semaphore;; must_poll = false) {
        if (!ring_buffer_lock_and_update_frame(ring))
            return RING_BUFFER_NO_FRAME;
        if (ring_buffer_try_preferred_buffers(ring, size, alignment))
            return VK_SUCCESS;
        if (!must_poll)
            return ring_buffer_grow(ring, call, size, alignment);
        vkpool_lock_release(&ring->lock);
        vkpool_lock_and_poll(ring->pool, ring->desc.timeline);
    }
}

VkResult vkpool_ring_buffer_allocate(vkpool_ring_buffer *ring, const vkpool_call *call, VkDeviceSize size,
                                     VkDeviceSize alignment, vkpool_ring_slice *out)
{
    assert(!ring->is_allocating);
    assert(size && size <= ring->desc.max_bytes);
    assert(alignment && alignment <= INT64_MAX);
    vkpool_ring_cursor *cursor = &ring->cursor;
    if (vkpool_ring_cursor_allocate(cursor, vkpool_get_open_value(ring->desc.timeline),
                                    vkpool_round_up(cursor->offset, alignment), size, out))
        return VK_SUCCESS;

    ring->is_allocating = true;
    VkResult result = ring_buffer_lock_and_advance_cursor(ring, call, size, alignment);
    vkpool_lock_release(&ring->lock);
    ring->is_allocating = false;
    if (result == RING_BUFFER_NO_FRAME)
        return vkpool_reject_closed_timeline(call, ring->desc.timeline);
    if (result != VK_SUCCESS)
        return result;
    [[maybe_unused]] bool fits =
        vkpool_ring_cursor_allocate(cursor, cursor->frame, cursor->offset, size, out);
    assert(fits);
    return VK_SUCCESS;
}

void vkpool_ring_buffer_flush(vkpool_ring_buffer *ring, vkpool_flush_batch *batch)
{
    uint64_t frame = vkpool_get_current_value(ring->desc.timeline);

    vkpool_lock_acquire(&ring->lock);
    ring_buffer_reclaim_completed_frames(ring);
    for (vkpool_backing_buffer *buffer = ring->buffers; buffer; buffer = buffer->next) {
        if (!buffer->marker_count || !ring_buffer_needs_flush(buffer))
            continue;
        /* This may flush with the lock held: a flush runs no listener. A range that wraps around needs two
         * entries. */
        vkpool_flush_batch_reserve(batch, 2);

        /* Flush the whole current frame, whose slices may have been rewritten since an earlier flush, and
         * what earlier frames allocated after their last flush. */
        uint64_t head = buffer->head;
        if (buffer == ring->current_buffer)
            head = buffer->wrap_base + ring->cursor.offset;
        uint64_t start = vkpool_max(buffer->flush_start, buffer->markers[0].start);
        const ring_buffer_frame_marker *newest = &buffer->markers[buffer->marker_count - 1];
        if (newest->frame == frame)
            start = vkpool_min(start, newest->start);
        assert(start <= head && head - start <= buffer->size);
        buffer->flush_start = head;

        VkDeviceSize offset = start % buffer->size;
        VkDeviceSize bytes_before_wrap = vkpool_min(head - start, buffer->size - offset);
        const vkpool_allocation *allocation = &buffer->resource.allocation;
        vkpool_flush_batch_add(batch, allocation, &buffer->flush_reference_count, offset, bytes_before_wrap);
        vkpool_flush_batch_add(batch, allocation, &buffer->flush_reference_count, 0,
                               head - start - bytes_before_wrap);
    }
    vkpool_lock_release(&ring->lock);
}
