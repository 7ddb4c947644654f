/* Fatal errors. */
#include "fail.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

[[noreturn]] void die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout);
    fputs("error: ", stderr);
    /* NOLINTNEXTLINE(clang-analyzer-security.VAList): the analyzer does not model C23's va_start */
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
    va_end(arguments);
    _Exit(EXIT_FAILURE); /* exit handlers would unload the driver while other threads use it */
}

void check_result(VkResult result, const char *call)
{
    if (result != VK_SUCCESS)
        die("%.*s failed with VkResult %d", (int)strcspn(call, "("), call, (int)result);
}

void exit_on_validation_error(void *, const char *id, const char *message)
{
    die("the validation layer reports %s: %s", id, message);
}

void *grow_array(void *array, uint32_t count, uint32_t *capacity, size_t size)
{
    if (count < *capacity)
        return array;
    *capacity = 2 * count + 16;
    void *grown = realloc(array, *capacity * size);
    if (!grown)
        die("out of host memory");
    return grown;
}

void *allocate_zeroed(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        die("out of host memory");
    return memory;
}
