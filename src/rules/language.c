#include "rules/language.h"

#include <stdlib.h>

#include "base/path.h"
#include "base/text.h"
#include "binary/names.h"

enum { MOST_AXES = 32, MOST_DECORATOR_LINES = 32 };

static bool mentions(const SourceFile *file, const char *word)
{
    Bytes text = file ? source_bytes(file) : (Bytes){0};
    return text.size && memmem(text.data, text.size, word, strlen(word));
}

// Numba gives each name two ABI tags: "v" with a number, and its encoded flags.
static bool is_numbas(const char *name)
{
    for (const char *at = name; starts_with(name, "_ZN") && (at = strchr(at, 'B')); at++) {
        const char *rest = at + 1 + strspn(at + 1, "0123456789");
        size_t digits = *rest == 'v' ? strspn(rest + 1, "0123456789") : 0;
        if (digits && rest > at + 1 && rest[1 + digits] == 'B')
            return true;
    }
    return false;
}

static bool is_inductors(const char *name)
{
    static const char *const kinds[] = {"triton_poi_", "triton_red_", "triton_per_", "triton_tem_", "triton_for_"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (starts_with(name, kinds[i]))
            return true;
    return false;
}

Language language_of(const Check *check)
{
    const Kernel *kernel = check->kernel;
    const Location *location = kernel_location(kernel);
    const char *path = location ? location->file->path : "";
    if (is_numbas(kernel->mangled_name))
        return LANGUAGE_NUMBA;
    if (is_inductors(kernel->mangled_name))
        return LANGUAGE_INDUCTOR;
    if (check->analysis->launch->triton)
        return LANGUAGE_TRITON;
    if (starts_with(kernel->mangled_name, "cupy_") || starts_with(kernel->mangled_name, "cupyx_"))
        return LANGUAGE_CUPY_ARRAY;
    if (check->analysis->launch->is_cupys || ends_with(path, ".cubin.cu"))
        return LANGUAGE_CUPY;
    // Triton and cuTile always fix the block's size. A file may hold kernels of several kinds.
    if (kernel->info->required_block[0] && cubin_section(kernel->cubin, ".nv.tileir.debug_line"))
        return LANGUAGE_TILE;
    if (!path_has_extension(path, ".py"))
        return LANGUAGE_CUDA;
    const SourceFile *file = source_of(check, location);
    bool has_bounds = kernel->info->required_block[0] || kernel->info->max_block[0];
    if (has_bounds && (file ? mentions(file, "triton") : !starts_with(kernel->mangled_name, "kernel_cutlass")))
        return LANGUAGE_TRITON;
    return mentions(file, "numba") ? LANGUAGE_NUMBA : LANGUAGE_PYTHON;
}

// What follows the parenthesis of the kernel's `def`, to the end of the file; or NULL.
static const char *text_of_parameters(const Check *check)
{
    const Location *location = kernel_location(check->kernel);
    const SourceFile *file = source_of(check, location);
    const char *head = arena_format(check->scratch, "def %s(", name_bare(check->scratch, check->kernel->name));
    Text text = {.arena = check->scratch};
    for (uint32_t i = 0; file && i < MOST_DECORATOR_LINES && source_line(file, location->line + i); i++) {
        const char *line = source_line(file, location->line + i);
        text_format(&text, "%.*s ", (int)strcspn(line, "#"), line);
    }
    const char *found = strstr(text_string(&text), head);
    return found ? found + strlen(head) : NULL;
}

static StringList declared_parameters(const Check *check)
{
    StringList names = {0};
    bool is_next = true;
    int depth = 0;
    for (const char *at = text_of_parameters(check); at && *at && depth >= 0; at++) {
        size_t size = 0;
        while (is_next && is_word_byte(at[size]))
            size++;
        if (size)
            PUSH(check->scratch, names, arena_copy(check->scratch, at, size));
        depth += !!strchr("([{", *at) - !!strchr(")]}", *at);
        is_next = (is_next && !size) || (!depth && *at == ',');
    }
    return names;
}

// Numba passes an array as its owners, its sizes and its pointer, and then its shape and its strides.
static StringList numba_parameters(const Check *check)
{
    static const char *const members[] = {".base", ".base", ".size", ".itemsize", ""};
    Arena *arena = check->scratch;
    StringList types = name_parameter_types(arena, check->kernel->name), declared = declared_parameters(check);
    StringList names = {0};
    for (uint32_t i = 0; i < types.count; i++) {
        const char *name =
            declared.count == types.count ? declared.items[i] : arena_format(arena, "argument %u", i + 1);
        StringList parts = name_template_arguments(arena, types.items[i]);
        long axes = starts_with(types.items[i], "Array<") && parts.count > 1 ? strtol(parts.items[1], NULL, 10) : -1;
        if (axes < 0 || axes > MOST_AXES) {
            PUSH(arena, names, name);
            continue;
        }
        for (size_t member = 0; member < COUNT_OF(members); member++)
            PUSH(arena, names, arena_format(arena, "%s%s", name, members[member]));
        for (long axis = 0; axis < 2 * axes; axis++)
            PUSH(arena, names, arena_format(arena, "%s.%s[%ld]", name, axis < axes ? "shape" : "strides", axis % axes));
    }
    return names.count == check->kernel->info->parameters.count ? names : (StringList){0};
}

const char *python_parameter_name(const Check *check, uint32_t position)
{
    const TritonBuild *triton = check->analysis->launch->triton;
    StringList names = triton                                   ? triton->parameters
                       : is_numbas(check->kernel->mangled_name) ? numba_parameters(check)
                                                                : (StringList){0};
    return position < names.count ? names.items[position] : NULL;
}
