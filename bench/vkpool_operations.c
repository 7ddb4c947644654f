/* vkpool's adapters for single operations. */
#include "vkpool_state.h"

#include <vkpool/arena.h>
#include <vkpool/mapping.h>
#include <vkpool/snapshot.h>
#include <vkpool/sparse.h>
#include <vkpool/stats.h>

DEFINE_VKPOOL_OPERATION(adapter_vkpool_create)
{
    vkpool_destroy(create_configured_pool(state->config));
}

DEFINE_VKPOOL_OPERATION(adapter_vkpool_create_arena)
{
    vkpool_arena arena;
    CHECK_RESULT(vkpool_create_arena(state->pool, &(vkpool_arena_desc){}, &arena));
    CHECK_RESULT(vkpool_destroy_arena(state->pool, arena));
}

DEFINE_VKPOOL_OPERATION(adapter_vkpool_find_type)
{
    vkpool_alloc_desc desc = {.requirements = {KIB, 16, state->type_bits}, .access = VKPOOL_ACCESS_DYNAMIC};
    uint32_t type;
    CHECK_RESULT(vkpool_find_memory_type(state->pool, &desc, &type));
}

DEFINE_VKPOOL_OPERATION(adapter_vkpool_query)
{
    vkpool_allocation_info info;
    CHECK_RESULT(vkpool_query(state->pool, allocation, &info));
}

DEFINE_VKPOOL_OPERATION(adapter_vkpool_rename)
{
    CHECK_RESULT(vkpool_set_name(state->pool, allocation, ALLOCATION_NAME));
}

DEFINE_VKPOOL_OPERATION(adapter_vkpool_user_data)
{
    CHECK_RESULT(vkpool_set_user_data(state->pool, allocation, state));
}

DEFINE_VKPOOL_OPERATION(adapter_vkpool_map)
{
    void *mapped;
    CHECK_RESULT(vkpool_map(state->pool, allocation, &mapped));
    CHECK_RESULT(vkpool_unmap(state->pool, allocation));
}

DEFINE_VKPOOL_OPERATION(adapter_vkpool_flush)
{
    CHECK_RESULT(vkpool_flush(state->pool, allocation, 0, VK_WHOLE_SIZE));
}

DEFINE_VKPOOL_OPERATION(adapter_vkpool_invalidate)
{
    CHECK_RESULT(vkpool_invalidate(state->pool, allocation, 0, VK_WHOLE_SIZE));
}

DEFINE_VKPOOL_OPERATION(adapter_vkpool_flush_many)
{
    vkpool_mapped_range ranges[RANGES_PER_FLUSH];
    for (uint32_t i = 0; i < RANGES_PER_FLUSH; i++)
        ranges[i] = (vkpool_mapped_range){allocation, 0, VK_WHOLE_SIZE};
    CHECK_RESULT(vkpool_flush_many(state->pool, ranges, RANGES_PER_FLUSH));
}

DEFINE_VKPOOL_OPERATION(adapter_vkpool_write)
{
    static const char bytes[COPIED_BYTES] = {1};
    CHECK_RESULT(vkpool_write(state->pool, allocation, 0, bytes, sizeof bytes));
}

DEFINE_VKPOOL_OPERATION(adapter_vkpool_read)
{
    char bytes[COPIED_BYTES];
    CHECK_RESULT(vkpool_read(state->pool, allocation, 0, bytes, sizeof bytes));
}

DEFINE_VKPOOL_OPERATION(adapter_vkpool_pages)
{
    vkpool_alloc_desc desc = {.requirements = {PAGE_BYTES, PAGE_BYTES, state->type_bits}};
    vkpool_allocation pages[PAGES_PER_CALL];
    CHECK_RESULT(vkpool_alloc_many(state->pool, &desc, PAGES_PER_CALL, pages));
    CHECK_RESULT(vkpool_free_many(state->pool, pages, PAGES_PER_CALL));
}

DEFINE_VKPOOL_OPERATION(adapter_vkpool_dedicated)
{
    vkpool_alloc_desc desc = {.requirements = {PAGE_BYTES, PAGE_BYTES, state->type_bits},
                              .options = &(vkpool_alloc_options){.flags = VKPOOL_ALLOC_DEDICATED}};
    vkpool_allocation dedicated;
    CHECK_RESULT(vkpool_alloc(state->pool, &desc, &dedicated));
    CHECK_RESULT(vkpool_free(state->pool, &dedicated));
}

static VkBool32 discard_text(void *, const char *, size_t)
{
    return VK_TRUE;
}

DEFINE_VKPOOL_OPERATION(adapter_vkpool_snapshot)
{
    CHECK_RESULT(vkpool_write_snapshot(state->pool, discard_text, nullptr));
}

DEFINE_VKPOOL_OPERATION(adapter_vkpool_stats)
{
    vkpool_stats stats;
    CHECK_RESULT(vkpool_get_stats(state->pool, VKPOOL_SCOPE_POOL, 0, &stats));
}

static void add_span(void *bytes_by_state, const vkpool_span *span)
{
    ((VkDeviceSize *)bytes_by_state)[span->state] += span->size;
}

DEFINE_VKPOOL_OPERATION(adapter_vkpool_walk)
{
    VkDeviceSize bytes_by_state[VKPOOL_SPAN_PENDING + 1] = {};
    CHECK_RESULT(vkpool_walk(state->pool, &(vkpool_visitor){.span = add_span, .user = bytes_by_state}));
}
