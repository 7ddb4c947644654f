/* Ranges: the free-list engine as a standalone allocator. It suballocates any interval of offsets (a buffer,
 * a descriptor heap, a file) and never accesses the underlying storage. It requires no Vulkan header. Access
 * to a vkpool_ranges must be externally synchronized. A call that fails has no effect. */
#ifndef VKPOOL_RANGES_H
#define VKPOOL_RANGES_H

#include "api.h"

#include <stddef.h>
#include <stdint.h>

/* The policy that selects a hole (a free range) for a request. Both policies are exact if every hole is
 * aligned for the request. If the selected hole is too small after alignment, the best or first hole that is
 * guaranteed to fit is used. */
typedef enum vkpool_fit {
    VKPOOL_FIT_DEFAULT, /* best */
    VKPOOL_FIT_BEST,    /* a smallest hole that fits */
    VKPOOL_FIT_FIRST    /* the lowest offset that fits; in a pool, the oldest block first */
} vkpool_fit;

/* When a freed range is coalesced with adjacent holes. No mode fails a request that coalescing would
 * satisfy. */
typedef enum vkpool_merge {
    VKPOOL_MERGE_DEFAULT,   /* immediate */
    VKPOOL_MERGE_IMMEDIATE, /* in the call that frees it */
    VKPOOL_MERGE_DEFERRED,  /* when more than merge_threshold holes are unmerged, or no hole fits */
    VKPOOL_MERGE_ON_DEMAND  /* only when no hole fits a request */
} vkpool_merge;

typedef enum vkpool_ranges_result {
    VKPOOL_RANGES_OK,
    VKPOOL_RANGES_NO_PLACE,       /* out of space: no hole fits the request */
    VKPOOL_RANGES_NO_HOST_MEMORY, /* a host allocation for metadata failed */
    VKPOOL_RANGES_BAD_POINTER,    /* a required pointer is NULL */
    VKPOOL_RANGES_BAD_SIZE,       /* a size is 0, or sizes overflow */
    VKPOOL_RANGES_BAD_ALIGNMENT,  /* an alignment is 0 */
    VKPOOL_RANGES_BAD_SETTING,    /* an enum field of the description has an invalid value */
    VKPOOL_RANGES_BAD_ID,         /* the id is stale, already freed, from another object or invalid */
    VKPOOL_RANGES_BAD_LIFETIME,   /* a lifetime ends before it starts */
    VKPOOL_RANGES_CORRUPT         /* the metadata is corrupt */
} vkpool_ranges_result;

/* Replaces the C runtime's allocator for host memory. Set both functions or neither. */
typedef struct vkpool_host_allocator {
    void *(*allocate)(void *user, size_t bytes, size_t alignment); /* returns NULL on failure */
    void (*release)(void *user, void *memory);
    void *user;
} vkpool_host_allocator;

typedef struct vkpool_ranges vkpool_ranges;

typedef struct vkpool_ranges_desc {
    uint64_t size; /* offsets are in [0, size); it must not be 0 */
    vkpool_fit fit;
    vkpool_merge merge;
    uint32_t merge_threshold; /* for deferred merging; 0 means 100 */
    vkpool_host_allocator host_allocator;
} vkpool_ranges_desc;

typedef struct vkpool_range {
    uint64_t offset;
    uint64_t id; /* 0 is the null range. It is the only field read from a range that is passed in. */
} vkpool_range;

/* `desc` is not retained. On failure `*out` is NULL. */
VKPOOL_API vkpool_ranges_result vkpool_ranges_create(const vkpool_ranges_desc *desc, vkpool_ranges **out);

/* Also frees all live ranges. NULL is ignored. */
VKPOOL_API void vkpool_ranges_destroy(vkpool_ranges *ranges);

/* Allocates `size` units at a multiple of `alignment`, which is any positive number. Alignment padding
 * remains free. It returns NO_PLACE only if no hole fits. On failure `*out` is zeroed. */
VKPOOL_API vkpool_ranges_result vkpool_ranges_alloc(vkpool_ranges *ranges, uint64_t size, uint64_t alignment,
                                                    vkpool_range *out);

/* Allocates no memory, so it fails only for an invalid id. Id 0 is ignored. */
VKPOOL_API vkpool_ranges_result vkpool_ranges_free(vkpool_ranges *ranges, vkpool_range range);

/* Frees every range. Their ids become stale. */
VKPOOL_API vkpool_ranges_result vkpool_ranges_clear(vkpool_ranges *ranges);

/* A live range or a hole. */
typedef struct vkpool_range_info {
    uint64_t offset, size;
    uint64_t id;   /* 0 for a hole */
    uint32_t user; /* from vkpool_ranges_set_user, else 0 */
} vkpool_range_info;

VKPOOL_API vkpool_ranges_result vkpool_ranges_query(const vkpool_ranges *ranges, vkpool_range range,
                                                    vkpool_range_info *out);

/* Stores an application-defined value with the range, such as an index into a table. */
VKPOOL_API vkpool_ranges_result vkpool_ranges_set_user(vkpool_ranges *ranges, vkpool_range range,
                                                       uint32_t user);

typedef struct vkpool_ranges_stats {
    uint64_t size, live_size, peak_live_size;
    uint64_t range_count, largest_hole;
    double fragmentation; /* 1 - largest hole / free size; 0 when nothing is free */
} vkpool_ranges_stats;

/* Reads only counters and the free-list index; it does not iterate over the ranges. */
VKPOOL_API vkpool_ranges_result vkpool_ranges_get_stats(const vkpool_ranges *ranges,
                                                        vkpool_ranges_stats *out);

/* Visits every range and hole in order of increasing offset. `visit` must not modify `ranges`. */
VKPOOL_API vkpool_ranges_result vkpool_ranges_walk(const vkpool_ranges *ranges,
                                                   void (*visit)(void *user, const vkpool_range_info *info),
                                                   void *user);

/* Validates all metadata, in time proportional to the number of ranges. */
VKPOOL_API vkpool_ranges_result vkpool_ranges_validate(const vkpool_ranges *ranges);

/* Returns a static string that describes `result`. */
VKPOOL_API const char *vkpool_ranges_explain(vkpool_ranges_result result);

#endif
