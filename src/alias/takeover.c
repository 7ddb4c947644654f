/* Finds takeovers with an interval map from memory to the resource that used it last. It needs no lock.
 *
 * Memory is divided into cells at the start and end of every resource. An interval is a run of cells with one
 * owner. A sweep assigns each resource's cells to it in order of first use, and reports a takeover from every
 * previous owner. An assignment splits at most two intervals, so the number of takeovers is linear in the
 * number of resources. The first sweep only establishes the owners that a repeated frame starts with. */
#include "alias/takeover.h"

#include "base/math.h"
#include "base/sort.h"

#include <assert.h>

constexpr uint32_t TAKEOVER_NO_OWNER = UINT32_MAX;

/* The two boundaries of a resource's memory. */
enum {
    TAKEOVER_BEGIN,
    TAKEOVER_END
};

typedef struct takeover_cell {
    uint32_t owner, end;  /* valid only if an interval starts at this cell */
    uint32_t start_count; /* a node of a Fenwick tree, indexed from 1, that counts interval starts */
} takeover_cell;

typedef struct takeover_resource {
    uint32_t boundaries[2];  /* it covers the cells from TAKEOVER_BEGIN up to, but excluding, TAKEOVER_END */
    uint32_t last_successor; /* the latest resource to take over from it in this sweep; avoids duplicates */
} takeover_resource;

typedef struct takeover_interval_map {
    const vkpool_lifetime *lifetimes;
    vkpool_sort_entry *order; /* the resources by first use; has capacity for two entries per resource */
    takeover_resource *resources;
    takeover_cell *cells;
    uint32_t resource_count, cell_count;
} takeover_interval_map;

/* Records that an interval starts at `cell`, or that one no longer does. */
static void takeover_set_interval_start(takeover_interval_map *map, uint32_t cell, bool is_start)
{
    assert(cell < map->cell_count);
    uint32_t change = is_start ? 1 : UINT32_MAX; /* modular -1 */
    for (uint32_t i = cell + 1; i <= map->cell_count; i += i & (0 - i))
        map->cells[i].start_count += change;
}

/* Returns the first cell of the interval that contains `cell`. */
static uint32_t takeover_find_interval_start(const takeover_interval_map *map, uint32_t cell)
{
    assert(cell < map->cell_count);
    const takeover_cell *cells = map->cells;
    uint32_t rank = 0;
    for (uint32_t i = cell + 1; i; i &= i - 1)
        rank += cells[i].start_count;
    uint32_t start = 0;
    for (uint32_t stride = 1U << vkpool_floor_log2(map->cell_count); stride; stride /= 2) {
        if (start + stride <= map->cell_count && cells[start + stride].start_count < rank) {
            start += stride;
            rank -= cells[start].start_count;
        }
    }
    assert(start <= cell && cell < cells[start].end);
    return start;
}

/* Ensures that an interval starts at `cell`. */
static void takeover_split_interval(takeover_interval_map *map, uint32_t cell)
{
    takeover_cell *cells = map->cells;
    uint32_t start = takeover_find_interval_start(map, cell);
    if (start == cell)
        return;
    cells[cell].owner = cells[start].owner;
    cells[cell].end = cells[start].end;
    cells[start].end = cell;
    takeover_set_interval_start(map, cell, true);
}

/* Returns the number of takeovers, and writes them to `out` unless it is nullptr. */
static uint32_t takeover_sweep_resources(takeover_interval_map *map, vkpool_takeover *out)
{
    takeover_cell *cells = map->cells;
    uint32_t takeover_count = 0;
    for (uint32_t i = 0; i < map->resource_count; i++)
        map->resources[i].last_successor = i;
    for (uint32_t i = 0; i < map->resource_count; i++) {
        uint32_t to = map->order[i].index;
        uint32_t begin = map->resources[to].boundaries[TAKEOVER_BEGIN];
        uint32_t end = map->resources[to].boundaries[TAKEOVER_END];
        assert(begin < end);
        takeover_split_interval(map, begin);
        takeover_split_interval(map, end);
        for (uint32_t cell = begin; cell < end; cell = cells[cell].end) {
            uint32_t from = cells[cell].owner;
            if (cell != begin)
                takeover_set_interval_start(map, cell, false);
            if (from == TAKEOVER_NO_OWNER || from == to || map->resources[from].last_successor == to)
                continue;
            map->resources[from].last_successor = to;
            if (out) {
                bool wraps = map->lifetimes[from].first > map->lifetimes[to].first;
                out[takeover_count] = (vkpool_takeover){from, to, wraps};
            }
            takeover_count++;
        }
        cells[begin].owner = to;
        cells[begin].end = end;
    }
    return takeover_count;
}

/* Computes the cells, as one interval without an owner, and sorts the resources by first use. */
static void takeover_init_map(takeover_interval_map *map, const uint64_t *offsets)
{
    vkpool_sort_entry *order = map->order;
    size_t boundary_count = 0;
    for (uint32_t i = 0; i < map->resource_count; i++) {
        order[boundary_count++] = (vkpool_sort_entry){offsets[i], TAKEOVER_BEGIN, i};
        order[boundary_count++] = (vkpool_sort_entry){offsets[i] + map->lifetimes[i].size, TAKEOVER_END, i};
    }
    vkpool_sort(order, boundary_count);
    for (size_t i = 0; i < boundary_count; i++) {
        if (i == 0 || order[i].key != order[i - 1].key)
            map->cell_count++;
        map->resources[order[i].index].boundaries[order[i].secondary_key] = map->cell_count - 1;
    }
    map->cells[0] = (takeover_cell){.owner = TAKEOVER_NO_OWNER, .end = map->cell_count};
    takeover_set_interval_start(map, 0, true);

    for (uint32_t i = 0; i < map->resource_count; i++)
        order[i] = (vkpool_sort_entry){map->lifetimes[i].first, 0, i};
    vkpool_sort(order, map->resource_count);
}

vkpool_takeover *vkpool_find_takeovers(const vkpool_host_allocator *host, const vkpool_lifetime *lifetimes,
                                       const uint64_t *offsets, uint32_t resource_count,
                                       uint32_t *takeover_count)
{
    assert(resource_count);
    takeover_interval_map map = {.lifetimes = lifetimes, .resource_count = resource_count};
    map.order = vkpool_host_alloc(host, resource_count, 2 * sizeof *map.order);
    map.resources = vkpool_host_zalloc(host, resource_count, sizeof *map.resources);
    map.cells = vkpool_host_zalloc(host, 2 * (size_t)resource_count + 1, sizeof *map.cells);
    vkpool_takeover *takeovers = nullptr;
    if (map.order && map.resources && map.cells) {
        takeover_init_map(&map, offsets);
        takeover_sweep_resources(&map, nullptr);
        *takeover_count = takeover_sweep_resources(&map, nullptr);
        takeovers = vkpool_host_alloc(host, *takeover_count, sizeof *takeovers);
    }
    if (takeovers) {
        [[maybe_unused]] uint32_t written_count = takeover_sweep_resources(&map, takeovers);
        assert(written_count == *takeover_count);
    }
    vkpool_host_free(host, map.order);
    vkpool_host_free(host, map.resources);
    vkpool_host_free(host, map.cells);
    return takeovers;
}
