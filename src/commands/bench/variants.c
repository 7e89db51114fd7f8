#include "commands/bench/bench.h"

#include "base/clock.h"
#include "diff/diff.h"
#include "profile/profile.h"
#include "replay/fidelity.h"
#include "replay/fit.h"
#include "rules/diagnose.h"
#include "source/source.h"

static const double OTHER_BUFFERS_BIAS = 0.04; // what one kernel's time moves by with the place of its memory

static const double STRICT_SECONDS = 30; // for each build that is compared with the first

// The arguments are left out, so that the code is compared as `diff` compares it.
static void complete_launch(Arena *arena, Variant *variant)
{
    fit_launch(arena, &variant->launch, variant->capture);
    variant->launch.arguments = (Bytes){0};
    variant->launch.memory_kinds = NULL;
}

static bool share_launch(const Variant *left, const Variant *right)
{
    const Launch *a = &left->launch, *b = &right->launch;
    return left->capture == right->capture && a->shared_bytes == b->shared_bytes &&
           !memcmp(a->grid, b->grid, sizeof a->grid) && !memcmp(a->block, b->block, sizeof a->block);
}

static void compare_code(Arena *arena, Bench *bench, Sources *sources)
{
    Variant *first = bench->variants.items;
    for (Variant *variant = first + 1; variant < first + bench->variants.count; variant++) {
        DiffOptions options = {.launches = {first->launch, variant->launch}};
        variant->comparison = diff_kernels(arena, first->entry, variant->entry, &options, sources);
        variant->is_twin = !bench->forces_timing && !variant->comparison.failure &&
                           variant->comparison.verdict == VERDICT_IDENTICAL && share_launch(first, variant);
    }
}

static const char *source_at(Arena *arena, Sources *sources, const Kernel *kernel, Place place)
{
    EACH (const Instruction, instruction, kernel->code) {
        for (const Location *at = instruction->location; place.file && at; at = at->caller) {
            if (strcmp(at->file->path, place.file) != 0)
                continue;
            const SourceFile *file = sources_open(sources, at->file, NULL);
            const char *line = file ? source_line(file, place.line) : NULL;
            return line ? arena_string(arena, line) : NULL;
        }
    }
    return NULL;
}

static void count_lines(Arena *arena, const Experiment *experiment, uint32_t build, Variant *variant, Sources *sources)
{
    Error error;
    CounterList counters = {0};
    const Kernel *kernel = kernel_load(arena, variant->entry, &error);
    if (!kernel || !experiment_count(arena, experiment, build, &counters, &error)) {
        variant->counters_failure = arena_string(arena, error.message);
        return;
    }
    LineCounterList lines = line_counters(arena, kernel, counters);
    EACH (const LineCounters, line, lines)
        PUSH(arena, variant->lines, (CountedLine){*line, source_at(arena, sources, kernel, line->place)});
}

// Code that cannot be read has none, and the comparison says so.
static void find_limit(Arena *arena, Variant *variant, Sources *sources)
{
    Arena scratch = {0};
    Launch launch = profile_launch_of(&scratch, variant->capture);
    memcpy(launch.grid, variant->launch.grid, sizeof launch.grid);
    memcpy(launch.block, variant->launch.block, sizeof launch.block);
    launch.shared_bytes = variant->launch.shared_bytes;
    launch.measured_us = variant->measurement.us;
    launch.gpu = gpu_named(variant->conditions.device_name); // which need not be the capture's
    const Kernel *kernel = kernel_load(&scratch, variant->entry, &(Error){0});
    if (kernel)
        variant->limit = diagnose(arena, kernel, &launch, sources)->limit;
    arena_free(&scratch);
}

// Measures together all variants that use the capture.
static bool measure_capture(Arena *arena, Bench *bench, const Capture *capture, Sources *sources, Error *error)
{
    Experiment experiment = {.capture = capture, .method = bench->method, .progress = bench->progress};
    LIST(Variant *) members = {0};
    EACH (Variant, variant, bench->variants) {
        if (variant->capture == capture && !variant->is_twin) {
            PUSH(arena, members, variant);
            PUSH(arena, experiment.builds,
                 fit_build(variant->entry->cubin->bytes, variant->entry->mangled_name, &variant->launch));
        }
    }
    Readings readings;
    if (!experiment_measure(arena, &experiment, &readings, error))
        return false;
    if (capture == bench->variants.items[0].capture) {
        bench->repeat = readings.repeat;
        bench->layouts = readings.layouts;
    }
    for (uint32_t i = 0; i < members.count; i++) {
        members.items[i]->measurement = readings.measurements[i];
        members.items[i]->conditions = readings.conditions;
        if (readings.measurements[i].failure)
            continue;
        find_limit(arena, members.items[i], sources);
        if (bench->wants_counters)
            count_lines(arena, &experiment, i, members.items[i], sources);
    }
    return true;
}

static const Variant *first_with_capture(const Bench *bench, const Capture *capture)
{
    const Variant *variant = bench->variants.items;
    while (variant->capture != capture)
        variant++;
    return variant;
}

// Two captures have their own addresses, so outputs are paired only where each launch changed one stretch, alike in
// place and size.
static Difference compare_across(const Trial *first, const Trial *other, const Bench *bench)
{
    Difference difference = {0};
    if (first->written.count != 1 || other->written.count != 1)
        return difference;
    Stretch expected = first->written.items[0].stretch, actual = other->written.items[0].stretch;
    if (expected.offset == actual.offset && expected.bytes.size == actual.bytes.size)
        outputs_compare(expected, actual.bytes.data, bench->layouts[first->written.items[0].output],
                        bench->method.tolerance, &difference);
    return difference;
}

static void relate_across(const Variant *first, Variant *variant, const Bench *bench)
{
    const Measurement *base = &first->measurement;
    Measurement *own = &variant->measurement;
    own->speedup = (Speedup){0};
    own->trial.difference = compare_across(&base->trial, &own->trial, bench);
    if (base->failure || own->failure)
        return;
    Allowance allowance = conditions_allowance(&first->conditions);
    allowance.bias += OTHER_BUFFERS_BIAS;
    uint32_t rounds = MIN(first->conditions.rounds, variant->conditions.rounds);
    own->speedup = speedup_estimate(base->times_us, own->times_us, rounds, allowance);
}

static void copy_from_twin(const Variant *first, Variant *variant)
{
    variant->conditions = first->conditions;
    variant->measurement = first->measurement;
    variant->limit = first->limit;
    if (first->measurement.failure)
        return;
    variant->measurement.speedup = (Speedup){1, 1, 1, PACE_SAME};
    variant->measurement.trial.difference.match = OUTPUTS_IDENTICAL;
}

// The trial was one more run, in which a race may have struck.
static void note_verdict(Arena *arena, const Bench *bench, Variant *variant, StrictVerdict verdict)
{
    Difference *tried = &variant->measurement.trial.difference;
    if (!verdict.failed && tried->match == OUTPUTS_DIFFERENT) {
        verdict.needs_spread |= !strcmp(bench->checked->varying, tried->output);
        tried->match = verdict.needs_spread && bench->checked->runs ? OUTPUTS_CLOSE : OUTPUTS_DIFFERENT;
    }
    if (!verdict.failed && tried->match == OUTPUTS_DIFFERENT)
        verdict = (StrictVerdict){bench->checked->runs ? STRICT_REPEAT : STRICT_OUTPUTS,
                                  .compared = MAX(verdict.compared, 1), .difference = *tried};
    if (verdict.difference.match >= tried->match)
        *tried = verdict.difference;
    if (verdict.failed == STRICT_CRASH) {
        variant->measurement = (Measurement){.failure = strict_failure_words(arena, bench->launches, &verdict)};
        variant->limit = (Limit){0};
    }
    variant->strict = verdict;
}

static void compare_strictly(Arena *arena, Bench *bench)
{
    const Variant *first = bench->variants.items;
    StrictRequest request = {bench->launches, .method = bench->method, .progress = bench->progress};
    LIST(Variant *) members = {0};
    EACH (Variant, variant, bench->variants) {
        if (variant->capture != first->capture || variant->is_twin || variant->measurement.failure)
            continue;
        PUSH(arena, members, variant);
        PUSH(arena, request.builds,
             fit_build(variant->entry->cubin->bytes, variant->entry->mangled_name, &variant->launch));
    }
    if (first->measurement.failure || members.count < 2)
        return;
    request.deadline = clock_now() + STRICT_SECONDS * (members.count - 1);
    StrictResult result = strict_compare(arena, &request);
    bench->checked = result.launches;
    for (uint32_t i = 1; i < members.count; i++)
        note_verdict(arena, bench, members.items[i], result.verdicts[i]);
}

bool bench_run(Arena *arena, Bench *bench, Error *error)
{
    EACH (Variant, variant, bench->variants)
        complete_launch(arena, variant);
    Sources *sources = sources_new();
    compare_code(arena, bench, sources);
    bool is_done = true;
    EACH (Variant, variant, bench->variants)
        if (is_done && variant == first_with_capture(bench, variant->capture))
            is_done = measure_capture(arena, bench, variant->capture, sources, error);
    sources_free(sources);
    if (is_done)
        compare_strictly(arena, bench);
    const Variant *first = bench->variants.items;
    EACH (Variant, variant, bench->variants) {
        if (is_done && variant->is_twin)
            copy_from_twin(first, variant);
        else if (is_done && variant->capture != first->capture)
            relate_across(first, variant, bench);
    }
    return is_done;
}

double variant_copy_us(const Variant *variant)
{
    const Trial *trial = &variant->measurement.trial;
    const Conditions *conditions = &variant->conditions;
    if (!conditions->copy_rate || (trial->changed_pinned_bytes && !conditions->pcie_rate))
        return 0;
    double pcie_us = trial->changed_pinned_bytes ? (double)trial->changed_pinned_bytes / conditions->pcie_rate : 0;
    return MAX(pcie_us, (double)(trial->changed_bytes - trial->changed_pinned_bytes) / conditions->copy_rate);
}

ElementType bench_output_type(const Bench *bench)
{
    const Written *largest = NULL;
    EACH (const Written, written, bench->variants.items[0].measurement.trial.written)
        largest = !largest || written->stretch.bytes.size > largest->stretch.bytes.size ? written : largest;
    if (bench->method.type != ELEMENT_UNSAID)
        return bench->method.type;
    if (!largest)
        return ELEMENT_BYTES;
    return layout_type_at(bench->layouts[largest->output], largest->stretch.offset + largest->stretch.bytes.size / 2);
}

static void remark_on_method(Arena *arena, const Bench *bench, StringList *remarks)
{
    const Variant *first = bench->variants.items;
    bool uses_events = false, is_partly_warm = false, changes_memory = false;
    EACH (const Variant, variant, bench->variants) {
        uses_events |= variant->conditions.uses_events;
        is_partly_warm |= variant->conditions.is_partly_warm;
        changes_memory |= variant->measurement.trial.changed_bytes > 0;
    }
    if (first->measurement.trial.is_unverified)
        PUSH(arena, *remarks,
             "The launch was saved on another architecture, so it is not known whether the replay does what the "
             "program did.");
    if (uses_events)
        PUSH(arena, *remarks,
             "CUPTI could not be used, so the times come from events. They include some microseconds of overhead, "
             "and hide small differences. Name libcupti.so with CUWHY_CUPTI.");
    if (is_partly_warm)
        PUSH(arena, *remarks,
             "The kernel writes a global variable or a surface, so all memory was restored after the warm-up launch. "
             "That may have evicted some of its data from L2.");
    StringList strict = bench->checked ? strict_remarks(arena, bench->launches, bench->checked) : (StringList){0};
    APPEND(arena, *remarks, strict);
    for (uint32_t i = 0; bench->checked && i < bench->launches.count; i++)
        changes_memory |= bench->checked[i].junk_bytes > 0;
    if (!changes_memory && !first->measurement.failure)
        PUSH(arena, *remarks,
             "No launch changed any memory, so equal outputs prove little. If an earlier launch had already written "
             "the results, capture that one with --index 0.");
    if (bench->repeat.match > OUTPUTS_IDENTICAL && !(bench->checked && *bench->checked->varying))
        PUSH(arena, *remarks,
             arena_format(arena,
                          "Input 1 does not repeat its own outputs (relative error up to %.2g), as happens with "
                          "atomics and races, so the edit may not be to blame.",
                          bench->repeat.worst_error));
}

static const char *remark_on_variant(Arena *arena, const Variant *first, const Variant *variant)
{
    unsigned number = (unsigned)(variant - first) + 1;
    const Measurement *own = &variant->measurement;
    if (variant->comparison.failure)
        return arena_format(arena, "The code of input %u could not be compared, so work may have been removed: %s",
                            number, variant->comparison.failure);
    if (variant->is_twin)
        return arena_format(arena,
                            "Input %u has the same machine code and launch as input 1, so it was not timed apart. "
                            "--force times it.",
                            number);
    if (own->failure || first->measurement.failure)
        return NULL;
    if (variant->capture != first->capture)
        return arena_format(arena, "Input %u ran on a capture of its own, not interleaved, so its interval is wider.%s",
                            number, own->trial.difference.match ? "" : " Its outputs could not be paired up.");
    if (own->speedup.pace == PACE_UNCLEAR)
        return arena_format(arena, "Input %u may need more rounds: raise --budget or --rounds.", number);
    return NULL;
}

StringList bench_remarks(Arena *arena, const Bench *bench)
{
    StringList remarks = {0};
    EACH (const char *const, remark, bench->remarks)
        strings_add_once(arena, &remarks, *remark);
    remark_on_method(arena, bench, &remarks);
    const Variant *first = bench->variants.items;
    EACH (const Variant, variant, bench->variants) {
        if (variant != first)
            strings_add_once(arena, &remarks, remark_on_variant(arena, first, variant));
        if (variant->strict.unfit && !variant->strict.failed)
            strings_add_once(
                arena, &remarks,
                arena_format(arena,
                             "Input %u has a launch configuration of its own, so it was not compared on %u "
                             "launch%s of other sizes.",
                             (unsigned)(variant - first) + 1, variant->strict.unfit,
                             variant->strict.unfit == 1 ? "" : "es"));
        EACH (const char *, remark, variant->comparison.remarks)
            strings_add_once(arena, &remarks, *remark);
        if (variant->capture && variant->capture->is_from_graph)
            strings_add_once(arena, &remarks, UNVERIFIED_GRAPH);
        if (variant->counters_failure)
            strings_add_once(arena, &remarks, arena_format(arena, "No counters: %s", variant->counters_failure));
    }
    return remarks;
}
