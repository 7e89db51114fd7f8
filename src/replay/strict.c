// The results of a strict comparison, in words.
#include "replay/strict.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

const char *strict_check_name(StrictCheck check)
{
    static const char *const names[] = {NULL, "outputs", "junk", "guard", "repeat", "fewer-sms", "crash"};
    return names[check];
}

static void add_sizes(Text *text, const char *before, const uint32_t sizes[3])
{
    int count = sizes[2] > 1 ? 3 : sizes[1] > 1 ? 2 : 1;
    for (int i = 0; i < count; i++)
        text_format(text, "%s%u", i ? "x" : before, sizes[i]);
}

const char *strict_launch_words(Arena *arena, CaptureList launches, uint32_t index)
{
    const Capture *capture = launches.items[index];
    Text text = {.arena = arena};
    text_format(&text, "launch %u (", index + 1);
    if (capture->launch_number)
        text_format(&text, "--index %" PRIu64 ", ", capture->launch_number - 1);
    add_sizes(&text, "grid ", capture->grid);
    add_sizes(&text, ", block ", capture->block);
    text_add(&text, ")");
    return text_string(&text);
}

static const char *breach_words(Arena *arena, const StrictVerdict *verdict)
{
    return arena_format(arena, "it writes out of bounds, at byte %" PRId64 " of %s, which has %" PRIu64,
                        verdict->guard_offset, verdict->difference.output, verdict->guarded_bytes);
}

const char *strict_failure_words(Arena *arena, CaptureList launches, const StrictVerdict *verdict)
{
    static const char *const conditions[] = {
        [STRICT_OUTPUTS] = "",
        [STRICT_JUNK] = " with junk in memory that the original does not read",
        [STRICT_REPEAT] = " in some runs, as with a race",
        [STRICT_FEWER_SMS] = " on fewer SMs, as with a race",
    };
    if (!verdict->failed)
        return NULL;
    const char *launch = strict_launch_words(arena, launches, verdict->launch);
    const Difference *difference = &verdict->difference;
    if (verdict->failed == STRICT_CRASH)
        return arena_format(arena, "on %s, it fails: %s", launch, verdict->crash);
    if (verdict->failed == STRICT_GUARD)
        return arena_format(arena, "on %s, %s", launch, breach_words(arena, verdict));
    if (verdict->is_unordered)
        return arena_format(arena, "on %s, its outputs differ%s. In %s, the values are not the original's in any order",
                            launch, conditions[verdict->failed], difference->output);
    int digits = difference->type == ELEMENT_F64 ? 17 : 9;
    return arena_format(arena, "on %s, its outputs differ%s. In %s, at byte %" PRIu64 ": %.*g became %.*g", launch,
                        conditions[verdict->failed], difference->output, difference->offset, digits,
                        difference->expected, digits, difference->actual);
}

// NULL if no build passed any launch.
static const char *coverage_words(Arena *arena, CaptureList launches, const StrictLaunch *checked)
{
    uint32_t count = 0, junked = 0, guarded = 0, confined = 0, runs = UINT32_MAX;
    for (const StrictLaunch *launch = checked; launch < checked + launches.count; launch++) {
        if (!launch->runs)
            continue;
        count++;
        junked += launch->junk_bytes > 0;
        guarded += launch->guard_bytes > 0;
        confined += launch->fewer_sms > 0;
        runs = MIN(runs, launch->runs);
    }
    if (!count)
        return NULL;
    Text text = {.arena = arena};
    text_format(&text, "Outputs were compared on %u launch%s, in %u run%s%s", count, count == 1 ? "" : "es", runs,
                plural(runs), count == 1 ? "" : " or more of each");
    const struct {
        uint32_t count;
        const char *words;
    } checks[] = {
        {junked, "with junk in write-only memory"}, {guarded, "with guard zones"}, {confined, "on fewer SMs"}};
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        if (checks[i].count)
            text_format(&text, ", %s", checks[i].words);
        if (checks[i].count && checks[i].count < count)
            text_format(&text, " (%u of them)", checks[i].count);
    }
    text_add(&text, launches.count == 1 ? ". Other sizes were not tried." : ".");
    return text_string(&text);
}

static const char *spread_words(Arena *arena, const StrictLaunch *launch)
{
    if (launch->is_reordered)
        return arena_format(arena,
                            "The original fills %s in another order each time, so a build must leave the same values "
                            "there, in any order.",
                            launch->varying);
    return arena_format(arena,
                        "The original does not repeat its own outputs in %s%s, as happens with atomics and races, so a "
                        "build is judged by that spread.",
                        launch->varying,
                        isfinite(launch->spread) ? arena_format(arena, " (relative error up to %.2g)", launch->spread)
                                                 : "");
}

StringList strict_remarks(Arena *arena, CaptureList launches, const StrictLaunch *checked)
{
    StringList remarks = {0};
    const StrictLaunch *widest = NULL;
    bool is_hurried = false;
    const char *coverage = coverage_words(arena, launches, checked);
    if (coverage)
        PUSH(arena, remarks, coverage);
    for (uint32_t i = 0; i < launches.count; i++) {
        is_hurried |= checked[i].is_hurried;
        if (*checked[i].varying && (!widest || checked[i].spread > widest->spread))
            widest = &checked[i];
        if (*checked[i].skipped)
            PUSH(arena, remarks,
                 arena_format(arena, "The checks left out %s: %s.", strict_launch_words(arena, launches, i),
                              checked[i].skipped));
    }
    if (is_hurried)
        PUSH(arena, remarks, "Time ran short, so some runs with junk, and some repeats, were left out.");
    if (widest)
        PUSH(arena, remarks, spread_words(arena, widest));
    return remarks;
}
