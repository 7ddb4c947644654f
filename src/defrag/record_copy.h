/* Records the GPU commands of a call's moves. */
#ifndef VKPOOL_DEFRAG_RECORD_COPY_H
#define VKPOOL_DEFRAG_RECORD_COPY_H

#include "defrag/pending_move.h"

/* Records the copies of committed moves, with barriers before and after them. Allocates no memory, and runs
 * without the pool's lock. */
void vkpool_record_moves(const vkpool_move_table *table, VkCommandBuffer commands, const vkpool_move *moves,
                         uint32_t move_count);

#endif
