/* Defragmentation: compacts allocations, so that blocks can be freed and large requests fit. Only allocations
 * with VKPOOL_ALLOC_MOVABLE (options.h) are moved, and a move preserves the id.
 *
 * A move belongs to the current frame, so vkpool_begin_frame must have been called. The source range is freed
 * when that frame completes. An allocation is not moved until the frame in which it was allocated has
 * completed. It may be freed at any time: during a move, both ranges are freed when the frame completes.
 * With desc.timeline (timeline.h), a move belongs to that timeline's current value instead, and needs no
 * frames.
 *
 * A move is never ordered wrongly with an upload or a readback of the same allocation: one of them waits, or
 * the upload writes both locations. */
#ifndef VKPOOL_DEFRAG_H
#define VKPOOL_DEFRAG_H

#include "options.h"
#include "timeline.h"

typedef struct vkpool_move {
    vkpool_allocation from, to; /* both hold the allocation's id */
    void *user_data;            /* the allocation's user data, to find the references to update */

    /* Set by vkpool_defragment: the new handle, and the old handle, which the pool destroys. */
    VkBuffer buffer, old_buffer; /* for a buffer or a slice; a slice starts at `to.offset` in it */
    VkImage image, old_image;
    VkDeviceAddress address; /* the new address, for SHADER_DEVICE_ADDRESS usage */

    /* The id of the move. It is the only field read from a move that is passed in. */
    uint64_t ticket;
} vkpool_move;

typedef struct vkpool_defrag_desc {
    vkpool_move *moves; /* receives the moves */
    uint32_t max_moves; /* the length of `moves`; it must not be 0 */
    /* The maximum number of bytes to move in this call, so a larger allocation is never moved. 0 means 64
     * MiB, or a single larger allocation. */
    VkDeviceSize max_bytes;
    /* For vkpool_defragment: the command buffer's queue family. Only resources that it owns are moved. */
    uint32_t queue_family;
    /* Optional: the only goal is then contiguous space for this request, in its preferred memory type. As in
     * vkpool_find_memory_type, `buffer_info` or `image_info` may be set without a handle. */
    const vkpool_alloc_desc *room_for;
    /* Optional filter: return VK_FALSE to pin an allocation temporarily, such as an image that the
     * application's commands are still writing. It receives the allocation's user data, runs under the pool's
     * lock, and its calls on this pool are rejected. */
    VkBool32 (*may_move)(void *user, void *user_data);
    void *user;
    vkpool_arena arena; /* optional: restricts the call to this arena; 0 is the pool and all of its arenas */
    vkpool_timeline timeline; /* the moves belong to its current value; 0 is the frame counter */
} vkpool_defrag_desc;

typedef struct vkpool_defrag_result {
    uint32_t move_count;
    VkDeviceSize moved_bytes;
    /* True if little memory is left to reclaim and no earlier move is pending. When it first becomes true
     * after moves, or after a gap between calls, the pool's empty blocks are freed too.
     * With `room_for`: true if the request now fits, or if no moves can make it fit. */
    VkBool32 done;
} vkpool_defrag_result;

/* Defragments library-owned buffers, images and slices; call it once per frame. It selects moves, creates and
 * binds the new resources, and records copies and barriers into `commands`, outside a render pass. Commands
 * submitted after these must use the new resources, so update handles, views, descriptors and addresses from
 * the moves, and destroy old views after this frame has completed. A movable image must be in its
 * resting_layout when the commands execute, and remains in it. After a failure nothing is recorded or moved.
 * A plan for many allocations is spread over several calls, which move nothing and leave `done` false.
 * While another thread is planning, the call moves nothing. */
VKPOOL_API VkResult vkpool_defragment(vkpool *pool, VkCommandBuffer commands, const vkpool_defrag_desc *desc,
                                      vkpool_defrag_result *out);

/* A movable image of which a transfer has initialized only some mip levels, layers or aspects is not moved
 * until the rest are uploaded too. Call this if the application's own commands have brought the rest into
 * resting_layout. */
VKPOOL_API VkResult vkpool_declare_image_complete(vkpool *pool, const vkpool_allocation *allocation);

/* Undoes moves from vkpool_defragment whose command buffer will not be submitted, as after
 * VK_ERROR_OUT_OF_DATE_KHR. Call it before the timeline advances. Each allocation gets its old location and
 * handle back, and each element is reversed in place, so the code that applied the moves can apply it again:
 * `to`, `buffer`, `image` and `address` are valid, and the old handles are destroyed when the value
 * completes. For an allocation that was freed meanwhile, the ids and `user_data` become 0. It allocates no
 * memory. */
VKPOOL_API VkResult vkpool_roll_back_moves(vkpool *pool, vkpool_move *moves, uint32_t move_count);

/* Sets options.queue_family of a movable resource, after the application has recorded its ownership transfer.
 * A resource with exclusive sharing that a transfer of another queue family has copied to or from is not
 * moved until this call, or until a transfer of its own family uses it. */
VKPOOL_API VkResult vkpool_set_queue_family(vkpool *pool, const vkpool_allocation *allocation,
                                            uint32_t queue_family);

/* Selects moves in the same way for allocations from vkpool_alloc, whose resources the application owns. It
 * only reserves each `to`: bind a new resource there, record a copy and commit the move, or cancel it. */
VKPOOL_API VkResult vkpool_plan_moves(vkpool *pool, const vkpool_defrag_desc *desc,
                                      vkpool_defrag_result *out);

/* Makes `to` the allocation's location. The copy must belong to the current frame or an earlier one. Returns
 * VK_INCOMPLETE, and cancels the move, if the allocation was freed after it was planned. Neither committing
 * nor cancelling allocates memory. */
VKPOOL_API VkResult vkpool_commit_move(vkpool *pool, const vkpool_move *move);

/* Keeps the allocation at `from`, and frees `to` when the current frame completes. */
VKPOOL_API VkResult vkpool_cancel_move(vkpool *pool, const vkpool_move *move);

#endif
