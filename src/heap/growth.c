#include "heap/growth.h"

/* A new block is this fraction of what its set has in use. A smaller fraction wastes less, but takes more
 * driver calls to reach a size. */
constexpr VkDeviceSize GROWTH_DIVISOR = 16;
constexpr VkDeviceSize BLOCK_GRANULARITY = 64 * VKPOOL_KIB;

/* Where requests outgrow their blocks, a block exceeds its request by this fraction, so that the number of
 * replacements is logarithmic in the growth. The headroom is at most max_block_bytes / GROWTH_DIVISOR. */
constexpr VkDeviceSize HEADROOM_DIVISOR = 4;

/* The counts in a history stop here, so that it is forgotten within a few half-lives. */
constexpr uint32_t MAX_HISTORY_COUNT = 16;

/* At irregular intervals, a reallocation doubles the idle timeout only if the workload has run, since the
 * last one, for a tick per this many bytes that the timeout would hold. The more memory is at stake, the
 * longer a workload must last before it is kept. */
constexpr VkDeviceSize BYTES_PER_DOUBLING_TICK = 512 * VKPOOL_KIB;
constexpr uint32_t MAX_IDLE_TIMEOUT_TICKS = 16 * VKPOOL_INACTIVITY_TICKS;

/* A history is halved after this many idle timeouts, plus VKPOOL_INACTIVITY_TICKS, without a release. */
constexpr uint32_t TIMEOUTS_PER_HALF_LIFE = 4;

/* Resources that prefer dedicated memory are being re-created if they are requested at most this far apart.
 */
constexpr uint32_t RECREATION_INTERVAL_TICKS = 64;

VkDeviceSize vkpool_get_default_block_bytes(const vkpool_memory_manager *manager, const vkpool_block_set *set)
{
    const vkpool_block_config *config = &set->config;
    VkDeviceSize used_bytes = set->held_bytes - set->idle_bytes;
    VkDeviceSize size =
        vkpool_max(used_bytes / GROWTH_DIVISOR & ~(BLOCK_GRANULARITY - 1), config->min_block_bytes);
    if (config->slice_usage) /* these start smaller, and double up to the pool's minimum */
        size = vkpool_max(size, vkpool_min(used_bytes & ~(BLOCK_GRANULARITY - 1), manager->min_block_bytes));
    return vkpool_min(vkpool_min(size, config->max_block_bytes), manager->device->max_allocation_bytes);
}

VKPOOL_COLD VkDeviceSize vkpool_get_next_block_bytes(const vkpool_memory_manager *manager,
                                                     const vkpool_block_set *set,
                                                     const vkpool_range_request *range)
{
    VkDeviceSize size = vkpool_get_default_block_bytes(manager, set);
    if (range->size >= size)
        return range->size;
    if (set->config.min_block_bytes == set->config.max_block_bytes ||
        range->size <= size / VKPOOL_SMALL_REQUEST_RATIO)
        return size;
    /* Large requests often come in a series of one size, so the block ends where the last of them would. */
    VkDeviceSize stride = vkpool_round_up(range->size, range->alignment);
    return size - (size - range->size) % stride;
}

static VkDeviceSize growth_get_released_bytes(const vkpool_release_history *history)
{
    return history->released_bytes[0] + history->released_bytes[1];
}

VKPOOL_COLD VkDeviceSize vkpool_add_block_headroom(const vkpool_memory_manager *manager,
                                                   const vkpool_block_set *set, VkDeviceSize block_bytes,
                                                   VkDeviceSize request_bytes, VkDeviceSize available_bytes)
{
    const vkpool_block_config *config = &set->config;
    if (set->history.outgrown_count < VKPOOL_REPETITION_COUNT || config->has_fixed_block_size)
        return block_bytes;
    VkDeviceSize size = request_bytes + vkpool_min(request_bytes / HEADROOM_DIVISOR,
                                                   config->max_block_bytes / GROWTH_DIVISOR);
    /* Headroom must leave space for another such block, and for the released memory that may be needed again.
     */
    VkDeviceSize returning_bytes = vkpool_min(growth_get_released_bytes(&set->history),
                                              set->engine.peak_live_size - set->engine.live_size);
    size = vkpool_min(size, vkpool_saturating_sub(available_bytes, returning_bytes) / 2);
    size = vkpool_min(size,
                      config->slice_usage ? config->max_block_bytes : manager->device->max_allocation_bytes);
    return vkpool_max(size & ~(BLOCK_GRANULARITY - 1), block_bytes);
}

VKPOOL_COLD void vkpool_record_release(const vkpool_memory_manager *manager, vkpool_release_history *history,
                                       const vkpool_block *block)
{
    VkDeviceSize size = vkpool_get_block_bytes(block);
    history->released_bytes[block->reallocation_count != 0] += size;
    history->largest_released_bytes = vkpool_max(history->largest_released_bytes, size);
    history->idle_since_tick = block->idle_since_tick;
    history->release_tick = manager->tick;
}

static void growth_update_idle_timeout(const vkpool_memory_manager *manager, vkpool_block_set *set)
{
    vkpool_release_history *history = &set->history;
    uint64_t interval = manager->tick - history->idle_since_tick;
    if (interval < VKPOOL_DEFAULT_IDLE_TICKS) /* no timeout released the block */
        return;
    constexpr uint32_t scaled_default = VKPOOL_DEFAULT_IDLE_TICKS * VKPOOL_TIMEOUT_SCALE;
    uint64_t timeout = scaled_default + history->scaled_extra_ticks;
    uint64_t doubling_ticks =
        (growth_get_released_bytes(history) + set->idle_bytes) / BYTES_PER_DOUBLING_TICK + 1;
    timeout +=
        timeout * vkpool_min(manager->tick - history->reallocation_tick, doubling_ticks) / doubling_ticks;

    /* An interval that is about the same as the last is a period, which the timeout covers at once. */
    uint64_t change =
        vkpool_max(interval, history->reuse_interval) - vkpool_min(interval, history->reuse_interval);
    if (change <= 1 + interval / 16)
        timeout = vkpool_max(timeout, 2 * interval * VKPOOL_TIMEOUT_SCALE);
    history->scaled_extra_ticks =
        (uint32_t)vkpool_min(timeout, MAX_IDLE_TIMEOUT_TICKS * VKPOOL_TIMEOUT_SCALE) - scaled_default;
    history->reuse_interval = (uint32_t)interval;
    history->reallocation_tick = manager->tick;
}

VKPOOL_COLD void vkpool_record_growth(const vkpool_memory_manager *manager, vkpool_block_set *set,
                                      VkDeviceSize request_bytes)
{
    vkpool_release_history *history = &set->history;
    uint32_t half_life = VKPOOL_INACTIVITY_TICKS + TIMEOUTS_PER_HALF_LIFE * vkpool_get_idle_timeout(history);
    uint64_t half_life_count = (manager->tick - history->release_tick) / half_life;
    if (half_life_count) {
        unsigned shift = (unsigned)vkpool_min(half_life_count, 31);
        history->released_bytes[0] = 0;
        history->released_bytes[1] >>= shift;
        history->scaled_extra_ticks >>= shift;
        history->reallocation_count >>= shift;
        history->outgrown_count >>= shift;
        history->release_tick = manager->tick;
    } else if (history->largest_released_bytes) {
        history->reallocation_count += history->reallocation_count < MAX_HISTORY_COUNT;
        history->outgrown_count +=
            request_bytes > history->largest_released_bytes && history->outgrown_count < MAX_HISTORY_COUNT;
        growth_update_idle_timeout(manager, set);
    }
    history->largest_released_bytes = 0; /* the blocks of one burst count as one reallocation */
}

VKPOOL_COLD void vkpool_classify_new_block(vkpool_block *block, VkDeviceSize request_bytes)
{
    vkpool_block_set *set = block->set;
    vkpool_release_history *history = &set->history;
    VkDeviceSize size = vkpool_get_block_bytes(block);
    for (uint8_t count = VKPOOL_REPETITION_COUNT; count && !block->reallocation_count; count--) {
        VkDeviceSize *released_bytes = &history->released_bytes[count - 1];
        if (*released_bytes > request_bytes / 2) {
            block->reallocation_count = count;
            *released_bytes = vkpool_saturating_sub(*released_bytes, size);
        }
    }
    if (block->reallocation_count == VKPOOL_REPETITION_COUNT)
        block->unretained_bytes = 0;
}

VKPOOL_COLD void vkpool_record_dedicated_release(const vkpool_memory_manager *manager, vkpool_block *block)
{
    vkpool_recreation_history *recreation = &block->set->recreation;
    recreation->has_released = true;
    if (!recreation->count || manager->tick - recreation->request_tick > RECREATION_INTERVAL_TICKS)
        return;
    /* It has been re-created once. The next time, a shared block replaces it, and is retained. */
    block->reallocation_count = 1;
    block->idle_since_tick = manager->tick;
    vkpool_record_release(manager, &block->set->history, block);
}

VKPOOL_COLD bool vkpool_record_dedicated_preference(const vkpool_memory_manager *manager,
                                                    vkpool_block_set *set)
{
    vkpool_recreation_history *recreation = &set->recreation;
    if (manager->tick - recreation->request_tick > RECREATION_INTERVAL_TICKS)
        recreation->count = 0;
    /* One resize may re-create many resources in turn, so a frame counts once. */
    bool is_new_round = !manager->has_frames || manager->tick != recreation->request_tick;
    if (recreation->has_released && (is_new_round || !recreation->count))
        recreation->count += recreation->count < VKPOOL_REPETITION_COUNT;
    recreation->has_released = false;
    recreation->request_tick = manager->tick;
    return recreation->count == VKPOOL_REPETITION_COUNT;
}
