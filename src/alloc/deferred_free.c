#include "alloc/deferred_free.h"

#include "alloc/event.h"
#include "alloc/free.h"
#include "alloc/use.h"

#include <stdckdint.h>

/* A timeline has stalled if at least STALL_MIN_FREE_COUNT frees have waited for this many advances or ticks
 * without progress. It has also stalled if this many frees alternated with allocations, and they hold a
 * quarter of a heap. No single frame does either. */
constexpr uint64_t STALL_STEP_COUNT = 1000;
constexpr uint64_t STALL_MIN_FREE_COUNT = 100;

/* A callback, or a free that waits for several points. It is in the queue of one point at a time. */
typedef struct vkpool_waiter {
    vkpool_retire_entry entry;
    vkpool_node *node; /* nullptr for a callback */
    void (*callback)(void *user);
    void *user;
    struct vkpool_waiter *next_due;
    bool has_reported_point; /* one of its timelines has no semaphore */
    uint32_t point_count;    /* of the points that it has not been queued for */
    vkpool_timeline_point points[];
} vkpool_waiter;

/* ---- Counters ---- */

/* Counts a node that starts to wait. `is_reported` means that it waits for a timeline without a semaphore. */
static void deferred_add_node(vkpool *pool, const vkpool_node *node, bool is_reported)
{
    vkpool_block_list *list = vkpool_get_list(vkpool_get_block(pool, node));
    pool->retire.deferred_bytes[list->set.config.heap] += vkpool_get_range_size(node);
    pool->retire.deferred_count++;
    list->arena.reported_wait_count += is_reported;
}

static void deferred_remove_node(vkpool *pool, const vkpool_node *node, bool is_reported)
{
    vkpool_block_list *list = vkpool_get_list(vkpool_get_block(pool, node));
    assert(pool->retire.deferred_bytes[list->set.config.heap] >= vkpool_get_range_size(node));
    assert(list->arena.reported_wait_count >= is_reported);
    pool->retire.deferred_bytes[list->set.config.heap] -= vkpool_get_range_size(node);
    pool->retire.deferred_count--;
    list->arena.reported_wait_count -= is_reported;
}

VKPOOL_COLD static void deferred_log_stall(const vkpool *pool, vkpool_timeline_state *timeline)
{
    const char *remedy = "report completed values";
    if (timeline->semaphore)
        remedy = "signal its semaphore";
    else if (timeline == &pool->timelines.frames)
        remedy = "report completed frames with vkpool_begin_frame";
    timeline->has_logged_stall = true;
    vkpool_log_call(
        &(vkpool_call){&pool->log, "deferred free", timeline->name}, vkpool_get_notice_level(&pool->log),
        "timeline 0x%" PRIx64 " has stalled at completed value %" PRIu64 " (current value %" PRIu64
        "), and %" PRIu64 " frees of %" PRIu64 " bytes have been deferred since; %s",
        timeline->handle.id, vkpool_get_completed_value(timeline), vkpool_get_current_value(timeline),
        timeline->stall.free_count, timeline->stall.freed_bytes, remedy);
}

/* `node` is about to wait for `timeline`. */
static void deferred_check_for_stall(vkpool *pool, vkpool_timeline_state *timeline, const vkpool_node *node)
{
    vkpool_stall_counters *stall = &timeline->stall;
    if (!stall->free_count++)
        stall->first_tick = pool->memory.tick;
    stall->freed_bytes += vkpool_get_range_size(node);
    stall->interleaved_count += stall->last_request_count != vkpool_get_request_count(pool);
    stall->last_request_count = vkpool_get_request_count(pool);
    if (stall->free_count < STALL_MIN_FREE_COUNT || timeline->has_logged_stall)
        return;
    const vkpool_heap *heap = &pool->memory.heaps[vkpool_get_block(pool, node)->set->config.heap];
    if (vkpool_max(stall->advance_count, pool->memory.tick - stall->first_tick) >= STALL_STEP_COUNT ||
        (stall->interleaved_count >= STALL_STEP_COUNT && stall->freed_bytes >= heap->limit_bytes / 4))
        deferred_log_stall(pool, timeline);
}

/* ---- The overflow lists ---- */

static vkpool_timeline_point deferred_resolve_point(vkpool *pool, vkpool_timeline_point point)
{
    if (!point.value)
        point.value = vkpool_get_current_value(vkpool_find_pool_timeline(pool, point.timeline));
    return point;
}

VKPOOL_COLD static void deferred_add_to_overflow(vkpool *pool, vkpool_node *node,
                                                 const vkpool_timeline_point *points, uint32_t point_count)
{
    for (uint32_t i = 0; i < point_count; i++) {
        vkpool_timeline_point point = deferred_resolve_point(pool, points[i]);
        vkpool_timeline_state *timeline = vkpool_find_pool_timeline(pool, point.timeline);
        uint64_t *value = &timeline->overflow_values[VKPOOL_OVERFLOW_OPEN];
        *value = vkpool_max(*value, point.value);
        vkpool_await_value(timeline, point.value);
    }
    deferred_add_node(pool, node, false);
    vkpool_push_pending_node(&pool->nodes, &pool->retire.overflow_lists[VKPOOL_OVERFLOW_OPEN], node);
}

/* Removes and returns the closed list if it has completed; if that is empty, it first closes the open one. */
VKPOOL_COLD static vkpool_pending_list deferred_pop_overflow(vkpool *pool)
{
    vkpool_pending_list *lists = pool->retire.overflow_lists;
    bool is_closing = !lists[VKPOOL_OVERFLOW_CLOSED].count;
    if (is_closing) {
        lists[VKPOOL_OVERFLOW_CLOSED] = lists[VKPOOL_OVERFLOW_OPEN];
        lists[VKPOOL_OVERFLOW_OPEN] = (vkpool_pending_list){};
    }
    bool has_completed = true;
    for (uint32_t i = 0; i <= pool->timelines.count; i++) {
        vkpool_timeline_state *timeline = vkpool_get_timeline_at(&pool->timelines, i);
        uint64_t *values = timeline->overflow_values;
        if (is_closing) {
            values[VKPOOL_OVERFLOW_CLOSED] = values[VKPOOL_OVERFLOW_OPEN];
            values[VKPOOL_OVERFLOW_OPEN] = 0;
        }
        if (values[VKPOOL_OVERFLOW_CLOSED] > vkpool_get_completed_value(timeline))
            has_completed = false;
    }
    if (!has_completed)
        return (vkpool_pending_list){};
    vkpool_pending_list nodes = lists[VKPOOL_OVERFLOW_CLOSED];
    lists[VKPOOL_OVERFLOW_CLOSED] = (vkpool_pending_list){};
    return nodes;
}

/* ---- Batches: the frees that wait for one point ---- */

static void deferred_release_list(vkpool *pool, vkpool_pending_list nodes, bool is_reported)
{
    while (nodes.count) {
        vkpool_node *node = vkpool_pop_pending_node(&pool->nodes, &nodes);
        deferred_remove_node(pool, node, is_reported);
        vkpool_release_when_unused(pool, node);
        vkpool_yield_lock_periodically(pool, nodes.count);
    }
}

static vkpool_free_batch **deferred_get_cache_slot(vkpool_timeline_state *timeline, uint64_t value)
{
    return &timeline->batch_cache[value * UINT64_C(0x9E3779B97F4A7C15) >> (64 - VKPOOL_BATCH_CACHE_BITS)];
}

static void deferred_retire_batch(vkpool *pool, vkpool_retire_entry *entry)
{
    vkpool_free_batch *batch = (vkpool_free_batch *)entry;
    vkpool_free_batch **slot = deferred_get_cache_slot(batch->timeline, entry->value);
    if (*slot == batch)
        *slot = nullptr;
    batch->next_unused = pool->retire.unused_batches;
    pool->retire.unused_batches = batch;
    deferred_release_list(pool, batch->nodes, !batch->timeline->semaphore);
}

void vkpool_reserve_free_batch(vkpool *pool)
{
    vkpool_retire_state *state = &pool->retire;
    if (state->unused_batches)
        return;
    if (state->embedded_batch_count < VKPOOL_EMBEDDED_BATCH_COUNT)
        state->unused_batches = &state->embedded_batches[state->embedded_batch_count++];
    else
        state->unused_batches = vkpool_host_zalloc(&pool->host, 1, sizeof(vkpool_free_batch));
}

/* Returns a queued batch for `value`, or nullptr if host memory is exhausted. */
static vkpool_free_batch *deferred_get_batch(vkpool *pool, vkpool_timeline_state *timeline, uint64_t value)
{
    vkpool_free_batch **slot = deferred_get_cache_slot(timeline, value);
    if (*slot && (*slot)->entry.value == value)
        return *slot;
    vkpool_reserve_free_batch(pool);
    vkpool_free_batch *batch = pool->retire.unused_batches;
    if (!batch)
        return nullptr;
    pool->retire.unused_batches = batch->next_unused;
    *batch = (vkpool_free_batch){.entry.retire = deferred_retire_batch, .timeline = timeline};
    vkpool_enqueue_entry(pool, &batch->entry, (vkpool_timeline_point){timeline->handle, value});
    *slot = batch;
    return batch;
}

/* `point` has not completed. */
static void deferred_add_to_batch(vkpool *pool, vkpool_node *node, vkpool_timeline_point point)
{
    vkpool_timeline_state *timeline = vkpool_find_awaited_timeline(pool, point);
    assert(timeline);
    vkpool_free_batch *batch = deferred_get_batch(pool, timeline, point.value);
    if (!batch) {
        deferred_add_to_overflow(pool, node, &point, 1);
        return;
    }
    deferred_add_node(pool, node, !timeline->semaphore);
    vkpool_push_pending_node(&pool->nodes, &batch->nodes, node);
}

/* If a move or a use of a pending node is unfinished, makes the node wait for it and returns true. */
static bool deferred_wait_if_in_use(vkpool *pool, vkpool_node *node)
{
    if (!(node->tag & VKPOOL_TAG_NEEDS_SLOW_FREE))
        return false;
    vkpool_movable_state *movable = vkpool_find_movable_state(pool, node);
    if (movable && movable->move) {
        movable->is_release_due = true;
        return true;
    }
    const vkpool_use *use = vkpool_find_unfinished_use(pool, node, nullptr);
    if (use)
        deferred_add_to_batch(pool, node, use->point);
    return use;
}

void vkpool_release_when_unused(vkpool *pool, vkpool_node *node)
{
    assert(vkpool_node_is_pending(node));
    if (deferred_wait_if_in_use(pool, node))
        return;
    VKPOOL_EMIT_EVENT(pool, VKPOOL_EVENT_RELEASE, .node = node);
    vkpool_release_allocation(pool, node);
}

/* ---- Waiters ---- */

static void deferred_retire_waiter(vkpool *pool, vkpool_retire_entry *entry)
{
    vkpool_waiter *waiter = (vkpool_waiter *)entry;
    while (waiter->point_count) {
        vkpool_timeline_point point = waiter->points[--waiter->point_count];
        if (vkpool_find_awaited_timeline(pool, point)) {
            vkpool_enqueue_entry(pool, entry, point);
            return;
        }
    }
    vkpool_node *node = waiter->node;
    if (node) {
        deferred_remove_node(pool, node, waiter->has_reported_point);
        vkpool_host_free(&pool->host, waiter);
        vkpool_release_when_unused(pool, node);
        return;
    }
    vkpool_retire_state *state = &pool->retire;
    if (state->first_due_callback)
        state->last_due_callback->next_due = waiter;
    else
        state->first_due_callback = waiter;
    state->last_due_callback = waiter;
}

/* Creates a waiter and queues it. Returns nullptr if host memory is exhausted. */
static vkpool_waiter *deferred_create_waiter(vkpool *pool, const vkpool_timeline_point *points,
                                             uint32_t point_count)
{
    size_t bytes;
    if (ckd_mul(&bytes, point_count, sizeof *points) || ckd_add(&bytes, bytes, sizeof(vkpool_waiter)))
        return nullptr;
    vkpool_waiter *waiter = vkpool_host_zalloc(&pool->host, 1, bytes);
    if (!waiter)
        return nullptr;
    waiter->entry.retire = deferred_retire_waiter;
    vkpool_timeline_point point = {};
    for (uint32_t i = 0; i < point_count; i++) {
        point = waiter->points[i] = deferred_resolve_point(pool, points[i]);
        vkpool_timeline_state *timeline = vkpool_find_awaited_timeline(pool, point);
        if (timeline) {
            vkpool_await_value(timeline, point.value);
            waiter->has_reported_point |= !timeline->semaphore;
        }
    }
    waiter->point_count = point_count - (point_count != 0);
    vkpool_enqueue_entry(pool, &waiter->entry, point);
    return waiter;
}

bool vkpool_defer_callback(vkpool *pool, void (*callback)(void *user), void *user,
                           const vkpool_timeline_point *points, uint32_t point_count)
{
    vkpool_waiter *waiter = deferred_create_waiter(pool, points, point_count);
    if (waiter) {
        waiter->callback = callback;
        waiter->user = user;
    }
    return waiter;
}

bool vkpool_run_due_callbacks(vkpool *pool)
{
    vkpool_retire_state *state = &pool->retire;
    VKPOOL_ASSERT_LOCKED(pool);
    if (!state->first_due_callback || state->is_running_callbacks)
        return false;
    state->is_running_callbacks = true;
    while (state->first_due_callback) {
        vkpool_waiter *waiter = state->first_due_callback;
        state->first_due_callback = waiter->next_due;
        vkpool_free_retired_blocks_and_unlock(pool);
        waiter->callback(waiter->user);
        vkpool_host_free(&pool->host, waiter);
        vkpool_lock_pool(pool);
    }
    state->is_running_callbacks = false;
    return true;
}

/* ---- Frees ---- */

/* A trace can express a free that waits only for the current frame. Any other is recorded when it happens. */
static void deferred_emit_free(vkpool *pool, const vkpool_node *node, uint32_t unfinished_count,
                               vkpool_timeline_point point)
{
    bool is_for_current_frame = unfinished_count == 1 && !point.timeline.id &&
                                point.value == vkpool_get_current_frame(pool) &&
                                !vkpool_find_unfinished_use(pool, node, &pool->timelines.frames);
    VKPOOL_EMIT_EVENT(pool, is_for_current_frame ? VKPOOL_EVENT_FREE_LATER : VKPOOL_EVENT_FREE_POSTPONED,
                      .node = node);
}

void vkpool_defer_free(vkpool *pool, vkpool_node *node, const vkpool_timeline_point *points,
                       uint32_t point_count)
{
    uint32_t unfinished_count = 0;
    vkpool_timeline_point unfinished_point = {};
    for (uint32_t i = 0; i < point_count; i++) {
        vkpool_timeline_point point = deferred_resolve_point(pool, points[i]);
        vkpool_timeline_state *timeline = vkpool_find_awaited_timeline(pool, point);
        if (!timeline)
            continue;
        deferred_check_for_stall(pool, timeline, node);
        unfinished_point = point;
        unfinished_count++;
    }
    if (pool->extensions.observer)
        deferred_emit_free(pool, node, unfinished_count, unfinished_point);
    vkpool_mark_allocation_pending(vkpool_get_block(pool, node), node);
    if (!unfinished_count) {
        vkpool_release_when_unused(pool, node);
        return;
    }
    if (unfinished_count == 1) {
        deferred_add_to_batch(pool, node, unfinished_point);
        return;
    }
    vkpool_waiter *waiter = deferred_create_waiter(pool, points, point_count);
    if (!waiter) {
        deferred_add_to_overflow(pool, node, points, point_count);
        return;
    }
    waiter->node = node;
    deferred_add_node(pool, node, waiter->has_reported_point);
}

bool vkpool_begin_immediate_free(vkpool *pool, vkpool_node *node)
{
    vkpool_discard_reported_uses(pool, node);
    VKPOOL_EMIT_EVENT(
        pool, vkpool_is_waiting_for_semaphore(pool, node) ? VKPOOL_EVENT_FREE_POSTPONED : VKPOOL_EVENT_FREE,
        .node = node);
    vkpool_mark_allocation_pending(vkpool_get_block(pool, node), node);
    return !deferred_wait_if_in_use(pool, node);
}

static void deferred_process_queue(vkpool *pool, vkpool_timeline_state *timeline)
{
    for (vkpool_retire_entry *entry;
         (entry = vkpool_retire_queue_pop(&timeline->queue, vkpool_get_completed_value(timeline)));)
        entry->retire(pool, entry);
}

void vkpool_process_retire_queues(vkpool *pool)
{
    VKPOOL_ASSERT_LOCKED(pool);
    for (uint32_t i = 0; i <= pool->timelines.count; i++)
        deferred_process_queue(pool, vkpool_get_timeline_at(&pool->timelines, i));
    const vkpool_pending_list *overflow_lists = pool->retire.overflow_lists;
    while (overflow_lists[VKPOOL_OVERFLOW_OPEN].count || overflow_lists[VKPOOL_OVERFLOW_CLOSED].count) {
        vkpool_pending_list nodes = deferred_pop_overflow(pool);
        if (!nodes.count)
            break;
        deferred_release_list(pool, nodes, false);
    }
}

void vkpool_destroy_retire_state(vkpool *pool)
{
    vkpool_retire_state *state = &pool->retire;
    assert(!state->deferred_count && !state->first_due_callback);
    while (state->unused_batches) {
        vkpool_free_batch *batch = state->unused_batches;
        state->unused_batches = batch->next_unused;
        if ((uintptr_t)batch - (uintptr_t)state->embedded_batches >= sizeof state->embedded_batches)
            vkpool_host_free(&pool->host, batch);
    }
    vkpool_sparse_array_destroy(&state->use_records, &pool->host);
}
