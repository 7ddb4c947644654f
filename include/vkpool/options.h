/* Advanced settings for a pool and options for a request, and queries about a single allocation. */
#ifndef VKPOOL_OPTIONS_H
#define VKPOOL_OPTIONS_H

#include "vkpool.h"

typedef struct vkpool_shortage vkpool_shortage;     /* budget.h */
typedef struct vkpool_block_info vkpool_block_info; /* stats.h */

/* Handle of an arena, a separate list of blocks: see arena.h. Id 0 selects the pool's default blocks. */
typedef struct vkpool_arena {
    uint64_t id;
} vkpool_arena;

/* Debug features that detect the application's memory errors: see debug.h. */
typedef enum vkpool_debug_bits {
    VKPOOL_DEBUG_GUARDS = 1 << 0, /* guard bytes around mapped allocations */
    VKPOOL_DEBUG_FILL = 1 << 1    /* fill patterns in new and freed mapped memory */
} vkpool_debug_bits;

struct vkpool_settings {
    /* The maximum number of bytes that the pool allocates from each heap; 0 is unlimited. */
    VkDeviceSize heap_cap_bytes[VK_MAX_MEMORY_HEAPS];

    /* The memory pressure callback: called when a heap is exhausted, before a request spills or fails. It
     * runs on the requesting thread with no lock held, and may free, destroy and trim. Return VK_TRUE if it
     * freed anything, to retry the request. It is not called again once its deferred frees cover the
     * request. */
    VkBool32 (*on_pressure)(void *user, vkpool *pool, const vkpool_shortage *shortage);

    /* Called after a block is allocated, and before it is freed. Their calls on this pool are rejected. */
    void (*on_block_allocated)(void *user, const vkpool_block_info *block);
    void (*on_block_freed)(void *user, const vkpool_block_info *block);

    uint32_t debug; /* vkpool_debug_bits, combined with the environment variable VKPOOL_DEBUG */
    /* The file to record a trace to. If it exists and is not empty, a numeric suffix is appended. NULL means
     * the value of the environment variable VKPOOL_TRACE. */
    const char *trace_path;

    /* The limit on empty blocks that the pool keeps for reuse; 0 means 256 MiB, and 1 keeps none. The free
     * that would exceed it releases its block. Exempt are an arena's min_bytes, and blocks that a repeating
     * workload has needed again after their release: see docs/choosing-memory.md. */
    VkDeviceSize max_idle_bytes;
};

typedef enum vkpool_alloc_bits {
    VKPOOL_ALLOC_DEDICATED = 1 << 0,     /* use a dedicated block, which is freed with the allocation */
    VKPOOL_ALLOC_WITHIN_BUDGET = 1 << 1, /* fail rather than exceed a heap's budget */
    VKPOOL_ALLOC_NO_NEW_BLOCK = 1 << 2,  /* fail rather than allocate a block */
    VKPOOL_ALLOC_MANUAL_FLUSH = 1 << 3,  /* allow non-coherent memory; the caller flushes and invalidates */
    VKPOOL_ALLOC_NO_BIND = 1 << 4,       /* allocate memory for the resource, but do not bind it */
    VKPOOL_ALLOC_ALIASABLE = 1 << 5,     /* other resources may be bound to it too */
    /* Defragmentation may move it (defrag.h). Adds both transfer usages; an image requires resting_layout. */
    VKPOOL_ALLOC_MOVABLE = 1 << 6,
    VKPOOL_ALLOC_UPPER = 1 << 7 /* in a linear arena, allocate from the stack at the upper end */
} vkpool_alloc_bits;

struct vkpool_alloc_options {
    uint32_t flags;             /* vkpool_alloc_bits */
    VkDeviceSize min_alignment; /* a power of two; it can only increase the alignment */

    /* These constrain the memory type that `access` selects. Lazily allocated, protected and AMD
     * device-coherent types are used only if requested here, or if the access or the resource requires
     * them. */
    VkMemoryPropertyFlags required_flags, preferred_flags;
    /* The candidate memory types; 0 means all. A single bit selects that type, even if it is a special
     * one. Tile memory is only for requirements-only requests. */
    uint32_t memory_type_bits;

    vkpool_arena arena;
    void *user_data;

    /* In (0, 1]; 0 means Vulkan's default of 0.5. Allocations whose priorities round to the same quarter
     * share blocks. In an arena the allocation gets a dedicated block, as it does with
     * VKPOOL_ENABLED_PAGEABLE until seven eighths of maxMemoryAllocationCount are in use. */
    float priority;
    /* A pNext chain for VkMemoryAllocateInfo. It forces a dedicated block; for shared blocks, set it on an
     * arena. */
    const void *memory_next;

    /* For a movable resource: the layout that an image is in whenever vkpool_defragment is called, and the
     * queue family that owns the resource. */
    VkImageLayout resting_layout;
    uint32_t queue_family;
};

typedef struct vkpool_allocation_info {
    vkpool_allocation allocation; /* the current location, which a move changes */
    VkBuffer buffer;              /* set for a library-owned buffer, and for a slice */
    VkImage image;
    VkMemoryPropertyFlags memory_flags;
    uint32_t heap;
    VkDeviceSize block_bytes;
    const char *name; /* NULL if it has none; valid until it is renamed or freed */
    void *user_data;
} vkpool_allocation_info;

/* These functions also accept the allocation of a buffer, an image or a slice. */
VKPOOL_API VkResult vkpool_query(vkpool *pool, const vkpool_allocation *allocation,
                                 vkpool_allocation_info *out);
/* `name` is copied, and NULL removes the name. With VKPOOL_ENABLED_DEBUG_UTILS it also sets the object name
 * of a library-owned resource and of a dedicated block, so access to those must be externally
 * synchronized. */
VKPOOL_API VkResult vkpool_set_name(vkpool *pool, const vkpool_allocation *allocation, const char *name);
VKPOOL_API VkResult vkpool_set_user_data(vkpool *pool, const vkpool_allocation *allocation, void *user_data);

/* Sets the priority, in [0, 1], of an allocation with a dedicated block. Requires VKPOOL_ENABLED_PAGEABLE. */
VKPOOL_API VkResult vkpool_set_priority(vkpool *pool, const vkpool_allocation *allocation, float priority);

/* Returns the memory type that vkpool_alloc would try first. `buffer_info` or `image_info` may be set without
 * a handle. */
VKPOOL_API VkResult vkpool_find_memory_type(vkpool *pool, const vkpool_alloc_desc *desc, uint32_t *out);

#endif
