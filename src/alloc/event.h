/* The calls that affect placement. They are reported to the pool's observer under the lock, in the order in
 * which they take effect. A pool with an observer never takes the fast paths, so those emit no events. */
#ifndef VKPOOL_ALLOC_EVENT_H
#define VKPOOL_ALLOC_EVENT_H

#include "alloc/pool.h"

/* Each comment lists the fields of vkpool_event that are set. */
typedef enum vkpool_event_type {
    VKPOOL_EVENT_ALLOC,          /* request; node, which is nullptr if the request failed */
    VKPOOL_EVENT_FREE,           /* node, which is still live */
    VKPOOL_EVENT_FREE_LATER,     /* node, which is still live */
    VKPOOL_EVENT_FREE_POSTPONED, /* node, which is still live; its RELEASE event is the free */
    VKPOOL_EVENT_RELEASE,        /* node, which is pending, and has waited for a timeline or a move */
    VKPOOL_EVENT_RENAME,         /* node, with its new name */
    VKPOOL_EVENT_MOVE,           /* node, at its new location */
    VKPOOL_EVENT_FRAME,       /* none: a frame has begun, or before the first one a timeline has progressed */
    VKPOOL_EVENT_BUDGET,      /* none: the heaps have new reports from the driver */
    VKPOOL_EVENT_MAINTENANCE, /* none: vkpool_run_maintenance is about to allocate spare blocks */
    VKPOOL_EVENT_TRIM,        /* block_list, or nullptr for the whole pool */
    VKPOOL_EVENT_ARENA_CREATE, /* block_list, arena_desc */
    VKPOOL_EVENT_ARENA_RESET,  /* block_list; its allocations get no FREE event */
    VKPOOL_EVENT_ARENA_DESTROY /* block_list; its allocations get no FREE event */
} vkpool_event_type;

typedef struct vkpool_event {
    vkpool_event_type type;
    const struct vkpool_request *request;
    const vkpool_node *node;
    const vkpool_block_list *block_list;
    const struct vkpool_arena_desc *arena_desc;
} vkpool_event;

#define VKPOOL_EMIT_EVENT(pool, ...)                                                 \
    do {                                                                             \
        VKPOOL_ASSERT_LOCKED(pool);                                                  \
        if (VKPOOL_UNLIKELY((pool)->extensions.observer))                            \
            (pool)->extensions.observer(pool, &(vkpool_event){.type = __VA_ARGS__}); \
    } while (0)

#endif
