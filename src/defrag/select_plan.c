/* The policy that decides, from totals alone, which block list to plan for. The pool's lock guards its state.
 */
#include "defrag/select_plan.h"

#include "alloc/block_list.h"
#include "alloc/range_request.h"
#include "alloc/type_cache.h"
#include "defrag/build_plan.h"
#include "heap/budget.h"
#include "heap/growth.h"

#include <assert.h>

/* A block list is evaluated when its waste exceeds live bytes / TRIGGER. The planner selects blocks to reach
 * live bytes / TARGET, and accepts live bytes / THRESHOLD. The gap keeps a defragmented block list below the
 * trigger for some time. */
constexpr uint64_t WASTE_TRIGGER_DIVISOR = 16;
constexpr uint64_t WASTE_THRESHOLD_DIVISOR = 20;
constexpr uint64_t WASTE_TARGET_DIVISOR = 40;

/* The maximum bytes copied per byte returned to the driver. */
constexpr uint64_t DRAIN_MAX_COST_RATIO = 20;

/* After an evaluation without a result, the next waits one tick per this many ranges, which bounds the
 * average cost of a call. */
constexpr uint64_t EVALUATED_RANGES_PER_TICK = 64;

/* A migration is evaluated at this interval even if the pool has not changed, because a driver that failed an
 * allocation may have memory again. */
constexpr uint64_t MIGRATION_RETRY_TICKS = 64;

/* A block list that grows again after a drain needs its holes. Each time, its backoff doubles, up to this
 * limit, and the waste that it may keep grows in proportion, up to a quarter of its live bytes. Both apply
 * only while the application is allocating. */
constexpr uint64_t MAX_DRAIN_BACKOFF_TICKS = 128;

/* The planning work of one call, in the units of move_planner.h. It keeps a call near a millisecond; in
 * exchange, a block list with more than a few thousand allocations takes several calls to plan. */
constexpr uint64_t PLANNING_WORK_PER_CALL = 12288;

/* Whether nothing has failed, and no plan is ready or waiting for the next call's work budget. */
static bool needs_plan(const vkpool_defrag_context *context, VkResult result)
{
    return result == VK_SUCCESS && !context->plan->end_index && !context->plan->builder;
}

/* The bytes of the holes in non-idle blocks, beyond what an arena's min_bytes reserves. */
static VkDeviceSize get_block_list_waste(const vkpool_block_list *block_list)
{
    return vkpool_saturating_sub(
        block_list->set.held_bytes - block_list->set.idle_bytes,
        vkpool_max(block_list->set.engine.live_size, block_list->set.config.min_bytes));
}

static VkDeviceSize get_trigger_bytes(const vkpool_block_list *block_list)
{
    return block_list->set.engine.live_size / WASTE_TRIGGER_DIVISOR +
           block_list->set.config.min_block_bytes / 4;
}

static vkpool_plan_job make_plan_job(const vkpool *pool, const vkpool_block_list *block_list,
                                     vkpool_plan_goal goal)
{
    vkpool_cause cause;
    VkDeviceSize live_bytes = block_list->set.engine.live_size;
    VkDeviceSize reserved_bytes = vkpool_saturating_sub(block_list->set.config.min_bytes, live_bytes);
    vkpool_range_request smallest_request = {.size = 1, .alignment = 1};
    vkpool_drain_desc drain = {
        .target_waste = reserved_bytes + live_bytes / WASTE_TARGET_DIVISOR,
        .waste_threshold = reserved_bytes + live_bytes / WASTE_THRESHOLD_DIVISOR,
        .max_cost_ratio = DRAIN_MAX_COST_RATIO,
        .min_gain = vkpool_max(live_bytes / 256, block_list->set.config.min_block_bytes / 8),
        .new_span_budget = vkpool_get_available_bytes(&pool->memory, &block_list->set,
                                                      VKPOOL_LIMIT_BELOW_LAST_FAILURE, &cause),
        .min_new_span_size = block_list->set.config.min_block_bytes,
        .max_new_span_size = vkpool_get_next_block_bytes(&pool->memory, &block_list->set, &smallest_request)};
    return (vkpool_plan_job){.key = vkpool_make_block_list_key(block_list),
                             .goal = goal,
                             .range_count = block_list->set.engine.range_count,
                             .block_count = block_list->set.block_count,
                             .drain = drain};
}

/* Creates the block list's vkpool_defrag_state if it has none. Returns false if the block list has pending
 * moves, or if out of host memory; only the latter sets *result. */
static bool prepare_for_planning(const vkpool_defrag_context *context, vkpool_block_list *block_list,
                                 VkResult *result)
{
    if (!block_list->defrag_state)
        block_list->defrag_state = vkpool_host_zalloc(&context->pool->host, 1, sizeof(vkpool_defrag_state));
    const vkpool_defrag_state *state = vkpool_get_defrag_state(block_list);
    if (!state) {
        *result = VK_ERROR_OUT_OF_HOST_MEMORY;
        return false;
    }
    return !state->pending_move_count;
}

/* ---- Without desc.room_for: migrate spilled allocations, and reduce waste. ---- */

static vkpool_plan_job make_plan_candidate(const vkpool_defrag_context *context,
                                           const vkpool_block_list *block_list, vkpool_plan_goal goal,
                                           VkDeviceSize reclaimable_bytes)
{
    vkpool_plan_job job = make_plan_job(context->pool, block_list, goal);
    uint64_t tick = context->pool->memory.tick + 1;
    const uint64_t hash_inputs[] = {
        context->caller,
        reclaimable_bytes,
        block_list->set.engine.live_size,
        block_list->set.engine.range_count,
        block_list->movable_count,
        job.drain.new_span_budget >= block_list->set.config.min_block_bytes,
        goal == VKPOOL_GOAL_MIGRATE_TO_PREFERRED_HEAP ? tick / MIGRATION_RETRY_TICKS : 0};
    vkpool_plan_evaluation evaluation = {.reclaimable_bytes = reclaimable_bytes,
                                         .tick = tick,
                                         .failure_count = context->defragmenter->failure_count};
    for (size_t i = 0; i < VKPOOL_COUNT_OF(hash_inputs); i++)
        evaluation.state_hash = (evaluation.state_hash ^ hash_inputs[i]) * UINT64_C(0x9E3779B97F4A7C15);
    job.evaluation = evaluation;
    return job;
}

/* Returns true if the last evaluation is invalid, if reclaimable_bytes has grown by more than the trigger
 * from its minimum since then, or if the state hash has changed and the delay has expired. Updates that
 * minimum and candidate->is_recheck. */
static bool check_evaluation_due(const vkpool_defrag_context *context, const vkpool_block_list *block_list,
                                 vkpool_plan_job *candidate)
{
    const vkpool_plan_evaluation *current = &candidate->evaluation;
    vkpool_plan_evaluation *last = vkpool_get_evaluation(block_list, context->plan_slot, candidate->goal);
    last->reclaimable_bytes = vkpool_min(last->reclaimable_bytes, current->reclaimable_bytes);
    if (!last->tick || last->failure_count != current->failure_count)
        return true;
    if (current->reclaimable_bytes - last->reclaimable_bytes > get_trigger_bytes(block_list))
        return true;
    candidate->is_recheck = true;
    return current->state_hash != last->state_hash &&
           current->tick - last->tick > block_list->set.engine.range_count / EVALUATED_RANGES_PER_TICK;
}

/* The unused budget of the other heaps, plus the holes in their unmapped blocks. */
static VkDeviceSize get_other_heaps_available_bytes(const vkpool *pool, uint32_t heap_index)
{
    VkDeviceSize bytes = 0;
    for (uint32_t i = 0; i < pool->device.memory.memoryHeapCount; i++) {
        const vkpool_heap *heap = &pool->memory.heaps[i];
        if (i != heap_index)
            bytes += vkpool_saturating_sub(vkpool_min(heap->budget_bytes, heap->limit_bytes),
                                           vkpool_get_heap_usage(heap));
    }
    for (const vkpool_block_list *block_list = pool->allocator.lists; block_list;
         block_list = block_list->next)
        if (block_list->set.config.heap != heap_index && !block_list->set.config.mapped)
            bytes += block_list->set.held_bytes - block_list->set.engine.live_size;
    return bytes;
}

/* Returns true, with *candidate filled in, if a migration should be planned. */
static bool select_migration(vkpool_defrag_context *context, vkpool_block_list *block_list,
                             vkpool_plan_job *candidate, VkResult *result)
{
    if (!block_list->spilled_bytes || !prepare_for_planning(context, block_list, result))
        return false;
    VkDeviceSize available_bytes =
        get_other_heaps_available_bytes(context->pool, block_list->set.config.heap);
    *candidate =
        make_plan_candidate(context, block_list, VKPOOL_GOAL_MIGRATE_TO_PREFERRED_HEAP, available_bytes);
    return check_evaluation_due(context, block_list, candidate);
}

/* See MAX_DRAIN_BACKOFF_TICKS. */
static bool is_in_drain_backoff(const vkpool *pool, const vkpool_block_list *block_list, VkDeviceSize waste)
{
    const vkpool_defrag_state *state = vkpool_get_defrag_state(block_list);
    bool has_regrown = block_list->set.driver_allocations > state->expected_driver_allocations;
    if (has_regrown && pool->memory.tick - state->last_drain_tick < state->backoff_ticks)
        return true;
    return waste < block_list->set.engine.live_size / (4 * MAX_DRAIN_BACKOFF_TICKS) * state->backoff_ticks;
}

/* Returns true, with *candidate filled in, if a drain should be planned. */
static bool select_drain(vkpool_defrag_context *context, vkpool_block_list *block_list,
                         vkpool_plan_job *candidate, VkResult *result)
{
    VkDeviceSize waste = get_block_list_waste(block_list);
    if (waste <= get_trigger_bytes(block_list) || !prepare_for_planning(context, block_list, result))
        return false;
    *candidate = make_plan_candidate(context, block_list, VKPOOL_GOAL_DRAIN, waste);
    if (!check_evaluation_due(context, block_list, candidate))
        return false;
    if (context->recently_allocated && is_in_drain_backoff(context->pool, block_list, waste)) {
        context->has_postponed_work = true;
        return false;
    }
    /* A hole is useful only if it exceeds both the largest possible new block and 1.5 times the largest hole.
     */
    vkpool_engine_merge_all(&block_list->set.engine);
    VkDeviceSize largest_hole = vkpool_engine_get_largest_hole(&block_list->set.engine);
    VkDeviceSize hole_size =
        vkpool_max(candidate->drain.new_span_budget, largest_hole + largest_hole / 2) + 1;
    if (hole_size <= waste)
        candidate->min_hole_size = vkpool_max(hole_size, waste / WASTE_TRIGGER_DIVISOR);
    return true;
}

static void update_drain_backoff(const vkpool *pool, const vkpool_block_list *block_list)
{
    vkpool_defrag_state *state = vkpool_get_defrag_state(block_list);
    if (!state->last_drain_tick || block_list->set.driver_allocations <= state->expected_driver_allocations)
        state->backoff_ticks -= state->backoff_ticks / 8;
    else
        state->backoff_ticks = vkpool_increase_backoff(state->backoff_ticks, 8, MAX_DRAIN_BACKOFF_TICKS);
    state->expected_driver_allocations = block_list->set.driver_allocations;
    state->last_drain_tick = pool->memory.tick;
}

/* Records the evaluation even if there is a plan: only execution shows whether a migration can move anything,
 * and an executed step invalidates the evaluation. */
static void record_evaluation(const vkpool_defrag_context *context, const vkpool_block_list *block_list,
                              const vkpool_plan_job *candidate)
{
    vkpool_plan_evaluation *last = vkpool_get_evaluation(block_list, context->plan_slot, candidate->goal);
    *last = candidate->evaluation;
    last->tick = context->pool->memory.tick + 1; /* planning may have taken many ticks */
    if (candidate->is_incomplete)
        last->state_hash++; /* forces another evaluation after the delay */
    if (context->plan->end_index && context->plan->goal == VKPOOL_GOAL_DRAIN)
        update_drain_backoff(context->pool, block_list);
}

static bool select_default_job(vkpool_defrag_context *context, vkpool_block_list *block_list,
                               vkpool_plan_job *candidate, VkResult *result)
{
    return vkpool_is_in_defrag_scope(context, block_list) &&
           (select_migration(context, block_list, candidate, result) ||
            select_drain(context, block_list, candidate, result));
}

/* Whether the unfinished plan keeps the call from reporting `done`. A recheck does not, if this sequence of
 * calls has reported `done` before and no block list has gained work since: otherwise a pool with nothing to
 * reclaim would periodically stop being done. */
static bool is_unfinished_plan_reported(vkpool_defrag_context *context, VkResult *result)
{
    if (!context->plan->builder->job.is_recheck || context->defragmenter->trim_pending)
        return true;
    for (vkpool_block_list *block_list = context->pool->allocator.lists; block_list;
         block_list = block_list->next) {
        vkpool_plan_job candidate;
        if (select_default_job(context, block_list, &candidate, result) && !candidate.is_recheck)
            return true;
    }
    return false;
}

/* Records the evaluation if planning has finished. Returns the job's block list, or nullptr if it has been
 * destroyed. */
static vkpool_block_list *finish_default_job(const vkpool_defrag_context *context, const vkpool_plan_job *job,
                                             VkResult result)
{
    vkpool_block_list *block_list = vkpool_find_block_list_by_key(context->pool, &job->key);
    if (block_list && result == VK_SUCCESS && !context->plan->builder)
        record_evaluation(context, block_list, job);
    return block_list;
}

/* Every job records an evaluation, so the loop does not select the same job twice. */
static VkResult select_default_plan(vkpool_defrag_context *context)
{
    VkResult result = VK_SUCCESS;
    vkpool_plan_job candidate;
    if (context->plan->builder) {
        result = vkpool_resume_plan(context, &candidate);
        finish_default_job(context, &candidate, result);
    }
    vkpool_block_list *block_list = context->pool->allocator.lists;
    while (block_list && needs_plan(context, result)) {
        if (!select_default_job(context, block_list, &candidate, &result)) {
            block_list = block_list->next;
            continue;
        }
        result = vkpool_build_plan(context, &candidate);
        block_list = finish_default_job(context, &candidate, result);
    }
    return result;
}

/* ---- With desc.room_for: make one request succeed. ---- */

/* The bytes that must be freed in the heap, beyond its idle blocks, before a new block for `request` fits. */
static VkDeviceSize compute_heap_shortfall(const vkpool *pool, const vkpool_block_list *block_list,
                                           const vkpool_range_request *request)
{
    vkpool_cause cause;
    VkDeviceSize available_bytes =
        vkpool_get_available_bytes(&pool->memory, &block_list->set, VKPOOL_LIMIT_BELOW_LAST_FAILURE, &cause);
    for (const vkpool_block_list *other = pool->allocator.lists; other; other = other->next)
        if (other->set.config.heap == block_list->set.config.heap && !other->set.config.min_bytes &&
            (other == block_list || !block_list->set.config.max_bytes))
            available_bytes += other->set.idle_bytes;
    VkDeviceSize block_bytes = request->size;
    if (block_list->set.config.has_fixed_block_size)
        block_bytes = vkpool_max(block_bytes, block_list->set.config.min_block_bytes);
    return vkpool_saturating_sub(block_bytes, available_bytes);
}

static VkResult plan_hole_for_request(vkpool_defrag_context *context, const vkpool_block_list_key *key,
                                      const vkpool_range_request *request, bool allow_compaction)
{
    VkResult result = VK_SUCCESS;
    vkpool_block_list *block_list = vkpool_find_block_list_by_key(context->pool, key);
    if (!block_list || !vkpool_is_in_defrag_scope(context, block_list) ||
        context->space_request->dedication == VKPOOL_DEDICATION_REQUIRED ||
        block_list->set.held_bytes - block_list->set.engine.live_size < request->size ||
        !prepare_for_planning(context, block_list, &result))
        return result;
    vkpool_plan_job job = make_plan_job(context->pool, block_list, VKPOOL_GOAL_CONTIGUOUS_SPACE);
    job.request = *request;
    job.allow_compaction = allow_compaction;
    return vkpool_build_plan(context, &job);
}

/* Among `block_list` and its siblings, the one in the call's scope with the most free bytes. */
static const vkpool_block_list *select_list_for_hole(const vkpool_defrag_context *context,
                                                     const vkpool_block_list *block_list)
{
    const vkpool_block_list *best = block_list;
    for (const vkpool_block_list *sibling = nullptr;
         (sibling = vkpool_get_next_sibling(context->pool, block_list, sibling));)
        if (vkpool_is_in_defrag_scope(context, sibling) &&
            (!vkpool_is_in_defrag_scope(context, best) ||
             get_block_list_waste(sibling) > get_block_list_waste(best)))
            best = sibling;
    return best;
}

/* Searches `block_list` and its siblings. */
static bool has_hole_for_request(const vkpool *pool, vkpool_block_list *block_list,
                                 const vkpool_range_request *request)
{
    for (vkpool_block_list *list = block_list; list;
         list = vkpool_get_next_sibling(pool, block_list, list == block_list ? nullptr : list)) {
        vkpool_engine_merge_all(&list->set.engine);
        if (vkpool_engine_find_location(&list->set.engine, request, UINT64_MAX).owner)
            return true;
    }
    return false;
}

/* The block list's waste, or 0 if it is in another heap or outside the call's scope. */
static VkDeviceSize get_drainable_waste(const vkpool_defrag_context *context,
                                        const vkpool_block_list *block_list, uint32_t heap_index)
{
    if (block_list->set.config.heap != heap_index || !vkpool_is_in_defrag_scope(context, block_list))
        return 0;
    return get_block_list_waste(block_list);
}

/* Drains a block list of the heap without a cost limit, provided that the heap's waste covers `shortfall`.
 * The search starts at `block_list`, which may be nullptr. */
static VkResult plan_drain_for_request(vkpool_defrag_context *context, vkpool_block_list *block_list,
                                       uint32_t heap_index, VkDeviceSize shortfall)
{
    vkpool *pool = context->pool;
    VkDeviceSize total_waste = 0;
    for (const vkpool_block_list *other = pool->allocator.lists; other; other = other->next)
        total_waste += get_drainable_waste(context, other, heap_index);
    if (total_waste < shortfall)
        return VK_SUCCESS;

    VkResult result = VK_SUCCESS;
    while (block_list && needs_plan(context, result)) {
        VkDeviceSize waste = get_drainable_waste(context, block_list, heap_index);
        if (waste && prepare_for_planning(context, block_list, &result)) {
            vkpool_plan_job job = make_plan_job(pool, block_list, VKPOOL_GOAL_DRAIN);
            job.drain.target_waste = vkpool_saturating_sub(waste, shortfall);
            job.drain.waste_threshold = job.drain.target_waste;
            job.drain.max_cost_ratio = UINT64_MAX;
            job.drain.min_gain = 1;
            result = vkpool_build_plan(context, &job);
            block_list = vkpool_find_block_list_by_key(pool, &job.key);
        }
        if (block_list)
            block_list = block_list->next;
    }
    return result;
}

/* Tries the strategies in order of cost: empty one window; drain blocks; compact, so that a later plan can
 * empty a window. If a job from an earlier call is unfinished, it continues with that job. */
static VkResult try_request_strategies(vkpool_defrag_context *context, const vkpool_block_list *block_list,
                                       const vkpool_range_request *request, VkDeviceSize shortfall)
{
    vkpool_block_list_key key = vkpool_make_block_list_key(select_list_for_hole(context, block_list));
    uint32_t heap_index = block_list->set.config.heap;
    vkpool_plan_job resumed = {.goal = VKPOOL_GOAL_CONTIGUOUS_SPACE};
    VkResult result = context->plan->builder ? vkpool_resume_plan(context, &resumed)
                                             : plan_hole_for_request(context, &key, request, false);
    if (resumed.allow_compaction || !needs_plan(context, result))
        return result;
    vkpool_block_list *next_list = context->pool->allocator.lists;
    if (resumed.goal == VKPOOL_GOAL_DRAIN) {
        const vkpool_block_list *drained_list = vkpool_find_block_list_by_key(context->pool, &resumed.key);
        next_list = drained_list ? drained_list->next : next_list;
    }
    if (!(context->space_request->options->flags & VKPOOL_ALLOC_NO_NEW_BLOCK))
        result = plan_drain_for_request(context, next_list, heap_index, shortfall);
    return needs_plan(context, result) ? plan_hole_for_request(context, &key, request, true) : result;
}

/* Plans nothing while a move awaits its frame. */
static VkResult select_plan_for_request(vkpool_defrag_context *context)
{
    vkpool *pool = context->pool;
    const vkpool_request *request = context->space_request;
    vkpool_memory_type_list type_list;
    vkpool_block_list *block_list;
    VkResult result = vkpool_select_memory_types(pool, request, &type_list, &block_list);
    if (result != VK_SUCCESS || context->defragmenter->move_table.queued_count)
        return result;
    uint32_t flags = request->options->flags;
    if (!block_list) {
        block_list = vkpool_get_block_list(pool, type_list.types[0], request);
        if (!block_list)
            return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    vkpool_range_request range_request = vkpool_make_range_request(pool, block_list, request);
    VkDeviceSize shortfall = compute_heap_shortfall(pool, block_list, &range_request);
    bool may_allocate_block = !(flags & VKPOOL_ALLOC_NO_NEW_BLOCK);
    if ((may_allocate_block && !shortfall) || (request->dedication != VKPOOL_DEDICATION_REQUIRED &&
                                               has_hole_for_request(pool, block_list, &range_request))) {
        vkpool_discard_plan(context->plan);
        return VK_SUCCESS;
    }
    return try_request_strategies(context, block_list, &range_request, shortfall);
}

VkResult vkpool_select_plan(vkpool_defrag_context *context)
{
    VKPOOL_ASSERT_LOCKED(context->pool);
    assert(!context->plan->end_index);
    context->plan->work_budget = PLANNING_WORK_PER_CALL;
    VkResult result =
        context->space_request ? select_plan_for_request(context) : select_default_plan(context);
    if (context->plan->builder && is_unfinished_plan_reported(context, &result))
        context->has_postponed_work = true;
    return result;
}
