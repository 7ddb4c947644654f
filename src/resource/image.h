/* Images that vkpool creates and destroys. */
#ifndef VKPOOL_RESOURCE_IMAGE_H
#define VKPOOL_RESOURCE_IMAGE_H

#include "alloc/pool.h"

/* vkpool_create_image on behalf of the public `function`, with `added_usage` in addition for a copy that
 * follows. No argument is nullptr. */
VkResult vkpool_create_image_for_function(vkpool *pool, const vkpool_image_desc *desc, vkpool_image *out,
                                          const char *function, VkImageUsageFlags added_usage);

#endif
