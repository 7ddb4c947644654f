/* Threads and mutexes, since C11's are missing on macOS and mingw-w64. */
#ifndef COMMON_THREAD_H
#define COMMON_THREAD_H

typedef struct thread thread;

thread *thread_start(void (*run)(void *argument), void *argument);
void thread_join(thread *joined);

/* A mutex with one condition variable. */
typedef struct monitor monitor;

monitor *monitor_create(void);
void monitor_destroy(monitor *self);
void monitor_lock(monitor *self);
void monitor_unlock(monitor *self);
void monitor_wait(monitor *self); /* needs the lock; may wake spuriously */
void monitor_wake_all(monitor *self);

#endif
