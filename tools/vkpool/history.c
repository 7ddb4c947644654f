/* Diffs each walk of a pool against the previous one, and stores only the changes. */
#include "history.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* These limit an HTML report to about 25 MB, which a browser opens in a second or two. */
constexpr uint64_t MAX_REPORT_BYTES = 24000000;
constexpr uint64_t BYTES_PER_SPAN = 24;
constexpr uint64_t BYTES_PER_BLOCK = 100;
constexpr size_t MAX_NAME_BYTES = 120;
constexpr uint64_t MAX_UNMERGED_ALLOCATIONS = 200000;
constexpr uint64_t MERGED_SPANS_PER_POOL = 50000;

static void *reserve_array(void *items, size_t count, size_t *capacity, size_t item_bytes)
{
    if (count < *capacity)
        return items;
    *capacity = count ? 2 * count : 4;
    return check_allocation(realloc(items, *capacity * item_bytes));
}

static void append_span(history_span_array *spans, history_span span)
{
    spans->items = reserve_array(spans->items, spans->count, &spans->capacity, sizeof span);
    spans->items[spans->count++] = span;
}

static char *copy_name(const char *name)
{
    if (!name)
        return nullptr;
    size_t length = strlen(name);
    length = length < MAX_NAME_BYTES ? length : MAX_NAME_BYTES;
    char *copy = memcpy(check_allocation(malloc(length + 1)), name, length + 1);
    copy[length] = '\0';
    return copy;
}

static uint64_t estimate_span_bytes(const history_span *span)
{
    return BYTES_PER_SPAN + (span->name ? strlen(span->name) : 0);
}

memory_history *history_create(const char *title, const sim_layout *layout, uint32_t run_count)
{
    memory_history *history = check_allocation(calloc(1, sizeof *history));
    history->title = title;
    history->layout = *layout;
    history->run_count = run_count;
    history->stride = history->point_stride = 1;
    return history;
}

static void free_spans(history_span_array *spans)
{
    for (size_t i = 0; i < spans->count; i++)
        free(spans->items[i].name);
    free(spans->items);
}

static void free_block(history_block *block)
{
    free_spans(&block->active_spans);
    free_spans(&block->ended_spans);
    free(block->arena);
}

void history_destroy(memory_history *history)
{
    for (history_run *run = history->runs; run < history->runs + history->run_count; run++) {
        for (size_t i = 0; i < run->block_count; i++)
            free_block(&run->blocks[i]);
        free(run->blocks);
    }
    free(history->visited_spans.items);
    free(history);
}

static uint32_t get_current_step(const memory_history *history)
{
    assert(history->step_count > 0 && history->step_count <= HISTORY_MAX_STEPS);
    return history->step_count - 1;
}

/* Ends the current block's active spans that start before `offset` and that this walk has not visited. */
static void end_spans_before(memory_history *history, uint64_t offset)
{
    history_block *block = history->block;
    for (; history->cursor < block->active_spans.count &&
           block->active_spans.items[history->cursor].offset < offset;
         history->cursor++) {
        history_span span = block->active_spans.items[history->cursor];
        span.step_range.end = get_current_step(history);
        append_span(&block->ended_spans, span);
    }
}

static bool is_unchanged(const history_span *old, const history_span *span, const char *name)
{
    return old->offset == span->offset && old->size == span->size && old->id == span->id &&
           old->type == span->type &&
           (old->name && name ? !strncmp(old->name, name, MAX_NAME_BYTES) : !old->name && !name);
}

static void record_span(memory_history *history, history_span span, const char *name)
{
    end_spans_before(history, span.offset);
    const history_span_array *active_spans = &history->block->active_spans;
    if (history->cursor < active_spans->count &&
        is_unchanged(&active_spans->items[history->cursor], &span, name)) {
        span = active_spans->items[history->cursor++];
    } else {
        span.name = copy_name(name);
        span.step_range = (history_step_range){get_current_step(history), HISTORY_OPEN_END};
        history->estimated_bytes += estimate_span_bytes(&span);
    }
    append_span(&history->visited_spans, span);
}

static void flush_merged_span(memory_history *history)
{
    if (history->merged_span.size)
        record_span(history, history->merged_span, nullptr);
    history->merged_span = (history_span){.type = HISTORY_SPAN_MERGED};
}

static void finish_block(memory_history *history)
{
    if (!history->block)
        return;
    flush_merged_span(history);
    end_spans_before(history, UINT64_MAX);
    history_span_array *active_spans = &history->block->active_spans;
    active_spans->count = 0;
    for (size_t i = 0; i < history->visited_spans.count; i++)
        append_span(active_spans, history->visited_spans.items[i]);
    history->visited_spans.count = history->cursor = 0;
    history->block = nullptr;
}

static int compare_serials(const void *left, const void *right)
{
    uint64_t a = ((const history_block *)left)->serial;
    uint64_t b = ((const history_block *)right)->serial;
    return (a > b) - (a < b);
}

static void visit_block(void *user, const vkpool_block_info *info)
{
    memory_history *history = user;
    history_run *run = history->run;
    finish_block(history);
    history_block block = {.serial = info->serial,
                           .size = info->size,
                           .type = info->memory_type,
                           .dedicated = info->dedicated,
                           .slices = info->buffer != VK_NULL_HANDLE,
                           .step_range = {get_current_step(history), HISTORY_OPEN_END}};
    if (run->sorted_count)
        history->block = bsearch(&block, run->blocks, run->sorted_count, sizeof block, compare_serials);
    if (!history->block) {
        block.arena = info->arena.id ? copy_name(info->arena_name ? info->arena_name : "unnamed") : nullptr;
        run->blocks = reserve_array(run->blocks, run->block_count, &run->block_capacity, sizeof block);
        history->block = &run->blocks[run->block_count++];
        *history->block = block;
        history->estimated_bytes += BYTES_PER_BLOCK;
    }
    history->block->last_seen = get_current_step(history);
}

static history_span_type get_span_type(const vkpool_span *span)
{
    if (span->state != VKPOOL_SPAN_LIVE)
        return span->state == VKPOOL_SPAN_HOLE ? HISTORY_SPAN_HOLE : HISTORY_SPAN_PENDING;
    if (span->flags & VKPOOL_ALLOCATION_SPILLED)
        return HISTORY_SPAN_SPILLED;
    if (span->kind == VKPOOL_KIND_LINEAR)
        return HISTORY_SPAN_BUFFER;
    return span->kind == VKPOOL_KIND_OPTIMAL ? HISTORY_SPAN_IMAGE : HISTORY_SPAN_UNKNOWN;
}

static void visit_span(void *user, const vkpool_span *span)
{
    memory_history *history = user;
    if (span->size >= history->merge_threshold) {
        flush_merged_span(history);
        record_span(
            history,
            (history_span){
                .offset = span->offset, .size = span->size, .id = span->id, .type = get_span_type(span)},
            span->name);
        return;
    }
    history_span *merged_span = &history->merged_span;
    merged_span->offset = span->offset - merged_span->size;
    merged_span->size += span->size;
    merged_span->id += span->state == VKPOOL_SPAN_HOLE ? 0 : span->size;
    if (merged_span->size >= history->merge_threshold)
        flush_merged_span(history);
}

vkpool_visitor history_begin_walk(memory_history *history, uint32_t run_index, uint64_t held_bytes,
                                  uint64_t allocation_count)
{
    history->run = &history->runs[run_index];
    history->merge_threshold =
        allocation_count > MAX_UNMERGED_ALLOCATIONS ? held_bytes / MERGED_SPANS_PER_POOL : 0;
    history->merged_span = (history_span){.type = HISTORY_SPAN_MERGED};
    return (vkpool_visitor){visit_block, visit_span, history};
}

void history_end_walk(memory_history *history)
{
    history_run *run = history->run;
    finish_block(history);
    for (size_t i = 0; i < run->block_count; i++) {
        history_block *block = &run->blocks[i];
        if (block->step_range.end == HISTORY_OPEN_END && block->last_seen != get_current_step(history)) {
            block->step_range.end = get_current_step(history);
            history->block = block;
            finish_block(history);
        }
    }
    if (run->sorted_count < run->block_count)
        qsort(run->blocks, run->block_count, sizeof *run->blocks, compare_serials);
    run->sorted_count = run->block_count;
}

history_step *history_begin_step(memory_history *history, uint64_t event, uint64_t frame, bool failure)
{
    history_step *step = &history->steps[history->step_count++];
    *step = (history_step){.event = event, .frame = frame, .failure = failure};
    return step;
}

/* `kept_before[i]` is the number of retained steps before the old step i. Returns false if `step_range`
 * becomes empty. */
static bool remap_step_range(history_step_range *step_range, const uint32_t *kept_before)
{
    step_range->first = kept_before[step_range->first];
    step_range->end = step_range->end == HISTORY_OPEN_END ? HISTORY_OPEN_END : kept_before[step_range->end];
    return step_range->first != step_range->end;
}

static void remap_spans(memory_history *history, history_span_array *spans, const uint32_t *kept_before)
{
    size_t kept = 0;
    for (size_t i = 0; i < spans->count; i++) {
        history_span *span = &spans->items[i];
        if (remap_step_range(&span->step_range, kept_before)) {
            spans->items[kept++] = *span;
        } else {
            history->estimated_bytes -= estimate_span_bytes(span);
            free(span->name);
        }
    }
    spans->count = kept;
}

/* Drops every second step, except the last step and failure steps. Returns false if none was dropped. */
static bool downsample_steps(memory_history *history)
{
    uint32_t kept_before[HISTORY_MAX_STEPS];
    uint32_t count = history->step_count;
    history->step_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        kept_before[i] = history->step_count;
        if ((count - i) % 2 || history->steps[i].failure)
            history->steps[history->step_count++] = history->steps[i];
    }
    for (history_run *run = history->runs; run < history->runs + history->run_count; run++) {
        size_t kept = 0;
        for (size_t i = 0; i < run->block_count; i++) {
            history_block *block = &run->blocks[i];
            block->last_seen = get_current_step(history);
            remap_spans(history, &block->active_spans, kept_before);
            remap_spans(history, &block->ended_spans, kept_before);
            if (remap_step_range(&block->step_range, kept_before)) {
                run->blocks[kept++] = *block;
            } else {
                history->estimated_bytes -= BYTES_PER_BLOCK;
                free_block(block);
            }
        }
        run->block_count = run->sorted_count = kept;
    }
    return history->step_count < count;
}

void history_end_step(memory_history *history)
{
    if (history->step_count < HISTORY_MAX_STEPS && history->estimated_bytes <= MAX_REPORT_BYTES)
        return;
    while (downsample_steps(history) && history->estimated_bytes > MAX_REPORT_BYTES)
        ;
    /* Sample new steps at about the average spacing of the retained ones. */
    uint64_t spacing = (history->steps[get_current_step(history)].event - history->steps[0].event) /
                       (get_current_step(history) + UINT64_C(1));
    history->stride = spacing > history->stride ? spacing : 2 * history->stride;
}

static void merge_points(history_point *later, const history_point *earlier)
{
    for (uint32_t run = 0; run < HISTORY_MAX_RUNS; run++) {
        if (earlier->held_bytes[run] > later->held_bytes[run])
            later->held_bytes[run] = earlier->held_bytes[run];
        if (earlier->live_bytes[run] > later->live_bytes[run])
            later->live_bytes[run] = earlier->live_bytes[run];
    }
}

static void store_point(memory_history *history, history_point point)
{
    history_point *last = history->point_count ? &history->points[history->point_count - 1] : nullptr;
    if (last && last->event / history->point_stride == point.event / history->point_stride) {
        merge_points(&point, last);
        *last = point;
    } else {
        history->points[history->point_count++] = point;
    }
}

void history_add_point(memory_history *history, history_point point)
{
    while (history->point_count == HISTORY_MAX_POINTS) {
        history->point_stride *= 2;
        history->point_count = 0;
        for (uint32_t i = 0; i < HISTORY_MAX_POINTS; i++)
            store_point(history, history->points[i]);
    }
    store_point(history, point);
}
