/* Reads the command line. */
#include "arguments.h"

#include "common/fail.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr uint32_t MIN_SIDE = 16;
constexpr uint32_t MAX_SIDE = 4096; /* every device supports this framebuffer size */
constexpr uint32_t MAX_FRAMES = 1000000000;

[[noreturn]] static void print_help_and_exit(const sample_arguments *defaults)
{
    printf(
        "usage: %s %s"
        "  --output FILE  the PNG file of the last frame (%s)\n"
        "  --size WxH     its size, from %u to %u a side (%ux%u)\n"
        "  --frames N     frames to draw (%u; with --window, until it is closed)\n"
        "  --window       show them live; without it, all but the last are drawn at a quarter of the size\n"
        "  --validate     run under the validation layer, and fail on any message\n",
        defaults->name, defaults->usage, defaults->output, MIN_SIDE, MAX_SIDE, defaults->width,
        defaults->height, defaults->frames);
    exit(EXIT_SUCCESS);
}

/* Parses a number from `low` to `high` that is followed by `end`, and advances `*text` past both. Returns
 * 0 for any other input. */
static uint32_t parse_number(const char **text, char end, uint32_t low, uint32_t high)
{
    if (!isdigit((unsigned char)**text))
        return 0;
    char *after;
    unsigned long number = strtoul(*text, &after, 10);
    if (tolower((unsigned char)*after) != end || number < low || number > high)
        return 0;
    *text = after + 1;
    return (uint32_t)number;
}

/* Returns the value of "OPTION VALUE" or "OPTION=VALUE" at **cursor, or nullptr if that is another
 * argument. */
static const char *parse_value(char ***cursor, const char *option)
{
    size_t length = strlen(option);
    if (strncmp(**cursor, option, length) != 0 || ((**cursor)[length] != '\0' && (**cursor)[length] != '='))
        return nullptr;
    const char *value = (**cursor)[length] ? **cursor + length + 1 : *++*cursor;
    if (!value || !*value)
        die("%s needs a value", option);
    return value;
}

static bool parse_setting(sample_arguments *arguments, char ***cursor)
{
    const char *value = parse_value(cursor, "--output");
    if (value) {
        arguments->output = value;
        return true;
    }
    const char *text = value = parse_value(cursor, "--frames");
    if (value) {
        arguments->frames = parse_number(&text, '\0', 1, MAX_FRAMES);
        if (!arguments->frames)
            die("--frames takes a whole number from 1 to %u, not '%s'", MAX_FRAMES, value);
        return true;
    }
    text = value = parse_value(cursor, "--size");
    if (value) {
        arguments->width = parse_number(&text, 'x', MIN_SIDE, MAX_SIDE);
        arguments->height = arguments->width ? parse_number(&text, '\0', MIN_SIDE, MAX_SIDE) : 0;
        if (!arguments->height)
            die("--size takes WIDTHxHEIGHT, each from %u to %u, not '%s'", MIN_SIDE, MAX_SIDE, value);
    }
    return value != nullptr;
}

static bool list_contains(const char *argument, const char *const *list)
{
    while (*list && strcmp(*list, argument) != 0)
        list++;
    return *list != nullptr;
}

void parse_arguments(sample_arguments *arguments, int argc, char **argv, const char *const *extra_options)
{
    const sample_arguments defaults = *arguments;
    arguments->frames = 0;
    arguments->remaining = argv; /* compacted in argv, behind the cursor */
    for (char **cursor = argv + 1; cursor < argv + argc; cursor++) {
        if (strcmp(*cursor, "--help") == 0 || strcmp(*cursor, "-h") == 0)
            print_help_and_exit(&defaults);
        else if (strcmp(*cursor, "--window") == 0)
            arguments->window = true;
        else if (strcmp(*cursor, "--validate") == 0)
            arguments->validate = true;
        else if (**cursor != '-' || list_contains(*cursor, extra_options))
            arguments->remaining[arguments->remaining_count++] = *cursor;
        else if (!parse_setting(arguments, &cursor))
            die("unknown option '%s'; see --help", *cursor);
    }
    if (!arguments->frames && !arguments->window)
        arguments->frames = defaults.frames;
}
