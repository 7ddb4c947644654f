/* The output file of a trace, and the formatting of its lines. The caller serializes access. Every program
 * links this code, so it is written for size. */
#ifndef VKPOOL_INSPECT_TRACE_FILE_H
#define VKPOOL_INSPECT_TRACE_FILE_H

#include "base/log.h"

#include <stdio.h>

/* The format's limit on a name; a longer name is truncated. */
constexpr size_t VKPOOL_TRACE_MAX_NAME_BYTES = 1024;

/* Holds a name whose every byte is escaped, and all other fields of a line. */
constexpr size_t VKPOOL_TRACE_MAX_LINE_BYTES = 4096;
static_assert(VKPOOL_TRACE_MAX_LINE_BYTES >= 3 * VKPOOL_TRACE_MAX_NAME_BYTES + 1024);

/* The bytes that a path needs after its own, for a numeric suffix and the terminator. */
constexpr size_t VKPOOL_TRACE_SUFFIX_BYTES = 8;

/* Set `call`, path_parameter and `path` before opening it. */
typedef struct vkpool_trace_file {
    vkpool_call call;           /* reports I/O errors */
    const char *path_parameter; /* the setting or environment variable that gave `path` */
    char *path;
    FILE *stream; /* nullptr after an I/O error */
    char *cursor; /* the end of the current line */
    char line[VKPOOL_TRACE_MAX_LINE_BYTES];
} vkpool_trace_file;

/* Opens the first of PATH, PATH.2, PATH.3 and so on that is missing or empty, and appends its suffix to
 * file->path. Logs an error, and returns false, on failure. */
[[gnu::cold]] bool vkpool_trace_file_open(vkpool_trace_file *file);
[[gnu::cold]] void vkpool_trace_file_close(vkpool_trace_file *file);

/* These append to the current line. */
void vkpool_trace_append_text(vkpool_trace_file *file, const char *text);
/* Appends a space and `letter`. */
void vkpool_trace_append_letter(vkpool_trace_file *file, char letter);
/* Appends `prefix` and `number`, which is hexadecimal if `prefix` ends in "0x". */
void vkpool_trace_append_number(vkpool_trace_file *file, const char *prefix, uint64_t number);
/* The same, but appends nothing if `number` is 0. */
void vkpool_trace_append_nonzero(vkpool_trace_file *file, const char *prefix, uint64_t number);
/* Appends " name=" and the percent-encoded name, unless `name` is null or empty. */
void vkpool_trace_append_name(vkpool_trace_file *file, const char *name);

/* Writes the current line. On an I/O error it logs that and closes the stream, so later lines are discarded.
 */
void vkpool_trace_end_line(vkpool_trace_file *file, bool flush);

#endif
