/* The scene: a trefoil knot of tiles, each of which allocates a uniform slice and a vertex slice from the
 * ring in every frame. */
#ifndef STREAM_TILES_H
#define STREAM_TILES_H

#include "loader.h"

typedef struct tiles tiles;

/* With `injects_corruption`, one bit of one slice is changed after its checksum is computed. */
tiles *tiles_create(sample_app *app, checker *gpu_checker, bool injects_corruption);
/* Call it after the last frame. Prints the ring's statistics. */
void tiles_destroy(tiles *scene);

void tiles_draw(tiles *scene, const loader *textures, float seconds);

#endif
