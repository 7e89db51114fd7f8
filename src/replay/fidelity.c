#include "replay/fidelity.h"

#include <stdio.h>

#include "base/clock.h"
#include "replay/fit.h"

// A race may need several launches to show, and a few launches give only the order of its size.
enum { MOST_REPEATS = 12, SLACK = 8, LAUNCH_SECONDS = 60 };
static const double REPEAT_SECONDS = 2;

// An output whose first replay was not what the program got.
typedef struct Mismatch {
    uint32_t output;
    Stretch first;                        // what that replay left
    Difference from_program, from_itself; // the least and the most that were seen
    bool is_explained;
} Mismatch;
typedef LIST(Mismatch) MismatchList;

bool fidelity_is_within(const Difference *from_program, const Difference *from_itself, bool may_round)
{
    bool varies = from_itself->differing;
    if (!from_program->match) // the capture has only a hash of the program's results
        return varies || may_round;
    if (from_program->match <= OUTPUTS_CLOSE)
        return from_program->match == OUTPUTS_IDENTICAL || varies || may_round;
    return from_program->differing <= SLACK * from_itself->differing &&
           from_program->worst_error <= SLACK * from_itself->worst_error;
}

static Difference compare_with_program(const Capture *capture, uint32_t index, const ReplayOutput *output,
                                       Layout layout)
{
    Difference difference = {.match = capture_hash(output->after) == *capture_output_hash(capture, index)};
    if (difference.match || !capture->results.count || output->after.size != output->before.size)
        return difference;
    CapturedResult result = capture->results.items[index];
    uint64_t end = result.offset + result.after.size;
    Stretch parts[] = {{output->name, 0, {output->before.data, result.offset}},
                       {output->name, result.offset, result.after},
                       {output->name, end, {output->before.data + end, output->before.size - end}}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        outputs_compare(parts[i], output->after.data + parts[i].offset, layout, -1, &difference);
    return difference;
}

static void compare_again(const Stage *stage, const OutputTypes *types, const ReplayOutput *output, Mismatch *mismatch)
{
    Layout layout = types->layouts[mismatch->output];
    Difference now = compare_with_program(stage->experiment->capture, mismatch->output, output, layout), own = {0};
    outputs_compare(mismatch->first, output->after.data, layout, -1, &own);
    mismatch->from_itself.differing = MAX(mismatch->from_itself.differing, own.differing);
    mismatch->from_itself.worst_error = MAX(mismatch->from_itself.worst_error, own.worst_error);
    if (!mismatch->from_program.match || now.worst_error < mismatch->from_program.worst_error)
        mismatch->from_program = now;
    bool may_round = types->adds_floats_atomically && layout_type_at(layout, now.offset) != ELEMENT_BYTES;
    mismatch->is_explained = fidelity_is_within(&now, &mismatch->from_itself, may_round) ||
                             fidelity_is_within(&mismatch->from_program, &mismatch->from_itself, may_round);
}

static bool launch(Stage *stage, ReplayKernel *kernel, Error *error)
{
    double seconds = 0;
    return stage_launch(stage, OWN_BUILD, kernel, &seconds, error);
}

static bool find_mismatches(Arena *arena, Stage *stage, ReplayKernel *kernel, const OutputTypes *types,
                            MismatchList *mismatches, Error *error)
{
    const Capture *capture = stage->experiment->capture;
    for (uint32_t i = 0; i < capture_output_count(capture); i++) {
        ReplayOutput output;
        if (!replay_output(stage->replay, kernel, i, arena, &output, error))
            return false;
        if (capture_hash(output.after) == *capture_output_hash(capture, i))
            continue;
        Bytes copy = {arena_copy(arena, output.after.data, output.after.size), output.after.size};
        PUSH(arena, *mismatches, (Mismatch){.output = i, .first = {output.name, 0, copy}});
        compare_again(stage, types, &output, &LAST(*mismatches));
    }
    return true;
}

static const Mismatch *first_unexplained(MismatchList mismatches)
{
    EACH (const Mismatch, mismatch, mismatches)
        if (!mismatch->is_explained)
            return mismatch;
    return NULL;
}

static bool repeat(Arena *arena, Stage *stage, ReplayKernel *kernel, const OutputTypes *types, MismatchList mismatches,
                   Error *error)
{
    double deadline = clock_now() + REPEAT_SECONDS;
    for (int i = 0; first_unexplained(mismatches) && i < MOST_REPEATS && (!i || clock_now() < deadline); i++) {
        if (!launch(stage, kernel, error))
            return false;
        EACH (Mismatch, mismatch, mismatches) {
            ReplayOutput output;
            if (mismatch->is_explained)
                continue;
            if (!replay_output(stage->replay, kernel, mismatch->output, arena, &output, error))
                return false;
            compare_again(stage, types, &output, mismatch);
        }
    }
    return true;
}

bool fidelity_check(Stage *stage, const OutputTypes *types, Fidelity *fidelity, Error *error)
{
    const Capture *capture = stage->experiment->capture;
    Arena scratch = {0};
    Launch own = {0};
    fit_launch(&scratch, &own, capture);
    ReplayBuild build = fit_build(capture->cubin, capture->mangled_name, &own);
    *fidelity = (Fidelity){.verdict = replay_is_on_own_arch(stage->replay) ? FIDELITY_EXACT : FIDELITY_UNKNOWN};
    ReplayKernel *kernel = fidelity->verdict ? NULL : replay_load(stage->replay, &build, error);
    MismatchList mismatches = {0};
    bool ok = fidelity->verdict || (kernel && launch(stage, kernel, error));
    if (!fidelity->verdict && capture->lacks_results)
        fidelity->verdict = FIDELITY_UNCHECKED;
    ok = ok && (fidelity->verdict || (find_mismatches(&scratch, stage, kernel, types, &mismatches, error) &&
                                      repeat(&scratch, stage, kernel, types, mismatches, error)));
    const Mismatch *lost = first_unexplained(mismatches);
    if (mismatches.count) {
        fidelity->verdict = lost ? FIDELITY_LOST : FIDELITY_VARIES;
        snprintf(fidelity->output, sizeof fidelity->output, "%s", (lost ? lost : mismatches.items)->first.name);
    }
    arena_free(&scratch);
    return ok;
}

static bool check_and_send(Stage *stage, const void *types, Text *out, Error *error)
{
    Fidelity fidelity;
    bool ok = fidelity_check(stage, types, &fidelity, error);
    text_add_bytes(out, &fidelity, sizeof fidelity);
    return ok;
}

bool fidelity_check_apart(Arena *arena, const Capture *capture, Fidelity *fidelity, Error *error)
{
    OutputTypes types = output_types_find(arena, capture, ELEMENT_UNSAID);
    Experiment experiment = {.capture = capture, .method.timeout = LAUNCH_SECONDS};
    Bytes sent;
    int failed_build = NO_BUILD;
    if (!stage_run(arena, &experiment, check_and_send, &types, &sent, &failed_build, error))
        return false;
    stage_receive(&(Reader){.bytes = sent}, fidelity, sizeof *fidelity);
    return true;
}
