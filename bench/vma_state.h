/* The state that VMA's adapters share, and their default event handlers. Where VMA's manual leaves a
 * choice, they take the cheaper one: they request VmaAllocationInfo only if they need a pointer. */
#ifndef BENCH_VMA_STATE_H
#define BENCH_VMA_STATE_H

#include "adapters.h"

#include <vector>
#include <vma/vk_mem_alloc.h>

struct vma_adapter_state {
    VmaAllocator allocator;
    uint32_t type_bits;
    VmaPool pool; /* null unless the configuration selects an arena */
    VmaPool ring;
    uint32_t frame;
    const adapter_config *config;
    /* The per-frame lists that an application keeps to free memory once a frame has completed. */
    std::vector<VmaAllocation> retired[FRAMES_IN_FLIGHT];
    std::vector<std::pair<VkBuffer, VmaAllocation>> staging;
};

VmaAllocator create_vma_allocator(const adapter_config *config);
void *create_vma_state(const adapter_config *config);
void destroy_vma_state(void *opaque);

/* Requirements-only allocations cannot use VMA_MEMORY_USAGE_AUTO, so `access` becomes memory property
 * flags. */
inline VmaAllocationCreateInfo make_allocation_info(uint8_t access)
{
    const VkMemoryPropertyFlags coherent =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    static const VkMemoryPropertyFlags required[] = {0, coherent, coherent,
                                                     VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT};
    static const VkMemoryPropertyFlags preferred[] = {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0,
                                                      VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
                                                      VK_MEMORY_PROPERTY_HOST_CACHED_BIT};
    VmaAllocationCreateInfo info = {};
    info.flags = access == VKPOOL_ACCESS_GPU ? 0 : VMA_ALLOCATION_CREATE_MAPPED_BIT;
    info.requiredFlags = required[access];
    info.preferredFlags = preferred[access];
    return info;
}

inline void allocate_memory(vma_adapter_state *state, const event *e, VmaAllocation *allocation)
{
    VkMemoryRequirements requirements = get_requirements(e, state->type_bits);
    VmaAllocationCreateInfo info = make_allocation_info(e->access);
    info.pool = state->pool;
    CHECK_RESULT(vmaAllocateMemory(state->allocator, &requirements, &info, allocation, nullptr));
}

inline void free_memory(vma_adapter_state *state, const event *, VmaAllocation *allocation)
{
    vmaFreeMemory(state->allocator, *allocation);
}

inline void advance_frame(vma_adapter_state *state, const event *, const void *)
{
    vmaSetCurrentFrameIndex(state->allocator, ++state->frame);
}

#define DEFINE_VMA_ADAPTER(name, on_alloc, on_free, on_other)                                             \
    DEFINE_ADAPTER(name, vma_adapter_state, VmaAllocation, create_vma_state, destroy_vma_state, on_alloc, \
                   on_free, on_other)

#endif
