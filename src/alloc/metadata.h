/* What is stored about an allocation besides its node: bits in the node's tag, and two optional records that
 * are found from the node's index by arithmetic. Records never move. */
#ifndef VKPOOL_ALLOC_METADATA_H
#define VKPOOL_ALLOC_METADATA_H

#include "alloc/request.h"

/* The pool's bits in a node's tag. The tag's number is the size of the leading guard if the node has
 * metadata, and otherwise the amount by which its size was rounded up. */
enum {
    VKPOOL_TAG_RESOURCE_TYPE_UNIT = VKPOOL_TAG_FIRST_USER, /* two bits hold a vkpool_resource_type */
    VKPOOL_TAG_RESOURCE_TYPE = 3 * VKPOOL_TAG_RESOURCE_TYPE_UNIT,
    VKPOOL_TAG_NEEDS_SLOW_FREE = VKPOOL_TAG_FIRST_USER << 2,
    VKPOOL_TAG_HAS_METADATA = VKPOOL_TAG_FIRST_USER << 3,
    VKPOOL_TAG_MOVABLE = VKPOOL_TAG_FIRST_USER << 4, /* it has a vkpool_movable_state */
    VKPOOL_TAG_SPILLED = VKPOOL_TAG_FIRST_USER << 5
};

static_assert(VKPOOL_KIND_LINEAR == (int)VKPOOL_TAG_LINEAR && VKPOOL_KIND_OPTIMAL == (int)VKPOOL_TAG_OPTIMAL,
              "a vkpool_kind is its own tag");

typedef union vkpool_resource_handle {
    VkBuffer buffer;
    VkImage image;
} vkpool_resource_handle;

/* A VkImageCreateInfo without its chain, sharing mode and initial layout. */
typedef struct vkpool_packed_image_info {
    VkImageCreateFlags flags;
    VkImageUsageFlags usage;
    VkFormat format;
    VkExtent3D extent;
    uint32_t layer_count;
    uint8_t level_count, type, samples;
    uint8_t tiling; /* the low byte, which tells OPTIMAL, LINEAR and DRM_FORMAT_MODIFIER_EXT apart */
} vkpool_packed_image_info;

/* Present for a buffer or image that vkpool created, and for an allocation with a name, user data or guards.
 */
typedef struct vkpool_metadata {
    vkpool_resource_handle handle; /* this and the union are valid for VKPOOL_RESOURCE_BUFFER and _IMAGE */
    VkDeviceSize size;             /* as requested */
    char *name;                    /* if set, so is VKPOOL_TAG_NEEDS_SLOW_FREE */
    void *user_data;
    union {
        struct {
            VkDeviceSize size;
            uint64_t usage;
        } buffer;
        vkpool_packed_image_info image;
    };
} vkpool_metadata;

static_assert(sizeof(vkpool_metadata) <= VKPOOL_CACHE_LINE);

/* Bits of vkpool_movable_state::flags, above the vkpool_alloc_bits. An image has neither until its first
 * upload. */
enum {
    VKPOOL_MOVABLE_INCOMPLETE = 1 << 14, /* only some of its subresources are uploaded, so it does not move */
    VKPOOL_MOVABLE_COMPLETE = 1 << 15
};

/* What it takes to place a movable allocation again. */
typedef struct vkpool_movable_state {
    VkDeviceSize alignment;
    /* The frame in which it was bound, and UINT64_MAX until then. It moves only after that has completed. */
    _Atomic uint64_t ready_frame;
    /* If either of these is set, so is VKPOOL_TAG_NEEDS_SLOW_FREE. */
    struct vkpool_move_status *move;        /* the first member of a vkpool_pending_move */
    struct vkpool_saved_chain *saved_chain; /* one host allocation, freed with this state */
    uint32_t type_bits;
    VkMemoryPropertyFlags required_flags, preferred_flags; /* these five are from its options */
    uint32_t memory_type_bits;
    VkImageLayout resting_layout;
    uint32_t queue_family;
    uint32_t creation_epoch; /* of the timelines: it moves only in a value that has begun since */
    uint16_t flags;          /* from its options; MOVABLE is cleared if it turns out that it cannot move */
    bool is_release_due;     /* it has been freed, and waits only for its move */
} vkpool_movable_state;

static_assert(sizeof(vkpool_movable_state) <= VKPOOL_CACHE_LINE);

VKPOOL_INLINE vkpool_resource_type vkpool_get_resource_type(const vkpool_node *node)
{
    return (vkpool_resource_type)((node->tag & VKPOOL_TAG_RESOURCE_TYPE) / VKPOOL_TAG_RESOURCE_TYPE_UNIT);
}

/* Whether an allocation of this type has a buffer or an image that is destroyed with it. */
VKPOOL_INLINE bool vkpool_type_owns_handle(vkpool_resource_type type)
{
    return type == VKPOOL_RESOURCE_BUFFER || type == VKPOOL_RESOURCE_IMAGE;
}

/* `image` for VKPOOL_RESOURCE_IMAGE, else `buffer`. */
VKPOOL_INLINE vkpool_resource_handle vkpool_make_handle(vkpool_resource_type type, VkBuffer buffer,
                                                        VkImage image)
{
    if (type == VKPOOL_RESOURCE_IMAGE)
        return (vkpool_resource_handle){.image = image};
    return (vkpool_resource_handle){.buffer = buffer};
}

/* `node` has metadata. */
VKPOOL_INLINE vkpool_metadata *vkpool_get_metadata(const vkpool *pool, const vkpool_node *node)
{
    assert(vkpool_node_has_range(node) && node->tag & VKPOOL_TAG_HAS_METADATA);
    return vkpool_sparse_array_get(&pool->allocator.metadata, vkpool_get_node_index(node),
                                   sizeof(vkpool_metadata));
}

/* These two return nullptr if `node`, which has a range, has no such record. */
VKPOOL_INLINE vkpool_metadata *vkpool_find_metadata(const vkpool *pool, const vkpool_node *node)
{
    return node->tag & VKPOOL_TAG_HAS_METADATA ? vkpool_get_metadata(pool, node) : nullptr;
}

VKPOOL_INLINE vkpool_movable_state *vkpool_find_movable_state(const vkpool *pool, const vkpool_node *node)
{
    assert(vkpool_node_has_range(node));
    if (!(node->tag & VKPOOL_TAG_MOVABLE))
        return nullptr;
    return vkpool_sparse_array_get(&pool->allocator.movable_states, vkpool_get_node_index(node),
                                   sizeof(vkpool_movable_state));
}

vkpool_metadata *vkpool_add_metadata(vkpool *pool, vkpool_node *node);

/* Adds empty metadata if `node` has none. Returns nullptr if host memory is exhausted. */
VKPOOL_INLINE vkpool_metadata *vkpool_ensure_metadata(vkpool *pool, vkpool_node *node)
{
    return node->tag & VKPOOL_TAG_HAS_METADATA ? vkpool_get_metadata(pool, node)
                                               : vkpool_add_metadata(pool, node);
}

/* Makes `node`, which has metadata, the owner of a buffer or an image. */
static inline void vkpool_set_resource_handle(const vkpool *pool, vkpool_node *node,
                                              vkpool_resource_type type, vkpool_resource_handle handle)
{
    assert(vkpool_type_owns_handle(type));
    vkpool_get_metadata(pool, node)->handle = handle;
    node->tag =
        (node->tag & ~(uint32_t)VKPOOL_TAG_RESOURCE_TYPE) | (uint32_t)type * VKPOOL_TAG_RESOURCE_TYPE_UNIT;
}

/* Frees the host memory that the records of `node` point to. */
void vkpool_free_metadata_contents(vkpool *pool, const vkpool_node *node);

void vkpool_free_uploaded_subresources(vkpool *pool, const vkpool_node *node);

void vkpool_set_spilled(vkpool *pool, vkpool_node *node, bool spilled);

static inline const char *vkpool_get_name(const vkpool *pool, const vkpool_node *node)
{
    const vkpool_metadata *metadata = vkpool_find_metadata(pool, node);
    return metadata ? metadata->name : nullptr;
}

static inline void *vkpool_get_user_data(const vkpool *pool, const vkpool_node *node)
{
    const vkpool_metadata *metadata = vkpool_find_metadata(pool, node);
    return metadata ? metadata->user_data : nullptr;
}

VKPOOL_INLINE uint32_t vkpool_get_guard_bytes(const vkpool_node *node)
{
    return node->tag & VKPOOL_TAG_HAS_METADATA ? vkpool_get_tag_number(node) : 0;
}

VKPOOL_INLINE VkDeviceSize vkpool_get_requested_size(const vkpool *pool, const vkpool_node *node)
{
    if (node->tag & VKPOOL_TAG_HAS_METADATA)
        return vkpool_get_metadata(pool, node)->size;
    return vkpool_get_range_size(node) - vkpool_get_tag_number(node);
}

/* The id is 0 unless `node` is live. */
VKPOOL_INLINE void vkpool_get_allocation(const vkpool *pool, const vkpool_node *node, vkpool_allocation *out)
{
    const vkpool_block *block = vkpool_get_block(pool, node);
    out->memory = block->memory;
    out->offset = node->offset + vkpool_get_guard_bytes(node);
    out->size = vkpool_get_requested_size(pool, node);
    out->mapped = block->mapped && !(node->tag & VKPOOL_TAG_MOVABLE) ? block->mapped + out->offset : nullptr;
    out->id = vkpool_node_is_live(node) ? vkpool_get_node_id(&pool->nodes, node) : 0;
    out->memory_type = block->set->config.type;
    out->flags = vkpool_get_list(block)->allocation_flags |
                 (block->dedicated ? VKPOOL_ALLOCATION_DEDICATED : 0) |
                 (node->tag & VKPOOL_TAG_SPILLED ? VKPOOL_ALLOCATION_SPILLED : 0);
}

/* The vkpool_call of `function`, about the allocation of `node`. Its name is valid while the lock is held. */
#define VKPOOL_NODE_CALL(pool, function, node) \
    (&(vkpool_call){&(pool)->log, function, vkpool_get_name(pool, node)})

VKPOOL_COLD void vkpool_log_invalid_id(const vkpool *pool, const char *function, uint64_t id);

/* Returns the live node of `allocation`. For an invalid id it logs that and returns nullptr. */
VKPOOL_INLINE vkpool_node *vkpool_require_allocation(vkpool *pool, const vkpool_allocation *allocation,
                                                     const char *function)
{
    VKPOOL_ASSERT_LOCKED(pool);
    vkpool_node *node = vkpool_find_node(&pool->nodes, allocation->id);
    if (VKPOOL_UNLIKELY(!node))
        vkpool_log_invalid_id(pool, function, allocation->id);
    return node;
}

/* The start of a public `function` on one allocation: checks the arguments, acquires the lock and finds the
 * node. For invalid usage it logs that, and returns nullptr without the lock. */
VKPOOL_INLINE vkpool_node *vkpool_lock_and_find_allocation(vkpool *pool, const vkpool_allocation *allocation,
                                                           const char *function)
{
    if (VKPOOL_UNLIKELY(!pool || !allocation)) {
        vkpool_log_null_argument(pool, function, pool ? "allocation" : "pool");
        return nullptr;
    }
    if (VKPOOL_UNLIKELY(!vkpool_lock_pool_for_call(pool, function)))
        return nullptr;
    vkpool_node *node = vkpool_require_allocation(pool, allocation, function);
    if (VKPOOL_UNLIKELY(!node))
        vkpool_unlock_pool(pool);
    return node;
}

#endif
