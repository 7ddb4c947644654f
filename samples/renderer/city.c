/* Positions the buildings, and loads and unloads their meshes and textures. */
#include "city.h"

#include "models.h"

#include <stdio.h>
#include <stdlib.h>

constexpr uint32_t LOTS_PER_QUAY = 32;
constexpr uint32_t BUILT_PERCENT = 76;

/* Quays run along x, in rows from the nearest to the farthest. */
static const struct quay_desc {
    float x, row;
    uint32_t bays;
} quay_descs[] = {{-8, 3, 44},    {-44, 2, 72},  {38, 2, 18},  {-62, 1, 110},  {-74, 0, 58}, {-6, 0, 70},
                  {-66, -1, 120}, {-78, -2, 84}, {16, -2, 52}, {-54, -3, 112}, {-36, -4, 76}};

constexpr uint32_t QUAY_COUNT = COUNT_OF(quay_descs);
static_assert(QUAY_COUNT * (LOTS_PER_QUAY + 1) <= CITY_MAX_OBJECTS,
              "CITY_MAX_OBJECTS must cover every building and quay");

typedef struct building {
    vkpool_range lot; /* id 0 if there is no building */
    uint32_t bays;
    city_object object;
    image_with_view facade; /* zeroed if it uses an image file */
} building;

typedef struct quay {
    const struct quay_desc *desc;
    vkpool_ranges *lots; /* vkpool's range allocator, with bays as the unit */
    uint32_t built_bays;
    building buildings[LOTS_PER_QUAY];
    city_object ground; /* includes the parks, so it is rebuilt after each change */
    bool has_changed;
} quay;

struct city {
    sample_app *app;
    quay quays[QUAY_COUNT];
    bitmap *images;
    image_with_view *image_textures;
    uint32_t image_count;
    image_with_view blank; /* for untextured objects */
    mesh scratch;
    uint32_t rng_state, built_count, destroyed_count;
    float seconds;
};

static uint32_t next_random(city *scene)
{
    return hash_pair(7, scene->rng_state++);
}

/* Uploads `source` as a texture, and frees its texels. */
static image_with_view load_texture(sample_app *app, bitmap *source, const char *name)
{
    vkpool_image_desc desc = make_texture_desc(source, VK_FORMAT_R8G8B8A8_SRGB, name);
    image_with_view texture;
    while (app_must_retry(app, vkpool_create_image_with_data(app->transfer, app->commands, &desc,
                                                             source->texels, source->bytes, &texture.image)))
        continue;
    texture.view = create_view(app->gpu.device, texture.image.image, desc.info.format);
    free(source->texels);
    source->texels = nullptr;
    return texture;
}

/* Uploads the scratch mesh, and empties it. */
static vkpool_slice load_mesh(city *scene, const char *name)
{
    sample_app *app = scene->app;
    vkpool_slice_desc desc = {.size = scene->scratch.count * sizeof(vertex),
                              .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT,
                              .stride = sizeof(vertex),
                              .name = name};
    vkpool_slice slice;
    while (app_must_retry(app, vkpool_alloc_slice_with_data(app->transfer, app->commands, &desc,
                                                            scene->scratch.vertices, &slice)))
        continue;
    scene->scratch.count = 0;
    return slice;
}

/* Buildings are taller near the city's center, and the tallest need a lot of more than three bays. */
static uint32_t choose_storeys(const building_desc *desc)
{
    float x = (desc->x - 2) / 30, z = (desc->z + 22) / 24;
    float center_weight = expf(-x * x - z * z), random_value = hash_to_unit_float(desc->seed, 1);
    float extra_storeys = desc->bays > 3 ? 10 + 27 * random_value * random_value : 6;
    return 2 + (uint32_t)(3.5F * hash_to_unit_float(desc->seed, 2) + center_weight * extra_storeys);
}

/* Adds a building. Returns false if the quay has no free lot for it. */
static bool create_building(city *scene, quay *current_quay)
{
    building *entry = current_quay->buildings;
    while (entry < current_quay->buildings + LOTS_PER_QUAY && entry->lot.id)
        entry++;
    building_desc desc = {.seed = next_random(scene), .z = current_quay->desc->row * QUAY_PITCH};
    desc.bays = 2 + hash_pair(desc.seed, 0) % 5;
    if (entry == current_quay->buildings + LOTS_PER_QUAY ||
        vkpool_ranges_alloc(current_quay->lots, desc.bays, 1, &entry->lot) != VKPOOL_RANGES_OK)
        return false;
    desc.x = current_quay->desc->x + (float)entry->lot.offset + (float)desc.bays / 2;
    desc.storeys = choose_storeys(&desc);

    float image_aspect = 0;
    if (scene->image_count) {
        uint32_t index = scene->built_count % scene->image_count;
        entry->object.texture = scene->image_textures[index].view;
        image_aspect = (float)scene->images[index].height / (float)scene->images[index].width;
    } else {
        bitmap facade = generate_facade(&desc);
        entry->facade = load_texture(scene->app, &facade, "facade");
        entry->object.texture = entry->facade.view;
    }
    add_building(&scene->scratch, &desc, image_aspect);
    entry->object.vertices = load_mesh(scene, "building");
    entry->object.built_seconds = scene->seconds;
    entry->bays = desc.bays;
    current_quay->built_bays += desc.bays;
    current_quay->has_changed = true;
    scene->built_count++;
    return true;
}

/* Frames in flight still draw the building, so its frees are deferred. */
static void destroy_building(city *scene, quay *current_quay, building *entry)
{
    if (!entry->lot.id)
        return;
    CHECK(vkpool_free_later(scene->app->pool, &entry->object.vertices.allocation));
    app_retire_texture(scene->app, &entry->facade);
    if (vkpool_ranges_free(current_quay->lots, entry->lot) != VKPOOL_RANGES_OK)
        die("a lot was freed twice");
    current_quay->built_bays -= entry->bays;
    current_quay->has_changed = true;
    scene->destroyed_count++;
    *entry = (building){};
}

static void destroy_random_building(city *scene, quay *current_quay)
{
    for (uint32_t before = current_quay->built_bays; before > 0 && current_quay->built_bays == before;)
        destroy_building(scene, current_quay, &current_quay->buildings[next_random(scene) % LOTS_PER_QUAY]);
}

static bool exceeds_built_percent(const quay *current_quay)
{
    return current_quay->built_bays * 100 > current_quay->desc->bays * BUILT_PERCENT;
}

static bool is_bay_occupied(const quay *current_quay, uint32_t bay)
{
    for (const building *entry = current_quay->buildings; entry < current_quay->buildings + LOTS_PER_QUAY;
         entry++)
        if (bay >= entry->lot.offset && bay < entry->lot.offset + entry->bays)
            return true;
    return false;
}

static bool has_quay_at(float x, float row)
{
    for (const struct quay_desc *desc = quay_descs; desc < quay_descs + QUAY_COUNT; desc++)
        if (desc->row == row && x > desc->x && x < desc->x + (float)desc->bays)
            return true;
    return false;
}

static void load_ground(city *scene, quay *current_quay)
{
    const struct quay_desc *desc = current_quay->desc;
    uint32_t seed = (uint32_t)(desc - quay_descs);
    float z = desc->row * QUAY_PITCH;
    add_quay(&scene->scratch, desc->x, z, desc->bays, seed);
    for (uint32_t bay = 0; bay < desc->bays; bay++) {
        float x = desc->x + (float)bay + 0.5F;
        uint32_t bay_seed = hash_pair(seed, bay);
        if (!is_bay_occupied(current_quay, bay))
            add_park(&scene->scratch, x, z);
        if (bay % 26 == 8 && has_quay_at(x, desc->row - 1))
            add_bridge(&scene->scratch, x, z - QUAY_PITCH / 2);
        if (bay % 13 == 2 && hash_to_unit_float(bay_seed, 1) < 0.6F && !has_quay_at(x, desc->row + 1))
            add_boat(&scene->scratch, x, z + 7 + 4 * hash_to_unit_float(bay_seed, 2), bay_seed);
    }
    CHECK(vkpool_free_later(scene->app->pool, &current_quay->ground.vertices.allocation));
    current_quay->ground = (city_object){load_mesh(scene, "quay"), scene->blank.view, .built_seconds = -1000};
    current_quay->has_changed = false;
}

static void load_initial_scene(city *scene)
{
    bitmap blank = bitmap_create(1, 1);
    scene->blank = load_texture(scene->app, &blank, "blank");
    for (uint32_t i = 0; i < scene->image_count; i++)
        scene->image_textures[i] = load_texture(scene->app, &scene->images[i], "image file");
    scene->seconds = -1000;
    for (quay *current_quay = scene->quays; current_quay < scene->quays + QUAY_COUNT; current_quay++) {
        while (create_building(scene, current_quay))
            continue;
        while (exceeds_built_percent(current_quay))
            destroy_random_building(scene, current_quay);
    }
}

void city_update(city *scene, uint32_t changes, float seconds)
{
    if (!scene->blank.view) {
        load_initial_scene(scene);
        changes = 0;
    }
    scene->seconds = seconds;
    for (uint32_t i = 0; i < changes; i++) {
        quay *current_quay = &scene->quays[next_random(scene) % QUAY_COUNT];
        if (exceeds_built_percent(current_quay) || !create_building(scene, current_quay))
            destroy_random_building(scene, current_quay);
    }
    for (quay *current_quay = scene->quays; current_quay < scene->quays + QUAY_COUNT; current_quay++)
        if (current_quay->has_changed)
            load_ground(scene, current_quay);
}

city *city_create(sample_app *app, bitmap *images, uint32_t image_count)
{
    city *scene = allocate_zeroed(1, sizeof *scene);
    scene->app = app;
    scene->images = images;
    scene->image_count = image_count;
    scene->image_textures = allocate_zeroed(image_count, sizeof(image_with_view));
    for (uint32_t i = 0; i < QUAY_COUNT; i++) {
        scene->quays[i].desc = &quay_descs[i];
        vkpool_ranges_desc lots = {.size = quay_descs[i].bays, .fit = VKPOOL_FIT_FIRST};
        if (vkpool_ranges_create(&lots, &scene->quays[i].lots) != VKPOOL_RANGES_OK)
            die("out of host memory");
    }
    return scene;
}

void city_destroy(city *scene)
{
    for (quay *current_quay = scene->quays; current_quay < scene->quays + QUAY_COUNT; current_quay++) {
        for (uint32_t i = 0; i < LOTS_PER_QUAY; i++)
            destroy_building(scene, current_quay, &current_quay->buildings[i]);
        CHECK(vkpool_free_later(scene->app->pool, &current_quay->ground.vertices.allocation));
        vkpool_ranges_destroy(current_quay->lots);
    }
    for (uint32_t i = 0; i < scene->image_count; i++)
        app_retire_texture(scene->app, &scene->image_textures[i]);
    app_retire_texture(scene->app, &scene->blank);
    free(scene->image_textures);
    free(scene->images);
    free(scene->scratch.vertices);
    free(scene);
}

uint32_t city_list_objects(const city *scene, const city_object **objects)
{
    uint32_t count = 0;
    for (const quay *current_quay = scene->quays; current_quay < scene->quays + QUAY_COUNT; current_quay++) {
        for (const building *entry = current_quay->buildings; entry < current_quay->buildings + LOTS_PER_QUAY;
             entry++)
            if (entry->lot.id)
                objects[count++] = &entry->object;
        objects[count++] = &current_quay->ground;
    }
    return count;
}

void city_print_summary(const city *scene)
{
    printf("scene: %u buildings loaded and %u unloaded, with %s\n", scene->built_count,
           scene->destroyed_count, scene->image_count ? "your textures" : "a texture each");
}
