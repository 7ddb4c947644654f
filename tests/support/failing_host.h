/* A vkpool_host_allocator with fault injection, for the interfaces that use no Vulkan types. Tests of a pool
 * use inject_fault of fixture.h instead. */
#ifndef TESTS_SUPPORT_FAILING_HOST_H
#define TESTS_SUPPORT_FAILING_HOST_H

#include <vkpool/ranges.h>

typedef struct failing_host {
    unsigned calls_until_failure; /* 1 fails the next allocation; 0 fails none */
    bool is_persistent;           /* every allocation after the first failure fails too */
    unsigned failure_count, live_count;
} failing_host;

/* `host` must outlive every use of the result. */
vkpool_host_allocator make_failing_allocator(failing_host *host);

#endif
