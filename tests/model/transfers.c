/* Uploads and readbacks of random regions, in one call or with `progress`, and their cancellation. */
#include "model/model.h"
#include "support/pattern.h"

/* A copy with `progress` that still returns VK_INCOMPLETE after this many calls is abandoned. */
constexpr uint32_t MAX_COPY_ATTEMPTS = 12;

typedef struct model_copy {
    model_resource *resource;
    vkpool_allocation allocation;
    use_kind use;
    command_slot slot;
    bool is_readback;

    vkpool_buffer_region buffer_region;
    vkpool_image_region image_region;
    VkDeviceSize progress;
    /* The region within resource->expected. */
    size_t offset, row_bytes, row_count, row_pitch;

    unsigned char *data; /* tightly packed */
    size_t bytes;
    vkpool_readback handle;
} model_copy;

void open_transfer(model_actor *actor, model_stream *stream)
{
    static const VkQueueFamilyProperties compute_family = {
        .queueFlags = VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT, .minImageTransferGranularity = {1, 1, 1}};
    stream->max_staging_bytes = 32 * KIB << choose_below(actor, 5);
    vkpool_transfer_desc desc = {.max_staging_bytes = stream->max_staging_bytes,
                                 .own_clock = stream->kind == STREAM_OWN_CLOCK,
                                 .name = "transfer",
                                 .timeline = stream->timeline};
    if (model.queue_family == SIM_FAMILY_COMPUTE)
        desc.queue_family = &compute_family;
    RETRY(vkpool_create_transfer(fixture.pool, &desc, &stream->transfer));
}

static void discard_readback(model_readback *readback)
{
    free(readback->data);
    free(readback->expected);
    *readback = (model_readback){};
}

static void poll_readbacks(model_stream *stream)
{
    for (uint32_t i = 0; i < MAX_READBACKS; i++) {
        model_readback *readback = &stream->readbacks[i];
        if (!readback->data)
            continue;
        bool is_due = is_known_complete(stream, readback->value);
        VkResult result = vkpool_poll_readback(stream->transfer, readback->handle);
        if (result == VK_NOT_READY) {
            REQUIRE(!is_due);
        } else if (check_result(result, "vkpool_poll_readback")) {
            REQUIRE(has_completed(stream, readback->value));
            require_equal_bytes(readback->data, readback->expected, readback->bytes, "a readback");
            count_event(EVENT_READBACK);
            discard_readback(readback);
        }
    }
}

void close_transfer(model_stream *stream)
{
    poll_readbacks(stream);
    vkpool_destroy_transfer(stream->transfer);
    stream->transfer = nullptr;
    for (uint32_t i = 0; i < MAX_READBACKS; i++)
        discard_readback(&stream->readbacks[i]);
}

void run_recreate_transfer(model_actor *actor)
{
    model_stream *stream = choose_command_slot(actor).stream;
    if (stream->is_in_transfer_call)
        return;
    log_step("stream %" PRIu32 " recreates its transfer", stream->index);
    close_transfer(stream);
    open_transfer(actor, stream);
}

void begin_transfer_call(command_slot slot)
{
    slot.stream->is_in_transfer_call = true;
    slot.stream->transfer_command_index = slot.index;
}

void end_transfer_call(command_slot slot)
{
    slot.stream->is_in_transfer_call = false;
}

static void choose_buffer_region(model_actor *actor, model_copy *copy)
{
    const model_resource *resource = copy->resource;
    copy->row_bytes = resource->bytes;
    if (choose_one_in(actor, 2)) {
        copy->offset = choose_below(actor, resource->bytes);
        copy->row_bytes = 1 + choose_below(actor, resource->bytes - copy->offset);
    }
    copy->buffer_region.offset = copy->offset;
    if (resource->kind == RESOURCE_BOUND_BUFFER) {
        copy->buffer_region.buffer = resource->location.buffer;
        copy->buffer_region.buffer_info = &resource->buffer_info;
    } else {
        copy->buffer_region.allocation = &copy->allocation;
    }
}

/* Selects either a mip level and all smaller ones, or a rectangle of one layer of a level. */
static void choose_image_region(model_actor *actor, model_copy *copy)
{
    const model_resource *resource = copy->resource;
    vkpool_image_region *region = &copy->image_region;
    region->allocation = &copy->allocation;
    region->level = choose_below(actor, resource->location.level_count);
    uint32_t width = resource->extent.width;
    uint32_t height = resource->extent.height;
    for (uint32_t level = 0; level < region->level; level++, width /= 2, height /= 2)
        copy->offset += (size_t)width * height * resource->texel_bytes * resource->location.layer_count;
    if (choose_one_in(actor, 2)) {
        region->level_count = VK_REMAINING_MIP_LEVELS;
        region->layer_count = VK_REMAINING_ARRAY_LAYERS;
        copy->row_bytes = resource->bytes - copy->offset;
        return;
    }
    uint32_t x = choose_below(actor, width);
    uint32_t y = choose_below(actor, height);
    region->layer = choose_below(actor, resource->location.layer_count);
    region->offset = (VkOffset3D){(int32_t)x, (int32_t)y, 0};
    region->extent.width = 1 + choose_below(actor, width - x);
    region->extent.height = 1 + choose_below(actor, height - y);
    copy->offset += (((size_t)region->layer * height + y) * width + x) * resource->texel_bytes;
    copy->row_bytes = (size_t)region->extent.width * resource->texel_bytes;
    copy->row_count = region->extent.height;
    copy->row_pitch = (size_t)width * resource->texel_bytes;
}

/* Selects the resource, the command buffer and the region. Returns false if no copy is possible. */
static bool prepare_copy(model_actor *actor, model_copy *copy)
{
    model_resource *resource = choose_resource(actor);
    if (!resource || resource->kind == RESOURCE_MEMORY)
        return false;
    copy->resource = resource;
    copy->allocation = resource->allocation;
    copy->slot = choose_command_slot(actor);
    copy->use = resource->kind == RESOURCE_BOUND_BUFFER ? USE_APPLICATION : USE_TRANSFER;
    if (copy->use == USE_TRANSFER)
        copy->slot.stream = &actor->streams[choose_below(actor, STREAM_COUNT)];
    if (copy->slot.stream->is_in_transfer_call)
        return false;

    copy->row_count = 1;
    if (resource->kind == RESOURCE_IMAGE)
        choose_image_region(actor, copy);
    else
        choose_buffer_region(actor, copy);
    copy->bytes = copy->row_bytes * copy->row_count;
    if (copy->bytes > copy->slot.stream->max_staging_bytes / 2 || choose_one_in(actor, 8)) {
        if (actor->is_in_pressure_callback) /* it could not wait between the calls */
            return false;
        copy->buffer_region.progress = &copy->progress;
        copy->image_region.progress = &copy->progress;
    }
    return order_after_uses(actor, &resource->uses, copy->use, &copy->slot);
}

static VkResult call_transfer(model_copy *copy)
{
    vkpool_transfer *transfer = copy->slot.stream->transfer;
    VkCommandBuffer commands = get_commands(copy->slot);
    bool is_image = copy->resource->kind == RESOURCE_IMAGE;
    if (copy->is_readback && is_image)
        return vkpool_read_back_image(transfer, commands, &copy->image_region, copy->data, copy->bytes,
                                      &copy->handle);
    if (copy->is_readback)
        return vkpool_read_back_buffer(transfer, commands, &copy->buffer_region, copy->data, copy->bytes,
                                       &copy->handle);
    if (is_image)
        return vkpool_upload_image(transfer, commands, &copy->image_region, copy->data, copy->bytes);
    return vkpool_upload_buffer(transfer, commands, &copy->buffer_region, copy->data, copy->bytes);
}

/* Makes one call. It may be rejected only if on_pressure frees the resource. */
static VkResult attempt_copy(model_copy *copy)
{
    const vkpool_allocation *outer_target = rejectable_target;
    rejectable_target = &copy->resource->allocation;
    VkDeviceSize old_progress = copy->progress;
    begin_transfer_call(copy->slot);
    VkResult result = call_transfer(copy);
    end_transfer_call(copy->slot);
    log_step("%s %s in %" PRIu32 ".%" PRIu32 ": %zu bytes at %zu, progress %" PRIu64 ", result %d",
             copy->is_readback ? "read back" : "upload", copy->resource->name, copy->slot.stream->index,
             copy->slot.index, copy->bytes, copy->offset, copy->progress, result);
    if (result != VK_INCOMPLETE)
        check_result(result, "call_transfer");
    rejectable_target = outer_target;
    if (result == VK_SUCCESS || copy->progress != old_progress)
        record_use(&copy->resource->uses, copy->use, copy->slot);
    return result;
}

/* Returns whether the whole region was recorded. Otherwise copy->progress bytes were. */
static bool perform_copy(model_actor *actor, model_copy *copy)
{
    model_resource *resource = copy->resource;
    model_stream *stream = copy->slot.stream;
    resource->is_in_call = true;
    VkResult result = attempt_copy(copy);
    for (uint32_t i = 1; i < MAX_COPY_ATTEMPTS; i++) {
        if (result != VK_INCOMPLETE || !copy->buffer_region.progress || !resource->allocation.id)
            break;
        wait_for_stream(actor, stream, stream->value);
        submit_stream(actor, stream);
        if (choose_one_in(actor, 2))
            run_defragment(actor);
        result = attempt_copy(copy);
    }
    resource->is_in_call = false;
    return result == VK_SUCCESS;
}

void run_upload(model_actor *actor)
{
    model_copy copy = {};
    if (!prepare_copy(actor, &copy))
        return;
    model_resource *resource = copy.resource;
    copy.data = create_pattern(copy.bytes, next_random(&actor->rng));
    bool is_complete = perform_copy(actor, &copy);
    if (resource->allocation.id && is_complete) {
        for (size_t row = 0; row < copy.row_count; row++)
            memcpy(resource->expected + copy.offset + row * copy.row_pitch, copy.data + row * copy.row_bytes,
                   copy.row_bytes);
        count_event(EVENT_UPLOAD);
    } else if (resource->allocation.id && copy.progress) {
        release_resource(actor, resource); /* a cancelled load */
    }
    free(copy.data);
}

/* The destination must keep the bytes that it has now. */
static void cancel_readback(const model_stream *stream, model_readback *readback)
{
    REQUIRE(vkpool_cancel_readback(stream->transfer, readback->data) == VK_SUCCESS);
    fill_pattern(readback->data, readback->bytes, readback->value);
    memcpy(readback->expected, readback->data, readback->bytes);
    count_event(EVENT_CANCELLED_READBACK);
}

void run_read_back(model_actor *actor)
{
    model_copy copy = {.is_readback = true};
    if (!prepare_copy(actor, &copy))
        return;
    model_stream *stream = copy.slot.stream;
    model_readback *readback = &stream->readbacks[choose_below(actor, MAX_READBACKS)];
    if (readback->data)
        return;
    copy.data = create_pattern(copy.bytes, 0);
    unsigned char *expected = create_pattern(copy.bytes, 0);
    for (size_t row = 0; row < copy.row_count; row++)
        memcpy(expected + row * copy.row_bytes, copy.resource->expected + copy.offset + row * copy.row_pitch,
               copy.row_bytes);
    bool is_complete = perform_copy(actor, &copy);
    *readback = (model_readback){copy.data, expected, copy.bytes, copy.handle, stream->value};
    if (is_complete)
        return;
    if (copy.progress)
        cancel_readback(stream, readback);
    discard_readback(readback);
}

void run_poll_readbacks(model_actor *actor)
{
    model_stream *stream = &actor->streams[choose_below(actor, STREAM_COUNT)];
    if (!stream->is_in_transfer_call)
        poll_readbacks(stream);
}

void run_cancel_readback(model_actor *actor)
{
    model_stream *stream = &actor->streams[choose_below(actor, STREAM_COUNT)];
    model_readback *readback = &stream->readbacks[choose_below(actor, MAX_READBACKS)];
    if (readback->data && !stream->is_in_transfer_call)
        cancel_readback(stream, readback);
}
