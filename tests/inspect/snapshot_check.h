/* Reads snapshots back with Jansson. */
#ifndef TESTS_INSPECT_SNAPSHOT_CHECK_H
#define TESTS_INSPECT_SNAPSHOT_CHECK_H

#include "inspect/helpers.h"

#include <jansson.h>

static inline json_int_t get_json_integer(json_t *object, const char *key)
{
    assert_true(json_is_integer(json_object_get(object, key)));
    return json_integer_value(json_object_get(object, key));
}

/* Writes and parses a snapshot. Asserts that it is valid JSON, and that its spans cover their blocks and sum
 * to its totals. The caller releases the result with json_decref. */
static inline json_t *parse_and_check_snapshot(vkpool *pool)
{
    char *text = write_snapshot_text(pool);
    json_error_t error;
    json_t *root = json_loads(text, JSON_REJECT_DUPLICATES, &error);
    free(text);
    if (!root)
        fail_msg("line %d: %s", error.line, error.text);
    json_int_t live_bytes = 0;
    json_int_t spilled_bytes = 0;
    json_int_t count = 0;
    json_t *blocks = json_object_get(root, "blocks");
    for (size_t i = 0; i < json_array_size(blocks); i++) {
        json_t *spans = json_object_get(json_array_get(blocks, i), "spans");
        json_int_t end = 0;
        for (size_t j = 0; j < json_array_size(spans); j++) {
            json_int_t offset;
            json_int_t size;
            const char *letters;
            assert_int_equal(json_unpack(json_array_get(spans, j), "[IIs]", &offset, &size, &letters), 0);
            assert_int_equal(offset, end);
            end += size;
            count += letters[0] != 'h';
            live_bytes += letters[0] != 'h' ? size : 0;
            spilled_bytes += letters[1] == 's' ? size : 0;
        }
        assert_int_equal(end, get_json_integer(json_array_get(blocks, i), "size"));
    }
    json_t *stats = json_object_get(root, "stats");
    assert_int_equal(get_json_integer(stats, "block_count"), json_array_size(blocks));
    assert_int_equal(get_json_integer(stats, "allocation_count"), count);
    assert_int_equal(get_json_integer(stats, "live_bytes"), live_bytes);
    assert_int_equal(get_json_integer(stats, "spilled_bytes"), spilled_bytes);
    return root;
}

#endif
