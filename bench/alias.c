/* Measures the aliasing planner on tables of lifetimes whose optimal height is known. */
#include "bench.h"

#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <vkpool/planner.h>

constexpr uint32_t MAX_ROWS = 20000;
constexpr uint32_t GENERATED_TABLES = 6;
constexpr uint32_t GENERATED_STEPS = 96;
constexpr uint32_t GENERATED_UNITS = 1024; /* the optimal height, in KiB */

typedef struct lifetime_table {
    char name[NAME_BYTES];
    uint64_t optimum; /* 0 if unknown; the lower bound is then used */
    uint32_t count;
    vkpool_lifetime rows[MAX_ROWS];
} lifetime_table;

static void add_row(lifetime_table *table, uint64_t size, uint64_t first, uint64_t last)
{
    if (table->count == MAX_ROWS)
        die("%s has more than %u rows", table->name, MAX_ROWS);
    table->rows[table->count++] = (vkpool_lifetime){.size = size, .first = first, .last = last};
}

/* Tiles a rectangle of time by height, always on the skyline's lowest interval, so the optimum is the
 * rectangle's height. */
static void generate_table(lifetime_table *table)
{
    random_state random = seed_random(table->name);
    uint32_t skyline[GENERATED_STEPS] = {};
    for (;;) {
        uint32_t first = 0;
        for (uint32_t step = 1; step < GENERATED_STEPS; step++)
            first = skyline[step] < skyline[first] ? step : first;
        uint32_t base_height = skyline[first];
        if (base_height == GENERATED_UNITS)
            break;
        uint32_t end = first + 1;
        uint32_t max_end = first + (uint32_t)next_random_log_uniform(&random, 4, GENERATED_STEPS);
        while (end < max_end && end < GENERATED_STEPS && skyline[end] == base_height)
            end++;

        /* The top is usually aligned with a neighbor's height; otherwise the intervals would only get
         * narrower. */
        uint32_t left = first ? skyline[first - 1] : GENERATED_UNITS;
        uint32_t right = end < GENERATED_STEPS && skyline[end] > base_height ? skyline[end] : GENERATED_UNITS;
        uint32_t neighbor_height = left < right ? left : right;
        uint32_t top = base_height + (uint32_t)next_random_log_uniform(&random, 8, 200);
        if (top > GENERATED_UNITS || (top > neighbor_height && next_random_below(&random, 4)))
            top = neighbor_height;
        for (uint32_t step = first; step < end; step++)
            skyline[step] = top;
        add_row(table, (uint64_t)(top - base_height) * KIB, first, end - 1);
    }
    /* Shuffles the rows, because the tiling order is an optimal solution. */
    for (uint32_t i = table->count; i > 1; i--) {
        uint32_t other = next_random_below(&random, i);
        vkpool_lifetime row = table->rows[other];
        table->rows[other] = table->rows[i - 1];
        table->rows[i - 1] = row;
    }
    table->optimum = (uint64_t)GENERATED_UNITS * KIB;
}

static bool is_blank(const char *text)
{
    return strspn(text, " \t\r\n") == strlen(text);
}

/* Parses the fields after the row's id. `upper` is the first time at which the resource is no longer live. */
static bool parse_row(lifetime_table *table, char *line)
{
    uint64_t lower_upper_size[3];
    char *cursor = strchr(line, ',');
    for (uint32_t i = 0; i < 3; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): strtoull leaves cursor inside the string */
        if (!cursor || *cursor != ',' || !isdigit((unsigned char)cursor[1]))
            return false;
        lower_upper_size[i] = strtoull(cursor + 1, &cursor, 10);
    }
    if (!is_blank(cursor) || lower_upper_size[1] <= lower_upper_size[0])
        return false;
    add_row(table, lower_upper_size[2], lower_upper_size[0], lower_upper_size[1] - 1);
    return true;
}

/* A name such as A.1048576.csv gives the optimum. */
static void read_table(lifetime_table *table, const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file)
        die("%s: %s", path, strerror(errno));
    char line[256];
    if (!fgets(line, sizeof line, file) || !strstr(line, "id,lower,upper,size"))
        die("%s:1: the header must be id,lower,upper,size", path);
    for (unsigned number = 2; fgets(line, sizeof line, file); number++)
        if (!is_blank(line) && !parse_row(table, line))
            die("%s:%u: a row is an id and three integers, with lower below upper", path, number);
    fclose(file);
    if (!table->count)
        die("%s has no rows", path);
    const char *dot = strchr(table->name, '.');
    table->optimum = dot ? strtoull(dot + 1, nullptr, 10) : 0;
}

/* Plans and validates the table, and returns the height over the optimum. */
static double plan_table(const lifetime_table *table, vkpool_effort effort, double *ms)
{
    const vkpool_lifetime *rows = table->rows;
    uint64_t *offsets = allocate_zeroed(table->count, sizeof *offsets);
    vkpool_plan result;
    uint64_t start = get_time_ns();
    CHECK_RESULT(vkpool_plan_offsets(
        &(vkpool_plan_desc){.lifetimes = rows, .count = table->count, .effort = effort}, offsets, &result));
    *ms = (double)(get_time_ns() - start) / 1e6;
    for (uint32_t a = 0; a < table->count; a++) {
        if (offsets[a] + rows[a].size > result.height)
            die("the plan for %s exceeds its reported height", table->name);
        for (uint32_t b = 0; b < a; b++)
            if (rows[a].first <= rows[b].last && rows[b].first <= rows[a].last &&
                offsets[a] < offsets[b] + rows[b].size && offsets[b] < offsets[a] + rows[a].size)
                die("the plan for %s overlaps", table->name);
    }
    free(offsets);
    return (double)result.height / (double)(table->optimum ? table->optimum : result.lower_bound);
}

static double run_planner(vkpool_effort effort)
{
    static const char *const headings[] = {"rows", "height", "ms", "no search", "ms"};
    const char *directory = getenv("VKPOOL_BENCH_DATA");
    glob_t files = {};
    if (directory && *directory) {
        char pattern[4096];
        snprintf(pattern, sizeof pattern, "%s/lifetimes/*.csv", directory);
        if (glob(pattern, 0, nullptr, &files) != 0)
            die("VKPOOL_BENCH_DATA is set, but no file matches %s", pattern);
    }
    printf("The planner's height over the best known height, on %s.\n",
           files.gl_pathc
               ? "the tables in VKPOOL_BENCH_DATA"
               : "generated tables; VKPOOL_BENCH_DATA names a directory with others in lifetimes/");
    print_headings("", headings, COUNT_OF(headings));

    lifetime_table *table = allocate_zeroed(1, sizeof *table);
    double sum = 0, table_count = 0;
    for (size_t i = 0; i < (files.gl_pathc ? files.gl_pathc : GENERATED_TABLES); i++) {
        table->count = 0;
        if (files.gl_pathc)
            snprintf(table->name, sizeof table->name, "%s", strrchr(files.gl_pathv[i], '/') + 1);
        else
            snprintf(table->name, sizeof table->name, "generated-%u", (unsigned)i + 1);
        if (!is_selected(table->name) || (options.quick && table_count > 0))
            continue;
        if (files.gl_pathc)
            read_table(table, files.gl_pathv[i]);
        else
            generate_table(table);

        print_label(table->name);
        print_cell(table->count, 0);
        for (uint32_t column = 0; column < 2; column++) {
            double ms;
            double height = plan_table(table, column ? VKPOOL_EFFORT_QUICK : effort, &ms);
            print_cell(height, 3);
            print_cell(ms, 2);
            sum += column ? 0 : height;
        }
        printf("%s", table->optimum ? "" : "  over the lower bound");
        end_row();
        table_count++;
    }
    free(table);
    if (files.gl_pathc)
        globfree(&files);
    printf("The figure is the mean height.\n");
    return sum / table_count;
}

double bench_alias(void)
{
    return run_planner(VKPOOL_EFFORT_DEFAULT);
}

double bench_alias_thorough(void)
{
    return run_planner(VKPOOL_EFFORT_THOROUGH);
}
