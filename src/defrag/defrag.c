/* The public functions of vkpool/defrag.h. The static functions require the pool's lock unless they say
 * otherwise. */
#include "vkpool/defrag.h"

#include "alloc/arena_table.h"
#include "alloc/event.h"
#include "defrag/execute_plan.h"
#include "defrag/record_copy.h"
#include "defrag/recreate_resource.h"
#include "heap/retention.h"
#include "resource/binding.h"
#include "resource/handle.h"

#include <assert.h>

/* An allocation counts as recent for this many ticks, and a sequence of defragmentation calls ends after this
 * many ticks without a call. */
constexpr uint64_t DEFRAG_ACTIVITY_TICKS = 8;

/* Also makes *space_request from desc->room_for, if that is given. Call it without the lock. */
static VkResult validate_defrag_desc(vkpool *pool, const vkpool_call *call, const vkpool_defrag_desc *desc,
                                     vkpool_request *space_request)
{
    if (!desc->moves)
        return VKPOOL_REJECT(call, "desc.moves is NULL");
    if (!desc->max_moves)
        return VKPOOL_REJECT(call, "desc.max_moves (0) must be at least 1");
    if (desc->arena.id) {
        vkpool_lock_pool(pool);
        bool arena_exists = vkpool_require_arena(pool, call, "desc.arena", desc->arena);
        vkpool_unlock_pool(pool);
        if (!arena_exists)
            return VK_ERROR_VALIDATION_FAILED_EXT;
    }
    return desc->room_for ? vkpool_make_request_from_info(pool, call, desc->room_for, space_request)
                          : VK_SUCCESS;
}

/* The pending move of desc->moves[index]. Needs no lock. */
static vkpool_pending_move *get_reserved_move(const vkpool_defrag_context *context, uint32_t index)
{
    assert(index < context->out->move_count);
    vkpool_pending_move *pending =
        vkpool_find_pending_move(&context->defragmenter->move_table, context->desc->moves[index].ticket);
    assert(pending && pending->status.state == VKPOOL_MOVE_RESERVED);
    return pending;
}

/* Replaces desc->moves[index] with the last move. */
static void remove_move(vkpool_defrag_context *context, uint32_t index)
{
    vkpool_move *moves = context->desc->moves;
    assert(index < context->out->move_count && moves[index].to.size <= context->out->moved_bytes);
    context->out->moved_bytes -= moves[index].to.size;
    moves[index] = moves[--context->out->move_count];
}

static void abort_move(vkpool_defrag_context *context, uint32_t index)
{
    vkpool_abort_pending_move(get_reserved_move(context, index));
    remove_move(context, index);
}

/* For a resource whose requirements differed when it was recreated. That could recur at every attempt, so the
 * resource becomes permanently unmovable. */
static void abort_move_and_pin(vkpool_defrag_context *context, uint32_t index)
{
    get_reserved_move(context, index)->movable->flags &= (uint16_t)~VKPOOL_ALLOC_MOVABLE;
    abort_move(context, index);
    context->has_postponed_work = true;
}

/* A failure destroys the resources created so far. Call it without the lock. */
static VkResult recreate_moved_resources(vkpool_defrag_context *context)
{
    vkpool *pool = context->pool;
    vkpool_move *moves = context->desc->moves;
    uint32_t index = 0;
    while (index < context->out->move_count) {
        VkResult result =
            vkpool_recreate_resource(pool, context->call, get_reserved_move(context, index), &moves[index]);
        if (result == VK_SUCCESS) {
            index++;
        } else if (result == VK_INCOMPLETE) {
            vkpool_lock_pool(pool);
            abort_move_and_pin(context, index);
            vkpool_unlock_pool(pool);
        } else {
            while (index--)
                vkpool_destroy_recreated_resource(pool, get_reserved_move(context, index), &moves[index]);
            return result;
        }
    }
    return VK_SUCCESS;
}

/* Commits the move and fills in `*out`. */
static void commit_recorded_move(const vkpool_defrag_context *context, vkpool_pending_move *pending,
                                 vkpool_move *out)
{
    vkpool *pool = context->pool;
    vkpool_get_move_info(pool, pending, out);
    vkpool_commit_pending_move(pending, context->commands);
    const char *name = vkpool_get_name(pool, pending->node);
    if (name && pending->resource_type != VKPOOL_RESOURCE_SLICE)
        vkpool_name_objects(&pool->device, out->buffer, out->image, &out->to, name);
}

/* Commits each move that is still safe, and removes the others: the lock was released after their
 * reservation, so an allocation may have been freed or used. */
static void commit_reserved_moves(vkpool_defrag_context *context)
{
    for (uint32_t i = 0; i < context->out->move_count;) {
        vkpool_move *move = &context->desc->moves[i];
        vkpool_pending_move *pending = get_reserved_move(context, i);
        vkpool_adopt_recreated_resource(context->pool, pending, move);
        vkpool_use_conflict conflict = VKPOOL_CONFLICT_BLOCKING;
        if (vkpool_node_is_live(pending->node) && vkpool_is_movable_by_caller(context, pending->node))
            conflict = vkpool_get_use_conflict(context, pending->node);
        if (conflict == VKPOOL_CONFLICT_NONE) {
            commit_recorded_move(context, pending, move);
            i++;
            continue;
        }
        if (conflict == VKPOOL_CONFLICT_UPLOADS)
            vkpool_prepare_pending_move(pending);
        else
            vkpool_cancel_pending_move(pending);
        remove_move(context, i);
    }
}

static bool is_prepared_for_caller(const vkpool_defrag_context *context, const vkpool_pending_move *pending)
{
    return pending->status.point.timeline.id == context->desc->timeline.id &&
           vkpool_node_is_live(pending->node) && vkpool_is_in_defrag_scope(context, pending->source_list) &&
           vkpool_is_movable_by_caller(context, pending->node);
}

/* Commits the moves that earlier calls prepared and that have no conflict now, within the limits of the call.
 */
static void commit_prepared_moves(vkpool_defrag_context *context)
{
    constexpr uint32_t AGE_PER_REFUSAL = VKPOOL_MAX_PREPARED_AGE / 8;
    vkpool_defrag_result *out = context->out;
    vkpool_pending_move **link = &context->defragmenter->move_table.prepared_moves;
    while (*link && out->move_count < context->desc->max_moves) {
        vkpool_pending_move *pending = *link;
        if (!is_prepared_for_caller(context, pending)) {
            link = &pending->next;
            continue;
        }
        if (vkpool_exceeds_byte_limit(context, pending->node))
            return;
        if (vkpool_get_use_conflict(context, pending->node) != VKPOOL_CONFLICT_NONE ||
            !vkpool_is_ready_to_move(context, pending->node) ||
            !vkpool_is_accepted_by_caller(context, pending->node)) {
            pending->prepared_age =
                (uint32_t)vkpool_min(pending->prepared_age + AGE_PER_REFUSAL, VKPOOL_MAX_PREPARED_AGE);
            link = &pending->next;
            continue;
        }
        *link = pending->next;
        vkpool_move *move = &context->desc->moves[out->move_count++];
        commit_recorded_move(context, pending, move);
        out->moved_bytes += move->to.size;
    }
}

/* Reserves the next moves of the plan. In vkpool_defragment it also recreates their resources and commits
 * them. Releases the lock temporarily. */
static VkResult execute_next_moves(vkpool_defrag_context *context)
{
    VkResult result = vkpool_execute_plan(context);
    if (result != VK_SUCCESS || !context->commands || !context->out->move_count)
        return result;
    vkpool_unlock_pool(context->pool);
    result = recreate_moved_resources(context);
    vkpool_lock_pool(context->pool);
    if (result == VK_SUCCESS)
        commit_reserved_moves(context);
    return result;
}

/* Moves are committed before they are recorded, so that no copy is recorded for a freed allocation. A call
 * that commits prepared moves reserves none, because a failure could not undo the former. Releases the lock
 * temporarily. */
static VkResult select_and_record_moves(vkpool_defrag_context *context)
{
    if (context->commands)
        commit_prepared_moves(context);
    VkResult result = context->out->move_count ? VK_SUCCESS : execute_next_moves(context);
    if (result != VK_SUCCESS || !context->commands || !context->out->move_count)
        return result;
    vkpool_unlock_pool(context->pool);
    vkpool_record_moves(&context->defragmenter->move_table, context->commands, context->desc->moves,
                        context->out->move_count);
    vkpool_lock_pool(context->pool);
    return VK_SUCCESS;
}

/* Sets context->recently_allocated, and requests a trim if this call starts a sequence of calls. */
static void update_defrag_activity(vkpool_defrag_context *context)
{
    vkpool_defragmenter *defragmenter = context->defragmenter;
    uint64_t tick = context->pool->memory.tick;
    if (defragmenter->last_request_count != vkpool_get_request_count(context->pool))
        defragmenter->recent_allocation_end_tick = tick + DEFRAG_ACTIVITY_TICKS;
    defragmenter->last_request_count = vkpool_get_request_count(context->pool);
    context->recently_allocated = tick < defragmenter->recent_allocation_end_tick;
    if (tick >= defragmenter->call_sequence_end_tick)
        defragmenter->trim_pending = true;
    defragmenter->call_sequence_end_tick = tick + DEFRAG_ACTIVITY_TICKS;
}

/* Sets out->done. After moves, or after the start of a sequence of calls, it also frees the idle blocks. It
 * does so once, when the work is done, so that a call in every frame does not disable block retention. */
static void finalize_defrag_call(vkpool_defrag_context *context)
{
    vkpool *pool = context->pool;
    vkpool_defragmenter *defragmenter = context->defragmenter;
    context->out->done = !context->has_postponed_work && !context->plan->end_index &&
                         !defragmenter->move_table.pending_count && !defragmenter->exclusion_set.count;
    if (context->out->move_count)
        defragmenter->trim_pending = true;
    if (!context->out->done || !defragmenter->trim_pending || context->space_request)
        return;
    defragmenter->trim_pending = false;
    vkpool_block_list *arena = nullptr;
    if (context->desc->arena.id) {
        arena = vkpool_require_arena(pool, context->call, "desc.arena", context->desc->arena);
        if (!arena) /* another thread destroyed it during this call */
            return;
    }
    VKPOOL_EMIT_EVENT(pool, VKPOOL_EVENT_TRIM, .block_list = arena);
    vkpool_retire_idle_blocks(&pool->memory, &(vkpool_idle_filter){.set = arena ? &arena->set : nullptr});
}

/* After a failure: aborts the call's moves, removes all exclusions and discards the plan. */
static void roll_back_defrag_call(vkpool_defrag_context *context)
{
    context->defragmenter->failure_count++;
    while (context->out->move_count)
        abort_move(context, context->out->move_count - 1);
    assert(context->out->moved_bytes == 0);
    vkpool_update_exclusions(context->pool, &context->defragmenter->exclusion_set, true);
    vkpool_discard_plan(context->plan);
}

/* If `commands` is VK_NULL_HANDLE, it only reserves the moves. Call it without the lock. */
static VkResult run_defrag_call(vkpool *pool, const vkpool_call *call, VkCommandBuffer commands,
                                const vkpool_defrag_desc *desc, vkpool_defrag_result *out)
{
    vkpool_request space_request;
    VkResult result = validate_defrag_desc(pool, call, desc, &space_request);
    if (result != VK_SUCCESS)
        return result;
    vkpool_lock_pool(pool);
    vkpool_timeline_state *timeline = vkpool_require_timeline(pool, call, "desc.timeline", desc->timeline);
    if (!timeline || !vkpool_get_open_value(timeline)) {
        result = timeline ? vkpool_reject_closed_timeline(call, timeline) : VK_ERROR_VALIDATION_FAILED_EXT;
        vkpool_unlock_pool(pool);
        return result;
    }
    vkpool_defragmenter *defragmenter = vkpool_ensure_defragmenter(pool);
    if (!defragmenter || defragmenter->is_busy) {
        vkpool_unlock_pool(pool);
        return defragmenter ? VK_SUCCESS : VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    defragmenter->is_busy = true;
    timeline->user_count++;
    uint32_t plan_slot = commands ? 1 + desc->queue_family % (VKPOOL_PLAN_SLOT_COUNT - 1) : 0;
    vkpool_defrag_context context = {.pool = pool,
                                     .call = call,
                                     .defragmenter = defragmenter,
                                     .desc = desc,
                                     .out = out,
                                     .commands = commands,
                                     .timeline = timeline,
                                     .caller = commands ? desc->queue_family : VKPOOL_CALLER_PLAN_MOVES,
                                     .plan_slot = plan_slot,
                                     .plan = &defragmenter->plans[plan_slot],
                                     .space_request = desc->room_for ? &space_request : nullptr};
    update_defrag_activity(&context);
    result = select_and_record_moves(&context);
    if (result == VK_SUCCESS)
        finalize_defrag_call(&context);
    else
        roll_back_defrag_call(&context);
    timeline->user_count--;
    defragmenter->is_busy = false;
    vkpool_free_retired_blocks_and_unlock(pool);
    return result;
}

VkResult vkpool_defragment(vkpool *pool, VkCommandBuffer commands, const vkpool_defrag_desc *desc,
                           vkpool_defrag_result *out)
{
    VKPOOL_REQUIRE(pool, out);
    *out = (vkpool_defrag_result){};
    VKPOOL_REQUIRE_POOL(pool);
    VKPOOL_REQUIRE(pool, commands);
    VKPOOL_REQUIRE(pool, desc);
    return run_defrag_call(pool, VKPOOL_CALL(pool, nullptr), commands, desc, out);
}

VkResult vkpool_plan_moves(vkpool *pool, const vkpool_defrag_desc *desc, vkpool_defrag_result *out)
{
    VKPOOL_REQUIRE(pool, out);
    *out = (vkpool_defrag_result){};
    VKPOOL_REQUIRE_POOL(pool);
    VKPOOL_REQUIRE(pool, desc);
    return run_defrag_call(pool, VKPOOL_CALL(pool, nullptr), VK_NULL_HANDLE, desc, out);
}

static vkpool_pending_move *find_move_by_ticket(const vkpool *pool, uint64_t ticket)
{
    const vkpool_defragmenter *defragmenter = vkpool_get_defragmenter(pool);
    return defragmenter ? vkpool_find_pending_move(&defragmenter->move_table, ticket) : nullptr;
}

/* The reserved move that vkpool_plan_moves returned with `ticket`. Otherwise logs an error, and returns
 * nullptr. */
static vkpool_pending_move *require_planned_move(vkpool *pool, vkpool_call *call, uint64_t ticket)
{
    vkpool_pending_move *pending = find_move_by_ticket(pool, ticket);
    if (!pending) {
        vkpool_log_call_error(
            call,
            "move.ticket (0x%" PRIx64
            ") was already committed or cancelled, or is not from vkpool_plan_moves on this pool",
            ticket);
        return nullptr;
    }
    call->name = vkpool_get_name(pool, pending->node);
    if (pending->resource_type != VKPOOL_RESOURCE_NONE)
        vkpool_log_call_error(
            call,
            "move.ticket (0x%" PRIx64
            ") is not from vkpool_plan_moves; moves from vkpool_defragment are already committed",
            ticket);
    else if (pending->status.state != VKPOOL_MOVE_RESERVED)
        vkpool_log_call_error(call, "move.ticket (0x%" PRIx64 ") was already committed or cancelled", ticket);
    else
        return pending;
    return nullptr;
}

VkResult vkpool_commit_move(vkpool *pool, const vkpool_move *move)
{
    VKPOOL_REQUIRE_POOL(pool);
    VKPOOL_REQUIRE(pool, move);
    vkpool_lock_pool(pool);
    vkpool_pending_move *pending = require_planned_move(pool, VKPOOL_CALL(pool, nullptr), move->ticket);
    VkResult result = VK_SUCCESS;
    if (!pending) {
        result = VK_ERROR_VALIDATION_FAILED_EXT;
    } else if (vkpool_node_is_live(pending->node)) {
        vkpool_commit_pending_move(pending, VK_NULL_HANDLE);
    } else {
        vkpool_cancel_pending_move(pending);
        result = VK_INCOMPLETE;
    }
    vkpool_unlock_pool(pool);
    return result;
}

VkResult vkpool_cancel_move(vkpool *pool, const vkpool_move *move)
{
    VKPOOL_REQUIRE_POOL(pool);
    VKPOOL_REQUIRE(pool, move);
    vkpool_lock_pool(pool);
    vkpool_pending_move *pending = require_planned_move(pool, VKPOOL_CALL(pool, nullptr), move->ticket);
    if (pending)
        vkpool_cancel_pending_move(pending);
    vkpool_unlock_pool(pool);
    return pending ? VK_SUCCESS : VK_ERROR_VALIDATION_FAILED_EXT;
}

/* Why the move cannot be rolled back, or nullptr if it can. */
static const char *get_rollback_rejection(vkpool *pool, const vkpool_pending_move *pending)
{
    if (!pending || pending->resource_type == VKPOOL_RESOURCE_NONE)
        return "has completed, or is not from vkpool_defragment on this pool";
    if (pending->status.state != VKPOOL_MOVE_COMMITTED)
        return "was already rolled back, or is listed twice";
    if (!vkpool_find_awaited_timeline(pool, pending->status.point))
        return "has completed";
    if (pending->status.has_later_copy)
        return "belongs to an earlier value than an upload or a readback that uses its destination";
    return nullptr;
}

/* Marks each move CANCELLED, which detects one that is listed twice, and then removes the marks. */
static VkResult validate_rollback(vkpool *pool, vkpool_call *call, const vkpool_move *moves,
                                  uint32_t move_count)
{
    VkResult result = VK_SUCCESS;
    uint32_t index = 0;
    for (; index < move_count; index++) {
        vkpool_pending_move *pending = find_move_by_ticket(pool, moves[index].ticket);
        const char *reason = get_rollback_rejection(pool, pending);
        if (reason) {
            call->name = pending ? vkpool_get_name(pool, pending->node) : nullptr;
            result = VKPOOL_REJECT(call, "moves[%" PRIu32 "].ticket (0x%" PRIx64 ") %s", index,
                                   moves[index].ticket, reason);
            break;
        }
        pending->status.state = VKPOOL_MOVE_CANCELLED;
    }
    while (index--)
        find_move_by_ticket(pool, moves[index].ticket)->status.state = VKPOOL_MOVE_COMMITTED;
    return result;
}

VkResult vkpool_roll_back_moves(vkpool *pool, vkpool_move *moves, uint32_t move_count)
{
    VKPOOL_REQUIRE_POOL(pool);
    if (move_count)
        VKPOOL_REQUIRE(pool, moves);
    vkpool_lock_pool(pool);
    VkResult result = validate_rollback(pool, VKPOOL_CALL(pool, nullptr), moves, move_count);
    for (uint32_t i = 0; i < move_count && result == VK_SUCCESS; i++) {
        vkpool_pending_move *pending = find_move_by_ticket(pool, moves[i].ticket);
        vkpool_get_move_info(pool, pending, &moves[i]);
        if (pending->resource_type == VKPOOL_RESOURCE_BUFFER)
            moves[i].address =
                vkpool_get_buffer_address(&pool->device, moves[i].buffer, pending->metadata->buffer.usage);
        if (!vkpool_node_is_live(pending->node))
            moves[i].user_data = nullptr;
        vkpool_roll_back_pending_move(pending);
    }
    vkpool_unlock_pool(pool);
    return result;
}

VkResult vkpool_set_queue_family(vkpool *pool, const vkpool_allocation *allocation, uint32_t queue_family)
{
    vkpool_node *node = vkpool_lock_and_find_allocation(pool, allocation, __func__);
    if (!node)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    vkpool_movable_state *movable = vkpool_find_movable_state(pool, node);
    vkpool_use_record *record = vkpool_find_use_record(pool, node);
    if (record)
        record->has_foreign_owner = false;
    if (movable) {
        movable->queue_family = queue_family;
        /* The acquiring barrier may be in a command buffer that is submitted after that of a move. */
        movable->creation_epoch = pool->timelines.epoch;
    }
    vkpool_unlock_pool(pool);
    return VK_SUCCESS;
}
