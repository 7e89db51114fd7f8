// Proves edits of the host code end to end. The patched program is built out of place and run; it must make the launch
// that was timed, and that must leave what it left before. If it falls short, the unedited source is built and run the
// same way, to tell whether the patch is to blame.
#include <ftw.h>
#include <math.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/scratch.h"
#include "binary/names.h"
#include "commands/fix/search.h"
#include "replay/fidelity.h"
#include "replay/fit.h"
#include "replay/record.h"

enum { MOST_COPIED_GIB = 4, WORD = 8, TIMED_OUT = 124, FEWEST_LAUNCHES = 8 };
static const double NOISE = 1.05;

// How far a run got: the first of these that went wrong.
typedef enum RunStep { RUN_BUILD, RUN_STATUS, RUN_LAUNCH, RUN_RESULTS, RUN_CODE, RUN_TIME, RUN_PASSED } RunStep;

typedef struct RunOutcome {
    RunStep step;
    const char *problem; // a phrase that follows "the program"
} RunOutcome;

typedef struct Workshop {
    Search *search;
    Draft *draft;
    Arena *arena;
    const char *scratch;
    const char *folder; // where the program runs
    StringList words;
} Workshop;

#define SAY(...) arena_format(shop->arena, __VA_ARGS__)

static bool holds_kernel(Arena *arena, const char *path, const Capture *capture)
{
    Bytes bytes = {0};
    if (!strchr(path, '/') || path_is_folder(path) || access(path, X_OK) || !file_map(path, &bytes, &(Error){0}))
        return false;
    const char *name = name_bare(arena, name_demangle(arena, capture->mangled_name)), *scope = strrchr(name, ':');
    name = scope ? scope + 1 : name;
    bool holds = bytes.size > 4 && !memcmp(bytes.data, "\177ELF", 4) &&
                 memmem(bytes.data, bytes.size, name, strlen(name)) &&
                 memmem(bytes.data, bytes.size, ".nv_fatbin", strlen(".nv_fatbin"));
    file_unmap(bytes);
    return holds;
}

// The new executable takes the place of the word that names the old one, so that a launcher before it stays.
static const char *build_alone(Workshop *shop)
{
    const Fix *fix = shop->search->fix;
    const char **old = NULL;
    EACH (const char *, word, shop->words)
        old = !old && holds_kernel(shop->arena, *word, fix->capture) ? word : old;
    if (!old)
        return "is not named by its path after --, so it could not be replaced; give --build COMMAND";
    errands_run(shop->search, (DraftList){&shop->draft, 1, 1}, ERRAND_LINK);
    if (!shop->draft->program.data)
        return SAY("does not build from %s alone (%s); give --build COMMAND", path_base(fix->source),
                   shop->draft->link_failure ? shop->draft->link_failure : shop->draft->failure);
    Error error;
    *old = path_join(shop->arena, shop->scratch, path_base(*old));
    if (!file_write_private(*old, shop->draft->program, &error) || chmod(*old, S_IRWXU))
        return SAY("could not be written to %s", *old);
    return NULL;
}

static const char *run_tool(Workshop *shop, const char *folder, const char **words, uint32_t count)
{
    Outcome outcome;
    Error error;
    if (!process_run(shop->arena, &(Command){{words, count, count}, .folder = folder}, &outcome, &error))
        return SAY("%s", error.message);
    const char *said = strstr(outcome.errors, "error") ? strstr(outcome.errors, "error") : outcome.errors;
    return outcome.status ? SAY("status %d, %.*s", outcome.status, (int)MIN(strcspn(said, "\n"), 200), said) : NULL;
}

#define RUN_TOOL(folder, ...)                                                                                          \
    run_tool(shop, folder, (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

static uint64_t bytes_seen; // nftw passes no context

static int add_size(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)path, (void)place;
    bytes_seen += type == FTW_NS ? 0 : (uint64_t)status->st_size;
    return bytes_seen >> 30 >= MOST_COPIED_GIB;
}

// CMake's cache would lead a build back into the user's own folder.
static const char *copy_project(Workshop *shop, const char *here)
{
    bytes_seen = 0;
    if (nftw(here, add_size, 16, FTW_PHYS) > 0)
        return SAY("the working folder holds over %d GiB", MOST_COPIED_GIB);
    const char *why = RUN_TOOL(NULL, "cp", "-a", "--reflink=auto", "--", SAY("%s/.", here), shop->folder);
    why = why ? why : RUN_TOOL(shop->folder, "find", ".", "-name", "CMakeCache.txt", "-delete");
    EACH (const Overlay, overlay, shop->draft->build.overlays) {
        Error error;
        const char *rest = path_after(overlay->path, here), *copy = rest ? SAY("%s%s", shop->folder, rest) : NULL;
        if (!copy)
            return SAY("%s lies outside the working folder", overlay->path);
        if (!why && (unlink(copy) || !file_write(copy, overlay->text, &error)))
            why = SAY("cannot write %s", copy);
    }
    return why;
}

static const char *build_in_copy(Workshop *shop)
{
    const char *here = path_real(shop->arena, "."), *given = getenv("NVCC_APPEND_FLAGS");
    shop->folder = path_join(shop->arena, shop->scratch, "project");
    const char *why = here ? copy_project(shop, here) : "the working folder is gone";
    if (why)
        return SAY("could not be copied for --build: %s", why);
    Text flags = {.arena = shop->arena};
    text_format(&flags, "NVCC_APPEND_FLAGS=%s", given ? given : "");
    EACH (const char *, flag, shop->draft->build.flags_added)
        text_format(&flags, " %s", *flag);
    why = RUN_TOOL(shop->folder, "env", flags.data, "sh", "-c", shop->search->fix->program.build_command);
    EACH (const char *, word, shop->words) {
        const char *real = strchr(*word, '/') ? path_real(shop->arena, *word) : NULL;
        if (real && path_after(real, here))
            *word = SAY("%s%s", shop->folder, path_after(real, here));
        else if (real)
            *word = path_absolute(shop->arena, *word);
    }
    return why ? SAY("does not build with --build in a copy of the working folder: %s", why) : NULL;
}

// The report may be on stdout, and the program has printed its own already. A wrong launch may make it hang.
static const Capture *run_program(Workshop *shop, Recording *recording, Error *error)
{
    const Fix *fix = shop->search->fix;
    const char *launcher[] = {"sh", "-c", "cd \"$0\" && exec timeout --foreground -k 5 \"$@\" >/dev/null", shop->folder,
                              SAY("%.0f", ceil(30 + 3 * fix->program.seconds))};
    const char *name = name_stable(shop->arena, shop->draft->launch.appended ? shop->draft->entry->mangled_name
                                                                             : fix->capture->mangled_name);
    RecordRequest request = {.program = {launcher, COUNT_OF(launcher), 0},
                             .stable_names = {&name, 1, 1},
                             .has_index = true,
                             .index = fix->capture->launch_number - 1,
                             .max_bytes = fix->program.max_bytes,
                             .path = path_join(shop->arena, shop->scratch, "launch")};
    APPEND(shop->arena, request.program, shop->words);
    *recording = (Recording){0};
    bool ok = record_launch(shop->arena, &request, recording, error);
    if (recording->status == 128 + SIGINT &&
        recording->status != fix->program.status) // the user's, which went to the program
        raise(SIGINT);
    return ok ? capture_read(shop->arena, request.path, error) : NULL;
}

static const char *output_name(const Capture *capture, uint32_t output)
{
    uint32_t global = output - capture->ranges.count;
    return output < capture->ranges.count    ? capture->ranges.items[output].name
           : global < capture->globals.count ? capture->globals.items[global].name
                                             : "a CUDA array";
}

// Addresses differ from run to run, and so may the order of the ranges. Namesakes are paired in their order.
static int64_t counterpart(const Capture *before, uint32_t output, const Capture *after)
{
    uint32_t earlier = 0;
    for (uint32_t i = 0; i < output; i++)
        earlier += !strcmp(output_name(before, i), output_name(before, output));
    for (uint32_t i = 0; i < capture_output_count(after); i++)
        if (!strcmp(output_name(after, i), output_name(before, output)) && !earlier--)
            return i;
    return -1;
}

static uint8_t *contents_after(Arena *arena, const Capture *capture, uint32_t output, uint64_t start, uint64_t end)
{
    uint8_t *contents = arena_copy(arena, capture_output_before(capture, output).data + start, end - start);
    CapturedResult result = capture->results.items[output];
    if (result.after.size)
        memcpy(contents + result.offset - start, result.after.data, result.after.size);
    return contents;
}

// What neither launch changed may hold anything, since programs leave memory unset.
static void compare_output(const Capture *captures[2], const uint32_t outputs[2], Layout layout, double tolerance,
                           Difference *difference)
{
    uint64_t start = UINT64_MAX, end = 0;
    for (int i = 0; i < 2; i++) {
        CapturedResult result = captures[i]->results.items[outputs[i]];
        start = result.after.size ? MIN(start, result.offset / WORD * WORD) : start;
        end = result.after.size ? MAX(end, result.offset + result.after.size) : end;
    }
    if (start >= end)
        return;
    Arena scratch = {0};
    uint8_t *after[2];
    const uint8_t *before[2];
    for (int i = 0; i < 2; i++) {
        after[i] = contents_after(&scratch, captures[i], outputs[i], start, end);
        before[i] = capture_output_before(captures[i], outputs[i]).data + start;
    }
    size_t step = layout_type_at(layout, start) == ELEMENT_BYTES ? 1
                  : layout_type_at(layout, start) == ELEMENT_F64 ? WORD
                                                                 : 4;
    bool differs = memcmp(after[0], after[1], end - start) != 0;
    for (size_t at = 0; differs && at + step <= end - start; at += step)
        if (!memcmp(after[0] + at, before[0] + at, step) && !memcmp(after[1] + at, before[1] + at, step))
            memcpy(after[1] + at, after[0] + at, step);
    outputs_compare((Stretch){output_name(captures[0], outputs[0]), start, {after[0], end - start}}, after[1], layout,
                    tolerance, difference);
    arena_free(&scratch);
}

static const char *compare_results(const Workshop *shop, const Capture *after)
{
    const Fix *fix = shop->search->fix;
    const Capture *before = fix->capture;
    if (before->results.count != capture_output_count(before) || after->results.count != capture_output_count(after))
        return "gave a capture without results";
    const Layout *layouts = output_types_find(shop->arena, before, fix->method.type).layouts;
    const char *counter = draft_counter(shop->search, shop->draft);
    Difference difference = {0};
    for (uint32_t i = 0; i < capture_output_count(before); i++) {
        int64_t other = counterpart(before, i, after);
        if (counter && !strcmp(name_stable(shop->arena, output_name(before, i)), counter))
            continue;
        if (other >= 0 && capture_output_before(before, i).size == capture_output_before(after, (uint32_t)other).size)
            compare_output((const Capture *[]){before, after}, (uint32_t[]){i, (uint32_t)other}, layouts[i],
                           MAX(fix->method.tolerance, 0), &difference);
        else if (before->results.items[i].after.size)
            return SAY("gives %s another size", output_name(before, i));
    }
    if (difference.match < OUTPUTS_DIFFERENT || fidelity_is_within(&difference, &shop->search->repeat, false))
        return NULL;
    return SAY("leaves other results: in %s, %.6g became %.6g", difference.output, difference.expected,
               difference.actual);
}

static bool has_timed_code(const Workshop *shop, const Capture *capture)
{
    Input *own = input_open_cubin(capture->cubin, "the program", &(InputOptions){0}, &(Error){0});
    const KernelEntry *entry = own ? fit_namesake(shop->arena, own, capture->mangled_name) : NULL;
    bool is_same = entry && kernel_code_hash(entry) == kernel_code_hash(shop->draft->entry);
    input_close(own);
    return is_same;
}

// What suits the timed launch may not suit the rest. Among a few, the one that is saved would sway the sum.
static bool is_slower(const Fix *fix, KernelTotal now)
{
    KernelTotal before = fix->program.total;
    return before.launches >= FEWEST_LAUNCHES && now.launches == before.launches &&
           (double)now.ns > NOISE * (double)before.ns;
}

static RunOutcome judge_run(Workshop *shop)
{
    const Fix *fix = shop->search->fix;
    Recording recording;
    Error error;
    const Capture *capture = run_program(shop, &recording, &error);
    int status = recording.status;
    if (status != fix->program.status)
        return (RunOutcome){RUN_STATUS,
                            status == TIMED_OUT ? "did not end in time" : SAY("ends with status %d", status)};
    if (!capture)
        return (RunOutcome){RUN_LAUNCH, SAY("gave no capture of that launch (%s)", error.message)};
    Launch made = {0}, timed = {0};
    fit_launch(shop->arena, &made, capture);
    fit_launch(shop->arena, &timed, fix->capture);
    if (draft_configure(shop->search, shop->draft, &timed) || !launches_are_alike(&made, &timed))
        return (RunOutcome){RUN_LAUNCH, SAY("launches with %s, not %s", fix_launch_words(shop->arena, &made),
                                            fix_launch_words(shop->arena, &timed))};
    const char *problem = compare_results(shop, capture);
    if (problem)
        return (RunOutcome){RUN_RESULTS, problem};
    if (!has_timed_code(shop, capture) && !shop->draft->build.flags_removed.count)
        return (RunOutcome){RUN_CODE, "launches other machine code than was timed"};
    if (is_slower(fix, recording.total) && run_program(shop, &recording, &error) && is_slower(fix, recording.total))
        return (RunOutcome){RUN_TIME, SAY("spends %.2f times as long in the kernel's %llu launches together",
                                          (double)recording.total.ns / (double)fix->program.total.ns,
                                          (unsigned long long)recording.total.launches)};
    return (RunOutcome){RUN_PASSED, NULL};
}

static RunOutcome build_and_run(Search *search, Draft *draft)
{
    const Fix *fix = search->fix;
    Arena arena = {0};
    Error error;
    Workshop shop = {search, draft, &arena, scratch_new(&arena, &error), ".", {0}};
    APPEND(&arena, shop.words, fix->program.words);
    progress_tell(fix->progress, draft->edits.count
                                     ? "building your program with the patch, out of place, and running it again"
                                     : "doing the same without the patch, for comparison");
    RunOutcome report = {RUN_BUILD, !shop.scratch                ? error.message
                                    : fix->program.build_command ? build_in_copy(&shop)
                                                                 : build_alone(&shop)};
    report = report.problem ? report : judge_run(&shop);
    report.problem = report.problem ? arena_string(search->arena, report.problem) : NULL;
    draft_trace(search, draft, report.problem ? report.problem : "passes end to end");
    if (shop.scratch)
        scratch_remove(shop.scratch);
    arena_free(&arena);
    return report;
}

Rerun draft_rerun(Search *search, Draft *draft)
{
    if (!search->fix->capture->launch_number)
        return (Rerun){.doubt = "the launch is in a CUDA graph, where its results cannot be captured"};
    RunOutcome patched = build_and_run(search, draft);
    if (patched.step == RUN_PASSED)
        return (Rerun){0};
    RunOutcome unedited = build_and_run(search, original_of(search));
    if (unedited.step > patched.step)
        return (Rerun){.flaw = patched.problem};
    if (patched.step >= RUN_CODE) // a remark tells of other code, and a time that does not repeat says nothing
        return (Rerun){0};
    if (unedited.step == RUN_RESULTS)
        return (Rerun){.doubt = "the patched program made that launch and ended well, but even unedited it does not "
                                "repeat its results"};
    return (Rerun){.doubt = arena_format(search->arena, "even unedited, the program %s", unedited.problem)};
}
