/* Optimization hints for GCC and clang. They use __attribute__ because, unlike [[gnu::...]], it may
 * appear on either side of `static`. */
#ifndef VKPOOL_BASE_COMPILER_H
#define VKPOOL_BASE_COMPILER_H

#include <assert.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define VKPOOL_INLINE static inline __attribute__((always_inline))
#define VKPOOL_NOINLINE __attribute__((noinline))
/* The default of 90% would make the end of a long hot path look rare, and cost it its registers. */
#define VKPOOL_LIKELY(condition) __builtin_expect_with_probability(!!(condition), 1, 0.99)
#define VKPOOL_UNLIKELY(condition) __builtin_expect_with_probability(!!(condition), 0, 0.99)

/* For functions that run only at creation, at destruction or on errors. They are optimized for size, and
 * branches that call them are predicted as not taken. */
#define VKPOOL_COLD __attribute__((cold, noinline))

/* A cold function with a printf format string. Both arguments are parameter positions, counted from 1. */
#if defined(__MINGW32__) && !defined(__clang__)
#define VKPOOL_PRINTF(string, first) __attribute__((cold, format(gnu_printf, string, first)))
#else
#define VKPOOL_PRINTF(string, first) __attribute__((cold, format(printf, string, first)))
#endif

#endif
