/* Recreates a moved buffer or image from its saved create info. Runs without the pool's lock. */
#include "defrag/recreate_resource.h"

#include "resource/binding.h"
#include "resource/handle.h"

#include <assert.h>

static bool meets_requirements(const vkpool_allocation *destination, const vkpool_request *request)
{
    return request->size <= destination->size && destination->offset % request->alignment == 0 &&
           request->type_bits >> destination->memory_type & 1;
}

VkResult vkpool_recreate_resource(vkpool *pool, const vkpool_call *call, const vkpool_pending_move *pending,
                                  vkpool_move *move)
{
    assert(pending->status.state == VKPOOL_MOVE_RESERVED && pending->resource_type != VKPOOL_RESOURCE_NONE);
    if (pending->resource_type == VKPOOL_RESOURCE_SLICE)
        return VK_SUCCESS;
    vkpool_alloc_desc desc = {.options = &(vkpool_alloc_options){.flags = VKPOOL_ALLOC_MOVABLE}};
    VkBufferCreateInfo buffer_info;
    VkImageCreateInfo image_info;
    if (pending->resource_type == VKPOOL_RESOURCE_BUFFER) {
        buffer_info = vkpool_restore_buffer_info(pending->metadata, pending->movable->saved_chain);
        desc.buffer_info = &buffer_info;
    } else {
        image_info = vkpool_restore_image_info(pending->metadata, pending->movable->saved_chain);
        desc.image_info = &image_info;
    }
    VkResult result = vkpool_create_resource(pool, call, &desc);
    if (result != VK_SUCCESS)
        return result;

    /* Without maintenance4, identical create infos do not guarantee an identical image alignment. */
    vkpool_request request;
    result = vkpool_make_request(pool, call, &desc, &request);
    if (result == VK_SUCCESS && !meets_requirements(&move->to, &request))
        result = VK_INCOMPLETE;
    if (result == VK_SUCCESS)
        result = vkpool_bind_in_gate(pool, desc.buffer, desc.image, move->to.memory, move->to.offset);
    if (result != VK_SUCCESS) {
        vkpool_destroy_resource(pool, &desc);
        return result;
    }
    move->buffer = desc.buffer;
    move->image = desc.image;
    if (desc.buffer)
        move->address =
            vkpool_get_buffer_address(&pool->device, desc.buffer, vkpool_get_buffer_usage(desc.buffer_info));
    return VK_SUCCESS;
}

void vkpool_destroy_recreated_resource(vkpool *pool, const vkpool_pending_move *pending,
                                       const vkpool_move *move)
{
    assert(pending->status.state == VKPOOL_MOVE_RESERVED);
    vkpool_destroy_handle(&pool->device, pending->resource_type,
                          vkpool_make_handle(pending->resource_type, move->buffer, move->image));
}
