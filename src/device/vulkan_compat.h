/* Vulkan values and structures that the oldest supported headers do not declare. A library that is built with
 * those headers may still run on a device that has them. */
#ifndef VKPOOL_DEVICE_VULKAN_COMPAT_H
#define VKPOOL_DEVICE_VULKAN_COMPAT_H

#include <stddef.h>
#include <vulkan/vulkan_core.h>

constexpr VkStructureType VKPOOL_STRUCTURE_TYPE_VULKAN_1_4_FEATURES = (VkStructureType)55;
constexpr VkStructureType VKPOOL_STRUCTURE_TYPE_DESCRIPTOR_HEAP_PROPERTIES = (VkStructureType)1000135008;
constexpr VkStructureType VKPOOL_STRUCTURE_TYPE_DESCRIPTOR_BUFFER_PROPERTIES = (VkStructureType)1000316000;
constexpr VkStructureType VKPOOL_STRUCTURE_TYPE_IMAGE_CREATE_FLAGS2 = (VkStructureType)1000668001;
constexpr VkStructureType VKPOOL_STRUCTURE_TYPE_IMAGE_USAGE_FLAGS2 = (VkStructureType)1000668002;
constexpr VkStructureType VKPOOL_STRUCTURE_TYPE_IMAGE_STENCIL_USAGE2 = (VkStructureType)1000668005;

constexpr VkImageLayout VKPOOL_IMAGE_LAYOUT_ZERO_INITIALIZED = (VkImageLayout)1000620000;
constexpr VkMemoryAllocateFlags VKPOOL_MEMORY_ALLOCATE_ZERO_INITIALIZE = 0x8;
constexpr VkMemoryHeapFlags VKPOOL_MEMORY_HEAP_TILE_MEMORY = 0x8;
constexpr VkBufferCreateFlags VKPOOL_BUFFER_CREATE_DESCRIPTOR_CAPTURE_REPLAY = 0x20;
constexpr VkImageCreateFlags VKPOOL_IMAGE_CREATE_DESCRIPTOR_CAPTURE_REPLAY = 0x10000;
constexpr VkExternalMemoryHandleTypeFlags VKPOOL_HANDLE_TYPE_SCREEN_BUFFER_QNX = 0x4000;

/* VkPhysicalDeviceDescriptorHeapPropertiesEXT. The driver also writes the fields that `unused` stands for. */
typedef struct vkpool_descriptor_heap_properties {
    VkStructureType sType;
    void *pNext;
    VkDeviceSize samplerHeapAlignment, resourceHeapAlignment;
    uint64_t unused[15];
} vkpool_descriptor_heap_properties;

/* VkPhysicalDeviceDescriptorBufferPropertiesEXT, likewise. */
typedef struct vkpool_descriptor_buffer_properties {
    VkStructureType sType;
    void *pNext;
    VkBool32 unused_booleans[3];
    VkDeviceSize descriptorBufferOffsetAlignment;
    uint64_t unused[27];
} vkpool_descriptor_buffer_properties;

#ifdef VK_EXT_descriptor_heap
static_assert(sizeof(vkpool_descriptor_heap_properties) >=
              sizeof(VkPhysicalDeviceDescriptorHeapPropertiesEXT));
static_assert(offsetof(vkpool_descriptor_heap_properties, resourceHeapAlignment) ==
              offsetof(VkPhysicalDeviceDescriptorHeapPropertiesEXT, resourceHeapAlignment));
#endif
#ifdef VK_EXT_descriptor_buffer
static_assert(sizeof(vkpool_descriptor_buffer_properties) >=
              sizeof(VkPhysicalDeviceDescriptorBufferPropertiesEXT));
static_assert(offsetof(vkpool_descriptor_buffer_properties, descriptorBufferOffsetAlignment) ==
              offsetof(VkPhysicalDeviceDescriptorBufferPropertiesEXT, descriptorBufferOffsetAlignment));
#endif

#endif
