/* Generates mip levels, and reads and writes image files with stb. */
#include "bitmap.h"

#include "common/fail.h"

#include <errno.h>
#include <math.h>
#include <stb_image.h>
#include <stb_image_write.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr int MAX_FILE_SIDE = 16384;
constexpr uint32_t MAX_TEXTURE_SIDE = 2048;

static uint8_t blend_channel(uint8_t from, uint8_t to, float amount)
{
    return (uint8_t)((float)from + (float)(to - from) * amount + 0.5F);
}

texel blend(texel from, texel to, float amount)
{
    return (texel){blend_channel(from.r, to.r, amount), blend_channel(from.g, to.g, amount),
                   blend_channel(from.b, to.b, amount), blend_channel(from.a, to.a, amount)};
}

static uint32_t halve_side(uint32_t side)
{
    return side > 1 ? side / 2 : 1;
}

bitmap bitmap_create(uint32_t width, uint32_t height)
{
    bitmap image = {.width = width, .height = height, .levels = 1, .bytes = sizeof(texel)};
    for (; width > 1 || height > 1; width = halve_side(width), height = halve_side(height)) {
        image.levels++;
        image.bytes += sizeof(texel) * width * height;
    }
    image.texels = allocate_zeroed(1, image.bytes);
    return image;
}

/* Averages squares, which approximate linear light, so that fine detail keeps its brightness. */
static uint8_t average_channel(int a, int b, int c, int d)
{
    return (uint8_t)(sqrtf((float)(a * a + b * b + c * c + d * d)) * 0.5F + 0.5F);
}

/* Downsamples by two on each side. `to` may equal `from`. */
static void downsample_texels(const texel *from, uint32_t width, uint32_t height, texel *to)
{
    size_t right = width > 1, below = height > 1 ? width : 0;
    for (size_t y = 0; y < halve_side(height); y++) {
        for (size_t x = 0; x < halve_side(width); x++) {
            const texel *corner = from + 2 * (y * width + x);
            texel a = corner[0], b = corner[right], c = corner[below], d = corner[below + right];
            *to++ = (texel){average_channel(a.r, b.r, c.r, d.r), average_channel(a.g, b.g, c.g, d.g),
                            average_channel(a.b, b.b, c.b, d.b), (uint8_t)((a.a + b.a + c.a + d.a + 2) / 4)};
        }
    }
}

void bitmap_generate_levels(bitmap *image)
{
    texel *level = image->texels;
    uint32_t width = image->width, height = image->height;
    for (uint32_t i = 1; i < image->levels; i++, width = halve_side(width), height = halve_side(height)) {
        texel *next = level + (size_t)width * height;
        downsample_texels(level, width, height, next);
        level = next;
    }
}

static texel *decode_file(const char *path, uint32_t *width, uint32_t *height)
{
    FILE *file = fopen(path, "rb");
    int first = file ? fgetc(file) : EOF;
    if (first == EOF)
        die("cannot read texture '%s': %s", path, !file || ferror(file) ? strerror(errno) : "it is empty");
    if (first != 0x89 && first != 0xFF)
        die("cannot read texture '%s': it is not a PNG or JPEG file", path);
    if (fseek(file, 0, SEEK_SET) != 0)
        die("cannot read texture '%s': it is not a regular file", path);

    int x = 0, y = 0, channels = 0;
    if (stbi_info_from_file(file, &x, &y, &channels) && (x > MAX_FILE_SIDE || y > MAX_FILE_SIDE))
        die("cannot read texture '%s': it is %dx%d, and the limit is %d a side", path, x, y, MAX_FILE_SIDE);
    texel *texels = (texel *)stbi_load_from_file(file, &x, &y, &channels, 4);
    if (!texels)
        die("cannot read texture '%s': it is damaged or of an unsupported kind (%s)", path,
            stbi_failure_reason() ? stbi_failure_reason() : "no detail");
    fclose(file);
    *width = (uint32_t)x;
    *height = (uint32_t)y;
    return texels;
}

bitmap bitmap_load(const char *path)
{
    uint32_t width, height;
    texel *texels = decode_file(path, &width, &height);
    for (size_t i = 0; i < (size_t)width * height; i++) {
        texels[i] = blend(rgb(0xFFFFFF), texels[i], (float)texels[i].a / 255);
        texels[i].a = 255;
    }
    for (; width > MAX_TEXTURE_SIDE || height > MAX_TEXTURE_SIDE;
         width = halve_side(width), height = halve_side(height))
        downsample_texels(texels, width, height, texels);

    bitmap image = bitmap_create(width, height);
    memcpy(image.texels, texels, sizeof(texel) * width * height);
    stbi_image_free(texels);
    bitmap_generate_levels(&image);
    return image;
}

static FILE *open_output(const char *path, const char *mode)
{
    FILE *file = fopen(path, mode);
    if (!file)
        die("cannot write '%s': %s", path, strerror(errno));
    return file;
}

void check_writable(const char *path)
{
    FILE *existing = fopen(path, "rb");
    bool is_new = !existing && errno == ENOENT;
    if (existing)
        fclose(existing);
    fclose(open_output(path, "ab"));
    if (is_new)
        remove(path);
}

static void write_bytes(void *file, void *bytes, int count)
{
    fwrite(bytes, 1, (size_t)count, file);
}

void save_png(const char *path, const texel *texels, uint32_t width, uint32_t height)
{
    /* stb's file writer ignores write errors. */
    FILE *file = open_output(path, "wb");
    bool written = stbi_write_png_to_func(write_bytes, file, (int)width, (int)height, 4, texels, 0);
    if (!written || ferror(file) || fclose(file) != 0)
        die("cannot write '%s': %s", path, strerror(errno));
}
