/* Accumulates JSON text in a list of chunks, so that it can be produced under the pool's lock and passed to
 * the application afterwards. Each `prefix` is literal text that precedes the value, such as ",\"size\":". */
#ifndef VKPOOL_INSPECT_JSON_WRITER_H
#define VKPOOL_INSPECT_JSON_WRITER_H

#include "base/host.h"
#include "vkpool/snapshot.h"

/* The most that may be written after one vkpool_json_reserve: literal text and two numbers. */
constexpr size_t VKPOOL_JSON_RESERVED_BYTES = 128;

typedef struct vkpool_json_writer {
    const vkpool_host_allocator *host;
    struct vkpool_json_chunk *first_chunk, *last_chunk;
    char *cursor;       /* the end of the text, in last_chunk */
    bool out_of_memory; /* last_chunk is then overwritten repeatedly, and nothing is output */
} vkpool_json_writer;

/* Returns false if out of host memory; the writer must then not be used. */
[[nodiscard]] bool vkpool_json_init(vkpool_json_writer *writer, const vkpool_host_allocator *host);

/* Passes the text to `write`, and frees it. Returns VK_ERROR_OUT_OF_HOST_MEMORY, without calling `write`, if
 * a chunk could not be allocated, and VK_INCOMPLETE if `write` returns false. */
[[nodiscard]] VkResult vkpool_json_flush_and_destroy(vkpool_json_writer *writer, vkpool_write_fn write,
                                                     void *user);

/* Returns writer->cursor, with VKPOOL_JSON_RESERVED_BYTES writable. Set writer->cursor to the end of the
 * output. */
char *vkpool_json_reserve(vkpool_json_writer *writer);

void vkpool_json_write_literal(vkpool_json_writer *writer, const char *text);
void vkpool_json_write_bool(vkpool_json_writer *writer, const char *prefix, bool value);

/* Clamps `value` to INT64_MAX, because JSON parsers reject larger integers. */
void vkpool_json_write_integer(vkpool_json_writer *writer, const char *prefix, uint64_t value);

/* Writes null for nullptr. Replaces each byte that is not valid UTF-8 with U+FFFD. */
void vkpool_json_write_string(vkpool_json_writer *writer, const char *prefix, const char *value);

#endif
