/* Alias sets, and the pool's registry of the live ones. Call these functions without the pool's lock. */
#ifndef VKPOOL_ALIAS_ALIAS_SET_H
#define VKPOOL_ALIAS_ALIAS_SET_H

#include "vkpool/alias.h"

/* Owns the arrays that a vkpool_aliases points to. */
typedef struct vkpool_alias_set {
    uint64_t id; /* the id of its first allocation; 0 until it is registered */
    vkpool_alias_place *places;
    vkpool_takeover *takeovers;
    vkpool_allocation *allocations; /* has capacity for one allocation per resource */
    uint32_t allocation_count;
    struct vkpool_alias_set *next; /* in the registry */
} vkpool_alias_set;

/* Returns an unregistered set without allocations, or nullptr if host memory is exhausted. It also creates
 * the registry, so that registering the set cannot fail. */
[[nodiscard]] vkpool_alias_set *vkpool_create_alias_set(vkpool *pool, uint32_t resource_count);

/* Frees an unregistered set and its allocations, with vkpool_free_later if `deferred`. If an allocation
 * cannot be freed, as after a reset of its arena, it continues with the others and returns the first error.
 */
VkResult vkpool_destroy_alias_set(vkpool *pool, vkpool_alias_set *set, bool deferred);

/* Assigns set->id and adds the set to the registry. It must have an allocation. */
void vkpool_register_alias_set(vkpool *pool, vkpool_alias_set *set);

/* Removes the set with this id from the registry and returns it. Returns nullptr if there is none. */
[[nodiscard]] vkpool_alias_set *vkpool_unregister_alias_set(vkpool *pool, uint64_t id);

#endif
