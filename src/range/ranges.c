/* The functions of vkpool/ranges.h: argument validation around the engine. */
#include "range/ranges.h"

#include "range/validate_engine.h"

VKPOOL_COLD vkpool_ranges_result vkpool_ranges_create(const vkpool_ranges_desc *desc, vkpool_ranges **out)
{
    if (out)
        *out = nullptr;
    if (!desc || !out || !desc->host_allocator.allocate != !desc->host_allocator.release)
        return VKPOOL_RANGES_BAD_POINTER;
    if (!desc->size)
        return VKPOOL_RANGES_BAD_SIZE;
    if (!vkpool_engine_settings_valid(desc->fit, desc->merge))
        return VKPOOL_RANGES_BAD_SETTING;

    vkpool_ranges *ranges = vkpool_host_alloc(&desc->host_allocator, 1, sizeof *ranges);
    if (!ranges)
        return VKPOOL_RANGES_NO_HOST_MEMORY;
    ranges->host = desc->host_allocator;
    ranges->plan = nullptr;
    vkpool_node_table_init(&ranges->nodes, &ranges->host);
    vkpool_engine_desc engine = {.max_span_size = desc->size,
                                 .fit = desc->fit,
                                 .merge = desc->merge,
                                 .merge_threshold = desc->merge_threshold};
    if (!vkpool_engine_init(&ranges->engine, &ranges->nodes, &engine) ||
        !vkpool_engine_reserve(&ranges->engine)) {
        vkpool_ranges_destroy(ranges);
        return VKPOOL_RANGES_NO_HOST_MEMORY;
    }
    vkpool_engine_add_span(&ranges->engine, &ranges->sentinel, desc->size, 0);
    *out = ranges;
    return VKPOOL_RANGES_OK;
}

void vkpool_ranges_destroy(vkpool_ranges *ranges)
{
    if (!ranges)
        return;
    if (ranges->plan)
        ranges->discard_plan(ranges);
    vkpool_host_allocator host = ranges->host;
    vkpool_engine_destroy(&ranges->engine);
    vkpool_node_table_destroy(&ranges->nodes);
    vkpool_host_free(&host, ranges);
}

static VKPOOL_NOINLINE vkpool_ranges_result ranges_alloc_slow_path(vkpool_ranges *ranges, uint64_t size,
                                                                   uint64_t alignment, vkpool_range *out)
{
    if (out)
        *out = (vkpool_range){};
    if (!ranges || !out)
        return VKPOOL_RANGES_BAD_POINTER;
    if (!size)
        return VKPOOL_RANGES_BAD_SIZE;
    if (!alignment)
        return VKPOOL_RANGES_BAD_ALIGNMENT;

    vkpool_engine *engine = &ranges->engine;
    vkpool_range_request request = {.size = size, .alignment = alignment};
    vkpool_range_location location = vkpool_engine_find_location(engine, &request, UINT64_MAX);
    if (!location.owner && engine->unmerged_count) {
        vkpool_engine_merge_all(&ranges->engine);
        location = vkpool_engine_find_location(engine, &request, UINT64_MAX);
    }
    if (!location.owner)
        return VKPOOL_RANGES_NO_PLACE;
    if (!vkpool_engine_reserve(engine))
        return VKPOOL_RANGES_NO_HOST_MEMORY;
    *out = (vkpool_range){
        location.offset,
        vkpool_get_node_id(&ranges->nodes, vkpool_engine_allocate_range(engine, location, size, 0, 0))};
    return VKPOOL_RANGES_OK;
}

VKPOOL_INLINE vkpool_ranges_result ranges_alloc_fast_path(vkpool_ranges *ranges, uint64_t size,
                                                          uint64_t alignment, vkpool_range *out,
                                                          bool first_fit)
{
    vkpool_range_location location =
        vkpool_engine_find_fast_path(&ranges->engine, (vkpool_range_request){size, alignment, 0}, first_fit);
    if (VKPOOL_UNLIKELY(!location.owner))
        return ranges_alloc_slow_path(ranges, size, alignment, out);
    out->offset = location.offset;
    out->id = vkpool_get_node_id(&ranges->nodes,
                                 vkpool_engine_split(&ranges->engine, location, size, 0, 0, first_fit));
    return VKPOOL_RANGES_OK;
}

static VKPOOL_NOINLINE vkpool_ranges_result ranges_alloc_nondefault_policy(vkpool_ranges *ranges,
                                                                           uint64_t size, uint64_t alignment,
                                                                           vkpool_range *out)
{
    if (VKPOOL_UNLIKELY(ranges->engine.merge_threshold ||
                        !vkpool_first_fit_is_ready(&ranges->engine.first_fit_index)))
        return ranges_alloc_slow_path(ranges, size, alignment, out);
    return ranges_alloc_fast_path(ranges, size, alignment, out, true);
}

vkpool_ranges_result vkpool_ranges_alloc(vkpool_ranges *ranges, uint64_t size, uint64_t alignment,
                                         vkpool_range *out)
{
    if (VKPOOL_UNLIKELY(!ranges || !out || ((size - 1) | (alignment - 1)) >> 63 ||
                        !vkpool_is_pow2(alignment) || !vkpool_node_table_is_ready(&ranges->nodes)))
        return ranges_alloc_slow_path(ranges, size, alignment, out);
    if (VKPOOL_UNLIKELY(!ranges->engine.is_default_policy))
        return ranges_alloc_nondefault_policy(ranges, size, alignment, out);
    return ranges_alloc_fast_path(ranges, size, alignment, out, false);
}

static VKPOOL_NOINLINE vkpool_ranges_result ranges_free_nondefault_policy(vkpool_ranges *ranges,
                                                                          vkpool_node *node)
{
    if (!ranges->engine.merge_threshold) {
        vkpool_engine_free_fast_path(&ranges->engine, node, true);
        return VKPOOL_RANGES_OK;
    }
    vkpool_engine_free(&ranges->engine, node);
    if (vkpool_engine_merge_is_due(&ranges->engine))
        vkpool_engine_merge_all(&ranges->engine);
    return VKPOOL_RANGES_OK;
}

vkpool_ranges_result vkpool_ranges_free(vkpool_ranges *ranges, vkpool_range range)
{
    if (VKPOOL_UNLIKELY(!ranges))
        return VKPOOL_RANGES_BAD_POINTER;
    vkpool_node *node = vkpool_find_node(&ranges->nodes, range.id);
    if (VKPOOL_UNLIKELY(!node))
        return range.id ? VKPOOL_RANGES_BAD_ID : VKPOOL_RANGES_OK;
    if (VKPOOL_UNLIKELY(!ranges->engine.is_default_policy))
        return ranges_free_nondefault_policy(ranges, node);
    vkpool_engine_free_fast_path(&ranges->engine, node, false);
    return VKPOOL_RANGES_OK;
}

vkpool_ranges_result vkpool_ranges_clear(vkpool_ranges *ranges)
{
    if (!ranges)
        return VKPOOL_RANGES_BAD_POINTER;
    if (ranges->plan)
        ranges->discard_plan(ranges);
    vkpool_engine_merge_all(&ranges->engine);
    while (!vkpool_is_span_empty(&ranges->sentinel))
        vkpool_engine_free_and_merge(&ranges->engine, ranges->sentinel.prev);
    return VKPOOL_RANGES_OK;
}

static vkpool_range_info ranges_get_range_info(const vkpool_ranges *ranges, const vkpool_node *node)
{
    return (vkpool_range_info){node->offset, vkpool_get_range_size(node),
                               vkpool_get_node_id(&ranges->nodes, node), node->label};
}

vkpool_ranges_result vkpool_ranges_query(const vkpool_ranges *ranges, vkpool_range range,
                                         vkpool_range_info *out)
{
    if (!ranges || !out)
        return VKPOOL_RANGES_BAD_POINTER;
    const vkpool_node *node = vkpool_find_node(&ranges->nodes, range.id);
    *out = node ? ranges_get_range_info(ranges, node) : (vkpool_range_info){};
    return node ? VKPOOL_RANGES_OK : VKPOOL_RANGES_BAD_ID;
}

vkpool_ranges_result vkpool_ranges_set_user(vkpool_ranges *ranges, vkpool_range range, uint32_t user)
{
    if (!ranges)
        return VKPOOL_RANGES_BAD_POINTER;
    vkpool_node *node = vkpool_find_node(&ranges->nodes, range.id);
    if (!node)
        return VKPOOL_RANGES_BAD_ID;
    node->label = user;
    return VKPOOL_RANGES_OK;
}

vkpool_ranges_result vkpool_ranges_get_stats(const vkpool_ranges *ranges, vkpool_ranges_stats *out)
{
    if (!ranges || !out)
        return VKPOOL_RANGES_BAD_POINTER;
    const vkpool_engine *engine = &ranges->engine;
    *out = (vkpool_ranges_stats){.size = ranges->sentinel.offset,
                                 .live_size = engine->live_size,
                                 .peak_live_size = engine->peak_live_size,
                                 .range_count = engine->range_count,
                                 .largest_hole = vkpool_engine_get_largest_hole(engine)};
    out->fragmentation = vkpool_compute_fragmentation(out->largest_hole, out->size - out->live_size);
    return VKPOOL_RANGES_OK;
}

vkpool_ranges_result vkpool_ranges_walk(const vkpool_ranges *ranges,
                                        void (*visit)(void *user, const vkpool_range_info *info), void *user)
{
    if (!ranges || !visit)
        return VKPOOL_RANGES_BAD_POINTER;
    const vkpool_node *node = &ranges->sentinel;
    do {
        node = node->next;
        if (node->hole)
            visit(user, &(vkpool_range_info){.offset = vkpool_get_hole_offset(node), .size = node->hole});
        if (vkpool_node_is_live(node)) {
            vkpool_range_info info = ranges_get_range_info(ranges, node);
            visit(user, &info);
        }
    } while (node != &ranges->sentinel);
    return VKPOOL_RANGES_OK;
}

vkpool_ranges_result vkpool_ranges_validate(const vkpool_ranges *ranges)
{
    if (!ranges)
        return VKPOOL_RANGES_BAD_POINTER;
    vkpool_engine_totals totals = {};
    bool is_valid = vkpool_engine_validate_span(&ranges->engine, &ranges->sentinel, &totals) &&
                    vkpool_engine_validate_totals(&ranges->engine, &totals);
    return is_valid ? VKPOOL_RANGES_OK : VKPOOL_RANGES_CORRUPT;
}

const char *vkpool_ranges_explain(vkpool_ranges_result result)
{
    static const char *const descriptions[] = {
        [VKPOOL_RANGES_OK] = "success",
        [VKPOOL_RANGES_NO_PLACE] = "no hole can hold the request",
        [VKPOOL_RANGES_NO_HOST_MEMORY] = "out of host memory",
        [VKPOOL_RANGES_BAD_POINTER] = "a required pointer is NULL",
        [VKPOOL_RANGES_BAD_SIZE] = "a size is 0, or sizes overflow",
        [VKPOOL_RANGES_BAD_ALIGNMENT] = "an alignment is 0",
        [VKPOOL_RANGES_BAD_SETTING] = "a field of the description is not a valid enumerator",
        [VKPOOL_RANGES_BAD_ID] = "the id is stale, already freed, from another vkpool_ranges or invalid",
        [VKPOOL_RANGES_BAD_LIFETIME] = "a lifetime ends before it starts",
        [VKPOOL_RANGES_CORRUPT] = "the internal data structures are corrupt",
    };
    return (unsigned)result < VKPOOL_COUNT_OF(descriptions) ? descriptions[result]
                                                            : "not a vkpool_ranges_result";
}
