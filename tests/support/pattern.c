/* Generates and compares the byte patterns of pattern.h. */
#include "support/pattern.h"

#include "support/rng.h"
#include "support/test.h"

void fill_pattern(void *bytes, size_t size, uint64_t seed)
{
    rng_state rng = {seed};
    unsigned char *cursor = bytes;
    uint64_t word = next_random(&rng);
    for (; size >= sizeof word; size -= sizeof word, cursor += sizeof word, word = next_random(&rng))
        memcpy(cursor, &word, sizeof word);
    memcpy(cursor, &word, size);
}

unsigned char *create_pattern(size_t size, uint64_t seed)
{
    unsigned char *bytes = malloc(size);
    assert_non_null(bytes);
    fill_pattern(bytes, size, seed);
    return bytes;
}

bool matches_pattern(const void *bytes, size_t size, uint64_t seed)
{
    unsigned char *expected = create_pattern(size, seed);
    bool is_equal = bytes && memcmp(bytes, expected, size) == 0;
    free(expected);
    return is_equal;
}
