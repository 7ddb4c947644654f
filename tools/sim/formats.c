/* Texel block sizes, and the location of each subresource in an image's memory. */
#include "sim_internal.h"

/* Ranges of consecutive VkFormat values, each identified by its last format. The depth and stencil formats,
 * between the uncompressed and compressed ones, are in compound_formats. */
static const struct {
    VkFormat last;
    uint8_t bytes, width, height;
} format_ranges[] = {
    {VK_FORMAT_R4G4_UNORM_PACK8, 1, 1, 1},
    {VK_FORMAT_A1R5G5B5_UNORM_PACK16, 2, 1, 1},
    {VK_FORMAT_R8_SRGB, 1, 1, 1},
    {VK_FORMAT_R8G8_SRGB, 2, 1, 1},
    {VK_FORMAT_B8G8R8_SRGB, 3, 1, 1},
    {VK_FORMAT_A2B10G10R10_SINT_PACK32, 4, 1, 1},
    {VK_FORMAT_R16_SFLOAT, 2, 1, 1},
    {VK_FORMAT_R16G16_SFLOAT, 4, 1, 1},
    {VK_FORMAT_R16G16B16_SFLOAT, 6, 1, 1},
    {VK_FORMAT_R16G16B16A16_SFLOAT, 8, 1, 1},
    {VK_FORMAT_R32_SFLOAT, 4, 1, 1},
    {VK_FORMAT_R32G32_SFLOAT, 8, 1, 1},
    {VK_FORMAT_R32G32B32_SFLOAT, 12, 1, 1},
    {VK_FORMAT_R32G32B32A32_SFLOAT, 16, 1, 1},
    {VK_FORMAT_R64_SFLOAT, 8, 1, 1},
    {VK_FORMAT_R64G64_SFLOAT, 16, 1, 1},
    {VK_FORMAT_R64G64B64_SFLOAT, 24, 1, 1},
    {VK_FORMAT_R64G64B64A64_SFLOAT, 32, 1, 1},
    {VK_FORMAT_E5B9G9R9_UFLOAT_PACK32, 4, 1, 1},
    {VK_FORMAT_BC1_RGBA_SRGB_BLOCK, 8, 4, 4},
    {VK_FORMAT_BC3_SRGB_BLOCK, 16, 4, 4},
    {VK_FORMAT_BC4_SNORM_BLOCK, 8, 4, 4},
    {VK_FORMAT_BC7_SRGB_BLOCK, 16, 4, 4},
    {VK_FORMAT_ETC2_R8G8B8A1_SRGB_BLOCK, 8, 4, 4},
    {VK_FORMAT_ETC2_R8G8B8A8_SRGB_BLOCK, 16, 4, 4},
    {VK_FORMAT_EAC_R11_SNORM_BLOCK, 8, 4, 4},
    {VK_FORMAT_ASTC_4x4_SRGB_BLOCK, 16, 4, 4},
    {VK_FORMAT_ASTC_5x4_SRGB_BLOCK, 16, 5, 4},
    {VK_FORMAT_ASTC_5x5_SRGB_BLOCK, 16, 5, 5},
    {VK_FORMAT_ASTC_6x5_SRGB_BLOCK, 16, 6, 5},
    {VK_FORMAT_ASTC_6x6_SRGB_BLOCK, 16, 6, 6},
    {VK_FORMAT_ASTC_8x5_SRGB_BLOCK, 16, 8, 5},
    {VK_FORMAT_ASTC_8x6_SRGB_BLOCK, 16, 8, 6},
    {VK_FORMAT_ASTC_8x8_SRGB_BLOCK, 16, 8, 8},
    {VK_FORMAT_ASTC_10x5_SRGB_BLOCK, 16, 10, 5},
    {VK_FORMAT_ASTC_10x6_SRGB_BLOCK, 16, 10, 6},
    {VK_FORMAT_ASTC_10x8_SRGB_BLOCK, 16, 10, 8},
    {VK_FORMAT_ASTC_10x10_SRGB_BLOCK, 16, 10, 10},
    {VK_FORMAT_ASTC_12x10_SRGB_BLOCK, 16, 12, 10},
    {VK_FORMAT_ASTC_12x12_SRGB_BLOCK, 16, 12, 12},
};

#define DEPTH(bytes) {VK_IMAGE_ASPECT_DEPTH_BIT, bytes, 1, 1}
#define STENCIL {VK_IMAGE_ASPECT_STENCIL_BIT, 1, 1, 1}
#define PLANE(index, bytes, horizontal, vertical) \
    {VK_IMAGE_ASPECT_PLANE_##index##_BIT, bytes, horizontal, vertical}
#define TWO_PLANES(bytes, horizontal, vertical)                                \
    {                                                                          \
        1, 1, SIM_COLOR_IMAGES, 2,                                             \
        {                                                                      \
            PLANE(0, bytes, 1, 1), PLANE(1, 2 * (bytes), horizontal, vertical) \
        }                                                                      \
    }
#define THREE_PLANES(bytes, horizontal, vertical)                         \
    {                                                                     \
        1, 1, SIM_COLOR_IMAGES, 3,                                        \
        {                                                                 \
            PLANE(0, bytes, 1, 1), PLANE(1, bytes, horizontal, vertical), \
                PLANE(2, bytes, horizontal, vertical)                     \
        }                                                                 \
    }

static const struct {
    VkFormat format;
    sim_format parts;
} compound_formats[] = {
    {VK_FORMAT_D16_UNORM, {1, 1, SIM_D16_IMAGES, 1, {DEPTH(2)}}},
    {VK_FORMAT_X8_D24_UNORM_PACK32, {1, 1, SIM_D24_IMAGES, 1, {DEPTH(4)}}},
    {VK_FORMAT_D32_SFLOAT, {1, 1, SIM_D32_IMAGES, 1, {DEPTH(4)}}},
    {VK_FORMAT_S8_UINT, {1, 1, SIM_D24_IMAGES, 1, {STENCIL}}},
    {VK_FORMAT_D16_UNORM_S8_UINT, {1, 1, SIM_D24_IMAGES, 2, {DEPTH(2), STENCIL}}},
    {VK_FORMAT_D24_UNORM_S8_UINT, {1, 1, SIM_D24_IMAGES, 2, {DEPTH(4), STENCIL}}},
    {VK_FORMAT_D32_SFLOAT_S8_UINT, {1, 1, SIM_D32_S8_IMAGES, 2, {DEPTH(4), STENCIL}}},
    {VK_FORMAT_G8_B8R8_2PLANE_420_UNORM, TWO_PLANES(1, 2, 2)},
    {VK_FORMAT_G8_B8R8_2PLANE_422_UNORM, TWO_PLANES(1, 2, 1)},
    {VK_FORMAT_G10X6_B10X6R10X6_2PLANE_420_UNORM_3PACK16, TWO_PLANES(2, 2, 2)},
    {VK_FORMAT_G16_B16R16_2PLANE_420_UNORM, TWO_PLANES(2, 2, 2)},
    {VK_FORMAT_G8_B8_R8_3PLANE_420_UNORM, THREE_PLANES(1, 2, 2)},
    {VK_FORMAT_G8_B8_R8_3PLANE_422_UNORM, THREE_PLANES(1, 2, 1)},
    {VK_FORMAT_G8_B8_R8_3PLANE_444_UNORM, THREE_PLANES(1, 1, 1)},
    /* VK_FORMAT_G14X2_B14X2R14X2_2PLANE_420_UNORM_3PACK16_ARM, and its 422 counterpart */
    {(VkFormat)1000609012, TWO_PLANES(2, 2, 2)},
    {(VkFormat)1000609013, TWO_PLANES(2, 2, 1)},
};

/* VK_ARM_format_pack begins with four groups of formats with 1, 2 and 4 components of 16 bits. */
constexpr uint32_t FIRST_ARM_PACK_FORMAT = 1000609000;
constexpr uint32_t ARM_PACK_FORMAT_COUNT = 12;

static sim_format make_color_format(uint32_t bytes, uint32_t width, uint32_t height)
{
    return (sim_format){width, height, SIM_COLOR_IMAGES, 1, {{VK_IMAGE_ASPECT_COLOR_BIT, bytes, 1, 1}}};
}

bool sim_get_format_info(VkFormat format, sim_format *out)
{
    for (size_t i = 0; i < SIM_LENGTH(compound_formats); i++) {
        if (compound_formats[i].format == format) {
            *out = compound_formats[i].parts;
            return true;
        }
    }
    for (size_t i = 0; i < SIM_LENGTH(format_ranges) && format != VK_FORMAT_UNDEFINED; i++) {
        if (format <= format_ranges[i].last) {
            *out = make_color_format(format_ranges[i].bytes, format_ranges[i].width, format_ranges[i].height);
            return true;
        }
    }
    uint32_t arm_index = (uint32_t)format - FIRST_ARM_PACK_FORMAT;
    if (arm_index < ARM_PACK_FORMAT_COUNT) {
        *out = make_color_format(2u << arm_index % 3, 1, 1);
        return true;
    }
    *out = make_color_format(4, 1, 1);
    return false;
}

uint32_t sim_find_part(const sim_image *image, VkImageAspectFlags aspect)
{
    uint32_t part = 0;
    while (part < image->format.part_count && image->format.parts[part].aspect != aspect)
        part++;
    return part;
}

static uint32_t get_mip_length(uint32_t length, uint32_t divisor, uint32_t level)
{
    return (uint32_t)sim_max(length / divisor >> level, 1);
}

static sim_level measure_level(const sim_image *image, uint32_t part_index, uint32_t level)
{
    const sim_part *part = &image->format.parts[part_index];
    sim_level out = {.extent = {get_mip_length(image->extent.width, part->width_divisor, level),
                                get_mip_length(image->extent.height, part->height_divisor, level),
                                get_mip_length(image->extent.depth, 1, level)}};
    out.row_pitch =
        sim_divide_round_up(out.extent.width, image->format.block_width) * part->block_bytes * image->samples;
    out.depth_pitch = sim_saturating_multiply(
        out.row_pitch, sim_divide_round_up(out.extent.height, image->format.block_height));
    out.size = sim_saturating_multiply(out.depth_pitch, out.extent.depth);
    return out;
}

static uint64_t get_level_offset(const sim_image *image, uint32_t part, uint32_t end)
{
    uint64_t bytes = 0;
    for (uint32_t level = 0; level < end; level++)
        bytes = sim_saturating_add(bytes, measure_level(image, part, level).size);
    return bytes;
}

uint64_t sim_get_part_size(const sim_image *image, uint32_t part)
{
    return sim_saturating_multiply(get_level_offset(image, part, image->levels), image->layers);
}

sim_level sim_locate_subresource(const sim_image *image, uint32_t part, uint32_t level, uint32_t layer)
{
    sim_level out = measure_level(image, part, level);
    out.layer_pitch = get_level_offset(image, part, image->levels);
    out.offset = sim_saturating_add(sim_saturating_multiply(out.layer_pitch, layer),
                                    get_level_offset(image, part, level));
    if (image->resource.disjoint)
        out.binding = part;
    else
        for (uint32_t earlier = 0; earlier < part; earlier++)
            out.offset = sim_saturating_add(out.offset, sim_get_part_size(image, earlier));
    return out;
}

uint32_t sim_find_subresource_part(const sim_image *image, VkImageSubresource subresource)
{
    if (subresource.mipLevel >= image->levels || subresource.arrayLayer >= image->layers)
        return image->format.part_count;
    return subresource.aspectMask ? sim_find_part(image, subresource.aspectMask) : 0;
}
