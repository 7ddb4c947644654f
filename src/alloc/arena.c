/* The public arenas: block lists with settings of their own, and an id. */
#include "vkpool/arena.h"

#include "alloc/block_list.h"
#include "alloc/deferred_free.h"
#include "alloc/event.h"
#include "alloc/free.h"
#include "alloc/listener.h"
#include "alloc/progress.h"
#include "alloc/search.h"
#include "alloc/type_cache.h"
#include "alloc/use.h"
#include "heap/budget.h"

constexpr uint32_t ALL_ARENA_FLAGS = VKPOOL_ARENA_MANUAL_FLUSH * 2U - 1;

static VkResult arena_check_desc(const vkpool *pool, const vkpool_call *call, const vkpool_arena_desc *desc)
{
    if (desc->flags & ~ALL_ARENA_FLAGS)
        return VKPOOL_REJECT(call, "desc.flags (0x%" PRIx32 ") has unknown bits", desc->flags);
    if (!(desc->priority >= 0 && desc->priority <= 1))
        return VKPOOL_REJECT(call, "desc.priority (%g) is not between 0 and 1", (double)desc->priority);
    if (desc->flags & VKPOOL_ARENA_LINEAR && !desc->block_bytes)
        return VKPOOL_REJECT(call, "desc.block_bytes is 0, but a linear arena requires a size");
    if (desc->block_bytes > pool->device.max_allocation_bytes)
        return VKPOOL_REJECT(call,
                             "desc.block_bytes (%" PRIu64 ") exceeds maxMemoryAllocationSize (%" PRIu64 ")",
                             desc->block_bytes, pool->device.max_allocation_bytes);
    VkDeviceSize max_bytes = desc->flags & VKPOOL_ARENA_LINEAR ? desc->block_bytes : desc->max_bytes;
    VkDeviceSize min_bytes = vkpool_min(desc->min_bytes, VKPOOL_MAX_BYTES);
    if (max_bytes && vkpool_round_up(vkpool_max(min_bytes, 1), vkpool_max(desc->block_bytes, 1)) > max_bytes)
        return VKPOOL_REJECT(call,
                             "desc.min_bytes (%" PRIu64 "), in blocks of desc.block_bytes (%" PRIu64
                             "), exceeds the arena's limit (%" PRIu64 ")",
                             desc->min_bytes, desc->block_bytes, max_bytes);
    return vkpool_check_placement_policy(call, desc->fit, desc->merge, desc->min_alignment);
}

/* After a failure, the caller destroys `*out` if that has been set. */
static VkResult arena_create_list(vkpool *pool, const vkpool_call *call, const vkpool_arena_desc *desc,
                                  uint32_t type, vkpool_block_list **out)
{
    vkpool_arena_table *table = &pool->allocator.arenas;
    uint32_t index = 0;
    while (index < table->capacity && table->lists[index])
        index++;
    if (index == table->capacity) {
        vkpool_block_list **lists =
            vkpool_host_grow(&pool->host, table->lists, index, 2 * index + 8, sizeof(vkpool_block_list *));
        if (!lists)
            return VK_ERROR_OUT_OF_HOST_MEMORY;
        table->lists = lists;
        table->capacity = 2 * index + 8;
    }
    bool mappable =
        vkpool_type_is_mapped(&pool->device, type, desc->access, desc->flags & VKPOOL_ARENA_MANUAL_FLUSH);
    bool maps_on_demand = desc->flags & VKPOOL_ARENA_MAP_ON_DEMAND;
    if (maps_on_demand && !mappable)
        return VKPOOL_REJECT(call,
                             "desc.flags (0x%" PRIx32
                             ") has MAP_ON_DEMAND, but desc.access (%d) selects no mappable memory",
                             desc->flags, (int)desc->access);
    vkpool_block_list *list = vkpool_create_block_list(pool, type, mappable && !maps_on_demand, desc);
    if (!list)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    vkpool_block_config *config = &list->set.config;
    config->arena.id = vkpool_encode_handle(&pool->nodes, ++table->created_count, index);
    *out = table->lists[index] = list;
    config->arena_name = desc->name ? vkpool_host_strdup(&pool->host, desc->name) : nullptr;
    if (desc->name && !config->arena_name)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    return VK_SUCCESS;
}

static VkResult arena_reserve_min_bytes(vkpool *pool, const vkpool_call *call, vkpool_block_set *set)
{
    vkpool_memory_manager *manager = &pool->memory;
    while (set->held_bytes < set->config.min_bytes) {
        VkDeviceSize missing_bytes = set->config.min_bytes - set->held_bytes;
        VkDeviceSize size = set->config.max_block_bytes;
        if (!set->config.has_fixed_block_size) /* one block, so that any request up to that size fits */
            size = vkpool_min(pool->device.max_allocation_bytes, missing_bytes);
        vkpool_cause cause;
        vkpool_block *block;
        VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
        if (vkpool_get_available_bytes(manager, set, VKPOOL_LIMIT_IGNORE_BUDGET, &cause) >=
            vkpool_max(size, missing_bytes))
            result = vkpool_allocate_idle_block(manager, set, size, &block);
        if (result == VK_SUCCESS)
            continue;
        if (result != VK_ERROR_OUT_OF_DEVICE_MEMORY)
            return result;
        if (!vkpool_free_idle_blocks(manager, &(vkpool_idle_filter){})) {
            vkpool_shortage shortage =
                vkpool_make_shortage(manager, set, (vkpool_free_space){}, cause, set->config.min_bytes);
            vkpool_report_shortage(pool, call, &shortage);
            return result;
        }
    }
    return VK_SUCCESS;
}

static void arena_invalidate_id(vkpool *pool, const vkpool_block_list *list)
{
    pool->allocator.arenas.lists[vkpool_get_handle_index(&pool->nodes, list->set.config.arena.id)] = nullptr;
}

VkResult vkpool_create_arena(vkpool *pool, const vkpool_arena_desc *desc, vkpool_arena *out)
{
    VKPOOL_REQUIRE(pool, out);
    *out = (vkpool_arena){};
    VKPOOL_REQUIRE_POOL(pool);
    VKPOOL_REQUIRE(pool, desc);
    const vkpool_call *call = VKPOOL_CALL(pool, desc->name);
    vkpool_alloc_options options = {
        .flags = desc->flags & VKPOOL_ARENA_MANUAL_FLUSH ? VKPOOL_ALLOC_MANUAL_FLUSH : 0,
        .memory_type_bits = desc->memory_type_bits};
    vkpool_request request;
    VkResult result = vkpool_init_request(&request, call, desc->access, nullptr, &options);
    if (result == VK_SUCCESS)
        result = arena_check_desc(pool, call, desc);
    if (result != VK_SUCCESS)
        return result;

    vkpool_lock_pool(pool);
    vkpool_memory_type_list types;
    vkpool_block_list *list;
    request.type_bits = UINT32_MAX;
    result = vkpool_select_memory_types(pool, &request, &types, &list);
    if (result == VK_SUCCESS)
        result = arena_create_list(pool, call, desc, types.types[0], &list);
    if (result == VK_SUCCESS)
        result = arena_reserve_min_bytes(pool, call, &list->set);
    /* A failed reservation has called the driver and freed idle blocks, so a replay must repeat it too. */
    if (list)
        VKPOOL_EMIT_EVENT(pool, VKPOOL_EVENT_ARENA_CREATE, .block_list = list, .arena_desc = desc);
    if (result == VK_SUCCESS) {
        *out = list->set.config.arena;
    } else if (list) {
        VKPOOL_EMIT_EVENT(pool, VKPOOL_EVENT_ARENA_DESTROY, .block_list = list);
        arena_invalidate_id(pool, list);
        vkpool_destroy_arena_list(pool, list);
    }
    vkpool_free_retired_blocks_and_unlock(pool);
    return result;
}

/* What prevents or postpones the release of an arena's allocations. */
typedef struct arena_activity {
    bool has_reported_move; /* no semaphore will show when it ends */
    bool has_semaphore_use;
} arena_activity;

static arena_activity arena_get_activity(vkpool *pool, const vkpool_block_list *list)
{
    arena_activity activity = {};
    if (!list->movable_count && !pool->timelines.semaphore_count)
        return activity;
    for (const vkpool_block *block = list->set.first_block; block; block = block->next) {
        for (const vkpool_node *node = block->sentinel.next; node != &block->sentinel; node = node->next) {
            if (!vkpool_node_has_range(node))
                continue;
            const vkpool_move_status *move = vkpool_find_move_status(pool, node);
            const vkpool_timeline_state *timeline =
                move ? vkpool_find_pool_timeline(pool, move->point.timeline) : nullptr;
            if (move && !move->was_prepared &&
                (!timeline || !timeline->semaphore || move->state == VKPOOL_MOVE_RESERVED))
                activity.has_reported_move = true;
            if (vkpool_is_waiting_for_semaphore(pool, node))
                activity.has_semaphore_use = true;
        }
    }
    return activity;
}

static VkResult arena_check_not_busy(const vkpool_call *call, const vkpool_block_list *list,
                                     arena_activity activity)
{
    uint64_t id = list->set.config.arena.id;
    if (list->arena.ring_buffer_count)
        return VKPOOL_REJECT(
            call, "arena.id (0x%" PRIx64 ") holds the buffer of a ring; destroy the ring first", id);
    if (list->arena.reported_wait_count || list->arena.active_request_count || activity.has_reported_move)
        return VKPOOL_REJECT(
            call, "arena.id (0x%" PRIx64 ") has a deferred free, a move or another thread's request pending",
            id);
    return VK_SUCCESS;
}

/* Invalidates the id of every allocation, and returns those that can be released now. Unless `is_bulk_free`,
 * each is freed like a single allocation, with an event of its own. */
static vkpool_pending_list arena_invalidate_allocations(vkpool *pool, vkpool_block_list *list,
                                                        bool is_bulk_free)
{
    vkpool_pending_list nodes = {};
    for (vkpool_block *block = list->set.first_block; block; block = block->next) {
        for (vkpool_node *node = block->sentinel.next; node != &block->sentinel; node = node->next) {
            if (!vkpool_node_is_live(node))
                continue;
            if (is_bulk_free)
                vkpool_mark_allocation_pending(block, node);
            if (is_bulk_free || vkpool_begin_immediate_free(pool, node))
                vkpool_push_pending_node(&pool->nodes, &nodes, node);
        }
    }
    return nodes;
}

/* Frees every allocation in the arena, and for VKPOOL_EVENT_ARENA_DESTROY the arena too. */
static VkResult arena_clear(vkpool *pool, const char *function, vkpool_arena arena, vkpool_event_type event)
{
    vkpool_reclaim_deferred_frees(pool);
    /* Listeners may hold ranges that they can give up: idle ring buffers, prepared moves and exclusions. */
    vkpool_block_list *list = vkpool_find_arena(pool, arena);
    if (list && (list->pending_count || list->arena.ring_buffer_count))
        vkpool_trim_listeners(pool);

    vkpool_call call = {.log = &pool->log, .function = function};
    list = vkpool_require_arena(pool, &call, "arena", arena);
    if (!list)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    call.name = list->set.config.arena_name;
    arena_activity activity = arena_get_activity(pool, list);
    VkResult result = arena_check_not_busy(&call, list, activity);
    if (result != VK_SUCCESS)
        return result;
    bool is_bulk_free = !list->pending_count && !activity.has_semaphore_use;
    if (is_bulk_free)
        VKPOOL_EMIT_EVENT(pool, event, .block_list = list);

    /* Releasing unlocks the pool, so all ids are invalidated first. */
    if (event == VKPOOL_EVENT_ARENA_DESTROY)
        arena_invalidate_id(pool, list);
    vkpool_release_pending_list(pool, arena_invalidate_allocations(pool, list, is_bulk_free));
    if (event != VKPOOL_EVENT_ARENA_DESTROY)
        return VK_SUCCESS;
    if (is_bulk_free) {
        vkpool_destroy_arena_list(pool, list);
        return VK_SUCCESS;
    }
    list->set.config.min_bytes = 0;
    list->arena.is_abandoned = true;
    pool->retire.abandoned_arena_count++;
    vkpool_destroy_abandoned_arenas(pool);
    return VK_SUCCESS;
}

VkResult vkpool_reset_arena(vkpool *pool, vkpool_arena arena)
{
    VKPOOL_REQUIRE_POOL(pool);
    vkpool_lock_pool(pool);
    VkResult result = arena_clear(pool, __func__, arena, VKPOOL_EVENT_ARENA_RESET);
    vkpool_free_retired_blocks_and_unlock(pool);
    return result;
}

VkResult vkpool_destroy_arena(vkpool *pool, vkpool_arena arena)
{
    VKPOOL_REQUIRE_POOL(pool);
    if (!arena.id)
        return VK_SUCCESS;
    vkpool_lock_pool(pool);
    VkResult result = arena_clear(pool, __func__, arena, VKPOOL_EVENT_ARENA_DESTROY);
    vkpool_free_retired_blocks_and_unlock(pool);
    return result;
}

VkResult vkpool_trim_arena(vkpool *pool, vkpool_arena arena)
{
    VKPOOL_REQUIRE_POOL(pool);
    vkpool_lock_pool(pool);
    const vkpool_block_list *list = vkpool_require_arena(pool, VKPOOL_CALL(pool, nullptr), "arena", arena);
    if (list) {
        VKPOOL_EMIT_EVENT(pool, VKPOOL_EVENT_TRIM, .block_list = list);
        vkpool_free_idle_blocks(&pool->memory, &(vkpool_idle_filter){.set = &list->set});
    }
    vkpool_free_retired_blocks_and_unlock(pool);
    return list ? VK_SUCCESS : VK_ERROR_VALIDATION_FAILED_EXT;
}
