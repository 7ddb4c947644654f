/* A random sequence of every kind of call that a trace records, except frames and moves. */
#ifndef TESTS_INSPECT_RANDOM_PROGRAM_H
#define TESTS_INSPECT_RANDOM_PROGRAM_H

#include "support/rng.h"

#include <vkpool/arena.h>

constexpr unsigned PROGRAM_SLOT_COUNT = 200;

typedef struct random_program {
    vkpool *pool;
    rng_state rng;
    bool has_frames; /* vkpool_begin_frame has been called, so frees may be deferred */
    vkpool_arena arena;
    struct {
        vkpool_allocation allocation;
        unsigned kind;
    } slots[PROGRAM_SLOT_COUNT];
} random_program;

/* Returns true if every call returned VK_SUCCESS or VK_ERROR_OUT_OF_DEVICE_MEMORY. It makes no cmocka
 * assertion, so any thread may call it. */
bool run_random_program(random_program *program, unsigned step_count);

#endif
