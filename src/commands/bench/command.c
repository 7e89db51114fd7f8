// cuwhy bench: is it really faster, and is the result the same?
#include "base/file.h"
#include "base/parallel.h"
#include "commands/bench/bench.h"
#include "commands/output.h"
#include "commands/sides.h"
#include "commands/subject.h"
#include "diff/diff.h"
#include "input/project.h"
#include "replay/fit.h"
#include "replay/program.h"
#include "report/comparison.h"
#include "toolchain/local_gpu.h"

typedef struct BenchInput {
    const char *path;
    const InputOptions *options;
    const Settings *settings;
    const Capture *capture; // NULL until the program has run, without --launch
    CaptureList launches;   // that, and others of its kernel
    Input *input;
    Error error;
} BenchInput;

typedef struct BenchCommand {
    const Settings *settings;
    Sides sides;
    LIST(BenchInput) inputs;
    int program_status;
} BenchCommand;

static bool is_same_file(Arena *arena, const char *left, const char *right)
{
    const char *a = left ? path_real(arena, left) : NULL, *b = right ? path_real(arena, right) : NULL;
    return a && b && !strcmp(a, b);
}

static bool check_operands(const Settings *settings, Error *error)
{
    if (settings->git_revision && settings->operands.count != 1)
        return fail(error, "--git times one file against its own past: cuwhy bench --git REV FILE -- ./app");
    if (settings_input_count(settings) < 2)
        return fail(error, "bench takes two inputs or more: cuwhy bench OLD NEW -- ./app, or --git REV and one");
    bool needs_program = false;
    for (uint32_t i = 0; i < settings_input_count(settings); i++) {
        const char *path = settings->operands.items[settings->git_revision ? 0 : i];
        const char *launch = settings_for_input(settings, i)->launch_file;
        if (!launch && !settings->program.count)
            return fail(error, "%s: no launch to replay; end the command with -- PROGRAM, or give --launch FILE%s",
                        path, settings->only ? " before any --only" : "");
        needs_program |= !launch;
    }
    if (!needs_program && settings->program.count)
        return fail(error, "--launch takes the place of -- PROGRAM; give one of them");
    if (!needs_program && (settings->has_index || settings->max_size))
        return fail(error, "--index and --max-size choose a launch of -- PROGRAM, and --launch has one already");
    return output_check(settings, error);
}

static void remark_on_header(Arena *arena, const SideInput *input, StringList *remarks)
{
    if (!project_is_header(input->path) || checkout_is_revision(input->options.build.checkout))
        return;
    const char *remark = project_remark(arena, input->path, project_sources(arena, input->path, &input->options.build));
    if (remark)
        PUSH(arena, *remarks, remark);
}

static bool list_inputs(BenchCommand *command, Error *error)
{
    const Settings *settings = command->settings;
    if (!sides_choose(settings, &command->sides, error))
        return false;
    for (uint32_t i = 0; i < command->sides.inputs.count; i++) {
        const SideInput *input = &command->sides.inputs.items[i];
        remark_on_header(settings->arena, input, &command->sides.remarks);
        PUSH(settings->arena, command->inputs,
             (BenchInput){input->path, &input->options, .settings = settings_for_input(settings, i)});
    }
    return true;
}

static bool read_captures(BenchCommand *command, Error *error)
{
    Arena *arena = command->settings->arena;
    EACH (BenchInput, side, command->inputs) {
        const char *path = side->settings->launch_file;
        for (const BenchInput *earlier = command->inputs.items; earlier < side; earlier++)
            if (is_same_file(arena, path, earlier->settings->launch_file))
                side->capture = earlier->capture;
        Subject saved = {0};
        if (side->capture)
            continue;
        if (!subject_read(&saved, side->settings, error))
            return false;
        side->capture = saved.capture;
        side->launches = saved.launches;
    }
    return true;
}

// With no architecture named, inputs are built for the first GPU, and binaries give the code that it would run.
static bool needs_other_arch(const BenchInput *side)
{
    return side->capture && !side->settings->input.build.arch.sm && side->capture->sm != local_gpu_arch().sm;
}

static void open_input(void *context, uint32_t index, unsigned worker)
{
    (void)worker;
    BenchInput *side = &((BenchCommand *)context)->inputs.items[index];
    InputOptions options = *side->options;
    options.kernel_globs = (StringList){0}; // they name the program's kernel, which a variant may have renamed
    if (needs_other_arch(side))
        options.build.arch = (Arch){.sm = (uint16_t)side->capture->sm};
    if (!side->input)
        side->input = input_open_side((StringList){&side->path, 1, 1}, &options, &side->error);
}

static bool open_inputs(BenchCommand *command, Error *error)
{
    parallel_for(command->inputs.count, command->settings->input.jobs, open_input, command);
    EACH (const BenchInput, side, command->inputs)
        if (!side->input)
            return fail(error, "%s", side->error.message);
    return true;
}

// Of the last input, those whose code is not the first's. Built files are passed over, as they may hold thousands.
static KernelEntryList edited_kernels(const BenchCommand *command)
{
    Arena *arena = command->settings->arena;
    const Input *first = command->inputs.items[0].input, *last = LAST(command->inputs).input;
    KernelEntryList edited = {0};
    EACH (const KernelEntry, entry, last->kernels) {
        const KernelEntry *old = input_is_source(last) ? fit_namesake(arena, first, entry->mangled_name) : NULL;
        if (old && !entry->is_device_function && !diff_is_identical(old, entry))
            PUSH(arena, edited, *entry);
    }
    return edited;
}

static bool capture_program(const BenchCommand *command, Subject *saved, Error *error)
{
    KernelEntryList kernels = command->settings->git_revision ? edited_kernels(command) : (KernelEntryList){0};
    if (kernels.count)
        return subject_record(saved, command->settings, kernels, true, error);
    EACH (const BenchInput, side, command->inputs)
        EACH (const KernelEntry, entry, side->input->kernels)
            if (!side->capture)
                PUSH(command->settings->arena, kernels, *entry);
    return subject_record(saved, command->settings, kernels, true, error);
}

// The inputs are built first, since they name the kernel, and so that a typing error costs no run of the program.
static bool capture_for_rest(BenchCommand *command, Error *error)
{
    if (!command->settings->program.count)
        return true;
    Subject saved = {0};
    if (!capture_program(command, &saved, error))
        return false;
    command->program_status = saved.program_status;
    EACH (BenchInput, side, command->inputs) {
        if (side->capture)
            continue;
        side->capture = saved.capture;
        side->launches = saved.launches;
        if (needs_other_arch(side)) {
            input_close(side->input);
            side->input = NULL;
        }
    }
    return open_inputs(command, error);
}

static bool add_variant(const BenchCommand *command, const BenchInput *side, Bench *bench, Error *error)
{
    Arena *arena = command->settings->arena;
    const KernelEntry *entry =
        fit_kernel(arena, side->input, side->capture, command->settings->input.kernel_globs, error);
    if (!entry)
        return fail_in(error, side->path);
    const char *misfit = fit_parameters(arena, entry->function, side->capture);
    if (misfit)
        return fail(error,
                    "%s: %s cannot take the captured arguments: %s. Save a launch of a program that is built with it "
                    "(cuwhy capture -o FILE -- PROGRAM), and add --only %u --launch FILE",
                    side->path, entry->bare_name, misfit, bench->variants.count + 1);
    kernel_expect(entry);
    PUSH(arena, bench->variants, (Variant){side->path, entry, side->capture, .launch = side->settings->launch});
    return true;
}

static bool prepare(BenchCommand *command, Bench *bench, Error *error)
{
    if (!check_operands(command->settings, error) || !list_inputs(command, error) ||
        !(local_gpu_arch().sm || program_finds_gpu(error)) || !read_captures(command, error))
        return false;
    output_progress("building the inputs");
    if (!open_inputs(command, error) || !capture_for_rest(command, error))
        return false;
    EACH (const BenchInput, side, command->inputs)
        if (!add_variant(command, side, bench, error))
            return false;
    bench->launches = command->inputs.items[0].launches;
    return true;
}

static bool measure(const Settings *settings, Bench *bench, Error *error)
{
    if (bench_run(settings->arena, bench, error))
        return true;
    restart_once(settings);
    return false;
}

// Only the first input can be a revision, and every comparison is with it.
static void label_revision(Arena *arena, Bench *bench)
{
    Variant *first = bench->variants.items;
    first->path = revision_label(arena, &bench->revision, first->path);
    first->counters_failure = revision_label(arena, &bench->revision, first->counters_failure);
    EACH (CountedLine, line, first->lines)
        line->counters.place.file = revision_label(arena, &bench->revision, line->counters.place.file);
    KernelEntry *entry = arena_copy(arena, first->entry, sizeof *entry);
    entry->origin = revision_label(arena, &bench->revision, entry->origin);
    first->entry = entry;
    for (Variant *variant = first + 1; variant < first + bench->variants.count; variant++)
        comparison_label_revision(arena, &bench->revision, &variant->comparison);
}

static void point_to_edit(const BenchCommand *command, Bench *bench)
{
    Arena *arena = command->settings->arena;
    KernelEntryList edited = LAST(bench->variants).is_twin ? edited_kernels(command) : (KernelEntryList){0};
    if (edited.count)
        PUSH(arena, bench->remarks,
             arena_format(arena, "The edit changed other kernels than this one, such as %s; choose one with --kernel.",
                          edited.items[0].bare_name));
}

static Status deliver(const BenchCommand *command, Bench *bench)
{
    const Settings *settings = command->settings;
    bench->remarks = command->sides.remarks;
    point_to_edit(command, bench);
    bench->revision = command->sides.revision;
    if (settings->git_revision)
        label_revision(settings->arena, bench);
    StringList problems = subject_program_problems(settings, command->program_status);
    EACH (const Variant, variant, bench->variants)
        if (variant->measurement.failure)
            PUSH(settings->arena, problems,
                 arena_format(settings->arena, "%s: %s", variant->path, variant->measurement.failure));
    Printer printer = output_printer(settings);
    if (settings->format == FORMAT_JSON)
        bench_write_json(&printer.text, bench, problems);
    else
        output_render(&printer, settings, bench_describe(settings->arena, bench), true);
    return output_problems(problems, output_write(settings, &printer.text));
}

static Status run(const Settings *settings)
{
    BenchCommand command = {.settings = settings};
    Bench bench = {.method = settings->method,
                   .forces_timing = settings->forces_timing,
                   .wants_counters = settings->wants_counters,
                   .progress = output_progress};
    Error error;
    Status status = prepare(&command, &bench, &error) && measure(settings, &bench, &error)
                        ? deliver(&command, &bench)
                        : output_error(revision_label(settings->arena, &command.sides.revision, error.message));
    EACH (BenchInput, side, command.inputs)
        input_close(side->input);
    return status;
}

const Subcommand bench_command = {
    .name = "bench",
    .operands = "OLD NEW... [-- PROGRAM]",
    .question = "Is it really faster, and is the result the same?",
    .description =
        "Replays one launch of your program with each build of its kernel, on the same buffers, and compares "
        "their times, outputs and machine code with the first's. It takes the same files as `cuwhy check`, "
        "or --git REV and one file, and needs a GPU.",
    .groups = GROUP_CAPTURE | GROUP_REPLAY | GROUP_TIMING | GROUP_BENCH | GROUP_LAUNCH | GROUP_INPUT |
              GROUP_TIMED_REPORT | GROUP_GENERAL,
    .run = run,
};
