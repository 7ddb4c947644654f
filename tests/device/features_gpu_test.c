/* Priorities, budgets, names, 64-bit usage, arenas and mapping on demand, on a real driver. */
#include "support/fixture_gpu.h"

#include <vkpool/arena.h>
#include <vkpool/budget.h>
#include <vkpool/mapping.h>
#include <vkpool/stats.h>

constexpr int BYTES = 65536;

/* Opens the device with the result of vkpool_get_wishes. Skips the test unless that includes all of
 * `required`. */
static void open_with_recommended_features(uint32_t required)
{
    static vkpool_wishes wishes;
    fixture_open_gpu((gpu_fixture_desc){});
    vkpool_desc first = {};
    gpu_fill_pool_desc(fixture.gpu, &first);
    assert_success(vkpool_get_wishes(&first, nullptr, &wishes));
    fixture_close();
    if (required & ~wishes.enabled)
        skip_unsupported("the extension that this test requires");
    gpu_fixture_desc desc = {.gpu.features_next = wishes.features};
    memcpy(desc.gpu.extensions, wishes.extensions, wishes.extension_count * sizeof *wishes.extensions);
    fixture_open_gpu(desc);
}

static vkpool_buffer create_readback_buffer(const vkpool_alloc_options *options)
{
    vkpool_buffer_desc desc = {
        {.size = BYTES, .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT}, VKPOOL_ACCESS_READBACK, nullptr, options};
    vkpool_buffer buffer;
    assert_success(vkpool_create_buffer(fixture.pool, &desc, &buffer));
    return buffer;
}

/* The GPU fills each buffer with a distinct word, and the CPU checks the first and the last word. */
static void fill_check_and_destroy(const vkpool_buffer *buffers, uint32_t count)
{
    gpu_batch batch = gpu_begin(fixture.gpu);
    for (uint32_t i = 0; i < count; i++)
        vkCmdFillBuffer(batch.commands, buffers[i].buffer, 0, BYTES, 0xABC000 + i);
    gpu_finish(fixture.gpu, &batch);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t end_words[2];
        assert_success(vkpool_read(fixture.pool, &buffers[i].allocation, 0, &end_words[0], 4));
        assert_success(vkpool_read(fixture.pool, &buffers[i].allocation, BYTES - 4, &end_words[1], 4));
        assert_true(end_words[0] == 0xABC000 + i && end_words[1] == end_words[0]);
        assert_success(vkpool_destroy_buffer(fixture.pool, &buffers[i]));
    }
}

static void a_device_can_be_created_with_everything_that_get_wishes_returns(void **)
{
    open_with_recommended_features(0);
    vkpool_buffer buffer = create_readback_buffer(nullptr);
    fill_check_and_destroy(&buffer, 1);
}

static void blocks_and_arenas_accept_priorities(void **)
{
    open_with_recommended_features(VKPOOL_ENABLED_PRIORITY);
    vkpool_alloc_options shared = {};
    assert_success(vkpool_create_arena(
        fixture.pool, &(vkpool_arena_desc){.access = VKPOOL_ACCESS_READBACK, .priority = 0.25F},
        &shared.arena));
    vkpool_buffer buffers[] = {create_readback_buffer(&(vkpool_alloc_options){.priority = 1}),
                               create_readback_buffer(&shared)};
    assert_true(buffers[0].allocation.flags & VKPOOL_ALLOCATION_DEDICATED);
    fill_check_and_destroy(buffers, 2);
    assert_success(vkpool_destroy_arena(fixture.pool, shared.arena));
}

static void pageable_memory_changes_its_priority(void **)
{
    open_with_recommended_features(VKPOOL_ENABLED_PAGEABLE);
    vkpool_buffer buffer = create_readback_buffer(&(vkpool_alloc_options){.priority = 1});
    assert_success(vkpool_set_priority(fixture.pool, &buffer.allocation, 0));
    fill_check_and_destroy(&buffer, 1);
}

static void the_budget_comes_from_the_driver(void **)
{
    open_with_recommended_features(VKPOOL_ENABLED_BUDGET);
    vkpool_buffer buffer = create_readback_buffer(&(vkpool_alloc_options){VKPOOL_ALLOC_WITHIN_BUDGET});
    vkpool_allocation_info info;
    vkpool_stats stats;
    assert_success(vkpool_query(fixture.pool, &buffer.allocation, &info));
    assert_success(vkpool_begin_frame(fixture.pool, 1, 0));
    assert_success(vkpool_get_stats(fixture.pool, VKPOOL_SCOPE_HEAP, info.heap, &stats));
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 memory = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
                                                &budget};
    vkGetPhysicalDeviceMemoryProperties2(fixture.gpu->physical_device, &memory);
    /* The budget and the usage both vary with other processes. */
    assert_in_range(stats.budget_bytes, budget.heapBudget[info.heap] / 2,
                    memory.memoryProperties.memoryHeaps[info.heap].size);
    assert_true(stats.usage_bytes >= stats.held_bytes &&
                stats.usage_bytes >= budget.heapUsage[info.heap] / 2);
    fill_check_and_destroy(&buffer, 1);
}

/* Records, but never submits, a fill of a buffer without TRANSFER_DST usage. The error must contain `name`.
 */
static void assert_layer_reports_name(VkBuffer buffer, const char *name)
{
    gpu_batch batch = gpu_begin(fixture.gpu);
    begin_expecting_errors(name);
    vkCmdFillBuffer(batch.commands, buffer, 0, 4, 0);
    end_expecting_errors();
    gpu_destroy_batch(fixture.gpu, &batch);
}

static void the_layer_reports_a_buffer_by_its_name(void **)
{
    fixture_open_gpu((gpu_fixture_desc){});
    vkpool_buffer_desc desc = {{.size = 64, .usage = VK_BUFFER_USAGE_INDEX_BUFFER_BIT}, .name = "teapot"};
    vkpool_buffer buffer;
    assert_success(vkpool_create_buffer(fixture.pool, &desc, &buffer));
    assert_layer_reports_name(buffer.buffer, "teapot");
    assert_success(vkpool_set_name(fixture.pool, &buffer.allocation, "kettle"));
    assert_layer_reports_name(buffer.buffer, "kettle");
    assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
}

static void buffer_usage_flags2_are_accepted(void **)
{
#ifdef VK_KHR_maintenance5
    VkPhysicalDeviceMaintenance5FeaturesKHR feature = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_5_FEATURES_KHR, nullptr, VK_TRUE};
    fixture_open_gpu(
        (gpu_fixture_desc){.gpu = {VK_API_VERSION_1_3, .extensions = {VK_KHR_MAINTENANCE_5_EXTENSION_NAME},
                                   .features_next = &feature}});
    VkBufferUsageFlags2CreateInfoKHR usage = {VK_STRUCTURE_TYPE_BUFFER_USAGE_FLAGS_2_CREATE_INFO_KHR, nullptr,
                                              VK_BUFFER_USAGE_2_TRANSFER_DST_BIT_KHR};
    vkpool_buffer_desc desc = {{.pNext = &usage, .size = BYTES}, VKPOOL_ACCESS_READBACK};
    vkpool_buffer buffer;
    assert_success(vkpool_create_buffer(fixture.pool, &desc, &buffer));
    fill_check_and_destroy(&buffer, 1);
#else
    skip_unsupported("VK_KHR_maintenance5 (the Vulkan headers are too old)");
#endif
}

static void arenas_of_every_kind_keep_their_contents(void **)
{
    fixture_open_gpu((gpu_fixture_desc){});
    vkpool_arena_desc arena_descs[] = {{.block_bytes = 4 * BYTES, .fit = VKPOOL_FIT_FIRST},
                                       {.flags = VKPOOL_ARENA_LINEAR, .block_bytes = 32 * BYTES},
                                       {.flags = VKPOOL_ARENA_MAP_ON_DEMAND, .min_bytes = BYTES}};
    for (size_t index = 0; index < ARRAY_LENGTH(arena_descs); index++) {
        vkpool_alloc_options options = {};
        arena_descs[index].access = VKPOOL_ACCESS_READBACK;
        assert_success(vkpool_create_arena(fixture.pool, &arena_descs[index], &options.arena));
        vkpool_buffer buffers[12];
        for (size_t i = 0; i < ARRAY_LENGTH(buffers); i++) {
            options.flags = arena_descs[index].flags & VKPOOL_ARENA_LINEAR && i % 2 ? VKPOOL_ALLOC_UPPER : 0;
            buffers[i] = create_readback_buffer(&options);
        }
        fill_check_and_destroy(buffers, ARRAY_LENGTH(buffers));
        create_readback_buffer(&options); /* vkpool_destroy_arena destroys it */
        assert_success(vkpool_destroy_arena(fixture.pool, options.arena));
    }
}

static void a_block_is_mapped_only_on_demand(void **)
{
    fixture_open_gpu((gpu_fixture_desc){});
    vkpool_alloc_options options = {};
    vkpool_arena_desc arena = {.flags = VKPOOL_ARENA_MAP_ON_DEMAND, .access = VKPOOL_ACCESS_READBACK};
    assert_success(vkpool_create_arena(fixture.pool, &arena, &options.arena));
    vkpool_allocation allocations[] = {create_readback_buffer(&options).allocation,
                                       create_readback_buffer(&options).allocation};
    assert_true(!allocations[0].mapped && allocations[0].memory == allocations[1].memory);
    void *pointer;
    for (size_t i = 0; i < 2; i++) {
        assert_success(vkpool_map(fixture.pool, &allocations[i], &pointer));
        memset(pointer, 'a' + (int)i, BYTES);
    }
    for (size_t i = 0; i < 2; i++)
        assert_success(vkpool_unmap(fixture.pool, &allocations[i]));

    /* The layer reports an error here if the block is still mapped. */
    assert_success(vkMapMemory(fixture.device, allocations[0].memory, 0, VK_WHOLE_SIZE, 0, &pointer));
    assert_true(((char *)pointer)[allocations[0].offset] == 'a' &&
                ((char *)pointer)[allocations[1].offset] == 'b');
    vkUnmapMemory(fixture.device, allocations[0].memory);
    assert_success(vkpool_destroy_arena(fixture.pool, options.arena));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(a_device_can_be_created_with_everything_that_get_wishes_returns),
        TEST_CASE(blocks_and_arenas_accept_priorities),
        TEST_CASE(pageable_memory_changes_its_priority),
        TEST_CASE(the_budget_comes_from_the_driver),
        TEST_CASE(the_layer_reports_a_buffer_by_its_name),
        TEST_CASE(buffer_usage_flags2_are_accepted),
        TEST_CASE(arenas_of_every_kind_keep_their_contents),
        TEST_CASE(a_block_is_mapped_only_on_demand),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
