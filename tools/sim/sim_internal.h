/* The device's state and the functions shared by its source files. sim_device.mutex guards all of the state,
 * and the caller must hold it unless a function says otherwise. */
#ifndef SIM_INTERNAL_H
#define SIM_INTERNAL_H

#include "sim.h"
#include "sim_platform.h"
#include "sim_spans.h"

#include <inttypes.h>
#include <stdckdint.h>

/* A non-dispatchable handle is a pointer on 64-bit targets and an integer elsewhere. On both it stores the
 * object's id. */
#define SIM_ID(handle) ((uint64_t)(handle))
#define SIM_HANDLE(type, id) ((type)(id))
/* Written to the output of a failed call, which Vulkan leaves undefined, so that any use is detected. */
#define SIM_UNDEFINED(type) SIM_HANDLE(type, UINT64_C(0xdead))
#define SIM_DEVICE(dispatchable) ((sim_device *)(dispatchable))
#define SIM_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

constexpr uint32_t SIM_MAX_PARTS = 3;
constexpr int SIM_KIND_COUNT = 3;
constexpr uint32_t SIM_MAX_EXTENSIONS = 48;
constexpr uint32_t SIM_MAX_FEATURE_STRUCTS = 24;

static inline bool sim_range_fits(uint64_t offset, uint64_t size, uint64_t total)
{
    return offset <= total && size <= total - offset;
}

static inline uint64_t sim_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t sim_divide_round_up(uint64_t value, uint64_t unit)
{
    return value / unit + (value % unit != 0);
}

/* Sums and products saturate at UINT64_MAX, so that an oversized request cannot wrap to a valid size. */
static inline uint64_t sim_saturating_add(uint64_t a, uint64_t b)
{
    uint64_t sum;
    return ckd_add(&sum, a, b) ? UINT64_MAX : sum;
}

static inline uint64_t sim_saturating_multiply(uint64_t a, uint64_t b)
{
    uint64_t product;
    return ckd_mul(&product, a, b) ? UINT64_MAX : product;
}

static inline uint64_t sim_round_up(uint64_t value, uint64_t unit)
{
    return sim_saturating_multiply(sim_divide_round_up(value, unit), unit);
}

/* ---- Layouts (layout.c), which need no lock ---- */

/* Describes a VkDeviceSize member of sim_limits. `key` is its name in device files. */
typedef struct {
    const char *key;
    size_t offset;
    bool optional, is_alignment;
} sim_limit_field;

constexpr uint32_t SIM_LIMIT_FIELD_COUNT = 14;
extern const sim_limit_field sim_limit_fields[SIM_LIMIT_FIELD_COUNT];

VkDeviceSize sim_get_limit_value(const sim_limits *limits, const sim_limit_field *field);
void sim_layout_fill_defaults(sim_layout *layout);
/* snprintf, for callers that accept truncation. */
SIM_PRINTF(3) void sim_format_string(char *out, size_t out_bytes, const char *format, ...);

/* ---- Objects (objects.c) ---- */

typedef enum {
    SIM_MEMORY,
    SIM_BUFFER,
    SIM_IMAGE,
    SIM_PLACEMENT,
    SIM_EXPORT,
    SIM_SEMAPHORE,
    SIM_CLASS_COUNT
} sim_class;

/* The header of every object. An object's address is stable. */
typedef struct {
    uint64_t id; /* 0 in an unused slot */
    uint32_t generation, next_free;
    uint32_t shared_calls, exclusive_calls; /* calls in progress that access it */
    uint32_t pending_command_count;         /* submitted commands that use it */
    PFN_vkFreeFunction host_free;           /* from the callbacks passed at creation */
    void *host_user;
    char *name;
} sim_object;

typedef struct {
    unsigned char **chunks;
    uint32_t slot_count, live_count;
    uint32_t first_free; /* head of the free list: a slot index plus 1, or 0 */
} sim_table;

/* Returns an object that is zeroed except for its header, or nullptr if host memory is exhausted. */
void *sim_object_create(sim_device *sim, sim_class class_, const VkAllocationCallbacks *host);
void sim_object_destroy(sim_device *sim, sim_object *object);
/* These return nullptr if `id` is not live. sim_require_object also reports a violation. */
void *sim_find_object(sim_device *sim, sim_class class_, uint64_t id);
void *sim_require_object(sim_device *sim, sim_class class_, uint64_t id);
/* Returns the live object in slot `index`, or nullptr. */
void *sim_get_object_at(sim_device *sim, sim_class class_, uint32_t index);
uint32_t sim_get_object_index(const sim_object *object);
sim_class sim_get_object_class(const sim_object *object);
const char *sim_get_class_name(sim_class class_);
void sim_objects_destroy(sim_device *sim);

/* The reference-counted contents of a memory object, shared with its exports and imports. */
typedef struct {
    uint32_t references;
    uint64_t size;
    void *pages; /* owned; nullptr for an imported host pointer */
    uint64_t page_bytes;
    unsigned char *bytes; /* allocated lazily */
} sim_storage;

typedef struct {
    sim_object object;
    sim_memory_info info; /* info.name is unused: see object.name */
    uint32_t heap;
    VkMemoryPropertyFlags properties;
    VkExternalMemoryHandleTypeFlags export_types;
    uint64_t address;
    bool is_multi_instance;
    uint64_t map_begin, map_end;
    sim_storage *storage;   /* allocated lazily */
    sim_storage *host_copy; /* of non-coherent memory */
    sim_span *spans[SIM_KIND_COUNT];
    uint32_t registered_count;
} sim_memory;

/* A plane, or the depth or stencil aspect. */
typedef struct {
    VkImageAspectFlags aspect;
    uint32_t block_bytes;
    uint32_t width_divisor, height_divisor;
} sim_part;

typedef struct {
    uint32_t block_width, block_height;
    uint32_t resource_class; /* with optimal tiling */
    uint32_t part_count;
    sim_part parts[SIM_MAX_PARTS];
} sim_format;

typedef struct {
    uint64_t memory, offset, placement;
} sim_binding;

/* The queue family that owns part of an exclusive resource. VK_QUEUE_FAMILY_IGNORED is none. */
typedef struct {
    uint32_t owner;
    uint32_t released_to; /* between a release barrier and its acquire barrier */
} sim_ownership;

/* A buffer's segments are sorted and cover it. Each begins at the previous one's end. */
typedef struct {
    uint64_t end;
    sim_ownership ownership;
} sim_segment;

typedef struct {
    VkImageLayout layout;
    sim_ownership ownership;
} sim_subresource_state;

/* The state common to buffers and images. */
typedef struct {
    sim_object object;
    sim_requirements requirements;
    uint64_t usage;
    VkExternalMemoryHandleTypeFlags handle_types;
    sim_kind kind;
    bool sparse, is_protected, disjoint, is_concurrent;
    VkMemoryAllocateFlags required_memory_flags;
    bool bind_failed;                    /* a failed multi-resource bind left it undefined */
    sim_binding bindings[SIM_MAX_PARTS]; /* only a disjoint image has more than one */
    uint32_t plane_count;
    uint32_t bind_chain_count;
    VkStructureType bind_chain[SIM_MAX_CHAIN];
} sim_resource;

typedef struct {
    sim_resource resource;
    uint64_t size;
    sim_span *slices;
    sim_segment *segments; /* nullptr until a command accesses the buffer */
    size_t segment_count;
} sim_buffer;

/* Subresources are stored in order of part, then array layer, then mip level. */
typedef struct {
    sim_resource resource;
    VkImageType type;
    bool is_subsampled;
    bool has_slice_layouts; /* depth slices replace array layers in barriers and in `states` */
    VkFormat vk_format;
    sim_format format;
    VkExtent3D extent;
    uint32_t levels, layers, samples;
    VkImageLayout initial_layout;
    sim_subresource_state *states; /* nullptr until a command accesses the image */
} sim_image;

typedef struct {
    sim_object object;
    sim_span span;
    uint64_t owner; /* a memory object, or a slice's buffer */
    sim_kind kind;
    bool is_registered;
} sim_placement;

typedef struct {
    sim_object object;
    sim_storage *storage;
    uint32_t type;
    bool dedicated;
    VkExternalMemoryHandleTypeFlags handle_type;
} sim_export;

typedef struct {
    sim_object object;
    uint64_t value;
} sim_semaphore;

/* ---- The device (device.c) ---- */

typedef struct sim_commands sim_commands;

typedef struct {
    sim_commands *first, *last;
} sim_command_list;

/* Storage for any chained feature struct: each is a header followed by a few VkBool32 values. */
typedef struct {
    VkBaseOutStructure header;
    VkBool32 values[8];
} sim_feature_struct;

typedef struct sim_thread_time {
    struct sim_thread_time *next;
    uint64_t thread_id, driver_ns;
} sim_thread_time;

struct sim_device {
    sim_mutex mutex;
    sim_mutex execution_mutex; /* held while a command buffer executes; acquired before `mutex` */

    /* Fixed at creation. */
    sim_desc desc;
    sim_layout layout;
    sim_handles handles;
    uint32_t enabled_features, available_features; /* including those implied by the API version */
    VkDeviceCreateInfo device_info;
    VkDeviceGroupDeviceCreateInfo group_info;
    VkPhysicalDevice group_devices[VK_MAX_DEVICE_GROUP_SIZE];
    VkPhysicalDeviceFeatures core_features;
    const char *extensions[SIM_MAX_EXTENSIONS];
    sim_feature_struct feature_structs[SIM_MAX_FEATURE_STRUCTS];
    uint64_t salt;

    sim_table tables[SIM_CLASS_COUNT];
    sim_counters counters;
    sim_thread_time *thread_times;
    uint64_t next_address;
    sim_command_list recording, submitted;

    uint64_t heap_limits[VK_MAX_MEMORY_HEAPS], budgets[VK_MAX_MEMORY_HEAPS], other_bytes[VK_MAX_MEMORY_HEAPS];
    VkResult heap_full_results[VK_MAX_MEMORY_HEAPS];
    uint64_t address_space_limit;
    sim_requirements overrides;
    sim_fault fault; /* nth counts down */
    uint32_t hook_calls;
    sim_hook_fn hook;
    void *hook_user;

    bool is_lost;
    bool aliasing;
    const char *call_name; /* of the call that holds the lock */
    sim_report report;
};

/* The handles of one class that a call accesses, stored `stride` bytes apart. */
typedef struct {
    sim_class class_;
    bool exclusive; /* externally synchronized */
    const void *first;
    uint32_t count;
    size_t stride;
} sim_access;

/* Acquires the lock, for a call without a hook or fault injection. */
void sim_lock(sim_device *sim, const char *call_name);
void sim_unlock(sim_device *sim);
/* Checks `accesses` for races, runs the hook without the lock, then acquires the lock. Returns the injected
 * error that the call must fail with, or VK_SUCCESS. The lock is held on return in both cases. */
VkResult sim_begin_call(sim_device *sim, sim_call call, const char *call_name, const sim_access *accesses,
                        uint32_t access_count);
/* sim_begin_call for a call that accesses one object. */
VkResult sim_begin_object_call(sim_device *sim, sim_call call, const char *call_name, sim_class class_,
                               uint64_t id, bool exclusive);
/* Decrements the countdown `*nth`, and returns true if this call must fail. */
bool sim_fault_is_due(uint64_t *nth, bool from_then_on);

/* These need no lock. */
void *sim_chain_find(const void *chain, VkStructureType type);
uint32_t sim_chain_record(const void *chain, VkStructureType types[SIM_MAX_CHAIN]);

/* ---- The cost model (costs.c) ---- */

/* Adds the time of one call on `bytes` bytes to the total and to the calling thread's. */
void sim_add_cost(sim_device *sim, sim_call_cost cost, uint64_t bytes);
/* Returns the calling thread's entry, or nullptr if none of its calls has had a cost. */
sim_thread_time *sim_find_thread_time(const sim_device *sim);
void sim_destroy_thread_times(sim_device *sim);

/* ---- Features (features.c), which need no lock ---- */

void sim_features_init(sim_device *sim);
/* Returns true if the extension that provides `feature` is enabled and is not core in the API version. */
bool sim_has_extension(const sim_device *sim, uint32_t feature);

/* ---- Validation (validation.c) ---- */

SIM_PRINTF(3) void sim_report_violation(sim_device *sim, sim_check check, const char *format, ...);
/* Reports a violation if `condition` is false. Evaluates to `condition`. */
#define SIM_REQUIRE(sim, condition, check, ...) \
    ((condition) || (sim_report_violation((sim), (check), __VA_ARGS__), false))
bool sim_require_feature(sim_device *sim, uint32_t feature, const char *subject);
/* Reports a call of an entry point that is core in `core_version`, unless the application declared that
 * version or enabled `feature`. Acquires the lock itself. */
void sim_validate_version(sim_device *sim, const char *call_name, uint32_t core_version, uint32_t feature);
void sim_validate_destruction(sim_device *sim, const sim_object *object, const VkAllocationCallbacks *host);
/* Validates a range against its neighbors and tracks it. Returns its id, or 0 if it is not tracked. */
uint64_t sim_add_placement(sim_device *sim, sim_memory *memory, uint64_t offset, uint64_t size,
                           sim_kind kind);
void sim_remove_placement(sim_device *sim, uint64_t id);

/* ---- Memory (memory.c, mapping.c, external.c) ---- */

bool sim_is_non_coherent(const sim_memory *memory);
sim_storage *sim_get_memory_storage(sim_memory *memory);
void sim_remove_mapping(sim_device *sim, sim_memory *memory);
void sim_storage_release(sim_storage *storage);
/* Returns nullptr if sim_desc.contents is not set or the range is out of bounds. */
unsigned char *sim_get_device_bytes(sim_device *sim, sim_memory *memory, uint64_t offset, uint64_t size);
/* Returns allocationSize, or the image's size for the dedicated export of an Android hardware buffer, whose
 * allocationSize must be 0. */
uint64_t sim_resolve_allocation_size(sim_device *sim, const VkMemoryAllocateInfo *info);
/* Applies the export and import structs in `chain`. */
VkResult sim_apply_external(sim_device *sim, sim_memory *memory, const void *chain);

/* ---- Resources (formats.c, resource.c, bind.c) ---- */

/* Returns false, and describes 4-byte texels, if `format` is unknown. */
bool sim_get_format_info(VkFormat format, sim_format *out);
/* Returns the index of the part whose aspect is `aspect`, or part_count if there is none. */
uint32_t sim_find_part(const sim_image *image, VkImageAspectFlags aspect);
/* Like sim_find_part, but also returns part_count for an out-of-range mip level or array layer. An aspectMask
 * of 0 selects part 0. */
uint32_t sim_find_subresource_part(const sim_image *image, VkImageSubresource subresource);
uint64_t sim_get_part_size(const sim_image *image, uint32_t part);

typedef struct {
    VkExtent3D extent; /* in texels */
    uint32_t binding;
    uint64_t offset, size; /* in that binding */
    uint64_t row_pitch, depth_pitch, layer_pitch;
} sim_level;

sim_level sim_locate_subresource(const sim_image *image, uint32_t part, uint32_t level, uint32_t layer);
/* Returns the size of VkTileMemoryRequirementsQCOM, which is 0 without tile memory usage. */
uint64_t sim_get_tile_size(const sim_resource *resource);
uint32_t sim_get_binding_count(const sim_resource *resource);
uint64_t sim_get_binding_size(const sim_resource *resource, uint32_t binding);
/* Returns the index of the binding that `aspect` selects. If it selects none, reports a violation and returns
 * the binding count. */
uint32_t sim_find_plane_binding(sim_device *sim, const sim_resource *resource, VkImageAspectFlags aspect);
/* Returns nullptr if sim_desc.contents is not set or the range is not in live memory. */
unsigned char *sim_get_resource_bytes(sim_device *sim, const sim_resource *resource, uint32_t binding,
                                      uint64_t offset, uint64_t size);

/* ---- Commands (record.c, barrier.c, clear.c, shader.c, execute.c) ---- */

/* A resource as one command uses it. */
typedef struct {
    uint64_t id; /* 0 is none */
    sim_class class_;
    uint32_t binding;
    uint64_t offset, row_pitch, slice_pitch;
    uint64_t size;                 /* of a buffer's range */
    VkImageSubresourceRange range; /* with exact aspects and counts */
    VkImageLayout layout;          /* required layout; UNDEFINED accepts any */
} sim_operand;

typedef enum {
    SIM_OP_USE,
    SIM_OP_COPY,
    SIM_OP_FILL,
    SIM_OP_CLEAR,
    SIM_OP_BARRIER,
    SIM_OP_CALL
} sim_op;

typedef struct {
    sim_op op;
    const char *name;
    sim_operand source, target;
    uint64_t row_bytes;
    uint32_t rows, slices;
    uint32_t fill;
    VkClearColorValue texel; /* of a clear, packed in the image's format */
    VkImageLayout new_layout;
    uint32_t family;                       /* of the command buffer */
    uint32_t source_family, target_family; /* they differ only in a release or acquire barrier */
    void (*callback)(void *user);
    void *user;
} sim_command;

struct sim_commands {
    sim_device *sim;
    sim_commands *previous, *next;
    uint32_t family;
    bool submitted;
    sim_submit_desc submission;
    bool has_frame; /* submitted by sim_submit */
    uint64_t frame;
    sim_command *items;
    size_t count, capacity;
};

#define SIM_COMMANDS(handle) ((sim_commands *)(handle))

/* Returns the resource if it is live and bound to live memory. Otherwise reports a violation and returns
 * nullptr. */
sim_resource *sim_require_bound(sim_device *sim, sim_class class_, uint64_t id);
/* Returns the size of the range from the first to the last byte of `operand` that `command` accesses. */
uint64_t sim_get_operand_span(const sim_command *command, const sim_operand *operand);
/* Acquires the lock. Returns false if the command need not be stored. */
bool sim_begin_command(sim_commands *list, const char *name);
void sim_append_command(sim_commands *list, sim_command command);
/* sim_require_bound for an operand of a transfer command, which also validates its usage. */
void *sim_require_transfer_resource(sim_device *sim, sim_class class_, uint64_t id, bool written);
void sim_validate_transfer_layout(sim_device *sim, VkImageLayout layout, bool written);
/* Reports a violation unless the command buffer's family has one of `flags`. */
bool sim_require_queue_flags(const sim_commands *list, VkQueueFlags flags, const char *subject);
/* Records a use of `size` bytes of a buffer. `command` supplies the other fields. */
void sim_record_buffer_use(sim_commands *list, VkBuffer handle, uint64_t offset, uint64_t size,
                           sim_command command);
VkImageSubresourceRange sim_get_whole_image_range(const sim_image *image);
/* Replaces the VK_REMAINING_* counts of `range`. Returns false if its levels or layers are out of range. */
bool sim_resolve_range(VkImageSubresourceRange *range, uint32_t level_count, uint32_t layer_count);
/* Like sim_resolve_range, for a barrier or a use, whose layers are depth slices if those have layouts. */
bool sim_resolve_layout_range(const sim_image *image, VkImageSubresourceRange *range);
/* Marks the resources of a command buffer as in use, at submission. */
void sim_acquire_operands(sim_commands *list);
/* Executes the commands and releases their resources. The caller must not hold the lock. */
void sim_execute_commands(const sim_commands *list);

/* ---- Image layouts and queue family ownership (image_state.c, ownership.c) ---- */

/* Returns the number of array layers, or of depth slices if those have layouts, in mip level `level`. */
uint32_t sim_get_layout_layer_count(const sim_image *image, uint32_t level);
/* Validates and updates the state of each subresource of `operand`, and executes a clear. */
void sim_access_image(sim_device *sim, const sim_command *command, const sim_operand *operand,
                      sim_image *image);
/* Validates and updates `ownership`. `discards` is true if `command` does not preserve the contents. */
void sim_update_ownership(sim_device *sim, const sim_command *command, sim_ownership *ownership,
                          bool discards);
void sim_update_buffer_ownership(sim_device *sim, const sim_command *command, const sim_operand *operand,
                                 sim_buffer *buffer);
bool sim_is_external_family(uint32_t family);

/* ---- Queues and semaphores (queue.c, semaphore.c) ---- */

VkQueueFlags sim_get_queue_flags(uint32_t family);
void sim_destroy_command_list(sim_command_list *command_list);
/* Reports a violation, and leaves the semaphore unchanged, unless `value` exceeds its current value. */
void sim_advance_semaphore(sim_device *sim, sim_semaphore *semaphore, uint64_t value);

#endif
