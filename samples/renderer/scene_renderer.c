/* The renderer's passes, pipelines and cameras. */
#include "scene_renderer.h"

#include <stdlib.h>

#include "city.frag.h"
#include "city.vert.h"
#include "depth.vert.h"
#include "horizon.frag.h"
#include "horizon.vert.h"

enum {
    SET_VIEW,
    SET_SHADOWS,
    SET_HEIGHTS,
    SET_TEXTURE
};

/* `View` in shaders/city.glsl. */
typedef struct view_block {
    projection to_clip, to_shadows, to_heights;
    vec3 eye;
    float seconds;
    vec3 to_sun;
    float is_reflection;
} view_block;

struct scene_renderer {
    sample_app *app;
    pipeline_layout layout;
    render_target shadows, heights, reflection;
    VkPipeline depth_pipeline, reflection_pipeline, city_pipeline, horizon_pipeline;

    /* State of the current frame. */
    const city_object *objects[CITY_MAX_OBJECTS];
    VkDescriptorSet textures[CITY_MAX_OBJECTS];
    uint32_t object_count;
};

static void create_pipelines(scene_renderer *renderer)
{
    VkDevice device = renderer->app->gpu.device;
    const VkDescriptorType image = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
    renderer->layout =
        layout_create(device, VK_PIPELINE_BIND_POINT_GRAPHICS,
                      (VkDescriptorType[]){VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, image, image, image});
    pipeline_desc desc = {
        .target = &renderer->shadows, .vertex_shader = SHADER(depth_vert), .attribute_count = 1};
    renderer->depth_pipeline = create_graphics_pipeline(device, &renderer->layout, &desc);
    desc = (pipeline_desc){&renderer->reflection, SHADER(city_vert), SHADER(city_frag), .attribute_count = 4};
    renderer->reflection_pipeline = create_graphics_pipeline(device, &renderer->layout, &desc);
    desc.target = &renderer->app->main_target;
    renderer->city_pipeline = create_graphics_pipeline(device, &renderer->layout, &desc);
    desc = (pipeline_desc){desc.target, SHADER(horizon_vert), SHADER(horizon_frag), .two_sided = true};
    renderer->horizon_pipeline = create_graphics_pipeline(device, &renderer->layout, &desc);
}

scene_renderer *scene_renderer_create(sample_app *app)
{
    scene_renderer *renderer = allocate_zeroed(1, sizeof *renderer);
    renderer->app = app;
    target_desc shadows = {.name = "shadows", .size = {3072, 1536}};
    target_desc heights = {.name = "heights", .size = {512, 512}};
    target_desc reflection = {.name = "reflection",
                              .size = app->main_target.desc.size,
                              .color_format = VK_FORMAT_R16G16B16A16_SFLOAT};
    renderer->shadows = target_create(&app->gpu, app->pool, &shadows);
    renderer->heights = target_create(&app->gpu, app->pool, &heights);
    renderer->reflection = target_create(&app->gpu, app->pool, &reflection);
    create_pipelines(renderer);
    return renderer;
}

void scene_renderer_destroy(scene_renderer *renderer)
{
    sample_app *app = renderer->app;
    vkDestroyPipeline(app->gpu.device, renderer->depth_pipeline, nullptr);
    vkDestroyPipeline(app->gpu.device, renderer->reflection_pipeline, nullptr);
    vkDestroyPipeline(app->gpu.device, renderer->city_pipeline, nullptr);
    vkDestroyPipeline(app->gpu.device, renderer->horizon_pipeline, nullptr);
    layout_destroy(app->gpu.device, &renderer->layout);
    target_destroy(&app->gpu, app->pool, &renderer->shadows);
    target_destroy(&app->gpu, app->pool, &renderer->heights);
    target_destroy(&app->gpu, app->pool, &renderer->reflection);
    free(renderer);
}

/* Begins a pass and draws every object in it. */
static void draw_objects(scene_renderer *renderer, const render_target *target, VkPipeline pipeline,
                         const view_block *view)
{
    sample_app *app = renderer->app;
    const pipeline_layout *layout = &renderer->layout;
    VkCommandBuffer commands = app->commands;
    target_begin(target, commands, app->size_divisor);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
    VkDescriptorBufferInfo block = app_copy_to_ring(app, view, sizeof *view);
    app_bind_set(app, layout, SET_VIEW, app_create_buffer_set(app, layout, SET_VIEW, block));

    VkBuffer bound = VK_NULL_HANDLE;
    for (uint32_t i = 0; i < renderer->object_count; i++) {
        /* Slices share buffers, and their offsets are multiples of the vertex size, so few objects need a
         * bind. */
        const vkpool_slice *vertices = &renderer->objects[i]->vertices;
        if (vertices->buffer != bound)
            vkCmdBindVertexBuffers(commands, 0, 1, &vertices->buffer, &(VkDeviceSize){0});
        bound = vertices->buffer;
        if (target->desc.color_format)
            app_bind_set(app, layout, SET_TEXTURE, renderer->textures[i]);
        vkCmdPushConstants(commands, layout->handle, VK_SHADER_STAGE_ALL, 0, sizeof(float),
                           &renderer->objects[i]->built_seconds);
        vkCmdDraw(commands, (uint32_t)(vertices->size / sizeof(vertex)), 1,
                  (uint32_t)(vertices->offset / sizeof(vertex)), 0);
    }
}

/* Draws a whole pass, and returns a descriptor set for sampling its result. */
static VkDescriptorSet draw_input_pass(scene_renderer *renderer, const render_target *target, view_block view,
                                       projection to_clip, uint32_t set)
{
    sample_app *app = renderer->app;
    bool is_color = target->desc.color_format != VK_FORMAT_UNDEFINED;
    view.to_clip = to_clip;
    draw_objects(renderer, target, is_color ? renderer->reflection_pipeline : renderer->depth_pipeline,
                 &view);
    vkCmdEndRenderPass(app->commands);
    return app_create_image_set(app, &renderer->layout, set, target->attachments[0].view,
                                is_color ? app->clamp_sampler : app->compare_sampler);
}

static camera make_main_camera(VkExtent2D size, float camera_angle)
{
    const float bearing = -0.88F + camera_angle, distance = 139, half_width = 0.56F;
    const vec3 target = {-7, 10, 0};
    return (camera){.eye = {target.x + distance * sinf(bearing), 32, target.z + distance * cosf(bearing)},
                    .target = target,
                    .half_width = half_width,
                    .half_height = half_width * (float)size.height / (float)size.width,
                    .near_distance = 5,
                    .far_distance = 1000};
}

void scene_renderer_draw(scene_renderer *renderer, const city *scene, float seconds, float camera_angle)
{
    sample_app *app = renderer->app;
    const pipeline_layout *layout = &renderer->layout;
    renderer->object_count = city_list_objects(scene, renderer->objects);
    for (uint32_t i = 0; i < renderer->object_count; i++)
        renderer->textures[i] = app_create_image_set(app, layout, SET_TEXTURE, renderer->objects[i]->texture,
                                                     app->repeat_sampler);

    const vec3 to_sun = normalize((vec3){0.36F, 0.30F, 0.88F}), center = {0, 6, -8};
    camera eye = make_main_camera(app->main_target.desc.size, camera_angle);
    camera sun = {add(center, to_sun), center, 110, 55, -200, 300, .orthographic = true};
    camera overhead = {{0, 60, -8}, {0, 0, -8}, 100, 100, 0, 64, .orthographic = true};
    view_block view = {
        make_projection(eye), make_projection(sun), make_projection(overhead), eye.eye, seconds, to_sun, 0};

    VkDescriptorSet shadows =
        draw_input_pass(renderer, &renderer->shadows, view, view.to_shadows, SET_SHADOWS);
    VkDescriptorSet heights =
        draw_input_pass(renderer, &renderer->heights, view, view.to_heights, SET_HEIGHTS);
    app_bind_set(app, layout, SET_SHADOWS, shadows);
    app_bind_set(app, layout, SET_HEIGHTS, heights);

    /* The reflection is the view from as far below the water as the eye is above it. */
    view_block from_below = view;
    eye.eye.y *= -1;
    eye.target.y *= -1;
    from_below.eye = eye.eye;
    from_below.is_reflection = 1;
    VkDescriptorSet reflection =
        draw_input_pass(renderer, &renderer->reflection, from_below, make_projection(eye), SET_TEXTURE);

    draw_objects(renderer, &app->main_target, renderer->city_pipeline, &view);
    vkCmdBindPipeline(app->commands, VK_PIPELINE_BIND_POINT_GRAPHICS, renderer->horizon_pipeline);
    app_bind_set(app, layout, SET_TEXTURE, reflection);
    vkCmdDraw(app->commands, 3, 1, 0, 0);
    vkCmdEndRenderPass(app->commands);
}
