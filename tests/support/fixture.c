/* Opens the fixture on the simulated device, and closes it on either kind of device. */
#include "support/fixture.h"

#include <stdio.h>

test_fixture fixture;

static fixture_desc opened_desc;

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_device_proc_addr(VkDevice device, const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(opened_desc.overrides); i++) {
        const function_override *override = &opened_desc.overrides[i];
        if (override->name && strcmp(name, override->name) == 0)
            return override->function;
    }
    PFN_vkVoidFunction original =
        sim_get_instance_proc_addr(fixture.pool_desc.instance, "vkGetDeviceProcAddr");
    return ((PFN_vkGetDeviceProcAddr)original)(device, name);
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_instance_proc_addr(VkInstance instance, const char *name)
{
    if (strcmp(name, "vkGetDeviceProcAddr") == 0)
        return (PFN_vkVoidFunction)get_device_proc_addr;
    return sim_get_instance_proc_addr(instance, name);
}

static void wait_for_simulated_device(void)
{
    sim_submit(fixture.commands, fixture.frame);
    sim_finish(fixture.sim, fixture.frame);
}

static bool destroy_simulated_device(void)
{
    sim_report report = fixture.sim ? sim_get_report(fixture.sim) : (sim_report){};
    uint64_t violation_count = sim_destroy(fixture.sim); /* includes the leaks */
    if (opened_desc.allow_device_leaks)
        violation_count = report.violations;
    uint64_t host_leak_count = sim_host_destroy(fixture.host);
    if (!violation_count && !host_leak_count && !fixture.pending_check_count)
        return true;
    if (report.violations)
        print_error("first violation: %s\n", report.first);
    print_error("%u device violations, %u leaked host allocations, %u pattern checks that did not run\n",
                (unsigned)violation_count, (unsigned)host_leak_count, fixture.pending_check_count);
    return false;
}

vkpool_desc fixture_open_device(fixture_desc desc)
{
    fixture_close();
    opened_desc = desc;
    fixture.sim = sim_create(&desc.sim);
    fixture.host = sim_host_create();
    assert_true(fixture.sim && fixture.host);
    const sim_handles *handles = sim_get_handles(fixture.sim);
    fixture.device = handles->device;
    fixture.limits = &handles->layout->limits;
    fixture.allow_leaks = desc.allow_leaks;
    fixture.frame_lag = desc.frame_lag;
    fixture.commands = sim_begin_commands(fixture.sim);
    fixture.wait_for_device = wait_for_simulated_device;
    fixture.destroy_device = destroy_simulated_device;

    if (desc.pool.settings) {
        fixture.settings = *desc.pool.settings;
        desc.pool.settings = &fixture.settings;
    }
    desc.pool.instance = handles->instance;
    desc.pool.physical_device = handles->physical_device;
    desc.pool.device = handles->device;
    desc.pool.get_instance_proc_addr = get_instance_proc_addr;
    desc.pool.api_version = handles->api_version;
    desc.pool.device_info = handles->device_info;
    desc.pool.host_allocator = sim_host_callbacks(fixture.host);
    desc.pool.log = capture_pool_message;
    fixture.pool_desc = desc.pool;
    return desc.pool;
}

void fixture_create_pool(void)
{
    assert_success(vkpool_create(&fixture.pool_desc, &fixture.pool));
}

void fixture_open(fixture_desc desc)
{
    fixture_open_device(desc);
    fixture_create_pool();
}

void fixture_open_on_layout(const sim_layout *layout)
{
    fixture_open((fixture_desc){.sim.layout = layout});
}

/* Prints and discards the errors that the test did not consume. Returns true if there were none. */
static bool check_log_is_empty(void)
{
    bool is_empty = get_error_count() == 0;
    if (!is_empty)
        fprintf(stderr, "unexpected errors:\n%s", get_error_text());
    clear_log();
    return is_empty;
}

/* Returns false if the pool is corrupt, or if an error was logged before vkpool_destroy. */
static bool destroy_pool(void)
{
    if (fixture.sim)
        clear_faults();
    bool is_valid = vkpool_validate(fixture.pool) == VK_SUCCESS;

    /* Cleared first: if an assertion fails inside the callback, the next close must not repeat it. */
    void (*free_tracked_resources)(void) = fixture.free_tracked_resources;
    fixture.free_tracked_resources = nullptr;
    if (free_tracked_resources)
        free_tracked_resources();

    fixture.wait_for_device();
    is_valid &= check_log_is_empty();
    vkpool_destroy(fixture.pool);
    if (fixture.allow_leaks)
        clear_log();
    return is_valid;
}

bool fixture_try_close(void)
{
    bool passed = !fixture.pool || destroy_pool();
    if (fixture.destroy_device)
        passed &= fixture.destroy_device();
    passed &= check_log_is_empty();
    fixture = (test_fixture){};
    return passed;
}

void fixture_close(void)
{
    assert_true(fixture_try_close());
}

int fixture_teardown(void **)
{
    return fixture_try_close() ? 0 : -1;
}

const sim_layout *get_test_layout(size_t index)
{
    return index ? sim_layout_at(index - 1) : sim_layout_default();
}

void inject_fault(fault_target target, uint64_t nth, bool is_persistent)
{
    if (target == HOST_ALLOCATION)
        sim_host_set_fault(fixture.host, nth, is_persistent);
    else
        sim_set_fault(fixture.sim, (sim_fault){.nth = nth, .from_then_on = is_persistent});
}

void clear_faults(void)
{
    inject_fault(HOST_ALLOCATION, 0, false);
    inject_fault(DRIVER_CALL, 0, false);
}

uint64_t count_injected_faults(void)
{
    return sim_get_counters(fixture.sim).injected_faults +
           sim_host_get_counters(fixture.host).injected_faults;
}

vkpool_stats get_pool_stats(void)
{
    vkpool_stats stats;
    assert_success(vkpool_get_stats(fixture.pool, VKPOOL_SCOPE_POOL, 0, &stats));
    return stats;
}

sim_memory_counters get_driver_counters(void)
{
    return sim_get_counters(fixture.sim).total;
}

uint64_t count_allocation_calls(void)
{
    sim_counters counters = sim_get_counters(fixture.sim);
    return sim_host_get_counters(fixture.host).calls + counters.total.allocate_calls + counters.create_calls;
}
