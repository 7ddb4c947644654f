/* Checks on worker threads. cmocka's assertions are valid only on the main thread, so workers count failures.
 */
#ifndef TESTS_SUPPORT_WORKER_CHECKS_H
#define TESTS_SUPPORT_WORKER_CHECKS_H

/* Counts a failure if `condition` is false. Any thread may call it. */
void check_on_worker(bool condition);
/* Asserts that no check has failed since the previous call. Call it after joining the workers. */
void assert_worker_checks_passed(void);

#endif
