/* Create infos with flags, a chain, an initial layout or omitted dimensions. */
#include "support/fixture_frames.h"
#include "support/pattern.h"
#include "support/resource_helpers.h"

#include <vkpool/alias.h>
#include <vkpool/arena.h>
#include <vkpool/bind.h>
#include <vkpool/sparse.h>

constexpr VkBufferUsageFlags ADDRESS_USAGE = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
constexpr uint32_t CAPTURE_FEATURES = SIM_DEVICE_ADDRESS | SIM_DESCRIPTOR_BUFFER | SIM_CAPTURE_REPLAY;
constexpr VkMemoryAllocateFlags CAPTURE_FLAGS =
    VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT | VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT;
constexpr VkBufferCreateFlags BUFFER_DESCRIPTOR_CAPTURE = 0x20;
constexpr VkImageCreateFlags IMAGE_DESCRIPTOR_CAPTURE = 0x10000;

static const vkpool_alloc_options movable = {.flags = VKPOOL_ALLOC_MOVABLE,
                                             .resting_layout = VK_IMAGE_LAYOUT_GENERAL};

static VkResult try_create_image(VkImageCreateInfo info, const vkpool_alloc_options *options)
{
    vkpool_image image;
    VkResult result =
        vkpool_create_image(fixture.pool, &(vkpool_image_desc){.info = info, .options = options}, &image);
    assert_success(vkpool_destroy_image(fixture.pool, &image));
    return result;
}

/* Returns what the device recorded about an image that was created from `info`. */
static sim_resource_info get_created_image_state(VkImageCreateInfo info)
{
    vkpool_image image = create_image(info);
    sim_resource_info state = get_image_state(image.image);
    assert_success(vkpool_destroy_image(fixture.pool, &image));
    return state;
}

static void a_height_of_0_is_rejected_only_for_an_attachment(void **)
{
    fixture_open((fixture_desc){});
    VkImageCreateInfo info = {
        .format = VK_FORMAT_R8G8B8A8_UNORM, .extent = {1280, 0}, .usage = VK_IMAGE_USAGE_SAMPLED_BIT};
    assert_int_equal(get_created_image_state(info).image_type, VK_IMAGE_TYPE_1D);

    const VkImageUsageFlags usages[] = {VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
                                        VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT,
                                        VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT | VK_IMAGE_USAGE_SAMPLED_BIT};
    vkpool_allocation memory = allocate_memory(MIB, 4 * KIB, VKPOOL_KIND_UNKNOWN);
    for (size_t i = 0; i < ARRAY_LENGTH(usages); i++) {
        info.usage = usages[i];
        info.imageType = i ? VK_IMAGE_TYPE_2D : VK_IMAGE_TYPE_1D;
        assert_invalid_usage(try_create_image(info, nullptr), "extent.height is 0");
        VkImage image;
        assert_invalid_usage(vkpool_create_image_at(fixture.pool, &memory, 0, &info, &image),
                             "extent.height is 0");
    }
    assert_success(vkpool_free(fixture.pool, &memory));
}

static void a_cube_has_6_layers_by_default(void **)
{
    fixture_open((fixture_desc){});
    VkImageCreateInfo info = make_image_desc(16).info;
    info.flags = VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT;
    assert_int_equal(get_created_image_state(info).layer_count, 6);
    info.arrayLayers = 12;
    assert_int_equal(get_created_image_state(info).layer_count, 12);
}

static void resources_that_a_copy_cannot_move_are_not_movable(void **)
{
    fixture_open(
        (fixture_desc){.sim.features = SIM_DEVICE_ADDRESS | SIM_RAY_TRACING | SIM_SEPARATE_DEPTH_STENCIL});
    const VkBufferUsageFlags usages[] = {VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR,
                                         0x01000000 /* micromap storage */};
    for (size_t i = 0; i < ARRAY_LENGTH(usages); i++) {
        vkpool_slice slice;
        vkpool_slice_desc slice_desc = {.size = KIB, .usage = usages[i], .options = &movable};
        assert_invalid_usage(vkpool_alloc_slice(fixture.pool, &slice_desc, &slice),
                             "cannot be moved by a copy");
        vkpool_buffer buffer;
        vkpool_buffer_desc buffer_desc = {.info = {.size = KIB, .usage = usages[i]}, .options = &movable};
        assert_invalid_usage(vkpool_create_buffer(fixture.pool, &buffer_desc, &buffer),
                             "cannot be moved by a copy");
    }
    assert_invalid_usage(
        try_create_image(make_image_info(16, 16, VK_IMAGE_CREATE_SUBSAMPLED_BIT_EXT), &movable),
        "SUBSAMPLED");

    VkImageCreateInfo info = {.format = VK_FORMAT_D32_SFLOAT_S8_UINT,
                              .extent = {16, 16},
                              .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT};
    vkpool_alloc_options options = movable;
    options.resting_layout = VK_IMAGE_LAYOUT_STENCIL_READ_ONLY_OPTIMAL;
    assert_invalid_usage(try_create_image(info, &options), "only for the aspect");
    options.resting_layout = VK_IMAGE_LAYOUT_DEPTH_ATTACHMENT_OPTIMAL;
    assert_invalid_usage(try_create_image(info, &options), "only for the aspect");
    info.format = VK_FORMAT_D32_SFLOAT;
    assert_success(try_create_image(info, &options));
}

static void transfer_usage_is_added_anywhere_in_a_buffer_chain(void **)
{
    fixture_open_with_frames((fixture_desc){.sim.features = SIM_MAINTENANCE5});
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){});
    /* Read-only storage: the library must not modify the application's chain. */
    static const sim_flags2_info usage = {SIM_STYPE_BUFFER_USAGE2, nullptr,
                                          VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};
    static const VkExternalMemoryBufferCreateInfo external = {
        VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, &usage};
    static const VkBufferOpaqueCaptureAddressCreateInfo address = {
        VK_STRUCTURE_TYPE_BUFFER_OPAQUE_CAPTURE_ADDRESS_CREATE_INFO, &external};
    const void *const chains[] = {&usage, &external, &address};
    unsigned char data[300];
    fill_pattern(data, sizeof data, 1);
    vkpool_buffer buffer;
    vkpool_buffer_desc desc = {.info.size = sizeof data};
    for (size_t i = 0; i < ARRAY_LENGTH(chains); i++) {
        desc.info.pNext = chains[i];
        assert_success(vkpool_create_buffer_with_data(transfer, fixture.commands, &desc, data, &buffer));
        assert_int_equal(get_buffer_state(buffer.buffer).usage,
                         usage.flags | VK_BUFFER_USAGE_TRANSFER_DST_BIT);
        record_pattern_check(buffer.buffer, 0, sizeof data, 1);
        assert_success(vkpool_free_later(fixture.pool, &buffer.allocation));
    }
    desc.info.pNext = &(sim_flags2_info){(VkStructureType)1999000000, &usage};
    assert_invalid_usage(vkpool_create_buffer_with_data(transfer, fixture.commands, &desc, data, &buffer),
                         "sType 1999000000");
    drain_frames();
}

static void the_usage_and_flags_of_an_image_are_read_from_its_chain(void **)
{
    fixture_open_with_frames((fixture_desc){.sim.features = SIM_EXTENDED_FLAGS});
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){});
    sim_flags2_info usage = {SIM_STYPE_IMAGE_USAGE2, nullptr, VK_IMAGE_USAGE_SAMPLED_BIT};
    sim_flags2_info flags = {SIM_STYPE_IMAGE_FLAGS2, &usage, VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT};
    vkpool_image_desc desc = {.info = {.pNext = &flags, .format = VK_FORMAT_R8_UNORM, .extent = {4, 4}}};
    unsigned char data[6 * 4 * 4] = {};
    vkpool_image image;
    assert_success(
        vkpool_create_image_with_data(transfer, fixture.commands, &desc, data, sizeof data, &image));
    assert_int_equal(get_image_state(image.image).usage, usage.flags | VK_IMAGE_USAGE_TRANSFER_DST_BIT);
    drain_frames();
    assert_int_equal(sim_get_image_layout(fixture.sim, image.image, (VkImageSubresource){.arrayLayer = 5}),
                     VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
    assert_success(vkpool_destroy_image(fixture.pool, &image));

    flags.flags = VK_IMAGE_CREATE_SPARSE_BINDING_BIT;
    assert_invalid_usage(try_create_image(desc.info, nullptr), "SPARSE_BINDING");
    flags.flags = VK_IMAGE_CREATE_ALIAS_BIT;
    assert_invalid_usage(try_create_image(desc.info, &movable), "ALIAS");
    usage.flags = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
    desc.info.extent.height = 0;
    assert_invalid_usage(try_create_image(desc.info, nullptr), "extent.height is 0");
}

static void capture_replay_resources_get_memory_with_the_required_flags(void **)
{
    fixture_open((fixture_desc){.sim.features = CAPTURE_FEATURES});
    vkpool_allocation ordinary = allocate_memory(MIB, 4 * KIB, VKPOOL_KIND_UNKNOWN);
    const VkBufferCreateFlags flags[] = {VK_BUFFER_CREATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT,
                                         BUFFER_DESCRIPTOR_CAPTURE};
    for (size_t i = 0; i < ARRAY_LENGTH(flags); i++) {
        vkpool_buffer_desc desc = {.info = {.flags = flags[i], .size = KIB, .usage = ADDRESS_USAGE}};
        vkpool_buffer buffer;
        assert_success(vkpool_create_buffer(fixture.pool, &desc, &buffer));
        assert_int_equal(get_memory_state(buffer.allocation.memory).flags, CAPTURE_FLAGS);
        assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
        assert_invalid_usage(vkpool_create_buffer_at(fixture.pool, &ordinary, 0, &desc.info, &buffer.buffer),
                             "VkMemoryAllocateFlags");
    }
    assert_success(vkpool_free(fixture.pool, &ordinary));

    VkImageCreateInfo info = make_image_info(16, 16, IMAGE_DESCRIPTOR_CAPTURE);
    assert_success(try_create_image(info, nullptr));
    assert_invalid_usage(try_create_image(info, &movable), "capture-replay");
    vkpool_alias_resource resource = {.image = create_raw_image(&info), .image_info = &info};
    vkpool_aliases aliases;
    assert_success(vkpool_alloc_aliases(fixture.pool,
                                        &(vkpool_alias_desc){.resources = &resource, .count = 1}, &aliases));
    assert_int_equal(get_memory_state(aliases.places[0].memory).flags, CAPTURE_FLAGS);
    destroy_raw_image(resource.image);
    assert_success(vkpool_free_aliases(fixture.pool, &aliases));
}

static void capture_replay_buffers_share_the_blocks_of_an_arena_with_the_flags(void **)
{
    fixture_open((fixture_desc){.sim.features = CAPTURE_FEATURES});
    VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr, CAPTURE_FLAGS};
    vkpool_alloc_options options = {};
    assert_success(
        vkpool_create_arena(fixture.pool, &(vkpool_arena_desc){.memory_next = &flags}, &options.arena));
    vkpool_buffer_desc desc = {.info = {.flags = VK_BUFFER_CREATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT,
                                        .size = KIB,
                                        .usage = ADDRESS_USAGE},
                               .options = &options};
    vkpool_buffer buffers[2];
    for (size_t i = 0; i < ARRAY_LENGTH(buffers); i++)
        assert_success(vkpool_create_buffer(fixture.pool, &desc, &buffers[i]));
    assert_true(buffers[0].allocation.memory == buffers[1].allocation.memory);
    assert_success(vkpool_destroy_arena(fixture.pool, options.arena));

    flags.flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT;
    options = (vkpool_alloc_options){.memory_next = &flags};
    assert_invalid_usage(vkpool_create_buffer(fixture.pool, &desc, &buffers[0]), "do not contain 0x6");
}

static void a_zero_initialized_image_gets_zeroed_memory(void **)
{
    vkpool_settings settings = {.debug = VKPOOL_DEBUG_FILL};
    fixture_open((fixture_desc){.sim = {.features = SIM_ZERO_INITIALIZE | SIM_SPARSE, .contents = true},
                                .pool.settings = &settings});
    vkpool_image_desc desc = make_image_desc(16);
    desc.info.initialLayout = SIM_LAYOUT_ZERO_INITIALIZED;
    for (int round = 0; round < 4; round++) {
        desc.info.tiling = round < 2 ? VK_IMAGE_TILING_OPTIMAL : VK_IMAGE_TILING_LINEAR;
        desc.access = round < 2 ? VKPOOL_ACCESS_GPU : VKPOOL_ACCESS_READBACK;
        vkpool_image image;
        assert_success(vkpool_create_image(fixture.pool, &desc, &image));
        assert_int_equal(get_memory_state(image.allocation.memory).flags, SIM_ALLOCATE_ZERO_INITIALIZE);
        VkDeviceSize size;
        void *texels = sim_get_image_bytes(fixture.sim, image.image, (VkImageSubresource){}, &size);
        assert_zeroed(texels, (size_t)size);
        fill_pattern(texels, (size_t)size, 1);
        assert_success(vkpool_destroy_image(fixture.pool, &image));
    }

    VkImageCreateInfo info = make_image_info(16, 16, 0);
    info.initialLayout = SIM_LAYOUT_ZERO_INITIALIZED;
    assert_invalid_usage(try_create_image(info, &movable), "ZERO_INITIALIZED");
    vkpool_image owner;
    vkpool_image_desc aliasable = {.info = info,
                                   .options = &(vkpool_alloc_options){.flags = VKPOOL_ALLOC_ALIASABLE}};
    assert_success(vkpool_create_image(fixture.pool, &aliasable, &owner));
    VkImage image;
    assert_invalid_usage(vkpool_create_image_at(fixture.pool, &owner.allocation, 0, &info, &image),
                         "ZERO_INITIALIZED");
    assert_success(vkpool_destroy_image(fixture.pool, &owner));

    info.flags = VK_IMAGE_CREATE_SPARSE_BINDING_BIT;
    vkpool_sparse_desc sparse = {.image = create_raw_image(&info), .image_info = &info};
    uint32_t count = 0;
    assert_invalid_usage(vkpool_alloc_pages(fixture.pool, &sparse, &count, nullptr, nullptr),
                         "ZERO_INITIALIZED");
    destroy_raw_image(sparse.image);
}

static void a_hardware_buffer_image_is_rejected_before_it_is_queried(void **)
{
    fixture_open((fixture_desc){.sim.features = SIM_ANDROID_HARDWARE_BUFFER});
    VkExternalMemoryImageCreateInfo external = {
        VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO, nullptr,
        VK_EXTERNAL_MEMORY_HANDLE_TYPE_ANDROID_HARDWARE_BUFFER_BIT_ANDROID};
    VkImageCreateInfo info = make_image_info(16, 16, 0);
    info.pNext = &external;
    assert_invalid_usage(try_create_image(info, nullptr), "Android hardware buffer");
    uint32_t type;
    assert_invalid_usage(
        vkpool_find_memory_type(fixture.pool, &(vkpool_alloc_desc){.image_info = &info}, &type),
        "Android hardware buffer");
    vkpool_alloc_desc desc = {.image = create_raw_image(&info), .image_info = &info};
    vkpool_allocation allocation;
    assert_invalid_usage(vkpool_alloc(fixture.pool, &desc, &allocation), "Android hardware buffer");
    destroy_raw_image(desc.image);
}

static void tile_memory_serves_only_requirements_only_requests(void **)
{
    sim_layout layout = *sim_layout_default();
    layout.heaps[layout.heap_count] =
        (VkMemoryHeap){64 * MIB, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT | SIM_HEAP_TILE_MEMORY};
    uint32_t tile_type = layout.type_count++;
    layout.types[tile_type] = layout.types[VRAM_TYPE];
    layout.types[tile_type].heap = layout.heap_count++;
    fixture_open((fixture_desc){.sim = {.layout = &layout, .features = SIM_TILE_MEMORY}});
    vkpool_alloc_options options = {.memory_type_bits = 1U << tile_type};
    vkpool_alloc_desc memory_desc = make_alloc_desc(MIB, VKPOOL_ACCESS_GPU);
    memory_desc.options = &options;
    vkpool_allocation memory = allocate_memory_from(memory_desc);
    assert_int_equal(memory.memory_type, tile_type);

    VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | SIM_USAGE_TILE_MEMORY;
    vkpool_buffer_desc desc = {.info = {.size = KIB, .usage = usage}, .options = &options};
    vkpool_buffer buffer;
    assert_invalid_usage(vkpool_create_buffer(fixture.pool, &desc, &buffer), "no usable memory type");
    assert_invalid_usage(vkpool_create_buffer_at(fixture.pool, &memory, 0, &desc.info, &buffer.buffer),
                         "memoryTypeBits");
    vkpool_slice slice;
    assert_invalid_usage(
        vkpool_alloc_slice(fixture.pool,
                           &(vkpool_slice_desc){.size = KIB, .usage = usage, .options = &options}, &slice),
        "no usable memory type");
    assert_success(vkpool_free(fixture.pool, &memory));
}

static void data_is_not_copied_to_an_unbound_resource(void **)
{
    fixture_open_with_frames((fixture_desc){});
    vkpool_transfer *transfer = create_transfer((vkpool_transfer_desc){});
    vkpool_buffer_desc buffer_desc = make_buffer_desc(4, VKPOOL_ACCESS_GPU);
    vkpool_image_desc image_desc = make_image_desc(1);
    buffer_desc.options = image_desc.options = &(vkpool_alloc_options){.flags = VKPOOL_ALLOC_NO_BIND};
    vkpool_buffer buffer;
    vkpool_image image;
    assert_invalid_usage(
        vkpool_create_buffer_with_data(transfer, fixture.commands, &buffer_desc, "abc", &buffer), "NO_BIND");
    assert_invalid_usage(
        vkpool_create_image_with_data(transfer, fixture.commands, &image_desc, "abc", 4, &image), "NO_BIND");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(a_height_of_0_is_rejected_only_for_an_attachment),
        TEST_CASE(a_cube_has_6_layers_by_default),
        TEST_CASE(resources_that_a_copy_cannot_move_are_not_movable),
        TEST_CASE(transfer_usage_is_added_anywhere_in_a_buffer_chain),
        TEST_CASE(the_usage_and_flags_of_an_image_are_read_from_its_chain),
        TEST_CASE(capture_replay_resources_get_memory_with_the_required_flags),
        TEST_CASE(capture_replay_buffers_share_the_blocks_of_an_arena_with_the_flags),
        TEST_CASE(a_zero_initialized_image_gets_zeroed_memory),
        TEST_CASE(a_hardware_buffer_image_is_rejected_before_it_is_queried),
        TEST_CASE(tile_memory_serves_only_requirements_only_requests),
        TEST_CASE(data_is_not_copied_to_an_unbound_resource),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
