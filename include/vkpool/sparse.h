/* Batch allocation, and page allocation for sparse buffers and images. Each call succeeds completely or has
 * no effect. */
#ifndef VKPOOL_SPARSE_H
#define VKPOOL_SPARSE_H

#include "options.h"

/* Writes `count` allocations to `out`, each as vkpool_alloc would make it from `desc`, which must set
 * `requirements` and no buffer or image. On failure nothing remains allocated, and all of `out` is zeroed. */
VKPOOL_API VkResult vkpool_alloc_many(vkpool *pool, const vkpool_alloc_desc *desc, uint32_t count,
                                      vkpool_allocation *out);

/* Frees each allocation with the semantics of vkpool_free; they need not come from the same call. If any is
 * invalid or is listed twice, none is freed. */
VKPOOL_API VkResult vkpool_free_many(vkpool *pool, const vkpool_allocation *allocations, uint32_t count);

/* A region of a resource that was created with SPARSE_BINDING. */
typedef struct vkpool_sparse_desc {
    VkBuffer buffer; /* set exactly one of buffer and image */
    VkImage image;
    const VkImageCreateInfo *image_info; /* required for tiles and mip tails */

    /* For vkpool_alloc_pages. A size of 0 or VK_WHOLE_SIZE extends to the end of the resource. */
    VkDeviceSize offset, size;

    /* For vkpool_alloc_tiles and vkpool_alloc_mip_tail. An aspectMask of 0 is the image's first aspect. */
    VkImageSubresource subresource;
    /* For vkpool_alloc_tiles. A zero component of texel_extent extends to the edge of the mip level. */
    VkOffset3D texel_offset;
    VkExtent3D texel_extent;

    const char *name;                    /* optional, copied for each page */
    const vkpool_alloc_options *options; /* optional */
} vkpool_sparse_desc;

/* The next three functions allocate each sparse page that the region intersects, and write its bind struct
 * for vkQueueBindSparse.
 *
 * On input `*count` is the length of `pages` and `binds`, and on output the number of pages; arrays that are
 * too short are invalid usage. If both arrays are NULL, only the count is returned. After a failure `*count`
 * is 0.
 *
 * A page is an ordinary allocation, for vkpool_free, vkpool_free_many or vkpool_free_later. Freeing does not
 * unbind it: first submit its bind again with a null `memory`, or destroy the resource. */

/* Allocates a byte range of a buffer, for pBufferBinds, or of an image, for pImageOpaqueBinds. */
VKPOOL_API VkResult vkpool_alloc_pages(vkpool *pool, const vkpool_sparse_desc *desc, uint32_t *count,
                                       vkpool_allocation *pages, VkSparseMemoryBind *binds);

/* Allocates a texel region of one mip level and layer of a SPARSE_RESIDENCY image, for pImageBinds, ordered
 * by row and then by depth. A level in the mip tail has no tiles. */
VKPOOL_API VkResult vkpool_alloc_tiles(vkpool *pool, const vkpool_sparse_desc *desc, uint32_t *count,
                                       vkpool_allocation *pages, VkSparseImageMemoryBind *binds);

/* Allocates one layer's mip tail, or with VK_IMAGE_ASPECT_METADATA_BIT its metadata, for pImageOpaqueBinds.
 * The count is 0 if the image has none. A mip tail that all layers share belongs to layer 0. */
VKPOOL_API VkResult vkpool_alloc_mip_tail(vkpool *pool, const vkpool_sparse_desc *desc, uint32_t *count,
                                          vkpool_allocation *pages, VkSparseMemoryBind *binds);

#endif
