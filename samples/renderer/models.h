/* The geometry and textures of the city's parts. One unit is the height of a storey, and the width of a
 * bay. */
#ifndef RENDERER_MODELS_H
#define RENDERER_MODELS_H

#include "mesh.h"

constexpr float GROUND_Y = 0.7F; /* above the water; shaders/city.glsl has it too */
constexpr float QUAY_DEPTH = 8.0F;
constexpr float QUAY_PITCH = 18.0F; /* from one quay to the next */

typedef struct building_desc {
    uint32_t seed;
    float x, z; /* of its center */
    uint32_t bays, storeys;
} building_desc;

/* The texture's alpha is below 1 where a window is lit. */
bitmap generate_facade(const building_desc *desc);
/* `image_aspect` is the height over the width of an image that replaces the facade, or 0. */
void add_building(mesh *geometry, const building_desc *desc, float image_aspect);

/* A quay runs along x. */
void add_quay(mesh *geometry, float x, float z, uint32_t length, uint32_t seed);
void add_park(mesh *geometry, float x, float z); /* one bay wide */
void add_bridge(mesh *geometry, float x, float z);
void add_boat(mesh *geometry, float x, float z, uint32_t seed);

#endif
