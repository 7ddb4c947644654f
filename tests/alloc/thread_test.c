/* Concurrent use of one pool by many threads. */
#include "support/fixture.h"
#include "support/resource_helpers.h"
#include "support/rng.h"
#include "support/test_allocation.h"
#include "support/worker_checks.h"
#include "support/workers.h"

#include <vkpool/arena.h>
#include <vkpool/mapping.h>
#include <vkpool/slice.h>

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

static void yield_in_driver(void *user, sim_call call)
{
    sched_yield();
}

/* The thread that swaps an allocation out of a slot frees it, so most frees are cross-thread. */
static struct slot {
    pthread_mutex_t mutex;
    test_allocation held;
} slots[256];

static void swap_in(test_allocation new_item, rng_state *rng)
{
    struct slot *slot = &slots[random_below(rng, ARRAY_LENGTH(slots))];
    pthread_mutex_lock(&slot->mutex);
    test_allocation old = slot->held;
    slot->held = new_item;
    pthread_mutex_unlock(&slot->mutex);
    sim_unregister_range(fixture.sim, old.registration);
    check_on_worker((random_below(rng, 8) ? vkpool_free : vkpool_free_later)(fixture.pool, &old.allocation) ==
                    VK_SUCCESS);
}

static void use_an_arena(void)
{
    vkpool_alloc_options options = {};
    vkpool_buffer buffer;
    vkpool_buffer_desc desc = make_buffer_desc(KIB, VKPOOL_ACCESS_GPU);
    desc.options = &options;
    check_on_worker(
        vkpool_create_arena(fixture.pool,
                            &(vkpool_arena_desc){.access = VKPOOL_ACCESS_UPLOAD, .block_bytes = MIB},
                            &options.arena) == VK_SUCCESS);
    check_on_worker(vkpool_create_buffer(fixture.pool, &desc, &buffer) == VK_SUCCESS);
    check_on_worker(vkpool_write(fixture.pool, &buffer.allocation, 0, "x", 1) == VK_SUCCESS);
    check_on_worker(vkpool_reset_arena(fixture.pool, options.arena) == VK_SUCCESS);
    check_on_worker(vkpool_destroy_arena(fixture.pool, options.arena) == VK_SUCCESS);
}

static void run_operation(uint64_t operation, const vkpool_allocation *allocation)
{
    vkpool_stats stats;
    vkpool_slice slice;
    vkpool_allocation_info info;
    if (operation == 0)
        check_on_worker(vkpool_trim(fixture.pool) == VK_SUCCESS);
    else if (operation == 1)
        use_an_arena();
    else if (operation == 2)
        check_on_worker(vkpool_validate(fixture.pool) == VK_SUCCESS);
    else if (operation < 10)
        check_on_worker(vkpool_get_stats(fixture.pool, VKPOOL_SCOPE_POOL, 0, &stats) == VK_SUCCESS &&
                        stats.live_bytes <= stats.held_bytes);
    else if (operation < 20)
        check_on_worker(vkpool_alloc_slice(fixture.pool,
                                           &(vkpool_slice_desc){.size = 500, .usage = 1U << operation % 8},
                                           &slice) == VK_SUCCESS &&
                        vkpool_free_slice(fixture.pool, &slice) == VK_SUCCESS);
    else if (operation < 30)
        check_on_worker(vkpool_set_name(fixture.pool, allocation, "busy") == VK_SUCCESS &&
                        vkpool_query(fixture.pool, allocation, &info) == VK_SUCCESS);
    else if (allocation->mapped)
        check_on_worker(vkpool_flush(fixture.pool, allocation, 0, VK_WHOLE_SIZE) == VK_SUCCESS);
}

static void *allocate_and_swap(void *argument)
{
    rng_state *rng = argument;
    bool begins_frames = rng->value == 1;
    for (uint64_t step = 0; step < 3000; step++) {
        vkpool_alloc_desc desc = make_alloc_desc(1 + random_below(rng, UINT64_C(64) << random_below(rng, 18)),
                                                 (vkpool_access)random_below(rng, 4));
        vkpool_alloc_options options = {.flags = random_below(rng, 16) ? VKPOOL_ALLOC_MANUAL_FLUSH
                                                                       : VKPOOL_ALLOC_DEDICATED};
        desc.options = random_below(rng, 2) ? &options : nullptr;
        test_allocation new_item = {};
        check_on_worker(vkpool_alloc(fixture.pool, &desc, &new_item.allocation) == VK_SUCCESS);
        new_item.registration =
            sim_register_range(fixture.sim, new_item.allocation.memory, new_item.allocation.offset,
                               new_item.allocation.size, SIM_KIND_LINEAR);
        run_operation(random_below(rng, 200), &new_item.allocation);
        swap_in(new_item, rng);
        if (begins_frames && step % 10 == 0)
            check_on_worker(vkpool_begin_frame(fixture.pool, step + 1, step) == VK_SUCCESS);
    }
    return nullptr;
}

static void threads_allocate_and_free_each_others_allocations(void **)
{
    for (size_t count = 8; count <= 16; count += 8) {
        fixture_open((fixture_desc){.sim = {.layout = count == 8 ? sim_layout_find("arm-mali-g78") : nullptr,
                                            .features = SIM_MEMORY_BUDGET,
                                            .contents = true}});
        sim_set_hook(fixture.sim, SIM_CALLS_ALL, yield_in_driver, nullptr);
        assert_success(vkpool_begin_frame(fixture.pool, 1, 0));
        for (size_t i = 0; i < ARRAY_LENGTH(slots); i++)
            pthread_mutex_init(&slots[i].mutex, nullptr);
        run_workers(count, allocate_and_swap);
        for (size_t i = 0; i < ARRAY_LENGTH(slots); i++) {
            free_item(&slots[i].held);
            pthread_mutex_destroy(&slots[i].mutex);
        }
    }
}

static atomic_bool in_driver, may_return;

static void block_in_driver(void *user, sim_call call)
{
    in_driver = true;
    for (int elapsed_ms = 0; !may_return && elapsed_ms < 20000; elapsed_ms++)
        sleep_1_ms();
    check_on_worker(may_return);
}

static void *allocate_and_release_block(void *unused)
{
    vkpool_allocation allocation;
    vkpool_alloc_desc desc = make_alloc_desc(100 * MIB, VKPOOL_ACCESS_GPU);
    check_on_worker(vkpool_alloc(fixture.pool, &desc, &allocation) == VK_SUCCESS &&
                    vkpool_free(fixture.pool, &allocation) == VK_SUCCESS);
    check_on_worker(vkpool_trim(fixture.pool) == VK_SUCCESS);
    return nullptr;
}

static void a_slow_driver_call_stalls_no_other_thread(void **)
{
    static const sim_call calls[] = {SIM_CALL_ALLOCATE, SIM_CALL_FREE};
    for (size_t i = 0; i < ARRAY_LENGTH(calls); i++) {
        fixture_open((fixture_desc){});
        allocate_item(KIB, VKPOOL_ACCESS_GPU);
        in_driver = may_return = false;
        sim_set_hook(fixture.sim, calls[i], block_in_driver, nullptr);
        pthread_t slow;
        assert_int_equal(pthread_create(&slow, nullptr, allocate_and_release_block, nullptr), 0);
        while (!in_driver)
            sleep_1_ms();
        free_item(allocate_item(KIB, VKPOOL_ACCESS_GPU));
        assert_int_equal(get_pool_stats().allocation_count, 1);
        may_return = true;
        pthread_join(slow, nullptr);
        assert_worker_checks_passed();
    }
}

static void delay_in_driver(void *user, sim_call call)
{
    for (int elapsed_ms = 0; elapsed_ms < 30; elapsed_ms++)
        sleep_1_ms();
}

static vkpool_allocation allocations[9];

static void *allocate_one(void *rng)
{
    vkpool_alloc_desc desc = make_alloc_desc(64 * KIB, VKPOOL_ACCESS_GPU);
    check_on_worker(vkpool_alloc(fixture.pool, &desc, &allocations[((rng_state *)rng)->value]) == VK_SUCCESS);
    return nullptr;
}

static void concurrent_misses_allocate_one_block(void **)
{
    fixture_open((fixture_desc){.sim.features = SIM_MEMORY_BUDGET});
    sim_set_hook(fixture.sim, SIM_CALL_ALLOCATE, delay_in_driver, nullptr);
    run_workers(8, allocate_one);
    assert_int_equal(get_driver_counters().allocate_calls, 1);
    for (size_t i = 0; i < ARRAY_LENGTH(allocations); i++)
        assert_success(vkpool_free(fixture.pool, &allocations[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(threads_allocate_and_free_each_others_allocations),
        TEST_CASE(a_slow_driver_call_stalls_no_other_thread),
        TEST_CASE(concurrent_misses_allocate_one_block),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
