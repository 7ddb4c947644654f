/* Translates trace events into library calls, and accumulates a run's totals. */
#include "replay.h"

#include "vkpool/arena.h"
#include "vkpool/defrag.h"
#include "vkpool/slice.h"

#include <stdlib.h>
#include <string.h>

constexpr uint32_t REQUESTS_PER_SAMPLE = 16; /* sampling fragmentation visits every arena */
/* Some drivers report no limit, and a single arena line could then allocate billions of tiny blocks. */
constexpr uint32_t MAX_BLOCK_COUNT = 262144;
constexpr uint32_t BLOCK_MAP_SIZE = 4096;
constexpr uint32_t MOVES_PER_PLAN = 4096;

typedef struct live_slot {
    uint64_t id; /* 0 if the request failed in this run */
    uint64_t size : 63, is_slice : 1;
} live_slot;

/* Block serials diverge from the recording once allocation failures differ, so a recorded serial is mapped to
 * a block on its first use. */
typedef struct block_mapping {
    uint64_t recorded_serial;
    VkDeviceMemory memory;
} block_mapping;

struct replay {
    sim_device *sim;
    vkpool *pool;
    vkpool_desc desc;
    vkpool_settings settings;
    bool on_recorded_device;
    bool started, budget_changed;
    uint32_t type_bits[3]; /* by vkpool_kind */

    live_slot *slots;
    size_t slot_capacity;
    vkpool_arena *arenas;
    size_t arena_capacity;
    uint64_t pending_failure_count; /* driver failures left to inject in the current call */
    uint32_t move_count;
    VkDeviceSize move_bytes;

    replay_driver_time driver_time; /* up to the start of `frame` */
    uint64_t frame;

    replay_totals totals;
    uint64_t next_sample; /* the request count at which fragmentation is next sampled */
    char message[REPLAY_MESSAGE_BYTES];
    block_mapping block_map[BLOCK_MAP_SIZE];
    vkpool_move moves[MOVES_PER_PLAN];
};

static void store_log_message(void *user, vkpool_log_level level, const char *message)
{
    replay *run = user;
    if (level == VKPOOL_LOG_ERROR || !run->totals.first_failure[0])
        snprintf(level == VKPOOL_LOG_ERROR ? run->message : run->totals.first_failure, REPLAY_MESSAGE_BYTES,
                 "%s", message);
}

static void on_block_allocated(void *user, const vkpool_block_info *block)
{
    ((replay *)user)->totals.held_bytes += block->size;
}

static void on_block_freed(void *user, const vkpool_block_info *block)
{
    ((replay *)user)->totals.held_bytes -= block->size;
}

static void inject_recorded_failure(void *user, sim_call call)
{
    replay *run = user;
    if (run->pending_failure_count) {
        run->pending_failure_count--;
        sim_set_fault(run->sim, (sim_fault){.nth = 1, .calls = (uint32_t)call});
    }
}

static bool can_continue(replay *run, VkResult result)
{
    if (result == VK_ERROR_OUT_OF_HOST_MEMORY)
        snprintf(run->message, sizeof run->message, "out of host memory");
    return result != VK_ERROR_OUT_OF_HOST_MEMORY && result != VK_ERROR_VALIDATION_FAILED_EXT;
}

static bool create_device(replay *run, const trace_setup *setup, const replay_options *options)
{
    sim_layout layout = options->layout ? *options->layout : replay_get_recorded_layout(setup);
    if (!sim_layout_check(&layout, run->message, sizeof run->message))
        return false;
    if (layout.limits.max_allocation_count > MAX_BLOCK_COUNT)
        layout.limits.max_allocation_count = MAX_BLOCK_COUNT;
    run->on_recorded_device = !options->layout && setup->type_count;
    uint64_t enabled = run->on_recorded_device ? setup->pool.enabled : 0;
    /* Guards occupy memory, so they affect placements, and writing them requires real contents. */
    run->settings.debug = (uint32_t)setup->pool.debug & VKPOOL_DEBUG_GUARDS;
    const sim_cost_model *model = options->cost_model;
    if (!model && !sim_has_costs(&layout.costs))
        model = &sim_cost_models[SIM_MODEL_PER_CALL];
    run->driver_time.model = model;
    run->sim = sim_create(&(sim_desc){
        .layout = &layout,
        .costs = model ? &model->costs : nullptr,
        .api_version = VK_API_VERSION_1_3,
        .features = SIM_DEVICE_ADDRESS | (enabled & VKPOOL_ENABLED_BUDGET ? SIM_MEMORY_BUDGET : 0U) |
                    (enabled & VKPOOL_ENABLED_PAGEABLE ? SIM_MEMORY_PRIORITY | SIM_PAGEABLE_MEMORY : 0U) |
                    (enabled & VKPOOL_ENABLED_PROTECTED ? SIM_PROTECTED : 0U) |
                    (enabled & VKPOOL_ENABLED_DEVICE_COHERENT ? SIM_AMD_COHERENT : 0U),
        .bookkeeping = true,
        .contents = run->settings.debug,
        .quiet = true});
    if (!run->sim)
        return can_continue(run, VK_ERROR_OUT_OF_HOST_MEMORY);
    sim_set_hook(run->sim, SIM_CALL_ALLOCATE, inject_recorded_failure, run);
    run->type_bits[VKPOOL_KIND_UNKNOWN] = run->type_bits[VKPOOL_KIND_LINEAR] =
        replay_get_type_bits(&layout, SIM_BUFFERS);
    run->type_bits[VKPOOL_KIND_OPTIMAL] = replay_get_type_bits(&layout, SIM_COLOR_IMAGES);
    for (uint32_t i = 0; run->on_recorded_device && i < setup->heap_count; i++)
        run->settings.heap_cap_bytes[i] = setup->heaps[i].cap_bytes;
    return true;
}

static bool create_pool(replay *run, const trace_pool *recorded, const replay_options *options)
{
    run->settings.on_block_allocated = on_block_allocated;
    run->settings.on_block_freed = on_block_freed;
    run->settings.trace_path = "";
    run->settings.max_idle_bytes = recorded->max_idle_bytes;
    vkpool_desc *desc = &run->desc;
    *desc = replay_make_pool_desc(run->sim);
    desc->fit = options->fit ? options->fit : (vkpool_fit)recorded->policy.fit;
    desc->merge = options->merge ? options->merge : (vkpool_merge)recorded->policy.merge;
    desc->merge_threshold =
        options->merge_threshold ? options->merge_threshold : (uint32_t)recorded->policy.merge_threshold;
    desc->min_alignment = recorded->policy.min_alignment;
    desc->min_block_bytes = options->min_block_bytes ? options->min_block_bytes : recorded->min_block_bytes;
    desc->max_block_bytes = options->max_block_bytes ? options->max_block_bytes : recorded->max_block_bytes;
    /* A block size from `options` overrides a recorded one that conflicts with it. */
    if (desc->max_block_bytes && desc->min_block_bytes > desc->max_block_bytes) {
        if (options->max_block_bytes && !options->min_block_bytes)
            desc->min_block_bytes = desc->max_block_bytes;
        else if (options->min_block_bytes && !options->max_block_bytes)
            desc->max_block_bytes = desc->min_block_bytes;
    }
    desc->log = store_log_message;
    desc->user = run;
    desc->settings = &run->settings;
    return can_continue(run, vkpool_create(desc, &run->pool));
}

replay *replay_create(const trace_setup *setup, const replay_options *options, char *error)
{
    replay *run = calloc(1, sizeof *run);
    if (run && create_device(run, setup, options) && create_pool(run, &setup->pool, options))
        return run;
    snprintf(error, REPLAY_MESSAGE_BYTES, "%s", run ? run->message : "out of host memory");
    replay_destroy(run);
    return nullptr;
}

void replay_destroy(replay *run)
{
    if (!run)
        return;
    vkpool_destroy(run->pool);
    if (run->sim)
        sim_destroy(run->sim);
    free(run->slots);
    free(run->arenas);
    free(run);
}

/* Grows `items` to contain `index`, which is at most `*capacity`. On failure returns nullptr and leaves
 * `items` valid. */
static void *reserve_array(void *items, size_t *capacity, uint32_t index, size_t item_bytes)
{
    if (index < *capacity)
        return items;
    size_t new_capacity = *capacity ? 2 * *capacity : 256;
    void *new_items = realloc(items, new_capacity * item_bytes);
    if (new_items)
        *capacity = new_capacity;
    return new_items;
}

/* The driver reports a dedicated-allocation preference only for a resource, so a temporary image replaces the
 * recorded resource. */
static VkResult allocate_dedicated(replay *run, vkpool_alloc_desc *desc, bool required,
                                   vkpool_allocation *out)
{
    const VkImageCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                    .imageType = VK_IMAGE_TYPE_2D,
                                    .format = VK_FORMAT_R8G8B8A8_UNORM,
                                    .extent = {1, 1, 1},
                                    .mipLevels = 1,
                                    .arrayLayers = 1,
                                    .samples = VK_SAMPLE_COUNT_1_BIT,
                                    .usage = VK_IMAGE_USAGE_SAMPLED_BIT};
    const VkMemoryRequirements *requirements = &desc->requirements;
    sim_override_requirements(run->sim, &(sim_requirements){requirements->size, requirements->alignment,
                                                            requirements->memoryTypeBits, true, required});
    desc->requirements = (VkMemoryRequirements){};
    VkResult result = sim_vk.vkCreateImage(run->desc.device, &info, nullptr, &desc->image);
    if (result == VK_SUCCESS) {
        result = vkpool_alloc(run->pool, desc, out);
        sim_vk.vkDestroyImage(run->desc.device, desc->image, nullptr);
    }
    sim_override_requirements(run->sim, nullptr);
    return result;
}

static VkResult allocate_slice(replay *run, const trace_event *event, const vkpool_alloc_desc *alloc,
                               vkpool_allocation *out)
{
    vkpool_slice_desc desc = {.size = event->request.size,
                              .usage = (VkBufferUsageFlags)event->request.usage,
                              .access = alloc->access,
                              .stride = event->request.stride,
                              .name = alloc->name,
                              .options = alloc->options};
    vkpool_slice slice;
    sim_override_requirements(run->sim, &(sim_requirements){.type_bits = alloc->requirements.memoryTypeBits});
    VkResult result = vkpool_alloc_slice(run->pool, &desc, &slice);
    sim_override_requirements(run->sim, nullptr);
    *out = slice.allocation;
    return result;
}

static VkResult allocate_request(replay *run, const trace_event *event, vkpool_allocation *out)
{
    const trace_request *request = &event->request;
    vkpool_alloc_options options;
    vkpool_alloc_desc desc = {
        .requirements = {request->size, request->alignment, run->type_bits[request->kind]},
        .kind = (vkpool_kind)request->kind,
        .access = (vkpool_access)request->access,
        .name = event->name};
    if (run->on_recorded_device)
        desc.requirements.memoryTypeBits = request->type_bits ? (uint32_t)request->type_bits : UINT32_MAX;
    else if (desc.access >= VKPOOL_ACCESS_UPLOAD && desc.access <= VKPOOL_ACCESS_READBACK)
        desc.requirements.memoryTypeBits =
            run->type_bits[VKPOOL_KIND_LINEAR]; /* few devices can map optimal images */
    if (request->flags | request->required_flags | request->preferred_flags | request->memory_type_bits |
        request->priority_class | request->dedication | event->arena_id) {
        options = (vkpool_alloc_options){.flags = (uint32_t)request->flags,
                                         .preferred_flags = (VkMemoryPropertyFlags)request->preferred_flags};
        /* A different device may not support the required flags, and has different type indices. */
        *(run->on_recorded_device ? &options.required_flags : &options.preferred_flags) |=
            (VkMemoryPropertyFlags)request->required_flags;
        options.memory_type_bits = run->on_recorded_device ? (uint32_t)request->memory_type_bits : 0;
        options.flags |= request->dedication ? VKPOOL_ALLOC_NO_BIND : 0;
        if (request->priority_class) /* a priority that rounds to its class, and is above 0 */
            options.priority = request->priority_class == 1 ? 0.1F : (float)(request->priority_class - 1) / 4;
        desc.options = &options;
        if (event->arena_id) {
            /* The arena decides the type and the mapping. Older traces may have an access that it would
             * reject. */
            desc.access = VKPOOL_ACCESS_GPU;
            options.arena = run->arenas[event->arena];
            desc.requirements.memoryTypeBits = UINT32_MAX;
            if (!options.arena.id)
                return VK_ERROR_OUT_OF_DEVICE_MEMORY;
        }
    }
    if (event->op == TRACE_SLICE)
        return allocate_slice(run, event, &desc, out);
    if (request->dedication)
        return allocate_dedicated(run, &desc, request->dedication == TRACE_REQUIRES_DEDICATED, out);
    return vkpool_alloc(run->pool, &desc, out);
}

static bool matches_recorded_placement(replay *run, const trace_request *request,
                                       const vkpool_allocation *allocation)
{
    if (request->failed || !allocation->id)
        return request->failed && !allocation->id;
    block_mapping *mapping = &run->block_map[request->block % BLOCK_MAP_SIZE];
    if (mapping->recorded_serial != request->block)
        *mapping = (block_mapping){request->block, allocation->memory};
    return mapping->memory == allocation->memory && request->offset == allocation->offset;
}

static void count_request(replay *run, const trace_request *request, const vkpool_allocation *allocation)
{
    replay_totals *totals = &run->totals;
    totals->failures += !allocation->id;
    totals->spills += (allocation->flags & VKPOOL_ALLOCATION_SPILLED) != 0;
    totals->live_bytes += allocation->size;
    if (totals->live_bytes > totals->peak_live_bytes)
        totals->peak_live_bytes = totals->live_bytes;
    totals->waste_sum += (double)(totals->held_bytes - totals->live_bytes);
    if (request->failed || request->block) {
        totals->compared++;
        totals->differing += !matches_recorded_placement(run, request, allocation);
    }
    if (totals->requests++ == run->next_sample) {
        vkpool_stats stats;
        vkpool_get_stats(run->pool, VKPOOL_SCOPE_POOL, 0, &stats);
        totals->fragmentation_sum += stats.fragmentation;
        totals->samples++;
        run->next_sample += REQUESTS_PER_SAMPLE + run->arena_capacity;
    }
}

static VkResult free_slot(replay *run, live_slot slot, trace_op op)
{
    vkpool_allocation allocation = {.id = slot.id};
    run->totals.live_bytes -= slot.size;
    if (op == TRACE_ENDED)
        return VK_SUCCESS;
    if (op == TRACE_FREE_LATER)
        return vkpool_free_later(run->pool, &allocation);
    return slot.is_slice ? vkpool_free_slice(run->pool, &(vkpool_slice){.allocation = allocation})
                         : vkpool_free(run->pool, &allocation);
}

static VkResult apply_request(replay *run, const trace_event *event)
{
    vkpool_allocation allocation = {};
    VkResult result = allocate_request(run, event, &allocation);
    run->pending_failure_count = 0;
    count_request(run, &event->request, &allocation);
    live_slot slot = {allocation.id, allocation.size & INT64_MAX, event->op == TRACE_SLICE};
    if (event->request.failed) /* the recorded program never frees it */
        return allocation.id ? free_slot(run, slot, TRACE_FREE) : result;
    live_slot *slots = reserve_array(run->slots, &run->slot_capacity, event->slot, sizeof slot);
    if (!slots)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    run->slots = slots;
    slots[event->slot] = slot;
    return result;
}

static VkResult create_arena(replay *run, const trace_event *event)
{
    vkpool_arena *arenas = reserve_array(run->arenas, &run->arena_capacity, event->arena, sizeof *arenas);
    if (!arenas)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    run->arenas = arenas;
    const trace_arena_desc *recorded = &event->arena_desc;
    vkpool_arena_desc desc = {.name = event->name,
                              .flags = (uint32_t)recorded->flags,
                              .access = (vkpool_access)recorded->access,
                              .memory_type_bits =
                                  run->on_recorded_device ? (uint32_t)recorded->memory_type_bits : 0,
                              .block_bytes = recorded->block_bytes,
                              .min_bytes = recorded->min_bytes,
                              .max_bytes = recorded->max_bytes,
                              .fit = (vkpool_fit)recorded->policy.fit,
                              .merge = (vkpool_merge)recorded->policy.merge,
                              .merge_threshold = (uint32_t)recorded->policy.merge_threshold,
                              .min_alignment = recorded->policy.min_alignment};
    VkResult result = vkpool_create_arena(run->pool, &desc, &arenas[event->arena]);
    run->pending_failure_count = 0;
    return result;
}

static VkResult apply_to_arena(replay *run, vkpool_arena arena, trace_op op)
{
    if (!arena.id) /* its creation failed in this run */
        return VK_SUCCESS;
    if (op == TRACE_TRIM)
        return vkpool_trim_arena(run->pool, arena);
    if (op == TRACE_ARENA_RESET)
        return vkpool_reset_arena(run->pool, arena);
    return vkpool_destroy_arena(run->pool, arena);
}

/* Recorded moves are valid only for the recorded placements, so the library plans its own, with the same
 * count and byte limits. */
static VkResult replay_moves(replay *run)
{
    vkpool_defrag_desc desc = {
        .moves = run->moves, .max_moves = run->move_count, .max_bytes = run->move_bytes};
    run->move_count = 0;
    run->move_bytes = 0;
    vkpool_defrag_result planned;
    VkResult result = vkpool_plan_moves(run->pool, &desc, &planned);
    for (uint32_t i = 0; result == VK_SUCCESS && i < planned.move_count; i++)
        result = vkpool_commit_move(run->pool, &run->moves[i]);
    return result;
}

static void configure_driver(replay *run, const trace_event *event)
{
    if (event->op == TRACE_DRIVER_FAILURE) {
        run->pending_failure_count += event->driver.count;
        return;
    }
    sim_set_budget(run->sim, (uint32_t)event->driver.heap, event->driver.bytes,
                   event->driver.other_usage_bytes);
    run->budget_changed = true;
}

static VkResult begin_frame(replay *run, const trace_event *event)
{
    run->totals.frames++;
    if (event->frame.number != run->frame) {
        run->driver_time = replay_get_driver_time(run);
        run->frame = event->frame.number;
    }
    return vkpool_begin_frame(run->pool, event->frame.number, event->frame.completed);
}

static VkResult dispatch_event(replay *run, const trace_event *event)
{
    switch (event->op) {
    case TRACE_ALLOC:
    case TRACE_SLICE:
        return apply_request(run, event);
    case TRACE_FREE:
    case TRACE_FREE_LATER:
    case TRACE_ENDED:
        return free_slot(run, run->slots[event->slot], event->op);
    case TRACE_RENAME: {
        vkpool_allocation allocation = {.id = run->slots[event->slot].id};
        return allocation.id ? vkpool_set_name(run->pool, &allocation, event->name) : VK_SUCCESS;
    }
    case TRACE_MOVE:
        run->move_bytes += run->slots[event->slot].size;
        return ++run->move_count == MOVES_PER_PLAN ? replay_moves(run) : VK_SUCCESS;
    case TRACE_FRAME:
        return begin_frame(run, event);
    case TRACE_MAINTENANCE:
        return vkpool_run_maintenance(run->pool);
    case TRACE_ARENA_CREATE:
        return create_arena(run, event);
    default:
        return event->arena_id ? apply_to_arena(run, run->arenas[event->arena], event->op)
                               : vkpool_trim(run->pool);
    }
}

bool replay_apply(replay *run, const trace_event *event)
{
    if (event->op == TRACE_BUDGET || event->op == TRACE_DRIVER_FAILURE) {
        if (run->on_recorded_device)
            configure_driver(run, event);
        return true;
    }
    if (!run->started && run->budget_changed) { /* a pool queries its initial budget at creation */
        vkpool_destroy(run->pool);
        if (!can_continue(run, vkpool_create(&run->desc, &run->pool)))
            return false;
    }
    run->started = true;
    if (run->move_count && event->op != TRACE_MOVE && !can_continue(run, replay_moves(run)))
        return false;
    return can_continue(run, dispatch_event(run, event));
}

const char *replay_get_error(const replay *run)
{
    return run->message;
}

const replay_totals *replay_get_totals(const replay *run)
{
    return &run->totals;
}

replay_driver_time replay_get_driver_time(const replay *run)
{
    replay_driver_time time = run->driver_time;
    time.total_ns = sim_get_driver_ns(run->sim);
    uint64_t frame_ns = time.total_ns - run->driver_time.total_ns;
    if (run->frame && frame_ns > time.worst_frame_ns) {
        time.worst_frame_ns = frame_ns;
        time.worst_frame = run->frame;
    }
    return time;
}

vkpool *replay_get_pool(const replay *run)
{
    return run->pool;
}

const sim_layout *replay_get_layout(const replay *run)
{
    return sim_get_handles(run->sim)->layout;
}
