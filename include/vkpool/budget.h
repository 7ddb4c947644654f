/* Memory budgets: the device extensions that let vkpool track them, and the cause of an allocation failure.
 * Each heap's budget and usage are in stats.h; heap limits and the pressure callback are in options.h. */
#ifndef VKPOOL_BUDGET_H
#define VKPOOL_BUDGET_H

#include "options.h"

typedef enum vkpool_cause {
    VKPOOL_CAUSE_NONE,
    VKPOOL_CAUSE_HEAP_FULL,    /* vkAllocateMemory failed, or the heap is too small */
    VKPOOL_CAUSE_BUDGET,       /* a new block would exceed the heap's budget */
    VKPOOL_CAUSE_CAP,          /* a new block would exceed heap_cap_bytes or an arena's max_bytes */
    VKPOOL_CAUSE_SIZE_LIMIT,   /* the request exceeds maxMemoryAllocationSize */
    VKPOOL_CAUSE_COUNT_LIMIT,  /* maxMemoryAllocationCount is reached */
    VKPOOL_CAUSE_NO_NEW_BLOCK, /* the request set VKPOOL_ALLOC_NO_NEW_BLOCK */
    VKPOOL_CAUSE_FRAGMENTATION /* no new block is available, and the free bytes are not contiguous */
} vkpool_cause;

struct vkpool_shortage {
    vkpool_cause cause;
    uint32_t heap, memory_type;
    VkDeviceSize request_bytes;
    VkDeviceSize free_bytes, largest_hole_bytes; /* in the blocks eligible for the request */
    VkDeviceSize usage_bytes, budget_bytes;      /* of the heap */
    /* The heap's deferred frees. If they cover the request, retry it once their values have completed. */
    VkDeviceSize pending_bytes;
};

/* Returns the shortage, which is the out-of-memory report, of the pool's most recent failed request. It
 * describes the request's preferred heap, and its cause is NONE if no request has failed. The log callback
 * receives the same information as a warning, on the requesting thread. */
VKPOOL_API VkResult vkpool_get_shortage(vkpool *pool, vkpool_shortage *out);

/* The recommended extensions and features ("wishes") that a device supports: budgets, priorities, pageable
 * memory, and on Vulkan 1.0 dedicated allocations. The struct contains pointers to itself, so do not copy
 * it. */
typedef struct vkpool_wishes {
    const char *extensions[8]; /* add these to ppEnabledExtensionNames, omitting duplicates */
    uint32_t extension_count;
    const void *features; /* use as VkDeviceCreateInfo::pNext: the structs below, followed by `next` */
    uint32_t enabled;     /* for vkpool_desc::enabled, if device_info is not passed */
    VkPhysicalDeviceMemoryPriorityFeaturesEXT priority;
    VkPhysicalDevicePageableDeviceLocalMemoryFeaturesEXT pageable;
} vkpool_wishes;

/* Call it before vkCreateDevice. It reads only instance, physical_device, get_instance_proc_addr,
 * api_version, host_allocator and log from `desc`. `next` is the application's feature chain, or NULL; a
 * struct that is already in that chain is neither added again nor modified. */
VKPOOL_API VkResult vkpool_get_wishes(const vkpool_desc *desc, const void *next, vkpool_wishes *out);

#endif
