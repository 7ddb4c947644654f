/* The threads behind workers.h. */
#include "support/workers.h"

#include "support/rng.h"
#include "support/test.h"
#include "support/worker_checks.h"

#include <pthread.h>
#include <time.h>

void run_workers(size_t count, void *(*work)(void *))
{
    static rng_state rngs[40];
    pthread_t threads[ARRAY_LENGTH(rngs)];
    for (size_t i = 0; i < count; i++) {
        rngs[i] = (rng_state){i + 1};
        assert_int_equal(pthread_create(&threads[i], nullptr, work, &rngs[i]), 0);
    }
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], nullptr);
    assert_worker_checks_passed();
}

void sleep_1_ms(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, nullptr);
}
