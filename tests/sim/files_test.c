/* Device files: layouts round-trip, and an invalid file is rejected with its cause. */
#include "sim/helpers.h"
#include "sim_json.h"

#include <stdio.h>

#define PATH "sim-test-device.json"

static const char sample_json[] =
    "{\"name\": \"GPU\", \"type\": \"discrete\", \"apiVersion\": \"1.3.239\",\r\n"
    "\"limits\": {\"bufferImageGranularity\": 1024, \"nonCoherentAtomSize\": 64, "
    "\"maxMemoryAllocationCount\": 4096,"
    "\"minMemoryMapAlignment\": 64, \"minUniformBufferOffsetAlignment\": 64,"
    "\"minStorageBufferOffsetAlignment\": 16, \"minTexelBufferOffsetAlignment\": 16},\r\n"
    "\"heaps\": [{\"size\": 8589934592, \"flags\": 1}],\r\n"
    "\"types\": [{\"heap\": 0, \"flags\": 7, \"optimalImages\": false}]}";

static char error[512];

static bool load_edited(const char *from, const char *to, sim_layout *out)
{
    const char *match = strstr(sample_json, from);
    assert_non_null(match);
    FILE *file = fopen(PATH, "wb");
    assert_non_null(file);
    fprintf(file, "%.*s%s%s", (int)(match - sample_json), sample_json, to, match + strlen(from));
    fclose(file);
    bool loaded = sim_layout_load(PATH, out, error, sizeof error);
    remove(PATH);
    return loaded;
}

static void every_layout_round_trips_through_a_file(void **)
{
    for (size_t i = 0; i < sim_layout_count(); i++) {
        const sim_layout *layout = sim_layout_at(i);
        sim_layout loaded;
        assert_true(sim_layout_save(PATH, layout, error, sizeof error));
        assert_true(sim_layout_load(PATH, &loaded, error, sizeof error));
        assert_string_equal(loaded.id, "sim-test-device");
        size_t after_id = offsetof(sim_layout, name);
        assert_memory_equal((char *)&loaded + after_id, (const char *)layout + after_id,
                            sizeof loaded - after_id);
    }
    remove(PATH);
}

static void a_file_saved_on_windows_loads(void **)
{
    sim_layout layout;
    assert_true(load_edited("{", "\xef\xbb\xbf{", &layout));
    assert_int_equal(layout.api_version, VK_API_VERSION_1_3);
    assert_int_equal(layout.heaps[0].size, 8192 * MIB);
    assert_int_equal(layout.types[0].refuses, SIM_OPTIMAL_IMAGES);
}

static void an_invalid_file_is_rejected_with_its_cause(void **)
{
    const char *const cases[][3] = {
        {"1024", "1000", "limits.bufferImageGranularity is 1000, not a power of two"},
        {"8589934592", "\"8 GiB\"", "heaps[0].size is \"8 GiB\", not a whole number"},
        {"8589934592", "-1", "heaps[0].size is -1"},
        {"4096", "4294967296", "above 4294967295"},
        {"\"heap\": 0", "\"heap\": 1", "types[0].heap is 1, but the last heap is 0"},
        {"optimalImages", "optimalimages", "types[0].optimalimages is not a known field"},
        {"\"optimalImages\": false", "\"refuses\": [\"x\"]", "types[0].refuses is \"x\""},
        {"nonCoherentAtomSize", "atom", "limits.nonCoherentAtomSize is missing"},
        {"\"1.3.239\"", "1.5", "apiVersion is 1.5"},
        {"{", "{\"costs\": 3,", "costs is 3, not an object"},
        {"{", "{\"costs\": {\"mapNsPerMiB\": 0.5},", "costs.mapNsPerMiB is 0.5, not a whole number"},
        {"{", "{\"costs\": {\"mapNs\": 1},", "costs.mapNs is not a known field"},
        {"discrete", "gpu", "type is \"gpu\""},
        {"GPU", "\xe9", "save the file as UTF-8"},
        {"GPU", "\\u001b[32m", "name contains the control character 0x1b"},
        {"false}", "false,}", "line 4"},
        {"{\"size\": 8589934592, \"flags\": 1}", "", "there are 0 heaps"},
    };
    sim_layout layout = {.heap_count = 9};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        assert_false(load_edited(cases[i][0], cases[i][1], &layout));
        if (!strstr(error, cases[i][2]) || !strstr(error, PATH))
            fail_msg("\"%s\" does not contain \"%s\"", error, cases[i][2]);
        assert_int_equal(layout.heap_count, 9);
    }
    assert_false(sim_layout_load(PATH, &layout, error, sizeof error));
    assert_false(sim_layout_save("no-such-directory/" PATH, sim_layout_default(), error, sizeof error));
}

static void costs_are_optional_and_round_trip(void **)
{
    sim_layout layout, loaded;
    assert_true(load_edited("{", "{", &layout));
    assert_false(sim_has_costs(&layout.costs));
    assert_true(load_edited("{", "{\"costs\": {\"freeNsPerMiB\": 9},", &layout));
    assert_memory_equal(&layout.costs, &(sim_costs){.free.ns_per_mib = 9}, sizeof layout.costs);
    layout.costs = (sim_costs){{1, 2}, {3, 4}, {5, 6}, 7};
    assert_true(sim_layout_save(PATH, &layout, error, sizeof error));
    assert_true(sim_layout_load(PATH, &loaded, error, sizeof error));
    assert_memory_equal(&loaded.costs, &layout.costs, sizeof layout.costs);
    remove(PATH);
}

int main()
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_round_trips_through_a_file),
        cmocka_unit_test(a_file_saved_on_windows_loads),
        cmocka_unit_test(an_invalid_file_is_rejected_with_its_cause),
        cmocka_unit_test(costs_are_optional_and_round_trip),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
