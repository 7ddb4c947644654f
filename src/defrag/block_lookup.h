/* Finds blocks and block lists by value. A plan outlives the pool's lock, and any block or arena may be
 * destroyed meanwhile, so a plan stores no pointer to them. The functions require the pool's lock. */
#ifndef VKPOOL_DEFRAG_BLOCK_LOOKUP_H
#define VKPOOL_DEFRAG_BLOCK_LOOKUP_H

#include "alloc/metadata.h"

typedef struct vkpool_block_list_key {
    uint64_t arena_id;
    uint32_t memory_type;
    vkpool_list_key list_key;
} vkpool_block_list_key;

vkpool_block_list_key vkpool_make_block_list_key(const vkpool_block_list *block_list);
bool vkpool_block_list_has_key(const vkpool_block_list *block_list, const vkpool_block_list_key *key);

/* Returns nullptr if the block list has been destroyed. */
vkpool_block_list *vkpool_find_block_list_by_key(const vkpool *pool, const vkpool_block_list_key *key);

/* Whether the block is linked into its block list. False while a driver call allocates or frees it. */
bool vkpool_block_is_linked(const vkpool_block *block);

/* Returns nullptr if block_serial is 0, or if the block is no longer linked into its block list. */
vkpool_block *vkpool_find_block(const vkpool *pool, uint32_t block_index, uint64_t block_serial);

#endif
