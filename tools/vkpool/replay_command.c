/* vkpool replay: its options and its report. */
#include "html_report.h"
#include "playback.h"

#include <stdlib.h>
#include <string.h>

constexpr uint64_t MAX_BLOCK_BYTES = UINT64_C(1) << 40;

/* Indexed by the enumerator's value minus 1. */
static const char *const fit_names[] = {"best", "first"};
static const char *const merge_names[] = {"immediate", "deferred", "on-demand"};

typedef struct run_summary {
    const char *fit, *merge;
    const replay_totals *totals;
    vkpool_stats stats;
    replay_driver_time driver_time;
    double waste_bytes, fragmentation;
    char error_message[MESSAGE_BYTES];
} run_summary;

static run_summary summarize_run(const replay_run *run)
{
    const replay_totals *totals = replay_get_totals(run->replay);
    run_summary out = {.fit = fit_names[run->options.fit - 1],
                       .merge = merge_names[run->options.merge - 1],
                       .totals = totals,
                       .driver_time = replay_get_driver_time(run->replay)};
    vkpool_get_stats(replay_get_pool(run->replay), VKPOOL_SCOPE_POOL, 0, &out.stats);
    if (totals->requests) {
        out.waste_bytes = totals->waste_sum / (double)totals->requests;
        out.fragmentation = totals->fragmentation_sum / (double)totals->samples;
    }
    if (totals->failures)
        snprintf(out.error_message, sizeof out.error_message,
                 "Out of memory at line %" PRIu64 ", in frame %" PRIu64 ": %s", run->failure_line,
                 run->failure_frame, totals->first_failure);
    return out;
}

static vkpool_stats get_heap_stats(const replay_run *run, uint32_t heap)
{
    vkpool_stats stats;
    vkpool_get_stats(replay_get_pool(run->replay), VKPOOL_SCOPE_HEAP, heap, &stats);
    return stats;
}

static void print_report(const playback *job)
{
    const replay_run *first = &job->runs[0];
    const sim_layout *layout = replay_get_layout(first->replay);
    const replay_totals *totals = replay_get_totals(first->replay);
    printf("%s on %s\n%" PRIu64 " requests in %" PRIu64 " frames, with at most %s live\n\n",
           sanitize_string(job->path).text, sanitize_string(layout->name).text, totals->requests,
           totals->frames, format_bytes((double)totals->peak_live_bytes).text);
    printf("Fit    Merge       Peak held  Mean waste  Fragmentation  Driver calls  Spilled  Failed"
           "  Driver time  Worst frame%s\n",
           job->history ? "" : "        Time");
    for (const replay_run *run = first; run < first + job->run_count; run++) {
        run_summary summary = summarize_run(run);
        printf("%-6s %-9s %11s %11s %13.0f%% %13" PRIu64 " %8" PRIu64 " %7" PRIu64, summary.fit,
               summary.merge, format_bytes((double)summary.stats.peak_held_bytes).text,
               format_bytes(summary.waste_bytes).text, 100 * summary.fragmentation,
               summary.stats.driver_allocations + summary.stats.driver_failures, summary.totals->spills,
               summary.totals->failures);
        printf(" %9.1f ms", (double)summary.driver_time.total_ns / 1e6);
        if (totals->frames)
            printf(" %9.1f ms", (double)summary.driver_time.worst_frame_ns / 1e6);
        else
            printf(" %12s", "-");
        if (!job->history)
            printf(" %8.1f ms", 1000 * run->seconds);
        putchar('\n');
    }
    const sim_cost_model *model = replay_get_driver_time(first->replay).model;
    printf("Driver times are computed, not measured (%s).\n",
           model ? model->label : "the device file's costs");
    printf("\nHeap             Size    Peak held       Budget%s\n",
           job->run_count > 1 ? "  (first row)" : "");
    for (uint32_t heap = 0; heap < layout->heap_count; heap++) {
        vkpool_stats stats = get_heap_stats(first, heap);
        printf("%-2" PRIu32 " %-6s %11s %12s %12s\n", heap, format_heap_flags(layout->heaps[heap].flags).text,
               format_bytes((double)layout->heaps[heap].size).text,
               format_bytes((double)stats.peak_held_bytes).text,
               format_bytes((double)stats.budget_bytes).text);
    }
    if (totals->compared && !first->options.layout)
        printf("\n%" PRIu64 " of %" PRIu64 " placements are as recorded.%s\n",
               totals->compared - totals->differing, totals->compared,
               totals->differing ? " Moves, evictions and overlapping threads can change them." : "");
    for (const replay_run *run = first; run < first + job->run_count; run++) {
        run_summary summary = summarize_run(run);
        if (summary.error_message[0])
            printf("\nWith %s fit and %s merging: %s\n", summary.fit, summary.merge, summary.error_message);
    }
}

static json_t *encode_run(const playback *job, const replay_run *run)
{
    run_summary summary = summarize_run(run);
    json_t *heaps = json_array();
    for (uint32_t heap = 0; heap < replay_get_layout(run->replay)->heap_count; heap++) {
        vkpool_stats stats = get_heap_stats(run, heap);
        json_array_append_new(heaps, json_pack("{so so}", "peak_held_bytes",
                                               encode_json_integer(stats.peak_held_bytes), "budget_bytes",
                                               encode_json_integer(stats.budget_bytes)));
    }
    json_t *failure = !summary.totals->failures
                          ? json_null()
                          : json_pack("{so so so}", "line", encode_json_integer(run->failure_line), "frame",
                                      encode_json_integer(run->failure_frame), "message",
                                      encode_json_string(summary.totals->first_failure));
    replay_driver_time time = summary.driver_time;
    json_t *worst_frame_ns = summary.totals->frames ? encode_json_integer(time.worst_frame_ns) : json_null();
    /* clang-format off */
    return check_allocation(json_pack("{ss ss so so so sf so so so so so so so so so so so so so}",
        "fit", summary.fit,
        "merge", summary.merge,
        "peak_held_bytes", encode_json_integer(summary.stats.peak_held_bytes),
        "peak_live_bytes", encode_json_integer(summary.totals->peak_live_bytes),
        "mean_waste_bytes", encode_json_integer((uint64_t)summary.waste_bytes),
        "mean_fragmentation", summary.fragmentation,
        "driver_allocations", encode_json_integer(summary.stats.driver_allocations),
        "driver_frees", encode_json_integer(summary.stats.driver_frees),
        "driver_failures", encode_json_integer(summary.stats.driver_failures),
        "driver_time_ns", encode_json_integer(time.total_ns),
        "worst_frame_driver_time_ns", worst_frame_ns,
        "worst_frame", time.worst_frame ? encode_json_integer(time.worst_frame) : json_null(),
        "spills", encode_json_integer(summary.totals->spills),
        "failures", encode_json_integer(summary.totals->failures),
        "first_failure", failure,
        "placements_compared", encode_json_integer(summary.totals->compared),
        "placements_differing", encode_json_integer(summary.totals->differing),
        "seconds", job->history ? json_null() : json_real(run->seconds),
        "heaps", heaps));
    /* clang-format on */
}

static void print_report_as_json(const playback *job, bool is_truncated)
{
    json_t *runs = json_array();
    for (uint32_t i = 0; i < job->run_count; i++)
        json_array_append_new(runs, encode_run(job, &job->runs[i]));
    const replay *first = job->runs[0].replay;
    const sim_cost_model *model = replay_get_driver_time(first).model;
    print_json(json_pack("{so so so so sb ss? so}", "device",
                         encode_json_string(replay_get_layout(first)->name), "events",
                         encode_json_integer(job->event_count), "requests",
                         encode_json_integer(replay_get_totals(first)->requests), "frames",
                         encode_json_integer(replay_get_totals(first)->frames), "cut_off", is_truncated,
                         "cost_model", model ? model->id : nullptr, "runs", runs));
}

static void write_html_report(const playback *job, const char *path)
{
    if (!job->history->step_count)
        exit_with_error("%s has no frame from %" PRIu64 " to %" PRIu64 "; its last is %" PRIu64, job->path,
                        job->first_frame, job->last_frame, job->frame);
    for (uint32_t i = 0; i < HISTORY_MAX_RUNS; i++) {
        history_run *run = &job->history->runs[i];
        run_summary summary = summarize_run(&job->runs[i]);
        snprintf(run->name, sizeof run->name, "%s fit, %s merging", summary.fit, summary.merge);
        snprintf(
            run->summary, sizeof run->summary, "Whole run: peak %s, mean waste %s, %" PRIu64 " driver calls",
            format_bytes((double)summary.stats.peak_held_bytes).text, format_bytes(summary.waste_bytes).text,
            summary.stats.driver_allocations + summary.stats.driver_failures);
        memcpy(run->error_message, summary.error_message, sizeof run->error_message);
    }
    html_report_write(path, job->history);
}

/* Run 0 has the selected settings, run 1 the other fit, and the rest both fits with each other merge mode. */
static void create_runs(playback *job, replay_options options)
{
    const trace_setup *setup = trace_get_setup(job->reader);
    uint32_t fit = options.fit ? (uint32_t)options.fit : (uint32_t)setup->pool.policy.fit;
    uint32_t merge = options.merge ? (uint32_t)options.merge : (uint32_t)setup->pool.policy.merge;
    for (uint32_t i = 0; i < job->run_count; i++) {
        options.fit = (vkpool_fit)(1 + (fit - (fit != 0) + i) % 2);
        options.merge = (vkpool_merge)(1 + (merge - (merge != 0) + i / 2) % 3);
        char error[REPLAY_MESSAGE_BYTES];
        job->runs[i] = (replay_run){.options = options, .replay = replay_create(setup, &options, error)};
        if (!job->runs[i].replay)
            exit_with_error("%s: %s", job->path, error);
    }
}

/* Returns nullptr if `text` is nullptr. */
static const sim_cost_model *parse_cost_model(const char *text)
{
    const char *ids[SIM_MODEL_COUNT];
    for (uint32_t i = 0; i < SIM_MODEL_COUNT; i++)
        ids[i] = sim_cost_models[i].id;
    int choice = parse_choice("--cost-model", text, ids, SIM_MODEL_COUNT);
    return choice ? &sim_cost_models[choice - 1] : nullptr;
}

int run_replay_command(char **arguments)
{
    struct {
        const char *device, *fit, *merge, *threshold, *min_block, *max_block, *compare, *html, *from, *to,
            *json, *cost_model;
    } values = {};
    const option option_table[] = {
        {"--device", "ID|FILE", "one from `vkpool devices`, or a device file", &values.device},
        {"--cost-model", "MODEL", "assumed driver costs: per-call or per-mib", &values.cost_model},
        {"--fit", "FIT", "best or first", &values.fit},
        {"--merge", "MODE", "immediate, deferred or on-demand", &values.merge},
        {"--merge-threshold", "N", "the maximum number of unmerged holes in deferred merging",
         &values.threshold},
        {"--min-block", "SIZE", "the initial block size, such as 4MiB", &values.min_block},
        {"--max-block", "SIZE", "the maximum block size", &values.max_block},
        {"--compare", nullptr, "run both fits with each merge mode", &values.compare},
        {"--html", "FILE", "write an HTML report with memory maps over time, for both fits", &values.html},
        {"--from", "FRAME", "the first frame of the HTML report", &values.from},
        {"--to", "FRAME", "the last frame of the HTML report", &values.to},
        {"--json", nullptr, "print JSON", &values.json},
        {}};
    playback job = {.path =
                        parse_arguments(arguments,
                                        "replay TRACE [OPTION]...\n"
                                        "Runs a trace through vkpool on a simulated device. Settings default "
                                        "to the recorded ones.\nA TRACE of - is standard input.",
                                        option_table)};
    replay_options options = {
        .cost_model = parse_cost_model(values.cost_model),
        .fit = (vkpool_fit)parse_choice("--fit", values.fit, fit_names, 2),
        .merge = (vkpool_merge)parse_choice("--merge", values.merge, merge_names, 3),
        .merge_threshold = (uint32_t)parse_integer("--merge-threshold", values.threshold, false, UINT32_MAX),
        .min_block_bytes = parse_integer("--min-block", values.min_block, true, MAX_BLOCK_BYTES),
        .max_block_bytes = parse_integer("--max-block", values.max_block, true, MAX_BLOCK_BYTES)};
    job.first_frame = parse_integer("--from", values.from, false, UINT64_MAX);
    job.last_frame = values.to ? parse_integer("--to", values.to, false, UINT64_MAX) : UINT64_MAX;
    if (!job.path)
        exit_with_usage_error("replay requires a trace; record one with VKPOOL_TRACE=FILE");
    if ((values.from || values.to) && !values.html)
        exit_with_usage_error("--from and --to require --html");
    if (values.max_block && options.min_block_bytes > options.max_block_bytes)
        exit_with_usage_error("--min-block (%s) exceeds --max-block (%s)", values.min_block,
                              values.max_block);
    if (values.html)
        html_report_check_path(values.html);
    sim_layout layout;
    if (values.device) {
        layout = find_layout(values.device);
        options.layout = &layout;
    }

    FILE *file = open_input(job.path, &job.file_bytes);
    job.reader = check_allocation(trace_open(file, job.path));
    job.run_count = values.html ? HISTORY_MAX_RUNS : 1;
    if (values.compare)
        job.run_count = MAX_RUN_COUNT;
    create_runs(&job, options);
    if (values.html)
        job.history = history_create(job.path, replay_get_layout(job.runs[0].replay), HISTORY_MAX_RUNS);
    bool is_truncated = playback_run(&job);
    if (values.html)
        write_html_report(&job, values.html);
    if (values.json)
        print_report_as_json(&job, is_truncated);
    else
        print_report(&job);

    if (job.history)
        history_destroy(job.history);
    for (uint32_t i = 0; i < job.run_count; i++)
        replay_destroy(job.runs[i].replay);
    trace_close(job.reader);
    fclose(file);
    return EXIT_SUCCESS;
}
