/* Timeline semaphores, and device loss. */
#include "sim_calls.h"

VkSemaphore sim_create_semaphore(sim_device *sim, uint64_t initial_value)
{
    sim_lock(sim, __func__);
    sim_require_feature(sim, SIM_TIMELINE_SEMAPHORE, "a timeline semaphore");
    sim_semaphore *semaphore = sim_object_create(sim, SIM_SEMAPHORE, nullptr);
    uint64_t id = 0;
    if (semaphore) {
        semaphore->value = initial_value;
        id = semaphore->object.id;
    }
    sim_unlock(sim);
    return SIM_HANDLE(VkSemaphore, id);
}

void sim_destroy_semaphore(sim_device *sim, VkSemaphore semaphore)
{
    if (!semaphore)
        return;
    sim_begin_object_call(sim, SIM_CALL_DESTROY, __func__, SIM_SEMAPHORE, SIM_ID(semaphore), true);
    sim_object *object = sim_require_object(sim, SIM_SEMAPHORE, SIM_ID(semaphore));
    if (object) {
        sim_validate_destruction(sim, object, nullptr);
        sim_object_destroy(sim, object);
    }
    sim_unlock(sim);
}

void sim_advance_semaphore(sim_device *sim, sim_semaphore *semaphore, uint64_t value)
{
    if (SIM_REQUIRE(sim, value > semaphore->value, SIM_CHECK_SEMAPHORE,
                    "signal value %" PRIu64 " does not exceed the current value %" PRIu64, value,
                    semaphore->value))
        semaphore->value = value;
}

void sim_signal_semaphore(sim_device *sim, VkSemaphore semaphore, uint64_t value)
{
    sim_lock(sim, __func__);
    sim_semaphore *found = sim_require_object(sim, SIM_SEMAPHORE, SIM_ID(semaphore));
    if (found)
        sim_advance_semaphore(sim, found, value);
    sim_unlock(sim);
}

uint64_t sim_get_semaphore_value(sim_device *sim, VkSemaphore semaphore)
{
    sim_lock(sim, __func__);
    const sim_semaphore *found = sim_find_object(sim, SIM_SEMAPHORE, SIM_ID(semaphore));
    uint64_t value = found ? found->value : 0;
    sim_unlock(sim);
    return value;
}

void sim_set_device_lost(sim_device *sim, bool is_lost)
{
    sim_lock(sim, __func__);
    sim->is_lost = is_lost;
    sim_unlock(sim);
}

VKAPI_ATTR VkResult VKAPI_CALL sim_vkGetSemaphoreCounterValue(VkDevice device, VkSemaphore handle,
                                                              uint64_t *out)
{
    sim_device *sim = SIM_DEVICE(device);
    sim_validate_version(sim, "vkGetSemaphoreCounterValue", VK_API_VERSION_1_2, SIM_TIMELINE_SEMAPHORE);
    sim_begin_object_call(sim, SIM_CALL_SEMAPHORE, "vkGetSemaphoreCounterValue", SIM_SEMAPHORE,
                          SIM_ID(handle), false);
    sim->counters.semaphore_queries++;
    const sim_semaphore *semaphore = sim_require_object(sim, SIM_SEMAPHORE, SIM_ID(handle));
    bool succeeds = semaphore && !sim->is_lost;
    /* The output of a failed call is undefined. A caller that uses this value releases everything early. */
    *out = succeeds ? semaphore->value : UINT64_MAX;
    sim_unlock(sim);
    return succeeds ? VK_SUCCESS : VK_ERROR_DEVICE_LOST;
}
