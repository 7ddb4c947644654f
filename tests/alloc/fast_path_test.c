/* The inline fast paths: they agree with the slow path, and need no host memory once the pool is warm. */
#include "support/fixture.h"
#include "support/resource_helpers.h"
#include "support/rng.h"

#include <stdio.h>
#include <vkpool/arena.h>

constexpr size_t STEP_COUNT = 6000;
constexpr size_t SLOT_COUNT = 200;
static const char TRACE_PATH[] = "alloc_fast_path.trace";

typedef struct resource_slot {
    vkpool_buffer buffer;
    vkpool_image image;
    vkpool_allocation memory;
} resource_slot;

static void clear_slot(resource_slot *slot)
{
    assert_success(vkpool_destroy_buffer(fixture.pool, &slot->buffer));
    assert_success(vkpool_destroy_image(fixture.pool, &slot->image));
    assert_success(vkpool_free(fixture.pool, &slot->memory));
    *slot = (resource_slot){};
}

/* Creates a buffer, an image or a bare allocation, with a random subset of the options. */
static vkpool_allocation fill_slot(resource_slot *slot, vkpool_arena arena, rng_state *rng)
{
    vkpool_alloc_options options = {};
    options.user_data = random_below(rng, 2) ? slot : nullptr;
    options.min_alignment = random_below(rng, 2) ? UINT64_C(1) << random_below(rng, 13) : 0;
    options.memory_type_bits = random_below(rng, 4) ? 0 : 1 << VRAM_TYPE;
    options.flags = random_below(rng, 4) ? 0 : VKPOOL_ALLOC_MOVABLE;
    options.resting_layout = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
    if (!random_below(rng, 4))
        options.arena = arena;
    const vkpool_alloc_options *chosen_options = random_below(rng, 2) ? &options : nullptr;
    const char *name = random_below(rng, 4) ? nullptr : "resource";
    VkDeviceSize size = 1 + random_below(rng, UINT64_C(16) << random_below(rng, 16));

    uint64_t resource_type = random_below(rng, 3);
    if (resource_type == 0) {
        vkpool_buffer_desc desc = make_buffer_desc(size, VKPOOL_ACCESS_GPU);
        desc.options = chosen_options;
        desc.name = name;
        assert_success(vkpool_create_buffer(fixture.pool, &desc, &slot->buffer));
        return slot->buffer.allocation;
    }
    if (resource_type == 1) {
        vkpool_image_desc desc = make_image_desc(1 + (uint32_t)(size % 300));
        desc.options = chosen_options;
        desc.name = name;
        assert_success(vkpool_create_image(fixture.pool, &desc, &slot->image));
        return slot->image.allocation;
    }
    vkpool_alloc_desc desc = make_alloc_desc(size, VKPOOL_ACCESS_GPU);
    desc.kind = (vkpool_kind)random_below(rng, 3);
    desc.options = chosen_options;
    desc.name = name;
    slot->memory = allocate_memory_from(desc);
    return slot->memory;
}

static void run_workload(vkpool_fit fit, const char *trace_path, vkpool_allocation results[STEP_COUNT])
{
    static resource_slot slots[SLOT_COUNT];
    fixture_open(
        (fixture_desc){.pool = {.fit = fit, .settings = &(vkpool_settings){.trace_path = trace_path}}});
    vkpool_arena arena;
    assert_success(vkpool_create_arena(fixture.pool, &(vkpool_arena_desc){.fit = fit}, &arena));
    rng_state rng = {fit};
    for (size_t step = 0; step < STEP_COUNT; step++) {
        resource_slot *slot = &slots[random_below(&rng, SLOT_COUNT)];
        clear_slot(slot);
        results[step] = fill_slot(slot, arena, &rng);
    }
    for (size_t i = 0; i < SLOT_COUNT; i++)
        clear_slot(&slots[i]);
    assert_success(vkpool_destroy_arena(fixture.pool, arena));
    fixture_close();
}

/* A pool that records a trace takes the slow path for every call. */
static void the_fast_path_and_the_slow_path_give_the_same_placements(void **)
{
    static vkpool_allocation fast[STEP_COUNT];
    static vkpool_allocation slow[STEP_COUNT];
    for (vkpool_fit fit = VKPOOL_FIT_BEST; fit <= VKPOOL_FIT_FIRST; fit++) {
        run_workload(fit, nullptr, fast);
        run_workload(fit, TRACE_PATH, slow);
        assert_int_equal(remove(TRACE_PATH), 0);
        for (size_t step = 0; step < STEP_COUNT; step++) {
            assert_int_equal(fast[step].offset, slow[step].offset);
            assert_int_equal(fast[step].size, slow[step].size);
            assert_int_equal(fast[step].memory_type, slow[step].memory_type);
            assert_int_equal(fast[step].flags, slow[step].flags);
        }
    }
}

static uint64_t count_host_calls(void)
{
    return sim_host_get_counters(fixture.host).calls;
}

/* The simulated device allocates its own objects through the same callbacks, so a raw image is the baseline.
 */
static void an_unnamed_image_needs_no_host_memory_in_a_warm_pool(void **)
{
    fixture_open((fixture_desc){});
    VkImageCreateInfo info = make_image_info(64, 64, 0);
    vkpool_image first = create_image(info);
    uint64_t call_count = count_host_calls();
    destroy_raw_image(create_raw_image(&info));
    uint64_t driver_call_count = count_host_calls() - call_count;

    call_count = count_host_calls();
    vkpool_image second = create_image(info);
    assert_success(vkpool_destroy_image(fixture.pool, &second));
    assert_int_equal(count_host_calls() - call_count, driver_call_count);
    assert_success(vkpool_destroy_image(fixture.pool, &first));
}

/* The bits above the device's memory types make each request a distinct key. */
static void more_combinations_than_the_type_cache_holds_get_the_right_type(void **)
{
    fixture_open((fixture_desc){});
    for (uint32_t step = 0; step < 1000; step++) {
        uint32_t expected_type = step % 2 ? HOST_TYPE : VRAM_TYPE;
        vkpool_alloc_desc desc = make_alloc_desc(256, VKPOOL_ACCESS_GPU);
        desc.requirements.memoryTypeBits = UINT32_C(1) << expected_type | (step % 300) << 16;
        for (int repetition = 0; repetition < 2; repetition++) {
            vkpool_allocation allocation = allocate_memory_from(desc);
            assert_int_equal(allocation.memory_type, expected_type);
            assert_success(vkpool_free(fixture.pool, &allocation));
        }
    }
}

static void a_rejection_names_the_function_the_value_and_the_resource(void **)
{
    fixture_open((fixture_desc){});
    vkpool_buffer buffer;
    vkpool_buffer_desc desc = make_buffer_desc(256, VKPOOL_ACCESS_GPU);
    desc.options = &(vkpool_alloc_options){.min_alignment = 24};
    desc.name = "terrain";
    assert_int_equal(vkpool_create_buffer(fixture.pool, &desc, &buffer), VK_ERROR_VALIDATION_FAILED_EXT);
    assert_non_null(strstr(get_error_text(), "vkpool_create_buffer: options.min_alignment (24)"));
    assert_error_logged("(name \"terrain\")");

    vkpool_image image;
    vkpool_image_desc image_desc = make_image_desc(4);
    image_desc.info.mipLevels = 4;
    assert_invalid_usage(vkpool_create_image(fixture.pool, &image_desc, &image),
                         "vkpool_create_image: the image's info.mipLevels (4) exceeds the 3");

    buffer = create_copy_buffer(256, VKPOOL_ACCESS_GPU);
    assert_invalid_usage(vkpool_destroy_buffer(fixture.pool, &(vkpool_buffer){.buffer = buffer.buffer}),
                         "vkpool_destroy_buffer: buffer.buffer is set, but buffer.allocation.id is 0");
    assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(the_fast_path_and_the_slow_path_give_the_same_placements),
        TEST_CASE(an_unnamed_image_needs_no_host_memory_in_a_warm_pool),
        TEST_CASE(more_combinations_than_the_type_cache_holds_get_the_right_type),
        TEST_CASE(a_rejection_names_the_function_the_value_and_the_resource),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
