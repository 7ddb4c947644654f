/* Translates a pool's events into the trace format of docs/file-formats.md. The pool's lock guards the
 * writer. Every program links this code, so it is written for size. */
#include "inspect/trace.h"

#include "alloc/event.h"
#include "alloc/metadata.h"
#include "heap/budget.h"
#include "inspect/arena_number.h"
#include "inspect/text.h"
#include "inspect/trace_file.h"
#include "vkpool/arena.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* The letter of each vkpool_access. */
constexpr char TRACE_ACCESS_LETTERS[] = "gudrmt";
static_assert(sizeof TRACE_ACCESS_LETTERS == VKPOOL_ACCESS_COUNT + 1);

/* The values of a heap that were last recorded. */
typedef struct trace_heap_state {
    VkDeviceSize budget_bytes;
    VkDeviceSize external_usage_bytes; /* the heap's usage outside this pool */
    uint64_t driver_failure_count;
} trace_heap_state;

typedef struct trace_writer {
    const vkpool *pool;
    trace_heap_state heaps[VK_MAX_MEMORY_HEAPS];
    /* The pool's last block serial when driver failures were last counted with no driver call in progress. */
    uint64_t counted_serial;
    /* A frame's line is postponed until the budget that vkpool_begin_frame queries has been recorded, because
     * a replay needs the budget first. pending_frame is 0 if no line is postponed. */
    uint64_t pending_frame, pending_completed_frame;
    /* Progress before the first frame is written as frames 1, 2 and so on. If the application's frames then
     * start at or below those, they are shifted by frame_offset. */
    uint64_t frame_offset;
    bool has_frames;
    vkpool_sparse_array postponed_frees; /* bool, by node index: its free is written when it is released */
    vkpool_trace_file file;
    char path[];
} trace_writer;

/* The fields that the pool line and an arena line share. */
[[gnu::cold]] static void trace_policy(vkpool_trace_file *file, vkpool_fit fit, vkpool_merge merge,
                                       uint32_t merge_threshold, VkDeviceSize min_alignment)
{
    if (fit)
        vkpool_trace_append_text(file, fit == VKPOOL_FIT_FIRST ? " fit=first" : " fit=best");
    if (merge == VKPOOL_MERGE_DEFERRED)
        vkpool_trace_append_text(file, " merge=deferred");
    else if (merge == VKPOOL_MERGE_ON_DEMAND)
        vkpool_trace_append_text(file, " merge=on-demand");
    else if (merge)
        vkpool_trace_append_text(file, " merge=immediate");
    vkpool_trace_append_nonzero(file, " merge_threshold=", merge_threshold);
    vkpool_trace_append_nonzero(file, " min_alignment=", min_alignment);
}

[[gnu::cold]] static void trace_device(vkpool_trace_file *file, const vkpool_device *device)
{
    static const char type_names[][12] = {"other", "integrated", "discrete", "virtual", "cpu"};
    const VkPhysicalDeviceLimits *limits = &device->limits;
    vkpool_trace_append_text(file, "device");
    vkpool_trace_append_name(file, device->name);
    vkpool_trace_append_text(file, " type=");
    vkpool_trace_append_text(
        file, type_names[(size_t)device->type < VKPOOL_COUNT_OF(type_names) ? device->type : 0]);
    vkpool_trace_append_nonzero(file, " granularity=", limits->bufferImageGranularity);
    vkpool_trace_append_nonzero(file, " atom=", limits->nonCoherentAtomSize);
    vkpool_trace_append_nonzero(file, " max_count=", limits->maxMemoryAllocationCount);
    vkpool_trace_append_nonzero(file, " max_bytes=", device->max_allocation_bytes);
    vkpool_trace_append_nonzero(file, " max_buffer_bytes=", device->max_buffer_bytes);
    vkpool_trace_append_nonzero(file, " uniform_alignment=", limits->minUniformBufferOffsetAlignment);
    vkpool_trace_append_nonzero(file, " storage_alignment=", limits->minStorageBufferOffsetAlignment);
    vkpool_trace_append_nonzero(file, " texel_alignment=", limits->minTexelBufferOffsetAlignment);
    vkpool_trace_end_line(file, false);
}

/* The lines before the first event: version, device, heaps, memory types and pool settings. */
[[gnu::cold]] static void trace_preamble(vkpool_trace_file *file, const vkpool *pool)
{
    const vkpool_device *device = &pool->device;
    vkpool_trace_append_text(file, "# vkpool-trace 2\n");
    trace_device(file, device);
    for (uint32_t i = 0; i < device->memory.memoryHeapCount; i++) {
        vkpool_trace_append_number(file, "heap ", device->memory.memoryHeaps[i].size);
        vkpool_trace_append_number(file, " 0x", device->memory.memoryHeaps[i].flags);
        vkpool_trace_append_nonzero(file, " cap=", pool->settings.heap_cap_bytes[i]);
        vkpool_trace_end_line(file, false);
    }
    for (uint32_t i = 0; i < device->memory.memoryTypeCount; i++) {
        vkpool_trace_append_number(file, "type ", vkpool_get_type_heap(device, i));
        vkpool_trace_append_number(file, " 0x", vkpool_get_type_flags(device, i));
        vkpool_trace_end_line(file, false);
    }
    vkpool_trace_append_text(file, "pool");
    vkpool_trace_append_nonzero(file, " enabled=0x", device->enabled);
    vkpool_trace_append_nonzero(file, " debug=0x", pool->settings.debug);
    vkpool_trace_append_nonzero(file, " min_block_bytes=", pool->memory.min_block_bytes);
    vkpool_trace_append_nonzero(file, " max_block_bytes=", pool->allocator.max_block_bytes);
    vkpool_trace_append_nonzero(file, " max_idle_bytes=", pool->settings.max_idle_bytes);
    trace_policy(file, pool->allocator.fit, pool->allocator.merge, pool->allocator.merge_threshold,
                 pool->allocator.min_alignment);
    vkpool_trace_end_line(file, true);
}

static void trace_changed_budgets(trace_writer *writer)
{
    vkpool_trace_file *file = &writer->file;
    for (uint32_t i = 0; i < writer->pool->device.memory.memoryHeapCount; i++) {
        const vkpool_heap *heap = &writer->pool->memory.heaps[i];
        trace_heap_state *recorded = &writer->heaps[i];
        VkDeviceSize external_usage_bytes = vkpool_get_heap_usage(heap) - heap->held_bytes;
        if (recorded->budget_bytes == heap->budget_bytes &&
            recorded->external_usage_bytes == external_usage_bytes)
            continue;
        recorded->budget_bytes = heap->budget_bytes;
        recorded->external_usage_bytes = external_usage_bytes;
        vkpool_trace_append_number(file, "budget ", i);
        vkpool_trace_append_number(file, " ", heap->budget_bytes);
        vkpool_trace_append_number(file, " ", external_usage_bytes);
        vkpool_trace_end_line(file, false);
    }
}

/* Counts each heap's failed driver allocations, and if write_lines is set, records the new ones. Every
 * attempt to allocate a block increments the pool's last serial, so most events return at once. */
static void trace_driver_failures(trace_writer *writer, bool write_lines)
{
    const vkpool *pool = writer->pool;
    if (writer->counted_serial == pool->memory.last_serial)
        return;
    if (!pool->memory.allocating_thread_count)
        writer->counted_serial = pool->memory.last_serial;
    uint64_t failure_counts[VK_MAX_MEMORY_HEAPS] = {};
    for (const vkpool_block_list *block_list = pool->allocator.lists; block_list;
         block_list = block_list->next)
        failure_counts[block_list->set.config.heap] += block_list->set.driver_failures;
    for (uint32_t i = 0; i < pool->device.memory.memoryHeapCount; i++) {
        trace_heap_state *recorded = &writer->heaps[i];
        if (write_lines && failure_counts[i] > recorded->driver_failure_count) {
            vkpool_trace_append_number(&writer->file, "refuse ", i);
            vkpool_trace_append_number(&writer->file, " ",
                                       failure_counts[i] - recorded->driver_failure_count);
            vkpool_trace_end_line(&writer->file, false);
        }
        recorded->driver_failure_count = failure_counts[i];
    }
}

VKPOOL_NOINLINE static void trace_pending_frame(trace_writer *writer)
{
    if (!writer->pending_frame)
        return;
    vkpool_trace_append_number(&writer->file, "n ", writer->pending_frame);
    vkpool_trace_append_number(&writer->file, " ", writer->pending_completed_frame);
    vkpool_trace_end_line(&writer->file, true);
    writer->pending_frame = 0;
}

/* `node` is null if the request failed. */
static void trace_request(vkpool_trace_file *file, const vkpool *pool, const vkpool_request *request,
                          const vkpool_node *node)
{
    assert(request->kind <= VKPOOL_KIND_OPTIMAL && request->access < VKPOOL_ACCESS_COUNT);
    const vkpool_alloc_options *options = request->options;
    vkpool_trace_append_number(file, request->slice_usage ? "s 0x" : "a 0x",
                               node ? vkpool_get_node_number(node) : 0);
    vkpool_trace_append_number(file, " ", request->size);
    vkpool_trace_append_number(file, " ", request->alignment);
    if (request->slice_usage)
        vkpool_trace_append_number(file, " 0x", request->slice_usage);
    else
        vkpool_trace_append_letter(file, VKPOOL_KIND_LETTERS[request->kind]);
    vkpool_trace_append_letter(file, TRACE_ACCESS_LETTERS[request->access]);
    if (request->type_bits != UINT32_MAX)
        vkpool_trace_append_nonzero(file, " types=0x", request->type_bits);
    vkpool_trace_append_nonzero(file, " flags=0x", options->flags);
    vkpool_trace_append_nonzero(file, " required=0x", options->required_flags);
    vkpool_trace_append_nonzero(file, " preferred=0x", options->preferred_flags);
    vkpool_trace_append_nonzero(file, " among=0x", options->memory_type_bits);
    vkpool_trace_append_nonzero(file, " priority_class=", request->priority_class);
    vkpool_trace_append_nonzero(file, " arena=", vkpool_get_arena_number(pool, options->arena));
    if (request->dedication == VKPOOL_DEDICATION_REQUIRED)
        vkpool_trace_append_text(file, " dedicated=required");
    else if (request->dedication == VKPOOL_DEDICATION_PREFERRED)
        vkpool_trace_append_text(file, " dedicated=preferred");
    if (node) {
        vkpool_allocation allocation;
        vkpool_get_allocation(pool, node, &allocation);
        vkpool_trace_append_nonzero(file, " block=", vkpool_get_block(pool, node)->serial);
        vkpool_trace_append_nonzero(file, " offset=", allocation.offset);
    } else {
        vkpool_trace_append_text(file, " failed=1");
    }
    vkpool_trace_append_name(file, request->name);
}

[[gnu::cold]] static void trace_arena_creation(vkpool_trace_file *file, uint64_t arena_number,
                                               const vkpool_arena_desc *desc)
{
    assert(desc->access < VKPOOL_ACCESS_COUNT);
    vkpool_trace_append_number(file, "arena ", arena_number);
    vkpool_trace_append_letter(file, TRACE_ACCESS_LETTERS[desc->access]);
    vkpool_trace_append_nonzero(file, " flags=0x", desc->flags);
    vkpool_trace_append_nonzero(file, " among=0x", desc->memory_type_bits);
    vkpool_trace_append_nonzero(file, " block_bytes=", desc->block_bytes);
    vkpool_trace_append_nonzero(file, " min_bytes=", desc->min_bytes);
    vkpool_trace_append_nonzero(file, " max_bytes=", desc->max_bytes);
    trace_policy(file, desc->fit, desc->merge, desc->merge_threshold, desc->min_alignment);
    vkpool_trace_append_name(file, desc->name);
}

/* Writes the line of any event except FRAME and BUDGET. */
static void trace_event_line(trace_writer *writer, const vkpool_event *event)
{
    const vkpool *pool = writer->pool;
    vkpool_trace_file *file = &writer->file;
    uint64_t node_number = event->node ? vkpool_get_node_number(event->node) : 0;
    uint64_t arena_number =
        event->block_list ? vkpool_get_arena_number(pool, event->block_list->set.config.arena) : 0;
    switch (event->type) {
    case VKPOOL_EVENT_ALLOC:
        trace_request(file, pool, event->request, event->node);
        break;
    case VKPOOL_EVENT_FREE:
    case VKPOOL_EVENT_FREE_POSTPONED:
    case VKPOOL_EVENT_RELEASE:
        vkpool_trace_append_number(file, "f 0x", node_number);
        break;
    case VKPOOL_EVENT_FREE_LATER:
        vkpool_trace_append_number(file, "l 0x", node_number);
        break;
    case VKPOOL_EVENT_RENAME: {
        assert(event->node);

        vkpool_trace_append_number(file, "rename 0x", node_number);
        vkpool_trace_append_name(file, vkpool_get_name(pool, event->node));
        break;
    }
    case VKPOOL_EVENT_MOVE:
        vkpool_trace_append_number(file, "move 0x", node_number);
        break;
    case VKPOOL_EVENT_MAINTENANCE:
        vkpool_trace_append_text(file, "maintenance");
        break;
    case VKPOOL_EVENT_TRIM:
        vkpool_trace_append_text(file, "trim");
        vkpool_trace_append_nonzero(file, " arena=", arena_number);
        break;
    case VKPOOL_EVENT_ARENA_CREATE:
        trace_arena_creation(file, arena_number, event->arena_desc);
        break;
    case VKPOOL_EVENT_ARENA_RESET:
        vkpool_trace_append_number(file, "reset ", arena_number);
        break;
    default:
        assert(event->type == VKPOOL_EVENT_ARENA_DESTROY && event->block_list);
        vkpool_trace_append_number(file, "destroy ", arena_number);
        /* The next count will not include this block list. */
        writer->heaps[event->block_list->set.config.heap].driver_failure_count -=
            event->block_list->set.driver_failures;
        break;
    }
    /* Flush after a failed request, because the program is then likely to crash. */
    vkpool_trace_end_line(file, event->request && !event->node);
}

/* Returns whether the event has a line. A postponed free has its line at the release, or at once if there is
 * no host memory to remember it. */
static bool trace_filter_postponed_free(trace_writer *writer, const vkpool_event *event)
{
    if (event->type != VKPOOL_EVENT_FREE_POSTPONED && event->type != VKPOOL_EVENT_RELEASE)
        return true;
    uint32_t index = vkpool_get_node_index(event->node);
    if (event->type == VKPOOL_EVENT_FREE_POSTPONED) {
        bool *is_postponed =
            vkpool_sparse_array_ensure(&writer->postponed_frees, &writer->pool->host, index, sizeof(bool));
        if (is_postponed)
            *is_postponed = true;
        return !is_postponed;
    }
    bool *is_postponed = vkpool_sparse_array_find(&writer->postponed_frees, index, sizeof(bool));
    if (!is_postponed || !*is_postponed)
        return false;
    *is_postponed = false;
    return true;
}

static void trace_set_pending_frame(trace_writer *writer)
{
    uint64_t frame = vkpool_get_current_frame(writer->pool);
    uint64_t completed_frame = vkpool_get_completed_frame(writer->pool);
    uint64_t tick_count = writer->pool->timelines.progress_tick_count;
    if (frame && !writer->has_frames) {
        writer->has_frames = true;
        writer->frame_offset = frame <= tick_count ? tick_count : 0;
    }
    writer->pending_frame = frame ? vkpool_saturating_add(frame, writer->frame_offset) : tick_count;
    writer->pending_completed_frame = 0;
    if (completed_frame)
        writer->pending_completed_frame = vkpool_min(
            vkpool_saturating_add(completed_frame, writer->frame_offset), writer->pending_frame - 1);
}

static void trace_on_event(vkpool *pool, const vkpool_event *event)
{
    VKPOOL_ASSERT_LOCKED(pool);
    trace_writer *writer = pool->extensions.observer_state;
    if (!writer->file.stream || !trace_filter_postponed_free(writer, event))
        return;
    if (event->type == VKPOOL_EVENT_BUDGET) {
        trace_changed_budgets(writer);
        trace_pending_frame(writer);
        return;
    }
    trace_pending_frame(writer);
    /* Failures that precede a free in the pressure callback do not belong to the request recorded after it.
     */
    trace_driver_failures(writer,
                          event->type == VKPOOL_EVENT_ALLOC || event->type == VKPOOL_EVENT_ARENA_CREATE);
    if (event->type != VKPOOL_EVENT_FRAME) {
        trace_event_line(writer, event);
        return;
    }
    trace_set_pending_frame(writer);
    if (!(pool->device.enabled & VKPOOL_ENABLED_BUDGET))
        trace_pending_frame(writer);
}

/* Returns false if no file could be opened. A process-wide spin lock covers the preamble too: until that is
 * flushed the file is empty, and another pool would select it. */
[[gnu::cold]] static bool start_trace_file(trace_writer *writer)
{
    static _Atomic uint32_t is_locked; /* the acquire pairs with the previous holder's release */
    for (unsigned round = 0; atomic_exchange_explicit(&is_locked, 1, memory_order_acquire);)
        vkpool_thread_backoff(&round);
    bool was_opened = vkpool_trace_file_open(&writer->file);
    if (was_opened)
        trace_preamble(&writer->file, writer->pool);
    atomic_store_explicit(&is_locked, 0, memory_order_release);
    return was_opened;
}

VkResult vkpool_trace_open(vkpool *pool, const char *path)
{
    assert(!pool->extensions.observer && !pool->allocator.lists);
    bool is_from_environment = !path;
    if (is_from_environment)
        path = getenv("VKPOOL_TRACE");
    if (!path || !*path)
        return VK_SUCCESS;
    trace_writer *writer =
        vkpool_host_zalloc(&pool->host, 1, sizeof *writer + strlen(path) + VKPOOL_TRACE_SUFFIX_BYTES);
    if (!writer)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    writer->pool = pool;
    vkpool_append_text(writer->path, path);
    vkpool_trace_file *file = &writer->file;
    file->call = (vkpool_call){.log = &pool->log, .function = "vkpool_create"};
    file->path_parameter = is_from_environment ? "VKPOOL_TRACE" : "desc.settings.trace_path";
    file->path = writer->path;

    bool was_opened = start_trace_file(writer);
    if (!file->stream) {
        vkpool_host_free(&pool->host, writer);
        return was_opened || is_from_environment ? VK_SUCCESS : VK_ERROR_VALIDATION_FAILED_EXT;
    }
    /* Without a callback only errors are printed, and the old file must not be mistaken for this run's trace.
     */
    if (strcmp(file->path, path) != 0)
        vkpool_log_message(&pool->log, vkpool_get_notice_level(&pool->log),
                           "vkpool_create: %s (\"%s\") already exists, so the trace is written to \"%s\"",
                           file->path_parameter, path, file->path);
    file->call.function = "trace writer"; /* an event does not identify its public function */
    pool->extensions.observer = trace_on_event;
    pool->extensions.observer_state = writer;
    return VK_SUCCESS;
}

void vkpool_trace_close(vkpool *pool)
{
    trace_writer *writer = pool->extensions.observer_state;
    if (!writer)
        return;
    writer->file.call.function = "vkpool_destroy";
    trace_pending_frame(writer);
    vkpool_trace_append_text(&writer->file, "end");
    vkpool_trace_end_line(&writer->file, true);
    vkpool_trace_file_close(&writer->file);
    vkpool_sparse_array_destroy(&writer->postponed_frees, &pool->host);
    vkpool_host_free(&pool->host, writer);
    pool->extensions.observer = nullptr;
    pool->extensions.observer_state = nullptr;
}
