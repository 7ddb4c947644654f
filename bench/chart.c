/* Runs the pool benchmark, and draws its times as an SVG bar chart. */
#include "comparison.h"

#include <errno.h>

constexpr int WIDTH = 760;
constexpr int TOP = 84;
constexpr int ROW_HEIGHT = 30;
constexpr int BAR_HEIGHT = 11;
constexpr int BARS_LEFT = 150;
constexpr int BARS_WIDTH = 480;
constexpr int MARGIN = 20;

/* The chart has its own background, because a web page's theme may differ from the system's. */
static const char style[] =
    "<style>\n"
    "text{font:13px system-ui,sans-serif;fill:#1f2328}.title{font-size:16px;font-weight:600}\n"
    ".note{font-size:11px;fill:#59636e}.ratio{font-weight:600}\n"
    ".background{fill:#fff}.vkpool{fill:#0969da}.vma{fill:#afb8c1}\n"
    "@media(prefers-color-scheme:dark){text{fill:#e6edf3}.note{fill:#9198a1}\n"
    ".background{fill:#0d1117}.vkpool{fill:#4493f8}.vma{fill:#656c76}}\n"
    "</style>\n";

static void draw_text(FILE *file, const char *style_class, const char *anchor, double x, int y,
                      const char *text)
{
    fprintf(file, "<text class=\"%s\" text-anchor=\"%s\" x=\"%.0f\" y=\"%d\">%s</text>\n", style_class,
            anchor, x, y, text);
}

static void draw_bar(FILE *file, const char *style_class, int x, int y, double width, const char *label)
{
    fprintf(file, "<rect class=\"%s\" x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"%d\" rx=\"2\"/>\n",
            style_class, x, y, width, BAR_HEIGHT);
    draw_text(file, "note", "start", x + width + 5, y + BAR_HEIGHT - 1, label);
}

static void draw_chart(FILE *file, const workload_set *set, const comparison_result *results, double mean)
{
    int height = TOP + (int)set->count * ROW_HEIGHT + MARGIN / 2;
    double max_ns = 0;
    for (size_t i = 0; i < set->count; i++)
        max_ns = fmax(max_ns, fmax(results[i].ns[0], results[i].ns[1]));

    char text[120];
    snprintf(text, sizeof text, "Allocating and freeing: %.1f times as fast as VMA 3.3.0", mean);
    fprintf(file,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" "
            "role=\"img\">\n<title>%s</title>\n%s<rect class=\"background\" width=\"100%%\" height=\"100%%\" "
            "rx=\"6\"/>\n",
            WIDTH, height, WIDTH, height, text, style);
    draw_text(file, "title", "start", MARGIN, 30, text);
    draw_text(file, "note", "start", MARGIN, 47,
              "Nanoseconds per call on a simulated device; shorter is better. The headline is the "
              "geometric mean.");
    draw_bar(file, "vkpool", BARS_LEFT, 60, BAR_HEIGHT, "vkpool");
    draw_bar(file, "vma", BARS_LEFT + 70, 60, BAR_HEIGHT, "VMA");
    draw_text(file, "note", "end", WIDTH - MARGIN, 70, "times as fast");

    for (size_t i = 0; i < set->count; i++) {
        int y = TOP + (int)i * ROW_HEIGHT;
        draw_text(file, "name", "end", BARS_LEFT - 10, y + BAR_HEIGHT + 5, set->items[i].name);
        for (int side = 0; side < 2; side++) {
            snprintf(text, sizeof text, "%.0f", results[i].ns[side]);
            draw_bar(file, side ? "vma" : "vkpool", BARS_LEFT, y + side * (BAR_HEIGHT + 1),
                     BARS_WIDTH * results[i].ns[side] / max_ns, text);
        }
        snprintf(text, sizeof text, "%.1f", results[i].ratio);
        draw_text(file, "ratio", "end", WIDTH - MARGIN, y + BAR_HEIGHT + 5, text);
    }
    fprintf(file, "</svg>\n");
}

double bench_chart(void)
{
    const candidate candidates[] = {
        {.heading = "vkpool", .adapter = &adapter_vkpool_pool},
        {.heading = "VMA", .adapter = VMA_OR_NULL(adapter_vma_pool)},
    };
    workload_set set = make_standard_workloads(FOR_SPEED);
    comparison_result results[MAX_WORKLOADS];
    speed_table table = {.candidates = candidates, .candidate_count = COUNT_OF(candidates)};
    speed_table_start(&table, "ns per call");
    for (size_t i = 0; i < set.count; i++)
        results[i] = speed_table_add_row(&table, &set.items[i]);
    double mean = speed_table_finish(&table);

    if (isnan(mean)) {
        printf("VMA did not run, so %s was not written.\n", options.argument);
    } else {
        FILE *file = fopen(options.argument, "w");
        if (file)
            draw_chart(file, &set, results, mean);
        if (!file || ferror(file) || fclose(file) != 0)
            die("%s: %s", options.argument, strerror(errno));
    }
    workload_set_destroy(&set);
    return mean;
}
