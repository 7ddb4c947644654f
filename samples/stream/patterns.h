/* Generates the loader's textures, in place of reading files. */
#ifndef STREAM_PATTERNS_H
#define STREAM_PATTERNS_H

#include "app/bitmap.h"

/* `hue` covers the palette from 0 to 1. The maximum side is 32 at a `size_scale` of 0, and 448 at 1. */
bitmap generate_pattern(uint32_t seed, float hue, float size_scale);

#endif
