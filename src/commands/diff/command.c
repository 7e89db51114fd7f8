// cuwhy diff: what did my edit do to the machine code?
#include "commands/diff/changes.h"
#include "commands/output.h"
#include "commands/sides.h"
#include "launch/written.h"
#include "report/comparison.h"
#include "report/report.h"

static bool check_operands(const Settings *settings, Error *error)
{
    if (settings->git_revision && settings->operands.count != 1)
        return fail(error, "--git compares one file or folder with its own past: cuwhy diff --git REV FILE");
    if (!settings->git_revision && settings->operands.count != 2)
        return fail(error, "diff takes two inputs: cuwhy diff BEFORE AFTER, or cuwhy diff --git REV FILE");
    return output_check(settings, error);
}

static bool open_pair(Arena *arena, const Sides *sides, InputPair *pair, Error *error)
{
    const SideInput *inputs = sides->inputs.items;
    InputOptions options[] = {inputs[0].options, inputs[1].options};
    options[0].loads_lazily = options[1].loads_lazily = true;
    if (!pair_open((const char *[]){inputs[0].path, inputs[1].path}, options, pair, error))
        return false;
    EACH (const char *const, remark, sides->remarks)
        PUSH(arena, pair->sides[1]->remarks, *remark);
    return true;
}

static Status write_report(const Settings *settings, const Sides *sides, const DiffReport *report)
{
    Printer printer = output_printer(settings);
    DiffView view = {&sides->revision, settings->lists_all, settings->wants_sass};
    switch (settings->format) {
    case FORMAT_JSON: diff_write_json(&printer.text, report); break;
    case FORMAT_SARIF: diff_write_sarif(&printer.text, report); break;
    case FORMAT_SHORT: diff_print_short(&printer, report); break;
    default: output_render(&printer, settings, diff_describe(settings->arena, report, &view), settings->lists_all);
    }
    return output_write(settings, &printer.text);
}

static Status check_gate(const Settings *settings, const DiffReport *report)
{
    bool on_change = settings->fail_on == FAIL_ON_CHANGE;
    uint32_t count = on_change ? report->differing : settings->fail_on == FAIL_ON_REGRESSION ? report->regressed : 0;
    if (!count)
        return STATUS_DONE;
    output_error(arena_format(settings->arena, "--fail-on %s: %u kernel%s %s", on_change ? "change" : "regression",
                              count, plural(count), on_change ? "changed" : "got worse"));
    return STATUS_GATE;
}

// Problems come last, where a long report does not scroll them away, and they outrank the gate.
static Status deliver(const Settings *settings, const Sides *sides, const DiffReport *report)
{
    bool has_news = report->changes.count || report->report.skipped.count;
    Status status = has_news ? write_report(settings, sides, report) : STATUS_DONE;
    status = output_problems(report->report.problems, status);
    return status == STATUS_DONE ? check_gate(settings, report) : status;
}

static void show_comparing(uint32_t done, uint32_t total)
{
    progress_show("compared", done, total, "changed kernels");
}

static void find_launches(Arena *arena, void *context, const Comparison *pair, const Kernel *const kernels[2],
                          Launch launches[2])
{
    LaunchFinder **finders = (LaunchFinder **)context;
    WrittenLaunch written[2] = {0};
    for (int side = !kernels[0]; side < 2; side++)
        written[side] = launch_find(arena, finders[side], pair->entries[side], kernels[side]);
    if (kernels[0])
        launches_make_comparable(arena, written, pair->entries);
    for (int side = 0; side < 2; side++)
        launches[side] = written[side].launch;
}

static LaunchFinder *finder_for(const Settings *settings, const InputPair *pair, uint32_t side)
{
    settings = settings_for_input(settings, side);
    return launch_finder_new(pair->sides[side], &(LaunchRequest){settings->launch, .arguments = settings->arguments,
                                                                 .ignores_local_gpu = settings_is_gated(settings)});
}

static Status compare(const Settings *settings, const Sides *sides, const InputPair *pair)
{
    Arena *arena = settings->arena;
    LaunchFinder *finders[] = {finder_for(settings, pair, 0), finder_for(settings, pair, 1)};
    DiffOptions options = {
        .launches = {settings_for_input(settings, 0)->launch, settings_for_input(settings, 1)->launch},
        .find_launches = find_launches,
        .context = (void *)finders,
        .wants_sass = settings->wants_sass,
        .jobs = settings->input.jobs,
        .on_compared = show_comparing};
    Diff *diff = diff_inputs(pair->sides[0], pair->sides[1], &options);
    progress_end();
    if (settings->git_revision)
        diff_label_revision(arena, &sides->revision, pair->sides[0], diff);
    const char *paths[] = {revision_label(arena, &sides->revision, sides->inputs.items[0].path),
                           sides->inputs.items[1].path};
    DiffReport report = diff_report_gather(arena, paths, pair, diff);
    if (settings->fail_on != FAIL_NEVER)
        omissions_refuse_gate(arena, &report.report);
    if (report.counts[VERDICT_IDENTICAL] + report.counts[VERDICT_REMOVED] < report.changes.count)
        launch_finder_problems(arena, finders[1], &report.report.problems);
    Status status = deliver(settings, sides, &report);
    diff_free(diff);
    launch_finder_free(finders[0]);
    launch_finder_free(finders[1]);
    return status;
}

static Status run(const Settings *settings)
{
    Error error;
    Sides sides = {0};
    InputPair pair;
    if (!check_operands(settings, &error) || !sides_choose(settings, &sides, &error) ||
        !open_pair(settings->arena, &sides, &pair, &error))
        return output_error(revision_label(settings->arena, &sides.revision, error.message));
    Status status = compare(settings, &sides, &pair);
    pair_close(&pair);
    return status;
}

const Subcommand diff_command = {
    .name = "diff",
    .operands = "BEFORE AFTER",
    .question = "What did my edit do to the machine code? Is comparing the times fair?",
    .description = "Pairs the kernels of two builds and says how each changed, and when the compiler deleted work that "
                   "you did not edit. It takes the same files as `cuwhy check`, or --git REV and one file or folder.",
    .groups = GROUP_DIFF | GROUP_LAUNCH | GROUP_MODEL | GROUP_INPUT | GROUP_REPORT | GROUP_GENERAL,
    .run = run,
};
