/* Retention: how long an empty block is kept, and which requests it serves meanwhile.
 *
 * An empty block stays idle for its set's timeout (growth.h). A block is retained if its memory has been
 * released and needed again repeatedly. Any other counts against max_idle_bytes while it is idle. */
#ifndef VKPOOL_HEAP_RETENTION_H
#define VKPOOL_HEAP_RETENTION_H

#include "heap/memory_manager.h"

/* No block of up to this many times min_block_bytes is oversized. */
constexpr VkDeviceSize VKPOOL_OVERSIZED_FACTOR = 4;

bool vkpool_exceeds_default_block_size(const vkpool_memory_manager *manager, const vkpool_block *block);

/* Whether a block is far larger than its set would allocate now. A small allocation would pin all of it, so
 * while it is idle, vkpool_choose_idle_action decides its use. */
VKPOOL_INLINE bool vkpool_block_is_oversized(const vkpool_memory_manager *manager, const vkpool_block *block)
{
    return vkpool_get_block_bytes(block) / VKPOOL_OVERSIZED_FACTOR > block->set->config.min_block_bytes &&
           vkpool_exceeds_default_block_size(manager, block);
}

typedef enum vkpool_idle_action {
    VKPOOL_IDLE_SPLIT,    /* the request takes a range of the block */
    VKPOOL_IDLE_TAKE_ALL, /* its range is the whole block, so that no other allocation pins that */
    VKPOOL_IDLE_SKIP,     /* it gets a new block, and this one stays idle */
    VKPOOL_IDLE_RELEASE   /* it gets a new block instead of this one */
} vkpool_idle_action;

/* For a request of `size` that fits an oversized idle block, in a set that may grow by `available_bytes`. */
vkpool_idle_action vkpool_choose_idle_action(const vkpool_block *block, VkDeviceSize size,
                                             VkDeviceSize available_bytes);

/* Whether its set would fall below config.min_bytes without it. */
bool vkpool_block_is_reserved(const vkpool_block *block);

/* Call it when a block has become empty. The block becomes idle, or is retired. */
void vkpool_on_block_empty(vkpool_memory_manager *manager, vkpool_block *block);

/* Allocates a block with the set's defaults, and makes it idle, whatever max_idle_bytes is. It releases the
 * lock temporarily. */
VkResult vkpool_allocate_idle_block(vkpool_memory_manager *manager, vkpool_block_set *set, VkDeviceSize size,
                                    vkpool_block **out);

/* Retires an empty block, and records that in its set's history. */
void vkpool_release_block(vkpool_memory_manager *manager, vkpool_block *block);

/* Call it before allocating a block for a request of `request_bytes`. It retires idle blocks that would only
 * raise the peak, and updates the set's history. */
void vkpool_prepare_to_grow(vkpool_memory_manager *manager, vkpool_block_set *set,
                            VkDeviceSize request_bytes);

/* Selects the idle blocks that meet all of its conditions. */
typedef struct vkpool_idle_filter {
    uint32_t excluded_heap_bits;
    const vkpool_block_set *set;    /* nullptr is any */
    uint64_t excluded_block_serial; /* 0 is none */
} vkpool_idle_filter;

/* Retires the selected idle blocks that are not reserved, and frees them with all other retired blocks, even
 * if a worker is active. Returns whether it freed any, in which case it released the lock temporarily. */
bool vkpool_free_idle_blocks(vkpool_memory_manager *manager, const vkpool_idle_filter *filter);

/* The first step of vkpool_free_idle_blocks. */
void vkpool_retire_idle_blocks(vkpool_memory_manager *manager, const vkpool_idle_filter *filter);

/* Retires idle blocks in each heap that is over its budget, until it no longer is. */
void vkpool_enforce_budgets(vkpool_memory_manager *manager);

/* Advances the tick, and retires the blocks whose idle timeout has expired. */
void vkpool_age_idle_blocks(vkpool_memory_manager *manager);

#endif
