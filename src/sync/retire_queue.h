/* A retire queue: the objects that wait for values of one timeline, by ascending value and then in order of
 * insertion. Entries are embedded in those objects, so no operation allocates. Its owner serializes access.
 */
#ifndef VKPOOL_SYNC_RETIRE_QUEUE_H
#define VKPOOL_SYNC_RETIRE_QUEUE_H

#include "vkpool/vkpool.h"

typedef struct vkpool_retire_entry {
    /* Called once the entry has been removed, with the pool's lock, which it may release temporarily. It may
     * retire blocks, and may insert the entry again. */
    void (*retire)(vkpool *pool, struct vkpool_retire_entry *entry);
    uint64_t value, sequence_number;
    struct vkpool_retire_entry *left, *right;
} vkpool_retire_entry;

/* A skew heap, so each operation takes amortized logarithmic time. Zero-initialized, it is empty. */
typedef struct vkpool_retire_queue {
    vkpool_retire_entry *root;
    uint64_t insertion_count;
} vkpool_retire_queue;

void vkpool_retire_queue_push(vkpool_retire_queue *queue, vkpool_retire_entry *entry, uint64_t value);

/* Removes the first entry if its value is at most `completed`. Otherwise returns nullptr. */
vkpool_retire_entry *vkpool_retire_queue_pop(vkpool_retire_queue *queue, uint64_t completed);

#endif
