/* A request does not fail because of a block that another thread is freeing or allocating in the driver. The
 * two threads are ordered by flags, so no result depends on timing. */
#include "support/resource_helpers.h"
#include "support/worker_checks.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

constexpr VkDeviceSize HEAP_LIMIT_BYTES = 64 * MIB;
constexpr VkDeviceSize REQUEST_BYTES = 48 * MIB;

static pthread_t freeing_thread;
static atomic_bool is_in_driver, may_return;
static thread_local bool resumes_free_on_yield;

static void wait_until_set(const atomic_bool *flag)
{
    while (!*flag)
        nanosleep(&(struct timespec){.tv_nsec = 100000}, nullptr);
}

static void block_in_driver(void *, sim_call)
{
    is_in_driver = true;
    wait_until_set(&may_return);
}

/* Returns once the other thread has returned from vkpool. A second call has no effect. */
static void finish_free(void)
{
    if (!atomic_exchange(&may_return, true))
        pthread_join(freeing_thread, nullptr);
}

/* Replaces the C library's function, which a thread calls when it polls for another thread in vkpool. */
int sched_yield(void)
{
    if (resumes_free_on_yield)
        finish_free();
    return 0;
}

static vkpool_alloc_desc make_vram_desc(void)
{
    vkpool_alloc_desc desc = make_alloc_desc(REQUEST_BYTES, VKPOOL_ACCESS_GPU);
    desc.requirements.memoryTypeBits = 1U << VRAM_TYPE;
    return desc;
}

static vkpool_alloc_desc make_dedicated_desc(void)
{
    static const vkpool_alloc_options dedicated = {.flags = VKPOOL_ALLOC_DEDICATED};
    vkpool_alloc_desc desc = make_vram_desc();
    desc.options = &dedicated;
    return desc;
}

static void *allocate_and_free(void *)
{
    vkpool_alloc_desc desc = make_dedicated_desc();
    vkpool_allocation allocation;
    check_on_worker(vkpool_alloc(fixture.pool, &desc, &allocation) == VK_SUCCESS);
    check_on_worker(vkpool_free(fixture.pool, &allocation) == VK_SUCCESS);
    check_on_worker(vkpool_trim(fixture.pool) == VK_SUCCESS);
    return nullptr;
}

/* Starts a thread that fills the heap and empties it again. Returns once that thread is blocked in `call`. */
static void block_other_thread_in(sim_call call)
{
    is_in_driver = may_return = false;
    sim_set_hook(fixture.sim, call, block_in_driver, nullptr);
    assert_int_equal(pthread_create(&freeing_thread, nullptr, allocate_and_free, nullptr), 0);
    wait_until_set(&is_in_driver);
}

static void assert_request_succeeds(void)
{
    vkpool_alloc_desc desc = make_vram_desc();
    vkpool_allocation allocation;
    resumes_free_on_yield = true;
    VkResult result = vkpool_alloc(fixture.pool, &desc, &allocation);
    resumes_free_on_yield = false;
    finish_free();
    assert_worker_checks_passed();
    assert_success(result);
    assert_success(vkpool_free(fixture.pool, &allocation));
}

static void a_request_waits_for_a_free_in_a_full_heap(void **)
{
    fixture_open((fixture_desc){});
    sim_set_heap_limit(fixture.sim, VRAM_HEAP, HEAP_LIMIT_BYTES);
    block_other_thread_in(SIM_CALL_FREE);
    assert_request_succeeds();
}

static void a_request_waits_for_a_free_in_a_capped_heap(void **)
{
    vkpool_settings settings = {.heap_cap_bytes[VRAM_HEAP] = HEAP_LIMIT_BYTES};
    fixture_open((fixture_desc){.pool.settings = &settings});
    block_other_thread_in(SIM_CALL_FREE);
    assert_request_succeeds();
}

static void a_request_waits_for_an_allocation_in_a_capped_heap(void **)
{
    vkpool_settings settings = {.heap_cap_bytes[VRAM_HEAP] = HEAP_LIMIT_BYTES};
    fixture_open((fixture_desc){.pool.settings = &settings});
    block_other_thread_in(SIM_CALL_ALLOCATE);
    assert_request_succeeds();
}

static unsigned failures_until_free;

static VKAPI_ATTR VkResult VKAPI_CALL allocate_then_finish_free(VkDevice device,
                                                                const VkMemoryAllocateInfo *info,
                                                                const VkAllocationCallbacks *allocator,
                                                                VkDeviceMemory *out)
{
    VkResult result = sim_vk.vkAllocateMemory(device, info, allocator, out);
    if (result == VK_SUCCESS || !failures_until_free)
        return result;
    if (--failures_until_free == 0)
        finish_free();
    return result;
}

/* If the free ends during the last vkAllocateMemory, no driver call is left to wait for. */
static void a_request_notices_a_free_that_ends_during_its_failing_driver_call(void **)
{
    failures_until_free = 0;
    for (unsigned nth_failure = 1; !failures_until_free; nth_failure++) {
        fixture_open((fixture_desc){
            .overrides = {{"vkAllocateMemory", (PFN_vkVoidFunction)allocate_then_finish_free}}});
        sim_set_heap_limit(fixture.sim, VRAM_HEAP, HEAP_LIMIT_BYTES);
        block_other_thread_in(SIM_CALL_FREE);
        failures_until_free = nth_failure;
        assert_request_succeeds();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(a_request_waits_for_a_free_in_a_full_heap),
        TEST_CASE(a_request_waits_for_a_free_in_a_capped_heap),
        TEST_CASE(a_request_waits_for_an_allocation_in_a_capped_heap),
        TEST_CASE(a_request_notices_a_free_that_ends_during_its_failing_driver_call),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
