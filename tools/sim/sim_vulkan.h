/* Vulkan values and structures that the oldest supported headers do not define. */
#ifndef SIM_VULKAN_H
#define SIM_VULKAN_H

#include <vulkan/vulkan_core.h>

constexpr uint32_t SIM_API_VERSION_1_4 = VK_MAKE_API_VERSION(0, 1, 4, 0);

constexpr VkStructureType SIM_STYPE_DESCRIPTOR_HEAP_PROPERTIES = (VkStructureType)1000135008;
constexpr VkStructureType SIM_STYPE_DESCRIPTOR_HEAP_FEATURES = (VkStructureType)1000135009;
constexpr VkStructureType SIM_STYPE_MAINTENANCE5_FEATURES = (VkStructureType)1000470000;
constexpr VkStructureType SIM_STYPE_BUFFER_USAGE2 = (VkStructureType)1000470006;
constexpr VkStructureType SIM_STYPE_TILE_MEMORY_FEATURES = (VkStructureType)1000547000;
constexpr VkStructureType SIM_STYPE_TILE_MEMORY_REQUIREMENTS = (VkStructureType)1000547002;
constexpr VkStructureType SIM_STYPE_MAINTENANCE9_FEATURES = (VkStructureType)1000584000;
constexpr VkStructureType SIM_STYPE_ZERO_INITIALIZE_FEATURES = (VkStructureType)1000620000;
constexpr VkStructureType SIM_STYPE_IMAGE_FLAGS2 = (VkStructureType)1000668001;
constexpr VkStructureType SIM_STYPE_IMAGE_USAGE2 = (VkStructureType)1000668002;
constexpr VkStructureType SIM_STYPE_EXTENDED_FLAGS_FEATURES = (VkStructureType)1000668004;

constexpr VkImageLayout SIM_LAYOUT_ZERO_INITIALIZED = (VkImageLayout)1000620000;
constexpr VkMemoryAllocateFlags SIM_ALLOCATE_ZERO_INITIALIZE = 0x8;
constexpr VkMemoryHeapFlags SIM_HEAP_TILE_MEMORY = 0x8;
constexpr VkFlags SIM_USAGE_TILE_MEMORY = 0x08000000; /* of buffers and of images */
constexpr VkBufferUsageFlags SIM_USAGE_DESCRIPTOR_HEAP = 0x10000000;

/* VkBufferUsageFlags2CreateInfo, VkImageUsageFlags2CreateInfoKHR and VkImageCreateFlags2CreateInfoKHR. */
typedef struct {
    VkStructureType sType;
    const void *pNext;
    uint64_t flags;
} sim_flags2_info;

/* VkTileMemoryRequirementsQCOM. */
typedef struct {
    VkStructureType sType;
    void *pNext;
    VkDeviceSize size, alignment;
} sim_tile_requirements;

/* The leading members of VkPhysicalDeviceDescriptorHeapPropertiesEXT. The device writes no others. */
typedef struct {
    VkStructureType sType;
    void *pNext;
    VkDeviceSize samplerHeapAlignment, resourceHeapAlignment;
    VkDeviceSize maxSamplerHeapSize, maxResourceHeapSize;
} sim_descriptor_heap_properties;

#endif
