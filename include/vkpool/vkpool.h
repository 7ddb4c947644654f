/* vkpool: a suballocator of device memory for Vulkan buffers and images. This header is sufficient for most
 * programs.
 *
 * - A block is one VkDeviceMemory. An allocation is a range of a block, and a hole is a free range.
 * - Every function is thread-safe, except that no call may run concurrently with vkpool_destroy.
 * - A zero field selects the default. A `desc` struct is not retained after the call.
 * - Invalid usage returns VK_ERROR_VALIDATION_FAILED_EXT, logs the parameter and its value, and has no other
 *   effect. A call that fails zeroes `*out`.
 * - Only `id` is read from an allocation that is passed in, except as bind.h says of moves. A stale id, or
 * one from another pool, is invalid usage.
 * - With volk, include volk.h first or define VK_NO_PROTOTYPES. */
#ifndef VKPOOL_VKPOOL_H
#define VKPOOL_VKPOOL_H

#include "ranges.h"

#include <vulkan/vulkan_core.h>

typedef struct vkpool vkpool;
typedef struct vkpool_settings vkpool_settings;           /* options.h: limits, callbacks, debugging */
typedef struct vkpool_alloc_options vkpool_alloc_options; /* options.h: alignment, flags, arenas */

typedef enum vkpool_log_level {
    VKPOOL_LOG_ERROR,  /* invalid usage, or a leak */
    VKPOOL_LOG_WARNING /* the cause of an out-of-memory failure, or a likely mistake */
} vkpool_log_level;

/* The features and extensions that were enabled at device creation, not just supported. */
typedef enum vkpool_enabled_bits {
    VKPOOL_ENABLED_DEVICE_ADDRESS = 1 << 0,     /* bufferDeviceAddress */
    VKPOOL_ENABLED_BUDGET = 1 << 1,             /* VK_EXT_memory_budget */
    VKPOOL_ENABLED_PRIORITY = 1 << 2,           /* memoryPriority */
    VKPOOL_ENABLED_PAGEABLE = 1 << 3,           /* pageableDeviceLocalMemory */
    VKPOOL_ENABLED_DEDICATED = 1 << 4,          /* VK_KHR_dedicated_allocation; implied from 1.1 */
    VKPOOL_ENABLED_BIND2 = 1 << 5,              /* VK_KHR_bind_memory2; implied from 1.1 */
    VKPOOL_ENABLED_MAINTENANCE4 = 1 << 6,       /* maintenance4 */
    VKPOOL_ENABLED_PROTECTED = 1 << 7,          /* protectedMemory */
    VKPOOL_ENABLED_DEVICE_COHERENT = 1 << 8,    /* deviceCoherentMemory */
    VKPOOL_ENABLED_RAY_TRACING = 1 << 9,        /* VK_KHR_ray_tracing_pipeline */
    VKPOOL_ENABLED_ACCELERATION = 1 << 10,      /* VK_KHR_acceleration_structure */
    VKPOOL_ENABLED_DESCRIPTOR_BUFFER = 1 << 11, /* VK_EXT_descriptor_buffer */
    VKPOOL_ENABLED_EXTERNAL_FD = 1 << 12,       /* VK_KHR_external_memory_fd */
    VKPOOL_ENABLED_EXTERNAL_HOST = 1 << 13,     /* VK_EXT_external_memory_host */
    VKPOOL_ENABLED_DEBUG_UTILS = 1 << 14,       /* VK_EXT_debug_utils; never in device_info */
    VKPOOL_ENABLED_DESCRIPTOR_HEAP = 1 << 15,   /* VK_EXT_descriptor_heap */
    VKPOOL_ENABLED_DEVICE_GROUP = 1 << 16       /* the device has several physical devices */
} vkpool_enabled_bits;

typedef struct vkpool_desc {
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;
    PFN_vkGetInstanceProcAddr get_instance_proc_addr; /* volk's or the loader's */
    uint32_t api_version;                             /* as in VkApplicationInfo; see vkpool_create */
    const VkDeviceCreateInfo *device_info;            /* optional: lists enabled features and extensions */
    uint32_t enabled;                                 /* vkpool_enabled_bits, combined with device_info */
    const VkAllocationCallbacks *host_allocator;      /* optional: used for all host allocations */

    vkpool_fit fit;
    vkpool_merge merge;
    uint32_t merge_threshold;     /* for deferred merging; 0 means 100 */
    VkDeviceSize min_alignment;   /* a power of two; every offset is a multiple of it */
    VkDeviceSize min_block_bytes; /* the initial block size, which grows with usage; 0 means 4 MiB */
    /* The limit of block growth; 0 means 256 MiB. A larger request gets a block of its own size. */
    VkDeviceSize max_block_bytes;

    /* If `log` is NULL, errors are written to standard error and warnings are discarded. The callback runs on
     * the calling thread, and its calls on this pool are rejected. */
    void (*log)(void *user, vkpool_log_level level, const char *message);
    void *user;                      /* passed to every callback */
    const vkpool_settings *settings; /* optional */
} vkpool_desc;

/* The CPU's access pattern, which determines the memory type. UPLOAD, DYNAMIC and READBACK memory is
 * persistently mapped, and host-coherent if the resource supports such a memory type. */
typedef enum vkpool_access {
    VKPOOL_ACCESS_GPU,          /* the CPU never accesses it */
    VKPOOL_ACCESS_UPLOAD,       /* the CPU writes, the GPU copies from it once: staging */
    VKPOOL_ACCESS_DYNAMIC,      /* the CPU writes often, the GPU reads it directly */
    VKPOOL_ACCESS_READBACK,     /* the GPU writes, the CPU reads */
    VKPOOL_ACCESS_GPU_MAPPABLE, /* as GPU, but mapped if that does not slow the GPU: test `mapped` */
    VKPOOL_ACCESS_TRANSIENT     /* as GPU, but lazily allocated if the attachment supports it */
} vkpool_access;

/* Whether a resource is linear or non-linear, for bufferImageGranularity. UNKNOWN is always valid, but pads
 * the allocation to whole granularity pages. */
typedef enum vkpool_kind {
    VKPOOL_KIND_UNKNOWN,
    VKPOOL_KIND_LINEAR, /* buffers and linear images */
    VKPOOL_KIND_OPTIMAL /* other images */
} vkpool_kind;

typedef struct vkpool_alloc_desc {
    VkBuffer buffer; /* set buffer or image: its requirements are queried, and it is bound */
    VkImage image;
    const VkBufferCreateInfo *buffer_info; /* optional: supplies usage and tiling */
    const VkImageCreateInfo *image_info;
    /* Alternatively, a requirements-only request: no field may be 0, and the application binds the memory. */
    VkMemoryRequirements requirements;
    vkpool_kind kind; /* inferred from buffer or image_info */
    vkpool_access access;
    const char *name;                    /* optional, copied */
    const vkpool_alloc_options *options; /* optional */
} vkpool_alloc_desc;

typedef enum vkpool_allocation_bits {
    VKPOOL_ALLOCATION_SPILLED = 1 << 0,    /* fell back from its preferred heap, which was full */
    VKPOOL_ALLOCATION_DEDICATED = 1 << 1,  /* the only allocation in its block */
    VKPOOL_ALLOCATION_NEEDS_FLUSH = 1 << 2 /* not coherent: use vkpool_flush and vkpool_invalidate */
} vkpool_allocation_bits;

typedef struct vkpool_allocation {
    VkDeviceMemory memory;
    VkDeviceSize offset, size; /* `size` is the requested size */
    void *mapped;              /* pointer to its first byte, or NULL if it is not mapped */
    uint64_t id;               /* 0 is the null allocation */
    uint32_t memory_type;
    uint32_t flags; /* vkpool_allocation_bits */
} vkpool_allocation;

/* An api_version of 0 means the lowest version in which device_info is valid, and 1.0 without one. It is
 * invalid usage if an enabled feature is not available in that version. */
VKPOOL_API VkResult vkpool_create(const vkpool_desc *desc, vkpool **out);

/* The GPU must have finished using the pool's memory. Live allocations are logged as leaks and freed, and
 * their library-owned resources are destroyed. NULL is ignored. */
VKPOOL_API void vkpool_destroy(vkpool *pool);

/* Allocates memory, and binds it if desc->buffer or desc->image is set.
 * In a full heap, a request for mapped memory may map a block that other allocations use. So outside an
 * arena, a Vulkan call that takes an allocation's host-visible `memory` must not run concurrently with such a
 * request; vkpool_bind may. Returns VK_ERROR_OUT_OF_DEVICE_MEMORY after every suitable heap has failed. It is
 * invalid usage if no memory type satisfies both the requirements and `access`. */
VKPOOL_API VkResult vkpool_alloc(vkpool *pool, const vkpool_alloc_desc *desc, vkpool_allocation *out);

/* Frees an allocation from vkpool_alloc. The GPU must have finished using it, except that the release waits
 * for a move, and for an upload or a readback that a semaphore shows unfinished (timeline.h). It fails only
 * on invalid usage. Id 0 is ignored. */
VKPOOL_API VkResult vkpool_free(vkpool *pool, const vkpool_allocation *allocation);

typedef struct vkpool_buffer_desc {
    VkBufferCreateInfo info; /* sType may be 0 */
    vkpool_access access;
    const char *name;
    const vkpool_alloc_options *options;
} vkpool_buffer_desc;

typedef struct vkpool_buffer {
    VkBuffer buffer;
    VkDeviceAddress address; /* set for SHADER_DEVICE_ADDRESS usage */
    vkpool_allocation allocation;
} vkpool_buffer;

typedef struct vkpool_image_desc {
    /* sType may be 0. A zero height, depth, level count, layer count or sample count means 1. A zero
     * imageType is inferred from the extent: if sType is 0, a non-zero height selects 2D, and a depth above 1
     * selects 3D. Two exceptions: a zero height is invalid usage for an attachment, and a CUBE_COMPATIBLE
     * image has 6 layers by default. */
    VkImageCreateInfo info;
    vkpool_access access;
    const char *name;
    const vkpool_alloc_options *options;
} vkpool_image_desc;

typedef struct vkpool_image {
    VkImage image;
    vkpool_allocation allocation;
} vkpool_image;

/* Create a resource, allocate its memory and bind it. A failure rolls back every step. As in Vulkan, the
 * application must ensure that the device supports an image's format and extent. Usage and create flags in
 * the pNext chain are honoured. A capture-replay or ZERO_INITIALIZED resource gets a dedicated block with the
 * flags that it requires. */
VKPOOL_API VkResult vkpool_create_buffer(vkpool *pool, const vkpool_buffer_desc *desc, vkpool_buffer *out);
VKPOOL_API VkResult vkpool_create_image(vkpool *pool, const vkpool_image_desc *desc, vkpool_image *out);

/* Destroy the resource and free its memory, with the semantics of vkpool_free. */
VKPOOL_API VkResult vkpool_destroy_buffer(vkpool *pool, const vkpool_buffer *buffer);
VKPOOL_API VkResult vkpool_destroy_image(vkpool *pool, const vkpool_image *image);

/* Flush after the CPU writes, and invalidate before it reads. `offset` is relative to the start of the
 * allocation, and VK_WHOLE_SIZE extends to its end. On coherent memory they only validate their arguments. */
VKPOOL_API VkResult vkpool_flush(vkpool *pool, const vkpool_allocation *allocation, VkDeviceSize offset,
                                 VkDeviceSize size);
VKPOOL_API VkResult vkpool_invalidate(vkpool *pool, const vkpool_allocation *allocation, VkDeviceSize offset,
                                      VkDeviceSize size);

/* Declares that commands recorded from now on belong to `frame`, and that the GPU has completed every frame
 * up to `completed_frame`. Frame numbers start at 1, and a `completed_frame` of 0 means none.
 * `completed_frame` must be less than `frame`, and neither may decrease.
 * The call processes deferred frees, frees empty blocks whose idle timeout has expired, and updates budgets;
 * vkpool_run_maintenance takes over the last two.
 * Deferred frees, rings, transfers and moves on the frame counter are rejected until it is first called;
 * otherwise it is optional. It also does what vkpool_poll does (timeline.h). */
VKPOOL_API VkResult vkpool_begin_frame(vkpool *pool, uint64_t frame, uint64_t completed_frame);

/* A deferred free: frees an allocation, and destroys its library-owned buffer, image or slice, after the
 * current frame, and the allocation's uploads, readbacks and moves, have completed. The id is invalidated
 * immediately. It fails only on invalid usage. Id 0 is ignored. */
VKPOOL_API VkResult vkpool_free_later(vkpool *pool, const vkpool_allocation *allocation);

/* Frees every empty block with vkFreeMemory. */
VKPOOL_API VkResult vkpool_trim(vkpool *pool);

/* Makes the slow driver calls that can be made apart from a request: it frees the blocks that the pool has
 * released, queries the budgets, and allocates and maps spare blocks where the pool is growing. It is
 * optional. Call it about once a frame on a worker thread; without frames, several times a second. For 64
 * frames after a call, other calls leave that work to the next one, unless they would otherwise spill or
 * fail. vkpool_trim and the destruction of an arena still free their blocks at once, as does the free of
 * imported or exported memory. on_block_allocated and on_block_freed run on the thread that calls the driver.
 * A spare block that the driver refuses is not an error, unless the result is VK_ERROR_DEVICE_LOST. */
VKPOOL_API VkResult vkpool_run_maintenance(vkpool *pool);

#endif
