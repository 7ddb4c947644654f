/* Marks free mapped memory as poisoned for AddressSanitizer. On ELF systems the sanitizer's functions are
 * weak symbols, so this also works if only the application is instrumented. */
#ifndef VKPOOL_BASE_POISON_H
#define VKPOOL_BASE_POISON_H

#include "base/compiler.h"

/* NOLINTBEGIN: the names are the sanitizer's */
#if defined(__ELF__)
[[gnu::weak, gnu::visibility("default")]] void __asan_poison_memory_region(void const volatile *, size_t);
[[gnu::weak, gnu::visibility("default")]] void __asan_unpoison_memory_region(void const volatile *, size_t);
#define VKPOOL_CAN_POISON (__asan_poison_memory_region != nullptr)
#elif __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define VKPOOL_CAN_POISON true
#else
#define VKPOOL_CAN_POISON false
#define VKPOOL_NEVER_POISON
#endif
/* NOLINTEND */

static inline void vkpool_poison(const void *memory, size_t bytes, bool poisoned)
{
#ifdef VKPOOL_NEVER_POISON
    (void)memory, (void)bytes, (void)poisoned;
#else
    if (!VKPOOL_CAN_POISON)
        return;
    if (poisoned)
        __asan_poison_memory_region(memory, bytes);
    else
        __asan_unpoison_memory_region(memory, bytes);
#endif
}

#endif
