#include "resource/special_info.h"

#include "alloc/arena_table.h"

constexpr VkMemoryAllocateFlags SPECIAL_CAPTURE_REPLAY_FLAGS =
    VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT | VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT;

constexpr VkImageUsageFlags SPECIAL_ATTACHMENT_USAGE =
    VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT |
    VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT |
    VK_IMAGE_USAGE_FRAGMENT_SHADING_RATE_ATTACHMENT_BIT_KHR | VK_IMAGE_USAGE_FRAGMENT_DENSITY_MAP_BIT_EXT;

constexpr uint32_t SPECIAL_CUBE_FACE_COUNT = 6;

VkResult vkpool_resolve_special_image(const vkpool_call *call, VkImageCreateInfo *info)
{
    info->flags = (VkImageCreateFlags)vkpool_get_image_flags(info);
    info->usage = (VkImageUsageFlags)vkpool_get_image_usage(info);
    if (!info->extent.height) {
        if (info->usage & SPECIAL_ATTACHMENT_USAGE)
            return VKPOOL_REJECT(
                call,
                "the image's info.extent.height is 0, as for a minimized window, but its usage (0x%" PRIx32
                ") is for an attachment",
                info->usage);
        info->extent.height = 1;
    }
    if (!info->arrayLayers && info->flags & VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT)
        info->arrayLayers = SPECIAL_CUBE_FACE_COUNT;
    return VK_SUCCESS;
}

VkResult vkpool_check_special_buffer(const vkpool_call *call, const VkBufferCreateInfo *info)
{
    if (info->flags & VK_BUFFER_CREATE_SPARSE_BINDING_BIT)
        return VKPOOL_REJECT(
            call, "the buffer's flags (0x%" PRIx32 ") have SPARSE_BINDING: see vkpool/sparse.h", info->flags);
    return VK_SUCCESS;
}

VkResult vkpool_check_special_image(const vkpool_call *call, const VkImageCreateInfo *info)
{
    uint64_t flags = vkpool_get_image_flags(info);
    if (flags & (VK_IMAGE_CREATE_SPARSE_BINDING_BIT | VK_IMAGE_CREATE_DISJOINT_BIT))
        return VKPOOL_REJECT(call, "the image's flags (0x%" PRIx64 ") have %s", flags,
                             flags & VK_IMAGE_CREATE_SPARSE_BINDING_BIT
                                 ? "SPARSE_BINDING: see vkpool/sparse.h"
                                 : "DISJOINT: see vkpool/bind.h");
    /* VUID-VkMemoryAllocateFlagsInfo-flags-10761 */
    if (flags & VK_IMAGE_CREATE_PROTECTED_BIT && info->initialLayout == VKPOOL_IMAGE_LAYOUT_ZERO_INITIALIZED)
        return VKPOOL_REJECT(call,
                             "the image's initialLayout is ZERO_INITIALIZED, but its flags (0x%" PRIx64
                             ") have PROTECTED, and protected memory cannot be zeroed",
                             flags);
    /* VUID-vkGetImageMemoryRequirements-image-04004 and -08960 */
    const VkExternalMemoryImageCreateInfo *external =
        vkpool_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO);
    if (external &&
        external->handleTypes & (VK_EXTERNAL_MEMORY_HANDLE_TYPE_ANDROID_HARDWARE_BUFFER_BIT_ANDROID |
                                 VKPOOL_HANDLE_TYPE_SCREEN_BUFFER_QNX))
        return VKPOOL_REJECT(call,
                             "the image's handleTypes (0x%" PRIx32
                             ") include an Android hardware buffer or a QNX screen buffer, so its "
                             "requirements cannot be queried before it is bound: give vkpool_alloc "
                             "desc.requirements, and call vkBindImageMemory",
                             external->handleTypes);
    return VK_SUCCESS;
}

/* VUID-vkBindBufferMemory-bufferDeviceAddressCaptureReplay-09200 and VUID-vkBindBufferMemory-buffer-09201 */
VkMemoryAllocateFlags vkpool_get_buffer_allocate_flags(const VkBufferCreateInfo *info)
{
    bool is_captured = info->flags & (VK_BUFFER_CREATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT |
                                      VKPOOL_BUFFER_CREATE_DESCRIPTOR_CAPTURE_REPLAY);
    return is_captured ? SPECIAL_CAPTURE_REPLAY_FLAGS : 0;
}

VkMemoryAllocateFlags vkpool_get_image_allocate_flags(const VkImageCreateInfo *info)
{
    VkMemoryAllocateFlags flags = 0;
    if (vkpool_get_image_flags(info) & VKPOOL_IMAGE_CREATE_DESCRIPTOR_CAPTURE_REPLAY)
        flags |= SPECIAL_CAPTURE_REPLAY_FLAGS; /* VUID-vkBindImageMemory-image-08113 and -09202 */
    if (info->initialLayout == VKPOOL_IMAGE_LAYOUT_ZERO_INITIALIZED)
        flags |= VKPOOL_MEMORY_ALLOCATE_ZERO_INITIALIZE;
    return flags;
}

/* Copies the application's VkMemoryAllocateFlagsInfo::flags for a request with `options` to `*out`, and
 * returns whether there are any. An invalid arena is reported when the request is made. */
static bool special_find_application_flags(vkpool *pool, const vkpool_alloc_options *options,
                                           VkMemoryAllocateFlags *out)
{
    vkpool_lock_pool(pool);
    const void *next = options->memory_next;
    const vkpool_block_list *arena = options->arena.id ? vkpool_find_arena(pool, options->arena) : nullptr;
    if (!next && arena)
        next = arena->set.config.memory_next;
    const VkMemoryAllocateFlagsInfo *info =
        vkpool_find_in_chain(next, VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
    *out = info ? info->flags : 0;
    vkpool_unlock_pool(pool);
    return info;
}

VKPOOL_COLD VkResult vkpool_check_allocate_flags(vkpool *pool, const vkpool_call *call,
                                                 const vkpool_alloc_options *options,
                                                 VkMemoryAllocateFlags allocate_flags,
                                                 bool *needs_dedicated_block)
{
    if (options->flags & VKPOOL_ALLOC_MOVABLE)
        return VKPOOL_REJECT(call,
                             "options.flags (0x%" PRIx32
                             ") has MOVABLE, but a capture-replay or ZERO_INITIALIZED resource cannot move",
                             options->flags);
    if (allocate_flags & VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT &&
        !(pool->device.enabled & VKPOOL_ENABLED_DEVICE_ADDRESS))
        return VKPOOL_REJECT(call, "the resource has a capture-replay flag, but the pool was not told that "
                                   "bufferDeviceAddress is enabled: "
                                   "give vkpool_desc its device_info or VKPOOL_ENABLED_DEVICE_ADDRESS");
    if (vkpool_is_forbidden_call(pool, call->function))
        return VK_ERROR_VALIDATION_FAILED_EXT;
    VkMemoryAllocateFlags application_flags;
    bool has_application_flags = special_find_application_flags(pool, options, &application_flags);
    if (has_application_flags && allocate_flags & ~application_flags)
        return VKPOOL_REJECT(call,
                             "memory_next has a VkMemoryAllocateFlagsInfo whose flags (0x%" PRIx32
                             ") do not contain 0x%" PRIx32 ", which the resource requires",
                             application_flags, allocate_flags);
    /* The driver zeroes only a new block, not a range that is reused. */
    *needs_dedicated_block =
        !has_application_flags || allocate_flags & VKPOOL_MEMORY_ALLOCATE_ZERO_INITIALIZE;
    return VK_SUCCESS;
}
