/* The GPU tests pass if the validation layer reports nothing. These verify that its reports do fail a test.
 */
#include "support/fixture_gpu.h"
#include "support/resource_helpers.h"

static void make_an_invalid_call(void)
{
    VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .flags = 1};
    VkSemaphore semaphore = VK_NULL_HANDLE;
    if (vkCreateSemaphore(fixture.device, &info, nullptr, &semaphore) == VK_SUCCESS)
        vkDestroySemaphore(fixture.device, semaphore, nullptr);
}

static void the_layer_reports_an_invalid_call(void **)
{
    fixture_open_gpu((gpu_fixture_desc){});
    begin_expecting_errors("VUID-VkSemaphoreCreateInfo-flags-zerobitmask");
    make_an_invalid_call();
    end_expecting_errors();
}

static void the_layer_reports_a_missing_barrier(void **)
{
    fixture_open_gpu((gpu_fixture_desc){});
    vkpool_buffer buffer = create_buffer(256, VK_BUFFER_USAGE_TRANSFER_DST_BIT, VKPOOL_ACCESS_GPU);
    gpu_batch batch = gpu_begin(fixture.gpu);
    vkCmdFillBuffer(batch.commands, buffer.buffer, 0, 256, 1);
    begin_expecting_errors("SYNC-HAZARD-WRITE-AFTER-WRITE");
    vkCmdFillBuffer(batch.commands, buffer.buffer, 0, 256, 2);
    gpu_destroy_batch(fixture.gpu, &batch);
    assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
    end_expecting_errors();
}

static void an_unexpected_message_fails_the_test(void **)
{
    fixture_open_gpu((gpu_fixture_desc){});
    make_an_invalid_call();
    assert_false(fixture_try_close());
}

static void a_leak_fails_the_test(void **)
{
    fixture_open_gpu((gpu_fixture_desc){});
    create_buffer(256, VK_BUFFER_USAGE_TRANSFER_DST_BIT, VKPOOL_ACCESS_GPU);
    assert_false(fixture_try_close());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(the_layer_reports_an_invalid_call),
        TEST_CASE(the_layer_reports_a_missing_barrier),
        TEST_CASE(an_unexpected_message_fails_the_test),
        TEST_CASE(a_leak_fails_the_test),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
