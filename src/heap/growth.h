/* Growth: the size of a new block, and the history of a set that sizes and idle timeouts follow.
 *
 * A reallocation is a block allocation that follows a release by the retention policy: that release was a
 * wrong prediction. A set whose reallocations repeat has a repeating workload. */
#ifndef VKPOOL_HEAP_GROWTH_H
#define VKPOOL_HEAP_GROWTH_H

#include "heap/memory_manager.h"

/* The shortest idle timeout. It covers the usual number of frames in flight. */
constexpr uint32_t VKPOOL_DEFAULT_IDLE_TICKS = 3;

/* A set in which no block has become idle for this long has stopped repeating, and keeps no idle block. A
 * longer time saves driver calls on rare bursts, and holds their memory for longer after the last. */
constexpr uint32_t VKPOOL_INACTIVITY_TICKS = 900;

/* Idle timeouts grow by fractions of a tick, so they are stored in units of this fraction. */
constexpr uint32_t VKPOOL_TIMEOUT_SCALE = 256;

/* Once may be a coincidence. An event that has occurred this often is taken to repeat. */
constexpr uint32_t VKPOOL_REPETITION_COUNT = 2;

/* A request is small for a block that is more than this many times its size. */
constexpr VkDeviceSize VKPOOL_SMALL_REQUEST_RATIO = 8;

/* The idle timeout that the reallocations of a set have justified. */
static inline uint32_t vkpool_get_idle_timeout(const vkpool_release_history *history)
{
    return VKPOOL_DEFAULT_IDLE_TICKS + history->scaled_extra_ticks / VKPOOL_TIMEOUT_SCALE;
}

VkDeviceSize vkpool_get_default_block_bytes(const vkpool_memory_manager *manager,
                                            const vkpool_block_set *set);

/* The size of a new block that must hold `range`, whatever the set's history. */
VkDeviceSize vkpool_get_next_block_bytes(const vkpool_memory_manager *manager, const vkpool_block_set *set,
                                         const vkpool_range_request *range);

/* The most that `set` holds by choice, if `request_bytes` more are about to be live. */
static inline VkDeviceSize vkpool_get_held_limit(const vkpool_block_set *set, VkDeviceSize request_bytes)
{
    VkDeviceSize peak_bytes = vkpool_max(set->engine.peak_live_size, set->engine.live_size + request_bytes);
    return peak_bytes + peak_bytes / 4;
}

/* Whether the peak of `set` took two thirds of the memory that it can have. A large block that a small
 * allocation pins may then make a later request fail. */
static inline bool vkpool_is_memory_scarce(const vkpool_block_set *set, VkDeviceSize available_bytes)
{
    return set->engine.peak_live_size + set->engine.peak_live_size / 2 > set->held_bytes + available_bytes;
}

/* Raises `block_bytes` if the requests of `set` keep outgrowing its blocks, and memory allows. */
VkDeviceSize vkpool_add_block_headroom(const vkpool_memory_manager *manager, const vkpool_block_set *set,
                                       VkDeviceSize block_bytes, VkDeviceSize request_bytes,
                                       VkDeviceSize available_bytes);

/* Records that `block` is released. It has been empty since its idle_since_tick. */
void vkpool_record_release(const vkpool_memory_manager *manager, vkpool_release_history *history,
                           const vkpool_block *block);

/* Records that a request of `request_bytes` needs a new block. */
void vkpool_record_growth(const vkpool_memory_manager *manager, vkpool_block_set *set,
                          VkDeviceSize request_bytes);

/* Sets the reallocation_count of a new shared block from the released memory that it replaces. At
 * VKPOOL_REPETITION_COUNT the block is retained. */
void vkpool_classify_new_block(vkpool_block *block, VkDeviceSize request_bytes);

/* Records for the worker that a request of `request_bytes` has allocated a shared block of `block_bytes`. */
static inline void vkpool_record_demand(const vkpool_memory_manager *manager, vkpool_block_set *set,
                                        VkDeviceSize block_bytes, VkDeviceSize request_bytes)
{
    vkpool_demand *demand = &set->demand;
    if (!vkpool_has_worker(manager))
        return;
    demand->request_bytes = vkpool_max(demand->missed_bytes ? demand->request_bytes : 0, request_bytes);
    demand->missed_bytes += block_bytes;
}

/* Records that a block that is dedicated by preference is freed. */
void vkpool_record_dedicated_release(const vkpool_memory_manager *manager, vkpool_block *block);

/* Call it for each request that prefers a dedicated block. Returns true while such resources are re-created
 * so often that they should share blocks instead. */
bool vkpool_record_dedicated_preference(const vkpool_memory_manager *manager, vkpool_block_set *set);

#endif
