/* vkpool's defragmentation. The allocations have no resources, so moves are planned but nothing is copied. */
#include "vkpool_state.h"

#include <vkpool/defrag.h>

constexpr uint32_t MOVES_PER_FRAME = 4096;
constexpr uint32_t BYTES_PER_FRAME = 256 * MIB; /* above the largest allocation of any workload */
constexpr uint32_t MAX_FRAMES = 10000;

defrag_cost defragment_vkpool(void *opaque)
{
    vkpool_adapter_state *state = opaque;
    vkpool_defrag_desc desc = {.moves = allocate_zeroed(MOVES_PER_FRAME, sizeof *desc.moves),
                               .max_moves = MOVES_PER_FRAME,
                               .max_bytes = BYTES_PER_FRAME};
    vkpool_defrag_result result = {};
    defrag_cost cost = {};
    uint64_t start = get_time_ns();
    for (unsigned frame = 0; !result.done; frame++) {
        if (frame == MAX_FRAMES)
            die("defragmentation is not done after %u frames", MAX_FRAMES);
        advance_frame(state, 1);
        uint64_t call_start = get_time_ns();
        CHECK_RESULT(vkpool_plan_moves(state->pool, &desc, &result));
        uint64_t call_ns = get_time_ns() - call_start;
        if (call_ns > cost.slowest_call_ns)
            cost.slowest_call_ns = call_ns;
        cost.call_count++;
        for (uint32_t i = 0; i < result.move_count; i++)
            CHECK_RESULT(vkpool_commit_move(state->pool, &desc.moves[i]));
        cost.moved_bytes += result.moved_bytes;
    }
    cost.planning_ns = get_time_ns() - start;
    free(desc.moves);
    return cost;
}

/* The moves are cancelled, so that every plan starts from the same state. */
DEFINE_VKPOOL_OPERATION(adapter_vkpool_plan)
{
    vkpool_move moves[MOVES_PER_PLAN];
    vkpool_defrag_result result;
    advance_frame(state, 1);
    CHECK_RESULT(vkpool_plan_moves(
        state->pool, &(vkpool_defrag_desc){.moves = moves, .max_moves = MOVES_PER_PLAN}, &result));
    for (uint32_t i = 0; i < result.move_count; i++)
        CHECK_RESULT(vkpool_cancel_move(state->pool, &moves[i]));
}
