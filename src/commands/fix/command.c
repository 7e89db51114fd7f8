// cuwhy fix: find the edits that pay, prove them, and print the patch.

#include "base/clock.h"
#include "base/file.h"
#include "commands/fix/fix.h"
#include "commands/output.h"
#include "commands/subject.h"
#include "input/project.h"
#include "replay/program.h"
#include "replay/race.h"
#include "toolchain/local_gpu.h"

enum { DEFAULT_BUDGET = 300, MOST_PROFILE_SECONDS = 10 };
static const double PROFILE_PART = 0.15; // of the budget

// Without a GPU the edits are still worth having, so the program is dropped from the settings, with a remark.
static bool keeps_launch(Settings *settings, Fix *fix)
{
    Error why;
    bool has_one_launch = !settings->launch_file != !settings->program.count;
    if (!has_one_launch || local_gpu_arch().sm || program_finds_gpu(&why))
        return true;
    PUSH(settings->arena, fix->remarks,
         arena_format(settings->arena, "Nothing was timed%s: %s.",
                      settings->program.count ? ", and the program was not run" : "", why.message));
    settings->program = (StringList){0};
    settings->has_index = false;
    settings->max_size = 0;
    return false;
}

// Launch rules need the true number of SMs, whatever --gpu says.
static void take_capture(const Settings *settings, const Subject *subject, Fix *fix)
{
    const Capture *capture = subject->capture;
    Gpu gpu = gpu_of_device(fix->launch.gpu ? fix->launch.gpu->name : capture->device_name,
                            &(DeviceAttributes){capture->sm, .sms = race_count_sms(capture->sm)});
    fix->capture = capture;
    fix->launches = subject->launches;
    fix->launch.gpu = arena_copy(settings->arena, &gpu, sizeof gpu);
    double seconds = MIN(MOST_PROFILE_SECONDS, PROFILE_PART * fix->method.budget);
    const Profile *profile = seconds > 1 ? subject_profile(subject, settings->arena, seconds) : NULL;
    fix->observed = profile ? &profile->observed : NULL;
}

static bool prepare(Settings *settings, Subject *subject, Fix *fix, Error *error)
{
    Arena *arena = settings->arena;
    if (settings->operands.count != 1)
        return fail(error, "fix takes one source file: cuwhy fix kernel.cu -- ./app");
    if (settings->build_command && !settings->program.count)
        return fail(error, "--build rebuilds the program after --; end the command with -- PROGRAM, or drop it");
    const char *remark = NULL;
    if (!project_one_source(arena, settings->operands.items[0], &settings->input.build, &fix->source, &remark, error))
        return false;
    if (remark)
        PUSH(arena, fix->remarks, remark);
    bool wants_timing = settings->launch_file || settings->program.count;
    bool has_gpu = !wants_timing || keeps_launch(settings, fix);
    double start = clock_now();
    if (!file_read(arena, fix->source, &fix->text, error) || !subject_open_all(subject, settings, fix->source, error))
        return false;
    if (!input_is_source(subject->input))
        return fail(error, "%s: fix edits source, and this is built already; name the .cu file", fix->source);
    fix->options = &subject->options;
    fix->kernels = subject->kernels;
    fix->launch = subject->launch;
    fix->program = (UserProgram){settings->program,   settings->build_command, subject->program_status,
                                 clock_now() - start, settings->max_size,      subject->total};
    fix->deadline = clock_now() + fix->method.budget;
    if (has_gpu && subject->capture)
        take_capture(settings, subject, fix);
    EACH (const char *, own, subject->remarks)
        PUSH(arena, fix->remarks, *own);
    if (!wants_timing)
        PUSH(arena, fix->remarks,
             "Nothing was timed, and an edit that makes a finding go away need not pay. On a GPU, end the command with "
             "-- PROGRAM to time each, and to try more.");
    return true;
}

static bool search(const Settings *settings, Fix *fix, Error *error)
{
    if (fix_run(settings->arena, fix, error))
        return true;
    if (fix->failed_to_replay)
        restart_once(settings);
    return false;
}

static bool spares_edited_files(const Settings *settings, const Fix *fix, Error *error)
{
    EACH (const FileChange, change, fix->changes)
        if (!output_spares(settings, change->path, "this input", error))
            return false;
    return true;
}

static void write_patch(Printer *printer, const Settings *settings, const Fix *fix)
{
    const char *flags = fix_flag_words(settings->arena, fix);
    if (flags)
        output_error(arena_format(settings->arena, "the patch leaves out the flags: in your build, %s", flags));
    if (output_is_terminal(settings))
        print_patch(printer, fix->patch);
    else
        text_add_bytes(&printer->text, fix->patch.data, fix->patch.size);
}

// The report is written even if the patch cannot be applied.
static Status deliver(const Settings *settings, const Fix *fix, StringList problems)
{
    Error error;
    bool is_refused = settings->applies_patch && !patch_apply_to_files(fix->changes, &error);
    bool is_applied = settings->applies_patch && !is_refused && fix->changes.count;
    if (is_refused)
        PUSH(settings->arena, problems, error.message);
    Printer printer = output_printer(settings);
    switch (settings->format) {
    case FORMAT_JSON: fix_write_json(&printer.text, fix, is_applied, problems); break;
    case FORMAT_PATCH: write_patch(&printer, settings, fix); break;
    default: output_render(&printer, settings, fix_describe(settings->arena, fix, is_applied), true);
    }
    return output_problems(problems, output_write(settings, &printer.text));
}

static Status run(const Settings *given)
{
    Settings settings = *given;
    Subject subject = {0};
    Fix fix = {.method = settings.method,
               .is_safe_only = settings.is_safe_only,
               .wants_debug = settings.wants_debug,
               .progress = output_progress};
    fix.accepted = settings.applies_patch || settings.accepted_kinds.count ? &settings.accepted_kinds : NULL;
    fix.method.budget = settings.has_budget ? settings.method.budget : DEFAULT_BUDGET;
    Error error;
    bool ok = prepare(&settings, &subject, &fix, &error) && search(&settings, &fix, &error) &&
              spares_edited_files(&settings, &fix, &error);
    StringList problems = subject_program_problems(&settings, subject.program_status);
    Status status = ok ? deliver(&settings, &fix, problems) : output_problems(problems, output_error(error.message));
    subject_close(&subject);
    return status;
}

const Subcommand fix_command = {
    .name = "fix",
    .operands = "FILE.cu [-- PROGRAM]",
    .question = "Which edits pay, and what is the patch?",
    .description = "Turns the findings into edits, builds each, and times it on one launch of your program. It keeps "
                   "those that are faster and leave the output as it was, and prints them as a patch. To prove an edit "
                   "of a launch, it builds your program out of place and runs it again. With no program "
                   "or no GPU, it prints the edits that make their finding go away, not timed. Only --apply changes "
                   "your files, and it writes no assumption that --accept does not name.",
    .groups = GROUP_FIX | GROUP_CAPTURE | GROUP_REPLAY | GROUP_TIMING | GROUP_LAUNCH | GROUP_INPUT | GROUP_GENERAL,
    .run = run,
};
