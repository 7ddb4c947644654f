/* The model of model.h with a thread for each actor. A seed fixes the configuration, but not the schedule. */
#include "model/model.h"
#include "support/workers.h"

#include <sched.h>

constexpr uint64_t SEED_COUNT = 17;
constexpr uint32_t STEPS_PER_ACTOR = 1500;

/* vkpool calls the driver between two critical sections, so this is where another thread must run. */
static void yield_in_driver(void *, sim_call)
{
    sched_yield();
}

static void *run_actor(void *rng)
{
    run_steps(&model.actors[((const rng_state *)rng)->value - 1], STEPS_PER_ACTOR);
    return nullptr;
}

static void run_actors_on_threads(void)
{
    sim_set_hook(fixture.sim, SIM_CALLS_ALL, yield_in_driver, nullptr);
    run_workers(model.actor_count, run_actor);
    sim_set_hook(fixture.sim, 0, nullptr, nullptr);
}

static void concurrent_random_programs_keep_their_contents(void **)
{
    run_seeds(true, SEED_COUNT, run_actors_on_threads);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST_CASE(concurrent_random_programs_keep_their_contents)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
