/* Reads and validates a snapshot. An error exits the program with the path, the field and the cause. */
#ifndef TOOL_SNAPSHOT_FILE_H
#define TOOL_SNAPSHOT_FILE_H

#include "command.h"

#include "vkpool/stats.h"

typedef struct snapshot {
    const char *path;
    json_t *root;
    sim_layout layout; /* its name, heaps and types */
    uint64_t frame;
    vkpool_stats total, heaps[VK_MAX_MEMORY_HEAPS], types[VK_MAX_MEMORY_TYPES];
    char error_message[MESSAGE_BYTES]; /* a description of its shortage, or "" */
} snapshot;

/* The caller must release `out->root`. */
void snapshot_load(const char *path, snapshot *out);

/* Like vkpool_walk, but both callbacks are required. Ids, and handles other than `buffer`, are 0. */
void snapshot_walk(const snapshot *input, const vkpool_visitor *visitor);

size_t snapshot_get_arena_count(const snapshot *input);
/* Writes the arena's statistics to `*out`, and returns its name. */
const char *snapshot_get_arena(const snapshot *input, size_t index, vkpool_stats *out);

#endif
