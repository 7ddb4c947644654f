/* Platform-specific primitives. The device shares no code with the library that it validates. */
#ifndef SIM_PLATFORM_H
#define SIM_PLATFORM_H

#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
typedef struct {
    void *state; /* an SRWLOCK */
} sim_mutex;
#else
#include <pthread.h>
typedef pthread_mutex_t sim_mutex;
#endif

#ifndef _WIN32
#define SIM_PRINTF(format_index) [[gnu::format(printf, (format_index), (format_index) + 1)]]
#else
#define SIM_PRINTF(format_index)
#endif

#if __has_feature(address_sanitizer)
#define SIM_ASAN 1
#else
#define SIM_ASAN 0
#endif

void sim_mutex_init(sim_mutex *mutex);
void sim_mutex_destroy(sim_mutex *mutex);
void sim_mutex_lock(sim_mutex *mutex);
void sim_mutex_unlock(sim_mutex *mutex);

/* Returns zeroed pages that are committed on first access, or nullptr. */
void *sim_pages_reserve(uint64_t bytes);
void sim_pages_release(void *pages, uint64_t bytes);

/* memcpy without AddressSanitizer checks: a flush copies whole atoms, including their poisoned bytes. */
void sim_copy_unchecked(unsigned char *target, const unsigned char *source, size_t bytes);

#endif
