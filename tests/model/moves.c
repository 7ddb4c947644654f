/* Defragmentation: moves that vkpool records, their rollback, and moves that the application carries out. */
#include "model/model.h"
#include "support/resource_helpers.h"

#include <vkpool/defrag.h>

constexpr uint32_t MAX_MOVES = 16;

typedef struct defrag_call {
    model_actor *actor;
    command_slot slot;
    uint32_t pinned_residue; /* the resources whose index modulo 16 equals it are pinned */
    vkpool_move moves[MAX_MOVES];
    vkpool_alloc_desc space_request;
    vkpool_defrag_desc desc;
} defrag_call;

typedef struct memory_copy {
    vkpool_allocation from, to;
} memory_copy;

/* Pins the resources of other actors, and those whose application commands may execute after the move. */
static VkBool32 may_move_resource(void *user, void *user_data)
{
    if (!user_data) /* is_transfer_only */
        return VK_TRUE;
    const defrag_call *call = user;
    const model_actor *actor = call->actor;
    size_t index = ((uintptr_t)user_data - (uintptr_t)actor->resources) / sizeof(model_resource);
    if (index >= RESOURCE_COUNT || index % 16 == call->pinned_residue)
        return VK_FALSE;
    const model_resource *resource = user_data;
    for (uint32_t i = 0; i < STREAM_COUNT; i++) {
        const model_stream *stream = &actor->streams[i];
        resource_use use = resource->uses.latest[USE_APPLICATION][i];
        bool is_ordered = stream == call->slot.stream &&
                          (use.value <= stream->submitted_value || use.command_index == call->slot.index);
        if (!is_ordered && !has_completed(stream, use.value))
            return VK_FALSE;
    }
    return VK_TRUE;
}

static void prepare_defrag_call(model_actor *actor, defrag_call *call)
{
    *call = (defrag_call){.actor = actor, .slot = choose_command_slot(actor)};
    call->pinned_residue = choose_below(actor, 64);
    call->desc = (vkpool_defrag_desc){.moves = call->moves,
                                      .max_moves = 1 + choose_below(actor, MAX_MOVES),
                                      .queue_family = model.queue_family,
                                      .may_move = may_move_resource,
                                      .user = call,
                                      .timeline = call->slot.stream->timeline};
    if (choose_one_in(actor, 8))
        call->desc.max_bytes = random_size(&actor->rng, 12, 18);
    if (choose_one_in(actor, 10)) {
        call->desc.arena = actor->arenas[choose_below(actor, ARENA_COUNT)].handle;
    } else if (choose_one_in(actor, 2)) {
        call->space_request = make_alloc_desc(random_size(&actor->rng, 15, 18), VKPOOL_ACCESS_GPU);
        call->desc.room_for = &call->space_request;
    }
}

static void apply_move(const defrag_call *call, const vkpool_move *move)
{
    model_resource *resource = move->user_data;
    if (!resource)
        return;
    log_step("move %s in %" PRIu32 ".%" PRIu32, resource->name, call->slot.stream->index, call->slot.index);
    REQUIRE(move->from.id == resource->allocation.id && move->to.id == move->from.id);
    REQUIRE(move->from.memory == resource->allocation.memory &&
            move->from.offset == resource->allocation.offset);
    REQUIRE(move->old_buffer == resource->location.buffer && move->old_image == resource->location.image);
    set_location(resource, move->to, move->buffer, move->image);
}

/* Records moves into `commands`, applies them, and returns their count. */
static uint32_t defragment_into(defrag_call *call, VkCommandBuffer commands)
{
    vkpool_defrag_result result;
    if (!SUCCEEDS(vkpool_defragment(fixture.pool, commands, &call->desc, &result)))
        return 0;
    REQUIRE(result.move_count <= call->desc.max_moves);
    REQUIRE(!call->desc.max_bytes || result.moved_bytes <= call->desc.max_bytes);
    for (uint32_t i = 0; i < result.move_count; i++) {
        REQUIRE(may_move_resource(call, call->moves[i].user_data));
        apply_move(call, &call->moves[i]);
    }
    return result.move_count;
}

void run_defragment(model_actor *actor)
{
    defrag_call call;
    prepare_defrag_call(actor, &call);
    uint32_t move_count = defragment_into(&call, get_commands(call.slot));
    for (uint32_t i = 0; i < move_count; i++) {
        model_resource *resource = call.moves[i].user_data;
        if (resource)
            record_use(&resource->uses, USE_MOVE, call.slot);
        count_event(resource ? EVENT_MOVE : EVENT_UNCOORDINATED_MOVE);
    }
}

/* Defragments into a command buffer that is then discarded. */
void run_roll_back(model_actor *actor)
{
    defrag_call call;
    prepare_defrag_call(actor, &call);
    VkCommandBuffer commands = sim_begin_family_commands(fixture.sim, model.queue_family);
    uint32_t move_count = defragment_into(&call, commands);
    sim_discard_commands(commands);
    bool frees_first = move_count && call.moves[0].user_data && choose_one_in(actor, 3);
    if (frees_first)
        release_resource(actor, call.moves[0].user_data);
    log_step("roll back %" PRIu32 " moves", move_count);
    REQUIRE(vkpool_roll_back_moves(fixture.pool, call.moves, move_count) == VK_SUCCESS);
    if (frees_first)
        REQUIRE(!call.moves[0].to.id && !call.moves[0].user_data);
    for (uint32_t i = frees_first; i < move_count; i++) {
        apply_move(&call, &call.moves[i]);
        count_event(EVENT_ROLLED_BACK_MOVE);
    }
}

static void execute_memory_copy(void *user)
{
    memory_copy *copy = user;
    const void *from = sim_get_memory_bytes(fixture.sim, copy->from.memory, copy->from.offset, copy->to.size);
    void *to = sim_get_memory_bytes(fixture.sim, copy->to.memory, copy->to.offset, copy->to.size);
    REQUIRE(from && to);
    memcpy(to, from, (size_t)copy->to.size);
    free(copy);
}

/* Records the copy. It then commits the move, cancels it, or frees the allocation first. */
static void finish_planned_move(const defrag_call *call, const vkpool_move *move)
{
    model_resource *resource = move->user_data;
    memory_copy *copy = malloc(sizeof *copy);
    REQUIRE(copy);
    *copy = (memory_copy){move->from, move->to};
    sim_cmd_call(get_commands(call->slot), execute_memory_copy, copy);
    record_use(&resource->uses, USE_APPLICATION, call->slot);
    if (choose_one_in(call->actor, 8)) {
        release_resource(call->actor, resource);
        REQUIRE(vkpool_commit_move(fixture.pool, move) == VK_INCOMPLETE);
    } else if (choose_one_in(call->actor, 8)) {
        REQUIRE(vkpool_cancel_move(fixture.pool, move) == VK_SUCCESS);
    } else {
        REQUIRE(vkpool_commit_move(fixture.pool, move) == VK_SUCCESS);
        apply_move(call, move);
        count_event(EVENT_PLANNED_MOVE);
    }
}

void run_plan_moves(model_actor *actor)
{
    defrag_call call;
    prepare_defrag_call(actor, &call);
    vkpool_defrag_result result;
    if (!SUCCEEDS(vkpool_plan_moves(fixture.pool, &call.desc, &result)))
        return;
    for (uint32_t i = 0; i < result.move_count; i++)
        finish_planned_move(&call, &call.moves[i]);
}
