/* Buffers and escapes JSON text. One thread uses a writer, so it has no lock. */
#include "inspect/json_writer.h"

#include "base/math.h"
#include "inspect/text.h"

#include <assert.h>

/* With its header, a chunk fits in 64 KiB. */
constexpr size_t JSON_CHUNK_BYTES = 65000;

typedef struct vkpool_json_chunk {
    struct vkpool_json_chunk *next;
    size_t used_bytes; /* set once the chunk is complete */
    char text[JSON_CHUNK_BYTES];
} vkpool_json_chunk;

bool vkpool_json_init(vkpool_json_writer *writer, const vkpool_host_allocator *host)
{
    vkpool_json_chunk *chunk = vkpool_host_alloc(host, 1, sizeof *chunk);
    if (!chunk)
        return false;
    chunk->next = nullptr;
    *writer =
        (vkpool_json_writer){.host = host, .first_chunk = chunk, .last_chunk = chunk, .cursor = chunk->text};
    return true;
}

static size_t get_last_chunk_bytes(const vkpool_json_writer *writer)
{
    size_t used_bytes = (size_t)(writer->cursor - writer->last_chunk->text);
    assert(used_bytes <= JSON_CHUNK_BYTES);
    return used_bytes;
}

static void start_json_chunk(vkpool_json_writer *writer)
{
    vkpool_json_chunk *chunk =
        writer->out_of_memory ? nullptr : vkpool_host_alloc(writer->host, 1, sizeof *chunk);
    if (chunk) {
        chunk->next = nullptr;
        writer->last_chunk->used_bytes = get_last_chunk_bytes(writer);
        writer->last_chunk->next = chunk;
        writer->last_chunk = chunk;
    } else {
        writer->out_of_memory = true;
    }
    writer->cursor = writer->last_chunk->text;
}

char *vkpool_json_reserve(vkpool_json_writer *writer)
{
    if (get_last_chunk_bytes(writer) > JSON_CHUNK_BYTES - VKPOOL_JSON_RESERVED_BYTES)
        start_json_chunk(writer);
    return writer->cursor;
}

VkResult vkpool_json_flush_and_destroy(vkpool_json_writer *writer, vkpool_write_fn write, void *user)
{
    writer->last_chunk->used_bytes = get_last_chunk_bytes(writer);
    VkResult result = writer->out_of_memory ? VK_ERROR_OUT_OF_HOST_MEMORY : VK_SUCCESS;
    while (writer->first_chunk) {
        vkpool_json_chunk *chunk = writer->first_chunk;
        writer->first_chunk = chunk->next;
        if (result == VK_SUCCESS && !write(user, chunk->text, chunk->used_bytes))
            result = VK_INCOMPLETE;
        vkpool_host_free(writer->host, chunk);
    }
    return result;
}

void vkpool_json_write_literal(vkpool_json_writer *writer, const char *text)
{
    char *start = vkpool_json_reserve(writer);
    writer->cursor = vkpool_append_text(start, text);
    assert((size_t)(writer->cursor - start) <= VKPOOL_JSON_RESERVED_BYTES);
}

void vkpool_json_write_bool(vkpool_json_writer *writer, const char *prefix, bool value)
{
    vkpool_json_write_literal(writer, prefix);
    vkpool_json_write_literal(writer, value ? "true" : "false");
}

void vkpool_json_write_integer(vkpool_json_writer *writer, const char *prefix, uint64_t value)
{
    char *start = vkpool_json_reserve(writer);
    writer->cursor = vkpool_append_decimal(vkpool_append_text(start, prefix), vkpool_min(value, INT64_MAX));
    assert((size_t)(writer->cursor - start) <= VKPOOL_JSON_RESERVED_BYTES);
}

/* Whether `second` may follow the lead byte of a multi-byte sequence. */
static bool is_valid_utf8_second_byte(unsigned lead, unsigned second)
{
    if ((second & 0xC0) != 0x80)
        return false;
    switch (lead) {
    case 0xE0: /* excludes overlong encodings */
        return second >= 0xA0;
    case 0xED: /* excludes surrogates */
        return second <= 0x9F;
    case 0xF0: /* excludes overlong encodings */
        return second >= 0x90;
    case 0xF4: /* excludes code points above U+10FFFF */
        return second <= 0x8F;
    default:
        return true;
    }
}

/* The length of the well-formed UTF-8 sequence at `bytes`, or 0. It reads nothing after a terminator. */
static size_t get_utf8_sequence_length(const unsigned char *bytes)
{
    unsigned lead = bytes[0];
    if (lead < 0x80)
        return 1;
    if (lead < 0xC2 || lead > 0xF4 || !is_valid_utf8_second_byte(lead, bytes[1]))
        return 0;
    if (lead < 0xE0)
        return 2;
    size_t length = lead < 0xF0 ? 3 : 4;
    for (size_t i = 2; i < length; i++)
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
    return length;
}

void vkpool_json_write_string(vkpool_json_writer *writer, const char *prefix, const char *value)
{
    vkpool_json_write_literal(writer, prefix);
    vkpool_json_write_literal(writer, value ? "\"" : "null");
    if (!value)
        return;
    for (const unsigned char *input = (const unsigned char *)value; *input;) {
        char *cursor = vkpool_json_reserve(writer);
        size_t length = get_utf8_sequence_length(input);
        if (!length) {
            cursor = vkpool_append_text(cursor, "\\uFFFD");
            input++;
        } else if (*input < ' ' || *input == '"' || *input == '\\') {
            cursor = vkpool_append_hex(vkpool_append_text(cursor, "\\u"), *input++, 4);
        } else {
            while (length--)
                *cursor++ = (char)*input++;
        }
        writer->cursor = cursor;
    }
    vkpool_json_write_literal(writer, "\"");
}
