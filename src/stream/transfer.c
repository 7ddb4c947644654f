/* Creates and destroys transfers, advances their timelines and polls their readbacks. */
#include "stream/transfer.h"

#include "alloc/progress.h"

/* Enough for two 4096 x 4096 RGBA8 textures with all mip levels. */
constexpr VkDeviceSize TRANSFER_DEFAULT_MAX_STAGING_BYTES = 256 * VKPOOL_MIB;
constexpr VkDeviceSize TRANSFER_MIN_STAGING_BYTES = 256 * VKPOOL_KIB;

static_assert(offsetof(vkpool_transfer, listener) == 0, "the callbacks cast the listener to its transfer");

VkResult vkpool_begin_transfer_call(const vkpool_transfer *transfer, const char *function, bool is_exclusive,
                                    vkpool_call *call)
{
    *call = (vkpool_call){.function = function};
    if (!transfer)
        return VKPOOL_REJECT(call, "transfer is NULL");
    call->log = &transfer->pool->log;
    call->name = transfer->name;
    if (vkpool_is_forbidden_call(transfer->pool, function))
        return VK_ERROR_VALIDATION_FAILED_EXT;
    if (!transfer->name)
        return VKPOOL_REJECT(call, "transfer (%p) has been destroyed", (const void *)transfer);
    if (is_exclusive && transfer->is_recording)
        return VKPOOL_REJECT(call, "transfer is in use by the copy that called on_pressure");
    return VK_SUCCESS;
}

/* The destinations of completed readbacks are not written, because the application may have freed them. */
static void transfer_free(vkpool_transfer *transfer, const vkpool_call *call, vkpool_log_level level)
{
    vkpool *pool = transfer->pool;
    VkDeviceSize discarded_bytes = vkpool_get_completed_readback_bytes(&transfer->readbacks);
    if (discarded_bytes)
        vkpool_log_call(call, level,
                        "%" PRIu64
                        " bytes of completed readbacks are discarded; call vkpool_poll_readback or "
                        "vkpool_cancel_readback first",
                        discarded_bytes);
    vkpool_ring_buffer_destroy(&transfer->upload_staging);
    vkpool_readback_queue_destroy(&transfer->readbacks);
    vkpool_release_timeline(pool, transfer->timeline);
    vkpool_host_free(&pool->host, transfer->name);
    transfer->name = nullptr;
    vkpool_add_tombstone(pool, &pool->extensions.destroyed_transfers, &transfer->listener);
}

static void transfer_release_idle_staging(vkpool_transfer *transfer, bool trim)
{
    vkpool_ring_buffer_release_idle_buffers(&transfer->upload_staging, trim);
    vkpool_ring_buffer_release_idle_buffers(&transfer->readbacks.staging, trim);
}

static void transfer_on_frame(vkpool_listener *listener)
{
    transfer_release_idle_staging((vkpool_transfer *)listener, false);
}

static void transfer_on_trim(vkpool_listener *listener)
{
    transfer_release_idle_staging((vkpool_transfer *)listener, true);
}

static void transfer_on_destroy(vkpool_listener *listener)
{
    vkpool_transfer *transfer = (vkpool_transfer *)listener;
    transfer_free(transfer, &(vkpool_call){&transfer->pool->log, "vkpool_destroy", transfer->name},
                  VKPOOL_LOG_WARNING);
}

static void transfer_init_staging(vkpool_transfer *transfer, VkDeviceSize max_bytes)
{
    vkpool_ring_buffer_desc desc = {
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT,
        .access = VKPOOL_ACCESS_UPLOAD, /* always host-coherent for a buffer, so uploads need no flush */
        .name = transfer->name,
        .min_bytes = TRANSFER_MIN_STAGING_BYTES,
        .max_bytes = max_bytes,
        .grows_incrementally = true,
        .timeline = transfer->timeline,
    };
    vkpool_ring_buffer_init(&transfer->upload_staging, transfer->pool, &desc);

    desc.usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    desc.access = VKPOOL_ACCESS_READBACK;
    desc.options.flags = VKPOOL_ALLOC_MANUAL_FLUSH; /* host-cached memory is often non-coherent on mobile */
    vkpool_readback_queue_init(&transfer->readbacks, transfer->pool, &desc);
}

/* The queue families whose capabilities are those in `properties`. If there is none, it is every family that
 * could be meant: family 0, the default of options.queue_family, only for graphics. */
static uint32_t transfer_find_queue_families(const vkpool_device *device,
                                             const VkQueueFamilyProperties *properties)
{
    VkQueueFamilyProperties families[32];
    uint32_t family_count = 0;
    if (device->vk.GetPhysicalDeviceQueueFamilyProperties) {
        family_count = VKPOOL_COUNT_OF(families);
        device->vk.GetPhysicalDeviceQueueFamilyProperties(device->physical, &family_count, families);
    }
    uint32_t bits = 0;
    for (uint32_t i = 0; i < family_count; i++)
        if (families[i].queueFlags == properties->queueFlags)
            bits |= 1U << i;
    if (bits)
        return bits;
    return properties->queueFlags & VK_QUEUE_GRAPHICS_BIT ? UINT32_MAX : ~1U;
}

/* On success `*out` has the transfer as a user. */
static VkResult transfer_acquire_timeline(vkpool *pool, const vkpool_call *call,
                                          const vkpool_transfer_desc *desc, vkpool_timeline_state **out)
{
    if (!desc->own_clock) {
        *out = vkpool_acquire_timeline(pool, call, desc->timeline);
        return *out ? VK_SUCCESS : VK_ERROR_VALIDATION_FAILED_EXT;
    }
    if (desc->timeline.id)
        return VKPOOL_REJECT(call, "desc.timeline.id (0x%" PRIx64 ") must be 0 with desc.own_clock",
                             desc->timeline.id);
    vkpool_lock_pool(pool);
    *out = vkpool_add_timeline(&pool->timelines, &pool->nodes, &(vkpool_timeline_desc){});
    if (*out) {
        (*out)->is_private = true;
        (*out)->user_count = 1;
    }
    vkpool_unlock_pool(pool);
    return *out ? VK_SUCCESS : VK_ERROR_OUT_OF_HOST_MEMORY;
}

VkResult vkpool_create_transfer(vkpool *pool, const vkpool_transfer_desc *desc, vkpool_transfer **out)
{
    static const vkpool_transfer_desc default_desc = {};
    static const VkQueueFamilyProperties graphics_queue_family = {
        .queueFlags = VK_QUEUE_GRAPHICS_BIT, .queueCount = 1, .minImageTransferGranularity = {1, 1, 1}};
    VKPOOL_REQUIRE(pool, out);
    *out = nullptr;
    VKPOOL_REQUIRE_POOL(pool);
    if (!desc)
        desc = &default_desc;

    vkpool_timeline_state *timeline = nullptr;
    VkResult result = transfer_acquire_timeline(pool, VKPOOL_CALL(pool, desc->name), desc, &timeline);
    if (result != VK_SUCCESS)
        return result;
    char *name = vkpool_host_strdup(&pool->host, desc->name ? desc->name : "staging");
    vkpool_transfer *transfer =
        name ? vkpool_allocate_listener(pool, &pool->extensions.destroyed_transfers, sizeof *transfer)
             : nullptr;
    if (!transfer) {
        vkpool_host_free(&pool->host, name);
        vkpool_release_timeline(pool, timeline);
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    transfer->name = name;
    transfer->timeline = timeline;
    transfer->pool = pool;
    transfer->queue_family = desc->queue_family ? *desc->queue_family : graphics_queue_family;
    if (desc->queue_family)
        transfer->queue_family_bits = transfer_find_queue_families(&pool->device, desc->queue_family);
    transfer_init_staging(transfer, desc->max_staging_bytes ? desc->max_staging_bytes
                                                            : TRANSFER_DEFAULT_MAX_STAGING_BYTES);

    transfer->listener = (vkpool_listener){.on_frame = transfer_on_frame,
                                           .on_trim = transfer_on_trim,
                                           .on_destroy = transfer_on_destroy,
                                           .timeline = timeline};
    vkpool_add_listener(pool, &transfer->listener);
    *out = transfer;
    return VK_SUCCESS;
}

void vkpool_destroy_transfer(vkpool_transfer *transfer)
{
    vkpool_call call;
    if (!transfer || vkpool_begin_transfer_call(transfer, __func__, true, &call) != VK_SUCCESS)
        return;
    vkpool_remove_listener(transfer->pool, &transfer->listener);
    vkpool_lock_and_poll(transfer->pool, transfer->timeline);
    transfer_free(transfer, &call, vkpool_get_notice_level(call.log));
}

VkResult vkpool_transfer_begin_frame(vkpool_transfer *transfer, uint64_t frame, uint64_t completed_frame)
{
    vkpool_call call;
    VkResult result = vkpool_begin_transfer_call(transfer, __func__, false, &call);
    if (result != VK_SUCCESS)
        return result;
    if (!transfer->timeline->is_private)
        return VKPOOL_REJECT(
            &call, "transfer was created with desc.own_clock (VK_FALSE), so it is advanced by %s",
            transfer->timeline->handle.id ? "vkpool_advance_timeline" : "vkpool_begin_frame");
    vkpool_lock_pool(transfer->pool);
    result =
        vkpool_set_timeline_values(transfer->pool, &call, transfer->timeline, frame, completed_frame, true);
    vkpool_free_retired_blocks_and_unlock(transfer->pool);
    return result;
}

static bool transfer_is_valid_readback_id(const vkpool_readback_queue *queue, uint64_t id)
{
    if (!id || id == VKPOOL_READBACK_INCOMPLETE_ID)
        return true;
    return id > queue->base_id && id <= vkpool_get_last_readback_id(queue);
}

VkResult vkpool_poll_readback(vkpool_transfer *transfer, vkpool_readback readback)
{
    vkpool_call call;
    VkResult result = vkpool_begin_transfer_call(transfer, __func__, false, &call);
    if (result != VK_SUCCESS)
        return result;
    vkpool_readback_queue *queue = &transfer->readbacks;
    if (!transfer_is_valid_readback_id(queue, readback.id))
        return VKPOOL_REJECT(&call, "readback.id (%" PRIu64 ") was not issued by this transfer", readback.id);
    VkResult poll_result =
        queue->count ? vkpool_lock_and_poll(transfer->pool, transfer->timeline) : VK_SUCCESS;
    result = vkpool_complete_readbacks(queue);
    if (result != VK_SUCCESS || readback.id <= queue->completed_id)
        return result;
    return poll_result == VK_SUCCESS ? VK_NOT_READY : poll_result;
}

VkResult vkpool_cancel_readback(vkpool_transfer *transfer, const void *data)
{
    vkpool_call call;
    VkResult result = vkpool_begin_transfer_call(transfer, __func__, false, &call);
    if (result == VK_SUCCESS)
        vkpool_cancel_readbacks(&transfer->readbacks, data);
    return result;
}
