/* Recording and snapshots while several threads use the pool. */
#include "inspect/random_program.h"
#include "inspect/snapshot_check.h"
#include "support/fixture.h"

#include <pthread.h>

#define PATH "threads.trace"
constexpr size_t THREAD_COUNT = 4;

static void *run_worker(void *program)
{
    return run_random_program(program, 3000) ? program : nullptr;
}

static void count_live_span(void *count, const vkpool_span *span)
{
    *(uint64_t *)count += span->state == VKPOOL_SPAN_LIVE;
}

static uint64_t count_live_allocations(vkpool *pool)
{
    uint64_t count = 0;
    vkpool_walk(pool, &(vkpool_visitor){.span = count_live_span, .user = &count});
    return count;
}

static void each_snapshot_is_atomic_and_the_trace_has_every_call(void **)
{
    remove(PATH);
    open_recording_device((sim_desc){.features = SIM_MEMORY_BUDGET}, PATH);
    fixture_create_pool();
    vkpool_begin_frame(fixture.pool, 1, 0);
    static random_program programs[THREAD_COUNT];
    pthread_t threads[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        programs[i] = (random_program){.pool = fixture.pool, .rng = {i}, .has_frames = true};
        assert_int_equal(pthread_create(&threads[i], nullptr, run_worker, &programs[i]), 0);
    }
    for (uint64_t frame = 2; frame < 40; frame++) {
        assert_int_equal(vkpool_begin_frame(fixture.pool, frame, frame - 2), VK_SUCCESS);
        json_decref(parse_and_check_snapshot(fixture.pool));
    }
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        void *result = nullptr;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    assert_int_equal(get_error_count(), 0);
    uint64_t recorded = count_live_allocations(fixture.pool);
    fixture_close();

    replay *run = replay_file(PATH, (replay_options){}, TRACE_END);
    assert_int_equal(count_live_allocations(replay_get_pool(run)), recorded);
    replay_destroy(run);
    remove(PATH);
}

static void *create_pool(void *out)
{
    vkpool_create(&fixture.pool_desc, out);
    return nullptr;
}

static void pools_created_concurrently_get_separate_files(void **)
{
    static const char *const paths[] = {PATH, PATH ".2", PATH ".3", PATH ".4"};
    open_recording_device((sim_desc){}, PATH);
    vkpool *pools[THREAD_COUNT];
    pthread_t threads[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++)
        remove(paths[i]);
    for (size_t i = 0; i < THREAD_COUNT; i++)
        assert_int_equal(pthread_create(&threads[i], nullptr, create_pool, &pools[i]), 0);
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        pthread_join(threads[i], nullptr);
        destroy_additional_pool(pools[i]);
    }
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        replay_destroy(replay_file(paths[i], (replay_options){}, TRACE_END));
        remove(paths[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(each_snapshot_is_atomic_and_the_trace_has_every_call),
        TEST_CASE(pools_created_concurrently_get_separate_files),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
