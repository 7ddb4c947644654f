/* The one allocate path. Its fast path takes a hole in the request's first block list, and is compiled into
 * each public function, so that the options a call does not use cost it nothing. Every other case goes to the
 * slow path, which gives the same placement wherever the fast path would have succeeded. */
#ifndef VKPOOL_ALLOC_ALLOCATE_H
#define VKPOOL_ALLOC_ALLOCATE_H

#include "alloc/free.h"
#include "alloc/range_request.h"
#include "alloc/type_cache.h"

/* The node of a new allocation, or nullptr and the reason. It is returned in registers. */
typedef struct vkpool_allocate_result {
    vkpool_node *node;
    VkResult result;
} vkpool_allocate_result;

/* The records of an allocation. Each is nullptr if the allocation has none. */
typedef struct vkpool_records {
    vkpool_metadata *metadata;
    vkpool_movable_state *movable;
} vkpool_records;

/* vkpool_allocate for every case. */
vkpool_allocate_result vkpool_allocate_slow_path(vkpool *pool, const vkpool_request *request,
                                                 vkpool_allocation *out);

/* vkpool_try_fast_path for a first-fit list. */
vkpool_node *vkpool_try_first_fit(vkpool *pool, vkpool_block_list *list, VkDeviceSize size,
                                  VkDeviceSize alignment, uint32_t tag, vkpool_allocation *out);

VKPOOL_INLINE bool vkpool_request_needs_metadata(const vkpool_request *request)
{
    return vkpool_type_owns_handle(request->resource_type) || request->name || request->options->user_data;
}

/* The pool's tag bits that follow from `request` alone. */
VKPOOL_INLINE uint32_t vkpool_get_request_tag(const vkpool_request *request)
{
    uint32_t tag = (uint32_t)request->resource_type * VKPOOL_TAG_RESOURCE_TYPE_UNIT;
    if (vkpool_request_needs_metadata(request))
        tag |= VKPOOL_TAG_HAS_METADATA;
    if (request->name)
        tag |= VKPOOL_TAG_NEEDS_SLOW_FREE;
    if (request->options->flags & VKPOOL_ALLOC_MOVABLE)
        tag |= VKPOOL_TAG_MOVABLE;
    return tag;
}

VKPOOL_INLINE void vkpool_init_movable_state(const vkpool *pool, vkpool_movable_state *movable,
                                             const vkpool_request *request)
{
    const vkpool_alloc_options *options = request->options;
    movable->alignment = request->alignment;
    atomic_store_explicit(&movable->ready_frame,
                          request->buffer || request->image ? UINT64_MAX : vkpool_get_current_frame(pool),
                          memory_order_relaxed);
    movable->move = nullptr;
    movable->saved_chain = nullptr;
    movable->type_bits = request->type_bits;
    movable->required_flags = options->required_flags;
    movable->preferred_flags = options->preferred_flags;
    movable->memory_type_bits = options->memory_type_bits;
    movable->resting_layout = options->resting_layout;
    movable->queue_family = options->queue_family;
    movable->creation_epoch = pool->timelines.epoch;
    movable->flags = (uint16_t)options->flags;
    movable->is_release_due = false;
}

/* Initializes the records that `tag` calls for, except the handle and the create info. If host memory is
 * exhausted, it frees the range of `node` and returns false. */
VKPOOL_INLINE bool vkpool_init_records(vkpool *pool, vkpool_block_list *list, vkpool_node *node,
                                       const vkpool_request *request, uint32_t tag, vkpool_records *out)
{
    *out = (vkpool_records){};
    vkpool_allocator *allocator = &pool->allocator;
    uint32_t index = vkpool_get_live_node_index(node);
    if (tag & VKPOOL_TAG_MOVABLE) {
        vkpool_movable_state *movable =
            vkpool_sparse_array_ensure(&allocator->movable_states, &pool->host, index, sizeof *movable);
        if (VKPOOL_UNLIKELY(!movable))
            goto fail;
        vkpool_init_movable_state(pool, movable, request);
        out->movable = movable;
    }
    if (tag & VKPOOL_TAG_HAS_METADATA) {
        vkpool_metadata *metadata =
            vkpool_sparse_array_ensure(&allocator->metadata, &pool->host, index, sizeof *metadata);
        if (VKPOOL_UNLIKELY(!metadata))
            goto fail;
        out->metadata = metadata;
        metadata->size = request->size;
        metadata->user_data = request->options->user_data;
        metadata->name = request->name ? vkpool_host_strdup(&pool->host, request->name) : nullptr;
        if (VKPOOL_UNLIKELY(request->name && !metadata->name))
            goto fail;
    }
    if (tag & VKPOOL_TAG_MOVABLE)
        list->movable_count++;
    return true;

fail:
    vkpool_free_range(pool, node);
    return false;
}

/* Allocates a range with `tag`, which includes the kind, and fills `*out`. Returns nullptr, and changes
 * nothing but `*out`, unless `list` has a suitable hole and no other work is due. `first_fit` is a constant.
 */
VKPOOL_INLINE vkpool_node *vkpool_try_fast_path(vkpool *pool, vkpool_block_list *list, VkDeviceSize size,
                                                VkDeviceSize alignment, vkpool_kind kind, uint32_t tag,
                                                vkpool_allocation *out, bool first_fit)
{
    vkpool_engine *engine = &list->set.engine;
    assert(list->fast_path_enabled && engine->first_fit == first_fit);
    vkpool_range_request range = vkpool_round_range_request(list, size, alignment, kind);
    tag |= range.kind;
    if (!(tag & VKPOOL_TAG_HAS_METADATA))
        tag |= (uint32_t)(range.size - size) << VKPOOL_TAG_NUMBER_SHIFT;
    out->size = size;
    out->memory_type = list->set.config.type;
    out->flags = list->allocation_flags;
    if (VKPOOL_UNLIKELY(!pool->allocator.requests_until_tick) ||
        VKPOOL_UNLIKELY(!vkpool_node_table_is_ready(engine->nodes)))
        return nullptr;
    vkpool_range_location location = vkpool_engine_find_fast_path(engine, range, first_fit);
    if (VKPOOL_UNLIKELY(!location.owner))
        return nullptr;
    uint32_t block_index = location.owner->label;
    vkpool_block *block = vkpool_get_block(pool, location.owner);
    if (VKPOOL_UNLIKELY(block->idle)) {
        if (vkpool_block_is_oversized(&pool->memory, block))
            return nullptr;
        vkpool_remove_from_idle_list(&pool->memory, block);
    }
    pool->allocator.requests_until_tick--;
    out->memory = block->memory;
    out->offset = location.offset;
    out->mapped = block->mapped ? block->mapped + location.offset : nullptr;
    vkpool_node *node = vkpool_engine_split(engine, location, range.size, block_index, tag, first_fit);
    out->id = vkpool_get_node_id(&pool->nodes, node);
    return node;
}

/* The fast path of vkpool_allocate. It keeps the lock. If it returns nullptr, the slow path must follow. */
VKPOOL_INLINE vkpool_node *vkpool_allocate_fast_path(vkpool *pool, const vkpool_request *request,
                                                     vkpool_allocation *out, vkpool_records *records)
{
    assert(request->size && request->alignment && request->type_bits);
    vkpool_block_list *list = vkpool_find_fast_path_list(pool, request);
    if (VKPOOL_UNLIKELY(!list))
        return nullptr;
    uint32_t tag = vkpool_get_request_tag(request);
    vkpool_node *node;
    if (VKPOOL_UNLIKELY(list->set.engine.first_fit))
        node = vkpool_try_first_fit(pool, list, request->size, request->alignment, tag | request->kind, out);
    else
        node = vkpool_try_fast_path(pool, list, request->size, request->alignment, request->kind, tag, out,
                                    false);
    if (VKPOOL_UNLIKELY(!node || !vkpool_init_records(pool, list, node, request, tag, records)))
        return nullptr;
    return node;
}

/* Allocates memory for `request` and fills `*out`, which a failure leaves undefined. It may release the lock
 * temporarily, but not once it has a node, and may retire blocks. For a resource that vkpool created, the
 * caller stores the handle before it unlocks. */
VKPOOL_INLINE vkpool_allocate_result vkpool_allocate(vkpool *pool, const vkpool_request *request,
                                                     vkpool_allocation *out)
{
    vkpool_node *node = vkpool_allocate_fast_path(pool, request, out, &(vkpool_records){});
    if (VKPOOL_LIKELY(node))
        return (vkpool_allocate_result){.node = node};
    /* Only the copy's address escapes, so the compiler keeps `*request` in registers and constants. */
    vkpool_request copy = *request;
    return vkpool_allocate_slow_path(pool, &copy, out);
}

#endif
