/* Creates resources of every kind with random options, and gives them their first contents. */
#include "model/model.h"
#include "support/pattern.h"
#include "support/resource_helpers.h"

#include <vkpool/bind.h>
#include <vkpool/sparse.h>

#include <stdio.h>

constexpr uint32_t MAX_BATCH_COUNT = 4;
constexpr VkDeviceSize SPARSE_PAGE_BYTES = 64 * KIB;

/* The arguments of one creation. */
typedef struct creation {
    model_resource *resource;
    vkpool_access access;
    vkpool_alloc_options options;
    command_slot slot;
    bool has_data; /* it uses a *_with_data function of the slot's transfer */
} creation;

model_resource *choose_resource(model_actor *actor)
{
    uint32_t start = choose_below(actor, RESOURCE_COUNT);
    for (uint32_t i = 0; i < RESOURCE_COUNT; i++) {
        model_resource *resource = &actor->resources[(start + i) % RESOURCE_COUNT];
        if (resource->allocation.id && !resource->is_in_call)
            return resource;
    }
    return nullptr;
}

/* Returns an unused element with is_in_call set, or null. */
static model_resource *reserve_resource(model_actor *actor, resource_kind kind)
{
    for (uint32_t i = 0; i < RESOURCE_COUNT; i++) {
        model_resource *resource = &actor->resources[i];
        if (resource->allocation.id || resource->is_in_call)
            continue;
        *resource = (model_resource){.kind = kind, .is_in_call = true};
        snprintf(resource->name, sizeof resource->name, "<%" PRIu32 ".%" PRIu32 ".%" PRIu32 ">", actor->index,
                 i, (uint32_t)actor->step);
        return resource;
    }
    return nullptr;
}

void unregister_resource(model_resource *resource)
{
    sim_unregister_range(fixture.sim, resource->registration);
    resource->registration = 0;
}

void set_location(model_resource *resource, vkpool_allocation allocation, VkBuffer buffer, VkImage image)
{
    unregister_resource(resource);
    resource->allocation = allocation;
    device_location *location = &resource->location;
    location->image = image;
    location->buffer = buffer;
    location->memory = allocation.memory;
    if (resource->is_transfer_only)
        return;
    if (resource->kind == RESOURCE_SLICE) {
        location->offset = allocation.offset;
        resource->registration = sim_register_slice(fixture.sim, buffer, allocation.offset, allocation.size);
    } else if (resource->kind == RESOURCE_MEMORY) {
        location->offset = allocation.offset;
        resource->registration = sim_register_range(fixture.sim, allocation.memory, allocation.offset,
                                                    allocation.size, resource->range_kind);
    }
}

static void choose_options(model_actor *actor, creation *request)
{
    model_resource *resource = request->resource;
    vkpool_alloc_options *options = &request->options;
    *options = (vkpool_alloc_options){.user_data = resource, .queue_family = model.queue_family};
    if (resource->kind != RESOURCE_IMAGE && choose_one_in(actor, 3))
        request->access = (vkpool_access)choose_below(actor, VKPOOL_ACCESS_GPU_MAPPABLE + 1);

    const model_arena *arena = &actor->arenas[choose_below(actor, ARENA_COUNT)];
    bool allows_arena = resource->kind == RESOURCE_BUFFER || resource->kind == RESOURCE_MEMORY;
    if (allows_arena && arena->handle.id && choose_one_in(actor, 4)) {
        resource->arena = arena;
        options->arena = arena->handle;
        request->access = arena->access;
        if (arena->flags & VKPOOL_ARENA_LINEAR) {
            options->flags = choose_one_in(actor, 4) ? VKPOOL_ALLOC_UPPER : 0;
            return;
        }
    } else if (resource->kind != RESOURCE_SLICE && choose_one_in(actor, 20)) {
        options->flags = VKPOOL_ALLOC_DEDICATED;
        return;
    }
    if (request->access == VKPOOL_ACCESS_GPU && resource->kind != RESOURCE_BOUND_BUFFER &&
        choose_below(actor, 100) >= model.fixed_percent) {
        options->flags = VKPOOL_ALLOC_MOVABLE;
        options->resting_layout = resource->kind == RESOURCE_IMAGE ? RESTING_LAYOUT : 0;
    }
    if (!options->flags && resource->kind != RESOURCE_SLICE && choose_one_in(actor, 10))
        options->priority = 0.75F;
    else if (choose_one_in(actor, 30))
        options->flags |= VKPOOL_ALLOC_NO_NEW_BLOCK;
    options->flags |= choose_one_in(actor, 2) ? VKPOOL_ALLOC_MANUAL_FLUSH : 0;
    options->flags |= choose_one_in(actor, 10) ? VKPOOL_ALLOC_WITHIN_BUDGET : 0;
    options->min_alignment = choose_one_in(actor, 4) ? UINT64_C(1) << choose_below(actor, 13) : 0;
}

static void set_expected_contents(model_actor *actor, model_resource *resource, uint64_t bytes)
{
    resource->bytes = (size_t)bytes;
    resource->expected = create_pattern(resource->bytes, next_random(&actor->rng));
}

static VkResult create_buffer_resource(const creation *request)
{
    model_resource *resource = request->resource;
    vkpool_buffer_desc desc = {resource->buffer_info, request->access, resource->name, &request->options};
    vkpool_buffer buffer;
    VkResult result = request->has_data ? vkpool_create_buffer_with_data(request->slot.stream->transfer,
                                                                         get_commands(request->slot), &desc,
                                                                         resource->expected, &buffer)
                                        : vkpool_create_buffer(fixture.pool, &desc, &buffer);
    if (result == VK_SUCCESS)
        set_location(resource, buffer.allocation, buffer.buffer, VK_NULL_HANDLE);
    return result;
}

static VkResult create_slice_resource(model_actor *actor, const creation *request)
{
    model_resource *resource = request->resource;
    vkpool_slice_desc desc = {resource->bytes, VK_BUFFER_USAGE_VERTEX_BUFFER_BIT,
                              request->access, UINT64_C(12) * choose_below(actor, 4),
                              resource->name,  &request->options};
    vkpool_slice slice;
    VkResult result = request->has_data ? vkpool_alloc_slice_with_data(request->slot.stream->transfer,
                                                                       get_commands(request->slot), &desc,
                                                                       resource->expected, &slice)
                                        : vkpool_alloc_slice(fixture.pool, &desc, &slice);
    if (result != VK_SUCCESS)
        return result;
    REQUIRE(slice.offset == slice.allocation.offset && (!desc.stride || slice.offset % desc.stride == 0));
    set_location(resource, slice.allocation, slice.buffer, VK_NULL_HANDLE);
    return result;
}

/* Sets the image's shape, and returns the size of its packed contents. */
static uint64_t choose_image_shape(model_actor *actor, model_resource *resource)
{
    device_location *location = &resource->location;
    resource->extent = (VkExtent3D){4 + choose_below(actor, 60), 4 + choose_below(actor, 60), 1};
    resource->texel_bytes = choose_one_in(actor, 3) ? 1 : 4;
    location->level_count = 1 + choose_below(actor, 3);
    location->layer_count = 1 + choose_below(actor, 2);
    uint64_t texel_count = 0;
    for (uint32_t level = 0; level < location->level_count; level++)
        texel_count += (uint64_t)(resource->extent.width >> level) * (resource->extent.height >> level);
    return texel_count * location->layer_count * resource->texel_bytes;
}

static void record_initial_transition(VkCommandBuffer commands, VkImage image)
{
    VkImageMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                    .newLayout = RESTING_LAYOUT,
                                    .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .image = image,
                                    .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0,
                                                         VK_REMAINING_MIP_LEVELS, 0,
                                                         VK_REMAINING_ARRAY_LAYERS}};
    sim_vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                                VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0, nullptr, 1, &barrier);
}

static VkResult create_image_resource(model_actor *actor, const creation *request)
{
    model_resource *resource = request->resource;
    vkpool_image_desc desc = {
        .info = {.format = resource->texel_bytes == 1 ? VK_FORMAT_R8_UNORM : VK_FORMAT_R8G8B8A8_UNORM,
                 .extent = resource->extent,
                 .mipLevels = resource->location.level_count,
                 .arrayLayers = resource->location.layer_count,
                 .usage = VK_IMAGE_USAGE_SAMPLED_BIT | IMAGE_COPY_USAGE},
        .name = resource->name,
        .options = &request->options};
    const void *data = resource->expected;
    size_t bytes = resource->bytes;
    if (request->has_data && choose_one_in(actor, 4)) { /* vkpool clears the image */
        memset(resource->expected, 0, bytes);
        data = nullptr;
        bytes = 0;
    }
    vkpool_image image;
    VkResult result = request->has_data ? vkpool_create_image_with_data(request->slot.stream->transfer,
                                                                        get_commands(request->slot), &desc,
                                                                        data, bytes, &image)
                                        : vkpool_create_image(fixture.pool, &desc, &image);
    if (result != VK_SUCCESS)
        return result;
    set_location(resource, image.allocation, VK_NULL_HANDLE, image.image);
    if (!request->has_data)
        record_initial_transition(get_commands(request->slot), image.image);
    return result;
}

static VkResult create_memory_resource(model_actor *actor, const creation *request)
{
    static const sim_kind range_kinds[] = {[VKPOOL_KIND_UNKNOWN] = SIM_KIND_UNKNOWN,
                                           [VKPOOL_KIND_LINEAR] = SIM_KIND_LINEAR,
                                           [VKPOOL_KIND_OPTIMAL] = SIM_KIND_OPTIMAL};
    model_resource *resource = request->resource;
    vkpool_alloc_desc desc = {.requirements = {resource->bytes, 4U << choose_below(actor, 8), UINT32_MAX},
                              .access = request->access,
                              .name = resource->name,
                              .options = &request->options};
    desc.kind = (vkpool_kind)choose_below(actor, ARRAY_LENGTH(range_kinds));
    resource->range_kind = range_kinds[desc.kind];
    vkpool_allocation allocation;
    VkResult result = vkpool_alloc(fixture.pool, &desc, &allocation);
    if (result != VK_SUCCESS)
        return result;
    REQUIRE(allocation.offset % desc.requirements.alignment == 0);
    set_location(resource, allocation, VK_NULL_HANDLE, VK_NULL_HANDLE);
    return result;
}

static VkResult create_bound_resource(model_actor *actor, creation *request)
{
    model_resource *resource = request->resource;
    VkBuffer buffer;
    VkResult result = sim_vk.vkCreateBuffer(fixture.device, &resource->buffer_info,
                                            fixture.pool_desc.host_allocator, &buffer);
    if (result != VK_SUCCESS)
        return result;
    bool binds_later = choose_one_in(actor, 2);
    request->options.flags |= binds_later ? VKPOOL_ALLOC_NO_BIND : 0;
    vkpool_alloc_desc desc = {.buffer = buffer,
                              .buffer_info = &resource->buffer_info,
                              .access = request->access,
                              .name = resource->name,
                              .options = &request->options};
    vkpool_allocation allocation;
    result = vkpool_alloc(fixture.pool, &desc, &allocation);
    if (result == VK_SUCCESS && binds_later)
        result = vkpool_bind(fixture.pool, &allocation, &(vkpool_bind_desc){.buffer = buffer});
    if (result == VK_SUCCESS) {
        set_location(resource, allocation, buffer, VK_NULL_HANDLE);
        return result;
    }
    destroy_raw_buffer(buffer);
    REQUIRE(vkpool_free(fixture.pool, &allocation) == VK_SUCCESS);
    return result;
}

static VkResult create_resource(model_actor *actor, creation *request)
{
    switch (request->resource->kind) {
    case RESOURCE_BUFFER:
        return create_buffer_resource(request);
    case RESOURCE_SLICE:
        return create_slice_resource(actor, request);
    case RESOURCE_IMAGE:
        return create_image_resource(actor, request);
    case RESOURCE_MEMORY:
        return create_memory_resource(actor, request);
    default:
        return create_bound_resource(actor, request);
    }
}

static void record_first_write(model_resource *resource, command_slot slot)
{
    record_write(get_commands(slot), resource->location, resource->expected, resource->bytes);
    record_use(&resource->uses, USE_APPLICATION, slot);
}

void run_create(model_actor *actor)
{
    /* vkpool_defragment and vkpool_plan_moves can each empty only the blocks that hold their own kinds, so
     * one kind predominates in a run. */
    resource_kind kind = choose_one_in(actor, 3) ? choose_below(actor, RESOURCE_KIND_COUNT) : model.main_kind;
    model_resource *resource = reserve_resource(actor, kind);
    if (!resource)
        return;
    creation request = {.resource = resource, .slot = choose_command_slot(actor)};
    choose_options(actor, &request);
    set_expected_contents(actor, resource,
                          resource->kind == RESOURCE_IMAGE ? choose_image_shape(actor, resource)
                                                           : random_size(&actor->rng, 6, 17));
    resource->buffer_info = make_buffer_info(resource->bytes);
    resource->buffer_info.usage = BUFFER_COPY_USAGE | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;

    model_stream *loader = &actor->streams[choose_below(actor, STREAM_COUNT)];
    request.has_data = resource->kind <= RESOURCE_IMAGE && !loader->is_in_transfer_call &&
                       resource->bytes <= loader->max_staging_bytes / 2 && !choose_one_in(actor, 3);
    if (request.has_data) {
        resource->is_transfer_only =
            !resource->arena && choose_below(actor, 100) < model.transfer_only_percent;
        request.options.user_data = resource->is_transfer_only ? nullptr : resource;
        request.slot.stream = loader;
        begin_transfer_call(request.slot);
    }
    log_step("create %s: kind %d, %zu bytes, access %d, flags 0x%" PRIx32 ", data %d, in %" PRIu32
             ".%" PRIu32,
             resource->name, resource->kind, resource->bytes, request.access, request.options.flags,
             request.has_data, request.slot.stream->index, request.slot.index);
    VkResult result = create_resource(actor, &request);
    if (request.has_data)
        end_transfer_call(request.slot);
    resource->is_in_call = false;
    if ((result == VK_INCOMPLETE && request.has_data) || !check_result(result, "create_resource")) {
        forget_resource(resource);
        return;
    }
    REQUIRE(!request.options.min_alignment ||
            resource->allocation.offset % request.options.min_alignment == 0);
    if (request.has_data)
        record_use(&resource->uses, USE_TRANSFER, request.slot);
    else
        record_first_write(resource, request.slot);
}

static VkResult allocate_sparse_pages(uint32_t count, vkpool_allocation *pages)
{
    VkBufferCreateInfo info = make_buffer_info(count * SPARSE_PAGE_BYTES);
    info.flags = VK_BUFFER_CREATE_SPARSE_BINDING_BIT;
    vkpool_sparse_desc desc = {};
    VkResult result =
        sim_vk.vkCreateBuffer(fixture.device, &info, fixture.pool_desc.host_allocator, &desc.buffer);
    if (result != VK_SUCCESS)
        return result;
    VkSparseMemoryBind binds[MAX_BATCH_COUNT];
    uint32_t page_count = count;
    result = vkpool_alloc_pages(fixture.pool, &desc, &page_count, pages, binds);
    destroy_raw_buffer(desc.buffer);
    REQUIRE(page_count == (result == VK_SUCCESS ? count : 0));
    for (uint32_t i = 0; i < page_count; i++) {
        REQUIRE(binds[i].memory == pages[i].memory && binds[i].memoryOffset == pages[i].offset);
        REQUIRE(binds[i].resourceOffset == i * SPARSE_PAGE_BYTES && binds[i].size == SPARSE_PAGE_BYTES);
        count_event(EVENT_SPARSE_PAGES);
    }
    return result;
}

/* Allocates sparse pages or a batch without options. Each allocation becomes a RESOURCE_MEMORY. */
void run_allocate_batch(model_actor *actor)
{
    vkpool_allocation allocations[MAX_BATCH_COUNT];
    uint32_t count = 1 + choose_below(actor, MAX_BATCH_COUNT);
    vkpool_alloc_desc desc = make_alloc_desc(random_size(&actor->rng, 6, 15), VKPOOL_ACCESS_GPU);
    if (!SUCCEEDS(choose_one_in(actor, 3) ? allocate_sparse_pages(count, allocations)
                                          : vkpool_alloc_many(fixture.pool, &desc, count, allocations)))
        return;
    for (uint32_t i = 0; i < count; i++) {
        model_resource *resource = reserve_resource(actor, RESOURCE_MEMORY);
        if (!resource) {
            REQUIRE(vkpool_free_many(fixture.pool, &allocations[i], count - i) == VK_SUCCESS);
            return;
        }
        resource->is_in_call = false;
        resource->range_kind = SIM_KIND_LINEAR;
        RETRY(vkpool_set_name(fixture.pool, &allocations[i], resource->name));
        RETRY(vkpool_set_user_data(fixture.pool, &allocations[i], resource));
        set_expected_contents(actor, resource, allocations[i].size);
        set_location(resource, allocations[i], VK_NULL_HANDLE, VK_NULL_HANDLE);
        record_first_write(resource, choose_command_slot(actor));
    }
}
