/* Fatal errors, which print a message and exit, and host allocation that exits on failure. */
#ifndef COMMON_FAIL_H
#define COMMON_FAIL_H

#include <stddef.h>
#include <volk.h>

#define COUNT_OF(array) ((uint32_t)(sizeof(array) / sizeof((array)[0])))

/* Exits unless the call returns VK_SUCCESS. */
#define CHECK(call) check_result((call), #call)

[[noreturn]] void die(const char *format, ...);
void check_result(VkResult result, const char *call);
void exit_on_validation_error(void *user, const char *id, const char *message); /* for gpu_desc */

/* calloc that never returns nullptr. */
void *allocate_zeroed(size_t count, size_t size);
/* Returns `array`, reallocated if necessary so that index `count` is valid. */
void *grow_array(void *array, uint32_t count, uint32_t *capacity, size_t size);

#endif
