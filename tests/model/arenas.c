/* Creates, trims, resets and destroys an actor's arenas. */
#include "model/model.h"
#include "support/resource_helpers.h"

static void create_arena(model_actor *actor, model_arena *arena)
{
    vkpool_arena_desc desc = {.name = "arena"};
    desc.access = choose_one_in(actor, 2) ? VKPOOL_ACCESS_GPU : VKPOOL_ACCESS_READBACK;
    VkBufferCreateInfo info = make_buffer_info(KIB);
    uint32_t type;
    RETRY(vkpool_find_memory_type(fixture.pool,
                                  &(vkpool_alloc_desc){.buffer_info = &info, .access = desc.access}, &type));
    desc.memory_type_bits = 1U << type;
    if (choose_one_in(actor, 4)) {
        desc.flags = VKPOOL_ARENA_LINEAR;
        desc.block_bytes = 256 * KIB;
    } else {
        desc.fit = (vkpool_fit)choose_below(actor, 3);
        desc.merge = (vkpool_merge)choose_below(actor, 4);
        desc.block_bytes = choose_one_in(actor, 2) ? 192 * KIB : 0;
        desc.min_bytes = choose_one_in(actor, 4) ? 192 * KIB : 0;
        desc.max_bytes = choose_one_in(actor, 2) ? 576 * KIB : 0;
    }
    /* Mapping on demand must not overlap a deferred free that another thread processes. */
    if (desc.access != VKPOOL_ACCESS_GPU && !model.is_threaded && choose_one_in(actor, 2))
        desc.flags |= VKPOOL_ARENA_MAP_ON_DEMAND;
    vkpool_arena handle;
    if (SUCCEEDS(vkpool_create_arena(fixture.pool, &desc, &handle)))
        *arena = (model_arena){handle, desc.access, desc.flags};
}

static bool is_in_arena(const model_resource *resource, const model_arena *arena)
{
    return resource->allocation.id && resource->arena == arena;
}

static void clear_arena(model_actor *actor, model_arena *arena, bool destroys)
{
    for (uint32_t i = 0; i < RESOURCE_COUNT; i++)
        if (is_in_arena(&actor->resources[i], arena) && !may_free_now(actor, &actor->resources[i]))
            return;
    for (uint32_t i = 0; i < RESOURCE_COUNT; i++)
        if (is_in_arena(&actor->resources[i], arena))
            unregister_resource(&actor->resources[i]);

    /* A pending deferred free or move makes vkpool reject the call, which must then have no effect. */
    rejectable_target = &(vkpool_allocation){};
    bool is_cleared = SUCCEEDS(destroys ? vkpool_destroy_arena(fixture.pool, arena->handle)
                                        : vkpool_reset_arena(fixture.pool, arena->handle));
    rejectable_target = nullptr;
    if (!is_cleared)
        return;
    log_step("cleared an arena, destroyed %d", destroys);
    for (uint32_t i = 0; i < RESOURCE_COUNT; i++)
        if (is_in_arena(&actor->resources[i], arena))
            forget_resource(&actor->resources[i]);
    if (destroys)
        *arena = (model_arena){};
    count_event(EVENT_ARENA_RESET);
}

void run_arena_operation(model_actor *actor)
{
    model_arena *arena = &actor->arenas[choose_below(actor, ARENA_COUNT)];
    if (!arena->handle.id)
        create_arena(actor, arena);
    else if (choose_one_in(actor, 3))
        REQUIRE(vkpool_trim_arena(fixture.pool, arena->handle) == VK_SUCCESS);
    else
        clear_arena(actor, arena, choose_one_in(actor, 3));
}
