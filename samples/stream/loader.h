/* The visible textures. A loader thread generates and uploads new ones, whose sizes grow and shrink
 * periodically. The render thread swaps them in, and defragments the holes that the old ones leave. */
#ifndef STREAM_LOADER_H
#define STREAM_LOADER_H

#include "checker.h"

constexpr uint32_t TEXTURE_COUNT = 48;

typedef struct loader loader;

/* With `injects_corruption`, one texel of one texture is changed after its checksum is computed. */
loader *loader_start(sample_app *app, checker *gpu_checker, bool injects_corruption);
/* Call it after the last frame. Prints statistics and destroys the loader. */
void loader_stop(loader *self);

/* Call it at the start of each frame. The first call waits for a full set of textures. */
void loader_update(loader *self);

VkImageView loader_get_view(const loader *self, uint32_t index);

#endif
