/* Allocates alias sets. Each resource is written in its first pass and checked in its last. */
#include "model/model.h"
#include "support/pattern.h"
#include "support/resource_helpers.h"

#include <vkpool/alias.h>

constexpr uint32_t ALIAS_COUNT = 5;
constexpr uint32_t PASS_COUNT = 6;

/* sim_allow_aliasing applies to the whole device, so one thread at a time creates a set. */
static atomic_flag is_aliasing = ATOMIC_FLAG_INIT;

/* The buffers are destroyed again: the checks address their memory directly. */
static VkResult allocate_aliases(model_actor *actor, vkpool_alias_resource *resources, vkpool_aliases *out)
{
    VkResult result = VK_SUCCESS;
    for (uint32_t i = 0; i < ALIAS_COUNT && result == VK_SUCCESS; i++) {
        VkBufferCreateInfo info = make_buffer_info(random_size(&actor->rng, 8, 15));
        resources[i].first = choose_below(actor, PASS_COUNT);
        resources[i].last = resources[i].first + choose_below(actor, PASS_COUNT - resources[i].first);
        VkBuffer buffer;
        result = sim_vk.vkCreateBuffer(fixture.device, &info, fixture.pool_desc.host_allocator, &buffer);
        resources[i].buffer = result == VK_SUCCESS ? buffer : VK_NULL_HANDLE;
    }
    vkpool_alias_desc desc = {.resources = resources, .count = ALIAS_COUNT, .name = "aliases"};
    sim_allow_aliasing(fixture.sim, true);
    if (result == VK_SUCCESS)
        result = vkpool_alloc_aliases(fixture.pool, &desc, out);
    for (uint32_t i = 0; i < ALIAS_COUNT; i++)
        destroy_raw_buffer(resources[i].buffer);
    sim_allow_aliasing(fixture.sim, false);
    return result;
}

static void record_pass(VkCommandBuffer commands, const vkpool_alias_resource *resources,
                        const vkpool_aliases *aliases, uint32_t pass, bool is_check)
{
    for (uint32_t i = 0; i < ALIAS_COUNT; i++) {
        if (pass != (is_check ? resources[i].last : resources[i].first))
            continue;
        const vkpool_alias_place *range = &aliases->places[i];
        device_location location = {.memory = range->memory, .offset = range->offset};
        unsigned char *data = create_pattern((size_t)range->size, aliases->id + i);
        if (is_check)
            record_check(commands, location, data, (size_t)range->size, "an aliased resource");
        else
            record_write(commands, location, data, (size_t)range->size);
        free(data);
    }
}

static void free_alias_set(void *aliases)
{
    REQUIRE(vkpool_free_aliases(fixture.pool, aliases) == VK_SUCCESS);
    free(aliases);
}

void run_alias_set(model_actor *actor)
{
    if (atomic_flag_test_and_set(&is_aliasing))
        return;
    vkpool_alias_resource resources[ALIAS_COUNT] = {};
    vkpool_aliases aliases = {};
    bool is_allocated = SUCCEEDS(allocate_aliases(actor, resources, &aliases));
    atomic_flag_clear(&is_aliasing);
    if (!is_allocated)
        return;

    command_slot slot = choose_command_slot(actor);
    for (uint32_t pass = 0; pass < PASS_COUNT; pass++) {
        record_pass(get_commands(slot), resources, &aliases, pass, false);
        record_pass(get_commands(slot), resources, &aliases, pass, true);
    }
    count_event(EVENT_ALIAS_SET);
    if (slot.stream->kind == STREAM_FRAMES) {
        REQUIRE(vkpool_free_aliases_later(fixture.pool, &aliases) == VK_SUCCESS);
        return;
    }
    use_table uses = {};
    record_use(&uses, USE_APPLICATION, slot);
    vkpool_aliases *argument = malloc(sizeof *argument);
    REQUIRE(argument);
    *argument = aliases;
    while (!defer_call(actor, &uses, free_alias_set, argument))
        clear_faults();
}
