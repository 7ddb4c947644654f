/* Resolves a request's type bits, access and options to its memory types and to its first block list. The
 * result is cached in a hash table with linear probing, so the ranking runs once for each combination. */
#ifndef VKPOOL_ALLOC_TYPE_CACHE_H
#define VKPOOL_ALLOC_TYPE_CACHE_H

#include "alloc/arena_table.h"
#include "alloc/request.h"

/* A key holds every input of vkpool_rank_memory_types and of vkpool_get_block_list. */
enum {
    /* The access is in the low three bits. A movable request has the access GPU, which is 0, and this
     * instead. */
    VKPOOL_TYPE_KEY_MOVABLE_ACCESS = 7,
    /* Not 32: GCC then reloads a spilled 32-bit operand with 64 bits, which defeats store forwarding. */
    VKPOOL_TYPE_KEY_TYPE_BITS_SHIFT = 3,
    VKPOOL_TYPE_KEY_MANUAL_FLUSH_SHIFT = 35,
    VKPOOL_TYPE_KEY_SINGLE_TYPE_SHIFT = 36,
    VKPOOL_TYPE_KEY_REQUIRED_SHIFT = 37,
    VKPOOL_TYPE_KEY_PREFERRED_SHIFT = 46,
    VKPOOL_TYPE_KEY_FLAGS_LIMIT = 1 << 9, /* of those two; every defined memory property is below it */
    VKPOOL_TYPE_KEY_PRIORITY_CLASS_SHIFT = 55,
    VKPOOL_TYPE_KEY_SLICE_CLASS_SHIFT = 58,
    VKPOOL_TYPE_KEY_SLICE_CLASS_LIMIT = 1 << 6
};

static_assert(VKPOOL_ACCESS_COUNT <= VKPOOL_TYPE_KEY_MOVABLE_ACCESS && VKPOOL_PRIORITY_CLASS_COUNT <= 8);

/* Returns 0 for a request that cannot be cached. */
VKPOOL_INLINE uint64_t vkpool_make_type_key(const vkpool_request *request)
{
    const vkpool_alloc_options *options = request->options;
    uint64_t key =
        ((uint32_t)request->access + ((uint64_t)request->type_bits << VKPOOL_TYPE_KEY_TYPE_BITS_SHIFT)) |
        (uint64_t)request->slice_class << VKPOOL_TYPE_KEY_SLICE_CLASS_SHIFT |
        (uint64_t)request->priority_class << VKPOOL_TYPE_KEY_PRIORITY_CLASS_SHIFT;
    if (options->flags & VKPOOL_ALLOC_MOVABLE)
        key |= VKPOOL_TYPE_KEY_MOVABLE_ACCESS;
    if (options->flags & VKPOOL_ALLOC_MANUAL_FLUSH)
        key |= UINT64_C(1) << VKPOOL_TYPE_KEY_MANUAL_FLUSH_SHIFT;
    if (options->memory_type_bits) {
        key &= ~((uint64_t)~options->memory_type_bits << VKPOOL_TYPE_KEY_TYPE_BITS_SHIFT);
        key |= (uint64_t)vkpool_is_pow2(options->memory_type_bits) << VKPOOL_TYPE_KEY_SINGLE_TYPE_SHIFT;
    }
    if (options->required_flags | options->preferred_flags) {
        if ((options->required_flags | options->preferred_flags) >= VKPOOL_TYPE_KEY_FLAGS_LIMIT)
            return 0;
        key |= (uint64_t)options->required_flags << VKPOOL_TYPE_KEY_REQUIRED_SHIFT |
               (uint64_t)options->preferred_flags << VKPOOL_TYPE_KEY_PREFERRED_SHIFT;
    }
    return request->slice_class < VKPOOL_TYPE_KEY_SLICE_CLASS_LIMIT ? key : 0;
}

/* Returns the entry of `key`, or else the unused entry where it belongs. The table is never full. */
VKPOOL_INLINE vkpool_type_cache_entry *vkpool_find_type_cache_entry(vkpool *pool, uint64_t key)
{
    VKPOOL_ASSERT_LOCKED(pool);
    vkpool_type_cache_entry *entries = pool->allocator.type_cache;
    size_t index = (size_t)(key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - VKPOOL_TYPE_CACHE_BITS));
    while (VKPOOL_UNLIKELY(entries[index].key != key) && entries[index].key)
        index = (index + 1) % VKPOOL_TYPE_CACHE_SIZE;
    return &entries[index];
}

/* The block list in which the fast path may serve `request`, or nullptr. */
VKPOOL_INLINE vkpool_block_list *vkpool_find_fast_path_list(vkpool *pool, const vkpool_request *request)
{
    const vkpool_alloc_options *options = request->options;
    if (VKPOOL_UNLIKELY(request->dedication || (request->slice_usage && !vkpool_is_pow2(request->alignment))))
        return nullptr;
    if (!options->arena.id) {
        uint64_t key = vkpool_make_type_key(request);
        vkpool_recent_list *recent = &pool->allocator.recent_lists[request->kind][request->access];
        if (VKPOOL_UNLIKELY(recent->key != key))
            *recent = (vkpool_recent_list){key, vkpool_find_type_cache_entry(pool, key)->list};
        return recent->list;
    }
    vkpool_block_list *list = vkpool_find_arena(pool, options->arena);
    if (VKPOOL_UNLIKELY(!list || !list->fast_path_enabled || !list->set.first_block ||
                        options->flags & ~list->arena.fast_path_flags ||
                        (vkpool_access_needs_mapping(request->access) && !list->set.config.mapped) ||
                        !(request->type_bits >> list->set.config.type & 1)))
        return nullptr;
    return list;
}

/* Gives the memory types that `request` may use, best first, and in `*arena` its arena's list or nullptr.
 * Rejects a request that no type suits. */
VkResult vkpool_select_memory_types(vkpool *pool, const vkpool_request *request,
                                    vkpool_memory_type_list *types, vkpool_block_list **arena);

/* `list`, which has a block and is the first choice of `request`, has served it. The fast path uses it from
 * now on, if it can. */
void vkpool_cache_block_list(vkpool *pool, const vkpool_request *request, vkpool_block_list *list);

/* After a block of `list` has been mapped: keeps the fast path from using the list, if it no longer can. */
void vkpool_update_cached_block_list(vkpool *pool, const vkpool_block_list *list);

#endif
