/* Runs a function on several POSIX threads. */
#ifndef TESTS_SUPPORT_WORKERS_H
#define TESTS_SUPPORT_WORKERS_H

#include <stddef.h>

/* Runs `work` on `count` threads, at most 40, joins them, and asserts that their checks passed. The argument
 * of thread i, counting from 1, is an rng_state with the seed i. */
void run_workers(size_t count, void *(*work)(void *rng));

void sleep_1_ms(void);

#endif
