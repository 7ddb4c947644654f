/* The aliasing planner's public function: validates the lifetimes, runs the greedy pass, and then searches
 * for as many steps as the effort allows. It keeps no state and needs no lock. */
#include "vkpool/planner.h"

#include "alias/plan_greedy.h"
#include "alias/plan_search.h"
#include "base/math.h"

#include <assert.h>

/* A step is one section or item that the search visits, and costs about ten instructions. The default effort
 * grows with the item count, so that the search can place every item at least once. */
constexpr uint64_t PLANNER_MIN_DEFAULT_STEPS = 14'000'000;
constexpr uint64_t PLANNER_MAX_DEFAULT_STEPS = 10 * PLANNER_MIN_DEFAULT_STEPS;
constexpr uint64_t PLANNER_DEFAULT_STEPS_PER_ITEM = 14'000;
constexpr uint64_t PLANNER_THOROUGH_STEPS = 90 * PLANNER_MIN_DEFAULT_STEPS;

static uint64_t planner_get_step_limit(const vkpool_plan_desc *desc)
{
    if (desc->effort == VKPOOL_EFFORT_QUICK)
        return 0;
    if (desc->effort == VKPOOL_EFFORT_THOROUGH)
        return PLANNER_THOROUGH_STEPS;
    uint64_t step_count = desc->count * PLANNER_DEFAULT_STEPS_PER_ITEM;
    return vkpool_min(vkpool_max(step_count, PLANNER_MIN_DEFAULT_STEPS), PLANNER_MAX_DEFAULT_STEPS);
}

static vkpool_ranges_result planner_validate_desc(const vkpool_plan_desc *desc, uint32_t *invalid_index)
{
    if (!desc->host_allocator.allocate != !desc->host_allocator.release)
        return VKPOOL_RANGES_BAD_POINTER;
    if ((unsigned)desc->effort > VKPOOL_EFFORT_THOROUGH)
        return VKPOOL_RANGES_BAD_SETTING;
    if (desc->count > VKPOOL_PLAN_MAX_COUNT) {
        *invalid_index = VKPOOL_PLAN_MAX_COUNT;
        return VKPOOL_RANGES_BAD_SIZE;
    }
    uint64_t available_size = INT64_MAX;
    for (uint32_t i = 0; i < desc->count; i++) {
        const vkpool_lifetime *lifetime = &desc->lifetimes[i];
        uint64_t max_padding = vkpool_saturating_sub(lifetime->alignment, 1);
        bool is_size_invalid = !lifetime->size || lifetime->size > available_size ||
                               max_padding > available_size - lifetime->size;
        if (is_size_invalid || lifetime->last < lifetime->first) {
            *invalid_index = i;
            return is_size_invalid ? VKPOOL_RANGES_BAD_SIZE : VKPOOL_RANGES_BAD_LIFETIME;
        }
        available_size -= lifetime->size + max_padding;
    }
    return VKPOOL_RANGES_OK;
}

vkpool_ranges_result vkpool_plan_offsets(const vkpool_plan_desc *desc, uint64_t *offsets, vkpool_plan *out)
{
    if (out)
        *out = (vkpool_plan){};
    if (!desc || !out || (desc->count && (!desc->lifetimes || !offsets)))
        return VKPOOL_RANGES_BAD_POINTER;
    vkpool_ranges_result result = planner_validate_desc(desc, &out->culprit);
    if (result != VKPOOL_RANGES_OK || !desc->count)
        return result;

    vkpool_plan_table table;
    bool has_plan = vkpool_plan_table_init(&table, desc) && vkpool_compute_greedy_plan(&table);
    uint64_t step_limit = planner_get_step_limit(desc);
    if (has_plan && table.height > table.lower_bound && step_limit)
        has_plan = vkpool_search_lower_plan(&table, step_limit);
    if (has_plan) {
        assert(table.lower_bound <= table.height && table.height <= INT64_MAX);
        for (uint32_t i = 0; i < table.item_count; i++)
            offsets[table.items[i].lifetime_index] = table.offsets[i];
        out->height = table.height;
        out->lower_bound = table.lower_bound;
    }
    vkpool_plan_table_destroy(&table);
    return has_plan ? VKPOOL_RANGES_OK : VKPOOL_RANGES_NO_HOST_MEMORY;
}
