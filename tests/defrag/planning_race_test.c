/* Planning releases the pool's lock while it copies a block. Here another thread frees allocations at exactly
 * that point.
 *
 * may_move runs under the lock, which the planning thread holds as its bias owner. The callback starts the
 * other thread, and returns once that has set is_locked and so is certain to be the next holder. */
#include "alloc/pool.h"
#include "defrag/workload.h"
#include "support/worker_checks.h"
#include "support/workers.h"

#include <vkpool/sparse.h>

#include <pthread.h>

constexpr uint32_t ITEM_COUNT = 4096;
constexpr VkDeviceSize ITEM_BYTES = KIB;
constexpr VkDeviceSize BLOCK_BYTES = 2 * MIB;
/* A block that planning had to skip is evaluated again within this many frames. */
constexpr unsigned REPLANNING_DELAY_FRAMES = 64;

static struct race {
    uint32_t calls_until_free; /* of may_move */
    bool keeps_block;
    pthread_t thread;
    vkpool_allocation freed[ITEM_COUNT];
    uint32_t freed_count;
} race;

static void *free_in_one_critical_section(void *)
{
    check_on_worker(vkpool_free_many(fixture.pool, race.freed, race.freed_count) == VK_SUCCESS);
    return nullptr;
}

/* Moves the items in `memory` to race.freed. With race.keeps_block, the last of them remains. */
static void select_items_to_free(VkDeviceMemory memory)
{
    bool skips_next = race.keeps_block;
    for (uint32_t i = workload.item_count; i--;) {
        vkpool_allocation *allocation = &workload.items[i].allocation;
        if (!allocation->id || allocation->memory != memory)
            continue;
        if (!skips_next) {
            race.freed[race.freed_count++] = *allocation;
            allocation->id = 0;
        }
        skips_next = false;
    }
}

static VkBool32 start_free_at_nth_call(void *, void *user_data)
{
    if (!race.calls_until_free)
        return VK_TRUE;
    if (--race.calls_until_free)
        return VK_TRUE;
    select_items_to_free(((const workload_item *)user_data)->allocation.memory);
    assert_int_equal(pthread_create(&race.thread, nullptr, free_in_one_critical_section, nullptr), 0);
    while (!atomic_load(&fixture.pool->lock.is_locked))
        sleep_1_ms();
    return VK_TRUE;
}

/* Leaves two blocks of 512 items each. */
static void open_fragmented_pool(vkpool_merge merge)
{
    open_workload((fixture_desc){
        .sim.contents = true,
        .pool = {.merge = merge, .min_block_bytes = BLOCK_BYTES, .max_block_bytes = BLOCK_BYTES}});
    for (uint32_t i = 0; i < ITEM_COUNT; i++)
        add_item(ITEM_MEMORY, ITEM_BYTES);
    keep_one_in(4);
    write_item_contents();
}

static void run_race(vkpool_merge merge, uint32_t nth_call, bool keeps_block)
{
    open_fragmented_pool(merge);
    if (!atomic_load(&fixture.pool->lock.bias_offset))
        skip(); /* the system has no process-wide memory barrier, so the lock is never biased */
    race = (struct race){.calls_until_free = nth_call, .keeps_block = keeps_block};
    workload.defrag.may_move = start_free_at_nth_call;
    plan_and_commit_once();
    assert_int_equal(race.calls_until_free, 0);
    pthread_join(race.thread, nullptr);
    assert_worker_checks_passed();

    advance_frames(REPLANNING_DELAY_FRAMES);
    defragment_until_done(plan_and_commit_once);
    check_item_contents();
    assert_int_equal(sim_get_held_bytes(fixture.sim), BLOCK_BYTES);
}

static void planning_survives_frees_while_the_lock_is_released(void **)
{
    for (vkpool_merge merge = VKPOOL_MERGE_IMMEDIATE; merge <= VKPOOL_MERGE_ON_DEMAND; merge++) {
        run_race(merge, 1, false);
        run_race(merge, 1, true);
        run_race(merge, 600, false);
        run_race(merge, 600, true);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST_CASE(planning_survives_frees_while_the_lock_is_released)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
