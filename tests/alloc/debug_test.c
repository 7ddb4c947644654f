/* Guard bytes, fill patterns, AddressSanitizer poisoning and vkpool_validate. */
#include "sim_platform.h"
#include "support/fixture.h"
#include "support/resource_helpers.h"
#include "support/test_allocation.h"

#include "alloc/metadata.h" /* to corrupt internal state */

#include <vkpool/slice.h>

#if SIM_ASAN
#include <sanitizer/asan_interface.h>
#endif

static void open_with_debug_flags(uint32_t debug)
{
    fixture_open((fixture_desc){.sim.contents = true, .pool.settings = &(vkpool_settings){.debug = debug}});
}

static void an_out_of_bounds_write_is_reported_by_validate_and_by_free(void **)
{
    static const int invalid_offsets[] = {-64, -1, 1000, 1063};
    for (size_t i = 0; i < ARRAY_LENGTH(invalid_offsets); i++) {
        open_with_debug_flags(VKPOOL_DEBUG_GUARDS);
        vkpool_alloc_desc desc = make_alloc_desc(1000, VKPOOL_ACCESS_UPLOAD);
        desc.name = "intact";
        memset(allocate_item_from(desc)->allocation.mapped, 1, 1000);
        desc.name = "overrun";
        test_allocation *corrupted = allocate_item_from(desc);
        assert_success(vkpool_validate(fixture.pool));
        ((char *)corrupted->allocation.mapped)[invalid_offsets[i]] = 0;
        const char *message =
            invalid_offsets[i] < 0 ? "before the start of \"overrun\"" : "past the end of \"overrun\"";
        assert_invalid_usage(vkpool_validate(fixture.pool), message);
        free_item(corrupted);
        assert_error_logged(message);
    }
}

static void guards_survive_an_invalidate_and_preserve_the_slice_stride(void **)
{
    fixture_open((fixture_desc){.sim = {.layout = sim_layout_find("arm-mali-g78"), .contents = true},
                                .pool.settings = &(vkpool_settings){.debug = VKPOOL_DEBUG_GUARDS}});
    vkpool_slice slice;
    vkpool_alloc_options options = {.flags = VKPOOL_ALLOC_MANUAL_FLUSH};
    assert_success(vkpool_alloc_slice(
        fixture.pool,
        &(vkpool_slice_desc){
            .size = 100, .usage = 128, .access = VKPOOL_ACCESS_READBACK, .stride = 20, .options = &options},
        &slice));
    assert_true(slice.offset && slice.offset % 20 == 0 && slice.offset % 64 == 0);
    assert_success(vkpool_invalidate(fixture.pool, &slice.allocation, 0, VK_WHOLE_SIZE));
    assert_success(vkpool_free_slice(fixture.pool, &slice));
}

static void new_and_freed_memory_hold_their_patterns(void **)
{
    open_with_debug_flags(VKPOOL_DEBUG_FILL);
    test_allocation *item = allocate_item(1000, VKPOOL_ACCESS_DYNAMIC);
    const unsigned char *bytes = item->allocation.mapped;
    assert_true(bytes[0] == VKPOOL_FILL_NEW && bytes[999] == VKPOOL_FILL_NEW);
    free_item(item);
#if SIM_ASAN
    assert_true(__asan_address_is_poisoned(bytes) && __asan_address_is_poisoned(bytes + 999));
    __asan_unpoison_memory_region(bytes, 1000);
#endif
    assert_true(bytes[0] == VKPOOL_FILL_FREED && bytes[999] == VKPOOL_FILL_FREED);
}

static void the_environment_variable_enables_debug_features(void **)
{
    static const char *const values[] = {"all", "Fill, GUARDS", " guards;fill "};
    for (size_t i = 0; i < ARRAY_LENGTH(values); i++) {
        setenv("VKPOOL_DEBUG", values[i], 1);
        open_with_debug_flags(0);
        const unsigned char *bytes = allocate_item(8, VKPOOL_ACCESS_UPLOAD)->allocation.mapped;
        assert_true(bytes[7] == VKPOOL_FILL_NEW && bytes[8] == VKPOOL_FILL_GUARD);
    }
    setenv("VKPOOL_DEBUG", "guardsmen", 1);
    vkpool_desc desc = fixture_open_device((fixture_desc){});
    assert_invalid_usage(vkpool_create(&desc, &fixture.pool), "guardsmen");
    unsetenv("VKPOOL_DEBUG");
}

static void validate_detects_corrupt_state(void **)
{
    open_with_debug_flags(0);
    test_allocation *first = allocate_item(KIB, VKPOOL_ACCESS_GPU);
    vkpool_node *node =
        vkpool_find_node(&fixture.pool->nodes, allocate_item(KIB, VKPOOL_ACCESS_GPU)->allocation.id);
    vkpool_block *block = fixture.pool->memory.blocks[node->label];
    free_item(first);
    void *fields[] = {&node->hole, &node->label, &block->idle,
                      &vkpool_get_list(block)->set.engine.range_count,
                      &vkpool_get_list(block)->spilled_bytes};
    for (size_t i = 0; i < ARRAY_LENGTH(fields); i++) {
        *(unsigned char *)fields[i] ^= 1;
        assert_invalid_usage(vkpool_validate(fixture.pool), "corrupt");
        *(unsigned char *)fields[i] ^= 1;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(an_out_of_bounds_write_is_reported_by_validate_and_by_free),
        TEST_CASE(guards_survive_an_invalidate_and_preserve_the_slice_stride),
        TEST_CASE(new_and_freed_memory_hold_their_patterns),
        TEST_CASE(the_environment_variable_enables_debug_features),
        TEST_CASE(validate_detects_corrupt_state),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
