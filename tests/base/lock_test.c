/* The biased lock, through the public functions that acquire it. */
#include "support/fixture.h"
#include "support/resource_helpers.h"
#include "support/test_allocation.h"
#include "support/worker_checks.h"
#include "support/workers.h"

#include <pthread.h>
#include <stdatomic.h>

/* Many consecutive acquisitions bias the lock toward one thread, and the other threads revoke the bias. */
static void *run_stress_worker(void *unused)
{
    vkpool_alloc_desc desc = make_alloc_desc(KIB, VKPOOL_ACCESS_GPU);
    for (int i = 0; i < 30000; i++) {
        vkpool_allocation allocation;
        check_on_worker(vkpool_alloc(fixture.pool, &desc, &allocation) == VK_SUCCESS &&
                        vkpool_free(fixture.pool, &allocation) == VK_SUCCESS);
        if (i % 3000 == 0)
            sleep_1_ms();
    }
    return nullptr;
}

static void the_lock_stays_exclusive_while_its_bias_changes_owner(void **)
{
    for (size_t count = 2; count <= 40; count += 38) {
        fixture_open((fixture_desc){});
        run_workers(count, run_stress_worker);
        assert_true(!get_pool_stats().allocation_count && get_driver_counters().allocate_calls == 1);
    }
}

static atomic_bool walking, has_acquired_lock;

static void delay_in_walk(void *user, const vkpool_block_info *block)
{
    walking = true;
    for (int elapsed_ms = 0; elapsed_ms < 30; elapsed_ms++)
        sleep_1_ms();
}

static void *walk_repeatedly(void *unused)
{
    for (int walks = 0; !has_acquired_lock && walks < 300; walks++)
        check_on_worker(vkpool_walk(fixture.pool, &(vkpool_visitor){.block = delay_in_walk}) == VK_SUCCESS);
    check_on_worker(has_acquired_lock);
    return nullptr;
}

static void a_thread_that_relocks_immediately_starves_no_other(void **)
{
    fixture_open((fixture_desc){});
    allocate_item(KIB, VKPOOL_ACCESS_GPU);
    pthread_t walker;
    assert_int_equal(pthread_create(&walker, nullptr, walk_repeatedly, nullptr), 0);
    while (!walking)
        sleep_1_ms();
    vkpool_stats stats = get_pool_stats();
    has_acquired_lock = true;
    pthread_join(walker, nullptr);
    assert_int_equal(stats.allocation_count, 1);
    assert_worker_checks_passed();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(the_lock_stays_exclusive_while_its_bias_changes_owner),
        TEST_CASE(a_thread_that_relocks_immediately_starves_no_other),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
