#include "alloc/type_cache.h"

#include "vkpool/arena.h"

#include <string.h>

static VkResult type_cache_check_arena(const vkpool_request *request, const vkpool_block_list *arena)
{
    const vkpool_call *call = request->call;
    const vkpool_block_config *config = &arena->set.config;
    uint32_t flags = request->options->flags;
    bool is_linear = arena->arena.flags & VKPOOL_ARENA_LINEAR;
    if (flags & VKPOOL_ALLOC_UPPER && !is_linear)
        return VKPOOL_REJECT(
            call, "options.flags (0x%" PRIx32 ") has UPPER, but options.arena is not a linear arena", flags);
    if (!(request->type_bits >> config->type & 1))
        return VKPOOL_REJECT(call,
                             "options.arena has memory type %" PRIu32 ", which memoryTypeBits (0x%" PRIx32
                             ") does not allow",
                             config->type, request->type_bits);
    if (vkpool_access_needs_mapping(request->access) && !config->mapped &&
        !(arena->arena.flags & VKPOOL_ARENA_MAP_ON_DEMAND))
        return VKPOOL_REJECT(call,
                             "desc.access (%d) requires mapped memory, but options.arena is not mapped; "
                             "create the arena with that access",
                             (int)request->access);
    if (is_linear && (request->dedication == VKPOOL_DEDICATION_REQUIRED || flags & VKPOOL_ALLOC_MOVABLE))
        return VKPOOL_REJECT(call,
                             "options.arena is linear, so it cannot hold a dedicated or movable allocation "
                             "(options.flags is 0x%" PRIx32 ")",
                             flags);
    if (flags & VKPOOL_ALLOC_MOVABLE &&
        (config->mapped || arena->arena.flags & VKPOOL_ARENA_MAP_ON_DEMAND || config->memory_next))
        return VKPOOL_REJECT(call,
                             "options.flags (0x%" PRIx32
                             ") has MOVABLE, but options.arena is mapped or has a memory_next",
                             flags);
    return VK_SUCCESS;
}

/* VUID-vkBindBufferMemory-bufferDeviceAddress-03339 */
static VkResult type_cache_check_allocate_flags(const vkpool_request *request, const vkpool_block_list *arena)
{
    const void *next = request->options->memory_next;
    if (!next && arena)
        next = arena->set.config.memory_next;
    if (!next || !request->needs_address)
        return VK_SUCCESS;
    const VkMemoryAllocateFlagsInfo *info =
        vkpool_find_in_chain(next, VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
    if (info && !(info->flags & VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT))
        return VKPOOL_REJECT(request->call,
                             "memory_next has a VkMemoryAllocateFlagsInfo whose flags (0x%" PRIx32
                             ") do not contain the DEVICE_ADDRESS bit, which the buffer's usage requires",
                             info->flags);
    return VK_SUCCESS;
}

static void type_cache_get_types(vkpool *pool, const vkpool_request *request, vkpool_memory_type_list *types)
{
    vkpool_allocator *allocator = &pool->allocator;
    uint64_t key = vkpool_make_type_key(request);
    const vkpool_type_cache_entry *entry = vkpool_find_type_cache_entry(pool, key);
    if (entry->key) {
        *types = entry->types;
        return;
    }
    vkpool_rank_memory_types(&pool->device, request->access, request->type_bits, request->options, types);
    if (!key || !types->count)
        return;
    /* Programs use a handful of combinations. One that uses more restarts the table, so probes stay short. */
    if (allocator->type_cache_count == VKPOOL_TYPE_CACHE_SIZE * 3 / 4) {
        memset(allocator->type_cache, 0, sizeof allocator->type_cache);
        allocator->type_cache_count = 0;
    }
    allocator->type_cache_count++;
    *vkpool_find_type_cache_entry(pool, key) = (vkpool_type_cache_entry){.key = key, .types = *types};
}

VkResult vkpool_select_memory_types(vkpool *pool, const vkpool_request *request,
                                    vkpool_memory_type_list *types, vkpool_block_list **arena)
{
    const vkpool_alloc_options *options = request->options;
    *arena = options->arena.id ? vkpool_require_arena(pool, request->call, "options.arena", options->arena)
                               : nullptr;
    if (options->arena.id && !*arena)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    VkResult result = type_cache_check_allocate_flags(request, *arena);
    if (result != VK_SUCCESS)
        return result;
    if (*arena) {
        types->count = 1;
        types->types[0] = (uint8_t)(*arena)->set.config.type;
        return type_cache_check_arena(request, *arena);
    }
    type_cache_get_types(pool, request, types);
    if (!types->count)
        return VKPOOL_REJECT(request->call,
                             "no usable memory type suits requirements.memoryTypeBits (0x%" PRIx32
                             "), desc.access (%d), options.required_flags (0x%" PRIx32
                             ") and options.memory_type_bits (0x%" PRIx32 ")",
                             request->type_bits, (int)request->access, options->required_flags,
                             options->memory_type_bits);
    return VK_SUCCESS;
}

/* The fast path returns a block's mapping, which a movable allocation must not have. */
static bool type_cache_allows_list(const vkpool_block_list *list)
{
    return list->fast_path_enabled &&
           !(list->key.purpose == VKPOOL_LIST_MOVABLE && list->set.late_mapped_count);
}

VKPOOL_COLD void vkpool_update_cached_block_list(vkpool *pool, const vkpool_block_list *list)
{
    if (type_cache_allows_list(list))
        return;
    memset(pool->allocator.recent_lists, 0, sizeof pool->allocator.recent_lists);
    for (size_t i = 0; i < VKPOOL_TYPE_CACHE_SIZE; i++)
        if (pool->allocator.type_cache[i].list == list)
            pool->allocator.type_cache[i].list = nullptr;
}

void vkpool_cache_block_list(vkpool *pool, const vkpool_request *request, vkpool_block_list *list)
{
    assert(list->set.first_block);
    if (!type_cache_allows_list(list) || request->options->arena.id ||
        vkpool_needs_pageable_block(pool, request))
        return;
    vkpool_type_cache_entry *entry = vkpool_find_type_cache_entry(pool, vkpool_make_type_key(request));
    if (!entry->key)
        return;
    entry->list = list;
    pool->allocator.recent_lists[request->kind][request->access] = (vkpool_recent_list){};
}
