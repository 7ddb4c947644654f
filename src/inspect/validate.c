/* vkpool_validate: recomputes every block list's counters from its nodes, under the pool's lock. */
#include "alloc/guards.h"
#include "alloc/metadata.h"
#include "range/validate_engine.h"
#include "vkpool/debug.h"

#include <assert.h>

typedef struct validation_context {
    vkpool *pool;
    vkpool_call call; /* its name is that of the arena being validated, if any */
    bool has_intact_guards;
} validation_context;

typedef struct block_list_totals {
    vkpool_engine_totals engine;
    uint64_t block_count, pending_count, movable_count;
    VkDeviceSize held_bytes, idle_bytes, spilled_bytes;
} block_list_totals;

/* Logs the reason, and returns false. */
static bool report_corrupt_block(const validation_context *context, const vkpool_block *block,
                                 const char *reason)
{
    vkpool_log_call_error(&context->call, "block %" PRIu64 " of memory type %" PRIu32 " is corrupt: %s",
                          block->serial, vkpool_get_list(block)->set.config.type, reason);
    return false;
}

/* Adds the block to `totals`, and checks its guards. Returns false if its structure is corrupt. */
static bool validate_pool_block(validation_context *context, const vkpool_block_list *block_list,
                                const vkpool_block *block, block_list_totals *totals)
{
    if (!vkpool_engine_validate_span(&block_list->set.engine, &block->sentinel, &totals->engine))
        return report_corrupt_block(context, block, "its allocations and holes are inconsistent");
    if (block->idle != vkpool_is_span_empty(&block->sentinel))
        return report_corrupt_block(context, block,
                                    block->idle ? "it is idle but not empty" : "it is empty but not idle");
    totals->block_count++;
    totals->held_bytes += vkpool_get_block_bytes(block);
    if (block->idle)
        totals->idle_bytes += vkpool_get_block_bytes(block);
    for (const vkpool_node *node = block->sentinel.next; node != &block->sentinel; node = node->next) {
        if (node->label != block->index)
            return report_corrupt_block(context, block, "an allocation has the index of another block");
        if (vkpool_node_is_unmerged_hole(node))
            continue;
        totals->pending_count += !vkpool_node_is_live(node);
        totals->movable_count += (node->tag & VKPOOL_TAG_MOVABLE) != 0;
        if (node->tag & VKPOOL_TAG_SPILLED)
            totals->spilled_bytes += vkpool_get_range_size(node);
        if (!vkpool_verify_guards(context->pool, node))
            context->has_intact_guards = false;
    }
    return true;
}

static bool validate_counter(const validation_context *context, const vkpool_block_list *block_list,
                             const char *counter_name, uint64_t stored, uint64_t expected)
{
    if (stored != expected)
        vkpool_log_call_error(&context->call,
                              "a block list of memory type %" PRIu32 " is corrupt: %s (%" PRIu64
                              ") differs from the total of its blocks (%" PRIu64 ")",
                              block_list->set.config.type, counter_name, stored, expected);
    return stored == expected;
}

/* Logs the first inconsistency, and returns false, if there is one. */
static bool validate_block_list(validation_context *context, const vkpool_block_list *block_list)
{
    VKPOOL_ASSERT_LOCKED(context->pool);
    block_list_totals totals = {};
    for (const vkpool_block *block = block_list->set.first_block; block; block = block->next)
        if (!validate_pool_block(context, block_list, block, &totals))
            return false;
    if (!vkpool_engine_validate_totals(&block_list->set.engine, &totals.engine)) {
        vkpool_log_call_error(&context->call,
                              "a block list of memory type %" PRIu32
                              " is corrupt: its hole index does not match its blocks",
                              block_list->set.config.type);
        return false;
    }
    /* held_bytes includes the blocks that a driver call is allocating or freeing, which are not linked. */
    return validate_counter(context, block_list, "block_count", block_list->set.block_count,
                            totals.block_count) &&
           validate_counter(context, block_list, "idle_bytes", block_list->set.idle_bytes,
                            totals.idle_bytes) &&
           validate_counter(context, block_list, "pending_count", block_list->pending_count,
                            totals.pending_count) &&
           validate_counter(context, block_list, "movable_count", block_list->movable_count,
                            totals.movable_count) &&
           validate_counter(context, block_list, "spilled_bytes", block_list->spilled_bytes,
                            totals.spilled_bytes) &&
           (block_list->set.pending_driver_calls ||
            validate_counter(context, block_list, "held_bytes", block_list->set.held_bytes,
                             totals.held_bytes));
}

VkResult vkpool_validate(vkpool *pool)
{
    VKPOOL_REQUIRE_POOL(pool);
    validation_context context = {
        .pool = pool, .call = *VKPOOL_CALL(pool, nullptr), .has_intact_guards = true};
    bool is_valid = true;
    vkpool_lock_pool(pool);
    for (const vkpool_block_list *block_list = pool->allocator.lists; block_list;
         block_list = block_list->next) {
        context.call.name = block_list->set.config.arena_name;
        if (!validate_block_list(&context, block_list))
            is_valid = false;
    }
    vkpool_unlock_pool(pool);
    return is_valid && context.has_intact_guards ? VK_SUCCESS : VK_ERROR_VALIDATION_FAILED_EXT;
}
