/* Mutexes and lazily committed pages, for Windows and POSIX. */
#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE
#endif
#include "sim_platform.h"

#include <string.h>

#if SIM_ASAN
[[gnu::no_sanitize_address]] void sim_copy_unchecked(unsigned char *target, const unsigned char *source,
                                                     size_t bytes)
{
    /* Volatile, or the loop would become a call of memcpy, which is checked. */
    for (size_t i = 0; i < bytes; i++)
        ((volatile unsigned char *)target)[i] = source[i];
}
#else
void sim_copy_unchecked(unsigned char *target, const unsigned char *source, size_t bytes)
{
    memcpy(target, source, bytes);
}
#endif

#ifdef _WIN32
#include <windows.h>

void sim_mutex_init(sim_mutex *mutex)
{
    InitializeSRWLock((PSRWLOCK)mutex);
}

void sim_mutex_destroy([[maybe_unused]] sim_mutex *mutex)
{
}

void sim_mutex_lock(sim_mutex *mutex)
{
    AcquireSRWLockExclusive((PSRWLOCK)mutex);
}

void sim_mutex_unlock(sim_mutex *mutex)
{
    ReleaseSRWLockExclusive((PSRWLOCK)mutex);
}

void *sim_pages_reserve(uint64_t bytes)
{
    if (bytes > SIZE_MAX / 2)
        return nullptr;
    return VirtualAlloc(nullptr, (size_t)bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void sim_pages_release(void *pages, [[maybe_unused]] uint64_t bytes)
{
    VirtualFree(pages, 0, MEM_RELEASE);
}

#else
#include <sys/mman.h>

#ifndef MAP_NORESERVE
#define MAP_NORESERVE 0
#endif

void sim_mutex_init(sim_mutex *mutex)
{
    pthread_mutex_init(mutex, nullptr);
}

void sim_mutex_destroy(sim_mutex *mutex)
{
    pthread_mutex_destroy(mutex);
}

void sim_mutex_lock(sim_mutex *mutex)
{
    pthread_mutex_lock(mutex);
}

void sim_mutex_unlock(sim_mutex *mutex)
{
    pthread_mutex_unlock(mutex);
}

void *sim_pages_reserve(uint64_t bytes)
{
    if (bytes > SIZE_MAX / 2)
        return nullptr;
    void *pages =
        mmap(nullptr, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
    return pages == MAP_FAILED ? nullptr : pages;
}

void sim_pages_release(void *pages, uint64_t bytes)
{
    munmap(pages, (size_t)bytes);
}
#endif
