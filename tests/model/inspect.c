/* Compares queries, statistics, walks and snapshots with the model, and changes budgets and idle memory. */
#include "model/model.h"

#include <vkpool/budget.h>
#include <vkpool/snapshot.h>

typedef struct walk_totals {
    const model_actor *actor;
    VkDeviceMemory memory; /* of the current block */
    VkDeviceSize next_offset, block_bytes, held_bytes;
    uint32_t matched_count;
} walk_totals;

typedef struct snapshot_text {
    char *text;
    size_t length;
} snapshot_text;

void run_query(model_actor *actor)
{
    model_resource *resource = choose_resource(actor);
    if (!resource)
        return;
    if (choose_one_in(actor, 2) && strlen(resource->name) + 1 < sizeof resource->name) {
        resource->name[strlen(resource->name)] = '+';
        RETRY(vkpool_set_name(fixture.pool, &resource->allocation, resource->name));
    }
    vkpool_allocation_info info;
    REQUIRE(vkpool_query(fixture.pool, &resource->allocation, &info) == VK_SUCCESS);
    REQUIRE(strcmp(info.name, resource->name) == 0);
    if (resource->is_transfer_only)
        return;
    REQUIRE(info.allocation.memory == resource->allocation.memory);
    REQUIRE(info.allocation.offset == resource->allocation.offset);
    REQUIRE(info.user_data == resource);
    REQUIRE(info.image == resource->location.image);
    REQUIRE(info.buffer == resource->location.buffer || resource->kind == RESOURCE_BOUND_BUFFER);
}

static void visit_block(void *user, const vkpool_block_info *block)
{
    walk_totals *totals = user;
    REQUIRE(totals->next_offset == totals->block_bytes);
    totals->memory = block->memory;
    totals->next_offset = 0;
    totals->block_bytes = block->size;
    totals->held_bytes += block->size;
}

static void visit_span(void *user, const vkpool_span *span)
{
    walk_totals *totals = user;
    REQUIRE(span->offset == totals->next_offset);
    totals->next_offset += span->size;
    for (uint32_t i = 0; i < RESOURCE_COUNT && span->id; i++) {
        const vkpool_allocation *allocation = &totals->actor->resources[i].allocation;
        if (allocation->id != span->id)
            continue;
        if (!totals->actor->resources[i].is_transfer_only)
            REQUIRE(allocation->memory == totals->memory && allocation->offset >= span->offset &&
                    allocation->offset + allocation->size <= totals->next_offset);
        totals->matched_count++;
    }
}

static void check_walk_and_statistics(const model_actor *actor)
{
    walk_totals totals = {.actor = actor};
    REQUIRE(vkpool_walk(fixture.pool, &(vkpool_visitor){visit_block, visit_span, &totals}) == VK_SUCCESS);
    uint32_t live_count = 0;
    for (uint32_t i = 0; i < RESOURCE_COUNT; i++)
        live_count += actor->resources[i].allocation.id != 0;
    REQUIRE(totals.matched_count == live_count);

    vkpool_stats stats;
    REQUIRE(vkpool_get_stats(fixture.pool, VKPOOL_SCOPE_POOL, 0, &stats) == VK_SUCCESS);
    REQUIRE(stats.allocation_count >= live_count && stats.live_bytes <= stats.held_bytes);
    if (!model.is_threaded)
        REQUIRE(stats.held_bytes == totals.held_bytes && stats.held_bytes <= sim_get_held_bytes(fixture.sim));
    vkpool_shortage shortage;
    REQUIRE(vkpool_get_shortage(fixture.pool, &shortage) == VK_SUCCESS);
    REQUIRE(shortage.largest_hole_bytes <= shortage.free_bytes);
}

static VkBool32 append_snapshot_text(void *user, const char *text, size_t bytes)
{
    snapshot_text *snapshot = user;
    char *grown = realloc(snapshot->text, snapshot->length + bytes + 1);
    REQUIRE(grown);
    memcpy(grown + snapshot->length, text, bytes);
    *snapshot = (snapshot_text){grown, snapshot->length + bytes};
    grown[snapshot->length] = '\0';
    return VK_TRUE;
}

static void check_snapshot(const model_actor *actor)
{
    snapshot_text snapshot = {};
    if (!SUCCEEDS(vkpool_write_snapshot(fixture.pool, append_snapshot_text, &snapshot)))
        return;
    for (uint32_t i = 0; i < RESOURCE_COUNT; i++)
        REQUIRE(!actor->resources[i].allocation.id || strstr(snapshot.text, actor->resources[i].name));
    free(snapshot.text);
}

void run_inspect(model_actor *actor)
{
    REQUIRE(vkpool_validate(fixture.pool) == VK_SUCCESS);
    if (choose_one_in(actor, 4))
        check_snapshot(actor);
    else
        check_walk_and_statistics(actor);
}

void run_maintenance(model_actor *actor)
{
    uint32_t heap = choose_below(actor, sim_get_handles(fixture.sim)->layout->heap_count);
    VkDeviceSize bytes = model.heap_limit_bytes / 2 + choose_below(actor, model.heap_limit_bytes);
    switch (choose_below(actor, 9)) {
    case 0:
        REQUIRE(vkpool_trim(fixture.pool) == VK_SUCCESS);
        break;
    case 1:
        sim_set_budget(fixture.sim, heap, bytes, choose_below(actor, bytes / 4));
        break;
    case 2:
        sim_set_heap_limit(fixture.sim, heap, bytes);
        break;
    case 3:
    case 4:
    case 5:
        REQUIRE(vkpool_poll(fixture.pool) == VK_SUCCESS);
        break;
    default:
        if (model.has_worker)
            SUCCEEDS(vkpool_run_maintenance(fixture.pool));
    }
}
