#include "heap/block_mapping.h"

VkMappedMemoryRange vkpool_expand_to_atoms(const vkpool_device *device, const vkpool_block *block,
                                           VkDeviceSize offset, VkDeviceSize size)
{
    assert(offset <= vkpool_get_block_bytes(block) && size <= vkpool_get_block_bytes(block) - offset);
    VkDeviceSize mask = vkpool_saturating_sub(device->limits.nonCoherentAtomSize, 1);
    VkDeviceSize start = offset & ~mask;
    /* VUID-VkMappedMemoryRange-size-01390: whole atoms, or up to the end of the block */
    VkDeviceSize end = vkpool_min((offset + size + mask) & ~mask, vkpool_get_block_bytes(block));
    return (VkMappedMemoryRange){VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr, block->memory, start,
                                 end - start};
}

VkResult vkpool_map_block(vkpool_memory_manager *manager, vkpool_block *block)
{
    const vkpool_device *device = manager->device;
    assert(vkpool_lock_is_held(manager->lock) && !block->mapped);
    if (!block->map_count) {
        void *mapped;
        VkResult result = device->vk.MapMemory(device->handle, block->memory, 0, VK_WHOLE_SIZE, 0, &mapped);
        if (result != VK_SUCCESS)
            return result;
        block->mapped_on_demand = mapped;
    }
    block->map_count++;
    return VK_SUCCESS;
}

void vkpool_unmap_block(vkpool_memory_manager *manager, vkpool_block *block, uint32_t count)
{
    assert(vkpool_lock_is_held(manager->lock));
    assert(count && count <= block->map_count);
    block->map_count -= count;
    if (!block->map_count)
        manager->device->vk.UnmapMemory(manager->device->handle, block->memory);
}
