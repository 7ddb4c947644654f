/* Reads events in batches, so that each run's time excludes parsing, and decides when to record a history
 * step. */
#include "playback.h"

#include <stdlib.h>
#include <string.h>

constexpr size_t BATCH_EVENTS = 1024;
constexpr size_t BATCH_NAME_BYTES = 65536;

/* Recording a step visits every allocation. The visit budget is BASE_VISIT_BUDGET, spread over the file, plus
 * VISITS_PER_EVENT for each event, so the recording time is linear in the trace's length. */
constexpr uint64_t BASE_VISIT_BUDGET = 20000000;
constexpr uint64_t VISITS_PER_EVENT = 2;

/* A frame with more changes than this, such as a level load, has intermediate steps. */
constexpr uint64_t LONG_FRAME_EVENTS = 64;

typedef struct event_batch {
    trace_event events[BATCH_EVENTS];
    uint64_t lines[BATCH_EVENTS];
    size_t count, name_bytes;
    char names[BATCH_NAME_BYTES];
} event_batch;

typedef struct sampler {
    uint64_t step_event, changes; /* the last step's event index, and the map changes since then */
    uint64_t visits;
    uint64_t deferred_until; /* the last frame with a deferred free, until it has completed */
} sampler;

static trace_status read_batch(trace_reader *reader, event_batch *out)
{
    out->count = out->name_bytes = 0;
    while (out->count < BATCH_EVENTS && out->name_bytes + TRACE_MAX_NAME_BYTES < BATCH_NAME_BYTES) {
        trace_event *event = &out->events[out->count];
        trace_status status = trace_next(reader, event);
        if (status != TRACE_EVENT)
            return status;
        out->lines[out->count++] = trace_get_line_number(reader);
        if (event->name) {
            size_t bytes = strlen(event->name) + 1;
            event->name = memcpy(out->names + out->name_bytes, event->name, bytes);
            out->name_bytes += bytes;
        }
    }
    return TRACE_EVENT;
}

static void apply_events(const playback *job, replay_run *run, const event_batch *events, size_t first,
                         size_t end)
{
    const replay_totals *totals = replay_get_totals(run->replay);
    uint64_t frame = job->frame;
    for (size_t i = first; i < end; i++) {
        const trace_event *event = &events->events[i];
        if (!replay_apply(run->replay, event))
            exit_with_error("%s:%" PRIu64 ": %s", job->path, events->lines[i], replay_get_error(run->replay));
        frame = event->op == TRACE_FRAME ? event->frame.number : frame;
        if (!run->failure_line && totals->failures) {
            run->failure_line = events->lines[i];
            run->failure_frame = frame;
        }
    }
}

static void replay_events(playback *job, const event_batch *events, size_t first, size_t end)
{
    for (replay_run *run = job->runs; run < job->runs + job->run_count; run++) {
        double start = job->history ? 0 : get_monotonic_seconds(); /* single events are too short to time */
        apply_events(job, run, events, first, end);
        run->seconds += job->history ? 0 : get_monotonic_seconds() - start;
    }
    for (size_t i = first; i < end; i++)
        if (events->events[i].op == TRACE_FRAME)
            job->frame = events->events[i].frame.number;
    job->event_count += end - first;
}

static void record_step(playback *job, sampler *state, bool failure)
{
    memory_history *history = job->history;
    history_step *step = history_begin_step(history, job->event_count, job->frame, failure);
    for (uint32_t run_index = 0; run_index < history->run_count; run_index++) {
        vkpool *pool = replay_get_pool(job->runs[run_index].replay);
        vkpool_stats stats;
        for (uint32_t heap = 0; heap < history->layout.heap_count; heap++) {
            vkpool_get_stats(pool, VKPOOL_SCOPE_HEAP, heap, &stats);
            step->heaps[run_index][heap].usage_bytes = stats.usage_bytes;
            step->heaps[run_index][heap].budget_bytes = stats.budget_bytes;
        }
        vkpool_get_stats(pool, VKPOOL_SCOPE_POOL, 0, &stats);
        vkpool_visitor visitor =
            history_begin_walk(history, run_index, stats.held_bytes, stats.allocation_count);
        vkpool_walk(pool, &visitor);
        history_end_walk(history);
        state->visits += stats.allocation_count + history->runs[run_index].block_count;
    }
    history_end_step(history);
    state->step_event = job->event_count;
    state->changes = 0;
}

static uint64_t get_visit_budget(const playback *job)
{
    bool covers_whole_trace = job->file_bytes && !job->first_frame && job->last_frame == UINT64_MAX;
    double fraction =
        covers_whole_trace ? (double)trace_get_bytes_read(job->reader) / (double)job->file_bytes : 1;
    return (uint64_t)(fraction * (double)BASE_VISIT_BUDGET) + VISITS_PER_EVENT * job->event_count;
}

static bool is_step_due(const playback *job, const sampler *state, bool frame_ends)
{
    uint64_t stride = job->history->stride;
    if (!state->changes || job->event_count - state->step_event < stride ||
        state->visits > get_visit_budget(job))
        return false;
    return frame_ends || !job->frame || state->changes >= LONG_FRAME_EVENTS + stride;
}

static bool is_in_frame_range(const playback *job)
{
    return job->frame >= job->first_frame && job->frame <= job->last_frame;
}

static void replay_and_sample_event(playback *job, sampler *state, const event_batch *events, size_t index)
{
    const trace_event *event = &events->events[index];
    bool frame_ends = event->op == TRACE_FRAME;
    bool range_ends = frame_ends && event->frame.number > job->last_frame;
    if (is_in_frame_range(job) && (range_ends || is_step_due(job, state, frame_ends)))
        record_step(job, state, false);
    replay_events(job, events, index, index + 1);
    if (!is_in_frame_range(job))
        return;

    memory_history *history = job->history;
    history_point point = {.event = job->event_count, .frame = job->frame};
    bool failure = false;
    for (uint32_t run_index = 0; run_index < history->run_count; run_index++) {
        const replay_run *run = &job->runs[run_index];
        point.held_bytes[run_index] = replay_get_totals(run->replay)->held_bytes;
        point.live_bytes[run_index] = replay_get_totals(run->replay)->live_bytes;
        failure |= run->failure_line == events->lines[index];
    }
    /* A frame event also changes the map if it completes deferred frees or releases blocks. */
    const history_point *last = history->point_count ? &history->points[history->point_count - 1] : nullptr;
    state->changes +=
        !frame_ends || state->deferred_until || !last || last->held_bytes[0] != point.held_bytes[0];
    if (event->op == TRACE_FREE_LATER || event->op == TRACE_MOVE)
        state->deferred_until = job->frame;
    else if (frame_ends && event->frame.completed >= state->deferred_until)
        state->deferred_until = 0;
    history_add_point(history, point);
    if (failure)
        record_step(job, state, true);
}

bool playback_run(playback *job)
{
    event_batch *events = check_allocation(malloc(sizeof *events));
    sampler state = {};
    trace_status status;
    do {
        status = read_batch(job->reader, events);
        if (!job->history)
            replay_events(job, events, 0, events->count);
        for (size_t i = 0; job->history && i < events->count; i++)
            replay_and_sample_event(job, &state, events, i);
        show_progress(trace_get_bytes_read(job->reader), job->file_bytes);
    } while (status == TRACE_EVENT);
    free(events);
    hide_progress();
    if (status == TRACE_ERROR)
        exit_with_error("%s", trace_get_error(job->reader));
    if (status == TRACE_CUT)
        print_warning("%s; replayed up to there", trace_get_error(job->reader));
    if (job->history && is_in_frame_range(job) &&
        (state.step_event < job->event_count || !job->history->step_count))
        record_step(job, &state, false);
    return status == TRACE_CUT;
}
