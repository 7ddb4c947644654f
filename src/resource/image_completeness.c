#include "resource/image_completeness.h"

#include "alloc/metadata.h"
#include "device/format.h"
#include "vkpool/defrag.h"

constexpr VkImageAspectFlags COMPLETENESS_DEPTH_STENCIL =
    VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT;

typedef struct vkpool_uploaded_subresources {
    size_t missing_count;
    uint64_t bits[]; /* by aspect, then level, then layer; set once it is uploaded */
} vkpool_uploaded_subresources;

/* Depth and stencil have a layout each. The planes of an image share one. */
static size_t completeness_count_aspects(VkImageAspectFlags aspects)
{
    return aspects == COMPLETENESS_DEPTH_STENCIL ? 2 : 1;
}

/* Returns the record of an incomplete image, which is created on first use, or nullptr if host memory is
 * exhausted. */
static vkpool_uploaded_subresources *completeness_ensure_record(vkpool *pool, vkpool_node *node,
                                                                size_t subresource_count)
{
    vkpool_uploaded_subresources **record = vkpool_sparse_array_ensure(
        &pool->allocator.uploaded_subresources, &pool->host, vkpool_get_node_index(node), sizeof(void *));
    if (!record)
        return nullptr;
    if (!*record) {
        *record = vkpool_host_zalloc(&pool->host, 1,
                                     sizeof **record + (subresource_count + 63) / 64 * sizeof(uint64_t));
        if (*record)
            (*record)->missing_count = subresource_count;
        node->tag |= VKPOOL_TAG_NEEDS_SLOW_FREE;
    }
    return *record;
}

/* Marks `range` as uploaded, and returns true if nothing is missing any more. If host memory is exhausted,
 * the range stays missing, which only keeps the image from moving. */
static bool completeness_add_range(vkpool *pool, vkpool_node *node, const VkImageSubresourceRange *range)
{
    const vkpool_packed_image_info *image = &vkpool_get_metadata(pool, node)->image;
    size_t layer_count =
        range->layerCount == VK_REMAINING_ARRAY_LAYERS ? image->layer_count : range->layerCount;
    size_t aspect_count = completeness_count_aspects(range->aspectMask);
    size_t image_aspect_count = completeness_count_aspects(vkpool_get_format_aspects(image->format));
    size_t subresource_count = image_aspect_count * image->level_count * image->layer_count;
    if (aspect_count * range->levelCount * layer_count == subresource_count)
        return true;
    vkpool_uploaded_subresources *record = completeness_ensure_record(pool, node, subresource_count);
    if (!record)
        return false;

    size_t first_aspect = range->aspectMask == VK_IMAGE_ASPECT_STENCIL_BIT ? image_aspect_count - 1 : 0;
    for (size_t aspect = first_aspect; aspect < first_aspect + aspect_count; aspect++) {
        for (size_t level = range->baseMipLevel; level < range->baseMipLevel + range->levelCount; level++) {
            size_t first = (aspect * image->level_count + level) * image->layer_count + range->baseArrayLayer;
            assert(first + layer_count <= subresource_count);
            for (size_t index = first; index < first + layer_count; index++) {
                uint64_t bit = UINT64_C(1) << index % 64;
                record->missing_count -= !(record->bits[index / 64] & bit);
                record->bits[index / 64] |= bit;
            }
        }
    }
    return !record->missing_count;
}

static void completeness_set_complete(vkpool *pool, const vkpool_node *node, vkpool_movable_state *movable)
{
    vkpool_free_uploaded_subresources(pool, node);
    movable->flags = (uint16_t)((movable->flags & ~VKPOOL_MOVABLE_INCOMPLETE) | VKPOOL_MOVABLE_COMPLETE);
}

void vkpool_note_image_upload(vkpool *pool, uint64_t id, const VkImageSubresourceRange *range,
                              bool initializes)
{
    vkpool_lock_pool(pool);
    vkpool_node *node = vkpool_find_node(&pool->nodes, id);
    vkpool_movable_state *movable = node ? vkpool_find_movable_state(pool, node) : nullptr;
    if (movable && !(movable->flags & VKPOOL_MOVABLE_COMPLETE) &&
        (initializes || movable->flags & VKPOOL_MOVABLE_INCOMPLETE)) {
        assert(vkpool_get_resource_type(node) == VKPOOL_RESOURCE_IMAGE);
        movable->flags |= VKPOOL_MOVABLE_INCOMPLETE;
        if (completeness_add_range(pool, node, range))
            completeness_set_complete(pool, node, movable);
    }
    vkpool_unlock_pool(pool);
}

VkResult vkpool_declare_image_complete(vkpool *pool, const vkpool_allocation *allocation)
{
    const vkpool_node *node = vkpool_lock_and_find_allocation(pool, allocation, __func__);
    if (!node)
        return VK_ERROR_VALIDATION_FAILED_EXT;
    VkResult result = VK_SUCCESS;
    vkpool_movable_state *movable = vkpool_find_movable_state(pool, node);
    if (vkpool_get_resource_type(node) != VKPOOL_RESOURCE_IMAGE)
        result = VKPOOL_REJECT(VKPOOL_NODE_CALL(pool, __func__, node),
                               "allocation.id (0x%" PRIx64 ") is not that of an image that vkpool created",
                               allocation->id);
    else if (movable)
        completeness_set_complete(pool, node, movable);
    vkpool_unlock_pool(pool);
    return result;
}
