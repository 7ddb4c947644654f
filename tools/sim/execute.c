/* Executes commands: in-use tracking, copies and fills. */
#include "sim_internal.h"

#include <string.h>

static void add_pending_count(sim_device *sim, sim_resource *resource, uint32_t change)
{
    if (!resource)
        return;
    resource->object.pending_command_count += change;
    for (uint32_t i = 0; i < sim_get_binding_count(resource); i++) {
        sim_memory *memory = sim_find_object(sim, SIM_MEMORY, resource->bindings[i].memory);
        if (memory)
            memory->object.pending_command_count += change;
    }
}

static void acquire_operand(sim_device *sim, sim_operand *operand)
{
    sim_resource *resource = operand->id ? sim_require_bound(sim, operand->class_, operand->id) : nullptr;
    add_pending_count(sim, resource, 1);
    if (!resource)
        operand->id = 0;
}

void sim_acquire_operands(sim_commands *list)
{
    for (size_t i = 0; i < list->count; i++) {
        acquire_operand(list->sim, &list->items[i].source);
        acquire_operand(list->sim, &list->items[i].target);
    }
}

uint64_t sim_get_operand_span(const sim_command *command, const sim_operand *operand)
{
    return sim_saturating_add(
        sim_saturating_add(sim_saturating_multiply(operand->slice_pitch, command->slices - 1),
                           sim_saturating_multiply(operand->row_pitch, command->rows - 1)),
        command->row_bytes);
}

/* Releases one operand of `command`. Returns its contents if the command reads or writes any. */
static unsigned char *release_operand(sim_device *sim, const sim_command *command, const sim_operand *operand)
{
    sim_resource *resource = sim_find_object(sim, operand->class_, operand->id);
    if (!resource) /* already reported at destruction or submission */
        return nullptr;
    add_pending_count(sim, resource, UINT32_MAX);
    if (operand->class_ == SIM_IMAGE)
        sim_access_image(sim, command, operand, (sim_image *)resource);
    else
        sim_update_buffer_ownership(sim, command, operand, (sim_buffer *)resource);
    if (!command->row_bytes)
        return nullptr;
    return sim_get_resource_bytes(sim, resource, operand->binding, operand->offset,
                                  sim_get_operand_span(command, operand));
}

static void execute_command(sim_device *sim, const sim_command *command)
{
    sim_lock(sim, command->name);
    const sim_operand *from = &command->source, *to = &command->target;
    const unsigned char *source = release_operand(sim, command, from);
    unsigned char *target = release_operand(sim, command, to);
    if (command->op == SIM_OP_FILL && target)
        for (uint64_t offset = 0; offset < command->row_bytes; offset += sizeof command->fill)
            memcpy(target + offset, &command->fill, sizeof command->fill);
    if (source && target)
        for (uint32_t slice = 0; slice < command->slices; slice++)
            for (uint32_t row = 0; row < command->rows; row++)
                memmove(target + slice * to->slice_pitch + row * to->row_pitch,
                        source + slice * from->slice_pitch + row * from->row_pitch,
                        (size_t)command->row_bytes);
    sim_unlock(sim);
    if (command->op == SIM_OP_CALL)
        command->callback(command->user);
}

void sim_execute_commands(const sim_commands *list)
{
    for (size_t i = 0; i < list->count; i++)
        execute_command(list->sim, &list->items[i]);
}
