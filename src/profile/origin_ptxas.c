// Assembles a kernel's PTX as its own build did.
#include "profile/origin.h"

#include <ctype.h>

#include "base/file.h"
#include "base/places.h"
#include "base/scratch.h"
#include "base/text.h"
#include "base/words.h"
#include "toolchain/ptx_text.h"
#include "toolchain/tools.h"

// Those that change the code, as a cubin records them. No other word of it reaches a command line.
static const struct {
    const char *option;
    bool has_value;
} OPTIONS[] = {
    {"-O", true},    {"-fmad", true},          {"-dlcm", true},         {"-dscm", true},         {"-flcm", true},
    {"-fscm", true}, {"-regUsageLevel", true}, {"-maxrregcount", true}, {"-no-bb-merge", false}, {"-ret-end", false},
};

static bool is_plain_value(const char *word)
{
    while (isalnum((unsigned char)*word))
        word++;
    return !*word;
}

// Since CUDA 13 a note has ptxas's options as its last string. A linked cubin has those of several runs.
static StringList recorded_words(Arena *arena, const Cubin *cubin)
{
    const CubinSection *note = cubin_section(cubin, ".note.nv.tkinfo");
    const char *all = note ? arena_copy(arena, note->bytes.data, note->bytes.size) : NULL, *line = "";
    uint32_t runs = 0;
    for (const char *at = all; at && at < all + note->bytes.size; at += strlen(at) + 1) {
        runs += strstr(at, "-arch ") != NULL;
        line = strstr(at, "-arch ") ? at : line;
    }
    StringList words = {0};
    Error ignored;
    return runs == 1 && words_split(arena, line, &words, &ignored) ? words : (StringList){0};
}

static StringList own_flags(Arena *arena, const Kernel *kernel)
{
    StringList words = recorded_words(arena, kernel->cubin), flags = {0};
    for (uint32_t i = 0; i < words.count; i++)
        for (size_t known = 0; known < COUNT_OF(OPTIONS); known++) {
            if (strcmp(words.items[i], OPTIONS[known].option) != 0)
                continue;
            if (!OPTIONS[known].has_value)
                PUSH(arena, flags, OPTIONS[known].option);
            else if (i + 1 < words.count && is_plain_value(words.items[i + 1]))
                PUSH(arena, flags, arena_format(arena, "%s=%s", OPTIONS[known].option, words.items[i + 1]));
        }
    if (!words.count && kernel->info->register_cap)
        PUSH(arena, flags, arena_format(arena, "-maxrregcount=%u", kernel->info->register_cap));
    if (kernel->cubin->is_debug)
        PUSH(arena, flags, "-g");
    return flags;
}

static const char *tritons_ptxas(Arena *arena, Arch arch)
{
    const char *named = getenv("TRITON_PTXAS_PATH"), *python = program_on_path(arena, "python3");
    if (named && program_in(arena, NULL, named))
        return program_in(arena, NULL, named);
    const char *prefixes[] = {python ? path_folder(arena, path_folder(arena, python)) : NULL, place_of_prefix(arena)};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        StringList found = places_under(arena, prefixes[i], "lib/python3*/*-packages/triton/backends/nvidia/bin");
        EACH (const char *, folder, found) {
            const char *newer = arch.sm >= 100 ? program_in(arena, *folder, "ptxas-blackwell") : NULL;
            return newer ? newer : program_in(arena, *folder, "ptxas");
        }
    }
    return NULL;
}

// Triton's kernels get its own ptxas first, which makes the same code again.
void kernel_ptx_choose_assembler(Arena *arena, KernelPtx *ptx)
{
    Error ignored;
    const Location *location = kernel_location(ptx->kernel);
    const char *usual = tool_find(arena, TOOL_PTXAS, NULL, &ignored), *named = getenv("CUWHY_PTXAS");
    const char *tritons = named && *named ? NULL : tritons_ptxas(arena, ptx->kernel->cubin->arch);
    bool is_python = location && path_has_extension(location->file->path, ".py");
    const char *order[] = {is_python ? tritons : usual, is_python ? usual : tritons};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        if (order[i])
            PUSH(arena, ptx->assemblers, order[i]);
    ptx->flags = own_flags(arena, ptx->kernel);
}

// An older ptxas takes most PTX, once that claims no newer version than the one that its complaint names.
static bool lower_version(Arena *arena, Bytes *text, const char *complaint)
{
    const char *opening = "current version is '", *current = strstr(complaint, opening);
    const char *whole = arena_copy(arena, text->data, text->size), *claim = strstr(whole, ".version ");
    if (!current || !claim)
        return false;
    current += strlen(opening);
    *text = string_bytes(arena_format(arena, "%.*s.version %.*s%s", (int)(claim - whole), whole,
                                      (int)strspn(current, "0123456789."), current, claim + strcspn(claim, "\n")));
    return true;
}

static StringList arguments_for(Arena *arena, const KernelPtx *ptx, const char *program, uint32_t registers)
{
    Arch arch = ptx->kernel->cubin->arch;
    PtxTarget target;
    if (ptx_read_target(string_bytes(ptx->program->text), &target) && target.arch.suffix && !arch.suffix)
        arch.suffix = target.arch.suffix; // a cubin does not show that it is for a family
    StringList words = {0};
    PUSH(arena, words, program);
    PUSH(arena, words, arena_format(arena, "-arch=%s", arch_name(arena, arch)));
    EACH (const char *, flag, ptx->flags)
        if (!registers || !starts_with(*flag, "-maxrregcount"))
            PUSH(arena, words, *flag);
    if (registers) {
        PUSH(arena, words, arena_format(arena, "-maxrregcount=%u", registers));
        PUSH(arena, words, "--override-directive-values");
    }
    PUSH(arena, words, "-o=out.cubin");
    PUSH(arena, words, "in.ptx");
    return words;
}

static bool assemble_in(Arena *arena, const Command *command, Bytes text, Bytes *cubin, Error *error)
{
    const char *input = path_join(arena, command->folder, "in.ptx");
    bool ok = file_write(input, text, error) && tool_run(arena, TOOL_PTXAS, command, NULL, error);
    if (!ok && lower_version(arena, &text, error->message))
        ok = file_write(input, text, error) && tool_run(arena, TOOL_PTXAS, command, NULL, error);
    return ok && file_read(arena, path_join(arena, command->folder, "out.cubin"), cubin, error);
}

bool kernel_ptx_assemble(Arena *arena, const KernelPtx *ptx, Bytes edited, uint32_t registers, Bytes *cubin,
                         Error *error)
{
    if (!ptx->assemblers.count && !tool_find(arena, TOOL_PTXAS, NULL, error))
        return false;
    const char *folder = scratch_new(arena, error);
    if (!folder)
        return false;
    bool ok = false;
    Error later;
    for (uint32_t i = 0; i < ptx->assemblers.count && !ok; i++) {
        Command command = {arguments_for(arena, ptx, ptx->assemblers.items[i], registers), folder, .tmpdir = folder};
        ok = assemble_in(arena, &command, edited, cubin, i ? &later : error);
    }
    scratch_remove(folder);
    if (!ok && strstr(error->message, "Unresolved extern"))
        fail(error, "its PTX needs code or variables of other files, as -rdc allows");
    return ok;
}
