/* Dispatches the checksum shaders, and reads their results back asynchronously. */
#include "checker.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check_slices.comp.h"
#include "check_texture.comp.h"

enum {
    SET_COUNTERS,
    SET_CHECKSUMS,
    SET_RING,
    SET_TEXTURE
};

constexpr uint32_t GROUP_SIZE = 64;

/* These two structs match those in the shaders. The counters wrap around. */
typedef struct check_counters {
    uint32_t slices, textures, wrong_slices, wrong_textures;
} check_counters;

typedef struct expected_checksum {
    uint32_t first_word, word_count, checksum;
} expected_checksum;

/* Consecutive expected checksums for one buffer of the ring, which changes buffers when it grows. */
typedef struct checksum_run {
    VkBuffer buffer;
    uint32_t first, count;
} checksum_run;

struct checker {
    sample_app *app;
    pipeline_layout layout;
    VkPipeline slice_pipeline, texture_pipeline;
    vkpool_slice gpu_counters; /* allocated in the first frame */
    check_counters host_counters;
    vkpool_readback readback;
    uint64_t slice_count, texture_count;

    expected_checksum *checksums;
    checksum_run *runs;
    uint32_t checksum_count, checksum_capacity, run_count, run_capacity;
};

uint32_t compute_checksum(const void *data, size_t bytes)
{
    uint32_t checksum = 0;
    for (uint32_t i = 0; i < bytes / 4; i++) {
        uint32_t word;
        memcpy(&word, (const char *)data + (size_t)i * 4, 4);
        checksum += hash_pair(word, i);
    }
    return checksum;
}

checker *checker_create(sample_app *app)
{
    checker *gpu_checker = allocate_zeroed(1, sizeof *gpu_checker);
    gpu_checker->app = app;
    VkDevice device = app->gpu.device;
    const VkDescriptorType buffer = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    gpu_checker->layout = layout_create(
        device, VK_PIPELINE_BIND_POINT_COMPUTE,
        (VkDescriptorType[]){buffer, buffer, buffer, VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER});
    gpu_checker->slice_pipeline =
        create_compute_pipeline(device, &gpu_checker->layout, SHADER(check_slices_comp));
    gpu_checker->texture_pipeline =
        create_compute_pipeline(device, &gpu_checker->layout, SHADER(check_texture_comp));
    return gpu_checker;
}

static void bind_buffer(checker *gpu_checker, uint32_t set, VkDescriptorBufferInfo buffer)
{
    app_bind_set(gpu_checker->app, &gpu_checker->layout, set,
                 app_create_buffer_set(gpu_checker->app, &gpu_checker->layout, set, buffer));
}

static void dispatch_check(checker *gpu_checker, VkPipeline pipeline, uint32_t groups, uint32_t constant)
{
    sample_app *app = gpu_checker->app;
    if (!gpu_checker->gpu_counters.buffer) {
        vkpool_slice_desc desc = {.size = sizeof(check_counters),
                                  .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT,
                                  .name = "check counters"};
        CHECK(vkpool_alloc_slice_with_data(app->transfer, app->commands, &desc, &(check_counters){},
                                           &gpu_checker->gpu_counters));
    }
    bind_buffer(gpu_checker, SET_COUNTERS,
                (VkDescriptorBufferInfo){gpu_checker->gpu_counters.buffer, gpu_checker->gpu_counters.offset,
                                         sizeof(check_counters)});
    vkCmdBindPipeline(app->commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdPushConstants(app->commands, gpu_checker->layout.handle, VK_SHADER_STAGE_ALL, 0, sizeof constant,
                       &constant);
    gpu_record_barrier(app->commands);
    vkCmdDispatch(app->commands, groups, 1, 1);
}

void checker_add_texture(checker *gpu_checker, VkImageView view, uint32_t checksum)
{
    sample_app *app = gpu_checker->app;
    app_bind_set(app, &gpu_checker->layout, SET_TEXTURE,
                 app_create_image_set(app, &gpu_checker->layout, SET_TEXTURE, view, app->repeat_sampler));
    dispatch_check(gpu_checker, gpu_checker->texture_pipeline, 1, checksum);
    gpu_checker->texture_count++;
}

void checker_add_slice(checker *gpu_checker, const vkpool_ring_slice *slice, const void *data, size_t bytes)
{
    if (!gpu_checker->run_count || gpu_checker->runs[gpu_checker->run_count - 1].buffer != slice->buffer) {
        gpu_checker->runs = grow_array(gpu_checker->runs, gpu_checker->run_count, &gpu_checker->run_capacity,
                                       sizeof(checksum_run));
        gpu_checker->runs[gpu_checker->run_count++] =
            (checksum_run){slice->buffer, gpu_checker->checksum_count, 0};
    }
    gpu_checker->runs[gpu_checker->run_count - 1].count++;
    /* The expected checksums are passed through the ring too. Adding the frame number makes those of
     * another frame fail. */
    gpu_checker->checksums = grow_array(gpu_checker->checksums, gpu_checker->checksum_count,
                                        &gpu_checker->checksum_capacity, sizeof(expected_checksum));
    gpu_checker->checksums[gpu_checker->checksum_count++] =
        (expected_checksum){(uint32_t)(slice->offset / 4), (uint32_t)(bytes / 4),
                            compute_checksum(data, bytes) + gpu_checker->app->frame};
    gpu_checker->slice_count++;
}

/* Returns true if the last readback has completed. Exits if it reports a mismatch. */
static bool poll_results(checker *gpu_checker)
{
    VkResult result = vkpool_poll_readback(gpu_checker->app->transfer, gpu_checker->readback);
    if (result == VK_NOT_READY)
        return false;
    check_result(result, "vkpool_poll_readback");
    if (gpu_checker->host_counters.wrong_slices || gpu_checker->host_counters.wrong_textures)
        die("mismatch: the GPU read wrong data in %u slices and %u textures",
            gpu_checker->host_counters.wrong_slices, gpu_checker->host_counters.wrong_textures);
    return true;
}

void checker_end_frame(checker *gpu_checker)
{
    sample_app *app = gpu_checker->app;
    for (const checksum_run *run = gpu_checker->runs; run < gpu_checker->runs + gpu_checker->run_count;
         run++) {
        bind_buffer(gpu_checker, SET_CHECKSUMS,
                    app_copy_to_ring(app, gpu_checker->checksums + run->first,
                                     run->count * sizeof(expected_checksum)));
        bind_buffer(gpu_checker, SET_RING, (VkDescriptorBufferInfo){run->buffer, 0, VK_WHOLE_SIZE});
        dispatch_check(gpu_checker, gpu_checker->slice_pipeline, (run->count + GROUP_SIZE - 1) / GROUP_SIZE,
                       app->frame);
    }
    gpu_checker->run_count = gpu_checker->checksum_count = 0;

    if (poll_results(gpu_checker) || app->is_last) {
        vkpool_buffer_region region = {.allocation = &gpu_checker->gpu_counters.allocation};
        CHECK(vkpool_read_back_buffer(app->transfer, app->commands, &region, &gpu_checker->host_counters,
                                      sizeof(check_counters), &gpu_checker->readback));
    }
}

void checker_finish(checker *gpu_checker)
{
    if (!poll_results(gpu_checker) ||
        gpu_checker->host_counters.slices != (uint32_t)gpu_checker->slice_count ||
        gpu_checker->host_counters.textures != (uint32_t)gpu_checker->texture_count)
        die("mismatch: the GPU did not check every slice and texture");
    printf("checked: %llu slices and %llu textures on the GPU, all intact\n",
           (unsigned long long)gpu_checker->slice_count, (unsigned long long)gpu_checker->texture_count);

    VkDevice device = gpu_checker->app->gpu.device;
    CHECK(vkpool_free_slice(gpu_checker->app->pool, &gpu_checker->gpu_counters));
    vkDestroyPipeline(device, gpu_checker->slice_pipeline, nullptr);
    vkDestroyPipeline(device, gpu_checker->texture_pipeline, nullptr);
    layout_destroy(device, &gpu_checker->layout);
    free(gpu_checker->checksums);
    free(gpu_checker->runs);
    free(gpu_checker);
}
