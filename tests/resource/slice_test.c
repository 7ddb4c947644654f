/* Slices of shared buffers. */
#include "support/fixture_frames.h"
#include "support/pattern.h"
#include "support/resource_helpers.h"
#include "support/rng.h"

#include <vkpool/slice.h>

static void churn_slices(void)
{
    const struct {
        VkBufferUsageFlags usage;
        VkDeviceSize alignment;
    } usages[] = {
        {VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, fixture.limits->uniform_alignment},
        {VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, fixture.limits->storage_alignment},
        {VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT, fixture.limits->texel_alignment},
        {VK_BUFFER_USAGE_INDEX_BUFFER_BIT, 4},
        {VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT, 4},
    };
    static const VkDeviceSize strides[] = {0, 1, 3, 12, 20, 64, 1000};
    struct {
        vkpool_slice slice;
        uint64_t registration, seed;
    } live[64] = {};

    rng_state rng = {2};
    for (uint64_t step = 0; step < 1500; step++) {
        uint32_t i = random_below(&rng, ARRAY_LENGTH(live)),
                 usage_index = random_below(&rng, ARRAY_LENGTH(usages));
        vkpool_slice *slice = &live[i].slice;
        if (slice->mapped) {
            void *actual = sim_get_buffer_bytes(fixture.sim, slice->buffer, slice->offset, slice->size);
            assert_true(matches_pattern(actual, (size_t)slice->size, live[i].seed));
        }
        sim_unregister_range(fixture.sim, live[i].registration);
        assert_success(vkpool_free_slice(fixture.pool, slice));

        vkpool_slice_desc desc = {
            .size = 1 + random_below(&rng, 3000),
            .usage = usages[usage_index].usage,
            .access = step % 3 ? VKPOOL_ACCESS_DYNAMIC : VKPOOL_ACCESS_GPU,
            .stride = strides[random_below(&rng, ARRAY_LENGTH(strides))],
            .options = &(vkpool_alloc_options){.flags = step % 2 ? VKPOOL_ALLOC_MANUAL_FLUSH : 0},
        };
        *slice = allocate_slice(desc);
        assert_int_equal(slice->offset % usages[usage_index].alignment, 0);
        assert_int_equal(desc.stride ? slice->offset % desc.stride : 0, 0);
        assert_int_equal(slice->mapped != nullptr, desc.access == VKPOOL_ACCESS_DYNAMIC);
        live[i].registration = sim_register_slice(fixture.sim, slice->buffer, slice->offset, slice->size);
        if (slice->mapped) {
            fill_pattern(slice->mapped, (size_t)slice->size, live[i].seed = step);
            assert_success(vkpool_flush(fixture.pool, &slice->allocation, 0, VK_WHOLE_SIZE));
        }
    }
    for (size_t i = 0; i < ARRAY_LENGTH(live); i++) {
        sim_unregister_range(fixture.sim, live[i].registration);
        assert_success(vkpool_free_slice(fixture.pool, &live[i].slice));
    }
}

static void slices_do_not_overlap_and_are_aligned_for_their_usage_and_stride(void **)
{
    run_on_every_layout(churn_slices);
}

static void many_slices_share_one_buffer_per_block_and_count_in_the_statistics(void **)
{
    const size_t count = 100000;
    fixture_open_with_frames((fixture_desc){});
    vkpool_slice *slices = calloc(count, sizeof *slices);
    assert_non_null(slices);
    for (size_t i = 0; i < count; i++)
        slices[i] = allocate_slice((vkpool_slice_desc){256, VK_BUFFER_USAGE_VERTEX_BUFFER_BIT});
    assert_int_equal(sim_get_counters(fixture.sim).live_buffers, get_pool_stats().block_count);
    assert_in_range(get_pool_stats().block_count, 1, count / 1000);
    assert_int_equal(get_pool_stats().allocation_count, count);
    assert_int_equal(get_pool_stats().live_bytes, count * 256);

    for (size_t i = 0; i < count; i++)
        assert_success(vkpool_free_slice(fixture.pool, &slices[i]));
    free(slices);
    assert_success(vkpool_trim(fixture.pool));
    assert_int_equal(sim_get_counters(fixture.sim).live_buffers, 0);
    assert_int_equal(sim_get_held_bytes(fixture.sim), 0);
    fixture_close();
}

static void a_slice_has_the_address_of_its_first_byte(void **)
{
    fixture_open_with_frames((fixture_desc){.sim.features = SIM_DEVICE_ADDRESS | SIM_RAY_TRACING});
    vkpool_slice_desc desc = {48, VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                                      VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR};
    vkpool_slice a = allocate_slice(desc), b = allocate_slice(desc);
    assert_int_not_equal(a.address, 0);
    assert_int_equal(b.address - a.address, b.offset - a.offset);
    assert_int_equal(b.address % fixture.limits->shader_group_alignment, 0);
    assert_success(vkpool_free_slice(fixture.pool, &a));
    assert_success(vkpool_free_slice(fixture.pool, &b));
    fixture_close();
}

static void slices_respect_a_heap_cap(void **)
{
    fixture_open_with_frames(
        (fixture_desc){.pool.settings = &(vkpool_settings){.heap_cap_bytes = {4 * MIB, 4 * MIB, 4 * MIB}}});
    vkpool_slice slice;
    vkpool_slice_desc desc = {5 * MIB, VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};
    assert_int_equal(vkpool_alloc_slice(fixture.pool, &desc, &slice), VK_ERROR_OUT_OF_DEVICE_MEMORY);
    assert_int_equal(sim_get_counters(fixture.sim).live_buffers, 0);
    fixture_close();
}

static void invalid_slice_calls_are_rejected_by_argument_name(void **)
{
    fixture_open_with_frames((fixture_desc){});
    const VkBufferUsageFlags vertex = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT;
    vkpool_slice slice;
    assert_invalid_usage(vkpool_alloc_slice(fixture.pool, &(vkpool_slice_desc){0, vertex}, &slice), "size");
    assert_invalid_usage(vkpool_alloc_slice(fixture.pool, &(vkpool_slice_desc){16, 0}, &slice), "usage");
    assert_invalid_usage(
        vkpool_alloc_slice(fixture.pool, &(vkpool_slice_desc){16, VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT},
                           &slice),
        "ADDRESS");
    vkpool_slice_desc desc = {16, vertex, .stride = UINT64_MAX};
    assert_invalid_usage(vkpool_alloc_slice(fixture.pool, &desc, &slice), "stride");
    desc = (vkpool_slice_desc){16, vertex, .options = &(vkpool_alloc_options){VKPOOL_ALLOC_DEDICATED}};
    assert_invalid_usage(vkpool_alloc_slice(fixture.pool, &desc, &slice), "dedicated block");
    assert_invalid_usage(vkpool_alloc_slice(fixture.pool, &(vkpool_slice_desc){16, vertex, 99}, &slice),
                         "access");
    assert_invalid_usage(vkpool_alloc_slice(fixture.pool, nullptr, &slice), "desc is NULL");

    slice = allocate_slice((vkpool_slice_desc){16, vertex});
    assert_invalid_usage(vkpool_free(fixture.pool, &slice.allocation), "vkpool_free_slice");
    assert_success(vkpool_free_slice(fixture.pool, &slice));
    assert_invalid_usage(vkpool_free_slice(fixture.pool, &slice), "id");
    fixture_close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(slices_do_not_overlap_and_are_aligned_for_their_usage_and_stride),
        TEST_CASE(many_slices_share_one_buffer_per_block_and_count_in_the_statistics),
        TEST_CASE(a_slice_has_the_address_of_its_first_byte),
        TEST_CASE(slices_respect_a_heap_cap),
        TEST_CASE(invalid_slice_calls_are_rejected_by_argument_name),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
