/* The lifetime of command buffers, their submission to queues, and the order in which they execute. The
 * command buffers of all queues are in one list, in submission order. */
#include "sim_internal.h"

#include <stdlib.h>

constexpr uint32_t QUEUE_COUNT = SIM_FAMILY_COUNT * SIM_QUEUES_PER_FAMILY;

static void push_commands(sim_command_list *command_list, sim_commands *list)
{
    list->previous = command_list->last;
    list->next = nullptr;
    *(command_list->last ? &command_list->last->next : &command_list->first) = list;
    command_list->last = list;
}

static void unlink_commands(sim_command_list *command_list, const sim_commands *list)
{
    *(list->previous ? &list->previous->next : &command_list->first) = list->next;
    *(list->next ? &list->next->previous : &command_list->last) = list->previous;
}

static void free_commands(sim_commands *list)
{
    free(list->items);
    free(list);
}

void sim_destroy_command_list(sim_command_list *command_list)
{
    for (sim_commands *list = command_list->first, *next; list; list = next) {
        next = list->next;
        free_commands(list);
    }
}

static bool validate_queue(sim_device *sim, uint32_t family, uint32_t queue_index)
{
    return SIM_REQUIRE(sim, family < SIM_FAMILY_COUNT && queue_index < SIM_QUEUES_PER_FAMILY,
                       SIM_CHECK_ARGUMENT, "family %" PRIu32 " or queue_index %" PRIu32 " is out of range",
                       family, queue_index);
}

VkCommandBuffer sim_begin_family_commands(sim_device *sim, uint32_t family)
{
    sim_commands *list = calloc(1, sizeof *list);
    if (!list)
        return nullptr;
    list->sim = sim;
    sim_lock(sim, __func__);
    if (validate_queue(sim, family, 0))
        list->family = family;
    push_commands(&sim->recording, list);
    sim_unlock(sim);
    return (void *)list;
}

VkCommandBuffer sim_begin_commands(sim_device *sim)
{
    return sim_begin_family_commands(sim, SIM_FAMILY_GRAPHICS);
}

static bool require_unsubmitted(const sim_commands *list)
{
    return SIM_REQUIRE(list->sim, !list->submitted, SIM_CHECK_ARGUMENT,
                       "the command buffer was already submitted");
}

void sim_discard_commands(VkCommandBuffer commands)
{
    sim_commands *list = SIM_COMMANDS(commands);
    sim_device *sim = list->sim;
    sim_lock(sim, __func__);
    if (require_unsubmitted(list)) {
        unlink_commands(&sim->recording, list);
        free_commands(list);
    }
    sim_unlock(sim);
}

static void acquire_semaphore(sim_device *sim, VkSemaphore handle)
{
    sim_object *object = handle ? sim_require_object(sim, SIM_SEMAPHORE, SIM_ID(handle)) : nullptr;
    if (object)
        object->pending_command_count++;
}

/* Returns nullptr if `handle` is null or was destroyed, which has already been reported. */
static sim_semaphore *release_semaphore(sim_device *sim, VkSemaphore handle)
{
    sim_semaphore *semaphore = sim_find_object(sim, SIM_SEMAPHORE, SIM_ID(handle));
    if (semaphore)
        semaphore->object.pending_command_count--;
    return semaphore;
}

static bool submit_commands(sim_commands *list, const sim_submit_desc *desc)
{
    sim_device *sim = list->sim;
    if (!require_unsubmitted(list) || !validate_queue(sim, list->family, desc->queue_index))
        return false;
    sim_acquire_operands(list);
    for (uint32_t i = 0; i < SIM_MAX_SUBMIT_SEMAPHORES; i++) {
        acquire_semaphore(sim, desc->waits[i].semaphore);
        acquire_semaphore(sim, desc->signals[i].semaphore);
    }
    list->submitted = true;
    list->submission = *desc;
    unlink_commands(&sim->recording, list);
    push_commands(&sim->submitted, list);
    return true;
}

void sim_submit_to_queue(VkCommandBuffer commands, sim_submit_desc desc)
{
    sim_commands *list = SIM_COMMANDS(commands);
    sim_lock(list->sim, __func__);
    submit_commands(list, &desc);
    sim_unlock(list->sim);
}

void sim_submit(VkCommandBuffer commands, uint64_t frame)
{
    sim_commands *list = SIM_COMMANDS(commands);
    sim_lock(list->sim, __func__);
    if (submit_commands(list, &(sim_submit_desc){})) {
        list->has_frame = true;
        list->frame = frame;
    }
    sim_unlock(list->sim);
}

static void begin_execution(sim_device *sim, const char *call_name)
{
    sim_mutex_lock(&sim->execution_mutex);
    sim_lock(sim, call_name);
}

static void end_execution(sim_device *sim)
{
    sim_unlock(sim);
    sim_mutex_unlock(&sim->execution_mutex);
}

/* Executes and frees `list`, then signals its semaphores. Releases the lock in between. Returns false if
 * `list` is nullptr. */
static bool execute_submission(sim_device *sim, sim_commands *list)
{
    if (!list)
        return false;
    const char *call_name = sim->call_name;
    unlink_commands(&sim->submitted, list);
    sim_unlock(sim);
    sim_execute_commands(list);
    sim_lock(sim, call_name);
    const sim_submit_desc *desc = &list->submission;
    for (uint32_t i = 0; i < SIM_MAX_SUBMIT_SEMAPHORES; i++) {
        release_semaphore(sim, desc->waits[i].semaphore);
        sim_semaphore *semaphore = release_semaphore(sim, desc->signals[i].semaphore);
        if (semaphore)
            sim_advance_semaphore(sim, semaphore, desc->signals[i].value);
    }
    free_commands(list);
    return true;
}

static bool is_in_queue(const sim_commands *list, uint32_t family, uint32_t queue_index)
{
    return list->family == family && list->submission.queue_index == queue_index;
}

static bool is_wait_satisfied(sim_device *sim, sim_semaphore_value wait)
{
    const sim_semaphore *semaphore = sim_find_object(sim, SIM_SEMAPHORE, SIM_ID(wait.semaphore));
    return !semaphore || semaphore->value >= wait.value;
}

static const sim_semaphore_value *find_unsatisfied_wait(const sim_commands *list)
{
    for (uint32_t i = 0; i < SIM_MAX_SUBMIT_SEMAPHORES; i++)
        if (!is_wait_satisfied(list->sim, list->submission.waits[i]))
            return &list->submission.waits[i];
    return nullptr;
}

static sim_commands *find_queue_head(sim_device *sim, uint32_t family, uint32_t queue_index)
{
    sim_commands *list = sim->submitted.first;
    while (list && !is_in_queue(list, family, queue_index))
        list = list->next;
    return list;
}

static sim_commands *find_ready_commands(sim_device *sim, uint32_t family, uint32_t queue_index)
{
    sim_commands *head = find_queue_head(sim, family, queue_index);
    return head && !find_unsatisfied_wait(head) ? head : nullptr;
}

/* Returns the command buffer with the lowest signal value that satisfies `wait`, or nullptr. */
static sim_commands *find_signaler(sim_device *sim, sim_semaphore_value wait)
{
    sim_commands *signaler = nullptr;
    uint64_t lowest_value = 0;
    for (sim_commands *list = sim->submitted.first; list; list = list->next) {
        for (uint32_t i = 0; i < SIM_MAX_SUBMIT_SEMAPHORES; i++) {
            sim_semaphore_value signal = list->submission.signals[i];
            if (signal.semaphore == wait.semaphore && signal.value >= wait.value &&
                (!signaler || signal.value < lowest_value)) {
                signaler = list;
                lowest_value = signal.value;
            }
        }
    }
    return signaler;
}

/* Returns a ready command buffer that is `list` or that `list` depends on. Returns nullptr if a wait has no
 * signaler, or if the waits form a cycle: a chain without one visits each queue at most once. */
static sim_commands *find_ready_dependency(sim_device *sim, const sim_commands *list)
{
    for (uint32_t step = 0; list && step < QUEUE_COUNT; step++) {
        sim_commands *head = find_queue_head(sim, list->family, list->submission.queue_index);
        const sim_semaphore_value *wait = find_unsatisfied_wait(head);
        if (!wait)
            return head;
        list = find_signaler(sim, *wait);
    }
    return nullptr;
}

static void report_deadlock(sim_device *sim)
{
    sim_report_violation(
        sim, SIM_CHECK_SEMAPHORE,
        "a command buffer waits for a semaphore value that no executable command buffer signals");
}

/* Returns the next command buffer that sim_finish executes, or nullptr. */
static sim_commands *find_due_commands(sim_device *sim, uint64_t frame)
{
    sim_commands *due = sim->submitted.first;
    while (due && (!due->has_frame || due->frame > frame))
        due = due->next;
    for (const sim_commands *earlier = due; earlier; earlier = earlier->previous) {
        if (!earlier->has_frame && is_in_queue(earlier, due->family, 0)) {
            sim_commands *ready = find_ready_dependency(sim, earlier);
            if (!ready)
                report_deadlock(sim);
            return ready;
        }
    }
    return due;
}

void sim_finish(sim_device *sim, uint64_t frame)
{
    begin_execution(sim, __func__);
    while (execute_submission(sim, find_due_commands(sim, frame))) {
    }
    end_execution(sim);
}

bool sim_step_queue(sim_device *sim, uint32_t family, uint32_t queue_index)
{
    begin_execution(sim, __func__);
    bool executed = validate_queue(sim, family, queue_index) &&
                    execute_submission(sim, find_ready_commands(sim, family, queue_index));
    end_execution(sim);
    return executed;
}

/* SplitMix64. */
static uint64_t generate_random(uint64_t *rng_state)
{
    uint64_t value = *rng_state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

static sim_commands *select_ready_commands(sim_device *sim, uint64_t *rng_state)
{
    sim_commands *ready[QUEUE_COUNT];
    uint32_t ready_count = 0;
    for (uint32_t queue = 0; queue < QUEUE_COUNT; queue++) {
        sim_commands *list =
            find_ready_commands(sim, queue / SIM_QUEUES_PER_FAMILY, queue % SIM_QUEUES_PER_FAMILY);
        if (list)
            ready[ready_count++] = list;
    }
    return ready_count ? ready[generate_random(rng_state) % ready_count] : nullptr;
}

bool sim_step_random_queue(sim_device *sim, uint64_t *rng_state)
{
    begin_execution(sim, __func__);
    bool executed = execute_submission(sim, select_ready_commands(sim, rng_state));
    end_execution(sim);
    return executed;
}

bool sim_wait_semaphore(sim_device *sim, VkSemaphore semaphore, uint64_t value)
{
    const sim_semaphore_value wait = {semaphore, value};
    begin_execution(sim, __func__);
    bool is_reachable = sim_require_object(sim, SIM_SEMAPHORE, SIM_ID(semaphore)) != nullptr;
    while (is_reachable && !is_wait_satisfied(sim, wait))
        is_reachable = execute_submission(sim, find_ready_dependency(sim, find_signaler(sim, wait)));
    end_execution(sim);
    return is_reachable;
}

void sim_wait_idle(sim_device *sim, uint64_t seed)
{
    begin_execution(sim, __func__);
    while (execute_submission(sim, select_ready_commands(sim, &seed))) {
    }
    if (sim->submitted.first)
        report_deadlock(sim);
    end_execution(sim);
}
