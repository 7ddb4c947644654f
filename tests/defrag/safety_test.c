/* Defragmentation safety: frees during a move, injected faults, and invalid usage. */
#include "defrag/workload.h"
#include "support/fixture_frames.h"
#include "support/rng.h"

#include <vkpool/debug.h>
#include <vkpool/defrag.h>
#include <vkpool/slice.h>
#include <vkpool/transfer.h>

static void open_fragmented_workload(item_kind first_kind, item_kind last_kind)
{
    open_workload((fixture_desc){.sim.contents = true, .pool.min_block_bytes = 16 * KIB});
    rng_state rng = {7};
    for (int i = 0; i < 120; i++)
        add_item((item_kind)(first_kind + random_below(&rng, last_kind - first_kind + 1)),
                 random_size(&rng, 10, 13));
    free_random_items(&rng, 60);
    write_item_contents();
}

static void free_now_or_later(workload_item *freed, bool later)
{
    if (!later)
        remove_item(freed);
    assert_success(vkpool_free_later(fixture.pool, &freed->allocation));
    freed->allocation.id = 0;
}

static void assert_nothing_is_pending(void *user, const vkpool_span *span)
{
    assert_int_not_equal(span->state, VKPOOL_SPAN_PENDING);
}

static void assert_quiescent(void)
{
    complete_current_frame();
    check_item_contents();
    assert_success(vkpool_validate(fixture.pool));
    assert_success(vkpool_walk(fixture.pool, &(vkpool_visitor){.span = assert_nothing_is_pending}));
}

/* The simulated device checks that no resource is destroyed, and no range reused, before the copy executes.
 */
static void a_free_while_the_copy_is_in_flight_waits_for_it(void **)
{
    for (item_kind kind = ITEM_BUFFER; kind <= ITEM_SLICE; kind++) {
        open_fragmented_workload(kind, kind);
        vkpool_defrag_result result = defragment_once();
        assert_true(result.move_count >= 4);
        sim_submit(fixture.commands, fixture.frame);
        fixture.commands = sim_begin_commands(fixture.sim);
        VkDeviceSize live_bytes = get_pool_stats().live_bytes;
        for (uint32_t i = 0; i < result.move_count; i++) {
            free_now_or_later(workload.moves[i].user_data, i % 2);
            assert_invalid_usage(vkpool_free_later(fixture.pool, &workload.moves[i].to), "already freed");
        }
        assert_int_equal(get_pool_stats().live_bytes, live_bytes);
        assert_quiescent();
    }
}

static void free_every_item(void *user, sim_call call)
{
    sim_set_hook(fixture.sim, 0, nullptr, nullptr);
    for (uint32_t i = 0; i < workload.item_count; i++)
        free_now_or_later(&workload.items[i], i % 2);
}

static void a_free_while_the_new_resources_are_created_cancels_the_move(void **)
{
    open_fragmented_workload(ITEM_BUFFER, ITEM_IMAGE);
    sim_set_hook(fixture.sim, SIM_CALL_BIND, free_every_item, nullptr);
    assert_int_equal(defragment_once().move_count, 0);
    assert_quiescent();
    sim_counters counters = sim_get_counters(fixture.sim);
    assert_int_equal(counters.live_buffers + counters.live_images + get_pool_stats().live_bytes, 0);
}

static void a_free_between_plan_and_commit_cancels_the_move(void **)
{
    open_fragmented_workload(ITEM_MEMORY, ITEM_MEMORY);
    vkpool_defrag_result result;
    assert_success(vkpool_plan_moves(fixture.pool, &workload.defrag, &result));
    assert_true(result.move_count >= 4);
    VkDeviceSize live_bytes = get_pool_stats().live_bytes;
    for (uint32_t i = 0; i < result.move_count; i++)
        free_now_or_later(workload.moves[i].user_data, i % 2);
    complete_current_frame();
    for (uint32_t i = 0; i < result.move_count; i++) {
        if (i % 4 < 2)
            assert_int_equal(vkpool_commit_move(fixture.pool, &workload.moves[i]), VK_INCOMPLETE);
        else
            assert_success(vkpool_cancel_move(fixture.pool, &workload.moves[i]));
    }
    assert_int_equal(get_pool_stats().live_bytes, live_bytes);
    assert_quiescent();
}

static void a_cancelled_move_leaves_the_allocation_where_it_was(void **)
{
    open_fragmented_workload(ITEM_MEMORY, ITEM_MEMORY);
    vkpool_defrag_result result;
    assert_success(vkpool_plan_moves(fixture.pool, &workload.defrag, &result));
    for (const vkpool_move *move = workload.moves; move < workload.moves + result.move_count; move++) {
        vkpool_allocation_info info;
        assert_success(vkpool_cancel_move(fixture.pool, move));
        assert_success(vkpool_query(fixture.pool, &move->to, &info));
        assert_true(info.allocation.memory == move->from.memory &&
                    info.allocation.offset == move->from.offset);
    }
    assert_quiescent();
    assert_true(defragment_until_done(plan_and_commit_once) > 0);
}

static void destroying_the_pool_releases_moves_in_any_state(void **)
{
    open_fragmented_workload(ITEM_MEMORY, ITEM_MEMORY);
    workload.defrag.max_moves = 4;
    assert_int_equal(plan_and_commit_once().move_count, 4);
    vkpool_defrag_result result;
    assert_success(vkpool_plan_moves(fixture.pool, &workload.defrag, &result));
    assert_int_equal(result.move_count, 4);
    free_every_item(nullptr, SIM_CALL_BIND);
    vkpool_destroy(fixture.pool);
    fixture.pool = nullptr;
}

/* These cover every plan: a drain into holes, a drain into a new block, migration of spilled allocations to
 * the preferred heap, and a request for contiguous space. */
enum {
    SCENARIO_DRAIN,
    SCENARIO_NEW_BLOCK,
    SCENARIO_MIGRATION,
    SCENARIO_CONTIGUOUS,
    SCENARIO_COUNT
};

static void open_scenario(int scenario)
{
    static const vkpool_alloc_desc request = {.requirements = {40 * KIB, 256, 1}};
    vkpool_settings settings = {.heap_cap_bytes = {scenario >= SCENARIO_MIGRATION ? 512 * KIB : 0}};
    if (scenario == SCENARIO_DRAIN) {
        open_fragmented_workload(ITEM_BUFFER, ITEM_IMAGE);
        return;
    }
    open_workload((fixture_desc){.sim = {.contents = true},
                                 .pool = {.min_block_bytes = 64 * KIB, .settings = &settings}});
    if (scenario == SCENARIO_NEW_BLOCK) {
        remove_item(add_item(ITEM_BUFFER, 240 * KIB));
        for (int i = 0; i < 12; i++)
            add_item(ITEM_IMAGE, 4 * KIB);
    }
    for (int i = 0; scenario >= SCENARIO_MIGRATION && i < (scenario == SCENARIO_MIGRATION ? 70 : 64); i++)
        add_item(ITEM_BUFFER, 8 * KIB);
    complete_current_frame();
    for (uint32_t i = 0; scenario >= SCENARIO_MIGRATION && i < 32; i++)
        remove_item(&workload.items[scenario == SCENARIO_MIGRATION ? i : 2 * i]);
    workload.defrag.room_for = scenario == SCENARIO_CONTIGUOUS ? &request : nullptr;
    write_item_contents();
}

static void inject_each_fault(fault_target target)
{
    for (int scenario = 0; scenario < SCENARIO_COUNT; scenario++) {
        for (uint64_t nth = 1;; nth++) {
            open_scenario(scenario);
            uint64_t commands = sim_get_counters(fixture.sim).recorded_commands;
            VkDeviceSize live_bytes = get_pool_stats().live_bytes;
            inject_fault(target, nth, false);
            vkpool_defrag_result result;
            VkResult call_result =
                vkpool_defragment(fixture.pool, fixture.commands, &workload.defrag, &result);
            sim_counters counters = sim_get_counters(fixture.sim);
            clear_faults();
            apply_moves(&result);
            if (!count_injected_faults()) {
                assert_true(call_result == VK_SUCCESS && result.move_count > 0 && nth > 2);
                break;
            }
            if (call_result != VK_SUCCESS) {
                assert_int_equal(call_result, VK_ERROR_OUT_OF_HOST_MEMORY);
                assert_true(!result.move_count && !result.done && counters.recorded_commands == commands);
                assert_int_equal(get_pool_stats().live_bytes, live_bytes);
                assert_true(defragment_until_done(defragment_once) > 0);
            }
            assert_quiescent();
        }
    }
}

static void every_failed_host_allocation_leaves_every_resource_valid(void **)
{
    inject_each_fault(HOST_ALLOCATION);
}

static void every_failed_driver_call_leaves_every_resource_valid(void **)
{
    inject_each_fault(DRIVER_CALL);
}

static void committing_and_retiring_allocate_no_host_memory(void **)
{
    open_fragmented_workload(ITEM_MEMORY, ITEM_MEMORY);
    vkpool_defrag_result result;
    assert_success(vkpool_plan_moves(fixture.pool, &workload.defrag, &result));
    uint64_t calls = sim_host_get_counters(fixture.host).calls;
    for (uint32_t i = 0; i < result.move_count; i++)
        assert_success(i % 2 ? vkpool_commit_move(fixture.pool, &workload.moves[i])
                             : vkpool_cancel_move(fixture.pool, &workload.moves[i]));
    complete_current_frame();
    assert_int_equal(sim_host_get_counters(fixture.host).calls, calls);
}

static void an_image_whose_requirements_change_never_moves(void **)
{
    open_fragmented_workload(ITEM_IMAGE, ITEM_IMAGE);
    sim_override_requirements(fixture.sim, &(sim_requirements){.size = MIB});
    assert_int_equal(defragment_until_done(defragment_once), 0);
    sim_override_requirements(fixture.sim, nullptr);
    assert_quiescent();
}

static void a_moved_buffer_keeps_its_name_and_gets_its_new_address(void **)
{
    open_workload((fixture_desc){.sim = {.features = SIM_DEVICE_ADDRESS | SIM_DEBUG_UTILS},
                                 .pool = {.enabled = VKPOOL_ENABLED_DEBUG_UTILS}});
    VkBufferUsageFlags usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    vkpool_buffer buffers[8];
    vkpool_slice slices[8];
    for (int i = 0; i < 8; i++) {
        vkpool_buffer_desc buffer = {
            .info = {.size = 2 * MIB, .usage = usage}, .name = "hull", .options = &workload.options};
        vkpool_slice_desc slice = {
            .size = MIB / 2, .usage = usage, .name = "sail", .options = &workload.options};
        assert_success(vkpool_create_buffer(fixture.pool, &buffer, &buffers[i]));
        assert_success(vkpool_alloc_slice(fixture.pool, &slice, &slices[i]));
    }
    for (int i = 0; i < 8; i += 2) {
        assert_success(vkpool_destroy_buffer(fixture.pool, &buffers[i]));
        assert_success(vkpool_free_slice(fixture.pool, &slices[i]));
    }
    PFN_vkGetBufferDeviceAddress get_buffer_address =
        (PFN_vkGetBufferDeviceAddress)sim_get_instance_proc_addr(sim_get_handles(fixture.sim)->instance,
                                                                 "vkGetBufferDeviceAddress");
    uint32_t move_count = 0;
    for (vkpool_defrag_result result = {}; !result.done; move_count += result.move_count) {
        advance_frame();
        assert_success(vkpool_defragment(fixture.pool, fixture.commands, &workload.defrag, &result));
        for (const vkpool_move *move = workload.moves; move < workload.moves + result.move_count; move++) {
            bool is_slice = move->to.size < MIB;
            VkBufferDeviceAddressInfo info = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                              move->buffer};
            assert_int_equal(move->address,
                             get_buffer_address(fixture.device, &info) + (is_slice ? move->to.offset : 0));
            sim_resource_info state;
            assert_true(sim_get_buffer_info(fixture.sim, move->buffer, &state));
            assert_string_equal(state.name, is_slice ? "" : "hull");
        }
    }
    assert_int_equal(move_count, 4);
    for (int i = 1; i < 8; i += 2) {
        assert_success(vkpool_destroy_buffer(fixture.pool, &buffers[i]));
        assert_success(vkpool_free_slice(fixture.pool, &slices[i]));
    }
}

static void every_plane_of_a_video_image_is_copied(void **)
{
    open_workload((fixture_desc){.sim = {.contents = true}, .pool = {.min_block_bytes = 64 * KIB}});
    workload.options.resting_layout = VK_IMAGE_LAYOUT_GENERAL;
    vkpool_image_desc desc = {.info = {.format = VK_FORMAT_G8_B8_R8_3PLANE_420_UNORM,
                                       .extent = {64, 32},
                                       .usage = VK_IMAGE_USAGE_SAMPLED_BIT},
                              .options = &workload.options};
    workload_item *filler = add_item(ITEM_BUFFER, 40 * KIB);
    vkpool_image image;
    assert_success(vkpool_create_image(fixture.pool, &desc, &image));
    add_item(ITEM_BUFFER, 40 * KIB);
    remove_item(filler);
    VkImageMemoryBarrier barrier = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                    .newLayout = VK_IMAGE_LAYOUT_GENERAL, .image = image.image,
                                    .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    sim_vk.vkCmdPipelineBarrier(fixture.commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                                VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0, nullptr, 1, &barrier);
    complete_current_frame();
    uint8_t planes[3][64 * 32];
    VkDeviceSize size;
    for (int i = 0; i < 3; i++) {
        void *bytes = sim_get_image_bytes(
            fixture.sim, image.image,
            (VkImageSubresource){(VkImageAspectFlags)VK_IMAGE_ASPECT_PLANE_0_BIT << i}, &size);
        memcpy(bytes, memset(planes[i], i + 1, sizeof planes[i]), (size_t)size);
    }
    vkpool_defrag_result result;
    assert_success(vkpool_defragment(fixture.pool, fixture.commands, &workload.defrag, &result));
    assert_true(result.move_count == 1 && workload.moves[0].old_image == image.image);
    complete_current_frame();
    for (int i = 0; i < 3; i++) {
        void *bytes = sim_get_image_bytes(
            fixture.sim, workload.moves[0].image,
            (VkImageSubresource){(VkImageAspectFlags)VK_IMAGE_ASPECT_PLANE_0_BIT << i}, &size);
        assert_memory_equal(bytes, planes[i], (size_t)size);
    }
    assert_success(vkpool_destroy_image(fixture.pool, &image));
}

static void resources_that_cannot_move_safely_are_rejected_with_the_reason(void **)
{
    open_workload((fixture_desc){.sim = {.features = SIM_SPARSE | SIM_EXTERNAL_FD}});
    vkpool_buffer buffer;
    vkpool_image image;
    vkpool_buffer_desc valid = {.info = {.size = KIB, .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT},
                                .options = &workload.options};
    vkpool_buffer_desc desc = valid;
    desc.access = VKPOOL_ACCESS_DYNAMIC;
    assert_invalid_usage(vkpool_create_buffer(fixture.pool, &desc, &buffer), "mapped");
    desc = valid;
    desc.info.flags = VK_BUFFER_CREATE_SPARSE_BINDING_BIT;
    assert_invalid_usage(vkpool_create_buffer(fixture.pool, &desc, &buffer), "SPARSE");
    VkExternalMemoryBufferCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
                                                 nullptr, VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
    desc = valid;
    desc.info.pNext = &external;
    assert_invalid_usage(vkpool_create_buffer(fixture.pool, &desc, &buffer), "external");

    vkpool_image_desc target = {
        .info = {.format = VK_FORMAT_R8G8B8A8_UNORM,
                 .extent = {8, 8},
                 .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT},
        .options = &workload.options};
    assert_invalid_usage(vkpool_create_image(fixture.pool, &target, &image), "transient");
    target.info.usage = VK_IMAGE_USAGE_SAMPLED_BIT;
    workload.options.resting_layout = VK_IMAGE_LAYOUT_UNDEFINED;
    assert_invalid_usage(vkpool_create_image(fixture.pool, &target, &image), "resting_layout");
    workload.options.flags |= VKPOOL_ALLOC_ALIASABLE;
    assert_invalid_usage(vkpool_create_buffer(fixture.pool, &valid, &buffer), "aliased");
}

static void invalid_calls_are_rejected_by_argument_name(void **)
{
    open_workload((fixture_desc){});
    vkpool_defrag_result result;
    assert_invalid_usage(vkpool_plan_moves(fixture.pool, &workload.defrag, &result), "vkpool_begin_frame");
    assert_invalid_usage(vkpool_commit_move(fixture.pool, &workload.moves[0]), "move.ticket");

    open_fragmented_workload(ITEM_MEMORY, ITEM_MEMORY);
    assert_invalid_usage(vkpool_defragment(fixture.pool, VK_NULL_HANDLE, &workload.defrag, &result),
                         "commands is NULL");
    assert_invalid_usage(vkpool_defragment(fixture.pool, fixture.commands, nullptr, &result), "desc is NULL");
    assert_invalid_usage(vkpool_plan_moves(fixture.pool, &workload.defrag, nullptr), "out is NULL");
    assert_invalid_usage(vkpool_cancel_move(fixture.pool, nullptr), "move is NULL");
    vkpool_defrag_desc desc = {.max_moves = 1};
    assert_invalid_usage(vkpool_plan_moves(fixture.pool, &desc, &result), "desc.moves");
    desc = (vkpool_defrag_desc){.moves = workload.moves};
    assert_invalid_usage(vkpool_plan_moves(fixture.pool, &desc, &result), "desc.max_moves");
    desc = workload.defrag;
    desc.room_for = &(vkpool_alloc_desc){};
    assert_invalid_usage(vkpool_plan_moves(fixture.pool, &desc, &result), "requirements.size");
    desc.room_for =
        &(vkpool_alloc_desc){.requirements = {1, 1, 1}, .options = &(vkpool_alloc_options){.arena = {7}}};
    assert_invalid_usage(vkpool_plan_moves(fixture.pool, &desc, &result), "arena.id");

    workload.defrag.max_moves = 1;
    assert_int_equal(plan_and_commit_once().move_count, 1);
    vkpool_move old = workload.moves[0];
    assert_invalid_usage(vkpool_commit_move(fixture.pool, &old), "already committed");
    complete_current_frame();
    assert_success(vkpool_plan_moves(fixture.pool, &workload.defrag, &result));
    assert_invalid_usage(vkpool_cancel_move(fixture.pool, &old), "already committed");
    assert_invalid_usage(vkpool_commit_move(fixture.pool, &(vkpool_move){.ticket = 0}), "move.ticket");
    assert_success(vkpool_cancel_move(fixture.pool, &workload.moves[0]));
    assert_quiescent();
}

static vkpool_transfer *create_loader(void)
{
    vkpool_transfer *loader;
    assert_success(
        vkpool_create_transfer(fixture.pool, &(vkpool_transfer_desc){.own_clock = VK_TRUE}, &loader));
    assert_success(vkpool_transfer_begin_frame(loader, 1, 0));
    return loader;
}

static VkResult upload_texel(vkpool_transfer *loader, VkCommandBuffer commands, const workload_item *target)
{
    static const char texel[4];
    if (target->kind == ITEM_IMAGE)
        return vkpool_upload_image(
            loader, commands, &(vkpool_image_region){.allocation = &target->allocation, .extent = {1, 1, 1}},
            texel, sizeof texel);
    return vkpool_upload_buffer(loader, commands, &(vkpool_buffer_region){.allocation = &target->allocation},
                                texel, sizeof texel);
}

static void nothing_moves_until_the_batch_of_a_loader_has_completed(void **)
{
    for (int ends_by_destroying = 0; ends_by_destroying < 2; ends_by_destroying++) {
        for (item_kind kind = ITEM_BUFFER; kind <= ITEM_SLICE; kind++) {
            open_fragmented_workload(kind, kind);
            vkpool_transfer *loader = create_loader();
            VkCommandBuffer batch = sim_begin_commands(fixture.sim);
            for (uint32_t i = 0; i < workload.item_count; i++)
                if (workload.items[i].allocation.id)
                    assert_success(upload_texel(loader, batch, &workload.items[i]));
            assert_success(vkpool_transfer_begin_frame(loader, 2, 0));
            for (int frame = 0; frame < 10; frame++) {
                assert_int_equal(defragment_once().move_count, 0);
                advance_frame();
            }

            sim_submit(batch, fixture.frame);
            complete_current_frame();
            if (ends_by_destroying)
                vkpool_destroy_transfer(loader);
            else
                assert_success(vkpool_transfer_begin_frame(loader, 2, 1));
            assert_true(defragment_until_done(defragment_once) > 0);
        }
    }
}

static void a_loader_waits_for_the_move_of_its_resource(void **)
{
    open_fragmented_workload(ITEM_BUFFER, ITEM_BUFFER);
    vkpool_transfer *loader = create_loader();
    assert_true(defragment_once().move_count > 0);
    const workload_item *moved = workload.moves[0].user_data;
    assert_int_equal(upload_texel(loader, fixture.commands, moved), VK_INCOMPLETE);

    char byte;
    vkpool_readback readback;
    assert_int_equal(vkpool_read_back_buffer(loader, fixture.commands,
                                             &(vkpool_buffer_region){.allocation = &moved->allocation}, &byte,
                                             1, &readback),
                     VK_INCOMPLETE);
    assert_int_equal(vkpool_poll_readback(loader, readback), VK_NOT_READY);

    complete_current_frame();
    assert_success(upload_texel(loader, fixture.commands, moved));
    complete_current_frame();
}

static void a_loader_without_host_memory_fails_and_pins_nothing(void **)
{
    open_fragmented_workload(ITEM_BUFFER, ITEM_BUFFER);
    vkpool_transfer *loader = create_loader();
    inject_fault(HOST_ALLOCATION, 1, true);
    for (uint32_t i = 0; i < workload.item_count; i++)
        if (workload.items[i].allocation.id)
            assert_int_equal(upload_texel(loader, fixture.commands, &workload.items[i]),
                             VK_ERROR_OUT_OF_HOST_MEMORY);
    clear_faults();
    assert_true(defragment_until_done(defragment_once) > 0);
    assert_quiescent();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(a_free_while_the_copy_is_in_flight_waits_for_it),
        TEST_CASE(a_free_while_the_new_resources_are_created_cancels_the_move),
        TEST_CASE(a_free_between_plan_and_commit_cancels_the_move),
        TEST_CASE(a_cancelled_move_leaves_the_allocation_where_it_was),
        TEST_CASE(nothing_moves_until_the_batch_of_a_loader_has_completed),
        TEST_CASE(a_loader_waits_for_the_move_of_its_resource),
        TEST_CASE(a_loader_without_host_memory_fails_and_pins_nothing),
        TEST_CASE(destroying_the_pool_releases_moves_in_any_state),
        TEST_CASE(every_failed_host_allocation_leaves_every_resource_valid),
        TEST_CASE(every_failed_driver_call_leaves_every_resource_valid),
        TEST_CASE(committing_and_retiring_allocate_no_host_memory),
        TEST_CASE(an_image_whose_requirements_change_never_moves),
        TEST_CASE(a_moved_buffer_keeps_its_name_and_gets_its_new_address),
        TEST_CASE(every_plane_of_a_video_image_is_copied),
        TEST_CASE(resources_that_cannot_move_safely_are_rejected_with_the_reason),
        TEST_CASE(invalid_calls_are_rejected_by_argument_name),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
