/* Records, submits and waits for command buffers. */
#include "commands.h"

gpu_batch gpu_create_batch(const gpu_context *gpu)
{
    gpu_batch batch = {};
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                    .queueFamilyIndex = gpu->queue_family};
    CHECK(vkCreateCommandPool(gpu->device, &pool, nullptr, &batch.command_pool));
    VkCommandBufferAllocateInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                            .commandPool = batch.command_pool,
                                            .commandBufferCount = 1};
    CHECK(vkAllocateCommandBuffers(gpu->device, &commands, &batch.commands));
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO,
                               .flags = VK_FENCE_CREATE_SIGNALED_BIT};
    CHECK(vkCreateFence(gpu->device, &fence, nullptr, &batch.fence));
    return batch;
}

void gpu_destroy_batch(const gpu_context *gpu, const gpu_batch *batch)
{
    gpu_wait(gpu, batch);
    vkDestroyFence(gpu->device, batch->fence, nullptr);
    vkDestroyCommandPool(gpu->device, batch->command_pool, nullptr);
}

VkCommandBuffer gpu_record(const gpu_context *gpu, const gpu_batch *batch)
{
    gpu_wait(gpu, batch);
    CHECK(vkResetCommandPool(gpu->device, batch->command_pool, 0));
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    CHECK(vkBeginCommandBuffer(batch->commands, &begin));
    return batch->commands;
}

void gpu_submit(const gpu_context *gpu, const gpu_batch *batch, VkSemaphore wait, VkSemaphore signal)
{
    CHECK(vkEndCommandBuffer(batch->commands));
    CHECK(vkResetFences(gpu->device, 1, &batch->fence));
    VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                           .waitSemaphoreCount = wait ? 1 : 0,
                           .pWaitSemaphores = &wait,
                           .pWaitDstStageMask = &stage,
                           .commandBufferCount = 1,
                           .pCommandBuffers = &batch->commands,
                           .signalSemaphoreCount = signal ? 1 : 0,
                           .pSignalSemaphores = &signal};
    monitor_lock(gpu->queue_guard);
    CHECK(vkQueueSubmit(gpu->queue, 1, &submit, batch->fence));
    monitor_unlock(gpu->queue_guard);
}

void gpu_wait(const gpu_context *gpu, const gpu_batch *batch)
{
    CHECK(vkWaitForFences(gpu->device, 1, &batch->fence, VK_TRUE, UINT64_MAX));
}

gpu_batch gpu_begin(const gpu_context *gpu)
{
    gpu_batch batch = gpu_create_batch(gpu);
    gpu_record(gpu, &batch);
    return batch;
}

void gpu_finish(const gpu_context *gpu, const gpu_batch *batch)
{
    gpu_record_barrier(batch->commands);
    gpu_submit(gpu, batch, VK_NULL_HANDLE, VK_NULL_HANDLE);
    gpu_destroy_batch(gpu, batch);
}

void gpu_record_barrier(VkCommandBuffer commands)
{
    VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                               .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT |
                                                VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0,
                         nullptr, 0, nullptr);
}

void gpu_record_transition(VkCommandBuffer commands, VkImage image, VkImageLayout from, VkImageLayout to)
{
    VkImageMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                    .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                    .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
                                    .oldLayout = from,
                                    .newLayout = to,
                                    .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .image = image,
                                    .subresourceRange = {.aspectMask = VK_IMAGE_ASPECT_COLOR_BIT,
                                                         .levelCount = VK_REMAINING_MIP_LEVELS,
                                                         .layerCount = VK_REMAINING_ARRAY_LAYERS}};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0,
                         0, nullptr, 0, nullptr, 1, &barrier);
}
