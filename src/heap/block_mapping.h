/* Host access to a block: mapping on demand, and the ranges of flushes and invalidations. */
#ifndef VKPOOL_HEAP_BLOCK_MAPPING_H
#define VKPOOL_HEAP_BLOCK_MAPPING_H

#include "heap/memory_manager.h"

/* A byte range of `block`, expanded to multiples of nonCoherentAtomSize. */
VkMappedMemoryRange vkpool_expand_to_atoms(const vkpool_device *device, const vkpool_block *block,
                                           VkDeviceSize offset, VkDeviceSize size);

/* Adds a reference to block->mapped_on_demand, and maps the block for the first. */
VkResult vkpool_map_block(vkpool_memory_manager *manager, vkpool_block *block);

/* Removes `count` references, and unmaps the block after the last. */
void vkpool_unmap_block(vkpool_memory_manager *manager, vkpool_block *block, uint32_t count);

#endif
