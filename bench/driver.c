/* Measures a real driver's times for allocating, mapping and freeing memory and for a budget query, in the
 * form of the simulated device's cost model. */
#include "comparison.h"

#include <inttypes.h>

/* Sizes double from the minimum. Some drivers suballocate smaller requests, which blocks are not. */
constexpr uint32_t MIN_SIZE_MIB = 2;
constexpr uint32_t SIZE_COUNT = 8;
constexpr uint32_t HEAP_FRACTION_DIVISOR = 4; /* no allocation exceeds its heap's size / this */
constexpr uint32_t BUDGET_QUERY_COUNT = 101;
/* The time for all memory types. A type's larger sizes are skipped once half of its share is spent, because
 * the next size takes about as long as all before it. */
constexpr double TIME_LIMIT_NS = 20e9;

/* Types that need a feature which the benchmark does not enable, or that commit no memory. */
constexpr VkMemoryPropertyFlags SKIPPED_TYPE_FLAGS = VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT |
                                                     VK_MEMORY_PROPERTY_PROTECTED_BIT |
                                                     VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD;

enum {
    CALL_ALLOCATE,
    CALL_MAP,
    CALL_FREE,
    CALL_COUNT
};

typedef struct type_measurement {
    uint32_t size_count;
    double median_ns[CALL_COUNT][SIZE_COUNT];
    sim_call_cost costs[CALL_COUNT];
} type_measurement;

static uint32_t get_size_mib(uint32_t size_index)
{
    return MIN_SIZE_MIB << size_index;
}

/* Times one allocation, its mapping and its free. Returns false if the driver refuses either of the first
 * two.
 */
static bool time_memory_calls(VkDevice device, const VkMemoryAllocateInfo *info, bool is_mappable,
                              double ns[CALL_COUNT])
{
    VkDeviceMemory memory;
    void *mapped;
    uint64_t start_ns = get_time_ns();
    if (vkAllocateMemory(device, info, nullptr, &memory) != VK_SUCCESS)
        return false;
    uint64_t allocated_ns = get_time_ns();
    bool succeeded = !is_mappable || vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &mapped) == VK_SUCCESS;
    uint64_t mapped_ns = get_time_ns();
    vkFreeMemory(device, memory, nullptr);
    ns[CALL_FREE] = (double)(get_time_ns() - mapped_ns);
    ns[CALL_MAP] = (double)(mapped_ns - allocated_ns);
    ns[CALL_ALLOCATE] = (double)(allocated_ns - start_ns);
    return succeeded;
}

/* Appends the medians of the next size, after one round that is not counted. Returns false if a call fails.
 */
static bool measure_next_size(type_measurement *measurement, uint32_t type_index, bool is_mappable)
{
    VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 .allocationSize = (VkDeviceSize)get_size_mib(measurement->size_count) * MIB,
                                 .memoryTypeIndex = type_index};
    unsigned round_count = get_round_count(MAX_ROUNDS);
    double samples[CALL_COUNT][1 + MAX_ROUNDS];
    for (unsigned round = 0; round <= round_count; round++) {
        double ns[CALL_COUNT];
        if (!time_memory_calls(get_real_gpu()->device, &info, is_mappable, ns))
            return false;
        for (uint32_t call = 0; call < CALL_COUNT; call++)
            samples[call][round] = ns[call];
    }
    for (uint32_t call = 0; call < CALL_COUNT; call++)
        measurement->median_ns[call][measurement->size_count] =
            compute_median(samples[call] + 1, round_count);
    measurement->size_count++;
    return true;
}

/* Fits ns = ns_per_call + ns_per_mib * size with no negative coefficient. It minimizes the squared relative
 * error, because otherwise the noise of the largest size would determine ns_per_call. */
static sim_call_cost fit_call_cost(const double *ns, uint32_t size_count)
{
    double sum_1 = 0, sum_x = 0, sum_y = 0, sum_xx = 0, sum_xy = 0;
    for (uint32_t i = 0; i < size_count; i++) {
        double x = get_size_mib(i);
        double y = fmax(ns[i], 1);
        double weight = 1 / (y * y);
        sum_1 += weight;
        sum_x += weight * x;
        sum_y += weight * y;
        sum_xx += weight * x * x;
        sum_xy += weight * x * y;
    }
    double slope = 0;
    if (size_count > 1)
        slope = fmax((sum_1 * sum_xy - sum_x * sum_y) / (sum_1 * sum_xx - sum_x * sum_x), 0);
    double intercept = (sum_y - slope * sum_x) / sum_1;
    if (intercept < 0)
        return (sim_call_cost){0, (uint64_t)llround(sum_xy / sum_xx)};
    return (sim_call_cost){(uint64_t)llround(intercept), (uint64_t)llround(slope)};
}

/* size_count is 0 if the type is skipped, or the driver refuses the smallest size. */
static type_measurement measure_memory_type(const VkPhysicalDeviceMemoryProperties *memory,
                                            uint32_t type_index)
{
    type_measurement measurement = {};
    VkMemoryType type = memory->memoryTypes[type_index];
    if (type.propertyFlags & SKIPPED_TYPE_FLAGS)
        return measurement;
    uint64_t max_mib = memory->memoryHeaps[type.heapIndex].size / HEAP_FRACTION_DIVISOR / MIB;
    uint64_t start_ns = get_time_ns();
    while (measurement.size_count < SIZE_COUNT && get_size_mib(measurement.size_count) <= max_mib &&
           (double)(get_time_ns() - start_ns) < TIME_LIMIT_NS / 2 / memory->memoryTypeCount)
        if (!measure_next_size(&measurement, type_index,
                               type.propertyFlags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT))
            break;
    for (uint32_t call = 0; call < CALL_COUNT && measurement.size_count; call++)
        measurement.costs[call] = fit_call_cost(measurement.median_ns[call], measurement.size_count);
    return measurement;
}

static void print_memory_type(const type_measurement *measurement, uint32_t type_index, VkMemoryType type)
{
    static const char *const call_names[CALL_COUNT] = {"allocate", "map", "free"};
    for (uint32_t call = 0; call < CALL_COUNT; call++) {
        if (call == CALL_MAP && !(type.propertyFlags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT))
            continue;
        char label[NAME_BYTES];
        snprintf(label, sizeof label, "%2" PRIu32 " %4" PRIu32 "  0x%-4" PRIx32 " %s", type_index,
                 type.heapIndex, type.propertyFlags, call_names[call]);
        print_label(label);
        print_cell((double)measurement->costs[call].ns_per_call / 1e3, 2);
        print_cell((double)measurement->costs[call].ns_per_mib / 1e3, 3);
        print_cell(measurement->median_ns[call][0] / 1e3, 1);
        print_cell(measurement->median_ns[call][measurement->size_count - 1] / 1e3, 1);
        print_cell(get_size_mib(measurement->size_count - 1), 0);
        end_row();
    }
}

/* Returns 0 if the device cannot report budgets. */
static uint64_t measure_budget_query(const gpu_context *gpu)
{
    if (gpu->api_version < VK_API_VERSION_1_1 || !gpu_has_extension(gpu, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME))
        return 0;
    double samples[BUDGET_QUERY_COUNT];
    for (uint32_t i = 0; i < BUDGET_QUERY_COUNT; i++) {
        VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
        VkPhysicalDeviceMemoryProperties2 properties = {
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, .pNext = &budget};
        uint64_t start_ns = get_time_ns();
        vkGetPhysicalDeviceMemoryProperties2(gpu->physical_device, &properties);
        samples[i] = (double)(get_time_ns() - start_ns);
    }
    return (uint64_t)compute_median(samples, BUDGET_QUERY_COUNT);
}

/* Returns the first measured type that has `flag`. */
static uint32_t find_measured_type(const VkPhysicalDeviceMemoryProperties *memory,
                                   const type_measurement *measurements, VkMemoryPropertyFlags flag)
{
    for (uint32_t i = 0; i < memory->memoryTypeCount; i++)
        if (measurements[i].size_count && memory->memoryTypes[i].propertyFlags & flag)
            return i;
    die("no memory type with property flag 0x%" PRIx32 " could allocate %" PRIu32 " MiB", flag, MIN_SIZE_MIB);
}

static void print_cost_members(const char *call_name, sim_call_cost cost)
{
    printf("    \"%sNsPerCall\": %" PRIu64 ",\n    \"%sNsPerMiB\": %" PRIu64 ",\n", call_name,
           cost.ns_per_call, call_name, cost.ns_per_mib);
}

double bench_driver(void)
{
    static const char *const headings[] = {"us a call", "us per MiB", "smallest", "largest", "its MiB"};
    const gpu_context *gpu =
        open_real_gpu(&(gpu_desc){.optional_extensions = {VK_EXT_MEMORY_BUDGET_EXTENSION_NAME}});
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(gpu->physical_device, &memory);
    printf("A linear fit to the median times of sizes from %" PRIu32
           " MiB, and the medians of the smallest and the\n"
           "largest size in microseconds. The GPU is idle, and the memory is never accessed.\n",
           MIN_SIZE_MIB);
    print_headings("type heap flags", headings, COUNT_OF(headings));
    type_measurement measurements[VK_MAX_MEMORY_TYPES] = {};
    for (uint32_t i = 0; i < memory.memoryTypeCount; i++) {
        measurements[i] = measure_memory_type(&memory, i);
        if (measurements[i].size_count)
            print_memory_type(&measurements[i], i, memory.memoryTypes[i]);
    }
    uint64_t budget_query_ns = measure_budget_query(gpu);
    if (budget_query_ns)
        printf("\nA budget query takes %.2f us.\n", (double)budget_query_ns / 1e3);
    else
        printf("\nThe device does not support VK_EXT_memory_budget.\n");

    uint32_t local_type = find_measured_type(&memory, measurements, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    uint32_t mapped_type = find_measured_type(&memory, measurements, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT);
    printf("\nFor a device file, with allocating and freeing from type %" PRIu32
           " and mapping from type %" PRIu32 ":\n\n  \"costs\": {\n",
           local_type, mapped_type);
    print_cost_members("allocate", measurements[local_type].costs[CALL_ALLOCATE]);
    print_cost_members("map", measurements[mapped_type].costs[CALL_MAP]);
    print_cost_members("free", measurements[local_type].costs[CALL_FREE]);
    printf("    \"budgetQueryNs\": %" PRIu64 "\n  }\n\n", budget_query_ns);
    printf("The figure is the microseconds per call of allocating from type %" PRIu32 ".\n", local_type);
    return (double)measurements[local_type].costs[CALL_ALLOCATE].ns_per_call / 1e3;
}
