/* VkAllocationCallbacks with counters and fault injection. Guarded by sim_host.mutex. */
#include "sim_internal.h"

#include <stdlib.h>
#include <string.h>

constexpr int UNINITIALIZED_BYTE = 0xa5; /* exposes callers that assume zeroed memory */

struct sim_host {
    sim_mutex mutex;
    VkAllocationCallbacks callbacks;
    sim_host_counters counters;
    uint64_t fault_nth;
    bool from_then_on;
};

/* Stored immediately before each returned allocation. */
typedef struct {
    void *start;
    size_t size;
} host_header;

static host_header read_header(const void *memory)
{
    host_header header;
    memcpy(&header, (const char *)memory - sizeof header, sizeof header);
    return header;
}

static VKAPI_ATTR void *VKAPI_CALL host_allocate(void *user, size_t size, size_t alignment,
                                                 [[maybe_unused]] VkSystemAllocationScope scope)
{
    sim_host *host = user;
    alignment = alignment ? alignment : 1;
    size_t overhead_bytes = sizeof(host_header) + alignment - 1;

    sim_mutex_lock(&host->mutex);
    sim_host_counters *counters = &host->counters;
    bool fails = sim_fault_is_due(&host->fault_nth, host->from_then_on);
    unsigned char *start = fails || size > SIZE_MAX / 2 ? nullptr : malloc(size + overhead_bytes);
    counters->calls++;
    counters->injected_faults += fails;
    if (start) {
        counters->live_allocations++;
        counters->live_bytes += size;
        counters->peak_bytes = sim_max(counters->peak_bytes, counters->live_bytes);
    }
    sim_mutex_unlock(&host->mutex);
    if (!start)
        return nullptr;

    unsigned char *memory = start + overhead_bytes - ((uintptr_t)start + overhead_bytes) % alignment;
    memcpy(memory - sizeof(host_header), &(host_header){start, size}, sizeof(host_header));
    return memset(memory, UNINITIALIZED_BYTE, size);
}

static VKAPI_ATTR void VKAPI_CALL host_free(void *user, void *memory)
{
    if (!memory)
        return;
    sim_host *host = user;
    host_header header = read_header(memory);
    sim_mutex_lock(&host->mutex);
    host->counters.live_allocations--;
    host->counters.live_bytes -= header.size;
    sim_mutex_unlock(&host->mutex);
    free(header.start);
}

static VKAPI_ATTR void *VKAPI_CALL host_reallocate(void *user, void *old, size_t size, size_t alignment,
                                                   VkSystemAllocationScope scope)
{
    void *memory = size ? host_allocate(user, size, alignment, scope) : nullptr;
    if (memory && old) {
        size_t old_size = read_header(old).size;
        memcpy(memory, old, old_size < size ? old_size : size);
    }
    if (memory || !size)
        host_free(user, old);
    return memory;
}

sim_host *sim_host_create()
{
    sim_host *host = calloc(1, sizeof *host);
    if (!host)
        return nullptr;
    sim_mutex_init(&host->mutex);
    host->callbacks = (VkAllocationCallbacks){.pUserData = host,
                                              .pfnAllocation = host_allocate,
                                              .pfnReallocation = host_reallocate,
                                              .pfnFree = host_free};
    return host;
}

uint64_t sim_host_destroy(sim_host *host)
{
    if (!host)
        return 0;
    uint64_t leaked = host->counters.live_allocations;
    sim_mutex_destroy(&host->mutex);
    free(host);
    return leaked;
}

const VkAllocationCallbacks *sim_host_callbacks(const sim_host *host)
{
    return &host->callbacks;
}

sim_host_counters sim_host_get_counters(sim_host *host)
{
    sim_mutex_lock(&host->mutex);
    sim_host_counters counters = host->counters;
    sim_mutex_unlock(&host->mutex);
    return counters;
}

void sim_host_set_fault(sim_host *host, uint64_t nth, bool from_then_on)
{
    sim_mutex_lock(&host->mutex);
    host->fault_nth = nth;
    host->from_then_on = from_then_on;
    sim_mutex_unlock(&host->mutex);
}
