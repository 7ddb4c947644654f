/* Recording traces, and replaying them. */
#define _POSIX_C_SOURCE 200809L
#include "inspect/helpers.h"
#include "inspect/random_program.h"
#include "support/fixture.h"
#include "support/fixture_queue.h"
#include "support/resource_helpers.h"

#include <vkpool/arena.h>
#include <vkpool/defrag.h>

#ifdef __linux__
#include <signal.h>
#include <sys/resource.h>
#endif

#define PATH "recording.trace"

static int remove_traces(void **)
{
    remove(PATH);
    remove(PATH ".2");
    remove(PATH ".3");
    return 0;
}

static void set_trace_variable(const char *value)
{
#ifdef _WIN32
    _putenv_s("VKPOOL_TRACE", value);
#else
    setenv("VKPOOL_TRACE", value, 1);
#endif
}

static void request_dedicated_for_wide_images(void *user, const VkBufferCreateInfo *buffer,
                                              const VkImageCreateInfo *image, sim_requirements *requirements)
{
    requirements->prefers_dedicated = image && image->extent.width > 600;
    requirements->requires_dedicated = image && image->extent.width > 680;
}

static void open_device_on_layout(const sim_layout *layout, uint32_t features)
{
    remove_traces(nullptr);
    open_recording_device((sim_desc){.layout = layout,
                                     .api_version = VK_API_VERSION_1_1,
                                     .features = features,
                                     .adjust_requirements = request_dedicated_for_wide_images},
                          PATH);
}

/* Closes the fixture. The replay must reproduce every block, allocation, hole and name. */
static replay_totals assert_replays_exactly(void)
{
    char *recorded = write_snapshot_text(fixture.pool);
    fixture_close();
    replay *run = replay_file(PATH, (replay_options){}, TRACE_END);
    replay_totals totals = *replay_get_totals(run);
    assert_true(totals.requests > 100);
    assert_int_equal(totals.compared, totals.requests);
    assert_int_equal(totals.differing, 0);
    char *replayed = write_snapshot_text(replay_get_pool(run));
    assert_string_equal(strstr(replayed, "\"blocks\""), strstr(recorded, "\"blocks\""));
    free(recorded);
    free(replayed);
    replay_destroy(run);
    return totals;
}

static void run_frames(uint64_t seed, void (*before_frame)(uint64_t frame))
{
    random_program program = {.pool = fixture.pool, .rng = {seed}};
    assert_true(run_random_program(&program, 100));
    program.has_frames = true;
    for (uint64_t frame = 1; frame <= 40; frame++) {
        if (before_frame)
            before_frame(frame);
        assert_int_equal(vkpool_begin_frame(fixture.pool, frame, frame > 2 ? frame - 2 : 0), VK_SUCCESS);
        assert_true(run_random_program(&program, 40));
    }
    assert_int_equal(get_error_count(), 0);
}

static void a_replay_reproduces_the_placements_on_every_layout_and_setting(void **)
{
    for (size_t i = 0; i < sim_layout_count(); i++) {
        open_device_on_layout(sim_layout_at(i), 0);
        fixture.pool_desc.fit = (vkpool_fit)(i % 3);
        fixture.pool_desc.merge = (vkpool_merge)(i % 4);
        fixture.pool_desc.merge_threshold = (uint32_t)i;
        fixture.pool_desc.min_alignment = i % 5 ? 0 : 2048;
        fixture.pool_desc.min_block_bytes = i % 2 * MIB;
        fixture_create_pool();
        run_frames(i, nullptr);
        assert_replays_exactly();
    }
}

static void vary_budgets(uint64_t frame)
{
    sim_set_budget(fixture.sim, 0, (8 + frame % 7 * 4) * MIB, frame % 3 * MIB);
}

static void a_replay_follows_the_budgets_that_the_driver_reported(void **)
{
    open_device_on_layout(nullptr, SIM_MEMORY_BUDGET);
    sim_set_budget(fixture.sim, 0, 2 * MIB, MIB);
    fixture_create_pool();
    run_frames(1, vary_budgets);
    assert_true(assert_replays_exactly().spills > 0);
}

static void a_replay_follows_heap_caps_and_driver_failures(void **)
{
    open_device_on_layout(nullptr, 0);
    sim_set_heap_limit(fixture.sim, 0, 11 * MIB);
    sim_set_heap_limit(fixture.sim, 2, MIB);
    fixture.settings.heap_cap_bytes[1] = 9 * MIB;
    fixture_create_pool();
    run_frames(2, nullptr); /* with this seed, some vkpool_create_arena calls fail too */
    assert_true(sim_get_counters(fixture.sim).total.failed_allocate_calls > 0);
    replay_totals totals = assert_replays_exactly();
    assert_true(totals.failures > 0);
    assert_non_null(strstr(totals.first_failure, "out of device memory for"));

    replay *unconstrained = replay_file(PATH, (replay_options){.layout = sim_layout_default()}, TRACE_END);
    assert_int_equal(replay_get_totals(unconstrained)->failures, 0);
    replay_destroy(unconstrained);
}

static void a_replay_follows_the_worker_priorities_and_max_idle_bytes(void **)
{
    open_device_on_layout(nullptr, SIM_MEMORY_BUDGET);
    fixture.settings.max_idle_bytes = 20 * MIB;
    fixture_create_pool();
    vkpool_allocation allocations[30] = {};
    for (uint32_t frame = 1; frame <= 200; frame++) {
        assert_success(vkpool_begin_frame(fixture.pool, frame, frame - 1));
        vkpool_alloc_desc desc = {.requirements = {(1 + frame * frame % 23) * 300 * KIB, 256, UINT32_MAX},
                                  .options = &(vkpool_alloc_options){.priority = (float)(frame % 11) / 10}};
        vkpool_allocation *allocation = &allocations[frame % ARRAY_LENGTH(allocations)];
        assert_success(vkpool_free(fixture.pool, allocation));
        assert_success(vkpool_alloc(fixture.pool, &desc, allocation));
        if (frame % 2)
            assert_success(vkpool_run_maintenance(fixture.pool));
    }
    assert_replays_exactly();
}

static void a_replay_reserves_the_recorded_guard_bytes(void **)
{
    open_recording_device((sim_desc){.contents = true}, PATH);
    fixture.settings.debug = VKPOOL_DEBUG_GUARDS;
    fixture_create_pool();
    run_frames(3, nullptr);
    assert_replays_exactly();
}

static void a_replay_defragments_as_the_recording_did(void **)
{
    open_device_on_layout(nullptr, 0);
    fixture_create_pool();
    vkpool_alloc_desc desc = {.requirements = {MIB / 8, 256, UINT32_MAX},
                              .options = &(vkpool_alloc_options){.flags = VKPOOL_ALLOC_MOVABLE}};
    vkpool_allocation allocations[256];
    for (size_t i = 0; i < 256; i++)
        assert_int_equal(vkpool_alloc(fixture.pool, &desc, &allocations[i]), VK_SUCCESS);
    for (size_t i = 0; i < 256; i++)
        if (i % 4)
            vkpool_free(fixture.pool, &allocations[i]);
    uint32_t moved = 0;
    for (uint64_t frame = 1; frame < 20; frame++) {
        vkpool_begin_frame(fixture.pool, frame, frame - 1);
        vkpool_move moves[8];
        vkpool_defrag_result plan;
        vkpool_plan_moves(fixture.pool, &(vkpool_defrag_desc){.moves = moves, .max_moves = 8}, &plan);
        for (uint32_t i = 0; i < plan.move_count; i++, moved++)
            assert_int_equal(vkpool_commit_move(fixture.pool, &moves[i]), VK_SUCCESS);
    }
    assert_true(moved > 8);
    assert_replays_exactly();
}

static void a_recording_replays_on_every_other_device_and_fit(void **)
{
    open_device_on_layout(nullptr, 0);
    fixture_create_pool();
    run_frames(4, nullptr);
    fixture_close();
    for (size_t i = 0; i < sim_layout_count(); i++) {
        replay *run = replay_file(PATH, (replay_options){.layout = sim_layout_at(i), .fit = VKPOOL_FIT_FIRST},
                                  TRACE_END);
        assert_int_equal(replay_get_totals(run)->failures, 0);
        assert_true(replay_get_totals(run)->differing > 0);
        replay_destroy(run);
    }
}

static uint64_t count_requests(const char *path, trace_status status)
{
    replay *run = replay_file(path, (replay_options){}, status);
    uint64_t requests = replay_get_totals(run)->requests;
    replay_destroy(run);
    return requests;
}

static void a_crash_preserves_the_trace_up_to_the_last_frame_or_failure(void **)
{
    for (uint32_t features = 0; features <= SIM_MEMORY_BUDGET; features += SIM_MEMORY_BUDGET) {
        open_device_on_layout(nullptr, features);
        fixture_create_pool();
        allocate_named(100, nullptr);
        vkpool_begin_frame(fixture.pool, 1, 0);
        assert_int_equal(count_requests(PATH, TRACE_CUT), 1);
        vkpool_alloc_desc oversized = {.requirements = {MIB << 20, 1, UINT32_MAX}};
        assert_int_equal(vkpool_alloc(fixture.pool, &oversized, &(vkpool_allocation){}),
                         VK_ERROR_OUT_OF_DEVICE_MEMORY);
        assert_int_equal(count_requests(PATH, TRACE_CUT), 2);
        fixture_close();
    }
}

static void a_long_name_is_truncated_to_the_limit_of_the_reader(void **)
{
    char name[3 * TRACE_MAX_NAME_BYTES] = {};
    memset(name, ' ', sizeof name - 1);
    open_device_on_layout(nullptr, 0);
    fixture_create_pool();
    allocate_named(100, name);
    fixture_close();
    assert_int_equal(count_requests(PATH, TRACE_END), 1);
}

static void no_pool_overwrites_the_file_of_another(void **)
{
    set_trace_variable(PATH);
    open_recording_device((sim_desc){}, nullptr);
    fixture_create_pool();
    allocate_named(100, nullptr);
    for (size_t allocation_count = 2; allocation_count <= 3; allocation_count++) {
        vkpool *additional_pool;
        assert_success(vkpool_create(&fixture.pool_desc, &additional_pool));
        vkpool_alloc_desc desc = make_alloc_desc(100, VKPOOL_ACCESS_GPU);
        for (size_t i = 0; i < allocation_count; i++)
            assert_success(vkpool_alloc(additional_pool, &desc, &(vkpool_allocation){}));
        destroy_additional_pool(additional_pool);
    }
    fixture_close();
    set_trace_variable("");
    assert_int_equal(count_requests(PATH, TRACE_END), 1);
    assert_int_equal(count_requests(PATH ".2", TRACE_END), 2);
    assert_int_equal(count_requests(PATH ".3", TRACE_END), 3);
}

static void an_unwritable_path_fails_creation_only_when_it_is_in_the_settings(void **)
{
    open_recording_device((sim_desc){}, "no/such/directory");
    assert_invalid_usage(vkpool_create(&fixture.pool_desc, &fixture.pool), "no/such/directory");
    fixture.settings.trace_path = nullptr;
    set_trace_variable("no/such/directory");
    fixture_create_pool();
    set_trace_variable("");
    assert_error_logged("no/such/directory");
    fixture_close();
}

#ifdef __linux__
static void a_full_disk_logs_one_error_and_the_pool_keeps_working(void **)
{
    struct rlimit original_limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &original_limit), 0);
    signal(SIGXFSZ, SIG_IGN);
    open_device_on_layout(nullptr, 0);
    fixture_create_pool();
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){10000, original_limit.rlim_max}), 0);
    bool succeeded = run_random_program(&(random_program){.pool = fixture.pool}, 2000);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &original_limit), 0);
    assert_true(succeeded);
    assert_error_logged("cannot record to \"" PATH);
    fixture_close();
    assert_true(count_requests(PATH, TRACE_CUT) > 50);
}
#endif

static void creation_survives_the_failure_of_each_host_allocation(void **)
{
    VkResult result = VK_ERROR_OUT_OF_HOST_MEMORY;
    uint64_t nth = 0;
    while (result != VK_SUCCESS) {
        assert_int_equal(result, VK_ERROR_OUT_OF_HOST_MEMORY);
        assert_null(fopen(PATH, "rb"));
        open_device_on_layout(nullptr, 0);
        inject_fault(HOST_ALLOCATION, ++nth, false);
        result = vkpool_create(&fixture.pool_desc, &fixture.pool);
        fixture_close();
    }
    assert_true(nth > 2);
    assert_int_equal(count_requests(PATH, TRACE_END), 0);
}

static int close_and_remove_traces(void **state)
{
    return fixture_teardown(state) | remove_traces(state);
}

#define TRACE_TEST_CASE(name) cmocka_unit_test_setup_teardown(name, remove_traces, close_and_remove_traces)

/* Records one value of `queue`: a deferred free, and a destroy and an arena reset that wait for their
 * uploads. */
static void record_postponed_frees(const test_queue *queue, vkpool_transfer *transfer, vkpool_arena arena)
{
    static const unsigned char data[64 * KIB];
    VkDeviceSize size = (1 + queue->value * 7 % 64) * KIB;
    vkpool_allocation allocation = allocate_memory(100 * size, 256, VKPOOL_KIND_LINEAR);
    assert_success(vkpool_free_after(fixture.pool, &allocation,
                                     &(vkpool_timeline_point){.timeline = queue->timeline}, 1));
    vkpool_buffer_desc desc = make_buffer_desc(size, VKPOOL_ACCESS_GPU);
    vkpool_buffer buffer;
    assert_success(vkpool_create_buffer_with_data(transfer, queue->commands, &desc, data, &buffer));
    assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
    desc.options = &(vkpool_alloc_options){.arena = arena};
    assert_success(vkpool_create_buffer(fixture.pool, &desc, &buffer));
    assert_success(vkpool_create_buffer_with_data(transfer, queue->commands, &desc, data, &buffer));
    assert_success(vkpool_reset_arena(fixture.pool, arena));
}

static void a_program_with_timelines_replays_exactly(void **)
{
    open_device_on_layout(nullptr, SIM_TIMELINE_SEMAPHORE | SIM_MEMORY_BUDGET);
    fixture_create_pool();
    test_queue queue = create_test_queue(SIM_FAMILY_COMPUTE);
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){.timeline = queue.timeline});
    for (uint64_t step = 1; step <= 300; step++) {
        vkpool_arena arena;
        assert_success(vkpool_create_arena(fixture.pool, &(vkpool_arena_desc){}, &arena));
        record_postponed_frees(&queue, transfer, arena);
        assert_success(vkpool_destroy_arena(fixture.pool, arena));
        submit_current_value(&queue);
        assert_true(sim_wait_semaphore(fixture.sim, queue.semaphore, step - step % 3));
        if (step > 200) { /* frames begin after timelines have progressed */
            assert_success(vkpool_begin_frame(fixture.pool, step - 200, step - 201));
            vkpool_allocation allocation = allocate_memory(MIB, 256, VKPOOL_KIND_LINEAR);
            assert_success(vkpool_free_later(fixture.pool, &allocation));
        }
        begin_next_value(&queue);
    }
    vkpool_destroy_transfer(transfer);
    destroy_test_queue(&queue);
    assert_replays_exactly();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRACE_TEST_CASE(a_program_with_timelines_replays_exactly),
        TRACE_TEST_CASE(a_replay_reproduces_the_placements_on_every_layout_and_setting),
        TRACE_TEST_CASE(a_replay_follows_the_budgets_that_the_driver_reported),
        TRACE_TEST_CASE(a_replay_follows_heap_caps_and_driver_failures),
        TRACE_TEST_CASE(a_replay_follows_the_worker_priorities_and_max_idle_bytes),
        TRACE_TEST_CASE(a_replay_reserves_the_recorded_guard_bytes),
        TRACE_TEST_CASE(a_replay_defragments_as_the_recording_did),
        TRACE_TEST_CASE(a_recording_replays_on_every_other_device_and_fit),
        TRACE_TEST_CASE(a_crash_preserves_the_trace_up_to_the_last_frame_or_failure),
        TRACE_TEST_CASE(a_long_name_is_truncated_to_the_limit_of_the_reader),
        TRACE_TEST_CASE(no_pool_overwrites_the_file_of_another),
        TRACE_TEST_CASE(an_unwritable_path_fails_creation_only_when_it_is_in_the_settings),
#ifdef __linux__
        TRACE_TEST_CASE(a_full_disk_logs_one_error_and_the_pool_keeps_working),
#endif
        TRACE_TEST_CASE(creation_survives_the_failure_of_each_host_allocation),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
