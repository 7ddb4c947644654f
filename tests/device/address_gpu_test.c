/* A shader accesses buffers and slices through device addresses, which it reads from uniform slices. */
#include "app/pipeline.h"
#include "support/fixture_gpu.h"
#include "support/resource_helpers.h"

#include <vkpool/slice.h>

#include "follow_addresses.comp.h"

constexpr int SUM_COUNT = 40;

static const VkBufferUsageFlags address_usage =
    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;

typedef struct addition {
    vkpool_buffer first;
    vkpool_slice second, sum, addresses;
} addition;

static addition create_addition(uint32_t index)
{
    addition job = {create_buffer(4 + 4 * index, address_usage, VKPOOL_ACCESS_DYNAMIC),
                    allocate_slice((vkpool_slice_desc){4 + index, address_usage, VKPOOL_ACCESS_DYNAMIC}),
                    allocate_slice((vkpool_slice_desc){4, address_usage, VKPOOL_ACCESS_READBACK}),
                    allocate_slice((vkpool_slice_desc){32 + index, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT,
                                                       VKPOOL_ACCESS_DYNAMIC})};
    *(uint32_t *)job.first.allocation.mapped = 1000 * index;
    *(uint32_t *)job.second.mapped = index + 1;
    VkDeviceAddress addresses[] = {job.first.address, job.second.address, job.sum.address};
    memcpy(job.addresses.mapped, addresses, sizeof addresses);
    return job;
}

static void dispatch_additions(const addition *jobs)
{
    VkDevice device = fixture.device;
    const VkDescriptorType type = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
    pipeline_layout layout =
        layout_create(device, VK_PIPELINE_BIND_POINT_COMPUTE, (VkDescriptorType[]){type, type, type, type});
    VkPipeline pipeline = create_compute_pipeline(device, &layout, SHADER(follow_addresses_comp));
    VkDescriptorPool descriptors = create_descriptor_pool(device);
    gpu_batch batch = gpu_begin(fixture.gpu);
    vkCmdBindPipeline(batch.commands, layout.bind_point, pipeline);
    for (const addition *job = jobs; job < jobs + SUM_COUNT; job++) {
        VkDescriptorBufferInfo block = {job->addresses.buffer, job->addresses.offset, job->addresses.size};
        VkDescriptorSet set =
            create_set(device, descriptors, &layout, 0, (VkWriteDescriptorSet){.pBufferInfo = &block});
        vkCmdBindDescriptorSets(batch.commands, layout.bind_point, layout.handle, 0, 1, &set, 0, nullptr);
        vkCmdDispatch(batch.commands, 1, 1, 1);
    }
    gpu_finish(fixture.gpu, &batch);
    vkDestroyDescriptorPool(device, descriptors, nullptr);
    vkDestroyPipeline(device, pipeline, nullptr);
    layout_destroy(device, &layout);
}

static void assert_addresses_work(const gpu_desc *device)
{
    fixture_open_gpu((gpu_fixture_desc){.gpu = *device});
    addition jobs[SUM_COUNT];
    for (uint32_t i = 0; i < SUM_COUNT; i++)
        jobs[i] = create_addition(i);
    dispatch_additions(jobs);
    for (uint32_t i = 0; i < SUM_COUNT; i++) {
        assert_int_equal(*(uint32_t *)jobs[i].sum.mapped, 1001 * i + 1);
        assert_success(vkpool_destroy_buffer(fixture.pool, &jobs[i].first));
        assert_success(vkpool_free_slice(fixture.pool, &jobs[i].second));
        assert_success(vkpool_free_slice(fixture.pool, &jobs[i].sum));
        assert_success(vkpool_free_slice(fixture.pool, &jobs[i].addresses));
    }
}

static void addresses_work_on_vulkan_1_2(void **)
{
    static const VkPhysicalDeviceVulkan12Features features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .bufferDeviceAddress = VK_TRUE};
    assert_addresses_work(&(gpu_desc){.api_version = VK_API_VERSION_1_2, .features_next = &features});
}

static void addresses_work_through_the_extension_of_vulkan_1_1(void **)
{
    static const VkPhysicalDeviceBufferDeviceAddressFeatures features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES,
        .bufferDeviceAddress = VK_TRUE};
    assert_addresses_work(&(gpu_desc){.api_version = VK_API_VERSION_1_1,
                                      .extensions = {VK_KHR_BUFFER_DEVICE_ADDRESS_EXTENSION_NAME},
                                      .features_next = &features});
}

static void an_address_is_rejected_when_the_feature_is_disabled(void **)
{
    fixture_open_gpu((gpu_fixture_desc){});
    vkpool_buffer buffer;
    begin_expecting_errors("vkpool");
    VkResult result = vkpool_create_buffer(
        fixture.pool, &(vkpool_buffer_desc){.info = {.size = 4, .usage = address_usage}}, &buffer);
    assert_int_equal(result, VK_ERROR_VALIDATION_FAILED_EXT);
    end_expecting_errors();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(addresses_work_on_vulkan_1_2),
        TEST_CASE(addresses_work_through_the_extension_of_vulkan_1_1),
        TEST_CASE(an_address_is_rejected_when_the_feature_is_disabled),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
