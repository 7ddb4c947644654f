/* bufferImageGranularity costs memory only between ranges of different kinds. */
#include "support/resource_helpers.h"
#include "support/rng.h"
#include "support/test_allocation.h"

#include <vkpool/arena.h>
#include <vkpool/slice.h>

static const VkDeviceSize granularities[] = {1, KIB, 64 * KIB};

static void open_with_granularity(VkDeviceSize granularity, vkpool_fit fit)
{
    sim_layout layout = *sim_layout_default();
    layout.limits.granularity = granularity;
    fixture_open((fixture_desc){.sim = {.layout = &layout}, .pool = {.fit = fit, .min_block_bytes = MIB}});
}

static vkpool_allocation allocate_strided_slice(rng_state *rng)
{
    VkDeviceSize stride = 12 + 4 * (VkDeviceSize)random_below(rng, 12);
    vkpool_slice_desc desc = {.size = stride * (1 + random_below(rng, 100)),
                              .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT,
                              .stride = stride};
    vkpool_slice slice;
    assert_success(vkpool_alloc_slice(fixture.pool, &desc, &slice));
    return slice.allocation;
}

static void free_strided_slice(const vkpool_allocation *allocation)
{
    assert_success(vkpool_free_slice(fixture.pool, &(vkpool_slice){.allocation = *allocation}));
}

static vkpool_allocation allocate_aligned_image_memory(rng_state *rng)
{
    vkpool_alloc_desc desc = make_alloc_desc(random_size(rng, 8, 13), VKPOOL_ACCESS_GPU);
    desc.requirements.alignment = UINT64_C(256) << random_below(rng, 4);
    desc.kind = VKPOOL_KIND_OPTIMAL;
    vkpool_allocation allocation;
    assert_success(vkpool_alloc(fixture.pool, &desc, &allocation));
    return allocation;
}

static void free_image_memory(const vkpool_allocation *allocation)
{
    assert_success(vkpool_free(fixture.pool, allocation));
}

/* Replaces allocations at random, and returns the peak of the held bytes. */
static VkDeviceSize measure_churn(vkpool_allocation (*allocate)(rng_state *),
                                  void (*release)(const vkpool_allocation *))
{
    constexpr uint32_t LIVE_COUNT = 10000;
    static vkpool_allocation live[LIVE_COUNT];
    rng_state rng = {1};
    for (uint32_t i = 0; i < LIVE_COUNT; i++)
        live[i] = allocate(&rng);
    for (uint32_t step = 0; step < 4 * LIVE_COUNT; step++) {
        vkpool_allocation *allocation = &live[random_below(&rng, LIVE_COUNT)];
        release(allocation);
        *allocation = allocate(&rng);
    }
    for (uint32_t i = 0; i < LIVE_COUNT; i++)
        release(&live[i]);
    return get_driver_counters().peak_bytes;
}

static void assert_peak_is_independent_of_granularity(vkpool_allocation (*allocate)(rng_state *),
                                                      void (*release)(const vkpool_allocation *))
{
    for (vkpool_fit fit = VKPOOL_FIT_BEST; fit <= VKPOOL_FIT_FIRST; fit++) {
        VkDeviceSize peak_bytes[ARRAY_LENGTH(granularities)];
        for (size_t i = 0; i < ARRAY_LENGTH(granularities); i++) {
            open_with_granularity(granularities[i], fit);
            peak_bytes[i] = measure_churn(allocate, release);
            assert_int_equal(peak_bytes[i], peak_bytes[0]);
        }
    }
}

static void strided_slices_hold_the_same_memory_at_every_granularity(void **)
{
    assert_peak_is_independent_of_granularity(allocate_strided_slice, free_strided_slice);
}

static void allocations_of_one_kind_hold_the_same_memory_at_every_granularity(void **)
{
    assert_peak_is_independent_of_granularity(allocate_aligned_image_memory, free_image_memory);
}

static vkpool_arena open_with_linear_arena(VkDeviceSize granularity)
{
    open_with_granularity(granularity, VKPOOL_FIT_DEFAULT);
    vkpool_arena_desc desc = {.flags = VKPOOL_ARENA_LINEAR, .block_bytes = MIB};
    vkpool_arena arena;
    assert_success(vkpool_create_arena(fixture.pool, &desc, &arena));
    return arena;
}

static VkResult try_push(vkpool_arena arena, bool is_upper, vkpool_kind kind, VkDeviceSize size)
{
    vkpool_alloc_desc desc = make_alloc_desc(size, VKPOOL_ACCESS_GPU);
    desc.kind = kind;
    desc.options = &(vkpool_alloc_options){.flags = is_upper ? VKPOOL_ALLOC_UPPER : 0, .arena = arena};
    return try_allocate_item(desc, nullptr);
}

static void an_upper_stack_of_one_kind_has_no_padding(void **)
{
    for (size_t i = 0; i < ARRAY_LENGTH(granularities); i++) {
        for (vkpool_kind kind = VKPOOL_KIND_LINEAR; kind <= VKPOOL_KIND_OPTIMAL; kind++) {
            vkpool_arena arena = open_with_linear_arena(granularities[i]);
            for (uint32_t count = 0; count < MIB / 256; count++)
                assert_success(try_push(arena, true, kind, 256));
            assert_out_of_device_memory(try_push(arena, true, kind, 256));
        }
    }
}

/* The simulated device checks the pages, within each stack and where the two meet. */
static void two_stacks_of_mixed_kinds_never_share_a_page(void **)
{
    for (uint64_t seed = 0; seed < 30; seed++) {
        rng_state rng = {seed};
        vkpool_arena arena = open_with_linear_arena(granularities[1 + seed % 2]);
        uint32_t success_count = 0;
        for (uint32_t failure_count = 0; failure_count < 50;) {
            bool is_upper = random_below(&rng, 2);
            vkpool_kind kind = (vkpool_kind)random_below(&rng, 3);
            VkResult result = try_push(arena, is_upper, kind, random_size(&rng, 8, 14));
            if (result != VK_SUCCESS)
                assert_out_of_device_memory(result);
            success_count += result == VK_SUCCESS;
            failure_count += result != VK_SUCCESS;
        }
        assert_true(success_count >= MIB / (64 * KIB));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(strided_slices_hold_the_same_memory_at_every_granularity),
        TEST_CASE(allocations_of_one_kind_hold_the_same_memory_at_every_granularity),
        TEST_CASE(an_upper_stack_of_one_kind_has_no_padding),
        TEST_CASE(two_stacks_of_mixed_kinds_never_share_a_page),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
