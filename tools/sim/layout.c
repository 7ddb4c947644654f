/* The default layout, lookup by id, and layout validation. */
#include "sim_internal.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define LOCAL VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
#define COHERENT (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)
constexpr uint64_t MAX_ALIGNMENT = UINT64_C(1) << 20; /* well above any that Vulkan allows */

static const sim_layout default_layout = {
    .id = "default",
    .name = "Discrete GPU with a small BAR",
    .notes = "Made up, after a typical desktop card without resizable BAR.",
    .device_type = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
    .api_version = VK_API_VERSION_1_3,
    .limits = {.granularity = 1024,
               .atom_bytes = 64,
               .max_allocation_count = 4096,
               .map_alignment = 64,
               .uniform_alignment = 64,
               .storage_alignment = 16,
               .texel_alignment = 16,
               .max_allocation_bytes = UINT64_C(4) << 30},
    .heap_count = 3,
    .heaps = {{UINT64_C(8) << 30, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT},
              {UINT64_C(16) << 30, 0},
              {UINT64_C(214) << 20, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}},
    .type_count = 4,
    .types = {{0, LOCAL, 0},
              {1, COHERENT, 0},
              {1, COHERENT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, 0},
              {2, LOCAL | COHERENT, 0}},
};

const sim_layout *sim_layout_default()
{
    return &default_layout;
}

const sim_layout *sim_layout_find(const char *id)
{
    for (size_t i = 0; i < sim_layout_count(); i++)
        if (strcmp(sim_layout_at(i)->id, id) == 0)
            return sim_layout_at(i);
    return strcmp(default_layout.id, id) == 0 ? &default_layout : nullptr;
}

#define LIMIT(key, field, optional, is_alignment) {key, offsetof(sim_limits, field), optional, is_alignment}

const sim_limit_field sim_limit_fields[SIM_LIMIT_FIELD_COUNT] = {
    LIMIT("bufferImageGranularity", granularity, false, true),
    LIMIT("nonCoherentAtomSize", atom_bytes, false, true),
    LIMIT("minMemoryMapAlignment", map_alignment, false, true),
    LIMIT("minUniformBufferOffsetAlignment", uniform_alignment, false, true),
    LIMIT("minStorageBufferOffsetAlignment", storage_alignment, false, true),
    LIMIT("minTexelBufferOffsetAlignment", texel_alignment, false, true),
    LIMIT("maxMemoryAllocationSize", max_allocation_bytes, true, false),
    LIMIT("maxBufferSize", max_buffer_bytes, true, false),
    LIMIT("bufferAlignment", buffer_alignment, true, true),
    LIMIT("imageAlignment", image_alignment, true, true),
    LIMIT("shaderGroupBaseAlignment", shader_group_alignment, true, true),
    LIMIT("minAccelerationStructureScratchOffsetAlignment", scratch_alignment, true, true),
    LIMIT("descriptorBufferOffsetAlignment", descriptor_buffer_alignment, true, true),
    LIMIT("minImportedHostPointerAlignment", host_pointer_alignment, true, true),
};

VkDeviceSize sim_get_limit_value(const sim_limits *limits, const sim_limit_field *field)
{
    VkDeviceSize value;
    memcpy(&value, (const char *)limits + field->offset, sizeof value);
    return value;
}

void sim_format_string(char *out, size_t out_bytes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-security.VAList): the analyzer does not model C23's va_start */
    vsnprintf(out, out_bytes, format, arguments);
    va_end(arguments);
}

#define FAIL(...) (sim_format_string(error, error_bytes, __VA_ARGS__), false)

bool sim_layout_check(const sim_layout *layout, char *error, size_t error_bytes)
{
    if (layout->heap_count < 1 || layout->heap_count > VK_MAX_MEMORY_HEAPS)
        return FAIL("there are %" PRIu32 " heaps, not 1 to 16", layout->heap_count);
    if (layout->type_count < 1 || layout->type_count > VK_MAX_MEMORY_TYPES)
        return FAIL("there are %" PRIu32 " types, not 1 to 32", layout->type_count);
    for (uint32_t i = 0; i < layout->type_count; i++)
        if (layout->types[i].heap >= layout->heap_count)
            return FAIL("types[%" PRIu32 "].heap is %" PRIu32 ", but the last heap is %" PRIu32, i,
                        layout->types[i].heap, layout->heap_count - 1);
    if (layout->limits.max_allocation_count == 0)
        return FAIL("limits.maxMemoryAllocationCount is 0");
    for (size_t i = 0; i < SIM_LIMIT_FIELD_COUNT; i++) {
        const sim_limit_field *field = &sim_limit_fields[i];
        uint64_t value = sim_get_limit_value(&layout->limits, field);
        if (!field->is_alignment || (value == 0 && field->optional))
            continue;
        if (__builtin_popcountg(value) != 1 || value > MAX_ALIGNMENT)
            return FAIL("limits.%s is %" PRIu64 ", not a power of two up to %" PRIu64, field->key, value,
                        MAX_ALIGNMENT);
    }
    return true;
}

static void set_default(VkDeviceSize *field, VkDeviceSize value)
{
    if (*field == 0)
        *field = value;
}

void sim_layout_fill_defaults(sim_layout *layout)
{
    sim_limits *limits = &layout->limits;
    VkDeviceSize largest = UINT64_C(1) << 30;
    for (uint32_t i = 0; i < layout->heap_count; i++)
        largest = sim_max(largest, layout->heaps[i].size);
    set_default(&limits->max_allocation_bytes, largest);
    set_default(&limits->max_buffer_bytes, limits->max_allocation_bytes);
    set_default(&limits->buffer_alignment, 16);
    set_default(&limits->image_alignment, 1024);
    set_default(&limits->shader_group_alignment, 64);
    set_default(&limits->scratch_alignment, 128);
    set_default(&limits->descriptor_buffer_alignment, 64);
    set_default(&limits->host_pointer_alignment, 4096);
    if (layout->api_version == 0)
        layout->api_version = VK_API_VERSION_1_0;
}
