/* VMA's adapters for allocations, resources, virtual blocks, rings and uploads. */
#include "vma_state.h"

#include <cstring>

VmaAllocator create_vma_allocator(const adapter_config *config)
{
    const bench_device &device = config->device;
    VmaVulkanFunctions functions = {};
    functions.vkGetInstanceProcAddr = device.get_instance_proc_addr;
    functions.vkGetDeviceProcAddr = reinterpret_cast<PFN_vkGetDeviceProcAddr>(
        device.get_instance_proc_addr(device.instance, "vkGetDeviceProcAddr"));
    VmaAllocatorCreateInfo info = {};
    info.instance = device.instance;
    info.physicalDevice = device.physical_device;
    info.device = device.device;
    info.vulkanApiVersion = device.api_version;
    info.pVulkanFunctions = &functions;
    info.pAllocationCallbacks = config->host_allocator;
    info.preferredLargeHeapBlockSize = config->vma_block_bytes;
    VmaAllocator allocator;
    CHECK_RESULT(vmaCreateAllocator(&info, &allocator));
    return allocator;
}

static VmaPool create_pool(vma_adapter_state *state, uint8_t access, bool linear)
{
    VmaAllocationCreateInfo sample = make_allocation_info(access);
    VmaPoolCreateInfo info = {};
    CHECK_RESULT(vmaFindMemoryTypeIndex(state->allocator, state->type_bits, &sample, &info.memoryTypeIndex));
    if (linear) {
        info.flags = VMA_POOL_CREATE_LINEAR_ALGORITHM_BIT;
        info.blockSize = state->config->span_bytes;
        info.minBlockCount = info.maxBlockCount = 1;
    }
    VmaPool pool;
    CHECK_RESULT(vmaCreatePool(state->allocator, &info, &pool));
    return pool;
}

void *create_vma_state(const adapter_config *config)
{
    vma_adapter_state *state = new vma_adapter_state();
    state->allocator = create_vma_allocator(config);
    state->type_bits = config->device.type_bits;
    state->config = config;
    if (config->arena)
        state->pool = create_pool(state, VKPOOL_ACCESS_GPU, config->arena == ARENA_LINEAR);
    return state;
}

static inline void free_retired(vma_adapter_state *state, const event *e, const void *handle)
{
    advance_frame(state, e, handle);
    std::vector<VmaAllocation> &completed = state->retired[state->frame % FRAMES_IN_FLIGHT];
    for (VmaAllocation allocation : completed)
        vmaFreeMemory(state->allocator, allocation);
    completed.clear();
}

static inline void destroy_staging(vma_adapter_state *state, const event *, const void *)
{
    for (const auto &buffer : state->staging)
        vmaDestroyBuffer(state->allocator, buffer.first, buffer.second);
    state->staging.clear();
}

void destroy_vma_state(void *opaque)
{
    vma_adapter_state *state = static_cast<vma_adapter_state *>(opaque);
    for (uint32_t i = 0; i < FRAMES_IN_FLIGHT; i++)
        free_retired(state, nullptr, nullptr);
    destroy_staging(state, nullptr, nullptr);
    vmaDestroyPool(state->allocator, state->pool);
    vmaDestroyPool(state->allocator, state->ring);
    vmaDestroyAllocator(state->allocator);
    delete state;
}

DEFINE_VMA_ADAPTER(adapter_vma_pool, allocate_memory, free_memory, advance_frame);

static inline void alloc_named(vma_adapter_state *state, const event *e, VmaAllocation *allocation)
{
    allocate_memory(state, e, allocation);
    vmaSetAllocationName(state->allocator, *allocation, ALLOCATION_NAME);
}

DEFINE_VMA_ADAPTER(adapter_vma_named, alloc_named, free_memory, advance_frame);

static inline void defer_free(vma_adapter_state *state, const event *, VmaAllocation *allocation)
{
    state->retired[state->frame % FRAMES_IN_FLIGHT].push_back(*allocation);
}

DEFINE_VMA_ADAPTER(adapter_vma_deferred, allocate_memory, defer_free, free_retired);

struct resource_handle {
    VmaAllocation allocation;
    union {
        VkBuffer buffer;
        VkImage image;
    };
};

static inline VmaAllocationCreateInfo make_auto_allocation_info(uint8_t access)
{
    VmaAllocationCreateInfo info = {};
    info.usage = VMA_MEMORY_USAGE_AUTO;
    if (access == VKPOOL_ACCESS_READBACK)
        info.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT | VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT;
    else if (access != VKPOOL_ACCESS_GPU)
        info.flags =
            VMA_ALLOCATION_CREATE_MAPPED_BIT | VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT;
    return info;
}

static inline void create_resource(vma_adapter_state *state, const event *e, resource_handle *handle)
{
    VmaAllocationCreateInfo info = make_auto_allocation_info(e->access);
    if (e->kind == VKPOOL_KIND_OPTIMAL) {
        VkImageCreateInfo image = make_image_info(e);
        CHECK_RESULT(
            vmaCreateImage(state->allocator, &image, &info, &handle->image, &handle->allocation, nullptr));
    } else {
        VkBufferCreateInfo buffer = make_buffer_info(e);
        CHECK_RESULT(
            vmaCreateBuffer(state->allocator, &buffer, &info, &handle->buffer, &handle->allocation, nullptr));
    }
}

static inline void destroy_resource(vma_adapter_state *state, const event *e, const resource_handle *handle)
{
    if (e->kind == VKPOOL_KIND_OPTIMAL)
        vmaDestroyImage(state->allocator, handle->image, handle->allocation);
    else
        vmaDestroyBuffer(state->allocator, handle->buffer, handle->allocation);
}

DEFINE_ADAPTER(adapter_vma_resources, vma_adapter_state, resource_handle, create_vma_state, destroy_vma_state,
               create_resource, destroy_resource, advance_frame);

static inline void create_and_bind_buffer(vma_adapter_state *state, const event *e, resource_handle *handle)
{
    const bench_device &device = state->config->device;
    VkBufferCreateInfo buffer = make_buffer_info(e);
    CHECK_RESULT(device.create_buffer(device.device, &buffer, nullptr, &handle->buffer));
    VmaAllocationCreateInfo info = make_allocation_info(e->access);
    CHECK_RESULT(
        vmaAllocateMemoryForBuffer(state->allocator, handle->buffer, &info, &handle->allocation, nullptr));
    CHECK_RESULT(vmaBindBufferMemory(state->allocator, handle->allocation, handle->buffer));
}

DEFINE_ADAPTER(adapter_vma_application_buffers, vma_adapter_state, resource_handle, create_vma_state,
               destroy_vma_state, create_and_bind_buffer, destroy_resource, advance_frame);

static void *open_virtual_block(const adapter_config *config)
{
    VmaVirtualBlockCreateInfo info = {};
    info.size = config->span_bytes;
    VmaVirtualBlock block;
    CHECK_RESULT(vmaCreateVirtualBlock(&info, &block));
    return block;
}

static void close_virtual_block(void *block)
{
    vmaDestroyVirtualBlock(static_cast<VmaVirtualBlock>(block));
}

static inline void virtual_alloc(VmaVirtualBlock block, const event *e, VmaVirtualAllocation *allocation)
{
    VmaVirtualAllocationCreateInfo info = {};
    info.size = e->size;
    info.alignment = get_alignment(e);
    VkDeviceSize offset;
    CHECK_RESULT(vmaVirtualAllocate(block, &info, allocation, &offset));
}

#define VIRTUAL_FREE(block, e, allocation) vmaVirtualFree(block, *(allocation))
DEFINE_ADAPTER(adapter_vma_ranges, VmaVirtualBlock_T, VmaVirtualAllocation, open_virtual_block,
               close_virtual_block, virtual_alloc, VIRTUAL_FREE, ignore_event);

/* A linear pool of one block. The slices are parts of its memory, with no buffer each. */
static void *open_ring(const adapter_config *config)
{
    vma_adapter_state *state = static_cast<vma_adapter_state *>(create_vma_state(config));
    state->ring = create_pool(state, VKPOOL_ACCESS_DYNAMIC, true);
    return state;
}

static inline void ring_alloc(vma_adapter_state *state, const event *e, const char *)
{
    VkMemoryRequirements requirements = get_requirements(e, state->type_bits);
    VmaAllocationCreateInfo info = {};
    info.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT;
    info.pool = state->ring;
    VmaAllocation allocation;
    VmaAllocationInfo allocation_info;
    CHECK_RESULT(vmaAllocateMemory(state->allocator, &requirements, &info, &allocation, &allocation_info));
    defer_free(state, e, &allocation);
}

DEFINE_ADAPTER(adapter_vma_ring, vma_adapter_state, char, open_ring, destroy_vma_state, ring_alloc,
               ignore_event, free_retired);

static inline void upload(vma_adapter_state *state, const event *e, const char *)
{
    const upload_job *job = state->config->upload;
    VkBufferCreateInfo buffer_info = make_buffer_info(e);
    VmaAllocationCreateInfo info = make_auto_allocation_info(VKPOOL_ACCESS_UPLOAD);
    info.requiredFlags = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    VkBuffer buffer;
    VmaAllocation allocation;
    VmaAllocationInfo allocation_info;
    CHECK_RESULT(
        vmaCreateBuffer(state->allocator, &buffer_info, &info, &buffer, &allocation, &allocation_info));
    std::memcpy(allocation_info.pMappedData, job->data + e->slot, e->size);
    VkBufferCopy region = {0, e->slot, e->size};
    state->config->device.copy_buffer(job->commands, buffer, job->target, 1, &region);
    state->staging.emplace_back(buffer, allocation);
}

DEFINE_ADAPTER(adapter_vma_upload, vma_adapter_state, char, create_vma_state, destroy_vma_state, upload,
               ignore_event, destroy_staging);
