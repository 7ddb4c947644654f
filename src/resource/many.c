#include "resource/many.h"

#include "alloc/deferred_free.h"
#include "alloc/progress.h"
#include "resource/binding.h"
#include "resource/requirements.h"
#include "vkpool/sparse.h"

#include <string.h>

/* Other threads get the lock this often. */
constexpr uint32_t ALLOCATIONS_PER_CRITICAL_SECTION = 1024;

static VkResult many_zero_results(VkResult result, uint32_t count, vkpool_allocation *out)
{
    if (count)
        memset(out, 0, count * sizeof *out);
    return result;
}

VkResult vkpool_alloc_many_for_call(vkpool *pool, const vkpool_call *call, const vkpool_alloc_desc *desc,
                                    uint32_t count, vkpool_allocation *out)
{
    assert(!desc->buffer && !desc->image);
    if (vkpool_is_forbidden_call(pool, call->function))
        return many_zero_results(VK_ERROR_VALIDATION_FAILED_EXT, count, out);
    vkpool_request request;
    VkResult result = vkpool_make_request(pool, call, desc, &request);
    uint32_t done_count = 0;
    while (result == VK_SUCCESS && done_count < count) {
        vkpool_lock_pool(pool);
        do {
            result = vkpool_allocate(pool, &request, &out[done_count]).result;
            done_count += result == VK_SUCCESS;
        } while (result == VK_SUCCESS && done_count < count && done_count % ALLOCATIONS_PER_CRITICAL_SECTION);
        vkpool_free_retired_blocks_and_unlock(pool);
    }
    if (result != VK_SUCCESS) {
        vkpool_free_many(pool, out, done_count);
        return many_zero_results(result, count, out);
    }
    for (uint32_t i = 0; desc->name && pool->device.enabled & VKPOOL_ENABLED_DEBUG_UTILS && i < count; i++)
        vkpool_name_objects(&pool->device, VK_NULL_HANDLE, VK_NULL_HANDLE, &out[i], desc->name);
    return VK_SUCCESS;
}

VkResult vkpool_alloc_many(vkpool *pool, const vkpool_alloc_desc *desc, uint32_t count,
                           vkpool_allocation *out)
{
    if (count)
        VKPOOL_REQUIRE(pool, out);
    const vkpool_call *call = VKPOOL_CALL(pool, desc ? desc->name : nullptr);
    if (!pool || !desc)
        return many_zero_results(VKPOOL_REJECT(call, "%s is NULL", pool ? "desc" : "pool"), count, out);
    if (desc->buffer || desc->image)
        return many_zero_results(VKPOOL_REJECT(call,
                                               "desc.%s is given, but only requirements can be repeated",
                                               desc->buffer ? "buffer" : "image"),
                                 count, out);
    return vkpool_alloc_many_for_call(pool, call, desc, count, out);
}

VKPOOL_COLD static VkResult many_reject(vkpool *pool, const vkpool_allocation *allocations,
                                        uint32_t invalid_index, const vkpool_node *node)
{
    for (uint32_t i = 0; i < invalid_index; i++)
        if (allocations[i].id)
            vkpool_unmark_node_pending(vkpool_get_node_of_id(&pool->nodes, allocations[i].id));
    vkpool_call call = {&pool->log, "vkpool_free_many", node ? vkpool_get_name(pool, node) : nullptr};
    return VKPOOL_REJECT(&call, "allocations[%" PRIu32 "].id (0x%" PRIx64 ") %s", invalid_index,
                         allocations[invalid_index].id,
                         node ? "is for vkpool_destroy_buffer, vkpool_destroy_image or vkpool_free_slice"
                              : "is listed twice, stale, already freed or not from this pool");
}

/* Marks each node pending, which detects one that is listed twice. A rejection removes the marks. */
static VkResult many_mark_for_free(vkpool *pool, const vkpool_allocation *allocations, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (!allocations[i].id)
            continue;
        vkpool_node *node = vkpool_find_node(&pool->nodes, allocations[i].id);
        if (VKPOOL_UNLIKELY(!node || vkpool_get_resource_type(node) != VKPOOL_RESOURCE_NONE))
            return many_reject(pool, allocations, i, node);
        vkpool_mark_node_pending(node);
    }
    return VK_SUCCESS;
}

VkResult vkpool_free_many(vkpool *pool, const vkpool_allocation *allocations, uint32_t count)
{
    VKPOOL_REQUIRE_POOL(pool);
    if (count)
        VKPOOL_REQUIRE(pool, allocations);
    vkpool_lock_pool(pool);
    vkpool_reclaim_deferred_frees(pool); /* so that a use that a semaphore has passed postpones no release */
    VkResult result = many_mark_for_free(pool, allocations, count);
    /* None owns a handle, so the lock is held throughout, and no other thread sees the marks. */
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++) {
        if (!allocations[i].id)
            continue;
        vkpool_node *node = vkpool_get_node_of_id(&pool->nodes, allocations[i].id);
        vkpool_unmark_node_pending(node);
        if (!(node->tag & (VKPOOL_TAG_NEEDS_SLOW_FREE | VKPOOL_TAG_MOVABLE)))
            vkpool_free_range(pool, node);
        else if (vkpool_begin_immediate_free(pool, node))
            vkpool_release_allocation(pool, node);
    }
    vkpool_free_retired_blocks_and_unlock(pool);
    return result;
}
