/* Creates, fills, moves and checks the items of workload.h. */
#include "defrag/workload.h"

#include "support/fixture_frames.h"
#include "support/pattern.h"
#include "support/rng.h"

#include <vkpool/debug.h>
#include <vkpool/defrag.h>
#include <vkpool/slice.h>

#include <stdio.h>

constexpr VkImageLayout RESTING_LAYOUT = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;

defrag_workload workload;

static void free_remaining_items(void)
{
    if (fixture.frame)
        complete_current_frame();
    assert_success(vkpool_validate(fixture.pool));
    for (uint32_t i = 0; i < workload.item_count; i++)
        remove_item(&workload.items[i]);
}

void open_workload(fixture_desc desc)
{
    desc.frame_lag = FRAME_LAG;
    fixture_open(desc);
    fixture.free_tracked_resources = free_remaining_items;
    memset(&workload, 0, sizeof workload);
    workload.options =
        (vkpool_alloc_options){.flags = VKPOOL_ALLOC_MOVABLE, .resting_layout = RESTING_LAYOUT};
    workload.defrag =
        (vkpool_defrag_desc){.moves = workload.moves, .max_moves = ARRAY_LENGTH(workload.moves)};
}

static VkResult add_image(workload_item *added, const vkpool_alloc_options *options)
{
    vkpool_image_desc desc = {.info = {.format = VK_FORMAT_R8G8B8A8_UNORM,
                                       .extent = {16, (uint32_t)(added->size / 64)},
                                       .imageType = VK_IMAGE_TYPE_2D,
                                       .usage = VK_IMAGE_USAGE_SAMPLED_BIT},
                              .options = options};
    for (; desc.info.extent.height > 2 * desc.info.extent.width; desc.info.extent.height /= 2)
        desc.info.extent.width *= 2;
    vkpool_image image;
    VkResult result = vkpool_create_image(fixture.pool, &desc, &image);
    added->image = image.image;
    added->allocation = image.allocation;
    VkImageMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                    .newLayout = RESTING_LAYOUT,
                                    .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .image = image.image,
                                    .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    if (result == VK_SUCCESS)
        sim_vk.vkCmdPipelineBarrier(fixture.commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                                    VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0, nullptr, 1,
                                    &barrier);
    return result;
}

VkResult try_add_item(item_kind kind, VkDeviceSize size)
{
    assert_true(workload.item_count < ARRAY_LENGTH(workload.items));
    if (!fixture.frame)
        advance_frame();
    workload_item *added = &workload.items[workload.item_count];
    *added = (workload_item){.kind = kind, .size = size};
    vkpool_alloc_options options = workload.options;
    options.user_data = added;
    VkResult result;
    if (kind == ITEM_IMAGE) {
        result = add_image(added, &options);
    } else if (kind == ITEM_BUFFER) {
        vkpool_buffer_desc desc = {.info = {.size = size, .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT},
                                   .options = &options};
        vkpool_buffer buffer;
        result = vkpool_create_buffer(fixture.pool, &desc, &buffer);
        added->buffer = buffer.buffer;
        added->allocation = buffer.allocation;
    } else if (kind == ITEM_SLICE) {
        vkpool_slice_desc desc = {
            .size = size, .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT, .stride = 12, .options = &options};
        vkpool_slice slice;
        result = vkpool_alloc_slice(fixture.pool, &desc, &slice);
        added->buffer = slice.buffer;
        added->allocation = slice.allocation;
    } else {
        vkpool_alloc_desc desc = {
            .requirements = {size, 256, UINT32_MAX}, .kind = VKPOOL_KIND_LINEAR, .options = &options};
        result = vkpool_alloc(fixture.pool, &desc, &added->allocation);
    }
    workload.item_count += result == VK_SUCCESS;
    return result;
}

workload_item *add_item(item_kind kind, VkDeviceSize size)
{
    assert_success(try_add_item(kind, size));
    return &workload.items[workload.item_count - 1];
}

void remove_item(workload_item *item)
{
    if (item->kind == ITEM_IMAGE)
        assert_success(vkpool_destroy_image(fixture.pool, &(vkpool_image){.allocation = item->allocation}));
    else if (item->kind == ITEM_BUFFER)
        assert_success(vkpool_destroy_buffer(fixture.pool, &(vkpool_buffer){.allocation = item->allocation}));
    else if (item->kind == ITEM_SLICE)
        assert_success(vkpool_free_slice(fixture.pool, &(vkpool_slice){.allocation = item->allocation}));
    else
        assert_success(vkpool_free(fixture.pool, &item->allocation));
    item->allocation.id = 0;
}

void free_random_items(rng_state *rng, uint32_t percent)
{
    complete_current_frame();
    for (uint32_t i = 0; i < workload.item_count; i++)
        if (random_below(rng, 100) < percent)
            remove_item(&workload.items[i]);
}

void keep_one_in(uint32_t period)
{
    complete_current_frame();
    for (uint32_t i = 0; i < workload.item_count; i++)
        if (i % period)
            remove_item(&workload.items[i]);
}

static uint8_t *get_item_bytes(const workload_item *live, VkDeviceSize *size)
{
    *size = live->size;
    if (live->kind == ITEM_IMAGE) {
        assert_int_equal(sim_get_image_layout(fixture.sim, live->image, (VkImageSubresource){}),
                         RESTING_LAYOUT);
        return sim_get_image_bytes(fixture.sim, live->image, (VkImageSubresource){}, size);
    }
    if (live->kind == ITEM_MEMORY)
        return sim_get_memory_bytes(fixture.sim, live->allocation.memory, live->allocation.offset,
                                    live->size);
    return sim_get_buffer_bytes(fixture.sim, live->buffer,
                                live->kind == ITEM_SLICE ? live->allocation.offset : 0, live->size);
}

static void write_or_check_contents(bool write)
{
    complete_current_frame();
    for (uint32_t i = 0; i < workload.item_count; i++) {
        if (!workload.items[i].allocation.id)
            continue;
        VkDeviceSize size;
        uint8_t *bytes = get_item_bytes(&workload.items[i], &size);
        assert_non_null(bytes);
        if (write)
            fill_pattern(bytes, (size_t)size, i);
        else if (!matches_pattern(bytes, (size_t)size, i))
            fail_msg("the contents of item %u changed", i);
    }
}

void write_item_contents(void)
{
    write_or_check_contents(true);
}

void check_item_contents(void)
{
    write_or_check_contents(false);
}

static bool is_same_allocation(const vkpool_allocation *a, const vkpool_allocation *b)
{
    return a->memory == b->memory && a->offset == b->offset && a->size == b->size && a->id == b->id &&
           a->memory_type == b->memory_type && a->flags == b->flags;
}

void apply_moves(const vkpool_defrag_result *result)
{
    VkDeviceSize bytes = 0;
    for (const vkpool_move *move = workload.moves; move < workload.moves + result->move_count; move++) {
        workload_item *moved = move->user_data;
        assert_true(is_same_allocation(&move->from, &moved->allocation));
        assert_true(move->old_buffer == moved->buffer && move->old_image == moved->image);
        assert_true(moved->kind != ITEM_SLICE || move->to.offset % 12 == 0);
        moved->buffer = move->buffer;
        moved->image = move->image;
        moved->allocation = move->to;
        moved->move_count++;
        vkpool_allocation_info info;
        assert_success(vkpool_query(fixture.pool, &move->from, &info));
        assert_true(is_same_allocation(&info.allocation, &move->to));
        assert_true(info.buffer == move->buffer && info.image == move->image && info.user_data == moved);
        bytes += move->to.size;
    }
    assert_int_equal(result->moved_bytes, bytes);
    assert_true(result->move_count <= workload.defrag.max_moves);
    assert_true(!workload.defrag.max_bytes || bytes <= workload.defrag.max_bytes);
    assert_true(!result->done || !result->move_count);
}

vkpool_defrag_result defragment_once(void)
{
    vkpool_defrag_result result;
    assert_success(vkpool_defragment(fixture.pool, fixture.commands, &workload.defrag, &result));
    apply_moves(&result);
    return result;
}

vkpool_defrag_result plan_and_commit_once(void)
{
    vkpool_defrag_result result;
    assert_success(vkpool_plan_moves(fixture.pool, &workload.defrag, &result));
    for (const vkpool_move *move = workload.moves; move < workload.moves + result.move_count; move++) {
        void *to = sim_get_memory_bytes(fixture.sim, move->to.memory, move->to.offset, move->to.size);
        if (to)
            memcpy(to, sim_get_memory_bytes(fixture.sim, move->from.memory, move->from.offset, move->to.size),
                   (size_t)move->to.size);
        assert_success(vkpool_commit_move(fixture.pool, move));
    }
    apply_moves(&result);
    return result;
}

VkDeviceSize defragment_until_done(vkpool_defrag_result (*step)(void))
{
    VkDeviceSize bytes = 0;
    for (int frames = 0; frames < 2000; frames++) {
        advance_frame();
        vkpool_defrag_result result = step();
        bytes += result.moved_bytes;
        if (result.done)
            return bytes;
    }
    fail_msg("defragmentation does not come to an end");
    return 0;
}

VkDeviceSize sum_live_item_bytes(void)
{
    VkDeviceSize live = 0;
    for (uint32_t i = 0; i < workload.item_count; i++)
        live += workload.items[i].allocation.id ? workload.items[i].allocation.size : 0;
    return live;
}

void assert_overhead_within_10_percent(void)
{
    VkDeviceSize live = sum_live_item_bytes();
    assert_in_range(sim_get_held_bytes(fixture.sim), live, live + live / 10);
}
