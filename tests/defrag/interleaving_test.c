/* Defragmentation in the middle of another call, from a callback or while that call has released the lock. */
#include "defrag/workload.h"
#include "support/resource_helpers.h"

#include <vkpool/arena.h>
#include <vkpool/budget.h>
#include <vkpool/sparse.h>

/* Opens a workload whose buffers fill a quarter of each of an arena's blocks. */
static vkpool_arena open_fragmented_arena(void)
{
    open_workload((fixture_desc){.sim.contents = true});
    vkpool_arena arena;
    assert_success(vkpool_create_arena(fixture.pool, &(vkpool_arena_desc){.block_bytes = 64 * KIB}, &arena));
    workload.options.arena = arena;
    for (int i = 0; i < 256; i++)
        add_item(ITEM_BUFFER, 4 * KIB);
    keep_one_in(4);
    return arena;
}

static void defragment_in_driver_call(void *, sim_call)
{
    sim_set_hook(fixture.sim, 0, nullptr, nullptr);
    assert_int_equal(defragment_once().move_count, 0);
}

static void an_arena_that_is_being_destroyed_gets_no_block_exclusions(void **)
{
    vkpool_arena arena = open_fragmented_arena();
    workload.defrag.max_moves = 1;
    assert_int_equal(defragment_once().move_count, 1);
    drain_frames();
    vkpool_allocation recent = allocate_memory(KIB, 256, VKPOOL_KIND_LINEAR); /* enables exclusions */
    assert_success(vkpool_free(fixture.pool, &recent));

    workload.item_count = 0;
    sim_set_hook(fixture.sim, SIM_CALL_DESTROY, defragment_in_driver_call, nullptr);
    assert_success(vkpool_destroy_arena(fixture.pool, arena));
    assert_success(vkpool_trim(fixture.pool));
    assert_int_equal(get_pool_stats().held_bytes, 0);
}

static void upload_to_every_item(vkpool_transfer *transfer, VkCommandBuffer commands)
{
    for (uint32_t i = 0; i < workload.item_count; i++) {
        vkpool_buffer_region region = {.allocation = &workload.items[i].allocation};
        if (region.allocation->id)
            assert_success(vkpool_upload_buffer(transfer, commands, &region, &i, sizeof i));
    }
}

static void a_move_that_was_never_reported_does_not_prevent_destroying_its_arena(void **)
{
    vkpool_arena arena = open_fragmented_arena();
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){});
    VkCommandBuffer upload_commands = sim_begin_commands(fixture.sim);
    upload_to_every_item(transfer, upload_commands);
    assert_int_equal(defragment_once().move_count, 0); /* the uploads postpone every move */
    sim_submit(upload_commands, fixture.frame);
    complete_current_frame();

    upload_to_every_item(transfer, fixture.commands);
    sim_submit(fixture.commands, fixture.frame);
    fixture.commands = sim_begin_commands(fixture.sim);
    sim_finish(fixture.sim, fixture.frame);
    workload.item_count = 0;
    assert_success(vkpool_destroy_arena(fixture.pool, arena));

    drain_frames();
    vkpool_destroy_transfer(transfer);
    assert_success(vkpool_trim(fixture.pool));
    assert_int_equal(get_pool_stats().held_bytes, 0);
}

/* Two allocations that fill the heaps, so that a new resource spills and its staging memory is unavailable.
 */
static vkpool_allocation heap_fillers[2];
static uint32_t move_count_under_pressure;

static VkBool32 free_fillers_and_defragment(void *, vkpool *pool, const vkpool_shortage *shortage)
{
    if (shortage->heap != HOST_HEAP || !heap_fillers[0].id)
        return VK_FALSE;
    assert_success(vkpool_free_many(pool, heap_fillers, ARRAY_LENGTH(heap_fillers)));
    heap_fillers[0].id = 0;
    for (int i = 0; i < 4; i++) {
        drain_frames();
        vkpool_defrag_result result;
        assert_success(vkpool_defragment(pool, fixture.commands, &workload.defrag, &result));
        move_count_under_pressure += result.move_count;
    }
    drain_frames();
    return VK_TRUE;
}

static vkpool_transfer *open_full_heaps(void)
{
    vkpool_settings settings = {
        .heap_cap_bytes = {[VRAM_HEAP] = 16 * MIB, [HOST_HEAP] = 16 * MIB, [BAR_HEAP] = 1},
        .on_pressure = free_fillers_and_defragment};
    open_workload((fixture_desc){.sim.contents = true, .pool.settings = &settings});
    advance_frame();
    move_count_under_pressure = 0;
    vkpool_alloc_desc desc = make_alloc_desc(16 * MIB, VKPOOL_ACCESS_GPU);
    desc.options = &(vkpool_alloc_options){.flags = VKPOOL_ALLOC_DEDICATED};
    vkpool_allocation device_filler = allocate_memory_from(desc);
    desc.requirements.size = 12 * MIB;
    heap_fillers[1] = allocate_memory_from(desc);
    heap_fillers[0] = device_filler;
    return create_transfer((vkpool_transfer_desc){});
}

/* The resource is still spilled, and migrates now that the call has returned. */
static void assert_moves_only_after_the_call(VkCommandBuffer commands, const vkpool_allocation *allocation)
{
    assert_int_equal(heap_fillers[0].id, 0);
    assert_int_equal(move_count_under_pressure, 0);
    assert_true(allocation->flags & VKPOOL_ALLOCATION_SPILLED);
    sim_submit(commands, fixture.frame);
    vkpool_defrag_result result = {};
    for (int i = 0; i < 100 && !result.move_count; i++) {
        advance_frame();
        assert_success(vkpool_defragment(fixture.pool, fixture.commands, &workload.defrag, &result));
    }
    assert_int_equal(result.move_count, 1);
    assert_success(vkpool_free_later(fixture.pool, allocation));
}

static void a_resource_does_not_move_during_the_call_that_creates_it_with_data(void **)
{
    constexpr size_t BYTES = 4 * MIB;
    static unsigned char data[BYTES];
    for (item_kind kind = ITEM_BUFFER; kind <= ITEM_SLICE; kind++) {
        vkpool_transfer *transfer = open_full_heaps();
        VkCommandBuffer commands = sim_begin_commands(fixture.sim);
        if (kind == ITEM_BUFFER) {
            vkpool_buffer_desc desc = make_buffer_desc(BYTES, VKPOOL_ACCESS_GPU);
            desc.options = &workload.options;
            vkpool_buffer buffer;
            assert_success(vkpool_create_buffer_with_data(transfer, commands, &desc, data, &buffer));
            assert_moves_only_after_the_call(commands, &buffer.allocation);
        } else if (kind == ITEM_IMAGE) {
            vkpool_image_desc desc = make_image_desc(1024);
            desc.options = &workload.options;
            vkpool_image image;
            assert_success(vkpool_create_image_with_data(transfer, commands, &desc, data, BYTES, &image));
            assert_moves_only_after_the_call(commands, &image.allocation);
        } else {
            vkpool_slice_desc desc = {BYTES, VK_BUFFER_USAGE_VERTEX_BUFFER_BIT, .options = &workload.options};
            vkpool_slice slice;
            assert_success(vkpool_alloc_slice_with_data(transfer, commands, &desc, data, &slice));
            assert_moves_only_after_the_call(commands, &slice.allocation);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(a_resource_does_not_move_during_the_call_that_creates_it_with_data),
        TEST_CASE(a_move_that_was_never_reported_does_not_prevent_destroying_its_arena),
        TEST_CASE(an_arena_that_is_being_destroyed_gets_no_block_exclusions),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
