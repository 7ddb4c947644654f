/* The entry point of the vkpool command, which dispatches to its subcommands. */
#include "command.h"

#include "vkpool/api.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: vkpool COMMAND [OPTION]...\n"
    "Analyzes a Vulkan program's memory usage.\n"
    "\n"
    "  replay TRACE     run a trace on a simulated device, with any settings\n"
    "  show SNAPSHOT    summarize a snapshot, or write it as an HTML report\n"
    "  devices [ID]     list GPUs, their heaps and types, and the types that vkpool selects\n"
    "  --version\n"
    "\n"
    "To get a trace, run your program with VKPOOL_TRACE=FILE. Each command has --help.\n"
    "The exit code is 0 on success, 1 for an invalid file or a failure, and 2 for invalid arguments.\n";

static int dispatch_command(const char *command, char **arguments)
{
    if (!strcmp(command, "replay"))
        return run_replay_command(arguments);
    if (!strcmp(command, "show"))
        return run_show_command(arguments);
    if (!strcmp(command, "devices"))
        return run_devices_command(arguments);
    if (!strcmp(command, "--version"))
        printf("vkpool %d.%d.%d\n", VKPOOL_VERSION_MAJOR, VKPOOL_VERSION_MINOR, VKPOOL_VERSION_PATCH);
    else if (!strcmp(command, "--help") || !strcmp(command, "-h") || !strcmp(command, "help"))
        fputs(help, stdout);
    else
        exit_with_usage_error("unknown command \"%s\"; expected replay, show or devices", command);
    return EXIT_SUCCESS;
}

int main(int count, char **arguments)
{
    if (count < 2) {
        fputs(help, stderr);
        return EXIT_USAGE;
    }
    int code = dispatch_command(arguments[1], arguments + 2);
    if (fflush(stdout) || ferror(stdout))
        exit_with_error("cannot write the output: %s", strerror(errno));
    return code;
}
