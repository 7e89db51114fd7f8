// Finds the bytes that the original writes whatever they held. Its code says where to look, and experiments decide: a
// byte must end as it did before under two junks, and with either junk in just those bytes, so must all memory.
#include "base/clock.h"
#include "replay/strict_parts.h"

enum { RUNS_A_PART = 4 };
enum { END_BYTES = 64 << 20 }; // of a larger array than twice this, only the two ends are tried
static const double SEARCH_SECONDS = 3;

typedef struct JunkPart {
    uint32_t output;
    Extent extent;
} JunkPart;
typedef LIST(JunkPart) JunkPartList;

static void add_part(Arena *arena, JunkPartList *parts, uint32_t output, Extent extent)
{
    if (extent.size <= 2 * (uint64_t)END_BYTES) {
        PUSH(arena, *parts, (JunkPart){output, extent});
        return;
    }
    PUSH(arena, *parts, (JunkPart){output, {extent.offset + extent.size - END_BYTES, END_BYTES}});
    PUSH(arena, *parts, (JunkPart){output, {extent.offset, END_BYTES}});
}

// An output that already holds its results does not change, so the code is asked too.
static JunkPartList list_parts(const Reference *reference)
{
    Arena *arena = reference->stage->arena;
    JunkPartList likely = {0}, possible = {0};
    EACH (const OutputPart, part, reference->task->types.parts) {
        Bytes start = reference->starts[part->output], result = reference->results[part->output];
        Extent extent = part->extent;
        if (part->use == PART_UPDATED || !extent.size || extent.offset + extent.size > start.size)
            continue;
        if (part->use == PART_STORED ||
            (start.data != result.data &&
             memcmp(start.data + extent.offset, result.data + extent.offset, extent.size) != 0))
            add_part(arena, &likely, part->output, extent);
        else if (part->use == PART_MAY_BE_STORED)
            add_part(arena, &possible, part->output, extent);
    }
    APPEND(arena, likely, possible);
    likely.count = MIN(likely.count, MOST_JUNK_PARTS);
    return likely;
}

static RunSetup setup_with(Arena *arena, const Reference *reference, JunkPart part, const uint8_t *bytes)
{
    RunSetup setup = {.guard_byte = reference->setup.guard_byte, .culprit = CULPRIT_JUNK};
    APPEND(arena, setup.overwrites, reference->setup.overwrites);
    PUSH(arena, setup.overwrites, (Overwrite){part.output, part.extent.offset, {bytes, part.extent.size}});
    return setup;
}

// Leaves in `bytes` what the original makes of a part that is all junk.
static bool run_on_junk(Reference *reference, JunkPart part, uint8_t junk, uint8_t *bytes, Error *error)
{
    Stage *stage = reference->stage;
    ReplayOutput output;
    bool has_run = false;
    memset(bytes, junk, part.extent.size);
    if (!reference_launch(reference, reference->kernel, setup_with(stage->arena, reference, part, bytes), &has_run,
                          error) ||
        !replay_output(stage->replay, reference->kernel, part.output, stage->arena, &output, error))
        return false;
    memcpy(bytes, output.after.data + part.extent.offset, part.extent.size);
    return true;
}

// Turns the two results into the part as it was captured, with each one's junk where both are right. Counts those
// bytes.
static uint64_t keep_junk_where_written(const Reference *reference, JunkPart part, uint8_t *one, uint8_t *other)
{
    const uint8_t *start = reference->starts[part.output].data + part.extent.offset;
    const uint8_t *result = reference->results[part.output].data + part.extent.offset;
    uint64_t count = 0;
    for (uint64_t at = 0; at < part.extent.size; at++) {
        bool is_written = one[at] == result[at] && other[at] == result[at];
        count += is_written;
        one[at] = is_written ? JUNK : start[at];
        other[at] = is_written ? OTHER_JUNK : start[at];
    }
    return count;
}

static bool try_part(Reference *reference, JunkPart part, Arena *scratch, Error *error)
{
    Arena *arena = reference->stage->arena;
    uint8_t *images[] = {NEW_ARRAY(scratch, uint8_t, part.extent.size), NEW_ARRAY(scratch, uint8_t, part.extent.size)};
    if (!run_on_junk(reference, part, JUNK, images[0], error) ||
        !run_on_junk(reference, part, OTHER_JUNK, images[1], error))
        return false;
    uint64_t count = keep_junk_where_written(reference, part, images[0], images[1]);
    RunResult result = {0};
    for (size_t i = 0; count && i < COUNT_OF(images); i++) {
        if (!reference_try(reference, reference->kernel, setup_with(arena, reference, part, images[i]), 0, &result,
                           error))
            return false;
        count = result.wrong || result.breach.guard ? 0 : count;
    }
    if (!count)
        return true;
    reference->setup.overwrites =
        setup_with(arena, reference, part, arena_copy(arena, images[0], part.extent.size)).overwrites;
    reference->headway->checked.junk_bytes += count;
    return true;
}

bool junk_find(Reference *reference, Error *error)
{
    Headway *headway = reference->headway;
    JunkPartList parts = list_parts(reference);
    double end = clock_now() + SEARCH_SECONDS;
    bool ok = true;
    headway->checked.junk_bytes = 0;
    for (headway->part = 0; ok && headway->part < parts.count && clock_now() < end; headway->part += ok) {
        Arena scratch = {0};
        ok = headway->barred_parts >> headway->part & 1 ||
             !reference_has_time(reference, RUNS_A_PART + 2 * reference->task->request->builds.count) ||
             try_part(reference, parts.items[headway->part], &scratch, error);
        arena_free(&scratch);
    }
    return ok;
}
