/* Tracks which subresources of a movable image have been uploaded. A move transitions the whole image from
 * its resting layout, so an image that is only partly uploaded must not move. The pool's lock guards the
 * state. */
#ifndef VKPOOL_RESOURCE_IMAGE_COMPLETENESS_H
#define VKPOOL_RESOURCE_IMAGE_COMPLETENESS_H

#include "alloc/pool.h"

/* Notes that an upload to `range` of the allocation `id` was recorded. `initializes` means that the upload
 * does not depend on earlier commands of the application, which would have initialized the image. Does
 * nothing unless `id` is a live, movable image. Without the lock. */
void vkpool_note_image_upload(vkpool *pool, uint64_t id, const VkImageSubresourceRange *range,
                              bool initializes);

#endif
