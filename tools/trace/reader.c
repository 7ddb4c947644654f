/* Splits a trace into lines, and validates each line against the preceding ones. */
#include "ids.h"
#include "syntax.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t BUFFER_BYTES = 65536;

/* NOLINTNEXTLINE(bugprone-tagged-union-member-count): `status` is not the tag of `record` */
struct trace_reader {
    FILE *file;
    const char *file_name;
    trace_status status; /* TRACE_EVENT until the trace stops */
    trace_setup setup;
    trace_ids allocations, arenas;
    uint64_t frame, completed_frame;

    trace_record record;
    bool has_pending_event; /* `record` is an event that trace_next has not returned yet */
    bool past_setup, has_device, has_pool, saw_end;

    uint64_t line, buffer_offset;
    size_t start, filled; /* the unread part of `buffer` */
    bool file_ended;
    bool unterminated; /* the current line is the last and has no line terminator */
    char buffer[BUFFER_BYTES + 1];
    char device_name[TRACE_MAX_NAME_BYTES + 1];
    char message[TRACE_MAX_LINE_BYTES + TRACE_CAUSE_BYTES];
};

static bool stop_reading(trace_reader *reader, trace_status status, const char *cause)
{
    reader->status = status;
    (void)snprintf(reader->message, sizeof reader->message, "%s:%" PRIu64 ": %s%s", reader->file_name,
                   reader->line ? reader->line : 1, status == TRACE_CUT ? "the trace is truncated: " : "",
                   cause);
    return false;
}

/* An error in an unterminated last line is reported as truncation, because a crash produces such lines. */
static bool report_parse_error(trace_reader *reader, const char *format, ...)
{
    char cause[TRACE_CAUSE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-security.VAList): the analyzer does not model C23's va_start */
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    bool is_truncated = reader->unterminated && reader->setup.version && !reader->saw_end;
    return stop_reading(reader, is_truncated ? TRACE_CUT : TRACE_ERROR, cause);
}

static bool refill_buffer(trace_reader *reader)
{
    reader->filled -= reader->start;
    memmove(reader->buffer, reader->buffer + reader->start, reader->filled);
    reader->buffer_offset += reader->start;
    reader->start = 0;
    reader->filled += fread(reader->buffer + reader->filled, 1, BUFFER_BYTES - reader->filled, reader->file);
    reader->file_ended = reader->filled < BUFFER_BYTES;
    return !ferror(reader->file) || stop_reading(reader, TRACE_ERROR, strerror(errno));
}

/* Returns the next line without its terminator, or nullptr at the end of the file or on an error. */
static char *read_line(trace_reader *reader)
{
    if (!reader->file_ended && reader->filled - reader->start < TRACE_MAX_LINE_BYTES + 2 &&
        !refill_buffer(reader))
        return nullptr;
    if (reader->start == reader->filled)
        return nullptr;

    char *line = reader->buffer + reader->start;
    reader->buffer[reader->filled] = 0;
    char *end = line;
    while (*end && *end != '\n' && *end != '\r')
        end++;
    size_t length = (size_t)(end - line);
    reader->line++;
    if (length > TRACE_MAX_LINE_BYTES) {
        report_parse_error(reader, "the line is longer than the limit of %d bytes", TRACE_MAX_LINE_BYTES);
        return nullptr;
    }
    reader->start += length;
    if (*end) {
        reader->start += end[0] == '\r' && end[1] == '\n' ? 2 : 1;
        *end = 0;
    } else if (reader->start == reader->filled) {
        reader->unterminated = true;
    } else {
        /* After a system crash, a file system may fill the unwritten part of a file with zeros. */
        bool is_truncated = reader->setup.version && (!end[1] || !length);
        stop_reading(reader, is_truncated ? TRACE_CUT : TRACE_ERROR,
                     "the file contains NUL bytes; a trace must be UTF-8 text, not UTF-16");
        return nullptr;
    }
    return line;
}

static bool read_first_line(trace_reader *reader)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    char *line = read_line(reader);
    if (line && !strncmp(line, byte_order_mark, sizeof byte_order_mark - 1))
        line += sizeof byte_order_mark - 1;
    while (line && trace_is_blank(line))
        line = read_line(reader);
    if (!line)
        return reader->status == TRACE_EVENT && report_parse_error(reader, "the file is empty");
    char cause[TRACE_CAUSE_BYTES];
    return trace_parse_first_line(line, &reader->setup.version, cause) ||
           report_parse_error(reader, "%s", cause);
}

static bool apply_setup_line(trace_reader *reader, trace_line_kind kind)
{
    trace_setup *setup = &reader->setup;
    const trace_record *record = &reader->record;
    if (reader->past_setup)
        return report_parse_error(reader,
                                  "device, heap, type and pool lines must come before the first event");
    if ((kind == TRACE_LINE_DEVICE && reader->has_device) || (kind == TRACE_LINE_POOL && reader->has_pool))
        return report_parse_error(reader, "duplicate device or pool line");

    if (kind == TRACE_LINE_DEVICE) {
        reader->has_device = true;
        setup->device = record->device;
        if (record->device.name)
            setup->device.name =
                memcpy(reader->device_name, record->device.name, strlen(record->device.name) + 1);
    } else if (kind == TRACE_LINE_POOL) {
        reader->has_pool = true;
        setup->pool = record->pool;
    } else if (kind == TRACE_LINE_HEAP) {
        if (setup->heap_count == TRACE_MAX_HEAPS)
            return report_parse_error(reader, "more than the limit of %d heaps", TRACE_MAX_HEAPS);
        setup->heaps[setup->heap_count++] = record->heap;
    } else {
        if (setup->type_count == TRACE_MAX_TYPES)
            return report_parse_error(reader, "more than the limit of %d memory types", TRACE_MAX_TYPES);
        if (record->type.heap >= setup->heap_count)
            return report_parse_error(reader, "heap %" PRIu64 " has no preceding heap line",
                                      record->type.heap);
        setup->types[setup->type_count++] = record->type;
    }
    return true;
}

static bool find_id(trace_reader *reader, const trace_ids *ids, const char *id_kind, uint64_t id,
                    uint32_t *out)
{
    *out = trace_ids_find(ids, id);
    return *out != TRACE_NO_SLOT ||
           report_parse_error(reader, "unknown %s %" PRIu64 ": %s", id_kind, id,
                              trace_ids_was_used(ids, id) ? "it was already freed" : "it is not live");
}

static bool add_id(trace_reader *reader, trace_ids *ids, const char *id_kind, uint64_t id, uint32_t limit,
                   uint32_t *out)
{
    if (trace_ids_was_used(ids, id) || trace_ids_find(ids, id) != TRACE_NO_SLOT)
        return report_parse_error(reader, "repeated %s %" PRIu64 ": IDs must be unique", id_kind, id);
    if (ids->live_count == limit)
        return report_parse_error(reader, "more than the limit of %" PRIu32 " live %ss", limit, id_kind);
    *out = trace_ids_add(ids, id);
    return *out != TRACE_NO_SLOT || stop_reading(reader, TRACE_ERROR, "out of memory");
}

static bool add_allocation(trace_reader *reader, trace_event *event)
{
    if (event->request.failed)
        return true;
    if (!add_id(reader, &reader->allocations, "ID", event->id, TRACE_MAX_LIVE, &event->slot))
        return false;
    if (event->arena != TRACE_NO_SLOT) {
        trace_id_entry *entries = reader->allocations.entries;
        uint32_t *first = &reader->arenas.entries[event->arena].next;
        entries[event->slot].arena = event->arena;
        entries[event->slot].next = *first;
        if (*first != TRACE_NO_SLOT)
            entries[*first].previous = event->slot;
        *first = event->slot;
    }
    return true;
}

static void remove_allocation(trace_reader *reader, uint32_t slot)
{
    trace_id_entry *entries = reader->allocations.entries;
    const trace_id_entry *entry = &entries[slot];
    if (entry->next != TRACE_NO_SLOT)
        entries[entry->next].previous = entry->previous;
    if (entry->previous != TRACE_NO_SLOT)
        entries[entry->previous].next = entry->next;
    else if (entry->arena != TRACE_NO_SLOT)
        reader->arenas.entries[entry->arena].next = entry->next;
    trace_ids_remove(&reader->allocations, slot);
}

static bool advance_frame(trace_reader *reader, trace_event *event)
{
    if (reader->setup.version == 1) {
        event->frame.number = reader->frame + 1;
        event->frame.completed = reader->frame;
    }
    if (event->frame.completed >= event->frame.number)
        return report_parse_error(reader, "COMPLETED (%" PRIu64 ") must be less than FRAME (%" PRIu64 ")",
                                  event->frame.completed, event->frame.number);
    if (event->frame.number < reader->frame || event->frame.completed < reader->completed_frame)
        return report_parse_error(reader,
                                  "FRAME and COMPLETED must not decrease from %" PRIu64 " and %" PRIu64,
                                  reader->frame, reader->completed_frame);
    reader->frame = event->frame.number;
    reader->completed_frame = event->frame.completed;
    return true;
}

/* Resolves the event's IDs to slots, and validates it against the reader's state. */
static bool resolve_slots(trace_reader *reader, trace_event *event)
{
    event->slot = event->arena = TRACE_NO_SLOT;
    if (event->op == TRACE_ARENA_CREATE)
        return add_id(reader, &reader->arenas, "arena", event->arena_id, TRACE_MAX_ARENAS, &event->arena);
    if (event->arena_id && !find_id(reader, &reader->arenas, "arena", event->arena_id, &event->arena))
        return false;

    switch (event->op) {
    case TRACE_ALLOC:
    case TRACE_SLICE:
        return add_allocation(reader, event);
    case TRACE_FREE:
    case TRACE_FREE_LATER:
        if (event->op == TRACE_FREE_LATER && !reader->frame)
            return report_parse_error(reader, "a deferred free comes before the first frame");
        if (!find_id(reader, &reader->allocations, "ID", event->id, &event->slot))
            return false;
        remove_allocation(reader, event->slot);
        return true;
    case TRACE_RENAME:
    case TRACE_MOVE:
        return find_id(reader, &reader->allocations, "ID", event->id, &event->slot);
    case TRACE_FRAME:
        return advance_frame(reader, event);
    case TRACE_BUDGET:
    case TRACE_DRIVER_FAILURE:
        return event->driver.heap < reader->setup.heap_count ||
               report_parse_error(reader, "heap %" PRIu64 " has no heap line", event->driver.heap);
    default:
        return true;
    }
}

/* Reads the next event into `reader->record`. Returns false if the trace ends or is invalid. */
static bool read_event(trace_reader *reader)
{
    bool has_end_line = reader->setup.version >= 2;
    for (char *line = read_line(reader); line; line = read_line(reader)) {
        char cause[TRACE_CAUSE_BYTES];
        trace_line_kind kind = TRACE_LINE_BLANK;
        if (!trace_parse_line(line, reader->setup.version, &kind, &reader->record, cause))
            return report_parse_error(reader, "%s", cause);
        if (kind == TRACE_LINE_BLANK)
            continue;
        if (reader->saw_end)
            return report_parse_error(reader, "a line follows \"end\"");
        if (kind == TRACE_LINE_END) {
            reader->saw_end = true;
        } else if (has_end_line && reader->unterminated) {
            return report_parse_error(reader, "the last line may be incomplete, and no \"end\" follows");
        } else if (kind == TRACE_LINE_EVENT) {
            reader->past_setup = true;
            reader->has_pending_event = resolve_slots(reader, &reader->record.event);
            return reader->has_pending_event;
        } else if (!apply_setup_line(reader, kind)) {
            return false;
        }
    }
    if (reader->status != TRACE_EVENT)
        return false;
    if (has_end_line && !reader->saw_end)
        return stop_reading(reader, TRACE_CUT, "the \"end\" line is missing");
    reader->status = TRACE_END;
    return false;
}

trace_status trace_next(trace_reader *reader, trace_event *out)
{
    if (reader->status != TRACE_EVENT || (!reader->has_pending_event && !read_event(reader)))
        return reader->status;

    const trace_event *event = &reader->record.event;
    if (event->op == TRACE_ARENA_RESET || event->op == TRACE_ARENA_DESTROY) {
        uint32_t slot = reader->arenas.entries[event->arena].next;
        if (slot != TRACE_NO_SLOT) {
            *out = (trace_event){.op = TRACE_ENDED,
                                 .slot = slot,
                                 .arena = event->arena,
                                 .id = reader->allocations.entries[slot].id,
                                 .arena_id = event->arena_id};
            remove_allocation(reader, slot);
            return TRACE_EVENT;
        }
        if (event->op == TRACE_ARENA_DESTROY)
            trace_ids_remove(&reader->arenas, event->arena);
    }
    *out = *event;
    reader->has_pending_event = false;
    return TRACE_EVENT;
}

trace_reader *trace_open(FILE *file, const char *file_name)
{
    trace_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return nullptr;
    reader->file = file;
    reader->file_name = file_name;
    trace_ids_init(&reader->allocations);
    trace_ids_init(&reader->arenas);
    if (read_first_line(reader))
        read_event(reader);
    return reader;
}

void trace_close(trace_reader *reader)
{
    if (!reader)
        return;
    trace_ids_destroy(&reader->allocations);
    trace_ids_destroy(&reader->arenas);
    free(reader);
}

const trace_setup *trace_get_setup(const trace_reader *reader)
{
    return &reader->setup;
}

const char *trace_get_error(const trace_reader *reader)
{
    return reader->message;
}

uint64_t trace_get_line_number(const trace_reader *reader)
{
    return reader->line;
}

uint64_t trace_get_bytes_read(const trace_reader *reader)
{
    return reader->buffer_offset + reader->start;
}
