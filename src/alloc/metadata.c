#include "alloc/metadata.h"

vkpool_metadata *vkpool_add_metadata(vkpool *pool, vkpool_node *node)
{
    VKPOOL_ASSERT_LOCKED(pool);
    assert(vkpool_node_has_range(node) && !(node->tag & VKPOOL_TAG_HAS_METADATA));
    vkpool_metadata *metadata = vkpool_sparse_array_ensure(&pool->allocator.metadata, &pool->host,
                                                           vkpool_get_node_index(node), sizeof *metadata);
    if (!metadata)
        return nullptr;
    *metadata = (vkpool_metadata){.size = vkpool_get_requested_size(pool, node)};
    vkpool_set_tag_number(node, 0);
    node->tag |= VKPOOL_TAG_HAS_METADATA;
    return metadata;
}

void vkpool_free_uploaded_subresources(vkpool *pool, const vkpool_node *node)
{
    struct vkpool_uploaded_subresources **record = vkpool_sparse_array_find(
        &pool->allocator.uploaded_subresources, vkpool_get_node_index(node), sizeof(void *));
    if (record) {
        vkpool_host_free(&pool->host, *record);
        *record = nullptr;
    }
}

void vkpool_free_metadata_contents(vkpool *pool, const vkpool_node *node)
{
    const vkpool_metadata *metadata = vkpool_find_metadata(pool, node);
    const vkpool_movable_state *movable = vkpool_find_movable_state(pool, node);
    if (metadata && metadata->name)
        vkpool_host_free(&pool->host, metadata->name);
    if (movable && movable->saved_chain)
        vkpool_host_free(&pool->host, movable->saved_chain);
    if (movable && movable->flags & VKPOOL_MOVABLE_INCOMPLETE)
        vkpool_free_uploaded_subresources(pool, node);
}

void vkpool_set_spilled(vkpool *pool, vkpool_node *node, bool spilled)
{
    vkpool_block_list *list = vkpool_get_list(vkpool_get_block(pool, node));
    if (node->tag & VKPOOL_TAG_SPILLED) {
        assert(list->spilled_bytes >= vkpool_get_range_size(node));
        list->spilled_bytes -= vkpool_get_range_size(node);
    }
    node->tag &= ~(uint32_t)VKPOOL_TAG_SPILLED;
    if (spilled) {
        list->spilled_bytes += vkpool_get_range_size(node);
        node->tag |= VKPOOL_TAG_SPILLED | VKPOOL_TAG_NEEDS_SLOW_FREE;
    }
}

void vkpool_log_invalid_id(const vkpool *pool, const char *function, uint64_t id)
{
    vkpool_log_call_error((&(vkpool_call){.log = &pool->log, .function = function}),
                          "allocation.id (0x%" PRIx64 ") is %s", id,
                          id ? "stale, already freed or not from this pool" : "not an allocation");
}
