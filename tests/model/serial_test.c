/* The model of model.h on one thread, where a seed reproduces its run exactly. */
#include "model/model.h"

constexpr uint64_t SEED_COUNT = 34;
constexpr uint32_t STEP_COUNT = 4000;
constexpr uint32_t STEPS_PER_TURN = 10;

static void run_actors_in_turns(void)
{
    for (uint32_t turn = 0; turn < STEP_COUNT / STEPS_PER_TURN; turn++)
        run_steps(&model.actors[turn % model.actor_count], STEPS_PER_TURN);
}

static void random_programs_keep_their_contents(void **)
{
    run_seeds(false, SEED_COUNT, run_actors_in_turns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST_CASE(random_programs_keep_their_contents)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
