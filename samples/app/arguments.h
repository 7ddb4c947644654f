/* The command line that the rendering samples share. */
#ifndef APP_ARGUMENTS_H
#define APP_ARGUMENTS_H

#include <stdint.h>

typedef struct sample_arguments {
    const char *name;  /* the sample's name */
    const char *usage; /* the sample's part of --help */
    const char *output;
    uint32_t width, height;
    uint32_t frames; /* 0 is until the window is closed */
    bool window, validate;
    char **remaining; /* the other arguments, in order */
    uint32_t remaining_count;
} sample_arguments;

/* `arguments` holds the defaults on entry. Exits after --help, and on invalid usage. An unknown option is
 * invalid unless it is in `extra_options`, which ends with nullptr; those are added to `remaining`. */
void parse_arguments(sample_arguments *arguments, int argc, char **argv, const char *const *extra_options);

#endif
