/* Derives a device, a pool and actors from a seed, selects their operations, and checks the final state. */
#include "model/model.h"

#include <vkpool/budget.h>

#include <stdio.h>
#include <time.h>

/* Actors alternate between two phases of this many steps. In the second they allocate nothing, because vkpool
 * moves little while a program allocates. */
constexpr uint64_t STEPS_PER_PHASE = 250;

typedef struct operation {
    void (*run)(model_actor *actor);
    uint32_t weights[2]; /* in each phase */
    bool is_top_level;   /* on_pressure must not call it: the interrupted call may use what it destroys */
} operation;

static const operation operations[] = {
    {.run = run_create, .weights = {400, 0}},
    {.run = run_allocate_batch, .weights = {6, 0}},
    {.run = run_release, .weights = {60, 40}},
    {.run = run_release_many, .weights = {0, 4}},
    {.run = run_defer_callback, .weights = {10, 5}},
    {.run = run_device_check, .weights = {50, 50}},
    {.run = run_device_write, .weights = {20, 10}},
    {.run = run_host_access, .weights = {60, 60}},
    {.run = run_upload, .weights = {80, 100}},
    {.run = run_read_back, .weights = {60, 60}},
    {.run = run_poll_readbacks, .weights = {40, 30}},
    {.run = run_cancel_readback, .weights = {20, 10}},
    {.run = run_recreate_transfer, .weights = {5, 0}},
    {.run = run_ring_slices, .weights = {40, 5}},
    {.run = run_recreate_ring, .weights = {5, 0}},
    {.run = run_defragment, .weights = {40, 200}},
    {.run = run_roll_back, .weights = {5, 25}},
    {.run = run_plan_moves, .weights = {10, 70}},
    {.run = run_submit, .weights = {80, 100}},
    {.run = run_execute, .weights = {60, 80}},
    {.run = run_wait, .weights = {30, 100}},
    {.run = run_reopen_stream, .weights = {4, 1}, .is_top_level = true},
    {.run = run_arena_operation, .weights = {15, 3}, .is_top_level = true},
    {.run = run_alias_set, .weights = {8, 0}, .is_top_level = true},
    {.run = run_query, .weights = {15, 15}},
    {.run = run_inspect, .weights = {10, 10}},
    {.run = run_maintenance, .weights = {30, 30}},
};

static void run_random_operation(model_actor *actor)
{
    uint64_t phase = actor->step / STEPS_PER_PHASE % 2;
    uint32_t total_weight = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(operations); i++)
        total_weight += operations[i].weights[phase];
    const operation *selected = operations;
    for (uint32_t weight = choose_below(actor, total_weight); weight >= selected->weights[phase]; selected++)
        weight -= selected->weights[phase];
    if (!selected->is_top_level || !actor->is_in_pressure_callback)
        selected->run(actor);
}

static VkBool32 handle_pressure(void *, vkpool *pool, const vkpool_shortage *shortage)
{
    model_actor *actor = current_actor;
    REQUIRE(pool == fixture.pool && shortage->request_bytes && !actor->is_in_pressure_callback);
    count_event(EVENT_PRESSURE);
    const vkpool_allocation *outer_target = rejectable_target;
    rejectable_target = nullptr;
    actor->is_in_pressure_callback = true;
    for (uint32_t i = 0; i < RESOURCE_COUNT; i++) {
        model_resource *resource = &actor->resources[i];
        if (resource->allocation.id && choose_one_in(actor, resource->is_in_call ? 3 : 40))
            release_resource(actor, resource);
    }
    for (uint32_t count = choose_below(actor, 6); count; count--)
        run_random_operation(actor);
    if (choose_one_in(actor, 2))
        run_wait(actor);
    actor->is_in_pressure_callback = false;
    rejectable_target = outer_target;
    return !choose_one_in(actor, 3);
}

static void require_no_violation(void)
{
    sim_report report = sim_get_report(fixture.sim);
    if (report.violations)
        fail_model("device violation: %s", report.first);
}

void run_steps(model_actor *actor, uint32_t step_count)
{
    current_actor = actor;
    while (step_count--) {
        actor->step++;
        bool injects_fault = model.has_faults && choose_one_in(actor, 5);
        if (injects_fault) {
            fault_target target = choose_one_in(actor, 2) ? DRIVER_CALL : HOST_ALLOCATION;
            uint32_t nth = 1 + choose_below(actor, 1U << choose_below(actor, 4));
            inject_fault(target, nth, choose_one_in(actor, 3));
        }
        run_random_operation(actor);
        if (injects_fault)
            clear_faults();
        require_no_violation();
    }
}

static void open_pool(rng_state *rng)
{
    const sim_layout *layout = get_test_layout((size_t)(model.seed % (sim_layout_count() + 1)));
    model.has_faults = random_below(rng, 2);
    model.has_worker = random_below(rng, 2);
    model.queue_family = random_below(rng, 4) ? SIM_FAMILY_GRAPHICS : SIM_FAMILY_COMPUTE;
    model.actor_count = model.is_threaded ? MAX_ACTORS : 1 + random_below(rng, 2);
    model.main_kind = random_below(rng, RESOURCE_MEMORY + 1);
    model.fixed_percent = random_below(rng, 2) ? 0 : 15;
    model.transfer_only_percent = 45 * random_below(rng, 3);
    model.heap_limit_bytes = model.actor_count * (MIB << random_below(rng, 4));
    printf("seed %" PRIu64 ": %s%s\n", model.seed, layout->id, model.has_faults ? ", with faults" : "");
    fflush(stdout);

    vkpool_settings settings = {.on_pressure = random_below(rng, 8) ? handle_pressure : nullptr};
    settings.debug = random_below(rng, 4) ? 0 : VKPOOL_DEBUG_GUARDS | VKPOOL_DEBUG_FILL;
    settings.heap_cap_bytes[0] = random_below(rng, 4) ? 0 : model.heap_limit_bytes;
    settings.max_idle_bytes = random_below(rng, 2) ? 0 : random_size(rng, 0, 20);
    fixture_desc desc = {.sim = {.layout = layout, .api_version = VK_API_VERSION_1_3, .contents = true},
                         .pool.settings = &settings};
    desc.sim.features = SIM_TIMELINE_SEMAPHORE | SIM_SPARSE;
    desc.sim.features |= (uint32_t)next_random(rng) &
                         (SIM_MEMORY_BUDGET | SIM_MEMORY_PRIORITY | SIM_MAINTENANCE4 | SIM_DEVICE_ADDRESS);
    desc.pool.fit = (vkpool_fit)random_below(rng, 3);
    desc.pool.merge = (vkpool_merge)random_below(rng, 4);
    desc.pool.min_block_bytes = 64 * KIB << random_below(rng, 3);
    desc.pool.max_block_bytes = desc.pool.min_block_bytes << random_below(rng, 3);
    fixture_open_device(desc);
    fixture.pool_desc.log = check_pool_message;
    fixture_create_pool();
    for (uint32_t heap = 0; heap < layout->heap_count; heap++)
        sim_set_heap_limit(fixture.sim, heap, model.heap_limit_bytes);
    if (model.has_faults && !random_below(rng, 4))
        sim_set_address_space_limit(fixture.sim, model.heap_limit_bytes);
}

/* Stream 0 always has a timeline handle. In half of the runs, that of actor 0 is the frame counter. */
static void open_actor(uint32_t index, uint64_t seed)
{
    model_actor *actor = current_actor = &model.actors[index];
    *actor = (model_actor){.rng = {seed}, .index = index};
    for (uint32_t i = 0; i < STREAM_COUNT; i++) {
        model_stream *stream = &actor->streams[i];
        stream->index = i;
        stream->kind = choose_below(actor, i ? STREAM_OWN_CLOCK + 1 : STREAM_OWN_CLOCK);
        if (index == 0 && i == 0 && choose_one_in(actor, 2))
            stream->kind = STREAM_FRAMES;
        stream->semaphore = sim_create_semaphore(fixture.sim, 0);
        open_stream(actor, stream);
    }
}

/* Checks and frees every resource, and completes every stream. */
static void close_actor(model_actor *actor)
{
    current_actor = actor;
    for (uint32_t i = 0; i < STREAM_COUNT; i++)
        submit_stream(actor, &actor->streams[i]);
    for (uint32_t i = 0; i < RESOURCE_COUNT; i++) {
        model_resource *resource = &actor->resources[i];
        if (!resource->allocation.id)
            continue;
        check_on_device(actor, resource, choose_command_slot(actor));
        release_resource(actor, resource);
    }
    for (uint32_t i = 0; i < STREAM_COUNT; i++)
        close_stream(actor, &actor->streams[i]);
}

/* Everything has completed, so the pool must hold nothing without waiting for vkpool_destroy. */
static void close_pool(void)
{
    REQUIRE(vkpool_poll(fixture.pool) == VK_SUCCESS);
    REQUIRE(atomic_load(&model.pending_callback_count) == 0);
    for (const model_actor *actor = model.actors; actor < model.actors + model.actor_count; actor++) {
        for (uint32_t i = 0; i < ARENA_COUNT; i++)
            REQUIRE(vkpool_destroy_arena(fixture.pool, actor->arenas[i].handle) == VK_SUCCESS);
        for (uint32_t i = 0; i < STREAM_COUNT; i++)
            sim_destroy_semaphore(fixture.sim, actor->streams[i].semaphore);
    }
    REQUIRE(vkpool_trim(fixture.pool) == VK_SUCCESS);
    REQUIRE(get_pool_stats().allocation_count == 0);
    REQUIRE(sim_get_held_bytes(fixture.sim) == 0);
    require_no_violation();
    REQUIRE(fixture_try_close());
}

static void run_seed(void (*run_actors)(void))
{
    rng_state rng = {model.seed};
    rng.value = next_random(&rng);
    open_pool(&rng);
    for (uint32_t i = 0; i < model.actor_count; i++)
        open_actor(i, next_random(&rng));
    run_actors();
    for (uint32_t i = 0; i < model.actor_count; i++)
        close_actor(&model.actors[i]);
    close_pool();
}

/* Returns 0 if the variable is not set. */
static uint64_t read_environment_number(const char *name)
{
    const char *text = getenv(name);
    if (!text)
        return 0;
    char *end;
    uint64_t value = strtoull(text, &end, 10);
    if (*end || !value || *text == '-')
        fail_msg("%s (\"%s\") is not a positive integer", name, text);
    return value;
}

void run_seeds(bool is_threaded, uint64_t seed_count, void (*run_actors)(void))
{
    uint64_t first_seed = read_environment_number("VKPOOL_MODEL_SEED");
    uint64_t seconds = read_environment_number("VKPOOL_MODEL_SECONDS");
    model.is_threaded = is_threaded;
    model.is_verbose = getenv("VKPOOL_MODEL_VERBOSE");
    model.seed = first_seed ? first_seed : 1;
    time_t start = time(nullptr);
    do {
        run_seed(run_actors);
        model.seed++;
    } while (seconds ? difftime(time(nullptr), start) < (double)seconds
                     : !first_seed && model.seed <= seed_count);

    for (model_event event = 0; event < EVENT_COUNT; event++) {
        unsigned count = atomic_load(&model.event_counts[event]);
        log_step("model_event %d occurred %u times", event, count);
        if (!count && !first_seed)
            fail_msg("model_event %d never occurred", event);
    }
}
