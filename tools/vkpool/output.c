/* Error messages, formatting of sizes and flags, input files and the progress bar. */
#define _POSIX_C_SOURCE 200809L
#include "command.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef _WIN32
#include <io.h>
#define isatty _isatty
#else
#include <unistd.h>
#endif

constexpr int BAR_CELLS = 40;
constexpr double PROGRESS_DELAY_SECONDS = 0.5;

/* Prevents terminal escape sequences from input files. In UTF-8, the C1 controls are C2 80 to C2 9F. */
static char *replace_control_characters(char *text)
{
    for (unsigned char *cursor = (unsigned char *)text; *cursor; cursor++) {
        if (cursor[0] == 0xC2 && (cursor[1] & 0xE0) == 0x80)
            cursor[0] = cursor[1] = '?';
        else if (*cursor < ' ' || *cursor == 0x7F)
            *cursor = '?';
    }
    return text;
}

static void print_message(const char *format, va_list values)
{
    char message[MESSAGE_BYTES];
    /* NOLINTNEXTLINE(clang-analyzer-security.VAList): the analyzer does not model C23's va_start */
    vsnprintf(message, sizeof message, format, values);
    hide_progress();
    fprintf(stderr, "vkpool: %s\n", replace_control_characters(message));
}

void print_warning(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_message(format, values);
    va_end(values);
}

void exit_with_error(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_message(format, values);
    va_end(values);
    /* _Exit skips the leak checker, which would report the memory that is still allocated. */
    fflush(nullptr);
    _Exit(EXIT_FAILURE);
}

void *check_allocation(void *memory)
{
    if (!memory)
        exit_with_error("out of memory");
    return memory;
}

short_string format_bytes(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < sizeof units / sizeof *units; unit++)
        bytes /= 1024;
    short_string out;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit ? 1 : 0, bytes, units[unit]);
    return out;
}

short_string sanitize_string(const char *text)
{
    short_string out;
    snprintf(out.text, sizeof out.text, "%s", text);
    for (size_t end = strlen(out.text);
         end && (text[end] & 0xC0) == 0x80;) /* do not split a UTF-8 sequence */
        out.text[--end] = '\0';
    replace_control_characters(out.text);
    return out;
}

short_string format_heap_flags(VkMemoryHeapFlags flags)
{
    return sanitize_string(flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT ? "device" : "system");
}

short_string format_type_flags(VkMemoryPropertyFlags flags)
{
    static const char *const flag_names[] = {"device-local", "host-visible",    "coherent", "cached", "lazy",
                                             "protected",    "device-coherent", "uncached", "RDMA"};
    short_string out = {"no flags"};
    int length = 0;
    for (unsigned bit = 0; bit < sizeof flag_names / sizeof *flag_names; bit++)
        if (flags >> bit & 1)
            length += snprintf(out.text + length, sizeof out.text - (size_t)length, "%s%s",
                               length ? ", " : "", flag_names[bit]);
    return out;
}

json_t *encode_json_string(const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;
    char ascii[MESSAGE_BYTES];
    snprintf(ascii, sizeof ascii, "%s", text);
    for (unsigned char *cursor = (unsigned char *)ascii; *cursor; cursor++)
        *cursor = *cursor < 0x80 ? *cursor : '?';
    return check_allocation(json_string(ascii));
}

json_t *encode_json_integer(uint64_t number)
{
    return check_allocation(json_integer(number > INT64_MAX ? INT64_MAX : (json_int_t)number));
}

void print_json(json_t *root)
{
    json_dumpf(check_allocation(root), stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    putchar('\n');
    json_decref(root);
}

FILE *open_input(const char *path, uint64_t *bytes)
{
    FILE *file = strcmp(path, "-") ? fopen(path, "rb") : stdin;
    if (!file)
        exit_with_error("%s: %s", path, strerror(errno));
    *bytes = 0;
    long start = ftell(file);
    if (start >= 0 && !fseek(file, 0, SEEK_END)) {
        long end = ftell(file);
        *bytes = end > start ? (uint64_t)(end - start) : 0;
        fseek(file, start, SEEK_SET);
    }
    int first = getc(file); /* fopen succeeds on a directory, but reading fails */
    if (ferror(file))
        exit_with_error("%s: %s", path, strerror(errno));
    ungetc(first, file);
    return file;
}

double get_monotonic_seconds()
{
#ifdef _WIN32
    return (double)clock() / CLOCKS_PER_SEC; /* wall time on Windows */
#else
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
#endif
}

static int shown_percent = -1;

void show_progress(uint64_t done, uint64_t total)
{
    static double start;
    if (start == 0)
        start = get_monotonic_seconds();
    int percent = done < total ? (int)(100 * (double)done / (double)total) : 100;
    if (!total || percent == shown_percent || get_monotonic_seconds() - start < PROGRESS_DELAY_SECONDS ||
        !isatty(2))
        return;
    shown_percent = percent;
    char bar[BAR_CELLS + 1] = {};
    memset(bar, '#', (size_t)percent * BAR_CELLS / 100);
    fprintf(stderr, "\r[%-*s] %3d%%", BAR_CELLS, bar, percent);
}

void hide_progress()
{
    if (shown_percent >= 0)
        fprintf(stderr, "\r%*s\r", BAR_CELLS + 7, "");
    shown_percent = -1;
}
