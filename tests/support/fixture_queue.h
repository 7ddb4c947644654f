/* A queue of the simulated device with a timeline semaphore, and the pool's timeline on it. The fixture must
 * have been opened with SIM_TIMELINE_SEMAPHORE. */
#ifndef TESTS_SUPPORT_FIXTURE_QUEUE_H
#define TESTS_SUPPORT_FIXTURE_QUEUE_H

#include "support/fixture.h"

#include <vkpool/timeline.h>

typedef struct test_queue {
    uint32_t family;
    VkSemaphore semaphore;
    vkpool_timeline timeline;
    uint64_t value;           /* the current value */
    VkCommandBuffer commands; /* of that value, until it is submitted */
} test_queue;

/* As fixture_open, with contents and timeline semaphores. It begins no frame. */
void fixture_open_with_semaphores(fixture_desc desc);

/* The result has begun value 1. */
test_queue create_test_queue(uint32_t family);
/* Executes all of its work, and destroys the timeline and the semaphore. */
void destroy_test_queue(test_queue *queue);

/* Advances the timeline, and begins a command buffer. */
void begin_next_value(test_queue *queue);
/* Submits the command buffer, to signal the current value. Executes nothing, and does not call the pool. */
void submit_current_value(test_queue *queue);
/* Submits the command buffer unless that has been done, and executes the queue's work. Does not call the
 * pool. */
void execute_current_value(test_queue *queue);

#endif
