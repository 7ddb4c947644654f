#include "alloc/allocate.h"

#include "alloc/event.h"
#include "alloc/guards.h"
#include "alloc/search.h"

vkpool_node *vkpool_try_first_fit(vkpool *pool, vkpool_block_list *list, VkDeviceSize size,
                                  VkDeviceSize alignment, uint32_t tag, vkpool_allocation *out)
{
    if (VKPOOL_UNLIKELY(!vkpool_first_fit_is_ready(&list->set.engine.first_fit_index)))
        return nullptr;
    return vkpool_try_fast_path(pool, list, size, alignment, (vkpool_kind)(tag & VKPOOL_TAG_KINDS), tag, out,
                                true);
}

/* Gives the node that the search found its tag bits and its records. */
static bool allocate_init_node(vkpool *pool, vkpool_node *node, const vkpool_request *request)
{
    const vkpool_block *block = vkpool_get_block(pool, node);
    vkpool_block_list *list = vkpool_get_list(block);
    uint32_t guard_bytes = 0;
    if (pool->settings.debug && !block->dedicated)
        guard_bytes = vkpool_compute_guard_bytes(pool, list, request);
    uint32_t tag = vkpool_get_request_tag(request);
    if (guard_bytes ||
        vkpool_get_tag_number(node) == VKPOOL_TAG_NUMBER_MAX) /* the tag cannot give the size */
        tag |= VKPOOL_TAG_HAS_METADATA;
    if (tag & VKPOOL_TAG_HAS_METADATA)
        vkpool_set_tag_number(node, guard_bytes);
    node->tag |= tag;
    if (!vkpool_init_records(pool, list, node, request, tag, &(vkpool_records){}))
        return false;
    if (block->mapped && !list->fast_path_enabled)
        vkpool_init_guards(pool, node, request);
    return true;
}

vkpool_allocate_result vkpool_allocate_slow_path(vkpool *pool, const vkpool_request *request,
                                                 vkpool_allocation *out)
{
    VKPOOL_ASSERT_LOCKED(pool);
    bool is_tick_due = !pool->allocator.requests_until_tick;
    if (is_tick_due)
        vkpool_advance_tick(pool);
    pool->allocator.requests_until_tick--;
    if (is_tick_due && pool->memory.idle_blocks && !vkpool_has_worker(&pool->memory))
        vkpool_refresh_budgets(pool); /* so that idle blocks yield to the budget without frames too */

    vkpool_node *node = nullptr;
    VkResult result = vkpool_search_block_lists(pool, request, &node);
    assert((result == VK_SUCCESS) == (node != nullptr));
    if (node && !allocate_init_node(pool, node, request))
        return (vkpool_allocate_result){.result = VK_ERROR_OUT_OF_HOST_MEMORY};
    if (node)
        vkpool_get_allocation(pool, node, out);
    if (node || result == VK_ERROR_OUT_OF_DEVICE_MEMORY)
        VKPOOL_EMIT_EVENT(pool, VKPOOL_EVENT_ALLOC, .request = request, .node = node);
    return (vkpool_allocate_result){node, result};
}
