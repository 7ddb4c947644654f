/* Placement on every layout: alignment, granularity pages, atoms, fits and dedicated blocks. */
#include "support/fixture.h"
#include "support/resource_helpers.h"
#include "support/rng.h"
#include "support/test_allocation.h"

typedef struct mixed_resource {
    vkpool_buffer buffer;
    vkpool_image image;
    test_allocation *memory;
} mixed_resource;

static void create_random_resource(mixed_resource *resource, rng_state *rng)
{
    VkDeviceSize size = 1 + random_below(rng, UINT64_C(16) << random_below(rng, 18));
    vkpool_access access = (vkpool_access)random_below(rng, 6);
    vkpool_alloc_options options = {.flags = random_below(rng, 2) ? VKPOOL_ALLOC_MANUAL_FLUSH : 0};
    uint64_t kind = random_below(rng, 3);
    if (kind == 0) {
        vkpool_buffer_desc desc = make_buffer_desc(size, access);
        desc.options = &options;
        assert_success(vkpool_create_buffer(fixture.pool, &desc, &resource->buffer));
    } else if (kind == 1) {
        vkpool_image_desc desc = make_image_desc(1 + random_below(rng, 1 << random_below(rng, 10)));
        desc.info.tiling = random_below(rng, 4) ? VK_IMAGE_TILING_OPTIMAL : VK_IMAGE_TILING_LINEAR;
        desc.info.format = random_below(rng, 4) || desc.info.tiling ? desc.info.format : VK_FORMAT_D32_SFLOAT;
        assert_success(vkpool_create_image(fixture.pool, &desc, &resource->image));
    } else {
        vkpool_alloc_desc desc = make_alloc_desc(size, access);
        desc.requirements.alignment = UINT64_C(1) << random_below(rng, 14);
        desc.kind = (vkpool_kind)random_below(rng, 3);
        resource->memory = allocate_item_from(desc);
        if (resource->memory->allocation.mapped)
            assert_success(vkpool_flush(fixture.pool, &resource->memory->allocation, 0, VK_WHOLE_SIZE));
    }
}

static void destroy_resource(mixed_resource *resource)
{
    assert_success(vkpool_destroy_buffer(fixture.pool, &resource->buffer));
    assert_success(vkpool_destroy_image(fixture.pool, &resource->image));
    if (resource->memory)
        free_item(resource->memory);
    *resource = (mixed_resource){};
}

static void a_mixed_workload_causes_no_violation_on_any_layout_fit_or_merge_mode(void **)
{
    static mixed_resource resources[300];
    for (size_t index = 0; get_test_layout(index); index++) {
        for (int mode = 0; mode < 6; mode++) {
            rng_state rng = {index * 6 + (uint64_t)mode};
            fixture_open((fixture_desc){
                .sim = {.layout = get_test_layout(index), .api_version = mode % 2 ? VK_API_VERSION_1_0 : 0},
                .pool = {.fit = (vkpool_fit)(1 + mode / 3), .merge = (vkpool_merge)(1 + mode % 3)}});
            for (int step = 0; step < 1500; step++) {
                mixed_resource *slot = &resources[random_below(&rng, ARRAY_LENGTH(resources))];
                destroy_resource(slot);
                create_random_resource(slot, &rng);
                if (step % 100 == 0)
                    assert_success(vkpool_validate(fixture.pool));
            }
            for (size_t i = 0; i < ARRAY_LENGTH(resources); i++)
                destroy_resource(&resources[i]);
            assert_success(vkpool_trim(fixture.pool));
            assert_int_equal(get_driver_counters().live_memories, 0);
        }
    }
}

static void an_image_shares_no_page_with_the_buffers_around_a_hole(void **)
{
    for (VkDeviceSize page = 1024; page <= 131072; page *= 2) {
        sim_layout layout = *sim_layout_default();
        layout.limits.granularity = page;
        fixture_open_on_layout(&layout);
        allocate_item(256, VKPOOL_ACCESS_GPU);
        test_allocation *second = allocate_item(page + 256, VKPOOL_ACCESS_GPU);
        test_allocation *third = allocate_item(256, VKPOOL_ACCESS_GPU);
        free_item(second);
        vkpool_alloc_desc image = make_alloc_desc(256, VKPOOL_ACCESS_GPU);
        image.kind = VKPOOL_KIND_OPTIMAL;
        test_allocation *first_image = allocate_item_from(image);
        assert_true(first_image->allocation.offset / page > third->allocation.offset / page);
        free_item(third);
        allocate_item(page + 512, VKPOOL_ACCESS_GPU);
        allocate_item(page - 768, VKPOOL_ACCESS_GPU);
        assert_int_equal(allocate_item_from(image)->allocation.offset,
                         first_image->allocation.offset + 256); /* two images may share a page */
    }
}

static void the_fit_setting_selects_the_hole(void **)
{
    for (vkpool_fit fit = VKPOOL_FIT_DEFAULT; fit <= VKPOOL_FIT_FIRST; fit++) {
        fixture_open((fixture_desc){.pool.fit = fit});
        test_allocation *large = allocate_item(64 * KIB, VKPOOL_ACCESS_GPU);
        allocate_item(KIB, VKPOOL_ACCESS_GPU);
        test_allocation *exact_fit = allocate_item(8 * KIB, VKPOOL_ACCESS_GPU);
        allocate_item(KIB, VKPOOL_ACCESS_GPU);
        free_item(large);
        free_item(exact_fit);
        assert_int_equal(allocate_item(8 * KIB, VKPOOL_ACCESS_GPU)->allocation.offset,
                         fit == VKPOOL_FIT_FIRST ? 0 : 65 * KIB);
    }
}

static void first_fit_uses_the_oldest_block(void **)
{
    fixture_open((fixture_desc){.pool.fit = VKPOOL_FIT_FIRST});
    test_allocation *items[12];
    for (size_t i = 0; i < ARRAY_LENGTH(items); i++)
        items[i] = allocate_item(MIB, VKPOOL_ACCESS_GPU);
    vkpool_allocation oldest = items[3]->allocation;
    free_item(items[3]);
    free_item(items[8]);
    test_allocation *reused = allocate_item(MIB, VKPOOL_ACCESS_GPU);
    assert_true(reused->allocation.memory == oldest.memory && reused->allocation.offset == oldest.offset);
}

static void min_alignment_raises_the_alignment_per_pool_and_per_request(void **)
{
    fixture_open((fixture_desc){.pool.min_alignment = 512});
    vkpool_alloc_desc desc = make_alloc_desc(10, VKPOOL_ACCESS_GPU);
    allocate_item_from(desc);
    assert_int_equal(allocate_item_from(desc)->allocation.offset, 512);
    desc.options = &(vkpool_alloc_options){.min_alignment = 4096};
    assert_int_equal(allocate_item_from(desc)->allocation.offset, 4096);
}

static void a_binding_table_gets_its_address_alignment_implicitly(void **)
{
    for (VkDeviceSize alignment = 32; alignment <= 1024; alignment *= 2) {
        sim_layout layout = *sim_layout_default();
        layout.limits.shader_group_alignment = alignment;
        fixture_open(
            (fixture_desc){.sim = {.layout = &layout, .features = SIM_DEVICE_ADDRESS | SIM_RAY_TRACING}});
        vkpool_buffer small;
        vkpool_buffer table;
        vkpool_buffer_desc desc = make_buffer_desc(48, VKPOOL_ACCESS_GPU);
        assert_success(vkpool_create_buffer(fixture.pool, &desc, &small));
        desc.info.usage =
            VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
        assert_success(vkpool_create_buffer(fixture.pool, &desc, &table));
        assert_true(table.address && table.address % alignment == 0 && !small.address);

        /* With only a handle the usage is unknown, so the pool applies the strictest alignment. */
        VkBuffer handle;
        vkpool_allocation bound;
        desc.info.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO;
        assert_success(
            sim_vk.vkCreateBuffer(sim_get_handles(fixture.sim)->device, &desc.info, nullptr, &handle));
        assert_success(vkpool_alloc(fixture.pool, &(vkpool_alloc_desc){.buffer = handle}, &bound));
        assert_int_equal(bound.offset % alignment, 0);
        sim_vk.vkDestroyBuffer(sim_get_handles(fixture.sim)->device, handle, nullptr);
        assert_success(vkpool_free(fixture.pool, &bound));
        assert_success(vkpool_destroy_buffer(fixture.pool, &table));
        assert_success(vkpool_destroy_buffer(fixture.pool, &small));
    }
}

static void non_coherent_neighbors_share_no_atom_and_flushes_stay_inside(void **)
{
    for (VkDeviceSize atom = 32; atom <= 256; atom *= 2) {
        sim_layout layout = *sim_layout_default();
        layout.limits.atom_bytes = atom;
        layout.types[CACHED_TYPE].flags &= ~(uint32_t)VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
        fixture_open((fixture_desc){.sim = {.layout = &layout, .contents = true}});
        vkpool_alloc_desc desc = make_alloc_desc(100, VKPOOL_ACCESS_READBACK);
        desc.requirements = (VkMemoryRequirements){100, 4, 1U << CACHED_TYPE};
        allocate_item_from(desc);
        const vkpool_allocation *second = &allocate_item_from(desc)->allocation;
        assert_true(second->offset % atom == 0 && second->flags & VKPOOL_ALLOCATION_NEEDS_FLUSH);

        memset((char *)second->mapped + 3, 7, 24);
        assert_success(vkpool_flush(fixture.pool, second, 3, 24));
        VkMappedMemoryRange range = sim_get_counters(fixture.sim).last_flush;
        assert_true(range.offset == second->offset && range.size == atom);
        char *on_device = sim_get_memory_bytes(fixture.sim, second->memory, second->offset, 100);
        assert_int_equal(on_device[26], 7);
        on_device[99] = 9;
        assert_success(vkpool_invalidate(fixture.pool, second, 99, VK_WHOLE_SIZE));
        assert_int_equal(((char *)second->mapped)[99], 9);

        assert_invalid_usage(vkpool_flush(fixture.pool, second, 90, 11), "exceed the allocation");
        assert_invalid_usage(vkpool_flush(fixture.pool, second, 101, VK_WHOLE_SIZE), "exceed the allocation");
        assert_invalid_usage(vkpool_invalidate(fixture.pool, second, 2, UINT64_MAX - 1),
                             "exceed the allocation");
        assert_int_equal(sim_get_counters(fixture.sim).flush_calls, 1);

        desc.options = &(vkpool_alloc_options){.flags = VKPOOL_ALLOC_DEDICATED};
        assert_success(vkpool_flush(fixture.pool, &allocate_item_from(desc)->allocation, 0, VK_WHOLE_SIZE));
        assert_int_equal(sim_get_counters(fixture.sim).last_flush.size, 100);
    }
}

static void dedicated_memory_names_its_resource_and_is_freed_with_it(void **)
{
    for (int required = 0; required < 2; required++) {
        fixture_open((fixture_desc){.sim = {.api_version = VK_API_VERSION_1_0, .features = SIM_CORE_1_1}});
        sim_override_requirements(
            fixture.sim,
            &(sim_requirements){.size = 5000, .prefers_dedicated = true, .requires_dedicated = required});
        vkpool_image image;
        vkpool_image_desc desc = make_image_desc(16);
        assert_success(vkpool_create_image(fixture.pool, &desc, &image));
        sim_memory_info memory;
        assert_true(sim_get_memory_info(fixture.sim, image.allocation.memory, &memory));
        assert_true(memory.dedicated_image == image.image && memory.size == 5000);
        assert_true(image.allocation.flags & VKPOOL_ALLOCATION_DEDICATED);
        assert_success(vkpool_destroy_image(fixture.pool, &image));
        assert_int_equal(get_driver_counters().live_memories, 0);
    }
}

static void preferred_dedicated_memory_does_not_exhaust_the_allocation_count(void **)
{
    static vkpool_image images[5000];
    fixture_open((fixture_desc){});
    sim_override_requirements(fixture.sim, &(sim_requirements){.prefers_dedicated = true});
    vkpool_image_desc desc = make_image_desc(16);
    for (size_t i = 0; i < ARRAY_LENGTH(images); i++)
        assert_success(vkpool_create_image(fixture.pool, &desc, &images[i]));
    assert_in_range(get_driver_counters().live_memories, 1024, 1040);
    for (size_t i = 0; i < ARRAY_LENGTH(images); i++)
        assert_success(vkpool_destroy_image(fixture.pool, &images[i]));
}

static void one_index_serves_thousands_of_blocks(void **)
{
    static test_allocation *items[8000];
    fixture_open((fixture_desc){.pool.max_block_bytes = 64 * KIB});
    for (size_t i = 0; i < ARRAY_LENGTH(items); i++)
        items[i] = allocate_item(32 * KIB, VKPOOL_ACCESS_GPU);
    assert_int_equal(get_driver_counters().live_memories, 4000);
    VkDeviceMemory memory = items[4321]->allocation.memory;
    free_item(items[4321]);
    assert_true(allocate_item(32 * KIB, VKPOOL_ACCESS_GPU)->allocation.memory == memory);
}

static void possibly_misaligned_holes_are_searched_only_before_failing(void **)
{
    static test_allocation *items[8192];
    vkpool_settings settings = {.heap_cap_bytes = {4 * MIB}};
    fixture_open((fixture_desc){.pool = {.min_block_bytes = 4 * MIB, .settings = &settings}});
    vkpool_alloc_desc desc = make_alloc_desc(512, VKPOOL_ACCESS_GPU);
    desc.requirements.memoryTypeBits = 1U << VRAM_TYPE;
    for (size_t i = 0; i < ARRAY_LENGTH(items); i++)
        items[i] = allocate_item_from(desc);
    vkpool_allocation aligned_hole = items[4096]->allocation;
    for (size_t i = 1; i < ARRAY_LENGTH(items); i += 2) {
        if (i == 4095)
            free_item(items[4096]);
        else if (i != 4097)
            free_item(items[i]);
    }
    desc.requirements.alignment = 1024;
    test_allocation *found = allocate_item_from(desc);
    assert_true(found->allocation.memory == aligned_hole.memory &&
                found->allocation.offset == aligned_hole.offset);
    assert_out_of_device_memory(try_allocate_item(desc, nullptr));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(a_mixed_workload_causes_no_violation_on_any_layout_fit_or_merge_mode),
        TEST_CASE(an_image_shares_no_page_with_the_buffers_around_a_hole),
        TEST_CASE(the_fit_setting_selects_the_hole),
        TEST_CASE(first_fit_uses_the_oldest_block),
        TEST_CASE(min_alignment_raises_the_alignment_per_pool_and_per_request),
        TEST_CASE(a_binding_table_gets_its_address_alignment_implicitly),
        TEST_CASE(non_coherent_neighbors_share_no_atom_and_flushes_stay_inside),
        TEST_CASE(dedicated_memory_names_its_resource_and_is_freed_with_it),
        TEST_CASE(preferred_dedicated_memory_does_not_exhaust_the_allocation_count),
        TEST_CASE(one_index_serves_thousands_of_blocks),
        TEST_CASE(possibly_misaligned_holes_are_searched_only_before_failing),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
