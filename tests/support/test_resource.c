/* Creates, writes and checks test resources. It stages without vkpool_transfer, so that only allocation is
 * tested. */
#include "support/test_resource.h"

#include "support/fixture.h"
#include "support/resource_helpers.h"
#include "support/rng.h"

#include <vkpool/slice.h>

static uint32_t hash_pair(uint32_t seed, uint32_t index)
{
    rng_state rng = {(uint64_t)seed << 32 | index};
    rng.value = next_random(&rng);
    return (uint32_t)(next_random(&rng) >> 32);
}

static void init_buffer(test_resource *resource, const vkpool_alloc_options *options)
{
    VkDevice device = fixture.device;
    vkpool_buffer_desc desc = {.info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                        .size = resource->bytes,
                                        .usage = BUFFER_COPY_USAGE},
                               .access = resource->kind == MAPPED_BUFFER ? VKPOOL_ACCESS_DYNAMIC
                                                                         : VKPOOL_ACCESS_GPU,
                               .options = options};
    if (resource->kind == CREATED_BUFFER || resource->kind == MAPPED_BUFFER) {
        vkpool_buffer created;
        CHECK(vkpool_create_buffer(fixture.pool, &desc, &created));
        resource->buffer = created.buffer;
        resource->allocation = created.allocation;
        return;
    }
    CHECK(vkCreateBuffer(device, &desc.info, nullptr, &resource->buffer));
    vkpool_alloc_desc request = {.options = options};
    if (resource->kind == APPLICATION_BUFFER)
        request.buffer = resource->buffer;
    else
        vkGetBufferMemoryRequirements(device, resource->buffer, &request.requirements);
    CHECK(vkpool_alloc(fixture.pool, &request, &resource->allocation));
    if (resource->kind == MANUALLY_BOUND_BUFFER)
        CHECK(vkBindBufferMemory(device, resource->buffer, resource->allocation.memory,
                                 resource->allocation.offset));
}

static void init_image(test_resource *resource, const vkpool_alloc_options *options)
{
    resource->extent =
        (VkExtent3D){1 + hash_pair(resource->seed, 1) % 70, 1 + hash_pair(resource->seed, 2) % 70, 1};
    resource->bytes = 4 * resource->extent.width * resource->extent.height;
    vkpool_image_desc desc = {
        .info = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                 .imageType = VK_IMAGE_TYPE_2D,
                 .format = VK_FORMAT_R8G8B8A8_UNORM,
                 .extent = resource->extent,
                 .mipLevels = 1,
                 .arrayLayers = 1,
                 .samples = VK_SAMPLE_COUNT_1_BIT,
                 .tiling = resource->kind == LINEAR_IMAGE ? VK_IMAGE_TILING_LINEAR : VK_IMAGE_TILING_OPTIMAL,
                 .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT},
        .options = options};
    if (resource->kind == APPLICATION_IMAGE) {
        CHECK(vkCreateImage(fixture.device, &desc.info, nullptr, &resource->image));
        CHECK(vkpool_alloc(fixture.pool, &(vkpool_alloc_desc){.image = resource->image, .options = options},
                           &resource->allocation));
        return;
    }
    vkpool_image created;
    CHECK(vkpool_create_image(fixture.pool, &desc, &created));
    resource->image = created.image;
    resource->allocation = created.allocation;
}

test_resource create_test_resource(test_resource_kind kind, uint32_t seed,
                                   const vkpool_alloc_options *options)
{
    test_resource resource = {
        .kind = kind, .seed = seed, .bytes = 1 + hash_pair(seed, 1) % (4U << hash_pair(seed, 2) % 14)};
    if (kind == SLICE) {
        vkpool_slice_desc desc = {.size = resource.bytes,
                                  .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT,
                                  .stride = hash_pair(seed, 3) % 40,
                                  .options = options};
        vkpool_slice slice;
        CHECK(vkpool_alloc_slice(fixture.pool, &desc, &slice));
        resource.buffer = slice.buffer;
        resource.buffer_offset = slice.offset;
        resource.allocation = slice.allocation;
    } else if (kind >= APPLICATION_IMAGE) {
        init_image(&resource, options);
    } else {
        init_buffer(&resource, options);
    }
    return resource;
}

void destroy_test_resource(const test_resource *resource)
{
    switch (resource->kind) {
    case SLICE:
        CHECK(vkpool_free_slice(fixture.pool, &(vkpool_slice){.allocation = resource->allocation}));
        break;
    case CREATED_BUFFER:
    case MAPPED_BUFFER:
        CHECK(vkpool_destroy_buffer(fixture.pool, &(vkpool_buffer){.allocation = resource->allocation}));
        break;
    case CREATED_IMAGE:
    case LINEAR_IMAGE:
        CHECK(vkpool_destroy_image(fixture.pool, &(vkpool_image){.allocation = resource->allocation}));
        break;
    default:
        vkDestroyBuffer(fixture.device, resource->buffer, nullptr);
        vkDestroyImage(fixture.device, resource->image, nullptr);
        CHECK(vkpool_free(fixture.pool, &resource->allocation));
    }
}

static uint8_t get_expected_byte(const test_resource *resource, VkDeviceSize index)
{
    return (uint8_t)hash_pair(resource->seed, (uint32_t)index);
}

/* The size in the staging buffer, rounded up because a copy to an image must start at a multiple of the texel
 * size. */
static VkDeviceSize get_staged_bytes(const test_resource *resource)
{
    return (resource->bytes + 3) / 4 * 4;
}

static vkpool_buffer create_staging(const test_resource *resources, uint32_t count, vkpool_access access)
{
    vkpool_buffer_desc desc = {.info = {.usage = BUFFER_COPY_USAGE}, .access = access};
    for (uint32_t i = 0; i < count; i++)
        desc.info.size += get_staged_bytes(&resources[i]);
    vkpool_buffer staging;
    CHECK(vkpool_create_buffer(fixture.pool, &desc, &staging));
    return staging;
}

static VkBufferImageCopy make_whole_image_copy(const test_resource *resource, VkDeviceSize staging_offset)
{
    return (VkBufferImageCopy){.bufferOffset = staging_offset,
                               .imageSubresource = {.aspectMask = VK_IMAGE_ASPECT_COLOR_BIT, .layerCount = 1},
                               .imageExtent = resource->extent};
}

void write_test_resources(test_resource *resources, uint32_t count)
{
    vkpool_buffer staging = create_staging(resources, count, VKPOOL_ACCESS_UPLOAD);
    gpu_batch batch = gpu_begin(fixture.gpu);
    VkDeviceSize offset = 0;
    for (test_resource *resource = resources; resource < resources + count;
         offset += get_staged_bytes(resource++)) {
        if (resource->is_written)
            continue;
        resource->is_written = true;
        uint8_t *bytes = resource->kind == MAPPED_BUFFER ? resource->allocation.mapped
                                                         : (uint8_t *)staging.allocation.mapped + offset;
        for (VkDeviceSize i = 0; i < resource->bytes; i++)
            bytes[i] = get_expected_byte(resource, i);
        if (resource->image) {
            const VkImageLayout layout = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
            VkBufferImageCopy copy = make_whole_image_copy(resource, offset);
            gpu_record_transition(batch.commands, resource->image, VK_IMAGE_LAYOUT_UNDEFINED, layout);
            vkCmdCopyBufferToImage(batch.commands, staging.buffer, resource->image, layout, 1, &copy);
            gpu_record_transition(batch.commands, resource->image, layout,
                                  VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL);
        } else if (resource->kind == MAPPED_BUFFER) {
            CHECK(vkpool_flush(fixture.pool, &resource->allocation, 0, VK_WHOLE_SIZE));
        } else {
            VkBufferCopy copy = {offset, resource->buffer_offset, resource->bytes};
            vkCmdCopyBuffer(batch.commands, staging.buffer, resource->buffer, 1, &copy);
        }
    }
    gpu_finish(fixture.gpu, &batch);
    CHECK(vkpool_destroy_buffer(fixture.pool, &staging));
}

uint32_t count_corrupt_resources(const test_resource *resources, uint32_t count)
{
    vkpool_buffer staging = create_staging(resources, count, VKPOOL_ACCESS_READBACK);
    gpu_batch batch = gpu_begin(fixture.gpu);
    VkDeviceSize offset = 0;
    for (const test_resource *resource = resources; resource < resources + count;
         offset += get_staged_bytes(resource++)) {
        VkBufferImageCopy texels = make_whole_image_copy(resource, offset);
        VkBufferCopy bytes = {resource->buffer_offset, offset, resource->bytes};
        if (resource->image)
            vkCmdCopyImageToBuffer(batch.commands, resource->image, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
                                   staging.buffer, 1, &texels);
        else
            vkCmdCopyBuffer(batch.commands, resource->buffer, staging.buffer, 1, &bytes);
    }
    gpu_finish(fixture.gpu, &batch);
    CHECK(vkpool_invalidate(fixture.pool, &staging.allocation, 0, VK_WHOLE_SIZE));

    uint32_t corrupt_count = 0;
    const uint8_t *actual = staging.allocation.mapped;
    for (const test_resource *resource = resources; resource < resources + count;
         actual += get_staged_bytes(resource++)) {
        VkDeviceSize intact = 0;
        while (intact < resource->bytes && actual[intact] == get_expected_byte(resource, intact))
            intact++;
        corrupt_count += intact < resource->bytes;
    }
    CHECK(vkpool_destroy_buffer(fixture.pool, &staging));
    return corrupt_count;
}

uint32_t churn_test_resources(uint32_t count, uint32_t rounds, uint32_t seed)
{
    test_resource *resources = allocate_zeroed(count, sizeof *resources);
    uint32_t corrupt_count = 0;
    for (uint32_t round = 0; round < rounds; round++) {
        for (uint32_t i = 0; i < count; i++) {
            uint32_t resource_seed = hash_pair(seed, round * count + i);
            if (round > 0 && hash_pair(resource_seed, 4) % 2)
                continue;
            if (round > 0)
                destroy_test_resource(&resources[i]);
            resources[i] = create_test_resource((test_resource_kind)(resource_seed % RESOURCE_KIND_COUNT),
                                                resource_seed, nullptr);
        }
        write_test_resources(resources, count);
        corrupt_count += count_corrupt_resources(resources, count);
    }
    for (uint32_t i = 0; i < count; i++)
        destroy_test_resource(&resources[i]);
    free(resources);
    return corrupt_count;
}
