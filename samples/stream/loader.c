/* The loader thread, and the render thread's functions that receive its textures. */
#include "loader.h"

#include "app/system.h"
#include "patterns.h"

#include <stdio.h>
#include <stdlib.h>
#include <vkpool/defrag.h>

constexpr uint32_t MAX_SIZE_PERIOD_FRAMES = 600; /* from small textures to large ones and back */
constexpr uint32_t MAX_MOVES = 4;

constexpr VkFormat texture_format = VK_FORMAT_R8G8B8A8_UNORM;

typedef struct streamed_texture {
    image_with_view texture;
    uint32_t checksum;
} streamed_texture;

struct loader {
    sample_app *app;
    checker *gpu_checker;
    thread *worker;

    /* Used by the render thread only. */
    streamed_texture visible[TEXTURE_COUNT];
    uint64_t move_count, moved_bytes;

    /* Used by the loader thread only. It submits its own batches, so its transfer has its own timeline
     * (own_clock). */
    bool injects_corruption;
    vkpool_transfer *transfer;
    gpu_batch batch;
    uint64_t batch_number;
    double load_seconds;

    /* Shared, and protected by `lock`. The loader thread holds it from creating a texture until it has
     * submitted the upload, and the render thread holds it while it defragments. So no texture moves
     * before its upload is submitted. */
    monitor *lock;
    uint32_t requested_count, loaded_count,
        received_count; /* non-increasing, in this order; texture n replaces n - TEXTURE_COUNT */
    streamed_texture pending[TEXTURE_COUNT];
    float size_scale; /* from 0 to 1 */
    bool is_stopping;
};

static streamed_texture upload_texture(loader *self, const bitmap *source, uint32_t checksum)
{
    const gpu_context *gpu = &self->app->gpu;
    vkpool_alloc_options options = {.flags = VKPOOL_ALLOC_MOVABLE,
                                    .resting_layout = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL,
                                    .queue_family = gpu->queue_family};
    vkpool_image_desc desc = make_texture_desc(source, texture_format, "streamed texture");
    desc.options = &options;
    streamed_texture created = {.checksum = checksum};
    double start = get_time_seconds();
    CHECK(vkpool_create_image_with_data(self->transfer, self->batch.commands, &desc, source->texels,
                                        source->bytes, &created.texture.image));
    self->load_seconds += get_time_seconds() - start;
    gpu_submit(gpu, &self->batch, VK_NULL_HANDLE, VK_NULL_HANDLE);
    return created;
}

static void load_texture(loader *self, uint32_t number, float size_scale)
{
    bitmap source = generate_pattern(number, (float)(number % TEXTURE_COUNT) / TEXTURE_COUNT, size_scale);
    uint32_t checksum = compute_checksum(source.texels, source.bytes);
    if (self->injects_corruption && number == 0)
        source.texels[source.width].g ^= 1;
    gpu_record(&self->app->gpu, &self->batch); /* waits for the last batch */
    self->batch_number++;
    CHECK(vkpool_transfer_begin_frame(self->transfer, self->batch_number, self->batch_number - 1));

    monitor_lock(self->lock);
    self->pending[number % TEXTURE_COUNT] = upload_texture(self, &source, checksum);
    self->loaded_count++;
    monitor_wake_all(self->lock);
    monitor_unlock(self->lock);
    free(source.texels);
}

static void run_loader(void *argument)
{
    loader *self = argument;
    for (;;) {
        monitor_lock(self->lock);
        while (self->loaded_count == self->requested_count && !self->is_stopping)
            monitor_wait(self->lock);
        bool is_stopping = self->is_stopping;
        uint32_t number = self->loaded_count;
        float size_scale = self->size_scale;
        monitor_unlock(self->lock);
        if (is_stopping)
            return;
        load_texture(self, number, size_scale);
    }
}

loader *loader_start(sample_app *app, checker *gpu_checker, bool injects_corruption)
{
    loader *self = allocate_zeroed(1, sizeof *self);
    *self = (loader){.app = app,
                     .gpu_checker = gpu_checker,
                     .injects_corruption = injects_corruption,
                     .batch = gpu_create_batch(&app->gpu),
                     .lock = monitor_create()};
    vkpool_transfer_desc desc = {.own_clock = VK_TRUE, .name = "loader"};
    CHECK(vkpool_create_transfer(app->pool, &desc, &self->transfer));
    self->worker = thread_start(run_loader, self);
    return self;
}

static void create_view_and_check(loader *self, streamed_texture *slot)
{
    slot->texture.view = create_view(self->app->gpu.device, slot->texture.image.image, texture_format);
    checker_add_texture(self->gpu_checker, slot->texture.view, slot->checksum);
}

/* A texture is checked when it arrives, after each move, and when it is replaced. */
static void receive_loaded_textures(loader *self)
{
    for (; self->received_count != self->loaded_count; self->received_count++) {
        streamed_texture *slot = &self->visible[self->received_count % TEXTURE_COUNT];
        if (slot->texture.view)
            checker_add_texture(self->gpu_checker, slot->texture.view, slot->checksum);
        app_retire_texture(self->app, &slot->texture);
        *slot = self->pending[self->received_count % TEXTURE_COUNT];
        create_view_and_check(self, slot);
    }
}

static void defragment_textures(loader *self)
{
    sample_app *app = self->app;
    vkpool_move moves[MAX_MOVES];
    vkpool_defrag_desc desc = {
        .moves = moves, .max_moves = MAX_MOVES, .max_bytes = 2 << 20, .queue_family = app->gpu.queue_family};
    vkpool_defrag_result result;
    CHECK(vkpool_defragment(app->pool, app->commands, &desc, &result));
    for (const vkpool_move *move = moves; move < moves + result.move_count; move++) {
        for (streamed_texture *slot = self->visible; slot < self->visible + TEXTURE_COUNT; slot++) {
            if (slot->texture.image.allocation.id != move->to.id)
                continue;
            app_retire_view(app, slot->texture.view);
            slot->texture.image = (vkpool_image){move->image, move->to};
            create_view_and_check(self, slot);
        }
    }
    self->move_count += result.move_count;
    self->moved_bytes += result.moved_bytes;
}

void loader_update(loader *self)
{
    const sample_app *app = self->app;
    uint32_t frames = app->arguments.frames;
    uint32_t period = frames && frames < MAX_SIZE_PERIOD_FRAMES ? frames : MAX_SIZE_PERIOD_FRAMES;

    monitor_lock(self->lock);
    self->size_scale = 0.5F - 0.5F * cosf(TAU * (float)((app->frame - 1) % period) / (float)period);
    /* At most two requests are pending, and a slow loader never delays a frame. */
    if (app->frame == 1)
        self->requested_count = TEXTURE_COUNT;
    else if (self->requested_count - self->received_count < 2)
        self->requested_count++;
    monitor_wake_all(self->lock);
    while (app->frame == 1 && self->loaded_count < TEXTURE_COUNT)
        monitor_wait(self->lock);
    receive_loaded_textures(self);
    defragment_textures(self);
    monitor_unlock(self->lock);
}

VkImageView loader_get_view(const loader *self, uint32_t index)
{
    return self->visible[index].texture.view;
}

void loader_stop(loader *self)
{
    monitor_lock(self->lock);
    self->is_stopping = true;
    monitor_wake_all(self->lock);
    monitor_unlock(self->lock);
    thread_join(self->worker);
    gpu_destroy_batch(&self->app->gpu, &self->batch);
    vkpool_destroy_transfer(self->transfer);

    printf("textures: %u loaded, %.2f a frame, at %.0f us each to create and stage\n", self->loaded_count,
           (double)self->loaded_count / self->app->frame, self->load_seconds * 1e6 / self->loaded_count);
    printf("defragmentation: %llu moves of %.1f MiB in all\n", (unsigned long long)self->move_count,
           (double)self->moved_bytes / (1 << 20));
    for (; self->received_count != self->loaded_count; self->received_count++)
        app_retire_texture(self->app, &self->pending[self->received_count % TEXTURE_COUNT].texture);
    for (uint32_t i = 0; i < TEXTURE_COUNT; i++)
        app_retire_texture(self->app, &self->visible[i].texture);
    monitor_destroy(self->lock);
    free(self);
}
