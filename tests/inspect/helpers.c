/* Opens the recording fixture, and reads snapshots and traces back. */
#include "inspect/helpers.h"

#include "support/fixture.h"
#include "support/resource_helpers.h"

#include <vkpool/snapshot.h>

#include <stdio.h>

void open_recording_device(sim_desc device, const char *trace_path)
{
    vkpool_settings settings = {.trace_path = trace_path};
    fixture_open_device((fixture_desc){.sim = device, .pool.settings = &settings, .allow_leaks = true});
}

void destroy_additional_pool(vkpool *pool)
{
    assert_int_equal(get_error_count(), 0);
    vkpool_destroy(pool);
    clear_log();
}

vkpool_allocation allocate_named(VkDeviceSize size, const char *name)
{
    vkpool_alloc_desc desc = make_alloc_desc(size, VKPOOL_ACCESS_GPU);
    desc.name = name;
    return allocate_memory_from(desc);
}

static VkBool32 append_text(void *user, const char *text, size_t bytes)
{
    char **accumulated = user;
    size_t length = *accumulated ? strlen(*accumulated) : 0;
    char *grown = realloc(*accumulated, length + bytes + 1);
    assert_non_null(grown);
    memcpy(grown + length, text, bytes);
    grown[length + bytes] = '\0';
    *accumulated = grown;
    return VK_TRUE;
}

char *write_snapshot_text(vkpool *pool)
{
    char *text = nullptr;
    assert_int_equal(vkpool_write_snapshot(pool, append_text, &text), VK_SUCCESS);
    return text;
}

replay *replay_file(const char *path, replay_options options, trace_status expected_status)
{
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    trace_reader *reader = trace_open(file, path);
    char error_message[REPLAY_MESSAGE_BYTES];
    replay *run = replay_create(trace_get_setup(reader), &options, error_message);
    if (!run)
        fail_msg("%s", error_message);
    trace_event event;
    while (trace_next(reader, &event) == TRACE_EVENT)
        if (!replay_apply(run, &event))
            fail_msg("%s:%u: %s", path, (unsigned)trace_get_line_number(reader), replay_get_error(run));
    if (trace_next(reader, &event) != expected_status)
        fail_msg("the trace ended with an unexpected status: %s", trace_get_error(reader));
    trace_close(reader);
    fclose(file);
    return run;
}
