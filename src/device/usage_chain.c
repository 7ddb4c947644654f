#include "device/usage_chain.h"

#include <string.h>

/* The layouts of the structures that older Vulkan headers do not declare. Those with 64-bit flags have the
 * layout of vkpool_buffer_usage_flags2. */
typedef struct chain_link_with_integer {
    VkBaseInStructure header;
    uint32_t value;
} chain_link_with_integer;

typedef struct chain_link_with_pointer {
    VkBaseInStructure header;
    const void *pointer;
} chain_link_with_pointer;

typedef struct chain_link_with_array {
    VkBaseInStructure header;
    uint32_t count;
    const void *elements;
} chain_link_with_array;

typedef struct chain_compression_control {
    VkBaseInStructure header;
    uint32_t flags, count;
    const void *elements;
} chain_compression_control;

/* Returns the size of a structure that extends VkBufferCreateInfo or VkImageCreateInfo, or 0 if it is
 * unknown. */
static size_t chain_get_structure_bytes(VkStructureType type)
{
    static const struct {
        uint32_t type, bytes;
    } structures[] = {
        {VKPOOL_STRUCTURE_TYPE_BUFFER_USAGE_FLAGS2, sizeof(vkpool_buffer_usage_flags2)},
        {VKPOOL_STRUCTURE_TYPE_IMAGE_CREATE_FLAGS2, sizeof(vkpool_buffer_usage_flags2)},
        {VKPOOL_STRUCTURE_TYPE_IMAGE_USAGE_FLAGS2, sizeof(vkpool_buffer_usage_flags2)},
        {VKPOOL_STRUCTURE_TYPE_IMAGE_STENCIL_USAGE2, sizeof(vkpool_buffer_usage_flags2)},
        {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, sizeof(VkExternalMemoryBufferCreateInfo)},
        {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO, sizeof(VkExternalMemoryImageCreateInfo)},
        {VK_STRUCTURE_TYPE_BUFFER_OPAQUE_CAPTURE_ADDRESS_CREATE_INFO,
         sizeof(VkBufferOpaqueCaptureAddressCreateInfo)},
        {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_CREATE_INFO_EXT, sizeof(VkBufferDeviceAddressCreateInfoEXT)},
        {VK_STRUCTURE_TYPE_DEDICATED_ALLOCATION_BUFFER_CREATE_INFO_NV,
         sizeof(VkDedicatedAllocationBufferCreateInfoNV)},
        {VK_STRUCTURE_TYPE_DEDICATED_ALLOCATION_IMAGE_CREATE_INFO_NV,
         sizeof(VkDedicatedAllocationImageCreateInfoNV)},
        {VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO, sizeof(VkImageFormatListCreateInfo)},
        {VK_STRUCTURE_TYPE_IMAGE_STENCIL_USAGE_CREATE_INFO, sizeof(VkImageStencilUsageCreateInfo)},
        {VK_STRUCTURE_TYPE_IMAGE_DRM_FORMAT_MODIFIER_LIST_CREATE_INFO_EXT,
         sizeof(VkImageDrmFormatModifierListCreateInfoEXT)},
        {VK_STRUCTURE_TYPE_IMAGE_DRM_FORMAT_MODIFIER_EXPLICIT_CREATE_INFO_EXT,
         sizeof(VkImageDrmFormatModifierExplicitCreateInfoEXT)},
        {1000023013, sizeof(chain_link_with_array)},     /* VkVideoProfileListInfoKHR */
        {1000135007, sizeof(chain_link_with_pointer)},   /* VkOpaqueCaptureDataCreateInfoEXT */
        {1000316010, sizeof(chain_link_with_pointer)},   /* VkOpaqueCaptureDescriptorDataCreateInfoEXT */
        {1000338001, sizeof(chain_compression_control)}, /* VkImageCompressionControlEXT */
        {1000575002, sizeof(chain_link_with_integer)},   /* VkImageAlignmentControlCreateInfoMESA */
    };
    for (size_t i = 0; i < VKPOOL_COUNT_OF(structures); i++)
        if (structures[i].type == (uint32_t)type)
            return structures[i].bytes;
    return 0;
}

static uint64_t chain_get_flags2(const void *next, VkStructureType type, uint64_t default_value)
{
    const void *link = vkpool_find_in_chain(next, type);
    if (!link)
        return default_value;
    vkpool_buffer_usage_flags2 flags2;
    memcpy(&flags2, link, sizeof flags2);
    return flags2.usage;
}

uint64_t vkpool_get_image_usage(const VkImageCreateInfo *info)
{
    return chain_get_flags2(info->pNext, VKPOOL_STRUCTURE_TYPE_IMAGE_USAGE_FLAGS2, info->usage);
}

uint64_t vkpool_get_image_flags(const VkImageCreateInfo *info)
{
    return chain_get_flags2(info->pNext, VKPOOL_STRUCTURE_TYPE_IMAGE_CREATE_FLAGS2, info->flags);
}

/* A copy of a chained structure, or of its header alone if it holds no usage. */
typedef union chain_usage_link {
    VkBaseInStructure header;
    vkpool_buffer_usage_flags2 flags2;
    VkImageStencilUsageCreateInfo stencil;
} chain_usage_link;

/* Copies `link` to `*out` and adds `added_usage` there. Returns the size of the structure if that changed it,
 * and otherwise 0. */
static size_t chain_add_usage(const void *link, VkFlags added_usage, chain_usage_link *out)
{
    memcpy(&out->header, link, sizeof out->header);
    VkStructureType type = out->header.sType;
    if (type == VK_STRUCTURE_TYPE_IMAGE_STENCIL_USAGE_CREATE_INFO) {
        memcpy(&out->stencil, link, sizeof out->stencil);
        bool changes = added_usage & ~out->stencil.stencilUsage;
        out->stencil.stencilUsage |= added_usage;
        return changes ? sizeof out->stencil : 0;
    }
    if (type != VKPOOL_STRUCTURE_TYPE_BUFFER_USAGE_FLAGS2 &&
        type != VKPOOL_STRUCTURE_TYPE_IMAGE_USAGE_FLAGS2 &&
        type != VKPOOL_STRUCTURE_TYPE_IMAGE_STENCIL_USAGE2)
        return 0;
    memcpy(&out->flags2, link, sizeof out->flags2);
    bool changes = added_usage & ~out->flags2.usage;
    out->flags2.usage |= added_usage;
    return changes ? sizeof out->flags2 : 0;
}

VKPOOL_COLD VkResult vkpool_add_chained_usage(const vkpool_call *call, const void **next, VkFlags added_usage,
                                              vkpool_chain_storage *storage)
{
    chain_usage_link current;
    const void *unchanged_tail = *next;
    for (const void *link = *next; link; link = current.header.pNext)
        if (chain_add_usage(link, added_usage, &current))
            unchanged_tail = current.header.pNext;

    size_t offset = 0;
    void *previous_next = (void *)next; /* the pointer to the structure that is being replaced */
    for (const void *link = *next; link != unchanged_tail; link = current.header.pNext) {
        bool changes = chain_add_usage(link, added_usage, &current);
        size_t bytes = chain_get_structure_bytes(current.header.sType);
        if (!bytes || bytes > sizeof storage->words - offset)
            return VKPOOL_REJECT(call,
                                 "the usage 0x%" PRIx32
                                 " must be added to a structure in info.pNext, but that follows sType %d, "
                                 "which cannot be copied; include the usage, or put that structure first",
                                 added_usage, (int)current.header.sType);
        char *copy = memcpy((char *)storage->words + offset, changes ? &current : link, bytes);
        memcpy(previous_next, (const void *)&copy, sizeof copy);
        previous_next = copy + offsetof(VkBaseInStructure, pNext);
        offset += (size_t)vkpool_round_up(bytes, sizeof storage->words[0]);
    }
    return VK_SUCCESS;
}
