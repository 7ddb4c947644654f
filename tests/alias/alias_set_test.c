/* Sets of aliased resources on the simulated device, checked pair by pair. */
#include "support/fixture_frames.h"
#include "support/resource_helpers.h"
#include "support/rng.h"

#include <vkpool/alias.h>
#include <vkpool/arena.h>

constexpr int MAX_COUNT = 120;

static vkpool_alias_resource resources[MAX_COUNT];
static VkImageCreateInfo image_infos[MAX_COUNT];
static vkpool_alias_desc desc;
static vkpool_aliases set;

static void open_with_aliasing(sim_desc device)
{
    fixture_open((fixture_desc){.sim = device, .frame_lag = 2});
    sim_allow_aliasing(fixture.sim, true);
    desc = (vkpool_alias_desc){.resources = resources};
}

static void add_buffer(VkDeviceSize size, uint32_t first, uint32_t last)
{
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size,
                               .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    resources[desc.count] = (vkpool_alias_resource){.first = first, .last = last};
    assert_success(sim_vk.vkCreateBuffer(fixture.device, &info, nullptr, &resources[desc.count++].buffer));
}

static void add_image(VkFormat format, uint32_t side, bool with_info, uint32_t first, uint32_t last)
{
    VkImageCreateInfo *info = &image_infos[desc.count];
    *info = make_image_info(side, side, 0);
    info->format = format;
    resources[desc.count] =
        (vkpool_alias_resource){.image_info = with_info ? info : nullptr, .first = first, .last = last};
    assert_success(sim_vk.vkCreateImage(fixture.device, info, nullptr, &resources[desc.count++].image));
}

static void destroy_resources(void)
{
    for (; desc.count; desc.count--) {
        sim_vk.vkDestroyBuffer(fixture.device, resources[desc.count - 1].buffer, nullptr);
        sim_vk.vkDestroyImage(fixture.device, resources[desc.count - 1].image, nullptr);
    }
}

static void free_alias_set(void)
{
    destroy_resources();
    assert_success(vkpool_free_aliases(fixture.pool, &set));
    assert_int_equal(get_pool_stats().live_bytes, 0);
}

static sim_resource_info get_binding(uint32_t index)
{
    if (resources[index].buffer)
        return get_buffer_state(resources[index].buffer);
    return get_image_state(resources[index].image);
}

/* Returns true if resources `a` and `b` share a byte, or share a granularity page when only one is linear. */
static bool do_overlap(uint32_t a, uint32_t b)
{
    VkDeviceSize page = !resources[a].buffer == !resources[b].buffer
                            ? 1
                            : sim_get_handles(fixture.sim)->layout->limits.granularity;
    const vkpool_alias_place *p = &set.places[a];
    const vkpool_alias_place *q = &set.places[b];
    return p->memory == q->memory && p->offset / page <= (q->offset + q->size - 1) / page &&
           q->offset / page <= (p->offset + p->size - 1) / page;
}

/* Overlapping resources must be ordered by a chain of takeovers, both within a frame and across frames. */
static void check_set(void)
{
    static bool ordered[2 * MAX_COUNT][2 * MAX_COUNT];
    uint32_t count = desc.count;
    memset(ordered, 0, sizeof ordered);
    for (const vkpool_takeover *t = set.takeovers; t < set.takeovers + set.takeover_count; t++) {
        assert_true(t->wraps ? resources[t->to].last < resources[t->from].first
                             : resources[t->from].last < resources[t->to].first);
        assert_true(t == set.takeovers || resources[t[-1].to].first <= resources[t->to].first);
        assert_false(ordered[t->from + (t->wraps ? 0 : count)][t->to + count]);
        ordered[t->from + (t->wraps ? 0 : count)][t->to + count] = true;
        ordered[t->from][t->to] = !t->wraps;
    }
    for (uint32_t middle = 0; middle < 2 * count; middle++)
        for (uint32_t a = 0; a < 2 * count; a++)
            for (uint32_t b = 0; ordered[a][middle] && b < 2 * count; b++)
                ordered[a][b] |= ordered[middle][b];
    VkDeviceSize sum = 0;
    for (uint32_t a = 0; a < count; a++) {
        const vkpool_alias_place *placement = &set.places[a];
        const vkpool_allocation *allocation = &set.allocations[placement->allocation];
        sim_resource_info bound = get_binding(a);
        assert_true(bound.memory == placement->memory && bound.offset == placement->offset &&
                    bound.requirements.size == placement->size);
        assert_in_range(placement->offset, allocation->offset,
                        allocation->offset + allocation->size - placement->size);
        sum += placement->size;
        for (uint32_t b = 0; b < count; b++)
            if (a != b && do_overlap(a, b) && resources[a].first <= resources[b].first)
                assert_true(resources[a].last < resources[b].first && ordered[a][b] && ordered[b][a + count]);
    }
    assert_int_equal(set.unaliased_bytes, sum);
    assert_true(set.lower_bound_bytes <= set.bytes && set.takeover_count <= 5 * count);
}

static void allocate_and_check(void)
{
    assert_success(vkpool_alloc_aliases(fixture.pool, &desc, &set));
    check_set();
}

static void add_chain(VkDeviceSize size)
{
    for (uint32_t pass = 0; pass < 6; pass++)
        add_buffer(size, pass, pass + 1);
}

static void a_chain_of_passes_alternates_between_two_ranges(void **)
{
    open_with_aliasing((sim_desc){});
    add_chain(MIB);
    allocate_and_check();
    assert_true(set.bytes == 2 * MIB && set.lower_bound_bytes == 2 * MIB && set.allocation_count == 1);
    assert_int_equal(set.takeover_count, 6);
    for (uint32_t i = 0; i < 6; i++)
        assert_true(set.takeovers[i].to == i && set.takeovers[i].from == (i + 4) % 6 &&
                    set.takeovers[i].wraps == (i < 2));
    free_alias_set();
}

static void random_sets_of_mixed_kinds_are_valid_on_every_device(void **)
{
    static const VkFormat formats[] = {VK_FORMAT_R8G8B8A8_UNORM, VK_FORMAT_D32_SFLOAT, VK_FORMAT_D16_UNORM};
    for (size_t device = 0; device <= sim_layout_count(); device++) {
        rng_state rng = {device};
        sim_layout coarse = *sim_layout_default();
        coarse.limits.granularity = 64 * KIB;
        open_with_aliasing(
            (sim_desc){.layout = device < sim_layout_count() ? sim_layout_at(device) : &coarse});
        desc.effort = device % 4 ? VKPOOL_EFFORT_QUICK : VKPOOL_EFFORT_DEFAULT;
        while (desc.count < MAX_COUNT) {
            uint32_t first = random_below(&rng, 60);
            uint32_t last = first + random_below(&rng, 8);
            if (random_below(&rng, 2))
                add_buffer(random_size(&rng, 6, 18), first, last);
            else
                add_image(formats[random_below(&rng, 3)], (uint32_t)random_size(&rng, 2, 8),
                          random_below(&rng, 4), first, last);
        }
        allocate_and_check();
        assert_true(set.bytes < set.unaliased_bytes * 2 / 3);
        free_alias_set();
    }
}

/* Derives memoryTypeBits and requires_dedicated from the buffer's size. */
static void derive_requirements_from_size(void *user, const VkBufferCreateInfo *buffer,
                                          const VkImageCreateInfo *image, sim_requirements *requirements)
{
    requirements->type_bits = (uint32_t)(buffer->size / KIB % 16);
    requirements->requires_dedicated = buffer->size >= 2 * MIB;
    requirements->prefers_dedicated = true;
}

static void no_resource_leaves_its_best_heap_to_share_and_a_dedicated_one_shares_nothing(void **)
{
    static const VkDeviceSize sizes[] = {MIB + 3 * KIB, MIB + 2 * KIB, 2 * MIB + KIB,
                                         MIB + KIB,     MIB + 6 * KIB, MIB + 4 * KIB};
    static const uint32_t allocations[] = {0, 1, 2, 0, 1, 3};
    open_with_aliasing((sim_desc){.adjust_requirements = derive_requirements_from_size});
    for (uint32_t i = 0; i < 6; i++)
        add_buffer(sizes[i], i, i);
    allocate_and_check();
    for (uint32_t i = 0; i < 6; i++)
        assert_int_equal(set.places[i].allocation, allocations[i]);
    assert_int_equal(set.allocations[0].memory_type, 0);
    assert_true(set.allocations[2].flags & VKPOOL_ALLOCATION_DEDICATED);
    free_alias_set();
}

static void a_plan_above_the_largest_allocation_is_split(void **)
{
    sim_layout layout = *sim_layout_default();
    layout.limits.max_allocation_bytes = 1024 * MIB;
    open_with_aliasing((sim_desc){.layout = &layout});
    add_chain(700 * MIB);
    allocate_and_check();
    assert_true(set.allocation_count == 2 && set.bytes == 1400 * MIB);
    free_alias_set();
}

static void the_options_and_the_name_reach_the_allocation(void **)
{
    open_with_aliasing((sim_desc){});
    vkpool_alloc_options options = {.min_alignment = 4 * KIB};
    assert_success(
        vkpool_create_arena(fixture.pool, &(vkpool_arena_desc){.memory_type_bits = 2}, &options.arena));
    desc.options = &options;
    desc.name = "targets";
    add_chain(100);
    allocate_and_check();
    vkpool_allocation_info info;
    assert_success(vkpool_query(fixture.pool, &set.allocations[0], &info));
    assert_string_equal(info.name, "targets");
    assert_int_equal(info.allocation.memory_type, 1);
    assert_int_equal((set.places[0].offset | set.places[1].offset) % (4 * KIB), 0);
    free_alias_set();
}

static void a_deferred_free_waits_for_the_frame_and_a_second_free_is_rejected(void **)
{
    open_with_aliasing((sim_desc){});
    assert_invalid_usage(vkpool_free_aliases(fixture.pool, &(vkpool_aliases){.id = 5}), "aliases.id");
    add_chain(MIB);
    allocate_and_check();
    assert_invalid_usage(vkpool_free_aliases_later(fixture.pool, &set), "vkpool_begin_frame");
    advance_frame();
    assert_success(vkpool_free_aliases_later(fixture.pool, &set));
    assert_invalid_usage(vkpool_free_aliases(fixture.pool, &set), "already freed");
    assert_int_equal(get_pool_stats().live_bytes, 2 * MIB);
    destroy_resources();
    complete_current_frame();
    assert_int_equal(get_pool_stats().live_bytes, 0);
}

static void an_unfreed_set_is_reported_as_a_leak_and_freed(void **)
{
    open_with_aliasing((sim_desc){});
    desc.name = "forgotten";
    add_chain(MIB);
    allocate_and_check();
    destroy_resources();
    vkpool_destroy(fixture.pool);
    fixture.pool = nullptr;
    assert_non_null(strstr(get_error_text(), "forgotten"));
    clear_log();
}

static void assert_set_rejected(const char *text)
{
    assert_invalid_usage(vkpool_alloc_aliases(fixture.pool, &desc, &set), text);
    assert_true(!set.id && !set.places && !get_pool_stats().live_bytes);
}

static void invalid_sets_are_rejected_by_field_name_with_nothing_bound(void **)
{
    open_with_aliasing((sim_desc){});
    assert_success(vkpool_alloc_aliases(fixture.pool, &desc, &set));
    assert_success(vkpool_free_aliases(fixture.pool, &set));
    add_chain(MIB);
    vkpool_alias_desc valid = desc;
    vkpool_alias_resource fourth = resources[4];
    resources[4].last = 3;
    assert_set_rejected("resources[4].last (3)");
    resources[4] = (vkpool_alias_resource){};
    assert_set_rejected("resources[4] must have");
    resources[4] = resources[1];
    assert_set_rejected("resources[4] repeats desc.resources[1]");
    resources[4] = fourth;
    resources[4].image_info = image_infos;
    assert_set_rejected("image_info");
    resources[4] = fourth;
    desc.effort = (vkpool_effort)9;
    assert_set_rejected("desc.effort");
    desc = (vkpool_alias_desc){.count = 1};
    assert_set_rejected("desc.resources is NULL");
    desc = (vkpool_alias_desc){resources, VKPOOL_PLAN_MAX_COUNT + 1};
    assert_set_rejected("desc.count");
    desc = valid;
    desc.options = &(vkpool_alloc_options){.flags = VKPOOL_ALLOC_MOVABLE};
    assert_set_rejected("MOVABLE");
    desc.options = &(vkpool_alloc_options){.min_alignment = 3};
    assert_set_rejected("min_alignment");
    desc.options = &(vkpool_alloc_options){.arena = {1}};
    assert_set_rejected("arena.id");
    add_chain(MIB);
    desc.options = &(vkpool_alloc_options){.min_alignment = UINT64_C(1) << 60};
    assert_set_rejected("overflow");
    desc.options = nullptr;
    destroy_resources();
    sim_override_requirements(fixture.sim, &(sim_requirements){.size = UINT64_C(1) << 59});
    add_chain(MIB);
    assert_set_rejected("resources[2] add up");
    sim_override_requirements(fixture.sim, nullptr);
    assert_int_equal(sim_get_counters(fixture.sim).bind_calls, 0);
    free_alias_set();
}

static void every_failure_leaves_no_memory_reserved(void **)
{
    for (fault_target target = DRIVER_CALL; target <= HOST_ALLOCATION; target++) {
        VkResult result = VK_ERROR_UNKNOWN;
        for (uint64_t nth = 1; result != VK_SUCCESS; nth++) {
            open_with_aliasing((sim_desc){.adjust_requirements = derive_requirements_from_size});
            add_chain(MIB + KIB);
            add_buffer(2 * MIB + KIB, 0, 0);
            inject_fault(target, nth, true);
            result = vkpool_alloc_aliases(fixture.pool, &desc, &set);
            if (result == VK_SUCCESS) {
                assert_true(nth > 8);
                check_set();
            } else {
                assert_true(result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY);
                assert_true(!set.id && (target == DRIVER_CALL || !get_binding(0).memory));
            }
            free_alias_set();
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(a_chain_of_passes_alternates_between_two_ranges),
        TEST_CASE(random_sets_of_mixed_kinds_are_valid_on_every_device),
        TEST_CASE(no_resource_leaves_its_best_heap_to_share_and_a_dedicated_one_shares_nothing),
        TEST_CASE(a_plan_above_the_largest_allocation_is_split),
        TEST_CASE(the_options_and_the_name_reach_the_allocation),
        TEST_CASE(a_deferred_free_waits_for_the_frame_and_a_second_free_is_rejected),
        TEST_CASE(an_unfreed_set_is_reported_as_a_leak_and_freed),
        TEST_CASE(invalid_sets_are_rejected_by_field_name_with_nothing_bound),
        TEST_CASE(every_failure_leaves_no_memory_reserved),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
