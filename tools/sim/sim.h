/* A simulated Vulkan device, reached through vkGetInstanceProcAddr, that validates memory usage. Devices
 * share no state. Every function is thread-safe, but a command buffer must be recorded by one thread at a
 * time. A zeroed field selects the default. */
#ifndef SIM_H
#define SIM_H

#include "sim_layout.h"
#include "sim_vulkan.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sim_device sim_device;

/* Extensions with their features. */
enum {
    /* Core in Vulkan 1.1. On 1.0, these eight provide the KHR-suffixed entry points. */
    SIM_PROPERTIES2 = 1 << 0,
    SIM_REQUIREMENTS2 = 1 << 1,
    SIM_DEDICATED_ALLOCATION = 1 << 2,
    SIM_BIND2 = 1 << 3,
    SIM_MAINTENANCE3 = 1 << 4,
    SIM_EXTERNAL_MEMORY = 1 << 5,
    SIM_YCBCR = 1 << 6,
    SIM_DEVICE_GROUP = 1 << 7,
    SIM_CORE_1_1 = (1 << 8) - 1,
    /* Disabled unless requested, on every version. */
    SIM_DEVICE_ADDRESS = 1 << 8,
    SIM_MAINTENANCE4 = 1 << 9, /* on 1.3 its entry points are always available */
    SIM_MAINTENANCE5 = 1 << 10,
    SIM_MEMORY_BUDGET = 1 << 11,
    SIM_MEMORY_PRIORITY = 1 << 12,
    SIM_PAGEABLE_MEMORY = 1 << 13,
    SIM_AMD_COHERENT = 1 << 14,
    SIM_PROTECTED = 1 << 15,
    SIM_SPARSE = 1 << 16,
    SIM_EXTERNAL_FD = 1 << 17,
    SIM_EXTERNAL_HOST = 1 << 18,
    SIM_DEBUG_UTILS = 1 << 19,
    SIM_RAY_TRACING = 1 << 20, /* pipelines and acceleration structures */
    SIM_DESCRIPTOR_BUFFER = 1 << 21,
    SIM_TIMELINE_SEMAPHORE = 1 << 22,
    SIM_SEPARATE_DEPTH_STENCIL = 1 << 23, /* separateDepthStencilLayouts */
    SIM_MAINTENANCE9 = 1 << 24,           /* each slice of a 2D_ARRAY_COMPATIBLE 3D image has a layout */
    SIM_DESCRIPTOR_HEAP = 1 << 25,
    SIM_EXTENDED_FLAGS = 1 << 26,
    /* The capture-replay features of SIM_DEVICE_ADDRESS, SIM_DESCRIPTOR_BUFFER and SIM_DESCRIPTOR_HEAP. */
    SIM_CAPTURE_REPLAY = 1 << 27,
    SIM_ZERO_INITIALIZE = 1 << 28,
    SIM_ANDROID_HARDWARE_BUFFER = 1 << 29,
    SIM_TILE_MEMORY = 1 << 30,
    SIM_ALL_FEATURES = INT32_MAX
};

/* A resource's VkMemoryRequirements do not include these alignments. */
constexpr VkDeviceSize SIM_SAMPLER_HEAP_ALIGNMENT = 32;
constexpr VkDeviceSize SIM_RESOURCE_HEAP_ALIGNMENT = 64;
constexpr VkDeviceSize SIM_TILE_MEMORY_ALIGNMENT = 16384;

typedef struct {
    VkDeviceSize size, alignment;
    uint32_t type_bits;
    bool prefers_dedicated, requires_dedicated;
} sim_requirements;

/* May modify `requirements`. Exactly one of `buffer` and `image` is non-null. Must not call the device. */
typedef void (*sim_requirements_fn)(void *user, const VkBufferCreateInfo *buffer,
                                    const VkImageCreateInfo *image, sim_requirements *requirements);

typedef struct {
    const sim_layout *layout; /* copied; nullptr is sim_layout_default() */
    uint32_t api_version;     /* 1.0 to 1.4; 0 is the layout's */
    /* The version that the physical device reports, if it is above the api_version that the application
     * declares. Its core entry points can be looked up, as on real drivers, but calling one is a violation.
     */
    uint32_t physical_api_version;
    uint32_t device_group_size; /* the number of physical devices, up to VK_MAX_DEVICE_GROUP_SIZE; 0 is 1 */
    uint32_t features;          /* supported and enabled */
    uint32_t supported;         /* supported by the physical device, but not enabled */
    const sim_costs *costs;     /* copied; nullptr is the layout's */
    /* Disables validation: the device only updates its counters and enforces limits. Unless `contents` is
     * set, mapped pointers must not be dereferenced. */
    bool bookkeeping;
    /* Commands copy real data, and non-coherent memory has separate host and device copies that only flush
     * and invalidate synchronize. Pages are committed on first access. */
    bool contents;
    bool quiet; /* do not print the first violation to standard error */
    sim_requirements_fn adjust_requirements;
    void *user;
} sim_desc;

/* Returns nullptr if sim_layout_check rejects the layout, device_group_size is too large or host memory is
 * exhausted. `desc` may be nullptr. */
sim_device *sim_create(const sim_desc *desc);
/* Returns the number of violations, leaks included. */
uint64_t sim_destroy(sim_device *sim);

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL sim_get_instance_proc_addr(VkInstance instance, const char *name);

/* The entry points that tests call directly. */
typedef struct {
    PFN_vkAllocateMemory vkAllocateMemory;
    PFN_vkFreeMemory vkFreeMemory;
    PFN_vkMapMemory vkMapMemory;
    PFN_vkUnmapMemory vkUnmapMemory;
    PFN_vkFlushMappedMemoryRanges vkFlushMappedMemoryRanges;
    PFN_vkInvalidateMappedMemoryRanges vkInvalidateMappedMemoryRanges;
    PFN_vkCreateBuffer vkCreateBuffer;
    PFN_vkDestroyBuffer vkDestroyBuffer;
    PFN_vkCreateImage vkCreateImage;
    PFN_vkDestroyImage vkDestroyImage;
    PFN_vkGetBufferMemoryRequirements vkGetBufferMemoryRequirements;
    PFN_vkGetImageMemoryRequirements vkGetImageMemoryRequirements;
    PFN_vkBindBufferMemory vkBindBufferMemory;
    PFN_vkBindImageMemory vkBindImageMemory;
    PFN_vkCmdCopyBuffer vkCmdCopyBuffer;
    PFN_vkCmdCopyBufferToImage vkCmdCopyBufferToImage;
    PFN_vkCmdCopyImageToBuffer vkCmdCopyImageToBuffer;
    PFN_vkCmdCopyImage vkCmdCopyImage;
    PFN_vkCmdFillBuffer vkCmdFillBuffer;
    PFN_vkCmdPipelineBarrier vkCmdPipelineBarrier;
    PFN_vkCmdClearColorImage vkCmdClearColorImage;
    PFN_vkCmdClearDepthStencilImage vkCmdClearDepthStencilImage;
    PFN_vkGetSemaphoreCounterValue vkGetSemaphoreCounterValue;
} sim_functions;

extern const sim_functions sim_vk;

/* The handles and create info that an application has after vkCreateDevice. Valid until sim_destroy. */
typedef struct {
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;
    VkQueue queue; /* for vkQueueBindSparse */
    uint32_t api_version;
    const VkDeviceCreateInfo *device_info; /* the enabled extensions and features */
    const sim_layout *layout;              /* with its defaults filled in */
} sim_handles;

const sim_handles *sim_get_handles(const sim_device *sim);

/* ---- Configuration and fault injection ---- */

/* Overrides the requirements of resources that are created or queried later. Zero fields keep the device's
 * defaults, and nullptr removes the override. Multithreaded callers use sim_desc.adjust_requirements, which
 * is applied after the override. */
void sim_override_requirements(sim_device *sim, const sim_requirements *requirements);

/* Allocations fail once the heap's usage would exceed `limit_bytes`, initially the heap's size. 0 fails every
 * allocation; UINT64_MAX simulates a driver that pages instead of failing. */
void sim_set_heap_limit(sim_device *sim, uint32_t heap, VkDeviceSize limit_bytes);

/* Sets the error of an allocation that exceeds the heap's limit, initially VK_ERROR_OUT_OF_DEVICE_MEMORY. */
void sim_set_heap_full_result(sim_device *sim, uint32_t heap, VkResult result);

/* vkMapMemory fails with VK_ERROR_MEMORY_MAP_FAILED once the mapped bytes of all heaps would exceed
 * `limit_bytes`, initially UINT64_MAX. */
void sim_set_address_space_limit(sim_device *sim, uint64_t limit_bytes);

/* Sets the reported heapBudget, initially the heap's size. The reported heapUsage is the allocated bytes plus
 * `other_bytes`. */
void sim_set_budget(sim_device *sim, uint32_t heap, VkDeviceSize budget_bytes, VkDeviceSize other_bytes);

typedef enum {
    SIM_CALL_ALLOCATE = 1 << 0,
    SIM_CALL_MAP = 1 << 1,
    SIM_CALL_FLUSH = 1 << 2,
    SIM_CALL_INVALIDATE = 1 << 3,
    SIM_CALL_CREATE = 1 << 4, /* a buffer or an image */
    SIM_CALL_BIND = 1 << 5,
    SIM_CALL_EXTERNAL = 1 << 6, /* export, and the properties of a handle */
    SIM_CALL_NAME = 1 << 7,
    SIM_CALLS_FALLIBLE = (1 << 8) - 1,
    SIM_CALL_FREE = 1 << 8,
    SIM_CALL_UNMAP = 1 << 9,
    SIM_CALL_DESTROY = 1 << 10,
    SIM_CALL_QUERY = 1 << 11, /* requirements, addresses, commitment */
    SIM_CALL_PRIORITY = 1 << 12,
    SIM_CALL_SEMAPHORE = 1 << 13, /* vkGetSemaphoreCounterValue; sim_set_device_lost makes it fail */
    SIM_CALLS_ALL = (1 << 14) - 1
} sim_call;

/* `hook` runs inside each call in the mask `calls`, before the call takes effect and with no lock held, so it
 * may block or call the device. A hook that yields makes races more likely to be detected. nullptr removes
 * the hook. */
typedef void (*sim_hook_fn)(void *user, sim_call call);
void sim_set_hook(sim_device *sim, uint32_t calls, sim_hook_fn hook, void *user);

typedef struct {
    uint64_t nth; /* 1 fails the next call in `calls`; 0 disables the fault */
    bool from_then_on;
    uint32_t calls; /* 0 is SIM_CALLS_FALLIBLE */
    /* 0 selects OUT_OF_DEVICE_MEMORY for allocation, MEMORY_MAP_FAILED for mapping, else OUT_OF_HOST_MEMORY.
     */
    VkResult result;
} sim_fault;

void sim_set_fault(sim_device *sim, sim_fault fault);

/* ---- Counters ---- */

typedef struct {
    uint64_t allocate_calls; /* including failed calls */
    uint64_t failed_allocate_calls;
    uint64_t free_calls;
    uint64_t held_bytes, peak_bytes;
    uint64_t live_memories, peak_memories;
} sim_memory_counters;

typedef struct {
    sim_memory_counters total, heaps[VK_MAX_MEMORY_HEAPS];
    uint64_t live_buffers, live_images, mapped_memories;
    uint64_t mapped_bytes;
    /* The modelled time of the calls of all threads, and of the thread that calls sim_get_counters. No call
     * sleeps. */
    uint64_t driver_ns, thread_driver_ns;
    uint64_t map_calls, flush_calls, invalidate_calls, create_calls, bind_calls, budget_calls;
    uint64_t fallible_calls, injected_faults;
    uint64_t recorded_commands;
    uint64_t semaphore_queries; /* including failed calls */
    VkMappedMemoryRange last_flush, last_invalidate;
} sim_counters;

sim_counters sim_get_counters(sim_device *sim);
/* Returns `total.held_bytes` alone, which is cheaper than sim_get_counters in a loop. */
uint64_t sim_get_held_bytes(sim_device *sim);
/* Likewise for `driver_ns` and `thread_driver_ns`. */
uint64_t sim_get_driver_ns(sim_device *sim);
uint64_t sim_get_thread_driver_ns(sim_device *sim);

constexpr uint32_t SIM_MAX_CHAIN = 8;
constexpr uint32_t SIM_MAX_NAME = 64;

typedef struct {
    VkDeviceSize size;
    uint32_t type;
    VkMemoryAllocateFlags flags;
    float priority;
    bool mapped, imported;
    VkBuffer dedicated_buffer;
    VkImage dedicated_image;
    VkExternalMemoryHandleTypeFlags handle_types; /* exportable or imported */
    uint32_t chain_count;
    VkStructureType chain[SIM_MAX_CHAIN]; /* the pNext chain that it was allocated with */
    char name[SIM_MAX_NAME];
} sim_memory_info;

typedef struct {
    VkDeviceMemory memory; /* null until bound; the first plane's for a disjoint image */
    VkDeviceSize offset;
    sim_requirements requirements;
    uint64_t usage;
    /* Of an image. */
    VkImageType image_type;
    VkExtent3D extent;
    uint32_t layer_count;
    uint32_t bind_chain_count;
    VkStructureType bind_chain[SIM_MAX_CHAIN];
    char name[SIM_MAX_NAME];
} sim_resource_info;

/* These return false if the handle is not live, without reporting a violation. */
bool sim_get_memory_info(sim_device *sim, VkDeviceMemory memory, sim_memory_info *out);
bool sim_get_buffer_info(sim_device *sim, VkBuffer buffer, sim_resource_info *out);
bool sim_get_image_info(sim_device *sim, VkImage image, sim_resource_info *out);

/* Closes an exported descriptor that was not imported. Descriptors are not real file descriptors and are
 * valid only on this device. */
bool sim_close_fd(sim_device *sim, int fd);

/* ---- Validation ---- */

typedef enum {
    SIM_CHECK_OVERLAP,
    SIM_CHECK_ALIGNMENT,
    SIM_CHECK_TYPE_BITS,
    SIM_CHECK_GRANULARITY,
    SIM_CHECK_SHARED_ATOM,
    SIM_CHECK_BIND, /* out of bounds, bound twice, unbound, or bound by the wrong function */
    SIM_CHECK_FLUSH_RANGE,
    SIM_CHECK_HEAP_SIZE,
    SIM_CHECK_SIZE_LIMIT,
    SIM_CHECK_COUNT_LIMIT,
    SIM_CHECK_DEDICATED,
    SIM_CHECK_DEVICE_ADDRESS,
    SIM_CHECK_SPECIAL_TYPE, /* protected, AMD coherent, lazy, tile memory */
    SIM_CHECK_MAPPING,
    SIM_CHECK_DEAD_OBJECT,
    SIM_CHECK_IN_USE,
    SIM_CHECK_LEAK,
    SIM_CHECK_HOST_CALLBACKS,
    SIM_CHECK_RACE,
    SIM_CHECK_NOT_ENABLED,
    SIM_CHECK_EXTERNAL,
    SIM_CHECK_COPY,
    SIM_CHECK_IMAGE_LAYOUT,
    SIM_CHECK_ARGUMENT,
    SIM_CHECK_SEMAPHORE,    /* a signal value that does not increase, or a wait that cannot end */
    SIM_CHECK_QUEUE_FAMILY, /* a command or pipeline stage that the queue family does not support */
    SIM_CHECK_OWNERSHIP,    /* of an exclusive resource, by a queue family */
    SIM_CHECK_DESCRIPTOR,   /* the range or alignment of sim_cmd_use_buffer_range */
    SIM_CHECK_API_VERSION,
    SIM_CHECK_COUNT
} sim_check;

typedef struct {
    uint64_t violations;
    uint64_t by_check[SIM_CHECK_COUNT];
    char first[256]; /* the first violation's message, or empty */
} sim_report;

sim_report sim_get_report(sim_device *sim);
/* Returns the report and resets it. */
sim_report sim_take_report(sim_device *sim);
/* Reports one violation for each class of Vulkan object or descriptor that has live instances. */
void sim_check_leaks(sim_device *sim);

/* While `allow` is set, newly bound or registered ranges may share bytes, granularity pages and non-coherent
 * atoms with existing ranges. */
void sim_allow_aliasing(sim_device *sim, bool allow);

typedef enum {
    SIM_KIND_UNKNOWN, /* must not share a granularity page with any range */
    SIM_KIND_LINEAR,
    SIM_KIND_OPTIMAL
} sim_kind;

/* Validates a range without a resource as if one were bound to it, until sim_unregister_range. Freeing
 * `memory` before then is a violation. Returns the placement's id, or 0, which sim_unregister_range ignores,
 * if the range is not tracked. */
uint64_t sim_register_range(sim_device *sim, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
                            sim_kind kind);
/* Registers a range of a bound buffer, which is validated against that buffer's other slices. */
uint64_t sim_register_slice(sim_device *sim, VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size);
void sim_unregister_range(sim_device *sim, uint64_t placement);

/* ---- Timeline semaphores, which require SIM_TIMELINE_SEMAPHORE ---- */

/* A semaphore that is live at sim_destroy is a leak. */
VkSemaphore sim_create_semaphore(sim_device *sim, uint64_t initial_value);
void sim_destroy_semaphore(sim_device *sim, VkSemaphore semaphore);
/* Signals from the host. `value` must exceed the current value. Executes no command buffer. */
void sim_signal_semaphore(sim_device *sim, VkSemaphore semaphore, uint64_t value);
/* Returns the current value without counting a query, or 0 if `semaphore` is not live. */
uint64_t sim_get_semaphore_value(sim_device *sim, VkSemaphore semaphore);
/* While `is_lost` is set, vkGetSemaphoreCounterValue returns VK_ERROR_DEVICE_LOST and writes UINT64_MAX. */
void sim_set_device_lost(sim_device *sim, bool is_lost);

/* ---- Queues ---- */

/* The queue family indices. */
enum {
    SIM_FAMILY_GRAPHICS, /* also compute, transfer and sparse binding */
    SIM_FAMILY_COMPUTE,  /* also transfer */
    SIM_FAMILY_TRANSFER,
    SIM_FAMILY_COUNT
};

constexpr uint32_t SIM_QUEUES_PER_FAMILY = 2;
constexpr uint32_t SIM_MAX_SUBMIT_SEMAPHORES = 4;

typedef struct {
    VkSemaphore semaphore; /* null in an unused element */
    uint64_t value;
} sim_semaphore_value;

typedef struct {
    uint32_t queue_index; /* in the command buffer's family */
    sim_semaphore_value waits[SIM_MAX_SUBMIT_SEMAPHORES];
    sim_semaphore_value signals[SIM_MAX_SUBMIT_SEMAPHORES];
} sim_submit_desc;

/* These return a command buffer in the recording state. It is freed after it executes, by
 * sim_discard_commands or by sim_destroy. sim_begin_commands uses SIM_FAMILY_GRAPHICS. */
VkCommandBuffer sim_begin_commands(sim_device *sim);
VkCommandBuffer sim_begin_family_commands(sim_device *sim, uint32_t family);
/* Frees a command buffer that was not submitted. */
void sim_discard_commands(VkCommandBuffer commands);

/* Command buffers can be submitted in any order. The resources that `commands` references must be live at
 * submission, and they and the semaphores are in use until it has executed. Submission executes nothing. */
void sim_submit_to_queue(VkCommandBuffer commands, sim_submit_desc desc);
/* Submits to queue 0 of the command buffer's family, for sim_finish. */
void sim_submit(VkCommandBuffer commands, uint64_t frame);

/* The remaining functions of this section execute command buffers on the calling thread. They exclude each
 * other, so a callback of sim_cmd_call must not call them. A command buffer is ready when it is the first of
 * its queue and its waits are satisfied. */

/* Executes the command buffers that sim_submit submitted for frames up to `frame`, in submission order, each
 * after the command buffers of sim_submit_to_queue that it depends on. */
void sim_finish(sim_device *sim, uint64_t frame);
/* Executes the first command buffer of one queue. Returns false if there is none, or it is not ready. */
bool sim_step_queue(sim_device *sim, uint32_t family, uint32_t queue_index);
/* Executes one ready command buffer, selected by `*rng_state`, which is advanced and may start at any value.
 * Returns false if none is ready. */
bool sim_step_random_queue(sim_device *sim, uint64_t *rng_state);
/* Executes only the command buffers that `semaphore` needs to reach `value`. Returns false, without a
 * violation, if the submitted command buffers cannot reach it. */
bool sim_wait_semaphore(sim_device *sim, VkSemaphore semaphore, uint64_t value);
/* Executes every submitted command buffer, in an order that `seed` selects. A wait that cannot end is a
 * violation. */
void sim_wait_idle(sim_device *sim, uint64_t seed);

/* ---- Commands and contents ---- */

/* These simulate a shader: the first two reference a resource, and `callback` runs when the command
 * executes. */
void sim_cmd_use_buffer(VkCommandBuffer commands, VkBuffer buffer);
void sim_cmd_use_image(VkCommandBuffer commands, VkImage image, VkImageLayout layout);
void sim_cmd_call(VkCommandBuffer commands, void (*callback)(void *user), void *user);

typedef enum {
    SIM_USE_BYTES, /* no alignment */
    SIM_USE_UNIFORM_DESCRIPTOR,
    SIM_USE_STORAGE_DESCRIPTOR,
    SIM_USE_SHADER_BINDING_TABLE,
    SIM_USE_SAMPLER_HEAP,
    SIM_USE_RESOURCE_HEAP
} sim_buffer_use;

/* These reference part of a resource. The range must be inside the buffer, and its offset or device address
 * aligned for `use`. For a dynamic descriptor, `offset` includes the dynamic offset and `size` is the
 * descriptor's range. */
void sim_cmd_use_buffer_range(VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset,
                              VkDeviceSize size, sim_buffer_use use);
void sim_cmd_use_image_range(VkCommandBuffer commands, VkImage image, VkImageSubresourceRange range,
                             VkImageLayout layout);

/* These return the device's copy of the contents, which is writable and valid until the memory is freed. They
 * return nullptr if sim_desc.contents is not set, or if the range is freed, unbound or out of bounds. */
void *sim_get_memory_bytes(sim_device *sim, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size);
void *sim_get_buffer_bytes(sim_device *sim, VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size);
/* Returns one subresource as tightly packed texel blocks. An aspectMask of 0 selects the first aspect. `size`
 * may be nullptr. */
void *sim_get_image_bytes(sim_device *sim, VkImage image, VkImageSubresource subresource, VkDeviceSize *size);
/* Returns the subresource's layout after the commands executed so far, or VK_IMAGE_LAYOUT_MAX_ENUM if the
 * subresource does not exist. If each slice has a layout, arrayLayer selects the slice. */
VkImageLayout sim_get_image_layout(sim_device *sim, VkImage image, VkImageSubresource subresource);

/* ---- A host allocator with counters and fault injection ---- */

typedef struct sim_host sim_host;

typedef struct {
    uint64_t live_bytes, peak_bytes, live_allocations;
    uint64_t calls; /* allocations and reallocations, including failed ones */
    uint64_t injected_faults;
} sim_host_counters;

sim_host *sim_host_create();
/* Returns the number of allocations that were never freed. */
uint64_t sim_host_destroy(sim_host *host);
const VkAllocationCallbacks *sim_host_callbacks(const sim_host *host);
sim_host_counters sim_host_get_counters(sim_host *host);
/* Fails the `nth` call from now, and all later ones if `from_then_on` is set. 0 disables the fault. */
void sim_host_set_fault(sim_host *host, uint64_t nth, bool from_then_on);

#ifdef __cplusplus
}
#endif

#endif
