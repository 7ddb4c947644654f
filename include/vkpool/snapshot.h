/* Serializes the state of a pool as JSON, from which `vkpool show` produces a summary or an HTML report. */
#ifndef VKPOOL_SNAPSHOT_H
#define VKPOOL_SNAPSHOT_H

#include "vkpool.h"

#define VKPOOL_SNAPSHOT_VERSION 1

/* Receives the next `bytes` bytes of text, which are not null-terminated. Return VK_FALSE to stop writing. */
typedef VkBool32 (*vkpool_write_fn)(void *user, const char *text, size_t bytes);

/* Writes a consistent snapshot: totals, heaps, memory types, arenas, the most recent shortage, and every
 * block, allocation and hole. Invalid UTF-8 in a name is replaced by U+FFFD.
 *
 * The text is first built in host memory, about 30 bytes plus the name for each allocation or hole, so
 * `write` runs with no lock held and may call vkpool. If that host allocation fails, nothing is written.
 * Returns VK_INCOMPLETE if `write` returned VK_FALSE. */
VKPOOL_API VkResult vkpool_write_snapshot(vkpool *pool, vkpool_write_fn write, void *user);

#endif
