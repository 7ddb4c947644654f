/* Ranks memory types by cost, because real drivers do not follow the order that the specification requires.
 */
#include "device/memory_types.h"

constexpr VkMemoryPropertyFlags TYPE_LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags TYPE_VISIBLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
constexpr VkMemoryPropertyFlags TYPE_COHERENT = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags TYPE_CACHED = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
constexpr VkMemoryPropertyFlags TYPE_AMD =
    VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD | VK_MEMORY_PROPERTY_DEVICE_UNCACHED_BIT_AMD;
constexpr VkMemoryPropertyFlags TYPE_BASIC_FLAGS = TYPE_LOCAL | TYPE_VISIBLE | TYPE_COHERENT | TYPE_CACHED;
constexpr VkMemoryHeapFlags HEAP_BASIC_FLAGS =
    VK_MEMORY_HEAP_DEVICE_LOCAL_BIT | VK_MEMORY_HEAP_MULTI_INSTANCE_BIT;

/* Without resizable BAR, the host-visible part of VRAM is 256 MiB or slightly less. */
constexpr VkDeviceSize SMALL_BAR_MAX_BYTES = 512 * VKPOOL_MIB;

bool vkpool_type_is_mapped(const vkpool_device *device, uint32_t type, vkpool_access access,
                           bool manual_flush)
{
    VkMemoryPropertyFlags required_flags = TYPE_LOCAL | TYPE_VISIBLE | (manual_flush ? 0 : TYPE_COHERENT);
    return vkpool_access_needs_mapping(access) ||
           (access == VKPOOL_ACCESS_GPU_MAPPABLE &&
            (vkpool_get_type_flags(device, type) & required_flags) == required_flags);
}

bool vkpool_is_small_bar_heap(const vkpool_device *device, uint32_t heap)
{
    assert(heap < device->memory.memoryHeapCount);
    if (device->memory.memoryHeaps[heap].size > SMALL_BAR_MAX_BYTES)
        return false;
    bool is_mappable = false;
    bool has_other_vram = false;
    for (uint32_t type = 0; type < device->memory.memoryTypeCount; type++) {
        VkMemoryPropertyFlags flags = vkpool_get_type_flags(device, type);
        if (flags & TYPE_LOCAL && vkpool_get_type_heap(device, type) == heap)
            is_mappable |= (flags & TYPE_VISIBLE) != 0;
        else if (flags & TYPE_LOCAL && !(flags & ~TYPE_BASIC_FLAGS))
            has_other_vram = true;
    }
    return is_mappable && has_other_vram;
}

/* The cost of each memory property for each access. The type with the lowest total is preferred. */
static const struct type_costs {
    uint16_t small_bar, local, not_local, visible, not_visible, cached, not_cached;
} type_costs[VKPOOL_ACCESS_COUNT] = {
    [VKPOOL_ACCESS_GPU] = {.small_bar = 200, .not_local = 100, .visible = 10, .cached = 1},
    [VKPOOL_ACCESS_UPLOAD] = {.small_bar = 200, .local = 20, .cached = 4},
    [VKPOOL_ACCESS_DYNAMIC] = {.not_local = 100, .cached = 4},
    [VKPOOL_ACCESS_READBACK] = {.small_bar = 200, .local = 20, .not_cached = 100},
    [VKPOOL_ACCESS_GPU_MAPPABLE] = {.small_bar = 200, .not_local = 100, .not_visible = 10, .cached = 1},
    [VKPOOL_ACCESS_TRANSIENT] = {.small_bar = 200, .not_local = 100, .visible = 10, .cached = 1},
};
constexpr uint32_t COST_NOT_LAZILY_ALLOCATED = 1000;
constexpr uint32_t COST_MISSED_PREFERENCE = 2000;
constexpr uint32_t COST_UNREQUESTED_FLUSH = 100000;

static uint32_t compute_type_cost(const vkpool_device *device, uint32_t type, vkpool_access access,
                                  const vkpool_alloc_options *options)
{
    const struct type_costs *costs = &type_costs[access];
    VkMemoryPropertyFlags flags = vkpool_get_type_flags(device, type);
    bool manual_flush = options->flags & VKPOOL_ALLOC_MANUAL_FLUSH;
    bool mapped = vkpool_type_is_mapped(device, type, access, manual_flush);
    uint32_t cost = flags & TYPE_LOCAL ? costs->local : costs->not_local;
    cost += flags & TYPE_CACHED ? costs->cached : costs->not_cached;
    cost += flags & TYPE_VISIBLE ? costs->visible : 0;
    cost += mapped ? 0 : costs->not_visible;
    cost += vkpool_is_small_bar_heap(device, vkpool_get_type_heap(device, type)) ? costs->small_bar : 0;
    if (vkpool_type_needs_flush(device, type))
        cost += mapped && !manual_flush ? COST_UNREQUESTED_FLUSH : 2;
    if (access == VKPOOL_ACCESS_TRANSIENT && !(flags & VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT))
        cost += COST_NOT_LAZILY_ALLOCATED;
    for (uint32_t missed = options->preferred_flags & ~flags; missed; missed &= missed - 1)
        cost += COST_MISSED_PREFERENCE;
    return cost;
}

/* `allowed_flags` holds the non-basic property flags that the request permits. It is UINT32_MAX if the
 * request selects exactly this type, which also permits non-basic heap flags. */
static bool type_is_usable(const vkpool_device *device, uint32_t type, uint32_t allowed_flags)
{
    VkMemoryPropertyFlags flags = vkpool_get_type_flags(device, type);
    const VkMemoryHeap *heap = &device->memory.memoryHeaps[vkpool_get_type_heap(device, type)];
    if (flags & VK_MEMORY_PROPERTY_PROTECTED_BIT && !(device->enabled & VKPOOL_ENABLED_PROTECTED))
        return false; /* VUID-VkMemoryAllocateInfo-memoryTypeIndex-01872 */
    if (flags & TYPE_AMD && !(device->enabled & VKPOOL_ENABLED_DEVICE_COHERENT))
        return false; /* VUID-vkAllocateMemory-deviceCoherentMemory-02790 */
    return heap->size && !(flags & ~(allowed_flags | TYPE_BASIC_FLAGS)) &&
           !(heap->flags & ~HEAP_BASIC_FLAGS && ~allowed_flags);
}

void vkpool_rank_memory_types(const vkpool_device *device, vkpool_access access, uint32_t type_bits,
                              const vkpool_alloc_options *options, vkpool_memory_type_list *out)
{
    assert((unsigned)access < VKPOOL_ACCESS_COUNT);
    uint32_t required = options->required_flags | (vkpool_access_needs_mapping(access) ? TYPE_VISIBLE : 0);
    uint32_t allowed_flags = options->required_flags | options->preferred_flags;
    if (allowed_flags & TYPE_AMD) /* a type has both flags or neither */
        allowed_flags |= TYPE_AMD;
    if (access == VKPOOL_ACCESS_TRANSIENT)
        allowed_flags |= VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT;
    if (options->memory_type_bits) {
        type_bits &= options->memory_type_bits;
        allowed_flags = vkpool_is_pow2(options->memory_type_bits) ? UINT32_MAX : allowed_flags;
    }
    bool all_protected = true; /* true for a protected resource */
    for (uint32_t type = 0; type < device->memory.memoryTypeCount; type++)
        all_protected &= !(type_bits >> type & 1) ||
                         vkpool_get_type_flags(device, type) & VK_MEMORY_PROPERTY_PROTECTED_BIT;
    if (all_protected)
        allowed_flags |= VK_MEMORY_PROPERTY_PROTECTED_BIT;

    uint32_t costs[VK_MAX_MEMORY_TYPES] = {};
    uint32_t count = 0;
    for (uint32_t type = 0; type < device->memory.memoryTypeCount; type++) {
        if (!(type_bits >> type & 1) || required & ~vkpool_get_type_flags(device, type) ||
            !type_is_usable(device, type, allowed_flags))
            continue;
        uint32_t cost = compute_type_cost(device, type, access, options);
        uint32_t index = count++;
        for (; index && costs[index - 1] > cost; index--) { /* stable: drivers list the faster heap first */
            costs[index] = costs[index - 1];
            out->types[index] = out->types[index - 1];
        }
        costs[index] = cost;
        out->types[index] = (uint8_t)type;
    }
    /* If coherent memory is available the application does not flush, so non-coherent types are no fallback.
     */
    while (count > 1 && costs[count - 1] >= COST_UNREQUESTED_FLUSH && costs[0] < COST_UNREQUESTED_FLUSH)
        count--;
    out->count = count;
}
