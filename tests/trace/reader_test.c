/* Tests the trace reader on a sample of each format version, on formatting variants and on invalid input. */
#include "trace.h"

#include "vkpool/vkpool.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define V1 "# vkpool-trace 1\n"
#define V2 "# vkpool-trace 2\n"
constexpr size_t MAX_STORED_EVENTS = 32;

typedef struct read_result {
    trace_status status;
    trace_setup setup;
    size_t count;
    uint32_t slot_count;
    trace_event events[MAX_STORED_EVENTS];
    char names[MAX_STORED_EVENTS][32], device_name[32], message[300];
} read_result;

/* Closes `file`. The result is valid until the next call. */
static const read_result *read_file(FILE *file)
{
    static read_result result;
    memset(&result, 0, sizeof result);
    assert_non_null(file);
    assert_int_equal(fseek(file, 0, SEEK_SET), 0);
    trace_reader *reader = trace_open(file, "t");
    assert_non_null(reader);
    result.setup = *trace_get_setup(reader);
    if (result.setup.device.name)
        (void)snprintf(result.device_name, sizeof result.device_name, "%s", result.setup.device.name);
    trace_event event;
    for (; (result.status = trace_next(reader, &event)) == TRACE_EVENT; result.count++) {
        if (event.slot == result.slot_count)
            result.slot_count++;
        assert_true(event.slot < result.slot_count || event.slot == TRACE_NO_SLOT);
        if (result.count >= MAX_STORED_EVENTS)
            continue;
        result.events[result.count] = event;
        (void)snprintf(result.names[result.count], sizeof *result.names, "%s", event.name ? event.name : "");
    }
    assert_int_equal(trace_next(reader, &event), result.status);
    (void)snprintf(result.message, sizeof result.message, "%s", trace_get_error(reader));
    trace_close(reader);
    assert_int_equal(fclose(file), 0);
    return &result;
}

static FILE *create_temporary_file(const char *text, size_t bytes)
{
    FILE *file = tmpfile();
    assert_non_null(file);
    assert_int_equal(fwrite(text, 1, bytes, file), bytes);
    return file;
}

static const read_result *read_text(const char *text)
{
    return read_file(create_temporary_file(text, strlen(text)));
}

static void assert_final_status(const read_result *result, trace_status status, const char *message_start)
{
    if (result->status != status || strncmp(result->message, message_start, strlen(message_start)) != 0)
        fail_msg("expected \"%s\", got status %d and \"%s\"", message_start, result->status, result->message);
}

static void assert_request(const trace_event *event, uint32_t slot, trace_request expected)
{
    assert_int_equal(event->slot, slot);
    assert_memory_equal(&event->request, &expected, sizeof expected);
}

static void version_1_sample_is_parsed([[maybe_unused]] void **state)
{
    const read_result *result = read_file(fopen(SAMPLES "/version-1.trace", "rb"));
    assert_int_equal(result->status, TRACE_END);
    assert_int_equal(result->count, 8);
    assert_int_equal(result->setup.type_count, 0);
    assert_request(&result->events[0], 0, (trace_request){65536, 64, VKPOOL_KIND_LINEAR, VKPOOL_ACCESS_GPU});
    assert_request(&result->events[1], 1,
                   (trace_request){4194304, 16, VKPOOL_KIND_OPTIMAL, VKPOOL_ACCESS_GPU});
    assert_request(&result->events[3], 2,
                   (trace_request){1000, 16, VKPOOL_KIND_LINEAR, VKPOOL_ACCESS_UPLOAD});
    assert_request(&result->events[5], 0,
                   (trace_request){256, 64, VKPOOL_KIND_LINEAR, VKPOOL_ACCESS_READBACK});
    assert_int_equal(result->events[6].frame.number, 2);
    assert_int_equal(result->events[6].frame.completed, 1);
    assert_int_equal(result->events[7].op, TRACE_FREE);
    assert_int_equal(result->events[7].slot, 2);
}

static void version_2_setup_is_parsed([[maybe_unused]] void **state)
{
    const read_result *result = read_file(fopen(SAMPLES "/version-2.trace", "rb"));
    const trace_device *device = &result->setup.device;
    assert_string_equal(result->device_name, "Example GPU");
    assert_int_equal(device->device_type, VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU);
    const uint64_t limits[] = {device->granularity,          device->atom_bytes,
                               device->max_allocation_count, device->max_allocation_bytes,
                               device->max_buffer_bytes,     device->uniform_alignment,
                               device->storage_alignment,    device->texel_alignment};
    const uint64_t expected[] = {1024, 64, 4096, 2147483648u, 1073741824, 256, 16, 32};
    assert_memory_equal(limits, expected, sizeof expected);

    const trace_heap heaps[] = {{8589934592, 1, 4294967296}, {17179869184, 0, 0}};
    const trace_type types[] = {{0, 1}, {1, 6}};
    const trace_pool pool = {{VKPOOL_FIT_FIRST, VKPOOL_MERGE_ON_DEMAND, 50, 256},

                             .enabled = VKPOOL_ENABLED_BUDGET,
                             .min_block_bytes = 1048576,
                             .max_block_bytes = 67108864};
    assert_int_equal(result->setup.heap_count, 2);
    assert_int_equal(result->setup.type_count, 2);
    assert_memory_equal(result->setup.heaps, heaps, sizeof heaps);
    assert_memory_equal(result->setup.types, types, sizeof types);
    assert_memory_equal(&result->setup.pool, &pool, sizeof pool);
}

static void version_2_events_are_parsed([[maybe_unused]] void **state)
{
    static const trace_op ops[] = {
        TRACE_BUDGET,       TRACE_FRAME,       TRACE_ALLOC,      TRACE_ALLOC,          TRACE_SLICE,
        TRACE_ARENA_CREATE, TRACE_ALLOC,       TRACE_ALLOC,      TRACE_DRIVER_FAILURE, TRACE_ALLOC,
        TRACE_RENAME,       TRACE_MOVE,        TRACE_FREE_LATER, TRACE_FREE,           TRACE_FRAME,
        TRACE_ENDED,        TRACE_ARENA_RESET, TRACE_TRIM,       TRACE_ARENA_DESTROY,  TRACE_FREE,
        TRACE_TRIM};
    const read_result *result = read_file(fopen(SAMPLES "/version-2.trace", "rb"));
    const trace_event *events = result->events;
    assert_int_equal(result->status, TRACE_END);
    assert_int_equal(result->count, sizeof ops / sizeof *ops);
    for (size_t i = 0; i < result->count; i++)
        assert_int_equal(events[i].op, ops[i]);

    assert_int_equal(events[0].driver.bytes, 8000000000);
    assert_int_equal(events[0].driver.other_usage_bytes, 1048576);
    assert_string_equal(result->names[2], "brick wall%50");
    assert_request(&events[3], 1,
                   (trace_request){1048576, 1024, VKPOOL_KIND_UNKNOWN, VKPOOL_ACCESS_TRANSIENT,
                                   .dedication = TRACE_PREFERS_DEDICATED, .required_flags = 1,
                                   .preferred_flags = 2, .memory_type_bits = 3});
    assert_request(&events[4], 2,
                   (trace_request){120, .access = VKPOOL_ACCESS_DYNAMIC, .type_bits = 3, .stride = 12,
                                   .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT});
    assert_int_equal(events[5].arena_desc.max_bytes, 4194304);
    assert_int_equal(events[6].arena, events[5].arena);
    assert_request(&events[9], TRACE_NO_SLOT,
                   (trace_request){1073741824, 256, VKPOOL_KIND_LINEAR, VKPOOL_ACCESS_GPU_MAPPABLE,
                                   .type_bits = 1, .failed = 1});
    assert_int_equal(events[15].slot, events[6].slot);
    assert_int_equal(events[20].arena, TRACE_NO_SLOT);
}

static void line_endings_whitespace_case_and_bom_are_accepted([[maybe_unused]] void **state)
{
    static const char *const texts[] = {
        "# vkpool-trace 1\r\na 7 100 16 o u\r\nn\r\nf 7\r\n",
        "# vkpool-trace 1\ra 7 100 16 o u\rn\rf 7\r",
        "\xEF\xBB\xBF" V1 "a 7 100 16 o u\nn\nf 7\n",
        "#\tvkpool-trace\t1 \n\ta\t7  100\t16 o u \nn\t\n f 7 # gone\n",
        "\n" V1 "\n \na 7 100 16 o u\n\nn\nf 7\n\n\n",
        "# VKPOOL-TRACE 1\nA 7 100 16 O U\nN\nF 7\n",
        V1 "a 7 100 16 o u\nn\nf 7",
        V2 "A 7 0X64 16 o u TYPES=0\nn 1 0\nf 7\nEND",
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        const read_result *result = read_text(texts[i]);
        assert_final_status(result, TRACE_END, "");
        assert_int_equal(result->count, 3);
        assert_request(&result->events[0], 0,
                       (trace_request){100, 16, VKPOOL_KIND_OPTIMAL, VKPOOL_ACCESS_UPLOAD});
        assert_int_equal(result->events[2].id, 7);
    }
}

static void parse_errors_name_the_file_and_line([[maybe_unused]] void **state)
{
    static const char *const cases[][2] = {
        {"", "t:1: the file is empty"},
        {"a 1 1 1 b g\n", "t:1: not a trace"},
        {"# vkpool-trace 3\n", "t:1: format version 3 is newer"},
        {V1 "f 5\n", "t:2: unknown ID 5: it is not live"},
        {V1 "a 5 1 1 b g\r\nf 5\r\nf 5\r\n", "t:4: unknown ID 5: it was already freed"},
        {V1 "a 5 1 1 b g\na 5 1 1 b g\n", "t:3: repeated ID 5"},
        {V1 "a 4 1 1 b g\na 6 1 1 b g\na 5 1 1 b g\nf 6\na 6 1 1 b g\n", "t:6: repeated ID 6"},
        {V1 "a 1 1,024 1 b g\n", "t:2: SIZE \"1,024\" is not a decimal or hexadecimal integer"},
        {V1 "a 1 -1 1 b g\n", "t:2: SIZE \"-1\" is not a decimal or hexadecimal integer"},
        {V1 "a 1 18446744073709551616 1 b g\n", "t:2: SIZE \"18446744073709551616\" does not fit"},
        {V1 "a 1 0 1 b g\n", "t:2: SIZE \"0\" must be at least 1"},
        {V1 "a 1 8 12 b g\n", "t:2: ALIGNMENT \"12\" is not a power of two"},
        {V1 "a 1 8 4 \x1b g\n", "t:2: KIND \"?\" is not one of: u b o l"},
        {V1 "a 1 8 4 b\n", "t:2: ACCESS is missing"},
        {V1 "n 1\n", "t:2: the token \"1\" is unexpected"},
        {V1 "trim\n", "t:2: the keyword \"trim\" is unknown"},
        {V2 "a 1 8 4 b g colour=1\n", "t:2: the key \"colour\" is not valid"},
        {V2 "a 1 8 4 b g types=1 types=2\n", "t:2: the key \"types\" is given twice"},
        {V2 "a 1 8 4 b g types=\n", "t:2: the key \"types\" has no value"},
        {V2 "a 1 8 4 b g types=0x100000000\n", "t:2: types \"0x100000000\" exceeds 4294967295"},
        {V2 "a 1 8 4 b g name=50%\n", "t:2: in a name, \"%\" does not start with an escape"},
        {V2 "a 1 8 4 b g arena=3\n", "t:2: unknown arena 3"},
        {V2 "arena 3 g\na 1 8 4 b g arena=3\nreset 3\nf 1\n", "t:5: unknown ID 1: it was already freed"},
        {V2 "a 1 8 4 b g\nl 1\n", "t:3: a deferred free comes before the first frame"},
        {V2 "n 2 2\n", "t:2: COMPLETED (2) must be less than FRAME (2)"},
        {V2 "n 5 3\nn 6 2\n", "t:3: FRAME and COMPLETED must not decrease from 5 and 3"},
        {V2 "type 0 1\n", "t:2: heap 0 has no preceding heap line"},
        {V2 "budget 0 1 0\n", "t:2: heap 0 has no heap line"},
        {V2 "pool\npool\n", "t:3: duplicate device or pool line"},
        {V2 "trim\nheap 1 0\n", "t:3: device, heap, type and pool lines must come before"},
        {V2 "end\ntrim", "t:3: a line follows \"end\""},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_final_status(read_text(cases[i][0]), TRACE_ERROR, cases[i][1]);
    assert_final_status(read_file(create_temporary_file("\xFF\xFE#\0 \0", 6)), TRACE_ERROR,
                        "t:1: the file contains NUL bytes");
}

static void a_truncated_trace_yields_its_complete_lines([[maybe_unused]] void **state)
{
    static const char text[] = V2 "a 1 8 4 b g name=x\na 12 8 4 b g\nf 12\nend";
    size_t complete_line_count = 0;
    for (size_t bytes = strlen(V2); bytes < strlen(text); bytes++) {
        const read_result *result = read_file(create_temporary_file(text, bytes));
        assert_int_equal(result->status, TRACE_CUT);
        assert_int_equal(result->count, complete_line_count);
        complete_line_count += text[bytes] == '\n';
    }
    assert_final_status(read_text(V1 "n\na 1 8"), TRACE_CUT,
                        "t:3: the trace is truncated: ALIGNMENT is missing");
    static const char zeros[64] = V1 "n\nf 1";
    assert_final_status(read_file(create_temporary_file(zeros, sizeof zeros)), TRACE_CUT,
                        "t:3: the trace is truncated");
}

static const read_result *read_repeated(const char *start, const char *repeated, size_t count,
                                        const char *end)
{
    FILE *file = create_temporary_file(start, strlen(start));
    for (size_t i = 0; i < count; i++)
        assert_true(fputs(repeated, file) >= 0);
    assert_true(fputs(end, file) >= 0);
    return read_file(file);
}

static void input_that_exceeds_a_limit_is_rejected([[maybe_unused]] void **state)
{
    assert_final_status(read_repeated(V1, "#", TRACE_MAX_LINE_BYTES, "\n"), TRACE_END, "");
    assert_final_status(read_repeated(V1, "#", TRACE_MAX_LINE_BYTES + 1, "\n"), TRACE_ERROR,
                        "t:2: the line is longer");
    assert_final_status(read_repeated(V1, "#", 200000, ""), TRACE_ERROR, "t:2: the line is longer");
    assert_final_status(read_repeated(V2 "device name=", "%20", TRACE_MAX_NAME_BYTES, "\nend\n"), TRACE_END,
                        "");
    assert_final_status(read_repeated(V2 "device name=", "x", TRACE_MAX_NAME_BYTES + 1, "\n"), TRACE_ERROR,
                        "t:2: name");
    assert_final_status(read_repeated(V2, "heap 1 0\n", 17, ""), TRACE_ERROR,
                        "t:18: more than the limit of 16");
    assert_final_status(read_repeated(V2 "heap 1 0\n", "type 0 0\n", 33, ""), TRACE_ERROR,
                        "t:35: more than the limit");

    FILE *file = create_temporary_file(V2, strlen(V2));
    for (unsigned arena = 1; arena <= TRACE_MAX_ARENAS + 1; arena++)
        assert_true(fprintf(file, "arena %u g\n", arena) > 0);
    assert_final_status(read_file(file), TRACE_ERROR, "t:65538: more than the limit of 65536 live arenas");
}

static void slot_count_equals_the_peak_live_count_for_sparse_ids([[maybe_unused]] void **state)
{
    const unsigned long long live = 1000, total = 100000, step = 0x123456789ABCDEF1;
    FILE *file = create_temporary_file(V1, strlen(V1));
    for (unsigned long long i = 0; i < total; i++) {
        if (i >= live)
            assert_true(fprintf(file, "f %llu\r\n", (i - live) * step) > 0);
        assert_true(fprintf(file, "a %llu 1 1 b g\r\n", i * step) > 0);
    }
    assert_true(fprintf(file, "a %llu 1 1 b g\r\n", (total - 1) * step) > 0);
    const read_result *result = read_file(file);
    assert_final_status(result, TRACE_ERROR, "t:199002: repeated ID");
    assert_int_equal(result->count, 2 * total - live);
    assert_int_equal(result->slot_count, live);
}

int main()
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_sample_is_parsed),
        cmocka_unit_test(version_2_setup_is_parsed),
        cmocka_unit_test(version_2_events_are_parsed),
        cmocka_unit_test(line_endings_whitespace_case_and_bom_are_accepted),
        cmocka_unit_test(parse_errors_name_the_file_and_line),
        cmocka_unit_test(a_truncated_trace_yields_its_complete_lines),
        cmocka_unit_test(input_that_exceeds_a_limit_is_rejected),
        cmocka_unit_test(slot_count_equals_the_peak_live_count_for_sparse_ids),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
