/* Finds the pages that a region of a sparse resource touches, and fills in their binds. Nothing here needs
 * the lock. */
#include "vkpool/sparse.h"

#include "device/format.h"
#include "resource/handle.h"
#include "resource/many.h"

/* An image has requirements for color, or for depth and stencil, and possibly for metadata. */
constexpr uint32_t SPARSE_MAX_ASPECTS = 4;

/* The arguments of a public function, and the requirements of its resource. */
typedef struct sparse_context {
    vkpool *pool;
    const vkpool_call *call;
    const vkpool_sparse_desc *desc;
    uint32_t capacity, *count;
    vkpool_allocation *pages;          /* nullptr to count only */
    VkMemoryRequirements requirements; /* the resource's; the alignment is the size of a page */
} sparse_context;

/* Pages are suballocated, so only an arena can give them the VkMemoryAllocateFlags that an image requires. */
static VkResult sparse_check_allocate_flags(const sparse_context *context)
{
    const vkpool_sparse_desc *desc = context->desc;
    VkMemoryAllocateFlags flags = desc->image_info ? vkpool_get_image_allocate_flags(desc->image_info) : 0;
    if (!flags)
        return VK_SUCCESS;
    bool needs_dedicated_block = false;
    VkResult result = vkpool_check_allocate_flags(
        context->pool, context->call, vkpool_get_options(desc->options), flags, &needs_dedicated_block);
    if (result == VK_SUCCESS && needs_dedicated_block)
        return VKPOOL_REJECT(context->call,
                             "desc.image_info requires the VkMemoryAllocateFlags 0x%" PRIx32
                             ": for capture replay, use an arena "
                             "whose memory_next has them; pages cannot be ZERO_INITIALIZED",
                             flags);
    return result;
}

static VkResult sparse_begin(sparse_context *context, const void *binds)
{
    vkpool *pool = context->pool;
    const vkpool_sparse_desc *desc = context->desc;
    if (!context->count)
        return VKPOOL_REJECT(context->call, "count is NULL");
    context->capacity = context->pages ? *context->count : 0;
    *context->count = 0;
    if (!pool || !desc)
        return VKPOOL_REJECT(context->call, "%s is NULL", pool ? "desc" : "pool");
    if (vkpool_is_forbidden_call(pool, context->call->function))
        return VK_ERROR_VALIDATION_FAILED_EXT;
    if (!context->pages != !binds)
        return VKPOOL_REJECT(context->call, "%s is NULL, but the other array is not",
                             binds ? "pages" : "binds");
    if (!desc->buffer == !desc->image)
        return VKPOOL_REJECT(context->call, "exactly one of desc.buffer and desc.image must be given");
    if (desc->image_info && !(vkpool_get_image_flags(desc->image_info) & VK_IMAGE_CREATE_SPARSE_BINDING_BIT))
        return VKPOOL_REJECT(context->call,
                             "desc.image_info.flags (0x%" PRIx32 ") does not contain SPARSE_BINDING",
                             desc->image_info->flags);
    if (desc->image_info && vkpool_get_format_aspects(desc->image_info->format) & VK_IMAGE_ASPECT_PLANE_0_BIT)
        return VKPOOL_REJECT(context->call,
                             "desc.image_info.format (%d) has several planes: use vkpool_alloc_many",
                             (int)desc->image_info->format);
    if (sparse_check_allocate_flags(context) != VK_SUCCESS)
        return VK_ERROR_VALIDATION_FAILED_EXT;

    const vkpool_device *device = &pool->device;
    if (desc->buffer)
        device->vk.GetBufferMemoryRequirements(device->handle, desc->buffer, &context->requirements);
    else
        device->vk.GetImageMemoryRequirements(device->handle, desc->image, &context->requirements);
    return VK_SUCCESS;
}

/* Sets the count, and allocates that many unless the call only counts. */
static VkResult sparse_allocate(const sparse_context *context, uint64_t page_count)
{
    uint32_t max_count = context->pages ? context->capacity : UINT32_MAX;
    if (page_count > max_count)
        return VKPOOL_REJECT(context->call, "the region has %" PRIu64 " pages, but *count is %" PRIu32,
                             page_count, max_count);
    /* A page is a multiple of bufferImageGranularity, so the unknown kind costs nothing. */
    vkpool_alloc_desc page = {.requirements = context->requirements,
                              .name = context->desc->name,
                              .options = context->desc->options};
    page.requirements.size = page.requirements.alignment;
    VkResult result = context->pages ? vkpool_alloc_many_for_call(context->pool, context->call, &page,
                                                                  (uint32_t)page_count, context->pages)
                                     : VK_SUCCESS;
    if (result == VK_SUCCESS)
        *context->count = (uint32_t)page_count;
    return result;
}

/* `start` is the first byte of a page. */
static VkResult sparse_cover_bytes(const sparse_context *context, VkDeviceSize start, VkDeviceSize bytes,
                                   VkSparseMemoryBindFlags flags, VkSparseMemoryBind *binds)
{
    VkDeviceSize page_bytes = context->requirements.alignment;
    VkResult result = sparse_allocate(context, vkpool_round_up(bytes, page_bytes) / page_bytes);
    for (uint32_t i = 0; binds && i < *context->count; i++)
        binds[i] = (VkSparseMemoryBind){.resourceOffset = start + i * page_bytes,
                                        .size = page_bytes,
                                        .memory = context->pages[i].memory,
                                        .memoryOffset = context->pages[i].offset,
                                        .flags = flags};
    return result;
}

VkResult vkpool_alloc_pages(vkpool *pool, const vkpool_sparse_desc *desc, uint32_t *count,
                            vkpool_allocation *pages, VkSparseMemoryBind *binds)
{
    sparse_context context = {.pool = pool,
                              .call = VKPOOL_CALL(pool, desc ? desc->name : nullptr),
                              .desc = desc,
                              .count = count,
                              .pages = pages};
    VkResult result = sparse_begin(&context, binds);
    if (result != VK_SUCCESS)
        return result;
    VkDeviceSize remaining_bytes = vkpool_saturating_sub(context.requirements.size, desc->offset);
    VkDeviceSize size = desc->size && desc->size != VK_WHOLE_SIZE ? desc->size : remaining_bytes;
    if (!remaining_bytes || size > remaining_bytes)
        return VKPOOL_REJECT(context.call,
                             "desc.offset %" PRIu64 " and desc.size %" PRIu64
                             " exceed the resource's %" PRIu64 " bytes",
                             desc->offset, desc->size, context.requirements.size);
    VkDeviceSize leading_bytes = desc->offset % context.requirements.alignment;
    return sparse_cover_bytes(&context, desc->offset - leading_bytes, leading_bytes + size, 0, binds);
}

/* Also finds how the aspect of desc.subresource is laid out. Metadata that the image does not have is all
 * zeros. */
static VkResult sparse_begin_aspect(sparse_context *context, const void *binds,
                                    VkSparseImageMemoryRequirements *out)
{
    VkResult result = sparse_begin(context, binds);
    if (result != VK_SUCCESS)
        return result;
    vkpool *pool = context->pool;
    const vkpool_sparse_desc *desc = context->desc;
    const VkImageSubresource *requested = &desc->subresource;
    if (!desc->image || !desc->image_info)
        return VKPOOL_REJECT(context->call, "desc.%s is NULL, but tiles and mip tails require it",
                             desc->image ? "image_info" : "image");
    if (!(vkpool_get_image_flags(desc->image_info) & VK_IMAGE_CREATE_SPARSE_RESIDENCY_BIT))
        return VKPOOL_REJECT(context->call,
                             "desc.image_info.flags (0x%" PRIx32
                             ") does not contain SPARSE_RESIDENCY: use vkpool_alloc_pages",
                             desc->image_info->flags);
    VkImageCreateInfo info;
    if (vkpool_apply_image_defaults(context->call, desc->image_info,
                                    vkpool_is_special_image(desc->image_info), &info) != VK_SUCCESS)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    if (requested->mipLevel >= info.mipLevels || requested->arrayLayer >= info.arrayLayers)
        return VKPOOL_REJECT(context->call,
                             "desc.subresource has level %" PRIu32 " and layer %" PRIu32
                             ", but the image has %" PRIu32 " and %" PRIu32 " of them",
                             requested->mipLevel, requested->arrayLayer, info.mipLevels, info.arrayLayers);

    VkSparseImageMemoryRequirements aspect_requirements[SPARSE_MAX_ASPECTS];
    uint32_t count = SPARSE_MAX_ASPECTS;
    pool->device.vk.GetImageSparseMemoryRequirements(pool->device.handle, desc->image, &count,
                                                     aspect_requirements);
    for (uint32_t i = 0; i < count; i++) {
        VkImageAspectFlags aspects = aspect_requirements[i].formatProperties.aspectMask;
        if (requested->aspectMask ? !(requested->aspectMask & ~aspects)
                                  : aspects != VK_IMAGE_ASPECT_METADATA_BIT) {
            *out = aspect_requirements[i];
            return VK_SUCCESS;
        }
    }
    if (requested->aspectMask != VK_IMAGE_ASPECT_METADATA_BIT)
        return VKPOOL_REJECT(context->call,
                             "desc.subresource.aspectMask is 0x%" PRIx32 ", which the image has no pages for",
                             requested->aspectMask);
    *out = (VkSparseImageMemoryRequirements){};
    return VK_SUCCESS;
}

VkResult vkpool_alloc_mip_tail(vkpool *pool, const vkpool_sparse_desc *desc, uint32_t *count,
                               vkpool_allocation *pages, VkSparseMemoryBind *binds)
{
    sparse_context context = {.pool = pool,
                              .call = VKPOOL_CALL(pool, desc ? desc->name : nullptr),
                              .desc = desc,
                              .count = count,
                              .pages = pages};
    VkSparseImageMemoryRequirements aspect;
    VkResult result = sparse_begin_aspect(&context, binds, &aspect);
    if (result != VK_SUCCESS)
        return result;
    uint32_t layer = desc->subresource.arrayLayer;
    bool metadata = desc->subresource.aspectMask == VK_IMAGE_ASPECT_METADATA_BIT;
    if ((!metadata && aspect.imageMipTailFirstLod >= vkpool_max(desc->image_info->mipLevels, 1)) ||
        (layer && aspect.formatProperties.flags & VK_SPARSE_IMAGE_FORMAT_SINGLE_MIPTAIL_BIT))
        return VK_SUCCESS;
    return sparse_cover_bytes(&context, aspect.imageMipTailOffset + layer * aspect.imageMipTailStride,
                              aspect.imageMipTailSize, metadata ? VK_SPARSE_MEMORY_BIND_METADATA_BIT : 0,
                              binds);
}

/* The tiles that a region touches along x, y or z. */
typedef struct sparse_axis {
    uint32_t level_texels, tile_texels;
    uint32_t first, count;
} sparse_axis;

/* Returns false if the texels do not lie within the level. */
static bool sparse_axis_init(sparse_axis *axis, uint32_t level_texels, uint32_t tile_texels, int32_t offset,
                             uint32_t length)
{
    level_texels += !level_texels;
    uint32_t start = (uint32_t)offset;
    if (offset < 0 || start >= level_texels || length > level_texels - start)
        return false;
    uint32_t last = (length ? start + length : level_texels) - 1;
    *axis = (sparse_axis){level_texels, tile_texels, start / tile_texels,
                          last / tile_texels - start / tile_texels + 1};
    return true;
}

/* Extracts this axis's coordinate from a tile's index. A tile at the level's edge is clipped. */
static void sparse_axis_get_tile(const sparse_axis *axis, uint32_t *tile_index, int32_t *offset,
                                 uint32_t *length)
{
    uint32_t start = (axis->first + *tile_index % axis->count) * axis->tile_texels;
    *tile_index /= axis->count;
    *offset = (int32_t)start;
    *length = (uint32_t)vkpool_min(axis->tile_texels, axis->level_texels - start);
}

VkResult vkpool_alloc_tiles(vkpool *pool, const vkpool_sparse_desc *desc, uint32_t *count,
                            vkpool_allocation *pages, VkSparseImageMemoryBind *binds)
{
    sparse_context context = {.pool = pool,
                              .call = VKPOOL_CALL(pool, desc ? desc->name : nullptr),
                              .desc = desc,
                              .count = count,
                              .pages = pages};
    VkSparseImageMemoryRequirements aspect;
    VkResult result = sparse_begin_aspect(&context, binds, &aspect);
    if (result != VK_SUCCESS)
        return result;
    VkImageSubresource subresource = desc->subresource;
    uint32_t level = subresource.mipLevel;
    if (subresource.aspectMask == VK_IMAGE_ASPECT_METADATA_BIT)
        return VKPOOL_REJECT(context.call,
                             "desc.subresource.aspectMask is METADATA: use vkpool_alloc_mip_tail");
    if (level >= aspect.imageMipTailFirstLod)
        return VK_SUCCESS;
    if (!subresource.aspectMask)
        subresource.aspectMask = aspect.formatProperties.aspectMask;

    VkExtent3D image_extent = desc->image_info->extent;
    VkExtent3D tile = aspect.formatProperties.imageGranularity;
    VkOffset3D offset = desc->texel_offset;
    VkExtent3D extent = desc->texel_extent;
    sparse_axis x, y, z;
    if (!sparse_axis_init(&x, image_extent.width >> level, tile.width, offset.x, extent.width) ||
        !sparse_axis_init(&y, image_extent.height >> level, tile.height, offset.y, extent.height) ||
        !sparse_axis_init(&z, image_extent.depth >> level, tile.depth, offset.z, extent.depth))
        return VKPOOL_REJECT(context.call,
                             "desc.texel_offset (%" PRId32 ", %" PRId32 ", %" PRId32
                             ") and desc.texel_extent (%" PRIu32 ", %" PRIu32 ", %" PRIu32
                             ") do not lie within level %" PRIu32,
                             offset.x, offset.y, offset.z, extent.width, extent.height, extent.depth, level);

    result = sparse_allocate(&context, (uint64_t)x.count * y.count * z.count);
    for (uint32_t i = 0; binds && i < *count; i++) {
        VkSparseImageMemoryBind *bind = &binds[i];
        *bind = (VkSparseImageMemoryBind){
            .subresource = subresource, .memory = pages[i].memory, .memoryOffset = pages[i].offset};
        uint32_t tile_index = i;
        sparse_axis_get_tile(&x, &tile_index, &bind->offset.x, &bind->extent.width);
        sparse_axis_get_tile(&y, &tile_index, &bind->offset.y, &bind->extent.height);
        sparse_axis_get_tile(&z, &tile_index, &bind->offset.z, &bind->extent.depth);
    }
    return result;
}
