/* Animates the tiles on the CPU, writes them to the ring and draws them. */
#include "tiles.h"

#include "app/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tile.frag.h"
#include "tile.vert.h"

constexpr uint32_t TILES_PER_HOOP = 8; /* tiles around the tube */
constexpr uint32_t HOOP_COUNT = 3 * TEXTURE_COUNT;
constexpr uint32_t TILE_COUNT = TILES_PER_HOOP * HOOP_COUNT;
constexpr uint32_t MAX_VERTICES = 12; /* a lifted tile is folded into two quads */
constexpr uint32_t SET_TILE = 0;
constexpr uint32_t SET_TEXTURE = 1;

/* `Tile` in shaders/tile.vert. */
typedef struct tile_block {
    projection to_clip;
    vec3 center;
    float glow;
} tile_block;

typedef struct tile {
    tile_block block;
    vertex vertices[MAX_VERTICES];
    uint32_t vertex_count;
    vkpool_ring_slice block_slice, vertex_slice;
} tile;

struct tiles {
    sample_app *app;
    checker *gpu_checker;
    bool injects_corruption;
    pipeline_layout layout;
    VkPipeline pipeline;
    tile items[TILE_COUNT];
    uint64_t slice_count;
    double slice_seconds;
};

tiles *tiles_create(sample_app *app, checker *gpu_checker, bool injects_corruption)
{
    tiles *scene = allocate_zeroed(1, sizeof *scene);
    scene->app = app;
    scene->gpu_checker = gpu_checker;
    scene->injects_corruption = injects_corruption;
    const VkDescriptorType image = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
    scene->layout =
        layout_create(app->gpu.device, VK_PIPELINE_BIND_POINT_GRAPHICS,
                      (VkDescriptorType[]){VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, image, image, image});
    pipeline_desc desc = {&app->main_target, SHADER(tile_vert), SHADER(tile_frag), 3, .two_sided = true};
    scene->pipeline = create_graphics_pipeline(app->gpu.device, &scene->layout, &desc);
    return scene;
}

void tiles_destroy(tiles *scene)
{
    printf("ring: %.0f slices a frame, at %.0f ns each\n", (double)scene->slice_count / scene->app->frame,
           scene->slice_seconds * 1e9 / (double)scene->slice_count);
    vkDestroyPipeline(scene->app->gpu.device, scene->pipeline, nullptr);
    layout_destroy(scene->app->gpu.device, &scene->layout);
    free(scene);
}

/* Returns a point on a trefoil knot, for `phase` from 0 to 1. */
static vec3 evaluate_knot(float phase)
{
    float angle = TAU * phase, radius = 2.3F + cosf(3 * angle);
    return (vec3){radius * cosf(2 * angle), 0.95F * sinf(3 * angle), radius * sinf(2 * angle)};
}

/* Adds a quad from the edge centered at `from` to the edge centered at `to`. Each edge extends by `side`
 * in both directions. */
static void add_panel(tile *current, vec3 from, vec3 to, vec3 side, float from_u, float to_u)
{
    static const int far_edge[] = {0, 1, 1, 0, 1, 0}, upper[] = {0, 0, 1, 0, 1, 1};
    vec3 normal = normalize(cross(subtract(to, from), side));
    for (uint32_t i = 0; i < COUNT_OF(upper); i++)
        current->vertices[current->vertex_count++] =
            (vertex){add(far_edge[i] ? to : from, scale(side, upper[i] ? 1.0F : -1.0F)), normal,
                     far_edge[i] ? to_u : from_u, (float)upper[i], rgb(0xFFFFFF)};
}

static void animate_tile(tile *current, uint32_t index, projection to_clip, float seconds)
{
    uint32_t hoop = index / TILES_PER_HOOP;
    float phase = (float)hoop / HOOP_COUNT + fmodf(seconds * 0.01F, 1);
    float angle =
        TAU * ((float)(index % TILES_PER_HOOP) / TILES_PER_HOOP + 2 * phase + fmodf(seconds * 0.05F, 1));
    vec3 along = subtract(evaluate_knot(phase + 0.5F / HOOP_COUNT), evaluate_knot(phase - 0.5F / HOOP_COUNT));
    vec3 level = normalize(cross(along, (vec3){0, 1, 0})), raised = normalize(cross(level, along));
    vec3 out = add(scale(level, cosf(angle)), scale(raised, sinf(angle)));
    vec3 side = scale(normalize(cross(out, along)), 0.15F), half = scale(along, 0.46F);

    /* A wave runs along the knot and lifts the tiles. */
    float lift =
        fmaxf(sinf(TAU * 2 * phase - seconds) - 0.55F, 0) * (0.3F + 1.5F * hash_to_unit_float(index, 0));
    current->block = (tile_block){to_clip, add(evaluate_knot(phase), scale(out, 0.4F + lift)), lift};
    current->vertex_count = 0;
    if (lift > 0) {
        vec3 fold = scale(out, -0.12F * lift);
        add_panel(current, scale(half, -1), fold, side, 0, 0.5F);
        add_panel(current, fold, half, side, 0.5F, 1);
    } else {
        add_panel(current, scale(half, -1), half, side, 0, 1);
    }
}

static void fill_slice(tiles *scene, const vkpool_ring_slice *slice, const void *data, size_t bytes)
{
    memcpy(slice->mapped, data, bytes);
    checker_add_slice(scene->gpu_checker, slice, data, bytes);
    if (scene->injects_corruption)
        *(unsigned char *)slice->mapped = *(const unsigned char *)data ^ 1;
    scene->injects_corruption = false;
}

static void write_to_ring(tiles *scene)
{
    /* The allocations have a separate loop only so that they can be timed. */
    vkpool_ring *ring = scene->app->ring;
    double start = get_time_seconds();
    for (tile *current = scene->items; current < scene->items + TILE_COUNT; current++) {
        CHECK(vkpool_ring_alloc(ring, sizeof current->block, 0, &current->block_slice));
        CHECK(vkpool_ring_alloc(ring, current->vertex_count * sizeof(vertex), sizeof(vertex),
                                &current->vertex_slice));
    }
    scene->slice_seconds += get_time_seconds() - start;
    scene->slice_count += 2 * TILE_COUNT;

    for (tile *current = scene->items; current < scene->items + TILE_COUNT; current++) {
        fill_slice(scene, &current->block_slice, &current->block, sizeof current->block);
        fill_slice(scene, &current->vertex_slice, current->vertices, current->vertex_count * sizeof(vertex));
    }
}

static void record_draws(tiles *scene, const loader *textures)
{
    sample_app *app = scene->app;
    const pipeline_layout *layout = &scene->layout;
    VkCommandBuffer commands = app->commands;
    target_begin(&app->main_target, commands, app->size_divisor);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, scene->pipeline);

    VkDescriptorSet blocks = VK_NULL_HANDLE;
    for (uint32_t i = 0; i < TILE_COUNT; i++) {
        /* The ring's buffer changes only when it grows or shrinks. */
        const tile *current = &scene->items[i];
        if (i == 0 || current->block_slice.buffer_id != current[-1].block_slice.buffer_id)
            blocks = app_create_buffer_set(
                app, layout, SET_TILE,
                (VkDescriptorBufferInfo){current->block_slice.buffer, 0, sizeof(tile_block)});
        if (i == 0 || current->vertex_slice.buffer_id != current[-1].vertex_slice.buffer_id)
            vkCmdBindVertexBuffers(commands, 0, 1, &current->vertex_slice.buffer, &(VkDeviceSize){0});
        uint32_t offset = (uint32_t)current->block_slice.offset, per_texture = TILE_COUNT / TEXTURE_COUNT;
        vkCmdBindDescriptorSets(commands, layout->bind_point, layout->handle, SET_TILE, 1, &blocks, 1,
                                &offset);
        if (i % per_texture == 0)
            app_bind_set(app, layout, SET_TEXTURE,
                         app_create_image_set(app, layout, SET_TEXTURE,
                                              loader_get_view(textures, i / per_texture),
                                              app->clamp_sampler));
        vkCmdDraw(commands, current->vertex_count, 1,
                  (uint32_t)(current->vertex_slice.offset / sizeof(vertex)), 0);
    }
    vkCmdEndRenderPass(commands);
}

void tiles_draw(tiles *scene, const loader *textures, float seconds)
{
    VkExtent2D size = scene->app->main_target.desc.size;
    const float half_height = 0.33F, bearing = seconds * 0.1F;
    projection to_clip =
        make_projection((camera){.eye = {7.5F * sinf(bearing), 8, 7.5F * cosf(bearing)},
                                 .target = {0, -0.4F, 0},
                                 .half_width = half_height * (float)size.width / (float)size.height,
                                 .half_height = half_height,
                                 .near_distance = 1,
                                 .far_distance = 30});
    for (uint32_t i = 0; i < TILE_COUNT; i++)
        animate_tile(&scene->items[i], i, to_clip, seconds);
    write_to_ring(scene);
    record_draws(scene, textures);
}
