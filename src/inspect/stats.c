/* Sums the counters of block lists and heaps into a vkpool_stats, under the pool's lock. */
#include "inspect/stats.h"

#include "alloc/arena_table.h"
#include "alloc/metadata.h"
#include "heap/budget.h"

#include <assert.h>

static void add_block_list_stats(vkpool_stats *stats, const vkpool_block_list *block_list)
{
    stats->held_bytes += block_list->set.held_bytes;
    stats->peak_held_bytes += block_list->set.peak_held_bytes;
    stats->live_bytes += block_list->set.engine.live_size;
    stats->peak_live_bytes += block_list->set.engine.peak_live_size;
    stats->spilled_bytes += block_list->spilled_bytes;
    stats->largest_hole_bytes =
        vkpool_max(stats->largest_hole_bytes, vkpool_engine_get_largest_hole(&block_list->set.engine));
    stats->block_count += block_list->set.block_count;
    stats->allocation_count += block_list->set.engine.range_count;
    stats->driver_allocations += block_list->set.driver_allocations;
    stats->driver_frees += block_list->set.driver_frees;
    stats->driver_failures += block_list->set.driver_failures;
}

static void add_heap_stats(vkpool_stats *stats, const vkpool_heap *heap)
{
    stats->usage_bytes += vkpool_get_heap_usage(heap);
    stats->budget_bytes += vkpool_min(heap->budget_bytes, heap->limit_bytes);
}

static void compute_derived_stats(vkpool_stats *stats)
{
    assert(stats->live_bytes <= stats->held_bytes);
    /* The block lists peak at different times, so the sum of their peaks is only an upper bound. */
    stats->peak_live_bytes = vkpool_min(stats->peak_live_bytes, stats->peak_held_bytes);
    stats->fragmentation =
        vkpool_compute_fragmentation(stats->largest_hole_bytes, stats->held_bytes - stats->live_bytes);
}

vkpool_stats vkpool_compute_arena_stats(const vkpool_block_list *arena)
{
    assert(arena->set.config.arena.id);
    vkpool_stats stats = {};
    add_block_list_stats(&stats, arena);
    compute_derived_stats(&stats);
    return stats;
}

static bool is_type_in_scope(const vkpool *pool, vkpool_scope scope, uint32_t index, uint32_t memory_type)
{
    if (scope == VKPOOL_SCOPE_HEAP)
        return vkpool_get_type_heap(&pool->device, memory_type) == index;
    return scope == VKPOOL_SCOPE_POOL || memory_type == index;
}

vkpool_stats vkpool_compute_scope_stats(const vkpool *pool, vkpool_scope scope, uint32_t index)
{
    VKPOOL_ASSERT_LOCKED(pool);
    assert(scope != VKPOOL_SCOPE_ARENA);
    vkpool_stats stats = {};
    for (const vkpool_block_list *block_list = pool->allocator.lists; block_list;
         block_list = block_list->next)
        if (is_type_in_scope(pool, scope, index, block_list->set.config.type))
            add_block_list_stats(&stats, block_list);
    /* The pool and the heaps track their exact peaks, which include destroyed arenas. */
    if (scope == VKPOOL_SCOPE_POOL) {
        stats.peak_held_bytes = pool->memory.peak_held_bytes;
        for (uint32_t i = 0; i < pool->device.memory.memoryHeapCount; i++)
            add_heap_stats(&stats, &pool->memory.heaps[i]);
    } else if (scope == VKPOOL_SCOPE_HEAP) {
        assert(index < pool->device.memory.memoryHeapCount);
        stats.peak_held_bytes = pool->memory.heaps[index].peak_held_bytes;
        add_heap_stats(&stats, &pool->memory.heaps[index]);
    }
    /* The driver calls of destroyed arenas still count. */
    for (uint32_t type = 0;
         pool->allocator.arenas.created_count && type < pool->device.memory.memoryTypeCount; type++) {
        if (is_type_in_scope(pool, scope, index, type)) {
            stats.driver_allocations += pool->allocator.arenas.freed_block_counts[type];
            stats.driver_frees += pool->allocator.arenas.freed_block_counts[type];
        }
    }
    compute_derived_stats(&stats);
    return stats;
}

/* Does not validate an arena's id, which requires the lock. */
static VkResult validate_stats_scope(const vkpool *pool, const vkpool_call *call, vkpool_scope scope,
                                     uint64_t which)
{
    const VkPhysicalDeviceMemoryProperties *memory = &pool->device.memory;
    if ((unsigned)scope > VKPOOL_SCOPE_ARENA)
        return VKPOOL_REJECT(call, "scope (%d) is not a valid vkpool_scope", (int)scope);
    if (scope == VKPOOL_SCOPE_HEAP && which >= memory->memoryHeapCount)
        return VKPOOL_REJECT(call, "which (%" PRIu64 ") is not less than memoryHeapCount (%" PRIu32 ")",
                             which, memory->memoryHeapCount);
    if (scope == VKPOOL_SCOPE_TYPE && which >= memory->memoryTypeCount)
        return VKPOOL_REJECT(call, "which (%" PRIu64 ") is not less than memoryTypeCount (%" PRIu32 ")",
                             which, memory->memoryTypeCount);
    return VK_SUCCESS;
}

VkResult vkpool_get_stats(vkpool *pool, vkpool_scope scope, uint64_t which, vkpool_stats *out)
{
    VKPOOL_REQUIRE(pool, out);
    *out = (vkpool_stats){};
    VKPOOL_REQUIRE_POOL(pool);
    const vkpool_call *call = VKPOOL_CALL(pool, nullptr);
    VkResult result = validate_stats_scope(pool, call, scope, which);
    if (result != VK_SUCCESS)
        return result;
    vkpool_lock_pool(pool);
    if (scope == VKPOOL_SCOPE_ARENA) {
        const vkpool_block_list *arena = vkpool_find_arena(pool, (vkpool_arena){which});
        if (arena)
            *out = vkpool_compute_arena_stats(arena);
        else
            result = VKPOOL_REJECT(
                call, "which (0x%" PRIx64 ") is not the arena.id of a live arena of this pool", which);
    } else {
        *out = vkpool_compute_scope_stats(pool, scope, (uint32_t)which);
    }
    vkpool_unlock_pool(pool);
    return result;
}
