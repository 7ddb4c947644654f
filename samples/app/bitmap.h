/* Images in host memory: mip levels, and reading and writing files. */
#ifndef APP_BITMAP_H
#define APP_BITMAP_H

#include <stddef.h>
#include <stdint.h>

typedef struct texel {
    uint8_t r, g, b, a;
} texel;

typedef struct bitmap {
    uint32_t width, height, levels;
    texel *texels; /* all levels, in the order that vkpool uploads them; the owner frees it */
    size_t bytes;
} bitmap;

static inline texel rgb(uint32_t hex)
{
    return (texel){(uint8_t)(hex >> 16), (uint8_t)(hex >> 8), (uint8_t)hex, 255};
}

texel blend(texel from, texel to, float amount);

/* Allocates every mip level. Fill in the first, then call bitmap_generate_levels. */
bitmap bitmap_create(uint32_t width, uint32_t height);
void bitmap_generate_levels(bitmap *image);

/* bitmap_load reads a PNG or JPEG file, makes it opaque, halves it until no side exceeds 2,048, and
 * generates its mip levels. On failure, these three exit with a message that names the file and the cause. */
bitmap bitmap_load(const char *path);
void check_writable(const char *path);
void save_png(const char *path, const texel *texels, uint32_t width, uint32_t height);

#endif
