/* Queue family ownership of exclusive resources: the rules, and their tracking by byte range for buffers. */
#include "sim_internal.h"

#include <stdlib.h>

constexpr uint32_t NO_FAMILY = VK_QUEUE_FAMILY_IGNORED;

bool sim_is_external_family(uint32_t family)
{
    return family == VK_QUEUE_FAMILY_EXTERNAL || family == VK_QUEUE_FAMILY_FOREIGN_EXT;
}

static bool is_same_ownership(sim_ownership a, sim_ownership b)
{
    return a.owner == b.owner && a.released_to == b.released_to;
}

static void validate_access(sim_device *sim, sim_ownership ownership, uint32_t family)
{
    if (ownership.released_to != NO_FAMILY)
        sim_report_violation(sim, SIM_CHECK_OWNERSHIP,
                             "family %" PRIu32 " accesses a resource that was released to family %" PRIu32
                             " and not acquired",
                             family, ownership.released_to);
    else if (ownership.owner != NO_FAMILY && ownership.owner != family)
        sim_report_violation(sim, SIM_CHECK_OWNERSHIP,
                             "family %" PRIu32 " accesses a resource that family %" PRIu32 " owns", family,
                             ownership.owner);
}

void sim_update_ownership(sim_device *sim, const sim_command *command, sim_ownership *ownership,
                          bool discards)
{
    const sim_ownership transfer = {command->source_family, command->target_family};
    bool is_transfer = transfer.owner != transfer.released_to;
    bool is_acquire = is_transfer && transfer.released_to == command->family;
    if (!is_acquire && !discards)
        validate_access(sim, *ownership, command->family);
    if (is_acquire && !sim_is_external_family(transfer.owner) && !is_same_ownership(*ownership, transfer))
        sim_report_violation(sim, SIM_CHECK_OWNERSHIP,
                             "family %" PRIu32 " acquires a resource that family %" PRIu32
                             " has not released to it",
                             command->family, transfer.owner);
    *ownership = is_transfer && !is_acquire ? transfer : (sim_ownership){command->family, NO_FAMILY};
}

/* Extends `segments` to `end`, merging the new range into the last segment if their ownership is equal. */
static void append_segment(sim_segment *segments, size_t *count, uint64_t end, sim_ownership ownership)
{
    if (*count && is_same_ownership(segments[*count - 1].ownership, ownership))
        segments[*count - 1].end = end;
    else
        segments[(*count)++] = (sim_segment){end, ownership};
}

void sim_update_buffer_ownership(sim_device *sim, const sim_command *command, const sim_operand *operand,
                                 sim_buffer *buffer)
{
    bool is_transfer = command->source_family != command->target_family;
    if (buffer->resource.is_concurrent || (command->op == SIM_OP_BARRIER && !is_transfer))
        return;
    /* The first family that accesses a buffer acquires all of it. */
    const sim_segment initial = {buffer->size, {command->family, NO_FAMILY}};
    const sim_segment *old_segments = buffer->segments ? buffer->segments : &initial;
    size_t old_count = buffer->segments ? buffer->segment_count : 1;
    sim_segment *segments = malloc((old_count + 2) * sizeof *segments); /* each end of the range splits one */
    if (!SIM_REQUIRE(sim, segments, SIM_CHECK_ARGUMENT, "out of host memory for the buffer's ownership"))
        return;
    /* A copy with padded rows does not overwrite the padding, which is ignored here. */
    bool discards = operand == &command->target;
    uint64_t begin = operand->offset, end = begin + operand->size, segment_begin = 0;
    size_t count = 0;
    for (size_t i = 0; i < old_count; i++) {
        sim_segment segment = old_segments[i];
        bool overlaps = segment_begin < end && begin < segment.end;
        if (overlaps) {
            if (segment_begin < begin)
                append_segment(segments, &count, begin, segment.ownership);
            sim_ownership updated = segment.ownership;
            sim_update_ownership(sim, command, &updated, discards);
            append_segment(segments, &count, end < segment.end ? end : segment.end, updated);
        }
        if (!overlaps || end < segment.end)
            append_segment(segments, &count, segment.end, segment.ownership);
        segment_begin = segment.end;
    }
    free(buffer->segments);
    buffer->segments = segments;
    buffer->segment_count = count;
}
