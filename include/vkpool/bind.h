/* Manual binding: after allocation, at an offset, with a pNext chain, of several resources to one allocation,
 * or per plane. Overlapping resources require a barrier between their uses, after which an image starts in
 * VK_IMAGE_LAYOUT_UNDEFINED. alias.h computes such overlaps from lifetimes. */
#ifndef VKPOOL_BIND_H
#define VKPOOL_BIND_H

#include "options.h"

typedef struct vkpool_bind_desc {
    VkBuffer buffer; /* set exactly one of buffer and image */
    VkImage image;
    const VkBufferCreateInfo *buffer_info; /* optional, as for vkpool_alloc */
    const VkImageCreateInfo *image_info;
    vkpool_kind kind;    /* inferred from buffer or image_info */
    VkDeviceSize offset; /* relative to the start of the allocation */
    const void *next;    /* optional: a chain for VkBindBufferMemoryInfo or VkBindImageMemoryInfo */
} vkpool_bind_desc;

/* Binds an unbound resource within an allocation. It is invalid usage if the resource
 * - does not fit, is misaligned at `offset`, or does not support the allocation's memory type;
 * - has a different kind than the allocation, and could share a bufferImageGranularity page with a neighbour;
 * - is not the resource that the block is dedicated to, which VKPOOL_ALLOC_ALIASABLE prevents;
 * - requires VkMemoryAllocateFlags that the block was not allocated with.
 *
 * Between vkpool_plan_moves and the commit or cancellation, the resource is bound at the move's destination,
 * unless `allocation` is the move's `from`.
 *
 * No resource may be bound to the allocation of a slice, or of a movable buffer or image. The pool does not
 * track the binding, so stop using the resource before the allocation is freed. */
VKPOOL_API VkResult vkpool_bind(vkpool *pool, const vkpool_allocation *allocation,
                                const vkpool_bind_desc *desc);

/* Create a resource, with the defaults of vkpool_buffer_desc or vkpool_image_desc, and bind it as vkpool_bind
 * does. The application owns it: destroy it with vkDestroyBuffer or vkDestroyImage, passing the pool's
 * host_allocator. */
VKPOOL_API VkResult vkpool_create_buffer_at(vkpool *pool, const vkpool_allocation *allocation,
                                            VkDeviceSize offset, const VkBufferCreateInfo *info,
                                            VkBuffer *out);
VKPOOL_API VkResult vkpool_create_image_at(vkpool *pool, const vkpool_allocation *allocation,
                                           VkDeviceSize offset, const VkImageCreateInfo *info, VkImage *out);

#define VKPOOL_MAX_PLANES 4

/* vkpool_alloc for a DISJOINT image, given by desc->image and desc->image_info: makes one allocation per
 * plane, or none on failure. `plane_count` is the length of `out`, and must equal the plane count of the
 * format or its DRM modifier. Free the allocations with vkpool_free or vkpool_free_many. If the driver fails
 * the bind, the image can only be destroyed. */
VKPOOL_API VkResult vkpool_alloc_planes(vkpool *pool, const vkpool_alloc_desc *desc, uint32_t plane_count,
                                        vkpool_allocation *out);

#endif
