/* Executes a plan against the current state of the pool, under the pool's lock. A step that has become
 * invalid is skipped; the next plan covers the remaining work. */
#include "defrag/execute_plan.h"

#include "alloc/block_list.h"
#include "alloc/range_request.h"
#include "defrag/block_lookup.h"
#include "defrag/select_plan.h"
#include "heap/budget.h"
#include "heap/growth.h"
#include "heap/retention.h"

#include <assert.h>

/* The number of holes tested for an allocation that migrates, or whose planned destination is occupied. */
constexpr uint32_t MAX_DESTINATION_CANDIDATES = 32;

/* The lock is released after this many steps, which bounds the latency of other threads. */
constexpr uint32_t STEPS_PER_CRITICAL_SECTION = 64;

/* A call ends after this many steps that moved nothing, which bounds its duration. */
constexpr uint64_t MAX_SKIPPED_STEPS = 2048;

/* A migration allocates a block only if the heap's budget / this stays free for new allocations. */
constexpr uint64_t MIGRATION_HEADROOM_DIVISOR = 32;

/* A block is excluded from allocation this many calls before its steps are expected to execute. */
constexpr uint32_t EXCLUSION_LOOKAHEAD_CALLS = 4;

static vkpool_block *find_span_block(const vkpool *pool, const vkpool_span_entry *span)
{
    return vkpool_find_block(pool, span->block_index, span->block_serial);
}

/* The entry's allocation, or nullptr if it was freed, has moved since the snapshot, or cannot move now. */
static vkpool_node *find_source_node(const vkpool_defrag_context *context, const vkpool_range_entry *entry)
{
    if (entry->state != VKPOOL_ENTRY_MOVABLE)
        return nullptr;
    assert(entry->span_index < context->plan->snapshot.existing_span_count);
    const vkpool_span_entry *span = &context->plan->snapshot.spans[entry->span_index];
    vkpool_node *node = vkpool_find_node(&context->pool->nodes, entry->id);
    if (!node || node->offset != entry->offset ||
        vkpool_get_block(context->pool, node)->serial != span->block_serial)
        return nullptr;
    return vkpool_can_move(context, node) ? node : nullptr;
}

/* Whether the move must wait for a later call: it would exceed the byte limit, or the allocation is not
 * ready. */
static bool must_postpone_move(const vkpool_defrag_context *context, const vkpool_node *node)
{
    return vkpool_exceeds_byte_limit(context, node) || !vkpool_is_ready_to_move(context, node);
}

/* Allocates an idle block, and releases the lock temporarily. If the driver is out of device memory or of
 * allocations, it records that, so that the next plan requests less, and succeeds with *out set to nullptr.
 */
static VkResult allocate_destination_block(vkpool *pool, vkpool_block_list *block_list, VkDeviceSize size,
                                           vkpool_block **out)
{

    *out = nullptr;
    block_list->arena.active_request_count++;
    VkResult result = vkpool_allocate_idle_block(&pool->memory, &block_list->set, size, out);
    block_list->arena.active_request_count--;
    if (result == VK_SUCCESS) {

        vkpool_defrag_state *state = vkpool_get_defrag_state(block_list);
        if (state)
            state->expected_driver_allocations++;
    } else if (vkpool_is_memory_exhausted(result) && result != VK_ERROR_OUT_OF_HOST_MEMORY) {
        vkpool_record_allocation_failure(&pool->memory, &block_list->set, size, result);
        result = VK_SUCCESS;
    }
    return result;
}

/* Reserves the move of `node` to `location`, and appends it to desc->moves. */
static VkResult append_move(vkpool_defrag_context *context, vkpool_node *node, vkpool_range_location location,
                            const vkpool_range_request *request)
{
    assert(location.owner);
    assert(context->out->move_count < context->desc->max_moves);
    vkpool_block_list *source_list = vkpool_get_list(vkpool_get_block(context->pool, node));
    vkpool_block_list *destination_list = vkpool_get_list(vkpool_get_block(context->pool, location.owner));
    if (!vkpool_engine_reserve(&destination_list->set.engine))
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    bool is_migration = destination_list != source_list;
    bool stays_spilled = !is_migration && node->tag & VKPOOL_TAG_SPILLED;
    vkpool_move *move = &context->desc->moves[context->out->move_count];
    VkResult result = vkpool_reserve_move(&context->defragmenter->move_table, node, location, request,
                                          stays_spilled, context->desc->timeline, move);
    if (result != VK_SUCCESS)
        return result;
    context->out->moved_bytes += move->to.size;
    context->out->move_count++;
    context->must_stop = context->out->move_count == context->desc->max_moves;
    vkpool_plan_goal goal = is_migration ? VKPOOL_GOAL_MIGRATE_TO_PREFERRED_HEAP : VKPOOL_GOAL_DRAIN;
    vkpool_get_evaluation(source_list, context->plan_slot, goal)->tick = 0;
    return VK_SUCCESS;
}

/* ---- Steps within one block list ---- */

/* The node that now follows the step's destination hole in `block`, or nullptr if it was freed. */
static vkpool_node *find_anchor_node(const vkpool_defrag_context *context, const vkpool_move_step *step,
                                     vkpool_block *block)
{
    assert(step->anchor_index < context->plan->snapshot.entry_count);
    const vkpool_range_entry *anchor = &context->plan->snapshot.entries[step->anchor_index];
    if (anchor->state == VKPOOL_ENTRY_SPAN_END)
        return &block->sentinel;
    vkpool_node *node = vkpool_find_node(&context->pool->nodes, anchor->id);
    if (!node || !step->anchor_is_destination)
        return node;
    /* Until the anchor's own move is committed, its destination is a separate node. */
    const vkpool_movable_state *movable = vkpool_find_movable_state(context->pool, node);
    const vkpool_move_status *status = movable ? movable->move : nullptr;
    if (status && (status->state == VKPOOL_MOVE_RESERVED || status->state == VKPOOL_MOVE_PREPARED))
        return ((const vkpool_pending_move *)status)->destination;
    return node;
}

/* The result's owner is null if the planned destination is no longer free. */
static vkpool_range_location find_planned_destination(const vkpool_defrag_context *context,
                                                      const vkpool_move_step *step)
{
    const vkpool_defrag_snapshot *snapshot = &context->plan->snapshot;
    vkpool_block *block = find_span_block(context->pool, &snapshot->spans[step->span_index]);
    if (!block)
        return (vkpool_range_location){};
    vkpool_node *anchor = find_anchor_node(context, step, block);
    if (!anchor || anchor->label != block->index || step->offset >= anchor->offset)
        return (vkpool_range_location){};
    return vkpool_defrag_snapshot_locate_step(snapshot, step, &vkpool_get_list(block)->set.engine, anchor);
}

/* A binary search: the existing spans are sorted by block index. */
static bool is_drained_by_plan(const vkpool_defrag_snapshot *snapshot, const vkpool_block *block)
{
    assert(snapshot->existing_span_count);
    uint32_t low = 0;
    uint32_t high = snapshot->existing_span_count;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        if (snapshot->spans[middle].block_index <= block->index)
            low = middle;
        else
            high = middle;
    }
    return snapshot->spans[low].block_serial == block->serial && snapshot->spans[low].is_drained;
}

/* Searches the blocks that are neither idle nor drained. The result's owner is null if none has a hole. */
static vkpool_range_location find_fallback_destination(const vkpool_defrag_context *context,
                                                       vkpool_block_list *block_list,
                                                       const vkpool_range_request *request)
{
    vkpool_range_location location = {};
    vkpool_node *owner = nullptr;
    for (uint32_t i = 0; i < MAX_DESTINATION_CANDIDATES && !location.owner; i++) {
        owner = vkpool_engine_get_next_hole(&block_list->set.engine, request->size, owner);
        if (!owner)
            break;
        const vkpool_block *block = vkpool_get_block(context->pool, owner);
        if (!block->idle && !is_drained_by_plan(&context->plan->snapshot, block))
            location = vkpool_engine_fit_in_hole(&block_list->set.engine, owner, request);
    }
    return location;
}

/* Allocates the block of a new span. Without that block the remaining steps would reclaim nothing, so a
 * failure ends the plan. */
static VkResult allocate_span_block(vkpool_defrag_context *context, vkpool_block_list *block_list,
                                    vkpool_span_entry *span)
{
    assert(span->size && !span->block_serial);
    vkpool_cause cause;
    vkpool_block *block = nullptr;
    VkResult result = VK_SUCCESS;
    vkpool_get_evaluation(block_list, context->plan_slot, VKPOOL_GOAL_DRAIN)->tick = 0;
    if (vkpool_get_available_bytes(&context->pool->memory, &block_list->set, VKPOOL_LIMIT_WITHIN_HEADROOM,
                                   &cause) >= span->size)
        result = allocate_destination_block(context->pool, block_list, span->size, &block);
    if (block) {
        span->block_index = block->index;
        span->block_serial = block->serial;
    } else {
        context->plan->next_index = context->plan->end_index;
    }
    return result;
}

static VkResult execute_next_step(vkpool_defrag_context *context)
{
    vkpool_move_plan *plan = context->plan;
    assert(plan->next_index < plan->snapshot.step_count);
    const vkpool_move_step *step = &plan->snapshot.steps[plan->next_index];
    assert(step->entry_index < plan->snapshot.entry_count && step->span_index < plan->snapshot.span_count);
    const vkpool_range_entry *entry = &plan->snapshot.entries[step->entry_index];
    vkpool_node *node = find_source_node(context, entry);
    if (!node) {
        plan->next_index++;
        return VK_SUCCESS;
    }
    context->must_stop = must_postpone_move(context, node);
    if (context->must_stop)
        return VK_SUCCESS;
    vkpool_block_list *block_list = vkpool_get_list(vkpool_get_block(context->pool, node));
    vkpool_span_entry *span = &plan->snapshot.spans[step->span_index];
    if (!span->block_serial) /* the allocation releases the lock, so the step is validated again afterwards */
        return allocate_span_block(context, block_list, span);
    plan->next_index++;
    vkpool_range_location location = find_planned_destination(context, step);
    if (!location.owner && plan->goal == VKPOOL_GOAL_DRAIN)
        location = find_fallback_destination(context, block_list, &entry->request);
    return location.owner ? append_move(context, node, location, &entry->request) : VK_SUCCESS;
}

/* ---- Migration of spilled allocations ---- */

/* The size of the block that `block_list` may allocate for a migration, or 0 if it may allocate none. */
static VkDeviceSize get_migration_block_bytes(const vkpool *pool, const vkpool_block_list *block_list,
                                              const vkpool_request *request,
                                              const vkpool_range_request *range_request)
{
    if (request->options->flags & VKPOOL_ALLOC_NO_NEW_BLOCK || block_list->is_allocating_block)
        return 0;
    vkpool_cause cause;
    const vkpool_heap *heap = &pool->memory.heaps[block_list->set.config.heap];
    VkDeviceSize headroom = vkpool_min(heap->budget_bytes, heap->limit_bytes) / MIGRATION_HEADROOM_DIVISOR;
    VkDeviceSize available_bytes = vkpool_saturating_sub(
        vkpool_get_available_bytes(&pool->memory, &block_list->set, VKPOOL_LIMIT_WITHIN_HEADROOM, &cause),
        headroom);
    VkDeviceSize size = vkpool_min(
        vkpool_get_next_block_bytes(&pool->memory, &block_list->set, range_request), available_bytes);
    return size >= vkpool_max(range_request->size, block_list->set.config.min_block_bytes) ? size : 0;
}

static VkResult migrate_next_entry(vkpool_defrag_context *context)
{
    vkpool *pool = context->pool;
    vkpool_move_plan *plan = context->plan;
    assert(plan->next_index < plan->snapshot.entry_count);
    const vkpool_range_entry *entry = &plan->snapshot.entries[plan->next_index++];
    vkpool_node *node = find_source_node(context, entry);
    if (!node || !(node->tag & VKPOOL_TAG_SPILLED))
        return VK_SUCCESS;
    vkpool_alloc_options options;
    vkpool_request request = vkpool_rebuild_request(pool, node, &options);
    vkpool_memory_type_list type_list;
    vkpool_rank_memory_types(&pool->device, request.access, request.type_bits, request.options, &type_list);
    request.slice_usage = vkpool_get_list(vkpool_get_block(pool, node))->set.config.slice_usage;
    vkpool_block_list *preferred_list = vkpool_get_block_list(pool, type_list.types[0], &request);
    if (!preferred_list)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    vkpool_range_request range_request = vkpool_make_range_request(pool, preferred_list, &request);
    vkpool_engine_merge_all(&preferred_list->set.engine);
    vkpool_range_location location =
        vkpool_engine_find_location(&preferred_list->set.engine, &range_request, MAX_DESTINATION_CANDIDATES);
    VkDeviceSize block_bytes = 0;
    if (!location.owner) {
        block_bytes = get_migration_block_bytes(pool, preferred_list, &request, &range_request);
        if (!block_bytes)
            return VK_SUCCESS;
    }
    context->must_stop = must_postpone_move(context, node);
    if (context->must_stop) {
        plan->next_index--;
        return VK_SUCCESS;
    }
    if (!location.owner) {
        vkpool_block *block;
        VkResult result = allocate_destination_block(pool, preferred_list, block_bytes, &block);
        if (!block)
            return result;
        node = find_source_node(context, entry); /* the lock was released */
        if (!node)
            return result;
        location = (vkpool_range_location){&block->sentinel, 0};
    }
    return append_move(context, node, location, &range_request);
}

/* ---- Exclusion of the blocks that are drained next ---- */

/* Whether the first VKPOOL_MAX_EXCLUSION_NODES nodes of the block include an allocation that is not in the
 * snapshot. */
static bool has_new_allocations(const vkpool_defrag_context *context, const vkpool_span_entry *span,
                                const vkpool_block *block)
{
    assert(span->block_serial == block->serial);
    const vkpool_range_entry *entry = &context->plan->snapshot.entries[span->first_entry];
    const vkpool_node *node = block->sentinel.next;
    for (uint32_t i = 0; i < VKPOOL_MAX_EXCLUSION_NODES && node != &block->sentinel; i++, node = node->next) {
        while (entry->offset < node->offset)
            entry++;
        if (vkpool_node_is_live(node) && entry->id != vkpool_get_node_id(&context->pool->nodes, node))
            return true;
    }
    return false;
}

/* Applies only to a drain while the application is allocating. Truncates the plan at the first block that has
 * a new allocation, because draining that block would not free it. A delayed plan is exempt: under churn all
 * its blocks have one, and so would those of the next plan. */
static void exclude_upcoming_blocks(vkpool_defrag_context *context)
{
    vkpool_move_plan *plan = context->plan;
    if (!plan->end_index || !context->recently_allocated || plan->goal != VKPOOL_GOAL_DRAIN)
        return;
    const vkpool_defrag_snapshot *snapshot = &plan->snapshot;
    uint32_t previous_span_index = UINT32_MAX;
    VkDeviceSize bytes = 0;
    for (uint32_t i = plan->next_index; i < plan->end_index; i++) {
        if ((i - plan->next_index) / EXCLUSION_LOOKAHEAD_CALLS >= context->desc->max_moves ||
            bytes / EXCLUSION_LOOKAHEAD_CALLS >= vkpool_get_max_moved_bytes(context))
            break;
        const vkpool_range_entry *entry = &snapshot->entries[snapshot->steps[i].entry_index];
        bytes += entry->request.size;
        if (entry->span_index == previous_span_index)
            continue;
        previous_span_index = entry->span_index;
        const vkpool_span_entry *span = &snapshot->spans[entry->span_index];
        vkpool_block *block = find_span_block(context->pool, span);
        if (!block)
            continue;
        if (!plan->is_delayed && has_new_allocations(context, span, block))
            plan->end_index = i;
        else
            vkpool_exclude_block(context->pool, &context->defragmenter->exclusion_set, block,
                                 vkpool_get_current_point(context->timeline));
    }
    if (plan->next_index == plan->end_index)
        vkpool_discard_plan(plan);
}

/* ---- The loop ---- */

/* Discards the plan if it was made for another caller, arena or request, and stores those of this call. */
static void discard_mismatched_plan(vkpool_defrag_context *context)
{
    vkpool_move_plan *plan = context->plan;
    const vkpool_request *request = context->space_request ? context->space_request : &(vkpool_request){};
    if (plan->caller != context->caller || plan->arena_id != context->desc->arena.id ||
        plan->request_size != request->size || plan->request_alignment != request->alignment ||
        plan->request_type_bits != request->type_bits)
        vkpool_discard_plan(plan);
    plan->caller = context->caller;
    plan->arena_id = context->desc->arena.id;
    plan->request_size = request->size;
    plan->request_alignment = request->alignment;
    plan->request_type_bits = request->type_bits;
}

/* Executes up to STEPS_PER_CRITICAL_SECTION steps, and then releases the lock temporarily. */
static VkResult execute_step_batch(vkpool_defrag_context *context)
{
    vkpool_move_plan *plan = context->plan;
    VkResult result = VK_SUCCESS;
    for (uint32_t i = 0; i < STEPS_PER_CRITICAL_SECTION; i++) {
        if (result != VK_SUCCESS || context->must_stop || plan->next_index == plan->end_index)
            break;
        if (plan->goal == VKPOOL_GOAL_MIGRATE_TO_PREFERRED_HEAP)
            result = migrate_next_entry(context);
        else
            result = execute_next_step(context);
        assert(plan->next_index <= plan->end_index);
    }
    vkpool_unlock_pool(context->pool);
    if (plan->next_index == plan->end_index)
        vkpool_discard_plan(plan);
    vkpool_lock_pool(context->pool);
    return result;
}

VkResult vkpool_execute_plan(vkpool_defrag_context *context)
{
    vkpool_move_plan *plan = context->plan;
    VKPOOL_ASSERT_LOCKED(context->pool);
    assert(context->defragmenter->is_busy);
    assert(plan->next_index <= plan->end_index);
    discard_mismatched_plan(context);
    exclude_upcoming_blocks(context);
    VkResult result = VK_SUCCESS;
    bool has_planned = false;
    uint64_t step_count = 0;
    while (result == VK_SUCCESS && !context->must_stop) {
        if (!plan->end_index) {
            /* A call selects at most one plan, which bounds its duration. */
            if (has_planned || (context->space_request && context->out->move_count)) {
                context->has_postponed_work = true;
                break;
            }
            has_planned = true;
            result = vkpool_select_plan(context);
            exclude_upcoming_blocks(context);
            if (result != VK_SUCCESS || !plan->end_index)
                break;
        }
        result = execute_step_batch(context);
        step_count += STEPS_PER_CRITICAL_SECTION;
        if (step_count >= context->out->move_count + MAX_SKIPPED_STEPS) {
            context->has_postponed_work = true;
            break;
        }
    }
    return result;
}
