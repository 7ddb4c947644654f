/* Allocates blocks from the driver, frees them, and keeps their counters. */
#ifndef VKPOOL_HEAP_BLOCK_H
#define VKPOOL_HEAP_BLOCK_H

#include "heap/memory_manager.h"

typedef struct vkpool_block_desc {
    VkDeviceSize size;
    bool dedicated;
    VkBuffer buffer; /* for VkMemoryDedicatedAllocateInfo */
    VkImage image;
    float priority;   /* 0 is the set's */
    const void *next; /* nullptr is the set's */
    VkMemoryAllocateFlags
        allocate_flags; /* in addition to DEVICE_ADDRESS, unless the chain has flags of its own */
    /* Optional. Set once vkAllocateMemory has succeeded, even if a later step fails: the driver then owns an
     * imported file descriptor. */
    bool *import_done;
    bool *is_driver_failure; /* optional; set if the call fails because a Vulkan command did */
} vkpool_block_desc;

/* Allocates a block and links it into `set`, with host memory reserved for one range. The caller has checked
 * the limits. It must allocate a range in the block, or call vkpool_on_block_empty, before it releases the
 * lock. This function releases the lock temporarily. */
VkResult vkpool_allocate_block(vkpool_memory_manager *manager, vkpool_block_set *set,
                               const vkpool_block_desc *desc, vkpool_block **out);

/* Whether a smaller block or another heap may succeed after the driver returned `result`. Drivers report a
 * full heap with many codes, so this excludes only those that are known to mean something else. */
static inline bool vkpool_is_memory_exhausted(VkResult result)
{
    return result != VK_SUCCESS && result != VK_ERROR_DEVICE_LOST &&
           result != VK_ERROR_INVALID_EXTERNAL_HANDLE && result != VK_ERROR_INVALID_OPAQUE_CAPTURE_ADDRESS;
}

/* Unlinks an empty block from its set, and queues it for the worker if there is one, else for
 * vkpool_free_retired_blocks. */
void vkpool_retire_block(vkpool_memory_manager *manager, vkpool_block *block);

/* Calls vkFreeMemory on manager->retired_blocks. If there are any, it releases the lock temporarily. */
void vkpool_free_retired_blocks(vkpool_memory_manager *manager);

/* Moves manager->worker_blocks to manager->retired_blocks. */
void vkpool_reclaim_worker_blocks(vkpool_memory_manager *manager);

/* Both of the above. Returns whether there were any blocks. */
bool vkpool_free_all_retired_blocks(vkpool_memory_manager *manager);

/* Frees every block of `set`, whatever it holds. Only for the pool's destruction, without the lock. */
VKPOOL_COLD void vkpool_discard_blocks(vkpool_memory_manager *manager, vkpool_block_set *set);

vkpool_block_info vkpool_get_block_info(const vkpool_block *block);

#endif
