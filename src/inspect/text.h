/* Locale-independent formatting. Each function writes at `cursor`, without a terminator or a bounds check,
 * and returns the end of its output. They are not inline, because every program links the trace writer. */
#ifndef VKPOOL_INSPECT_TEXT_H
#define VKPOOL_INSPECT_TEXT_H

#include <stddef.h>
#include <stdint.h>

/* The digits of the largest uint64_t in decimal. */
constexpr size_t VKPOOL_MAX_DIGITS = 20;

/* The letter of each vkpool_kind in traces and snapshots. */
constexpr char VKPOOL_KIND_LETTERS[] = "ubo";

char *vkpool_append_text(char *cursor, const char *text);
char *vkpool_append_decimal(char *cursor, uint64_t number);

/* Writes upper-case digits with no prefix, padded with zeros to min_digit_count, which is 1 to 16. */
char *vkpool_append_hex(char *cursor, uint64_t number, unsigned min_digit_count);

#endif
