/* Finds the takeovers of a plan: the pairs of resources where one is the next to use the other's memory. */
#ifndef VKPOOL_ALIAS_TAKEOVER_H
#define VKPOOL_ALIAS_TAKEOVER_H

#include "base/host.h"
#include "vkpool/alias.h"

/* Resource i occupies lifetimes[i].size bytes from offsets[i]. Returns an array to free with
 * vkpool_host_free, or nullptr if host memory is exhausted. */
[[nodiscard]] vkpool_takeover *vkpool_find_takeovers(const vkpool_host_allocator *host,
                                                     const vkpool_lifetime *lifetimes,
                                                     const uint64_t *offsets, uint32_t resource_count,
                                                     uint32_t *takeover_count);

#endif
