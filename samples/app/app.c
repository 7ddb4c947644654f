/* Sets up a rendering sample, and runs its frame loop. */
#include "app.h"

#include "system.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vkpool/stats.h>

constexpr uint32_t HIDDEN_FRAME_DIVISOR = 4;

static void create_samplers(sample_app *app)
{
    VkDevice device = app->gpu.device;
    VkSamplerCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                .magFilter = VK_FILTER_LINEAR,
                                .minFilter = VK_FILTER_LINEAR,
                                .mipmapMode = VK_SAMPLER_MIPMAP_MODE_LINEAR,
                                .maxLod = VK_LOD_CLAMP_NONE};
    CHECK(vkCreateSampler(device, &info, nullptr, &app->repeat_sampler));
    info.mipmapMode = VK_SAMPLER_MIPMAP_MODE_NEAREST;
    info.addressModeU = info.addressModeV = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE;
    CHECK(vkCreateSampler(device, &info, nullptr, &app->clamp_sampler));
    info.addressModeU = info.addressModeV = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER;
    info.borderColor = VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE;
    info.compareEnable = VK_TRUE;
    info.compareOp = VK_COMPARE_OP_LESS_OR_EQUAL;
    CHECK(vkCreateSampler(device, &info, nullptr, &app->compare_sampler));
}

sample_app *app_open(const sample_arguments *arguments, VkClearColorValue background)
{
    if (strncmp(arguments->output, "build/", strlen("build/")) == 0)
        create_directory("build");
    check_writable(arguments->output);

    sample_app *app = allocate_zeroed(1, sizeof *app);
    app->arguments = *arguments;
    VkExtent2D size = {arguments->width, arguments->height};
    gpu_desc device_desc = {.on_validation = arguments->validate ? exit_on_validation_error : nullptr};
    if (arguments->window)
        app->window = window_open(arguments->name, size, &device_desc);
    gpu_open_or_die(&app->gpu, &device_desc);

    vkpool_desc pool_desc = {};
    gpu_fill_pool_desc(&app->gpu, &pool_desc);
    CHECK(vkpool_create(&pool_desc, &app->pool));
    vkpool_ring_desc ring_desc = {.usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                                           VK_BUFFER_USAGE_VERTEX_BUFFER_BIT |
                                           VK_BUFFER_USAGE_STORAGE_BUFFER_BIT,
                                  .name = "frame data"};
    CHECK(vkpool_create_ring(app->pool, &ring_desc, &app->ring));
    CHECK(vkpool_create_transfer(app->pool, nullptr, &app->transfer));

    target_desc main_desc = {.name = "main target",
                             .size = size,
                             .color_format = VK_FORMAT_R8G8B8A8_SRGB,
                             .antialiased = true,
                             .background = background};
    app->main_target = target_create(&app->gpu, app->pool, &main_desc);
    app->frames = frames_create(&app->gpu, app->pool, FRAMES_IN_FLIGHT);
    create_samplers(app);
    for (uint32_t i = 0; i < FRAMES_IN_FLIGHT; i++)
        app->objects[i].descriptors = create_descriptor_pool(app->gpu.device);
    return app;
}

static void reset_frame_objects(VkDevice device, frame_objects *objects)
{
    CHECK(vkResetDescriptorPool(device, objects->descriptors, 0));
    while (objects->retired_count)
        vkDestroyImageView(device, objects->retired_views[--objects->retired_count], nullptr);
}

void app_close(sample_app *app)
{
    VkDevice device = app->gpu.device;
    frames_destroy(&app->frames);
    for (uint32_t i = 0; i < FRAMES_IN_FLIGHT; i++) {
        reset_frame_objects(device, &app->objects[i]);
        vkDestroyDescriptorPool(device, app->objects[i].descriptors, nullptr);
        free(app->objects[i].retired_views);
    }
    vkDestroySampler(device, app->repeat_sampler, nullptr);
    vkDestroySampler(device, app->clamp_sampler, nullptr);
    vkDestroySampler(device, app->compare_sampler, nullptr);
    target_destroy(&app->gpu, app->pool, &app->main_target);
    vkpool_destroy_transfer(app->transfer);
    vkpool_destroy_ring(app->ring);
    vkpool_destroy(app->pool);
    if (app->window)
        window_release(app->window, &app->gpu);
    gpu_close(&app->gpu);
    if (app->window)
        window_close(app->window);
    free(app);
}

static void begin_commands(sample_app *app)
{
    app->commands = frames_begin(&app->frames);
    reset_frame_objects(app->gpu.device, &app->objects[app->frames.slot]);
}

bool app_must_retry(sample_app *app, VkResult result)
{
    if (result != VK_INCOMPLETE) {
        check_result(result, "a transfer");
        return false;
    }
    frames_submit(&app->frames, VK_NULL_HANDLE, VK_NULL_HANDLE);
    begin_commands(app);
    return true;
}

void app_save_image(sample_app *app)
{
    const sample_arguments *arguments = &app->arguments;
    size_t bytes = sizeof(texel) * arguments->width * arguments->height;
    texel *texels = allocate_zeroed(1, bytes);
    vkpool_image_region region = {.allocation = &app->main_target.attachments[0].image.allocation};
    vkpool_readback readback;
    begin_commands(app);
    CHECK(vkpool_read_back_image(app->transfer, app->commands, &region, texels, bytes, &readback));
    frames_submit(&app->frames, VK_NULL_HANDLE, VK_NULL_HANDLE);
    frames_drain(&app->frames);
    CHECK(vkpool_poll_readback(app->transfer, readback));
    save_png(arguments->output, texels, arguments->width, arguments->height);
    printf("image: %s, %ux%u, after %u frames\n", arguments->output, arguments->width, arguments->height,
           app->frame);
    free(texels);
}

static void show_progress(sample_app *app)
{
    if (app->window || !stderr_is_terminal())
        return;
    if (app->is_last) {
        fprintf(stderr, "\r%40s\r", "");
    } else if (app->seconds >= app->progress_seconds) {
        fprintf(stderr, "\rframe %u of %u", app->frame, app->arguments.frames);
        app->progress_seconds = app->seconds + 0.1;
    }
}

bool app_begin_frame(sample_app *app)
{
    if (app->is_last) {
        frames_drain(&app->frames);
        return false;
    }
    if (app->frame++ == 0)
        app->start_seconds = get_time_seconds();
    app->seconds = get_time_seconds() - app->start_seconds;
    app->is_last = (app->window && window_is_closing(app->window)) || app->frame == app->arguments.frames;
    app->size_divisor = app->window || app->is_last ? 1 : HIDDEN_FRAME_DIVISOR;
    show_progress(app);
    begin_commands(app);
    return true;
}

void app_end_frame(sample_app *app)
{
    if (app->window)
        window_submit(app->window, &app->frames, &app->main_target);
    else
        frames_submit(&app->frames, VK_NULL_HANDLE, VK_NULL_HANDLE);
}

VkDescriptorSet app_create_buffer_set(sample_app *app, const pipeline_layout *layout, uint32_t set,
                                      VkDescriptorBufferInfo buffer)
{
    return create_set(app->gpu.device, app->objects[app->frames.slot].descriptors, layout, set,
                      (VkWriteDescriptorSet){.pBufferInfo = &buffer});
}

VkDescriptorSet app_create_image_set(sample_app *app, const pipeline_layout *layout, uint32_t set,
                                     VkImageView view, VkSampler sampler)
{
    VkDescriptorImageInfo image = {sampler, view, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
    return create_set(app->gpu.device, app->objects[app->frames.slot].descriptors, layout, set,
                      (VkWriteDescriptorSet){.pImageInfo = &image});
}

void app_bind_set(const sample_app *app, const pipeline_layout *layout, uint32_t set, VkDescriptorSet handle)
{
    vkCmdBindDescriptorSets(app->commands, layout->bind_point, layout->handle, set, 1, &handle, 0, nullptr);
}

VkDescriptorBufferInfo app_copy_to_ring(sample_app *app, const void *data, size_t bytes)
{
    vkpool_ring_slice slice;
    CHECK(vkpool_ring_alloc(app->ring, bytes, 0, &slice));
    memcpy(slice.mapped, data, bytes);
    return (VkDescriptorBufferInfo){slice.buffer, slice.offset, bytes};
}

vkpool_image_desc make_texture_desc(const bitmap *source, VkFormat format, const char *name)
{
    return (vkpool_image_desc){.info = {.imageType = VK_IMAGE_TYPE_2D,
                                        .format = format,
                                        .extent = {source->width, source->height, 1},
                                        .mipLevels = source->levels,
                                        .usage = VK_IMAGE_USAGE_SAMPLED_BIT},
                               .name = name};
}

void app_retire_view(sample_app *app, VkImageView view)
{
    frame_objects *objects = &app->objects[app->frames.slot];
    objects->retired_views = grow_array(objects->retired_views, objects->retired_count,
                                        &objects->retired_capacity, sizeof(VkImageView));
    objects->retired_views[objects->retired_count++] = view;
}

void app_retire_texture(sample_app *app, image_with_view *texture)
{
    app_retire_view(app, texture->view);
    CHECK(vkpool_free_later(app->pool, &texture->image.allocation));
    *texture = (image_with_view){};
}

static double to_mebibytes(VkDeviceSize bytes)
{
    return (double)bytes / (1 << 20);
}

void app_print_memory(const sample_app *app)
{
    vkpool_stats stats;
    CHECK(vkpool_get_stats(app->pool, VKPOOL_SCOPE_POOL, 0, &stats));
    printf("memory: %.1f MiB live in %" PRIu64 " allocations; %.1f MiB held in %" PRIu64
           " blocks, at most %.1f MiB\n",
           to_mebibytes(stats.live_bytes), stats.allocation_count, to_mebibytes(stats.held_bytes),
           stats.block_count, to_mebibytes(stats.peak_held_bytes));
    printf("driver: %" PRIu64 " calls of vkAllocateMemory, %" PRIu64 " of vkFreeMemory\n",
           stats.driver_allocations, stats.driver_frees);
}
