/* Disjoint images: an allocation for each plane, and one bind for all of them. Nothing here needs the lock.
 */
#include "vkpool/bind.h"

#include "alloc/bind_gate.h"
#include "device/format.h"
#include "device/usage_chain.h"
#include "resource/alloc.h"
#include "vkpool/sparse.h"

#include <string.h>

static bool planes_follow_modifier(const VkImageCreateInfo *info)
{
    return info->tiling == VK_IMAGE_TILING_DRM_FORMAT_MODIFIER_EXT;
}

/* Both sets of plane aspects are consecutive bits. */
static VkImageAspectFlagBits planes_get_aspect(const VkImageCreateInfo *info, uint32_t plane)
{
    assert(plane < VKPOOL_MAX_PLANES);
    uint32_t first =
        planes_follow_modifier(info) ? VK_IMAGE_ASPECT_MEMORY_PLANE_0_BIT_EXT : VK_IMAGE_ASPECT_PLANE_0_BIT;
    return (VkImageAspectFlagBits)(first << plane);
}

static VkResult planes_check(const vkpool *pool, const vkpool_call *call, const vkpool_alloc_desc *desc,
                             uint32_t plane_count)
{
    const VkImageCreateInfo *info = desc->image_info;
    if (!desc->image || !info)
        return VKPOOL_REJECT(call, "desc.%s is NULL", info ? "image" : "image_info");
    if (desc->buffer || desc->requirements.size)
        return VKPOOL_REJECT(call, "desc.%s is given together with desc.image",
                             desc->buffer ? "buffer" : "requirements");
    uint64_t image_flags = vkpool_get_image_flags(info);
    if ((image_flags & (VK_IMAGE_CREATE_DISJOINT_BIT | VK_IMAGE_CREATE_SPARSE_BINDING_BIT)) !=
        VK_IMAGE_CREATE_DISJOINT_BIT)
        return VKPOOL_REJECT(
            call, "desc.image_info.flags (0x%" PRIx64 ") must contain DISJOINT, and not SPARSE_BINDING",
            image_flags);
    uint32_t flags = vkpool_get_options(desc->options)->flags;
    if (flags & VKPOOL_ALLOC_MOVABLE)
        return VKPOOL_REJECT(call, "options.flags (0x%" PRIx32 ") has MOVABLE, but a plane cannot move alone",
                             flags);
    if (!pool->device.vk.BindImageMemory2 || !pool->device.vk.GetImageMemoryRequirements2)
        return VKPOOL_REJECT(call,
                             "Vulkan 1.1 is required, or VKPOOL_ENABLED_BIND2 and VKPOOL_ENABLED_DEDICATED");

    /* The plane count of a modifier, or of a format that is newer than the format table, cannot be checked.
     */
    VkImageAspectFlags aspects = vkpool_get_format_aspects(info->format);
    if (planes_follow_modifier(info) || !aspects)
        return VK_SUCCESS;
    uint32_t actual_count = 0;
    while (aspects & (uint32_t)VK_IMAGE_ASPECT_PLANE_0_BIT << actual_count)
        actual_count++;
    if (plane_count != actual_count)
        return VKPOOL_REJECT(call, "plane_count is %" PRIu32 ", but format %d has %" PRIu32 " plane aspects",
                             plane_count, (int)info->format, actual_count);
    return VK_SUCCESS;
}

static VkResult planes_allocate_one(vkpool *pool, const vkpool_call *call, const vkpool_alloc_desc *desc,
                                    uint32_t plane, vkpool_allocation *out)
{
    VkImagePlaneMemoryRequirementsInfo plane_info = {VK_STRUCTURE_TYPE_IMAGE_PLANE_MEMORY_REQUIREMENTS_INFO,
                                                     nullptr, planes_get_aspect(desc->image_info, plane)};
    VkImageMemoryRequirementsInfo2 info = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2, &plane_info,
                                           desc->image};
    VkMemoryRequirements2 requirements = {.sType = VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
    pool->device.vk.GetImageMemoryRequirements2(pool->device.handle, &info, &requirements);
    /* Without the handle, no block is dedicated to the image: VUID-VkMemoryDedicatedAllocateInfo-image-01797.
     */
    vkpool_alloc_desc plane_desc = *desc;
    plane_desc.image = VK_NULL_HANDLE;
    plane_desc.requirements = requirements.memoryRequirements;
    plane_desc.requirements.memoryTypeBits &= pool->device.bindable_type_bits;
    return vkpool_alloc_for_call(pool, call, &plane_desc, out);
}

static VkResult planes_bind(vkpool *pool, const vkpool_alloc_desc *desc, uint32_t plane_count,
                            const vkpool_allocation *planes)
{
    VkBindImagePlaneMemoryInfo plane_infos[VKPOOL_MAX_PLANES];
    VkBindImageMemoryInfo binds[VKPOOL_MAX_PLANES];
    for (uint32_t i = 0; i < plane_count; i++) {
        plane_infos[i] = (VkBindImagePlaneMemoryInfo){VK_STRUCTURE_TYPE_BIND_IMAGE_PLANE_MEMORY_INFO, nullptr,
                                                      planes_get_aspect(desc->image_info, i)};
        binds[i] = (VkBindImageMemoryInfo){VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_INFO, &plane_infos[i],
                                           desc->image, planes[i].memory, planes[i].offset};
    }
    bool has_first_slot = vkpool_lock_and_enter_bind_gate(pool);
    VkResult result = pool->device.vk.BindImageMemory2(pool->device.handle, plane_count, binds);
    vkpool_leave_bind_gate(pool, has_first_slot);
    return result;
}

VkResult vkpool_alloc_planes(vkpool *pool, const vkpool_alloc_desc *desc, uint32_t plane_count,
                             vkpool_allocation *out)
{
    VKPOOL_REQUIRE(pool, out);
    const vkpool_call *call = VKPOOL_CALL(pool, desc ? desc->name : nullptr);
    if (!plane_count || plane_count > VKPOOL_MAX_PLANES)
        return VKPOOL_REJECT(call, "plane_count (%" PRIu32 ") is not between 1 and %d", plane_count,
                             VKPOOL_MAX_PLANES);
    memset(out, 0, plane_count * sizeof *out);
    VKPOOL_REQUIRE_POOL(pool);
    VKPOOL_REQUIRE(pool, desc);
    VkResult result = planes_check(pool, call, desc, plane_count);
    for (uint32_t i = 0; i < plane_count && result == VK_SUCCESS; i++)
        result = planes_allocate_one(pool, call, desc, i, &out[i]);
    if (result == VK_SUCCESS && !(vkpool_get_options(desc->options)->flags & VKPOOL_ALLOC_NO_BIND))
        result = planes_bind(pool, desc, plane_count, out);
    if (result != VK_SUCCESS) {
        vkpool_free_many(pool, out, plane_count);
        memset(out, 0, plane_count * sizeof *out);
    } else if (desc->name) {
        vkpool_device_name_object(&pool->device, VK_OBJECT_TYPE_IMAGE, (uint64_t)desc->image, desc->name);
    }
    return result;
}
