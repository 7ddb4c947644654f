/* Writes the snapshot format of docs/file-formats.md. The text is produced under the pool's lock, and passed
 * to the application after the lock is released. */
#include "vkpool/snapshot.h"

#include "inspect/arena_number.h"
#include "inspect/json_writer.h"
#include "inspect/stats.h"
#include "inspect/text.h"
#include "inspect/walk.h"

#include <assert.h>

typedef struct snapshot_context {
    const vkpool *pool;
    vkpool_json_writer json;
    bool has_open_block; /* a block's object and its "spans" array are not yet closed */
} snapshot_context;

static void write_stats_json(vkpool_json_writer *json, vkpool_stats stats)
{
    vkpool_json_write_integer(json, ",\"stats\":{\"held_bytes\":", stats.held_bytes);
#define WRITE_STATS_FIELD(field) vkpool_json_write_integer(json, ",\"" #field "\":", stats.field)
    WRITE_STATS_FIELD(peak_held_bytes);
    WRITE_STATS_FIELD(live_bytes);
    WRITE_STATS_FIELD(peak_live_bytes);
    WRITE_STATS_FIELD(spilled_bytes);
    WRITE_STATS_FIELD(largest_hole_bytes);
    WRITE_STATS_FIELD(block_count);
    WRITE_STATS_FIELD(allocation_count);
    WRITE_STATS_FIELD(driver_allocations);
    WRITE_STATS_FIELD(driver_frees);
    WRITE_STATS_FIELD(driver_failures);
    WRITE_STATS_FIELD(usage_bytes);
    WRITE_STATS_FIELD(budget_bytes);
#undef WRITE_STATS_FIELD
    unsigned thousandths = (unsigned)vkpool_min((unsigned)(stats.fragmentation * 1000), 999);
    vkpool_json_write_integer(json, ",\"fragmentation\":0.", thousandths / 100);
    vkpool_json_write_integer(json, "", thousandths / 10 % 10);
    vkpool_json_write_integer(json, "", thousandths % 10);
    vkpool_json_write_literal(json, "}");
}

static void write_shortage_json(vkpool_json_writer *json, const vkpool_shortage *shortage)
{
    static const char cause_names[][16] = {[VKPOOL_CAUSE_HEAP_FULL] = "heap_full",
                                           [VKPOOL_CAUSE_BUDGET] = "budget",
                                           [VKPOOL_CAUSE_CAP] = "cap",
                                           [VKPOOL_CAUSE_SIZE_LIMIT] = "size_limit",
                                           [VKPOOL_CAUSE_COUNT_LIMIT] = "count_limit",
                                           [VKPOOL_CAUSE_NO_NEW_BLOCK] = "no_new_block",
                                           [VKPOOL_CAUSE_FRAGMENTATION] = "fragmentation"};
    assert((size_t)shortage->cause < VKPOOL_COUNT_OF(cause_names));
    vkpool_json_write_string(json, ",\n\"shortage\":{\"cause\":", cause_names[shortage->cause]);
    vkpool_json_write_integer(json, ",\"heap\":", shortage->heap);
    vkpool_json_write_integer(json, ",\"memory_type\":", shortage->memory_type);
    vkpool_json_write_integer(json, ",\"request_bytes\":", shortage->request_bytes);
    vkpool_json_write_integer(json, ",\"free_bytes\":", shortage->free_bytes);
    vkpool_json_write_integer(json, ",\"largest_hole_bytes\":", shortage->largest_hole_bytes);
    vkpool_json_write_integer(json, ",\"usage_bytes\":", shortage->usage_bytes);
    vkpool_json_write_integer(json, ",\"budget_bytes\":", shortage->budget_bytes);
    vkpool_json_write_literal(json, "}");
}

static void write_heaps_json(vkpool_json_writer *json, const vkpool *pool)
{
    const VkPhysicalDeviceMemoryProperties *memory = &pool->device.memory;
    vkpool_json_write_literal(json, ",\n\"heaps\":[");
    for (uint32_t i = 0; i < memory->memoryHeapCount; i++) {
        vkpool_json_write_integer(json, i ? ",\n{\"size\":" : "\n{\"size\":", memory->memoryHeaps[i].size);
        vkpool_json_write_integer(json, ",\"flags\":", memory->memoryHeaps[i].flags);
        write_stats_json(json, vkpool_compute_scope_stats(pool, VKPOOL_SCOPE_HEAP, i));
        vkpool_json_write_literal(json, "}");
    }
    vkpool_json_write_literal(json, "]");
}

static void write_memory_types_json(vkpool_json_writer *json, const vkpool *pool)
{
    vkpool_json_write_literal(json, ",\n\"types\":[");
    for (uint32_t i = 0; i < pool->device.memory.memoryTypeCount; i++) {
        const VkMemoryType *type = &pool->device.memory.memoryTypes[i];
        vkpool_json_write_integer(json, i ? ",\n{\"heap\":" : "\n{\"heap\":", type->heapIndex);
        vkpool_json_write_integer(json, ",\"flags\":", type->propertyFlags);
        write_stats_json(json, vkpool_compute_scope_stats(pool, VKPOOL_SCOPE_TYPE, i));
        vkpool_json_write_literal(json, "}");
    }
    vkpool_json_write_literal(json, "]");
}

static void write_arenas_json(vkpool_json_writer *json, const vkpool *pool)
{
    vkpool_json_write_literal(json, ",\n\"arenas\":[");
    const char *separator = "\n";
    for (const vkpool_block_list *block_list = pool->allocator.lists; block_list;
         block_list = block_list->next) {
        if (!block_list->set.config.arena.id)
            continue;
        vkpool_json_write_literal(json, separator);
        separator = ",\n";
        vkpool_json_write_integer(json,
                                  "{\"arena\":", vkpool_get_arena_number(pool, block_list->set.config.arena));
        vkpool_json_write_string(json, ",\"name\":", block_list->set.config.arena_name);
        vkpool_json_write_integer(json, ",\"type\":", block_list->set.config.type);
        write_stats_json(json, vkpool_compute_arena_stats(block_list));
        vkpool_json_write_literal(json, "}");
    }
    vkpool_json_write_literal(json, "]");
}

static void write_block_json(void *user, const vkpool_block_info *block)
{
    snapshot_context *context = user;
    vkpool_json_writer *json = &context->json;
    if (context->has_open_block)
        vkpool_json_write_literal(json, "]},");
    context->has_open_block = true;
    vkpool_json_write_integer(json, "\n{\"serial\":", block->serial);
    vkpool_json_write_integer(json, ",\"size\":", block->size);
    vkpool_json_write_integer(json, ",\"type\":", block->memory_type);
    vkpool_json_write_integer(json, ",\"arena\":", vkpool_get_arena_number(context->pool, block->arena));
    vkpool_json_write_bool(json, ",\"dedicated\":", block->dedicated);
    vkpool_json_write_bool(json, ",\"mapped\":", block->mapped);
    vkpool_json_write_bool(json, ",\"slices\":", block->buffer != VK_NULL_HANDLE);
    vkpool_json_write_literal(json, ",\"spans\":[");
}

static char get_span_letter(const vkpool_span *span)
{
    if (span->state == VKPOOL_SPAN_HOLE)
        return 'h';
    if (span->state == VKPOOL_SPAN_PENDING)
        return 'p';
    assert(span->kind <= VKPOOL_KIND_OPTIMAL);
    return VKPOOL_KIND_LETTERS[span->kind];
}

/* Spans are most of a snapshot, so everything except the name is written with one reservation. */
static void write_span_json(void *user, const vkpool_span *span)
{
    snapshot_context *context = user;
    assert(context->has_open_block);
    vkpool_json_writer *json = &context->json;
    char *cursor = vkpool_append_text(vkpool_json_reserve(json), span->offset ? ",\n[" : "\n[");
    cursor = vkpool_append_decimal(cursor, span->offset);
    *cursor++ = ',';
    cursor = vkpool_append_decimal(cursor, span->size);
    *cursor++ = ',';
    *cursor++ = '"';
    *cursor++ = get_span_letter(span);
    if (span->flags & VKPOOL_ALLOCATION_SPILLED)
        *cursor++ = 's';
    *cursor++ = '"';
    json->cursor = cursor;
    if (span->name)
        vkpool_json_write_string(json, ",", span->name);
    *json->cursor++ = ']'; /* within the last reservation */
}

static void write_pool_json(snapshot_context *context)
{
    const vkpool *pool = context->pool;
    vkpool_json_writer *json = &context->json;
    vkpool_json_write_integer(json, "{\"format\":\"vkpool-snapshot\",\"version\":", VKPOOL_SNAPSHOT_VERSION);
    vkpool_json_write_string(json, ",\"device\":", pool->device.name);
    vkpool_json_write_integer(json, ",\"frame\":", vkpool_get_current_frame(pool));
    write_stats_json(json, vkpool_compute_scope_stats(pool, VKPOOL_SCOPE_POOL, 0));
    if (pool->allocator.last_shortage.cause)
        write_shortage_json(json, &pool->allocator.last_shortage);
    write_heaps_json(json, pool);
    write_memory_types_json(json, pool);
    write_arenas_json(json, pool);
    vkpool_json_write_literal(json, ",\n\"blocks\":[");
    vkpool_visit_blocks(pool, &(vkpool_visitor){write_block_json, write_span_json, context});
    vkpool_json_write_literal(json, context->has_open_block ? "]}]}\n" : "]}\n");
}

VkResult vkpool_write_snapshot(vkpool *pool, vkpool_write_fn write, void *user)
{
    VKPOOL_REQUIRE_POOL(pool);
    VKPOOL_REQUIRE(pool, write);
    snapshot_context context = {.pool = pool};
    if (!vkpool_json_init(&context.json, &pool->host))
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    vkpool_lock_pool(pool);
    write_pool_json(&context);
    vkpool_unlock_pool(pool);
    return vkpool_json_flush_and_destroy(&context.json, write, user);
}
