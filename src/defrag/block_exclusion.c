/* The set of excluded blocks and their placeholder ranges. The pool's lock guards it. */
#include "defrag/block_exclusion.h"

#include "alloc/arena_table.h"
#include "alloc/free.h"
#include "defrag/block_lookup.h"
#include "defrag/pending_move.h"

#include <assert.h>

/* Allocates the whole hole before `node`. The caller has called vkpool_engine_reserve. */
static void add_placeholder(vkpool *pool, vkpool_exclusion_set *set, vkpool_node *node)
{
    /* The placeholder hides its neighbors from a later granularity check, so it inherits one of their kinds.
     */
    uint32_t kind = node->prev->tag & VKPOOL_TAG_KINDS;
    if (!kind)
        kind = node->tag & VKPOOL_TAG_KINDS;
    vkpool_range_request range_request = {.size = node->hole, .alignment = 1, .kind = kind};

    vkpool_range_location location = {node, vkpool_get_hole_offset(node)};
    vkpool_push_pending_node(&pool->nodes, &set->placeholders,
                             vkpool_allocate_pending_range(pool, location, &range_request, node->hole));
}

/* An exclusion is only an optimization, so the remaining holes stay free if host memory runs out. */
static void fill_block_holes(vkpool *pool, vkpool_exclusion_set *set, vkpool_block *block)
{
    vkpool_arena arena = block->set->config.arena;
    if (arena.id && !vkpool_find_arena(pool, arena)) /* it is being destroyed */
        return;
    vkpool_engine *engine = &vkpool_get_list(block)->set.engine;
    vkpool_engine_merge_all(engine);
    if (block->idle || !vkpool_block_is_linked(block))
        return;
    vkpool_node *node = &block->sentinel;
    for (uint32_t i = 0; i < VKPOOL_MAX_EXCLUSION_NODES && vkpool_engine_reserve(engine); i++) {
        node = node->next;
        if (node->hole)
            add_placeholder(pool, set, node);
        if (node == &block->sentinel)
            break;
    }
}

void vkpool_exclude_block(vkpool *pool, vkpool_exclusion_set *set, vkpool_block *block,
                          vkpool_timeline_point expiry)
{
    VKPOOL_ASSERT_LOCKED(pool);
    assert(set->count <= VKPOOL_MAX_EXCLUSIONS);
    uint32_t index = 0;
    while (index < set->count && set->exclusions[index].block_serial != block->serial)
        index++;
    if (index == VKPOOL_MAX_EXCLUSIONS)
        return;
    if (index == set->count)
        set->count++;
    set->exclusions[index] = (vkpool_block_exclusion){block->serial, expiry, block->index};
    fill_block_holes(pool, set, block);
}

void vkpool_update_exclusions(vkpool *pool, vkpool_exclusion_set *set, bool remove_all)
{
    VKPOOL_ASSERT_LOCKED(pool);
    vkpool_pending_list placeholders = set->placeholders;
    set->placeholders = (vkpool_pending_list){};
    vkpool_release_pending_list(pool, placeholders);
    for (uint32_t i = set->count; i--;) {
        const vkpool_block_exclusion *exclusion = &set->exclusions[i];
        vkpool_block *block = vkpool_find_block(pool, exclusion->block_index, exclusion->block_serial);
        if (block && !remove_all && vkpool_find_awaited_timeline(pool, exclusion->expiry))
            fill_block_holes(pool, set, block);
        else
            set->exclusions[i] = set->exclusions[--set->count];
    }
}
