// cuwhy cost: what does this line really cost?
#include "commands/cost/cost.h"
#include "commands/output.h"
#include "commands/subject.h"

typedef struct CostCommand {
    const Settings *settings;
    CostRequest request;
    Subject subject;
    CostReport report;
} CostCommand;

static bool check_launch(const Settings *settings, Error *error)
{
    bool has_launch = settings->launch_file || settings->program.count;
    if (settings->other_launch_files.count)
        return fail(error, "cost times one launch; give --launch once");
    if (!has_launch && !settings->is_dry_run)
        return fail(error, "no launch to replay; end the command with -- PROGRAM, or give --launch FILE. --dry-run "
                           "needs neither, nor a GPU");
    if (settings->is_dry_run && settings->program.count)
        return fail(error, "--dry-run runs nothing; drop it, or -- PROGRAM");
    return true;
}

static Costing costing_for(const CostCommand *command, const Holder *holder)
{
    const Subject *subject = &command->subject;
    kernel_expect(holder->entry);
    return (Costing){.source = subject->path,
                     .options = &subject->options,
                     .entry = holder->entry,
                     .capture = command->settings->is_dry_run ? NULL : subject->capture,
                     .launch = subject->launch,
                     .spans = holder->spans,
                     .method = command->settings->method,
                     .progress = output_progress};
}

// Names the kernels that hold all the lines, so that no other is captured. A line without code costs no run either.
static bool aim_capture(CostCommand *command, StringList *globs, Error *error)
{
    Arena *arena = command->settings->arena;
    Settings idle = *command->settings;
    idle.program = (StringList){0};
    idle.has_index = false;
    idle.max_size = 0;
    HolderList holders = {0};
    if (!subject_open(&command->subject, &idle, command->request.source, error) ||
        !holders_find(arena, &command->request, command->subject.kernels, &holders, error))
        return false;
    *globs = (StringList){0};
    EACH (const Holder, holder, holders) {
        if (holder->is_only_near) {
            Costing trial = costing_for(command, holder);
            if (!costing_run(arena, &trial, error))
                return false;
        }
        if (holder->spans.count == command->request.spans.count)
            PUSH(arena, *globs, arena_string(arena, holder->entry->name));
    }
    subject_close(&command->subject);
    return globs->count || fail(error, "%s: no one kernel holds all these lines; run one command for each kernel",
                                command->request.source);
}

static bool open_subject(CostCommand *command, Error *error)
{
    Settings aimed = *command->settings;
    bool must_aim = aimed.program.count && !aimed.launch_file && command->request.spans.count;
    if (must_aim && !aim_capture(command, &aimed.input.kernel_globs, error))
        return false;
    return subject_open(&command->subject, &aimed, command->request.source, error);
}

static bool check_captured(const CostCommand *command, Error *error)
{
    const Subject *subject = &command->subject;
    if (!subject->capture)
        return true;
    Arena *arena = command->settings->arena;
    HolderList holders = {0};
    if (!holders_find(arena, &command->request, subject->input->kernels, &holders, error))
        return false;
    const KernelEntry *captured = subject->kernels.items;
    EACH (const Holder, holder, holders)
        if (holder->is_only_near ||
            (holder->entry->function == captured->function && holder->spans.count == command->request.spans.count))
            return true;
    const Holder *other = holders.items + (holders.items->entry->function == captured->function);
    return fail(error, "the launch is of %s, but %s lies in %s; capture that one with --kernel", captured->name,
                other->spans.count == 1 ? cost_span_name(arena, other->spans.items[0]) : "some of the code",
                other->entry->name);
}

static bool measure(CostCommand *command, Error *error)
{
    Arena *arena = command->settings->arena;
    HolderList holders = {0};
    if (!check_captured(command, error) ||
        !holders_find(arena, &command->request, command->subject.kernels, &holders, error))
        return false;
    EACH (const Holder, holder, holders)
        PUSH(arena, command->report.kernels, costing_for(command, holder));
    EACH (Costing, costing, command->report.kernels) {
        if (costing->capture && !costing->spans.count)
            costing->guide = subject_profile(&command->subject, arena, 10);
        if (costing_run(arena, costing, error))
            continue;
        if (costing->failed_to_replay)
            restart_once(command->settings);
        return false;
    }
    return true;
}

static Status deliver(CostCommand *command)
{
    const Settings *settings = command->settings;
    CostReport *report = &command->report;
    report->is_survey = !command->request.spans.count;
    report->remarks = command->subject.remarks;
    if (command->request.remark)
        PUSH(settings->arena, report->remarks, command->request.remark);
    report->sources = sources_new();
    StringList problems = subject_program_problems(settings, command->subject.program_status);
    Printer printer = output_printer(settings);
    if (settings->format == FORMAT_JSON)
        cost_write_json(&printer.text, report, problems);
    else
        output_render(&printer, settings, cost_describe(settings->arena, report), true);
    sources_free(report->sources);
    return output_problems(problems, output_write(settings, &printer.text));
}

static Status run(const Settings *settings)
{
    CostCommand command = {.settings = settings};
    Error error;
    bool is_done = check_launch(settings, &error) && request_read(settings, &command.request, &error) &&
                   open_subject(&command, &error) && measure(&command, &error);
    Status status = is_done ? deliver(&command) : output_error(error.message);
    subject_close(&command.subject);
    return status;
}

const Subcommand cost_command = {
    .name = "cost",
    .operands = "FILE[:LINE[-LINE]]... [SOURCE] [-- PROGRAM]",
    .question = "What does this line really cost?",
    .description =
        "Replays one launch of your program with each line taken out and the work that feeds it kept alive, and "
        "shows what commenting it out would have made you believe. With no line, it takes the kernel's costliest. "
        "If FILE is a header, SOURCE is the .cu file that includes it, which -p can find; SOURCE may also be PTX with "
        "line information.",
    .groups = GROUP_COST | GROUP_CAPTURE | GROUP_REPLAY | GROUP_TIMING | GROUP_LAUNCH | GROUP_INPUT |
              GROUP_TIMED_REPORT | GROUP_GENERAL,
    .run = run,
};
