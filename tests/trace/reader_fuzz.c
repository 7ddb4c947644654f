/* libFuzzer entry point for the trace reader. For any input, an allocation receives a free slot and every
 * other event a live one. */
#define _POSIX_C_SOURCE 200809L /* NOLINT: for fmemopen */

#include "trace.h"

#include <stdlib.h>
#include <string.h>

static void abort_unless(bool condition)
{
    if (!condition)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    if (!bytes)
        return 0;
    FILE *file = fmemopen((void *)data, bytes, "rb");
    abort_unless(file);
    trace_reader *reader = trace_open(file, "fuzz");
    bool *live = calloc(bytes, sizeof *live);
    abort_unless(reader && live);

    trace_event event;
    trace_status status = TRACE_EVENT;
    while ((status = trace_next(reader, &event)) == TRACE_EVENT) {
        abort_unless(!event.name || strlen(event.name) <= TRACE_MAX_NAME_BYTES);
        if (event.slot == TRACE_NO_SLOT)
            continue;
        abort_unless(live[event.slot] != (event.op == TRACE_ALLOC || event.op == TRACE_SLICE));
        live[event.slot] = event.op != TRACE_FREE && event.op != TRACE_FREE_LATER && event.op != TRACE_ENDED;
    }
    abort_unless((status == TRACE_END) == !*trace_get_error(reader));

    free(live);
    trace_close(reader);
    abort_unless(fclose(file) == 0);
    return 0;
}
