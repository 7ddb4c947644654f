/* The cost model: the time that driver calls would take, accumulated per device and per thread. */
#include "sim_internal.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

constexpr uint64_t MIB = UINT64_C(1) << 20;

const sim_cost_model sim_cost_models[SIM_MODEL_COUNT] = {
    [SIM_MODEL_PER_CALL] = {"per-call",
                            "model: 300 us a call + 2 us/MiB",
                            {.allocate = {300'000, 2'000},
                             .map = {300'000, 2'000},
                             .free = {150'000, 1'000},
                             .budget_query_ns = 20'000}},
    [SIM_MODEL_PER_MIB] = {"per-mib",
                           "model: 20 us a call + 100 us/MiB",
                           {.allocate = {20'000, 100'000},
                            .map = {20'000, 100'000},
                            .free = {10'000, 50'000},
                            .budget_query_ns = 20'000}},
};

bool sim_has_costs(const sim_costs *costs)
{
    return memcmp(costs, &(sim_costs){}, sizeof *costs) != 0;
}

/* Unlike the system's thread ids, these are not reused after a thread exits. */
static uint64_t get_thread_id()
{
    static atomic_uint last_id;
    static thread_local unsigned id;
    if (!id)
        id = atomic_fetch_add(&last_id, 1) + 1;
    return id;
}

sim_thread_time *sim_find_thread_time(const sim_device *sim)
{
    uint64_t thread_id = get_thread_id();
    sim_thread_time *entry = sim->thread_times;
    while (entry && entry->thread_id != thread_id)
        entry = entry->next;
    return entry;
}

void sim_add_cost(sim_device *sim, sim_call_cost cost, uint64_t bytes)
{
    if (!cost.ns_per_call && !cost.ns_per_mib)
        return;
    uint64_t ns = sim_saturating_add(cost.ns_per_call, sim_saturating_multiply(bytes, cost.ns_per_mib) / MIB);
    sim->counters.driver_ns = sim_saturating_add(sim->counters.driver_ns, ns);
    sim_thread_time *entry = sim_find_thread_time(sim);
    if (!entry) {
        entry = malloc(sizeof *entry);
        if (!SIM_REQUIRE(sim, entry, SIM_CHECK_ARGUMENT, "out of host memory for the thread's driver time"))
            return;
        *entry = (sim_thread_time){.next = sim->thread_times, .thread_id = get_thread_id()};
        sim->thread_times = entry;
    }
    entry->driver_ns = sim_saturating_add(entry->driver_ns, ns);
}

void sim_destroy_thread_times(sim_device *sim)
{
    for (sim_thread_time *entry = sim->thread_times, *next; entry; entry = next) {
        next = entry->next;
        free(entry);
    }
}

uint64_t sim_get_driver_ns(sim_device *sim)
{
    sim_lock(sim, __func__);
    uint64_t ns = sim->counters.driver_ns;
    sim_unlock(sim);
    return ns;
}

uint64_t sim_get_thread_driver_ns(sim_device *sim)
{
    sim_lock(sim, __func__);
    const sim_thread_time *entry = sim_find_thread_time(sim);
    uint64_t ns = entry ? entry->driver_ns : 0;
    sim_unlock(sim);
    return ns;
}
