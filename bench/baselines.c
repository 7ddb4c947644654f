/* Functions that both allocators' adapters share, and the baseline adapters that use neither allocator. */
#include "adapters.h"
#include "bench.h"

void exit_on_call_failure(const char *call, int result)
{
    die("%.*s failed with result %d", (int)strcspn(call, "("), call, result);
}

VkBufferCreateInfo make_buffer_info(const event *e)
{
    return (VkBufferCreateInfo){
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = e->size, .usage = get_buffer_usage(e)};
}

VkImageCreateInfo make_image_info(const event *e)
{
    uint32_t texels = e->size / 4 + 1;
    uint32_t width = UINT32_C(1) << ((32 - __builtin_clz(texels)) / 2);
    return (VkImageCreateInfo){.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               .imageType = VK_IMAGE_TYPE_2D,
                               .format = VK_FORMAT_R8G8B8A8_UNORM,
                               .extent = {width, (texels + width - 1) / width, 1},
                               .mipLevels = 1,
                               .arrayLayers = 1,
                               .samples = VK_SAMPLE_COUNT_1_BIT,
                               .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
}

/* ---- First fit in a list of holes that is sorted by offset ---- */

typedef struct hole {
    uint64_t start, end;
    struct hole *next;
} hole;

typedef struct hole_list {
    hole *first, *free_list;
} hole_list;

static void insert_hole(hole_list *list, hole **link, uint64_t start, uint64_t end)
{
    hole *added = list->free_list ? list->free_list : allocate_zeroed(1, sizeof *added);
    list->free_list = added->next;
    *added = (hole){start, end, *link};
    *link = added;
}

static void remove_hole(hole_list *list, hole **link)
{
    hole *removed = *link;
    *link = removed->next;
    removed->next = list->free_list;
    list->free_list = removed;
}

static void *open_list(const adapter_config *config)
{
    hole_list *list = allocate_zeroed(1, sizeof *list);
    insert_hole(list, &list->first, 0, config->span_bytes);
    return list;
}

static void close_list(void *state)
{
    hole_list *list = state;
    while (list->first)
        remove_hole(list, &list->first);
    while (list->free_list) {
        hole *next = list->free_list->next;
        free(list->free_list);
        list->free_list = next;
    }
    free(list);
}

static inline void list_alloc(hole_list *list, const event *e, uint64_t *offset)
{
    uint64_t mask = get_alignment(e) - 1;
    for (hole **link = &list->first; *link; link = &(*link)->next) {
        hole *found = *link;
        uint64_t start = (found->start + mask) & ~mask;
        if (start + e->size > found->end)
            continue;
        if (start + e->size < found->end)
            insert_hole(list, &found->next, start + e->size, found->end);
        found->end = start;
        if (found->start == start)
            remove_hole(list, link);
        *offset = start;
        return;
    }
    die("the list walk found no hole for %u bytes", e->size);
}

static inline void list_free(hole_list *list, const event *e, const uint64_t *offset)
{
    hole **link = &list->first;
    while (*link && (*link)->end < *offset)
        link = &(*link)->next;
    if (*link && (*link)->end == *offset)
        (*link)->end += e->size;
    else
        insert_hole(list, link, *offset, *offset + e->size);
    hole *freed = *link;
    if (freed->next && freed->next->start == freed->end) {
        freed->end = freed->next->end;
        remove_hole(list, &freed->next);
    }
}

DEFINE_ADAPTER(adapter_list_walk, hole_list, uint64_t, open_list, close_list, list_alloc, list_free,
               ignore_event);

/* ---- The driver alone: create, query, bind at offset 0 of a preallocated block, and destroy ---- */

typedef struct driver_state {
    VkDevice device;
    VkDeviceMemory buffer_memory, image_memory;
    struct VolkDeviceTable vk;
} driver_state;

typedef union resource_handle {
    VkBuffer buffer;
    VkImage image;
} resource_handle;

constexpr uint32_t DRIVER_BLOCK_BYTES = 256 * MIB; /* above the largest resource of any workload */

/* Allocates from the first device-local type in `type_bits`, or else from its first type. */
static VkDeviceMemory allocate_block(const driver_state *state, VkPhysicalDevice physical_device,
                                     uint32_t type_bits)
{
    VkPhysicalDeviceMemoryProperties properties;
    vkGetPhysicalDeviceMemoryProperties(physical_device, &properties);
    uint32_t local_bits = 0;
    for (uint32_t i = 0; i < properties.memoryTypeCount; i++)
        if (properties.memoryTypes[i].propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)
            local_bits |= UINT32_C(1) << i;
    if (type_bits & local_bits)
        type_bits &= local_bits;
    if (!type_bits)
        die("no memory type supports every buffer usage of the workloads");
    VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 .allocationSize = DRIVER_BLOCK_BYTES,
                                 .memoryTypeIndex = (uint32_t)__builtin_ctz(type_bits)};
    VkDeviceMemory memory;
    CHECK_RESULT(state->vk.vkAllocateMemory(state->device, &info, nullptr, &memory));
    return memory;
}

static void *open_driver(const adapter_config *config)
{
    driver_state *state = allocate_zeroed(1, sizeof *state);
    state->device = config->device.device;
    volkLoadDeviceTable(&state->vk, state->device);

    /* A type that supports the union of the usages supports each of them. */
    event probe = {.size = KIB};
    VkBufferCreateInfo buffer_info = make_buffer_info(&probe);
    for (uint32_t access = 0; access <= VKPOOL_ACCESS_READBACK; access++)
        buffer_info.usage |= get_buffer_usage(&(event){.access = (uint8_t)access});
    VkImageCreateInfo image_info = make_image_info(&probe);
    VkBuffer buffer;
    VkImage image;
    VkMemoryRequirements buffer_requirements, image_requirements;
    CHECK_RESULT(state->vk.vkCreateBuffer(state->device, &buffer_info, nullptr, &buffer));
    CHECK_RESULT(state->vk.vkCreateImage(state->device, &image_info, nullptr, &image));
    state->vk.vkGetBufferMemoryRequirements(state->device, buffer, &buffer_requirements);
    state->vk.vkGetImageMemoryRequirements(state->device, image, &image_requirements);
    state->vk.vkDestroyBuffer(state->device, buffer, nullptr);
    state->vk.vkDestroyImage(state->device, image, nullptr);

    VkPhysicalDevice physical_device = config->device.physical_device;
    state->buffer_memory = allocate_block(state, physical_device, buffer_requirements.memoryTypeBits);
    state->image_memory = allocate_block(state, physical_device, image_requirements.memoryTypeBits);
    return state;
}

static void close_driver(void *opaque)
{
    driver_state *state = opaque;
    state->vk.vkFreeMemory(state->device, state->buffer_memory, nullptr);
    state->vk.vkFreeMemory(state->device, state->image_memory, nullptr);
    free(state);
}

static inline void create_resource(driver_state *state, const event *e, resource_handle *handle)
{
    VkMemoryRequirements requirements;
    if (e->kind == VKPOOL_KIND_OPTIMAL) {
        VkImageCreateInfo info = make_image_info(e);
        CHECK_RESULT(state->vk.vkCreateImage(state->device, &info, nullptr, &handle->image));
        state->vk.vkGetImageMemoryRequirements(state->device, handle->image, &requirements);
        CHECK_RESULT(state->vk.vkBindImageMemory(state->device, handle->image, state->image_memory, 0));
    } else {
        VkBufferCreateInfo info = make_buffer_info(e);
        CHECK_RESULT(state->vk.vkCreateBuffer(state->device, &info, nullptr, &handle->buffer));
        state->vk.vkGetBufferMemoryRequirements(state->device, handle->buffer, &requirements);
        CHECK_RESULT(state->vk.vkBindBufferMemory(state->device, handle->buffer, state->buffer_memory, 0));
    }
}

static inline void destroy_resource(driver_state *state, const event *e, const resource_handle *handle)
{
    if (e->kind == VKPOOL_KIND_OPTIMAL)
        state->vk.vkDestroyImage(state->device, handle->image, nullptr);
    else
        state->vk.vkDestroyBuffer(state->device, handle->buffer, nullptr);
}

DEFINE_ADAPTER(adapter_driver_only, driver_state, resource_handle, open_driver, close_driver, create_resource,
               destroy_resource, ignore_event);

/* ---- An upload's copy into mapped memory, and nothing else ---- */

static void *open_memcpy(const adapter_config *config)
{
    return memcpy(allocate_zeroed(1, sizeof *config->upload), config->upload, sizeof *config->upload);
}

static inline void copy_bytes(const upload_job *job, const event *e, const char *)
{
    memcpy(job->scratch + e->slot, job->data + e->slot, e->size);
}

DEFINE_ADAPTER(adapter_memcpy_only, upload_job, char, open_memcpy, free, copy_bytes, ignore_event,
               ignore_event);
