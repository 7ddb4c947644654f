/* The fixture's frame loop on the simulated device. The device executes a frame's commands
 * fixture.frame_lag frames after their submission. */
#ifndef TESTS_SUPPORT_FIXTURE_FRAMES_H
#define TESTS_SUPPORT_FIXTURE_FRAMES_H

#include "support/fixture.h"

/* As fixture_open, but it also sets desc.sim.contents and begins frame 1. */
void fixture_open_with_frames(fixture_desc desc);
/* Calls `test` inside such a fixture once for each real device layout. The frame lag cycles from 1 to 8. */
void run_on_every_layout(void (*test)(void));

/* Submits fixture.commands, executes all but the last fixture.frame_lag frames, and begins the next frame. */
void advance_frame(void);
void advance_frames(unsigned count);
/* As advance_frame, but the device executes every submitted frame. */
void drain_frames(void);
/* Advances until the current frame has completed, which takes fixture.frame_lag + 1 frames. */
void complete_current_frame(void);

/* Records a check into fixture.commands: when the device executes it, the range of `buffer` must match the
 * pattern of `seed`. */
void record_pattern_check(VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size, uint64_t seed);

#endif
