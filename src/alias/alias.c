/* The public functions for alias sets, and the validation of their arguments. They hold no lock. */
#include "vkpool/alias.h"

#include "alias/alias_builder.h"
#include "alias/alias_set.h"
#include "alloc/metadata.h"

static VkResult alias_validate_resource(const vkpool_call *call, const vkpool_alias_resource *resource,
                                        uint32_t index)
{
    if (!resource->buffer == !resource->image)
        return VKPOOL_REJECT(call,
                             "desc.resources[%" PRIu32 "] must have either a buffer or an image, but has %s",
                             index, resource->buffer ? "both" : "neither");
    if (resource->last < resource->first)
        return VKPOOL_REJECT(call,
                             "desc.resources[%" PRIu32 "].last (%" PRIu32
                             ") is less than desc.resources[%" PRIu32 "].first (%" PRIu32 ")",
                             index, resource->last, index, resource->first);
    return VK_SUCCESS;
}

static VkResult alias_validate_desc(const vkpool_call *call, const vkpool_alias_desc *desc)
{
    if (desc->count && !desc->resources)
        return VKPOOL_REJECT(call, "desc.resources is NULL, but desc.count (%" PRIu32 ") is not 0",
                             desc->count);
    if (desc->count > VKPOOL_PLAN_MAX_COUNT)
        return VKPOOL_REJECT(call, "desc.count (%" PRIu32 ") exceeds VKPOOL_PLAN_MAX_COUNT (%d)", desc->count,
                             VKPOOL_PLAN_MAX_COUNT);
    if ((unsigned)desc->effort > VKPOOL_EFFORT_THOROUGH)
        return VKPOOL_REJECT(call, "desc.effort (%d) is not a valid vkpool_effort", (int)desc->effort);
    if (desc->options && desc->options->flags & (VKPOOL_ALLOC_MOVABLE | VKPOOL_ALLOC_NO_BIND))
        return VKPOOL_REJECT(call,
                             "options.flags (0x%" PRIx32 ") must not contain VKPOOL_ALLOC_MOVABLE or "
                             "VKPOOL_ALLOC_NO_BIND: aliased resources are bound permanently by this call",
                             desc->options->flags);
    for (uint32_t i = 0; i < desc->count; i++) {
        VkResult result = alias_validate_resource(call, &desc->resources[i], i);
        if (result != VK_SUCCESS)
            return result;
    }
    return vkpool_check_options(call, VKPOOL_ACCESS_GPU, vkpool_get_options(desc->options));
}

VkResult vkpool_alloc_aliases(vkpool *pool, const vkpool_alias_desc *desc, vkpool_aliases *out)
{
    VKPOOL_REQUIRE(pool, out);
    *out = (vkpool_aliases){};
    VKPOOL_REQUIRE_POOL(pool);
    VKPOOL_REQUIRE(pool, desc);
    const vkpool_call *call = VKPOOL_CALL(pool, desc->name);
    VkResult result = alias_validate_desc(call, desc);
    if (result != VK_SUCCESS || !desc->count)
        return result;

    vkpool_alias_set *set = vkpool_create_alias_set(pool, desc->count);
    if (!set)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    result = vkpool_build_alias_set(pool, call, desc, set, out);
    if (result != VK_SUCCESS) {
        vkpool_destroy_alias_set(pool, set, false);
        *out = (vkpool_aliases){};
        return result;
    }
    vkpool_register_alias_set(pool, set);
    out->places = set->places;
    out->takeovers = set->takeovers;
    out->allocations = set->allocations;
    out->allocation_count = set->allocation_count;
    out->id = set->id;
    return VK_SUCCESS;
}

static VkResult alias_free_by_id(vkpool *pool, const vkpool_call *call, uint64_t id, bool deferred)
{
    if (!id)
        return VK_SUCCESS;
    if (deferred && !vkpool_get_current_frame(pool))
        return VKPOOL_REJECT(call, "no frame has begun; call vkpool_begin_frame first");
    vkpool_alias_set *set = vkpool_unregister_alias_set(pool, id);
    if (!set)
        return VKPOOL_REJECT(call, "aliases.id (0x%" PRIx64 ") is already freed or not from this pool", id);
    return vkpool_destroy_alias_set(pool, set, deferred);
}

VkResult vkpool_free_aliases(vkpool *pool, const vkpool_aliases *aliases)
{
    VKPOOL_REQUIRE_POOL(pool);
    VKPOOL_REQUIRE(pool, aliases);
    return alias_free_by_id(pool, VKPOOL_CALL(pool, nullptr), aliases->id, false);
}

VkResult vkpool_free_aliases_later(vkpool *pool, const vkpool_aliases *aliases)
{
    VKPOOL_REQUIRE_POOL(pool);
    VKPOOL_REQUIRE(pool, aliases);
    return alias_free_by_id(pool, VKPOOL_CALL(pool, nullptr), aliases->id, true);
}
