/* Passes every block, allocation and hole to a vkpool_visitor, under the pool's lock. */
#include "inspect/walk.h"

#include "alloc/metadata.h"

#include <assert.h>

static vkpool_span get_allocation_span(const vkpool *pool, const vkpool_node *node)
{
    vkpool_allocation allocation;
    vkpool_get_allocation(pool, node, &allocation);
    vkpool_span span = {.state = allocation.id ? VKPOOL_SPAN_LIVE : VKPOOL_SPAN_PENDING,
                        .offset = node->offset,
                        .size = vkpool_get_range_size(node),
                        .id = allocation.id,
                        .kind = (vkpool_kind)(node->tag & VKPOOL_TAG_KINDS),
                        .flags = allocation.flags};
    const vkpool_metadata *metadata = vkpool_find_metadata(pool, node);
    if (metadata) {
        span.name = metadata->name;
        span.user_data = metadata->user_data;
    }
    return span;
}

static void visit_block_spans(const vkpool *pool, const vkpool_block *block, const vkpool_visitor *visitor)
{
    const vkpool_node *node = &block->sentinel;
    do {
        node = node->next;
        if (node->hole)
            visitor->span(visitor->user, &(vkpool_span){.state = VKPOOL_SPAN_HOLE,
                                                        .offset = vkpool_get_hole_offset(node),
                                                        .size = node->hole});
        if (vkpool_node_has_range(node)) {
            vkpool_span span = get_allocation_span(pool, node);
            visitor->span(visitor->user, &span);
        }
    } while (node != &block->sentinel);
}

void vkpool_visit_blocks(const vkpool *pool, const vkpool_visitor *visitor)
{
    VKPOOL_ASSERT_LOCKED(pool);
    for (const vkpool_block_list *block_list = pool->allocator.lists; block_list;
         block_list = block_list->next) {
        for (const vkpool_block *block = block_list->set.first_block; block; block = block->next) {
            assert(vkpool_get_list(block) == block_list);
            vkpool_block_info info = vkpool_get_block_info(block);
            if (visitor->block)
                visitor->block(visitor->user, &info);
            if (visitor->span)
                visit_block_spans(pool, block, visitor);
        }
    }
}

VkResult vkpool_walk(vkpool *pool, const vkpool_visitor *visitor)
{
    VKPOOL_REQUIRE_POOL(pool);
    VKPOOL_REQUIRE(pool, visitor);
    vkpool_lock_pool(pool);
    vkpool_callback_scope scope;
    vkpool_enter_callback(&scope, &pool->lock, "the visitor of vkpool_walk");
    vkpool_visit_blocks(pool, visitor);
    vkpool_leave_callback(&scope);
    vkpool_unlock_pool(pool);
    return VK_SUCCESS;
}
