/* Arenas: separate lists of blocks, each with its own settings. Select one with vkpool_alloc_options::arena.
 * A request in an arena never spills. vkpool_get_stats reports an arena's statistics. */
#ifndef VKPOOL_ARENA_H
#define VKPOOL_ARENA_H

#include "options.h"

typedef enum vkpool_arena_bits {
    /* A linear allocator over one block of block_bytes: each allocation follows the previous one, wrapping at
     * the end. It supports bulk-free, stack and queue usage, and with VKPOOL_ALLOC_UPPER a double-ended
     * stack. */
    VKPOOL_ARENA_LINEAR = 1 << 0,
    /* Blocks are mapped only between vkpool_map and vkpool_unmap, which saves address space in a 32-bit
     * program. Vulkan requires external synchronization to map or unmap a block, which vkpool_map,
     * vkpool_unmap, vkpool_read, vkpool_write and freeing a mapped allocation may all do. These must not run
     * concurrently with any other vkpool or Vulkan call on this arena's allocations or memory. A deferred
     * free unmaps in whichever call releases it, so unmap the allocation first. */
    VKPOOL_ARENA_MAP_ON_DEMAND = 1 << 1,
    VKPOOL_ARENA_MANUAL_FLUSH = 1 << 2 /* as VKPOOL_ALLOC_MANUAL_FLUSH */
} vkpool_arena_bits;

typedef struct vkpool_arena_desc {
    const char *name; /* optional, copied */
    uint32_t flags;   /* vkpool_arena_bits */

    /* The arena has one memory type: the best for `access` in memory_type_bits, where 0 means all types.
     * vkpool_find_memory_type returns the type for a given resource. A request's own `access` does not change
     * the type, and is invalid usage if it requires a mapping that the arena does not provide. */
    vkpool_access access;
    uint32_t memory_type_bits;

    VkDeviceSize block_bytes; /* a fixed block size; 0 selects the pool's growth policy */
    VkDeviceSize min_bytes;   /* allocated at creation, and never trimmed */
    VkDeviceSize max_bytes;   /* 0 is unlimited */

    vkpool_fit fit; /* these four default to the pool's values */
    vkpool_merge merge;
    uint32_t merge_threshold;
    VkDeviceSize min_alignment;

    float priority; /* in (0, 1]; 0 means Vulkan's default of 0.5 */
    /* A pNext chain for every block's VkMemoryAllocateInfo. It is not copied, so it must outlive the
     * arena. */
    const void *memory_next;
} vkpool_arena_desc;

VKPOOL_API VkResult vkpool_create_arena(vkpool *pool, const vkpool_arena_desc *desc, vkpool_arena *out);

/* Frees every allocation in the arena and destroys its library-owned resources, as vkpool_free does, but
 * keeps the blocks. The call is rejected while a deferred free or a move in the arena waits for a timeline
 * without a semaphore, while a ring has slices in flight in it, and while another thread is allocating from
 * it. */
VKPOOL_API VkResult vkpool_reset_arena(vkpool *pool, vkpool_arena arena);

/* Frees the arena's empty blocks, keeping at least min_bytes. */
VKPOOL_API VkResult vkpool_trim_arena(vkpool *pool, vkpool_arena arena);

/* Resets the arena, and frees all of its blocks once any postponed release is done. Id 0 is ignored. */
VKPOOL_API VkResult vkpool_destroy_arena(vkpool *pool, vkpool_arena arena);

#endif
