/* vkpool devices: lists real and simulated layouts, and the memory type that the library selects for each
 * access. */
#include "command.h"
#include "replay.h"
#include "sim_json.h"

#include <stdlib.h>
#include <string.h>

constexpr uint32_t ACCESS_COUNT = 6;
constexpr uint32_t NO_TYPE = UINT32_MAX;

static const char *const access_names[ACCESS_COUNT] = {"gpu",      "upload",       "dynamic",
                                                       "readback", "gpu_mappable", "transient"};

static bool file_exists(const char *path)
{
    FILE *file = fopen(path, "rb");
    return file && !fclose(file);
}

sim_layout find_layout(const char *id_or_path)
{
    const sim_layout *built_in = sim_layout_find(id_or_path);
    if (built_in)
        return *built_in;
    sim_layout layout;
    char error[MESSAGE_BYTES];
    if (file_exists(id_or_path)) {
        if (!sim_layout_load(id_or_path, &layout, error, sizeof error))
            exit_with_error("%s", error);
        return layout;
    }
    static sim_layout gpus[MAX_GPU_COUNT];
    for (uint32_t i = strncmp(id_or_path, "gpu", 3) ? 0 : find_gpus(gpus); i--;)
        if (!strcmp(gpus[i].id, id_or_path))
            return gpus[i];
    exit_with_error("\"%s\" is neither a device that `vkpool devices` lists nor a file that can be read",
                    id_or_path);
}

static void ignore_message([[maybe_unused]] void *user, [[maybe_unused]] vkpool_log_level level,
                           [[maybe_unused]] const char *message)
{
}

/* Selects for a buffer, except for transient access, which requires an image. */
static void select_memory_types(const sim_layout *layout, uint32_t selected_types[ACCESS_COUNT])
{
    sim_device *sim = sim_create(&(sim_desc){.layout = layout, .bookkeeping = true, .quiet = true});
    vkpool *pool = nullptr;
    if (sim) {
        vkpool_desc desc = replay_make_pool_desc(sim);
        desc.log = ignore_message;
        desc.settings = &(vkpool_settings){.trace_path = ""};
        vkpool_create(&desc, &pool);
    }
    for (uint32_t access = 0; access < ACCESS_COUNT; access++) {
        uint32_t bits =
            replay_get_type_bits(layout, access == VKPOOL_ACCESS_TRANSIENT ? SIM_COLOR_IMAGES : SIM_BUFFERS);
        vkpool_alloc_desc desc = {.requirements = {1, 1, bits}, .access = (vkpool_access)access};
        if (!pool || vkpool_find_memory_type(pool, &desc, &selected_types[access]) != VK_SUCCESS)
            selected_types[access] = NO_TYPE;
    }
    vkpool_destroy(pool);
    if (sim)
        sim_destroy(sim);
}

static void print_layout(const sim_layout *layout, const uint32_t *selected_types)
{
    printf("%s: %s\n", sanitize_string(layout->id).text, sanitize_string(layout->name).text);
    for (uint32_t heap = 0; heap < layout->heap_count; heap++) {
        printf("  heap %" PRIu32 ": %s of %s memory\n", heap,
               format_bytes((double)layout->heaps[heap].size).text,
               format_heap_flags(layout->heaps[heap].flags).text);
        for (uint32_t type = 0; type < layout->type_count; type++) {
            if (layout->types[type].heap != heap)
                continue;
            printf("    type %" PRIu32 ": %s", type, format_type_flags(layout->types[type].flags).text);
            const char *separator = "  <- ";
            for (uint32_t access = 0; access < ACCESS_COUNT; access++) {
                if (selected_types[access] == type) {
                    printf("%s%s", separator, access_names[access]);
                    separator = ", ";
                }
            }
            putchar('\n');
        }
    }
    putchar('\n');
}

static json_t *encode_layout(const sim_layout *layout, const uint32_t *selected_types)
{
    json_t *heaps = json_array();
    json_t *types = json_array();
    json_t *selected = json_object();
    for (uint32_t i = 0; i < layout->heap_count; i++)
        json_array_append_new(heaps, json_pack("{so so}", "size", encode_json_integer(layout->heaps[i].size),
                                               "flags", encode_json_integer(layout->heaps[i].flags)));
    for (uint32_t i = 0; i < layout->type_count; i++)
        json_array_append_new(types, json_pack("{so so}", "heap", encode_json_integer(layout->types[i].heap),
                                               "flags", encode_json_integer(layout->types[i].flags)));
    for (uint32_t i = 0; i < ACCESS_COUNT; i++)
        json_object_set_new(selected, access_names[i],
                            selected_types[i] == NO_TYPE ? json_null()
                                                         : encode_json_integer(selected_types[i]));
    return check_allocation(json_pack("{so so so so so}", "id", encode_json_string(layout->id), "name",
                                      encode_json_string(layout->name), "heaps", heaps, "types", types,
                                      "picks", selected));
}

/* Appends `layout` to `list`, or prints it if `list` is nullptr. */
static void output_layout(const sim_layout *layout, json_t *list)
{
    uint32_t selected_types[ACCESS_COUNT];
    select_memory_types(layout, selected_types);
    if (list)
        json_array_append_new(list, encode_layout(layout, selected_types));
    else
        print_layout(layout, selected_types);
}

static void output_all_layouts(json_t *list)
{
    static sim_layout gpus[MAX_GPU_COUNT];
    uint32_t gpu_count = find_gpus(gpus);
    if (!list)
        puts(gpu_count ? "This machine\n" : "This machine has no Vulkan device.\n");
    for (uint32_t i = 0; i < gpu_count; i++)
        output_layout(&gpus[i], list);
    if (!list)
        puts("Simulated\n");
    output_layout(sim_layout_default(), list);
    for (size_t i = 0; i < sim_layout_count(); i++)
        output_layout(sim_layout_at(i), list);
}

int run_devices_command(char **arguments)
{
    const char *save = nullptr;
    const char *json = nullptr;
    const option option_table[] = {{"--save", "FILE", "write the device as a new device file", &save},
                                   {"--json", nullptr, "print JSON", &json},
                                   {}};
    const char *id = parse_arguments(arguments,
                                     "devices [ID|FILE] [OPTION]...\n"
                                     "Lists this machine's GPUs and the simulated ones, or one of them. An "
                                     "arrow marks\nthe memory type that vkpool selects for each access.",
                                     option_table);
    if (save && !id)
        exit_with_usage_error("--save requires the ID of a device, such as gpu0");
    if (save && file_exists(save))
        exit_with_error("%s already exists; not overwriting it", save);
    json_t *list = json ? check_allocation(json_array()) : nullptr;
    if (id) {
        sim_layout layout = find_layout(id);
        char error[MESSAGE_BYTES];
        if (save && !sim_layout_save(save, &layout, error, sizeof error))
            exit_with_error("%s", error);
        output_layout(&layout, list);
    } else {
        output_all_layouts(list);
    }
    if (list)
        print_json(list);
    return EXIT_SUCCESS;
}
