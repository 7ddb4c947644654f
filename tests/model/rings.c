/* Writes ring slices, which the device checks when their timeline value executes. */
#include "model/model.h"
#include "support/pattern.h"

/* vkpool_flush_rings must not overlap an allocation from a non-coherent ring, so only one thread has any. */
static bool may_use_manual_flush(const model_actor *actor)
{
    return !model.is_threaded || actor->index == 0;
}

void flush_rings(const model_actor *actor)
{
    if (may_use_manual_flush(actor))
        RETRY(vkpool_flush_rings(fixture.pool));
}

void open_ring(model_actor *actor, model_stream *stream)
{
    vkpool_alloc_options options = {};
    if (may_use_manual_flush(actor) && choose_one_in(actor, 2)) {
        options.flags = VKPOOL_ALLOC_MANUAL_FLUSH;
        options.preferred_flags = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    }
    stream->descriptor_range = choose_one_in(actor, 2) ? 4 * KIB : 0;
    vkpool_ring_desc desc = {.usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT,
                             .min_bytes = 4 * KIB << choose_below(actor, 5),
                             .name = "ring",
                             .options = &options,
                             .timeline = stream->timeline,
                             .descriptor_range = stream->descriptor_range};
    RETRY(vkpool_create_ring(fixture.pool, &desc, &stream->ring));
}

void run_recreate_ring(model_actor *actor)
{
    model_stream *stream = choose_command_slot(actor).stream;
    if (stream->is_in_ring_call)
        return;
    flush_rings(actor);
    vkpool_destroy_ring(stream->ring);
    open_ring(actor, stream);
}

static void write_ring_slice(model_actor *actor, command_slot slot)
{
    model_stream *stream = slot.stream;
    size_t bytes = (size_t)random_size(&actor->rng, 2, 15);
    VkDeviceSize stride = UINT64_C(20) * choose_below(actor, 3);
    vkpool_ring_slice slice;
    stream->is_in_ring_call = true;
    bool has_slice = SUCCEEDS(vkpool_ring_alloc(stream->ring, bytes, stride, &slice));
    stream->is_in_ring_call = false;
    if (!has_slice)
        return;
    log_step("stream %" PRIu32 " has a ring slice of %zu bytes at %" PRIu64 " of buffer %" PRIu64,
             stream->index, bytes, slice.offset, slice.buffer_id);
    REQUIRE(!stride || slice.offset % stride == 0);
    fill_pattern(slice.mapped, bytes, next_random(&actor->rng));
    sim_cmd_use_buffer_range(get_commands(slot), slice.buffer, slice.offset,
                             stream->descriptor_range ? stream->descriptor_range : 4,
                             SIM_USE_UNIFORM_DESCRIPTOR);
    record_check(get_commands(slot), (device_location){.buffer = slice.buffer, .offset = slice.offset},
                 slice.mapped, bytes, "a ring slice");
    count_event(EVENT_RING_SLICE);
}

void run_ring_slices(model_actor *actor)
{
    command_slot slot = choose_command_slot(actor);
    for (uint32_t count = 1 + choose_below(actor, 4); count && !slot.stream->is_in_ring_call; count--)
        write_ring_slice(actor, slot);
}
