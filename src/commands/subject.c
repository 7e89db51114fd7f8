#include "commands/subject.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/scratch.h"
#include "binary/names.h"
#include "commands/output.h"
#include "diff/diff.h"
#include "replay/fidelity.h"
#include "replay/fit.h"
#include "replay/program.h"
#include "replay/record.h"
#include "source/source.h"
#include "toolchain/local_gpu.h"

static StringList stable_names(Arena *arena, KernelEntryList kernels)
{
    StringList names = {0};
    Map seen = {.arena = arena};
    EACH (const KernelEntry, entry, kernels) {
        const char *name = name_stable(arena, entry->mangled_name);
        if (!entry->is_device_function && map_add(&seen, name, strlen(name)))
            PUSH(arena, names, name);
    }
    return names;
}

static bool is_same_kernel(Arena *arena, const Capture *left, const Capture *right)
{
    bool is_same = !strcmp(name_stable(arena, left->mangled_name), name_stable(arena, right->mangled_name)) &&
                   left->parameters.count == right->parameters.count && left->arguments.size == right->arguments.size;
    for (uint32_t i = 0; is_same && i < left->parameters.count; i++)
        is_same = left->parameters.items[i].size == right->parameters.items[i].size;
    return is_same;
}

static bool add_launch(Subject *subject, Arena *arena, const char *path, Error *error)
{
    const Capture *capture = capture_read(arena, path, error);
    if (!capture)
        return false;
    if (subject->capture && !is_same_kernel(arena, subject->capture, capture))
        return fail(error, "%s: it is a launch of another kernel than %s is; give --launch only for one kernel", path,
                    subject->capture_path);
    PUSH(arena, subject->launches, capture);
    PUSH(arena, subject->launch_paths, path);
    subject->capture = subject->launches.items[0];
    subject->capture_path = subject->launch_paths.items[0];
    return true;
}

bool subject_read(Subject *subject, const Settings *settings, Error *error)
{
    if (!settings->launch_file)
        return true;
    bool ok = add_launch(subject, settings->arena, settings->launch_file, error);
    EACH (const char *const, path, settings->other_launch_files)
        ok = ok && add_launch(subject, settings->arena, *path, error);
    return ok;
}

bool subject_record(Subject *subject, const Settings *settings, KernelEntryList kernels, bool keeps_others,
                    Error *error)
{
    Arena *arena = settings->arena;
    const char *folder = scratch_new(arena, error);
    if (!folder)
        return false;
    StringList globs = settings->input.kernel_globs;
    RecordRequest request = {.program = settings->program,
                             .globs = globs,
                             .stable_names = globs.count ? (StringList){0} : stable_names(arena, kernels),
                             .has_index = settings->has_index,
                             .index = settings->index,
                             .max_bytes = settings->max_size,
                             .path = path_join(arena, folder, "launch"),
                             .keeps_others = keeps_others};
    Recording recording = {0};
    if (!record_launch(arena, &request, &recording, error) || !add_launch(subject, arena, request.path, error))
        return false;
    subject->program_status = recording.status;
    subject->total = recording.total;
    for (uint32_t i = 0; i < MOST_OTHER_LAUNCHES; i++)
        if (!add_launch(subject, arena, request_other_path(arena, request.path, i), &(Error){0}))
            break;
    return true;
}

StringList subject_program_problems(const Settings *settings, int program_status)
{
    StringList problems = {0};
    if (program_status)
        PUSH(settings->arena, problems,
             arena_format(settings->arena, "%s ended with status %d, after the launch was captured",
                          settings->program.items[0], program_status));
    return problems;
}

static bool check_request(const Settings *settings, const char *path, Error *error)
{
    if (settings->launch_file && settings->program.count)
        return fail(error, "--launch takes the place of -- PROGRAM; give one of them");
    if (!settings->program.count && (settings->has_index || settings->max_size))
        return fail(error,
                    "--index and --max-size choose a launch of -- PROGRAM; end the command with it, or drop them");
    return output_spares(settings, path, "this input", error) && output_check(settings, error) &&
           (!settings->program.count || local_gpu_arch().sm || program_finds_gpu(error));
}

// Builds it, unless it is built already for an architecture that will do.
static bool build(Subject *subject, const Settings *settings, Error *error)
{
    const Capture *capture = subject->capture;
    Arch gpu = {.sm = (uint16_t)(capture ? capture->sm : 0)};
    subject->options = settings->input;
    if (capture && !subject->options.build.arch.sm && gpu.sm != local_gpu_arch().sm) {
        subject->options.build.arch = gpu;
        input_close(subject->input);
        subject->input = NULL;
    }
    if (!subject->input)
        subject->input = input_open((StringList){&subject->path, 1, 1}, &subject->options, error);
    if (!subject->input)
        return false;
    subject->options.build.arch = subject->input->kernels.items[0].cubin->arch;
    subject->options.kernel_globs = (StringList){0};
    return true;
}

static bool choose_captured_kernel(Subject *subject, Arena *arena, Error *error)
{
    const Capture *capture = subject->capture;
    const KernelEntry *entry = fit_namesake(arena, subject->input, capture->mangled_name);
    const char *name = name_demangle(arena, capture->mangled_name);
    if (!entry)
        return fail(error,
                    "%s: it has no kernel %s, which the launch is of; name the file that is compiled into that kernel, "
                    "with its -D options, or choose another launch with --kernel",
                    subject->path, name);
    const char *misfit = fit_parameters(arena, entry->function, capture);
    if (misfit)
        return fail(error, "%s: its %s is not the program's: %s; build the program from this source again",
                    subject->path, entry->bare_name, misfit);
    kernel_expect(entry);
    PUSH(arena, subject->kernels, *entry);
    return true;
}

static void compare_with_program(Subject *subject, Arena *arena)
{
    Error ignored;
    Input *own = input_open_cubin(subject->capture->cubin, "the program", &(InputOptions){0}, &ignored);
    const KernelEntry *entry = own ? fit_namesake(arena, own, subject->capture->mangled_name) : NULL;
    if (entry && !diff_is_identical(entry, subject->kernels.items))
        PUSH(arena, subject->remarks,
             arena_format(arena,
                          "The program's own build of %s has other machine code than %s gives here, so its times may "
                          "differ. If it is built with other flags, give them with --nvcc-flags or -p.",
                          entry->bare_name, subject->path));
    input_close(own);
}

// The source is built first, since it names the kernel, and so that a typing error costs no run of the program.
static bool open_subject(Subject *subject, const Settings *settings, const char *path, bool keeps_others, Error *error)
{
    Arena *arena = settings->arena;
    *subject = (Subject){.path = path, .launch = settings->launch};
    if (!check_request(settings, path, error) || !subject_read(subject, settings, error) ||
        !build(subject, settings, error))
        return false;
    if (settings->program.count && !(subject_record(subject, settings, subject->input->kernels, keeps_others, error) &&
                                     build(subject, settings, error)))
        return false;
    if (!subject->capture) {
        subject->kernels = subject->input->kernels;
        return true;
    }
    if (!choose_captured_kernel(subject, arena, error))
        return false;
    fit_launch(arena, &subject->launch, subject->capture);
    compare_with_program(subject, arena);
    if (subject->capture->is_from_graph)
        PUSH(arena, subject->remarks, UNVERIFIED_GRAPH);
    return true;
}

bool subject_open(Subject *subject, const Settings *settings, const char *path, Error *error)
{
    return open_subject(subject, settings, path, false, error);
}

bool subject_open_all(Subject *subject, const Settings *settings, const char *path, Error *error)
{
    return open_subject(subject, settings, path, true, error);
}

void subject_close(Subject *subject)
{
    input_close(subject->input);
    subject->input = NULL;
}

// The program's time is left out of the launch: it is that of another build.
const Profile *subject_profile(const Subject *subject, Arena *arena, double seconds)
{
    output_progress("profiling the launch");
    Rig *rig = rig_start(false);
    Error ignored;
    Arena scratch = {0};
    ProfileRequest request = {.capture = subject->capture,
                              .path = subject->capture_path,
                              .kernel = kernel_load(&scratch, subject->kernels.items, &ignored),
                              .launch = subject->launch,
                              .sources = sources_new(),
                              .deadline = clock_now() + seconds};
    request.launch.gpu = gpu_named(subject->capture->device_name);
    const Profile *profile = request.kernel ? profile_take(arena, rig, &request) : NULL;
    rig_stop(rig);
    sources_free(request.sources);
    arena_free(&scratch);
    return profile && profile->used_ptx ? profile : NULL;
}

#define MARK "CUWHY_RESTARTED"

const char *restart_note(void)
{
    return getenv(MARK);
}

void restart_once(const Settings *settings)
{
    restart_with_note(settings, "1");
}

void restart_with_note(const Settings *settings, const char *note)
{
    const char *own = path_real(settings->arena, "/proc/self/exe");
    if (!own || restart_note() || setenv(MARK, note, 1))
        return;
    output_progress("the launch could not be replayed in this process, so starting again in a new one");
    Error ignored;
    const char *folder = scratch_new(settings->arena, &ignored);
    if (folder)
        scratch_remove(path_folder(settings->arena, folder)); // the root of them all, since exec runs no exit handler
    execv(own, settings->argv);
}
