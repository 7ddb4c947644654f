/* Transfers: uploads to and readbacks from buffers, slices and images. Each call stages the data and records
 * the copy into the application's command buffer, outside a render pass. vkpool never submits and never
 * waits.
 *
 * - A transfer is externally synchronized, like a command pool, and is used with one queue family.
 * - Its copies belong to the current frame, so call vkpool_begin_frame first. For a loader, or without a
 *   frame loop, give it a timeline (timeline.h), and read "value" for "frame".
 * - The library records the barriers: a copy waits for all earlier commands on its queue, and is visible to
 *   all later ones. The application handles semaphores and queue family ownership transfers.
 * - VK_INCOMPLETE means that staging memory is full, or that the resource is being moved: retry in a later
 *   frame. After an error nothing is recorded. */
#ifndef VKPOOL_TRANSFER_H
#define VKPOOL_TRANSFER_H

#include "slice.h"
#include "timeline.h"

typedef struct vkpool_transfer vkpool_transfer;

typedef struct vkpool_transfer_desc {
    /* The limit on staging memory, applied separately to uploads and to readbacks; 0 means 256 MiB. Staging
     * memory is allocated on demand and freed when idle. */
    VkDeviceSize max_staging_bytes;
    /* Gives the transfer a private timeline with reported values, for a loader that submits late or on
     * another queue: it is advanced by vkpool_transfer_begin_frame instead of vkpool_begin_frame. `timeline`
     * must then be 0. */
    VkBool32 own_clock;
    /* Optional, copied. Set it for a queue without graphics, so that image copies respect the queue's limits,
     * and so that defragmentation knows which family owns the resources. */
    const VkQueueFamilyProperties *queue_family;
    const char *name;         /* optional, copied */
    vkpool_timeline timeline; /* a copy belongs to its current value; 0 is the frame counter */
} vkpool_transfer_desc;

/* `desc` may be NULL. vkpool_destroy destroys any remaining transfers. A pointer to a destroyed transfer is
 * rejected, until 256 more have been destroyed. */
VKPOOL_API VkResult vkpool_create_transfer(vkpool *pool, const vkpool_transfer_desc *desc,
                                           vkpool_transfer **out);

/* Staging memory is freed after the frame of the last copy has completed. With own_clock the call reports
 * every batch as completed, so the GPU must have finished them. Pending readbacks are discarded, with a
 * warning if any has completed. NULL is ignored. */
VKPOOL_API void vkpool_destroy_transfer(vkpool_transfer *transfer);

/* As vkpool_begin_frame, for a transfer with own_clock. Each frame is one of the application's batches of
 * copies. */
VKPOOL_API VkResult vkpool_transfer_begin_frame(vkpool_transfer *transfer, uint64_t frame,
                                                uint64_t completed_frame);

/* Create a resource and upload its contents, adding TRANSFER_DST to its usage. A buffer or slice in mapped
 * memory is written directly. VKPOOL_ALLOC_NO_BIND is invalid usage otherwise. On VK_INCOMPLETE nothing is
 * created. `data` contains the whole buffer, and must fit in max_staging_bytes: for more, create the resource
 * and upload with `progress`. */
VKPOOL_API VkResult vkpool_create_buffer_with_data(vkpool_transfer *transfer, VkCommandBuffer commands,
                                                   const vkpool_buffer_desc *desc, const void *data,
                                                   vkpool_buffer *out);
VKPOOL_API VkResult vkpool_alloc_slice_with_data(vkpool_transfer *transfer, VkCommandBuffer commands,
                                                 const vkpool_slice_desc *desc, const void *data,
                                                 vkpool_slice *out);
/* `data` contains one or more whole mip levels, packed as for vkpool_upload_image; no level is generated.
 * Every level, with or without data, is transitioned to the default layout of vkpool_image_region.
 * If `data` is NULL and `bytes` is 0, every byte of every level, layer and aspect is cleared to 0 instead, so
 * that the image can be used, and uploaded to in parts. */
VKPOOL_API VkResult vkpool_create_image_with_data(vkpool_transfer *transfer, VkCommandBuffer commands,
                                                  const vkpool_image_desc *desc, const void *data,
                                                  size_t bytes, vkpool_image *out);

typedef enum vkpool_region_bits {
    /* The application records the barriers around the copy, so that one pair can cover many copies. An image
     * must already be in `layout`: GENERAL or, by default, TRANSFER_DST_OPTIMAL (TRANSFER_SRC_OPTIMAL for a
     * readback). */
    VKPOOL_REGION_NO_BARRIERS = 1 << 0,
    /* For uploads: no recorded or executing command uses the region, so the copy waits for none, and a mapped
     * buffer is written directly. For an image this applies to the entire mip levels and layers: they may be
     * in any layout, as in a new image, and their contents are discarded. */
    VKPOOL_REGION_UNUSED = 1 << 1
} vkpool_region_bits;

typedef struct vkpool_buffer_region {
    const vkpool_allocation *allocation; /* of a library-owned buffer or a slice */
    VkBuffer buffer;                     /* or an application-owned buffer, with buffer_info */
    const VkBufferCreateInfo *buffer_info;
    VkDeviceSize offset; /* relative to the start of the buffer or the slice */
    uint32_t flags;      /* vkpool_region_bits */
    /* If NULL, a call copies everything or nothing, and a size above max_staging_bytes is invalid usage.
     * Otherwise a call copies as much as fits: initialize `*progress` to 0, and repeat the same call each
     * frame while it returns VK_INCOMPLETE. It counts the bytes copied, and is reset to 0 on VK_SUCCESS; set
     * it to 0 to abandon a copy. */
    VkDeviceSize *progress;
} vkpool_buffer_region;

typedef struct vkpool_image_region {
    const vkpool_allocation *allocation; /* of a library-owned image */
    VkImage image;                       /* or an application-owned image, with image_info */
    const VkImageCreateInfo *image_info;
    /* The layout of the mip levels and layers before and after the copy. 0 means a movable image's
     * resting_layout, else SHADER_READ_ONLY_OPTIMAL for a sampled image, else GENERAL. An upload that
     * overwrites them completely accepts any initial layout; before an upload to part of a new image, clear
     * it with vkpool_create_image_with_data, or discard its contents with VKPOOL_REGION_UNUSED. */
    VkImageLayout layout;
    VkImageAspectFlags aspect;   /* one aspect; required only for several aspects or planes */
    uint32_t level, level_count; /* a count of 0 means 1, and VK_REMAINING_MIP_LEVELS the rest */
    uint32_t layer, layer_count; /* likewise */
    /* These four apply to a single mip level. A zero component of `extent` extends to the edge of the level.
     * row_pitch is the byte stride in `data` between rows of texel blocks, and layer_pitch between layers or
     * depth slices; 0 means tightly packed. */
    VkOffset3D offset;
    VkExtent3D extent;
    size_t row_pitch, layer_pitch;
    uint32_t flags;         /* vkpool_region_bits */
    VkDeviceSize *progress; /* as for a buffer */
} vkpool_image_region;

/* `data` is copied during the call. A region outside its resource is invalid usage. Image data is ordered by
 * mip level from the largest, each with all of its layers; if it is tightly packed, `bytes` must equal its
 * size. */
VKPOOL_API VkResult vkpool_upload_buffer(vkpool_transfer *transfer, VkCommandBuffer commands,
                                         const vkpool_buffer_region *to, const void *data, size_t bytes);
VKPOOL_API VkResult vkpool_upload_image(vkpool_transfer *transfer, VkCommandBuffer commands,
                                        const vkpool_image_region *to, const void *data, size_t bytes);

/* Identifies a readback and all earlier ones on its transfer. Id 0 is the null readback, which is
 * complete. */
typedef struct vkpool_readback {
    uint64_t id;
} vkpool_readback;

/* Record a readback. `data` is written by a later vkpool_poll_readback or readback call on this transfer, so
 * it must remain valid until the readback is complete or cancelled. After VK_INCOMPLETE, `*out` never
 * completes: repeat the call. */
VKPOOL_API VkResult vkpool_read_back_buffer(vkpool_transfer *transfer, VkCommandBuffer commands,
                                            const vkpool_buffer_region *from, void *data, size_t bytes,
                                            vkpool_readback *out);
VKPOOL_API VkResult vkpool_read_back_image(vkpool_transfer *transfer, VkCommandBuffer commands,
                                           const vkpool_image_region *from, void *data, size_t bytes,
                                           vkpool_readback *out);

/* Writes the data of every readback whose frame has completed. Returns VK_SUCCESS if `readback` is complete,
 * and VK_NOT_READY otherwise. */
VKPOOL_API VkResult vkpool_poll_readback(vkpool_transfer *transfer, vkpool_readback readback);

/* Cancels every pending readback of `transfer` that was given `data`, which is then never written and may be
 * freed. The readbacks still complete when their copies have executed. */
VKPOOL_API VkResult vkpool_cancel_readback(vkpool_transfer *transfer, const void *data);

#endif
