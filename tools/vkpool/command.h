/* Functions shared by the commands: argument parsing, error messages and output formatting. */
#ifndef TOOL_COMMAND_H
#define TOOL_COMMAND_H

#include "sim_layout.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

constexpr int EXIT_USAGE = 2;
constexpr size_t MESSAGE_BYTES = 1024;

#ifndef __MINGW32__
#define PRINTF_LIKE(format_index) [[gnu::format(printf, format_index, (format_index) + 1)]]
#else
#define PRINTF_LIKE(format_index)
#endif

/* Each takes the null-terminated arguments that follow its name, and returns the exit code. */
int run_replay_command(char **arguments);
int run_show_command(char **arguments);
int run_devices_command(char **arguments);

/* arguments.c. These exit with EXIT_USAGE for invalid usage, and with 0 after --help. */

typedef struct option {
    const char *name;       /* including the dashes; nullptr terminates a table */
    const char *value_name; /* nullptr for a switch */
    const char *help;
    const char **value; /* receives the value, or the name for a switch */
} option;

/* `usage` is the command's name, its operand and a description. Returns the one operand, or nullptr. */
const char *parse_arguments(char **arguments, const char *usage, const option *options);
PRINTF_LIKE(1) [[noreturn]] void exit_with_usage_error(const char *format, ...);

/* These return 0 if `text` is nullptr. */
/* Returns the 1-based index of `text` in `choices`. */
int parse_choice(const char *option_name, const char *text, const char *const *choices, int count);
/* Parses an integer from 1 to `max_value`. If `is_size` is set, it may have the suffix KiB, MiB or GiB. */
uint64_t parse_integer(const char *option_name, const char *text, bool is_size, uint64_t max_value);

/* output.c */

/* These print to standard error, with control characters replaced by '?'. */
PRINTF_LIKE(1) void print_warning(const char *format, ...);
PRINTF_LIKE(1) [[noreturn]] void exit_with_error(const char *format, ...);
/* Returns `memory`, or exits if it is nullptr. */
void *check_allocation(void *memory);

/* A string returned by value, for use as an argument: printf("%s", format_bytes(size).text). */
typedef struct short_string {
    char text[256];
} short_string;

short_string format_bytes(double bytes);
short_string sanitize_string(const char *text); /* replaces control characters, and truncates */
short_string format_heap_flags(VkMemoryHeapFlags flags);
short_string format_type_flags(VkMemoryPropertyFlags flags);

json_t *encode_json_string(const char *text); /* accepts invalid UTF-8 */
json_t *encode_json_integer(uint64_t number);
/* Prints `root` and releases its reference. */
void print_json(json_t *root);

/* A `path` of "-" is standard input. `*bytes` receives the size, or 0 if the input is not seekable. */
FILE *open_input(const char *path, uint64_t *bytes);

double get_monotonic_seconds();
/* Shows a progress bar if standard error is a terminal and the work has run for half a second. */
void show_progress(uint64_t done, uint64_t total);
void hide_progress();

/* devices_command.c */

/* Returns the simulated or real device with this id, or loads a device file. Exits on failure. */
sim_layout find_layout(const char *id_or_path);

/* gpus.c */

constexpr uint32_t MAX_GPU_COUNT = 16;
/* Enumerates the machine's GPUs, with the ids gpu0, gpu1 and so on. Returns 0 if Vulkan is unavailable. */
uint32_t find_gpus(sim_layout gpus[MAX_GPU_COUNT]);

#endif
