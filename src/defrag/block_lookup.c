/* Resolves the block and block list identifiers that plans and exclusions store. */
#include "defrag/block_lookup.h"

#include <assert.h>
#include <string.h>

vkpool_block_list_key vkpool_make_block_list_key(const vkpool_block_list *block_list)
{
    return (vkpool_block_list_key){block_list->set.config.arena.id, block_list->set.config.type,
                                   block_list->key};
}

bool vkpool_block_list_has_key(const vkpool_block_list *block_list, const vkpool_block_list_key *key)
{
    return block_list->set.config.arena.id == key->arena_id &&
           block_list->set.config.type == key->memory_type &&
           memcmp(&block_list->key, &key->list_key, sizeof key->list_key) == 0;
}

vkpool_block_list *vkpool_find_block_list_by_key(const vkpool *pool, const vkpool_block_list_key *key)
{
    VKPOOL_ASSERT_LOCKED(pool);
    vkpool_block_list *block_list = pool->allocator.lists;
    while (block_list && !vkpool_block_list_has_key(block_list, key))
        block_list = block_list->next;
    return block_list;
}

/* Only a linked block is idle or contains a range. */
bool vkpool_block_is_linked(const vkpool_block *block)
{
    return block->idle || (block->sentinel.prev && !vkpool_is_span_empty(&block->sentinel));
}

vkpool_block *vkpool_find_block(const vkpool *pool, uint32_t block_index, uint64_t block_serial)
{
    VKPOOL_ASSERT_LOCKED(pool);
    if (!block_serial)
        return nullptr;
    assert(block_index < pool->memory.block_capacity);
    vkpool_block *block = pool->memory.blocks[block_index];
    return block && block->serial == block_serial && vkpool_block_is_linked(block) ? block : nullptr;
}
