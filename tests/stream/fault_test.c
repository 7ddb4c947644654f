/* Rings and transfers while each host allocation, and each call of the driver, fails in turn. */
#include "support/fixture_frames.h"
#include "support/pattern.h"

#include <vkpool/ring.h>
#include <vkpool/transfer.h>

/* The single injected fault may fail `call`. It must then record no command, and succeed when retried. */
#define CALL_WITH_RETRY(call)                                                            \
    do {                                                                                 \
        uint64_t recorded = sim_get_counters(fixture.sim).recorded_commands;             \
        VkResult first = (call);                                                         \
        if (first < VK_SUCCESS) {                                                        \
            assert_int_equal(count_injected_faults(), 1);                                \
            assert_int_equal(sim_get_counters(fixture.sim).recorded_commands, recorded); \
        }                                                                                \
        if (first != VK_SUCCESS)                                                         \
            assert_success(call);                                                        \
    } while (0)

static void use_a_ring(void)
{
    vkpool_ring *ring;
    vkpool_alloc_options options = {.flags = VKPOOL_ALLOC_MANUAL_FLUSH};
    vkpool_ring_desc desc = {VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, KIB, "uniforms", &options};
    CALL_WITH_RETRY(vkpool_create_ring(fixture.pool, &desc, &ring));
    for (uint64_t i = 0; i < 8; i++) {
        vkpool_ring_slice slice;
        CALL_WITH_RETRY(vkpool_ring_alloc(ring, 900, 0, &slice));
        fill_pattern(slice.mapped, 900, i);
        record_pattern_check(slice.buffer, slice.offset, 900, i);
        CALL_WITH_RETRY(vkpool_flush_rings(fixture.pool));
        if (i % 3 == 0)
            advance_frame();
    }
    vkpool_destroy_ring(ring);
}

static void use_a_transfer(void)
{
    constexpr int SIDE = 256;
    constexpr int BYTES = SIDE * SIDE * 4;
    vkpool_transfer *transfer;
    CALL_WITH_RETRY(vkpool_create_transfer(fixture.pool, &(vkpool_transfer_desc){2 * MIB}, &transfer));
    unsigned char *data = create_pattern(BYTES, 1),
                  *actual[2] = {create_pattern(BYTES, 0), create_pattern(BYTES, 0)};

    vkpool_buffer buffer;
    vkpool_buffer_desc buffer_desc = {{.size = BYTES, .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT}};
    CALL_WITH_RETRY(vkpool_create_buffer_with_data(transfer, fixture.commands, &buffer_desc, data, &buffer));
    vkpool_slice slice;
    vkpool_slice_desc slice_desc = {KIB, VK_BUFFER_USAGE_INDEX_BUFFER_BIT};
    CALL_WITH_RETRY(vkpool_alloc_slice_with_data(transfer, fixture.commands, &slice_desc, data, &slice));
    record_pattern_check(slice.buffer, slice.offset, KIB, 1);
    vkpool_image image;
    vkpool_image_desc image_desc = {{.format = VK_FORMAT_R8G8B8A8_UNORM,
                                     .extent = {SIDE, SIDE},
                                     .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT}};
    CALL_WITH_RETRY(
        vkpool_create_image_with_data(transfer, fixture.commands, &image_desc, data, BYTES, &image));

    vkpool_readback readback;
    VkDeviceSize progress = 0;
    vkpool_buffer_region chunked = {&buffer.allocation, .progress = &progress};
    CALL_WITH_RETRY(
        vkpool_read_back_buffer(transfer, fixture.commands, &chunked, actual[0], BYTES, &readback));
    drain_frames(); /* the next readback call then completes this readback */
    vkpool_image_region whole = {&image.allocation};
    CALL_WITH_RETRY(vkpool_read_back_image(transfer, fixture.commands, &whole, actual[1], BYTES, &readback));
    assert_success(vkpool_free_later(fixture.pool, &buffer.allocation));
    assert_success(vkpool_free_later(fixture.pool, &slice.allocation));
    assert_success(vkpool_free_later(fixture.pool, &image.allocation));
    drain_frames();

    /* The staging memory of a pending readback must survive a failure and a trim. */
    if (vkpool_poll_readback(transfer, readback) != VK_SUCCESS) {
        assert_int_equal(count_injected_faults(), 1);
        assert_success(vkpool_trim(fixture.pool));
        assert_success(vkpool_poll_readback(transfer, readback));
    }
    for (int i = 0; i < 2; i++) {
        assert_true(matches_pattern(actual[i], BYTES, 1));
        free(actual[i]);
    }
    free(data);
    vkpool_destroy_transfer(transfer);
}

static void inject_each_fault(fault_target target)
{
    /* The first has non-coherent memory for rings, and the second for readback. */
    static const char *const layouts[] = {"amd-radeon-pro-580x-moltenvk", "arm-mali-g78"};
    for (size_t i = 0; i < ARRAY_LENGTH(layouts); i++) {
        uint64_t nth = 0;
        for (bool was_injected = true; was_injected;) {
            fixture_open_with_frames(
                (fixture_desc){.sim.layout = sim_layout_find(layouts[i]), .frame_lag = 2});
            inject_fault(target, ++nth, false);
            use_a_ring();
            use_a_transfer();
            was_injected = count_injected_faults();
            clear_faults();
            drain_frames();
            assert_int_equal(get_pool_stats().live_bytes, 0);
            fixture_close();
        }
        assert_true(nth > 10);
    }
}

static void any_host_allocation_may_fail(void **)
{
    inject_each_fault(HOST_ALLOCATION);
}

static void any_driver_call_may_fail(void **)
{
    inject_each_fault(DRIVER_CALL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(any_host_allocation_may_fail),
        TEST_CASE(any_driver_call_may_fail),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
