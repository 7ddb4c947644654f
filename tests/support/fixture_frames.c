/* Submits and completes the fixture's frames, and checks buffer contents at execution time. */
#include "support/fixture_frames.h"

#include "support/pattern.h"

static void begin_next_frame(uint32_t lag)
{
    if (fixture.frame) {
        sim_submit(fixture.commands, fixture.frame);
        fixture.commands = sim_begin_commands(fixture.sim);
    }
    if (fixture.frame > fixture.completed_frame + lag)
        fixture.completed_frame = fixture.frame - lag;
    sim_finish(fixture.sim, fixture.completed_frame);
    assert_success(vkpool_begin_frame(fixture.pool, ++fixture.frame, fixture.completed_frame));
}

void advance_frame(void)
{
    begin_next_frame(fixture.frame_lag);
}

void advance_frames(unsigned count)
{
    while (count--)
        advance_frame();
}

void drain_frames(void)
{
    begin_next_frame(0);
}

void complete_current_frame(void)
{
    advance_frames(fixture.frame_lag + 1);
}

void fixture_open_with_frames(fixture_desc desc)
{
    desc.sim.contents = true;
    fixture_open(desc);
    advance_frame();
}

void run_on_every_layout(void (*test)(void))
{
    for (size_t i = 0; i < sim_layout_count(); i++) {
        fixture_open_with_frames(
            (fixture_desc){.sim.layout = sim_layout_at(i), .frame_lag = 1 + (uint32_t)i % 8});
        test();
        fixture_close();
    }
}

typedef struct pattern_check {
    VkBuffer buffer;
    VkDeviceSize offset, size;
    uint64_t seed;
} pattern_check;

static void execute_pattern_check(void *user)
{
    pattern_check check = *(pattern_check *)user;
    free(user);
    fixture.pending_check_count--;
    const void *bytes = sim_get_buffer_bytes(fixture.sim, check.buffer, check.offset, check.size);
    if (!matches_pattern(bytes, (size_t)check.size, check.seed))
        fail_msg("%s: the buffer does not match the pattern of seed %lu",
                 sim_get_handles(fixture.sim)->layout->id, (unsigned long)check.seed);
}

void record_pattern_check(VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size, uint64_t seed)
{
    pattern_check *check = malloc(sizeof *check);
    assert_non_null(check);
    *check = (pattern_check){buffer, offset, size, seed};
    fixture.pending_check_count++;
    sim_cmd_use_buffer(fixture.commands, buffer);
    sim_cmd_call(fixture.commands, execute_pattern_check, check);
}
