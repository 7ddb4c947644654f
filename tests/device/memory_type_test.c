/* Memory type selection. */
#include "support/fixture.h"
#include "support/resource_helpers.h"
#include "support/test_allocation.h"

static uint32_t get_chosen_type(vkpool_access access, vkpool_alloc_options options)
{
    vkpool_buffer buffer;
    vkpool_buffer_desc desc = make_buffer_desc(64 * KIB, access);
    desc.options = &options;
    assert_success(vkpool_create_buffer(fixture.pool, &desc, &buffer));
    uint32_t predicted_type;
    assert_success(vkpool_find_memory_type(
        fixture.pool, &(vkpool_alloc_desc){.buffer_info = &desc.info, .access = access, .options = &options},
        &predicted_type));
    assert_int_equal(buffer.allocation.memory_type, predicted_type);
    if (access != VKPOOL_ACCESS_GPU_MAPPABLE)
        assert_int_equal(buffer.allocation.mapped != nullptr, access != VKPOOL_ACCESS_GPU);
    assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
    return predicted_type;
}

static void each_access_gets_its_type_on_every_real_layout(void **)
{
    static const struct {
        const char *id;
        uint32_t gpu, upload, dynamic, readback, gpu_mappable, flushed_readback, image;
    } expected[] = {
        {"amd-apu-windows", 0, 1, 2, 3, 0, 3, 0},
        {"amd-radeon-pro-580x-moltenvk", 0, 1, 1, 1, 0, 1, 0},
        {"amd-rx470-radv", 0, 2, 3, 5, 0, 5, 0},
        {"amd-rx6600-windows", 0, 1, 2, 3, 0, 3, 0},
        {"amd-steam-deck-radv", 0, 2, 3, 5, 3, 5, 0},
        {"apple-m2-moltenvk", 0, 1, 1, 1, 1, 1, 0},
        {"arm-mali-g78", 0, 0, 0, 0, 0, 1, 0},
        {"intel-arc-a750-mesa", 0, 1, 2, 1, 0, 1, 0},
        {"intel-hd530-windows", 2, 0, 0, 1, 0, 1, 2},
        {"nvidia-gtx960m-granularity-64k", 7, 9, 11, 10, 7, 10, 8},
        {"nvidia-rtx2060s-small-bar", 1, 2, 4, 3, 1, 3, 1},
        {"nvidia-rtx3060ti-rebar", 1, 3, 5, 4, 5, 4, 1},
        {"powervr-ge8320", 0, 1, 1, 1, 1, 2, 0},
        {"qualcomm-adreno-730", 0, 4, 4, 6, 4, 6, 0},
        {"raspberry-pi4-v3d", 0, 0, 0, 0, 0, 0, 0},
        {"swiftshader", 0, 0, 0, 0, 0, 0, 0},
    };
    assert_int_equal(ARRAY_LENGTH(expected), sim_layout_count());
    const vkpool_alloc_options default_options = {};
    for (size_t i = 0; i < ARRAY_LENGTH(expected); i++) {
        print_message("%s\n", expected[i].id);
        fixture_open_on_layout(sim_layout_find(expected[i].id));
        assert_int_equal(get_chosen_type(VKPOOL_ACCESS_GPU, default_options), expected[i].gpu);
        assert_int_equal(get_chosen_type(VKPOOL_ACCESS_UPLOAD, default_options), expected[i].upload);
        assert_int_equal(get_chosen_type(VKPOOL_ACCESS_DYNAMIC, default_options), expected[i].dynamic);
        assert_int_equal(get_chosen_type(VKPOOL_ACCESS_READBACK, default_options), expected[i].readback);
        assert_int_equal(get_chosen_type(VKPOOL_ACCESS_GPU_MAPPABLE, default_options),
                         expected[i].gpu_mappable);
        assert_int_equal(get_chosen_type(VKPOOL_ACCESS_READBACK,
                                         (vkpool_alloc_options){.flags = VKPOOL_ALLOC_MANUAL_FLUSH}),
                         expected[i].flushed_readback);
        uint32_t type;
        vkpool_image_desc image = make_image_desc(64);
        assert_success(
            vkpool_find_memory_type(fixture.pool, &(vkpool_alloc_desc){.image_info = &image.info}, &type));
        assert_int_equal(type, expected[i].image);
    }
}

static void required_and_preferred_flags_refine_the_choice(void **)
{
    fixture_open((fixture_desc){});
    const uint32_t cached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    const uint32_t local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    assert_int_equal(get_chosen_type(VKPOOL_ACCESS_UPLOAD, (vkpool_alloc_options){.preferred_flags = cached}),
                     CACHED_TYPE);
    assert_int_equal(get_chosen_type(VKPOOL_ACCESS_UPLOAD, (vkpool_alloc_options){.required_flags = local,
                                                                                  .preferred_flags = cached}),
                     BAR_TYPE);
    assert_int_equal(
        get_chosen_type(VKPOOL_ACCESS_GPU, (vkpool_alloc_options){.memory_type_bits = 1U << HOST_TYPE}),
        HOST_TYPE);
}

static void special_types_are_used_only_on_request_and_when_enabled(void **)
{
    const sim_layout *amd = sim_layout_find("amd-rx6600-windows");
    vkpool_alloc_options coherent = {.preferred_flags = VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD};
    fixture_open_on_layout(amd);
    assert_int_equal(get_chosen_type(VKPOOL_ACCESS_GPU, coherent), 0);
    fixture_open((fixture_desc){.sim = {.layout = amd, .features = SIM_AMD_COHERENT}});
    assert_int_equal(get_chosen_type(VKPOOL_ACCESS_GPU, coherent), 4);

    fixture_open(
        (fixture_desc){.sim = {.layout = sim_layout_find("arm-mali-g78"), .features = SIM_PROTECTED}});
    assert_int_equal(get_chosen_type(VKPOOL_ACCESS_GPU, (vkpool_alloc_options){.memory_type_bits = 1U << 4}),
                     4);
    vkpool_image image;
    vkpool_image_desc desc = make_image_desc(64);
    desc.info.flags = VK_IMAGE_CREATE_PROTECTED_BIT;
    assert_success(vkpool_create_image(fixture.pool, &desc, &image));
    assert_int_equal(image.allocation.memory_type, 6);
    assert_success(vkpool_destroy_image(fixture.pool, &image));

    desc.info.flags = 0;
    desc.info.usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT;
    for (int lazy = 0; lazy < 2; lazy++) {
        desc.access = lazy ? VKPOOL_ACCESS_TRANSIENT : VKPOOL_ACCESS_GPU;
        assert_success(vkpool_create_image(fixture.pool, &desc, &image));
        assert_int_equal(image.allocation.memory_type, lazy ? 2 : 0);
        assert_int_equal(image.allocation.flags, lazy ? VKPOOL_ALLOCATION_DEDICATED : 0);
        assert_success(vkpool_destroy_image(fixture.pool, &image));
    }
}

static void staging_avoids_the_small_bar_heap_and_dynamic_data_leaves_headroom(void **)
{
    for (VkDeviceSize size = 256 * KIB; size <= 16 * MIB; size *= 4) {
        sim_layout layout = *sim_layout_default();
        layout.types[1] = layout.types[BAR_TYPE];
        layout.types[2] = sim_layout_default()->types[CACHED_TYPE];
        layout.type_count = 3;
        fixture_open_on_layout(&layout);
        assert_int_equal(get_heap_index(&allocate_item(64 * MIB, VKPOOL_ACCESS_UPLOAD)->allocation),
                         HOST_HEAP);
        for (VkDeviceSize allocated_bytes = 0; allocated_bytes < 640 * MIB; allocated_bytes += size)
            allocate_item(size, VKPOOL_ACCESS_DYNAMIC);
        assert_in_range(sim_get_counters(fixture.sim).heaps[BAR_HEAP].peak_bytes, 128 * MIB, 170 * MIB);
    }
}

static void gpu_mappable_access_never_leaves_the_large_device_heap(void **)
{
    sim_layout layout = *sim_layout_default();
    layout.heaps[HOST_HEAP].size = 4 * GIB;
    layout.heaps[BAR_HEAP].size = 256 * MIB;
    fixture_open_on_layout(&layout);
    for (VkDeviceSize size = KIB; size <= GIB; size *= 2) {
        const vkpool_allocation *allocation = &allocate_item(size, VKPOOL_ACCESS_GPU_MAPPABLE)->allocation;
        assert_true(get_heap_index(allocation) == VRAM_HEAP && !allocation->mapped && !allocation->flags);
    }
    fixture_open_on_layout(sim_layout_find("nvidia-rtx3060ti-rebar"));
    assert_non_null(allocate_item(512 * MIB, VKPOOL_ACCESS_GPU_MAPPABLE)->allocation.mapped);
}

static void memory_without_host_access_is_not_mapped(void **)
{
    fixture_open_on_layout(sim_layout_find("raspberry-pi4-v3d"));
    assert_null(allocate_item(MIB, VKPOOL_ACCESS_GPU)->allocation.mapped);
    assert_int_equal(sim_get_counters(fixture.sim).map_calls, 0);
    for (int i = 0; i < 10; i++)
        assert_non_null(allocate_item(KIB, (vkpool_access)(1 + i % 3))->allocation.mapped);
    assert_int_equal(sim_get_counters(fixture.sim).map_calls, 1);
}

static void a_request_without_manual_flush_never_spills_into_non_coherent_memory(void **)
{
    fixture_open_on_layout(sim_layout_find("amd-radeon-pro-580x-moltenvk"));
    sim_set_heap_limit(fixture.sim, 1, 0);
    vkpool_alloc_desc desc = make_alloc_desc(KIB, VKPOOL_ACCESS_UPLOAD);
    assert_out_of_device_memory(try_allocate_item(desc, nullptr));
    desc.options = &(vkpool_alloc_options){.flags = VKPOOL_ALLOC_MANUAL_FLUSH};
    assert_int_equal(allocate_item_from(desc)->allocation.flags,
                     VKPOOL_ALLOCATION_NEEDS_FLUSH | VKPOOL_ALLOCATION_SPILLED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(each_access_gets_its_type_on_every_real_layout),
        TEST_CASE(required_and_preferred_flags_refine_the_choice),
        TEST_CASE(special_types_are_used_only_on_request_and_when_enabled),
        TEST_CASE(staging_avoids_the_small_bar_heap_and_dynamic_data_leaves_headroom),
        TEST_CASE(gpu_mappable_access_never_leaves_the_large_device_heap),
        TEST_CASE(memory_without_host_access_is_not_mapped),
        TEST_CASE(a_request_without_manual_flush_never_spills_into_non_coherent_memory),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
