/* Reports failures, and classifies the results and messages of vkpool. */
#include "model/model.h"

#include <stdio.h>

model_state model;
thread_local model_actor *current_actor;
thread_local const vkpool_allocation *rejectable_target;

static void print_line(const char *format, va_list arguments)
{
    char text[1024];
    vsnprintf(text, sizeof text, format, arguments);
    const model_actor *actor = current_actor;
    fprintf(stderr, "seed %" PRIu64 ", actor %" PRIu32 ", step %" PRIu64 "%s: %s\n", model.seed,
            actor ? actor->index : 0, actor ? actor->step : 0,
            actor && actor->is_in_pressure_callback ? ", in on_pressure" : "", text);
}

void fail_model(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
    abort();
}

void log_step(const char *format, ...)
{
    if (!model.is_verbose)
        return;
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}

/* Relaxed, so that the counters do not hide a race from ThreadSanitizer. */
void count_event(model_event event)
{
    atomic_fetch_add_explicit(&model.event_counts[event], 1, memory_order_relaxed);
}

void require_equal_bytes(const void *actual, const void *expected, size_t bytes, const char *subject)
{
    if (!actual)
        fail_model("%s: the memory was freed", subject);
    if (memcmp(actual, expected, bytes) == 0)
        return;
    const unsigned char *actual_bytes = actual;
    const unsigned char *expected_bytes = expected;
    size_t index = 0;
    while (actual_bytes[index] == expected_bytes[index])
        index++;
    fail_model("%s: byte %zu of %zu is 0x%02x, expected 0x%02x", subject, index, bytes, actual_bytes[index],
               expected_bytes[index]);
}

static bool is_rejection_allowed(void)
{
    return rejectable_target && !rejectable_target->id;
}

bool check_result(VkResult result, const char *call)
{
    if (result == VK_SUCCESS)
        return true;
    log_step("%s returned %d", call, result);
    bool is_fault = result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_MEMORY_MAP_FAILED;
    if (result != VK_ERROR_OUT_OF_DEVICE_MEMORY && !(is_fault && model.has_faults) &&
        !(result == VK_ERROR_VALIDATION_FAILED_EXT && is_rejection_allowed()))
        fail_model("%s returned %d", call, result);
    return false;
}

void prepare_retry(uint32_t failure_count, const char *call)
{
    if (failure_count == 100)
        fail_model("%s failed %" PRIu32 " times", call, failure_count);
    clear_faults();
}

void check_pool_message(void *, vkpool_log_level level, const char *message)
{
    if (level == VKPOOL_LOG_ERROR && !is_rejection_allowed())
        fail_model("unexpected error: %s", message);
    log_step("%s", message);
}

uint32_t choose_below(model_actor *actor, uint64_t limit)
{
    return random_below(&actor->rng, limit);
}

bool choose_one_in(model_actor *actor, uint32_t period)
{
    return choose_below(actor, period) == 0;
}
