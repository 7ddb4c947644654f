/* Frames in flight, each with a fence from which the completed frame is reported to the pool. */
#ifndef COMMON_FRAMES_H
#define COMMON_FRAMES_H

#include "commands.h"

constexpr uint32_t MAX_FRAMES_IN_FLIGHT = 16;

typedef struct frame_loop {
    const gpu_context *gpu;
    vkpool *pool;
    uint32_t in_flight;
    uint64_t frame;     /* the current frame, from 1 */
    uint64_t completed; /* the last frame that was waited for */
    uint32_t slot;      /* frame % in_flight: an index for the caller's per-frame data */
    gpu_batch batches[MAX_FRAMES_IN_FLIGHT];
} frame_loop;

frame_loop frames_create(const gpu_context *gpu, vkpool *pool, uint32_t in_flight);
void frames_destroy(frame_loop *loop); /* waits for all frames first */

/* Waits for the frame `in_flight` earlier, calls vkpool_begin_frame, and returns a command buffer to
 * record into. */
VkCommandBuffer frames_begin(frame_loop *loop);
/* The semaphores are optional. */
void frames_submit(frame_loop *loop, VkSemaphore wait, VkSemaphore signal);
/* Waits for every frame, then begins an empty one to report their completion to the pool. */
void frames_drain(frame_loop *loop);

#endif
