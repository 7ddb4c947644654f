/* Aliasing: buffers and images with disjoint lifetimes share memory. One call plans offsets for a set of
 * them, allocates, binds, and reports which resource reuses the memory of which. */
#ifndef VKPOOL_ALIAS_H
#define VKPOOL_ALIAS_H

#include "planner.h"
#include "vkpool.h"

typedef struct vkpool_alias_resource {
    VkBuffer buffer; /* set buffer or image; it must be unbound, and remains application-owned */
    VkImage image;
    const VkBufferCreateInfo *buffer_info; /* optional, as in vkpool_alloc_desc */
    const VkImageCreateInfo *image_info;
    uint32_t first, last; /* the first and last pass that use it, inclusive */
} vkpool_alias_resource;

typedef struct vkpool_alias_desc {
    const vkpool_alias_resource *resources;
    uint32_t count;
    vkpool_effort effort;
    const char *name;                    /* optional, copied to each allocation */
    const vkpool_alloc_options *options; /* optional, for each allocation; the access is always GPU */
} vkpool_alias_desc;

/* The memory range that a resource is bound to. */
typedef struct vkpool_alias_place {
    VkDeviceMemory memory;
    VkDeviceSize offset, size;
    uint32_t allocation; /* an index into vkpool_aliases::allocations */
} vkpool_alias_place;

/* An aliasing dependency: resource `to` reuses memory that `from` used last. The first pass of `to` requires
 * a barrier after the last pass of `from`. The contents are then undefined, so an image starts in
 * VK_IMAGE_LAYOUT_UNDEFINED. */
typedef struct vkpool_takeover {
    uint32_t from, to; /* indices into vkpool_alias_desc::resources */
    VkBool32 wraps; /* `from` is in a later pass: the dependency applies across frames, when passes repeat */
} vkpool_takeover;

/* An alias set. The pool owns the arrays, which are valid until the set is freed. */
typedef struct vkpool_aliases {
    const vkpool_alias_place *places; /* one for each resource */
    const vkpool_takeover *takeovers; /* sorted by the first pass of `to`, and grouped by `to` */
    const vkpool_allocation *allocations;
    uint32_t takeover_count, allocation_count;
    VkDeviceSize bytes;             /* the total size of the allocations */
    VkDeviceSize lower_bound_bytes; /* the maximum number of bytes in use in one pass */
    VkDeviceSize unaliased_bytes;   /* the sum of the resources' sizes */
    uint64_t id; /* 0 is the null set. It is the only field read from a set that is passed in. */
} vkpool_aliases;

/* Resources with no common memory type are put in separate allocations, and a resource that requires
 * dedicated memory gets its own. After a failure no memory remains allocated. Binding is the last step: only
 * if the driver fails there can some resources remain bound, and the application must then destroy them
 * all. */
VKPOOL_API VkResult vkpool_alloc_aliases(vkpool *pool, const vkpool_alias_desc *desc, vkpool_aliases *out);

/* Free the set's memory, with the semantics of vkpool_free and vkpool_free_later respectively. */
VKPOOL_API VkResult vkpool_free_aliases(vkpool *pool, const vkpool_aliases *aliases);
VKPOOL_API VkResult vkpool_free_aliases_later(vkpool *pool, const vkpool_aliases *aliases);

#endif
