/* The aliasing planner: assigns offsets to objects with known lifetimes, such that simultaneously live
 * objects never overlap. It is stateless and requires no Vulkan header. For buffers and images, see
 * alias.h. */
#ifndef VKPOOL_PLANNER_H
#define VKPOOL_PLANNER_H

#include "ranges.h"

/* The maximum vkpool_plan_desc::count. A larger count is rejected with BAD_SIZE. */
#define VKPOOL_PLAN_MAX_COUNT 1000000

/* The search budget for reducing a plan's height. It is counted in steps, not in time, so the same input
 * gives the same plan on every machine. The search stops early if it reaches the lower bound. */
typedef enum vkpool_effort {
    VKPOOL_EFFORT_DEFAULT, /* tens of milliseconds: for a render graph that changes occasionally */
    VKPOOL_EFFORT_QUICK,   /* one pass and no search: for a graph that changes every frame */
    VKPOOL_EFFORT_THOROUGH /* seconds: for a build step */
} vkpool_effort;

typedef struct vkpool_lifetime {
    uint64_t size;        /* it must not be 0 */
    uint64_t alignment;   /* any number; 0 means 1 */
    uint64_t first, last; /* the first and last use, inclusive, in any unit such as passes */
} vkpool_lifetime;

typedef struct vkpool_plan_desc {
    const vkpool_lifetime *lifetimes;
    uint32_t count;
    vkpool_effort effort;
    vkpool_host_allocator host_allocator;
} vkpool_plan_desc;

typedef struct vkpool_plan {
    uint64_t height;      /* the maximum of offset + size: the memory that the plan requires */
    uint64_t lower_bound; /* the maximum total size live at one time; no height is lower */
    uint32_t culprit;     /* after BAD_SIZE or BAD_LIFETIME, the index of the invalid lifetime */
} vkpool_plan;

/* Writes `desc->count` offsets. Returns BAD_LIFETIME if a `last` is less than its `first`, and BAD_SIZE if a
 * size is 0 or the sizes and their padding total 2^63 or more. A failure does not modify `offsets`. */
VKPOOL_API vkpool_ranges_result vkpool_plan_offsets(const vkpool_plan_desc *desc, uint64_t *offsets,
                                                    vkpool_plan *out);

#endif
