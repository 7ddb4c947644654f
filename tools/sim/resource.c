/* Creates and destroys buffers and images, and computes their memory requirements. */
#include "sim_calls.h"

constexpr uint64_t SPARSE_PAGE_BYTES = UINT64_C(65536);
constexpr uint32_t MAX_LEVELS = 32;
constexpr VkMemoryAllocateFlags CAPTURE_REPLAY_FLAGS =
    VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT | VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT;
constexpr VkFlags ANDROID_HANDLE_TYPE = VK_EXTERNAL_MEMORY_HANDLE_TYPE_ANDROID_HARDWARE_BUFFER_BIT_ANDROID;

/* Returns the 64-bit flags of the struct of `type` in `chain`, which replace `flags`, if there is one. */
static uint64_t get_extended_flags(sim_device *sim, const void *chain, VkStructureType type, VkFlags flags)
{
    const sim_flags2_info *info = sim_chain_find(chain, type);
    if (!info)
        return flags;
    sim_require_feature(sim, SIM_EXTENDED_FLAGS | (type == SIM_STYPE_BUFFER_USAGE2 ? SIM_MAINTENANCE5 : 0),
                        "a struct with 64-bit flags");
    return info->flags;
}

static uint32_t get_type_bits(const sim_device *sim, uint32_t resource_class, bool is_protected,
                              bool transient)
{
    uint32_t bits = 0;
    for (uint32_t i = 0; i < sim->layout.type_count; i++) {
        const sim_type *type = &sim->layout.types[i];
        if (!(type->refuses & resource_class) &&
            ((type->flags & VK_MEMORY_PROPERTY_PROTECTED_BIT) != 0) == is_protected &&
            (transient || !(type->flags & VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT)))
            bits |= UINT32_C(1) << i;
    }
    return bits;
}

/* Applies the overrides to the default requirements, and rounds the size up to the alignment. */
static void finalize_requirements(sim_device *sim, sim_resource *resource, const VkBufferCreateInfo *buffer,
                                  const VkImageCreateInfo *image)
{
    if (resource->sparse)
        sim_require_feature(sim, SIM_SPARSE, "a sparse resource");
    if (resource->is_protected)
        sim_require_feature(sim, SIM_PROTECTED, "a protected resource");
    if (resource->handle_types)
        sim_require_feature(sim, SIM_EXTERNAL_MEMORY, "an external resource");
    if (resource->handle_types & ANDROID_HANDLE_TYPE)
        sim_require_feature(sim, SIM_ANDROID_HARDWARE_BUFFER, "an Android hardware buffer");
    if (resource->required_memory_flags & VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT)
        sim_require_feature(sim, SIM_CAPTURE_REPLAY, "a capture-replay resource");
    if (resource->required_memory_flags & SIM_ALLOCATE_ZERO_INITIALIZE)
        sim_require_feature(sim, SIM_ZERO_INITIALIZE, "the ZERO_INITIALIZED layout");

    sim_requirements *requirements = &resource->requirements;
    const sim_requirements *overrides = &sim->overrides;
    if (overrides->alignment)
        requirements->alignment = overrides->alignment;
    else if (resource->sparse)
        requirements->alignment = sim_max(SPARSE_PAGE_BYTES, sim->layout.limits.granularity);
    requirements->size =
        overrides->size ? overrides->size : sim_round_up(requirements->size, requirements->alignment);
    if (overrides->type_bits)
        requirements->type_bits = overrides->type_bits;
    requirements->prefers_dedicated = overrides->prefers_dedicated;
    requirements->requires_dedicated = overrides->requires_dedicated;
    if (sim->desc.adjust_requirements)
        sim->desc.adjust_requirements(sim->desc.user, buffer, image, requirements);
    requirements->alignment = sim_max(requirements->alignment, 1);
    requirements->prefers_dedicated |= requirements->requires_dedicated;
}

static uint64_t get_buffer_alignment(const sim_limits *limits, uint64_t usage)
{
    uint64_t alignment = limits->buffer_alignment;
    if (usage & VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT)
        alignment = sim_max(alignment, limits->uniform_alignment);
    if (usage & VK_BUFFER_USAGE_STORAGE_BUFFER_BIT)
        alignment = sim_max(alignment, limits->storage_alignment);
    if (usage & (VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT))
        alignment = sim_max(alignment, limits->texel_alignment);
    return alignment;
}

static void init_buffer(sim_device *sim, const VkBufferCreateInfo *info, sim_buffer *buffer)
{
    sim_resource *resource = &buffer->resource;
    const VkExternalMemoryBufferCreateInfo *external =
        sim_chain_find(info->pNext, VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO);
    buffer->size = info->size;
    resource->usage = get_extended_flags(sim, info->pNext, SIM_STYPE_BUFFER_USAGE2, info->usage);
    resource->handle_types = external ? external->handleTypes : 0;
    resource->kind = SIM_KIND_LINEAR;
    resource->sparse = info->flags & VK_BUFFER_CREATE_SPARSE_BINDING_BIT;
    resource->is_protected = info->flags & VK_BUFFER_CREATE_PROTECTED_BIT;
    resource->is_concurrent = info->sharingMode == VK_SHARING_MODE_CONCURRENT;
    if (resource->usage & (VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT | SIM_USAGE_DESCRIPTOR_HEAP))
        resource->required_memory_flags |= VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT;
    if (info->flags & VK_BUFFER_CREATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT)
        resource->required_memory_flags |= VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT;
    if (info->flags & VK_BUFFER_CREATE_DESCRIPTOR_BUFFER_CAPTURE_REPLAY_BIT_EXT)
        resource->required_memory_flags |= CAPTURE_REPLAY_FLAGS;

    if (!info->size || !resource->usage)
        sim_report_violation(sim, SIM_CHECK_ARGUMENT, "the buffer's size or usage is 0");
    /* maxBufferSize applies only if the application can query it. */
    if (info->size > sim->layout.limits.max_buffer_bytes &&
        ((sim->enabled_features & SIM_MAINTENANCE4) || sim->handles.api_version >= VK_API_VERSION_1_3))
        sim_report_violation(sim, SIM_CHECK_SIZE_LIMIT, "size %" PRIu64 " exceeds maxBufferSize", info->size);
    resource->requirements =
        (sim_requirements){.size = info->size,
                           .alignment = get_buffer_alignment(&sim->layout.limits, resource->usage),
                           .type_bits = get_type_bits(sim, SIM_BUFFERS, resource->is_protected, false)};
    finalize_requirements(sim, resource, info, nullptr);
}

/* A tile is one page, with an aspect ratio of 1:1 or 2:1. The mip levels smaller than a tile form each
 * layer's mip tail. */
static VkSparseImageMemoryRequirements compute_sparse_requirements(const sim_image *image)
{
    const sim_format *format = &image->format;
    uint32_t horizontal = 1, vertical = 1;
    while ((uint64_t)horizontal * vertical * format->parts[0].block_bytes * 2 <= SPARSE_PAGE_BYTES)
        *(horizontal == vertical ? &horizontal : &vertical) *= 2;
    VkExtent3D tile = {horizontal * format->block_width, vertical * format->block_height, 1};

    uint32_t level = 0;
    while (level < image->levels && image->extent.width >> level >= tile.width &&
           image->extent.height >> level >= tile.height)
        level++;
    VkSparseImageMemoryRequirements out = {.formatProperties = {format->parts[0].aspect, tile, 0},
                                           .imageMipTailFirstLod = level};
    if (level < image->levels) {
        sim_level tail = sim_locate_subresource(image, 0, level, 0);
        out.imageMipTailOffset = sim_round_up(tail.offset, SPARSE_PAGE_BYTES);
        out.imageMipTailSize = sim_round_up(tail.layer_pitch - tail.offset, SPARSE_PAGE_BYTES);
        out.imageMipTailStride = out.imageMipTailOffset + out.imageMipTailSize;
    }
    return out;
}

static void validate_image_info(sim_device *sim, const VkImageCreateInfo *info, uint64_t usage,
                                uint64_t flags)
{
    const uint64_t attachments =
        VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT |
        VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT | SIM_USAGE_TILE_MEMORY;
    uint32_t lengths = info->extent.width | info->extent.height | info->extent.depth;
    if (!info->extent.width || !info->extent.height || !info->extent.depth || !info->mipLevels ||
        !info->arrayLayers || !info->samples || !usage)
        sim_report_violation(sim, SIM_CHECK_ARGUMENT,
                             "the image's extent, levels, layers, samples or usage is 0");
    else if (info->mipLevels > MAX_LEVELS || !(lengths >> (info->mipLevels - 1)))
        sim_report_violation(sim, SIM_CHECK_ARGUMENT, "the image is too small for %" PRIu32 " levels",
                             info->mipLevels);
    if ((usage & VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT) && (usage & ~attachments))
        sim_report_violation(sim, SIM_CHECK_ARGUMENT, "a transient image can only be an attachment");
    if (flags & VK_IMAGE_CREATE_DISJOINT_BIT)
        sim_require_feature(sim, SIM_YCBCR, "a disjoint image");
    /* VUID-VkImageCreateInfo-flags-00949 and -08866 */
    if ((flags & VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT) &&
        (info->imageType != VK_IMAGE_TYPE_2D || info->arrayLayers < 6))
        sim_report_violation(
            sim, SIM_CHECK_ARGUMENT,
            "a cube-compatible image must be 2D with at least 6 layers (arrayLayers is %" PRIu32 ")",
            info->arrayLayers);
}

static void init_image(sim_device *sim, const VkImageCreateInfo *info, sim_image *image)
{
    uint64_t usage = get_extended_flags(sim, info->pNext, SIM_STYPE_IMAGE_USAGE2, info->usage);
    uint64_t flags = get_extended_flags(sim, info->pNext, SIM_STYPE_IMAGE_FLAGS2, info->flags);
    validate_image_info(sim, info, usage, flags);
    if (!sim_get_format_info(info->format, &image->format))
        sim_report_violation(sim, SIM_CHECK_ARGUMENT, "format %d is not simulated", (int)info->format);
    image->type = info->imageType;
    image->is_subsampled = flags & VK_IMAGE_CREATE_SUBSAMPLED_BIT_EXT;
    image->has_slice_layouts = (sim->enabled_features & SIM_MAINTENANCE9) &&
                               info->imageType == VK_IMAGE_TYPE_3D &&
                               (flags & VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT);
    image->vk_format = info->format;
    image->extent = info->extent;
    image->levels = info->mipLevels < MAX_LEVELS ? (uint32_t)sim_max(info->mipLevels, 1) : MAX_LEVELS;
    image->layers = (uint32_t)sim_max(info->arrayLayers, 1);
    image->samples = (uint32_t)sim_max((uint32_t)info->samples, 1);
    image->initial_layout = info->initialLayout;

    sim_resource *resource = &image->resource;
    const VkExternalMemoryImageCreateInfo *external =
        sim_chain_find(info->pNext, VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO);
    bool linear = info->tiling == VK_IMAGE_TILING_LINEAR;
    resource->usage = usage;
    resource->handle_types = external ? external->handleTypes : 0;
    resource->kind = SIM_KIND_UNKNOWN;
    if (linear)
        resource->kind = SIM_KIND_LINEAR;
    else if (info->tiling == VK_IMAGE_TILING_OPTIMAL)
        resource->kind = SIM_KIND_OPTIMAL;
    resource->sparse = flags & VK_IMAGE_CREATE_SPARSE_BINDING_BIT;
    resource->is_protected = flags & VK_IMAGE_CREATE_PROTECTED_BIT;
    resource->disjoint = flags & VK_IMAGE_CREATE_DISJOINT_BIT;
    resource->is_concurrent = info->sharingMode == VK_SHARING_MODE_CONCURRENT;
    if (flags & VK_IMAGE_CREATE_DESCRIPTOR_BUFFER_CAPTURE_REPLAY_BIT_EXT)
        resource->required_memory_flags |= CAPTURE_REPLAY_FLAGS;
    if (info->initialLayout == SIM_LAYOUT_ZERO_INITIALIZED)
        resource->required_memory_flags |= SIM_ALLOCATE_ZERO_INITIALIZE;
    resource->plane_count = image->format.part_count;

    sim_requirements *requirements = &resource->requirements;
    requirements->alignment = sim->layout.limits.image_alignment;
    requirements->type_bits =
        get_type_bits(sim, linear ? SIM_LINEAR_IMAGES : image->format.resource_class, resource->is_protected,
                      usage & VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT);
    for (uint32_t part = 0; part < image->format.part_count; part++)
        requirements->size = sim_saturating_add(requirements->size, sim_get_part_size(image, part));
    if (resource->sparse) /* each layer's tail is padded to whole pages */
        requirements->size = sim_max(
            requirements->size,
            sim_saturating_multiply(compute_sparse_requirements(image).imageMipTailStride, image->layers));
    finalize_requirements(sim, resource, nullptr, info);
}

/* Returns with the lock held. Returns a zeroed resource, or nullptr with an error in `*result`. */
static void *begin_creation(sim_device *sim, const char *call_name, sim_class class_,
                            const VkAllocationCallbacks *host, VkResult *result)
{
    *result = sim_begin_call(sim, SIM_CALL_CREATE, call_name, nullptr, 0);
    sim->counters.create_calls++;
    if (*result != VK_SUCCESS)
        return nullptr;
    void *resource = sim_object_create(sim, class_, host);
    if (!resource)
        *result = VK_ERROR_OUT_OF_HOST_MEMORY;
    return resource;
}

VKAPI_ATTR VkResult VKAPI_CALL sim_vkCreateBuffer(VkDevice device, const VkBufferCreateInfo *info,
                                                  const VkAllocationCallbacks *host, VkBuffer *out)
{
    sim_device *sim = SIM_DEVICE(device);
    VkResult result;
    sim_buffer *buffer = begin_creation(sim, "vkCreateBuffer", SIM_BUFFER, host, &result);
    if (buffer)
        init_buffer(sim, info, buffer);
    *out = buffer ? SIM_HANDLE(VkBuffer, buffer->resource.object.id) : SIM_UNDEFINED(VkBuffer);
    sim_unlock(sim);
    return result;
}

VKAPI_ATTR VkResult VKAPI_CALL sim_vkCreateImage(VkDevice device, const VkImageCreateInfo *info,
                                                 const VkAllocationCallbacks *host, VkImage *out)
{
    sim_device *sim = SIM_DEVICE(device);
    VkResult result;
    sim_image *image = begin_creation(sim, "vkCreateImage", SIM_IMAGE, host, &result);
    if (image)
        init_image(sim, info, image);
    *out = image ? SIM_HANDLE(VkImage, image->resource.object.id) : SIM_UNDEFINED(VkImage);
    sim_unlock(sim);
    return result;
}

static void destroy_resource(sim_device *sim, const char *call_name, sim_class class_, uint64_t id,
                             const VkAllocationCallbacks *host)
{
    if (!id)
        return;
    sim_begin_object_call(sim, SIM_CALL_DESTROY, call_name, class_, id, true);
    sim_resource *resource = sim_require_object(sim, class_, id);
    if (resource) {
        sim_validate_destruction(sim, &resource->object, host);
        for (uint32_t i = 0; i < sim_get_binding_count(resource); i++) {
            sim_remove_placement(sim, resource->bindings[i].placement);
            /* Its pending commands can no longer release the memory, so release it here. */
            sim_memory *memory = resource->object.pending_command_count
                                     ? sim_find_object(sim, SIM_MEMORY, resource->bindings[i].memory)
                                     : nullptr;
            if (memory)
                memory->object.pending_command_count -= resource->object.pending_command_count;
        }
        sim_object_destroy(sim, &resource->object);
    }
    sim_unlock(sim);
}

VKAPI_ATTR void VKAPI_CALL sim_vkDestroyBuffer(VkDevice device, VkBuffer buffer,
                                               const VkAllocationCallbacks *host)
{
    destroy_resource(SIM_DEVICE(device), "vkDestroyBuffer", SIM_BUFFER, SIM_ID(buffer), host);
}

VKAPI_ATTR void VKAPI_CALL sim_vkDestroyImage(VkDevice device, VkImage image,
                                              const VkAllocationCallbacks *host)
{
    destroy_resource(SIM_DEVICE(device), "vkDestroyImage", SIM_IMAGE, SIM_ID(image), host);
}

uint64_t sim_get_tile_size(const sim_resource *resource)
{
    return resource->usage & SIM_USAGE_TILE_MEMORY
               ? sim_round_up(resource->requirements.size, SIM_TILE_MEMORY_ALIGNMENT)
               : 0;
}

uint32_t sim_get_binding_count(const sim_resource *resource)
{
    return resource->disjoint ? resource->plane_count : 1;
}

uint64_t sim_get_binding_size(const sim_resource *resource, uint32_t binding)
{
    if (!resource->disjoint)
        return resource->requirements.size;
    return sim_round_up(sim_get_part_size((const sim_image *)resource, binding),
                        resource->requirements.alignment);
}

uint32_t sim_find_plane_binding(sim_device *sim, const sim_resource *resource, VkImageAspectFlags aspect)
{
    uint32_t count = sim_get_binding_count(resource);
    uint32_t binding = resource->disjoint ? sim_find_part((const sim_image *)resource, aspect) : aspect != 0;
    if (binding == count)
        sim_report_violation(sim, SIM_CHECK_BIND,
                             "planeAspect must select a plane of a disjoint image, and be 0 for any other");
    return binding;
}

static void write_requirements(sim_device *sim, const sim_resource *resource, VkImageAspectFlags plane,
                               VkMemoryRequirements *out, void *chain)
{
    *out = (VkMemoryRequirements){};
    if (!resource)
        return;
    uint32_t binding = sim_find_plane_binding(sim, resource, plane);
    const sim_requirements *requirements = &resource->requirements;
    *out = (VkMemoryRequirements){binding < sim_get_binding_count(resource)
                                      ? sim_get_binding_size(resource, binding)
                                      : requirements->size,
                                  requirements->alignment, requirements->type_bits};
    VkMemoryDedicatedRequirements *dedicated =
        sim_chain_find(chain, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS);
    if (dedicated && sim_require_feature(sim, SIM_DEDICATED_ALLOCATION, "VkMemoryDedicatedRequirements")) {
        dedicated->prefersDedicatedAllocation = requirements->prefers_dedicated;
        dedicated->requiresDedicatedAllocation = requirements->requires_dedicated;
    }
    sim_tile_requirements *tile = sim_chain_find(chain, SIM_STYPE_TILE_MEMORY_REQUIREMENTS);
    if (tile && sim_require_feature(sim, SIM_TILE_MEMORY, "VkTileMemoryRequirementsQCOM")) {
        tile->size = sim_get_tile_size(resource);
        tile->alignment = tile->size ? SIM_TILE_MEMORY_ALIGNMENT : 0;
    }
}

static void query_requirements(sim_device *sim, sim_class class_, uint64_t id, VkImageAspectFlags plane,
                               VkMemoryRequirements *out, void *chain)
{
    sim_begin_object_call(sim, SIM_CALL_QUERY,
                          class_ == SIM_BUFFER ? "vkGetBufferMemoryRequirements"
                                               : "vkGetImageMemoryRequirements",
                          class_, id, false);
    const sim_resource *resource = sim_require_object(sim, class_, id);
    /* VUID-vkGetImageMemoryRequirements-image-04004 */
    if (resource && class_ == SIM_IMAGE && (resource->handle_types & ANDROID_HANDLE_TYPE) &&
        !resource->bindings[0].memory)
        sim_report_violation(
            sim, SIM_CHECK_EXTERNAL,
            "an Android hardware buffer's image must be bound before its requirements are queried");
    write_requirements(sim, resource, plane, out, chain);
    sim_unlock(sim);
}

VKAPI_ATTR void VKAPI_CALL sim_vkGetBufferMemoryRequirements(VkDevice device, VkBuffer buffer,
                                                             VkMemoryRequirements *out)
{
    query_requirements(SIM_DEVICE(device), SIM_BUFFER, SIM_ID(buffer), 0, out, nullptr);
}

VKAPI_ATTR void VKAPI_CALL sim_vkGetImageMemoryRequirements(VkDevice device, VkImage image,
                                                            VkMemoryRequirements *out)
{
    query_requirements(SIM_DEVICE(device), SIM_IMAGE, SIM_ID(image), 0, out, nullptr);
}

VKAPI_ATTR void VKAPI_CALL sim_vkGetBufferMemoryRequirements2(VkDevice device,
                                                              const VkBufferMemoryRequirementsInfo2 *info,
                                                              VkMemoryRequirements2 *out)
{
    sim_validate_version(SIM_DEVICE(device), "vkGetBufferMemoryRequirements2", VK_API_VERSION_1_1,
                         SIM_REQUIREMENTS2);
    query_requirements(SIM_DEVICE(device), SIM_BUFFER, SIM_ID(info->buffer), 0, &out->memoryRequirements,
                       out->pNext);
}

VKAPI_ATTR void VKAPI_CALL sim_vkGetImageMemoryRequirements2(VkDevice device,
                                                             const VkImageMemoryRequirementsInfo2 *info,
                                                             VkMemoryRequirements2 *out)
{
    sim_validate_version(SIM_DEVICE(device), "vkGetImageMemoryRequirements2", VK_API_VERSION_1_1,
                         SIM_REQUIREMENTS2);
    const VkImagePlaneMemoryRequirementsInfo *plane =
        sim_chain_find(info->pNext, VK_STRUCTURE_TYPE_IMAGE_PLANE_MEMORY_REQUIREMENTS_INFO);
    query_requirements(SIM_DEVICE(device), SIM_IMAGE, SIM_ID(info->image),
                       plane ? (uint32_t)plane->planeAspect : 0, &out->memoryRequirements, out->pNext);
}

VKAPI_ATTR void VKAPI_CALL sim_vkGetDeviceBufferMemoryRequirements(
    VkDevice device, const VkDeviceBufferMemoryRequirements *info, VkMemoryRequirements2 *out)
{
    sim_device *sim = SIM_DEVICE(device);
    sim_validate_version(sim, "vkGetDeviceBufferMemoryRequirements", VK_API_VERSION_1_3, SIM_MAINTENANCE4);
    sim_buffer buffer = {};
    sim_begin_call(sim, SIM_CALL_QUERY, "vkGetDeviceBufferMemoryRequirements", nullptr, 0);
    init_buffer(sim, info->pCreateInfo, &buffer);
    write_requirements(sim, &buffer.resource, 0, &out->memoryRequirements, out->pNext);
    sim_unlock(sim);
}

VKAPI_ATTR void VKAPI_CALL sim_vkGetDeviceImageMemoryRequirements(VkDevice device,
                                                                  const VkDeviceImageMemoryRequirements *info,
                                                                  VkMemoryRequirements2 *out)
{
    sim_device *sim = SIM_DEVICE(device);
    sim_validate_version(sim, "vkGetDeviceImageMemoryRequirements", VK_API_VERSION_1_3, SIM_MAINTENANCE4);
    sim_image image = {};
    sim_begin_call(sim, SIM_CALL_QUERY, "vkGetDeviceImageMemoryRequirements", nullptr, 0);
    init_image(sim, info->pCreateInfo, &image);
    write_requirements(sim, &image.resource, image.resource.disjoint ? (uint32_t)info->planeAspect : 0,
                       &out->memoryRequirements, out->pNext);
    sim_unlock(sim);
}

VKAPI_ATTR void VKAPI_CALL sim_vkGetImageSparseMemoryRequirements(VkDevice device, VkImage handle,
                                                                  uint32_t *count,
                                                                  VkSparseImageMemoryRequirements *out)
{
    sim_device *sim = SIM_DEVICE(device);
    sim_begin_object_call(sim, SIM_CALL_QUERY, "vkGetImageSparseMemoryRequirements", SIM_IMAGE,
                          SIM_ID(handle), false);
    const sim_image *image = sim_require_object(sim, SIM_IMAGE, SIM_ID(handle));
    *count = image && image->resource.sparse && (!out || *count);
    if (out && *count)
        *out = compute_sparse_requirements(image);
    sim_unlock(sim);
}

VKAPI_ATTR void VKAPI_CALL sim_vkGetImageSubresourceLayout(VkDevice device, VkImage handle,
                                                           const VkImageSubresource *subresource,
                                                           VkSubresourceLayout *out)
{
    sim_device *sim = SIM_DEVICE(device);
    sim_begin_object_call(sim, SIM_CALL_QUERY, "vkGetImageSubresourceLayout", SIM_IMAGE, SIM_ID(handle),
                          false);
    const sim_image *image = sim_require_object(sim, SIM_IMAGE, SIM_ID(handle));
    *out = (VkSubresourceLayout){};
    uint32_t part = image ? sim_find_subresource_part(image, *subresource) : 0;
    if (image && SIM_REQUIRE(sim, image->resource.kind != SIM_KIND_OPTIMAL && part < image->format.part_count,
                             SIM_CHECK_ARGUMENT, "the image is optimal, or has no such subresource")) {
        sim_level level = sim_locate_subresource(image, part, subresource->mipLevel, subresource->arrayLayer);
        *out = (VkSubresourceLayout){level.offset, level.size, level.row_pitch, level.layer_pitch,
                                     level.depth_pitch};
    }
    sim_unlock(sim);
}
