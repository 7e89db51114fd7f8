#include "toolchain/tools.h"

#include "base/file.h"
#include "base/places.h"
#include "base/scratch.h"
#include "base/text.h"

enum { LONGEST_COMPLAINT = 3000 };

static const struct {
    const char *name, *variable, *package, *option;
} TOOLS[] = {
    [TOOL_NVCC] = {"nvcc", "CUWHY_NVCC", "cuda-toolkit[nvcc,cccl,cudart]", "--nvcc or "},
    [TOOL_PTXAS] = {"ptxas", "CUWHY_PTXAS", "nvidia-cuda-nvcc", ""},
    [TOOL_NVDISASM] = {"nvdisasm", "CUWHY_NVDISASM", "nvidia-cuda-nvdisasm", ""},
};

static const char *setting(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value ? value : NULL;
}

static const char *program_beside(Arena *arena, const char *other, const char *name)
{
    const char *real = other ? path_real(arena, other) : NULL;
    return real ? program_in(arena, path_folder(arena, real), name) : NULL;
}

static const char *program_installed(Arena *arena, const char *name)
{
    const char *found = program_on_path(arena, name);
    StringList toolkits = places_of_toolkits(arena);
    for (uint32_t i = 0; i < toolkits.count && !found; i++)
        found = program_in(arena, path_join(arena, toolkits.items[i], "bin"), name);
    return found;
}

static const char *program_named(Arena *arena, Tool tool, const char *name, const char *named_by, Error *error)
{
    const char *found = strchr(name, '/') ? program_in(arena, NULL, name) : program_on_path(arena, name);
    if (!found)
        fail(error, "%s names %s, which is not a program; point it at %s, from the CUDA toolkit or `pip install '%s'`",
             named_by, name, TOOLS[tool].name, TOOLS[tool].package);
    return found;
}

static const char *find(Arena *arena, Tool tool, const char *nvcc, Error *error)
{
    const char *name = TOOLS[tool].name, *variable = TOOLS[tool].variable, *found = NULL;
    if (tool == TOOL_NVCC && nvcc)
        return program_named(arena, tool, nvcc, "--nvcc", error);
    if (setting(variable))
        return program_named(arena, tool, setting(variable), variable, error);
    if (tool != TOOL_NVCC)
        found = program_beside(arena, find(arena, TOOL_NVCC, nvcc, error), name);
    if (!found)
        found = program_installed(arena, name);
    if (!found)
        fail(error,
             "%s was not found; install the CUDA toolkit or run `pip install '%s'`, then put it on PATH or name it "
             "with %s%s; `cuwhy doctor` lists all that is missing",
             name, TOOLS[tool].package, TOOLS[tool].option, variable);
    return found;
}

const char *tool_find(Arena *arena, Tool tool, const char *nvcc, Error *error)
{
    // nvcc looks for its parts beside the path that it was called by. A link to a wrapper such as ccache must stay.
    const char *found = find(arena, tool, nvcc, error), *real = found ? path_real(arena, found) : NULL;
    return real && !strcmp(path_base(real), TOOLS[tool].name) ? real : found;
}

bool tool_is_chosen(const char *nvcc)
{
    return nvcc || setting(TOOLS[TOOL_NVCC].variable);
}

static const char *complaint(Arena *arena, const Command *command, const Outcome *outcome)
{
    Text text = {.arena = arena};
    const char *at = *outcome->errors ? outcome->errors : (const char *)outcome->output.data;
    const char *scratch = arena_format(arena, "%s/", command->tmpdir);
    while (*at && text.size < LONGEST_COMPLAINT) {
        if (starts_with(at, scratch))
            at += strlen(scratch);
        else
            text_add_bytes(&text, at++, 1);
    }
    while (text.size && text.data[text.size - 1] == '\n')
        text.data[--text.size] = '\0';
    if (*at)
        text_add(&text, "\n[more was left out]");
    return text_string(&text);
}

bool tool_run_for_outcome(Arena *arena, Tool tool, const Command *command, Outcome *outcome, Error *error)
{
    if (!process_run(arena, command, outcome, error))
        return false;
    if (!outcome->status)
        return true;
    static const char *const advice[] = {
        [TOOL_NVCC] = ("fix what it reports, or pass what it needs with -I, -D, --nvcc-flags or -p BUILD_DIR, the "
                       "folder of your build's compile_commands.json"),
        [TOOL_PTXAS] = "fix what it reports, or name a newer ptxas with CUWHY_PTXAS",
        [TOOL_NVDISASM] = "build the file again, or name a newer nvdisasm with CUWHY_NVDISASM",
    };
    const char *said = complaint(arena, command, outcome);
    return fail(error, "%s failed with status %d; %s%s%s", TOOLS[tool].name, outcome->status, advice[tool],
                *said ? ":\n" : "", said);
}

bool tool_run(Arena *arena, Tool tool, const Command *command, Bytes *output, Error *error)
{
    Outcome outcome = {0};
    bool ok = tool_run_for_outcome(arena, tool, command, &outcome, error);
    if (output)
        *output = outcome.output;
    return ok;
}

static const char *comma_separated(Arena *arena, IndexList symbols)
{
    Text text = {.arena = arena};
    EACH (uint32_t, symbol, symbols)
        text_format(&text, "%s%u", text.size ? "," : "", *symbol);
    return text_string(&text);
}

bool nvdisasm_list(Arena *arena, const char *nvcc, Bytes cubin, IndexList symbols, Bytes *listing, Error *error)
{
    const char *program = tool_find(arena, TOOL_NVDISASM, nvcc, error);
    Command command = {.tmpdir = program ? scratch_new(arena, error) : NULL};
    if (!command.tmpdir)
        return false;
    const char *path = path_join(arena, command.tmpdir, "code.cubin");
    PUSH(arena, command.words, program);
    PUSH(arena, command.words, "--print-code"); // not --no-dataflow, though faster: that pass makes the labels
    if (symbols.count) {
        PUSH(arena, command.words, "--cuda-function-index");
        PUSH(arena, command.words, comma_separated(arena, symbols));
    }
    PUSH(arena, command.words, path);
    bool ok = file_write(path, cubin, error) && tool_run(arena, TOOL_NVDISASM, &command, listing, error);
    scratch_remove(command.tmpdir);
    return ok;
}

const char *injected_library_find(Arena *arena, Error *error)
{
    const char *prefix = place_of_prefix(arena);
    const char *folders[] = {place_of_self(arena), path_join(arena, prefix, "lib/cuwhy"),
                             path_join(arena, prefix, "libexec/cuwhy")};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const char *found = path_real(arena, path_join(arena, folders[i], INJECTED_LIBRARY));
        if (found)
            return found;
    }
    fail(error,
         INJECTED_LIBRARY " is not in %s, %s or %s; install cuwhy again, and link to it instead of copying it alone",
         folders[0], folders[1], folders[2]);
    return NULL;
}
