/* The state of the allocation layer. The pool's lock guards all of it that changes. */
#ifndef VKPOOL_ALLOC_ALLOCATOR_H
#define VKPOOL_ALLOC_ALLOCATOR_H

#include "base/sparse_array.h"
#include "device/memory_types.h"
#include "heap/memory_manager.h"
#include "range/linear_fit.h"
#include "vkpool/budget.h"

/* The part of a block list that only an arena uses. */
typedef struct vkpool_arena_state {
    uint32_t flags;                /* vkpool_arena_bits */
    uint32_t fast_path_flags;      /* the vkpool_alloc_bits that need no check against the arena */
    uint32_t active_request_count; /* requests that have released the lock, and so prevent a reset */
    uint32_t ring_buffer_count;    /* of the buffers that rings have in it, which prevent a reset too */
    uint64_t reported_wait_count;  /* of its deferred frees that wait for a timeline without a semaphore */
    bool is_abandoned;             /* it has been destroyed, but still has pending nodes */
    vkpool_linear_fit linear_fit;
} vkpool_arena_state;

/* Priorities are rounded to quarters. Class 0 is a request without a priority. */
constexpr uint32_t VKPOOL_PRIORITY_CLASS_COUNT = 6;

typedef enum vkpool_list_purpose : uint8_t {
    VKPOOL_LIST_GENERAL,
    VKPOOL_LIST_MOVABLE,      /* an immovable allocation would keep defragmentation from emptying its block */
    VKPOOL_LIST_DYNAMIC_VRAM, /* see vkpool_block_config */
    VKPOOL_LIST_NEVER_MAPPED  /* GPU_MAPPABLE in non-coherent memory, for a caller that would not flush */
} vkpool_list_purpose;

/* What keeps requests of one memory type in separate blocks, while memory allows. */
typedef struct vkpool_list_key {
    VkBufferUsageFlags slice_usage;
    uint16_t priority_class;
    vkpool_list_purpose purpose;
    bool mapped;
} vkpool_list_key;

static_assert(sizeof(vkpool_list_key) == 8, "keys are compared with memcmp, so they have no padding");

/* The blocks that a request is served from: an arena, or the pool's blocks of one memory type and key. */
typedef struct vkpool_block_list {
    vkpool_block_set set;       /* first, so that a block's `set` is also its list */
    uint64_t alignment_mask[3]; /* by vkpool_kind: offsets and sizes are multiples of this + 1 */
    uint32_t allocation_flags;  /* the vkpool_allocation_bits that all of its allocations have */
    bool fast_path_enabled;
    bool is_allocating_block; /* a thread is allocating a block that has space for other requests too */
    bool has_padded_ranges;   /* a request may have taken a whole block that is larger than it needs */
    uint64_t pending_count, movable_count;
    VkDeviceSize spilled_bytes;
    vkpool_arena_state arena;
    struct vkpool_defrag_state *defrag_state; /* one host allocation, freed with the list */
    struct vkpool_block_list *next;
    vkpool_list_key key;                    /* zero in an arena */
    struct vkpool_block_list *next_of_type; /* in allocator->lists_by_type */
} vkpool_block_list;

/* The memory types of one combination of type bits, access and options: see type_cache.h. */
typedef struct vkpool_type_cache_entry {
    uint64_t key;            /* 0 in an unused entry */
    vkpool_block_list *list; /* of types.types[0], once the fast path can use it; else nullptr */
    vkpool_memory_type_list types;
    char padding[VKPOOL_CACHE_LINE - 16 - sizeof(vkpool_memory_type_list)];
} vkpool_type_cache_entry;

/* A copy of the entry that the last request of a kind and an access used. Its address needs no hash. */
typedef struct vkpool_recent_list {
    uint64_t key;
    vkpool_block_list *list;
} vkpool_recent_list;

constexpr unsigned VKPOOL_TYPE_CACHE_BITS = 6;
constexpr size_t VKPOOL_TYPE_CACHE_SIZE = 1 << VKPOOL_TYPE_CACHE_BITS;

typedef struct vkpool_arena_table {
    vkpool_block_list **lists; /* by the index in an arena's id; an unused entry is nullptr */
    uint32_t capacity, created_count;
    uint64_t freed_block_counts[VK_MAX_MEMORY_TYPES]; /* of arenas that no longer exist, by memory type */
} vkpool_arena_table;

/* Limits the budget queries of requests: see search_list.c. Its unit is an attempt: a request that needs a
 * new block. */
typedef struct vkpool_budget_throttle {
    uint64_t attempt_count, paid_attempt_count;
    uint64_t next_spill_query;
    uint32_t spill_backoff;
} vkpool_budget_throttle;

/* What vkpool_run_maintenance saw at its first call in the wall-clock `second`. */
typedef struct vkpool_activity_sample {
    int64_t second;
    uint64_t tick;
    uint32_t request_count;
    bool was_inactive; /* since the sample before */
} vkpool_activity_sample;

/* See bind_gate.h. The two counts are decremented without the lock. */
typedef struct vkpool_bind_gate {
    _Atomic uint32_t is_first_slot_taken, other_bind_count;
    bool is_closed;
} vkpool_bind_gate;

typedef struct vkpool_allocator {
    uint32_t requests_until_tick;
    uint32_t request_count_at_tick; /* what the count of all requests will be when the next tick is due */
    vkpool_bind_gate bind_gate;
    /* By node index. A node's tag says which of the first two are in use. */
    vkpool_sparse_array metadata, movable_states;
    vkpool_sparse_array uploaded_subresources; /* pointers, set only for a VKPOOL_MOVABLE_INCOMPLETE image */
    vkpool_sparse_array map_counts;            /* uint16_t; 0 except in an arena that maps on demand */
    vkpool_arena_table arenas;

    vkpool_block_list *lists;                              /* all of them, newest first */
    vkpool_block_list *lists_by_type[VK_MAX_MEMORY_TYPES]; /* those that are not arenas */
    vkpool_budget_throttle budget_throttle;
    vkpool_activity_sample activity_sample;
    vkpool_shortage last_shortage;
    struct vkpool_pressure_frame *pressure_frames; /* of the threads inside on_pressure */
    uint32_t type_cache_count;
    vkpool_recent_list recent_lists[VKPOOL_KIND_OPTIMAL + 1][8];
    vkpool_type_cache_entry type_cache[VKPOOL_TYPE_CACHE_SIZE];

    /* From vkpool_desc, with defaults. They do not change after creation. */
    vkpool_fit fit;
    vkpool_merge merge;
    uint32_t merge_threshold;
    VkDeviceSize min_alignment, max_block_bytes;
} vkpool_allocator;

#endif
