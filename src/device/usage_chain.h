/* The usage and create flags that a pNext chain holds in place of those of a create info. */
#ifndef VKPOOL_DEVICE_USAGE_CHAIN_H
#define VKPOOL_DEVICE_USAGE_CHAIN_H

#include "device/usage.h"

/* These return the value from a VK_KHR_extended_flags structure if the chain has one, otherwise that of
 * `info`. */
uint64_t vkpool_get_image_usage(const VkImageCreateInfo *info);
uint64_t vkpool_get_image_flags(const VkImageCreateInfo *info);

/* Holds copies of chained structures. It is large enough for one of each type that can be copied. */
typedef struct vkpool_chain_storage {
    uint64_t words[96];
} vkpool_chain_storage;

/* Adds `added_usage` to every structure in the chain at `*next` that holds a usage. The application's chain
 * is constant, so those that change, and all that precede them, are replaced by copies in `storage`. Rejects
 * a chain in which one of those has an unknown type. */
VkResult vkpool_add_chained_usage(const vkpool_call *call, const void **next, VkFlags added_usage,
                                  vkpool_chain_storage *storage);

#endif
