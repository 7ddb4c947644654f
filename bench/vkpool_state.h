/* The state that vkpool's adapters share, and their default event handlers.
 * A handle is just an allocation's id, as VMA's is one pointer, so both handle tables have the same size. */
#ifndef BENCH_VKPOOL_STATE_H
#define BENCH_VKPOOL_STATE_H

#include "adapters.h"
#include "bench.h"

#include <vkpool/options.h>

typedef struct vkpool_adapter_state {
    vkpool *pool;
    uint32_t type_bits;
    const vkpool_alloc_options *options; /* nullptr unless the configuration sets an option */
    vkpool_alloc_options option_storage;
    const char *name;
    uint64_t frame;
    const adapter_config *config;
    void *stream; /* a ring or a transfer, which the pool destroys */
} vkpool_adapter_state;

vkpool *create_configured_pool(const adapter_config *config);
void *create_vkpool_state(const adapter_config *config);
void destroy_vkpool_state(void *opaque);

/* Begins the next frame. `in_flight` frames, including the new one, are incomplete. */
static inline void advance_frame(vkpool_adapter_state *state, uint64_t in_flight)
{
    state->frame++;
    CHECK_RESULT(vkpool_begin_frame(state->pool, state->frame,
                                    state->frame > in_flight ? state->frame - in_flight : 0));
}

static inline void allocate_memory(vkpool_adapter_state *state, const event *e, uint64_t *id)
{
    vkpool_alloc_desc desc = {.requirements = get_requirements(e, state->type_bits),
                              .kind = (vkpool_kind)e->kind,
                              .access = (vkpool_access)e->access,
                              .name = state->name,
                              .options = state->options};
    vkpool_allocation allocation;
    CHECK_RESULT(vkpool_alloc(state->pool, &desc, &allocation));
    *id = allocation.id;
}

#define FREE_MEMORY(state, e, handle) \
    CHECK_RESULT(vkpool_free((state)->pool, &(vkpool_allocation){.id = *(handle)}))
#define ADVANCE_FRAME(state, e, handle) advance_frame(state, 1)

#define DEFINE_VKPOOL_ADAPTER(name, on_alloc, on_free, on_other)                                    \
    DEFINE_ADAPTER(name, vkpool_adapter_state, uint64_t, create_vkpool_state, destroy_vkpool_state, \
                   on_alloc, on_free, on_other)

/* Defines an adapter whose EVENT_OTHER runs the function body that follows the macro. */
#define DEFINE_VKPOOL_OPERATION(name)                                                                 \
    static inline void name##_once(vkpool_adapter_state *state, const vkpool_allocation *allocation); \
    static inline void name##_event(vkpool_adapter_state *state, const event *, const uint64_t *id)   \
    {                                                                                                 \
        name##_once(state, &(vkpool_allocation){.id = *id});                                          \
    }                                                                                                 \
    DEFINE_VKPOOL_ADAPTER(name, allocate_memory, FREE_MEMORY, name##_event);                          \
    static inline void name##_once(vkpool_adapter_state *state,                                       \
                                   [[maybe_unused]] const vkpool_allocation *allocation)

#endif
