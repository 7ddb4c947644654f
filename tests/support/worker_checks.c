/* The failure counter behind worker_checks.h. */
#include "support/worker_checks.h"

#include "support/test.h"

#include <stdatomic.h>

static atomic_uint failure_count;

void check_on_worker(bool condition)
{
    if (!condition)
        atomic_fetch_add(&failure_count, 1);
}

void assert_worker_checks_passed(void)
{
    assert_int_equal(atomic_exchange(&failure_count, 0), 0);
}
