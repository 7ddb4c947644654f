/* Defragmentation of a vkpool_ranges, which the caller synchronizes. One plan serves many calls, so that a
 * whole compaction takes near-linear time. Each step is validated when its turn comes. The state of a move is
 * the tag of its destination range (`spare` in vkpool_ranges_move). */
#include "vkpool/ranges_defrag.h"

#include "defrag/plan_compaction.h"
#include "defrag/plan_contiguous.h"
#include "range/ranges.h"

#include <assert.h>

constexpr uint32_t RANGES_TAG_DESTINATION = VKPOOL_TAG_FIRST_USER;
/* The move was committed, so the node now covers the source range, which the caller will free. */
constexpr uint32_t RANGES_TAG_COMMITTED = VKPOOL_TAG_FIRST_USER << 1;

/* Compaction stops once the holes other than the largest total at most live_size / this. */
constexpr uint64_t RANGES_WASTE_THRESHOLD_DIVISOR = 32;

typedef struct vkpool_ranges_plan {
    vkpool_defrag_snapshot snapshot;
    vkpool_range_request request; /* the goal; its size is 0 for compaction */
    uint32_t next_index;          /* of the next step */
} vkpool_ranges_plan;

/* A destination's tag holds the node index of its source, so that a commit detects a mismatched pair. */
static uint32_t make_destination_tag(const vkpool_node *source)
{
    return RANGES_TAG_DESTINATION | vkpool_get_node_index(source) << VKPOOL_TAG_NUMBER_SHIFT;
}

/* Whether moves could create a hole for `request` or, if its size is 0, reduce fragmentation. */
static bool can_improve_ranges(vkpool_ranges *ranges, const vkpool_range_request *request)
{
    vkpool_engine *engine = &ranges->engine;
    uint64_t free_size = ranges->sentinel.offset - engine->live_size;
    if (request->size)
        return free_size >= request->size && !vkpool_engine_find_location(engine, request, UINT64_MAX).owner;
    return free_size - vkpool_engine_get_largest_hole(engine) >
           engine->live_size / RANGES_WASTE_THRESHOLD_DIVISOR;
}

/* Returns the alignment of a live range, or 0 if this call may not move it. */
static uint64_t query_move_alignment(const vkpool_ranges *ranges, const vkpool_ranges_defrag_desc *desc,
                                     const vkpool_node *node)
{
    vkpool_range_info info = {node->offset, vkpool_get_range_size(node),
                              vkpool_get_node_id(&ranges->nodes, node), node->label};
    if (node->tag & RANGES_TAG_DESTINATION || (desc->max_size && info.size > desc->max_size))
        return 0;
    return desc->alignment_of(desc->user, &info);
}

/* Returns false if out of host memory. */
static bool capture_ranges(const vkpool_ranges *ranges, const vkpool_ranges_defrag_desc *desc,
                           vkpool_defrag_snapshot *snapshot)
{
    if (!vkpool_defrag_snapshot_reserve(snapshot, ranges->engine.range_count, 1))
        return false;
    for (const vkpool_node *node = ranges->sentinel.next; node != &ranges->sentinel; node = node->next) {
        vkpool_range_entry entry = {.offset = node->offset,
                                    .request = {.size = vkpool_get_range_size(node),
                                                .alignment = query_move_alignment(ranges, desc, node)},
                                    .id = vkpool_get_node_id(&ranges->nodes, node),
                                    .state = VKPOOL_ENTRY_FIXED};
        if (node->tag & RANGES_TAG_COMMITTED)
            entry.state = VKPOOL_ENTRY_PENDING_FREE;
        if (entry.request.alignment)
            entry.state = VKPOOL_ENTRY_MOVABLE;
        vkpool_defrag_snapshot_add_entry(snapshot, entry);
    }
    vkpool_defrag_snapshot_add_span(snapshot, ranges->sentinel.offset);
    return true;
}

static void discard_ranges_plan(vkpool_ranges *ranges)
{
    if (ranges->plan)
        vkpool_defrag_snapshot_clear(&ranges->plan->snapshot);
    vkpool_host_free(&ranges->host, ranges->plan);
    ranges->plan = nullptr;
}

/* Replaces ranges->plan. Returns false if out of host memory. */
static bool build_ranges_plan(vkpool_ranges *ranges, const vkpool_ranges_defrag_desc *desc,
                              const vkpool_range_request *request)
{
    discard_ranges_plan(ranges);
    ranges->discard_plan = discard_ranges_plan;
    ranges->plan = vkpool_host_alloc(&ranges->host, 1, sizeof *ranges->plan);
    if (!ranges->plan)
        return false;
    *ranges->plan = (vkpool_ranges_plan){.snapshot.host = &ranges->host, .request = *request};
    if (!capture_ranges(ranges, desc, &ranges->plan->snapshot))
        return false;
    vkpool_move_planner planner = {.snapshot = &ranges->plan->snapshot};
    if (request->size)
        vkpool_start_contiguous_space(&planner, request, true);
    else
        vkpool_start_compaction(&planner);
    uint64_t work_budget = UINT64_MAX;
    bool succeeded = vkpool_run_move_planner(&planner, &work_budget);
    vkpool_move_planner_destroy(&planner);
    return succeeded;
}

static bool hole_contains_step(const vkpool_node *owner, const vkpool_move_step *step, uint64_t size)
{
    return owner && vkpool_get_hole_offset(owner) <= step->offset && step->offset + size <= owner->offset;
}

/* Returns the node whose hole contains the step's destination, or nullptr if the anchor no longer has it. */
static vkpool_node *find_ranges_anchor(vkpool_ranges *ranges, const vkpool_move_step *step, uint64_t size)
{
    assert(step->anchor_index < ranges->plan->snapshot.entry_count);
    const vkpool_range_entry *anchor = &ranges->plan->snapshot.entries[step->anchor_index];
    vkpool_node *owner = &ranges->sentinel;
    if (anchor->state != VKPOOL_ENTRY_SPAN_END)
        owner = vkpool_find_node(&ranges->nodes, anchor->id);
    if (hole_contains_step(owner, step, size))
        return owner;
    /* If the anchor has a move of its own, a commit exchanges its two nodes, so either may be the one. */
    owner = vkpool_find_node(&ranges->nodes, anchor->destination_id);
    return hole_contains_step(owner, step, size) ? owner : nullptr;
}

/* Whether the entry's range is still where it was, and this call may move it to the step's offset. */
static bool is_source_unchanged(const vkpool_ranges *ranges, const vkpool_ranges_defrag_desc *desc,
                                const vkpool_range_entry *entry, const vkpool_move_step *step)
{
    const vkpool_node *source = vkpool_find_node(&ranges->nodes, entry->id);
    if (!source || source->offset != entry->offset)
        return false;
    uint64_t alignment = query_move_alignment(ranges, desc, source);
    return alignment && step->offset % alignment == 0;
}

/* Allocates the destinations of the plan's next valid steps, up to the limits in `desc`. Returns false if out
 * of host memory; *move_count then counts the destinations allocated so far. */
static bool reserve_range_moves(vkpool_ranges *ranges, const vkpool_ranges_defrag_desc *desc,
                                bool is_new_plan, uint32_t *move_count)
{
    vkpool_ranges_plan *plan = ranges->plan;
    uint64_t remaining_size = desc->max_size ? desc->max_size : UINT64_MAX;
    for (; plan->next_index < plan->snapshot.step_count && *move_count < desc->max_moves;
         plan->next_index++) {
        const vkpool_move_step *step = &plan->snapshot.steps[plan->next_index];
        vkpool_range_entry *entry = &plan->snapshot.entries[step->entry_index];
        vkpool_range_location location = {find_ranges_anchor(ranges, step, entry->request.size),
                                          step->offset};
        assert(location.owner || !is_new_plan);
        if (!is_new_plan && (!location.owner || !is_source_unchanged(ranges, desc, entry, step)))
            continue;
        if (entry->request.size > remaining_size)
            break;
        remaining_size -= entry->request.size;
        if (!vkpool_engine_reserve(&ranges->engine))
            return false;
        const vkpool_node *source = vkpool_find_node(&ranges->nodes, entry->id);
        vkpool_node *destination = vkpool_engine_allocate_range(
            &ranges->engine, location, entry->request.size, 0, make_destination_tag(source));
        entry->destination_id = vkpool_get_node_id(&ranges->nodes, destination);
        desc->moves[(*move_count)++] = (vkpool_ranges_move){.range = {entry->offset, entry->id},
                                                            .spare = {step->offset, entry->destination_id},
                                                            .size = entry->request.size,
                                                            .user = source->label};
    }
    return true;
}

/* Only a new plan may conclude that nothing can move. Returns false if out of host memory. */
static bool select_range_moves(vkpool_ranges *ranges, const vkpool_ranges_defrag_desc *desc,
                               const vkpool_range_request *request, uint32_t *move_count)
{
    const vkpool_ranges_plan *plan = ranges->plan;
    if (plan && plan->request.size == request->size && plan->request.alignment == request->alignment &&
        !reserve_range_moves(ranges, desc, false, move_count))
        return false;
    return *move_count ||
           (build_ranges_plan(ranges, desc, request) && reserve_range_moves(ranges, desc, true, move_count));
}

vkpool_ranges_result vkpool_ranges_plan_moves(vkpool_ranges *ranges, const vkpool_ranges_defrag_desc *desc,
                                              uint32_t *move_count)
{
    if (move_count)
        *move_count = 0;
    if (!ranges || !desc || !move_count || !desc->alignment_of || !desc->moves)
        return VKPOOL_RANGES_BAD_POINTER;
    if (!desc->max_moves)
        return VKPOOL_RANGES_BAD_SIZE;
    vkpool_engine_merge_all(&ranges->engine);
    vkpool_range_request request = {.size = desc->room_size,
                                    .alignment = vkpool_max(desc->room_alignment, 1)};
    bool succeeded =
        !can_improve_ranges(ranges, &request) || select_range_moves(ranges, desc, &request, move_count);
    if (!succeeded || !*move_count || ranges->plan->next_index == ranges->plan->snapshot.step_count)
        discard_ranges_plan(ranges);
    if (succeeded)
        return VKPOOL_RANGES_OK;
    while (*move_count) {
        const vkpool_ranges_move *move = &desc->moves[--*move_count];
        vkpool_engine_free_and_merge(&ranges->engine, vkpool_find_node(&ranges->nodes, move->spare.id));
    }
    return VKPOOL_RANGES_NO_HOST_MEMORY;
}

vkpool_ranges_result vkpool_ranges_commit_move(vkpool_ranges *ranges, const vkpool_ranges_move *move)
{
    if (!ranges || !move)
        return VKPOOL_RANGES_BAD_POINTER;
    vkpool_node *source = vkpool_find_node(&ranges->nodes, move->range.id);
    vkpool_node *destination = vkpool_find_node(&ranges->nodes, move->spare.id);
    if (!source || !destination || source->tag || destination->tag != make_destination_tag(source) ||
        vkpool_get_range_size(source) != vkpool_get_range_size(destination))
        return VKPOOL_RANGES_BAD_ID;
    /* The swap exchanges the labels too, but here a label is the caller's value and stays with its id. */
    uint32_t user_value = source->label;
    vkpool_engine_swap(&ranges->engine, source, &ranges->engine, destination);
    destination->label = source->label;
    source->label = user_value;
    destination->tag |= RANGES_TAG_COMMITTED;
    return VKPOOL_RANGES_OK;
}
