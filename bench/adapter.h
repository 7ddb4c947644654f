/* An adapter translates a list of events into one allocator's calls. Its loop calls the allocator
 * directly, as an application would, so only a whole run goes through a function pointer. This header
 * compiles as C and C++. */
#ifndef BENCH_ADAPTER_H
#define BENCH_ADAPTER_H

#include <vkpool/vkpool.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    EVENT_ALLOC,
    EVENT_FREE,
    EVENT_OTHER /* begins the next frame, unless the adapter defines otherwise */
};

/* Kept small, so that reading events evicts little of the allocators' data from the cache. */
typedef struct event {
    uint32_t slot; /* index into the handle table */
    uint32_t size; /* also set for EVENT_FREE */
    uint8_t op, kind, access, alignment_log2;
} event;

constexpr uint32_t FRAMES_IN_FLIGHT = 3; /* for rings and deferred frees */
constexpr uint32_t MOVES_PER_PLAN = 64;
constexpr uint32_t PAGES_PER_CALL = 64;
constexpr uint32_t PAGE_BYTES = 65536;
constexpr uint32_t RANGES_PER_FLUSH = 16;
constexpr uint32_t COPIED_BYTES = 64;
constexpr char ALLOCATION_NAME[] = "terrain/rock_03_albedo";

typedef struct bench_device {
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;
    PFN_vkGetInstanceProcAddr get_instance_proc_addr;
    uint32_t api_version;
    uint32_t type_bits; /* for requirements-only allocations */

    /* For the Vulkan calls that an adapter makes itself. */
    PFN_vkCreateBuffer create_buffer;
    PFN_vkDestroyBuffer destroy_buffer;
    PFN_vkCmdCopyBuffer copy_buffer;
} bench_device;

/* An upload's event copies `size` bytes from `data` to `target`, at offset `slot` in both. */
typedef struct upload_job {
    VkCommandBuffer commands;
    VkBuffer target;
    VkBufferCreateInfo target_info;
    const char *data;
    char *scratch; /* mapped memory of the target's size */
} upload_job;

typedef enum arena_kind {
    ARENA_NONE,
    ARENA_GROWING,
    ARENA_LINEAR
} arena_kind;

/* A zeroed configuration selects each allocator's default settings. */
typedef struct adapter_config {
    bench_device device;
    const VkAllocationCallbacks *host_allocator;
    uint64_t span_bytes; /* of ranges, a virtual block or a linear arena */
    arena_kind arena;
    const upload_job *upload;

    /* For vkpool only. */
    vkpool_fit fit;
    vkpool_merge merge;
    uint32_t alloc_flags; /* vkpool_alloc_bits */
    VkDeviceSize min_alignment;
    bool sets_user_data, sets_memory_type_bits;
    const char *allocation_name;
    const vkpool_settings *settings;
    void *user; /* for the callbacks in `settings` */

    /* For VMA only. */
    VkDeviceSize vma_block_bytes; /* preferredLargeHeapBlockSize */
    bool vma_full_defrag;
} adapter_config;

typedef struct adapter {
    size_t handle_bytes;
    void *(*open)(const adapter_config *config); /* `config` must outlive the returned state */
    void (*run_events)(void *state, void *handles, const event *events, size_t count);
    void (*close)(void *state);
} adapter;

/* Defines an adapter from three inline functions or macros of (state, event, handle). */
/* NOLINTBEGIN(bugprone-macro-parentheses,bugprone-branch-clone): arguments are types, and may be equal */
#define DEFINE_ADAPTER(name, state_type, handle_type, open, close, on_alloc, on_free, on_other) \
    static void name##_run_events(void *opaque, void *table, const event *events, size_t count) \
    {                                                                                           \
        state_type *state = (state_type *)opaque;                                               \
        handle_type *handles = (handle_type *)table;                                            \
        (void)handles;                                                                          \
        for (const event *e = events, *end = events + count; e != end; e++) {                   \
            if (e->op == EVENT_ALLOC)                                                           \
                on_alloc(state, e, &handles[e->slot]);                                          \
            else if (e->op == EVENT_FREE)                                                       \
                on_free(state, e, &handles[e->slot]);                                           \
            else                                                                                \
                on_other(state, e, &handles[e->slot]);                                          \
        }                                                                                       \
    }                                                                                           \
    const adapter name = {sizeof(handle_type), open, name##_run_events, close}
/* NOLINTEND(bugprone-macro-parentheses,bugprone-branch-clone) */

/* The handler for an event type that an adapter does not use. */
static inline void ignore_event(const void *state, const event *e, const void *handle)
{
    (void)state;
    (void)e;
    (void)handle;
}

/* Every result is checked, at the cost of the branch that an application would have. */
#define CHECK_RESULT(call)                               \
    do {                                                 \
        int checked_result = (int)(call);                \
        if (checked_result != 0)                         \
            exit_on_call_failure(#call, checked_result); \
    } while (0)

[[noreturn, gnu::cold]] void exit_on_call_failure(const char *call, int result);

static inline VkDeviceSize get_alignment(const event *e)
{
    return (VkDeviceSize)1 << e->alignment_log2;
}

static inline VkMemoryRequirements get_requirements(const event *e, uint32_t type_bits)
{
    VkMemoryRequirements requirements = {e->size, get_alignment(e), type_bits};
    return requirements;
}

static inline VkBufferUsageFlags get_buffer_usage(const event *e)
{
    static const VkBufferUsageFlags by_access[] = {
        VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_INDEX_BUFFER_BIT |
            VK_BUFFER_USAGE_TRANSFER_DST_BIT,
        VK_BUFFER_USAGE_TRANSFER_SRC_BIT, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT,
        VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    return by_access[e->access];
}

/* The create info for an event: VKPOOL_KIND_OPTIMAL is an image of about `size` bytes, and any other kind
 * a buffer. */
VkBufferCreateInfo make_buffer_info(const event *e);
VkImageCreateInfo make_image_info(const event *e);

typedef struct defrag_cost {
    uint64_t moved_bytes, planning_ns;
    uint64_t call_count, slowest_call_ns; /* of the planning function; vkpool only */
} defrag_cost;

uint64_t get_time_ns(void);

#ifdef __cplusplus
}
#endif

#endif
