/* The free-list engine: finds, allocates and frees ranges in any number of spans, using one index. It is
 * independent of Vulkan and has no lock. vkpool_ranges, pools, arenas and slices all use it. */
#ifndef VKPOOL_RANGE_ENGINE_H
#define VKPOOL_RANGE_ENGINE_H

#include "base/math.h"
#include "range/best_fit.h"
#include "range/first_fit.h"

typedef struct vkpool_engine_desc {
    uint64_t max_span_size;
    uint64_t page_size; /* a power of two, or 0 for 1; ranges of different kinds never share a page */
    vkpool_fit fit;
    vkpool_merge merge;
    uint32_t merge_threshold;
} vkpool_engine_desc;

typedef struct vkpool_engine {
    vkpool_best_fit_index best_fit; /* first, so that the hot paths need no second pointer */
    vkpool_node_table *nodes;       /* may be shared by several engines */
    /* page_mask separates the counters. Compilers would update adjacent ones with one vector operation,
     * whose load stalls after a scalar store. */
    uint64_t live_size, page_mask, range_count, peak_live_size;
    bool first_fit;
    bool is_default_policy;   /* best fit with immediate merging */
    uint32_t merge_threshold; /* the maximum unmerged_count before merging is due; 0 merges immediately */
    uint32_t unmerged_count, unmerged_capacity;
    vkpool_node **unmerged_holes; /* each one's tag number is its index in this array */
    vkpool_first_fit_index first_fit_index;
} vkpool_engine;

typedef struct vkpool_range_request {
    uint64_t size, alignment; /* both at least 1 */
    uint32_t kind;            /* VKPOOL_TAG_LINEAR, VKPOOL_TAG_OPTIMAL, or 0 to conflict with neither */
} vkpool_range_request;

/* An offset in the hole of `owner`. If no location was found, `owner` is nullptr. */
typedef struct vkpool_range_location {
    vkpool_node *owner;
    uint64_t offset;
} vkpool_range_location;

static inline bool vkpool_engine_settings_valid(vkpool_fit fit, vkpool_merge merge)
{
    return (unsigned)fit <= VKPOOL_FIT_FIRST && (unsigned)merge <= VKPOOL_MERGE_ON_DEMAND;
}

/* Returns false if out of host memory; vkpool_engine_destroy is required even then. The engine contains
 * pointers to itself, so it must not be moved. */
VKPOOL_COLD bool vkpool_engine_init(vkpool_engine *engine, vkpool_node_table *table,
                                    const vkpool_engine_desc *desc);
/* Nodes that are still in use are not returned to the node table. */
VKPOOL_COLD void vkpool_engine_destroy(vkpool_engine *engine);

/* Reserves the host memory to add one span or allocate one range, which then cannot fail. Returns false if
 * out of host memory. */
bool vkpool_engine_reserve(vkpool_engine *engine);

/* The caller owns the storage of `sentinel`. First fit searches spans in the order of their addition. */
void vkpool_engine_add_span(vkpool_engine *engine, vkpool_node *sentinel, uint64_t size, uint32_t label);
/* The span must be empty. */
void vkpool_engine_remove_span(vkpool_engine *engine, vkpool_node *sentinel);

/* Returns the lowest location for `request` in the hole of `owner`. */
vkpool_range_location vkpool_engine_fit_in_hole(const vkpool_engine *engine, vkpool_node *owner,
                                                const vkpool_range_request *request);

/* Returns the highest such location. request->alignment must be a power of two. */
vkpool_range_location vkpool_engine_fit_at_hole_end(const vkpool_engine *engine, vkpool_node *owner,
                                                    const vkpool_range_request *request);

/* Iterates over the holes of at least `size`, in the order that the fit policy prefers. Start with `after` ==
 * nullptr. Returns nullptr after the last hole. */
vkpool_node *vkpool_engine_get_next_hole(vkpool_engine *engine, uint64_t size, const vkpool_node *after);

/* Tries the best or first hole of at least request->size, then one large enough for any alignment padding,
 * then one large enough to lose a page at each end as well. If none fits, it tests up to `max_candidates`
 * holes that may be misaligned. It never merges. */
vkpool_range_location vkpool_engine_find_location(vkpool_engine *engine, const vkpool_range_request *request,
                                                  uint64_t max_candidates);

/* Returns the live node of the new range. `tag` includes the request's kind. */
vkpool_node *vkpool_engine_allocate_range(vkpool_engine *engine, vkpool_range_location location,
                                          uint64_t size, uint32_t label, uint32_t tag);

/* Both free the range of a live or pending node, invalidate its id, and cannot fail. They return the node
 * whose hole now includes the range; vkpool_is_span_empty accepts it. vkpool_engine_free follows the merge
 * mode, and vkpool_engine_free_and_merge always merges. */
vkpool_node *vkpool_engine_free(vkpool_engine *engine, vkpool_node *node);
vkpool_node *vkpool_engine_free_and_merge(vkpool_engine *engine, vkpool_node *node);

/* Merges every unmerged hole. */
void vkpool_engine_merge_all(vkpool_engine *engine);

/* Merges the unmerged holes at the end of one span, and returns true if the span is then empty. */
bool vkpool_engine_merge_span(vkpool_engine *engine, vkpool_node *sentinel);

static inline bool vkpool_engine_merge_is_due(const vkpool_engine *engine)
{
    return engine->unmerged_count > engine->merge_threshold;
}

/* Exchanges the locations (engine, label, offset and size) of two ranges of one node table. Each node keeps
 * its id, state and tag. */
void vkpool_engine_swap(vkpool_engine *engine_a, vkpool_node *a, vkpool_engine *engine_b, vkpool_node *b);

/* Reduces the range of `node` to `size`, and adds the rest to the hole after it. */
void vkpool_engine_shrink_range(vkpool_engine *engine, vkpool_node *node, uint64_t size);

uint64_t vkpool_engine_get_largest_hole(const vkpool_engine *engine);

/* ---- The fast path, which callers inline with a constant `first_fit` ---- */

/* Returns the best or first hole of at least `size`, or else a node whose hole is 0. */
VKPOOL_INLINE vkpool_node *vkpool_engine_find_hole(vkpool_engine *engine, uint64_t size, bool first_fit)
{
    if (!first_fit)
        return vkpool_best_fit_find(&engine->best_fit, size);
    vkpool_node *owner = vkpool_first_fit_find(&engine->first_fit_index, size);
    return owner ? owner : &engine->best_fit.sentinel;
}

/* vkpool_engine_find_location with max_candidates == 0. The engine must merge immediately, the alignment must
 * be a power of two, and size + alignment must not overflow. */
VKPOOL_INLINE vkpool_range_location vkpool_engine_find_fast_path(vkpool_engine *engine,
                                                                 vkpool_range_request request, bool first_fit)
{
    assert(first_fit == engine->first_fit && !engine->unmerged_count);
    assert(request.size && request.alignment && vkpool_is_pow2(request.alignment));
    uint64_t mask = request.alignment - 1;
    vkpool_node *owner = vkpool_engine_find_hole(engine, request.size, first_fit);
    uint64_t start = vkpool_get_hole_offset(owner);
    bool fits = owner->hole >= request.size + ((0 - start) & mask);
    /* A range of whole pages has no conflict, so its neighbors need not be loaded. */
    if (request.kind && engine->page_mask &&
        VKPOOL_UNLIKELY(!fits || ((((start + mask) & ~mask) | request.size) & engine->page_mask &&
                                  (owner->tag | owner->prev->tag) & (request.kind ^ VKPOOL_TAG_KINDS))))
        return vkpool_engine_find_location(
            engine, &(vkpool_range_request){request.size, request.alignment, request.kind}, 0);
    if (VKPOOL_UNLIKELY(!fits)) {
        owner = vkpool_engine_find_hole(engine, request.size + mask, first_fit);
        start = vkpool_get_hole_offset(owner);
        owner = owner->hole ? owner : nullptr;
    }
    return (vkpool_range_location){owner, (start + mask) & ~mask};
}

/* Allocates `size` at `location`, and returns the live node. Host memory must have been reserved. */
VKPOOL_INLINE vkpool_node *vkpool_engine_split(vkpool_engine *engine, vkpool_range_location location,
                                               uint64_t size, uint32_t label, uint32_t tag, bool first_fit)
{
    assert(first_fit == engine->first_fit);
    assert(size && location.offset >= vkpool_get_hole_offset(location.owner));
    assert(location.offset < location.owner->offset && size <= location.owner->offset - location.offset);
    vkpool_node_table *table = engine->nodes;
    vkpool_node *owner = location.owner;
    vkpool_node *node = vkpool_create_live_node(table, label, tag);
    node->offset = location.offset;
    node->hole = location.offset - vkpool_get_hole_offset(owner);
    node->next = owner;
    node->prev = owner->prev;
    owner->prev->next = node;
    owner->prev = node;

    engine->range_count++;
    engine->live_size += size;
    engine->peak_live_size = vkpool_max(engine->peak_live_size, engine->live_size);

    if (!first_fit)
        vkpool_best_fit_set_cached_hole(&engine->best_fit, owner);
    owner->hole = owner->offset - location.offset - size;
    if (first_fit)
        vkpool_first_fit_split(&engine->first_fit_index, node, owner);
    else
        vkpool_best_fit_insert_node(&engine->best_fit, node);
    return node;
}

/* Adds the node's hole and range to the next node's hole, frees the node, and returns the next node. */
VKPOOL_INLINE vkpool_node *vkpool_engine_coalesce(vkpool_engine *engine, vkpool_node *node, bool first_fit)
{
    assert(first_fit == engine->first_fit);
    assert(!vkpool_node_is_sentinel(node) && node->next->prev == node && node->prev->next == node);
    vkpool_node_table *table = engine->nodes;
    vkpool_node *owner = node->next;
    owner->prev = node->prev;
    node->prev->next = owner;
    uint64_t hole = owner->offset - vkpool_get_hole_offset(node);
    if (!first_fit)
        vkpool_best_fit_remove(&engine->best_fit, node);
    vkpool_push_free_node(table, node); /* early, because the index may reuse it as a bin */
    if (!first_fit)
        vkpool_best_fit_set_cached_hole(&engine->best_fit, owner);
    owner->hole = hole;
    if (first_fit)
        vkpool_first_fit_coalesce(&engine->first_fit_index, node, owner);
    return owner;
}

VKPOOL_INLINE void vkpool_engine_subtract_range(vkpool_engine *engine, const vkpool_node *node)
{
    assert(vkpool_node_has_range(node));
    assert(engine->range_count > 0 && engine->live_size >= vkpool_get_range_size(node));
    engine->range_count--;
    engine->live_size -= vkpool_get_range_size(node);
}

/* vkpool_engine_free for an engine that merges immediately. */
VKPOOL_INLINE vkpool_node *vkpool_engine_free_fast_path(vkpool_engine *engine, vkpool_node *node,
                                                        bool first_fit)
{
    assert(!engine->merge_threshold);
    vkpool_engine_subtract_range(engine, node);
    return vkpool_engine_coalesce(engine, node, first_fit);
}

#endif
