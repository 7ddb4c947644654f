/* Nodes, and the table that stores them. Only this module encodes ids and changes a node's state. The table
 * has no lock: its owner serializes access.
 *
 * A node is one range together with the hole before it, which may be empty:
 *
 *     | hole | range      | next->hole | next's range | ... | sentinel->hole |
 *            ^ offset                  ^ next->offset                        ^ sentinel->offset: span size
 *
 * So merging holes is an addition, and freeing needs no new node. The nodes of a span form a circular list in
 * offset order, closed by a sentinel, which has no range and is stored outside the table.
 *
 * A node of the table is in one of five states:
 *
 *     bin <--> free --> live <--> pending
 *               ^        |           |
 *               +--------+-----------+
 *               |        v           v
 *               +------- unmerged hole
 *
 *     free           in the table's free list
 *     bin            an inner node of the best-fit index, in no span
 *     live           has a range and a valid id
 *     pending        has a range, but its id is invalid: awaiting release, or reserved by the library
 *     unmerged hole  has no range, and keeps its hole separate from the next node's */
#ifndef VKPOOL_RANGE_NODE_TABLE_H
#define VKPOOL_RANGE_NODE_TABLE_H

#include "base/chunks.h"

/* The bits of a node's tag. */
enum {
    VKPOOL_TAG_LINEAR = 1 << 0, /* the two kinds of range, which must not share a page */
    VKPOOL_TAG_OPTIMAL = 1 << 1,
    VKPOOL_TAG_KINDS = VKPOOL_TAG_LINEAR | VKPOOL_TAG_OPTIMAL,

    /* State bits, all clear in a live or pending node. */
    VKPOOL_TAG_SENTINEL = 1 << 2,
    VKPOOL_TAG_UNMERGED_HOLE = 1 << 3,
    VKPOOL_TAG_BIN = 1 << 4,
    VKPOOL_TAG_STATES = VKPOOL_TAG_SENTINEL | VKPOOL_TAG_UNMERGED_HOLE | VKPOOL_TAG_BIN,

    VKPOOL_TAG_FIRST_USER = 1 << 5, /* the first of six bits that the engine's user defines */
    VKPOOL_TAG_NUMBER_SHIFT = 11    /* the bits from here up hold a number */
};
constexpr uint32_t VKPOOL_TAG_NUMBER_MAX = UINT32_MAX >> VKPOOL_TAG_NUMBER_SHIFT;
static_assert(VKPOOL_TAG_FIRST_USER << 6 == 1 << VKPOOL_TAG_NUMBER_SHIFT);

/* The tag of a free node if assertions are enabled. Otherwise a free node keeps its last tag. */
constexpr uint32_t VKPOOL_TAG_FREE_NODE = VKPOOL_TAG_STATES;

/* The slot of the first-fit B-tree that refers to a node or to a B-tree node. */
typedef struct vkpool_parent_link {
    struct vkpool_btree_node *parent;
    unsigned slot;
} vkpool_parent_link;

typedef struct vkpool_node {
    union {
        struct { /* best fit: the list of holes of equal size */
            struct vkpool_node *next_same_size;
            struct vkpool_node **incoming_link; /* the pointer that points to this node */
        };
        vkpool_parent_link parent_link; /* first fit */
    };
    uint64_t hole, offset;
    struct vkpool_node *prev, *next;
    uint64_t key;   /* generation << 32 | VKPOOL_KEY_DEAD unless live | index in the table */
    uint32_t label; /* defined by the engine's user: a pool stores the block's index */
    uint32_t tag;
} vkpool_node;

static_assert(sizeof(vkpool_node) <= VKPOOL_CACHE_LINE, "a node must fit in one cache line");

/* Adding this bit to a dead key clears it and carries into the generation, so no live key has generation 0.
 */
constexpr uint64_t VKPOOL_KEY_DEAD = UINT64_C(1) << 31;
constexpr uint32_t VKPOOL_KEY_INDEX_MASK = VKPOOL_KEY_DEAD - 1;
constexpr uint64_t VKPOOL_KEY_LAST_GENERATION = UINT64_C(0xFFFFFFFF) << 32;

/* Allocating a range takes one node, and at most one bin for the hole on each side. */
constexpr size_t VKPOOL_NODES_PER_RANGE = 3;

typedef struct vkpool_node_table {
    vkpool_chunks nodes;    /* each chunk's nodes are followed by their uint32_t pending-list links */
    vkpool_node *free_list; /* linked by `next` */
    size_t free_count;
    uint64_t salt; /* id == key ^ salt. It includes VKPOOL_KEY_DEAD, so no live id is 0. */
    const vkpool_host_allocator *host;
} vkpool_node_table;

/* A stack of pending nodes; zero-initialized, it is empty. A node is in at most one list. */
typedef struct vkpool_pending_list {
    uint32_t first, count;
} vkpool_pending_list;

VKPOOL_COLD void vkpool_node_table_init(vkpool_node_table *table, const vkpool_host_allocator *host);
VKPOOL_COLD void vkpool_node_table_destroy(vkpool_node_table *table);

/* Spreads the destruction of a large table over several calls. Afterwards the table and its engines may only
 * be destroyed. Returns false if no chunk is left. */
bool vkpool_node_table_free_last_chunk(vkpool_node_table *table);

/* Makes vkpool_node_table_is_ready true. Returns false if out of host memory. */
bool vkpool_node_table_refill(vkpool_node_table *table);

/* Returns true if one range can be allocated without a refill. */
VKPOOL_INLINE bool vkpool_node_table_is_ready(const vkpool_node_table *table)
{
    return VKPOOL_LIKELY(table->free_count >= VKPOOL_NODES_PER_RANGE) &&
           VKPOOL_LIKELY(table->free_list->key < VKPOOL_KEY_LAST_GENERATION);
}

/* ---- State queries ---- */

VKPOOL_INLINE bool vkpool_node_is_live(const vkpool_node *node)
{
    return !(node->key & VKPOOL_KEY_DEAD);
}

/* Returns true if `node` is live or pending. It must not be free. */
VKPOOL_INLINE bool vkpool_node_has_range(const vkpool_node *node)
{
    assert(node->tag != VKPOOL_TAG_FREE_NODE);
    return !(node->tag & VKPOOL_TAG_STATES);
}

/* `node` must not be free. */
VKPOOL_INLINE bool vkpool_node_is_pending(const vkpool_node *node)
{
    return vkpool_node_has_range(node) && !vkpool_node_is_live(node);
}

VKPOOL_INLINE bool vkpool_node_is_sentinel(const vkpool_node *node)
{
    return node->tag & VKPOOL_TAG_SENTINEL;
}

VKPOOL_INLINE bool vkpool_node_is_unmerged_hole(const vkpool_node *node)
{
    return node->tag & VKPOOL_TAG_UNMERGED_HOLE;
}

VKPOOL_INLINE bool vkpool_node_is_bin(const vkpool_node *node)
{
    return node->tag & VKPOOL_TAG_BIN;
}

/* The tag's number is defined by the engine's user, except in an unmerged hole. */
VKPOOL_INLINE uint32_t vkpool_get_tag_number(const vkpool_node *node)
{
    return node->tag >> VKPOOL_TAG_NUMBER_SHIFT;
}

VKPOOL_INLINE void vkpool_set_tag_number(vkpool_node *node, uint32_t number)
{
    assert(number <= VKPOOL_TAG_NUMBER_MAX);
    node->tag = (node->tag & ((1U << VKPOOL_TAG_NUMBER_SHIFT) - 1)) | number << VKPOOL_TAG_NUMBER_SHIFT;
}

/* ---- Indexes and ids ---- */

VKPOOL_INLINE vkpool_node *vkpool_get_node(const vkpool_node_table *table, uint32_t index)
{
    return vkpool_chunks_get_item(&table->nodes, index, sizeof(vkpool_node));
}

/* Returns the index of a node of the table, which is the same in every state. */
VKPOOL_INLINE uint32_t vkpool_get_node_index(const vkpool_node *node)
{
    return (uint32_t)node->key & VKPOOL_KEY_INDEX_MASK;
}

/* The same for a live node, whose key needs no mask. */
VKPOOL_INLINE uint32_t vkpool_get_live_node_index(const vkpool_node *node)
{
    assert(vkpool_node_is_live(node));
    return (uint32_t)node->key;
}

/* Returns the node index in `id`, which may be any value. The empty statement keeps the compiler from
 * replacing the result with the equal bits of the node's key. */
VKPOOL_INLINE uint32_t vkpool_get_id_index(const vkpool_node_table *table, uint64_t id)
{
    uint32_t index = (uint32_t)(id ^ table->salt);
    __asm__("" : "+r"(index));
    return index;
}

/* Returns the live node whose id is `id`, or nullptr. `id` may be any value. */
VKPOOL_INLINE vkpool_node *vkpool_find_node(const vkpool_node_table *table, uint64_t id)
{
    uint64_t key = id ^ table->salt;
    if (VKPOOL_UNLIKELY((uint32_t)key >= table->nodes.item_count)) /* also rejects VKPOOL_KEY_DEAD */
        return nullptr;
    vkpool_node *node = vkpool_get_node(table, (uint32_t)key);
    return VKPOOL_UNLIKELY(node->key != key) ? nullptr : node;
}

/* Returns the node, in whatever state, of an `id` that is or was valid. */
VKPOOL_INLINE vkpool_node *vkpool_get_node_of_id(const vkpool_node_table *table, uint64_t id)
{
    return vkpool_get_node(table, (uint32_t)(id ^ table->salt));
}

/* vkpool_find_node accepts the result only if `node` is live. */
VKPOOL_INLINE uint64_t vkpool_get_node_id(const vkpool_node_table *table, const vkpool_node *node)
{
    return node->key ^ table->salt;
}

/* Returns the id that a live or pending node has or had, without the table's salt, so that identical runs
 * write identical traces. */
VKPOOL_INLINE uint64_t vkpool_get_node_number(const vkpool_node *node)
{
    return node->key & ~VKPOOL_KEY_DEAD;
}

/* ---- Handles: the ids of objects other than nodes ----
 *
 * handle == (serial << 32 | index) ^ ~salt. As a key it has VKPOOL_KEY_DEAD, so it is no node's id. The one
 * handle that would be 0 is replaced by a substitute with the same index bits, whose key has generation 0.
 * Any value decodes to some index and serial, so validate a handle by comparing it with the stored one. */

VKPOOL_INLINE uint64_t vkpool_get_zero_handle_substitute(const vkpool_node_table *table)
{
    return table->salt & ~(uint64_t)VKPOOL_KEY_INDEX_MASK;
}

/* The result is never 0 and never the id of a live node. `index` is less than 2^31. */
static inline uint64_t vkpool_encode_handle(const vkpool_node_table *table, uint32_t serial, uint32_t index)
{
    assert(index <= VKPOOL_KEY_INDEX_MASK);
    uint64_t handle = ((uint64_t)serial << 32 | index) ^ ~table->salt;
    return handle ? handle : vkpool_get_zero_handle_substitute(table);
}

VKPOOL_INLINE uint32_t vkpool_get_handle_index(const vkpool_node_table *table, uint64_t handle)
{
    return (uint32_t)(handle ^ ~table->salt) & VKPOOL_KEY_INDEX_MASK;
}

static inline uint32_t vkpool_get_handle_serial(const vkpool_node_table *table, uint64_t handle)
{
    if (handle == vkpool_get_zero_handle_substitute(table))
        handle = 0;
    return (uint32_t)((handle ^ ~table->salt) >> 32);
}

/* ---- State transitions ---- */

/* Live to pending: invalidates the id. */
VKPOOL_INLINE void vkpool_mark_node_pending(vkpool_node *node)
{
    assert(vkpool_node_is_live(node));
    node->key |= VKPOOL_KEY_DEAD;
}

/* Pending to live: the previous id is valid again. */
VKPOOL_INLINE void vkpool_unmark_node_pending(vkpool_node *node)
{
    assert(vkpool_node_is_pending(node));
    node->key &= ~VKPOOL_KEY_DEAD;
}

/* Neither function allocates. Popping returns the node pushed last, or nullptr if `list` is empty. */
void vkpool_push_pending_node(vkpool_node_table *table, vkpool_pending_list *list, vkpool_node *node);
vkpool_node *vkpool_pop_pending_node(vkpool_node_table *table, vkpool_pending_list *list);

/* The remaining transitions are for the engine and its indexes. */

/* Unlinks the first node of the free list. Its state remains free. */
VKPOOL_INLINE vkpool_node *vkpool_pop_free_node(vkpool_node_table *table)
{
    assert(table->free_count > 0);
    vkpool_node *node = table->free_list;
    assert(!vkpool_node_is_live(node) && node->tag == VKPOOL_TAG_FREE_NODE);
    table->free_list = node->next;
    table->free_count--;
    return node;
}

/* Any state to free. */
VKPOOL_INLINE void vkpool_push_free_node(vkpool_node_table *table, vkpool_node *node)
{
    assert(vkpool_get_node(table, vkpool_get_node_index(node)) == node);
#ifndef NDEBUG
    node->tag = VKPOOL_TAG_FREE_NODE;
#endif
    node->key |= VKPOOL_KEY_DEAD;
    node->next = table->free_list;
    table->free_list = node;
    table->free_count++;
}

/* Free to live, with a new id. */
VKPOOL_INLINE vkpool_node *vkpool_create_live_node(vkpool_node_table *table, uint32_t label, uint32_t tag)
{
    assert(!(tag & VKPOOL_TAG_STATES));
    vkpool_node *node = vkpool_pop_free_node(table);
    __builtin_prefetch(table->free_list, 1); /* the next allocation starts by reading it */
    assert(node->key < VKPOOL_KEY_LAST_GENERATION);
    node->key += VKPOOL_KEY_DEAD;
    node->label = label;
    node->tag = tag;
    return node;
}

/* Free to bin. */
VKPOOL_INLINE vkpool_node *vkpool_create_bin_node(vkpool_node_table *table)
{
    vkpool_node *node = vkpool_pop_free_node(table);
    node->tag = VKPOOL_TAG_BIN;
    return node;
}

/* Live or pending to unmerged hole. The tag's number becomes `list_index`. */
VKPOOL_INLINE void vkpool_mark_node_unmerged(vkpool_node *node, uint32_t list_index)
{
    assert(vkpool_node_has_range(node) && list_index <= VKPOOL_TAG_NUMBER_MAX);
    node->key |= VKPOOL_KEY_DEAD;
    node->tag = VKPOOL_TAG_UNMERGED_HOLE | list_index << VKPOOL_TAG_NUMBER_SHIFT;
}

/* Makes `node`, which is outside the table, the sentinel of an empty span. */
static inline void vkpool_init_sentinel(vkpool_node *node, uint64_t span_size, uint32_t label)
{
    *node = (vkpool_node){.hole = span_size,
                          .offset = span_size,
                          .prev = node,
                          .next = node,
                          .key = VKPOOL_KEY_DEAD,
                          .label = label,
                          .tag = VKPOOL_TAG_SENTINEL};
}

/* Copies everything except the id, the state and the tag. */
static inline void vkpool_copy_node_location(vkpool_node *destination, const vkpool_node *source)
{
    uint64_t key = destination->key;
    uint32_t tag = destination->tag;
    *destination = *source;
    destination->key = key;
    destination->tag = tag;
}

/* ---- Geometry ---- */

VKPOOL_INLINE uint64_t vkpool_get_hole_offset(const vkpool_node *node)
{
    return node->offset - node->hole;
}

/* Returns 0 for an unmerged hole. `node` must not be a sentinel. */
VKPOOL_INLINE uint64_t vkpool_get_range_size(const vkpool_node *node)
{
    assert(!vkpool_node_is_sentinel(node));
    return vkpool_get_hole_offset(node->next) - node->offset;
}

/* Returns true if `node` is the only node of its span, and therefore the sentinel. */
VKPOOL_INLINE bool vkpool_is_span_empty(const vkpool_node *node)
{
    return node->prev == node;
}

#endif
