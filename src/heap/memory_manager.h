/* The state of the heap layer: every block that a pool holds, by set and by heap.
 *
 * `manager->lock` guards all of it that changes. Functions of this layer expect the lock held, and say so if
 * they release it temporarily. It is never held across vkAllocateMemory or vkFreeMemory. */
#ifndef VKPOOL_HEAP_MEMORY_MANAGER_H
#define VKPOOL_HEAP_MEMORY_MANAGER_H

#include "base/lock.h"
#include "device/device.h"
#include "range/engine.h"
#include "vkpool/stats.h"

#include <assert.h>

typedef struct vkpool_block_set vkpool_block_set;

/* One VkDeviceMemory. */
typedef struct vkpool_block {
    VkDeviceMemory memory;
    char *mapped; /* set if its set is persistently mapped, or by vkpool_map_live_block */
    vkpool_block_set *set;
    uint32_t index;                /* in manager->blocks; also the block_index of its nodes */
    bool dedicated;                /* it serves one allocation, and is freed with it */
    bool draining;                 /* defragmentation is emptying it, so it is freed as soon as it is empty */
    bool idle;                     /* empty, and in manager->idle_blocks */
    bool is_spare;                 /* the worker allocated it in advance, and no request has emptied it yet */
    VkDeviceSize unretained_bytes; /* 0 if it is retained (retention.h), else its size */
    uint64_t idle_since_tick;
    struct vkpool_block *idle_prev, *idle_next; /* `idle_next` also links the retired blocks */
    vkpool_node sentinel;                       /* its offset is the block's size */

    struct vkpool_block *prev, *next; /* in its set, oldest first */
    uint64_t serial;
    VkBuffer buffer; /* covers the whole block, in a set of slices */
    VkDeviceAddress address;
    VkBuffer dedicated_buffer; /* the resource that VkMemoryDedicatedAllocateInfo names, if any */
    VkImage dedicated_image;
    char *mapped_on_demand;
    uint32_t map_count;
    uint32_t range_count; /* maintained only where merging is not immediate */
    VkExternalMemoryHandleTypeFlags export_types;
    VkMemoryAllocateFlags allocate_flags;
    uint8_t reallocation_count; /* how often its memory has been released and needed again */
    bool is_dedicated_by_preference;
    bool has_application_chain; /* it may be imported or exported, so its free is never postponed */
} vkpool_block;

/* The last failed block allocation: `held_bytes` could be held, and `requested_bytes` more could not. That is
 * assumed to stay true until either clock reaches its expiry. All zero if a success has disproved it. */
typedef struct vkpool_allocation_failure {
    VkDeviceSize held_bytes, requested_bytes;
    uint64_t expiry_tick, expiry_request_clock;
    uint32_t backoff; /* grows each time that a retry fails too */
} vkpool_allocation_failure;

/* What the retention policy has released from a set, and how often that was needed again: see growth.h. */
typedef struct vkpool_release_history {
    /* Not allocated again yet: of blocks that were allocated for the first time, and of the others. */
    VkDeviceSize released_bytes[2];
    VkDeviceSize largest_released_bytes;    /* of the blocks released since the last block allocation, or 0 */
    uint64_t idle_since_tick, release_tick; /* of the last released block */
    uint64_t reallocation_tick;             /* of the last reallocation that followed a timeout */
    uint32_t reuse_interval;                /* its ticks since the released block had become idle */
    uint32_t scaled_extra_ticks;            /* see vkpool_get_idle_timeout */
    uint32_t reallocation_count;
    uint32_t outgrown_count; /* of the reallocations whose request exceeded every released block */
} vkpool_release_history;

/* How often resources that prefer a dedicated block were requested after one had been freed. */
typedef struct vkpool_recreation_history {
    uint64_t request_tick; /* of the last such request */
    uint32_t count;
    bool has_released; /* since that request */
} vkpool_recreation_history;

/* What vkpool_run_maintenance predicts a set's growth from. */
typedef struct vkpool_demand {
    VkDeviceSize spare_bytes;   /* of the spare blocks at its last call, without those retired since */
    VkDeviceSize missed_bytes;  /* of the shared blocks that requests have allocated since that call */
    VkDeviceSize request_bytes; /* of the largest request among the last that needed a block */
} vkpool_demand;

/* What all blocks of a set have in common. It does not change after the set's creation. */
typedef struct vkpool_block_config {
    uint32_t type, heap;
    bool mapped;
    bool is_lazily_allocated;
    bool is_dynamic_vram;           /* it counts against the share of its heap that DYNAMIC may take */
    bool has_fixed_block_size;      /* dedicated blocks are exempt */
    VkBufferUsageFlags slice_usage; /* if not 0, each block gets a buffer with this usage */
    VkDeviceSize min_block_bytes, max_block_bytes;
    VkDeviceSize min_bytes, max_bytes; /* of the set; a max_bytes of 0 is no limit */
    float priority;
    const void *memory_next;
    vkpool_arena arena; /* reported in vkpool_block_info, as is its name */
    char *arena_name;
} vkpool_block_config;

/* Blocks of one memory type that share one index of holes and one growth policy.
 *
 *   engine.live_size <= held_bytes - idle_bytes, and shared_bytes <= held_bytes. */
struct vkpool_block_set {
    vkpool_engine engine;
    vkpool_block_config config;
    vkpool_block *first_block, *last_block;
    uint64_t block_count;
    VkDeviceSize held_bytes;   /* includes blocks that the driver is still allocating */
    VkDeviceSize shared_bytes; /* of the linked blocks that are not dedicated */
    VkDeviceSize idle_bytes, peak_held_bytes;
    uint64_t last_idle_tick; /* when one of its blocks last became idle */
    uint64_t driver_allocations, driver_frees, driver_failures;
    uint32_t late_mapped_count;        /* of the linked blocks that are mapped, if config.mapped is false */
    uint32_t pending_driver_calls;     /* blocks being allocated or freed; the set must outlive them */
    vkpool_allocation_failure failure; /* for a cause other than its heap, such as a failed mapping */
    vkpool_release_history history;
    vkpool_recreation_history recreation;
    vkpool_demand demand;
};

typedef struct vkpool_heap {
    VkDeviceSize held_bytes;                   /* includes blocks that the driver is allocating or freeing */
    VkDeviceSize retired_bytes, dynamic_bytes; /* parts of held_bytes */
    VkDeviceSize peak_held_bytes;
    VkDeviceSize limit_bytes; /* its size, or settings.heap_cap_bytes */
    VkDeviceSize budget_bytes;
    VkDeviceSize reported_usage_bytes, held_bytes_at_report;
    vkpool_allocation_failure failure;
    uint32_t pending_driver_calls;
    bool is_small_bar;
    bool is_discrete_vram;
} vkpool_heap;

typedef struct vkpool_memory_manager {
    vkpool_block **blocks; /* by index; an unused entry is nullptr */
    vkpool_block *idle_blocks;
    vkpool_block *retired_blocks; /* unlinked from their sets, and waiting for vkFreeMemory */
    uint64_t tick;                /* a tick is a frame, or else a number of requests */
    uint64_t next_expiry_tick;    /* no idle timeout expires earlier */
    VkDeviceSize unretained_idle_bytes, max_idle_bytes; /* the second is constant, and limits the first */
    vkpool_block *worker_blocks;                        /* retired, and left for the worker to free */
    uint64_t worker_expiry_tick;   /* until this tick, a worker is expected to call again */
    uint64_t request_clock;        /* see vkpool_advance_request_clock */
    bool has_frames;               /* a tick is a frame */
    uint32_t freeing_thread_count; /* threads inside vkFreeMemory */
    uint32_t block_capacity, lowest_unused_index;
    uint64_t block_count; /* includes blocks that the driver is allocating or freeing */
    uint64_t last_serial;
    uint32_t allocating_thread_count; /* threads inside vkAllocateMemory */
    VkDeviceSize held_bytes, peak_held_bytes;
    vkpool_heap heaps[VK_MAX_MEMORY_HEAPS];

    /* These do not change after creation. */
    vkpool_lock *lock;
    const vkpool_device *device;
    const vkpool_host_allocator *host;
    const vkpool_settings *settings;
    void *user;                   /* for the callbacks in `settings` */
    VkDeviceSize min_block_bytes; /* vkpool_desc's, with its default */
} vkpool_memory_manager;

VKPOOL_INLINE VkDeviceSize vkpool_get_block_bytes(const vkpool_block *block)
{
    return block->sentinel.offset;
}

VKPOOL_INLINE void vkpool_remove_from_idle_list(vkpool_memory_manager *manager, vkpool_block *block)
{
    assert(block->idle && block->set->idle_bytes >= vkpool_get_block_bytes(block));
    block->idle = false;
    *(block->idle_prev ? &block->idle_prev->idle_next : &manager->idle_blocks) = block->idle_next;
    if (block->idle_next)
        block->idle_next->idle_prev = block->idle_prev;
    block->set->idle_bytes -= vkpool_get_block_bytes(block);
    manager->unretained_idle_bytes -= block->unretained_bytes;
}

static inline bool vkpool_has_worker(const vkpool_memory_manager *manager)
{
    return manager->tick < manager->worker_expiry_tick;
}

#endif
