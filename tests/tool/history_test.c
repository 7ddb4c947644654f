/* A memory history reproduces each retained step exactly, however many it dropped, and its size is
 * bounded. */
#include "history.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

constexpr uint64_t SPAN_BYTES = 256;

static const sim_layout layout = {.heap_count = 1, .type_count = 1};

/* Records one block that is replaced every 100 events, in which span i is replaced every 1 + i % period
 * events. */
static void record_step(memory_history *history, uint64_t event, uint64_t span_count, uint64_t period,
                        bool failure)
{
    history_begin_step(history, event, event, failure);
    vkpool_visitor visitor = history_begin_walk(history, 0, span_count * SPAN_BYTES, span_count);
    visitor.block(history, &(vkpool_block_info){.serial = event / 100, .size = span_count * SPAN_BYTES});
    for (uint64_t i = 0; i < span_count; i++)
        visitor.span(history, &(vkpool_span){.state = VKPOOL_SPAN_LIVE,
                                             .offset = i * SPAN_BYTES,
                                             .size = SPAN_BYTES,
                                             .id = event / (1 + i % period)});
    history_end_walk(history);
    history_end_step(history);
}

static bool contains_step(history_step_range step_range, uint32_t step)
{
    return step_range.first <= step && step < step_range.end;
}

static void assert_step_matches(const memory_history *history, uint32_t step, uint64_t span_count,
                                uint64_t period)
{
    uint64_t event = history->steps[step].event;
    uint64_t matched_count = 0;
    for (size_t i = 0; i < history->runs[0].block_count; i++) {
        const history_block *block = &history->runs[0].blocks[i];
        assert_int_equal(contains_step(block->step_range, step), block->serial == event / 100);
        for (size_t j = 0;
             block->serial == event / 100 && j < block->ended_spans.count + block->active_spans.count; j++) {
            const history_span *span = j < block->ended_spans.count
                                           ? &block->ended_spans.items[j]
                                           : &block->active_spans.items[j - block->ended_spans.count];
            if (contains_step(span->step_range, step)) {
                assert_int_equal(span->id, event / (1 + span->offset / SPAN_BYTES % period));
                matched_count++;
            }
        }
    }
    assert_int_equal(matched_count, span_count);
}

static void retained_steps_are_exact_and_include_the_failure([[maybe_unused]] void **state)
{
    memory_history *history = history_create("", &layout, 1);
    for (uint64_t event = 0; event < 3 * HISTORY_MAX_STEPS; event++)
        record_step(history, event, 6, 6, event == 1234);
    assert_in_range(history->step_count, HISTORY_MAX_STEPS / 2, HISTORY_MAX_STEPS - 1);
    assert_int_equal(history->steps[history->step_count - 1].event, 3 * HISTORY_MAX_STEPS - 1);
    uint64_t failure = 0;
    for (uint32_t step = 0; step < history->step_count; step++) {
        assert_step_matches(history, step, 6, 6);
        failure += history->steps[step].failure ? history->steps[step].event : 0;
    }
    assert_int_equal(failure, 1234);
    history_destroy(history);
}

static void an_oversized_history_drops_steps([[maybe_unused]] void **state)
{
    memory_history *history = history_create("", &layout, 1);
    for (uint64_t event = 0; event < 12; event++)
        record_step(history, event, 100000, 1, false);
    assert_in_range(history->step_count, 4, 10);
    assert_step_matches(history, 1, 100000, 1);
    history_destroy(history);
}

static void merged_spans_preserve_live_bytes([[maybe_unused]] void **state)
{
    memory_history *history = history_create("", &layout, 1);
    record_step(history, 0, 500001, 1, false);
    const history_span_array *spans = &history->runs[0].blocks[0].active_spans;
    assert_in_range(spans->count, 10000, 100000);
    uint64_t live_bytes = 0;
    for (size_t i = 0; i < spans->count; i++) {
        assert_int_equal(spans->items[i].offset, live_bytes);
        live_bytes += spans->items[i].id;
    }
    assert_int_equal(live_bytes, 500001 * SPAN_BYTES);
    history_destroy(history);
}

static void downsampled_points_preserve_a_single_event_peak([[maybe_unused]] void **state)
{
    memory_history *history = history_create("", &layout, 1);
    for (uint64_t event = 0; event < 100000; event++)
        history_add_point(history, (history_point){.event = event, .held_bytes = {event == 777 ? 9 : 1}});
    assert_in_range(history->point_count, HISTORY_MAX_POINTS / 2, HISTORY_MAX_POINTS);
    for (uint32_t i = 0; i < history->point_count; i++)
        assert_int_equal(history->points[i].held_bytes[0], i == 777 / history->point_stride ? 9 : 1);
    history_destroy(history);
}

int main()
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(retained_steps_are_exact_and_include_the_failure),
        cmocka_unit_test(an_oversized_history_drops_steps),
        cmocka_unit_test(merged_spans_preserve_live_bytes),
        cmocka_unit_test(downsampled_points_preserve_a_single_event_peak),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
