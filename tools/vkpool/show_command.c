/* vkpool show: prints a snapshot's summary, or writes it as an HTML report. */
#include "html_report.h"
#include "snapshot_file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t MAX_LISTED_GROUPS = 10;

typedef struct name_group {
    short_string name;
    uint64_t bytes, count;
} name_group;

static void skip_block([[maybe_unused]] void *groups, [[maybe_unused]] const vkpool_block_info *block)
{
}

/* Names that differ only in their digits form one group, as do unnamed allocations of one kind and size. */
static short_string get_group_name(const vkpool_span *span)
{
    static const char *const unnamed[] = {"unnamed", "unnamed buffer", "unnamed image"};
    if (span->state == VKPOOL_SPAN_PENDING)
        return sanitize_string("(freed, waiting for a frame)");
    short_string name;
    if (!span->name) {
        snprintf(name.text, sizeof name.text, "(%s, %.24s)", unnamed[span->kind],
                 format_bytes((double)span->size).text);
        return name;
    }
    name = sanitize_string(span->name);
    char *to = name.text;
    for (const char *cursor = name.text; *cursor; cursor++) {
        if (!isdigit((unsigned char)*cursor))
            *to++ = *cursor;
        else if (!isdigit((unsigned char)cursor[1]))
            *to++ = '#';
    }
    *to = '\0';
    return name;
}

/* `groups` maps a group's name to [bytes, count]. */
static void count_span(void *groups, const vkpool_span *span)
{
    if (span->state == VKPOOL_SPAN_HOLE)
        return;
    short_string name = get_group_name(span);
    json_t *sums = json_object_get(groups, name.text);
    if (!sums) {
        sums = check_allocation(json_pack("[ii]", 0, 0));
        if (json_object_set_new_nocheck(groups, name.text, sums))
            exit_with_error("out of memory");
    }
    const uint64_t added[] = {span->size, 1};
    for (size_t i = 0; i < 2; i++) {
        json_t *sum = json_array_get(sums, i);
        uint64_t total = (uint64_t)json_integer_value(sum) + added[i];
        json_integer_set(sum, (json_int_t)total);
    }
}

/* Fills `largest` in descending order of bytes. Unused entries have a count of 0. */
static void find_largest_groups(const snapshot *input, name_group largest[MAX_LISTED_GROUPS])
{
    json_t *groups = check_allocation(json_object());
    snapshot_walk(input, &(vkpool_visitor){skip_block, count_span, groups});
    memset(largest, 0, MAX_LISTED_GROUPS * sizeof *largest);
    for (void *iterator = json_object_iter(groups); iterator;
         iterator = json_object_iter_next(groups, iterator)) {
        json_t *sums = json_object_iter_value(iterator);
        uint64_t bytes = (uint64_t)json_integer_value(json_array_get(sums, 0));
        size_t rank = MAX_LISTED_GROUPS;
        while (rank && largest[rank - 1].bytes < bytes)
            rank--;
        if (rank == MAX_LISTED_GROUPS)
            continue;
        memmove(largest + rank + 1, largest + rank, (MAX_LISTED_GROUPS - rank - 1) * sizeof *largest);
        largest[rank] = (name_group){sanitize_string(json_object_iter_key(iterator)), bytes,
                                     (uint64_t)json_integer_value(json_array_get(sums, 1))};
    }
    json_decref(groups);
}

static void print_row(const vkpool_stats *stats, const char *label)
{
    printf("%11s %11s %11s %11s %13s %5.0f%% %7" PRIu64 " %12" PRIu64 "  %s\n",
           format_bytes((double)stats->held_bytes).text, format_bytes((double)stats->live_bytes).text,
           format_bytes((double)stats->peak_held_bytes).text,
           stats->budget_bytes ? format_bytes((double)stats->budget_bytes).text : "",
           format_bytes((double)stats->largest_hole_bytes).text, 100 * stats->fragmentation,
           stats->block_count, stats->allocation_count, label);
}

static void print_summary(const snapshot *input, const name_group *largest)
{
    const sim_layout *layout = &input->layout;
    printf("%s, frame %" PRIu64 "\n\n", sanitize_string(layout->name).text, input->frame);
    if (input->error_message[0])
        printf("%s\n\n", input->error_message);
    puts("       Held        Live   Peak held      Budget  Largest hole  Frag.  Blocks  Allocations");
    print_row(&input->total, "pool");
    char label[MESSAGE_BYTES];
    for (uint32_t heap = 0; heap < layout->heap_count; heap++) {
        const vkpool_stats *stats = &input->heaps[heap];
        snprintf(label, sizeof label, "heap %" PRIu32 ": %s%s", heap,
                 format_heap_flags(layout->heaps[heap].flags).text,
                 stats->usage_bytes > stats->budget_bytes ? ", over budget" : "");
        print_row(stats, label);
        for (uint32_t type = 0; type < layout->type_count; type++) {
            snprintf(label, sizeof label, "  type %" PRIu32 ": %s", type,
                     format_type_flags(layout->types[type].flags).text);
            if (layout->types[type].heap == heap && input->types[type].peak_held_bytes)
                print_row(&input->types[type], label);
        }
    }
    for (size_t i = 0; i < snapshot_get_arena_count(input); i++) {
        vkpool_stats stats;
        snprintf(label, sizeof label, "arena %s", sanitize_string(snapshot_get_arena(input, i, &stats)).text);
        print_row(&stats, label);
    }
    if (input->total.spilled_bytes)
        printf("\n%s spilled out of its first choice of heap.\n",
               format_bytes((double)input->total.spilled_bytes).text);
    if (largest[0].count)
        puts("\n       Live       Count  Largest users");
    for (size_t i = 0; i < MAX_LISTED_GROUPS && largest[i].count; i++)
        printf("%11s %11" PRIu64 "  %s\n", format_bytes((double)largest[i].bytes).text, largest[i].count,
               largest[i].name.text);
}

/* Prints the snapshot's JSON, with "largest_users" instead of "blocks". */
static void print_summary_as_json(const snapshot *input, const name_group *largest)
{
    json_t *groups = json_array();
    for (size_t i = 0; i < MAX_LISTED_GROUPS && largest[i].count; i++)
        json_array_append_new(groups,
                              json_pack("{so so so}", "name", encode_json_string(largest[i].name.text),
                                        "bytes", encode_json_integer(largest[i].bytes), "count",
                                        encode_json_integer(largest[i].count)));
    json_t *summary = check_allocation(json_copy(input->root));
    json_object_del(summary, "format");
    json_object_del(summary, "version");
    json_object_del(summary, "blocks");
    json_object_set_new(summary, "largest_users", groups);
    print_json(summary);
}

static void write_html_report(const snapshot *input, const char *path)
{
    memory_history *history = history_create(input->path, &input->layout, 1);
    history_run *run = &history->runs[0];
    snprintf(run->name, sizeof run->name, "frame %" PRIu64, input->frame);
    snprintf(run->summary, sizeof run->summary, "Peak %s",
             format_bytes((double)input->total.peak_held_bytes).text);
    memcpy(run->error_message, input->error_message, sizeof run->error_message);
    history_step *step = history_begin_step(history, 0, input->frame, false);
    for (uint32_t heap = 0; heap < input->layout.heap_count; heap++) {
        step->heaps[0][heap].usage_bytes = input->heaps[heap].usage_bytes;
        step->heaps[0][heap].budget_bytes = input->heaps[heap].budget_bytes;
    }
    vkpool_visitor visitor =
        history_begin_walk(history, 0, input->total.held_bytes, input->total.allocation_count);
    snapshot_walk(input, &visitor);
    history_end_walk(history);
    history_end_step(history);
    html_report_write(path, history);
    history_destroy(history);
}

int run_show_command(char **arguments)
{
    const char *html = nullptr;
    const char *json = nullptr;
    const option option_table[] = {
        {"--html", "FILE", "write an HTML report with a map of every block", &html},
        {"--json", nullptr, "print JSON", &json},
        {}};
    const char *path = parse_arguments(arguments,
                                       "show SNAPSHOT [OPTION]...\n"
                                       "Summarizes a file from vkpool_write_snapshot. A SNAPSHOT of - is "
                                       "standard input.",
                                       option_table);
    if (!path)
        exit_with_usage_error("show requires a snapshot");
    if (html)
        html_report_check_path(html);
    snapshot input;
    snapshot_load(path, &input);
    name_group largest[MAX_LISTED_GROUPS];
    find_largest_groups(&input, largest);
    if (html)
        write_html_report(&input, html);
    if (json)
        print_summary_as_json(&input, largest);
    else
        print_summary(&input, largest);
    json_decref(input.root);
    return EXIT_SUCCESS;
}
