/* Builds descriptions, and creates resources on the fixture. Each function asserts that its calls succeed. */
#ifndef TESTS_SUPPORT_RESOURCE_HELPERS_H
#define TESTS_SUPPORT_RESOURCE_HELPERS_H

#include "support/fixture.h"

#include <vkpool/slice.h>
#include <vkpool/transfer.h>

constexpr VkBufferUsageFlags BUFFER_COPY_USAGE =
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
constexpr VkImageUsageFlags IMAGE_COPY_USAGE =
    VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;

/* ---- Descriptions ---- */

/* A requirements-only request of linear kind, aligned to 256, that allows every memory type. */
vkpool_alloc_desc make_alloc_desc(VkDeviceSize size, vkpool_access access);
/* A vertex buffer, and a square sampled RGBA8 image. Every optional field is zero. */
vkpool_buffer_desc make_buffer_desc(VkDeviceSize size, vkpool_access access);
vkpool_image_desc make_image_desc(uint32_t side);

/* Complete Vulkan create infos: a transfer destination buffer, a sampled RGBA8 image with optimal tiling, and
 * a disjoint image of 256 x 128 texels. */
VkBufferCreateInfo make_buffer_info(VkDeviceSize size);
VkImageCreateInfo make_image_info(uint32_t width, uint32_t height, VkImageCreateFlags flags);
VkImageCreateInfo make_planar_image_info(VkFormat format);

/* ---- Objects of the pool, on either kind of device. The test frees them. ---- */

vkpool_allocation allocate_memory_from(vkpool_alloc_desc desc);
/* A requirements-only allocation that allows every memory type. */
vkpool_allocation allocate_memory(VkDeviceSize size, VkDeviceSize alignment, vkpool_kind kind);
vkpool_buffer create_buffer(VkDeviceSize size, VkBufferUsageFlags usage, vkpool_access access);
/* A buffer with BUFFER_COPY_USAGE. */
vkpool_buffer create_copy_buffer(VkDeviceSize size, vkpool_access access);
vkpool_image create_image(VkImageCreateInfo info);
vkpool_slice allocate_slice(vkpool_slice_desc desc);
vkpool_transfer *create_transfer(vkpool_transfer_desc desc);

/* ---- Application-owned resources on the simulated device ---- */

/* The results are unbound. They use the pool's host allocator, so the two destroy functions also accept the
 * results of vkpool_create_buffer_at and vkpool_create_image_at. */
VkBuffer create_raw_buffer(VkDeviceSize size, VkBufferCreateFlags flags,
                           VkExternalMemoryHandleTypeFlags handle_types);
VkImage create_raw_image(const VkImageCreateInfo *info);
void destroy_raw_buffer(VkBuffer buffer);
void destroy_raw_image(VkImage image);

/* What the simulated device has recorded about a live object. */
sim_resource_info get_buffer_state(VkBuffer buffer);
sim_resource_info get_image_state(VkImage image);
sim_memory_info get_memory_state(VkDeviceMemory memory);
uint32_t get_heap_index(const vkpool_allocation *allocation);

#endif
