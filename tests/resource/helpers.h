/* Devices, constants and exported buffers for the tests of sparse, bound and external resources. */
#ifndef TESTS_RESOURCE_HELPERS_H
#define TESTS_RESOURCE_HELPERS_H

#include "support/fixture_frames.h"

constexpr uint64_t PAGE_BYTES = 65536; /* of a sparse resource; an RGBA8 tile is 128 x 128 texels */
constexpr size_t HOST_PAGE_BYTES = 4096;
constexpr VkExternalMemoryHandleTypeFlagBits OPAQUE_FD = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
constexpr VkExternalMemoryHandleTypeFlagBits DMA_BUF = VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT;
constexpr VkExternalMemoryHandleTypeFlagBits HOST_POINTER =
    VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
constexpr VkImageCreateFlags SPARSE_RESIDENT =
    VK_IMAGE_CREATE_SPARSE_BINDING_BIT | VK_IMAGE_CREATE_SPARSE_RESIDENCY_BIT;
constexpr uint32_t RESOURCE_FEATURES = SIM_SPARSE | SIM_EXTERNAL_FD | SIM_EXTERNAL_HOST;

/* Both open the fixture with frames, on the default layout. The first enables RESOURCE_FEATURES, and the
 * second no extension at all. */
void open_with_resource_features(void);
void open_on_vulkan_1_0(void);

/* A buffer that is bound to an external allocation. */
typedef struct external_buffer {
    VkBuffer buffer;
    vkpool_allocation allocation;
} external_buffer;

/* The result is mapped, and has a dedicated block that can be exported as `handle_types`. */
external_buffer create_exportable_buffer(VkDeviceSize size, VkExternalMemoryHandleTypeFlags handle_types);
void destroy_external_buffer(const external_buffer *external);

/* Rounds `storage` up to a multiple of HOST_PAGE_BYTES. */
unsigned char *align_to_host_page(unsigned char *storage);

#endif
