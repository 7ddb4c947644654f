/* The table of pending moves and their state transitions. The pool's lock guards the table. */
#include "defrag/pending_move.h"

#include "alloc/deferred_free.h"
#include "alloc/event.h"
#include "alloc/free.h"
#include "alloc/range_request.h"
#include "defrag/move_plan.h"

#include <assert.h>

void vkpool_move_table_destroy(vkpool_move_table *table)
{
    assert(!table->pending_count && !table->prepared_moves);
    vkpool_chunks_destroy(&table->moves, &table->pool->host);
}

static vkpool_pending_move *get_move_at_index(const vkpool_move_table *table, uint32_t index)
{
    assert(index < table->moves.item_count);
    return vkpool_chunks_get_item(&table->moves, index, sizeof(vkpool_pending_move));
}

static void push_unused_move(vkpool_move_table *table, vkpool_pending_move *pending)
{
    *pending = (vkpool_pending_move){
        .status.state = VKPOOL_MOVE_UNUSED, .index = pending->index, .next = table->free_list};
    table->free_list = pending;
}

/* Makes the free list non-empty. Returns false if out of host memory. */
static bool ensure_unused_move(vkpool_move_table *table)
{
    if (table->free_list)
        return true;
    uint32_t first_index = table->moves.item_count;
    vkpool_pending_move *moves = vkpool_chunks_grow(&table->moves, &table->pool->host, sizeof *moves);
    if (!moves)
        return false;
    for (uint32_t i = VKPOOL_CHUNK_ITEMS; i--;) {
        moves[i].index = first_index + i;
        push_unused_move(table, &moves[i]);
    }
    return true;
}

vkpool_pending_move *vkpool_find_pending_move(const vkpool_move_table *table, uint64_t ticket)
{
    uint32_t index = vkpool_get_handle_index(&table->pool->nodes, ticket);
    if (index >= table->moves.item_count)
        return nullptr;
    vkpool_pending_move *pending = get_move_at_index(table, index);
    return pending->status.state != VKPOOL_MOVE_UNUSED && pending->ticket == ticket ? pending : nullptr;
}

vkpool_request vkpool_rebuild_request(const vkpool *pool, const vkpool_node *node,
                                      vkpool_alloc_options *options)
{
    const vkpool_movable_state *movable = vkpool_find_movable_state(pool, node);
    assert(movable);
    *options = (vkpool_alloc_options){.flags = movable->flags,
                                      .required_flags = movable->required_flags,
                                      .preferred_flags = movable->preferred_flags,
                                      .memory_type_bits = movable->memory_type_bits};
    return (vkpool_request){.options = options,
                            .size = vkpool_get_requested_size(pool, node),
                            .alignment = movable->alignment,
                            .type_bits = movable->type_bits,
                            .kind = (vkpool_kind)(node->tag & VKPOOL_TAG_KINDS),
                            .access = VKPOOL_ACCESS_GPU};
}

vkpool_node *vkpool_allocate_pending_range(vkpool *pool, vkpool_range_location location,
                                           const vkpool_range_request *range_request,
                                           VkDeviceSize requested_size)
{
    vkpool_node *node = vkpool_suballocate(pool, location, range_request, requested_size);
    vkpool_mark_allocation_pending(vkpool_get_block(pool, node), node);
    return node;
}

void vkpool_get_move_info(const vkpool *pool, const vkpool_pending_move *pending, vkpool_move *out)
{
    const vkpool_block *source_block = vkpool_get_block(pool, pending->node);
    const vkpool_block *destination_block = vkpool_get_block(pool, pending->destination);
    *out = (vkpool_move){.user_data = vkpool_get_user_data(pool, pending->node), .ticket = pending->ticket};
    vkpool_get_allocation(pool, pending->node, &out->from);
    vkpool_get_allocation(pool, pending->destination, &out->to);
    out->to.id = out->from.id;
    out->to.size = out->from.size;
    if (pending->destination_is_spilled)
        out->to.flags |= VKPOOL_ALLOCATION_SPILLED;
    if (pending->resource_type == VKPOOL_RESOURCE_IMAGE)
        out->old_image = pending->metadata->handle.image;
    out->old_buffer = pending->resource_type == VKPOOL_RESOURCE_BUFFER ? pending->metadata->handle.buffer
                                                                       : source_block->buffer;
    out->buffer = destination_block->buffer;
    if (destination_block->address)
        out->address = destination_block->address + out->to.offset;
    vkpool_resource_type recreated_type = vkpool_get_resource_type(pending->destination);
    if (recreated_type == VKPOOL_RESOURCE_IMAGE)
        out->image = vkpool_get_metadata(pool, pending->destination)->handle.image;
    if (recreated_type == VKPOOL_RESOURCE_BUFFER) {
        out->buffer = vkpool_get_metadata(pool, pending->destination)->handle.buffer;
        out->address = pending->destination_address;
    }
}

VkResult vkpool_reserve_move(vkpool_move_table *table, vkpool_node *node, vkpool_range_location location,
                             const vkpool_range_request *range_request, bool destination_is_spilled,
                             vkpool_timeline timeline, vkpool_move *out)
{
    vkpool *pool = table->pool;
    VKPOOL_ASSERT_LOCKED(pool);
    assert(vkpool_node_is_live(node));
    if (!ensure_unused_move(table))
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    vkpool_movable_state *movable = vkpool_find_movable_state(pool, node);
    vkpool_resource_type resource_type = vkpool_get_resource_type(node);
    assert(movable && !movable->move);
    /* The range may be larger at the destination, so the tag's rounding would not give the size there. */
    if (!vkpool_ensure_metadata(pool, node))
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    const vkpool_metadata *metadata = vkpool_get_metadata(pool, node);
    vkpool_node *destination = vkpool_allocate_pending_range(pool, location, range_request, metadata->size);
    /* The commit stores the old handle in this metadata, and must not allocate host memory. */
    if (!vkpool_ensure_metadata(pool, destination)) {
        vkpool_release_allocation(pool, destination);
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }

    vkpool_pending_move *pending = table->free_list;
    assert(pending->status.state == VKPOOL_MOVE_UNUSED);
    table->free_list = pending->next;
    table->pending_count++;
    table->sequence_number = table->sequence_number % INT32_MAX + 1;
    *pending = (vkpool_pending_move){
        .status = {.reserved_destination = destination,
                   .state = VKPOOL_MOVE_RESERVED,
                   .point.timeline = timeline},
        .table = table,
        .node = node,
        .destination = destination,
        .source_list = vkpool_get_list(vkpool_get_block(pool, node)),
        .metadata = metadata,
        .movable = movable,
        .resource_type = resource_type,
        .destination_is_spilled = destination_is_spilled,
        .index = pending->index,
        .ticket = vkpool_encode_handle(&pool->nodes, table->sequence_number, pending->index)};
    vkpool_get_defrag_state(pending->source_list)->pending_move_count++;
    movable->move = &pending->status;
    node->tag |= VKPOOL_TAG_NEEDS_SLOW_FREE;
    vkpool_get_move_info(pool, pending, out);
    return VK_SUCCESS;
}

/* Releases the range that the allocation does not have, and performs a free that the move postponed. May
 * release the lock temporarily. */
static void finalize_move(vkpool_pending_move *pending)
{
    vkpool_move_table *table = pending->table;
    vkpool *pool = table->pool;
    vkpool_node *node = pending->node;
    vkpool_node *destination = pending->destination;
    vkpool_movable_state *movable = pending->movable;
    vkpool_defrag_state *source_state = vkpool_get_defrag_state(pending->source_list);
    assert(movable->move == &pending->status);
    assert(source_state->pending_move_count && table->pending_count);
    source_state->pending_move_count--;
    table->pending_count--;
    push_unused_move(table, pending);
    movable->move = nullptr;
    bool is_release_due = movable->is_release_due;
    movable->is_release_due = false;
    vkpool_release_allocation(pool, destination);
    if (is_release_due)
        vkpool_release_when_unused(pool, node);
}

static void retire_move(vkpool *, vkpool_retire_entry *entry)
{
    vkpool_pending_move *pending =
        (vkpool_pending_move *)((char *)entry - offsetof(vkpool_pending_move, entry));
    assert(pending->table->queued_count);
    pending->table->queued_count--;
    finalize_move(pending);
}

/* Commands may refer to both ranges, so they stay allocated until status.point has completed. */
static void enqueue_move(vkpool_pending_move *pending, vkpool_move_state state)
{
    assert(pending->status.state == VKPOOL_MOVE_RESERVED || pending->status.state == VKPOOL_MOVE_PREPARED);
    pending->status.state = state;
    pending->status.reserved_destination = nullptr;
    pending->table->queued_count++;
    pending->entry.retire = retire_move;
    vkpool_enqueue_entry(pending->table->pool, &pending->entry, pending->status.point);
}

static void enqueue_move_for_current_value(vkpool_pending_move *pending, vkpool_move_state state)
{
    const vkpool_timeline_state *timeline =
        vkpool_find_pool_timeline(pending->table->pool, pending->status.point.timeline);
    if (timeline)
        pending->status.point = vkpool_get_current_point(timeline);
    enqueue_move(pending, state);
}

void vkpool_adopt_recreated_resource(vkpool *pool, vkpool_pending_move *pending, const vkpool_move *move)
{
    assert(pending->status.state == VKPOOL_MOVE_RESERVED);
    pending->destination_address = move->address;
    if (vkpool_type_owns_handle(pending->resource_type))
        vkpool_set_resource_handle(pool, pending->destination, pending->resource_type,
                                   vkpool_make_handle(pending->resource_type, move->buffer, move->image));
}

/* Points the status at the location of pending->destination, if uploads can write to it. */
static void update_move_mirror(const vkpool *pool, vkpool_pending_move *pending)
{
    if (pending->resource_type == VKPOOL_RESOURCE_BUFFER) {
        pending->status.mirror_buffer = vkpool_get_metadata(pool, pending->destination)->handle.buffer;
    } else if (pending->resource_type == VKPOOL_RESOURCE_SLICE) {
        pending->status.mirror_buffer = vkpool_get_block(pool, pending->destination)->buffer;
        pending->status.mirror_offset = pending->destination->offset;
    }
}

/* Exchanges the ranges and the handles of pending->node and pending->destination. A second call undoes it. */
static void swap_move_locations(vkpool *pool, vkpool_pending_move *pending)
{
    vkpool_node *node = pending->node;
    vkpool_block *source_block = vkpool_get_block(pool, node);
    vkpool_block *destination_block = vkpool_get_block(pool, pending->destination);
    vkpool_block_list *source_list = vkpool_get_list(source_block);
    vkpool_block_list *destination_list = vkpool_get_list(destination_block);
    assert(vkpool_node_is_live(node) && vkpool_node_is_pending(pending->destination));
    assert(source_list->movable_count && destination_list->pending_count);
    bool was_spilled = node->tag & VKPOOL_TAG_SPILLED;
    vkpool_set_spilled(pool, node, false);
    vkpool_engine_swap(&source_list->set.engine, node, &destination_list->set.engine, pending->destination);
    vkpool_set_spilled(pool, node, pending->destination_is_spilled);
    pending->destination_is_spilled = was_spilled;
    source_list->movable_count--;
    destination_list->movable_count++;
    destination_list->pending_count--;
    source_list->pending_count++;
    destination_block->draining = false;
    source_block->draining = true;
    if (vkpool_type_owns_handle(pending->resource_type)) {
        vkpool_resource_handle *handle = &vkpool_get_metadata(pool, node)->handle;
        vkpool_resource_handle *other_handle = &vkpool_get_metadata(pool, pending->destination)->handle;
        vkpool_resource_handle temporary = *handle;
        *handle = *other_handle;
        *other_handle = temporary;
    }
    update_move_mirror(pool, pending);
    VKPOOL_EMIT_EVENT(pool, VKPOOL_EVENT_MOVE, .node = node);
}

void vkpool_commit_pending_move(vkpool_pending_move *pending, VkCommandBuffer commands)
{
    swap_move_locations(pending->table->pool, pending);
    pending->status.commands = commands;
    enqueue_move_for_current_value(pending, VKPOOL_MOVE_COMMITTED);
}

void vkpool_roll_back_pending_move(vkpool_pending_move *pending)
{
    assert(pending->status.state == VKPOOL_MOVE_COMMITTED && !pending->status.has_later_copy);
    if (vkpool_node_is_live(pending->node))
        swap_move_locations(pending->table->pool, pending);
    pending->status.state = VKPOOL_MOVE_CANCELLED;
}

void vkpool_prepare_pending_move(vkpool_pending_move *pending)
{
    vkpool_move_table *table = pending->table;
    assert(pending->status.state == VKPOOL_MOVE_RESERVED);
    update_move_mirror(table->pool, pending);
    assert(pending->status.mirror_buffer);
    pending->status.state = VKPOOL_MOVE_PREPARED;
    pending->status.reserved_destination = nullptr;
    pending->next = table->prepared_moves;
    table->prepared_moves = pending;
}

void vkpool_cancel_pending_move(vkpool_pending_move *pending)
{
    assert(pending->status.state == VKPOOL_MOVE_RESERVED);
    enqueue_move_for_current_value(pending, VKPOOL_MOVE_CANCELLED);
}

void vkpool_cancel_reserved_moves(vkpool_move_table *table)
{
    for (uint32_t i = 0; i < table->moves.item_count; i++) {
        vkpool_pending_move *pending = get_move_at_index(table, i);
        if (pending->status.state == VKPOOL_MOVE_RESERVED)
            vkpool_cancel_pending_move(pending);
    }
}

void vkpool_abort_pending_move(vkpool_pending_move *pending)
{
    VKPOOL_ASSERT_LOCKED(pending->table->pool);
    assert(pending->status.state == VKPOOL_MOVE_RESERVED);
    finalize_move(pending);
}

void vkpool_age_prepared_moves(vkpool_move_table *table, uint32_t age)
{
    bool has_cancelled = false;
    for (vkpool_pending_move **link = &table->prepared_moves; *link;) {
        vkpool_pending_move *pending = *link;
        pending->prepared_age += age;
        if (pending->prepared_age < VKPOOL_MAX_PREPARED_AGE && vkpool_node_is_live(pending->node)) {
            link = &pending->next;
            continue;
        }
        *link = pending->next;
        pending->status.was_prepared = true;
        enqueue_move(pending, VKPOOL_MOVE_CANCELLED); /* only the mirrored uploads refer to its destination */
        has_cancelled = true;
    }
    if (has_cancelled)
        vkpool_process_retire_queues(table->pool);
}
