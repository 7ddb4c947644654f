/* The application's own accesses to contents: simulated shaders, and the CPU through a mapping. */
#include "model/model.h"
#include "support/pattern.h"

#include <vkpool/mapping.h>

#include <stdio.h>

typedef struct device_access {
    device_location location;
    bool is_write;
    char subject[48];
    size_t bytes;
    unsigned char data[];
} device_access;

static void access_range(const device_access *access, size_t data_offset, void *device_bytes, size_t bytes)
{
    REQUIRE(bytes <= access->bytes - data_offset);
    if (!access->is_write) {
        require_equal_bytes(device_bytes, access->data + data_offset, bytes, access->subject);
        return;
    }
    REQUIRE(device_bytes);
    memcpy(device_bytes, access->data + data_offset, bytes);
}

static void access_image(const device_access *access)
{
    const device_location *location = &access->location;
    size_t data_offset = 0;
    for (uint32_t i = 0; i < location->level_count * location->layer_count; i++) {
        VkImageSubresource subresource = {0, i / location->layer_count, i % location->layer_count};
        VkDeviceSize size = 0;
        void *device_bytes = sim_get_image_bytes(fixture.sim, location->image, subresource, &size);
        access_range(access, data_offset, device_bytes, (size_t)size);
        data_offset += (size_t)size;
    }
    REQUIRE(data_offset == access->bytes);
}

/* Runs when the command executes, on any thread. */
static void execute_access(void *user)
{
    device_access *access = user;
    const device_location *location = &access->location;
    if (location->image)
        access_image(access);
    else if (location->buffer)
        access_range(access, 0,
                     sim_get_buffer_bytes(fixture.sim, location->buffer, location->offset, access->bytes),
                     access->bytes);
    else
        access_range(access, 0,
                     sim_get_memory_bytes(fixture.sim, location->memory, location->offset, access->bytes),
                     access->bytes);
    if (!access->is_write)
        count_event(EVENT_DEVICE_CHECK);
    free(access);
}

/* A null `subject` records a write. */
void record_check(VkCommandBuffer commands, device_location location, const void *data, size_t bytes,
                  const char *subject)
{
    device_access *access = malloc(sizeof *access + bytes);
    REQUIRE(access);
    *access = (device_access){.location = location, .is_write = !subject, .bytes = bytes};
    snprintf(access->subject, sizeof access->subject, "%s on the device", subject ? subject : "");
    memcpy(access->data, data, bytes);
    if (location.image)
        sim_cmd_use_image(commands, location.image, RESTING_LAYOUT);
    else if (location.buffer)
        sim_cmd_use_buffer_range(commands, location.buffer, location.offset, bytes, SIM_USE_BYTES);
    sim_cmd_call(commands, execute_access, access);
}

void record_write(VkCommandBuffer commands, device_location location, const void *data, size_t bytes)
{
    record_check(commands, location, data, bytes, nullptr);
}

void check_on_device(model_actor *actor, model_resource *resource, command_slot slot)
{
    if (resource->is_transfer_only || !order_after_uses(actor, &resource->uses, USE_APPLICATION, &slot))
        return;
    log_step("check %s in %" PRIu32 ".%" PRIu32, resource->name, slot.stream->index, slot.index);
    record_check(get_commands(slot), resource->location, resource->expected, resource->bytes, resource->name);
    record_use(&resource->uses, USE_APPLICATION, slot);
}

void run_device_check(model_actor *actor)
{
    model_resource *resource = choose_resource(actor);
    if (resource)
        check_on_device(actor, resource, choose_command_slot(actor));
}

void run_device_write(model_actor *actor)
{
    model_resource *resource = choose_resource(actor);
    command_slot slot = choose_command_slot(actor);
    if (!resource || resource->is_transfer_only ||
        !order_after_uses(actor, &resource->uses, USE_APPLICATION, &slot))
        return;
    check_on_device(actor, resource, slot);
    log_step("write %s", resource->name);
    fill_pattern(resource->expected, resource->bytes, next_random(&actor->rng));
    record_write(get_commands(slot), resource->location, resource->expected, resource->bytes);
}

/* These two return false, and write nothing, if the resource cannot be mapped or read. */
static bool access_by_copy(const model_resource *resource, size_t offset, const void *data, size_t bytes)
{
    unsigned char *actual = create_pattern(resource->bytes, 0);
    bool has_read = SUCCEEDS(vkpool_read(fixture.pool, &resource->allocation, 0, actual, resource->bytes));
    if (has_read) {
        require_equal_bytes(actual, resource->expected, resource->bytes, resource->name);
        RETRY(vkpool_write(fixture.pool, &resource->allocation, offset, data, bytes));
    }
    free(actual);
    return has_read;
}

static bool access_by_pointer(model_actor *actor, const model_resource *resource, size_t offset,
                              const void *data, size_t bytes)
{
    const vkpool_allocation *allocation = &resource->allocation;
    void *mapped;
    if (!SUCCEEDS(vkpool_map(fixture.pool, allocation, &mapped)))
        return false;
    REQUIRE(!allocation->mapped || mapped == allocation->mapped);
    bool uses_batch = choose_one_in(actor, 2);
    vkpool_mapped_range whole = {allocation, 0, VK_WHOLE_SIZE};
    RETRY(uses_batch ? vkpool_invalidate_many(fixture.pool, &whole, 1)
                     : vkpool_invalidate(fixture.pool, allocation, 0, VK_WHOLE_SIZE));
    require_equal_bytes(mapped, resource->expected, resource->bytes, resource->name);
    memcpy((char *)mapped + offset, data, bytes);
    vkpool_mapped_range written = {allocation, offset, bytes};
    RETRY(uses_batch ? vkpool_flush_many(fixture.pool, &written, 1)
                     : vkpool_flush(fixture.pool, allocation, offset, bytes));
    REQUIRE(vkpool_unmap(fixture.pool, allocation) == VK_SUCCESS);
    return true;
}

/* Reads a resource that the device has finished with, and overwrites part of it. */
void run_host_access(model_actor *actor)
{
    model_resource *resource = choose_resource(actor);
    if (!resource || resource->kind == RESOURCE_IMAGE || resource->is_transfer_only)
        return;
    if (!resource->allocation.mapped &&
        !(resource->arena && resource->arena->flags & VKPOOL_ARENA_MAP_ON_DEMAND))
        return;
    for (use_kind kind = 0; kind < USE_KIND_COUNT; kind++)
        if (has_unfinished_use(actor, &resource->uses, kind))
            return;
    log_step("host access to %s", resource->name);
    size_t offset = choose_below(actor, resource->bytes);
    size_t bytes = 1 + choose_below(actor, resource->bytes - offset);
    unsigned char *data = create_pattern(bytes, next_random(&actor->rng));
    if (choose_one_in(actor, 2) ? access_by_copy(resource, offset, data, bytes)
                                : access_by_pointer(actor, resource, offset, data, bytes)) {
        memcpy(resource->expected + offset, data, bytes);
        count_event(EVENT_HOST_CHECK);
    }
    free(data);
}
