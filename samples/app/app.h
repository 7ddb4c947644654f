/* The framework of the rendering samples: a device, a pool with a ring and a transfer, three frames in
 * flight, and a render target that is presented in a window and saved to a file.
 *
 *     while (app_begin_frame(app)) {
 *         ... upload, then draw into app->main_target ...
 *         app_end_frame(app);
 *     } */
#ifndef APP_APP_H
#define APP_APP_H

#include "arguments.h"
#include "pipeline.h"
#include "window.h"

#include <vkpool/ring.h>
#include <vkpool/transfer.h>

constexpr uint32_t FRAMES_IN_FLIGHT = 3;

/* Vulkan objects that live until their frame has completed. Memory needs no such list, because
 * vkpool_free_later defers its free. */
typedef struct frame_objects {
    VkDescriptorPool descriptors;
    VkImageView *retired_views;
    uint32_t retired_count, retired_capacity;
} frame_objects;

typedef struct sample_app {
    sample_arguments arguments;
    gpu_context gpu;
    vkpool *pool;
    vkpool_ring *ring; /* for uniform, vertex and storage data */
    vkpool_transfer *transfer;
    render_target main_target;
    VkSampler repeat_sampler, clamp_sampler, compare_sampler;

    /* State of the current frame. */
    VkCommandBuffer commands;
    uint32_t frame;        /* counts the rendered frames, from 1 */
    uint32_t size_divisor; /* for target_begin: above 1 if the frame is neither presented nor saved */
    bool is_last;
    double seconds; /* since the first frame began */

    frame_loop frames;
    frame_objects objects[FRAMES_IN_FLIGHT];
    sample_window *window;
    double start_seconds, progress_seconds;
} sample_app;

sample_app *app_open(const sample_arguments *arguments, VkClearColorValue background);
void app_close(sample_app *app);

/* Returns false after the last frame, once the GPU has finished. */
bool app_begin_frame(sample_app *app);
void app_end_frame(sample_app *app);
void app_save_image(sample_app *app); /* after the last frame */

/* For `while (app_must_retry(app, an upload into app->commands));`. If staging memory is full, it submits
 * the recorded commands and begins a new command buffer. Call it before the frame allocates any ring slice
 * or descriptor set. */
bool app_must_retry(sample_app *app, VkResult result);

/* These descriptor sets are valid for the current frame. */
VkDescriptorSet app_create_buffer_set(sample_app *app, const pipeline_layout *layout, uint32_t set,
                                      VkDescriptorBufferInfo buffer);
VkDescriptorSet app_create_image_set(sample_app *app, const pipeline_layout *layout, uint32_t set,
                                     VkImageView view, VkSampler sampler);
void app_bind_set(const sample_app *app, const pipeline_layout *layout, uint32_t set, VkDescriptorSet handle);

/* Copies `data` to a ring slice, which is valid for the current frame. */
VkDescriptorBufferInfo app_copy_to_ring(sample_app *app, const void *data, size_t bytes);

/* For vkpool_create_image_with_data. */
vkpool_image_desc make_texture_desc(const bitmap *source, VkFormat format, const char *name);
/* These destroy their object once the current frame has completed. A zeroed one is ignored. */
void app_retire_view(sample_app *app, VkImageView view);
void app_retire_texture(sample_app *app, image_with_view *texture);

/* Prints the live and held bytes, and the number of driver calls. */
void app_print_memory(const sample_app *app);

#endif
