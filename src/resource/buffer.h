/* Buffers that vkpool creates and destroys. */
#ifndef VKPOOL_RESOURCE_BUFFER_H
#define VKPOOL_RESOURCE_BUFFER_H

#include "alloc/pool.h"

/* vkpool_create_buffer on behalf of the public `function`, with `added_usage` in addition for a copy that
 * follows. No argument is nullptr. */
VkResult vkpool_create_buffer_for_function(vkpool *pool, const vkpool_buffer_desc *desc, vkpool_buffer *out,
                                           const char *function, VkBufferUsageFlags added_usage);

#endif
