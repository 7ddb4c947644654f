/* Thread ids, backoff and the process-wide memory barrier, for Windows and POSIX. */
#if defined(__linux__) && !defined(_DEFAULT_SOURCE)
#define _DEFAULT_SOURCE /* NOLINT: the feature test macro for syscall and nanosleep */
#endif

#include "base/thread.h"

/* Infrequent polling lets the holder run many calls with warm caches, which gains more than fair alternation.
 * A round takes about two microseconds. From round SPIN_ROUNDS a waiter also yields, in case the holder was
 * preempted. It sleeps only from round YIELD_ROUNDS, because a sleep greatly lengthens a short wait. */
constexpr unsigned SPIN_ROUNDS = 16;
constexpr unsigned YIELD_ROUNDS = 96;
constexpr unsigned PAUSES_PER_ROUND = 128;

#ifdef _WIN32

#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif
#include <windows.h>

/* The shortest sleep on Windows can last 16 ms, so a waiter yields for many more rounds first. */
constexpr unsigned ROUNDS_BEFORE_SLEEP = 2000;

uintptr_t vkpool_query_thread_id(void)
{
    return GetCurrentThreadId();
}

void vkpool_thread_pause(void)
{
    YieldProcessor();
}

static void thread_yield(void)
{
    SwitchToThread();
}

static void thread_sleep_for_round(unsigned round)
{
    if (round < ROUNDS_BEFORE_SLEEP)
        thread_yield();
    else
        Sleep(1);
}

bool vkpool_enable_process_memory_barrier(void)
{
    return true;
}

void vkpool_issue_process_memory_barrier(void)
{
    FlushProcessWriteBuffers();
}

#else

#include <pthread.h>
#include <sched.h>
#include <time.h>

uintptr_t vkpool_query_thread_id(void)
{
    return (uintptr_t)pthread_self();
}

void vkpool_thread_pause(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#else
    atomic_signal_fence(memory_order_seq_cst);
#endif
}

static void thread_sleep(long nanoseconds)
{
    struct timespec remaining = {.tv_nsec = nanoseconds};
    while (nanosleep(&remaining, &remaining) != 0 && remaining.tv_nsec < nanoseconds)
        nanoseconds = remaining.tv_nsec;
}

static void thread_yield(void)
{
    sched_yield();
}

static void thread_sleep_for_round(unsigned round)
{
    thread_sleep(round < YIELD_ROUNDS + 16 ? 20000 : 200000);
}

/* The seccomp filter of older Android versions kills a process that calls membarrier. */
#if defined(__linux__) && !defined(__ANDROID__)

#include <sys/syscall.h>
#include <unistd.h>

/* The MEMBARRIER_CMD_ values of <linux/membarrier.h>, which some toolchains do not provide. */
enum {
    BARRIER_PRIVATE_EXPEDITED = 1 << 3,
    BARRIER_REGISTER_PRIVATE_EXPEDITED = 1 << 4
};

bool vkpool_enable_process_memory_barrier(void)
{
    return syscall(SYS_membarrier, BARRIER_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

void vkpool_issue_process_memory_barrier(void)
{
    /* A sandbox may have blocked the call since registration. Then sleep for longer than a scheduler tick,
     * whose interrupt drains the store buffer of every core. */
    if (syscall(SYS_membarrier, BARRIER_PRIVATE_EXPEDITED, 0, 0) != 0)
        thread_sleep(20000000);
}

#else

bool vkpool_enable_process_memory_barrier(void)
{
    return false;
}

void vkpool_issue_process_memory_barrier(void)
{
}

#endif
#endif

void vkpool_thread_backoff(unsigned *round)
{
    if (*round < YIELD_ROUNDS) {
        if (*round >= SPIN_ROUNDS)
            thread_yield();
        for (unsigned i = 0; i < PAUSES_PER_ROUND; i++)
            vkpool_thread_pause();
    } else {
        thread_sleep_for_round(*round);
    }
    ++*round;
}
