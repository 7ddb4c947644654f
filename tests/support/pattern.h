/* Seeded byte patterns, which distinguish any part of a resource from every other part. */
#ifndef TESTS_SUPPORT_PATTERN_H
#define TESTS_SUPPORT_PATTERN_H

#include <stddef.h>
#include <stdint.h>

void fill_pattern(void *bytes, size_t size, uint64_t seed);
/* Returns false if `bytes` is null. */
bool matches_pattern(const void *bytes, size_t size, uint64_t seed);
/* The caller frees the result with free(). */
[[nodiscard]] unsigned char *create_pattern(size_t size, uint64_t seed);

#endif
