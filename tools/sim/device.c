/* Device creation and configuration, and the prologue of each call: race detection, hooks and fault
 * injection. */
#include "sim_internal.h"

#include <stdlib.h>
#include <string.h>

sim_device *sim_create(const sim_desc *desc)
{
    const sim_desc effective_desc = desc ? *desc : (sim_desc){};
    const sim_layout *layout = effective_desc.layout ? effective_desc.layout : sim_layout_default();
    if (!sim_layout_check(layout, nullptr, 0) || effective_desc.device_group_size > VK_MAX_DEVICE_GROUP_SIZE)
        return nullptr;
    sim_device *sim = calloc(1, sizeof *sim);
    if (!sim)
        return nullptr;
    sim_mutex_init(&sim->mutex);
    sim_mutex_init(&sim->execution_mutex);
    sim->desc = effective_desc;
    sim->layout = *layout;
    if (effective_desc.costs)
        sim->layout.costs = *effective_desc.costs;
    sim_layout_fill_defaults(&sim->layout);
    sim->salt = (uintptr_t)sim / sizeof *sim; /* differs between devices at nearby addresses */
    sim->next_address = UINT64_C(1) << 32;
    sim->address_space_limit = UINT64_MAX;
    for (uint32_t heap = 0; heap < layout->heap_count; heap++) {
        sim->heap_limits[heap] = sim->budgets[heap] = layout->heaps[heap].size;
        sim->heap_full_results[heap] = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }

    uint32_t version = effective_desc.api_version ? effective_desc.api_version : sim->layout.api_version;
    sim->desc.physical_api_version = (uint32_t)sim_max(effective_desc.physical_api_version, version);
    sim->desc.device_group_size = (uint32_t)sim_max(effective_desc.device_group_size, 1);
    sim->handles = (sim_handles){.instance = (void *)sim,
                                 .physical_device = (void *)sim,
                                 .device = (void *)sim,
                                 .queue = (void *)sim,
                                 .api_version = version,
                                 .device_info = &sim->device_info,
                                 .layout = &sim->layout};
    sim_features_init(sim);
    return sim;
}

uint64_t sim_destroy(sim_device *sim)
{
    if (!sim)
        return 0;
    sim_check_leaks(sim);
    uint64_t violations = sim->report.violations;
    sim_destroy_command_list(&sim->recording);
    sim_destroy_command_list(&sim->submitted);
    sim_objects_destroy(sim);
    sim_destroy_thread_times(sim);
    sim_mutex_destroy(&sim->execution_mutex);
    sim_mutex_destroy(&sim->mutex);
    free(sim);
    return violations;
}

const sim_handles *sim_get_handles(const sim_device *sim)
{
    return &sim->handles;
}

void sim_lock(sim_device *sim, const char *call_name)
{
    sim_mutex_lock(&sim->mutex);
    sim->call_name = call_name;
}

void sim_unlock(sim_device *sim)
{
    sim_mutex_unlock(&sim->mutex);
}

typedef enum {
    ACCESS_VALIDATE,
    ACCESS_ACQUIRE,
    ACCESS_RELEASE
} access_step;

static void update_access(sim_device *sim, sim_object *object, bool exclusive, access_step step)
{
    uint32_t *calls = exclusive ? &object->exclusive_calls : &object->shared_calls;
    if (step == ACCESS_ACQUIRE)
        ++*calls;
    else if (step == ACCESS_RELEASE)
        --*calls;
    else if (object->exclusive_calls || (exclusive && object->shared_calls))
        sim_report_violation(sim, SIM_CHECK_RACE,
                             "concurrent calls access this %s, and one requires external synchronization",
                             sim_get_class_name(sim_get_object_class(object)));
}

static void update_accesses(sim_device *sim, const sim_access *accesses, uint32_t access_count,
                            access_step step)
{
    for (uint32_t c = 0; c < access_count; c++) {
        for (uint32_t i = 0; i < accesses[c].count; i++) {
            uint64_t id;
            memcpy(&id, (const char *)accesses[c].first + i * accesses[c].stride, sizeof id);
            sim_object *object = sim_find_object(sim, accesses[c].class_, id);
            if (object)
                update_access(sim, object, accesses[c].exclusive, step);
        }
    }
}

bool sim_fault_is_due(uint64_t *nth, bool from_then_on)
{
    if (*nth == 0)
        return false;
    bool due = *nth == 1;
    if (!due || !from_then_on)
        --*nth;
    return due;
}

static VkResult inject_fault(sim_device *sim, uint32_t call)
{
    if (!(call & SIM_CALLS_FALLIBLE))
        return VK_SUCCESS;
    sim->counters.fallible_calls++;
    if (!(call & sim->fault.calls) || !sim_fault_is_due(&sim->fault.nth, sim->fault.from_then_on))
        return VK_SUCCESS;
    sim->counters.injected_faults++;
    if (sim->fault.result != VK_SUCCESS)
        return sim->fault.result;
    if (call == SIM_CALL_ALLOCATE)
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    return call == SIM_CALL_MAP ? VK_ERROR_MEMORY_MAP_FAILED : VK_ERROR_OUT_OF_HOST_MEMORY;
}

VkResult sim_begin_call(sim_device *sim, sim_call call, const char *call_name, const sim_access *accesses,
                        uint32_t access_count)
{
    sim_lock(sim, call_name);
    if (sim->desc.bookkeeping)
        access_count = 0;
    sim_hook_fn hook = sim->hook_calls & (uint32_t)call ? sim->hook : nullptr;
    if (hook || access_count) {
        /* Validate all accesses before acquiring any, because one call may access an object twice. */
        update_accesses(sim, accesses, access_count, ACCESS_VALIDATE);
        update_accesses(sim, accesses, access_count, ACCESS_ACQUIRE);
        void *user = sim->hook_user;
        sim_unlock(sim);
        if (hook)
            hook(user, call);
        sim_lock(sim, call_name);
        update_accesses(sim, accesses, access_count, ACCESS_RELEASE);
    }
    return inject_fault(sim, (uint32_t)call);
}

VkResult sim_begin_object_call(sim_device *sim, sim_call call, const char *call_name, sim_class class_,
                               uint64_t id, bool exclusive)
{
    const sim_access access = {class_, exclusive, &id, 1, 0};
    return sim_begin_call(sim, call, call_name, &access, 1);
}

void *sim_chain_find(const void *chain, VkStructureType type)
{
    while (chain) {
        VkBaseInStructure link; /* copied to avoid a strict-aliasing violation */
        memcpy(&link, chain, sizeof link);
        if (link.sType == type)
            break;
        chain = link.pNext;
    }
    return (void *)chain;
}

uint32_t sim_chain_record(const void *chain, VkStructureType types[SIM_MAX_CHAIN])
{
    uint32_t count = 0;
    while (chain && count < SIM_MAX_CHAIN) {
        VkBaseInStructure link;
        memcpy(&link, chain, sizeof link);
        types[count++] = link.sType;
        chain = link.pNext;
    }
    return count;
}

void sim_override_requirements(sim_device *sim, const sim_requirements *requirements)
{
    sim_lock(sim, __func__);
    sim->overrides = requirements ? *requirements : (sim_requirements){};
    sim_unlock(sim);
}

static bool validate_heap_index(sim_device *sim, uint32_t heap)
{
    return SIM_REQUIRE(sim, heap < sim->layout.heap_count, SIM_CHECK_ARGUMENT,
                       "heap index %" PRIu32 " is out of range", heap);
}

void sim_set_heap_limit(sim_device *sim, uint32_t heap, VkDeviceSize limit_bytes)
{
    sim_lock(sim, __func__);
    if (validate_heap_index(sim, heap))
        sim->heap_limits[heap] = limit_bytes;
    sim_unlock(sim);
}

void sim_set_heap_full_result(sim_device *sim, uint32_t heap, VkResult result)
{
    sim_lock(sim, __func__);
    if (validate_heap_index(sim, heap) &&
        SIM_REQUIRE(sim, result < 0, SIM_CHECK_ARGUMENT, "result (%d) is not an error code", (int)result))
        sim->heap_full_results[heap] = result;
    sim_unlock(sim);
}

void sim_set_address_space_limit(sim_device *sim, uint64_t limit_bytes)
{
    sim_lock(sim, __func__);
    sim->address_space_limit = limit_bytes;
    sim_unlock(sim);
}

void sim_set_budget(sim_device *sim, uint32_t heap, VkDeviceSize budget_bytes, VkDeviceSize other_bytes)
{
    sim_lock(sim, __func__);
    if (validate_heap_index(sim, heap)) {
        sim->budgets[heap] = budget_bytes;
        sim->other_bytes[heap] = other_bytes;
    }
    sim_unlock(sim);
}

void sim_set_hook(sim_device *sim, uint32_t calls, sim_hook_fn hook, void *user)
{
    sim_lock(sim, __func__);
    sim->hook_calls = calls;
    sim->hook = hook;
    sim->hook_user = user;
    sim_unlock(sim);
}

void sim_set_fault(sim_device *sim, sim_fault fault)
{
    if (fault.calls == 0)
        fault.calls = SIM_CALLS_FALLIBLE;
    sim_lock(sim, __func__);
    sim->fault = fault;
    sim_unlock(sim);
}

sim_counters sim_get_counters(sim_device *sim)
{
    sim_lock(sim, __func__);
    sim_counters counters = sim->counters;
    const sim_thread_time *thread_time = sim_find_thread_time(sim);
    counters.thread_driver_ns = thread_time ? thread_time->driver_ns : 0;
    counters.live_buffers = sim->tables[SIM_BUFFER].live_count;
    counters.live_images = sim->tables[SIM_IMAGE].live_count;
    sim_unlock(sim);
    return counters;
}

uint64_t sim_get_held_bytes(sim_device *sim)
{
    sim_lock(sim, __func__);
    uint64_t bytes = sim->counters.total.held_bytes;
    sim_unlock(sim);
    return bytes;
}
