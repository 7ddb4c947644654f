#include "sync/timeline.h"

#include <assert.h>

vkpool_timeline_state *vkpool_find_timeline(vkpool_timeline_table *table, const vkpool_node_table *nodes,
                                            vkpool_timeline handle)
{
    if (!handle.id)
        return &table->frames;
    uint32_t index = vkpool_get_handle_index(nodes, handle.id);
    if (index >= table->count || table->created[index]->handle.id != handle.id)
        return nullptr;
    return table->created[index];
}

/* Appends an unassigned state. Returns false if host memory is exhausted. */
static bool timeline_table_append(vkpool_timeline_table *table, const vkpool_host_allocator *host)
{
    if (table->count == table->capacity) {
        uint32_t capacity = 2 * table->capacity + 4;
        vkpool_timeline_state **created = (vkpool_timeline_state **)vkpool_host_grow(
            host, (void *)table->created, table->count, capacity, sizeof(vkpool_timeline_state *));
        if (!created)
            return false;
        table->created = created;
        table->capacity = capacity;
    }
    vkpool_timeline_state *timeline = vkpool_host_zalloc(host, 1, sizeof *timeline);
    if (timeline)
        table->created[table->count++] = timeline;
    return timeline;
}

vkpool_timeline_state *vkpool_add_timeline(vkpool_timeline_table *table, const vkpool_node_table *nodes,
                                           const vkpool_timeline_desc *desc)
{
    uint32_t index = 0;
    while (index < table->count && table->created[index]->is_assigned)
        index++;
    if (index == table->count && !timeline_table_append(table, nodes->host))
        return nullptr;
    char *name = desc->name ? vkpool_host_strdup(nodes->host, desc->name) : nullptr;
    if (desc->name && !name)
        return nullptr;
    /* The top bit keeps the id distinct from that of an arena or a move with the same index and serial. */
    uint32_t serial = ++table->last_serial | UINT32_C(1) << 31;
    vkpool_timeline_state *timeline = table->created[index];
    *timeline = (vkpool_timeline_state){.handle.id = vkpool_encode_handle(nodes, serial, index),
                                        .semaphore = desc->semaphore,
                                        .name = name,
                                        .is_assigned = true};
    table->semaphore_count += desc->semaphore != VK_NULL_HANDLE;
    return timeline;
}

void vkpool_invalidate_timeline(vkpool_timeline_table *table, vkpool_timeline_state *timeline)
{
    assert(timeline->handle.id && !timeline->user_count);
    timeline->handle.id = 0;
    table->semaphore_count -= timeline->semaphore != VK_NULL_HANDLE;
    vkpool_raise_timeline_values(table, timeline, 0, UINT64_MAX);
}

void vkpool_remove_timeline(const vkpool_host_allocator *host, vkpool_timeline_state *timeline)
{
    assert(!timeline->handle.id && !timeline->queue.root && !timeline->poll_count);
    vkpool_host_free(host, timeline->name);
    timeline->name = nullptr;
    timeline->is_assigned = false;
}

void vkpool_timeline_table_destroy(vkpool_timeline_table *table, const vkpool_host_allocator *host)
{
    assert(!table->frames.queue.root);
    for (uint32_t i = 0; i < table->count; i++) {
        assert(!table->created[i]->queue.root);
        vkpool_host_free(host, table->created[i]->name);
        vkpool_host_free(host, table->created[i]);
    }
    vkpool_host_free(host, (void *)table->created);
}

bool vkpool_raise_timeline_values(vkpool_timeline_table *table, vkpool_timeline_state *timeline,
                                  uint64_t current, uint64_t completed)
{
    if (current > vkpool_get_current_value(timeline)) {
        atomic_store_explicit(&timeline->current, current, memory_order_release);
        timeline->advance_epoch = ++table->epoch;
        timeline->stall.advance_count++;
    }
    current = vkpool_get_current_value(timeline);
    bool has_progressed = completed > vkpool_get_completed_value(timeline);
    if (!has_progressed)
        completed = vkpool_get_completed_value(timeline);
    /* In this order, so that a thread that sees a value completed cannot see it open afterwards. */
    atomic_store_explicit(&timeline->open_value, current > completed ? current : 0, memory_order_release);
    atomic_store_explicit(&timeline->completed, completed, memory_order_release);
    if (has_progressed) {
        timeline->progress_frame = vkpool_get_current_value(&table->frames);
        timeline->stall = (vkpool_stall_counters){};
    }
    return has_progressed;
}

static VkResult timeline_check_semaphore_values(const vkpool_call *call,
                                                const vkpool_timeline_state *timeline, uint64_t value,
                                                uint64_t completed)
{
    if (completed)
        return VKPOOL_REJECT(call, "completed_value (%" PRIu64 ") must be 0 for a timeline with a semaphore",
                             completed);
    if (value <= vkpool_get_completed_value(timeline))
        return VKPOOL_REJECT(call, "value (%" PRIu64 ") does not exceed the semaphore's value (%" PRIu64 ")",
                             value, vkpool_get_completed_value(timeline));
    return VK_SUCCESS;
}

VkResult vkpool_check_timeline_values(const vkpool_call *call, const vkpool_timeline_state *timeline,
                                      uint64_t value, uint64_t completed, bool are_frames)
{
    const char *noun = are_frames ? "frame" : "value";
    if (!timeline->semaphore && completed >= value)
        return VKPOOL_REJECT(
            call, "completed_%s (%" PRIu64 ") is not below %s (%" PRIu64 "); %ss count from 1, and %s", noun,
            completed, noun, value, noun,
            completed == value && value ? "one is reported as completed by beginning the next"
                                        : "0 means that none has completed");
    if (value < vkpool_get_current_value(timeline))
        return VKPOOL_REJECT(call, "%s (%" PRIu64 ") is below its previous value (%" PRIu64 ")", noun, value,
                             vkpool_get_current_value(timeline));
    if (timeline->semaphore)
        return timeline_check_semaphore_values(call, timeline, value, completed);
    if (completed < vkpool_get_completed_value(timeline))
        return VKPOOL_REJECT(call, "completed_%s (%" PRIu64 ") is below its previous value (%" PRIu64 ")",
                             noun, completed, vkpool_get_completed_value(timeline));
    return VK_SUCCESS;
}

VkResult vkpool_reject_closed_timeline(const vkpool_call *call, const vkpool_timeline_state *timeline)
{
    uint64_t current = vkpool_get_current_value(timeline);
    if (current)
        return VKPOOL_REJECT(call,
                             "the timeline's current value (%" PRIu64
                             ") has completed; call vkpool_advance_timeline before recording more work",
                             current);
    if (timeline->handle.id && !timeline->is_private)
        return VKPOOL_REJECT(call, "the timeline has no current value; call vkpool_advance_timeline first");
    return VKPOOL_REJECT(call, "no frame has begun; call %s first",
                         timeline->is_private ? "vkpool_transfer_begin_frame" : "vkpool_begin_frame");
}
