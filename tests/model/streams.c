/* Submits and executes command buffers, advances timelines, and orders the uses of a resource. */
#include "model/model.h"

bool has_completed(const model_stream *stream, uint64_t value)
{
    return value <= stream->reported_value ||
           value <= sim_get_semaphore_value(fixture.sim, stream->semaphore);
}

bool is_known_complete(const model_stream *stream, uint64_t value)
{
    return stream->kind == STREAM_SEMAPHORE ? has_completed(stream, value) : value <= stream->reported_value;
}

static void advance_timeline(model_actor *actor, model_stream *stream)
{
    stream->value += choose_one_in(actor, 8) ? 1 + choose_below(actor, 50) : 1;
    if (!choose_one_in(actor, 4))
        stream->reported_value = sim_get_semaphore_value(fixture.sim, stream->semaphore);
    log_step("stream %" PRIu32 " advances to %" PRIu64 ", completed %" PRIu64, stream->index, stream->value,
             stream->reported_value);
    uint64_t completed_value = stream->kind == STREAM_SEMAPHORE ? 0 : stream->reported_value;
    VkResult result;
    if (stream->kind == STREAM_OWN_CLOCK)
        result = vkpool_transfer_begin_frame(stream->transfer, stream->value, completed_value);
    else if (stream->kind == STREAM_FRAMES && choose_one_in(actor, 2))
        result = vkpool_begin_frame(fixture.pool, stream->value, completed_value);
    else
        result = vkpool_advance_timeline(fixture.pool, stream->timeline, stream->value, completed_value);
    REQUIRE(result == VK_SUCCESS);
}

/* Submits one command buffer, and begins its replacement. */
static void submit_commands(const model_actor *actor, command_slot slot, bool signals)
{
    model_stream *stream = slot.stream;
    sim_submit_desc desc = {.queue_index = stream->queue_index};
    for (uint32_t i = 0; i < STREAM_COUNT; i++)
        if (stream->waits[i])
            desc.waits[i] = (sim_semaphore_value){actor->streams[i].semaphore, stream->waits[i]};
    if (signals)
        desc.signals[0] = (sim_semaphore_value){stream->semaphore, stream->value};
    log_step("stream %" PRIu32 " submits command buffer %" PRIu32, stream->index, slot.index);
    sim_submit_to_queue(get_commands(slot), desc);
    stream->commands[slot.index] = sim_begin_family_commands(fixture.sim, model.queue_family);
}

static void submit_current_value(model_actor *actor, model_stream *stream)
{
    flush_rings(actor);
    uint32_t first = stream->is_order_fixed ? stream->first_command_index : choose_below(actor, 2);
    submit_commands(actor, (command_slot){stream, first}, false);
    submit_commands(actor, (command_slot){stream, 1 - first}, true);
    stream->submitted_value = stream->value;
    stream->is_order_fixed = false;
}

void submit_stream(model_actor *actor, model_stream *stream)
{
    if (!stream->is_in_transfer_call) {
        submit_current_value(actor, stream);
        advance_timeline(actor, stream);
        return;
    }
    /* on_pressure cannot submit the command buffer that the interrupted call records into. That one is
     * carried over to the next value, and precedes the rest of that value's work. */
    if (stream->kind == STREAM_OWN_CLOCK || stream->is_order_fixed)
        return;
    flush_rings(actor);
    submit_commands(actor, (command_slot){stream, 1 - stream->transfer_command_index}, false);
    stream->is_order_fixed = true;
    stream->first_command_index = stream->transfer_command_index;
    advance_timeline(actor, stream);
}

void wait_for_stream(model_actor *actor, model_stream *stream, uint64_t value)
{
    if (value > stream->submitted_value)
        submit_stream(actor, stream);
    log_step("waiting for value %" PRIu64 " of stream %" PRIu32, value, stream->index);
    REQUIRE(sim_wait_semaphore(fixture.sim, stream->semaphore, value));
}

void open_stream(model_actor *actor, model_stream *stream)
{
    log_step("stream %" PRIu32 " opens with kind %d", stream->index, stream->kind);
    stream->timeline = (vkpool_timeline){};
    if (stream->kind == STREAM_SEMAPHORE || stream->kind == STREAM_REPORTED) {
        vkpool_timeline_desc desc = {.name = "stream"};
        if (stream->kind == STREAM_SEMAPHORE)
            desc.semaphore = stream->semaphore;
        RETRY(vkpool_create_timeline(fixture.pool, &desc, &stream->timeline));
    }
    stream->queue_index = choose_below(actor, SIM_QUEUES_PER_FAMILY);
    for (uint32_t i = 0; i < COMMAND_BUFFER_COUNT; i++)
        stream->commands[i] = sim_begin_family_commands(fixture.sim, model.queue_family);
    open_transfer(actor, stream);
    if (stream->kind != STREAM_OWN_CLOCK)
        open_ring(actor, stream);
    advance_timeline(actor, stream);
}

void close_stream(model_actor *actor, model_stream *stream)
{
    flush_rings(actor);
    vkpool_destroy_ring(stream->ring);
    stream->ring = nullptr;
    submit_current_value(actor, stream);
    REQUIRE(sim_wait_semaphore(fixture.sim, stream->semaphore, stream->value));
    close_transfer(stream);
    for (uint32_t i = 0; i < COMMAND_BUFFER_COUNT; i++)
        sim_discard_commands(stream->commands[i]);
    stream->reported_value = stream->value;
    if (stream->kind == STREAM_FRAMES)
        REQUIRE(vkpool_begin_frame(fixture.pool, ++stream->value, stream->reported_value) == VK_SUCCESS);
    else
        REQUIRE(vkpool_destroy_timeline(fixture.pool, stream->timeline) == VK_SUCCESS);
}

command_slot choose_command_slot(model_actor *actor)
{
    model_stream *stream = &actor->streams[choose_below(actor, STREAM_COUNT)];
    if (stream->kind == STREAM_OWN_CLOCK)
        stream = &actor->streams[0];
    return (command_slot){stream, choose_below(actor, COMMAND_BUFFER_COUNT)};
}

VkCommandBuffer get_commands(command_slot slot)
{
    return slot.stream->commands[slot.index];
}

bool order_after_uses(model_actor *actor, const use_table *uses, use_kind kind, command_slot *slot)
{
    bool is_index_fixed = false;
    for (use_kind earlier_kind = 0; earlier_kind < USE_KIND_COUNT; earlier_kind++) {
        if (earlier_kind == USE_MOVE && kind == USE_TRANSFER)
            continue;
        for (uint32_t i = 0; i < STREAM_COUNT; i++) {
            resource_use use = uses->latest[earlier_kind][i];
            const model_stream *stream = &actor->streams[i];
            if (use.value <= stream->submitted_value) {
                if (stream != slot->stream && use.value > slot->stream->waits[i])
                    slot->stream->waits[i] = use.value;
                continue;
            }
            if (stream != slot->stream || (is_index_fixed && slot->index != use.command_index))
                return false;
            slot->index = use.command_index;
            is_index_fixed = true;
        }
    }
    return true;
}

void record_use(use_table *uses, use_kind kind, command_slot slot)
{
    uses->latest[kind][slot.stream->index] = (resource_use){slot.stream->value, slot.index};
}

bool has_unfinished_use(const model_actor *actor, const use_table *uses, use_kind kind)
{
    for (uint32_t i = 0; i < STREAM_COUNT; i++)
        if (!has_completed(&actor->streams[i], uses->latest[kind][i].value))
            return true;
    return false;
}

void run_submit(model_actor *actor)
{
    submit_stream(actor, &actor->streams[choose_below(actor, STREAM_COUNT)]);
}

void run_execute(model_actor *actor)
{
    uint64_t order = next_random(&actor->rng);
    for (uint32_t count = 1 + choose_below(actor, 3); count; count--)
        sim_step_random_queue(fixture.sim, &order);
}

void run_wait(model_actor *actor)
{
    model_stream *stream = &actor->streams[choose_below(actor, STREAM_COUNT)];
    wait_for_stream(actor, stream, stream->submitted_value);
    submit_stream(actor, stream);
}

void run_reopen_stream(model_actor *actor)
{
    model_stream *stream = &actor->streams[choose_below(actor, STREAM_COUNT)];
    close_stream(actor, stream);
    open_stream(actor, stream);
}
