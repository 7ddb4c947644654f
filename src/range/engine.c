/* The engine's slow paths: both fit policies, arbitrary alignments, page conflicts and deferred merging. */
#include "range/engine.h"

/* The default of desc.merge_threshold, as the public headers document it. */
constexpr uint32_t DEFAULT_MERGE_THRESHOLD = 100;

bool vkpool_engine_init(vkpool_engine *engine, vkpool_node_table *table, const vkpool_engine_desc *desc)
{
    assert(vkpool_engine_settings_valid(desc->fit, desc->merge) && vkpool_is_pow2(desc->page_size));
    *engine = (vkpool_engine){
        .nodes = table,
        .page_mask = vkpool_saturating_sub(desc->page_size, 1),
        .first_fit = desc->fit == VKPOOL_FIT_FIRST,
    };
    if (desc->merge == VKPOOL_MERGE_DEFERRED)
        engine->merge_threshold = desc->merge_threshold ? desc->merge_threshold : DEFAULT_MERGE_THRESHOLD;
    else if (desc->merge == VKPOOL_MERGE_ON_DEMAND)
        engine->merge_threshold = UINT32_MAX;
    engine->is_default_policy = !engine->first_fit && !engine->merge_threshold;
    vkpool_best_fit_init(&engine->best_fit, table, desc->max_span_size);
    return !engine->first_fit || vkpool_first_fit_init(&engine->first_fit_index, table->host);
}

bool vkpool_engine_reserve(vkpool_engine *engine)
{
    const vkpool_host_allocator *host = engine->nodes->host;
    if (!vkpool_node_table_is_ready(engine->nodes) && !vkpool_node_table_refill(engine->nodes))
        return false;
    if (engine->first_fit)
        return vkpool_first_fit_is_ready(&engine->first_fit_index) ||
               vkpool_first_fit_reserve(&engine->first_fit_index, host);
    return engine->best_fit.classes || vkpool_best_fit_create_classes(&engine->best_fit);
}

void vkpool_engine_destroy(vkpool_engine *engine)
{
    vkpool_first_fit_destroy(&engine->first_fit_index, engine->nodes->host);
    vkpool_best_fit_destroy(&engine->best_fit);
    vkpool_host_free(engine->nodes->host, engine->unmerged_holes);
}

void vkpool_engine_add_span(vkpool_engine *engine, vkpool_node *sentinel, uint64_t size, uint32_t label)
{
    assert(size > 0 && size <= engine->best_fit.max_size);
    vkpool_init_sentinel(sentinel, size, label);
    if (engine->first_fit)
        vkpool_first_fit_add_span(&engine->first_fit_index, sentinel);
    else
        vkpool_best_fit_add_cached_hole(&engine->best_fit, sentinel);
}

void vkpool_engine_remove_span(vkpool_engine *engine, vkpool_node *sentinel)
{
    assert(vkpool_node_is_sentinel(sentinel) && vkpool_is_span_empty(sentinel));
    if (engine->first_fit)
        vkpool_first_fit_remove_span(&engine->first_fit_index, sentinel);
    else
        vkpool_best_fit_remove(&engine->best_fit, sentinel);
}

/* Shrinks [*start, *end) to exclude any page that contains a range of `conflicting_kinds`. A page contains
 * only one kind, so only the nearest range on each side matters; unmerged holes before it are skipped. */
static void engine_exclude_conflicting_pages(uint64_t page_mask, const vkpool_node *owner,
                                             uint32_t conflicting_kinds, uint64_t *start, uint64_t *end)
{
    const vkpool_node *below = owner->prev;
    while (vkpool_node_is_unmerged_hole(below) && vkpool_get_hole_offset(below) > (*start & ~page_mask))
        below = below->prev;
    if (below->tag & conflicting_kinds)
        *start = (*start + page_mask) & ~page_mask;

    const vkpool_node *above = owner;
    while (vkpool_node_is_unmerged_hole(above) && above->next->offset <= (*end | page_mask))
        above = above->next;
    if (above->tag & conflicting_kinds)
        *end &= ~page_mask;
}

/* Sets [*start, *end) to the part of the hole of `owner` that the request's kind may use. *start may exceed
 * *end. */
VKPOOL_INLINE void engine_get_usable_interval(const vkpool_engine *engine, const vkpool_node *owner,
                                              const vkpool_range_request *request, uint64_t *start,
                                              uint64_t *end)
{
    assert(request->size && request->alignment && request->kind < VKPOOL_TAG_KINDS);
    *start = vkpool_get_hole_offset(owner);
    *end = owner->offset;
    if (engine->page_mask && request->kind)
        engine_exclude_conflicting_pages(engine->page_mask, owner, request->kind ^ VKPOOL_TAG_KINDS, start,
                                         end);
}

vkpool_range_location vkpool_engine_fit_in_hole(const vkpool_engine *engine, vkpool_node *owner,
                                                const vkpool_range_request *request)
{
    uint64_t start, end;
    engine_get_usable_interval(engine, owner, request, &start, &end);
    uint64_t available_bytes = vkpool_saturating_sub(end, start);
    uint64_t padding = vkpool_compute_padding(start, request->alignment);
    bool fits = available_bytes >= request->size && available_bytes - request->size >= padding;
    return (vkpool_range_location){fits ? owner : nullptr, start + padding};
}

vkpool_range_location vkpool_engine_fit_at_hole_end(const vkpool_engine *engine, vkpool_node *owner,
                                                    const vkpool_range_request *request)
{
    assert(vkpool_is_pow2(request->alignment));
    uint64_t start, end;
    engine_get_usable_interval(engine, owner, request, &start, &end);
    uint64_t offset = vkpool_saturating_sub(end, request->size) & ~(request->alignment - 1);
    bool fits = end >= request->size && offset >= start;
    return (vkpool_range_location){fits ? owner : nullptr, offset};
}

vkpool_node *vkpool_engine_get_next_hole(vkpool_engine *engine, uint64_t size, const vkpool_node *after)
{
    if (engine->first_fit && after)
        return vkpool_first_fit_find_next(&engine->first_fit_index, after, size);
    if (engine->first_fit)
        return vkpool_first_fit_find(&engine->first_fit_index, size);
    if (!engine->best_fit.classes)
        return nullptr;
    vkpool_node *node = after ? vkpool_best_fit_find_next(&engine->best_fit, after)
                              : vkpool_best_fit_find(&engine->best_fit, size);
    return node->hole ? node : nullptr;
}

static vkpool_range_location engine_try_holes(vkpool_engine *engine, const vkpool_range_request *request,
                                              uint64_t size, uint64_t max_candidates)
{
    vkpool_range_location location = {};
    vkpool_node *owner = nullptr;
    while (!location.owner && max_candidates-- &&
           (owner = vkpool_engine_get_next_hole(engine, size, owner)) != nullptr)
        location = vkpool_engine_fit_in_hole(engine, owner, request);
    return location;
}

vkpool_range_location vkpool_engine_find_location(vkpool_engine *engine, const vkpool_range_request *request,
                                                  uint64_t max_candidates)
{
    vkpool_range_location location = engine_try_holes(engine, request, request->size, 1);
    if (location.owner)
        return location;
    /* Page padding is assumed only after a neighbor of the other kind has ruled a hole out. Otherwise ranges
     * of one kind would skip every hole below two pages. */
    uint64_t padded_size = vkpool_saturating_add(request->size, request->alignment - 1);
    location = engine_try_holes(engine, request, padded_size, 1);
    if (!location.owner && request->kind && engine->page_mask)
        location =
            engine_try_holes(engine, request, vkpool_saturating_add(padded_size, 2 * engine->page_mask), 1);
    return location.owner ? location : engine_try_holes(engine, request, request->size, max_candidates);
}

static vkpool_node *engine_coalesce_node(vkpool_engine *engine, vkpool_node *node)
{
    return engine->first_fit ? vkpool_engine_coalesce(engine, node, true)
                             : vkpool_engine_coalesce(engine, node, false);
}

static vkpool_node *engine_merge_hole(vkpool_engine *engine, vkpool_node *node)
{
    uint32_t index = vkpool_get_tag_number(node);
    assert(vkpool_node_is_unmerged_hole(node));
    assert(index < engine->unmerged_count && engine->unmerged_holes[index] == node);
    vkpool_node *last = engine->unmerged_holes[--engine->unmerged_count];
    engine->unmerged_holes[index] = last;
    vkpool_set_tag_number(last, index);
    return engine_coalesce_node(engine, node);
}

vkpool_node *vkpool_engine_allocate_range(vkpool_engine *engine, vkpool_range_location location,
                                          uint64_t size, uint32_t label, uint32_t tag)
{
    vkpool_node *node = engine->first_fit ? vkpool_engine_split(engine, location, size, label, tag, true)
                                          : vkpool_engine_split(engine, location, size, label, tag, false);
    if (vkpool_node_is_unmerged_hole(location.owner) && !location.owner->hole)
        engine_merge_hole(engine, location.owner);
    return node;
}

vkpool_node *vkpool_engine_free_and_merge(vkpool_engine *engine, vkpool_node *node)
{
    vkpool_engine_subtract_range(engine, node);
    return engine_coalesce_node(engine, node);
}

/* Reserves what one more unmerged hole needs: an entry in unmerged_holes, and a node for a bin. */
static bool engine_reserve_unmerged_hole(vkpool_engine *engine)
{
    if (engine->unmerged_count == engine->unmerged_capacity) {
        uint32_t capacity = engine->unmerged_count ? 2 * engine->unmerged_count : 128;
        if (capacity - 1 > VKPOOL_TAG_NUMBER_MAX)
            return false;
        vkpool_node **unmerged_holes =
            vkpool_host_grow(engine->nodes->host, engine->unmerged_holes, engine->unmerged_count, capacity,
                             sizeof(vkpool_node *));
        if (!unmerged_holes)
            return false;
        engine->unmerged_holes = unmerged_holes;
        engine->unmerged_capacity = capacity;
    }
    return engine->nodes->free_count || vkpool_node_table_refill(engine->nodes);
}

vkpool_node *vkpool_engine_free(vkpool_engine *engine, vkpool_node *node)
{
    /* Merging never allocates, so it is also the fallback when host memory is exhausted. */
    if (!engine->merge_threshold || !engine_reserve_unmerged_hole(engine))
        return vkpool_engine_free_and_merge(engine, node);

    uint64_t size = vkpool_get_range_size(node);
    vkpool_engine_subtract_range(engine, node);
    if (!engine->first_fit)
        vkpool_best_fit_set_cached_hole(&engine->best_fit, node);

    node->offset += size;
    node->hole += size;
    vkpool_mark_node_unmerged(node, engine->unmerged_count);
    assert(engine->unmerged_count < engine->unmerged_capacity);
    engine->unmerged_holes[engine->unmerged_count++] = node;
    if (engine->first_fit)
        vkpool_first_fit_increase_key(node);
    return node;
}

void vkpool_engine_merge_all(vkpool_engine *engine)
{
    while (engine->unmerged_count)
        engine_merge_hole(engine, engine->unmerged_holes[engine->unmerged_count - 1]);
}

bool vkpool_engine_merge_span(vkpool_engine *engine, vkpool_node *sentinel)
{
    assert(vkpool_node_is_sentinel(sentinel));
    while (vkpool_node_is_unmerged_hole(sentinel->prev))
        engine_merge_hole(engine, sentinel->prev);
    return vkpool_is_span_empty(sentinel);
}

/* Moves `destination` to the location of `source`, both in its span and in the index. */
static void engine_replace_node(vkpool_engine *engine, const vkpool_node *source, vkpool_node *destination)
{
    vkpool_copy_node_location(destination, source);
    destination->prev->next = destination;
    destination->next->prev = destination;
    if (engine->first_fit) {
        vkpool_first_fit_relocate(destination);
    } else if (source == engine->best_fit.cached_hole) {
        engine->best_fit.cached_hole = destination;
    } else if (destination->hole) {
        *destination->incoming_link = destination;
        destination->next_same_size->incoming_link = &destination->next_same_size;
    }
}

void vkpool_engine_swap(vkpool_engine *engine_a, vkpool_node *a, vkpool_engine *engine_b, vkpool_node *b)
{
    assert(engine_a->nodes == engine_b->nodes && a != b);
    assert(vkpool_node_has_range(a) && vkpool_node_has_range(b));
    vkpool_node temporary = {};
    engine_replace_node(engine_a, a, &temporary);
    engine_replace_node(engine_b, b, a);
    /* NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): this redirects every link to `temporary` */
    engine_replace_node(engine_a, &temporary, b);
}

VKPOOL_COLD void vkpool_engine_shrink_range(vkpool_engine *engine, vkpool_node *node, uint64_t size)
{
    assert(vkpool_node_has_range(node) && size && size < vkpool_get_range_size(node));
    vkpool_node *owner = node->next;
    uint64_t freed_size = vkpool_get_range_size(node) - size;
    engine->live_size -= freed_size;
    if (!engine->first_fit)
        vkpool_best_fit_set_cached_hole(&engine->best_fit, owner);
    owner->hole += freed_size;
    if (engine->first_fit && owner != engine->first_fit_index.last)
        vkpool_first_fit_increase_key(owner);
}

uint64_t vkpool_engine_get_largest_hole(const vkpool_engine *engine)
{
    return engine->first_fit ? vkpool_first_fit_get_largest_hole(&engine->first_fit_index)
                             : vkpool_best_fit_get_largest_hole(&engine->best_fit);
}
