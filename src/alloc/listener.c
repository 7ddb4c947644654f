#include "alloc/listener.h"

#include <string.h>

void vkpool_link_listener(vkpool *pool, vkpool_listener *listener)
{
    VKPOOL_ASSERT_LOCKED(pool);
    listener->active_callback_count = 0;
    listener->next = pool->extensions.listeners;
    pool->extensions.listeners = listener;
}

VKPOOL_COLD void vkpool_add_listener(vkpool *pool, vkpool_listener *listener)
{
    vkpool_lock_pool(pool);
    vkpool_link_listener(pool, listener);
    vkpool_unlock_pool(pool);
}

VKPOOL_COLD void vkpool_remove_listener(vkpool *pool, vkpool_listener *listener)
{
    vkpool_lock_pool(pool);
    for (unsigned round = 0; listener->active_callback_count;)
        vkpool_unlock_and_backoff(pool, &round);
    vkpool_listener **link = &pool->extensions.listeners;
    while (*link && *link != listener)
        link = &(*link)->next;
    if (*link)
        *link = listener->next;
    vkpool_unlock_pool(pool);
}

VKPOOL_NOINLINE void vkpool_for_each_listener(vkpool *pool,
                                              void (*visit)(vkpool_listener *listener, void *argument),
                                              void *argument)
{
    vkpool_lock_pool(pool);
    for (vkpool_listener *listener = pool->extensions.listeners; listener; listener = listener->next) {
        listener->active_callback_count++;
        vkpool_unlock_pool(pool);
        visit(listener, argument);
        vkpool_lock_pool(pool);
        assert(listener->active_callback_count);
        listener->active_callback_count--;
    }
    vkpool_unlock_pool(pool);
}

static void listener_trim(vkpool_listener *listener, void *)
{
    if (listener->on_trim)
        listener->on_trim(listener);
}

VKPOOL_COLD void vkpool_trim_listeners(vkpool *pool)
{
    if (!pool->extensions.listeners)
        return;
    vkpool_unlock_pool(pool);
    vkpool_for_each_listener(pool, listener_trim, nullptr);
    vkpool_lock_pool(pool);
}

static vkpool_listener *listener_pop_tombstone(vkpool_tombstone_list *tombstones)
{
    vkpool_listener *listener = tombstones->first;
    tombstones->first = listener->next;
    tombstones->count--;
    return listener;
}

void *vkpool_allocate_listener(vkpool *pool, vkpool_tombstone_list *tombstones, size_t bytes)
{
    vkpool_lock_pool(pool);
    void *memory = tombstones->count > VKPOOL_TOMBSTONE_COUNT ? listener_pop_tombstone(tombstones) : nullptr;
    vkpool_unlock_pool(pool);
    return memory ? memset(memory, 0, bytes) : vkpool_host_zalloc(&pool->host, 1, bytes);
}

void vkpool_add_tombstone(vkpool *pool, vkpool_tombstone_list *tombstones, vkpool_listener *listener)
{
    vkpool_lock_pool(pool);
    listener->next = nullptr;
    if (tombstones->count++)
        tombstones->last->next = listener;
    else
        tombstones->first = listener;
    tombstones->last = listener;
    vkpool_unlock_pool(pool);
}

static void listener_free_tombstones(vkpool *pool, vkpool_tombstone_list *tombstones)
{
    while (tombstones->count)
        vkpool_host_free(&pool->host, listener_pop_tombstone(tombstones));
}

void vkpool_destroy_listeners(vkpool *pool)
{
    VKPOOL_ASSERT_UNLOCKED(pool);
    while (pool->extensions.listeners) {
        vkpool_listener *listener = pool->extensions.listeners;
        pool->extensions.listeners = listener->next;
        if (listener->on_destroy)
            listener->on_destroy(listener);
    }
    listener_free_tombstones(pool, &pool->extensions.destroyed_rings);
    listener_free_tombstones(pool, &pool->extensions.destroyed_transfers);
}
