/* The public upload and readback functions: they resolve a region, allocate staging memory for its chunks and
 * record them. They run on the transfer's thread, without the pool's lock. */
#include "vkpool/transfer.h"

#include "alloc/pressure.h"
#include "alloc/progress.h"
#include "resource/buffer.h"
#include "resource/image.h"
#include "resource/image_completeness.h"
#include "resource/slice.h"
#include "stream/clear_image.h"
#include "stream/copy_commands.h"
#include "stream/copy_target.h"
#include "stream/region.h"
#include "stream/transfer.h"

#include <assert.h>

/* A copy with region.progress uses chunks of max_staging_bytes divided by this. Smaller chunks waste less at
 * the end of a staging buffer, but need more copy commands. */
constexpr VkDeviceSize COPY_CHUNKS_PER_STAGING_LIMIT = 16;

/* The state of one public call. */
typedef struct copy_job {
    vkpool_transfer *transfer;
    VkCommandBuffer commands;
    const void *upload_data; /* the host data of an upload */
    void *readback_data;     /* the host data of a readback */
    vkpool_call call;
    vkpool_copy_info info;
    vkpool_copy_target target;
    VkDeviceSize packed_offset; /* the bytes recorded so far, including those of earlier calls */
    bool has_recorded;          /* this call has recorded a command */
} copy_job;

/* Chunks that share one staging allocation. There is at most one for each mip level. */
typedef struct copy_batch {
    vkpool_copy_chunk chunks[VKPOOL_MAX_MIP_LEVELS];
    VkDeviceSize staging_offsets[VKPOOL_MAX_MIP_LEVELS]; /* from the start of that allocation */
    uint32_t chunk_count;
    VkDeviceSize staging_bytes;
} copy_batch;

static vkpool_copy_recorder copy_make_recorder(const copy_job *job)
{
    return (vkpool_copy_recorder){&job->transfer->pool->device.vk, job->commands, &job->info};
}

/* Selects the next chunk of a copy with region.progress, or all chunks of a copy without. */
static VkResult copy_plan_batch(const copy_job *job, VkDeviceSize max_staging_bytes, copy_batch *batch)
{
    const vkpool_copy_info *info = &job->info;
    VkDeviceSize max_chunk_bytes = UINT64_MAX;
    if (info->progress)
        max_chunk_bytes = max_staging_bytes / COPY_CHUNKS_PER_STAGING_LIMIT + 1;

    batch->chunk_count = 0;
    batch->staging_bytes = info->is_clear ? vkpool_get_clear_staging_bytes(info, max_staging_bytes) : 0;
    VkDeviceSize packed_offset = job->packed_offset;
    while (!info->is_clear &&
           (!batch->chunk_count || (!info->progress && packed_offset < info->packed_bytes))) {
        assert(batch->chunk_count < VKPOOL_MAX_MIP_LEVELS);
        vkpool_copy_chunk *chunk = &batch->chunks[batch->chunk_count];
        if (packed_offset >= info->packed_bytes ||
            !vkpool_get_copy_chunk(info, packed_offset, max_chunk_bytes, chunk))
            return VKPOOL_REJECT(&job->call,
                                 "*region.progress (%" PRIu64
                                 ") is not a chunk boundary of this region (%" PRIu64
                                 " bytes); set it to 0 before the first call",
                                 packed_offset, info->packed_bytes);
        VkDeviceSize staging_offset = vkpool_round_up(batch->staging_bytes, info->staging_alignment);
        batch->staging_offsets[batch->chunk_count++] = staging_offset;
        batch->staging_bytes = staging_offset + chunk->bytes;
        packed_offset += chunk->bytes;
    }

    if (batch->staging_bytes > max_staging_bytes)
        return VKPOOL_REJECT(&job->call,
                             "%" PRIu64 " bytes must be staged at once, which exceeds the transfer's "
                             "max_staging_bytes (%" PRIu64 "); increase it%s",
                             batch->staging_bytes, max_staging_bytes,
                             info->progress ? "" : ", or copy an existing resource with region.progress");
    return VK_SUCCESS;
}

/* Stages and records the next batch. On failure it records nothing. */
static VkResult copy_record_batch(copy_job *job)
{
    vkpool_transfer *transfer = job->transfer;
    const vkpool_copy_info *info = &job->info;
    vkpool_ring_buffer *ring = info->is_readback ? &transfer->readbacks.staging : &transfer->upload_staging;

    copy_batch batch;
    vkpool_ring_slice batch_staging;
    VkResult result = copy_plan_batch(job, ring->desc.max_bytes, &batch);
    if (result == VK_SUCCESS && info->is_readback)
        result = vkpool_readback_queue_reserve(&transfer->readbacks, batch.chunk_count);
    if (result == VK_SUCCESS)
        result = vkpool_ring_buffer_allocate(ring, &job->call, batch.staging_bytes, info->staging_alignment,
                                             &batch_staging);
    uint64_t frame = ring->cursor.frame;
    if (result == VK_SUCCESS && !job->has_recorded)
        result = vkpool_track_copy_target(transfer, &job->call, &job->target, frame, &job->info);
    if (result != VK_SUCCESS)
        return result;

    vkpool_copy_recorder recorder = copy_make_recorder(job);
    if (!job->has_recorded)
        vkpool_record_pre_copy_barrier(&recorder, job->packed_offset != 0);
    job->has_recorded = true;
    if (info->is_clear) {
        vkpool_record_clear(&recorder, ring->desc.max_bytes, &batch_staging);
        job->packed_offset = info->packed_bytes;
    }
    for (uint32_t i = 0; i < batch.chunk_count; i++) {
        const vkpool_copy_chunk *chunk = &batch.chunks[i];
        vkpool_ring_slice staging = batch_staging;
        staging.offset += batch.staging_offsets[i];
        staging.mapped = (char *)staging.mapped + (size_t)batch.staging_offsets[i];
        if (info->is_readback) {
            vkpool_pending_readback entry = {frame, staging, chunk->bytes, chunk->rows, job->readback_data};
            vkpool_readback_queue_push(&transfer->readbacks, &entry);
        } else {
            vkpool_pack_rows(&chunk->rows, job->upload_data, staging.mapped);
        }
        vkpool_record_chunk_copy(&recorder, chunk, job->packed_offset, &staging);
        job->packed_offset += chunk->bytes;
    }
    assert(job->packed_offset <= info->packed_bytes);
    return VK_SUCCESS;
}

/* Records the batches after the first. on_pressure is not called for them: it cannot know that this call has
 * recorded commands, so it might free their target or report their frame as completed. */
static VkResult copy_record_later_batches(copy_job *job)
{
    vkpool *pool = job->transfer->pool;
    vkpool_pressure_frame frame;
    vkpool_lock_pool(pool);
    vkpool_suppress_pressure_callback(pool, &frame);
    vkpool_unlock_pool(pool);
    VkResult result = VK_SUCCESS;
    while (result == VK_SUCCESS && job->packed_offset < job->info.packed_bytes)
        result = copy_record_batch(job);
    vkpool_lock_pool(pool);
    vkpool_restore_pressure_callback(pool, &frame);
    vkpool_unlock_pool(pool);
    return result;
}

/* Records as much of the resolved copy as fits in staging memory. */
static VkResult copy_record_staged(copy_job *job)
{
    vkpool_transfer *transfer = job->transfer;
    const vkpool_copy_info *info = &job->info;
    assert(!job->has_recorded);
    if (!info->packed_bytes)
        return VK_SUCCESS;
    job->packed_offset = info->progress ? *info->progress : 0;

    VkResult result = VK_SUCCESS;
    if (info->is_readback)
        result = vkpool_complete_readbacks(&transfer->readbacks);
    transfer->is_recording = true;
    if (result == VK_SUCCESS)
        result = copy_record_batch(job);
    transfer->is_recording = false;
    if (result == VK_SUCCESS && job->packed_offset < info->packed_bytes)
        result = copy_record_later_batches(job);
    if (!job->has_recorded)
        return result;

    assert(result == VK_SUCCESS || info->progress);
    vkpool_copy_recorder recorder = copy_make_recorder(job);
    vkpool_record_post_copy_barriers(&recorder);
    if (info->progress)
        *info->progress = result == VK_SUCCESS ? 0 : job->packed_offset;
    /* Recorded commands cannot be undone, so an error after the first batch is reported as VK_INCOMPLETE. If
     * the error persists, the next call returns it without recording anything. */
    return result == VK_SUCCESS ? VK_SUCCESS : VK_INCOMPLETE;
}

/* Sets job->target after the region has been resolved. `allocation` may be nullptr. */
static VkResult copy_check_target(copy_job *job, const vkpool_allocation *allocation,
                                  bool has_application_handle, VkDeviceSize region_offset)
{
    if (!allocation || !job->info.packed_bytes)
        return VK_SUCCESS;
    vkpool_transfer *transfer = job->transfer;
    job->target = (vkpool_copy_target){allocation->id, job->commands, has_application_handle, region_offset};
    VkResult result = vkpool_check_copy_target(transfer, &job->target, &job->info);
    if (result != VK_INCOMPLETE)
        return result;
    /* The move may have completed on a semaphore that nothing else polls. */
    vkpool_lock_pool(transfer->pool);
    bool has_progressed = vkpool_reclaim_deferred_frees(transfer->pool);
    vkpool_free_retired_blocks_and_unlock(transfer->pool);
    return has_progressed ? vkpool_check_copy_target(transfer, &job->target, &job->info) : result;
}

static VkResult copy_buffer_region(copy_job *job, const vkpool_buffer_region *region, size_t bytes)
{
    vkpool *pool = job->transfer->pool;
    VkResult result = vkpool_resolve_buffer_region(pool, &job->call, region, bytes, &job->info);
    if (result == VK_SUCCESS)
        result = copy_check_target(job, region->allocation, region->buffer != VK_NULL_HANDLE, region->offset);
    if (result != VK_SUCCESS)
        return result;
    if (!job->info.is_direct_write || !bytes)
        return copy_record_staged(job);
    assert(!job->info.is_readback);
    return vkpool_write(pool, region->allocation, region->offset, job->upload_data, bytes);
}

static VkResult copy_image_region(copy_job *job, const vkpool_image_region *region, size_t bytes,
                                  bool is_new_image)
{
    vkpool_transfer *transfer = job->transfer;
    VkResult result = vkpool_resolve_image_region(transfer->pool, &job->call, region, bytes,
                                                  &transfer->queue_family, is_new_image, &job->info);
    if (result == VK_SUCCESS)
        result = copy_check_target(job, region->allocation, region->image != VK_NULL_HANDLE, 0);
    if (result == VK_SUCCESS)
        result = copy_record_staged(job);
    const vkpool_copy_info *info = &job->info;
    if (job->has_recorded && info->is_movable_image && !info->is_readback)
        vkpool_note_image_upload(transfer->pool, job->target.id, &info->barrier_range,
                                 vkpool_copy_initializes_image(info));
    return result;
}

/* A pointer parameter of a public function. A list of them ends with a zeroed entry. */
typedef struct copy_parameter {
    const char *name;
    bool is_valid; /* false if it is NULL but required */
} copy_parameter;

/* Sets job->call, and validates the arguments and that the timeline has an open value. Messages give
 * `resource_name`, or the transfer's name if that is nullptr. */
static VkResult copy_validate_call(copy_job *job, const char *function, const char *resource_name,
                                   const copy_parameter *parameters)
{
    const vkpool_transfer *transfer = job->transfer;
    vkpool_call *call = &job->call;
    if (vkpool_begin_transfer_call(transfer, function, true, call) != VK_SUCCESS)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    if (resource_name)
        call->name = resource_name;

    if (!job->commands)
        return VKPOOL_REJECT(call, "commands is NULL");
    for (const copy_parameter *parameter = parameters; parameter->name; parameter++)
        if (!parameter->is_valid)
            return VKPOOL_REJECT(call, "%s is NULL", parameter->name);
    if (!vkpool_get_open_value(transfer->timeline))
        return vkpool_reject_closed_timeline(call, transfer->timeline);
    return VK_SUCCESS;
}

VkResult vkpool_upload_buffer(vkpool_transfer *transfer, VkCommandBuffer commands,
                              const vkpool_buffer_region *to, const void *data, size_t bytes)
{
    copy_job job = {.transfer = transfer, .commands = commands, .upload_data = data};
    const copy_parameter parameters[] = {{"to", to}, {"data", data || !bytes}, {}};
    VkResult result = copy_validate_call(&job, __func__, nullptr, parameters);
    return result == VK_SUCCESS ? copy_buffer_region(&job, to, bytes) : result;
}

VkResult vkpool_upload_image(vkpool_transfer *transfer, VkCommandBuffer commands,
                             const vkpool_image_region *to, const void *data, size_t bytes)
{
    copy_job job = {.transfer = transfer, .commands = commands, .upload_data = data};
    const copy_parameter parameters[] = {{"to", to}, {"data", data}, {}};
    VkResult result = copy_validate_call(&job, __func__, nullptr, parameters);
    return result == VK_SUCCESS ? copy_image_region(&job, to, bytes, false) : result;
}

/* Returns the id of a readback call that ends with `result`; 0 if there is nothing to wait for. */
static uint64_t copy_get_readback_id(const copy_job *job, VkResult result)
{
    if (result == VK_INCOMPLETE)
        return VKPOOL_READBACK_INCOMPLETE_ID;
    if (result != VK_SUCCESS || !job->has_recorded)
        return 0;
    return vkpool_get_last_readback_id(&job->transfer->readbacks);
}

VkResult vkpool_read_back_buffer(vkpool_transfer *transfer, VkCommandBuffer commands,
                                 const vkpool_buffer_region *from, void *data, size_t bytes,
                                 vkpool_readback *out)
{
    copy_job job = {
        .transfer = transfer, .commands = commands, .readback_data = data, .info.is_readback = true};
    const copy_parameter parameters[] = {{"from", from}, {"data", data || !bytes}, {"out", out}, {}};
    VkResult result = copy_validate_call(&job, __func__, nullptr, parameters);
    if (result == VK_SUCCESS)
        result = copy_buffer_region(&job, from, bytes);
    if (out)
        out->id = copy_get_readback_id(&job, result);
    return result;
}

VkResult vkpool_read_back_image(vkpool_transfer *transfer, VkCommandBuffer commands,
                                const vkpool_image_region *from, void *data, size_t bytes,
                                vkpool_readback *out)
{
    copy_job job = {
        .transfer = transfer, .commands = commands, .readback_data = data, .info.is_readback = true};
    const copy_parameter parameters[] = {{"from", from}, {"data", data}, {"out", out}, {}};
    VkResult result = copy_validate_call(&job, __func__, nullptr, parameters);
    if (result == VK_SUCCESS)
        result = copy_image_region(&job, from, bytes, false);
    if (out)
        out->id = copy_get_readback_id(&job, result);
    return result;
}

/* Uploads the contents of a newly created buffer or slice. `size_field` names `size` in messages. */
static VkResult copy_upload_initial_data(copy_job *job, const vkpool_allocation *allocation,
                                         const vkpool_alloc_options *options, const char *size_field,
                                         VkDeviceSize size)
{
    if (size != (size_t)size)
        return VKPOOL_REJECT(&job->call,
                             "%s (%" PRIu64 ") exceeds SIZE_MAX, the largest possible size of data",
                             size_field, size);
    vkpool_buffer_region region = {.allocation = allocation, .flags = VKPOOL_REGION_UNUSED};
    vkpool_pin_new_resource(job->transfer->pool, options, allocation->id, true);
    VkResult result = copy_buffer_region(job, &region, (size_t)size);
    vkpool_pin_new_resource(job->transfer->pool, options, allocation->id, false);
    return result;
}

VkResult vkpool_create_buffer_with_data(vkpool_transfer *transfer, VkCommandBuffer commands,
                                        const vkpool_buffer_desc *desc, const void *data, vkpool_buffer *out)
{
    if (out)
        *out = (vkpool_buffer){};
    copy_job job = {.transfer = transfer, .commands = commands, .upload_data = data};
    const copy_parameter parameters[] = {{"desc", desc}, {"data", data}, {"out", out}, {}};
    VkResult result = copy_validate_call(&job, __func__, desc ? desc->name : nullptr, parameters);
    if (result != VK_SUCCESS)
        return result;
    assert(desc && out);

    vkpool_buffer buffer;
    transfer->is_recording = true;
    result = vkpool_create_buffer_for_function(transfer->pool, desc, &buffer, job.call.function,
                                               VK_BUFFER_USAGE_TRANSFER_DST_BIT);
    transfer->is_recording = false;
    if (result == VK_SUCCESS)
        result = copy_upload_initial_data(&job, &buffer.allocation, desc->options, "desc.info.size",
                                          desc->info.size);
    if (result == VK_SUCCESS)
        *out = buffer;
    else
        vkpool_destroy_buffer(transfer->pool, &buffer);
    return result;
}

VkResult vkpool_alloc_slice_with_data(vkpool_transfer *transfer, VkCommandBuffer commands,
                                      const vkpool_slice_desc *desc, const void *data, vkpool_slice *out)
{
    if (out)
        *out = (vkpool_slice){};
    copy_job job = {.transfer = transfer, .commands = commands, .upload_data = data};
    const copy_parameter parameters[] = {{"desc", desc}, {"data", data}, {"out", out}, {}};
    VkResult result = copy_validate_call(&job, __func__, desc ? desc->name : nullptr, parameters);
    if (result != VK_SUCCESS)
        return result;
    assert(desc && out);

    vkpool_slice slice;
    transfer->is_recording = true;
    result = vkpool_alloc_slice_for_call(transfer->pool, &job.call, desc, &slice);
    transfer->is_recording = false;
    if (result == VK_SUCCESS)
        result = copy_upload_initial_data(&job, &slice.allocation, desc->options, "desc.size", desc->size);
    if (result == VK_SUCCESS)
        *out = slice;
    else
        vkpool_free_slice(transfer->pool, &slice);
    return result;
}

VkResult vkpool_create_image_with_data(vkpool_transfer *transfer, VkCommandBuffer commands,
                                       const vkpool_image_desc *desc, const void *data, size_t bytes,
                                       vkpool_image *out)
{
    if (out)
        *out = (vkpool_image){};
    copy_job job = {.transfer = transfer, .commands = commands, .upload_data = data, .info.is_clear = !data};
    const copy_parameter parameters[] = {{"desc", desc}, {"data", data || !bytes}, {"out", out}, {}};
    VkResult result = copy_validate_call(&job, __func__, desc ? desc->name : nullptr, parameters);
    if (result != VK_SUCCESS)
        return result;
    assert(desc && out);

    vkpool_image image;
    vkpool_image_region region = {
        .allocation = &image.allocation,
        .level_count = VK_REMAINING_MIP_LEVELS,
        .layer_count = VK_REMAINING_ARRAY_LAYERS,
        .flags = VKPOOL_REGION_UNUSED,
    };
    transfer->is_recording = true;
    result = vkpool_create_image_for_function(transfer->pool, desc, &image, job.call.function,
                                              VK_IMAGE_USAGE_TRANSFER_DST_BIT);
    transfer->is_recording = false;
    if (result == VK_SUCCESS) {
        vkpool_pin_new_resource(transfer->pool, desc->options, image.allocation.id, true);
        result = copy_image_region(&job, &region, bytes, true);
        vkpool_pin_new_resource(transfer->pool, desc->options, image.allocation.id, false);
    }
    if (result == VK_SUCCESS)
        *out = image;
    else
        vkpool_destroy_image(transfer->pool, &image);
    return result;
}
