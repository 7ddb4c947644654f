/* Lookup in pNext chains. */
#ifndef VKPOOL_DEVICE_CHAIN_H
#define VKPOOL_DEVICE_CHAIN_H

#include <vulkan/vulkan_core.h>

/* Returns the first structure of `type` in the chain that starts at `next`, or nullptr. */
const void *vkpool_find_in_chain(const void *next, VkStructureType type);

#endif
