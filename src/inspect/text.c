/* Formats the strings and integers of traces and snapshots. Needs no lock. */
#include "inspect/text.h"

#include <assert.h>

char *vkpool_append_text(char *cursor, const char *text)
{
    while (*text)
        *cursor++ = *text++;
    return cursor;
}

char *vkpool_append_decimal(char *cursor, uint64_t number)
{
    char digits[VKPOOL_MAX_DIGITS];
    unsigned digit_count = 0;
    do
        digits[digit_count++] = (char)('0' + number % 10);
    while (number /= 10);
    while (digit_count)
        *cursor++ = digits[--digit_count];
    return cursor;
}

char *vkpool_append_hex(char *cursor, uint64_t number, unsigned min_digit_count)
{
    assert(min_digit_count >= 1 && min_digit_count <= 16);
    unsigned digit_count = min_digit_count;
    while (digit_count < 16 && number >> 4 * digit_count)
        digit_count++;
    while (digit_count--)
        *cursor++ = "0123456789ABCDEF"[number >> 4 * digit_count & 0xF];
    return cursor;
}
