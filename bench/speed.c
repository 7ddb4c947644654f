/* The single-threaded benchmarks that print one table of time per call. */
#include "comparison.h"

constexpr uint32_t LIST_WALK_MAX_SLOTS = 20000; /* with more, a run takes minutes */
constexpr uint64_t REAL_MAX_BYTES = 1024 * (uint64_t)MIB;
constexpr uint32_t REAL_MAX_SLOTS = 20000;
constexpr uint32_t RING_SLICES = 400000;

static double run_standard_workloads(const candidate *candidates, size_t count)
{
    workload_set set = make_standard_workloads(FOR_SPEED);
    speed_table table = {.candidates = candidates, .candidate_count = count};
    speed_table_start(&table, "ns per call");
    for (size_t i = 0; i < set.count; i++)
        speed_table_add_row(&table, &set.items[i]);
    workload_set_destroy(&set);
    return speed_table_finish(&table);
}

double bench_pool(void)
{
    const candidate candidates[] = {
        {.heading = "vkpool", .adapter = &adapter_vkpool_pool},
        {.heading = "VMA", .adapter = VMA_OR_NULL(adapter_vma_pool)},
        {.heading = "granular", .adapter = &adapter_vkpool_pool, .driver = DRIVER_SIMULATED_GRANULAR},
    };
    printf("vkpool_alloc and vkpool_free against vmaAllocateMemory and vmaFreeMemory, on a simulated\n"
           "device. \"granular\" is vkpool where bufferImageGranularity is 1,024 and not 1.\n");
    return run_standard_workloads(candidates, COUNT_OF(candidates));
}

double bench_ranges(void)
{
    const candidate candidates[] = {
        {.heading = "best fit", .adapter = &adapter_vkpool_ranges},
        {.heading = "VMA", .adapter = VMA_OR_NULL(adapter_vma_ranges)},
        {.heading = "first fit", .adapter = &adapter_vkpool_ranges, .config.fit = VKPOOL_FIT_FIRST},
        {.heading = "list walk", .adapter = &adapter_list_walk, .max_slots = LIST_WALK_MAX_SLOTS},
    };
    printf("vkpool_ranges with best fit against VMA's virtual block. The list walk is first fit with no "
           "index.\n");
    return run_standard_workloads(candidates, COUNT_OF(candidates));
}

double bench_first_fit(void)
{
    const candidate candidates[] = {
        {.heading = "first fit", .adapter = &adapter_vkpool_ranges, .config.fit = VKPOOL_FIT_FIRST},
        {.heading = "VMA", .adapter = VMA_OR_NULL(adapter_vma_ranges)},
    };
    printf("vkpool_ranges with first fit against VMA's virtual block on its default strategy.\n");
    return run_standard_workloads(candidates, COUNT_OF(candidates));
}

double bench_end_to_end(void)
{
    const candidate candidates[] = {
        {.heading = "vkpool", .adapter = &adapter_vkpool_resources, .driver = DRIVER_REAL},
        {.heading = "VMA", .adapter = VMA_OR_NULL(adapter_vma_resources), .driver = DRIVER_REAL},
        {.heading = "driver", .adapter = &adapter_driver_only, .driver = DRIVER_REAL},
    };
    printf(
        "Creating and destroying buffers and images. \"driver\" is the same Vulkan calls with no allocator\n"
        "and no vkAllocateMemory: create, query, bind at offset 0 and destroy. \"limit\" is VMA's time over\n"
        "that. Workloads above 1 GiB or 20,000 live resources are skipped.\n");
    get_real_gpu();
    workload_set set = make_standard_workloads(FOR_SPEED);
    speed_table table = {
        .candidates = candidates, .candidate_count = COUNT_OF(candidates), .rounds = 5, .has_limit = true};
    speed_table_start(&table, "ns per call");
    for (size_t i = 0; i < set.count; i++)
        if (set.items[i].peak_bytes <= REAL_MAX_BYTES && set.items[i].slot_count <= REAL_MAX_SLOTS)
            speed_table_add_row(&table, &set.items[i]);
    workload_set_destroy(&set);
    return speed_table_finish(&table);
}

typedef struct slice_workload_spec {
    const char *name;
    uint32_t count;
    const request_mix *mix;
} slice_workload_spec;

static const request_mix uniform_blocks = {64, KIB, 4, 4, false, VKPOOL_KIND_LINEAR, VKPOOL_ACCESS_DYNAMIC};
static const request_mix meshes = {256, 16 * KIB, 4, 4, false, VKPOOL_KIND_LINEAR, VKPOOL_ACCESS_GPU};

static double run_slice_workloads(speed_table *table, const char *label, const slice_workload_spec *specs,
                                  size_t count, workload (*make)(const char *, uint32_t, const request_mix *))
{
    speed_table_start(table, label);
    for (size_t i = 0; i < count; i++) {
        if (!is_selected(specs[i].name))
            continue;
        workload w = make(specs[i].name, specs[i].count, specs[i].mix);
        speed_table_add_row(table, &w);
        workload_destroy(&w);
    }
    return speed_table_finish(table);
}

double bench_slices(void)
{
    static const slice_workload_spec specs[] = {
        {"uniforms-100", 100, &uniform_blocks},
        {"uniforms-10k", 10000, &uniform_blocks},
        {"uniforms-100k", 100000, &uniform_blocks},
        {"meshes-100", 100, &meshes},
        {"meshes-10k", 10000, &meshes},
        {"meshes-100k", 100000, &meshes},
    };
    const candidate candidates[] = {
        {.heading = "slices", .adapter = &adapter_vkpool_slices, .driver = DRIVER_REAL},
        {.heading = "VMA buffer", .adapter = VMA_OR_NULL(adapter_vma_resources), .driver = DRIVER_REAL},
        {.heading = "VMA virtual", .adapter = VMA_OR_NULL(adapter_vma_ranges)},
    };
    printf("Slices against vmaCreateBuffer and vmaDestroyBuffer for each slice. VMA's virtual block\n"
           "suballocates one buffer of a fixed size, and takes no lock.\n");
    get_real_gpu();
    speed_table table = {.candidates = candidates, .candidate_count = COUNT_OF(candidates)};
    return run_slice_workloads(&table, "ns per call", specs, COUNT_OF(specs), make_replacement_workload);
}

static workload make_ring_workload(const char *name, uint32_t per_frame, const request_mix *mix)
{
    workload w = workload_create(name);
    add_ring_frames(&w, scale_count(RING_SLICES) / per_frame + 2 * FRAMES_IN_FLIGHT, per_frame, mix);
    return w;
}

double bench_ring(void)
{
    static const request_mix vertices = {
        256, 16 * KIB, 4, 4, false, VKPOOL_KIND_LINEAR, VKPOOL_ACCESS_DYNAMIC};
    static const slice_workload_spec specs[] = {
        {"uniforms-100", 100, &uniform_blocks},   {"uniforms-2k", 2000, &uniform_blocks},
        {"uniforms-20k", 20000, &uniform_blocks}, {"vertices-100", 100, &vertices},
        {"vertices-2k", 2000, &vertices},
    };
    const candidate candidates[] = {
        {.heading = "ring", .adapter = &adapter_vkpool_ring},
        {.heading = "VMA", .adapter = VMA_OR_NULL(adapter_vma_ring)},
    };
    printf(
        "A ring against VMA's linear pool used as a ring, on a simulated device, with %u frames in flight.\n"
        "A row's name gives its slices per frame. Frames, frees and the ring's growth are included.\n",
        FRAMES_IN_FLIGHT);
    speed_table table = {.candidates = candidates, .candidate_count = COUNT_OF(candidates)};
    return run_slice_workloads(&table, "ns per slice", specs, COUNT_OF(specs), make_ring_workload);
}
