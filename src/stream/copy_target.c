#include "stream/copy_target.h"

#include "alloc/use.h"
#include "resource/saved_create_info.h"

/* What a copy must do to be correct in every order in which it and a move can be submitted. */
typedef enum target_action {
    TARGET_USE_CURRENT_LOCATION,
    TARGET_WRITE_BOTH_LOCATIONS,
    TARGET_RETRY_LATER
} target_action;

static bool target_can_be_mirrored(const vkpool_copy_target *target, const vkpool_copy_info *copy)
{
    return copy->buffer && !copy->is_readback && !target->has_application_handle;
}

static target_action target_select_action(vkpool *pool, const vkpool_node *node,
                                          const vkpool_copy_target *target, vkpool_timeline_point point,
                                          const vkpool_copy_info *copy)
{
    const vkpool_move_status *move = vkpool_find_move_status(pool, node);
    if (!move)
        return TARGET_USE_CURRENT_LOCATION;
    bool is_same_timeline = move->point.timeline.id == point.timeline.id;
    switch (move->state) {
    case VKPOOL_MOVE_RESERVED:
        /* vkpool_defragment checks the uses again before it commits, but the application may already have
         * recorded the copy of a planned move. */
        if (!is_same_timeline && vkpool_get_resource_type(node) == VKPOOL_RESOURCE_NONE)
            return TARGET_RETRY_LATER;
        return TARGET_USE_CURRENT_LOCATION;
    case VKPOOL_MOVE_PREPARED:
        if (is_same_timeline && target_can_be_mirrored(target, copy))
            return TARGET_WRITE_BOTH_LOCATIONS;
        return TARGET_USE_CURRENT_LOCATION;
    case VKPOOL_MOVE_COMMITTED:
        if (!vkpool_find_awaited_timeline(pool, move->point))
            return TARGET_USE_CURRENT_LOCATION;
        if (!is_same_timeline)
            return TARGET_RETRY_LATER;
        if (point.value > move->point.value || !move->commands || move->commands == target->commands)
            return TARGET_USE_CURRENT_LOCATION;
        return target_can_be_mirrored(target, copy) ? TARGET_WRITE_BOTH_LOCATIONS : TARGET_RETRY_LATER;
    default:
        return TARGET_USE_CURRENT_LOCATION;
    }
}

void vkpool_pin_new_resource(vkpool *pool, const vkpool_alloc_options *options, uint64_t id, bool is_pinned)
{
    if (!options || !(options->flags & VKPOOL_ALLOC_MOVABLE))
        return;
    vkpool_lock_pool(pool);
    const vkpool_node *node = vkpool_find_node(&pool->nodes, id);
    vkpool_movable_state *movable = node ? vkpool_find_movable_state(pool, node) : nullptr;
    if (movable) {
        atomic_store_explicit(&movable->ready_frame, is_pinned ? UINT64_MAX : vkpool_get_current_frame(pool),
                              memory_order_release);
        movable->creation_epoch = pool->timelines.epoch;
    }
    vkpool_unlock_pool(pool);
}

VkResult vkpool_check_copy_target(const vkpool_transfer *transfer, vkpool_copy_target *target,
                                  vkpool_copy_info *copy)
{
    vkpool *pool = transfer->pool;
    VkResult result = VK_SUCCESS;
    vkpool_lock_pool(pool);
    const vkpool_node *node = vkpool_find_node(&pool->nodes, target->id);
    if (!node && target->has_application_handle)
        target->id = 0;
    if (node && vkpool_find_move_status(pool, node)) {
        copy->is_direct_write = false; /* the move's copy would overwrite it */
        if (target_select_action(pool, node, target, vkpool_get_current_point(transfer->timeline), copy) ==
            TARGET_RETRY_LATER)
            result = VK_INCOMPLETE;
    }
    vkpool_unlock_pool(pool);
    return result;
}

static void target_update_location(const vkpool *pool, const vkpool_node *node,
                                   const vkpool_copy_target *target, vkpool_copy_info *copy)
{
    vkpool_resource_type type = vkpool_get_resource_type(node);
    if (type == VKPOOL_RESOURCE_IMAGE) {
        copy->image = vkpool_get_metadata(pool, node)->handle.image;
    } else if (type == VKPOOL_RESOURCE_BUFFER) {
        copy->buffer = vkpool_get_metadata(pool, node)->handle.buffer;
    } else if (type == VKPOOL_RESOURCE_SLICE) {
        copy->buffer = vkpool_get_block(pool, node)->buffer;
        copy->buffer_offset = node->offset + vkpool_get_guard_bytes(node) + target->region_offset;
    }
}

/* A copy shows which queue family owns a resource with exclusive sharing, if the transfer's family is known.
 */
static void target_update_owner(const vkpool_transfer *transfer, const vkpool_node *node)
{
    const vkpool_movable_state *movable = vkpool_find_movable_state(transfer->pool, node);
    if (!movable || !transfer->queue_family_bits || vkpool_get_resource_type(node) == VKPOOL_RESOURCE_NONE ||
        (movable->saved_chain && movable->saved_chain->queue_family_count))
        return;
    vkpool_use_record *record = vkpool_find_use_record(transfer->pool, node);
    assert(record);
    record->has_foreign_owner =
        movable->queue_family >= 32 || !(transfer->queue_family_bits >> movable->queue_family & 1);
}

static VkResult target_track_node(const vkpool_transfer *transfer, vkpool_node *node,
                                  const vkpool_copy_target *target, uint64_t value, vkpool_copy_info *copy)
{
    vkpool *pool = transfer->pool;
    vkpool_timeline_point point = {transfer->timeline->handle, value};
    target_action action = target_select_action(pool, node, target, point, copy);
    if (action == TARGET_RETRY_LATER)
        return VK_INCOMPLETE;
    vkpool_use *use = vkpool_track_use(pool, node, point);
    if (!use)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    target_update_owner(transfer, node);
    if (!target->has_application_handle)
        target_update_location(pool, node, target, copy);

    vkpool_move_status *move = vkpool_find_move_status(pool, node);
    if (action == TARGET_WRITE_BOTH_LOCATIONS) {
        assert(move && move->mirror_buffer);
        copy->mirror_buffer = move->mirror_buffer;
        copy->mirror_offset = move->mirror_offset + target->region_offset;
        /* Other uploads and the move may write the mirror, which the application's barriers do not cover. */
        copy->flags &= ~(uint32_t)(VKPOOL_REGION_UNUSED | VKPOOL_REGION_NO_BARRIERS);
        if (move->state == VKPOOL_MOVE_PREPARED)
            move->point.value = vkpool_max(move->point.value, value);
        return VK_SUCCESS;
    }
    copy->follows_move = move && move->state == VKPOOL_MOVE_COMMITTED;
    if (copy->follows_move && value > move->point.value)
        move->has_later_copy = true;
    if (!use->commands)
        use->commands = target->commands;
    use->has_several_command_buffers |= use->commands != target->commands;
    use->cannot_be_mirrored |= !target_can_be_mirrored(target, copy);
    return VK_SUCCESS;
}

VkResult vkpool_track_copy_target(const vkpool_transfer *transfer, const vkpool_call *call,
                                  const vkpool_copy_target *target, uint64_t value, vkpool_copy_info *copy)
{
    if (!target->id)
        return VK_SUCCESS;
    vkpool *pool = transfer->pool;
    VkResult result;
    vkpool_lock_pool(pool);
    vkpool_node *node = vkpool_find_node(&pool->nodes, target->id);
    if (node)
        result = target_track_node(transfer, node, target, value, copy);
    else
        result = VKPOOL_REJECT(call,
                               "region.allocation (id 0x%" PRIx64
                               ") was freed during this call, by on_pressure or by another thread",
                               target->id);
    vkpool_unlock_pool(pool);
    return result;
}
