/* A city that is laid out like device memory: each quay is a block, each building an allocation, and each
 * park a hole. Buildings are added and removed, and each allocates a mesh and a texture of its own size
 * from the pool. */
#ifndef RENDERER_CITY_H
#define RENDERER_CITY_H

#include "app/app.h"

typedef struct city city;

/* One draw call. */
typedef struct city_object {
    vkpool_slice vertices;
    VkImageView texture;
    float built_seconds; /* when its growth animation starts */
} city_object;

/* `images` replace the generated facades, unless `image_count` is 0. The city takes ownership of them. */
city *city_create(sample_app *app, bitmap *images, uint32_t image_count);
void city_destroy(city *scene);

/* The first call loads the city. Each later call adds or removes `changes` buildings. */
void city_update(city *scene, uint32_t changes, float seconds);

constexpr uint32_t CITY_MAX_OBJECTS = 640;

/* Writes up to CITY_MAX_OBJECTS pointers to `objects`, and returns their number. */
uint32_t city_list_objects(const city *scene, const city_object **objects);

void city_print_summary(const city *scene);

#endif
