/* The allocator behind rings and staging memory. It suballocates persistently mapped backing buffers in
 * circular order, and reclaims all the bytes of a frame when that frame completes. A "frame" here is a value
 * of its timeline.
 *
 * One thread at a time, the owner, allocates. Only the owner writes the cursor, so the fast path takes no
 * lock. `lock` guards the fields after it, because any thread may release idle buffers at the start of a
 * frame or in a trim. It is never held while a buffer is created or destroyed, which may run listeners. */
#ifndef VKPOOL_STREAM_RING_BUFFER_H
#define VKPOOL_STREAM_RING_BUFFER_H

#include "alloc/pool.h"
#include "stream/flush_batch.h"
#include "vkpool/ring.h"

typedef struct vkpool_backing_buffer vkpool_backing_buffer;

typedef struct vkpool_ring_buffer_desc {
    VkBufferUsageFlags usage;
    vkpool_access access;
    vkpool_alloc_options options;
    const char *name;           /* not copied */
    VkDeviceSize min_bytes;     /* the size of the first backing buffer */
    VkDeviceSize max_bytes;     /* the limit on the total size of the backing buffers */
    VkDeviceSize padding_bytes; /* at the end of each backing buffer, which no slice uses */
    /* A large buffer that is full is supplemented by small ones, instead of being replaced by one of twice
     * its size. */
    bool grows_incrementally;
    vkpool_timeline_state *timeline;
} vkpool_ring_buffer_desc;

/* The bytes [offset, end) of one backing buffer are free and reserved for `frame`. If that is the timeline's
 * open value, it has not completed, so no other thread can release that buffer. */
typedef struct vkpool_ring_cursor {
    uint64_t frame;
    VkDeviceSize offset, end;
    vkpool_ring_slice base;       /* the slice at offset 0 of the buffer */
    VkDeviceAddress address_mask; /* all ones if the buffer has a device address, otherwise 0 */
} vkpool_ring_cursor;

typedef struct vkpool_ring_buffer {
    vkpool_ring_cursor cursor;
    vkpool *pool;
    vkpool_ring_buffer_desc desc;
    bool is_allocating; /* the owner is in the slow path, from which on_pressure may be called */
    /* The bytes of this and later frames are not reused even if they have completed. UINT64_MAX retains none.
     */
    _Atomic uint64_t first_retained_frame;

    vkpool_lock lock;
    vkpool_backing_buffer *buffers;        /* by decreasing size, retired ones last; the first is primary */
    vkpool_backing_buffer *current_buffer; /* the one that the cursor points into, or nullptr */
    VkDeviceSize peak_in_flight_bytes;     /* over the last sampled_frame_count frames */
    VkDeviceSize shrink_target_bytes;      /* the size of the next buffer after a shrink, or 0 */
    uint32_t sampled_frame_count;
    uint32_t idle_timeout_frames; /* how long unused memory is retained */
    bool has_shrunk;              /* memory has been released since the ring buffer last grew */
} vkpool_ring_buffer;

/* `*ring` must be zeroed. */
void vkpool_ring_buffer_init(vkpool_ring_buffer *ring, vkpool *pool, const vkpool_ring_buffer_desc *desc);

/* Frees each backing buffer once its last frame has completed, and leaves a cursor that serves no slice. No
 * other thread may be using `ring`. */
void vkpool_ring_buffer_destroy(vkpool_ring_buffer *ring);

/* The fast path. Allocates `size` bytes at `offset`, which is at or above cursor->offset. Returns false if
 * the cursor is for another frame or the range does not fit. */
static inline bool vkpool_ring_cursor_allocate(vkpool_ring_cursor *cursor, uint64_t frame,
                                               VkDeviceSize offset, VkDeviceSize size, vkpool_ring_slice *out)
{
    /* `size - 1` wraps for a size of 0, which the slow path then rejects. */
    if (cursor->frame != frame || offset > cursor->end || size - 1 >= cursor->end - offset)
        return false;
    cursor->offset = offset + size;
    out->buffer = cursor->base.buffer;
    out->offset = offset;
    out->mapped = (char *)cursor->base.mapped + (size_t)offset;
    out->address = (cursor->base.address + offset) & cursor->address_mask;
    out->buffer_id = cursor->base.buffer_id;
    return true;
}

/* Allocates `size` bytes (1 to desc.max_bytes) at a multiple of `alignment` (any value from 1 to 2^63 - 1).
 * They belong to cursor.frame, the timeline's open value after any callback; it is invalid usage if there is
 * none. Returns VK_INCOMPLETE if desc.max_bytes is exhausted until more frames complete. */
[[nodiscard]] VkResult vkpool_ring_buffer_allocate(vkpool_ring_buffer *ring, const vkpool_call *call,
                                                   VkDeviceSize size, VkDeviceSize alignment,
                                                   vkpool_ring_slice *out);

/* Counts one frame towards the idle timeout and frees the buffers that are no longer needed. With `trim`, it
 * frees every buffer that is not in flight. Callable from any thread. */
void vkpool_ring_buffer_release_idle_buffers(vkpool_ring_buffer *ring, bool trim);

/* Adds the ranges that need a flush to `batch`, submitting it whenever it is full. For non-coherent memory
 * this reads the cursor, so the owner must not be allocating. */
void vkpool_ring_buffer_flush(vkpool_ring_buffer *ring, vkpool_flush_batch *batch);

#endif
