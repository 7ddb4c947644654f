/* The aliasing planner's greedy pass, a skyline packing. The skyline is the height of the placed items in
 * each section, stored as segments: runs of sections of equal height. The lowest segment receives the
 * longest-lived unplaced item that it contains. If it contains none, it is raised to the height of its lower
 * neighbor. */
#include "alias/plan_greedy.h"

#include "base/math.h"
#include "base/sort.h"

#include <assert.h>

constexpr uint32_t GREEDY_NO_RANK = UINT32_MAX;

/* The number of tree nodes that a query may visit after finding its first candidate. It bounds the time of a
 * query; only pathological inputs reach it. */
constexpr uint32_t GREEDY_MAX_EXTRA_VISITS = 256;

/* A depth-first traversal holds one node per tree level, and node indices have 32 bits. */
constexpr uint32_t GREEDY_MAX_STACK_DEPTH = 33;

/* A node of a segment tree whose leaves are the table's items: the minima over the unplaced items below it.
 * Rank 0 has the highest priority. */
typedef struct greedy_tree_node {
    uint32_t min_end, min_rank;
} greedy_tree_node;

constexpr greedy_tree_node GREEDY_EMPTY_NODE = {UINT32_MAX, GREEDY_NO_RANK};

/* A segment is stored at the index of its first section. `end` is 0 once it has been merged into the previous
 * segment. */
typedef struct greedy_segment {
    uint64_t height;
    uint32_t end, previous_begin;
} greedy_segment;

typedef struct greedy_state {
    vkpool_plan_table *table;
    vkpool_sort_entry *ranked_items; /* by rank */
    greedy_tree_node *tree;          /* the root is at index 1, and the leaves start at leaf_count */
    greedy_segment *segments;        /* with a sentinel of infinite height at section_count */
    vkpool_sort_entry *queue;        /* a heap of segments, lowest first; stale entries are skipped */
    size_t queue_count;
    uint32_t leaf_count;
} greedy_state;

/* Placing an item pops one entry and pushes at most three. Raising a segment pops one and pushes at most one.
 */
static size_t greedy_get_queue_capacity(const vkpool_plan_table *table)
{
    return 2 * (size_t)table->item_count + 1;
}

static void greedy_update_tree_node(greedy_tree_node *tree, size_t node)
{
    greedy_tree_node left = tree[2 * node];
    greedy_tree_node right = tree[2 * node + 1];
    tree[node].min_end = left.min_end < right.min_end ? left.min_end : right.min_end;
    tree[node].min_rank = left.min_rank < right.min_rank ? left.min_rank : right.min_rank;
}

/* Returns the best rank of an unplaced item within the sections [begin, end), or GREEDY_NO_RANK. */
static uint32_t greedy_find_best_rank(const greedy_state *state, uint32_t begin, uint32_t end)
{
    assert(begin < end && end <= state->table->section_count);
    uint32_t first_item = state->table->first_item_indices[begin];
    uint32_t rank = GREEDY_NO_RANK;
    uint32_t remaining_visits = GREEDY_MAX_EXTRA_VISITS;
    struct {
        uint32_t node, width; /* width is the number of leaves below the node */
    } stack[GREEDY_MAX_STACK_DEPTH] = {{1, state->leaf_count}};
    for (uint32_t depth = 1; depth && remaining_visits;) {
        uint32_t node = stack[--depth].node;
        uint32_t width = stack[depth].width;
        remaining_visits -= rank != GREEDY_NO_RANK;
        if ((node + 1) * width - state->leaf_count <= first_item || state->tree[node].min_end > end ||
            state->tree[node].min_rank >= rank)
            continue;
        if (width == 1) {
            rank = state->tree[node].min_rank;
            continue;
        }
        assert(depth + 2 <= GREEDY_MAX_STACK_DEPTH);
        for (uint32_t child = 2; child--; depth++) {
            stack[depth].node = 2 * node + child;
            stack[depth].width = width / 2;
        }
    }
    return rank;
}

static void greedy_enqueue_segment(greedy_state *state, uint32_t begin)
{
    assert(state->queue_count < greedy_get_queue_capacity(state->table));
    /* The heap pops its greatest entry, so the keys are complemented. */
    vkpool_sort_entry entry = {~state->segments[begin].height, ~begin, begin};
    vkpool_binary_heap_push(state->queue, &state->queue_count, entry);
}

static void greedy_link_segment(greedy_state *state, uint32_t begin, uint32_t end)
{
    assert(begin < end && end <= state->table->section_count);
    state->segments[begin].end = end;
    state->segments[end].previous_begin = begin;
}

static void greedy_split_segment(greedy_state *state, uint32_t begin, uint32_t split_section)
{
    state->segments[split_section].height = state->segments[begin].height;
    greedy_link_segment(state, split_section, state->segments[begin].end);
    greedy_link_segment(state, begin, split_section);
}

/* Sets a segment's height, and merges it with neighbors of the same height. */
static void greedy_raise_segment(greedy_state *state, uint32_t begin, uint64_t height)
{
    greedy_segment *segments = state->segments;
    uint32_t end = segments[begin].end;
    assert(segments[begin].height <= height && height < UINT64_MAX);
    segments[begin].height = height;
    if (segments[end].height == height) {
        greedy_link_segment(state, begin, segments[end].end);
        segments[end].end = 0;
    }
    if (begin && segments[segments[begin].previous_begin].height == height) {
        greedy_link_segment(state, segments[begin].previous_begin, segments[begin].end);
        segments[begin].end = 0;
    } else {
        greedy_enqueue_segment(state, begin);
    }
}

/* Places an item on top of the segment that starts at `begin`. */
static void greedy_place_item(greedy_state *state, uint32_t begin, uint32_t item_index)
{
    vkpool_plan_table *table = state->table;
    const vkpool_plan_item *item = &table->items[item_index];
    assert(begin <= item->begin && item->end <= state->segments[begin].end);
    table->offsets[item_index] = vkpool_round_up(state->segments[begin].height, item->alignment);
    uint64_t top = table->offsets[item_index] + item->size;
    table->height = vkpool_max(table->height, top);

    size_t node = (size_t)state->leaf_count + item_index;
    assert(state->tree[node].min_rank != GREEDY_NO_RANK);
    state->tree[node] = GREEDY_EMPTY_NODE;
    while (node /= 2)
        greedy_update_tree_node(state->tree, node);

    if (item->end < state->segments[begin].end) {
        greedy_split_segment(state, begin, item->end);
        greedy_enqueue_segment(state, item->end);
    }
    if (item->begin > begin) {
        greedy_split_segment(state, begin, item->begin);
        greedy_enqueue_segment(state, begin);
    }
    greedy_raise_segment(state, item->begin, top);
}

/* Ranks the items by decreasing lifetime, then alignment (which saves padding), then size, and builds the
 * tree. */
static void greedy_rank_items(greedy_state *state)
{
    const vkpool_plan_table *table = state->table;
    for (uint32_t i = 0; i < table->item_count; i++) {
        const vkpool_plan_item *item = &table->items[i];
        uint64_t alignment = vkpool_min(item->alignment, UINT32_MAX);
        uint64_t length = item->end - item->begin;
        uint32_t size = (uint32_t)vkpool_min(item->size, UINT32_MAX);
        state->ranked_items[i] = (vkpool_sort_entry){~(length << 32 | alignment), ~size, i};
    }
    vkpool_sort(state->ranked_items, table->item_count);

    greedy_tree_node *leaves = state->tree + state->leaf_count;
    for (uint32_t rank = 0; rank < table->item_count; rank++) {
        uint32_t item_index = state->ranked_items[rank].index;
        leaves[item_index] = (greedy_tree_node){table->items[item_index].end, rank};
    }
    for (uint32_t i = table->item_count; i < state->leaf_count; i++)
        leaves[i] = GREEDY_EMPTY_NODE;
    for (size_t node = state->leaf_count; --node;)
        greedy_update_tree_node(state->tree, node);
}

static void greedy_place_all_items(greedy_state *state)
{
    const vkpool_plan_table *table = state->table;
    greedy_segment *segments = state->segments;
    segments[table->section_count].height = UINT64_MAX;
    greedy_link_segment(state, 0, table->section_count);
    greedy_enqueue_segment(state, 0);
    for (uint32_t placed_count = 0; placed_count < table->item_count;) {
        assert(state->queue_count);
        vkpool_sort_entry entry = vkpool_binary_heap_pop(state->queue, &state->queue_count);
        uint32_t begin = entry.index;
        if (!segments[begin].end || segments[begin].height != ~entry.key)
            continue;
        uint32_t rank = greedy_find_best_rank(state, begin, segments[begin].end);
        if (rank != GREEDY_NO_RANK) {
            greedy_place_item(state, begin, state->ranked_items[rank].index);
            placed_count++;
            continue;
        }
        uint64_t left_height = begin ? segments[segments[begin].previous_begin].height : UINT64_MAX;
        uint64_t right_height = segments[segments[begin].end].height;
        greedy_raise_segment(state, begin, vkpool_min(left_height, right_height));
    }
}

bool vkpool_compute_greedy_plan(vkpool_plan_table *table)
{
    assert(table->height == 0);
    const vkpool_host_allocator *host = table->host;
    greedy_state state = {.table = table, .leaf_count = 1};
    while (state.leaf_count < table->item_count)
        state.leaf_count *= 2;
    state.ranked_items = vkpool_host_alloc(host, table->item_count, sizeof *state.ranked_items);
    state.tree = vkpool_host_zalloc(host, state.leaf_count, 2 * sizeof *state.tree);
    state.segments = vkpool_host_zalloc(host, (size_t)table->section_count + 1, sizeof *state.segments);
    state.queue = vkpool_host_alloc(host, greedy_get_queue_capacity(table), sizeof *state.queue);
    bool is_allocated = state.ranked_items && state.tree && state.segments && state.queue;
    if (is_allocated) {
        greedy_rank_items(&state);
        greedy_place_all_items(&state);
    }
    vkpool_host_free(host, state.ranked_items);
    vkpool_host_free(host, state.tree);
    vkpool_host_free(host, state.segments);
    vkpool_host_free(host, state.queue);
    return is_allocated;
}
