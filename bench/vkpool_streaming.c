/* vkpool's adapters for rings and uploads. Neither stores a handle. */
#include "vkpool_state.h"

#include <vkpool/ring.h>
#include <vkpool/transfer.h>

static void *open_ring(const adapter_config *config)
{
    vkpool_adapter_state *state = create_vkpool_state(config);
    vkpool_ring *ring;
    CHECK_RESULT(vkpool_create_ring(state->pool,
                                    &(vkpool_ring_desc){.usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT}, &ring));
    state->stream = ring;
    return state;
}

static inline void ring_alloc(vkpool_adapter_state *state, const event *e, const char *)
{
    vkpool_ring_slice slice;
    CHECK_RESULT(vkpool_ring_alloc(state->stream, e->size, 0, &slice));
}

#define RING_FRAME(state, e, handle) advance_frame(state, FRAMES_IN_FLIGHT)
DEFINE_ADAPTER(adapter_vkpool_ring, vkpool_adapter_state, char, open_ring, destroy_vkpool_state, ring_alloc,
               ignore_event, RING_FRAME);

static void *open_transfer(const adapter_config *config)
{
    vkpool_adapter_state *state = create_vkpool_state(config);
    vkpool_transfer *transfer;
    CHECK_RESULT(vkpool_create_transfer(state->pool, nullptr, &transfer));
    state->stream = transfer;
    return state;
}

static inline void upload(vkpool_adapter_state *state, const event *e, uint32_t flags)
{
    const upload_job *job = state->config->upload;
    vkpool_buffer_region region = {
        .buffer = job->target, .buffer_info = &job->target_info, .offset = e->slot, .flags = flags};
    CHECK_RESULT(vkpool_upload_buffer(state->stream, job->commands, &region, job->data + e->slot, e->size));
}

#define COPY_WITHOUT_BARRIERS(state, e, handle) upload(state, e, VKPOOL_REGION_NO_BARRIERS)
DEFINE_ADAPTER(adapter_vkpool_upload, vkpool_adapter_state, char, open_transfer, destroy_vkpool_state,
               COPY_WITHOUT_BARRIERS, ignore_event, ADVANCE_FRAME);

#define COPY_WITH_BARRIERS(state, e, handle) upload(state, e, 0)
DEFINE_ADAPTER(adapter_vkpool_upload_with_barriers, vkpool_adapter_state, char, open_transfer,
               destroy_vkpool_state, COPY_WITH_BARRIERS, ignore_event, ADVANCE_FRAME);
