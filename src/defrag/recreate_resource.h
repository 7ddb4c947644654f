/* Creates the buffer or image at the destination of a move. The functions run without the pool's lock. */
#ifndef VKPOOL_DEFRAG_RECREATE_RESOURCE_H
#define VKPOOL_DEFRAG_RECREATE_RESOURCE_H

#include "defrag/pending_move.h"

/* Creates and binds the new resource, and stores its handle and address in `move`. A slice needs none.
 * Returns VK_INCOMPLETE, with nothing created, if the destination does not meet the new resource's
 * requirements. */
[[nodiscard]] VkResult vkpool_recreate_resource(vkpool *pool, const vkpool_call *call,
                                                const vkpool_pending_move *pending, vkpool_move *move);

/* Undoes a successful vkpool_recreate_resource before the move is committed. */
void vkpool_destroy_recreated_resource(vkpool *pool, const vkpool_pending_move *pending,
                                       const vkpool_move *move);

#endif
