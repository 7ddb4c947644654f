/* Eight threads share a pool, while the validation layer checks Vulkan's external synchronization rules. */
#include "support/fixture_gpu.h"
#include "support/test_resource.h"

#include <vkpool/debug.h>

constexpr int THREAD_COUNT = 8;
constexpr int RESOURCES_PER_THREAD = 64;

typedef struct worker {
    uint32_t seed, corrupt_count;
    test_resource resources[RESOURCES_PER_THREAD];
    struct worker *neighbor;
} worker;

static void churn_and_trim(void *argument)
{
    worker *self = argument;
    for (uint32_t i = 0; i < 6; i++) {
        self->corrupt_count += churn_test_resources(24, 3, self->seed * 100 + i);
        CHECK(vkpool_trim(fixture.pool));
    }
}

static void create_resources(void *argument)
{
    worker *self = argument;
    for (uint32_t i = 0; i < RESOURCES_PER_THREAD; i++)
        self->resources[i] = create_test_resource((test_resource_kind)(i % RESOURCE_KIND_COUNT),
                                                  self->seed * RESOURCES_PER_THREAD + i, nullptr);
    write_test_resources(self->resources, RESOURCES_PER_THREAD);
}

static void check_and_destroy_neighbor_resources(void *argument)
{
    worker *self = argument;
    self->corrupt_count += count_corrupt_resources(self->neighbor->resources, RESOURCES_PER_THREAD);
    for (uint32_t i = 0; i < RESOURCES_PER_THREAD; i++)
        destroy_test_resource(&self->neighbor->resources[i]);
}

/* `steps` ends with NULL. All threads finish a step before any starts the next. */
static void run_steps_on_all_threads(void (*const *steps)(void *))
{
    /* Small blocks, so that they are allocated, mapped and freed while other threads bind. */
    gpu_fixture_desc desc = {.pool = {.min_block_bytes = 64 << 10, .max_block_bytes = 128 << 10}};
    fixture_open_gpu(desc);
    static worker workers[THREAD_COUNT];
    for (uint32_t i = 0; i < THREAD_COUNT; i++)
        workers[i] = (worker){.seed = i, .neighbor = &workers[(i + 1) % THREAD_COUNT]};
    for (; *steps; steps++) {
        thread *threads[THREAD_COUNT];
        for (uint32_t i = 0; i < THREAD_COUNT; i++)
            threads[i] = thread_start(*steps, &workers[i]);
        for (uint32_t i = 0; i < THREAD_COUNT; i++)
            thread_join(threads[i]);
    }
    for (uint32_t i = 0; i < THREAD_COUNT; i++)
        assert_int_equal(workers[i].corrupt_count, 0);
    assert_success(vkpool_validate(fixture.pool));
}

static void eight_threads_allocate_copy_free_and_trim_at_once(void **)
{
    run_steps_on_all_threads((void (*[])(void *)){churn_and_trim, nullptr});
}

static void one_thread_destroys_what_another_created(void **)
{
    run_steps_on_all_threads(
        (void (*[])(void *)){create_resources, check_and_destroy_neighbor_resources, nullptr});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(eight_threads_allocate_copy_free_and_trim_at_once),
        TEST_CASE(one_thread_destroys_what_another_created),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
