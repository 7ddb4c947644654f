#include "heap/block.h"

#include "base/callback_scope.h"
#include "base/poison.h"
#include "device/usage.h"

vkpool_block_info vkpool_get_block_info(const vkpool_block *block)
{
    const vkpool_block_config *config = &block->set->config;
    return (vkpool_block_info){.memory = block->memory,
                               .size = vkpool_get_block_bytes(block),
                               .mapped = block->mapped,
                               .memory_type = config->type,
                               .heap = config->heap,
                               .serial = block->serial,
                               .dedicated = block->dedicated,
                               .buffer = block->buffer,
                               .arena = config->arena,
                               .arena_name = config->arena_name};
}

static VkResult block_allocate_memory(const vkpool_device *device, vkpool_block *block,
                                      const vkpool_block_desc *desc, VkDeviceSize size)
{
    const vkpool_block_config *config = &block->set->config;
    const void *next = desc->next ? desc->next : config->memory_next;
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, next, size, config->type};
    VkMemoryDedicatedAllocateInfo dedicated = {.sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
                                               .image = desc->image,
                                               .buffer = desc->buffer};
    VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = desc->allocate_flags};
    if (!desc->image && device->enabled & VKPOOL_ENABLED_DEVICE_ADDRESS)
        flags.flags |= VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT;
    VkMemoryPriorityAllocateInfoEXT priority = {.sType = VK_STRUCTURE_TYPE_MEMORY_PRIORITY_ALLOCATE_INFO_EXT,
                                                .priority =
                                                    desc->priority > 0 ? desc->priority : config->priority};
    /* A chain may hold each structure type once, and the application's takes precedence. */
#define VKPOOL_CHAIN(link, condition)                               \
    if ((condition) && !vkpool_find_in_chain(next, (link).sType)) { \
        (link).pNext = info.pNext;                                  \
        info.pNext = &(link);                                       \
    }
    VKPOOL_CHAIN(dedicated, (desc->image || desc->buffer) && device->enabled & VKPOOL_ENABLED_DEDICATED)
    VKPOOL_CHAIN(flags, flags.flags)
    VKPOOL_CHAIN(priority, priority.priority > 0 && device->enabled & VKPOOL_ENABLED_PRIORITY)
#undef VKPOOL_CHAIN
    VkDeviceMemory memory;
    VkResult result = device->vk.AllocateMemory(device->handle, &info, device->callbacks, &memory);
    if (result != VK_SUCCESS) /* outputs are undefined after a failure */
        return result;
    block->memory = memory;
    const VkExportMemoryAllocateInfo *exported =
        vkpool_find_in_chain(next, VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO);
    block->export_types = exported ? exported->handleTypes : 0;
    const VkMemoryAllocateFlagsInfo *application_flags = vkpool_find_in_chain(next, flags.sType);
    block->allocate_flags = application_flags ? application_flags->flags : flags.flags;
    if (desc->import_done)
        *desc->import_done = true;
    return VK_SUCCESS;
}

/* Creates the buffer that slices are suballocated from, and raises `*size` to its memory requirement. */
static VkResult block_create_buffer(const vkpool_device *device, vkpool_block *block, VkDeviceSize *size)
{
    const vkpool_block_config *config = &block->set->config;
    VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = *size, .usage = config->slice_usage};
    VkBuffer buffer;
    VkResult result = device->vk.CreateBuffer(device->handle, &info, device->callbacks, &buffer);
    if (result != VK_SUCCESS)
        return result;
    block->buffer = buffer;
    VkMemoryRequirements requirements;
    device->vk.GetBufferMemoryRequirements(device->handle, buffer, &requirements);
    *size = requirements.size;
    return *size > device->memory.memoryHeaps[config->heap].size ? VK_ERROR_OUT_OF_DEVICE_MEMORY : VK_SUCCESS;
}

/* Without the lock. block_destroy_objects undoes any part of it. */
static VkResult block_create_objects(const vkpool_device *device, vkpool_block *block,
                                     const vkpool_block_desc *desc)
{
    const vkpool_block_config *config = &block->set->config;
    VkDeviceSize size = desc->size;
    VkResult result = config->slice_usage ? block_create_buffer(device, block, &size) : VK_SUCCESS;
    if (result == VK_SUCCESS)
        result = block_allocate_memory(device, block, desc, size);
    if (result == VK_SUCCESS && block->buffer) {
        result = device->vk.BindBufferMemory(device->handle, block->buffer, block->memory, 0);
        if (result == VK_SUCCESS)
            block->address = vkpool_get_buffer_address(device, block->buffer, config->slice_usage);
    }
    if (result == VK_SUCCESS && config->mapped) {
        void *mapped;
        result = device->vk.MapMemory(device->handle, block->memory, 0, VK_WHOLE_SIZE, 0, &mapped);
        block->mapped = result == VK_SUCCESS ? mapped : nullptr;
    }
    return result;
}

static void block_notify(const vkpool_memory_manager *manager, const vkpool_block *block,
                         void (*callback)(void *user, const vkpool_block_info *block), const char *name)
{
    if (!callback)
        return;
    vkpool_block_info info = vkpool_get_block_info(block);
    vkpool_callback_scope scope;
    vkpool_enter_callback(&scope, manager->lock, name);
    callback(manager->user, &info);
    vkpool_leave_callback(&scope);
}

/* Without the lock. vkFreeMemory also unmaps. `was_announced` says that on_block_allocated has run. */
VKPOOL_COLD static void block_destroy_objects(const vkpool_memory_manager *manager, vkpool_block *block,
                                              bool was_announced)
{
    const vkpool_device *device = manager->device;
    assert(!vkpool_lock_is_held(manager->lock));
    if (was_announced)
        block_notify(manager, block, manager->settings->on_block_freed, "on_block_freed");
    if (block->mapped)
        vkpool_poison(block->mapped, (size_t)vkpool_get_block_bytes(block), false);
    if (block->buffer)
        device->vk.DestroyBuffer(device->handle, block->buffer, device->callbacks);
    if (block->memory)
        device->vk.FreeMemory(device->handle, block->memory, device->callbacks);
}

/* Returns a zeroed block with an index, or nullptr if host memory is exhausted. */
static vkpool_block *block_create_record(vkpool_memory_manager *manager)
{
    uint32_t index = manager->lowest_unused_index;
    while (index < manager->block_capacity && manager->blocks[index])
        index++;
    if (index == manager->block_capacity) {
        uint32_t capacity = index ? 2 * index : 64;
        vkpool_block **blocks =
            vkpool_host_grow(manager->host, manager->blocks, index, capacity, sizeof(vkpool_block *));
        if (!blocks)
            return nullptr;
        manager->blocks = blocks;
        manager->block_capacity = capacity;
    }
    vkpool_block *block = vkpool_host_zalloc(manager->host, 1, sizeof *block);
    if (block) {
        block->index = index;
        manager->blocks[index] = block;
        manager->lowest_unused_index = index + 1;
    }
    return block;
}

static void block_begin_driver_call(vkpool_memory_manager *manager, vkpool_block_set *set)
{
    set->pending_driver_calls++;
    manager->heaps[set->config.heap].pending_driver_calls++;
}

static void block_end_driver_call(vkpool_memory_manager *manager, vkpool_block_set *set)
{
    assert(set->pending_driver_calls && manager->heaps[set->config.heap].pending_driver_calls);
    set->pending_driver_calls--;
    manager->heaps[set->config.heap].pending_driver_calls--;
}

/* The limits count a block from before vkAllocateMemory until after vkFreeMemory, that is, until here. */
VKPOOL_COLD static void block_destroy_record(vkpool_memory_manager *manager, vkpool_block *block)
{
    VkDeviceSize size = vkpool_get_block_bytes(block);
    vkpool_heap *heap = &manager->heaps[block->set->config.heap];
    assert(manager->blocks[block->index] == block && heap->held_bytes >= size);
    manager->block_count--;
    manager->held_bytes -= size;
    heap->held_bytes -= size;
    heap->dynamic_bytes -= block->set->config.is_dynamic_vram ? size : 0;
    block_end_driver_call(manager, block->set);
    block->set->driver_frees += block->memory != VK_NULL_HANDLE;
    manager->blocks[block->index] = nullptr;
    manager->lowest_unused_index = (uint32_t)vkpool_min(manager->lowest_unused_index, block->index);
    vkpool_host_free(manager->host, block);
}

/* Returns false if host memory is exhausted. */
static bool block_link(vkpool_memory_manager *manager, vkpool_block *block)
{
    vkpool_block_set *set = block->set;
    VkDeviceSize size = vkpool_get_block_bytes(block);
    if (!vkpool_engine_reserve(&set->engine))
        return false;
    vkpool_engine_add_span(&set->engine, &block->sentinel, size, block->index);
    if (!vkpool_engine_reserve(&set->engine)) {
        vkpool_engine_remove_span(&set->engine, &block->sentinel);
        return false;
    }
    block->prev = set->last_block;
    *(block->prev ? &block->prev->next : &set->first_block) = block;
    set->last_block = block;
    set->block_count++;
    set->shared_bytes += block->dedicated ? 0 : size;
    if (set->config.min_bytes && set->idle_bytes) /* an idle block may no longer be needed for min_bytes */
        manager->next_expiry_tick = 0;
    block_end_driver_call(manager, set);

    vkpool_heap *heap = &manager->heaps[set->config.heap];
    set->peak_held_bytes = vkpool_max(set->peak_held_bytes, set->held_bytes);
    heap->peak_held_bytes = vkpool_max(heap->peak_held_bytes, heap->held_bytes);
    manager->peak_held_bytes = vkpool_max(manager->peak_held_bytes, manager->held_bytes);
    return true;
}

VKPOOL_COLD VkResult vkpool_allocate_block(vkpool_memory_manager *manager, vkpool_block_set *set,
                                           const vkpool_block_desc *desc, vkpool_block **out)
{
    assert(vkpool_lock_is_held(manager->lock));
    assert(desc->size && (desc->dedicated || !(desc->buffer || desc->image)));
    vkpool_block *block = block_create_record(manager);
    if (!block)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    block->set = set;
    block->dedicated = desc->dedicated;
    block->dedicated_buffer = desc->buffer;
    block->dedicated_image = desc->image;
    block->has_application_chain = desc->next || set->config.memory_next;
    block->sentinel.offset = block->unretained_bytes = desc->size;
    block->serial = ++manager->last_serial;
    manager->block_count++;
    manager->held_bytes += desc->size;
    manager->heaps[set->config.heap].held_bytes += desc->size;
    manager->heaps[set->config.heap].dynamic_bytes += set->config.is_dynamic_vram ? desc->size : 0;
    set->held_bytes += desc->size;
    block_begin_driver_call(manager, set);

    manager->allocating_thread_count++;
    vkpool_lock_release(manager->lock);
    VkResult result = block_create_objects(manager->device, block, desc);
    bool created = result == VK_SUCCESS;
    if (created)
        block_notify(manager, block, manager->settings->on_block_allocated, "on_block_allocated");
    vkpool_lock_acquire(manager->lock);
    manager->allocating_thread_count--;

    *(block->memory ? &set->driver_allocations : &set->driver_failures) += 1;
    if (created && block_link(manager, block)) {
        *out = block;
        return VK_SUCCESS;
    }
    vkpool_lock_release(manager->lock);
    block_destroy_objects(manager, block, created);
    vkpool_lock_acquire(manager->lock);
    set->held_bytes -= desc->size;
    block_destroy_record(manager, block);
    if (desc->is_driver_failure)
        *desc->is_driver_failure = !created;
    return created ? VK_ERROR_OUT_OF_HOST_MEMORY : result;
}

VKPOOL_COLD void vkpool_retire_block(vkpool_memory_manager *manager, vkpool_block *block)
{
    vkpool_block_set *set = block->set;
    VkDeviceSize size = vkpool_get_block_bytes(block);
    assert(vkpool_lock_is_held(manager->lock));
    assert(vkpool_is_span_empty(&block->sentinel));
    if (block->is_spare)
        set->demand.spare_bytes = vkpool_saturating_sub(set->demand.spare_bytes, size);
    if (block->idle)
        vkpool_remove_from_idle_list(manager, block);
    vkpool_engine_remove_span(&set->engine, &block->sentinel);
    *(block->prev ? &block->prev->next : &set->first_block) = block->next;
    *(block->next ? &block->next->prev : &set->last_block) = block->prev;
    set->block_count--;
    set->late_mapped_count -= block->mapped && !set->config.mapped;
    set->held_bytes -= size;
    set->shared_bytes -= block->dedicated ? 0 : size;
    block_begin_driver_call(manager, set);
    manager->heaps[set->config.heap].retired_bytes += size;
    bool is_for_worker = vkpool_has_worker(manager) && !block->has_application_chain;
    vkpool_block **queue = is_for_worker ? &manager->worker_blocks : &manager->retired_blocks;
    block->idle_next = *queue;
    *queue = block;
}

void vkpool_free_retired_blocks(vkpool_memory_manager *manager)
{
    assert(vkpool_lock_is_held(manager->lock));
    vkpool_block *retired = manager->retired_blocks;
    if (!retired)
        return;
    manager->retired_blocks = nullptr;
    manager->freeing_thread_count++;
    vkpool_lock_release(manager->lock);
    for (vkpool_block *block = retired; block; block = block->idle_next)
        block_destroy_objects(manager, block, true);
    vkpool_lock_acquire(manager->lock);
    manager->freeing_thread_count--;
    while (retired) {
        vkpool_block *block = retired;
        retired = block->idle_next;
        manager->heaps[block->set->config.heap].retired_bytes -= vkpool_get_block_bytes(block);
        block_destroy_record(manager, block);
    }
}

VKPOOL_COLD void vkpool_reclaim_worker_blocks(vkpool_memory_manager *manager)
{
    vkpool_block **end = &manager->retired_blocks;
    while (*end)
        end = &(*end)->idle_next;
    *end = manager->worker_blocks;
    manager->worker_blocks = nullptr;
}

VKPOOL_COLD bool vkpool_free_all_retired_blocks(vkpool_memory_manager *manager)
{
    vkpool_reclaim_worker_blocks(manager);
    bool has_blocks = manager->retired_blocks;
    vkpool_free_retired_blocks(manager);
    return has_blocks;
}

void vkpool_discard_blocks(vkpool_memory_manager *manager, vkpool_block_set *set)
{
    for (vkpool_block *block = set->first_block, *next; block; block = next) {
        next = block->next;
        block_begin_driver_call(manager, set);
        block_destroy_objects(manager, block, true);
        block_destroy_record(manager, block);
    }
    set->first_block = set->last_block = nullptr;
}
