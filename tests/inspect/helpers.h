/* A fixture that records a trace, and functions that read traces and snapshots back. */
#ifndef TESTS_INSPECT_HELPERS_H
#define TESTS_INSPECT_HELPERS_H

#include "replay.h"
#include "support/fixture.h"

/* Calls fixture_open_device with leaks allowed, because these tests inspect live allocations. `trace_path`
 * may be null. Adjust fixture.pool_desc and fixture.settings, then call fixture_create_pool. */
void open_recording_device(sim_desc device, const char *trace_path);

/* Destroys an additional pool that was created from fixture.pool_desc, and discards its leak report. */
void destroy_additional_pool(vkpool *pool);

/* A requirements-only allocation in the fixture's pool. `name` may be null. */
vkpool_allocation allocate_named(VkDeviceSize size, const char *name);

/* Returns the text of a snapshot. The caller frees it with free(). */
[[nodiscard]] char *write_snapshot_text(vkpool *pool);

/* Replays the trace at `path`. Every event must be valid, and the reader must end with `expected_status`. */
[[nodiscard]] replay *replay_file(const char *path, replay_options options, trace_status expected_status);

#endif
