/* Defragmentation while other threads allocate, free and plan. */
#include "common/thread.h"
#include "defrag/workload.h"
#include "support/fixture_frames.h"
#include "support/rng.h"
#include "support/worker_checks.h"

#include <vkpool/arena.h>
#include <vkpool/defrag.h>
#include <vkpool/slice.h>

#include <stdatomic.h>

constexpr int WORKER_COUNT = 3;
constexpr int SLOT_COUNT = 1500;
constexpr int TARGET_MOVE_COUNT = 3000;

static atomic_bool stop;
static atomic_uint rounds;
static const vkpool_alloc_options movable = {.flags = VKPOOL_ALLOC_MOVABLE};

static void check_success(VkResult result)
{
    check_on_worker(result == VK_SUCCESS);
}

/* The device never uses these resources, so they can be freed at any time. A `size` of 0 leaves the slot
 * empty. */
static void replace_slot(vkpool_allocation *slot, bool is_slice, VkDeviceSize size)
{
    vkpool_buffer buffer = {.allocation = *slot};
    vkpool_slice slice = {.allocation = *slot};
    check_success(is_slice ? vkpool_free_slice(fixture.pool, &slice)
                           : vkpool_destroy_buffer(fixture.pool, &buffer));
    VkBufferUsageFlags usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT;
    if (size && is_slice)
        check_success(vkpool_alloc_slice(
            fixture.pool, &(vkpool_slice_desc){.size = size, .usage = usage, .options = &movable}, &slice));
    else if (size)
        check_success(vkpool_create_buffer(
            fixture.pool, &(vkpool_buffer_desc){.info = {.size = size, .usage = usage}, .options = &movable},
            &buffer));
    *slot = is_slice ? slice.allocation : buffer.allocation;
    if (!size)
        *slot = (vkpool_allocation){};
}

/* Alternately fills and frees its slots (even: buffers, odd: slices). It also plans moves of
 * requirements-only allocations, and creates and destroys arenas. */
static void run_worker(void *argument)
{
    rng_state *rng = argument;
    vkpool_allocation slots[SLOT_COUNT] = {};
    for (uint32_t round = 0; !atomic_load(&stop); round++) {
        for (uint32_t i = 0; i < SLOT_COUNT; i++) {
            if (round % 8 == 0 ? !slots[i].id : random_below(rng, 5) == 0)
                replace_slot(&slots[i], i % 2, round % 8 == 0 || i % 16 == 0 ? random_size(rng, 8, 11) : 0);
        }
        vkpool_arena arena;
        vkpool_move move;
        vkpool_defrag_result result;
        check_success(vkpool_create_arena(fixture.pool, &(vkpool_arena_desc){.min_bytes = 64 * KIB}, &arena));
        check_success(
            vkpool_plan_moves(fixture.pool, &(vkpool_defrag_desc){.moves = &move, .max_moves = 1}, &result));
        check_success(vkpool_destroy_arena(fixture.pool, arena));
        check_on_worker(result.move_count == 0);
        atomic_fetch_add(&rounds, 1);
    }
    for (uint32_t i = 0; i < SLOT_COUNT; i++)
        replace_slot(&slots[i], i % 2, 0);
}

static void contents_survive_while_other_threads_allocate_and_free(void **)
{
    open_workload((fixture_desc){.sim = {.contents = true}, .pool = {.min_block_bytes = 256 * KIB}});
    rng_state rng[WORKER_COUNT + 1] = {{1}, {2}, {3}, {4}};
    for (int i = 0; i < 2000; i++)
        add_item((item_kind)random_below(&rng[WORKER_COUNT], 3), random_size(&rng[WORKER_COUNT], 10, 12));
    free_random_items(&rng[WORKER_COUNT], 75);
    write_item_contents();

    thread *workers[WORKER_COUNT];
    for (int i = 0; i < WORKER_COUNT; i++)
        workers[i] = thread_start(run_worker, &rng[i]);
    for (uint32_t moves = 0;
         (moves < TARGET_MOVE_COUNT || atomic_load(&rounds) < 48) && atomic_load(&rounds) < 5000;) {
        advance_frame();
        vkpool_defrag_result result;
        check_success(vkpool_defragment(fixture.pool, fixture.commands, &workload.defrag, &result));
        for (const vkpool_move *move = workload.moves; move < workload.moves + result.move_count;
             move++, moves++) {
            workload_item *item = move->user_data;
            if (item)
                *item = (workload_item){item->kind,  item->size, move->buffer,
                                        move->image, move->to,   item->move_count + 1};
        }
    }
    atomic_store(&stop, true);
    for (int i = 0; i < WORKER_COUNT; i++)
        thread_join(workers[i]);
    assert_worker_checks_passed();
    assert_true(atomic_load(&rounds) < 5000);
    defragment_until_done(defragment_once);
    check_item_contents();
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST_CASE(contents_survive_while_other_threads_allocate_and_free)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
