// For edit_cases.py: prints each edit that is proposed for a cubin's kernels, sweeps too, as a line of JSON.
//
//     edit_probe CUBIN SOURCE LAUNCH... [-- NVCC_FLAG...]
//
// A LAUNCH is one word, such as "scale grid=40,2 block=256 shared=1024 2=10000": a glob for the kernels, and then what
// differs from 4096 blocks of 256 threads. A number before the `=` stands for that argument, from 0.
#include <jansson.h>
#include <stdio.h>

#include "binary/names.h"
#include "edits/propose.h"
#include "input/input.h"
#include "rules/diagnose.h"
#include "tree/tree.h"

enum { ARGUMENT_BYTES = 32768 };

static Arena arena;

static void read_numbers(const char *words, const char *key, uint32_t *numbers)
{
    char *at = strstr(words, key);
    for (at = at ? at + strlen(key) - 1 : NULL; at && (*at == '=' || *at == ','); numbers++)
        *numbers = (uint32_t)strtoul(at + 1, &at, 10);
}

static Launch read_launch(const char *words, const CubinFunction *kernel)
{
    Launch launch = {{256, 1, 1}, {4096, 1, 1}, .has_shared_bytes = true, .gpu = gpu_named("h200")};
    read_numbers(words, " block=", launch.block);
    read_numbers(words, " grid=", launch.grid);
    read_numbers(words, " shared=", &launch.shared_bytes);
    uint8_t *bytes = NEW_ARRAY(&arena, uint8_t, ARGUMENT_BYTES);
    bool *is_given = NEW_ARRAY(&arena, bool, ARGUMENT_BYTES);
    launch.arguments.data = bytes;
    launch.is_given = is_given;
    EACH (const Parameter, parameter, kernel->parameters) {
        const char *at = strstr(words, arena_format(&arena, " %td=", parameter - kernel->parameters.items));
        int64_t value = at ? strtoll(strchr(at, '=') + 1, NULL, 0) : 0;
        memcpy(bytes + parameter->offset, &value, MIN(parameter->size, sizeof value));
        memset(is_given + parameter->offset, at != NULL, parameter->size);
        launch.arguments.size = parameter->offset + parameter->size;
    }
    return launch;
}

static json_t *edit_as_json(const char *kernel, const Edit *edit)
{
    json_t *splices = json_array();
    EACH (const Splice, splice, edit->splices)
        json_array_append_new(splices,
                              json_pack("[siis]", splice->path, (int)splice->offset, (int)splice->size, splice->text));
    return json_pack("{ss ss ss ss ss? sb so ss? sb}", "kernel", kernel, "kind", edit->kind, "title", edit->title,
                     "grade", grade_name(edit->grade), "assumption", edit->assumption, "rounds", edit->changes_rounding,
                     "splices", splices, "rule", edit->launch, "lacks_host", edit->lacks_host);
}

static bool print_edits(const KernelEntry *entry, const char *words, const Tree *tree, Error *error)
{
    const Kernel *kernel = kernel_load(&arena, entry, error);
    if (!kernel)
        return false;
    Sources *sources = sources_new();
    Launch launch = read_launch(words, kernel->info);
    const Estimate *estimate = estimate_kernel(&arena, kernel, &launch);
    const Diagnosis *diagnosis = diagnose_estimate(&arena, &arena, estimate, sources);
    Facts facts = facts_gather(&arena, estimate, diagnosis);
    EditList edits = edits_propose(&arena, &facts, diagnosis, tree);
    EACH (const Edit, edit, edits) {
        json_t *line = edit_as_json(name_bare(&arena, diagnosis->name), edit);
        json_dumpf(line, stdout, 0);
        json_decref(line);
        putchar('\n');
    }
    sources_free(sources);
    return true;
}

int main(int count, char **arguments)
{
    Error error = {"usage: edit_probe CUBIN SOURCE LAUNCH... [-- NVCC_FLAG...]"};
    BuildOptions build = {.arch.sm = DEFAULT_SM};
    int end = 3;
    while (end < count && strcmp(arguments[end], "--") != 0)
        end++;
    for (int i = end + 1; i < count; i++)
        PUSH(&arena, build.flags, arguments[i]);
    const Tree *tree = count > 3 ? tree_parse(&arena, arguments[2], &build, &error) : NULL;
    bool is_good = tree;
    for (int i = 3; is_good && i < end; i++) {
        const char *glob = arena_copy(&arena, arguments[i], strcspn(arguments[i], " "));
        InputOptions options = {.kernel_globs = {&glob, 1, 1}};
        Input *input = input_open((StringList){(const char **)arguments + 1, 1, 1}, &options, &error);
        is_good = input;
        for (uint32_t k = 0; is_good && k < input->kernels.count; k++)
            is_good = print_edits(&input->kernels.items[k], arguments[i], tree, &error);
        input_close(input);
    }
    if (!is_good)
        fprintf(stderr, "%s\n", error.message);
    arena_free(&arena);
    return !is_good;
}
