/* Explicit binds, aliasing onto an allocation, and disjoint images. bufferImageGranularity is 1024. */
#include "resource/helpers.h"
#include "support/fixture_frames.h"
#include "support/resource_helpers.h"

#include <vkpool/arena.h>
#include <vkpool/bind.h>
#include <vkpool/slice.h>
#include <vkpool/sparse.h>

static void resources_are_bound_at_their_offsets_and_may_overlap(void **)
{
    open_with_resource_features();
    vkpool_allocation before = allocate_memory(1024, 16, VKPOOL_KIND_UNKNOWN);
    vkpool_allocation shared = allocate_memory(8192, 16, VKPOOL_KIND_UNKNOWN);
    sim_allow_aliasing(fixture.sim, true);
    VkBuffer buffer;
    VkImage image;
    assert_success(vkpool_create_buffer_at(
        fixture.pool, &shared, 4096 - 16,
        &(VkBufferCreateInfo){.size = 4096 + 16, .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT}, &buffer));
    assert_success(vkpool_create_image_at(fixture.pool, &shared, 2048,
                                          &(VkImageCreateInfo){.format = VK_FORMAT_R8G8B8A8_UNORM,
                                                               .extent = {32, 32},
                                                               .usage = VK_IMAGE_USAGE_SAMPLED_BIT},
                                          &image));
    assert_true(get_buffer_state(buffer).memory == shared.memory &&
                get_image_state(image).memory == shared.memory);
    assert_int_equal(get_buffer_state(buffer).offset, 1024 + 4096 - 16);
    assert_int_equal(get_image_state(image).offset, 1024 + 2048);
    destroy_raw_buffer(buffer);
    destroy_raw_image(image);
    assert_success(vkpool_free_many(fixture.pool, (vkpool_allocation[]){before, shared}, 2));
}

static void a_resource_that_does_not_fit_is_rejected_and_destroyed(void **)
{
    open_with_resource_features();
    vkpool_allocation allocation = allocate_memory(4096, 16, VKPOOL_KIND_UNKNOWN);
    VkBufferCreateInfo info = make_buffer_info(1024);
    VkBuffer buffer;
    assert_invalid_usage(vkpool_create_buffer_at(fixture.pool, &allocation, 3088, &info, &buffer),
                         "requires 1024 bytes");
    assert_invalid_usage(vkpool_create_buffer_at(fixture.pool, &allocation, 0 - UINT64_C(16), &info, &buffer),
                         "1024 bytes");
    assert_invalid_usage(vkpool_create_buffer_at(fixture.pool, &allocation, 8, &info, &buffer),
                         "alignment of 16");
    sim_override_requirements(fixture.sim, &(sim_requirements){.type_bits = 2});
    assert_invalid_usage(vkpool_create_buffer_at(fixture.pool, &allocation, 0, &info, &buffer),
                         "memoryTypeBits (0x2)");
    sim_override_requirements(fixture.sim, &(sim_requirements){.requires_dedicated = true});
    assert_invalid_usage(vkpool_create_buffer_at(fixture.pool, &allocation, 0, &info, &buffer),
                         "is not dedicated");
    assert_true(buffer == VK_NULL_HANDLE);
    assert_int_equal(sim_get_counters(fixture.sim).live_buffers + sim_get_counters(fixture.sim).bind_calls,
                     0);
    assert_success(vkpool_free(fixture.pool, &allocation));
}

static void a_resource_of_another_kind_must_stay_within_whole_pages(void **)
{
    open_with_resource_features();
    vkpool_allocation linear[] = {allocate_memory(256, 16, VKPOOL_KIND_LINEAR),
                                  allocate_memory(3072, 16, VKPOOL_KIND_LINEAR)};
    assert_int_equal(linear[1].offset, 256);
    VkBuffer buffer;
    VkBufferCreateInfo same_kind = make_buffer_info(3072);
    assert_success(vkpool_create_buffer_at(fixture.pool, &linear[1], 0, &same_kind, &buffer));
    destroy_raw_buffer(buffer);

    sim_override_requirements(fixture.sim, &(sim_requirements){.size = 512, .alignment = 256});
    VkImageCreateInfo info = make_image_info(8, 8, 0);
    for (VkDeviceSize offset = 0; offset + 512 <= 3072; offset += 256) {
        VkImage image;
        VkResult result = vkpool_create_image_at(fixture.pool, &linear[1], offset, &info, &image);
        if (256 + offset >= 1024 && 256 + offset + 512 <= 3072) {
            assert_success(result);
            destroy_raw_image(image);
        } else {
            assert_invalid_usage(result, "bufferImageGranularity");
        }
    }
    assert_success(vkpool_free_many(fixture.pool, linear, 2));
}

static void an_image_of_unknown_tiling_requires_its_kind(void **)
{
    open_with_resource_features();
    sim_override_requirements(fixture.sim, &(sim_requirements){.size = 512, .alignment = 256});
    vkpool_image_desc desc = {make_image_info(8, 8, 0),
                              .options = &(vkpool_alloc_options){VKPOOL_ALLOC_NO_BIND}};
    vkpool_image owned;
    assert_success(vkpool_create_image(fixture.pool, &desc, &owned));
    assert_true(get_image_state(owned.image).memory == VK_NULL_HANDLE);
    assert_success(vkpool_bind(fixture.pool, &owned.allocation, &(vkpool_bind_desc){.image = owned.image}));

    sim_allow_aliasing(fixture.sim, true);
    vkpool_bind_desc other = {.image = create_raw_image(&desc.info)};
    assert_invalid_usage(vkpool_bind(fixture.pool, &owned.allocation, &other),
                         "desc.image_info or desc.kind");
    other.kind = VKPOOL_KIND_OPTIMAL;
    assert_success(vkpool_bind(fixture.pool, &owned.allocation, &other));
    destroy_raw_image(other.image);
    assert_success(vkpool_destroy_image(fixture.pool, &owned));
}

static void a_dedicated_block_accepts_only_its_resource_unless_it_is_aliasable(void **)
{
    open_with_resource_features();
    sim_allow_aliasing(fixture.sim, true);
    for (uint32_t aliasable = 0; aliasable <= VKPOOL_ALLOC_ALIASABLE; aliasable += VKPOOL_ALLOC_ALIASABLE) {
        vkpool_bind_desc owned = {.buffer = create_raw_buffer(400, 0, 0)};
        VkImageCreateInfo info = make_image_info(8, 8, 0);
        sim_override_requirements(fixture.sim, &(sim_requirements){.size = 256, .alignment = 256});
        vkpool_bind_desc other = {.image = create_raw_image(&info)};
        sim_override_requirements(fixture.sim, nullptr);
        vkpool_alloc_options options = {VKPOOL_ALLOC_DEDICATED | VKPOOL_ALLOC_NO_BIND | aliasable};
        vkpool_allocation allocation;
        assert_success(vkpool_alloc(
            fixture.pool, &(vkpool_alloc_desc){.buffer = owned.buffer, .options = &options}, &allocation));
        if (aliasable)
            assert_success(vkpool_bind(fixture.pool, &allocation, &other));
        else
            assert_invalid_usage(vkpool_bind(fixture.pool, &allocation, &other), "VKPOOL_ALLOC_ALIASABLE");
        assert_success(vkpool_bind(fixture.pool, &allocation, &owned));
        assert_true(get_buffer_state(owned.buffer).memory == allocation.memory);
        destroy_raw_buffer(owned.buffer);
        destroy_raw_image(other.image);
        assert_success(vkpool_free(fixture.pool, &allocation));
    }
}

static void slices_and_movable_allocations_accept_no_other_resource(void **)
{
    open_with_resource_features();
    vkpool_buffer_desc desc = {make_buffer_info(256),
                               .options = &(vkpool_alloc_options){VKPOOL_ALLOC_MOVABLE}};
    vkpool_buffer movable;
    vkpool_slice slice;
    VkBuffer buffer;
    assert_success(vkpool_create_buffer(fixture.pool, &desc, &movable));
    assert_success(vkpool_alloc_slice(fixture.pool, &(vkpool_slice_desc){256, desc.info.usage}, &slice));
    assert_invalid_usage(vkpool_create_buffer_at(fixture.pool, &movable.allocation, 0, &desc.info, &buffer),
                         "movable");
    assert_invalid_usage(vkpool_create_buffer_at(fixture.pool, &slice.allocation, 0, &desc.info, &buffer),
                         "slice");
    assert_success(vkpool_destroy_buffer(fixture.pool, &movable));
    assert_success(vkpool_free_slice(fixture.pool, &slice));
}

static void device_group_chains_reach_the_driver(void **)
{
    open_with_resource_features();
    const uint32_t index = 0;
    VkMemoryAllocateFlagsInfo mask = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                      VK_MEMORY_ALLOCATE_DEVICE_MASK_BIT, 1};
    VkBindBufferMemoryDeviceGroupInfo for_buffer = {VK_STRUCTURE_TYPE_BIND_BUFFER_MEMORY_DEVICE_GROUP_INFO,
                                                    nullptr, 1, &index};
    VkBindImageMemoryDeviceGroupInfo for_image = {VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_DEVICE_GROUP_INFO,
                                                  nullptr, 1, &index};
    vkpool_alloc_options options = {VKPOOL_ALLOC_NO_BIND};
    assert_success(
        vkpool_create_arena(fixture.pool, &(vkpool_arena_desc){.memory_next = &mask}, &options.arena));
    vkpool_buffer buffer;
    vkpool_image image;
    assert_success(vkpool_create_buffer(
        fixture.pool, &(vkpool_buffer_desc){make_buffer_info(64), .options = &options}, &buffer));
    assert_success(vkpool_create_image(
        fixture.pool, &(vkpool_image_desc){make_image_info(8, 8, 0), .options = &options}, &image));
    assert_success(vkpool_bind(fixture.pool, &buffer.allocation,
                               &(vkpool_bind_desc){.buffer = buffer.buffer, .next = &for_buffer}));
    assert_success(vkpool_bind(fixture.pool, &image.allocation,
                               &(vkpool_bind_desc){.image = image.image, .next = &for_image}));
    assert_int_equal(get_memory_state(buffer.allocation.memory).flags, VK_MEMORY_ALLOCATE_DEVICE_MASK_BIT);
    assert_int_equal(get_buffer_state(buffer.buffer).bind_chain[0], for_buffer.sType);
    assert_int_equal(get_image_state(image.image).bind_chain[0], for_image.sType);
    assert_int_equal(get_image_state(image.image).offset, image.allocation.offset);
    assert_success(vkpool_destroy_arena(fixture.pool, options.arena));
}

static void each_plane_gets_an_allocation_and_all_are_bound_in_one_call(void **)
{
    open_with_resource_features();
    const VkFormat formats[] = {VK_FORMAT_G8_B8R8_2PLANE_420_UNORM, VK_FORMAT_G8_B8_R8_3PLANE_420_UNORM};
    const uint32_t flags[] = {0, VKPOOL_ALLOC_DEDICATED, VKPOOL_ALLOC_NO_BIND};
    for (uint32_t i = 0; i < 6; i++) {
        uint32_t count = 2 + i % 2;
        VkImageCreateInfo info = make_planar_image_info(formats[i % 2]);
        vkpool_alloc_desc desc = {.image = create_raw_image(&info),
                                  .image_info = &info,
                                  .name = "video",
                                  .options = &(vkpool_alloc_options){flags[i / 2]}};
        vkpool_allocation planes[VKPOOL_MAX_PLANES];
        uint64_t binds = sim_get_counters(fixture.sim).bind_calls;
        assert_success(vkpool_alloc_planes(fixture.pool, &desc, count, planes));
        assert_int_equal(sim_get_counters(fixture.sim).bind_calls - binds,
                         flags[i / 2] != VKPOOL_ALLOC_NO_BIND);
        assert_int_equal(planes[0].size, 256 * 128);
        assert_int_equal(planes[count - 1].size, 256 * 128 / 2 / (count - 1));
        destroy_raw_image(desc.image);
        assert_success(vkpool_free_many(fixture.pool, planes, count));
    }
}

static VkImageAspectFlags queried_aspects, bound_aspects;

static VKAPI_ATTR void VKAPI_CALL record_requirements_query(VkDevice device,
                                                            const VkImageMemoryRequirementsInfo2 *info,
                                                            VkMemoryRequirements2 *out)
{
    queried_aspects |= ((const VkImagePlaneMemoryRequirementsInfo *)info->pNext)->planeAspect;
    out->memoryRequirements = (VkMemoryRequirements){4096, 256, 1};
}

static VKAPI_ATTR VkResult VKAPI_CALL record_binds(VkDevice device, uint32_t count,
                                                   const VkBindImageMemoryInfo *infos)
{
    for (uint32_t i = 0; i < count; i++)
        bound_aspects |= ((const VkBindImagePlaneMemoryInfo *)infos[i].pNext)->planeAspect;
    return VK_SUCCESS;
}

static void a_drm_modifier_has_memory_planes(void **)
{
    fixture_open_with_frames((fixture_desc){
        .sim.features = RESOURCE_FEATURES,
        .overrides = {{"vkGetImageMemoryRequirements2", (PFN_vkVoidFunction)record_requirements_query},
                      {"vkBindImageMemory2", (PFN_vkVoidFunction)record_binds}}});
    VkImageCreateInfo info = make_planar_image_info(VK_FORMAT_G8_B8R8_2PLANE_420_UNORM);
    info.tiling = VK_IMAGE_TILING_DRM_FORMAT_MODIFIER_EXT;
    vkpool_alloc_desc desc = {.image = create_raw_image(&info), .image_info = &info};
    vkpool_allocation planes[4];
    assert_success(vkpool_alloc_planes(fixture.pool, &desc, 4, planes));
    assert_int_equal(queried_aspects,
                     VK_IMAGE_ASPECT_MEMORY_PLANE_0_BIT_EXT | VK_IMAGE_ASPECT_MEMORY_PLANE_1_BIT_EXT |
                         VK_IMAGE_ASPECT_MEMORY_PLANE_2_BIT_EXT | VK_IMAGE_ASPECT_MEMORY_PLANE_3_BIT_EXT);
    assert_int_equal(bound_aspects, queried_aspects);
    destroy_raw_image(desc.image);
    assert_success(vkpool_free_many(fixture.pool, planes, 4));
}

static void invalid_planes_are_rejected_by_argument_name(void **)
{
    open_with_resource_features();
    VkImageCreateInfo info = make_planar_image_info(VK_FORMAT_G8_B8R8_2PLANE_420_UNORM);
    VkImage image = create_raw_image(&info);
    vkpool_alloc_desc desc = {.image = image, .image_info = &info};
    vkpool_allocation out[VKPOOL_MAX_PLANES];
    assert_invalid_usage(vkpool_alloc_planes(fixture.pool, &desc, 2, nullptr), "out is NULL");
    assert_invalid_usage(vkpool_alloc_planes(fixture.pool, nullptr, 2, out), "desc is NULL");
    assert_invalid_usage(vkpool_alloc_planes(fixture.pool, &desc, 0, out), "plane_count (0)");
    assert_invalid_usage(vkpool_alloc_planes(fixture.pool, &desc, 5, out), "plane_count (5)");
    assert_invalid_usage(vkpool_alloc_planes(fixture.pool, &desc, 3, out), "has 2 plane");
    assert_invalid_usage(vkpool_alloc_planes(fixture.pool, &(vkpool_alloc_desc){.image = image}, 2, out),
                         "image_info");
    desc.options = &(vkpool_alloc_options){VKPOOL_ALLOC_MOVABLE};
    assert_invalid_usage(vkpool_alloc_planes(fixture.pool, &desc, 2, out), "MOVABLE");
    info.flags = 0;
    assert_invalid_usage(vkpool_alloc_planes(fixture.pool, &desc, 2, out), "DISJOINT");
    desc.requirements.size = 1;
    assert_invalid_usage(vkpool_alloc_planes(fixture.pool, &desc, 2, out), "desc.requirements");
    destroy_raw_image(image);
}

static void invalid_binds_are_rejected_by_argument_name(void **)
{
    open_with_resource_features();
    vkpool_allocation allocation = allocate_memory(4096, 16, VKPOOL_KIND_UNKNOWN);
    vkpool_bind_desc desc = {.buffer = create_raw_buffer(64, 0, 0)};
    VkBufferCreateInfo info = make_buffer_info(0);
    VkBuffer buffer;
    VkImage image;
    assert_invalid_usage(vkpool_bind(fixture.pool, &allocation, nullptr), "desc is NULL");
    assert_invalid_usage(vkpool_bind(fixture.pool, nullptr, &desc), "allocation is NULL");
    assert_invalid_usage(vkpool_bind(fixture.pool, &(vkpool_allocation){}, &desc), "not an allocation");
    assert_invalid_usage(vkpool_bind(fixture.pool, &allocation, &(vkpool_bind_desc){}),
                         "desc.buffer and desc.image");
    desc.kind = (vkpool_kind)9;
    assert_invalid_usage(vkpool_bind(fixture.pool, &allocation, &desc), "desc.kind");
    assert_invalid_usage(vkpool_create_buffer_at(fixture.pool, &allocation, 0, &info, &buffer), "info.size");
    assert_invalid_usage(vkpool_create_buffer_at(fixture.pool, &allocation, 0, nullptr, &buffer),
                         "info is NULL");
    assert_invalid_usage(vkpool_create_buffer_at(fixture.pool, nullptr, 0, &info, &buffer),
                         "allocation is NULL");
    assert_invalid_usage(vkpool_create_buffer_at(fixture.pool, &allocation, 0, &info, nullptr),
                         "out is NULL");
    assert_invalid_usage(vkpool_create_image_at(fixture.pool, &allocation, 0, nullptr, &image),
                         "info is NULL");
    assert_invalid_usage(vkpool_create_image_at(fixture.pool, &allocation, 0, nullptr, nullptr),
                         "out is NULL");
    destroy_raw_buffer(desc.buffer);
    assert_success(vkpool_free(fixture.pool, &allocation));
}

static void vulkan_1_0_binds_and_reports_what_chains_and_planes_require(void **)
{
    open_on_vulkan_1_0();
    vkpool_allocation allocation = allocate_memory(4096, 16, VKPOOL_KIND_UNKNOWN);
    VkImageCreateInfo info = make_image_info(8, 8, 0);
    vkpool_bind_desc desc = {.image = create_raw_image(&info), .offset = 1024, .next = &info};
    assert_invalid_usage(vkpool_bind(fixture.pool, &allocation, &desc), "VKPOOL_ENABLED_BIND2");
    desc.next = nullptr;
    assert_success(vkpool_bind(fixture.pool, &allocation, &desc));
    info.flags = VK_IMAGE_CREATE_DISJOINT_BIT;
    vkpool_allocation out[2];
    assert_invalid_usage(vkpool_alloc_planes(fixture.pool,
                                             &(vkpool_alloc_desc){.image = desc.image, .image_info = &info},
                                             2, out),
                         "Vulkan 1.1");
    destroy_raw_image(desc.image);
    assert_success(vkpool_free(fixture.pool, &allocation));
    fixture_close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(resources_are_bound_at_their_offsets_and_may_overlap),
        TEST_CASE(a_resource_that_does_not_fit_is_rejected_and_destroyed),
        TEST_CASE(a_resource_of_another_kind_must_stay_within_whole_pages),
        TEST_CASE(an_image_of_unknown_tiling_requires_its_kind),
        TEST_CASE(a_dedicated_block_accepts_only_its_resource_unless_it_is_aliasable),
        TEST_CASE(slices_and_movable_allocations_accept_no_other_resource),
        TEST_CASE(device_group_chains_reach_the_driver),
        TEST_CASE(each_plane_gets_an_allocation_and_all_are_bound_in_one_call),
        TEST_CASE(a_drm_modifier_has_memory_planes),
        TEST_CASE(invalid_planes_are_rejected_by_argument_name),
        TEST_CASE(invalid_binds_are_rejected_by_argument_name),
        TEST_CASE(vulkan_1_0_binds_and_reports_what_chains_and_planes_require),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
