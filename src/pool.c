/* A pool's creation, trimming and destruction, which involve every layer. */
#include "alloc/block_list.h"
#include "alloc/deferred_free.h"
#include "alloc/event.h"
#include "alloc/free.h"
#include "alloc/guards.h"
#include "alloc/listener.h"
#include "alloc/progress.h"
#include "alloc/use.h"
#include "heap/budget.h"
#include "inspect/trace.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

constexpr VkDeviceSize DEFAULT_MIN_BLOCK_BYTES = 4 * VKPOOL_MIB;
constexpr VkDeviceSize DEFAULT_MAX_BLOCK_BYTES = 256 * VKPOOL_MIB;
constexpr VkDeviceSize DEFAULT_MAX_IDLE_BYTES = 256 * VKPOOL_MIB;
constexpr uint32_t ALL_DEBUG_FLAGS = VKPOOL_DEBUG_GUARDS | VKPOOL_DEBUG_FILL;

/* Unnamed leaks beyond this many are only counted. */
constexpr uint64_t MAX_LISTED_LEAKS = 100;

static VkResult pool_read_debug_variable(vkpool *pool, const vkpool_call *call)
{
    static const struct {
        char word[8];
        uint32_t bits;
    } words[] = {{"guards", VKPOOL_DEBUG_GUARDS},
                 {"fill", VKPOOL_DEBUG_FILL},
                 {"all", ALL_DEBUG_FLAGS},
                 {"1", ALL_DEBUG_FLAGS},
                 {"0", 0}};
    const char *text = getenv("VKPOOL_DEBUG");
    for (const char *cursor = text ? text : ""; *cursor; cursor += *cursor != '\0') {
        char word[sizeof words[0].word] = {};
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): isalnum accepts any unsigned char */
        for (size_t length = 0; isalnum((unsigned char)*cursor); cursor++)
            if (length + 1 < sizeof word)
                word[length++] = (char)tolower((unsigned char)*cursor);
        size_t i = 0;
        while (i < VKPOOL_COUNT_OF(words) && strcmp(word, words[i].word) != 0)
            i++;
        if (i < VKPOOL_COUNT_OF(words))
            pool->settings.debug |= words[i].bits;
        else if (word[0])
            return VKPOOL_REJECT(call, "VKPOOL_DEBUG is \"%s\", but its valid words are guards, fill and all",
                                 text);
    }
    return VK_SUCCESS;
}

static VkResult pool_read_settings(vkpool *pool, const vkpool_call *call, const vkpool_desc *desc)
{
    if (vkpool_check_placement_policy(call, desc->fit, desc->merge, desc->min_alignment) != VK_SUCCESS)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    if (desc->max_block_bytes && desc->min_block_bytes > desc->max_block_bytes)
        return VKPOOL_REJECT(call,
                             "desc.min_block_bytes (%" PRIu64 ") exceeds desc.max_block_bytes (%" PRIu64 ")",
                             desc->min_block_bytes, desc->max_block_bytes);
    if (desc->settings)
        pool->settings = *desc->settings;
    pool->settings.trace_path = nullptr;
    if (pool->settings.debug & ~ALL_DEBUG_FLAGS)
        return VKPOOL_REJECT(call, "settings.debug (0x%" PRIx32 ") has unknown bits", pool->settings.debug);

    pool->memory = (vkpool_memory_manager){
        .lock = &pool->lock,
        .device = &pool->device,
        .host = &pool->host,
        .settings = &pool->settings,
        .user = desc->user,
        .max_idle_bytes =
            pool->settings.max_idle_bytes ? pool->settings.max_idle_bytes : DEFAULT_MAX_IDLE_BYTES,
        .min_block_bytes = desc->min_block_bytes ? desc->min_block_bytes : DEFAULT_MIN_BLOCK_BYTES};
    vkpool_allocator *allocator = &pool->allocator;
    allocator->fit = desc->fit;
    allocator->merge = desc->merge;
    allocator->merge_threshold = desc->merge_threshold;
    allocator->min_alignment = vkpool_max(desc->min_alignment, 1);
    allocator->max_block_bytes = desc->max_block_bytes
                                     ? desc->max_block_bytes
                                     : vkpool_max(DEFAULT_MAX_BLOCK_BYTES, pool->memory.min_block_bytes);
    return pool_read_debug_variable(pool, call);
}

static void pool_free(vkpool *pool)
{
    VkAllocationCallbacks callbacks = pool->device.callbacks_copy; /* the original is freed with the pool */
    vkpool_host_allocator host = vkpool_host_from_callbacks(pool->device.callbacks ? &callbacks : nullptr);
    vkpool_host_free(&host, pool);
}

VKPOOL_COLD VkResult vkpool_create(const vkpool_desc *desc, vkpool **out)
{
    if (out)
        *out = nullptr;
    vkpool_log log = {.callback = desc ? desc->log : nullptr, .user = desc ? desc->user : nullptr};
    const vkpool_call call = {.log = &log, .function = __func__};
    if (!desc || !out)
        return VKPOOL_REJECT(&call, "%s is NULL", desc ? "out" : "desc");
    vkpool_device device = {};
    VkResult result = vkpool_device_init(&device, desc, &call);
    if (result != VK_SUCCESS)
        return result;
    vkpool_host_allocator host = vkpool_host_from_callbacks(desc->host_allocator);
    vkpool *pool = vkpool_host_zalloc(&host, 1, sizeof *pool);
    if (!pool)
        return VK_ERROR_OUT_OF_HOST_MEMORY;

    pool->device = device;
    pool->device.callbacks = device.callbacks ? &pool->device.callbacks_copy : nullptr;
    pool->host = vkpool_host_from_callbacks(pool->device.callbacks);
    pool->log = log;
    result = pool_read_settings(pool, &call, desc);
    if (result == VK_SUCCESS)
        result = vkpool_trace_open(pool, desc->settings ? desc->settings->trace_path : nullptr);
    if (result != VK_SUCCESS) {
        pool_free(pool);
        return result;
    }
    vkpool_lock_init(&pool->lock);
    pool->log.lock = &pool->lock;
    vkpool_node_table_init(&pool->nodes, &pool->host);
    vkpool_init_heaps(&pool->memory);
    vkpool_lock_pool(pool);
    vkpool_refresh_budgets(pool);
    vkpool_unlock_pool(pool);
    *out = pool;
    return VK_SUCCESS;
}

VKPOOL_COLD VkResult vkpool_trim(vkpool *pool)
{
    VKPOOL_REQUIRE_POOL(pool);
    vkpool_lock_pool(pool);
    vkpool_poll_timelines(pool);
    vkpool_trim_listeners(pool);
    VKPOOL_EMIT_EVENT(pool, VKPOOL_EVENT_TRIM);
    vkpool_free_idle_blocks(&pool->memory, &(vkpool_idle_filter){});
    vkpool_free_retired_blocks_and_unlock(pool);
    return VK_SUCCESS;
}

typedef struct pool_leak_totals {
    uint64_t count;
    VkDeviceSize bytes;
} pool_leak_totals;

/* Logs a leaked allocation, and frees everything of it but its range. */
static void pool_discard_leak(vkpool *pool, const vkpool_node *node, pool_leak_totals *totals)
{
    static const char type_names[][12] = {"allocation", "buffer", "image", "slice"};
    vkpool_resource_type type = vkpool_get_resource_type(node);
    const char *name = vkpool_get_name(pool, node);
    VkDeviceSize size = vkpool_get_requested_size(pool, node);
    totals->bytes += size;
    /* A name is what identifies a leak, so every named one is listed. */
    if (totals->count++ < MAX_LISTED_LEAKS || name)
        vkpool_log_message(&pool->log, VKPOOL_LOG_ERROR,
                           "leak: %s \"%s\", %" PRIu64 " bytes of memory type %" PRIu32, type_names[type],
                           name ? name : "unnamed", size, vkpool_get_block(pool, node)->set->config.type);
    vkpool_verify_guards(pool, node);
    if (vkpool_type_owns_handle(type))
        vkpool_destroy_handle(&pool->device, type, vkpool_get_metadata(pool, node)->handle);
    vkpool_free_metadata_contents(pool, node);
    vkpool_clear_use_record(pool, node);
}

static void pool_discard_leaks(vkpool *pool)
{
    pool_leak_totals totals = {};
    for (const vkpool_block_list *list = pool->allocator.lists; list; list = list->next)
        for (const vkpool_block *block = list->set.first_block; block; block = block->next)
            for (const vkpool_node *node = block->sentinel.next; node != &block->sentinel; node = node->next)
                if (vkpool_node_has_range(node))
                    pool_discard_leak(pool, node, &totals);
    if (totals.count > MAX_LISTED_LEAKS)
        vkpool_log_message(&pool->log, VKPOOL_LOG_ERROR, "%" PRIu64 " leaks in all, of %" PRIu64 " bytes",
                           totals.count, totals.bytes);
}

/* The GPU has finished, so every value has completed. A callback may create timelines and defer more work. */
static void pool_complete_timelines(vkpool *pool)
{
    do {
        for (uint32_t i = 0; i <= pool->timelines.count; i++)
            vkpool_raise_timeline_values(&pool->timelines, vkpool_get_timeline_at(&pool->timelines, i), 0,
                                         UINT64_MAX);
        vkpool_process_retire_queues(pool);
    } while (vkpool_run_due_callbacks(pool));
}

VKPOOL_COLD void vkpool_destroy(vkpool *pool)
{
    if (!pool || vkpool_is_forbidden_call(pool, __func__))
        return;
    vkpool_trace_close(pool);
    vkpool_lock_pool(pool);
    pool_complete_timelines(pool);
    vkpool_free_retired_blocks_and_unlock(pool);
    vkpool_destroy_listeners(pool);
    vkpool_lock_pool(pool);
    pool_discard_leaks(pool);
    vkpool_reclaim_worker_blocks(&pool->memory);
    vkpool_free_retired_blocks_and_unlock(pool);

    vkpool_allocator *allocator = &pool->allocator;
    while (allocator->lists) {
        vkpool_discard_blocks(&pool->memory, &allocator->lists->set);
        vkpool_destroy_block_list(pool, allocator->lists);
    }
    assert(!pool->memory.block_count && !pool->memory.held_bytes);
    vkpool_host_free(&pool->host, (void *)pool->memory.blocks);
    vkpool_host_free(&pool->host, (void *)allocator->arenas.lists);
    vkpool_sparse_array_destroy(&allocator->metadata, &pool->host);
    vkpool_sparse_array_destroy(&allocator->movable_states, &pool->host);
    vkpool_sparse_array_destroy(&allocator->uploaded_subresources, &pool->host);
    vkpool_sparse_array_destroy(&allocator->map_counts, &pool->host);
    vkpool_destroy_retire_state(pool);
    vkpool_timeline_table_destroy(&pool->timelines, &pool->host);
    vkpool_node_table_destroy(&pool->nodes);
    pool_free(pool);
}
