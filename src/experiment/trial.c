// Tries one build alone: does it finish, what does it write, and is that what the first build wrote?
#include "experiment/stage.h"

typedef struct Request {
    uint32_t build;
    const Trial *reference;
} Request;

static const Written *written_to(const Trial *trial, uint32_t output)
{
    EACH (const Written, written, trial->written)
        if (written->output == output)
            return written;
    return NULL;
}

// Only the part that either launch changed is compared.
static void compare_output(Arena *arena, const ReplayOutput *output, const Written *own, const Written *reference,
                           const Method *method, Difference *difference)
{
    uint64_t start = output->before.size, end = 0;
    const Written *both[] = {own, reference};
    for (int i = 0; i < 2; i++) {
        if (both[i] && both[i]->extents.count) {
            start = MIN(start, both[i]->stretch.offset);
            end = MAX(end, LAST(both[i]->extents).offset + LAST(both[i]->extents).size);
        }
    }
    if (start >= end)
        return;
    uint8_t *expected = arena_copy(arena, output->before.data + start, end - start);
    if (reference)
        memcpy(expected + reference->stretch.offset - start, reference->stretch.bytes.data,
               reference->stretch.bytes.size);
    outputs_compare((Stretch){output->name, start, {expected, end - start}}, output->after.data + start, method,
                    difference);
}

static void send_written(Text *out, const Written *written)
{
    text_add_bytes(out, written, sizeof *written);
    text_add_bytes(out, written->stretch.name, strlen(written->stretch.name) + 1);
    text_add_bytes(out, written->extents.items, written->extents.count * sizeof(Extent));
    if (written->stretch.bytes.size)
        text_add_bytes(out, written->stretch.bytes.data, written->stretch.bytes.size);
}

static Written receive_written(Arena *arena, Reader *reader)
{
    Written written = {0};
    stage_receive(reader, &written, sizeof written);
    written.stretch.name = read_string(reader);
    Bytes extents = read_bytes(reader, written.extents.count * sizeof(Extent));
    written.extents.items = arena_copy(arena, extents.data, extents.size);
    written.stretch.bytes = read_bytes(reader, written.stretch.bytes.size);
    return written;
}

static void examine_output(const Stage *stage, const Request *request, uint32_t index, const ReplayOutput *output,
                           Trial *trial, Text *out)
{
    Arena scratch = {0};
    const Capture *capture = stage->experiment->capture;
    uint64_t changed = 0;
    Written written = {index, outputs_find_changes(&scratch, output->before, output->after.data, &changed), {0}};
    trial->changed_bytes += changed;
    if (index < capture->ranges.count && capture->ranges.items[index].kind == RANGE_PINNED)
        trial->changed_pinned_bytes += changed;
    if (written.extents.count) {
        uint64_t start = written.extents.items[0].offset,
                 end = LAST(written.extents).offset + LAST(written.extents).size;
        written.stretch =
            (Stretch){output->name, start, {output->after.data + start, request->reference ? 0 : end - start}};
        send_written(out, &written);
    }
    if (request->reference)
        compare_output(&scratch, output, &written, written_to(request->reference, index), &stage->experiment->method,
                       &trial->difference);
    arena_free(&scratch);
}

static bool launch_once(Stage *stage, uint32_t build, ReplayKernel *kernel, Error *error)
{
    if (!replay_restore(stage->replay, kernel, error) || !replay_wait(stage->replay, error))
        return false;
    stage_enter(stage, build);
    if (!replay_launch(stage->replay, kernel, error) || !replay_wait(stage->replay, error))
        return false;
    stage_leave(stage);
    return true;
}

// By output. A build may keep its own initialiser of a global, which is then no change that its launch made.
static Bytes *read_starts(Stage *stage, ReplayKernel *kernel, Error *error)
{
    const Capture *capture = stage->experiment->capture;
    Bytes *starts = NEW_ARRAY(stage->arena, Bytes, replay_output_count(stage->replay));
    for (uint32_t i = capture->ranges.count; i < capture->ranges.count + capture->globals.count; i++) {
        ReplayOutput output;
        if (!replay_output(stage->replay, kernel, i, stage->arena, &output, error))
            return NULL;
        starts[i] = output.after;
    }
    return starts;
}

// Sends each Written, then the Trial.
static bool try_build(Stage *stage, const void *context, Text *out, Error *error)
{
    const Request *request = context;
    ReplayKernel *kernel = stage_load(stage, request->build, error);
    const Bytes *starts = kernel ? read_starts(stage, kernel, error) : NULL;
    if (!starts || !launch_once(stage, request->build, kernel, error))
        return false;
    Trial trial = {.difference.likeness = request->reference ? OUTPUTS_IDENTICAL : OUTPUTS_NOT_COMPARED};
    for (uint32_t i = 0; i < replay_output_count(stage->replay); i++) {
        Arena scratch = {0};
        ReplayOutput output;
        bool is_read = replay_output(stage->replay, kernel, i, &scratch, &output, error);
        if (starts[i].size)
            output.before = starts[i];
        if (is_read && output.after.size == output.before.size)
            examine_output(stage, request, i, &output, &trial, out);
        arena_free(&scratch);
        if (!is_read)
            return false;
    }
    text_add_bytes(out, &trial, sizeof trial);
    return true;
}

bool trial_run(Arena *arena, const Experiment *experiment, uint32_t build, const Trial *reference, Trial *trial,
               int *suspect, Error *error)
{
    Bytes result;
    if (!stage_run(arena, experiment, try_build, &(Request){build, reference}, &result, suspect, error))
        return false;
    result.size -= sizeof *trial;
    memcpy(trial, result.data + result.size, sizeof *trial);
    for (Reader reader = reader_at(result, 0); reader_left(&reader);)
        PUSH(arena, trial->written, receive_written(arena, &reader));
    return true;
}
