/* Timeline semaphores, queue families, and the order in which command buffers execute. */
#include "helpers.h"

static char execution_order[8];

static void append_label(void *label)
{
    execution_order[strlen(execution_order)] = *(const char *)label;
}

/* Returns a command buffer that appends `label` to execution_order. */
static VkCommandBuffer record_label(uint32_t family, const char *label)
{
    VkCommandBuffer commands = sim_begin_family_commands(fixture.sim, family);
    sim_cmd_call(commands, append_label, (void *)label);
    return commands;
}

static VkSemaphore open_device_with_semaphore()
{
    memset(execution_order, 0, sizeof execution_order);
    open_device((sim_desc){.features = SIM_TIMELINE_SEMAPHORE});
    return sim_create_semaphore(fixture.sim, 0);
}

static void timeline_entry_points_follow_the_version(void **)
{
    open_device((sim_desc){.api_version = VK_API_VERSION_1_1});
    assert_true(!get_proc_addr("vkGetSemaphoreCounterValue") &&
                !get_proc_addr("vkGetSemaphoreCounterValueKHR"));
    sim_create_semaphore(fixture.sim, 0);
    assert_only_violation(SIM_CHECK_NOT_ENABLED);

    open_device((sim_desc){.api_version = VK_API_VERSION_1_1, .features = SIM_TIMELINE_SEMAPHORE});
    assert_true(!get_proc_addr("vkGetSemaphoreCounterValue") &&
                get_proc_addr("vkGetSemaphoreCounterValueKHR"));
    const VkDeviceCreateInfo *info = sim_get_handles(fixture.sim)->device_info;
    assert_string_equal(info->ppEnabledExtensionNames[0], "VK_KHR_timeline_semaphore");
    const VkPhysicalDeviceTimelineSemaphoreFeatures *features = info->pNext;
    assert_int_equal(features->sType, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES);
    assert_true(features->timelineSemaphore);

    open_device((sim_desc){.api_version = VK_API_VERSION_1_2, .features = SIM_TIMELINE_SEMAPHORE});
    assert_true(get_proc_addr("vkGetSemaphoreCounterValue") &&
                !get_proc_addr("vkGetSemaphoreCounterValueKHR"));
}

static void semaphore_queries_are_counted_and_validated(void **)
{
    VkSemaphore semaphore = open_device_with_semaphore();
    uint64_t value;
    sim_signal_semaphore(fixture.sim, semaphore, 5);
    assert_int_equal(sim_vk.vkGetSemaphoreCounterValue(fixture.device, semaphore, &value), VK_SUCCESS);
    assert_int_equal(value, 5);
    sim_set_device_lost(fixture.sim, true);
    assert_int_equal(sim_vk.vkGetSemaphoreCounterValue(fixture.device, semaphore, &value),
                     VK_ERROR_DEVICE_LOST);
    assert_int_equal(sim_get_counters(fixture.sim).semaphore_queries, 2);
    assert_no_violations();
    sim_set_device_lost(fixture.sim, false);
    sim_signal_semaphore(fixture.sim, semaphore, 5);
    assert_only_violation(SIM_CHECK_SEMAPHORE);
    sim_submit_to_queue(sim_begin_commands(fixture.sim), (sim_submit_desc){.signals = {{semaphore, 6}}});
    sim_destroy_semaphore(fixture.sim, semaphore);
    assert_only_violation(SIM_CHECK_IN_USE);
    sim_vk.vkGetSemaphoreCounterValue(fixture.device, semaphore, &value);
    assert_only_violation(SIM_CHECK_DEAD_OBJECT);
}

static void queue_families_are_reported(void **)
{
    open_device((sim_desc){});
    VkQueueFamilyProperties families[4];
    uint32_t count = 4;
    CALL(vkGetPhysicalDeviceQueueFamilyProperties)(sim_get_handles(fixture.sim)->physical_device, &count,
                                                   families);
    assert_int_equal(count, SIM_FAMILY_COUNT);
    assert_true(families[SIM_FAMILY_GRAPHICS].queueFlags & VK_QUEUE_GRAPHICS_BIT);
    assert_int_equal(families[SIM_FAMILY_COMPUTE].queueFlags, VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT);
    assert_int_equal(families[SIM_FAMILY_TRANSFER].queueFlags, VK_QUEUE_TRANSFER_BIT);
}

/* "a" precedes "b" in one queue, "c" waits for "a", and "d" is independent. */
static VkSemaphore submit_four_command_buffers()
{
    VkSemaphore semaphore = open_device_with_semaphore();
    VkCommandBuffer recorded_first = record_label(SIM_FAMILY_TRANSFER, "b");
    sim_submit_to_queue(record_label(SIM_FAMILY_GRAPHICS, "c"),
                        (sim_submit_desc){.waits = {{semaphore, 1}}, .signals = {{semaphore, 2}}});
    sim_submit_to_queue(record_label(SIM_FAMILY_TRANSFER, "a"),
                        (sim_submit_desc){.signals = {{semaphore, 1}}});
    sim_submit_to_queue(recorded_first, (sim_submit_desc){});
    sim_submit_to_queue(record_label(SIM_FAMILY_TRANSFER, "d"), (sim_submit_desc){.queue_index = 1});
    return semaphore;
}

static void seeds_produce_every_legal_order_and_no_other(void **)
{
    const char *legal_orders = "abcd abdc adbc dabc acbd acdb adcb dacb";
    uint32_t seen_mask = 0;
    for (uint64_t seed = 0; seed < 200; seed++) {
        submit_four_command_buffers();
        sim_wait_idle(fixture.sim, seed);
        assert_int_equal(strlen(execution_order), 4);
        const char *match = strstr(legal_orders, execution_order);
        assert_non_null(match);
        seen_mask |= 1u << (match - legal_orders) / 5;
    }
    assert_int_equal(seen_mask, 0xff);
}

static void a_test_selects_the_order(void **)
{
    VkSemaphore semaphore = submit_four_command_buffers();
    assert_false(sim_step_queue(fixture.sim, SIM_FAMILY_GRAPHICS, 0));
    assert_true(sim_step_queue(fixture.sim, SIM_FAMILY_TRANSFER, 1));
    assert_true(sim_wait_semaphore(fixture.sim, semaphore, 2));
    assert_false(sim_wait_semaphore(fixture.sim, semaphore, 3));
    assert_string_equal(execution_order, "dac");
    assert_int_equal(sim_get_semaphore_value(fixture.sim, semaphore), 2);
    uint64_t rng_state = 0;
    assert_true(sim_step_random_queue(fixture.sim, &rng_state));
    assert_false(sim_step_random_queue(fixture.sim, &rng_state));
    assert_string_equal(execution_order, "dacb");
}

static void finishing_a_frame_executes_its_dependencies(void **)
{
    submit_four_command_buffers();
    sim_submit(record_label(SIM_FAMILY_GRAPHICS, "e"), 1);
    sim_finish(fixture.sim, 1);
    assert_string_equal(execution_order, "ace");
}

static void a_cycle_of_waits_is_reported(void **)
{
    VkSemaphore semaphore = open_device_with_semaphore();
    sim_submit_to_queue(sim_begin_commands(fixture.sim), (sim_submit_desc){.waits = {{semaphore, 1}}});
    sim_submit_to_queue(sim_begin_commands(fixture.sim), (sim_submit_desc){.signals = {{semaphore, 1}}});
    assert_false(sim_wait_semaphore(fixture.sim, semaphore, 1));
    assert_no_violations();
    sim_wait_idle(fixture.sim, 0);
    assert_only_violation(SIM_CHECK_SEMAPHORE);
}

static void a_command_buffer_with_a_destroyed_resource_can_only_be_discarded(void **)
{
    open_device((sim_desc){});
    VkBuffer buffer =
        bind_buffer(create_device_buffer(16), allocate_device_memory(VRAM_TYPE, MIB, nullptr), 0);
    VkCommandBuffer discarded = sim_begin_commands(fixture.sim), submitted = sim_begin_commands(fixture.sim);
    sim_cmd_use_buffer(discarded, buffer);
    sim_cmd_use_buffer(submitted, buffer);
    sim_vk.vkDestroyBuffer(fixture.device, buffer, nullptr);
    sim_discard_commands(discarded);
    assert_no_violations();
    sim_submit_to_queue(submitted, (sim_submit_desc){});
    assert_only_violation(SIM_CHECK_DEAD_OBJECT);
    sim_discard_commands(submitted);
    assert_only_violation(SIM_CHECK_ARGUMENT);
}

int main()
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(timeline_entry_points_follow_the_version),
        TEST_CASE(semaphore_queries_are_counted_and_validated),
        TEST_CASE(queue_families_are_reported),
        TEST_CASE(seeds_produce_every_legal_order_and_no_other),
        TEST_CASE(a_test_selects_the_order),
        TEST_CASE(finishing_a_frame_executes_its_dependencies),
        TEST_CASE(a_cycle_of_waits_is_reported),
        TEST_CASE(a_command_buffer_with_a_destroyed_resource_can_only_be_discarded),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
