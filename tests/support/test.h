/* cmocka, and the constants and assertions that every test uses. It includes no Vulkan header. */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

constexpr uint64_t KIB = 1024;
constexpr uint64_t MIB = 1024 * KIB;
constexpr uint64_t GIB = 1024 * MIB;

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

#define assert_success(call) assert_int_equal((call), VK_SUCCESS)
#define assert_out_of_device_memory(call) assert_int_equal((call), VK_ERROR_OUT_OF_DEVICE_MEMORY)
#define assert_ranges_success(call) assert_int_equal((call), VKPOOL_RANGES_OK)

static inline void assert_zeroed(const void *memory, size_t size)
{
    for (size_t i = 0; i < size; i++)
        assert_int_equal(((const unsigned char *)memory)[i], 0);
}

#endif
