/* The test fixture: one pool on one device, with a captured log and a host allocator that can fail.
 *
 *     static void freeing_releases_the_range(void **)
 *     {
 *         fixture_open((fixture_desc){.pool.fit = VKPOOL_FIT_FIRST});
 *         ... use fixture.pool, and inspect fixture.sim ...
 *     }
 *     const struct CMUnitTest tests[] = {TEST_CASE(freeing_releases_the_range)};
 *
 * This file opens it on the simulated device, fixture_gpu.h opens it on a real driver, and fixture_frames.h
 * runs frames on it. Opening the fixture closes the previous one. Closing it fails the test on an error in
 * the log that the test did not consume, a pool that fails vkpool_validate, a violation that the simulated
 * device recorded, or a leak. */
#ifndef TESTS_SUPPORT_FIXTURE_H
#define TESTS_SUPPORT_FIXTURE_H

#include "sim.h"
#include "support/log_capture.h"

#include <vkpool/debug.h>
#include <vkpool/options.h>
#include <vkpool/stats.h>

#define TEST_CASE(test) cmocka_unit_test_teardown(test, fixture_teardown)

/* The memory types and the heaps of sim_layout_default(). */
enum {
    VRAM_TYPE,
    HOST_TYPE,
    CACHED_TYPE,
    BAR_TYPE
};
enum {
    VRAM_HEAP,
    HOST_HEAP,
    BAR_HEAP
};

/* The pool receives `function` instead of the device function called `name`. */
typedef struct function_override {
    const char *name;
    PFN_vkVoidFunction function;
} function_override;

typedef struct fixture_desc {
    sim_desc sim;
    vkpool_desc pool;        /* the fixture sets the device fields, host_allocator and log */
    uint32_t frame_lag;      /* the number of frames that are still executing when a frame begins */
    bool allow_leaks;        /* ignore the leak report of vkpool_destroy */
    bool allow_device_leaks; /* ignore Vulkan objects that outlive the simulated device */
    function_override overrides[2];
} fixture_desc;

typedef struct test_fixture {
    vkpool *pool; /* a test that destroys the pool itself sets this to null */
    VkDevice device;
    vkpool_desc pool_desc;
    vkpool_settings settings; /* the copy that pool_desc.settings points to */
    bool allow_leaks;

    /* Null on a real driver. */
    sim_device *sim;
    sim_host *host;
    const sim_limits *limits;

    /* Null on the simulated device. */
    struct gpu_context *gpu;

    /* The state of fixture_frames.h. */
    uint32_t frame_lag;
    uint64_t frame, completed_frame;
    VkCommandBuffer commands; /* of the current frame */
    unsigned pending_check_count;

    /* Set by a helper that tracks resources, to free them before the pool is destroyed. */
    void (*free_tracked_resources)(void);

    /* Set by the function that opens the device. destroy_device returns false on a violation or a leak. */
    void (*wait_for_device)(void);
    bool (*destroy_device)(void);
} test_fixture;

extern test_fixture fixture;

/* Creates the simulated device and the pool. */
void fixture_open(fixture_desc desc);
/* The same with default settings. A null `layout` is sim_layout_default(). */
void fixture_open_on_layout(const sim_layout *layout);

/* The two steps of fixture_open, for a test that changes fixture.pool_desc or fixture.settings between them,
 * or that calls vkpool_create itself. The first returns a copy of fixture.pool_desc. */
vkpool_desc fixture_open_device(fixture_desc desc);
void fixture_create_pool(void);

/* Destroys the pool and the device, if they exist. Returns false if a check fails. */
[[nodiscard]] bool fixture_try_close(void);
/* The same, but a failed check fails the test. */
void fixture_close(void);
/* The cmocka teardown function of TEST_CASE. */
int fixture_teardown(void **state);

/* Returns the default layout for index 0, then the layout of each real device, then null. */
const sim_layout *get_test_layout(size_t index);

typedef enum fault_target {
    DRIVER_CALL,
    HOST_ALLOCATION
} fault_target;

/* Fails the nth call from now, counting from 1. If `is_persistent`, every later call fails too. */
void inject_fault(fault_target target, uint64_t nth, bool is_persistent);
void clear_faults(void);
/* The number of calls that inject_fault has failed since the device was created. */
uint64_t count_injected_faults(void);

vkpool_stats get_pool_stats(void);
/* The simulated device's counters of vkAllocateMemory and vkFreeMemory, summed over the heaps. */
sim_memory_counters get_driver_counters(void);
/* The number of host allocations, device memory allocations and resource creations so far. */
uint64_t count_allocation_calls(void);

#endif
