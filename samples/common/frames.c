/* The frame loop. */
#include "frames.h"

frame_loop frames_create(const gpu_context *gpu, vkpool *pool, uint32_t in_flight)
{
    if (in_flight < 1 || in_flight > MAX_FRAMES_IN_FLIGHT)
        die("frames_create: in_flight (%u) is not from 1 to %u", in_flight, MAX_FRAMES_IN_FLIGHT);
    frame_loop loop = {.gpu = gpu, .pool = pool, .in_flight = in_flight};
    for (uint32_t i = 0; i < in_flight; i++)
        loop.batches[i] = gpu_create_batch(gpu);
    return loop;
}

void frames_destroy(frame_loop *loop)
{
    for (uint32_t i = 0; i < loop->in_flight; i++)
        gpu_destroy_batch(loop->gpu, &loop->batches[i]);
    *loop = (frame_loop){};
}

VkCommandBuffer frames_begin(frame_loop *loop)
{
    loop->frame++;
    loop->slot = (uint32_t)(loop->frame % loop->in_flight);
    VkCommandBuffer commands = gpu_record(loop->gpu, &loop->batches[loop->slot]);
    if (loop->frame > loop->completed + loop->in_flight)
        loop->completed = loop->frame - loop->in_flight;
    CHECK(vkpool_begin_frame(loop->pool, loop->frame, loop->completed));
    return commands;
}

void frames_submit(frame_loop *loop, VkSemaphore wait, VkSemaphore signal)
{
    gpu_submit(loop->gpu, &loop->batches[loop->slot], wait, signal);
}

void frames_drain(frame_loop *loop)
{
    for (uint32_t i = 0; i < loop->in_flight; i++)
        gpu_wait(loop->gpu, &loop->batches[i]);
    loop->completed = loop->frame++;
    CHECK(vkpool_begin_frame(loop->pool, loop->frame, loop->completed));
}
