/* Partitions the resources of an alias set into compatibility groups, whose members can share memory. Plans
 * and allocates each group, and binds the resources. It takes the pool's lock only to select memory types. */
#include "alias/alias_builder.h"

#include "alias/takeover.h"
#include "base/sort.h"
#include "resource/alloc.h"
#include "resource/binding.h"
#include "resource/requirements.h"

#include <assert.h>

typedef struct alias_resource_state {
    uint32_t type_bits;
    uint32_t heap_index; /* of its preferred memory type */
    vkpool_kind kind;
    bool requires_dedicated, is_placed;
} alias_resource_state;

typedef struct alias_builder {
    vkpool *pool;
    const vkpool_call *call;
    const vkpool_alias_desc *desc;
    vkpool_alloc_options options; /* desc->options, with VKPOOL_ALLOC_ALIASABLE */
    vkpool_alias_set *set;
    vkpool_aliases *out;

    /* By resource index. `offsets` treats the set's allocations as one concatenated range. */
    alias_resource_state *resources;
    vkpool_lifetime *lifetimes;
    uint64_t *offsets;

    /* Scratch, with two entries per resource. While a group is being placed, the `index` fields of the first
     * group_size entries are the indices of its resources. */
    vkpool_sort_entry *entries;
    uint32_t group_size;
    /* The planner's input and output for that group, in the order of `entries`. */
    vkpool_lifetime *group_lifetimes;
    uint64_t *group_offsets;
} alias_builder;

/* A resource can be bound only once (VUID-vkBindBufferMemory-buffer-07459), so it must not appear twice. */
static VkResult alias_reject_duplicates(alias_builder *builder)
{
    uint32_t count = builder->desc->count;
    vkpool_sort_entry *sorted = builder->entries;
    for (uint32_t i = 0; i < count; i++) {
        const vkpool_alias_resource *resource = &builder->desc->resources[i];
        uint64_t handle = (uint64_t)resource->buffer | (uint64_t)resource->image;
        bool is_image = !resource->buffer;
        sorted[i] = (vkpool_sort_entry){handle, is_image, i};
    }
    vkpool_sort(sorted, count);
    for (uint32_t i = 1; i < count; i++)
        if (sorted[i].key == sorted[i - 1].key && sorted[i].secondary_key == sorted[i - 1].secondary_key)
            return VKPOOL_REJECT(builder->call,
                                 "desc.resources[%" PRIu32 "] repeats desc.resources[%" PRIu32
                                 "]: both have the %s 0x%" PRIx64,
                                 sorted[i].index, sorted[i - 1].index,
                                 sorted[i].secondary_key ? "image" : "buffer", sorted[i].key);
    return VK_SUCCESS;
}

static vkpool_alloc_desc alias_make_resource_desc(const alias_builder *builder, uint32_t index,
                                                  const vkpool_alloc_options *options)
{
    assert(index < builder->desc->count);
    const vkpool_alias_resource *resource = &builder->desc->resources[index];
    return (vkpool_alloc_desc){.buffer = resource->buffer,
                               .image = resource->image,
                               .buffer_info = resource->buffer_info,
                               .image_info = resource->image_info,
                               .name = builder->desc->name,
                               .options = options};
}

/* Records the memory requirements, the preferred heap and the lifetime of one resource. */
static VkResult alias_query_requirements(alias_builder *builder, uint32_t index)
{
    vkpool *pool = builder->pool;
    vkpool_alloc_desc desc = alias_make_resource_desc(builder, index, nullptr);
    vkpool_request request;
    VkResult result = vkpool_make_request(pool, builder->call, &desc, &request);
    if (result != VK_SUCCESS)
        return result;
    if (request.size > VKPOOL_MAX_BYTES - builder->out->unaliased_bytes)
        return VKPOOL_REJECT(builder->call,
                             "the sizes up to desc.resources[%" PRIu32 "] add up to more than 2^60 (%" PRIu64
                             " + %" PRIu64 " bytes)",
                             index, builder->out->unaliased_bytes, request.size);
    builder->out->unaliased_bytes += request.size;

    vkpool_memory_type_list memory_types;
    vkpool_block_list *arena;
    request.options = &builder->options;
    vkpool_lock_pool(pool);
    result = vkpool_select_memory_types(pool, &request, &memory_types, &arena);
    vkpool_unlock_pool(pool);
    if (result != VK_SUCCESS)
        return result;
    assert(memory_types.count);

    builder->resources[index] = (alias_resource_state){
        .type_bits = request.type_bits,
        .heap_index = vkpool_get_type_heap(&pool->device, memory_types.types[0]),
        .kind = request.kind,
        .requires_dedicated = request.dedication == VKPOOL_DEDICATION_REQUIRED,
    };
    builder->set->places[index].size = request.size;
    VkDeviceSize min_alignment = vkpool_max(builder->options.min_alignment, pool->allocator.min_alignment);
    builder->lifetimes[index] = (vkpool_lifetime){
        .size = request.size,
        .alignment = vkpool_max(request.alignment, min_alignment),
        .first = builder->desc->resources[index].first,
        .last = builder->desc->resources[index].last,
    };
    return VK_SUCCESS;
}

/* Returns true if `type_bits` contains a memory type that satisfies the options, and the best such type is in
 * the heap `heap_index`. */
static bool alias_types_prefer_heap(const alias_builder *builder, uint32_t type_bits, uint32_t heap_index)
{
    if (builder->options.arena.id) /* every resource uses the arena's memory type */
        return true;
    const vkpool_device *device = &builder->pool->device;
    vkpool_memory_type_list memory_types = {};
    if (type_bits)
        vkpool_rank_memory_types(device, VKPOOL_ACCESS_GPU, type_bits, &builder->options, &memory_types);
    return memory_types.count && vkpool_get_type_heap(device, memory_types.types[0]) == heap_index;
}

/* Forms a group of the unplaced resources that can share memory with resource `first_index` without leaving
 * their preferred heap. Returns the description of its allocation, still without a size or an alignment. */
static vkpool_alloc_desc alias_collect_group(alias_builder *builder, uint32_t first_index)
{
    const alias_resource_state *first = &builder->resources[first_index];
    assert(!first->is_placed && !first->requires_dedicated);
    vkpool_alloc_desc desc = {.requirements = {.alignment = 1, .memoryTypeBits = first->type_bits},
                              .kind = first->kind,
                              .name = builder->desc->name,
                              .options = &builder->options};
    builder->group_size = 0;
    for (uint32_t i = first_index; i < builder->desc->count; i++) {
        const alias_resource_state *resource = &builder->resources[i];
        if (resource->is_placed || resource->requires_dedicated || resource->heap_index != first->heap_index)
            continue;
        uint32_t common_type_bits = desc.requirements.memoryTypeBits & resource->type_bits;
        if (common_type_bits != desc.requirements.memoryTypeBits &&
            !alias_types_prefer_heap(builder, common_type_bits, first->heap_index))
            continue;
        desc.requirements.memoryTypeBits = common_type_bits;
        if (resource->kind != desc.kind)
            desc.kind = VKPOOL_KIND_UNKNOWN;
        builder->entries[builder->group_size++].index = i;
    }
    assert(builder->group_size && builder->entries[0].index == first_index);
    return desc;
}

/* Computes group_offsets. In a group of mixed kinds, each resource that is not linear is padded and aligned
 * to bufferImageGranularity. */
static VkResult alias_plan_group(alias_builder *builder, vkpool_kind group_kind)
{
    VkDeviceSize granularity = builder->pool->device.limits.bufferImageGranularity;
    for (uint32_t i = 0; i < builder->group_size; i++) {
        uint32_t index = builder->entries[i].index;
        vkpool_lifetime *lifetime = &builder->lifetimes[index];
        if (group_kind == VKPOOL_KIND_UNKNOWN && builder->resources[index].kind != VKPOOL_KIND_LINEAR) {
            lifetime->size = vkpool_round_up(lifetime->size, granularity);
            lifetime->alignment = vkpool_max(lifetime->alignment, granularity);
        }
        builder->group_lifetimes[i] = *lifetime;
    }
    vkpool_plan_desc desc = {builder->group_lifetimes, builder->group_size, builder->desc->effort,
                             builder->pool->host};
    vkpool_plan plan;
    vkpool_ranges_result result = vkpool_plan_offsets(&desc, builder->group_offsets, &plan);
    if (result == VKPOOL_RANGES_BAD_SIZE) {
        assert(plan.culprit < builder->group_size);
        const vkpool_lifetime *lifetime = &builder->group_lifetimes[plan.culprit];
        return VKPOOL_REJECT(builder->call,
                             "the size (%" PRIu64 ") and alignment (%" PRIu64 ") of desc.resources[%" PRIu32
                             "] make the total overflow 63 bits",
                             lifetime->size, lifetime->alignment, builder->entries[plan.culprit].index);
    }
    return result == VKPOOL_RANGES_OK ? VK_SUCCESS : VK_ERROR_OUT_OF_HOST_MEMORY;
}

/* Assigns a resource to `offset` within the allocation that alias_add_allocation makes next. */
static void alias_assign_offset(alias_builder *builder, uint32_t index, VkDeviceSize offset)
{
    assert(!builder->resources[index].is_placed);
    builder->resources[index].is_placed = true;
    builder->set->places[index].offset = offset;
    builder->set->places[index].allocation = builder->set->allocation_count;
    builder->offsets[index] = builder->out->bytes + offset;
}

static VkResult alias_add_allocation(alias_builder *builder, const vkpool_alloc_desc *desc)
{
    vkpool_alias_set *set = builder->set;
    assert(set->allocation_count < builder->desc->count);
    VkResult result =
        vkpool_alloc_for_call(builder->pool, builder->call, desc, &set->allocations[set->allocation_count]);
    if (result == VK_SUCCESS)
        builder->out->bytes += set->allocations[set->allocation_count++].size;
    return result;
}

/* Allocates for the group of resource `first_index`. A resource that the plan puts beyond the device's
 * maximum allocation size stays unplaced, for a later group. */
static VkResult alias_allocate_group(alias_builder *builder, uint32_t first_index)
{
    vkpool_alloc_desc desc = alias_collect_group(builder, first_index);
    VkResult result = alias_plan_group(builder, desc.kind);
    if (result != VK_SUCCESS)
        return result;
    VkMemoryRequirements *requirements = &desc.requirements;
    for (uint32_t i = 0; i < builder->group_size; i++) {
        const vkpool_lifetime *lifetime = &builder->group_lifetimes[i];
        VkDeviceSize offset = builder->group_offsets[i];
        if (offset && offset + lifetime->size > builder->pool->device.max_allocation_bytes)
            continue;
        alias_assign_offset(builder, builder->entries[i].index, offset);
        requirements->size = vkpool_max(requirements->size, offset + lifetime->size);
        requirements->alignment = vkpool_max(requirements->alignment, lifetime->alignment);
    }
    assert(requirements->size); /* every plan has a resource at offset 0 */
    return alias_add_allocation(builder, &desc);
}

static VkResult alias_allocate_dedicated(alias_builder *builder, uint32_t index)
{
    vkpool_alloc_options options = builder->options;
    options.flags = (options.flags | VKPOOL_ALLOC_NO_BIND) & ~(uint32_t)VKPOOL_ALLOC_ALIASABLE;
    vkpool_alloc_desc desc = alias_make_resource_desc(builder, index, &options);
    alias_assign_offset(builder, index, 0);
    return alias_add_allocation(builder, &desc);
}

/* Returns the largest total size of the resources of one pass, without granularity padding. */
static VkDeviceSize alias_compute_lower_bound(alias_builder *builder)
{
    const vkpool_alias_desc *desc = builder->desc;
    vkpool_sort_entry *events =
        builder->entries; /* secondary_key is 0 for a first use and 1 for a last use */
    size_t event_count = 2 * (size_t)desc->count;
    for (uint32_t i = 0; i < desc->count; i++) {
        events[i] = (vkpool_sort_entry){desc->resources[i].first, 0, i};
        events[desc->count + i] = (vkpool_sort_entry){desc->resources[i].last, 1, i};
    }
    vkpool_sort(events, event_count);
    VkDeviceSize peak_bytes = 0;
    VkDeviceSize live_bytes = 0;
    for (size_t i = 0; i < event_count; i++) {
        VkDeviceSize size = builder->set->places[events[i].index].size;
        live_bytes = events[i].secondary_key ? live_bytes - size : live_bytes + size;
        peak_bytes = vkpool_max(peak_bytes, live_bytes);
    }
    assert(live_bytes == 0);
    return peak_bytes;
}

/* Makes each offset relative to its VkDeviceMemory, and binds the resource there. */
static VkResult alias_bind_resources(alias_builder *builder)
{
    const vkpool_alias_desc *desc = builder->desc;
    vkpool_alias_set *set = builder->set;
    VkResult result = VK_SUCCESS;
    for (uint32_t i = 0; i < desc->count && result == VK_SUCCESS; i++) {
        vkpool_alias_place *placement = &set->places[i];
        assert(placement->allocation < set->allocation_count);
        const vkpool_allocation *allocation = &set->allocations[placement->allocation];
        placement->memory = allocation->memory;
        placement->offset += allocation->offset;
        result = vkpool_bind_in_gate(builder->pool, desc->resources[i].buffer, desc->resources[i].image,
                                     placement->memory, placement->offset);
    }
    return result;
}

/* Binding cannot be undone, so it follows every other step that can fail. */
static VkResult alias_allocate_and_bind(alias_builder *builder)
{
    uint32_t count = builder->desc->count;
    VkResult result = alias_reject_duplicates(builder);
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++)
        result = alias_query_requirements(builder, i);
    for (uint32_t i = 0; i < count; i++) {
        const alias_resource_state *resource = &builder->resources[i];
        while (result == VK_SUCCESS && !resource->is_placed) {
            if (resource->requires_dedicated)
                result = alias_allocate_dedicated(builder, i);
            else
                result = alias_allocate_group(builder, i);
        }
    }
    if (result != VK_SUCCESS)
        return result;

    builder->out->lower_bound_bytes = alias_compute_lower_bound(builder);
    builder->set->takeovers = vkpool_find_takeovers(&builder->pool->host, builder->lifetimes,
                                                    builder->offsets, count, &builder->out->takeover_count);
    if (!builder->set->takeovers)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    return alias_bind_resources(builder);
}

VkResult vkpool_build_alias_set(vkpool *pool, const vkpool_call *call, const vkpool_alias_desc *desc,
                                vkpool_alias_set *set, vkpool_aliases *out)
{
    assert(desc->count && !set->allocation_count);
    assert(!out->bytes && !out->unaliased_bytes);
    const vkpool_host_allocator *host = &pool->host;
    uint32_t count = desc->count;
    alias_builder builder = {.pool = pool,
                             .call = call,
                             .desc = desc,
                             .options = desc->options ? *desc->options : vkpool_default_options,
                             .set = set,
                             .out = out};
    builder.options.flags |= VKPOOL_ALLOC_ALIASABLE;
    builder.resources = vkpool_host_zalloc(host, count, sizeof *builder.resources);
    builder.lifetimes = vkpool_host_alloc(host, count, 2 * sizeof *builder.lifetimes);
    builder.offsets = vkpool_host_alloc(host, count, 2 * sizeof *builder.offsets);
    builder.entries = vkpool_host_alloc(host, count, 2 * sizeof *builder.entries);
    VkResult result = VK_ERROR_OUT_OF_HOST_MEMORY;
    if (builder.resources && builder.lifetimes && builder.offsets && builder.entries) {
        builder.group_lifetimes = builder.lifetimes + count;
        builder.group_offsets = builder.offsets + count;
        result = alias_allocate_and_bind(&builder);
    }
    vkpool_host_free(host, builder.resources);
    vkpool_host_free(host, builder.lifetimes);
    vkpool_host_free(host, builder.offsets);
    vkpool_host_free(host, builder.entries);
    return result;
}
