/* External memory, shared with another process or API by file descriptor or by host pointer. Each resource
 * bound to it must specify the handle type in a VkExternalMemoryBufferCreateInfo or
 * VkExternalMemoryImageCreateInfo. */
#ifndef VKPOOL_EXTERNAL_H
#define VKPOOL_EXTERNAL_H

#include "options.h"

/* A file descriptor and the parameters for importing it. Send `fd` as a descriptor, and the rest as data. */
typedef struct vkpool_fd_memory {
    int fd;                                         /* -1 is none; the holder closes any other value */
    VkExternalMemoryHandleTypeFlagBits handle_type; /* OPAQUE_FD or DMA_BUF; 0 means OPAQUE_FD */
    VkDeviceSize block_bytes; /* the size of the memory object; 0 means up to the resource's end */
    VkDeviceSize offset;      /* the resource's offset in the memory object */
    uint32_t memory_type;     /* read only for OPAQUE_FD */
    VkBool32 dedicated;       /* it was allocated with VkMemoryDedicatedAllocateInfo */
} vkpool_fd_memory;

/* Creates a file descriptor for an allocation whose options, or whose arena, had a VkExportMemoryAllocateInfo
 * in `memory_next`. The descriptor exposes the whole block, including other allocations in an arena, and
 * keeps that memory alive. A `handle_type` of 0 means OPAQUE_FD. After a failure out->fd is -1. Requires
 * VKPOOL_ENABLED_EXTERNAL_FD. */
VKPOOL_API VkResult vkpool_export_fd(vkpool *pool, const vkpool_allocation *allocation,
                                     VkExternalMemoryHandleTypeFlagBits handle_type, vkpool_fd_memory *out);

/* Both import functions return one allocation that covers the whole memory object, to be freed with
 * vkpool_free, and preserve its contents. `desc` is as for vkpool_alloc, but may omit both the resource and
 * the requirements. */

/* Binds the resource at memory->offset, which is also the offset of its bytes in out->mapped. Sets memory->fd
 * to -1 when ownership passes to the driver: always on success, and on some failures. After any result, close
 * memory->fd unless it is -1. Requires VKPOOL_ENABLED_EXTERNAL_FD. */
VKPOOL_API VkResult vkpool_import_fd(vkpool *pool, const vkpool_alloc_desc *desc, vkpool_fd_memory *memory,
                                     vkpool_allocation *out);

/* Imports host memory with handle type HOST_ALLOCATION, and binds the resource at offset 0. `pointer` and
 * `bytes` must be multiples of minImportedHostPointerAlignment. The memory remains application-owned, and
 * must outlive the allocation. Requires VKPOOL_ENABLED_EXTERNAL_HOST. */
VKPOOL_API VkResult vkpool_import_host(vkpool *pool, const vkpool_alloc_desc *desc, void *pointer,
                                       size_t bytes, vkpool_allocation *out);

#endif
