// The key holds what is known beforehand: the command, the tools and their environment. The entry lists the files that
// the compiler then read, with a digest that must still be true of them.
#include "toolchain/cache_build.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/reader.h"
#include "base/text.h"
#include "base/user_files.h"

#define FORMAT "cuwhy " CUWHY_VERSION ", cache 3"

enum { PART_FILES, PART_DIGEST, PART_IS_UNLINKED, PART_CUBIN, PART_NOTICES, PART_PTX, PARTS };

struct CachedBuild {
    Arena *arena;
    Recipe recipe;
    Cache cache;
    Digest key;
    Inputs inputs;
    struct timespec start;
    bool has_unseen_inputs;
};

static const char *scratch_path(const CachedBuild *build, const char *name)
{
    return path_join(build->arena, build->recipe.command.tmpdir, name);
}

// Without the names that differ from run to run: the overlay tree's is taken out, and other temporary ones give NULL.
static const char *lasting(const CachedBuild *build, const char *word)
{
    const char *root = build->recipe.overlay_root, *at = root ? strstr(word, root) : NULL;
    if (at)
        return lasting(build, arena_format(build->arena, "%.*s%s", (int)(at - word), word, at + strlen(root)));
    return strstr(word, build->recipe.command.tmpdir) || starts_with(word, "tmpxft_") ? NULL : word;
}

// Some options name a file of more options, or keep headers off the list of dependencies.
static bool hides_inputs(const char *word)
{
    static const char *const signs[] = {"=@", ",@", " @", "options-file", "-optf", "-specs", "-MM"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(word, signs[i]))
            return true;
    return word[0] == '@';
}

static void add_word(CachedBuild *build, const char *word)
{
    word = lasting(build, word);
    digest_add_string(&build->key, word ? word : "");
    build->has_unseen_inputs |= word && hides_inputs(word);
}

static void add_tools(CachedBuild *build)
{
    static const char *const parts[] = {"ptxas", "cudafe++", "nvcc.profile", "../nvvm/bin/cicc",
                                        "../nvvm/libdevice/libdevice.10.bc"};
    const char *program = build->recipe.command.words.items[0], *folder = path_folder(build->arena, program);
    for (size_t i = 0; i <= COUNT_OF(parts); i++) {
        struct stat status = {0};
        stat(i ? path_join(build->arena, folder, parts[i - 1]) : program, &status);
        const int64_t facts[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
        digest_add(&build->key, facts, sizeof facts);
    }
}

// nvcc reads NVCC_APPEND_FLAGS, PTXAS_FLAGS and their like. Other variables show in what it says of itself.
static void add_environment(CachedBuild *build)
{
    static const char *const prefixes[] = {"NVCC_", "NVVM", "CICC_", "CUDAFE_", "PTXAS_", "OCG_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        for (char **setting = environ; *setting; setting++)
            if (starts_with(*setting, prefixes[i]))
                add_word(build, *setting);
}

// With -v, nvcc gives its settings, and the host's compiler its version and where it looks for headers. A header that
// cannot exist then stops both before any work.
static const char *ask_compiler(CachedBuild *build)
{
    Command command = build->recipe.command;
    command.words = (StringList){0};
    PUSH(build->arena, command.words, build->recipe.command.words.items[0]);
    PUSH(build->arena, command.words, build->recipe.ptx.size ? "--version" : "-v");
    if (!build->recipe.ptx.size) {
        PUSH(build->arena, command.words, "-Xcompiler=-v,-include,/dev/null/stop");
        for (uint32_t i = 1; i < build->recipe.command.words.count; i++)
            PUSH(build->arena, command.words, build->recipe.command.words.items[i]);
    }
    Outcome outcome;
    Error ignored;
    if (!process_run(build->arena, &command, &outcome, &ignored))
        return "";
    return build->recipe.ptx.size ? (const char *)outcome.output.data : outcome.errors;
}

static void add_path(CachedBuild *build, StringList *paths, const char *path)
{
    path = lasting(build, path);
    if (path)
        PUSH(build->arena, *paths, path_join(build->arena, build->inputs.here, path));
}

// The folders are the indented lines under `#include <...> search starts here:`, in any language.
static bool add_answer(CachedBuild *build, char *answer)
{
    bool is_in_list = false, has_words = *answer;
    for (char *line; (line = strsep(&answer, "\n"));) {
        is_in_list = starts_with(line, "#include ") || (is_in_list && line[0] == ' ');
        if (is_in_list && line[0] == ' ')
            add_path(build, &build->inputs.folders, line + 1);
        if (starts_with(line, "#$ PATH=") || starts_with(line, "Configured with"))
            continue;
        for (char *word; (word = strsep(&line, " "));)
            add_word(build, word);
    }
    return build->recipe.ptx.size ? has_words : build->inputs.folders.count > 0;
}

static void add_text(CachedBuild *build, const char *path, Bytes text)
{
    digest_add_string(&build->key, path ? path : "");
    digest_add(&build->key, text.data, text.size);
    PUSH(build->arena, build->inputs.texts, (Overlay){path, text});
}

// A macro on the command line may name a header or the time of day, as one in a file may.
static void add_preprocessor_flag(CachedBuild *build, const char *flag)
{
    flag = lasting(build, flag);
    const char *line = arena_format(build->arena, "#define %s", flag ? flag : "");
    add_text(build, NULL, string_bytes(line));
}

static void add_recipe(CachedBuild *build)
{
    const Recipe *recipe = &build->recipe;
    digest_add_string(&build->key, FORMAT);
    digest_add_string(&build->key, build->inputs.here);
    digest_add(&build->key, &recipe->keeps_ptx, sizeof recipe->keeps_ptx);
    EACH (const char *const, word, recipe->command.words)
        add_word(build, *word);
    EACH (const char *const, flag, recipe->preprocessor)
        add_preprocessor_flag(build, *flag);
    EACH (const Overlay, overlay, recipe->overlays)
        add_text(build, path_absolute(build->arena, overlay->path), overlay->text);
    add_text(build, NULL, recipe->ptx);
}

CachedBuild *cached_build_open(Arena *arena, CacheOptions options, const Recipe *recipe)
{
    CachedBuild *build = NEW(arena, CachedBuild);
    *build = (CachedBuild){arena, *recipe, .key = {0}};
    build->inputs.here = path_real(arena, recipe->command.folder ? recipe->command.folder : ".");
    if (!build->inputs.here || !cache_open(arena, options, &build->cache))
        return NULL;
    add_recipe(build);
    add_tools(build);
    add_environment(build);
    bool is_known = add_answer(build, arena_string(arena, ask_compiler(build)));
    clock_gettime(CLOCK_REALTIME_COARSE, &build->start); // the clock that stamps files
    return is_known && !build->has_unseen_inputs ? build : NULL;
}

// Its lines that name files are left out, as some of those are temporary. The files are in the digest already.
static bool add_preprocessed(const CachedBuild *build, bool is_unlinked, Digest *digest)
{
    Command command = build->recipe.command;
    command.words = (StringList){0};
    for (uint32_t i = 0; i + 2 < build->recipe.command.words.count; i++) { // without "-o FILE"
        const char *word = build->recipe.command.words.items[i];
        PUSH(build->arena, command.words, strcmp(word, "-cubin") ? word : "-E");
    }
    if (is_unlinked)
        PUSH(build->arena, command.words, "-rdc=true");
    Arena scratch = {0};
    Outcome outcome;
    Error ignored;
    bool ok = process_run(&scratch, &command, &outcome, &ignored) && !outcome.status && outcome.output.size;
    for (char *rest = ok ? (char *)outcome.output.data : NULL, *line; (line = strsep(&rest, "\n"));)
        if (!starts_with(line, "# "))
            digest_add_string(digest, line);
    arena_free(&scratch);
    return ok;
}

// Only the preprocessor knows what a macro makes __has_include look for.
static bool take_digest(const CachedBuild *build, const Inputs *inputs, bool is_unlinked, Digest *digest)
{
    bool asks_by_macro;
    return inputs_digest(inputs, build->start, digest, &asks_by_macro) &&
           (!asks_by_macro || build->recipe.ptx.size || add_preprocessed(build, is_unlinked, digest));
}

bool cached_build_restore(CachedBuild *build, bool *is_unlinked, StringList *files_read)
{
    Bytes parts[PARTS];
    if (!build || !cache_get(&build->cache, build->key, parts, PARTS))
        return false;
    Inputs inputs = build->inputs;
    for (Reader files = {.bytes = parts[PART_FILES]}; reader_left(&files);)
        PUSH(build->arena, inputs.files, read_string(&files));
    Digest digest;
    Error ignored;
    if (!take_digest(build, &inputs, parts[PART_IS_UNLINKED].size, &digest) ||
        !bytes_start_with(parts[PART_DIGEST], &digest, sizeof digest) ||
        !file_write(scratch_path(build, "out.cubin"), parts[PART_CUBIN], &ignored) ||
        !file_write(scratch_path(build, "notices"), parts[PART_NOTICES], &ignored) ||
        (build->recipe.keeps_ptx && !file_write(scratch_path(build, "input.ptx"), parts[PART_PTX], &ignored)))
        return false;
    *is_unlinked = parts[PART_IS_UNLINKED].size;
    *files_read = inputs.files;
    EACH (const char *, file, inputs.files)
        user_files_add(*file);
    return true;
}

static bool read_output(const CachedBuild *build, const char *name, Bytes *bytes)
{
    Error ignored;
    return file_read(build->arena, scratch_path(build, name), bytes, &ignored);
}

// The list opens with make's target, which ends in a colon.
static bool read_dependencies(CachedBuild *build, Bytes *part)
{
    Bytes list;
    const char *colon = read_output(build, "dependencies", &list) ? strstr((const char *)list.data, ": ") : NULL;
    StringList paths = dependencies_split(build->arena, colon ? colon + 1 : "");
    EACH (const char *, path, paths)
        add_path(build, &build->inputs.files, *path);
    Text text = {.arena = build->arena};
    EACH (const char *, path, build->inputs.files)
        text_add_bytes(&text, *path, strlen(*path) + 1);
    *part = text_bytes(&text);
    return text.size;
}

void cached_build_save(CachedBuild *build, bool is_unlinked)
{
    Digest digest;
    Bytes parts[PARTS] = {[PART_DIGEST] = {(const uint8_t *)&digest, sizeof digest},
                          [PART_IS_UNLINKED] = {(const uint8_t *)"y", is_unlinked}};
    if (build && (build->recipe.ptx.size || read_dependencies(build, &parts[PART_FILES])) &&
        take_digest(build, &build->inputs, is_unlinked, &digest) &&
        read_output(build, "out.cubin", &parts[PART_CUBIN]) && read_output(build, "notices", &parts[PART_NOTICES]) &&
        (!build->recipe.keeps_ptx || read_output(build, "input.ptx", &parts[PART_PTX])))
        cache_put(&build->cache, build->key, parts, PARTS);
}
