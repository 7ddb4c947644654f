/* Fills the template in html/ with its style sheet, its scripts and a memory history as JSON. The JSON is
 * streamed, because a document tree of a million numbers would need many times the history's memory. */
#include "html_report.h"

#include <errno.h>
#include <string.h>

static const unsigned char html_template[] = {
#embed "html/report.html" suffix(, 0)
};

static const unsigned char style_sheet[] = {
#embed "html/report.css"
};

/* The scripts share one scope, and each uses only those before it. */
static const unsigned char scripts[] = {
#embed "html/data.js" suffix(, )
#embed "html/map.js" suffix(, )
#embed "html/panels.js" suffix(, )
#embed "html/chart.js" suffix(, )
#embed "html/main.js"
};

/* The doctype and the start of the template's comment identify a report, including one from an earlier
 * release. */
constexpr size_t SIGNATURE_BYTES = 40;

void html_report_check_path(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return;
    char start[SIGNATURE_BYTES];
    size_t bytes = fseek(file, 0, SEEK_END) || ftell(file) <= 0 || fseek(file, 0, SEEK_SET)
                       ? 0
                       : fread(start, 1, sizeof start, file);
    fclose(file);
    if (memcmp(start, html_template, bytes) != 0)
        exit_with_error("%s already exists and is not a vkpool HTML report; not overwriting it", path);
}

/* Escapes "<" so that `text` cannot close the script element. A browser shows invalid UTF-8 as U+FFFD. */
static void write_string(FILE *file, const char *prefix, const char *text)
{
    fprintf(file, "%s\"", prefix);
    for (const unsigned char *cursor = (const unsigned char *)text; *cursor; cursor++) {
        if (*cursor < ' ' || *cursor == '"' || *cursor == '\\' || *cursor == '<')
            fprintf(file, "\\u%04x", *cursor);
        else
            putc(*cursor, file);
    }
    putc('"', file);
}

static const char *get_separator(size_t index)
{
    return index ? "," : "";
}

static uint32_t get_end_step(const memory_history *history, history_step_range step_range)
{
    return step_range.end == HISTORY_OPEN_END ? history->step_count : step_range.end;
}

/* Writes six values per span. The last is its name, a merged span's live bytes, or 0. */
static void write_spans(FILE *file, const memory_history *history, const history_span_array *spans,
                        size_t written)
{
    for (size_t i = 0; i < spans->count; i++) {
        const history_span *span = &spans->items[i];
        fprintf(file, "%s%" PRIu64 ",%" PRIu64 ",%d,%" PRIu32 ",%" PRIu32 ",", get_separator(written + i),
                span->offset, span->size, (int)span->type, span->step_range.first,
                get_end_step(history, span->step_range));
        if (span->name)
            write_string(file, "", span->name);
        else
            fprintf(file, "%" PRIu64, span->type == HISTORY_SPAN_MERGED ? span->id : 0);
    }
}

static void write_run(FILE *file, const memory_history *history, uint32_t index)
{
    const history_run *run = &history->runs[index];
    write_string(file, index ? ",{\"name\":" : "{\"name\":", run->name);
    write_string(file, ",\"summary\":", run->summary);
    write_string(file, ",\"error\":", run->error_message);
    fputs(",\n\"curve\":[", file);
    for (uint32_t i = 0; i < history->point_count; i++) {
        const history_point *point = &history->points[i];
        fprintf(file, "%s[%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 "]", get_separator(i), point->event,
                point->frame, point->held_bytes[index], point->live_bytes[index]);
    }
    fputs("],\n\"budgets\":[", file);
    for (uint32_t i = 0; i < history->step_count; i++)
        for (uint32_t heap = 0; heap < history->layout.heap_count; heap++)
            fprintf(file, "%s%" PRIu64 ",%" PRIu64, get_separator(i + heap),
                    history->steps[i].heaps[index][heap].usage_bytes,
                    history->steps[i].heaps[index][heap].budget_bytes);
    fputs("],\"blocks\":[", file);
    for (size_t i = 0; i < run->block_count; i++) {
        const history_block *block = &run->blocks[i];
        fprintf(file,
                "%s\n{\"serial\":%" PRIu64 ",\"size\":%" PRIu64 ",\"type\":%" PRIu32 ",\"first\":%" PRIu32
                ",\"end\":%" PRIu32 "%s%s",
                get_separator(i), block->serial, block->size, block->type, block->step_range.first,
                get_end_step(history, block->step_range), block->dedicated ? ",\"dedicated\":true" : "",
                block->slices ? ",\"slices\":true" : "");
        if (block->arena)
            write_string(file, ",\"arena\":", block->arena);
        fputs(",\"spans\":[", file);
        write_spans(file, history, &block->ended_spans, 0);
        write_spans(file, history, &block->active_spans, block->ended_spans.count);
        fputs("]}", file);
    }
    fputs("]}", file);
}

static void write_history(FILE *file, const memory_history *history)
{
    const sim_layout *layout = &history->layout;
    /* Reports are shared, so the title omits the directory. */
    const char *title = history->title;
    for (const char *cursor = title; *cursor; cursor++)
        title = *cursor == '/' || *cursor == '\\' ? cursor + 1 : title;
    write_string(file, "{\"title\":", title);
    write_string(file, ",\"device\":", layout->name);
    fputs(",\"heaps\":[", file);
    for (uint32_t i = 0; i < layout->heap_count; i++)
        fprintf(file, "%s{\"size\":%" PRIu64 ",\"description\":\"%s\"}", get_separator(i),
                layout->heaps[i].size, format_heap_flags(layout->heaps[i].flags).text);
    fputs("],\"types\":[", file);
    for (uint32_t i = 0; i < layout->type_count; i++)
        fprintf(file, "%s{\"heap\":%" PRIu32 ",\"description\":\"%s\"}", get_separator(i),
                layout->types[i].heap, format_type_flags(layout->types[i].flags).text);
    fputs("],\n\"steps\":[", file);
    for (uint32_t i = 0; i < history->step_count; i++)
        fprintf(file, "%s[%" PRIu64 ",%" PRIu64 ",%d]", get_separator(i), history->steps[i].event,
                history->steps[i].frame, history->steps[i].failure);
    fputs("],\n\"runs\":[", file);
    for (uint32_t i = 0; i < history->run_count; i++)
        write_run(file, history, i);
    fputs("]}", file);
}

/* Writes the part of the template from `start` to `placeholder`. Returns the text after the placeholder. */
static const char *write_template_until(FILE *file, const char *start, const char *placeholder)
{
    const char *end = strstr(start, placeholder);
    fwrite(start, 1, (size_t)(end - start), file);
    return end + strlen(placeholder);
}

void html_report_write(const char *path, const memory_history *history)
{
    FILE *file = fopen(path, "wb");
    if (!file)
        exit_with_error("cannot write %s: %s", path, strerror(errno));
    const char *remainder = write_template_until(file, (const char *)html_template, "@STYLE@");
    fwrite(style_sheet, 1, sizeof style_sheet, file);
    remainder = write_template_until(file, remainder, "@DATA@");
    write_history(file, history);
    remainder = write_template_until(file, remainder, "@SCRIPT@");
    fwrite(scripts, 1, sizeof scripts, file);
    fputs(remainder, file);
    if (ferror(file) || fclose(file))
        exit_with_error("cannot write %s: %s", path, strerror(errno));
}
