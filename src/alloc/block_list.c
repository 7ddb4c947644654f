#include "alloc/block_list.h"

#include "alloc/event.h"
#include "base/poison.h"
#include "heap/retention.h"

#include <string.h>

static void block_list_apply_arena(vkpool_block_list *list, vkpool_engine_desc *engine,
                                   const vkpool_arena_desc *arena)
{
    vkpool_block_config *config = &list->set.config;
    list->arena.flags = arena->flags;
    list->arena.fast_path_flags =
        ~(uint32_t)(VKPOOL_ALLOC_UPPER | (config->mapped ? VKPOOL_ALLOC_MOVABLE : 0));
    config->min_bytes = arena->min_bytes;
    config->max_bytes = arena->max_bytes;
    config->priority = arena->priority;
    config->memory_next = arena->memory_next;
    config->has_fixed_block_size = arena->block_bytes;
    if (config->has_fixed_block_size)
        config->min_block_bytes = config->max_block_bytes = arena->block_bytes;
    engine->fit = arena->fit ? arena->fit : engine->fit;
    engine->merge = arena->merge ? arena->merge : engine->merge;
    engine->merge_threshold = arena->merge_threshold ? arena->merge_threshold : engine->merge_threshold;
    if (arena->flags & VKPOOL_ARENA_LINEAR) {
        config->max_bytes = arena->block_bytes;
        engine->fit = VKPOOL_FIT_BEST;
        engine->merge = VKPOOL_MERGE_IMMEDIATE;
    }
}

static void block_list_init_alignment(const vkpool *pool, vkpool_block_list *list, VkDeviceSize min_alignment)
{
    const VkPhysicalDeviceLimits *limits = &pool->device.limits;
    VkDeviceSize alignment = vkpool_max(pool->allocator.min_alignment, min_alignment);
    /* Allocations that share an atom would race when they flush, whether or not vkpool maps them. */
    if (vkpool_type_needs_flush(&pool->device, list->set.config.type)) {
        alignment = vkpool_max(alignment, limits->nonCoherentAtomSize);
        list->allocation_flags = VKPOOL_ALLOCATION_NEEDS_FLUSH;
    }
    list->alignment_mask[VKPOOL_KIND_LINEAR] = list->alignment_mask[VKPOOL_KIND_OPTIMAL] = alignment - 1;
    list->alignment_mask[VKPOOL_KIND_UNKNOWN] = vkpool_max(alignment, limits->bufferImageGranularity) - 1;
}

/* The one place that decides which lists the fast paths of allocate.h and free.h may serve. */
static bool block_list_allows_fast_path(const vkpool *pool, const vkpool_block_list *list)
{
    const vkpool_block_config *config = &list->set.config;
    if (list->set.engine.merge_threshold || pool->extensions.observer)
        return false;
    if (config->is_lazily_allocated || config->memory_next ||
        list->arena.flags & (VKPOOL_ARENA_LINEAR | VKPOOL_ARENA_MAP_ON_DEMAND))
        return false;
    if (list->alignment_mask[VKPOOL_KIND_UNKNOWN] > VKPOOL_TAG_NUMBER_MAX) /* rounding must fit in a tag */
        return false;
    return !(config->mapped && (pool->settings.debug || VKPOOL_CAN_POISON));
}

vkpool_block_list *vkpool_create_block_list(vkpool *pool, uint32_t type, bool mapped,
                                            const vkpool_arena_desc *arena)
{
    VKPOOL_ASSERT_LOCKED(pool);
    const vkpool_device *device = &pool->device;
    vkpool_allocator *allocator = &pool->allocator;
    assert(type < device->memory.memoryTypeCount);
    vkpool_block_list *list = vkpool_host_zalloc(&pool->host, 1, sizeof *list);
    if (!list)
        return nullptr;
    vkpool_block_config *config = &list->set.config;
    config->type = type;
    config->heap = vkpool_get_type_heap(device, type);
    config->mapped = mapped;
    config->is_lazily_allocated =
        vkpool_get_type_flags(device, type) & VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT;

    /* A small heap gets small blocks, so that several lists can share it. */
    VkDeviceSize heap_bytes = pool->memory.heaps[config->heap].limit_bytes;
    config->max_block_bytes = vkpool_min(allocator->max_block_bytes, vkpool_max(heap_bytes / 8, 1));
    config->min_block_bytes = vkpool_min(pool->memory.min_block_bytes, config->max_block_bytes);
    block_list_init_alignment(pool, list, arena ? arena->min_alignment : 0);

    vkpool_engine_desc engine = {.max_span_size = heap_bytes,
                                 .page_size = device->limits.bufferImageGranularity,
                                 .fit = allocator->fit,
                                 .merge = allocator->merge,
                                 .merge_threshold = allocator->merge_threshold};
    if (arena)
        block_list_apply_arena(list, &engine, arena);
    list->next = allocator->lists;
    allocator->lists = list;
    if (!vkpool_engine_init(&list->set.engine, &pool->nodes, &engine)) {
        vkpool_destroy_block_list(pool, list);
        return nullptr;
    }
    list->fast_path_enabled = block_list_allows_fast_path(pool, list);
    return list;
}

void vkpool_destroy_block_list(vkpool *pool, vkpool_block_list *list)
{
    assert(!list->set.first_block && !list->set.pending_driver_calls);
    vkpool_block_list **link = &pool->allocator.lists;
    while (*link != list)
        link = &(*link)->next;
    *link = list->next;

    vkpool_engine_destroy(&list->set.engine);
    vkpool_host_free(&pool->host, list->set.config.arena_name);
    vkpool_host_free(&pool->host, list->defrag_state);
    vkpool_host_free(&pool->host, list);
}

VKPOOL_COLD static vkpool_block_list *block_list_create_for_key(vkpool *pool, uint32_t type,
                                                                vkpool_list_key key)
{
    /* The priority of each class. 0 is Vulkan's default, so the lowest class is just above it. */
    static const float priorities[VKPOOL_PRIORITY_CLASS_COUNT] = {0, 0.0625F, 0.25F, 0, 0.75F, 1};
    vkpool_block_list *list = vkpool_create_block_list(pool, type, key.mapped, nullptr);
    if (!list)
        return nullptr;
    list->key = key;
    list->next_of_type = pool->allocator.lists_by_type[type];
    pool->allocator.lists_by_type[type] = list;
    vkpool_block_config *config = &list->set.config;
    config->priority = priorities[key.priority_class];
    config->is_dynamic_vram = key.purpose == VKPOOL_LIST_DYNAMIC_VRAM;
    config->slice_usage = key.slice_usage;
    if (key.slice_usage) { /* each usage has blocks of its own, so they start smaller */
        config->max_block_bytes = vkpool_min(config->max_block_bytes, pool->device.max_buffer_bytes);
        config->min_block_bytes =
            vkpool_min(vkpool_max(config->min_block_bytes / 4, 1), config->max_block_bytes);
    }
    return list;
}

vkpool_block_list *vkpool_get_block_list(vkpool *pool, uint32_t type, const vkpool_request *request)
{
    VKPOOL_ASSERT_LOCKED(pool);
    const vkpool_device *device = &pool->device;
    uint32_t flags = request->options->flags;
    uint32_t priority_class = request->priority_class;
    vkpool_list_key key = {
        .slice_usage = request->slice_usage,
        .priority_class = (uint16_t)(priority_class == VKPOOL_DEFAULT_PRIORITY_CLASS ? 0 : priority_class),
        .mapped = vkpool_type_is_mapped(device, type, request->access, flags & VKPOOL_ALLOC_MANUAL_FLUSH)};
    if (flags & VKPOOL_ALLOC_MOVABLE)
        key.purpose = VKPOOL_LIST_MOVABLE;
    else if (request->access == VKPOOL_ACCESS_DYNAMIC &&
             pool->memory.heaps[vkpool_get_type_heap(device, type)].is_discrete_vram)
        key.purpose = VKPOOL_LIST_DYNAMIC_VRAM;
    else if (request->access == VKPOOL_ACCESS_GPU_MAPPABLE && !key.mapped &&
             vkpool_type_needs_flush(device, type))
        key.purpose = VKPOOL_LIST_NEVER_MAPPED;
    for (vkpool_block_list *list = pool->allocator.lists_by_type[type]; list; list = list->next_of_type)
        if (memcmp(&list->key, &key, sizeof key) == 0)
            return list;
    return block_list_create_for_key(pool, type, key);
}

VKPOOL_COLD vkpool_block_list *vkpool_get_next_sibling(const vkpool *pool, const vkpool_block_list *list,
                                                       const vkpool_block_list *previous)
{
    if (list->set.config.arena.id)
        return nullptr;
    /* A block of slices is covered by a buffer, so it serves only slices, of any usage that the buffer has.
     */
    VkBufferUsageFlags usage = list->key.slice_usage;
    vkpool_block_list *other =
        previous ? previous->next_of_type : pool->allocator.lists_by_type[list->set.config.type];
    while (other && (other == list || !usage != !other->key.slice_usage || usage & ~other->key.slice_usage))
        other = other->next_of_type;
    return other;
}

void vkpool_destroy_arena_list(vkpool *pool, vkpool_block_list *list)
{
    vkpool_block_set *set = &list->set;
    assert(!set->engine.range_count && !list->arena.active_request_count);
    set->config.min_bytes = 0;
    vkpool_free_idle_blocks(&pool->memory, &(vkpool_idle_filter){.set = set});
    for (unsigned round = 0; set->pending_driver_calls;) /* another thread is freeing some of its blocks */
        vkpool_unlock_and_backoff(pool, &round);
    pool->allocator.arenas.freed_block_counts[set->config.type] += set->driver_frees;
    vkpool_destroy_block_list(pool, list);
}

void vkpool_destroy_abandoned_arenas(vkpool *pool)
{
    vkpool_block_list *list = pool->allocator.lists;
    while (list && pool->retire.abandoned_arena_count) {
        if (!list->arena.is_abandoned || list->set.engine.range_count || list->arena.active_request_count) {
            list = list->next;
            continue;
        }
        list->arena.is_abandoned = false;
        pool->retire.abandoned_arena_count--;
        VKPOOL_EMIT_EVENT(pool, VKPOOL_EVENT_ARENA_DESTROY, .block_list = list);
        vkpool_destroy_arena_list(pool, list);
        list = pool->allocator.lists; /* the lock was released */
    }
}
