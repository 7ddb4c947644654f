/* Buffer usage flags, and the device address and alignments that they imply. */
#ifndef VKPOOL_DEVICE_USAGE_H
#define VKPOOL_DEVICE_USAGE_H

#include "device/device.h"

/* Buffer usage flags, 64 bits wide as in VkBufferUsageFlags2CreateInfo. */
typedef uint64_t vkpool_usage;
constexpr vkpool_usage VKPOOL_USAGE_UNKNOWN = UINT64_MAX;

constexpr VkBufferUsageFlags VKPOOL_TRANSFER_USAGE =
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;

/* VkBufferUsageFlagBits that older Vulkan headers do not declare. */
constexpr vkpool_usage VKPOOL_USAGE_DESCRIPTOR_BUFFERS =
    0x04600000U;                                             /* sampler, resource and push descriptors */
constexpr vkpool_usage VKPOOL_USAGE_MICROMAPS = 0x01800000U; /* build input and storage */
constexpr vkpool_usage VKPOOL_USAGE_MICROMAP_STORAGE = 0x01000000U;
constexpr vkpool_usage VKPOOL_USAGE_DESCRIPTOR_HEAP = 0x10000000U;
constexpr vkpool_usage VKPOOL_USAGE_TILE_MEMORY = 0x08000000U;

/* A buffer copy cannot move acceleration structures or micromaps, and tile memory may not allow transfers. */
constexpr vkpool_usage VKPOOL_IMMOVABLE_USAGES = VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR |
                                                 VKPOOL_USAGE_MICROMAP_STORAGE | VKPOOL_USAGE_TILE_MEMORY;

/* For a usage without any of these, vkpool_get_address_alignment is 1. */
constexpr vkpool_usage VKPOOL_USAGES_WITH_ADDRESS_ALIGNMENT =
    VKPOOL_USAGE_DESCRIPTOR_BUFFERS | VKPOOL_USAGE_MICROMAPS | VKPOOL_USAGE_DESCRIPTOR_HEAP |
    VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
    VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR |
    VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR;

/* VkBufferUsageFlags2CreateInfo, which older Vulkan headers do not declare. */
constexpr VkStructureType VKPOOL_STRUCTURE_TYPE_BUFFER_USAGE_FLAGS2 = (VkStructureType)1000470006;
typedef struct vkpool_buffer_usage_flags2 {
    VkStructureType sType;
    const void *pNext;
    vkpool_usage usage;
} vkpool_buffer_usage_flags2;

/* Returns the usage from a chained VkBufferUsageFlags2CreateInfo if there is one, otherwise info->usage. */
VKPOOL_INLINE vkpool_usage vkpool_get_buffer_usage(const VkBufferCreateInfo *info)
{
    const vkpool_buffer_usage_flags2 *flags2 =
        VKPOOL_UNLIKELY(info->pNext)
            ? vkpool_find_in_chain(info->pNext, VKPOOL_STRUCTURE_TYPE_BUFFER_USAGE_FLAGS2)
            : nullptr;
    return flags2 ? flags2->usage : info->usage;
}

/* Returns the device address of a bound buffer, or 0 if `usage` does not include SHADER_DEVICE_ADDRESS. */
VkDeviceAddress vkpool_get_buffer_address(const vkpool_device *device, VkBuffer buffer, vkpool_usage usage);
/* Returns the power-of-two alignment that `usage` requires of a buffer's device address, in addition to its
 * VkMemoryRequirements. */
VkDeviceSize vkpool_get_address_alignment(const vkpool_device *device, vkpool_usage usage);
/* Returns the power-of-two alignment that `usage` requires of an offset within a buffer. */
VkDeviceSize vkpool_get_slice_alignment(const vkpool_device *device, vkpool_usage usage);

#endif
