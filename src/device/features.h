/* Detects the optional features that a VkDevice was created with. */
#ifndef VKPOOL_DEVICE_FEATURES_H
#define VKPOOL_DEVICE_FEATURES_H

#include "base/compiler.h"
#include "vkpool/vkpool.h"

/* Returns the vkpool_enabled_bits for the extensions and features that `info` enables. */
VKPOOL_COLD uint32_t vkpool_get_enabled_features(const VkDeviceCreateInfo *info);

VKPOOL_COLD bool vkpool_enables_separate_depth_stencil_layouts(const VkDeviceCreateInfo *info);

/* Returns a lower bound of the Vulkan version of an application for which `info` is valid. */
VKPOOL_COLD uint32_t vkpool_get_implied_version(const VkDeviceCreateInfo *info);

#endif
