/* Threads and mutexes over Win32 or POSIX. */
#include "thread.h"

#include "fail.h"

#include <stdlib.h>

#ifdef _WIN32
#include <windows.h>
#define BY_PLATFORM(win32, posix) win32
#else
#include <pthread.h>
#define BY_PLATFORM(win32, posix) posix
#endif

struct thread {
    BY_PLATFORM(HANDLE, pthread_t) handle;
    void (*run)(void *argument);
    void *argument;
};

struct monitor {
    BY_PLATFORM(SRWLOCK, pthread_mutex_t) mutex;
    BY_PLATFORM(CONDITION_VARIABLE, pthread_cond_t) changed;
};

static BY_PLATFORM(DWORD WINAPI, void *) thread_main(void *argument)
{
    thread *self = argument;
    self->run(self->argument);
    return BY_PLATFORM(0, nullptr);
}

thread *thread_start(void (*run)(void *argument), void *argument)
{
    thread *started = allocate_zeroed(1, sizeof *started);
    started->run = run;
    started->argument = argument;
#ifdef _WIN32
    started->handle = CreateThread(nullptr, 0, thread_main, started, 0, nullptr);
#endif
    if (BY_PLATFORM(!started->handle, pthread_create(&started->handle, nullptr, thread_main, started) != 0))
        die("cannot start a thread");
    return started;
}

void thread_join(thread *joined)
{
#ifdef _WIN32
    WaitForSingleObject(joined->handle, INFINITE);
    CloseHandle(joined->handle);
#else
    pthread_join(joined->handle, nullptr);
#endif
    free(joined);
}

monitor *monitor_create(void)
{
    monitor *self = allocate_zeroed(1, sizeof *self); /* zeroing initializes the Win32 objects */
#ifndef _WIN32
    if (pthread_mutex_init(&self->mutex, nullptr) != 0 || pthread_cond_init(&self->changed, nullptr) != 0)
        die("cannot create a mutex");
#endif
    return self;
}

void monitor_destroy(monitor *self)
{
#ifndef _WIN32
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->mutex);
#endif
    free(self);
}

void monitor_lock(monitor *self)
{
    BY_PLATFORM(AcquireSRWLockExclusive, pthread_mutex_lock)(&self->mutex);
}

void monitor_unlock(monitor *self)
{
    BY_PLATFORM(ReleaseSRWLockExclusive, pthread_mutex_unlock)(&self->mutex);
}

void monitor_wait(monitor *self)
{
#ifdef _WIN32
    SleepConditionVariableSRW(&self->changed, &self->mutex, INFINITE, 0);
#else
    pthread_cond_wait(&self->changed, &self->mutex);
#endif
}

void monitor_wake_all(monitor *self)
{
    BY_PLATFORM(WakeAllConditionVariable, pthread_cond_broadcast)(&self->changed);
}
