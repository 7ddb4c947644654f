/* Movable resources with known contents in the fixture's pool, and the application's side of their moves. */
#ifndef TESTS_DEFRAG_WORKLOAD_H
#define TESTS_DEFRAG_WORKLOAD_H

#include "support/fixture_frames.h"
#include "support/rng.h"

#include <vkpool/defrag.h>

constexpr uint32_t FRAME_LAG = 2;

typedef enum item_kind {
    ITEM_BUFFER,
    ITEM_IMAGE,
    ITEM_SLICE,
    ITEM_MEMORY /* a requirements-only allocation */
} item_kind;

typedef struct workload_item {
    item_kind kind;
    VkDeviceSize size;
    VkBuffer buffer;
    VkImage image;
    vkpool_allocation allocation; /* its id is 0 once the item is freed */
    uint32_t move_count;
} workload_item;

typedef struct defrag_workload {
    vkpool_alloc_options options; /* for new items; initially movable */
    vkpool_defrag_desc defrag;
    vkpool_move moves[256];
    workload_item items[20000];
    uint32_t item_count;
} defrag_workload;

extern defrag_workload workload;

/* Opens the fixture with FRAME_LAG and an empty workload. Closing the fixture frees the remaining items. */
void open_workload(fixture_desc desc);

/* Both begin frame 1 if no frame has begun. For an image, `size` is approximate and at least 1 KiB. */
VkResult try_add_item(item_kind kind, VkDeviceSize size);
workload_item *add_item(item_kind kind, VkDeviceSize size);
void remove_item(workload_item *item);
/* Both complete the current frame first. The first frees each item with a probability of `percent`, and the
 * second frees the items whose index is not a multiple of `period`. */
void free_random_items(rng_state *rng, uint32_t percent);
void keep_one_in(uint32_t period);

/* Both require sim_desc::contents, and complete the current frame first. */
void write_item_contents(void);
void check_item_contents(void);

/* Updates the items from workload.moves, and checks `result` against the limits and against vkpool_query. */
void apply_moves(const vkpool_defrag_result *result);
/* Calls vkpool_defragment once, and applies the moves. */
vkpool_defrag_result defragment_once(void);
/* Plans, copies, commits and applies one batch of moves of ITEM_MEMORY items. */
vkpool_defrag_result plan_and_commit_once(void);
/* Calls `step` once a frame until it reports done. Returns the number of bytes moved. */
VkDeviceSize defragment_until_done(vkpool_defrag_result (*step)(void));

VkDeviceSize sum_live_item_bytes(void);
/* Asserts that the driver holds at most 10% more than the live items occupy. */
void assert_overhead_within_10_percent(void);

#endif
