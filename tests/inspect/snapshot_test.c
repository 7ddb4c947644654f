/* Snapshots: contents, escaping of names, and failures. */
#include "inspect/random_program.h"
#include "inspect/snapshot_check.h"
#include "support/fixture.h"

#include <vkpool/snapshot.h>

#define REPLACEMENT "\xEF\xBF\xBD"

static int open_with_heap_cap(void **)
{
    open_recording_device((sim_desc){}, nullptr);
    fixture.settings.heap_cap_bytes[0] = 16 * MIB;
    fixture_create_pool();
    return 0;
}

static json_t *get_first_block_spans(json_t *root)
{
    return json_object_get(json_array_get(json_object_get(root, "blocks"), 0), "spans");
}

static void a_snapshot_of_an_empty_pool_describes_its_device(void **)
{
    json_t *root = parse_and_check_snapshot(fixture.pool);
    assert_int_equal(get_json_integer(root, "version"), VKPOOL_SNAPSHOT_VERSION);
    assert_string_equal(json_string_value(json_object_get(root, "device")), sim_layout_default()->name);
    assert_int_equal(json_array_size(json_object_get(root, "types")), 4);
    assert_int_equal(get_json_integer(json_array_get(json_object_get(root, "heaps"), 1), "size"),
                     16384 * MIB);
    assert_null(json_object_get(root, "shortage"));
    json_decref(root);
}

static void a_block_lists_its_allocations_holes_and_pending_frees(void **)
{
    vkpool_begin_frame(fixture.pool, 7, 0);
    vkpool_allocation freed = allocate_named(MIB / 2, nullptr);
    allocate_named(1000, "mesh");
    vkpool_allocation pending = allocate_named(256, nullptr);
    vkpool_free(fixture.pool, &freed);
    vkpool_free_later(fixture.pool, &pending);
    json_t *root = parse_and_check_snapshot(fixture.pool);
    char *spans = json_dumps(get_first_block_spans(root), JSON_COMPACT);
    assert_string_equal(spans, "[[0,524288,\"h\"],[524288,1024,\"b\",\"mesh\"],[525312,256,\"p\"],"
                               "[525568,1571584,\"h\"]]");
    assert_int_equal(get_json_integer(root, "frame"), 7);
    assert_float_equal(json_real_value(json_object_get(json_object_get(root, "stats"), "fragmentation")),
                       0.25, 1e-6);
    free(spans);
    json_decref(root);
}

static void a_snapshot_of_a_busy_pool_has_consistent_totals_its_arena_and_its_shortage(void **)
{
    assert_true(run_random_program(&(random_program){.pool = fixture.pool}, 3000));
    vkpool_alloc_desc oversized = {.requirements = {17 * MIB, 1, 1}};
    assert_int_equal(vkpool_alloc(fixture.pool, &oversized, &(vkpool_allocation){}),
                     VK_ERROR_OUT_OF_DEVICE_MEMORY);
    json_t *root = parse_and_check_snapshot(fixture.pool);
    assert_true(get_json_integer(json_object_get(root, "stats"), "spilled_bytes") > 0);
    json_t *arena = json_array_get(json_object_get(root, "arenas"), 0);
    assert_string_equal(json_string_value(json_object_get(arena, "name")), "level one");
    json_t *shortage = json_object_get(root, "shortage");
    assert_string_equal(json_string_value(json_object_get(shortage, "cause")), "cap");
    assert_int_equal(get_json_integer(shortage, "request_bytes"), 17 * MIB);
    json_decref(root);
}

static void assert_name_reads_as(const char *name, const char *expected)
{
    vkpool_allocation allocation = allocate_named(256, name);
    json_t *root = parse_and_check_snapshot(fixture.pool);
    assert_string_equal(json_string_value(json_array_get(json_array_get(get_first_block_spans(root), 0), 3)),
                        expected ? expected : name);
    json_decref(root);
    vkpool_free(fixture.pool, &allocation);
}

static void valid_utf8_is_preserved_and_other_bytes_are_replaced(void **)
{
    assert_name_reads_as("\"\\\x01\n\x1F</script>\x7F", nullptr);
    assert_name_reads_as("\xC2\x80 \xE0\xA0\x80 \xED\x9F\xBF \xF0\x90\x80\x80 \xF4\x8F\xBF\xBF", nullptr);
    assert_name_reads_as("\xC0\xAF", REPLACEMENT REPLACEMENT);                 /* overlong */
    assert_name_reads_as("\xE0\x9F\xBF", REPLACEMENT REPLACEMENT REPLACEMENT); /* overlong */
    assert_name_reads_as("\xED\xA0\x80", REPLACEMENT REPLACEMENT REPLACEMENT); /* a surrogate */
    assert_name_reads_as("\xF4\x90\x80\x80",
                         REPLACEMENT REPLACEMENT REPLACEMENT REPLACEMENT); /* above U+10FFFF */
    assert_name_reads_as("caf\xE9\" \xE2\x82", "caf" REPLACEMENT "\" " REPLACEMENT REPLACEMENT);
    static char long_name[200000];
    memset(long_name, '"', sizeof long_name - 1);
    assert_name_reads_as(long_name, nullptr);
}

static void any_name_bytes_produce_valid_json(void **)
{
    for (unsigned lead = 1; lead < 256; lead++)
        for (unsigned next = 0; next < 256; next += 15)
            allocate_named(256, (const char[]){(char)lead, (char)next, (char)0x80, (char)0x80, 0});
    json_decref(parse_and_check_snapshot(fixture.pool));
}

static VkBool32 trim_and_stop_writing(void *calls, const char *text, size_t bytes)
{
    ++*(unsigned *)calls;
    return vkpool_trim(fixture.pool) != VK_SUCCESS;
}

static void allocate_many_named(void)
{
    for (unsigned i = 0; i < 5000; i++)
        allocate_named(256, "a name of some length");
}

static void the_callback_may_call_the_pool_and_may_stop_the_writing(void **)
{
    allocate_many_named();
    unsigned calls = 0;
    assert_int_equal(vkpool_write_snapshot(fixture.pool, trim_and_stop_writing, &calls), VK_INCOMPLETE);
    assert_int_equal(calls, 1);
    assert_invalid_usage(vkpool_write_snapshot(fixture.pool, nullptr, nullptr), "write is NULL");
}

static void without_host_memory_nothing_is_written_or_kept(void **)
{

    open_recording_device((sim_desc){}, nullptr);
    fixture_create_pool();
    allocate_many_named();
    uint64_t live_bytes = sim_host_get_counters(fixture.host).live_bytes;
    unsigned calls = 0;
    uint64_t nth = 0;
    while (!calls) {
        inject_fault(HOST_ALLOCATION, ++nth, false);
        VkResult result = vkpool_write_snapshot(fixture.pool, trim_and_stop_writing, &calls);
        assert_int_equal(result, calls ? VK_INCOMPLETE : VK_ERROR_OUT_OF_HOST_MEMORY);
        assert_int_equal(sim_host_get_counters(fixture.host).live_bytes, live_bytes);
    }
    assert_true(nth > 3);
    fixture_close();
}

#define SNAPSHOT_TEST_CASE(name) cmocka_unit_test_setup_teardown(name, open_with_heap_cap, fixture_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SNAPSHOT_TEST_CASE(a_snapshot_of_an_empty_pool_describes_its_device),
        SNAPSHOT_TEST_CASE(a_block_lists_its_allocations_holes_and_pending_frees),
        SNAPSHOT_TEST_CASE(a_snapshot_of_a_busy_pool_has_consistent_totals_its_arena_and_its_shortage),
        SNAPSHOT_TEST_CASE(valid_utf8_is_preserved_and_other_bytes_are_replaced),
        SNAPSHOT_TEST_CASE(any_name_bytes_produce_valid_json),
        SNAPSHOT_TEST_CASE(the_callback_may_call_the_pool_and_may_stop_the_writing),
        TEST_CASE(without_host_memory_nothing_is_written_or_kept),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
