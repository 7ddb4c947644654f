/* vkpool's adapters for allocations, resources, slices and ranges. */
#include "vkpool_state.h"

#include <vkpool/arena.h>
#include <vkpool/slice.h>

vkpool *create_configured_pool(const adapter_config *config)
{
    vkpool_desc desc = {.instance = config->device.instance,
                        .physical_device = config->device.physical_device,
                        .device = config->device.device,
                        .get_instance_proc_addr = config->device.get_instance_proc_addr,
                        .api_version = config->device.api_version,
                        .host_allocator = config->host_allocator,
                        .fit = config->fit,
                        .merge = config->merge,
                        .settings = config->settings,
                        .user = config->user};
    vkpool *pool;
    CHECK_RESULT(vkpool_create(&desc, &pool));
    return pool;
}

/* Returns the bit of the memory type that GPU-only memory gets by default. */
static uint32_t find_default_type_bit(const vkpool_adapter_state *state)
{
    vkpool_alloc_desc desc = {.requirements = {KIB, 16, state->type_bits}};
    uint32_t type;
    CHECK_RESULT(vkpool_find_memory_type(state->pool, &desc, &type));
    return UINT32_C(1) << type;
}

void *create_vkpool_state(const adapter_config *config)
{
    vkpool_adapter_state *state = allocate_zeroed(1, sizeof *state);
    state->pool = create_configured_pool(config);
    state->type_bits = config->device.type_bits;
    state->config = config;
    state->name = config->allocation_name;

    vkpool_alloc_options *storage = &state->option_storage;
    storage->flags = config->alloc_flags;
    storage->min_alignment = config->min_alignment;
    if (config->alloc_flags & VKPOOL_ALLOC_MOVABLE)
        storage->resting_layout = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
    if (config->sets_user_data)
        storage->user_data = state;
    if (config->sets_memory_type_bits)
        storage->memory_type_bits = find_default_type_bit(state);
    if (config->arena) {
        vkpool_arena_desc desc = {};
        if (config->arena == ARENA_LINEAR)
            desc = (vkpool_arena_desc){.flags = VKPOOL_ARENA_LINEAR, .block_bytes = config->span_bytes};
        CHECK_RESULT(vkpool_create_arena(state->pool, &desc, &storage->arena));
    }
    if (config->arena || storage->flags || storage->min_alignment || storage->user_data ||
        storage->memory_type_bits)
        state->options = storage;
    return state;
}

void destroy_vkpool_state(void *opaque)
{
    vkpool_adapter_state *state = opaque;
    if (state->config->arena)
        CHECK_RESULT(vkpool_destroy_arena(state->pool, state->option_storage.arena));
    vkpool_destroy(state->pool);
    free(state);
}

DEFINE_VKPOOL_ADAPTER(adapter_vkpool_pool, allocate_memory, FREE_MEMORY, ADVANCE_FRAME);

#define FREE_LATER(state, e, handle) \
    CHECK_RESULT(vkpool_free_later((state)->pool, &(vkpool_allocation){.id = *(handle)}))
#define ADVANCE_FRAME_IN_FLIGHT(state, e, handle) advance_frame(state, FRAMES_IN_FLIGHT)
DEFINE_VKPOOL_ADAPTER(adapter_vkpool_deferred, allocate_memory, FREE_LATER, ADVANCE_FRAME_IN_FLIGHT);

static inline void create_resource(vkpool_adapter_state *state, const event *e, uint64_t *id)
{
    if (e->kind == VKPOOL_KIND_OPTIMAL) {
        vkpool_image_desc desc = {.info = make_image_info(e),
                                  .access = (vkpool_access)e->access,
                                  .name = state->name,
                                  .options = state->options};
        vkpool_image image;
        CHECK_RESULT(vkpool_create_image(state->pool, &desc, &image));
        *id = image.allocation.id;
    } else {
        vkpool_buffer_desc desc = {.info = make_buffer_info(e),
                                   .access = (vkpool_access)e->access,
                                   .name = state->name,
                                   .options = state->options};
        vkpool_buffer buffer;
        CHECK_RESULT(vkpool_create_buffer(state->pool, &desc, &buffer));
        *id = buffer.allocation.id;
    }
}

static inline void destroy_resource(vkpool_adapter_state *state, const event *e, const uint64_t *id)
{
    if (e->kind == VKPOOL_KIND_OPTIMAL)
        CHECK_RESULT(vkpool_destroy_image(state->pool, &(vkpool_image){.allocation.id = *id}));
    else
        CHECK_RESULT(vkpool_destroy_buffer(state->pool, &(vkpool_buffer){.allocation.id = *id}));
}

DEFINE_VKPOOL_ADAPTER(adapter_vkpool_resources, create_resource, destroy_resource, ADVANCE_FRAME);

typedef struct application_buffer {
    uint64_t id;
    VkBuffer buffer;
} application_buffer;

static inline void create_and_bind_buffer(vkpool_adapter_state *state, const event *e,
                                          application_buffer *handle)
{
    const bench_device *device = &state->config->device;
    VkBufferCreateInfo info = make_buffer_info(e);
    CHECK_RESULT(device->create_buffer(device->device, &info, nullptr, &handle->buffer));
    vkpool_alloc_desc desc = {
        .buffer = handle->buffer, .buffer_info = &info, .access = (vkpool_access)e->access};
    vkpool_allocation allocation;
    CHECK_RESULT(vkpool_alloc(state->pool, &desc, &allocation));
    handle->id = allocation.id;
}

static inline void destroy_and_free_buffer(vkpool_adapter_state *state, const event *,
                                           const application_buffer *handle)
{
    state->config->device.destroy_buffer(state->config->device.device, handle->buffer, nullptr);
    FREE_MEMORY(state, e, &handle->id);
}

DEFINE_ADAPTER(adapter_vkpool_application_buffers, vkpool_adapter_state, application_buffer,
               create_vkpool_state, destroy_vkpool_state, create_and_bind_buffer, destroy_and_free_buffer,
               ADVANCE_FRAME);

static inline void alloc_slice(vkpool_adapter_state *state, const event *e, uint64_t *id)
{
    vkpool_slice_desc desc = {
        .size = e->size, .usage = get_buffer_usage(e), .access = (vkpool_access)e->access};
    vkpool_slice slice;
    CHECK_RESULT(vkpool_alloc_slice(state->pool, &desc, &slice));
    *id = slice.allocation.id;
}

#define FREE_SLICE(state, e, handle) \
    CHECK_RESULT(vkpool_free_slice((state)->pool, &(vkpool_slice){.allocation.id = *(handle)}))
DEFINE_VKPOOL_ADAPTER(adapter_vkpool_slices, alloc_slice, FREE_SLICE, ADVANCE_FRAME);

static void *open_ranges(const adapter_config *config)
{
    vkpool_ranges_desc desc = {.size = config->span_bytes, .fit = config->fit, .merge = config->merge};
    vkpool_ranges *ranges;
    CHECK_RESULT(vkpool_ranges_create(&desc, &ranges));
    return ranges;
}

static void close_ranges(void *ranges)
{
    vkpool_ranges_destroy(ranges);
}

static inline void alloc_range(vkpool_ranges *ranges, const event *e, uint64_t *id)
{
    vkpool_range range;
    CHECK_RESULT(vkpool_ranges_alloc(ranges, e->size, get_alignment(e), &range));
    *id = range.id;
}

#define FREE_RANGE(ranges, e, handle) \
    CHECK_RESULT(vkpool_ranges_free(ranges, (vkpool_range){.id = *(handle)}))
DEFINE_ADAPTER(adapter_vkpool_ranges, vkpool_ranges, uint64_t, open_ranges, close_ranges, alloc_range,
               FREE_RANGE, ignore_event);
