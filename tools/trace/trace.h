/* A streaming reader that parses the trace format of docs/file-formats.md into validated events. Its memory
 * usage is proportional to the number of live allocations. A reader is not thread-safe. */
#ifndef VKPOOL_TRACE_H
#define VKPOOL_TRACE_H

#include <stdint.h>
#include <stdio.h>

constexpr int TRACE_VERSION = 2;
constexpr int TRACE_MAX_LINE_BYTES = 4096;
constexpr int TRACE_MAX_NAME_BYTES = 1024;
constexpr uint32_t TRACE_MAX_LIVE = 4194304u;
constexpr uint32_t TRACE_MAX_ARENAS = 65536u;
constexpr int TRACE_MAX_HEAPS = 16;
constexpr int TRACE_MAX_TYPES = 32;
constexpr uint32_t TRACE_NO_SLOT = UINT32_MAX;

/* The parser stores every number as uint64_t, after checking it against the range of the corresponding Vulkan
 * or vkpool field. Enumerations have vkpool's values. An omitted field is 0. */

typedef struct trace_heap {
    uint64_t size, flags, cap_bytes;
} trace_heap;

typedef struct trace_type {
    uint64_t heap, flags;
} trace_type;

/* The settings common to pools and arenas. */
typedef struct trace_policy {
    uint64_t fit, merge, merge_threshold, min_alignment;
} trace_policy;

typedef struct trace_device {
    const char *name; /* nullptr if unnamed */
    uint64_t device_type;
    uint64_t granularity, atom_bytes, max_allocation_count, max_allocation_bytes;
    uint64_t max_buffer_bytes, uniform_alignment, storage_alignment, texel_alignment;
} trace_device;

typedef struct trace_pool {
    trace_policy policy;
    uint64_t enabled, debug, min_block_bytes, max_block_bytes, max_idle_bytes;
} trace_pool;

/* The lines before the first event. type_count is 0 if the trace does not describe a device. */
typedef struct trace_setup {
    uint32_t version, heap_count, type_count;
    trace_device device;
    trace_heap heaps[TRACE_MAX_HEAPS];
    trace_type types[TRACE_MAX_TYPES];
    trace_pool pool;
} trace_setup;

typedef enum trace_op {
    TRACE_ALLOC,         /* slot, arena, name, request */
    TRACE_SLICE,         /* slot, name, request */
    TRACE_FREE,          /* slot */
    TRACE_FREE_LATER,    /* slot */
    TRACE_ENDED,         /* slot: freed by its arena's reset or destruction, which follows */
    TRACE_RENAME,        /* slot, name */
    TRACE_FRAME,         /* frame */
    TRACE_TRIM,          /* arena, or TRACE_NO_SLOT for the pool */
    TRACE_ARENA_CREATE,  /* arena, name, arena_desc */
    TRACE_ARENA_RESET,   /* arena */
    TRACE_ARENA_DESTROY, /* arena */
    TRACE_MOVE,          /* slot */
    TRACE_MAINTENANCE,   /* no fields */
    TRACE_BUDGET,        /* driver: the budget that it reports from now on */
    TRACE_DRIVER_FAILURE /* driver.heap, driver.count: block allocations that fail in the next call */
} trace_op;

typedef enum trace_dedication {
    TRACE_SHARED,
    TRACE_PREFERS_DEDICATED,
    TRACE_REQUIRES_DEDICATED
} trace_dedication;

typedef struct trace_request {
    uint64_t size, alignment, kind, access;
    uint64_t type_bits;     /* of the requirements; 0 is all */
    uint64_t dedication;    /* trace_dedication */
    uint64_t stride, usage; /* of a slice */
    /* From vkpool_alloc_options. */
    uint64_t flags, required_flags, preferred_flags, memory_type_bits;
    uint64_t priority_class; /* 1 + the priority in quarters, or 0 if it has none */
    uint64_t failed;         /* the recorded call failed, so the event has no slot */
    uint64_t block, offset;  /* the recorded placement; `block` is a serial, or 0 if not recorded */
} trace_request;

typedef struct trace_arena_desc {
    trace_policy policy;
    uint64_t flags, access, memory_type_bits, block_bytes, min_bytes, max_bytes;
} trace_arena_desc;

typedef struct trace_event {
    trace_op op;
    /* Dense array indices of the live allocation and the live arena. Indices start at 0 and are reused after
     * a free. A new index exceeds the highest previous one by at most 1. */
    uint32_t slot, arena;  /* TRACE_NO_SLOT if not applicable */
    uint64_t id, arena_id; /* as written in the file */
    const char *name;      /* nullptr, or valid until the next call */
    union {
        trace_request request;
        trace_arena_desc arena_desc;
        struct {
            uint64_t number, completed;
        } frame;
        struct {
            uint64_t heap, bytes, other_usage_bytes, count;
        } driver;
    };
} trace_event;

typedef enum trace_status {
    TRACE_EVENT, /* `*out` holds the next event */
    TRACE_END,
    TRACE_CUT,  /* the file is truncated, but the events so far are valid; see trace_get_error */
    TRACE_ERROR /* see trace_get_error */
} trace_status;

typedef struct trace_reader trace_reader; /* NOLINT(bugprone-tagged-union-member-count): not a tagged union */

/* Reads the setup from `file`, which must be open in binary mode and remains owned by the caller. `file_name`
 * is used in messages. Both must outlive the reader. Returns nullptr if out of memory; trace_next reports all
 * other errors. */
trace_reader *trace_open(FILE *file, const char *file_name);
/* nullptr is ignored. */
void trace_close(trace_reader *reader);

const trace_setup *trace_get_setup(const trace_reader *reader);

/* After a status other than TRACE_EVENT, every later call returns the same status. */
trace_status trace_next(trace_reader *reader, trace_event *out);

/* "FILE:LINE: cause" after TRACE_CUT or TRACE_ERROR. */
const char *trace_get_error(const trace_reader *reader);

/* The line number of the latest event, and the file offset of its end. */
uint64_t trace_get_line_number(const trace_reader *reader);
uint64_t trace_get_bytes_read(const trace_reader *reader);

#endif
