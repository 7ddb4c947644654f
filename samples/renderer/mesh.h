/* Triangle meshes in host memory, and the primitives that the city is made of. */
#ifndef RENDERER_MESH_H
#define RENDERER_MESH_H

#include "app/pipeline.h"

/* A vertex's alpha is the blend factor between its color (0) and the texture (255). */
typedef struct mesh {
    vertex *vertices; /* the owner frees it */
    uint32_t count, capacity;
} mesh;

typedef struct box {
    vec3 base; /* the center of its bottom face */
    vec3 size;
    float taper_x, taper_z; /* how much the top face shrinks: 1 and 0 make a gable, 1 and 1 a pyramid */
    texel color;
    /* If not 0, the walls are textured. One repetition has this size, and its bottom is at `texture_y`. */
    float texture_width, texture_height, texture_y;
} box;

void add_box(mesh *geometry, box part);
void add_plain_box(mesh *geometry, vec3 base, vec3 size, texel color);

/* Adds a faceted ellipsoid from relative height `from` to its top, where -1 is its bottom and 0 its
 * center. */
void add_ellipsoid(mesh *geometry, vec3 center, float radius, float half_height, float from, texel color);

#endif
