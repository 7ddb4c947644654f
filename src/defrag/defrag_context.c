/* Decides which block lists and allocations a defragmentation call applies to. */
#include "defrag/defrag_context.h"

#include <assert.h>

/* The limit per call when desc.max_bytes is 0. */
constexpr VkDeviceSize DEFAULT_MAX_MOVED_BYTES = 64 * VKPOOL_MIB;

bool vkpool_is_in_defrag_scope(const vkpool_defrag_context *context, const vkpool_block_list *block_list)
{
    uint64_t arena_id = context->desc->arena.id;
    return block_list->movable_count && !block_list->arena.is_abandoned &&
           (!arena_id || arena_id == block_list->set.config.arena.id);
}

bool vkpool_is_movable_by_caller(const vkpool_defrag_context *context, const vkpool_node *node)
{
    VKPOOL_ASSERT_LOCKED(context->pool);
    assert(vkpool_node_is_live(node));
    const vkpool_movable_state *movable = vkpool_find_movable_state(context->pool, node);
    if (!movable || !(movable->flags & VKPOOL_ALLOC_MOVABLE))
        return false;
    if (vkpool_get_resource_type(node) == VKPOOL_RESOURCE_NONE)
        return context->caller == VKPOOL_CALLER_PLAN_MOVES;
    return context->caller == movable->queue_family;
}

vkpool_use_conflict vkpool_get_use_conflict(const vkpool_defrag_context *context, const vkpool_node *node)
{
    vkpool *pool = context->pool;
    const vkpool_use_record *record = vkpool_find_use_record(pool, node);
    if (!record)
        return VKPOOL_CONFLICT_NONE;
    vkpool_prune_foreign_uses(pool, node, context->desc->timeline);
    if (vkpool_find_movable_state(pool, node)->flags & VKPOOL_MOVABLE_INCOMPLETE)
        return VKPOOL_CONFLICT_BLOCKING;
    if (record->has_foreign_owner || vkpool_find_unfinished_use(pool, node, context->timeline))
        return VKPOOL_CONFLICT_BLOCKING;
    const vkpool_use *use = vkpool_find_unfinished_use(pool, node, nullptr);
    if (!use || use->point.value < vkpool_get_current_value(context->timeline) || !use->commands ||
        (use->commands == context->commands && !use->has_several_command_buffers))
        return VKPOOL_CONFLICT_NONE;
    return use->cannot_be_mirrored ? VKPOOL_CONFLICT_BLOCKING : VKPOOL_CONFLICT_UPLOADS;
}

bool vkpool_is_accepted_by_caller(const vkpool_defrag_context *context, const vkpool_node *node)
{
    const vkpool_defrag_desc *desc = context->desc;
    if (desc->max_bytes && vkpool_get_requested_size(context->pool, node) > desc->max_bytes)
        return false;
    if (!desc->may_move)
        return true;
    vkpool_callback_scope scope;
    vkpool_enter_callback(&scope, &context->pool->lock, "desc.may_move");
    bool is_accepted = desc->may_move(desc->user, vkpool_get_user_data(context->pool, node));
    vkpool_leave_callback(&scope);
    return is_accepted;
}

bool vkpool_can_move(const vkpool_defrag_context *context, const vkpool_node *node)
{
    if (!vkpool_is_movable_by_caller(context, node))
        return false;
    if (vkpool_find_move_status(context->pool, node))
        return false;
    return vkpool_get_use_conflict(context, node) != VKPOOL_CONFLICT_BLOCKING &&
           vkpool_is_accepted_by_caller(context, node);
}

bool vkpool_is_ready_to_move(const vkpool_defrag_context *context, const vkpool_node *node)
{
    const vkpool *pool = context->pool;
    const vkpool_movable_state *movable = vkpool_find_movable_state(pool, node);
    if (atomic_load_explicit(&movable->ready_frame, memory_order_acquire) > vkpool_get_completed_frame(pool))
        return false;
    /* Ages are compared, because epochs wrap around. */
    uint32_t epoch = pool->timelines.epoch;
    return epoch - movable->creation_epoch > epoch - context->timeline->advance_epoch;
}

VkDeviceSize vkpool_get_max_moved_bytes(const vkpool_defrag_context *context)
{
    return context->desc->max_bytes ? context->desc->max_bytes : DEFAULT_MAX_MOVED_BYTES;
}

bool vkpool_exceeds_byte_limit(const vkpool_defrag_context *context, const vkpool_node *node)
{
    VkDeviceSize size = vkpool_get_requested_size(context->pool, node);
    return context->out->move_count && context->out->moved_bytes + size > vkpool_get_max_moved_bytes(context);
}
