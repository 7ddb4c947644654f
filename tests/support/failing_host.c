/* The allocation callbacks behind failing_host.h. */
#include "support/failing_host.h"

#include <stdlib.h>

static void *allocate_or_fail(void *user, size_t bytes, size_t)
{
    failing_host *host = user;
    if (host->calls_until_failure == 1) {
        host->calls_until_failure = host->is_persistent;
        host->failure_count++;
        return nullptr;
    }
    if (host->calls_until_failure)
        host->calls_until_failure--;
    host->live_count++;
    return malloc(bytes);
}

static void release_memory(void *user, void *memory)
{
    failing_host *host = user;
    host->live_count--;
    free(memory);
}

vkpool_host_allocator make_failing_allocator(failing_host *host)
{
    return (vkpool_host_allocator){allocate_or_fail, release_memory, host};
}
