/* Devices, sessions, alternated rounds and the table of times. */
#include "comparison.h"

#include "stub_driver.h"

constexpr char SPEED_LAYOUT[] = "amd-rx6600-windows";
constexpr char GRANULAR_LAYOUT[] = "nvidia-rtx2060s-small-bar";

static gpu_context gpu;
static struct VolkDeviceTable real_vk;

const gpu_context *open_real_gpu(const gpu_desc *desc)
{
    if (!gpu.device) {
        const char *missing = gpu_open(&gpu, desc);
        if (missing)
            die("the Vulkan device does not support %s", missing);
        volkLoadDeviceTable(&real_vk, gpu.device);
        printf("device: %s\n", gpu.properties.deviceName);
    }
    return &gpu;
}

const gpu_context *get_real_gpu(void)
{
    return open_real_gpu(&(gpu_desc){});
}

void close_real_gpu(void)
{
    if (gpu.device)
        gpu_close(&gpu);
}

static uint32_t make_type_mask(uint32_t count)
{
    return (uint32_t)((UINT64_C(1) << count) - 1);
}

bench_device get_real_device(void)
{
    VkPhysicalDeviceMemoryProperties memory;
    get_real_gpu();
    vkGetPhysicalDeviceMemoryProperties(gpu.physical_device, &memory);
    return (bench_device){
        gpu.instance,           gpu.physical_device,     gpu.device,
        vkGetInstanceProcAddr,  gpu.api_version,         make_type_mask(memory.memoryTypeCount),
        real_vk.vkCreateBuffer, real_vk.vkDestroyBuffer, real_vk.vkCmdCopyBuffer};
}

static void override_requirements(void *user, const VkBufferCreateInfo *, const VkImageCreateInfo *image,
                                  sim_requirements *requirements)
{
    const session *s = user;
    const event *e = s->requirements_override;
    if (e)
        *requirements = (sim_requirements){.size = e->size,
                                           .alignment = get_alignment(e),
                                           .type_bits = requirements->type_bits,
                                           .prefers_dedicated = image && s->images_prefer_dedicated};
}

static bench_device create_simulated_device(session *s, driver_kind driver, const sim_costs *costs)
{
    sim_layout layout =
        *sim_layout_find(driver == DRIVER_SIMULATED_GRANULAR ? GRANULAR_LAYOUT : SPEED_LAYOUT);
    for (uint32_t i = 0; i < layout.type_count && driver == DRIVER_SIMULATED_NON_COHERENT; i++)
        if (layout.types[i].flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
            layout.types[i].flags &= ~(VkMemoryPropertyFlags)VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    s->sim = sim_create(&(sim_desc){.layout = &layout,
                                    .costs = costs,
                                    .bookkeeping = true,
                                    .adjust_requirements = override_requirements,
                                    .user = s});
    if (!s->sim)
        die("sim_create failed");
    const sim_handles *handles = sim_get_handles(s->sim);
    return (bench_device){
        handles->instance,          handles->physical_device, handles->device,
        sim_get_instance_proc_addr, handles->api_version,     make_type_mask(layout.type_count),
        sim_vk.vkCreateBuffer,      sim_vk.vkDestroyBuffer,   sim_vk.vkCmdCopyBuffer};
}

void *create_handle_table(const adapter *subject, uint32_t slot_count)
{
    size_t bytes = ((size_t)slot_count + 1) * subject->handle_bytes;
    return memset(allocate_zeroed(1, bytes), 0xFF, bytes);
}

void session_open(session *s, const candidate *subject, const workload *w)
{
    *s = (session){.adapter = subject->adapter,
                   .config = subject->config,
                   .images_prefer_dedicated = w->images_prefer_dedicated};
    s->config.device = subject->driver == DRIVER_REAL
                           ? get_real_device()
                           : create_simulated_device(s, subject->driver, subject->costs);
    /* Large enough that no fit policy fails on any workload. */
    s->config.span_bytes = (2 * w->peak_bytes + 4 * (uint64_t)w->largest_bytes + MIB) / MIB * MIB;
    if (subject->driver == DRIVER_STUB)
        s->config.device.get_instance_proc_addr = get_stub_instance_proc_addr;
    s->handles = create_handle_table(subject->adapter, w->slot_count);
    s->state = subject->adapter->open(&s->config);
}

void session_close(session *s)
{
    s->adapter->close(s->state);
    free(s->handles);
    if (s->sim && sim_destroy(s->sim))
        die("the simulated device reported a violation or a leak");
}

double session_time_events(session *s, const event *events, size_t count)
{
    uint64_t start = get_time_ns();
    session_run_events(s, events, count);
    return (double)(get_time_ns() - start);
}

comparison_result run_comparison(size_t candidate_count, unsigned rounds, round_fn run, void *context)
{
    double times[MAX_CANDIDATES][MAX_ROUNDS];
    size_t time_counts[MAX_CANDIDATES] = {};
    double ratios[MAX_ROUNDS], limit_ratios[MAX_ROUNDS];
    size_t ratio_count = 0, limit_ratio_count = 0;
    for (unsigned round = 0; round < get_round_count(rounds); round++) {
        double ns[MAX_CANDIDATES] = {NAN, NAN, NAN};
        for (size_t position = 0; position < candidate_count; position++) {
            size_t i = round % 2 ? candidate_count - 1 - position : position;
            ns[i] = run(context, i, round);
            if (!isnan(ns[i]))
                times[i][time_counts[i]++] = ns[i];
        }
        if (!isnan(ns[1] / ns[0]))
            ratios[ratio_count++] = ns[1] / ns[0];
        if (!isnan(ns[1] / ns[2]))
            limit_ratios[limit_ratio_count++] = ns[1] / ns[2];
    }
    comparison_result result = {.ratio = compute_median(ratios, ratio_count),
                                .limit_ratio = compute_median(limit_ratios, limit_ratio_count)};
    for (size_t i = 0; i < MAX_CANDIDATES; i++)
        result.ns[i] = compute_median(times[i], time_counts[i]);
    return result;
}

double time_workload(const candidate *subject, const workload *w)
{
    session s;
    session_open(&s, subject, w);
    double ns = session_time_events(&s, w->events, w->count);
    session_close(&s);
    return ns / (double)w->calls;
}

typedef struct table_row {
    const speed_table *table;
    const workload *w;
} table_row;

static double run_table_round(void *context, size_t candidate_index, unsigned round)
{
    const table_row *row = context;
    const candidate *subject = &row->table->candidates[candidate_index];
    if (!subject->adapter || (subject->max_slots && (round || row->w->slot_count > subject->max_slots)))
        return NAN;
    if (options.vkpool_only && options.only && candidate_index)
        return NAN; /* so that a profile contains one candidate */
    return (row->table->time ? row->table->time : time_workload)(subject, row->w);
}

void speed_table_start(const speed_table *table, const char *label)
{
    const char *headings[MAX_CANDIDATES + 2] = {[2] = "ratio"};
    for (size_t i = 0; i < table->candidate_count; i++)
        headings[i + (i >= 2)] = table->candidates[i].heading;
    size_t column_count = table->candidate_count + 1;
    if (table->has_limit)
        headings[column_count++] = "limit";
    print_headings(label, headings, column_count);
}

comparison_result speed_table_add_row(speed_table *table, const workload *w)
{
    comparison_result result =
        run_comparison(table->candidate_count, table->rounds ? table->rounds : MAX_ROUNDS, run_table_round,
                       &(table_row){table, w});
    print_label(w->name);
    for (size_t i = 0; i < table->candidate_count; i++) {
        print_cell(result.ns[i], 1);
        if (i == 1)
            print_cell(result.ratio, 2);
    }
    if (table->has_limit) {
        print_cell(result.limit_ratio, 2);
        add_ratio(&table->limit_summary, w->name, result.limit_ratio);
    }
    end_row();
    add_ratio(&table->summary, w->name, result.ratio);
    return result;
}

double speed_table_finish(const speed_table *table)
{
    print_summary(&table->limit_summary, "VMA's time over the driver's alone (the limit)");
    print_summary(&table->summary, "VMA's time over vkpool's");
    return get_geometric_mean(&table->summary);
}
