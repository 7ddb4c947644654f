/* Frees resources as early as the API allows, and checks when deferred callbacks run. */
#include "model/model.h"
#include "support/resource_helpers.h"

#include <vkpool/sparse.h>

typedef struct point_list {
    vkpool_timeline_point points[STREAM_COUNT];
    sim_semaphore_value signals[STREAM_COUNT]; /* the same points, as the device sees them */
    uint32_t count;
} point_list;

typedef struct deferred_call {
    point_list list;
    void (*function)(void *);
    void *argument;
} deferred_call;

typedef struct bound_buffer {
    VkBuffer buffer;
    vkpool_allocation allocation;
} bound_buffer;

/* Lists the application's unfinished uses, and sometimes a further stream's current value. */
static point_list list_points(model_actor *actor, const use_table *uses)
{
    point_list list = {};
    for (uint32_t i = 0; i < STREAM_COUNT; i++) {
        const model_stream *stream = &actor->streams[i];
        uint64_t value = choose_one_in(actor, 10) ? stream->value : uses->latest[USE_APPLICATION][i].value;
        if (stream->kind == STREAM_OWN_CLOCK || value <= stream->reported_value)
            continue;
        list.signals[list.count] = (sim_semaphore_value){stream->semaphore, value};
        if (value == stream->value && choose_one_in(actor, 2))
            value = 0;
        list.points[list.count++] = (vkpool_timeline_point){stream->timeline, value};
    }
    return list;
}

/* Runs on whichever thread polls. */
static void execute_deferred_call(void *user)
{
    deferred_call *call = user;
    for (uint32_t i = 0; i < call->list.count; i++)
        REQUIRE(sim_get_semaphore_value(fixture.sim, call->list.signals[i].semaphore) >=
                call->list.signals[i].value);
    call->function(call->argument);
    free(call);
    count_event(EVENT_CALLBACK);
    atomic_fetch_sub_explicit(&model.pending_callback_count, 1, memory_order_relaxed);
}

bool defer_call(model_actor *actor, const use_table *uses, void (*function)(void *), void *argument)
{
    deferred_call *call = malloc(sizeof *call);
    REQUIRE(call);
    point_list list = list_points(actor, uses);
    *call = (deferred_call){list, function, argument};
    if (!SUCCEEDS(vkpool_call_after(fixture.pool, execute_deferred_call, call, list.points, list.count))) {
        free(call);
        return false;
    }
    atomic_fetch_add_explicit(&model.pending_callback_count, 1, memory_order_relaxed);
    return true;
}

/* A move never prevents it, and neither does a copy that a semaphore shows to be unfinished. */
bool may_free_now(const model_actor *actor, const model_resource *resource)
{
    for (uint32_t i = 0; i < STREAM_COUNT; i++) {
        const model_stream *stream = &actor->streams[i];
        if (stream->kind != STREAM_SEMAPHORE &&
            !has_completed(stream, resource->uses.latest[USE_TRANSFER][i].value))
            return false;
    }
    return !has_unfinished_use(actor, &resource->uses, USE_APPLICATION);
}

static VkResult free_now(const model_resource *resource)
{
    switch (resource->kind) {
    case RESOURCE_BUFFER:
        return vkpool_destroy_buffer(fixture.pool, &(vkpool_buffer){.allocation = resource->allocation});
    case RESOURCE_SLICE:
        return vkpool_free_slice(fixture.pool, &(vkpool_slice){.allocation = resource->allocation});
    case RESOURCE_IMAGE:
        return vkpool_destroy_image(fixture.pool, &(vkpool_image){.allocation = resource->allocation});
    case RESOURCE_BOUND_BUFFER:
        destroy_raw_buffer(resource->location.buffer);
        [[fallthrough]];
    default:
        return vkpool_free(fixture.pool, &resource->allocation);
    }
}

static VkResult free_deferred(model_actor *actor, const model_resource *resource)
{
    point_list list = list_points(actor, &resource->uses);
    bool needs_only_frames = list.count == 0 || (list.count == 1 && !list.points[0].timeline.id);
    if (needs_only_frames && actor->streams[0].kind == STREAM_FRAMES && choose_one_in(actor, 2))
        return vkpool_free_later(fixture.pool, &resource->allocation);
    if (list.count > 1)
        count_event(EVENT_FREE_AFTER_SEVERAL_POINTS);
    return vkpool_free_after(fixture.pool, &resource->allocation, list.points, list.count);
}

static void destroy_bound_buffer(void *argument)
{
    bound_buffer *bound = argument;
    destroy_raw_buffer(bound->buffer);
    REQUIRE(vkpool_free(fixture.pool, &bound->allocation) == VK_SUCCESS);
    free(bound);
}

static void defer_bound_buffer(model_actor *actor, const model_resource *resource)
{
    bound_buffer *bound = malloc(sizeof *bound);
    REQUIRE(bound);
    *bound = (bound_buffer){resource->location.buffer, resource->allocation};
    while (!defer_call(actor, &resource->uses, destroy_bound_buffer, bound))
        clear_faults();
}

void forget_resource(model_resource *resource)
{
    unregister_resource(resource);
    free(resource->expected);
    resource->expected = nullptr;
    resource->allocation.id = 0;
}

bool release_resource(model_actor *actor, model_resource *resource)
{
    /* vkpool cannot protect an application-owned buffer that the call in progress copies. */
    if (resource->is_in_call && resource->kind == RESOURCE_BOUND_BUFFER)
        return false;
    unregister_resource(resource);
    if (has_unfinished_use(actor, &resource->uses, USE_TRANSFER))
        count_event(EVENT_FREE_DURING_COPY);
    bool is_immediate = may_free_now(actor, resource) && !choose_one_in(actor, 4);
    log_step("free %s, immediate %d", resource->name, is_immediate);
    if (is_immediate)
        REQUIRE(free_now(resource) == VK_SUCCESS);
    else if (resource->kind == RESOURCE_BOUND_BUFFER)
        defer_bound_buffer(actor, resource);
    else
        REQUIRE(free_deferred(actor, resource) == VK_SUCCESS);
    forget_resource(resource);
    return true;
}

void run_release(model_actor *actor)
{
    model_resource *resource = choose_resource(actor);
    if (!resource)
        return;
    if (choose_one_in(actor, 2))
        check_on_device(actor, resource, choose_command_slot(actor));
    release_resource(actor, resource);
}

/* Frees about half of the resources, which leaves work for defragmentation. */
void run_release_many(model_actor *actor)
{
    vkpool_allocation batch[RESOURCE_COUNT];
    uint32_t batch_count = 0;
    for (uint32_t i = 0; i < RESOURCE_COUNT; i++) {
        model_resource *resource = &actor->resources[i];
        if (!resource->allocation.id || choose_one_in(actor, 2))
            continue;
        if (resource->kind == RESOURCE_MEMORY && may_free_now(actor, resource)) {
            batch[batch_count++] = resource->allocation;
            forget_resource(resource);
        } else {
            release_resource(actor, resource);
        }
    }
    REQUIRE(vkpool_free_many(fixture.pool, batch, batch_count) == VK_SUCCESS);
}

static void poll_from_callback(void *)
{
    REQUIRE(vkpool_poll(fixture.pool) == VK_SUCCESS);
}

void run_defer_callback(model_actor *actor)
{
    const model_resource *resource = choose_resource(actor);
    if (resource)
        defer_call(actor, &resource->uses, poll_from_callback, nullptr);
}
