/* Stateless parsing of a single trace line. */
#ifndef VKPOOL_TRACE_SYNTAX_H
#define VKPOOL_TRACE_SYNTAX_H

#include "trace.h"

constexpr size_t TRACE_CAUSE_BYTES = 200;

typedef enum trace_line_kind {
    TRACE_LINE_BLANK, /* or a comment */
    TRACE_LINE_EVENT,
    TRACE_LINE_DEVICE,
    TRACE_LINE_HEAP,
    TRACE_LINE_TYPE,
    TRACE_LINE_POOL,
    TRACE_LINE_END
} trace_line_kind;

typedef union trace_record {
    trace_event event; /* `slot` and `arena` are not set */
    trace_device device;
    trace_heap heap;
    trace_type type;
    trace_pool pool;
} trace_record;

/* Both parsers take a line without its terminator. On failure they write a message to `cause`, which has
 * TRACE_CAUSE_BYTES bytes. */

bool trace_parse_first_line(char *line, uint32_t *version, char *cause);

/* Names are unescaped in place, so `*out` points into `line`. */
bool trace_parse_line(char *line, uint32_t version, trace_line_kind *kind, trace_record *out, char *cause);

bool trace_is_blank(const char *line);

#endif
