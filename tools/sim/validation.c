/* The violation report, and the rules for neighboring ranges: overlap, granularity pages and atoms. */
#include "sim_internal.h"

#include <stdarg.h>
#include <stdio.h>

void sim_report_violation(sim_device *sim, sim_check check, const char *format, ...)
{
    if (sim->desc.bookkeeping)
        return;
    sim->report.by_check[check]++;
    if (sim->report.violations++)
        return;
    char message[sizeof sim->report.first];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-security.VAList): the analyzer does not model C23's va_start */
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    sim_format_string(sim->report.first, sizeof sim->report.first, "%s: %s", sim->call_name, message);
    if (!sim->desc.quiet)
        fprintf(stderr, "simulated device %s: %s\n", sim->layout.id, sim->report.first);
}

bool sim_require_feature(sim_device *sim, uint32_t feature, const char *subject)
{
    return SIM_REQUIRE(sim, sim->enabled_features & feature, SIM_CHECK_NOT_ENABLED,
                       "%s requires a feature that is not enabled", subject);
}

void sim_validate_version(sim_device *sim, const char *call_name, uint32_t core_version, uint32_t feature)
{
    if (sim->handles.api_version >= core_version || (sim->enabled_features & feature))
        return;
    sim_lock(sim, call_name);
    sim_report_violation(sim, SIM_CHECK_API_VERSION,
                         "the call requires Vulkan 1.%u, but the application declared 1.%u",
                         (unsigned)VK_API_VERSION_MINOR(core_version),
                         (unsigned)VK_API_VERSION_MINOR(sim->handles.api_version));
    sim_unlock(sim);
}

void sim_validate_destruction(sim_device *sim, const sim_object *object, const VkAllocationCallbacks *host)
{
    const char *subject = sim_get_class_name(sim_get_object_class(object));
    if (object->pending_command_count)
        sim_report_violation(sim, SIM_CHECK_IN_USE, "submitted work still uses this %s", subject);
    if (object->host_free != (host ? host->pfnFree : nullptr) ||
        object->host_user != (host ? host->pUserData : nullptr))
        sim_report_violation(sim, SIM_CHECK_HOST_CALLBACKS,
                             "this %s was created with different allocation callbacks", subject);
}

static sim_report read_report(sim_device *sim, bool reset)
{
    sim_lock(sim, __func__);
    sim_report report = sim->report;
    if (reset)
        sim->report = (sim_report){};
    sim_unlock(sim);
    return report;
}

sim_report sim_get_report(sim_device *sim)
{
    return read_report(sim, false);
}

sim_report sim_take_report(sim_device *sim)
{
    return read_report(sim, true);
}

void sim_check_leaks(sim_device *sim)
{
    sim_lock(sim, __func__);
    for (int i = 0; i < SIM_CLASS_COUNT; i++)
        if (i != SIM_PLACEMENT && sim->tables[i].live_count)
            sim_report_violation(sim, SIM_CHECK_LEAK, "%" PRIu32 " %s(s) still alive",
                                 sim->tables[i].live_count, sim_get_class_name((sim_class)i));
    sim_unlock(sim);
}

void sim_allow_aliasing(sim_device *sim, bool allow)
{
    sim_lock(sim, __func__);
    sim->aliasing = allow;
    sim_unlock(sim);
}

/* Reports a violation and returns true if `span` shares an aligned block of `unit` bytes with a span in
 * `others`. */
static bool shares_unit(sim_device *sim, const sim_span *others, const sim_span *span, uint64_t unit,
                        sim_check check, const char *subject)
{
    const sim_span *other = sim_spans_find(others, span->begin / unit * unit, sim_round_up(span->end, unit));
    if (other)
        sim_report_violation(sim, check,
                             "bytes %" PRIu64 " to %" PRIu64 " share %s with bytes %" PRIu64 " to %" PRIu64,
                             span->begin, span->end - 1, subject, other->begin, other->end - 1);
    return other != nullptr;
}

static void validate_neighbors(sim_device *sim, const sim_memory *memory, const sim_span *others,
                               const sim_span *span, bool other_kind)
{
    const sim_limits *limits = &sim->layout.limits;
    if (sim->aliasing || shares_unit(sim, others, span, 1, SIM_CHECK_OVERLAP, "memory"))
        return;
    if (other_kind)
        shares_unit(sim, others, span, limits->granularity, SIM_CHECK_GRANULARITY, "a granularity page");
    if (sim_is_non_coherent(memory))
        shares_unit(sim, others, span, limits->atom_bytes, SIM_CHECK_SHARED_ATOM, "a non-coherent atom");
}

static bool validate_bounds(sim_device *sim, uint64_t offset, uint64_t size, uint64_t total)
{
    return SIM_REQUIRE(sim, size && sim_range_fits(offset, size, total), SIM_CHECK_BIND,
                       "%" PRIu64 " bytes at offset %" PRIu64 " are outside a range of size %" PRIu64, size,
                       offset, total);
}

static sim_placement *create_placement(sim_device *sim, const sim_object *owner, uint64_t offset,
                                       uint64_t size)
{
    sim_placement *placement = sim_object_create(sim, SIM_PLACEMENT, nullptr);
    if (!SIM_REQUIRE(sim, placement, SIM_CHECK_ARGUMENT, "out of host memory for a placement"))
        return nullptr;
    placement->span = (sim_span){.begin = offset, .end = offset + size, .id = placement->object.id};
    placement->owner = owner->id;
    return placement;
}

uint64_t sim_add_placement(sim_device *sim, sim_memory *memory, uint64_t offset, uint64_t size, sim_kind kind)
{
    if (sim->desc.bookkeeping || !validate_bounds(sim, offset, size, memory->info.size))
        return 0;
    if (!SIM_REQUIRE(sim, kind < SIM_KIND_COUNT, SIM_CHECK_ARGUMENT, "kind (%d) is not a valid sim_kind",
                     (int)kind))
        return 0;
    sim_placement *placement = create_placement(sim, &memory->object, offset, size);
    if (!placement)
        return 0;
    placement->kind = kind;
    for (int other = 0; other < SIM_KIND_COUNT; other++)
        validate_neighbors(sim, memory, memory->spans[other], &placement->span,
                           other != (int)kind || kind == SIM_KIND_UNKNOWN);
    sim_spans_insert(&memory->spans[kind], &placement->span);
    return placement->object.id;
}

void sim_remove_placement(sim_device *sim, uint64_t id)
{
    sim_placement *placement = id ? sim_require_object(sim, SIM_PLACEMENT, id) : nullptr;
    if (!placement)
        return;
    /* If the owner was destroyed, its tree no longer exists. */
    sim_memory *memory = sim_find_object(sim, SIM_MEMORY, placement->owner);
    sim_buffer *buffer = sim_find_object(sim, SIM_BUFFER, placement->owner);
    if (memory) {
        sim_spans_remove(&memory->spans[placement->kind], &placement->span);
        memory->registered_count -= placement->is_registered;
    } else if (buffer) {
        sim_spans_remove(&buffer->slices, &placement->span);
    }
    sim_object_destroy(sim, &placement->object);
}

uint64_t sim_register_range(sim_device *sim, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
                            sim_kind kind)
{
    sim_lock(sim, __func__);
    sim_memory *found = sim_require_object(sim, SIM_MEMORY, SIM_ID(memory));
    uint64_t id = found ? sim_add_placement(sim, found, offset, size, kind) : 0;
    if (id) {
        ((sim_placement *)sim_find_object(sim, SIM_PLACEMENT, id))->is_registered = true;
        found->registered_count++;
    }
    sim_unlock(sim);
    return id;
}

static uint64_t add_slice_placement(sim_device *sim, sim_buffer *buffer, uint64_t offset, uint64_t size)
{
    const sim_binding *binding = &buffer->resource.bindings[0];
    const sim_memory *memory = sim_require_object(sim, SIM_MEMORY, binding->memory);
    if (!memory || sim->desc.bookkeeping || !validate_bounds(sim, offset, size, buffer->size))
        return 0;
    /* Atoms are aligned relative to the memory object, not to the buffer. */
    sim_placement *placement =
        create_placement(sim, &buffer->resource.object, binding->offset + offset, size);
    if (!placement)
        return 0;
    validate_neighbors(sim, memory, buffer->slices, &placement->span, false);
    sim_spans_insert(&buffer->slices, &placement->span);
    return placement->object.id;
}

uint64_t sim_register_slice(sim_device *sim, VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size)
{
    sim_lock(sim, __func__);
    sim_buffer *found = sim_require_object(sim, SIM_BUFFER, SIM_ID(buffer));
    uint64_t id = found ? add_slice_placement(sim, found, offset, size) : 0;
    sim_unlock(sim);
    return id;
}

void sim_unregister_range(sim_device *sim, uint64_t placement)
{
    sim_lock(sim, __func__);
    sim_remove_placement(sim, placement);
    sim_unlock(sim);
}
