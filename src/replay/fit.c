#include "replay/fit.h"

#include "base/reader.h"
#include "base/text.h"
#include "binary/names.h"
#include "input/entries.h"

typedef enum Closeness { ANY_KERNEL, MATCHES_GLOB, SAME_BARE_NAME, SAME_NAME } Closeness;

static Closeness closeness_of(Arena *arena, const KernelEntry *entry, const char *wanted, StringList globs)
{
    if (!strcmp(name_stable(arena, entry->mangled_name), name_stable(arena, wanted)))
        return SAME_NAME;
    if (!strcmp(entry->bare_name, name_bare(arena, name_demangle(arena, wanted))))
        return SAME_BARE_NAME;
    return globs.count && entry_matches(entry, globs) ? MATCHES_GLOB : ANY_KERNEL;
}

const KernelEntry *fit_kernel(Arena *arena, const Input *input, const Capture *capture, StringList globs, Error *error)
{
    const KernelEntry *best = NULL;
    unsigned best_rank = 0, rivals = 0;
    EACH (const KernelEntry, entry, input->kernels) {
        if (entry->is_device_function)
            continue;
        unsigned rank = 2 * closeness_of(arena, entry, capture->mangled_name, globs) + entry_matches(entry, globs);
        rivals = !best || rank > best_rank ? 1 : rivals + (rank == best_rank);
        if (!best || rank > best_rank) {
            best = entry;
            best_rank = rank;
        }
    }
    if (rivals == 1)
        return best;
    const char *wanted = name_demangle(arena, capture->mangled_name);
    if (best_rank / 2 == SAME_NAME)
        fail(error, "it holds %u builds of %s; name the file with the one to time", rivals, wanted);
    else if (best)
        fail(error, "it has no kernel %s, and %u that could stand for it; choose one with --kernel", wanted, rivals);
    else
        fail(error, "it holds no kernel");
    return NULL;
}

const KernelEntry *fit_namesake(Arena *arena, const Input *input, const char *mangled_name)
{
    const char *wanted = name_stable(arena, mangled_name);
    EACH (const KernelEntry, entry, input->kernels)
        if (!strcmp(name_stable(arena, entry->mangled_name), wanted))
            return entry;
    return NULL;
}

bool fit_is_extended(Arena *arena, const char *mangled_name, const char *original)
{
    const char *old = name_stable(arena, original);
    return ends_with(old, ")") && !strcmp(name_stable(arena, mangled_name),
                                          arena_format(arena, "%.*s, unsigned int)", (int)strlen(old) - 1, old));
}

const KernelEntry *fit_edited(Arena *arena, const Input *input, const char *original)
{
    const KernelEntry *found = fit_namesake(arena, input, original);
    EACH (const KernelEntry, entry, input->kernels)
        if (!found && fit_is_extended(arena, entry->mangled_name, original))
            found = entry;
    return found;
}

void fit_launch(Arena *arena, Launch *launch, const Capture *capture)
{
    if (!launch->grid[0])
        memcpy(launch->grid, capture->grid, sizeof launch->grid);
    if (!launch->block[0])
        memcpy(launch->block, capture->block, sizeof launch->block);
    if (!launch->has_shared_bytes)
        launch->shared_bytes = capture->shared_bytes;
    launch->has_shared_bytes = true;
    launch->carveout = capture->carveout;
    launch->arguments = capture->arguments;
    size_t words = capture->arguments.size / sizeof(uint64_t);
    uint8_t *kinds = NEW_ARRAY(arena, uint8_t, words + 1);
    Reader reader = reader_at(capture->arguments, 0);
    uint64_t *extents = NEW_ARRAY(arena, uint64_t, words + 1);
    for (size_t i = 0; i < words; i++) {
        uint64_t address = read_u64(&reader);
        const CapturedRange *range = capture_range_at(capture, address);
        kinds[i] = (uint8_t)(range ? range->kind : MEMORY_NONE);
        extents[i] = range ? range->address + range->before.size - address : 0;
    }
    launch->extents = extents;
    launch->memory_kinds = kinds;
}

ReplayBuild fit_build(Bytes cubin, const char *mangled_name, const Launch *launch)
{
    ReplayBuild build = {.cubin = cubin, .mangled_name = mangled_name, .shared_bytes = launch->shared_bytes};
    build.appended = launch->appended;
    memcpy(build.grid, launch->grid, sizeof build.grid);
    memcpy(build.block, launch->block, sizeof build.block);
    return build;
}

StringList fit_parameter_types(Arena *arena, const char *mangled_name)
{
    const char *name = name_demangle(arena, mangled_name);
    StringList reversed = {0}, types = {0};
    size_t end = strlen(name), depth = 0;
    for (size_t at = ends_with(name, ")") ? end-- : 0; at--;) {
        depth += strchr(")>]", name[at]) != NULL;
        depth -= strchr("(<[", name[at]) != NULL;
        if (!depth || (depth == 1 && name[at] == ',')) {
            PUSH(arena, reversed, arena_copy(arena, name + at + 1, end - at - 1));
            end = at;
        }
        if (!depth)
            break;
    }
    for (uint32_t i = reversed.count; i--;)
        PUSH(arena, types, reversed.items[i] + strspn(reversed.items[i], " "));
    return types;
}

// Types of one size and one sort, such as int and unsigned, or float* and float4*, can take the same bytes.
static const char *sort_of(const char *type)
{
    if (ends_with(type, "*") || ends_with(type, "&") || strstr(type, "(*)"))
        return "a pointer";
    return !strcmp(type, "float") || !strcmp(type, "double") ? "a floating-point number" : "an integer or a struct";
}

static const char *compare_types(Arena *arena, const char *own_name, const char *captured_name)
{
    StringList own = fit_parameter_types(arena, own_name);
    StringList captured = fit_parameter_types(arena, captured_name);
    for (uint32_t i = 0; own.count == captured.count && i < own.count; i++)
        if (strcmp(sort_of(own.items[i]), sort_of(captured.items[i])) != 0)
            return arena_format(arena, "parameter %u is %s here, and %s in the capture", i + 1, sort_of(own.items[i]),
                                sort_of(captured.items[i]));
    return NULL;
}

const char *fit_parameters(Arena *arena, const CubinFunction *kernel, const Capture *capture)
{
    if (kernel->parameters.count != capture->parameters.count)
        return arena_format(arena, "it takes %u parameter%s, and the capture has %u", kernel->parameters.count,
                            plural(kernel->parameters.count), capture->parameters.count);
    const char *misfit = compare_types(arena, kernel->symbol->name, capture->mangled_name);
    for (uint32_t i = 0; !misfit && i < kernel->parameters.count; i++) {
        Parameter own = kernel->parameters.items[i];
        Parameter captured = capture->parameters.items[i];
        if (own.size != captured.size || own.offset != captured.offset)
            misfit = arena_format(arena, "parameter %u has %u bytes at offset %u here, and %u at %u in the capture",
                                  i + 1, own.size, own.offset, captured.size, captured.offset);
    }
    return misfit;
}
