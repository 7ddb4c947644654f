/* Timelines on semaphores and on reported values, and the frees and callbacks that wait for them. */
#include "support/fixture_queue.h"
#include "support/resource_helpers.h"

#include <vkpool/arena.h>

static vkpool_timeline create_reported_timeline(void)
{
    vkpool_timeline timeline;
    assert_success(vkpool_create_timeline(fixture.pool, nullptr, &timeline));
    return timeline;
}

static void report_completed_value(vkpool_timeline timeline, uint64_t value)
{
    assert_success(vkpool_advance_timeline(fixture.pool, timeline, value + 1, value));
}

static void allocate_and_free_after(VkDeviceSize size, const vkpool_timeline_point *points,
                                    uint32_t point_count)
{
    vkpool_allocation allocation = allocate_memory(size, 256, VKPOOL_KIND_LINEAR);
    assert_success(vkpool_free_after(fixture.pool, &allocation, points, point_count));
}

static void increment_counter(void *counter)
{
    ++*(unsigned *)counter;
}

static void a_free_waits_for_its_semaphore_without_any_frame(void **)
{
    fixture_open_with_semaphores((fixture_desc){});
    test_queue queue = create_test_queue(SIM_FAMILY_COMPUTE);
    vkpool_buffer buffer = create_copy_buffer(KIB, VKPOOL_ACCESS_GPU);
    sim_cmd_use_buffer(queue.commands, buffer.buffer);
    assert_success(vkpool_free_after(fixture.pool, &buffer.allocation,
                                     &(vkpool_timeline_point){.timeline = queue.timeline}, 1));
    submit_current_value(&queue);
    assert_success(vkpool_poll(fixture.pool));
    assert_int_equal(get_pool_stats().allocation_count, 1);
    execute_current_value(&queue);
    assert_success(vkpool_poll(fixture.pool));
    assert_int_equal(get_pool_stats().allocation_count, 0);

    uint64_t query_count = sim_get_counters(fixture.sim).semaphore_queries;
    assert_success(vkpool_poll(fixture.pool));
    assert_int_equal(sim_get_counters(fixture.sim).semaphore_queries, query_count);
    destroy_test_queue(&queue);
}

static void a_request_polls_before_it_allocates_a_block(void **)
{
    fixture_open_with_semaphores((fixture_desc){});
    test_queue queue = create_test_queue(SIM_FAMILY_COMPUTE);
    for (uint64_t value = 1; value <= 50; value++) {
        allocate_and_free_after(4 * MIB, &(vkpool_timeline_point){queue.timeline, value}, 1);
        sim_signal_semaphore(fixture.sim, queue.semaphore, value);
    }
    assert_int_equal(get_driver_counters().allocate_calls, 1);
    queue.value = 51;
    destroy_test_queue(&queue);
}

static void a_free_and_a_callback_wait_for_all_of_their_points_in_any_order(void **)
{
    for (uint32_t last = 0; last < 3; last++) {
        fixture_open((fixture_desc){});
        vkpool_timeline_point points[] = {
            {{}, 3}, {create_reported_timeline(), 5}, {create_reported_timeline(), 7}};
        unsigned call_count = 0;
        allocate_and_free_after(KIB, points, 3);
        assert_success(vkpool_call_after(fixture.pool, increment_counter, &call_count, points, 3));
        for (uint32_t i = 0; i < 3; i++)
            report_completed_value(points[i].timeline, points[i].value - (i == last));
        assert_int_equal(get_pool_stats().live_bytes, KIB);
        assert_int_equal(call_count, 0);
        report_completed_value(points[last].timeline, points[last].value);
        assert_int_equal(get_pool_stats().live_bytes, 0);
        assert_int_equal(call_count, 1);
    }
}

static void each_of_many_values_is_released_exactly_when_it_completes(void **)
{
    constexpr uint64_t VALUE_COUNT = 1009; /* a prime, so that the multiples below visit every value */
    fixture_open((fixture_desc){});
    vkpool_timeline timeline = create_reported_timeline();
    for (uint64_t i = 0; i < 2 * VALUE_COUNT; i++)
        allocate_and_free_after(KIB, &(vkpool_timeline_point){timeline, i * 400 % VALUE_COUNT + 1}, 1);
    for (uint64_t value = 1; value <= VALUE_COUNT; value++) {
        report_completed_value(timeline, value);
        assert_int_equal(get_pool_stats().allocation_count, 2 * (VALUE_COUNT - value));
    }
}

static void without_host_memory_a_free_succeeds_and_is_never_early(void **)
{
    constexpr uint64_t LAG = 50;
    fixture_open((fixture_desc){});
    vkpool_timeline first = create_reported_timeline();
    vkpool_timeline second = create_reported_timeline();
    vkpool_allocation allocations[400];
    for (size_t i = 0; i < ARRAY_LENGTH(allocations); i++)
        allocations[i] = allocate_memory(KIB, 256, VKPOOL_KIND_LINEAR);
    inject_fault(HOST_ALLOCATION, 1, true);
    unsigned call_count = 0;
    assert_int_equal(vkpool_call_after(fixture.pool, increment_counter, &call_count, nullptr, 0),
                     VK_ERROR_OUT_OF_HOST_MEMORY);
    for (uint64_t i = 0; i < ARRAY_LENGTH(allocations); i++) {
        vkpool_timeline_point points[] = {{first, i + LAG}, {second, i + LAG}};
        assert_success(vkpool_free_after(fixture.pool, &allocations[i], points, 1 + i % 2));
        report_completed_value(first, i);
        report_completed_value(second, i);
        uint64_t waiting_count = get_pool_stats().allocation_count - (ARRAY_LENGTH(allocations) - 1 - i);
        assert_in_range(waiting_count, i < LAG ? i + 1 : LAG, 3 * LAG);
    }
    report_completed_value(first, 1000);
    assert_true(get_pool_stats().allocation_count >= LAG / 2);
    report_completed_value(second, 1000);
    assert_int_equal(get_pool_stats().allocation_count, 0);
    assert_int_equal(call_count, 0);
    clear_faults();
}

static unsigned next_callback_index;

static void check_callback_order(void *index)
{
    assert_int_equal(*(unsigned *)index, next_callback_index++);
    assert_success(vkpool_poll(fixture.pool));
}

static void callbacks_of_one_point_run_in_order_and_not_inside_a_request(void **)
{
    fixture_open_with_semaphores((fixture_desc){});
    test_queue queue = create_test_queue(SIM_FAMILY_COMPUTE);
    unsigned indexes[100];
    next_callback_index = 0;
    for (unsigned i = 0; i < ARRAY_LENGTH(indexes); i++) {
        indexes[i] = i;
        assert_success(vkpool_call_after(fixture.pool, check_callback_order, &indexes[i],
                                         &(vkpool_timeline_point){.timeline = queue.timeline}, 1));
    }
    execute_current_value(&queue);
    allocate_and_free_after(KIB, nullptr, 0);
    assert_int_equal(next_callback_index, 0);
    assert_success(vkpool_poll(fixture.pool));
    assert_int_equal(next_callback_index, ARRAY_LENGTH(indexes));
    destroy_test_queue(&queue);
}

static void defer_more_work(void *counter)
{
    vkpool_timeline_point point = {create_reported_timeline(), 9};
    allocate_and_free_after(KIB, &point, 1);
    assert_success(vkpool_call_after(fixture.pool, increment_counter, counter, &point, 1));
}

static void destroying_the_pool_runs_every_callback_and_does_not_use_a_semaphore(void **)
{
    fixture_open_with_semaphores((fixture_desc){});
    test_queue queue = create_test_queue(SIM_FAMILY_COMPUTE);
    unsigned call_count = 0;
    vkpool_timeline_point point = {.timeline = queue.timeline};
    assert_success(vkpool_call_after(fixture.pool, defer_more_work, &call_count, &point, 1));
    allocate_and_free_after(KIB, &point, 1);
    execute_current_value(&queue);
    sim_destroy_semaphore(fixture.sim, queue.semaphore);
    vkpool_destroy(fixture.pool);
    fixture.pool = nullptr;
    assert_int_equal(call_count, 1);
}

static void a_timeline_is_destroyed_only_when_its_semaphore_has_finished(void **)
{
    fixture_open_with_semaphores((fixture_desc){});
    test_queue queue = create_test_queue(SIM_FAMILY_COMPUTE);
    vkpool_timeline reported = create_reported_timeline();
    allocate_and_free_after(KIB, (vkpool_timeline_point[]){{queue.timeline, 1}, {reported, 5}}, 2);
    assert_invalid_usage(vkpool_destroy_timeline(fixture.pool, queue.timeline), "waits for value 1");
    assert_success(vkpool_destroy_timeline(fixture.pool, reported));
    assert_int_equal(get_pool_stats().live_bytes, KIB);
    destroy_test_queue(&queue);
    assert_int_equal(get_pool_stats().live_bytes, 0);

    assert_int_not_equal(create_reported_timeline().id, queue.timeline.id);
    assert_invalid_usage(vkpool_destroy_timeline(fixture.pool, queue.timeline), "not a live timeline");
    assert_success(vkpool_destroy_timeline(fixture.pool, (vkpool_timeline){}));
}

static void a_lost_device_releases_nothing_until_the_timeline_is_destroyed(void **)
{
    fixture_open_with_semaphores((fixture_desc){});
    test_queue queue = create_test_queue(SIM_FAMILY_COMPUTE);
    allocate_and_free_after(KIB, &(vkpool_timeline_point){queue.timeline, 7}, 1);
    sim_set_device_lost(fixture.sim, true);
    assert_int_equal(vkpool_poll(fixture.pool), VK_ERROR_DEVICE_LOST);
    assert_int_equal(vkpool_advance_timeline(fixture.pool, queue.timeline, 2, 0), VK_ERROR_DEVICE_LOST);
    assert_int_equal(get_pool_stats().live_bytes, KIB);
    destroy_test_queue(&queue);
    assert_int_equal(get_pool_stats().live_bytes, 0);
}

static void progress_ages_idle_blocks_without_frames(void **)
{
    fixture_open_with_semaphores((fixture_desc){});
    test_queue queue = create_test_queue(SIM_FAMILY_COMPUTE);
    allocate_and_free_after(100 * MIB, &(vkpool_timeline_point){.timeline = queue.timeline}, 1);
    for (int step = 0; step < 2000; step++) {
        execute_current_value(&queue);
        begin_next_value(&queue);
    }
    assert_int_equal(get_pool_stats().held_bytes, 0);
    destroy_test_queue(&queue);
}

static void a_stalled_timeline_is_logged_once(void **)
{
    fixture_open((fixture_desc){});
    for (uint64_t frame = 1; frame <= 1500; frame++) {
        assert_success(vkpool_begin_frame(fixture.pool, frame, frame > 3 ? frame - 3 : 0));
        allocate_and_free_after(KIB, &(vkpool_timeline_point){}, 1);
    }
    assert_string_equal(get_last_warning(), "");
    unsigned warning_count = 0;
    for (uint64_t frame = 1501; frame <= 4000; frame++) {
        assert_success(vkpool_begin_frame(fixture.pool, frame, 1500));
        allocate_and_free_after(KIB, &(vkpool_timeline_point){}, 1);
        warning_count += strstr(get_last_warning(), "stalled at completed value 1500") != nullptr;
        clear_log();
    }
    assert_int_equal(warning_count, 1);

    /* A timeline that never advances. */
    vkpool_timeline_point point = {create_reported_timeline(), 1};
    for (int i = 0; i < 1100; i++)
        allocate_and_free_after(2 * MIB, &point, 1);
    assert_non_null(strstr(get_last_warning(), "stalled at completed value 0"));
}

static void invalid_timelines_and_values_are_rejected(void **)
{
    fixture_open_with_semaphores((fixture_desc){});
    vkpool *pool = fixture.pool;
    vkpool_timeline reported = create_reported_timeline();
    vkpool_arena arena;
    assert_success(vkpool_create_arena(pool, &(vkpool_arena_desc){}, &arena));
    assert_invalid_usage(vkpool_advance_timeline(pool, (vkpool_timeline){arena.id}, 1, 0),
                         "not a live timeline");
    vkpool_allocation allocation = allocate_memory(KIB, 256, VKPOOL_KIND_LINEAR);
    assert_invalid_usage(vkpool_free_after(pool, &allocation, nullptr, 1), "points is NULL");
    assert_invalid_usage(vkpool_free_after(pool, &allocation, &(vkpool_timeline_point){{7}, 1}, 1),
                         "points[0]");
    assert_invalid_usage(vkpool_free_after(pool, &allocation, &(vkpool_timeline_point){reported, 0}, 1),
                         "vkpool_advance_timeline");
    assert_success(vkpool_free(pool, &allocation));
    assert_invalid_usage(vkpool_call_after(pool, nullptr, nullptr, nullptr, 0), "callback is NULL");
    assert_invalid_usage(vkpool_advance_timeline(pool, reported, 4, 4), "completed_value (4)");

    test_queue queue = create_test_queue(SIM_FAMILY_COMPUTE);
    assert_invalid_usage(vkpool_advance_timeline(pool, queue.timeline, 3, 1), "must be 0");
    execute_current_value(&queue);
    assert_invalid_usage(vkpool_advance_timeline(pool, queue.timeline, 1, 0), "semaphore's value (1)");
    destroy_test_queue(&queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(a_free_waits_for_its_semaphore_without_any_frame),
        TEST_CASE(a_request_polls_before_it_allocates_a_block),
        TEST_CASE(a_free_and_a_callback_wait_for_all_of_their_points_in_any_order),
        TEST_CASE(each_of_many_values_is_released_exactly_when_it_completes),
        TEST_CASE(without_host_memory_a_free_succeeds_and_is_never_early),
        TEST_CASE(callbacks_of_one_point_run_in_order_and_not_inside_a_request),
        TEST_CASE(destroying_the_pool_runs_every_callback_and_does_not_use_a_semaphore),
        TEST_CASE(a_timeline_is_destroyed_only_when_its_semaphore_has_finished),
        TEST_CASE(a_lost_device_releases_nothing_until_the_timeline_is_destroyed),
        TEST_CASE(progress_ages_idle_blocks_without_frames),
        TEST_CASE(a_stalled_timeline_is_logged_once),
        TEST_CASE(invalid_timelines_and_values_are_rejected),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
