/* Draws the city in four passes: the shadow map, a height map for ambient occlusion, the reflection, and
 * the main target. */
#ifndef RENDERER_SCENE_RENDERER_H
#define RENDERER_SCENE_RENDERER_H

#include "city.h"

typedef struct scene_renderer scene_renderer;

scene_renderer *scene_renderer_create(sample_app *app);
void scene_renderer_destroy(scene_renderer *renderer);

/* `camera_angle` rotates the camera around the city, in radians from the default view. */
void scene_renderer_draw(scene_renderer *renderer, const city *scene, float seconds, float camera_angle);

#endif
