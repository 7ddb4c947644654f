/* Slices: ranges of shared buffers, so that small meshes or uniform blocks do not each require a VkBuffer. */
#ifndef VKPOOL_SLICE_H
#define VKPOOL_SLICE_H

#include "vkpool.h"

typedef struct vkpool_slice_desc {
    VkDeviceSize size;
    VkBufferUsageFlags usage; /* slices of equal usage and access share buffers */
    vkpool_access access;
    /* The offset is a multiple of the device's alignment for `usage`, and of `stride`, which need not be a
     * power of two: offset / stride is then a first vertex or an array index. */
    VkDeviceSize stride;
    const char *name;                    /* optional, copied */
    const vkpool_alloc_options *options; /* optional; arenas and dedicated blocks are not allowed */
} vkpool_slice_desc;

typedef struct vkpool_slice {
    VkBuffer buffer;
    VkDeviceSize offset, size;
    void *mapped;                 /* its first byte, or NULL if it is not mapped */
    VkDeviceAddress address;      /* of its first byte, for SHADER_DEVICE_ADDRESS usage */
    vkpool_allocation allocation; /* for functions such as vkpool_flush and vkpool_free_later */
} vkpool_slice;

/* The buffer is library-owned, has exclusive sharing mode, and can be the source and destination of
 * copies. */
VKPOOL_API VkResult vkpool_alloc_slice(vkpool *pool, const vkpool_slice_desc *desc, vkpool_slice *out);

/* Frees a slice, with the semantics of vkpool_free. */
VKPOOL_API VkResult vkpool_free_slice(vkpool *pool, const vkpool_slice *slice);

#endif
