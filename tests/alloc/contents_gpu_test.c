/* Adjacent buffers, images and slices keep their contents in a round trip through the GPU. */
#include "support/fixture_gpu.h"
#include "support/test_resource.h"

#include <vkpool/debug.h>
#include <vkpool/stats.h>

static void corruption_of_one_neighbor_is_detected(void **)
{
    fixture_open_gpu((gpu_fixture_desc){});
    test_resource items[] = {create_test_resource(MAPPED_BUFFER, 1, nullptr),
                             create_test_resource(MAPPED_BUFFER, 2, nullptr)};
    write_test_resources(items, 2);
    ((uint8_t *)items[0].allocation.mapped)[items[0].bytes - 1] ^= 1;
    assert_int_equal(count_corrupt_resources(items, 2), 1);
    destroy_test_resource(&items[0]);
    destroy_test_resource(&items[1]);
}

static void assert_churn_preserves_contents(gpu_fixture_desc desc, uint32_t count)
{
    fixture_open_gpu(desc);
    assert_int_equal(churn_test_resources(count, 4, 1), 0);
    assert_success(vkpool_validate(fixture.pool));
    vkpool_stats stats = get_pool_stats();
    assert_int_equal(stats.live_bytes, 0);
    assert_in_range(stats.driver_allocations, 1, count / 8); /* confirms that resources shared blocks */
}

static void a_thousand_neighbors_stay_intact(void **)
{
    assert_churn_preserves_contents((gpu_fixture_desc){}, 1000);
}

static void neighbors_stay_intact_with_first_fit_in_small_blocks(void **)
{
    gpu_fixture_desc desc = {
        .pool = {.fit = VKPOOL_FIT_FIRST, .min_block_bytes = 256 << 10, .max_block_bytes = 256 << 10}};
    assert_churn_preserves_contents(desc, 500);
}

static void assert_version_works(uint32_t minor)
{
    gpu_fixture_desc desc = {.gpu = {.api_version = VK_MAKE_API_VERSION(0, 1, minor, 0)}};
    assert_churn_preserves_contents(desc, 200);
}

static void vulkan_1_0_works(void **)
{
    assert_version_works(0);
}

static void vulkan_1_1_works(void **)
{
    assert_version_works(1);
}

static void vulkan_1_2_works(void **)
{
    assert_version_works(2);
}

static void vulkan_1_3_works(void **)
{
    assert_version_works(3);
}

static void vulkan_1_4_works(void **)
{
    assert_version_works(4);
}

/* The layer validates the size of dedicated memory and its VkMemoryDedicatedAllocateInfo. */
static void assert_dedicated_memory_works(gpu_fixture_desc desc)
{
    fixture_open_gpu(desc);
    const vkpool_alloc_options options = {.flags = VKPOOL_ALLOC_DEDICATED};
    test_resource items[SLICE]; /* a slice cannot be dedicated */
    for (uint32_t i = 0; i < ARRAY_LENGTH(items); i++) {
        items[i] = create_test_resource((test_resource_kind)i, i, &options);
        assert_true(items[i].allocation.flags & VKPOOL_ALLOCATION_DEDICATED);
        assert_int_equal(items[i].allocation.offset, 0);
        for (uint32_t other = 0; other < i; other++)
            assert_true(items[other].allocation.memory != items[i].allocation.memory);
    }
    write_test_resources(items, ARRAY_LENGTH(items));
    assert_int_equal(count_corrupt_resources(items, ARRAY_LENGTH(items)), 0);
    for (uint32_t i = 0; i < ARRAY_LENGTH(items); i++)
        destroy_test_resource(&items[i]);
}

static void dedicated_memory_works(void **)
{
    assert_dedicated_memory_works((gpu_fixture_desc){});
}

static void dedicated_memory_works_on_vulkan_1_0_without_extensions(void **)
{
    assert_dedicated_memory_works((gpu_fixture_desc){.gpu = {.api_version = VK_API_VERSION_1_0}});
}

static void dedicated_memory_works_through_the_extensions_of_vulkan_1_0(void **)
{
    gpu_fixture_desc desc = {.gpu = {.api_version = VK_API_VERSION_1_0,
                                     .extensions = {VK_KHR_GET_MEMORY_REQUIREMENTS_2_EXTENSION_NAME,
                                                    VK_KHR_DEDICATED_ALLOCATION_EXTENSION_NAME,
                                                    VK_KHR_BIND_MEMORY_2_EXTENSION_NAME}}};
    assert_dedicated_memory_works(desc);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(corruption_of_one_neighbor_is_detected),
        TEST_CASE(a_thousand_neighbors_stay_intact),
        TEST_CASE(neighbors_stay_intact_with_first_fit_in_small_blocks),
        TEST_CASE(vulkan_1_0_works),
        TEST_CASE(vulkan_1_1_works),
        TEST_CASE(vulkan_1_2_works),
        TEST_CASE(vulkan_1_3_works),
        TEST_CASE(vulkan_1_4_works),
        TEST_CASE(dedicated_memory_works),
        TEST_CASE(dedicated_memory_works_on_vulkan_1_0_without_extensions),
        TEST_CASE(dedicated_memory_works_through_the_extensions_of_vulkan_1_0),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
