/* Builds lists of events and tracks which slots are live. */
#include "workload.h"

constexpr uint32_t REPLACEMENTS = 100000; /* or one for each live allocation, if that is more */

workload workload_create(const char *name)
{
    workload w = {.random = seed_random(name)};
    snprintf(w.name, sizeof w.name, "%s", name);
    return w;
}

void workload_destroy(workload *w)
{
    free(w->events);
    free(w->live);
}

static event *resize_events(event *old, size_t old_count, size_t new_count)
{
    event *events = allocate_zeroed(new_count, sizeof *events);
    if (old_count)
        memcpy(events, old, old_count * sizeof *events);
    free(old);
    return events;
}

void append_event(workload *w, event e)
{
    if (w->count == w->capacity) {
        w->capacity = 2 * w->capacity + KIB;
        w->events = resize_events(w->events, w->count, w->capacity);
    }
    w->events[w->count++] = e;
    w->calls += e.op != EVENT_OTHER;
    if (e.size > w->largest_bytes)
        w->largest_bytes = e.size;
}

uint32_t vary_value(random_state *random, uint32_t value)
{
    return options.seed ? (uint32_t)next_random_log_uniform(random, 0.7 * value, 1.4 * value) : value;
}

event make_random_request(random_state *random, const request_mix *mix)
{
    event e = {.op = EVENT_ALLOC, .kind = (uint8_t)mix->kind, .access = (uint8_t)mix->access};
    e.size = (uint32_t)(next_random_log_uniform(random, mix->min_bytes, mix->max_bytes) + 0.5);
    e.alignment_log2 =
        (uint8_t)(mix->min_alignment_log2 +
                  next_random_below(random, mix->max_alignment_log2 - mix->min_alignment_log2 + 1U));
    if (!mix->odd)
        e.size = (uint32_t)((e.size + get_alignment(&e) - 1) & ~(get_alignment(&e) - 1));
    if (mix->kind == VKPOOL_KIND_UNKNOWN)
        e.kind = next_random_below(random, 2) ? VKPOOL_KIND_LINEAR : VKPOOL_KIND_OPTIMAL;
    return e;
}

bool is_live(const workload *w, uint32_t slot)
{
    return slot < w->slot_count && w->live[slot].size;
}

void add_alloc(workload *w, uint32_t slot, event request)
{
    if (slot >= w->slot_capacity) {
        w->slot_capacity = 2 * slot + 1;
        w->live = resize_events(w->live, w->slot_count, w->slot_capacity);
    }
    if (slot >= w->slot_count)
        w->slot_count = slot + 1;
    request.slot = slot;
    w->live[slot] = request;
    w->live_bytes += request.size;
    if (w->live_bytes > w->peak_bytes)
        w->peak_bytes = w->live_bytes;
    append_event(w, request);
}

void add_random_alloc(workload *w, uint32_t slot, const request_mix *mix)
{
    add_alloc(w, slot, make_random_request(&w->random, mix));
}

void add_free(workload *w, uint32_t slot)
{
    if (!is_live(w, slot))
        die("workload %s frees slot %u, which is not live", w->name, slot);
    event e = w->live[slot];
    e.op = EVENT_FREE;
    append_event(w, e);
    w->live_bytes -= e.size;
    w->live[slot].size = 0;
}

void add_other(workload *w, uint32_t slot)
{
    append_event(w, (event){.op = EVENT_OTHER, .slot = slot});
}

void add_copy(workload *w, const event *e, uint32_t slot)
{
    if (e->op == EVENT_ALLOC)
        add_alloc(w, slot, *e);
    else if (e->op == EVENT_FREE)
        add_free(w, slot);
    else
        add_other(w, 0);
}

void add_fill(workload *w, uint32_t live, const request_mix *mix)
{
    for (uint32_t slot = 0; slot < live; slot++)
        add_random_alloc(w, slot, mix);
}

void add_replacements(workload *w, uint32_t live, uint32_t count, const request_mix *mix)
{
    for (uint32_t i = 0; i < count; i++) {
        uint32_t slot = next_random_below(&w->random, live);
        add_free(w, slot);
        add_random_alloc(w, slot, mix);
    }
}

void add_drain(workload *w)
{
    w->drain_start = w->count;
    for (uint32_t slot = 0; slot < w->slot_count; slot++)
        if (is_live(w, slot))
            add_free(w, slot);
}

workload make_replacement_workload(const char *name, uint32_t live, const request_mix *mix)
{
    workload w = workload_create(name);
    if (live > scale_count(REPLACEMENTS))
        live = scale_count(live);
    add_fill(&w, live, mix);
    add_replacements(&w, live, live > REPLACEMENTS ? live : scale_count(REPLACEMENTS), mix);
    add_drain(&w);
    return w;
}

void add_ring_frames(workload *w, uint32_t frames, uint32_t per_frame, const request_mix *mix)
{
    for (uint32_t frame = 0; frame < frames; frame++) {
        uint64_t bytes = 0;
        add_other(w, 0);
        for (uint32_t i = 0; i < per_frame; i++) {
            append_event(w, make_random_request(&w->random, mix));
            bytes += w->events[w->count - 1].size;
        }
        if (FRAMES_IN_FLIGHT * bytes > w->peak_bytes)
            w->peak_bytes = FRAMES_IN_FLIGHT * bytes;
    }
}
