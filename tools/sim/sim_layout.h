/* A GPU's memory layout as plain data, and the layouts that are compiled in. */
#ifndef SIM_LAYOUT_H
#define SIM_LAYOUT_H

#include <stddef.h>
#include <stdint.h>
#include <vulkan/vulkan_core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Resource classes, which a memory type supports or excludes individually. */
enum {
    SIM_BUFFERS = 1 << 0,
    SIM_LINEAR_IMAGES = 1 << 1,
    SIM_COLOR_IMAGES = 1 << 2, /* this and the rest have optimal tiling */
    SIM_D16_IMAGES = 1 << 3,
    SIM_D24_IMAGES = 1 << 4,
    SIM_D32_IMAGES = 1 << 5,
    SIM_D32_S8_IMAGES = 1 << 6,
    SIM_DEPTH_IMAGES = SIM_D16_IMAGES | SIM_D24_IMAGES | SIM_D32_IMAGES | SIM_D32_S8_IMAGES,
    SIM_OPTIMAL_IMAGES = SIM_COLOR_IMAGES | SIM_DEPTH_IMAGES,
    SIM_IMAGES = SIM_LINEAR_IMAGES | SIM_OPTIMAL_IMAGES,
    SIM_RESOURCES = SIM_BUFFERS | SIM_IMAGES
};

typedef struct {
    uint32_t heap;
    VkMemoryPropertyFlags flags;
    uint32_t refuses; /* unsupported classes; lazy and protected types are restricted further */
} sim_type;

typedef struct {
    VkDeviceSize granularity; /* bufferImageGranularity */
    VkDeviceSize atom_bytes;  /* nonCoherentAtomSize */
    uint32_t max_allocation_count;
    VkDeviceSize map_alignment, uniform_alignment, storage_alignment, texel_alignment;

    /* The remaining fields may be 0, which selects the default in the comment. */
    VkDeviceSize max_allocation_bytes;        /* the largest heap, and at least 1 GiB */
    VkDeviceSize max_buffer_bytes;            /* max_allocation_bytes */
    VkDeviceSize buffer_alignment;            /* 16; a buffer's usage raises it to the limits above */
    VkDeviceSize image_alignment;             /* 1024 */
    VkDeviceSize shader_group_alignment;      /* 64 */
    VkDeviceSize scratch_alignment;           /* 128 */
    VkDeviceSize descriptor_buffer_alignment; /* 64 */
    VkDeviceSize host_pointer_alignment;      /* 4096 */
} sim_limits;

typedef struct {
    uint64_t ns_per_call, ns_per_mib;
} sim_call_cost;

/* The time that driver calls take. A failed call costs only ns_per_call. */
typedef struct {
    sim_call_cost allocate, map, free;
    uint64_t budget_query_ns;
} sim_costs;

/* Assumed costs, which were not measured on any driver. */
typedef struct {
    const char *id;
    const char *label; /* for reports; it says that the costs are a model */
    sim_costs costs;
} sim_cost_model;

/* "per-call" (300 us a call + 2 us/MiB) and "per-mib" (20 us a call + 100 us/MiB), for allocating and for
 * mapping. In both, a free costs half of that and a budget query 20 us. */
enum {
    SIM_MODEL_PER_CALL,
    SIM_MODEL_PER_MIB,
    SIM_MODEL_COUNT
};

extern const sim_cost_model sim_cost_models[SIM_MODEL_COUNT];

/* Returns false if every cost is 0. */
bool sim_has_costs(const sim_costs *costs);

/* Contains no pointers, so it can be copied and modified. */
typedef struct {
    char id[64]; /* such as "amd-rx6600-windows" */
    char name[VK_MAX_PHYSICAL_DEVICE_NAME_SIZE];
    char source[256];
    char notes[512];
    VkPhysicalDeviceType device_type;
    uint32_t api_version;
    sim_limits limits;
    uint32_t heap_count, type_count;
    VkMemoryHeap heaps[VK_MAX_MEMORY_HEAPS];
    sim_type types[VK_MAX_MEMORY_TYPES];
    sim_costs costs; /* measured on the device; 0 in the layouts that are compiled in */
} sim_layout;

/* The layouts of real devices, sorted by id. sim_layout_at returns nullptr if `index` is out of range. */
size_t sim_layout_count();
const sim_layout *sim_layout_at(size_t index);

/* "default": heaps 0 (8 GiB of VRAM), 1 (16 GiB of system memory) and 2 (a 214 MiB BAR); types 0
 * (device-local), 1 (host coherent), 2 (host cached and coherent) and 3 (the BAR); granularity 1024, atom 64,
 * 4096 allocations of up to 4 GiB; Vulkan 1.3. */
const sim_layout *sim_layout_default();

/* Returns the real or default layout with this id, or nullptr. */
const sim_layout *sim_layout_find(const char *id);

/* Returns true if `layout` is valid. Otherwise `error` receives the cause, with fields named as in device
 * files. */
bool sim_layout_check(const sim_layout *layout, char *error, size_t error_bytes);

#ifdef __cplusplus
}
#endif

#endif
