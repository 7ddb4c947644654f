/* VMA's adapters for single operations, and its defragmentation. */
#include "vma_state.h"

/* The counterpart of DEFINE_VKPOOL_OPERATION. */
#define DEFINE_VMA_OPERATION(name)                                                      \
    static inline void name##_once(vma_adapter_state *state, VmaAllocation allocation); \
    static inline void name##_event(vma_adapter_state *state, const event *,            \
                                    const VmaAllocation *allocation)                    \
    {                                                                                   \
        name##_once(state, *allocation);                                                \
    }                                                                                   \
    DEFINE_VMA_ADAPTER(name, allocate_memory, free_memory, name##_event);               \
    static inline void name##_once(vma_adapter_state *state, [[maybe_unused]] VmaAllocation allocation)

DEFINE_VMA_OPERATION(adapter_vma_create)
{
    vmaDestroyAllocator(create_vma_allocator(state->config));
}

DEFINE_VMA_OPERATION(adapter_vma_create_arena)
{
    VmaPoolCreateInfo info = {};
    VmaAllocationCreateInfo sample = make_allocation_info(VKPOOL_ACCESS_GPU);
    CHECK_RESULT(vmaFindMemoryTypeIndex(state->allocator, state->type_bits, &sample, &info.memoryTypeIndex));
    VmaPool pool;
    CHECK_RESULT(vmaCreatePool(state->allocator, &info, &pool));
    vmaDestroyPool(state->allocator, pool);
}

DEFINE_VMA_OPERATION(adapter_vma_find_type)
{
    VmaAllocationCreateInfo info = make_allocation_info(VKPOOL_ACCESS_DYNAMIC);
    uint32_t type;
    CHECK_RESULT(vmaFindMemoryTypeIndex(state->allocator, state->type_bits, &info, &type));
}

DEFINE_VMA_OPERATION(adapter_vma_query)
{
    VmaAllocationInfo2 info;
    vmaGetAllocationInfo2(state->allocator, allocation, &info);
}

DEFINE_VMA_OPERATION(adapter_vma_rename)
{
    vmaSetAllocationName(state->allocator, allocation, ALLOCATION_NAME);
}

DEFINE_VMA_OPERATION(adapter_vma_user_data)
{
    vmaSetAllocationUserData(state->allocator, allocation, state);
}

DEFINE_VMA_OPERATION(adapter_vma_map)
{
    void *mapped;
    CHECK_RESULT(vmaMapMemory(state->allocator, allocation, &mapped));
    vmaUnmapMemory(state->allocator, allocation);
}

DEFINE_VMA_OPERATION(adapter_vma_flush)
{
    CHECK_RESULT(vmaFlushAllocation(state->allocator, allocation, 0, VK_WHOLE_SIZE));
}

DEFINE_VMA_OPERATION(adapter_vma_invalidate)
{
    CHECK_RESULT(vmaInvalidateAllocation(state->allocator, allocation, 0, VK_WHOLE_SIZE));
}

DEFINE_VMA_OPERATION(adapter_vma_flush_many)
{
    VmaAllocation allocations[RANGES_PER_FLUSH];
    for (VmaAllocation &element : allocations)
        element = allocation;
    CHECK_RESULT(vmaFlushAllocations(state->allocator, RANGES_PER_FLUSH, allocations, nullptr, nullptr));
}

DEFINE_VMA_OPERATION(adapter_vma_write)
{
    static const char bytes[COPIED_BYTES] = {1};
    CHECK_RESULT(vmaCopyMemoryToAllocation(state->allocator, bytes, allocation, 0, sizeof bytes));
}

DEFINE_VMA_OPERATION(adapter_vma_read)
{
    char bytes[COPIED_BYTES];
    CHECK_RESULT(vmaCopyAllocationToMemory(state->allocator, allocation, 0, bytes, sizeof bytes));
}

DEFINE_VMA_OPERATION(adapter_vma_dedicated)
{
    VkMemoryRequirements requirements = {PAGE_BYTES, PAGE_BYTES, state->type_bits};
    VmaAllocationCreateInfo info = make_allocation_info(VKPOOL_ACCESS_GPU);
    info.flags |= VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT;
    VmaAllocation dedicated;
    CHECK_RESULT(vmaAllocateMemory(state->allocator, &requirements, &info, &dedicated, nullptr));
    vmaFreeMemory(state->allocator, dedicated);
}

/* A sparse bind needs each page's memory and offset. */
DEFINE_VMA_OPERATION(adapter_vma_pages)
{
    VkMemoryRequirements page = {PAGE_BYTES, PAGE_BYTES, state->type_bits};
    VmaAllocationCreateInfo info = make_allocation_info(VKPOOL_ACCESS_GPU);
    VmaAllocation pages[PAGES_PER_CALL];
    VmaAllocationInfo page_infos[PAGES_PER_CALL];
    CHECK_RESULT(vmaAllocateMemoryPages(state->allocator, &page, &info, PAGES_PER_CALL, pages, page_infos));
    vmaFreeMemoryPages(state->allocator, PAGES_PER_CALL, pages);
}

DEFINE_VMA_OPERATION(adapter_vma_stats)
{
    VmaBudget budgets[VK_MAX_MEMORY_HEAPS];
    vmaGetHeapBudgets(state->allocator, budgets);
}

DEFINE_VMA_OPERATION(adapter_vma_walk)
{
    VmaTotalStatistics statistics;
    vmaCalculateStatistics(state->allocator, &statistics);
}

DEFINE_VMA_OPERATION(adapter_vma_snapshot)
{
    char *json;
    vmaBuildStatsString(state->allocator, &json, VK_TRUE);
    vmaFreeStatsString(state->allocator, json);
}

/* The moves are ignored, so that every plan starts from the same state. */
DEFINE_VMA_OPERATION(adapter_vma_plan)
{
    VmaDefragmentationInfo info = {};
    info.maxAllocationsPerPass = MOVES_PER_PLAN;
    VmaDefragmentationContext context;
    CHECK_RESULT(vmaBeginDefragmentation(state->allocator, &info, &context));
    VmaDefragmentationPassMoveInfo pass;
    if (vmaBeginDefragmentationPass(state->allocator, context, &pass) == VK_INCOMPLETE) {
        for (uint32_t i = 0; i < pass.moveCount; i++)
            pass.pMoves[i].operation = VMA_DEFRAGMENTATION_MOVE_OPERATION_IGNORE;
        vmaEndDefragmentationPass(state->allocator, context, &pass);
    }
    vmaEndDefragmentation(state->allocator, context, nullptr);
}

defrag_cost defragment_vma(void *opaque)
{
    vma_adapter_state *state = static_cast<vma_adapter_state *>(opaque);
    VmaDefragmentationInfo info = {};
    info.flags = state->config->vma_full_defrag ? VMA_DEFRAGMENTATION_FLAG_ALGORITHM_FULL_BIT
                                                : VMA_DEFRAGMENTATION_FLAG_ALGORITHM_BALANCED_BIT;
    uint64_t start = get_time_ns();
    VmaDefragmentationContext context;
    CHECK_RESULT(vmaBeginDefragmentation(state->allocator, &info, &context));
    VmaDefragmentationPassMoveInfo pass;
    while (vmaBeginDefragmentationPass(state->allocator, context, &pass) == VK_INCOMPLETE &&
           vmaEndDefragmentationPass(state->allocator, context, &pass) == VK_INCOMPLETE) {
    }
    VmaDefragmentationStats stats;
    vmaEndDefragmentation(state->allocator, context, &stats);
    return {stats.bytesMoved, get_time_ns() - start};
}
