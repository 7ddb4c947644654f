/* Rings: ring buffers that bump-allocate mapped slices, each valid for one frame. Slices are not freed: their
 * memory is reused after vkpool_begin_frame reports that their frame has completed. On another timeline
 * (timeline.h), read "value" for "frame".
 *
 * Access to a ring must be externally synchronized, like a command pool, so use one per recording thread.
 * Under steady load a ring is one buffer. It switches to a larger buffer when full, and to a smaller one when
 * usage drops. */
#ifndef VKPOOL_RING_H
#define VKPOOL_RING_H

#include "timeline.h"

typedef struct vkpool_ring vkpool_ring;

typedef struct vkpool_ring_desc {
    VkBufferUsageFlags usage; /* the union of the usages of its slices */
    VkDeviceSize min_bytes;   /* the initial and minimum size; 0 means 256 KiB */
    const char *name;         /* optional, copied */
    /* Optional and copied, but a memory_next chain must outlive the ring. The access is DYNAMIC, so the
     * memory is coherent unless an option such as VKPOOL_ALLOC_MANUAL_FLUSH allows otherwise. */
    const vkpool_alloc_options *options;
    vkpool_timeline timeline; /* a slice belongs to its current value; 0 is the frame counter */
    /* The largest `range` of a dynamic descriptor that is bound at a slice's offset. That many bytes from any
     * slice lie inside its buffer, even if the slice is smaller. */
    VkDeviceSize descriptor_range;
} vkpool_ring_desc;

typedef struct vkpool_ring_slice {
    VkBuffer buffer;
    VkDeviceSize offset;
    void *mapped;            /* its first byte; avoid reads, because the memory may be uncached */
    VkDeviceAddress address; /* of its first byte, for SHADER_DEVICE_ADDRESS usage */
    uint64_t buffer_id;      /* identifies `buffer`; unlike a handle, it is never reused */
} vkpool_ring_slice;

/* A ring allocates no device memory until its first slice. vkpool_destroy destroys any remaining rings.
 * A pointer to a destroyed ring is rejected, until 256 more have been destroyed. */
VKPOOL_API VkResult vkpool_create_ring(vkpool *pool, const vkpool_ring_desc *desc, vkpool_ring **out);

/* The GPU may still be reading: the memory is freed after the frame of its last slice has completed. NULL is
 * ignored. */
VKPOOL_API void vkpool_destroy_ring(vkpool_ring *ring);

/* Allocates a slice for the current frame. Its offset is a multiple of the device's alignment for the ring's
 * usage, and of `stride`, which may be 0 and need not be a power of two. It fails only on invalid usage, or
 * if the ring must grow and memory is exhausted. */
VKPOOL_API VkResult vkpool_ring_alloc(vkpool_ring *ring, VkDeviceSize size, VkDeviceSize stride,
                                      vkpool_ring_slice *out);

/* Flushes the current frame's slices in every ring with non-coherent memory. Call it after writing and before
 * submitting, while no thread allocates from such a ring. Rings with default options do not require it. */
VKPOOL_API VkResult vkpool_flush_rings(vkpool *pool);

#endif
