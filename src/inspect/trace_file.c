/* Selects and writes the file of a trace. The pool's lock guards it while the pool is in use. */
#include "inspect/trace_file.h"

#include "inspect/text.h"

#include <assert.h>
#include <errno.h>
#include <string.h>

constexpr unsigned TRACE_MAX_SUFFIX = 10000;
static_assert(sizeof ".10000" <= VKPOOL_TRACE_SUFFIX_BYTES);

[[gnu::cold]] static void log_trace_io_error(const vkpool_trace_file *file)
{
    vkpool_log_call_error(&file->call, "cannot record to \"%s\" (%s): %s", file->path, file->path_parameter,
                          strerror(errno));
}

bool vkpool_trace_file_open(vkpool_trace_file *file)
{
    file->cursor = file->line;
    char *suffix = file->path + strlen(file->path);
    for (unsigned number = 2; (file->stream = fopen(file->path, "ab")) != nullptr; number++) {
        /* fseek fails on a pipe, which is accepted. Where long has 32 bits, ftell returns -1 for a large
         * file. */
        if (fseek(file->stream, 0, SEEK_END) || !ftell(file->stream))
            return true;
        fclose(file->stream);
        file->stream = nullptr;
        errno = EEXIST;
        if (number > TRACE_MAX_SUFFIX)
            break;
        *suffix = '.';
        *vkpool_append_decimal(suffix + 1, number) = '\0';
    }
    log_trace_io_error(file);
    return false;
}

void vkpool_trace_file_close(vkpool_trace_file *file)
{
    assert(file->cursor == file->line);
    if (file->stream && fclose(file->stream))
        log_trace_io_error(file);
    file->stream = nullptr;
}

void vkpool_trace_append_text(vkpool_trace_file *file, const char *text)
{
    file->cursor = vkpool_append_text(file->cursor, text);
}

void vkpool_trace_append_letter(vkpool_trace_file *file, char letter)
{
    *file->cursor++ = ' ';
    *file->cursor++ = letter;
}

void vkpool_trace_append_number(vkpool_trace_file *file, const char *prefix, uint64_t number)
{
    assert(*prefix);
    char *cursor = vkpool_append_text(file->cursor, prefix);
    file->cursor =
        cursor[-1] == 'x' ? vkpool_append_hex(cursor, number, 1) : vkpool_append_decimal(cursor, number);
}

void vkpool_trace_append_nonzero(vkpool_trace_file *file, const char *prefix, uint64_t number)
{
    if (number)
        vkpool_trace_append_number(file, prefix, number);
}

void vkpool_trace_append_name(vkpool_trace_file *file, const char *name)
{
    if (!name || !*name)
        return;
    char *cursor = vkpool_append_text(file->cursor, " name=");
    for (size_t i = 0; name[i] && i < VKPOOL_TRACE_MAX_NAME_BYTES; i++) {
        unsigned char byte = (unsigned char)name[i];
        if (byte <= ' ' || byte == '%') {
            *cursor++ = '%';
            cursor = vkpool_append_hex(cursor, byte, 2);
        } else {
            *cursor++ = name[i];
        }
    }
    file->cursor = cursor;
}

void vkpool_trace_end_line(vkpool_trace_file *file, bool flush)
{
    assert(file->cursor < file->line + VKPOOL_TRACE_MAX_LINE_BYTES);
    *file->cursor++ = '\n';
    size_t line_bytes = (size_t)(file->cursor - file->line);
    file->cursor = file->line;
    if (!file->stream)
        return;
    if (fwrite(file->line, 1, line_bytes, file->stream) != line_bytes || (flush && fflush(file->stream))) {
        log_trace_io_error(file);
        fclose(file->stream);
        file->stream = nullptr;
    }
}
