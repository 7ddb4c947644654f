/* Concurrent calls to the device from multiple threads. */
#include "sim/helpers.h"

#include <pthread.h>
#include <sched.h>

constexpr int THREAD_COUNT = 8;
constexpr int ITERATION_COUNT = 300;

static VkDeviceMemory shared;

static void yield_hook([[maybe_unused]] void *user, [[maybe_unused]] sim_call call)
{
    sched_yield();
}

static void *run_worker(void *offset)
{
    for (int i = 0; i < ITERATION_COUNT; i++) {
        VkBuffer buffer = bind_buffer(create_device_buffer(64), shared, *(VkDeviceSize *)offset);
        flush_memory(shared, *(VkDeviceSize *)offset, 64);
        sim_vk.vkFreeMemory(fixture.device, allocate_device_memory(VRAM_TYPE, MIB, nullptr), nullptr);
        sim_vk.vkDestroyBuffer(fixture.device, buffer, nullptr);
    }
    return nullptr;
}

static void concurrent_calls_keep_exact_counters_without_violations(void **)
{
    open_device_with_layout("default", 0);
    shared = allocate_device_memory(HOST_TYPE, MIB, nullptr);
    map_memory(shared);
    sim_set_hook(fixture.sim, SIM_CALL_BIND | SIM_CALL_FLUSH, yield_hook, nullptr);
    pthread_t threads[THREAD_COUNT];
    VkDeviceSize offsets[THREAD_COUNT];
    for (int i = 0; i < THREAD_COUNT; i++) {
        offsets[i] = 64 * (VkDeviceSize)i;
        assert_int_equal(pthread_create(&threads[i], nullptr, run_worker, &offsets[i]), 0);
    }
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], nullptr);
    assert_int_equal(sim_get_counters(fixture.sim).total.free_calls, THREAD_COUNT * ITERATION_COUNT);
    assert_int_equal(sim_get_held_bytes(fixture.sim), MIB);
}

static void *allocate_on_worker(void *thread_ns)
{
    try_allocate_device_memory(VRAM_TYPE, MIB, nullptr, nullptr);
    *(uint64_t *)thread_ns = sim_get_thread_driver_ns(fixture.sim);
    return nullptr;
}

static void driver_time_is_counted_per_thread(void **)
{
    open_device((sim_desc){.costs = &(sim_costs){.allocate.ns_per_mib = 10}});
    allocate_device_memory(VRAM_TYPE, 5 * MIB, nullptr);
    for (int i = 0; i < 2; i++) {
        pthread_t worker;
        uint64_t worker_ns = 0;
        assert_int_equal(pthread_create(&worker, nullptr, allocate_on_worker, &worker_ns), 0);
        pthread_join(worker, nullptr);
        assert_int_equal(worker_ns, 10);
    }
    assert_int_equal(sim_get_thread_driver_ns(fixture.sim), 50);
    assert_int_equal(sim_get_driver_ns(fixture.sim), 70);
}

int main()
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(concurrent_calls_keep_exact_counters_without_violations),
        TEST_CASE(driver_time_is_counted_per_thread),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
