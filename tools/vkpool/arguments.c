/* Parses a command's arguments, and prints its help. */
#include "command.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void exit_with_usage_error(const char *format, ...)
{
    char message[MESSAGE_BYTES];
    va_list values;
    va_start(values, format);
    /* NOLINTNEXTLINE(clang-analyzer-security.VAList): the analyzer does not model C23's va_start */
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    print_warning("%s (see --help)", message);
    exit(EXIT_USAGE);
}

[[noreturn]] static void print_help(const char *usage, const option *options)
{
    printf("Usage: vkpool %s\n\n", usage);
    for (; options->name; options++)
        printf("  %s %-*s %s\n", options->name, 23 - (int)strlen(options->name),
               options->value_name ? options->value_name : "", options->help);
    exit(EXIT_SUCCESS);
}

/* Parses "--name", "--name=VALUE" or "--name VALUE". Returns a pointer to the last argument consumed. */
static char **parse_option(char **arguments, const option *options)
{
    const char *argument = *arguments;
    size_t length = strcspn(argument, "=");
    while (options->name && (strncmp(options->name, argument, length) != 0 || options->name[length]))
        options++;
    if (!options->name)
        exit_with_usage_error("unknown option %.*s", (int)length, argument);
    if (!options->value_name && argument[length])
        exit_with_usage_error("%s takes no value", options->name);
    if (!options->value_name)
        *options->value = options->name;
    else if (argument[length])
        *options->value = argument + length + 1;
    else if (arguments[1] && strncmp(arguments[1], "--", 2) != 0)
        *options->value = *++arguments;
    else
        exit_with_usage_error("%s requires a value: %s", options->name, options->value_name);
    return arguments;
}

const char *parse_arguments(char **arguments, const char *usage, const option *options)
{
    const char *operand = nullptr;
    for (bool accepts_options = true; *arguments; arguments++) {
        const char *argument = *arguments;
        if (!accepts_options || argument[0] != '-' || !argument[1]) {
            if (operand)
                exit_with_usage_error("unexpected argument \"%s\"", argument);
            operand = argument;
        } else if (!strcmp(argument, "--")) {
            accepts_options = false;
        } else if (!strcmp(argument, "--help") || !strcmp(argument, "-h")) {
            print_help(usage, options);
        } else {
            arguments = parse_option(arguments, options);
        }
    }
    return operand;
}

static bool equals_ignoring_case(const char *text, const char *lower_case)
{
    for (; *lower_case && tolower((unsigned char)*text) == *lower_case; text++)
        lower_case++;
    return !*text && !*lower_case;
}

int parse_choice(const char *option_name, const char *text, const char *const *choices, int count)
{
    char list[128] = "";
    for (int i = 0; text && i < count; i++) {
        if (equals_ignoring_case(text, choices[i]))
            return i + 1;
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", i ? ", " : "", choices[i]);
    }
    if (text)
        exit_with_usage_error("%s is \"%s\", but must be one of: %s", option_name, text, list);
    return 0;
}

uint64_t parse_integer(const char *option_name, const char *text, bool is_size, uint64_t max_value)
{
    /* "KB", "MB" and "GB" are binary units here, as is customary for memory sizes. */
    static const char *const units[][3] = {
        {"", "b", "bytes"}, {"k", "kb", "kib"}, {"m", "mb", "mib"}, {"g", "gb", "gib"}};
    if (!text)
        return 0;
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    bool is_number = isdigit((unsigned char)*text) && !errno && number;
    end += *end == ' ';
    for (unsigned i = 0; is_number && i < (is_size ? 12 : 1); i++)
        if (equals_ignoring_case(end, units[i / 3][i % 3]) && number <= max_value >> i / 3 * 10)
            return number << i / 3 * 10;
    exit_with_usage_error("%s is \"%s\", but must be an integer from 1 to %" PRIu64 "%s", option_name, text,
                          max_value, is_size ? ", such as 4096, 64KiB or 32MiB" : "");
}
