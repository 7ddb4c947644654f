/* The snapshot format of docs/file-formats.md, read with Jansson. */
#include "snapshot_file.h"

#include "vkpool/snapshot.h"

#include <string.h>

/* Jansson needs about ten times a file's size in memory. */
constexpr int MAX_FILE_MIB = 128;
constexpr uint64_t MAX_FILE_BYTES = (uint64_t)MAX_FILE_MIB << 20;

typedef struct input_stream {
    FILE *file;
    uint64_t bytes, bytes_read;
} input_stream;

/* A JSON object, and its location for error messages. */
typedef struct json_location {
    const char *path;
    json_t *object;
    const char *list; /* the key of the containing array, or nullptr for the root */
    size_t index;
} json_location;

[[noreturn]] static void reject_field(json_location location, const char *key, const char *reason)
{
    if (location.list)
        exit_with_error("%s: %s[%" PRIu64 "]: \"%s\" %s", location.path, location.list,
                        (uint64_t)location.index, key, reason);
    exit_with_error("%s: \"%s\" %s", location.path, key, reason);
}

[[noreturn]] static void exit_out_of_range(json_location location, const char *key, uint64_t value,
                                           uint64_t max_value)
{
    char reason[96];
    snprintf(reason, sizeof reason, "is out of range: %" PRIu64 " exceeds %" PRIu64, value, max_value);
    reject_field(location, key, reason);
}

static uint64_t read_bounded_integer(json_location location, const char *key, uint64_t max_value)
{
    json_t *value = json_object_get(location.object, key);
    if (!json_is_integer(value) || json_integer_value(value) < 0)
        reject_field(location, key, "must be a non-negative integer");
    if ((uint64_t)json_integer_value(value) > max_value)
        exit_out_of_range(location, key, (uint64_t)json_integer_value(value), max_value);
    return (uint64_t)json_integer_value(value);
}

static uint64_t read_integer(json_location location, const char *key)
{
    return read_bounded_integer(location, key, INT64_MAX);
}

static size_t read_array_length(json_location location, const char *key, size_t min_length, size_t max_length)
{
    json_t *list = json_object_get(location.object, key);
    if (!json_is_array(list))
        reject_field(location, key, "must be an array");
    if (json_array_size(list) < min_length || json_array_size(list) > max_length)
        reject_field(location, key,
                     json_array_size(list) < min_length ? "is empty" : "is longer than Vulkan allows");
    return json_array_size(list);
}

static json_location get_root_location(const snapshot *input)
{
    return (json_location){.path = input->path, .object = input->root};
}

static json_location get_item_location(const snapshot *input, const char *list, size_t index)
{
    return (json_location){input->path, json_array_get(json_object_get(input->root, list), index), list,
                           index};
}

static const char *read_string_or_default(json_location location, const char *key, const char *fallback)
{
    const char *text = json_string_value(json_object_get(location.object, key));
    return text ? text : fallback;
}

static vkpool_stats read_stats(json_location location)
{
    location.object = json_object_get(location.object, "stats");
    if (!json_is_object(location.object))
        reject_field(location, "stats", "must be an object");
    if (!json_is_number(json_object_get(location.object, "fragmentation")))
        reject_field(location, "fragmentation", "must be a number");
    return (vkpool_stats){.held_bytes = read_integer(location, "held_bytes"),
                          .peak_held_bytes = read_integer(location, "peak_held_bytes"),
                          .live_bytes = read_integer(location, "live_bytes"),
                          .spilled_bytes = read_integer(location, "spilled_bytes"),
                          .largest_hole_bytes = read_integer(location, "largest_hole_bytes"),
                          .block_count = read_integer(location, "block_count"),
                          .allocation_count = read_integer(location, "allocation_count"),
                          .usage_bytes = read_integer(location, "usage_bytes"),
                          .budget_bytes = read_integer(location, "budget_bytes"),
                          .fragmentation =
                              json_number_value(json_object_get(location.object, "fragmentation"))};
}

static void read_shortage(snapshot *out)
{
    static const char *const causes[][2] = {{"heap_full", "the heap was full"},
                                            {"budget", "the heap's budget was exhausted"},
                                            {"cap", "a cap or an arena's size was reached"},
                                            {"size_limit", "it exceeded maxMemoryAllocationSize"},
                                            {"count_limit", "maxMemoryAllocationCount was reached"},
                                            {"no_new_block", "it did not allow a new block"},
                                            {"fragmentation", "the free memory was not contiguous"}};
    json_location location = {.path = out->path, .object = json_object_get(out->root, "shortage")};
    if (!location.object)
        return;
    const char *cause = read_string_or_default(
        location, "cause", "no cause is given"); /* a newer library may write other causes */
    for (size_t i = 0; i < sizeof causes / sizeof *causes; i++)
        if (!strcmp(causes[i][0], cause))
            cause = causes[i][1];
    snprintf(out->error_message, sizeof out->error_message,
             "A request for %.16s in heap %" PRIu64
             " failed: %.100s. The heap used %.16s of a budget of %.16s, and "
             "the blocks had %.16s free, with a largest hole of %.16s.",
             format_bytes((double)read_integer(location, "request_bytes")).text,
             read_integer(location, "heap"), sanitize_string(cause).text,
             format_bytes((double)read_integer(location, "usage_bytes")).text,
             format_bytes((double)read_integer(location, "budget_bytes")).text,
             format_bytes((double)read_integer(location, "free_bytes")).text,
             format_bytes((double)read_integer(location, "largest_hole_bytes")).text);
}

static size_t read_chunk(void *buffer, size_t capacity, void *user)
{
    input_stream *input = user;
    size_t bytes = fread(buffer, 1, capacity, input->file);
    if (!input->bytes_read && bytes >= 3 && !memcmp(buffer, "\xEF\xBB\xBF", 3))
        memset(buffer, ' ', 3); /* a byte-order mark */
    input->bytes_read += bytes;
    show_progress(input->bytes_read, input->bytes);
    return input->bytes_read > MAX_FILE_BYTES ? (size_t)-1 : bytes;
}

static json_t *parse_file(const char *path)
{
    input_stream input = {};
    input.file = open_input(path, &input.bytes);
    int first = ungetc(getc(input.file), input.file);
    if (first == '#')
        exit_with_error("%s is not JSON; if it is a trace, use `vkpool replay`", path);
    if (first == 0xFF || first == 0xFE)
        exit_with_error("%s is UTF-16, but a snapshot is UTF-8", path);
    json_error_t error = {};
    json_t *root = input.bytes > MAX_FILE_BYTES ? nullptr : json_load_callback(read_chunk, &input, 0, &error);
    fclose(input.file);
    hide_progress();
    if (input.bytes > MAX_FILE_BYTES || input.bytes_read > MAX_FILE_BYTES)
        exit_with_error("%s is larger than the limit of %d MiB", path, MAX_FILE_MIB);
    if (!root)
        exit_with_error("%s:%d: %s", path, error.line, error.text);
    return root;
}

void snapshot_load(const char *path, snapshot *out)
{
    *out = (snapshot){.path = path, .root = parse_file(path)};
    json_location root = get_root_location(out);
    if (strcmp(read_string_or_default(root, "format", ""), "vkpool-snapshot") != 0)
        exit_with_error("%s is not a snapshot: its \"format\" is not \"vkpool-snapshot\"", path);
    if (read_integer(root, "version") > VKPOOL_SNAPSHOT_VERSION)
        exit_with_error("%s: format version %" PRIu64 " is newer than this program, which reads up to %d",
                        path, read_integer(root, "version"), VKPOOL_SNAPSHOT_VERSION);
    out->frame = read_integer(root, "frame");
    out->total = read_stats(root);
    read_shortage(out);

    sim_layout *layout = &out->layout;
    snprintf(layout->name, sizeof layout->name, "%s",
             read_string_or_default(root, "device", "an unnamed device"));
    layout->heap_count = (uint32_t)read_array_length(root, "heaps", 1, VK_MAX_MEMORY_HEAPS);
    for (uint32_t i = 0; i < layout->heap_count; i++) {
        json_location heap = get_item_location(out, "heaps", i);
        layout->heaps[i] = (VkMemoryHeap){read_integer(heap, "size"),
                                          (uint32_t)read_bounded_integer(heap, "flags", UINT32_MAX)};
        out->heaps[i] = read_stats(heap);
    }
    layout->type_count = (uint32_t)read_array_length(root, "types", 1, VK_MAX_MEMORY_TYPES);
    for (uint32_t i = 0; i < layout->type_count; i++) {
        json_location type = get_item_location(out, "types", i);
        layout->types[i] =
            (sim_type){.heap = (uint32_t)read_bounded_integer(type, "heap", layout->heap_count - 1),
                       .flags = (uint32_t)read_bounded_integer(type, "flags", UINT32_MAX)};
        out->types[i] = read_stats(type);
    }
}

size_t snapshot_get_arena_count(const snapshot *input)
{
    return read_array_length(get_root_location(input), "arenas", 0, SIZE_MAX);
}

const char *snapshot_get_arena(const snapshot *input, size_t index, vkpool_stats *out)
{
    json_location arena = get_item_location(input, "arenas", index);
    *out = read_stats(arena);
    return read_string_or_default(arena, "name", "unnamed");
}

static vkpool_span read_span(json_location block, json_t *values, uint64_t offset)
{
    json_int_t size = json_integer_value(json_array_get(values, 1));
    const char *letters = json_string_value(json_array_get(values, 2));
    if (!json_is_integer(json_array_get(values, 0)) || size <= 0 || !letters || !*letters ||
        !strchr("hpubo", *letters))
        reject_field(block, "spans", "must contain [offset, size, letters] or [offset, size, letters, name]");
    if ((uint64_t)json_integer_value(json_array_get(values, 0)) != offset)
        reject_field(block, "spans", "has a gap or an overlap");
    vkpool_span span = {.state = VKPOOL_SPAN_LIVE,
                        .offset = offset,
                        .size = (uint64_t)size,
                        .kind = VKPOOL_KIND_UNKNOWN,
                        .flags = letters[1] == 's' ? VKPOOL_ALLOCATION_SPILLED : 0,
                        .name = json_string_value(json_array_get(values, 3))};
    if (*letters == 'h')
        span.state = VKPOOL_SPAN_HOLE;
    else if (*letters == 'p')
        span.state = VKPOOL_SPAN_PENDING;
    else if (*letters == 'b')
        span.kind = VKPOOL_KIND_LINEAR;
    else if (*letters == 'o')
        span.kind = VKPOOL_KIND_OPTIMAL;
    return span;
}

/* Returns an object that maps each arena's number, as a string, to its name. */
static json_t *index_arenas(const snapshot *input)
{
    json_t *names = check_allocation(json_object());
    for (size_t i = 0; i < snapshot_get_arena_count(input); i++) {
        json_location arena = get_item_location(input, "arenas", i);
        char key[24];
        snprintf(key, sizeof key, "%" PRIu64, read_integer(arena, "arena"));
        json_object_set(names, key, json_object_get(arena.object, "name"));
    }
    return names;
}

void snapshot_walk(const snapshot *input, const vkpool_visitor *visitor)
{
    json_t *arena_names = index_arenas(input);
    size_t block_count = read_array_length(get_root_location(input), "blocks", 0, SIZE_MAX);
    for (size_t i = 0; i < block_count; i++) {
        json_location block = get_item_location(input, "blocks", i);
        vkpool_block_info info = {
            .size = read_integer(block, "size"),
            .memory_type = (uint32_t)read_bounded_integer(block, "type", input->layout.type_count - 1),
            .serial = read_integer(block, "serial"),
            .dedicated = json_is_true(json_object_get(block.object, "dedicated")),
            .arena = {read_integer(block, "arena")}};
        info.heap = input->layout.types[info.memory_type].heap;
        if (json_is_true(json_object_get(block.object, "slices")))
            memset(&info.buffer, 1, sizeof(VkBuffer)); /* any non-null handle */
        char key[24];
        snprintf(key, sizeof key, "%" PRIu64, info.arena.id);
        info.arena_name = json_string_value(json_object_get(arena_names, key));
        visitor->block(visitor->user, &info);

        json_t *spans = json_object_get(block.object, "spans");
        size_t span_count = read_array_length(block, "spans", 1, SIZE_MAX);
        uint64_t offset = 0;
        for (size_t j = 0; j < span_count && offset <= info.size; j++) {
            vkpool_span span = read_span(block, json_array_get(spans, j), offset);
            visitor->span(visitor->user, &span);
            offset += span.size;
        }
        if (offset != info.size)
            reject_field(block, "spans", "does not add up to the block's size");
    }
    json_decref(arena_names);
}
