/* Creates the defragmenter, and handles the pool's frame, trim and destroy callbacks. */
#include "defrag/defragmenter.h"

#include "alloc/deferred_free.h"

#include <assert.h>
#include <stddef.h>

static_assert(offsetof(vkpool_defragmenter, listener) == 0, "a listener pointer is cast to its defragmenter");

static void defragmenter_on_frame(vkpool_listener *listener)
{
    vkpool_defragmenter *defragmenter = (vkpool_defragmenter *)listener;
    vkpool *pool = defragmenter->pool;
    vkpool_lock_pool(pool);
    vkpool_age_prepared_moves(&defragmenter->move_table, 1);
    vkpool_update_exclusions(pool, &defragmenter->exclusion_set, false);
    vkpool_free_retired_blocks_and_unlock(pool);
}

static void defragmenter_on_trim(vkpool_listener *listener)
{
    vkpool_defragmenter *defragmenter = (vkpool_defragmenter *)listener;
    vkpool *pool = defragmenter->pool;
    vkpool_lock_pool(pool);
    vkpool_age_prepared_moves(&defragmenter->move_table, VKPOOL_MAX_PREPARED_AGE);
    vkpool_update_exclusions(pool, &defragmenter->exclusion_set, true);
    vkpool_free_retired_blocks_and_unlock(pool);
}

static void defragmenter_on_destroy(vkpool_listener *listener)
{
    vkpool_defragmenter *defragmenter = (vkpool_defragmenter *)listener;
    vkpool *pool = defragmenter->pool;
    vkpool_lock_pool(pool);
    assert(!defragmenter->is_busy);
    vkpool_cancel_reserved_moves(&defragmenter->move_table);
    vkpool_age_prepared_moves(&defragmenter->move_table, VKPOOL_MAX_PREPARED_AGE);
    vkpool_process_retire_queues(pool); /* every timeline has completed */
    vkpool_update_exclusions(pool, &defragmenter->exclusion_set, true);
    assert(!defragmenter->exclusion_set.count);
    vkpool_free_retired_blocks_and_unlock(pool);
    for (uint32_t i = 0; i < VKPOOL_PLAN_SLOT_COUNT; i++)
        vkpool_discard_plan(&defragmenter->plans[i]);
    vkpool_move_table_destroy(&defragmenter->move_table);
    vkpool_host_free(&pool->host, defragmenter);
}

vkpool_defragmenter *vkpool_get_defragmenter(const vkpool *pool)
{
    VKPOOL_ASSERT_LOCKED(pool);
    return pool->extensions.defragmenter;
}

vkpool_defragmenter *vkpool_ensure_defragmenter(vkpool *pool)
{
    vkpool_defragmenter *defragmenter = vkpool_get_defragmenter(pool);
    if (defragmenter)
        return defragmenter;
    defragmenter = vkpool_host_zalloc(&pool->host, 1, sizeof *defragmenter);
    if (!defragmenter)
        return nullptr;
    defragmenter->pool = pool;
    defragmenter->move_table.pool = pool;
    defragmenter->last_request_count = vkpool_get_request_count(pool);
    for (uint32_t i = 0; i < VKPOOL_PLAN_SLOT_COUNT; i++)
        defragmenter->plans[i].snapshot.host = &pool->host;
    defragmenter->listener = (vkpool_listener){.on_frame = defragmenter_on_frame,
                                               .on_trim = defragmenter_on_trim,
                                               .on_destroy = defragmenter_on_destroy};
    vkpool_link_listener(pool, &defragmenter->listener);
    pool->extensions.defragmenter = defragmenter;
    return defragmenter;
}
