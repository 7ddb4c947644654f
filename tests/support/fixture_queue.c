#include "support/fixture_queue.h"

void fixture_open_with_semaphores(fixture_desc desc)
{
    desc.sim.contents = true;
    desc.sim.features |= SIM_TIMELINE_SEMAPHORE;
    fixture_open(desc);
}

test_queue create_test_queue(uint32_t family)
{
    test_queue queue = {.family = family, .semaphore = sim_create_semaphore(fixture.sim, 0)};
    vkpool_timeline_desc desc = {.semaphore = queue.semaphore, .name = "queue"};
    assert_success(vkpool_create_timeline(fixture.pool, &desc, &queue.timeline));
    begin_next_value(&queue);
    return queue;
}

void destroy_test_queue(test_queue *queue)
{
    execute_current_value(queue);
    assert_success(vkpool_destroy_timeline(fixture.pool, queue->timeline));
    sim_destroy_semaphore(fixture.sim, queue->semaphore);
}

void begin_next_value(test_queue *queue)
{
    assert_null(queue->commands);
    assert_success(vkpool_advance_timeline(fixture.pool, queue->timeline, ++queue->value, 0));
    queue->commands = sim_begin_family_commands(fixture.sim, queue->family);
}

void submit_current_value(test_queue *queue)
{
    sim_submit_to_queue(queue->commands, (sim_submit_desc){.signals = {{queue->semaphore, queue->value}}});
    queue->commands = VK_NULL_HANDLE;
}

void execute_current_value(test_queue *queue)
{
    if (queue->commands)
        submit_current_value(queue);
    assert_true(sim_wait_semaphore(fixture.sim, queue->semaphore, queue->value));
}
