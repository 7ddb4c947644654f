/* What the pool derives from api_version, device_info and `enabled`. */
#include "support/fixture.h"
#include "support/resource_helpers.h"

#include <vkpool/arena.h>
#include <vkpool/budget.h>

constexpr VkBufferUsageFlags ADDRESS_USAGE = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;

static void open_device_without_api_version(sim_desc sim)
{
    fixture_open_device((fixture_desc){.sim = sim});
    fixture.pool_desc.api_version = 0;
}

/* The simulated device checks the alignment of each slice's address for `use`. */
static void use_small_slices(VkBufferUsageFlags usage, sim_buffer_use use)
{
    vkpool_slice slices[8];
    VkCommandBuffer commands = sim_begin_commands(fixture.sim);
    for (size_t i = 0; i < ARRAY_LENGTH(slices); i++) {
        slices[i] = allocate_slice((vkpool_slice_desc){.size = 16, .usage = usage | ADDRESS_USAGE});
        assert_int_not_equal(slices[i].address, 0);
        sim_cmd_use_buffer_range(commands, slices[i].buffer, slices[i].offset, 16, use);
    }
    sim_submit_to_queue(commands, (sim_submit_desc){});
    sim_wait_idle(fixture.sim, 0);
    for (size_t i = 0; i < ARRAY_LENGTH(slices); i++)
        assert_success(vkpool_free_slice(fixture.pool, &slices[i]));
}

static void device_info_implies_the_version_that_its_features_require(void **)
{
    for (uint32_t minor = 1; minor <= 4; minor++) {
        open_device_without_api_version(
            (sim_desc){.api_version = VK_MAKE_API_VERSION(0, 1, minor, 0),
                       .features = SIM_DEVICE_ADDRESS | SIM_RAY_TRACING | SIM_MEMORY_BUDGET});
        fixture_create_pool();
        use_small_slices(VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR, SIM_USE_SHADER_BINDING_TABLE);
        assert_true(sim_get_counters(fixture.sim).budget_calls > 0);

        sim_override_requirements(fixture.sim, &(sim_requirements){.requires_dedicated = true});
        vkpool_image image = create_image(make_image_info(16, 16, 0));
        assert_true(image.allocation.flags & VKPOOL_ALLOCATION_DEDICATED);
        assert_success(vkpool_destroy_image(fixture.pool, &image));
    }
}

static void a_feature_that_the_version_cannot_provide_is_rejected(void **)
{
    open_device_without_api_version((sim_desc){.features = SIM_MEMORY_BUDGET});
    assert_invalid_usage(vkpool_create(&fixture.pool_desc, &fixture.pool), "api_version");

    const uint32_t features[] = {SIM_DEVICE_ADDRESS, SIM_RAY_TRACING, SIM_DESCRIPTOR_BUFFER,
                                 SIM_EXTERNAL_HOST};
    for (size_t i = 0; i < ARRAY_LENGTH(features); i++) {
        fixture_open_device((fixture_desc){.sim.features = features[i]});
        fixture.pool_desc.api_version = VK_API_VERSION_1_0;
        assert_invalid_usage(vkpool_create(&fixture.pool_desc, &fixture.pool), "api_version");
    }
}

static void without_api_version_and_device_info_the_pool_uses_only_vulkan_1_0(void **)
{
    open_device_without_api_version(
        (sim_desc){.api_version = VK_API_VERSION_1_0, .physical_api_version = VK_API_VERSION_1_3});
    fixture.pool_desc.device_info = nullptr;
    fixture_create_pool();
    vkpool_image image = create_image(make_image_info(16, 16, 0));
    assert_success(vkpool_destroy_image(fixture.pool, &image));
}

static void descriptor_heap_slices_have_the_alignment_of_the_device(void **)
{
    fixture_open((fixture_desc){.sim.features = SIM_DEVICE_ADDRESS | SIM_DESCRIPTOR_HEAP});
    use_small_slices(SIM_USAGE_DESCRIPTOR_HEAP, SIM_USE_RESOURCE_HEAP);
    vkpool_slice_desc desc = {.size = 16, .usage = SIM_USAGE_DESCRIPTOR_HEAP | ADDRESS_USAGE};
    vkpool_slice first = allocate_slice(desc);
    vkpool_slice second = allocate_slice(desc);
    assert_int_equal(second.offset - first.offset, SIM_RESOURCE_HEAP_ALIGNMENT);
    assert_success(vkpool_free_slice(fixture.pool, &first));
    assert_success(vkpool_free_slice(fixture.pool, &second));
}

static void a_usage_of_an_undeclared_feature_is_still_aligned(void **)
{
    fixture_open_device(
        (fixture_desc){.sim.features = SIM_DEVICE_ADDRESS | SIM_DESCRIPTOR_HEAP | SIM_RAY_TRACING,
                       .pool.enabled = VKPOOL_ENABLED_DEVICE_ADDRESS});
    fixture.pool_desc.device_info = nullptr;
    fixture_create_pool();
    use_small_slices(SIM_USAGE_DESCRIPTOR_HEAP, SIM_USE_RESOURCE_HEAP);
    use_small_slices(VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR, SIM_USE_SHADER_BINDING_TABLE);
}

static void a_device_group_maps_no_multi_instance_memory(void **)
{
    sim_layout layout = *sim_layout_default();
    layout.heaps[VRAM_HEAP].flags |= VK_MEMORY_HEAP_MULTI_INSTANCE_BIT;
    layout.heaps[BAR_HEAP].flags |= VK_MEMORY_HEAP_MULTI_INSTANCE_BIT;
    for (uint32_t group_size = 1; group_size <= 2; group_size++) {
        fixture_open((fixture_desc){.sim = {.layout = &layout, .device_group_size = group_size}});
        vkpool_buffer dynamic = create_copy_buffer(KIB, VKPOOL_ACCESS_DYNAMIC);
        assert_non_null(dynamic.allocation.mapped);
        assert_int_equal(dynamic.allocation.memory_type, group_size == 1 ? BAR_TYPE : HOST_TYPE);
        assert_success(vkpool_destroy_buffer(fixture.pool, &dynamic));
    }
    vkpool_arena arena;
    vkpool_arena_desc desc = {.access = VKPOOL_ACCESS_DYNAMIC, .memory_type_bits = 1U << BAR_TYPE};
    assert_invalid_usage(vkpool_create_arena(fixture.pool, &desc, &arena), "no usable memory type");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(device_info_implies_the_version_that_its_features_require),
        TEST_CASE(a_feature_that_the_version_cannot_provide_is_rejected),
        TEST_CASE(without_api_version_and_device_info_the_pool_uses_only_vulkan_1_0),
        TEST_CASE(descriptor_heap_slices_have_the_alignment_of_the_device),
        TEST_CASE(a_usage_of_an_undeclared_feature_is_still_aligned),
        TEST_CASE(a_device_group_maps_no_multi_instance_memory),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
