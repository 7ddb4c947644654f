#include "alloc/use.h"

static vkpool_use *use_get_first(const vkpool *pool, const vkpool_node *node)
{
    VKPOOL_ASSERT_LOCKED(pool);
    vkpool_use_record *record = vkpool_find_use_record(pool, node);
    return record ? &record->first : nullptr;
}

static void use_reset(vkpool_use *use, vkpool_timeline_point point)
{
    *use = (vkpool_use){.point = point, .next = use->next};
}

void vkpool_prune_foreign_uses(vkpool *pool, const vkpool_node *node, vkpool_timeline own)
{
    vkpool_movable_state *movable = vkpool_find_movable_state(pool, node);
    for (vkpool_use *use = use_get_first(pool, node); use; use = use->next) {
        if (!use->point.timeline.id || use->point.timeline.id == own.id ||
            vkpool_find_awaited_timeline(pool, use->point))
            continue;
        const vkpool_timeline_state *timeline = vkpool_find_pool_timeline(pool, use->point.timeline);
        uint64_t frame = timeline ? timeline->progress_frame : vkpool_get_current_frame(pool);
        if (movable && frame > atomic_load_explicit(&movable->ready_frame, memory_order_acquire))
            atomic_store_explicit(&movable->ready_frame, frame, memory_order_release);
        use_reset(use, (vkpool_timeline_point){});
    }
}

vkpool_use *vkpool_track_use(vkpool *pool, vkpool_node *node, vkpool_timeline_point point)
{
    assert(vkpool_node_is_live(node) && point.value);
    vkpool_use_record *record = vkpool_sparse_array_ensure(&pool->retire.use_records, &pool->host,
                                                           vkpool_get_node_index(node), sizeof *record);
    if (!record)
        return nullptr;
    node->tag |= VKPOOL_TAG_NEEDS_SLOW_FREE;
    vkpool_prune_foreign_uses(pool, node, point.timeline);

    vkpool_use *match = nullptr;
    for (vkpool_use *use = &record->first; use; use = use->next) {
        if (use->point.value && use->point.timeline.id == point.timeline.id) {
            match = use;
            break;
        }
        if (!match && !vkpool_find_awaited_timeline(pool, use->point))
            match = use;
    }
    if (!match) {
        match = vkpool_host_zalloc(&pool->host, 1, sizeof *match);
        if (!match)
            return nullptr;
        match->next = record->first.next;
        record->first.next = match;
    }
    if (match->point.timeline.id != point.timeline.id || match->point.value < point.value)
        use_reset(match, point);
    vkpool_await_value(vkpool_find_pool_timeline(pool, point.timeline), point.value);
    return match;
}

const vkpool_use *vkpool_find_unfinished_use(vkpool *pool, const vkpool_node *node,
                                             const vkpool_timeline_state *excluded)
{
    for (const vkpool_use *use = use_get_first(pool, node); use; use = use->next) {
        const vkpool_timeline_state *timeline = vkpool_find_awaited_timeline(pool, use->point);
        if (timeline && timeline != excluded)
            return use;
    }
    return nullptr;
}

static bool use_awaits_semaphore(vkpool *pool, vkpool_timeline_point point)
{
    const vkpool_timeline_state *timeline = vkpool_find_awaited_timeline(pool, point);
    return timeline && timeline->semaphore;
}

bool vkpool_is_waiting_for_semaphore(vkpool *pool, const vkpool_node *node)
{
    for (const vkpool_use *use = use_get_first(pool, node); use; use = use->next)
        if (use_awaits_semaphore(pool, use->point))
            return true;
    const vkpool_move_status *move = vkpool_find_move_status(pool, node);
    return move && use_awaits_semaphore(pool, move->point);
}

void vkpool_discard_reported_uses(vkpool *pool, const vkpool_node *node)
{
    for (vkpool_use *use = use_get_first(pool, node); use; use = use->next)
        if (!use_awaits_semaphore(pool, use->point))
            use_reset(use, (vkpool_timeline_point){});
}

void vkpool_clear_use_record(vkpool *pool, const vkpool_node *node)
{
    vkpool_use_record *record = vkpool_find_use_record(pool, node);
    if (!record)
        return;
    while (record->first.next) {
        vkpool_use *use = record->first.next;
        record->first.next = use->next;
        vkpool_host_free(&pool->host, use);
    }
    *record = (vkpool_use_record){};
}
