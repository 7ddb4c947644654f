/* Moves together with uploads and readbacks: in other command buffers, on other timelines and on other queue
 * families; and moves whose command buffer is dropped. */
#include "defrag/workload.h"
#include "support/fixture_queue.h"
#include "support/pattern.h"
#include "support/resource_helpers.h"

constexpr size_t ITEM_BYTES = 64 * KIB; /* an image of this size has 128 x 128 texels */
constexpr uint32_t ITEM_PERIOD = 16;

static vkpool_transfer *transfer;
static uint64_t expected_seeds[256];
static uint64_t last_seed;

/* Leaves 16 items with known contents, scattered over several blocks. */
static void open_fragmented_pool(item_kind kind)
{
    open_workload((fixture_desc){.sim = {.contents = true, .features = SIM_TIMELINE_SEMAPHORE}});
    for (size_t i = 0; i < ARRAY_LENGTH(expected_seeds); i++) {
        add_item(kind, ITEM_BYTES);
        expected_seeds[i] = i;
    }
    keep_one_in(ITEM_PERIOD);
    write_item_contents();
    last_seed = ARRAY_LENGTH(expected_seeds);
    transfer = create_transfer((vkpool_transfer_desc){});
}

/* Uploads a new pattern to every item. Returns the number of calls that returned VK_INCOMPLETE. */
static uint32_t upload_to_every_item(vkpool_transfer *uploader, VkCommandBuffer commands)
{
    static unsigned char data[ITEM_BYTES];
    uint32_t incomplete_count = 0;
    for (uint32_t i = 0; i < workload.item_count; i += ITEM_PERIOD) {
        const workload_item *item = &workload.items[i];
        fill_pattern(data, sizeof data, ++last_seed);
        VkResult result = item->kind == ITEM_IMAGE
                              ? vkpool_upload_image(uploader, commands,
                                                    &(vkpool_image_region){.allocation = &item->allocation},
                                                    data, sizeof data)
                              : vkpool_upload_buffer(uploader, commands,
                                                     &(vkpool_buffer_region){.allocation = &item->allocation},
                                                     data, sizeof data);
        assert_true(result == VK_SUCCESS || result == VK_INCOMPLETE);
        incomplete_count += result == VK_INCOMPLETE;
        if (result == VK_SUCCESS)
            expected_seeds[i] = last_seed;
    }
    return incomplete_count;
}

static void assert_uploads_arrived(void)
{
    for (uint32_t i = 0; i < workload.item_count; i += ITEM_PERIOD) {
        const workload_item *item = &workload.items[i];
        const void *bytes =
            item->kind == ITEM_IMAGE
                ? sim_get_image_bytes(fixture.sim, item->image, (VkImageSubresource){}, nullptr)
                : sim_get_buffer_bytes(fixture.sim, item->buffer,
                                       item->kind == ITEM_SLICE ? item->allocation.offset : 0, ITEM_BYTES);
        assert_true(matches_pattern(bytes, ITEM_BYTES, expected_seeds[i]));
    }
}

static vkpool_defrag_result defragment_in(VkCommandBuffer commands)
{
    vkpool_defrag_result result;
    assert_success(vkpool_defragment(fixture.pool, commands, &workload.defrag, &result));
    apply_moves(&result);
    return result;
}

/* One frame with uploads and a defragmentation in two command buffers. Adds to `*incomplete_count`. */
static vkpool_defrag_result run_split_frame(bool records_uploads_first, bool submits_uploads_first,
                                            uint32_t *incomplete_count)
{
    VkCommandBuffer uploads = sim_begin_commands(fixture.sim);
    VkCommandBuffer moves = sim_begin_commands(fixture.sim);
    if (records_uploads_first)
        *incomplete_count += upload_to_every_item(transfer, uploads);
    vkpool_defrag_result result = defragment_in(moves);
    if (!records_uploads_first)
        *incomplete_count += upload_to_every_item(transfer, uploads);
    sim_submit(submits_uploads_first ? uploads : moves, fixture.frame);
    sim_submit(submits_uploads_first ? moves : uploads, fixture.frame);
    sim_finish(fixture.sim, fixture.frame);
    assert_uploads_arrived();
    advance_frame();
    return result;
}

static void every_upload_arrives_in_each_order_of_recording_and_submission(void **)
{
    for (unsigned variant = 0; variant < 12; variant++) {
        item_kind kind = (item_kind)(variant / 4);
        bool records_uploads_first = variant & 1;
        open_fragmented_pool(kind);
        uint32_t incomplete_count = 0;
        uint32_t move_count = 0;
        vkpool_defrag_result result = {};
        for (int frame = 0; frame < 20 && !result.done; frame++) {
            result = run_split_frame(records_uploads_first, variant & 2, &incomplete_count);
            move_count += result.move_count;
        }
        assert_true(result.done);
        assert_int_equal(incomplete_count, kind == ITEM_IMAGE ? move_count : 0);
        assert_int_equal(move_count == 0, kind == ITEM_IMAGE && records_uploads_first);
    }
}

/* Runs inside vkpool_defragment with the lock released, as another thread's uploads could. */
static void upload_from_driver_hook(void *commands, sim_call)
{
    sim_set_hook(fixture.sim, 0, nullptr, nullptr);
    assert_int_equal(upload_to_every_item(transfer, commands), 0);
}

static void an_upload_between_the_reservation_and_the_commit_of_a_move_arrives(void **)
{
    for (item_kind kind = ITEM_BUFFER; kind <= ITEM_IMAGE; kind++) {
        open_fragmented_pool(kind);
        VkCommandBuffer moves = sim_begin_commands(fixture.sim);
        uint64_t first_seed = last_seed;
        sim_set_hook(fixture.sim, SIM_CALL_BIND, upload_from_driver_hook, fixture.commands);
        assert_int_equal(defragment_in(moves).move_count, 0);
        assert_true(last_seed > first_seed);
        sim_submit(moves, fixture.frame);
        assert_true(defragment_until_done(defragment_once) > 0);
        assert_uploads_arrived();
    }
}

static void uploads_around_a_move_in_one_command_buffer_succeed(void **)
{
    for (item_kind kind = ITEM_BUFFER; kind <= ITEM_SLICE; kind++) {
        open_fragmented_pool(kind);
        assert_int_equal(upload_to_every_item(transfer, fixture.commands), 0);
        assert_true(defragment_once().move_count > 0);
        assert_int_equal(upload_to_every_item(transfer, fixture.commands), 0);
        complete_current_frame();
        assert_uploads_arrived();
    }
}

/* Returns the number of calls that returned VK_INCOMPLETE. The data is discarded. */
static uint32_t read_back_every_item(VkCommandBuffer commands)
{
    static unsigned char data[16];
    uint32_t incomplete_count = 0;
    for (uint32_t i = 0; i < workload.item_count; i += ITEM_PERIOD) {
        vkpool_buffer_region region = {.allocation = &workload.items[i].allocation};
        incomplete_count += vkpool_read_back_buffer(transfer, commands, &region, data, sizeof data,
                                                    &(vkpool_readback){}) == VK_INCOMPLETE;
    }
    assert_success(vkpool_cancel_readback(transfer, data));
    return incomplete_count;
}

static void a_readback_and_a_move_in_two_command_buffers_exclude_each_other(void **)
{
    open_fragmented_pool(ITEM_BUFFER);
    VkCommandBuffer commands = sim_begin_commands(fixture.sim);
    assert_int_equal(read_back_every_item(commands), 0);
    assert_int_equal(defragment_once().move_count, 0);
    sim_submit(commands, fixture.frame);
    advance_frame();

    uint32_t move_count = defragment_once().move_count;
    assert_true(move_count > 0);
    commands = sim_begin_commands(fixture.sim);
    assert_int_equal(read_back_every_item(commands), move_count);
    sim_submit(commands, fixture.frame);
}

static void a_prepared_move_that_is_not_continued_releases_its_destination(void **)
{
    for (int trims = 0; trims < 2; trims++) {
        open_fragmented_pool(ITEM_BUFFER);
        uint32_t incomplete_count = 0;
        assert_int_equal(run_split_frame(true, true, &incomplete_count).move_count, 0);
        assert_true(sim_get_counters(fixture.sim).live_buffers > 16 + 8);
        upload_to_every_item(transfer, fixture.commands);
        if (trims)
            assert_success(vkpool_trim(fixture.pool));
        advance_frames(trims ? FRAME_LAG + 1 : 200);
        assert_uploads_arrived();
        vkpool_destroy_transfer(transfer);
        assert_int_equal(sim_get_counters(fixture.sim).live_buffers, 16);
    }
}

static void moves_and_copies_on_different_timelines_exclude_each_other(void **)
{
    open_fragmented_pool(ITEM_BUFFER);
    test_queue queue = create_test_queue(SIM_FAMILY_GRAPHICS);
    vkpool_transfer *loader = create_transfer((vkpool_transfer_desc){.timeline = queue.timeline});
    assert_int_equal(upload_to_every_item(loader, queue.commands), 0);
    submit_current_value(&queue);
    assert_int_equal(defragment_until_done(defragment_once), 0);

    /* The loader makes no further call. */
    execute_current_value(&queue);
    uint32_t move_count = 0;
    for (int frame = 0; frame < 10 && !move_count; frame++) {
        advance_frame();
        move_count = defragment_once().move_count;
    }
    assert_true(move_count > 0);
    begin_next_value(&queue);
    assert_int_equal(upload_to_every_item(loader, queue.commands), move_count);
    execute_current_value(&queue);
    complete_current_frame();
    assert_uploads_arrived();
    vkpool_destroy_transfer(loader);
    destroy_test_queue(&queue);
}

static void moves_on_a_semaphore_complete_without_frames(void **)
{
    open_fragmented_pool(ITEM_BUFFER);
    test_queue queue = create_test_queue(SIM_FAMILY_GRAPHICS);
    workload.defrag.timeline = queue.timeline;
    VkDeviceSize held_bytes = get_pool_stats().held_bytes;
    uint32_t move_count = defragment_in(queue.commands).move_count;
    assert_true(move_count > 0);
    submit_current_value(&queue);
    assert_success(vkpool_trim(fixture.pool));
    assert_int_equal(get_pool_stats().allocation_count, 16 + move_count);
    execute_current_value(&queue);
    assert_success(vkpool_trim(fixture.pool));
    assert_int_equal(get_pool_stats().allocation_count, 16);
    assert_true(get_pool_stats().held_bytes <= held_bytes / 2);
    assert_uploads_arrived();
    assert_invalid_usage(
        vkpool_defragment(fixture.pool, fixture.commands, &workload.defrag, &(vkpool_defrag_result){}),
        "has completed");
    destroy_test_queue(&queue);
}

static void the_moves_of_a_dropped_command_buffer_roll_back(void **)
{
    for (item_kind kind = ITEM_BUFFER; kind <= ITEM_SLICE; kind++) {
        open_fragmented_pool(kind);
        VkCommandBuffer commands = sim_begin_commands(fixture.sim);
        vkpool_defrag_result result = defragment_in(commands);
        assert_true(result.move_count > 1);
        upload_to_every_item(transfer, fixture.commands);
        sim_discard_commands(commands);

        vkpool_move duplicates[] = {workload.moves[0], workload.moves[0]};
        assert_invalid_usage(vkpool_roll_back_moves(fixture.pool, duplicates, 2), "moves[1]");
        uint64_t allocation_call_count = count_allocation_calls();
        assert_success(vkpool_roll_back_moves(fixture.pool, workload.moves, result.move_count));
        assert_int_equal(count_allocation_calls(), allocation_call_count);
        apply_moves(&result);
        assert_invalid_usage(vkpool_roll_back_moves(fixture.pool, workload.moves, 1), "already rolled back");
        assert_success(vkpool_validate(fixture.pool));
        complete_current_frame();
        assert_uploads_arrived();

        assert_true(defragment_until_done(defragment_once) > 0);
        assert_uploads_arrived();
        assert_invalid_usage(vkpool_roll_back_moves(fixture.pool, workload.moves, 1), "has completed");
    }
}

static void a_rollback_skips_a_freed_allocation_and_rejects_one_with_a_later_upload(void **)
{
    open_fragmented_pool(ITEM_BUFFER);
    assert_true(defragment_once().move_count > 1);
    advance_frame();
    upload_to_every_item(transfer, fixture.commands);
    assert_invalid_usage(vkpool_roll_back_moves(fixture.pool, workload.moves, 1),
                         "earlier value than an upload");

    open_fragmented_pool(ITEM_BUFFER);
    VkCommandBuffer commands = sim_begin_commands(fixture.sim);
    vkpool_defrag_result result = defragment_in(commands);
    sim_discard_commands(commands);
    remove_item(workload.moves[0].user_data);
    assert_success(vkpool_roll_back_moves(fixture.pool, workload.moves, result.move_count));
    assert_int_equal(workload.moves[0].to.id, 0);
    assert_null(workload.moves[0].user_data);
    complete_current_frame();
    assert_int_equal(sim_get_counters(fixture.sim).live_buffers, 15);
}

static void a_resource_that_another_queue_family_owns_stays_until_it_is_handed_over(void **)
{
    for (item_kind kind = ITEM_BUFFER; kind <= ITEM_SLICE; kind++) {
        open_fragmented_pool(kind);
        VkQueueFamilyProperties properties = {.queueFlags = VK_QUEUE_TRANSFER_BIT,
                                              .minImageTransferGranularity = {1, 1, 1}};
        test_queue queue = create_test_queue(SIM_FAMILY_TRANSFER);
        vkpool_transfer *loader =
            create_transfer((vkpool_transfer_desc){.queue_family = &properties, .timeline = queue.timeline});
        upload_to_every_item(loader, queue.commands);
        execute_current_value(&queue);
        for (int frame = 0; frame < 20; frame++) {
            advance_frame();
            assert_int_equal(defragment_once().move_count, 0);
        }

        for (uint32_t i = 0; i < workload.item_count; i += ITEM_PERIOD)
            assert_success(
                vkpool_set_queue_family(fixture.pool, &workload.items[i].allocation, SIM_FAMILY_TRANSFER));
        advance_frame();
        assert_int_equal(defragment_once().move_count, 0);
        workload.defrag.queue_family = SIM_FAMILY_TRANSFER;
        workload.defrag.timeline = queue.timeline;
        begin_next_value(&queue);
        assert_true(defragment_in(queue.commands).move_count > 0);
        vkpool_destroy_transfer(loader);
        destroy_test_queue(&queue);
        assert_uploads_arrived();
    }
}

static uint32_t barrier_count;
static VkPipelineStageFlags source_stages;

static VKAPI_ATTR void VKAPI_CALL count_barrier(VkCommandBuffer commands, VkPipelineStageFlags stages,
                                                VkPipelineStageFlags destination_stages,
                                                VkDependencyFlags flags, uint32_t global_count,
                                                const VkMemoryBarrier *globals, uint32_t buffer_count,
                                                const VkBufferMemoryBarrier *buffers, uint32_t image_count,
                                                const VkImageMemoryBarrier *images)
{
    sim_vk.vkCmdPipelineBarrier(commands, stages, destination_stages, flags, global_count, globals,
                                buffer_count, buffers, image_count, images);
    barrier_count += global_count;
    source_stages |= stages;
}

/* The application's barriers cannot cover a buffer that it does not know of. */
static void an_upload_to_both_locations_has_barriers_even_if_the_region_has_none(void **)
{
    open_workload((fixture_desc){.overrides = {{"vkCmdPipelineBarrier", (PFN_vkVoidFunction)count_barrier}}});
    for (int i = 0; i < 256; i++)
        add_item(ITEM_BUFFER, ITEM_BYTES);
    keep_one_in(ITEM_PERIOD);
    transfer = create_transfer((vkpool_transfer_desc){});
    assert_int_not_equal(defragment_once().move_count, 0);

    vkpool_buffer_region region = {.allocation = &workload.moves[0].to, .flags = VKPOOL_REGION_NO_BARRIERS};
    barrier_count = 0;
    assert_success(vkpool_upload_buffer(transfer, fixture.commands, &region, "data", 4));
    assert_int_equal(barrier_count, 0);
    VkCommandBuffer uploads = sim_begin_commands(fixture.sim);
    assert_success(vkpool_upload_buffer(transfer, uploads, &region, "data", 4));
    assert_int_equal(barrier_count, 2);
    sim_submit(uploads, fixture.frame);
}

/* A layout transition is ordered after the move's copy only by its own source stages. */
static void an_upload_to_an_unused_image_waits_for_its_move(void **)
{
    open_workload((fixture_desc){.overrides = {{"vkCmdPipelineBarrier", (PFN_vkVoidFunction)count_barrier}}});
    for (int i = 0; i < 256; i++)
        add_item(ITEM_IMAGE, ITEM_BYTES);
    keep_one_in(ITEM_PERIOD);
    transfer = create_transfer((vkpool_transfer_desc){});
    assert_int_not_equal(defragment_once().move_count, 0);

    static const unsigned char data[ITEM_BYTES];
    vkpool_image_region region = {.allocation = &workload.moves[0].to, .flags = VKPOOL_REGION_UNUSED};
    source_stages = 0;
    assert_success(vkpool_upload_image(transfer, fixture.commands, &region, data, sizeof data));
    assert_true(source_stages & VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    assert_false(source_stages & VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(an_upload_to_both_locations_has_barriers_even_if_the_region_has_none),
        TEST_CASE(an_upload_to_an_unused_image_waits_for_its_move),
        TEST_CASE(every_upload_arrives_in_each_order_of_recording_and_submission),
        TEST_CASE(an_upload_between_the_reservation_and_the_commit_of_a_move_arrives),
        TEST_CASE(uploads_around_a_move_in_one_command_buffer_succeed),
        TEST_CASE(a_readback_and_a_move_in_two_command_buffers_exclude_each_other),
        TEST_CASE(a_prepared_move_that_is_not_continued_releases_its_destination),
        TEST_CASE(moves_and_copies_on_different_timelines_exclude_each_other),
        TEST_CASE(moves_on_a_semaphore_complete_without_frames),
        TEST_CASE(the_moves_of_a_dropped_command_buffer_roll_back),
        TEST_CASE(a_rollback_skips_a_freed_allocation_and_rejects_one_with_a_later_upload),
        TEST_CASE(a_resource_that_another_queue_family_owns_stays_until_it_is_handed_over),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
