/* Copies a block list into a snapshot under the pool's lock, and runs a planner on it without the lock. Both
 * stop when the call's work budget is spent, and continue in the next call. */
#include "defrag/build_plan.h"

#include "alloc/range_request.h"
#include "defrag/plan_contiguous.h"

#include <assert.h>

/* The lock is released after this many nodes of a block, which bounds the latency of other threads. */
constexpr uint32_t NODES_PER_CRITICAL_SECTION = 256;

/* To continue in a block, one of this many most recent entries must still be where it was copied from. */
constexpr uint32_t MAX_RESUME_CANDIDATES = 64;

static vkpool_range_entry make_range_entry(const vkpool_defrag_context *context, vkpool_plan_job *job,
                                           const vkpool_block_list *block_list, const vkpool_node *node)
{
    const vkpool *pool = context->pool;
    vkpool_range_entry entry = {
        .offset = node->offset,
        .request = {.size = vkpool_get_range_size(node), .kind = node->tag & VKPOOL_TAG_KINDS},
        .state = VKPOOL_ENTRY_PENDING_FREE};
    if (!vkpool_node_is_live(node))
        return entry;
    entry.id = vkpool_get_node_id(&pool->nodes, node);
    if (vkpool_can_move(context, node)) {
        vkpool_alloc_options options;
        vkpool_request request = vkpool_rebuild_request(pool, node, &options);
        entry.request.alignment = vkpool_make_range_request(pool, block_list, &request).alignment;
        entry.state = VKPOOL_ENTRY_MOVABLE;
    } else {
        entry.state = VKPOOL_ENTRY_FIXED;
        if (vkpool_is_movable_by_caller(context, node))
            job->is_incomplete = true;
    }
    return entry;
}

/* Returns the most recently copied node of `block` that has been neither freed nor moved, or the sentinel if
 * the search reaches the start of the span. Returns nullptr after MAX_RESUME_CANDIDATES entries. */
static const vkpool_node *find_resume_node(const vkpool *pool, const vkpool_defrag_snapshot *snapshot,
                                           const vkpool_block *block)
{
    for (uint32_t distance = 1; distance <= MAX_RESUME_CANDIDATES; distance++) {
        if (distance > snapshot->entry_count)
            return &block->sentinel;
        const vkpool_range_entry *entry = &snapshot->entries[snapshot->entry_count - distance];
        if (entry->state == VKPOOL_ENTRY_SPAN_END)
            return &block->sentinel;
        const vkpool_node *node = vkpool_find_node(&pool->nodes, entry->id);
        if (node && node->label == block->index && node->offset == entry->offset)
            return node;
    }
    return nullptr;
}

/* The offset up to which the span under construction has been copied. */
static uint64_t get_captured_offset(const vkpool_defrag_snapshot *snapshot)
{
    if (!snapshot->entry_count)
        return 0;
    const vkpool_range_entry *last = &snapshot->entries[snapshot->entry_count - 1];
    return last->state == VKPOOL_ENTRY_SPAN_END ? 0 : last->offset + last->request.size;
}

static void advance_to_next_block(vkpool_plan_builder *builder)
{
    builder->block_index++;
    builder->block_serial = 0;
}

/* Copies about NODES_PER_CRITICAL_SECTION more nodes of the current block, and adds its span after the last.
 * Returns false if the copy cannot continue, because the block or the nodes at which it stopped were freed,
 * or because the snapshot's capacity is exhausted. */
static bool capture_node_batch(vkpool_defrag_context *context)
{
    vkpool_move_plan *plan = context->plan;
    vkpool_plan_builder *builder = plan->builder;
    vkpool_defrag_snapshot *snapshot = &plan->snapshot;
    const vkpool_block *block = vkpool_find_block(context->pool, builder->block_index, builder->block_serial);
    const vkpool_node *node = block ? find_resume_node(context->pool, snapshot, block) : nullptr;
    if (!node)
        return false;
    uint64_t captured_offset = get_captured_offset(snapshot);
    uint32_t node_count = 0;
    for (node = node->next; node != &block->sentinel; node = node->next) {
        plan->work_budget = vkpool_saturating_sub(plan->work_budget, VKPOOL_RANDOM_ACCESS_WORK);
        if (vkpool_node_is_unmerged_hole(node) || node->offset < captured_offset)
            continue;
        if (snapshot->entry_count + 1 >= snapshot->entry_capacity)
            return false;
        vkpool_range_entry entry = make_range_entry(context, &builder->job, vkpool_get_list(block), node);
        vkpool_defrag_snapshot_add_entry(snapshot, entry);
        /* Only a node with an id can be found again after the lock was released. */
        if (++node_count >= NODES_PER_CRITICAL_SECTION && entry.id)
            return true;
    }
    if (snapshot->entry_count == snapshot->entry_capacity || snapshot->span_count == snapshot->span_capacity)
        return false;
    vkpool_span_entry *span = vkpool_defrag_snapshot_add_span(snapshot, vkpool_get_block_bytes(block));
    span->block_index = builder->block_index;
    span->block_serial = builder->block_serial;
    advance_to_next_block(builder);
    return true;
}

/* Idle blocks are left to the retention policy, unless the goal is contiguous space. */
static bool is_block_in_job(const vkpool_block *block, const vkpool_plan_job *job)
{
    if (!block || !vkpool_block_list_has_key(vkpool_get_list(block), &job->key) || block->dedicated ||
        !vkpool_block_is_linked(block))
        return false;
    return !block->idle || job->goal == VKPOOL_GOAL_CONTIGUOUS_SPACE;
}

/* Adds the spans in order of increasing block index, and releases the lock after each batch of nodes. Returns
 * false if the work budget ran out first. */
static bool capture_block_list(vkpool_defrag_context *context)
{
    vkpool *pool = context->pool;
    vkpool_plan_builder *builder = context->plan->builder;
    VKPOOL_ASSERT_LOCKED(pool);
    while (builder->block_index < pool->memory.block_capacity) {
        if (!context->plan->work_budget)
            return false;
        if (!builder->block_serial) {
            const vkpool_block *block = pool->memory.blocks[builder->block_index];
            if (!is_block_in_job(block, &builder->job)) {
                advance_to_next_block(builder);
                continue;
            }
            builder->block_serial = block->serial;
        }
        if (!capture_node_batch(context)) {
            vkpool_defrag_snapshot_truncate(&context->plan->snapshot);
            builder->job.is_incomplete = true;
            advance_to_next_block(builder);
        }
        vkpool_unlock_pool(pool);
        vkpool_lock_pool(pool);
    }
    return true;
}

/* After a drain without steps: plans a hole of 3/4 of the free size, and at each further call a third less.
 * min_hole_size exceeds 1.5 times the largest existing hole, so repeated plans terminate. Returns false if
 * the hole would be smaller than that. */
static bool start_next_hole_attempt(vkpool_move_plan *plan)
{
    vkpool_plan_builder *builder = plan->builder;
    vkpool_defrag_snapshot *snapshot = &plan->snapshot;
    assert(builder->job.min_hole_size && !snapshot->step_count);
    vkpool_defrag_snapshot_truncate(snapshot);
    if (builder->hole_size) {
        builder->hole_size -= (builder->hole_size + 2) / 3;
    } else {
        uint64_t free_size = vkpool_defrag_snapshot_get_free_size(snapshot);
        for (uint32_t i = 0; i < snapshot->span_count; i++)
            builder->hole_size = vkpool_max(builder->hole_size, snapshot->spans[i].size);
        builder->hole_size = vkpool_min(builder->hole_size, free_size - free_size / 4);
    }
    if (builder->hole_size < builder->job.min_hole_size)
        return false;
    plan->goal = VKPOOL_GOAL_CONTIGUOUS_SPACE;
    vkpool_start_contiguous_space(&builder->planner,
                                  &(vkpool_range_request){.size = builder->hole_size, .alignment = 1}, false);
    return true;
}

/* A migration needs only the snapshot. */
static void start_job_planner(vkpool_plan_builder *builder)
{
    const vkpool_plan_job *job = &builder->job;
    if (job->goal == VKPOOL_GOAL_CONTIGUOUS_SPACE)
        vkpool_start_contiguous_space(&builder->planner, &job->request, job->allow_compaction);
    else if (job->goal == VKPOOL_GOAL_DRAIN)
        vkpool_start_drain(&builder->planner, &job->drain);
}

/* Completes or discards the plan, unless the work budget runs out. Needs no lock. Returns false if out of
 * host memory. */
static bool continue_planning(vkpool_move_plan *plan)
{
    vkpool_plan_builder *builder = plan->builder;
    const vkpool_defrag_snapshot *snapshot = &plan->snapshot;
    do {
        if (!vkpool_run_move_planner(&builder->planner, &plan->work_budget)) {
            vkpool_discard_plan(plan);
            return false;
        }
        if (builder->planner.phase)
            return true;
    } while (!snapshot->step_count && builder->job.min_hole_size && start_next_hole_attempt(plan));
    vkpool_destroy_plan_builder(plan);
    plan->end_index =
        plan->goal == VKPOOL_GOAL_MIGRATE_TO_PREFERRED_HEAP ? snapshot->entry_count : snapshot->step_count;
    if (!plan->end_index)
        vkpool_discard_plan(plan);
    return true;
}

VkResult vkpool_resume_plan(vkpool_defrag_context *context, vkpool_plan_job *job)
{
    vkpool_move_plan *plan = context->plan;
    vkpool_plan_builder *builder = plan->builder;
    assert(context->defragmenter->is_busy && builder && !plan->end_index);
    bool was_captured = builder->is_captured;
    builder->is_captured = was_captured || capture_block_list(context);
    *job = builder->job;
    bool succeeded = true;
    if (builder->is_captured) {
        vkpool_unlock_pool(context->pool);
        if (!was_captured)
            start_job_planner(builder);
        succeeded = continue_planning(plan);
        vkpool_lock_pool(context->pool);
    }
    if (plan->builder)
        plan->is_delayed = true;
    return succeeded ? VK_SUCCESS : VK_ERROR_OUT_OF_HOST_MEMORY;
}

VkResult vkpool_build_plan(vkpool_defrag_context *context, vkpool_plan_job *job)
{
    vkpool *pool = context->pool;
    vkpool_move_plan *plan = context->plan;
    vkpool_defrag_snapshot *snapshot = &plan->snapshot;
    VKPOOL_ASSERT_LOCKED(pool);
    assert(!plan->builder && !plan->next_index && !plan->end_index && !snapshot->entry_count);
    vkpool_unlock_pool(pool);
    plan->goal = job->goal;
    /* Slices are all of one kind. */
    snapshot->granularity = job->key.list_key.slice_usage ? 0 : pool->device.limits.bufferImageGranularity;
    /* The margins are for ranges and blocks that are allocated before the copy ends. */
    if (vkpool_defrag_snapshot_reserve(snapshot, job->range_count + job->range_count / 16 + 64,
                                       job->block_count + 8))
        plan->builder = vkpool_host_zalloc(&pool->host, 1, sizeof *plan->builder);
    if (plan->builder) {
        plan->builder->job = *job;
        plan->builder->planner.snapshot = snapshot;
    } else {
        vkpool_discard_plan(plan);
    }
    vkpool_lock_pool(pool);
    return plan->builder ? vkpool_resume_plan(context, job) : VK_ERROR_OUT_OF_HOST_MEMORY;
}
