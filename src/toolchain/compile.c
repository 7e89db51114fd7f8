// Compiles CUDA source with nvcc.
//
// nvcc hands paths to a shell, so it sees only plain ones. Include paths and macros reach the host's preprocessor in
// a response file. So does a source with an unusual path, as a forced include of an empty one: messages and the line
// table then name the real file, and its own includes are found beside it. With overlays it reads a tree of links
// to the user's files, whose name is then taken out of the PTX.
#include "toolchain/compile.h"

#include <glob.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "base/user_files.h"
#include "toolchain/diagnostics.h"
#include "toolchain/entry_flags.h"
#include "toolchain/job.h"
#include "toolchain/overlay.h"
#include "toolchain/ptx_text.h"
#include "toolchain/torch.h"

#define OVERLAY_NAME "cuwhy-overlay"

enum { MOST_OVERLAY_TRIES = 4, MOST_REVISION_TRIES = 8 };

static void remove_each(char *text, const char *unwanted)
{
    size_t size = strlen(unwanted);
    for (char *at = text; (at = strstr(at, unwanted));)
        memmove(at, at + size, strlen(at + size) + 1);
}

// Where the compiler is to read an absolute path: in the checkout, and in the overlay tree.
static const char *place_of(Job *job, const char *path)
{
    path = checkout_path(&job->arena, job->options->checkout, path);
    return job->tree.root ? overlay_enter(&job->tree, path) : path;
}

// As in -DCONFIG="/src/config.h", for `#include CONFIG`.
static const char *place_in_macro(Job *job, const char *word)
{
    const char *value = strchr(word, '=');
    if (!job->tree.checkout.root || !value || (!starts_with(value, "=\"/") && !starts_with(value, "=</")))
        return word;
    const char *path = arena_copy(&job->arena, value + 2, strcspn(value + 2, "\">"));
    if (!path_has_extension(path, ".h .hh .hpp .hxx .cuh .cu .inl .inc"))
        return word;
    return arena_format(&job->arena, "%.*s%s%s", (int)(value + 2 - word), word, place_of(job, path),
                        value + 2 + strlen(path));
}

static void place_search_path(Job *job, const char *name)
{
    Arena *arena = &job->arena;
    const char *folders = getenv(name);
    if (!job->options->checkout.root || !folders || !*folders)
        return;
    Text setting = {.arena = arena};
    text_format(&setting, "%s=", name);
    for (char *rest = arena_string(arena, folders), *folder; (folder = strsep(&rest, ":"));) {
        const char *path = path_absolute(arena, path_join(arena, job->folder, *folder ? folder : "."));
        text_format(&setting, "%s%s", place_of(job, path), rest ? ":" : "");
    }
    if (!job->launcher.count)
        PUSH(arena, job->launcher, "env");
    PUSH(arena, job->launcher, setting.data);
}

static void add_prefix_map(Job *job, const char *overlay_root, const char *from, const char *to)
{
    PUSH(&job->arena, job->flags.preprocessor,
         arena_format(&job->arena, "-fmacro-prefix-map=%s%s=%s", overlay_root, from, to));
}

// __FILE__ reads as in the working copy, or every assert's text would differ between two checkouts.
static void place_paths(Job *job)
{
    Checkout checkout = job->options->checkout;
    StringList words = job->flags.preprocessor;
    job->flags.preprocessor = (StringList){0};
    EACH (const char *, word, words)
        PUSH(&job->arena, job->flags.preprocessor, **word == '/' ? place_of(job, *word) : place_in_macro(job, *word));
    place_search_path(job, "CPATH");
    place_search_path(job, "CPLUS_INCLUDE_PATH");
    if (job->tree.root)
        add_prefix_map(job, job->tree.root, "", "");
    if (checkout_is_revision(checkout))
        add_prefix_map(job, job->tree.root ? job->tree.root : "", checkout.folder, checkout.root);
}

static bool use_overlays(Job *job)
{
    if (job->options->overlays.count)
        job->tree = (OverlayTree){&job->arena, .root = job_path(job, OVERLAY_NAME)};
    EACH (const Overlay, overlay, job->options->overlays)
        if (!overlay_replace(&job->tree, overlay, job->error))
            return false;
    return true;
}

static bool write_response_file(Job *job)
{
    Text text = {.arena = &job->arena};
    text_format(&text, "-MD -MF%s\n", job_path(job, "dependencies"));
    EACH (const char *, word, job->flags.preprocessor) {
        text_add(&text, "\"");
        for (const char *at = *word; *at; at++)
            text_format(&text, strchr("\\\"", *at) ? "\\%c" : "%c", *at);
        text_add(&text, "\"\n");
    }
    const char *path = job_path(job, "preprocessor.rsp");
    PUSH(&job->arena, job->flags.nvcc, arena_format(&job->arena, "-Xcompiler=@%s", path));
    return file_write(path, text_bytes(&text), job->error);
}

// A header may be reached by a way that leaves the overlay tree, and then the compiler has read the user's own text.
static bool run_in_overlay(Job *job, const char *source, const char *output)
{
    for (int tries = 1;; tries++) {
        bool ok = job_run(job, TOOL_NVCC, job->flags.nvcc, source, output);
        Bytes list;
        Error ignored;
        if (!job->tree.root || !file_read(&job->arena, job_path(job, "dependencies"), &list, &ignored))
            return ok;
        StringList leaks = overlay_find_leaks(&job->tree, (const char *)list.data, job->folder);
        if (!leaks.count)
            return ok;
        if (tries == MOST_OVERLAY_TRIES || !starts_with(leaks.items[0], job->tree.root))
            return fail(job->error, "an edited copy cannot take the place of %s; include it through -I",
                        leaks.items[0]);
    }
}

// With a quote in a path, nvcc writes PTX that ptxas refuses, so we repair it on its way.
static bool run_nvcc(Job *job, const char *source)
{
    bool has_quote = false;
    EACH (const char *, word, job->flags.preprocessor)
        has_quote |= strchr(*word, '"') && (*word)[0] == '/';
    if (job->output || !(has_quote || job->needs_ptx || job->tree.root))
        return run_in_overlay(job, source, job->output ? job->output : "out.cubin");
    Bytes ptx;
    if (!run_in_overlay(job, source, "out.ptx") || !file_read(&job->arena, job_path(job, "out.ptx"), &ptx, job->error))
        return false;
    if (job->tree.checkout.root)
        ptx = string_bytes(strays_rename(&job->tree, job_dependencies(job), (const char *)ptx.data));
    if (job->tree.root)
        remove_each((char *)ptx.data, job->tree.root);
    return job_write_ptx(job, string_bytes((const char *)ptx.data)) &&
           job_run(job, TOOL_NVCC, job->flags.nvcc, job_path(job, "input.ptx"), "out.cubin");
}

// A revision's temporary folder is in its line table, so no later run could use that build.
static bool run_nvcc_cached(Job *job, const char *source)
{
    const BuildOptions *options = job->options;
    bool is_revision = checkout_is_revision(options->checkout);
    Recipe recipe = {job_command(job, TOOL_NVCC, job->flags.nvcc, source, "out.cubin"),
                     .preprocessor = job->flags.preprocessor, options->overlays, job->tree.root, job->needs_ptx};
    CachedBuild *cached = job->output || is_revision ? NULL : cached_build_open(&job->arena, options->cache, &recipe);
    return job_build(job, cached, run_nvcc, source);
}

static bool build_source(Job *job, const char *path)
{
    place_paths(job);
    const char *source = place_of(job, path_absolute(&job->arena, path));
    const char *real = path_real(&job->arena, checkout_path(&job->arena, job->options->checkout, path));
    if (strchr(source, '\n'))
        return fail(job->error, "no compiler takes a path with a line break in it; rename the file");
    if (!real || !path_is_plain(source) || !path_is_plain(real)) {
        flags_add_path(&job->arena, &job->flags, "-include", NULL, source);
        source = job_path(job, "source.cu");
        if (!file_write(source, (Bytes){0}, job->error))
            return false;
    }
    return write_response_file(job) && run_nvcc_cached(job, source);
}

static StringList files_of_failure(Job *job, const char *path)
{
    remove_each(job->error->message, OVERLAY_NAME);
    StringList files = diagnostics_files(&job->arena, job->error->message, job->folder);
    PUSH(&job->arena, files, checkout_path(&job->arena, job->options->checkout, path));
    EACH (const char *, file, files)
        *file = path_absolute(&job->arena, *file);
    return files;
}

static bool has_new_file(Map *seen, StringList files)
{
    bool has_new = false;
    EACH (const char *, file, files) {
        const char *inside = strstr(*file, OVERLAY_NAME), *plain = inside ? inside + strlen(OVERLAY_NAME) : *file;
        has_new |= map_add(seen, plain, strlen(plain));
    }
    return has_new;
}

static bool fail_for_stray(Job *job, const char *stray)
{
    const char *lack = checkout_lacks(job->options->checkout, stray);
    if (lack)
        return fail(job->error, "it reads %s, and %s", stray, lack);
    return fail(job->error,
                "the compiler reads the working copy's %s, which has changed, by a way that cuwhy cannot turn to the "
                "revision; reach it through -I",
                stray);
}

// A try that strays into the working copy, or fails and so may have, is repeated in a tree that leads it back.
static bool build_revision(Job *job, const char *path)
{
    Arena *arena = &job->arena;
    Checkout checkout = job->options->checkout;
    Flags flags = job->flags;
    StringList launcher = job->launcher;
    Map seen = {.arena = arena};
    for (int tries = 1;; tries++) {
        job->flags = flags;
        job->launcher = launcher;
        unlink(job_path(job, "dependencies"));
        bool ok = build_source(job, path);
        StringList files = job_dependencies(job), named = ok ? (StringList){0} : files_of_failure(job, path);
        if (ok && !files.count)
            return fail(job->error, "the compiler did not list the files that it read; take -MF out of its wrapper");
        const char *stray = strays_find(arena, checkout, files);
        if (ok && !stray)
            return true;
        APPEND(arena, files, named);
        if (tries == MOST_REVISION_TRIES || !has_new_file(&seen, files) || (stray && checkout_lacks(checkout, stray)))
            return stray && fail_for_stray(job, stray);
        job->tree = (OverlayTree){arena, job_path(job, OVERLAY_NAME), .checkout = checkout};
        if (!strays_divert(&job->tree, files, job->error))
            return false;
    }
}

static void add_user_files(Job *job)
{
    StringList files = job_dependencies(job);
    EACH (const char *, file, files) {
        const char *rest = job->tree.root ? path_after(*file, job->tree.root) : NULL, *plain = rest ? rest : *file;
        user_files_add(plain);
        if (checkout_is_revision(job->options->checkout)) {
            user_files_add(checkout_working_path(&job->arena, job->options->checkout, plain));
            user_files_add(*file);
        }
    }
}

static void explain_failure(Job *job, const char *path)
{
    Checkout checkout = job->options->checkout;
    StringList files = files_of_failure(job, path);
    const char *message = arena_string(&job->arena, job->error->message), *said = strstr(message, ":\n");
    if (job->other_compiler && starts_with(message, "nvcc failed"))
        fail(job->error,
             "compile_commands.json builds it with %s, and nvcc, which cuwhy needs for source, fails on it with those "
             "flags; give cuwhy what the build made of it, or configure a build with nvcc%s",
             job->other_compiler, said ? said : "");
    else if (strstr(message, "cuda_tile.h: No such file"))
        fail(job->error, "%s\nhint: this nvcc is too old for tile kernels; name a newer one with --nvcc", message);
    else if (checkout_is_revision(checkout) && checkout.missing.count && said)
        fail(job->error, "%s\nhint: %s", message, checkout.missing.items[0].problem);
    diagnostics_blame_encoding(files, job->error);
}

static bool build_either(Job *job, const char *path)
{
    return checkout_is_revision(job->options->checkout) ? build_revision(job, path) : build_source(job, path);
}

// Any header may include PyTorch's, so only the preprocessor can tell that they are needed.
static bool build_with_torch_if_missed(Job *job, const char *path)
{
    Flags flags = job->flags;
    StringList launcher = job->launcher;
    if (build_either(job, path))
        return true;
    if (torch_is_missed(job->error->message) && torch_add_flags(&job->arena, &flags)) {
        job->flags = flags;
        job->launcher = launcher;
        if (build_either(job, path))
            return true;
    }
    if (torch_is_missed(job->error->message))
        fail(job->error,
             "%s\nhint: that header is PyTorch's. Activate the environment whose torch has it, or give -I for each "
             "folder of torch.utils.cpp_extension.include_paths() and for that of Python.h",
             arena_string(&job->arena, job->error->message));
    return false;
}

static bool run_job(Job *job, const char *path)
{
    path = checkout_working_path(&job->arena, job->options->checkout, path); // as compile_commands.json knows it
    if (!job_gather_flags(job, path) || !job_start(job, TOOL_NVCC) || !use_overlays(job))
        return false;
    bool ok = build_with_torch_if_missed(job, path);
    add_user_files(job);
    if (!ok)
        explain_failure(job, path);
    return ok;
}

bool compile_source(Arena *arena, const char *path, const BuildOptions *options, Build *build, Error *error)
{
    Job job = {.options = options, .build = build, .error = error};
    return job_finish(&job, run_job(&job, path), arena);
}

static DatabaseEntryList builds_of(Arena *arena, const char *path, const BuildOptions *options)
{
    DatabaseEntryList builds;
    Error ignored;
    bool is_listed = options->build_dir && entry_flags_find_builds(arena, path, options, &builds, &ignored);
    return is_listed ? builds : (DatabaseEntryList){0};
}

uint32_t compile_count_builds(const char *path, const BuildOptions *options)
{
    Arena scratch = {0};
    uint32_t count = builds_of(&scratch, path, options).count;
    arena_free(&scratch);
    return MAX(count, 1);
}

const char *compile_describe_builds(Arena *arena, const char *path, const BuildOptions *options)
{
    DatabaseEntryList builds = builds_of(arena, path, options);
    Text text = {.arena = arena};
    text_add(&text, "build 1 is its first entry");
    for (uint32_t i = 1; i < builds.count; i++)
        text_format(&text, "; build %u is %s", i + 1,
                    entry_flags_contrast(arena, builds.items[0], builds.items[i], options));
    return text.data;
}

StringList compile_list_flags(Arena *arena, const char *path, const BuildOptions *options)
{
    Build build;
    Error ignored;
    Job job = {.options = options, .build = &build, .error = &ignored};
    StringList flags = {0};
    if (job_gather_flags(&job, path)) {
        EACH (const char *, flag, job.flags.preprocessor)
            PUSH(arena, flags, arena_string(arena, *flag));
        EACH (const char *, flag, job.flags.nvcc)
            PUSH(arena, flags, arena_string(arena, *flag));
    }
    arena_free(&job.arena);
    return flags;
}

bool compile_whole(const char *path, const BuildOptions *options, Error *error)
{
    Build build;
    Job job = {.options = options, .output = "out.ii", .build = &build, .error = error};
    return job_finish(&job, run_job(&job, path), NULL);
}

static bool is_for_linking(const char *flag)
{
    if (starts_with(flag, "-std="))
        return path_is_plain(flag + strlen("-std="));
    bool is_library = starts_with(flag, "-l") && !starts_with(flag, "-lineinfo") && !starts_with(flag, "-lto");
    return (is_library || starts_with(flag, "-L")) && flag[2] && path_is_plain(flag + 2);
}

// nvcc would hand the response file to the host compiler a second time, with its forced includes. So the front end's
// output is compiled apart. Without optimisation, the program could run far longer than the user's own build.
static bool link_program(Job *job)
{
    Arena *arena = &job->arena;
    glob_t found = {0};
    bool is_there = !glob(job_path(job, "*.cudafe1.cpp"), 0, NULL, &found);
    const char *host_code = is_there ? arena_string(arena, found.gl_pathv[0]) : NULL;
    globfree(&found);
    if (!host_code)
        return fail(job->error, "nvcc left no host code");
    Command command = {.folder = job->folder, .tmpdir = job->scratch, .deadline = job->options->deadline};
    const char *words[] = {job->program,
                           arena_format(arena, "-arch=%s", arch_name(arena, job->build->arch)),
                           "-O2",
                           "-w",
                           host_code,
                           "-o",
                           job_path(job, "program")};
    command.words = (StringList){words, COUNT_OF(words), 0};
    EACH (const char *const, flag, job->options->flags)
        if (is_for_linking(*flag))
            PUSH(arena, command.words, *flag);
    if (strings_have(job->flags.preprocessor, "-fopenmp"))
        PUSH(arena, command.words, "-Xcompiler=-fopenmp");
    return tool_run(arena, TOOL_NVCC, &command, NULL, job->error);
}

bool compile_program(Arena *arena, const char *path, const BuildOptions *options, Bytes *program, Error *error)
{
    Build build;
    Job job = {.options = options, .output = "out.ii", .keeps_files = true, .build = &build, .error = error};
    bool ok = run_job(&job, path) && link_program(&job) && file_read(arena, job_path(&job, "program"), program, error);
    return job_finish(&job, ok, NULL);
}

bool compile_partly(Arena *arena, const char *path, const BuildOptions *options, const char *output, Bytes *text,
                    Error *error)
{
    Build build;
    Job job = {.options = options, .output = output, .build = &build, .error = error};
    return job_finish(&job, run_job(&job, path) && file_read(arena, job_path(&job, output), text, error), NULL);
}

static BuildOptions options_for_ptx(Arena *arena, const Job *job)
{
    BuildOptions options = {.nvcc = job->nvcc ? arena_string(arena, job->nvcc) : job->options->nvcc,
                            .arch = job->build->arch,
                            .cache = job->options->cache,
                            .assembles_with_nvcc = true};
    EACH (const char *, flag, job->flags.nvcc)
        if (!strstr(*flag, job->scratch))
            PUSH(arena, options.flags, arena_string(arena, *flag));
    if (job->build->is_unlinked)
        PUSH(arena, options.flags, "-rdc=true");
    return options;
}

// The PTX is assembled too, since only that shows whether the code needs other files.
bool compile_to_ptx(Arena *arena, const char *path, const BuildOptions *options, Bytes *ptx, BuildOptions *for_ptx,
                    Error *error)
{
    PtxTarget target;
    *for_ptx = *options;
    if (file_read(arena, path, ptx, error) && ptx_read_target(*ptx, &target))
        return true;
    Build build;
    Job job = {.options = options, .needs_ptx = true, .build = &build, .error = error};
    bool ok = run_job(&job, path) && file_read(arena, job_path(&job, "input.ptx"), ptx, error);
    if (ok)
        *for_ptx = options_for_ptx(arena, &job);
    return job_finish(&job, ok, NULL);
}

// Assembles PTX into a cubin, with ptxas or nvcc.

static Tool assembler(const BuildOptions *options)
{
    return options->assembles_with_nvcc ? TOOL_NVCC : TOOL_PTXAS;
}

static StringList assembler_flags(const Job *job)
{
    return job->options->assembles_with_nvcc ? job->flags.nvcc : job->flags.ptxas;
}

static bool assemble(Job *job, const char *input)
{
    return job_run(job, assembler(job->options), assembler_flags(job), input, "out.cubin");
}

static bool build_ptx(Job *job, Bytes ptx)
{
    PtxTarget target;
    if (!ptx_read_target(ptx, &target))
        return fail(job->error, "it does not open with .version and .target, as PTX does; generate it again");
    if (!job_choose_ptx_arch(job, target.arch) ||
        !flags_add_from_user(&job->arena, &job->flags, job->options->flags, job->error) || !job_write_ptx(job, ptx))
        return false;
    if (target.is_debug && !job->flags.is_debug)
        PUSH(&job->arena, job->flags.ptxas, "-g");
    job->flags.is_debug |= target.is_debug;
    const char *input = job_path(job, "input.ptx");
    Recipe recipe = {job_command(job, assembler(job->options), assembler_flags(job), input, "out.cubin"), .ptx = ptx};
    return job_build(job, cached_build_open(&job->arena, job->options->cache, &recipe), assemble, input);
}

bool compile_ptx(Arena *arena, Bytes ptx, const BuildOptions *options, Build *build, Error *error)
{
    *build = (Build){0};
    Job job = {.options = options, .build = build, .error = error};
    return job_finish(&job, job_start(&job, assembler(options)) && build_ptx(&job, ptx), arena);
}
