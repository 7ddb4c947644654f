/* Memory statistics: totals that are cheap enough to read every frame, and a traversal of every block. */
#ifndef VKPOOL_STATS_H
#define VKPOOL_STATS_H

#include "options.h"

typedef struct vkpool_stats {
    VkDeviceSize held_bytes, peak_held_bytes; /* the total size of the blocks */
    /* The total size of the allocations, including rounding and pending deferred frees. The peak is the sum
     * of the peaks of the pool's block lists, so with several lists it is an upper bound, at most
     * peak_held_bytes. */
    VkDeviceSize live_bytes, peak_live_bytes;
    VkDeviceSize spilled_bytes;
    VkDeviceSize largest_hole_bytes;
    uint64_t block_count, allocation_count;
    uint64_t driver_allocations, driver_frees, driver_failures; /* vkAllocateMemory and vkFreeMemory */
    /* For a heap, process-wide: reported by VK_EXT_memory_budget, or else estimated. For the pool, the sum
     * over all heaps. 0 for a memory type or an arena. */
    VkDeviceSize usage_bytes, budget_bytes;
    double fragmentation; /* 1 - largest hole / free bytes; 0 when nothing is free */
} vkpool_stats;

typedef enum vkpool_scope {
    VKPOOL_SCOPE_POOL, /* `which` is ignored */
    VKPOOL_SCOPE_HEAP, /* `which` is a heap's index */
    VKPOOL_SCOPE_TYPE, /* `which` is a memory type's index */
    VKPOOL_SCOPE_ARENA /* `which` is an arena's id */
} vkpool_scope;

/* Its cost is independent of the number of allocations and blocks. */
VKPOOL_API VkResult vkpool_get_stats(vkpool *pool, vkpool_scope scope, uint64_t which, vkpool_stats *out);

struct vkpool_block_info {
    VkDeviceMemory memory;
    VkDeviceSize size;
    void *mapped;
    uint32_t memory_type, heap;
    uint64_t serial; /* a sequence number from 1, in order of block allocation */
    VkBool32 dedicated;
    VkBuffer buffer; /* set if the block is suballocated into slices */
    vkpool_arena arena;
    const char *arena_name;
};

typedef enum vkpool_span_state {
    VKPOOL_SPAN_HOLE,
    VKPOOL_SPAN_LIVE,
    VKPOOL_SPAN_PENDING /* freed, and waiting for a frame to complete */
} vkpool_span_state;

/* An allocation or a hole. The spans of a block cover it without gaps. */
typedef struct vkpool_span {
    vkpool_span_state state;
    VkDeviceSize offset, size; /* including rounding and guards */
    uint64_t id;               /* 0 unless it is live */
    vkpool_kind kind;
    uint32_t flags; /* vkpool_allocation_bits */
    const char *name;
    void *user_data;
} vkpool_span;

/* Either function may be NULL. They run under the pool's lock, and their calls on this pool are rejected. */
typedef struct vkpool_visitor {
    void (*block)(void *user, const vkpool_block_info *block);
    void (*span)(void *user, const vkpool_span *span);
    void *user;
} vkpool_visitor;

/* Visits every block, each followed by its spans in order of increasing offset. */
VKPOOL_API VkResult vkpool_walk(vkpool *pool, const vkpool_visitor *visitor);

#endif
