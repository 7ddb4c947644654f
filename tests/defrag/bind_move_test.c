/* Binding resources to an allocation whose move is planned. */
#include "defrag/workload.h"
#include "support/resource_helpers.h"

#include <vkpool/bind.h>

static void assert_bound_at(VkBuffer buffer, const vkpool_allocation *expected, VkDeviceSize offset)
{
    sim_resource_info state = get_buffer_state(buffer);
    assert_true(state.memory == expected->memory);
    assert_int_equal(state.offset, expected->offset + offset);
    destroy_raw_buffer(buffer);
}

static void a_bind_uses_the_end_of_the_move_that_it_is_given(void **)
{
    open_workload((fixture_desc){.pool.min_block_bytes = 64 * KIB});
    for (int i = 0; i < 64; i++)
        add_item(ITEM_MEMORY, 16 * KIB);
    keep_one_in(5);
    vkpool_defrag_result result;
    assert_success(vkpool_plan_moves(fixture.pool, &workload.defrag, &result));
    assert_true(result.move_count > 0);
    sim_allow_aliasing(fixture.sim, true);
    VkBufferCreateInfo info = make_buffer_info(KIB);
    for (uint32_t i = 0; i < result.move_count; i++) {
        const vkpool_move *move = &workload.moves[i];
        VkBuffer buffer = create_raw_buffer(KIB, 0, 0);
        assert_success(vkpool_bind(fixture.pool, &move->to, &(vkpool_bind_desc){.buffer = buffer}));
        assert_bound_at(buffer, &move->to, 0);
        assert_success(vkpool_create_buffer_at(fixture.pool, &move->to, 4 * KIB, &info, &buffer));
        assert_bound_at(buffer, &move->to, 4 * KIB);
        assert_success(vkpool_create_buffer_at(fixture.pool, &move->from, 0, &info, &buffer));
        assert_bound_at(buffer, &move->from, 0);
        assert_invalid_usage(vkpool_create_buffer_at(fixture.pool, &move->to, 16 * KIB, &info, &buffer),
                             "the memory has 16384");

        assert_success(vkpool_cancel_move(fixture.pool, move));
        assert_success(vkpool_create_buffer_at(fixture.pool, &move->to, 0, &info, &buffer));
        assert_bound_at(buffer, &move->from, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST_CASE(a_bind_uses_the_end_of_the_move_that_it_is_given)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
