#include "resource/image.h"

#include "device/barrier.h"
#include "device/format.h"
#include "resource/binding.h"
#include "resource/handle.h"

/* The copy of a move cannot read or write an image with any of these flags. */
constexpr VkImageCreateFlags IMAGE_IMMOVABLE_FLAGS =
    VK_IMAGE_CREATE_ALIAS_BIT | VK_IMAGE_CREATE_PROTECTED_BIT | VK_IMAGE_CREATE_SUBSAMPLED_BIT_EXT;

VKPOOL_NOINLINE static VkResult image_check_resting_layout(const vkpool_call *call, VkFormat format,
                                                           VkImageLayout resting_layout)
{
    if (!vkpool_is_valid_new_layout(resting_layout))
        return VKPOOL_REJECT(
            call,
            "options.flags has MOVABLE, but options.resting_layout (%d) is not a layout that the "
            "image can have between frames",
            (int)resting_layout);
    VkImageAspectFlags layout_aspect = vkpool_get_layout_aspect(resting_layout);
    if (layout_aspect && layout_aspect != vkpool_get_format_aspects(format))
        return VKPOOL_REJECT(
            call,
            "options.flags has MOVABLE, but options.resting_layout (%d) is only for the aspect 0x%" PRIx32
            ", and info.format (%d) has the aspects 0x%" PRIx32,
            (int)resting_layout, layout_aspect, (int)format, vkpool_get_format_aspects(format));
    return VK_SUCCESS;
}

VKPOOL_INLINE VkResult image_check_movable(const vkpool_call *call, const VkImageCreateInfo *info,
                                           VkImageLayout resting_layout)
{
    if (VKPOOL_UNLIKELY(info->usage & VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT))
        return VKPOOL_REJECT(call,
                             "options.flags has MOVABLE, but info.usage (0x%" PRIx32
                             ") is for a transient attachment, which cannot be copied",
                             info->usage);
    if (VKPOOL_UNLIKELY(resting_layout < VK_IMAGE_LAYOUT_GENERAL ||
                        resting_layout > VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL))
        return image_check_resting_layout(call, info->format, resting_layout);
    return VK_SUCCESS;
}

/* Checks an image for which vkpool_is_special_image holds, and adds `added_usage` to its chain, of which
 * `storage` may hold a part afterwards. */
VKPOOL_NOINLINE static VkResult image_resolve_special(const vkpool_call *call, VkImageCreateInfo *info,
                                                      bool is_movable, VkImageUsageFlags added_usage,
                                                      vkpool_chain_storage *storage)
{
    if (vkpool_check_special_image(call, info) != VK_SUCCESS)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    if (is_movable && info->flags & IMAGE_IMMOVABLE_FLAGS)
        return VKPOOL_REJECT(call,
                             "options.flags has MOVABLE, but info.flags (0x%" PRIx32
                             ") has SUBSAMPLED, ALIAS or PROTECTED",
                             info->flags);
    return vkpool_add_chained_usage(call, &info->pNext, added_usage, storage);
}

/* Whether vkpool_apply_image_defaults may change `info`, which is not special. */
VKPOOL_INLINE bool image_needs_defaults(const VkImageCreateInfo *info)
{
    static_assert(VK_IMAGE_TYPE_1D == 0);
    /* One product tests five fields for 0. If it wraps to 0, that only costs a copy. */
    uint32_t product = (uint32_t)info->imageType * info->extent.depth * info->mipLevels * info->arrayLayers *
                       (uint32_t)info->samples;
    return info->sType != VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO || !product;
}

/* `is_special` is vkpool_is_special_image(&desc->info). A failure leaves `*out` undefined. */
VKPOOL_INLINE VkResult image_create(vkpool *pool, const vkpool_call *call, const vkpool_image_desc *desc,
                                    const char *name, const vkpool_alloc_options *options,
                                    VkImageUsageFlags added_usage, bool is_special, vkpool_image *out)
{
    VkImageTiling tiling = desc->info.tiling;
    vkpool_request request;
    if (vkpool_init_request(&request, call, desc->access, name, options) != VK_SUCCESS)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    bool is_movable = options->flags & VKPOOL_ALLOC_MOVABLE;
    /* A copy is avoided where possible: its wide loads wait for the caller's narrow stores. */
    const VkImageCreateInfo *info = &desc->info;
    VkImageCreateInfo copy;
    if (is_special || is_movable || added_usage || image_needs_defaults(info)) {
        if (vkpool_apply_image_defaults(call, info, is_special, &copy) != VK_SUCCESS)
            return VK_ERROR_VALIDATION_FAILED_EXT;
        info = &copy;
    }
    vkpool_apply_image_tiling(&request, tiling);
    if (VKPOOL_UNLIKELY(added_usage) && options->flags & VKPOOL_ALLOC_NO_BIND)
        return VKPOOL_REJECT(VKPOOL_COPY_CALL(call),
                             "options.flags (0x%" PRIx32
                             ") has NO_BIND, but data cannot be copied to an unbound image",
                             options->flags);
    if (is_movable) {
        if (image_check_movable(call, info, options->resting_layout) != VK_SUCCESS)
            return VK_ERROR_VALIDATION_FAILED_EXT;
        added_usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    }
    if (added_usage)
        copy.usage |= added_usage;
    vkpool_chain_storage chain_storage;
    if (VKPOOL_UNLIKELY(is_special) &&
        (image_resolve_special(call, &copy, is_movable, added_usage, &chain_storage) != VK_SUCCESS ||
         vkpool_apply_allocate_flags(pool, &request, vkpool_get_image_allocate_flags(info)) != VK_SUCCESS))
        return VK_ERROR_VALIDATION_FAILED_EXT;
    VkResult result = vkpool_create_image_handle(pool, call, info, &out->image);
    if (VKPOOL_UNLIKELY(result != VK_SUCCESS))
        return result;

    request.resource_type = VKPOOL_RESOURCE_IMAGE;
    request.image = out->image;
    vkpool_saved_chain *saved_chain = nullptr;
    result = vkpool_query_requirements(pool, &request, false);
    if (is_movable && result == VK_SUCCESS)
        result = VKPOOL_SAVE_CHAIN(pool, call, info, &saved_chain);
    if (VKPOOL_UNLIKELY(result != VK_SUCCESS)) {
        vkpool_destroy_handle(&pool->device, request.resource_type, vkpool_get_request_handle(&request));
        return result;
    }
    vkpool_binding binding = {.image_info = info, .saved_chain = saved_chain};
    return vkpool_allocate_and_bind(pool, &request, &binding, &out->allocation);
}

VKPOOL_NOINLINE VkResult vkpool_create_image_for_function(vkpool *pool, const vkpool_image_desc *desc,
                                                          vkpool_image *out, const char *function,
                                                          VkImageUsageFlags added_usage)
{
    const vkpool_call call = {&pool->log, function, desc->name};
    VkResult result = image_create(pool, &call, desc, desc->name, vkpool_get_options(desc->options),
                                   added_usage, vkpool_is_special_image(&desc->info), out);
    if (VKPOOL_UNLIKELY(result != VK_SUCCESS))
        *out = (vkpool_image){};
    return result;
}

VkResult vkpool_create_image(vkpool *pool, const vkpool_image_desc *desc, vkpool_image *out)
{
    VKPOOL_REQUIRE(pool, out);
    VKPOOL_REQUIRE_OR_ZERO(pool, pool, out);
    VKPOOL_REQUIRE_OR_ZERO(pool, desc, out);
    if (VKPOOL_UNLIKELY((uintptr_t)desc->name | (uintptr_t)desc->options | (uint32_t)desc->info.tiling) ||
        VKPOOL_UNLIKELY(vkpool_is_special_image(&desc->info)))
        return vkpool_create_image_for_function(pool, desc, out, __func__, 0);
    VkResult result =
        image_create(pool, VKPOOL_CALL(pool, nullptr), desc, nullptr, &vkpool_default_options, 0, false, out);
    if (VKPOOL_UNLIKELY(result != VK_SUCCESS))
        *out = (vkpool_image){};
    return result;
}

VkResult vkpool_destroy_image(vkpool *pool, const vkpool_image *image)
{
    VKPOOL_REQUIRE(pool, pool);
    VKPOOL_REQUIRE(pool, image);
    return vkpool_free_allocation(pool, &image->allocation, VKPOOL_RESOURCE_IMAGE, &image->image);
}
