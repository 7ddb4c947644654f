#include "alloc/guards.h"

#include "base/poison.h"
#include "heap/block_mapping.h"
#include "vkpool/debug.h"

#include <string.h>

/* The leading guard is as long as the allocation's alignment. Above this, it is omitted. */
constexpr VkDeviceSize MAX_GUARD_BYTES = VKPOOL_MIB;
static_assert(MAX_GUARD_BYTES <= VKPOOL_TAG_NUMBER_MAX);

uint32_t vkpool_compute_guard_bytes(const vkpool *pool, const vkpool_block_list *list,
                                    const vkpool_request *request)
{
    if (!(pool->settings.debug & VKPOOL_DEBUG_GUARDS) || !list->set.config.mapped ||
        request->options->flags & VKPOOL_ALLOC_MOVABLE)
        return 0;
    VkDeviceSize alignment = vkpool_lcm(request->alignment, list->alignment_mask[VKPOOL_KIND_LINEAR] + 1);
    return alignment > MAX_GUARD_BYTES ? 0 : (uint32_t)vkpool_round_up(VKPOOL_MIN_GUARD_BYTES, alignment);
}

/* The patterns must reach the device, or an invalidation would undo them. A failed flush is ignored, because
 * a debug feature must not make a call fail. */
static void guards_flush(const vkpool *pool, const vkpool_block *block, const vkpool_node *node)
{
    if (!pool->settings.debug || !(vkpool_get_list(block)->allocation_flags & VKPOOL_ALLOCATION_NEEDS_FLUSH))
        return;
    VkMappedMemoryRange range =
        vkpool_expand_to_atoms(&pool->device, block, node->offset, vkpool_get_range_size(node));
    (void)pool->device.vk.FlushMappedMemoryRanges(pool->device.handle, 1, &range);
}

void vkpool_init_guards(vkpool *pool, const vkpool_node *node, const vkpool_request *request)
{
    const vkpool_block *block = vkpool_get_block(pool, node);
    assert(block->mapped);
    char *start = block->mapped + node->offset;
    size_t range_bytes = (size_t)vkpool_get_range_size(node);
    size_t guard_bytes = vkpool_get_guard_bytes(node);
    size_t size = (size_t)request->size;
    vkpool_poison(start, range_bytes, false);
    /* Imported memory may hold another owner's data, and zero-initialized memory must stay zero. */
    if (request->options->memory_next || request->allocate_flags & VKPOOL_MEMORY_ALLOCATE_ZERO_INITIALIZE)
        return;
    if (guard_bytes) {
        memset(start, VKPOOL_FILL_GUARD, guard_bytes);
        memset(start + guard_bytes + size, VKPOOL_FILL_GUARD, range_bytes - guard_bytes - size);
    }
    if (pool->settings.debug & VKPOOL_DEBUG_FILL)
        memset(start + guard_bytes, VKPOOL_FILL_NEW, size);
    guards_flush(pool, block, node);
}

bool vkpool_verify_guards(vkpool *pool, const vkpool_node *node)
{
    uint32_t guard_bytes = vkpool_get_guard_bytes(node);
    if (!guard_bytes)
        return true;
    const vkpool_metadata *metadata = vkpool_get_metadata(pool, node);
    const vkpool_block *block = vkpool_get_block(pool, node);
    const unsigned char *start = (const unsigned char *)block->mapped + node->offset;
    for (VkDeviceSize offset = 0; offset < vkpool_get_range_size(node); offset++) {
        if (offset == guard_bytes)
            offset += metadata->size;
        if (start[offset] != VKPOOL_FILL_GUARD) {
            vkpool_log_message(&pool->log, VKPOOL_LOG_ERROR,
                               "out-of-bounds write %s of \"%s\", at byte %" PRId64 " of its %" PRIu64
                               " (block %" PRIu64 ", offset %" PRIu64 ")",
                               offset < guard_bytes ? "before the start" : "past the end",
                               metadata->name ? metadata->name : "unnamed", (int64_t)offset - guard_bytes,
                               metadata->size, block->serial, node->offset + guard_bytes);
            return false;
        }
    }
    return true;
}

void vkpool_destroy_guards(vkpool *pool, const vkpool_node *node)
{
    const vkpool_block *block = vkpool_get_block(pool, node);
    if (block->dedicated) /* it is about to be freed, and may be shared with another process */
        return;
    vkpool_verify_guards(pool, node);
    size_t range_bytes = (size_t)vkpool_get_range_size(node);
    if (pool->settings.debug & VKPOOL_DEBUG_FILL) {
        memset(block->mapped + node->offset, VKPOOL_FILL_FREED, range_bytes);
        guards_flush(pool, block, node);
    }
    vkpool_poison(block->mapped + node->offset, range_bytes, true);
}
