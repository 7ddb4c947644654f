/* on_pressure with deferred frees, and the callbacks that must not call vkpool. */
#include "support/fixture_frames.h"
#include "support/resource_helpers.h"

#include <vkpool/budget.h>
#include <vkpool/defrag.h>
#include <vkpool/mapping.h>

constexpr VkDeviceSize ENTRY_BYTES = 128 * KIB;

static vkpool_allocation cache_entries[512];
static size_t evicted_count;

static VkBool32 evict_one_entry_later(void *, vkpool *pool, const vkpool_shortage *shortage)
{
    assert_int_equal(shortage->pending_bytes, evicted_count * ENTRY_BYTES);
    assert_success(vkpool_free_later(pool, &cache_entries[evicted_count++]));
    return VK_TRUE;
}

static void on_pressure_stops_once_its_deferred_frees_cover_the_request(void **)
{
    for (size_t entry_count = 1; entry_count <= 12; entry_count += 11) {
        vkpool_settings settings = {.heap_cap_bytes = {64 * MIB}, .on_pressure = evict_one_entry_later};
        fixture_open_with_frames(
            (fixture_desc){.pool = {.min_block_bytes = 64 * MIB, .settings = &settings}, .frame_lag = 2});
        vkpool_alloc_desc desc = {.requirements = {ENTRY_BYTES, 256, 1U << VRAM_TYPE}};
        for (size_t i = 0; i < ARRAY_LENGTH(cache_entries); i++)
            cache_entries[i] = allocate_memory_from(desc);
        evicted_count = 0;
        desc.requirements.size = entry_count * ENTRY_BYTES;
        vkpool_allocation allocation;
        assert_out_of_device_memory(vkpool_alloc(fixture.pool, &desc, &allocation));
        assert_int_equal(evicted_count, entry_count);
        vkpool_shortage shortage;
        assert_success(vkpool_get_shortage(fixture.pool, &shortage));
        assert_int_equal(shortage.pending_bytes, entry_count * ENTRY_BYTES);
        assert_non_null(strstr(get_last_warning(), "a retry should succeed"));

        complete_current_frame();
        assert_success(vkpool_alloc(fixture.pool, &desc, &allocation));
        assert_success(vkpool_free(fixture.pool, &allocation));
        for (size_t i = evicted_count; i < ARRAY_LENGTH(cache_entries); i++)
            assert_success(vkpool_free(fixture.pool, &cache_entries[i]));
    }
}

static vkpool_buffer live_buffer;
static unsigned callback_count;

/* Calls a function of each kind of entry. Each must be rejected with a message that contains `callback_name`.
 */
static void make_forbidden_calls(const char *callback_name)
{
    vkpool *pool = fixture.pool;
    vkpool_alloc_desc alloc_desc = make_alloc_desc(KIB, VKPOOL_ACCESS_GPU);
    vkpool_buffer_desc buffer_desc = make_buffer_desc(KIB, VKPOOL_ACCESS_GPU);
    vkpool_image_desc image_desc = make_image_desc(16);
    vkpool_slice_desc slice_desc = {.size = KIB, .usage = VK_BUFFER_USAGE_INDEX_BUFFER_BIT};
    vkpool_allocation allocation;
    assert_invalid_usage(vkpool_alloc(pool, &alloc_desc, &allocation), callback_name);
    assert_invalid_usage(vkpool_create_buffer(pool, &buffer_desc, &(vkpool_buffer){}), callback_name);
    assert_invalid_usage(vkpool_create_image(pool, &image_desc, &(vkpool_image){}), callback_name);
    assert_invalid_usage(vkpool_alloc_slice(pool, &slice_desc, &(vkpool_slice){}), callback_name);
    assert_invalid_usage(vkpool_destroy_buffer(pool, &live_buffer), callback_name);
    assert_invalid_usage(vkpool_free_later(pool, &live_buffer.allocation), callback_name);
    assert_invalid_usage(vkpool_flush(pool, &live_buffer.allocation, 0, 4), callback_name);
    assert_invalid_usage(vkpool_write(pool, &live_buffer.allocation, 0, "data", 4), callback_name);
    assert_invalid_usage(vkpool_get_stats(pool, VKPOOL_SCOPE_POOL, 0, &(vkpool_stats){}), callback_name);
    assert_invalid_usage(vkpool_trim(pool), callback_name);
    vkpool_destroy(pool);
    assert_error_logged(callback_name);
    callback_count++;
}

static void visit_span(void *, const vkpool_span *)
{
    make_forbidden_calls("called from the visitor of vkpool_walk");
}

static void a_call_from_a_visitor_is_rejected(void **)
{
    fixture_open_with_frames((fixture_desc){});
    live_buffer = create_copy_buffer(KIB, VKPOOL_ACCESS_UPLOAD);
    callback_count = 0;
    assert_success(vkpool_walk(fixture.pool, &(vkpool_visitor){.span = visit_span}));
    assert_int_equal(callback_count, 2);
    assert_success(vkpool_destroy_buffer(fixture.pool, &live_buffer));
}

static void on_block_allocated(void *, const vkpool_block_info *)
{
    if (live_buffer.buffer)
        make_forbidden_calls("called from on_block_allocated");
}

static void on_block_freed(void *, const vkpool_block_info *)
{
    if (live_buffer.buffer)
        make_forbidden_calls("called from on_block_freed");
}

static void a_call_from_a_block_callback_is_rejected(void **)
{
    live_buffer = (vkpool_buffer){};
    vkpool_settings settings = {.on_block_allocated = on_block_allocated, .on_block_freed = on_block_freed};
    fixture_open_with_frames((fixture_desc){.pool.settings = &settings});
    live_buffer = create_copy_buffer(KIB, VKPOOL_ACCESS_UPLOAD);
    callback_count = 0;
    vkpool_allocation allocation = allocate_memory(KIB, 256, VKPOOL_KIND_LINEAR);
    assert_success(vkpool_free(fixture.pool, &allocation));
    assert_success(vkpool_trim(fixture.pool));
    assert_int_equal(callback_count, 2);
    vkpool_buffer buffer = live_buffer;
    live_buffer = (vkpool_buffer){};
    assert_success(vkpool_destroy_buffer(fixture.pool, &buffer));
}

static VkBool32 filter_move(void *, void *)
{
    make_forbidden_calls("called from desc.may_move");
    return VK_FALSE;
}

static void a_call_from_may_move_is_rejected(void **)
{
    fixture_open_with_frames((fixture_desc){.pool.min_block_bytes = 64 * MIB});
    live_buffer = create_copy_buffer(KIB, VKPOOL_ACCESS_UPLOAD);
    vkpool_alloc_desc desc = make_alloc_desc(KIB, VKPOOL_ACCESS_GPU);
    desc.options = &(vkpool_alloc_options){.flags = VKPOOL_ALLOC_MOVABLE};
    vkpool_allocation allocation = allocate_memory_from(desc);
    callback_count = 0;
    vkpool_defrag_desc defrag = {.moves = &(vkpool_move){}, .max_moves = 1, .may_move = filter_move};
    assert_success(vkpool_plan_moves(fixture.pool, &defrag, &(vkpool_defrag_result){}));
    assert_true(callback_count > 0);
    assert_success(vkpool_free(fixture.pool, &allocation));
    assert_success(vkpool_destroy_buffer(fixture.pool, &live_buffer));
}

static void log_and_trim(void *user, vkpool_log_level level, const char *message)
{
    if (callback_count++)
        capture_pool_message(user, level, message);
    assert_int_equal(vkpool_trim(fixture.pool), VK_ERROR_VALIDATION_FAILED_EXT);
}

static void a_call_from_the_log_callback_is_rejected_and_logged_afterwards(void **)
{
    fixture_open_device((fixture_desc){});
    fixture.pool_desc.log = log_and_trim;
    fixture_create_pool();
    callback_count = 0;
    assert_invalid_usage(vkpool_free(fixture.pool, &(vkpool_allocation){.id = 1}),
                         "vkpool_trim: called from the log callback");
    assert_int_equal(callback_count, 2);
    assert_success(vkpool_trim(fixture.pool));
}

static void trim_other_pool(void *other_pool, const vkpool_block_info *)
{
    assert_success(vkpool_trim(other_pool));
    callback_count++;
}

static void a_callback_may_call_another_pool(void **)
{
    fixture_open((fixture_desc){});
    vkpool *other_pool;
    assert_success(vkpool_create(&fixture.pool_desc, &other_pool));
    vkpool_allocation allocation = allocate_memory(KIB, 256, VKPOOL_KIND_LINEAR);
    callback_count = 0;
    assert_success(
        vkpool_walk(fixture.pool, &(vkpool_visitor){.block = trim_other_pool, .user = other_pool}));
    assert_int_equal(callback_count, 1);
    vkpool_destroy(other_pool);
    assert_success(vkpool_free(fixture.pool, &allocation));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_CASE(on_pressure_stops_once_its_deferred_frees_cover_the_request),
        TEST_CASE(a_call_from_a_visitor_is_rejected),
        TEST_CASE(a_call_from_a_block_callback_is_rejected),
        TEST_CASE(a_call_from_may_move_is_rejected),
        TEST_CASE(a_call_from_the_log_callback_is_rejected_and_logged_afterwards),
        TEST_CASE(a_callback_may_call_another_pool),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
