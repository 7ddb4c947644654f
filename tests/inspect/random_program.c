/* Generates the calls of random_program.h. */
#include "inspect/random_program.h"

#include "support/rng.h"
#include "support/test.h"

#include <vkpool/arena.h>
#include <vkpool/slice.h>

enum {
    MEMORY,
    IN_ARENA,
    BUFFER,
    IMAGE,
    SLICE,
    KIND_COUNT
};

static VkResult allocate_slot(random_program *program, unsigned kind, vkpool_allocation *out)
{
    static const char *const names[] = {nullptr, nullptr, "brick wall", "50%\t#1=\n", "\xC3\xA9\xFF"};
    const char *name = names[random_below(&program->rng, 5)];
    VkDeviceSize size = 1 + random_below(&program->rng, 64U << random_below(&program->rng, 16));
    vkpool_access access = (vkpool_access)random_below(&program->rng, 6);
    vkpool_alloc_options options = {.min_alignment = 1U << random_below(&program->rng, 13)};
    options.flags = random_below(&program->rng, 4) ? 0 : VKPOOL_ALLOC_MANUAL_FLUSH;
    options.preferred_flags = random_below(&program->rng, 8) ? 0 : VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    if (kind == SLICE) {
        vkpool_slice_desc desc = {size, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, access, 12, name, nullptr};
        vkpool_slice slice;
        VkResult result = vkpool_alloc_slice(program->pool, &desc, &slice);
        *out = slice.allocation;
        return result;
    }
    if (kind == BUFFER) {
        vkpool_buffer_desc desc = {
            {.size = size, .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT}, access, name, &options};
        vkpool_buffer buffer;
        VkResult result = vkpool_create_buffer(program->pool, &desc, &buffer);
        *out = buffer.allocation;
        return result;
    }
    if (kind == IMAGE) {
        vkpool_image_desc desc = {{.format = VK_FORMAT_R8G8B8A8_UNORM,
                                   .extent = {1 + random_below(&program->rng, 700), 300},
                                   .usage = VK_IMAGE_USAGE_SAMPLED_BIT},
                                  .name = name};
        vkpool_image image;
        VkResult result = vkpool_create_image(program->pool, &desc, &image);
        *out = image.allocation;
        return result;
    }
    if (kind == IN_ARENA)
        options.arena = program->arena;
    else if (!random_below(&program->rng, 30))
        options.flags |= VKPOOL_ALLOC_DEDICATED;
    vkpool_alloc_desc desc = {.requirements = {size, 16, UINT32_MAX},
                              .kind = (vkpool_kind)random_below(&program->rng, 3),
                              .access = access,
                              .name = name,
                              .options = &options};
    return vkpool_alloc(program->pool, &desc, out);
}

static VkResult free_slot(random_program *program, unsigned kind, vkpool_allocation allocation)
{
    if (program->has_frames && kind != IN_ARENA && !random_below(&program->rng, 3))
        return vkpool_free_later(program->pool, &allocation);
    switch (kind) {
    case SLICE:
        return vkpool_free_slice(program->pool, &(vkpool_slice){.allocation = allocation});
    case BUFFER:
        return vkpool_destroy_buffer(program->pool, &(vkpool_buffer){.allocation = allocation});
    case IMAGE:
        return vkpool_destroy_image(program->pool, &(vkpool_image){.allocation = allocation});
    default:
        return vkpool_free(program->pool, &allocation);
    }
}

static VkResult reset_or_recreate_arena(random_program *program)
{
    for (unsigned i = 0; i < PROGRAM_SLOT_COUNT; i++)
        if (program->slots[i].kind == IN_ARENA)
            program->slots[i].allocation.id = 0;
    if (program->arena.id && random_below(&program->rng, 2)) {
        VkResult result = vkpool_reset_arena(program->pool, program->arena);
        return result == VK_SUCCESS ? vkpool_trim_arena(program->pool, program->arena) : result;
    }
    vkpool_arena_desc desc = {.name = "level one",
                              .access = VKPOOL_ACCESS_UPLOAD,
                              .min_bytes = MIB,
                              .min_alignment = 512,
                              .merge_threshold = 5};
    desc.fit = (vkpool_fit)random_below(&program->rng, 3);
    desc.merge = (vkpool_merge)random_below(&program->rng, 4);
    VkResult result = vkpool_destroy_arena(program->pool, program->arena);
    return result == VK_SUCCESS ? vkpool_create_arena(program->pool, &desc, &program->arena) : result;
}

static VkResult run_step(random_program *program)
{
    unsigned operation = random_below(&program->rng, 200);
    if (operation < 2)
        return operation ? vkpool_trim(program->pool) : reset_or_recreate_arena(program);
    unsigned index = random_below(&program->rng, PROGRAM_SLOT_COUNT);
    vkpool_allocation *allocation = &program->slots[index].allocation;
    if (!allocation->id) {
        program->slots[index].kind = random_below(&program->rng, KIND_COUNT);
        if (program->slots[index].kind == IN_ARENA && !program->arena.id)
            program->slots[index].kind = MEMORY;
        return allocate_slot(program, program->slots[index].kind, allocation);
    }
    if (operation < 12)
        return vkpool_set_name(program->pool, allocation, operation % 2 ? "renamed" : nullptr);
    VkResult result = free_slot(program, program->slots[index].kind, *allocation);
    allocation->id = 0;
    return result;
}

bool run_random_program(random_program *program, unsigned step_count)
{
    while (step_count--) {
        VkResult result = run_step(program);
        if (result != VK_SUCCESS && result != VK_ERROR_OUT_OF_DEVICE_MEMORY)
            return false;
    }
    return true;
}
