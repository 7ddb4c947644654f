/* Command buffers with their fences, and conservative barriers. */
#ifndef COMMON_COMMANDS_H
#define COMMON_COMMANDS_H

#include "gpu.h"

/* The objects for one submission. Different batches may be used on different threads. */
typedef struct gpu_batch {
    VkCommandPool command_pool;
    VkCommandBuffer commands;
    VkFence fence; /* signalled unless the batch is in flight */
} gpu_batch;

gpu_batch gpu_create_batch(const gpu_context *gpu);
void gpu_destroy_batch(const gpu_context *gpu, const gpu_batch *batch); /* waits for it first */

/* Waits for the batch's last submission, and begins recording again. */
VkCommandBuffer gpu_record(const gpu_context *gpu, const gpu_batch *batch);
/* Ends the recording and submits it. The semaphores are optional. */
void gpu_submit(const gpu_context *gpu, const gpu_batch *batch, VkSemaphore wait, VkSemaphore signal);
void gpu_wait(const gpu_context *gpu, const gpu_batch *batch);

/* For one-time work: record into `commands` between the two calls. When gpu_finish returns, the work is
 * complete, its writes are visible to the host, and the batch is destroyed. */
gpu_batch gpu_begin(const gpu_context *gpu);
void gpu_finish(const gpu_context *gpu, const gpu_batch *batch);

/* Records a barrier that makes all earlier writes visible to all later commands and to the host. */
void gpu_record_barrier(VkCommandBuffer commands);
/* Records a full barrier with a layout transition, for all levels and layers of a color image. */
void gpu_record_transition(VkCommandBuffer commands, VkImage image, VkImageLayout from, VkImageLayout to);

#endif
