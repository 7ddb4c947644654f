/* The operating system's thread primitives that the lock is built on. */
#ifndef VKPOOL_BASE_THREAD_H
#define VKPOOL_BASE_THREAD_H

#include "base/compiler.h"

uintptr_t vkpool_query_thread_id(void);

/* Returns a nonzero id that is unique among running threads. */
static inline uintptr_t vkpool_get_thread_id(void)
{
#if defined(__linux__) && (defined(__x86_64__) || defined(__aarch64__))
    return (uintptr_t)__builtin_thread_pointer();
#else
    return vkpool_query_thread_id();
#endif
}

/* A spin-wait hint that takes tens of nanoseconds. */
void vkpool_thread_pause(void);

/* Waits for one round of a polling loop, and increments `*round`, which starts at 0. Early rounds spin;
 * later ones yield and then sleep, so that a preempted or slow thread can run. */
void vkpool_thread_backoff(unsigned *round);

/* Returns false if vkpool_issue_process_memory_barrier is unsupported. The first call in a process may take
 * milliseconds. */
VKPOOL_COLD bool vkpool_enable_process_memory_barrier(void);

/* Executes a full memory barrier on every thread of the process. */
void vkpool_issue_process_memory_barrier(void);

#endif
