/* The lifetime of alias sets. The pool's lock guards the registry; a set does not change once registered. */
#include "alias/alias_set.h"

#include "alloc/listener.h"

#include <assert.h>

/* Created with the first set, and freed with the pool. */
typedef struct vkpool_alias_registry {
    vkpool_listener listener;
    const vkpool_host_allocator *host;
    vkpool_alias_set *sets;
} alias_registry;

static_assert(offsetof(alias_registry, listener) == 0, "the listener is cast to its registry");

/* Returns nullptr if the pool has never had a set. */
static alias_registry *alias_get_registry(vkpool *pool)
{
    VKPOOL_ASSERT_LOCKED(pool);
    return pool->extensions.alias_registry;
}

static void alias_free_host_memory(const vkpool_host_allocator *host, vkpool_alias_set *set)
{
    vkpool_host_free(host, set->places);
    vkpool_host_free(host, set->takeovers);
    vkpool_host_free(host, set->allocations);
    vkpool_host_free(host, set);
}

/* Frees only host memory: vkpool_destroy reports the remaining sets' allocations as leaks, and frees them. */
static void alias_on_destroy(vkpool_listener *listener)
{
    alias_registry *registry = (alias_registry *)listener;
    while (registry->sets) {
        vkpool_alias_set *set = registry->sets;
        registry->sets = set->next;
        alias_free_host_memory(registry->host, set);
    }
    vkpool_host_free(registry->host, registry);
}

/* Returns false if host memory is exhausted. */
static bool alias_ensure_registry(vkpool *pool)
{
    vkpool_lock_pool(pool);
    alias_registry *registry = alias_get_registry(pool);
    if (!registry) {
        registry = vkpool_host_alloc(&pool->host, 1, sizeof *registry);
        if (registry) {
            *registry = (alias_registry){.listener = {.on_destroy = alias_on_destroy}, .host = &pool->host};
            vkpool_link_listener(pool, &registry->listener);
            pool->extensions.alias_registry = registry;
        }
    }
    vkpool_unlock_pool(pool);
    return registry != nullptr;
}

vkpool_alias_set *vkpool_create_alias_set(vkpool *pool, uint32_t resource_count)
{
    if (!alias_ensure_registry(pool))
        return nullptr;
    vkpool_alias_set *set = vkpool_host_zalloc(&pool->host, 1, sizeof *set);
    if (!set)
        return nullptr;
    set->places = vkpool_host_zalloc(&pool->host, resource_count, sizeof *set->places);
    set->allocations = vkpool_host_alloc(&pool->host, resource_count, sizeof *set->allocations);
    if (!set->places || !set->allocations) {
        alias_free_host_memory(&pool->host, set);
        return nullptr;
    }
    return set;
}

VkResult vkpool_destroy_alias_set(vkpool *pool, vkpool_alias_set *set, bool deferred)
{
    VkResult first_error = VK_SUCCESS;
    for (uint32_t i = 0; i < set->allocation_count; i++) {
        const vkpool_allocation *allocation = &set->allocations[i];
        VkResult result = deferred ? vkpool_free_later(pool, allocation) : vkpool_free(pool, allocation);
        if (first_error == VK_SUCCESS)
            first_error = result;
    }
    alias_free_host_memory(&pool->host, set);
    return first_error;
}

void vkpool_register_alias_set(vkpool *pool, vkpool_alias_set *set)
{
    assert(!set->id && set->allocation_count);
    set->id = set->allocations[0].id;
    vkpool_lock_pool(pool);
    alias_registry *registry = alias_get_registry(pool);
    assert(registry);
    set->next = registry->sets;
    registry->sets = set;
    vkpool_unlock_pool(pool);
}

vkpool_alias_set *vkpool_unregister_alias_set(vkpool *pool, uint64_t id)
{
    vkpool_alias_set *set = nullptr;
    vkpool_lock_pool(pool);
    alias_registry *registry = alias_get_registry(pool);
    if (registry) {
        vkpool_alias_set **link = &registry->sets;
        while (*link && (*link)->id != id)
            link = &(*link)->next;
        set = *link;
        if (set)
            *link = set->next;
    }
    vkpool_unlock_pool(pool);
    return set;
}
