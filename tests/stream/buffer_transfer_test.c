/* Transfers of buffers and slices, their timelines, and max_staging_bytes. */
#include "support/fixture_frames.h"
#include "support/pattern.h"
#include "support/resource_helpers.h"
#include "support/rng.h"

#include <vkpool/transfer.h>

constexpr VkBufferUsageFlags VERTEX = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT;

static VkResult upload_pattern(vkpool_transfer *transfer, vkpool_buffer_region to, size_t bytes,
                               uint64_t seed)
{
    unsigned char *data = create_pattern(bytes, seed);
    VkResult result = vkpool_upload_buffer(transfer, fixture.commands, &to, data, bytes);
    free(data);
    return result;
}

static uint64_t count_recorded_commands(void)
{
    return sim_get_counters(fixture.sim).recorded_commands;
}

/* Random uploads and readbacks of one buffer, against a copy on the host. */
static void compare_with_model(void)
{
    constexpr int SIZE = 40000;
    constexpr int READ_COUNT = 150;
    struct {
        unsigned char *actual, *expected;
        size_t bytes;
        uint64_t frame;
        vkpool_readback readback;
    } reads[READ_COUNT];
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){});
    vkpool_slice neighbor, slice;
    unsigned char *model = create_pattern(SIZE, 0);
    vkpool_slice_desc desc = {SIZE, VERTEX,
                              fixture.frame_lag % 2 ? VKPOOL_ACCESS_DYNAMIC : VKPOOL_ACCESS_GPU};
    assert_success(vkpool_alloc_slice_with_data(transfer, fixture.commands, &desc, model, &neighbor));
    assert_success(vkpool_alloc_slice_with_data(transfer, fixture.commands, &desc, model, &slice));

    rng_state rng = {4};
    for (size_t i = 0; i < READ_COUNT; i++) {
        vkpool_buffer_region region = {&slice.allocation, .offset = random_below(&rng, SIZE)};
        size_t bytes = 1 + random_below(&rng, (uint32_t)(SIZE - region.offset));
        fill_pattern(model + region.offset, bytes, i + 1);
        assert_success(upload_pattern(transfer, region, bytes, i + 1));

        region.offset = random_below(&rng, SIZE);
        bytes = reads[i].bytes = 1 + random_below(&rng, (uint32_t)(SIZE - region.offset));
        reads[i].actual = create_pattern(bytes, 0);
        reads[i].expected = memcpy(create_pattern(bytes, 0), model + region.offset, bytes);
        reads[i].frame = fixture.frame;
        assert_success(vkpool_read_back_buffer(transfer, fixture.commands, &region, reads[i].actual, bytes,
                                               &reads[i].readback));

        size_t polled = random_below(&rng, (uint32_t)i + 1);
        assert_int_equal(vkpool_poll_readback(transfer, reads[polled].readback),
                         reads[polled].frame <= fixture.completed_frame ? VK_SUCCESS : VK_NOT_READY);
        if (i % 3 == 0)
            advance_frame();
    }
    record_pattern_check(neighbor.buffer, neighbor.offset, SIZE, 0);
    assert_success(vkpool_free_later(fixture.pool, &slice.allocation));
    assert_success(vkpool_free_later(fixture.pool, &neighbor.allocation));
    drain_frames();

    assert_success(vkpool_poll_readback(transfer, reads[READ_COUNT - 1].readback));
    for (size_t i = 0; i < READ_COUNT; i++) {
        assert_int_equal(memcmp(reads[i].actual, reads[i].expected, reads[i].bytes), 0);
        free(reads[i].actual);
        free(reads[i].expected);
    }
    free(model);
}

static void readbacks_see_the_uploads_before_them_and_none_after(void **)
{
    run_on_every_layout(compare_with_model);
}

static void stream_steadily(void)
{
    static unsigned char actual[20 * KIB];
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){});
    vkpool_buffer buffer = create_copy_buffer(sizeof actual, VKPOOL_ACCESS_GPU);
    vkpool_buffer_region region = {&buffer.allocation};
    uint64_t calls = 0;
    for (unsigned frame = 0; frame < 200; frame++, advance_frame()) {
        if (frame == 50)
            calls = count_allocation_calls();
        for (int i = 0; i < 4; i++)
            assert_success(upload_pattern(transfer, region, sizeof actual, frame));
        vkpool_readback readback;
        assert_success(
            vkpool_read_back_buffer(transfer, fixture.commands, &region, actual, sizeof actual, &readback));
        if (fixture.completed_frame)
            assert_true(matches_pattern(actual, sizeof actual, fixture.completed_frame - 1));
    }
    assert_int_equal(count_allocation_calls(), calls);
    vkpool_destroy_transfer(transfer);
    assert_success(vkpool_free_later(fixture.pool, &buffer.allocation));
}

static void a_steady_stream_of_transfers_allocates_nothing(void **)
{
    run_on_every_layout(stream_steadily);
}

static void outgrown_staging_is_freed_as_soon_as_its_frames_complete(void **)
{
    fixture_open_with_frames((fixture_desc){.frame_lag = 2});
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){});
    vkpool_buffer buffer = create_copy_buffer(256 * KIB, VKPOOL_ACCESS_GPU);
    for (int i = 0; i < 1 + 2 + 4 + 8; i++)
        assert_success(upload_pattern(transfer, (vkpool_buffer_region){&buffer.allocation}, 256 * KIB, 1));
    assert_success(vkpool_free_later(fixture.pool, &buffer.allocation));
    advance_frames(3);
    assert_int_equal(get_pool_stats().live_bytes, 2 * MIB);
    fixture_close();
}

static void a_steady_stream_near_or_above_the_staging_limit_allocates_nothing(void **)
{
    for (uint32_t uploads = 6; uploads <= 30; uploads += 3) {
        fixture_open_with_frames((fixture_desc){.frame_lag = 3});
        vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){MIB});
        vkpool_buffer buffer = create_copy_buffer(15000, VKPOOL_ACCESS_GPU);
        uint64_t calls = 0;
        for (unsigned frame = 0; frame < 300; frame++, advance_frame()) {
            if (frame == 100)
                calls = count_allocation_calls();
            for (uint32_t i = 0; i < uploads; i++) {
                VkResult result =
                    upload_pattern(transfer, (vkpool_buffer_region){&buffer.allocation}, 15000, i);
                assert_true(result == VK_SUCCESS || (result == VK_INCOMPLETE && uploads > 15));
            }
        }
        assert_int_equal(count_allocation_calls(), calls);
        assert_success(vkpool_free_later(fixture.pool, &buffer.allocation));
        fixture_close();
    }
}

static void mapped_memory_is_written_in_place_only_when_it_is_new_or_unused(void **)
{
    fixture_open_with_frames((fixture_desc){.frame_lag = 2});
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){});
    unsigned char *data = create_pattern(KIB, 1);
    vkpool_buffer buffer;
    vkpool_buffer_desc desc = {{.size = KIB, .usage = VERTEX}, VKPOOL_ACCESS_DYNAMIC};
    assert_success(vkpool_create_buffer_with_data(transfer, fixture.commands, &desc, data, &buffer));
    free(data);
    assert_int_equal(count_recorded_commands(), 0);
    record_pattern_check(buffer.buffer, 0, KIB, 1);

    assert_success(upload_pattern(transfer, (vkpool_buffer_region){&buffer.allocation}, KIB, 2));
    assert_true(matches_pattern(buffer.allocation.mapped, KIB, 1));
    record_pattern_check(buffer.buffer, 0, KIB, 2);
    drain_frames();

    uint64_t before = count_recorded_commands();
    vkpool_buffer_region unused = {&buffer.allocation, .offset = 3, .flags = VKPOOL_REGION_UNUSED};
    assert_success(upload_pattern(transfer, unused, 100, 3));
    assert_int_equal(count_recorded_commands(), before);
    assert_true(matches_pattern((char *)buffer.allocation.mapped + 3, 100, 3));
    assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
    fixture_close();
}

static void a_write_in_place_never_flushes_over_its_neighbors_in_an_atom(void **)
{
    fixture_open_with_frames((fixture_desc){.sim.layout = sim_layout_find("amd-radeon-pro-580x-moltenvk")});
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){});
    vkpool_buffer buffer;
    vkpool_buffer_desc desc = {{.size = 1000, .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT},
                               VKPOOL_ACCESS_DYNAMIC,
                               .options = &(vkpool_alloc_options){.flags = VKPOOL_ALLOC_MANUAL_FLUSH}};
    assert_success(vkpool_create_buffer(fixture.pool, &desc, &buffer));
    assert_true(buffer.allocation.flags & VKPOOL_ALLOCATION_NEEDS_FLUSH);
    assert_success(upload_pattern(transfer, (vkpool_buffer_region){&buffer.allocation}, 100, 1));
    drain_frames();

    vkpool_buffer_region unused = {&buffer.allocation, .offset = 100, .flags = VKPOOL_REGION_UNUSED};
    assert_success(upload_pattern(transfer, unused, 156, 2));
    uint64_t before = count_recorded_commands();
    unused.offset = 256;
    assert_success(upload_pattern(transfer, unused, 744, 3));
    assert_int_equal(count_recorded_commands(), before);
    record_pattern_check(buffer.buffer, 0, 100, 1);
    record_pattern_check(buffer.buffer, 100, 156, 2);
    record_pattern_check(buffer.buffer, 256, 744, 3);
    assert_success(vkpool_free_later(fixture.pool, &buffer.allocation));
    fixture_close();
}

static void an_application_owned_buffer_requires_its_create_info(void **)
{
    fixture_open_with_frames((fixture_desc){});
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){});
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 1000,
                               .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer buffer;
    vkpool_allocation allocation;
    assert_success(sim_vk.vkCreateBuffer(fixture.device, &info, nullptr, &buffer));
    assert_success(vkpool_alloc(fixture.pool, &(vkpool_alloc_desc){buffer, .access = VKPOOL_ACCESS_DYNAMIC},
                                &allocation));

    assert_invalid_usage(upload_pattern(transfer, (vkpool_buffer_region){&allocation}, 10, 1), "allocation");
    assert_invalid_usage(upload_pattern(transfer, (vkpool_buffer_region){nullptr, buffer}, 10, 1),
                         "buffer_info");
    assert_invalid_usage(upload_pattern(transfer, (vkpool_buffer_region){nullptr, buffer, &info, 1}, 1000, 1),
                         "size (1000)");
    assert_success(upload_pattern(transfer, (vkpool_buffer_region){nullptr, buffer, &info, 500}, 500, 1));
    assert_success(upload_pattern(
        transfer, (vkpool_buffer_region){&allocation, buffer, &info, 0, VKPOOL_REGION_UNUSED}, 500, 2));
    assert_true(matches_pattern(allocation.mapped, 500, 2));
    record_pattern_check(buffer, 500, 500, 1);
    drain_frames();
    sim_vk.vkDestroyBuffer(fixture.device, buffer, nullptr);
    assert_success(vkpool_free(fixture.pool, &allocation));
    fixture_close();
}

static void full_staging_returns_incomplete_and_changes_nothing(void **)
{
    fixture_open_with_frames((fixture_desc){.frame_lag = 2});
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){MIB});
    vkpool_buffer buffer = create_copy_buffer(2 * MIB, VKPOOL_ACCESS_GPU), failed_buffer;
    vkpool_buffer_region region = {&buffer.allocation};
    for (int i = 0; i < 16; i++)
        assert_success(upload_pattern(transfer, region, 64 * KIB, 1));

    uint64_t before = count_recorded_commands(), live_bytes = get_pool_stats().live_bytes;
    static const char data[64];
    vkpool_slice slice;
    assert_int_equal(upload_pattern(transfer, region, 1, 1), VK_INCOMPLETE);
    vkpool_buffer_desc desc = {{.size = sizeof data, .usage = VERTEX}};
    assert_int_equal(vkpool_create_buffer_with_data(transfer, fixture.commands, &desc, data, &failed_buffer),
                     VK_INCOMPLETE);
    vkpool_slice_desc slice_desc = {sizeof data, VERTEX};
    assert_int_equal(vkpool_alloc_slice_with_data(transfer, fixture.commands, &slice_desc, data, &slice),
                     VK_INCOMPLETE);
    assert_int_equal(failed_buffer.allocation.id | slice.allocation.id, 0);
    assert_int_equal(count_recorded_commands(), before);
    assert_int_equal(get_pool_stats().live_bytes, live_bytes);
    assert_invalid_usage(upload_pattern(transfer, region, MIB + 1, 1), "max_staging_bytes (1048576)");

    /* The smaller staging buffers are freed, so that one of max_staging_bytes fits. */
    advance_frames(3);
    assert_success(upload_pattern(transfer, region, MIB, 2));
    record_pattern_check(buffer.buffer, 0, MIB, 2);
    advance_frames(3);
    for (int frame = 0; frame < 300; frame++, advance_frame())
        assert_success(upload_pattern(transfer, region, 100, 3));
    assert_success(vkpool_free_later(fixture.pool, &buffer.allocation));
    fixture_close();
}

static void stream_more_than_staging_holds(void)
{
    const size_t bytes = 3 * MIB + 7, staging_limit = 500 * KIB;
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){staging_limit});
    vkpool_buffer buffer = create_copy_buffer(bytes + 5, VKPOOL_ACCESS_GPU);
    const VkDeviceSize non_staging_bytes =
        get_pool_stats().live_bytes + 16 * KIB; /* allows for the driver's size rounding */
    unsigned char *data = create_pattern(bytes, 1);
    VkDeviceSize progress = 0;
    vkpool_buffer_region region = {&buffer.allocation, .offset = 5, .progress = &progress};

    VkResult result;
    while ((result = vkpool_upload_buffer(transfer, fixture.commands, &region, data, bytes)) ==
           VK_INCOMPLETE) {
        assert_in_range(progress, 1, bytes - 1);
        assert_true(get_pool_stats().live_bytes <= non_staging_bytes + staging_limit);
        advance_frame();
    }
    assert_success(result);
    assert_int_equal(progress, 0);
    /* Each cycle of frame_lag + 1 frames nearly fills staging. */
    assert_true(fixture.frame <= (fixture.frame_lag + 1) * (bytes / staging_limit + 2));

    memset(data, 0, bytes);
    vkpool_readback readback;
    while ((result = vkpool_read_back_buffer(transfer, fixture.commands, &region, data, bytes, &readback)) ==
           VK_INCOMPLETE) {
        assert_true(get_pool_stats().live_bytes <= non_staging_bytes + 2 * staging_limit);
        advance_frame();
    }
    assert_success(result);
    while (vkpool_poll_readback(transfer, readback) == VK_NOT_READY)
        advance_frame();
    assert_true(matches_pattern(data, bytes, 1));
    free(data);

    assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
    advance_frames(100);
    assert_int_equal(get_pool_stats().live_bytes, 0);
}

static void a_large_copy_spans_several_frames_within_the_staging_limit(void **)
{
    run_on_every_layout(stream_more_than_staging_holds);
}

static void a_loader_with_its_own_timeline_may_submit_ten_frames_late(void **)
{
    constexpr int SUBMIT_DELAY = 10;
    constexpr int BATCH_COUNT = 60;
    constexpr int BYTES = 30000;
    fixture_open_with_frames((fixture_desc){.frame_lag = 1});
    vkpool_transfer *loader = create_transfer((vkpool_transfer_desc){.own_clock = VK_TRUE});
    vkpool_buffer buffer = create_copy_buffer(BYTES, VKPOOL_ACCESS_GPU);
    vkpool_buffer_region region = {&buffer.allocation};
    VkCommandBuffer batches[BATCH_COUNT + 1];
    unsigned char *actual[BATCH_COUNT + 1];
    vkpool_readback readback;

    /* Batch n is recorded in frame n, and submitted in frame n + SUBMIT_DELAY. */
    for (uint64_t n = 1; n <= BATCH_COUNT + SUBMIT_DELAY; n++, advance_frame()) {
        assert_success(vkpool_transfer_begin_frame(
            loader, n, fixture.completed_frame > SUBMIT_DELAY ? fixture.completed_frame - SUBMIT_DELAY : 0));
        assert_success(vkpool_trim(fixture.pool));
        if (n > SUBMIT_DELAY)
            sim_submit(batches[n - SUBMIT_DELAY], fixture.frame);
        if (n > BATCH_COUNT)
            continue;
        batches[n] = sim_begin_commands(fixture.sim);
        actual[n] = create_pattern(BYTES, n);
        assert_success(vkpool_upload_buffer(loader, batches[n], &region, actual[n], BYTES));
        memset(actual[n], 0, BYTES);
        assert_success(vkpool_read_back_buffer(loader, batches[n], &region, actual[n], BYTES, &readback));
    }
    drain_frames();
    assert_int_equal(vkpool_poll_readback(loader, readback), VK_NOT_READY);
    assert_success(vkpool_transfer_begin_frame(loader, BATCH_COUNT + SUBMIT_DELAY, BATCH_COUNT));
    assert_success(vkpool_poll_readback(loader, readback));
    for (uint64_t n = 1; n <= BATCH_COUNT; n++) {
        assert_true(matches_pattern(actual[n], BYTES, n));
        free(actual[n]);
    }
    vkpool_destroy_transfer(loader);
    assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
    assert_int_equal(get_pool_stats().live_bytes, 0);
    fixture_close();
}

static void each_transfer_requires_its_own_timeline_and_no_other(void **)
{
    fixture_open((fixture_desc){.sim.contents = true});
    vkpool_transfer *default_transfer,
        *loader = create_transfer((vkpool_transfer_desc){.own_clock = VK_TRUE});
    assert_success(vkpool_create_transfer(fixture.pool, nullptr, &default_transfer));
    vkpool_buffer buffer = create_copy_buffer(100, VKPOOL_ACCESS_GPU);
    vkpool_buffer_region region = {&buffer.allocation};
    assert_invalid_usage(upload_pattern(default_transfer, region, 100, 1), "vkpool_begin_frame");
    assert_invalid_usage(upload_pattern(loader, region, 100, 1), "vkpool_transfer_begin_frame");
    assert_invalid_usage(vkpool_transfer_begin_frame(default_transfer, 1, 0), "own_clock");
    assert_success(vkpool_transfer_begin_frame(loader, 5, 2));
    assert_invalid_usage(vkpool_transfer_begin_frame(loader, 4, 2), "4");
    assert_invalid_usage(vkpool_transfer_begin_frame(loader, 6, 1), "1");
    assert_success(upload_pattern(loader, region, 100, 1));
    record_pattern_check(buffer.buffer, 0, 100, 1);
    advance_frame();
    assert_success(vkpool_free_later(fixture.pool, &buffer.allocation));
    fixture_close();
}

static void invalid_buffer_transfers_are_rejected_by_argument_name(void **)
{
    fixture_open_with_frames((fixture_desc){});
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){});
    vkpool_buffer buffer;
    vkpool_buffer_desc desc = {{.size = 100, .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT}};
    assert_success(vkpool_create_buffer(fixture.pool, &desc, &buffer));
    vkpool_buffer_region region = {&buffer.allocation};
    assert_invalid_usage(upload_pattern(transfer, region, 100, 1), "does not contain TRANSFER_DST");
    assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
    assert_invalid_usage(upload_pattern(transfer, region, 100, 1), "id");

    char data[100] = {};
    vkpool_readback readback = {1};
    buffer = create_copy_buffer(sizeof data, VKPOOL_ACCESS_GPU);
    assert_invalid_usage(vkpool_create_transfer(fixture.pool, nullptr, nullptr), "NULL");
    assert_invalid_usage(vkpool_upload_buffer(transfer, nullptr, &region, data, 1), "commands is NULL");
    assert_invalid_usage(vkpool_upload_buffer(transfer, fixture.commands, &region, nullptr, 1), "data");
    assert_invalid_usage(vkpool_read_back_buffer(transfer, fixture.commands, &region, data, 1, nullptr),
                         "out");
    assert_invalid_usage(
        vkpool_create_buffer_with_data(transfer, fixture.commands, &desc, nullptr, &(vkpool_buffer){}),
        "data");
    assert_invalid_usage(
        vkpool_alloc_slice_with_data(transfer, fixture.commands, nullptr, data, &(vkpool_slice){}), "desc");
    assert_invalid_usage(upload_pattern(transfer, (vkpool_buffer_region){}, 1, 1),
                         "region.allocation and region.buffer are both NULL");
    assert_invalid_usage(upload_pattern(transfer, region, 101, 1), "bytes (101)");
    assert_invalid_usage(
        upload_pattern(transfer, (vkpool_buffer_region){&buffer.allocation, .offset = UINT64_MAX}, 2, 1),
        "offset");
    assert_invalid_usage(
        upload_pattern(transfer, (vkpool_buffer_region){&buffer.allocation, .flags = 64}, 1, 1), "flags");
    VkDeviceSize progress = 100;
    assert_invalid_usage(
        upload_pattern(transfer, (vkpool_buffer_region){&buffer.allocation, .progress = &progress}, 100, 1),
        "progress (100)");
    vkpool_buffer_region unused = {&buffer.allocation, .flags = VKPOOL_REGION_UNUSED};
    assert_invalid_usage(vkpool_read_back_buffer(transfer, fixture.commands, &unused, data, 1, &readback),
                         "only for uploads");
    assert_int_equal(readback.id, 0);
    assert_int_equal(vkpool_upload_buffer(nullptr, fixture.commands, &region, data, 1),
                     VK_ERROR_VALIDATION_FAILED_EXT);
    assert_int_equal(vkpool_transfer_begin_frame(nullptr, 1, 0), VK_ERROR_VALIDATION_FAILED_EXT);
    assert_int_equal(vkpool_poll_readback(nullptr, readback), VK_ERROR_VALIDATION_FAILED_EXT);
    vkpool_destroy_transfer(nullptr);

    /* A copy of 0 bytes is valid. */
    assert_success(vkpool_upload_buffer(transfer, fixture.commands, &region, nullptr, 0));
    assert_success(vkpool_read_back_buffer(transfer, fixture.commands, &region, nullptr, 0, &readback));
    assert_success(vkpool_poll_readback(transfer, readback));
    assert_int_equal(count_recorded_commands(), 0);

    vkpool_transfer *other = create_transfer((vkpool_transfer_desc){.name = "other"});
    assert_success(vkpool_read_back_buffer(other, fixture.commands, &region, data, 1, &readback));
    assert_success(vkpool_read_back_buffer(transfer, fixture.commands, &region, data, 1, &readback));
    assert_invalid_usage(vkpool_poll_readback(other, readback),
                         "not issued by this transfer (name \"other\")");
    assert_success(vkpool_free_later(fixture.pool, &buffer.allocation));
    fixture_close();
}

static void destroying_the_pool_frees_the_uses_of_a_leaked_buffer(void **)
{
    fixture_open_with_frames((fixture_desc){.allow_leaks = true});
    vkpool_transfer *loader = create_transfer((vkpool_transfer_desc){.own_clock = VK_TRUE});
    assert_success(vkpool_transfer_begin_frame(loader, 1, 0));
    vkpool_buffer buffer = create_copy_buffer(KIB, VKPOOL_ACCESS_GPU);
    vkpool_buffer_region region = {.allocation = &buffer.allocation};
    assert_success(vkpool_upload_buffer(loader, fixture.commands, &region, "data", 4));
    assert_success(vkpool_upload_buffer(create_transfer((vkpool_transfer_desc){}), fixture.commands, &region,
                                        "data", 4));
    fixture_close(); /* it fails on a leak of host memory */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(destroying_the_pool_frees_the_uses_of_a_leaked_buffer),
        TEST_CASE(readbacks_see_the_uploads_before_them_and_none_after),
        TEST_CASE(a_steady_stream_of_transfers_allocates_nothing),
        TEST_CASE(outgrown_staging_is_freed_as_soon_as_its_frames_complete),
        TEST_CASE(a_steady_stream_near_or_above_the_staging_limit_allocates_nothing),
        TEST_CASE(mapped_memory_is_written_in_place_only_when_it_is_new_or_unused),
        TEST_CASE(a_write_in_place_never_flushes_over_its_neighbors_in_an_atom),
        TEST_CASE(an_application_owned_buffer_requires_its_create_info),
        TEST_CASE(full_staging_returns_incomplete_and_changes_nothing),
        TEST_CASE(a_large_copy_spans_several_frames_within_the_staging_limit),
        TEST_CASE(a_loader_with_its_own_timeline_may_submit_ten_frames_late),
        TEST_CASE(each_transfer_requires_its_own_timeline_and_no_other),
        TEST_CASE(invalid_buffer_transfers_are_rejected_by_argument_name),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
