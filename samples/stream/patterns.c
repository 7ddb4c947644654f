/* Generates tile textures. */
#include "patterns.h"

#include "app/vector_math.h"
#include "common/fail.h"

static texel sample_palette(float hue)
{
    static const uint32_t stops[] = {0xE4533F, 0xF29A3F, 0xF5CF62, 0x4DB89E, 0x2F7FC1, 0x7A5CC4, 0xD9548C};
    float position = hue * COUNT_OF(stops);
    uint32_t stop = (uint32_t)position;
    return blend(rgb(stops[stop % COUNT_OF(stops)]), rgb(stops[(stop + 1) % COUNT_OF(stops)]),
                 position - (float)stop);
}

/* Returns the distance from a tile's center, in the metric that `kind` selects. */
static float compute_distance(uint32_t kind, float x, float y)
{
    switch (kind % 4) {
    case 0:
        return sqrtf(x * x + y * y);
    case 1:
        return (x + y) * 0.8F;
    case 2:
        return x > y ? x : y;
    default:
        return x < y ? 2 * x : 2 * y;
    }
}

bitmap generate_pattern(uint32_t seed, float hue, float size_scale)
{
    float max_side = 32 + 416 * size_scale;
    bitmap tile = bitmap_create((uint32_t)(max_side * (0.5F + 0.5F * hash_to_unit_float(seed, 1))),
                                (uint32_t)(max_side * (0.5F + 0.5F * hash_to_unit_float(seed, 2))));
    texel background = sample_palette(hue), foreground = blend(background, rgb(0xFFF6E5), 0.7F);
    uint32_t kind = hash_pair(seed, 3);
    texel *next = tile.texels;
    for (uint32_t row = 0; row < tile.height; row++) {
        float y = fabsf((2 * (float)row + 1) / (float)tile.height - 1);
        for (uint32_t column = 0; column < tile.width; column++) {
            float distance =
                compute_distance(kind, fabsf((2 * (float)column + 1) / (float)tile.width - 1), y);
            *next++ = distance > 0.3F && distance < 0.6F ? foreground : background;
        }
    }
    bitmap_generate_levels(&tile);
    return tile;
}
