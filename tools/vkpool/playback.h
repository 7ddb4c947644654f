/* Reads a trace once, applies it to several replays, and optionally records the first two in a memory
 * history. */
#ifndef TOOL_PLAYBACK_H
#define TOOL_PLAYBACK_H

#include "history.h"
#include "replay.h"

constexpr uint32_t MAX_RUN_COUNT = 6;

typedef struct replay_run {
    replay_options options;
    replay *replay;
    double seconds;
    uint64_t failure_line, failure_frame; /* of its first failed request; the line is 0 if none failed */
} replay_run;

typedef struct playback {
    const char *path;
    trace_reader *reader;
    uint64_t file_bytes;
    replay_run runs[MAX_RUN_COUNT];
    uint32_t run_count;
    memory_history *history;          /* records the first HISTORY_MAX_RUNS runs; may be nullptr */
    uint64_t first_frame, last_frame; /* the inclusive range of frames that `history` covers */
    uint64_t event_count, frame;
} playback;

/* Replays the whole trace, and returns true if it is truncated. Exits on an error. */
bool playback_run(playback *job);

#endif
