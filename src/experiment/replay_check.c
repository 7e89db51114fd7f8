#include "experiment/replay_check.h"

#include "experiment/child.h"
#include "gpu/replay.h"

enum { REPLAY_SECONDS = 120 };

static uint64_t expected_hash(const Capture *capture, uint32_t output)
{
    if (output < capture->ranges.count)
        return capture->ranges.items[output].hash_after;
    output -= capture->ranges.count;
    return output < capture->globals.count ? capture->globals.items[output].hash_after
                                           : capture->arrays.items[output - capture->globals.count].hash_after;
}

// In a child: writes the name of the first output that differs from the program's, or nothing.
static bool find_difference(void *context, Text *out, Error *error)
{
    const Capture *capture = context;
    ReplayBuild build = {capture->cubin, capture->mangled_name, .shared_bytes = capture->shared_bytes};
    memcpy(build.grid, capture->grid, sizeof build.grid);
    memcpy(build.block, capture->block, sizeof build.block);
    Replay *replay = replay_open(capture, error);
    ReplayKernel *kernel = replay ? replay_load(replay, &build, error) : NULL;
    bool ok =
        kernel && replay_restore(replay, kernel, error) && replay_launch(replay, kernel, error) && replay_wait(error);
    for (uint32_t i = 0; ok && !out->size && i < replay_output_count(replay); i++) {
        Arena scratch = {0};
        ReplayOutput output;
        ok = replay_output(replay, kernel, i, &scratch, &output, error);
        if (ok && capture_hash(output.after) != expected_hash(capture, i))
            text_add(out, output.name);
        arena_free(&scratch);
    }
    return ok;
}

bool replay_check(Arena *arena, Capture *capture, const char **differing, Error *error)
{
    Bytes name;
    if (!child_run(arena, find_difference, capture, REPLAY_SECONDS, &name, error))
        return false;
    *differing = name.size ? (const char *)name.data : NULL;
    return true;
}
