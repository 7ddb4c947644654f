/* Reading and writing device files. */
#include "sim_internal.h"
#include "sim_json.h"

#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t MAX_FILE_BYTES = (size_t)1 << 20;
constexpr size_t MAX_PREFIX_BYTES = 32;

/* Indexed by VkPhysicalDeviceType, and by the bit index in sim_type.refuses. */
static const char *const device_types[] = {"other", "integrated", "discrete", "virtual", "cpu"};
static const char *const class_names[] = {"buffers", "linear", "color", "d16", "d24", "d32", "d32s8"};

/* The members of the "costs" object, each a uint64_t in sim_costs. */
static const struct {
    const char *key;
    size_t offset;
} cost_fields[] = {
    {"allocateNsPerCall", offsetof(sim_costs, allocate.ns_per_call)},
    {"allocateNsPerMiB", offsetof(sim_costs, allocate.ns_per_mib)},
    {"mapNsPerCall", offsetof(sim_costs, map.ns_per_call)},
    {"mapNsPerMiB", offsetof(sim_costs, map.ns_per_mib)},
    {"freeNsPerCall", offsetof(sim_costs, free.ns_per_call)},
    {"freeNsPerMiB", offsetof(sim_costs, free.ns_per_mib)},
    {"budgetQueryNs", offsetof(sim_costs, budget_query_ns)},
};

typedef struct {
    char field_prefix[MAX_PREFIX_BYTES]; /* of the object being read, such as "types[3]." */
    char cause[256];
} file_context;

#define FAIL(context, ...) (sim_format_string((context)->cause, sizeof(context)->cause, __VA_ARGS__), false)

/* Each field is deleted once it is read, so any remaining field is unknown, typically a misspelled optional
 * one. */
static bool reject_unknown_fields(file_context *context, json_t *object)
{
    const char *key = json_object_iter_key(json_object_iter(object));
    return !key || FAIL(context, "%s%.64s is not a known field", context->field_prefix, key);
}

static bool reject_field(file_context *context, const json_t *value, const char *key, const char *expected)
{
    if (!value)
        return FAIL(context, "%s%s is missing", context->field_prefix, key);
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_ENSURE_ASCII);
    sim_format_string(context->cause, sizeof context->cause, "%s%s is %.40s, not %s", context->field_prefix,
                      key, text ? text : "invalid", expected);
    free(text);
    return false;
}

static bool read_number(file_context *context, json_t *object, const char *key, bool optional, uint64_t *out)
{
    const json_t *value = json_object_get(object, key);
    if ((value || !optional) && !(json_is_integer(value) && json_integer_value(value) >= 0))
        return reject_field(context, value, key,
                            "a whole number of 0 or more, without quotes, point or exponent");
    *out = (uint64_t)json_integer_value(value);
    json_object_del(object, key);
    return true;
}

static bool read_number32(file_context *context, json_t *object, const char *key, uint32_t *out)
{
    uint64_t value;
    if (!read_number(context, object, key, false, &value))
        return false;
    *out = (uint32_t)value;
    return value <= UINT32_MAX ||
           FAIL(context, "%s%s is %" PRIu64 ", above 4294967295", context->field_prefix, key, value);
}

static bool read_string(file_context *context, json_t *object, const char *key, bool optional, char *out,
                        size_t out_bytes)
{
    const json_t *value = json_object_get(object, key);
    if ((value || !optional) && !json_is_string(value))
        return reject_field(context, value, key, "a string");
    for (size_t i = 0; i < json_string_length(value); i++) {
        unsigned char byte = (unsigned char)json_string_value(value)[i];
        if (byte < ' ' && byte != '\n' && byte != '\r' &&
            byte != '\t') /* it could start a terminal escape sequence */
            return FAIL(context, "%s contains the control character 0x%02x", key, byte);
    }
    if (json_string_length(value) >= out_bytes)
        return FAIL(context, "%s is longer than %u bytes", key, (unsigned)out_bytes - 1);
    sim_format_string(out, out_bytes, "%s", value ? json_string_value(value) : "");
    json_object_del(object, key);
    return true;
}

/* Returns the index of `value` in `names`, or `count` if it is absent. */
static size_t find_name(const json_t *value, const char *const *names, size_t count)
{
    size_t i = 0;
    while (i < count && !(json_is_string(value) && strcmp(json_string_value(value), names[i]) == 0))
        i++;
    return i;
}

static bool read_identity(file_context *context, json_t *root, sim_layout *layout)
{
    const json_t *type = json_object_get(root, "type");
    size_t index = find_name(type, device_types, SIM_LENGTH(device_types));
    if (index == SIM_LENGTH(device_types))
        return reject_field(context, type, "type",
                            "\"discrete\", \"integrated\", \"virtual\", \"cpu\" or \"other\"");
    layout->device_type = (VkPhysicalDeviceType)index;

    /* A patch number, as vulkaninfo prints it, is accepted and ignored. */
    const json_t *version = json_object_get(root, "apiVersion");
    const char *text = json_string_value(version);
    if (!text || strncmp(text, "1.", 2) != 0 || text[2] < '0' || text[2] > '9' || (text[3] && text[3] != '.'))
        return reject_field(context, version, "apiVersion", "a version in quotes, such as \"1.3\"");
    layout->api_version = VK_MAKE_API_VERSION(0, 1, text[2] - '0', 0);

    json_object_del(root, "type");
    json_object_del(root, "apiVersion");
    return read_string(context, root, "name", false, layout->name, sizeof layout->name) &&
           read_string(context, root, "source", true, layout->source, sizeof layout->source) &&
           read_string(context, root, "notes", true, layout->notes, sizeof layout->notes);
}

static bool read_limits(file_context *context, json_t *root, sim_limits *limits)
{
    json_t *object = json_object_get(root, "limits");
    if (!json_is_object(object))
        return reject_field(context, object, "limits", "an object");
    sim_format_string(context->field_prefix, sizeof context->field_prefix, "limits.");
    for (size_t i = 0; i < SIM_LIMIT_FIELD_COUNT; i++) {
        const sim_limit_field *field = &sim_limit_fields[i];
        uint64_t value;
        if (!read_number(context, object, field->key, field->optional, &value))
            return false;
        memcpy((char *)limits + field->offset, &value, sizeof value);
    }
    if (!read_number32(context, object, "maxMemoryAllocationCount", &limits->max_allocation_count) ||
        !reject_unknown_fields(context, object))
        return false;
    context->field_prefix[0] = '\0';
    json_object_del(root, "limits");
    return true;
}

static bool read_costs(file_context *context, json_t *root, sim_costs *costs)
{
    json_t *object = json_object_get(root, "costs");
    if (!object)
        return true;
    if (!json_is_object(object))
        return reject_field(context, object, "costs", "an object");
    sim_format_string(context->field_prefix, sizeof context->field_prefix, "costs.");
    for (size_t i = 0; i < SIM_LENGTH(cost_fields); i++) {
        uint64_t value;
        if (!read_number(context, object, cost_fields[i].key, true, &value))
            return false;
        memcpy((char *)costs + cost_fields[i].offset, &value, sizeof value);
    }
    if (!reject_unknown_fields(context, object))
        return false;
    context->field_prefix[0] = '\0';
    json_object_del(root, "costs");
    return true;
}

static bool read_heap(file_context *context, json_t *object, sim_layout *layout)
{
    VkMemoryHeap *heap = &layout->heaps[layout->heap_count++];
    return read_number(context, object, "size", false, &heap->size) &&
           read_number32(context, object, "flags", &heap->flags);
}

static bool read_type(file_context *context, json_t *object, sim_layout *layout)
{
    sim_type *type = &layout->types[layout->type_count++];
    const json_t *optimal = json_object_get(object, "optimalImages"),
                 *refuses = json_object_get(object, "refuses");
    if (optimal && !json_is_boolean(optimal))
        return reject_field(context, optimal, "optimalImages", "true or false");
    if (refuses && !json_is_array(refuses))
        return reject_field(context, refuses, "refuses", "an array");
    type->refuses = json_is_false(optimal) ? SIM_OPTIMAL_IMAGES : 0;
    for (size_t i = 0; i < json_array_size(refuses); i++) {
        size_t bit = find_name(json_array_get(refuses, i), class_names, SIM_LENGTH(class_names));
        if (bit == SIM_LENGTH(class_names))
            return reject_field(context, json_array_get(refuses, i), "refuses",
                                "one of buffers, linear, color, d16, d24, d32 and d32s8");
        type->refuses |= 1u << bit;
    }
    json_object_del(object, "optimalImages");
    json_object_del(object, "refuses");
    return read_number32(context, object, "heap", &type->heap) &&
           read_number32(context, object, "flags", &type->flags);
}

static bool read_array(file_context *context, json_t *root, const char *key, unsigned max_count,
                       bool (*read_item)(file_context *, json_t *, sim_layout *), sim_layout *layout)
{
    const json_t *list = json_object_get(root, key);
    if (!json_is_array(list))
        return reject_field(context, list, key, "an array");
    if (json_array_size(list) > max_count)
        return FAIL(context, "there are more than %u %s", max_count, key);
    for (unsigned i = 0; i < json_array_size(list); i++) {
        json_t *item = json_array_get(list, i);
        if (!json_is_object(item))
            return FAIL(context, "%s[%u] is not an object", key, i);
        sim_format_string(context->field_prefix, sizeof context->field_prefix, "%s[%u].", key, i);
        if (!read_item(context, item, layout) || !reject_unknown_fields(context, item))
            return false;
    }
    context->field_prefix[0] = '\0';
    json_object_del(root, key);
    return true;
}

static bool read_layout(file_context *context, const char *text, size_t bytes, sim_layout *layout)
{
    if (bytes > MAX_FILE_BYTES)
        return FAIL(context, "the file is larger than 1 MiB");
    if (memchr(text, 0, bytes))
        return FAIL(context, "the file contains NUL bytes, as UTF-16 does; save it as UTF-8");
    size_t bom_bytes = bytes >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t error;
    json_t *root = json_loadb(text + bom_bytes, bytes - bom_bytes, JSON_REJECT_DUPLICATES, &error);
    if (!root)
        return FAIL(context, "line %d, column %d: %s%s", error.line, error.column, error.text,
                    json_error_code(&error) == json_error_invalid_utf8 ? "; save the file as UTF-8" : "");
    bool ok = (json_is_object(root) || FAIL(context, "the top-level value is an array, not an object")) &&
              read_identity(context, root, layout) && read_limits(context, root, &layout->limits) &&
              read_array(context, root, "heaps", VK_MAX_MEMORY_HEAPS, read_heap, layout) &&
              read_array(context, root, "types", VK_MAX_MEMORY_TYPES, read_type, layout) &&
              read_costs(context, root, &layout->costs) && reject_unknown_fields(context, root) &&
              sim_layout_check(layout, context->cause, sizeof context->cause);
    json_decref(root);
    return ok;
}

static bool read_file(file_context *context, const char *path, sim_layout *layout)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return FAIL(context, "%s", strerror(errno));
    char *text = malloc(MAX_FILE_BYTES + 1);
    size_t bytes = text ? fread(text, 1, MAX_FILE_BYTES + 1, file) : 0;
    bool ok = text && !ferror(file) ? read_layout(context, text, bytes, layout)
                                    : FAIL(context, "%s", strerror(errno));
    free(text);
    fclose(file);
    return ok;
}

static void set_id_from_path(const char *path, sim_layout *layout)
{
    const char *base = path;
    for (const char *cursor = path; *cursor; cursor++)
        if (*cursor == '/' || *cursor == '\\')
            base = cursor + 1;
    const char *dot = strrchr(base, '.');
    size_t length = dot && dot != base ? (size_t)(dot - base) : strlen(base);
    if (length >= sizeof layout->id) {
        length = sizeof layout->id - 1;
        while (length && (base[length] & 0xc0) == 0x80) /* do not split a UTF-8 sequence */
            length--;
    }
    memcpy(layout->id, base, length);
}

bool sim_layout_load(const char *path, sim_layout *out, char *error, size_t error_bytes)
{
    file_context context = {};
    sim_layout layout = {};
    if (!read_file(&context, path, &layout)) {
        sim_format_string(error, error_bytes, "%s: %s", path, context.cause);
        return false;
    }
    set_id_from_path(path, &layout);
    *out = layout;
    return true;
}

/* Jansson's integers are signed. Drivers report 2^64 - 1 for "no limit", which is clamped to 2^63 - 1. */
static json_t *encode_size(uint64_t bytes)
{
    return json_integer((json_int_t)(bytes < INT64_MAX ? bytes : INT64_MAX));
}

static json_t *encode_type(const sim_type *type, int *failed)
{
    json_t *object = json_pack("{sIsI}", "heap", (json_int_t)type->heap, "flags", (json_int_t)type->flags);
    uint32_t refuses = type->refuses;
    if ((refuses & SIM_OPTIMAL_IMAGES) == SIM_OPTIMAL_IMAGES) {
        *failed |= json_object_set_new(object, "optimalImages", json_false());
        refuses &= ~(uint32_t)SIM_OPTIMAL_IMAGES;
    }
    if (refuses)
        *failed |= json_object_set_new(object, "refuses", json_array());
    for (size_t bit = 0; bit < SIM_LENGTH(class_names); bit++)
        if (refuses >> bit & 1)
            *failed |=
                json_array_append_new(json_object_get(object, "refuses"), json_string(class_names[bit]));
    return object;
}

static json_t *encode_costs(const sim_costs *costs, int *failed)
{
    json_t *object = json_object();
    for (size_t i = 0; i < SIM_LENGTH(cost_fields); i++) {
        uint64_t value;
        memcpy(&value, (const char *)costs + cost_fields[i].offset, sizeof value);
        *failed |= json_object_set_new(object, cost_fields[i].key, encode_size(value));
    }
    return object;
}

static char *encode_layout(const sim_layout *layout)
{
    json_t *limits = json_object(), *heaps = json_array(), *types = json_array();
    int failed = json_object_set_new(limits, "maxMemoryAllocationCount",
                                     encode_size(layout->limits.max_allocation_count));
    for (size_t i = 0; i < SIM_LIMIT_FIELD_COUNT; i++) {
        uint64_t value = sim_get_limit_value(&layout->limits, &sim_limit_fields[i]);
        if (value)
            failed |= json_object_set_new(limits, sim_limit_fields[i].key, encode_size(value));
    }
    for (uint32_t i = 0; i < layout->heap_count; i++)
        failed |= json_array_append_new(heaps, json_pack("{sosI}", "size", encode_size(layout->heaps[i].size),
                                                         "flags", (json_int_t)layout->heaps[i].flags));
    for (uint32_t i = 0; i < layout->type_count; i++) {
        json_t *type = encode_type(&layout->types[i], &failed);
        failed |= json_array_append_new(types, type);
    }
    size_t device_type =
        (size_t)layout->device_type < SIM_LENGTH(device_types) ? (size_t)layout->device_type : 0;
    json_t *root = json_pack("{ssssssss so sososo}", "name", layout->name, "source", layout->source, "notes",
                             layout->notes, "type", device_types[device_type], "apiVersion",
                             json_sprintf("1.%u", (unsigned)VK_API_VERSION_MINOR(layout->api_version)),
                             "limits", limits, "heaps", heaps, "types", types);
    if (sim_has_costs(&layout->costs)) {
        json_t *costs = encode_costs(&layout->costs, &failed);
        failed |= json_object_set_new(root, "costs", costs);
    }
    char *text = root && !failed ? json_dumps(root, JSON_INDENT(2)) : nullptr;
    json_decref(root);
    return text;
}

static bool write_file(file_context *context, const char *path, const sim_layout *layout)
{
    char *text = encode_layout(layout);
    if (!text)
        return FAIL(context, "a string in the layout is not valid UTF-8, or host memory is exhausted");
    FILE *file = fopen(path, "wb");
    bool ok = file && fprintf(file, "%s\n", text) >= 0;
    ok = (file && fclose(file) == 0 && ok) || FAIL(context, "%s", strerror(errno));
    free(text);
    return ok;
}

bool sim_layout_save(const char *path, const sim_layout *layout, char *error, size_t error_bytes)
{
    file_context context = {};
    if (sim_layout_check(layout, context.cause, sizeof context.cause) && write_file(&context, path, layout))
        return true;
    sim_format_string(error, error_bytes, "%s: %s", path, context.cause);
    return false;
}
