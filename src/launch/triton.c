// Triton's cache keeps NAME.json beside NAME.cubin and NAME.ptx, with the launch that they were compiled for, and
// NAME.ttir, with the parameters that are left after specialisation.
#include <jansson.h>

#include "base/file.h"
#include "base/text.h"
#include "launch/written.h"

enum { MOST_WARPS = 32, WARP_THREADS = 32, MOST_SHARED_BYTES = 1 << 20, MOST_METADATA_BYTES = 1 << 20 };
enum { LONGEST_SIGNATURE = 1 << 16, SCRATCH_PARAMETERS = 2 };

// Empty if there is none.
static Bytes map_beside(Arena *arena, const char *origin, const char *extension)
{
    Bytes text;
    Error ignored;
    const char *path = arena_format(arena, "%.*s%s", (int)(strrchr(origin, '.') - origin), origin, extension);
    return file_map(path, &text, &ignored) ? text : (Bytes){0};
}

// Such as `%x: !tt.ptr<f16> {tt.divisibility = 16 : i32} loc(...), %n: i32 loc(...)) attributes ...`.
static char *read_signature(Arena *arena, const KernelEntry *entry)
{
    Bytes text = map_beside(arena, entry->origin, ".ttir");
    const char *head = arena_format(arena, "tt.func public @%s(", entry->mangled_name);
    const uint8_t *start = text.size ? memmem(text.data, text.size, head, strlen(head)) : NULL;
    size_t room = start ? MIN((size_t)(text.data + text.size - start), LONGEST_SIGNATURE) : 0;
    const uint8_t *end = start ? memchr(start, '\n', room) : NULL;
    char *signature = end ? arena_copy(arena, start, (size_t)(end - start)) : NULL;
    file_unmap(text);
    return signature;
}

static void read_parameters(Arena *arena, TritonBuild *build, const KernelEntry *entry)
{
    char *rest = read_signature(arena, entry);
    strsep(&rest, "%");
    for (char *type; (type = strsep(&rest, "%"));) {
        const char *name = strsep(&type, ":");
        bool is_numbered = starts_with(name, "arg") && isdigit((unsigned char)name[strlen("arg")]); // by older releases
        name = is_numbered ? arena_format(arena, "argument %u", build->parameters.count + 1) : name;
        PUSH(arena, build->parameters, name);
        bool may_align =
            type && (starts_with(type, " !tt.ptr") || starts_with(type, " i32") || starts_with(type, " i64"));
        if (may_align && !strstr(type, "tt.divisibility"))
            PUSH(arena, build->unaligned, name);
    }
    // The last ones are Triton's own. A descriptor may have become several.
    if (entry->function->parameters.count - build->parameters.count > SCRATCH_PARAMETERS)
        build->parameters = build->unaligned = (StringList){0};
}

// So that --arg can name them.
static void name_arguments(Arena *arena, WrittenLaunch *written, const TritonBuild *build, const KernelEntry *entry)
{
    written->arguments.count = 0;
    for (uint32_t i = 0; i < entry->function->parameters.count; i++)
        PUSH(arena, written->arguments,
             (LaunchArgument){i < build->parameters.count ? build->parameters.items[i] : NULL, .is_untyped = true});
}

void launch_read_triton(Arena *arena, WrittenLaunch *written, const KernelEntry *entry)
{
    if (entry->is_device_function || !path_has_extension(entry->origin, ".cubin .ptx"))
        return;
    Bytes text = map_beside(arena, entry->origin, ".json");
    json_t *root =
        text.size && text.size <= MOST_METADATA_BYTES ? json_loadb((const char *)text.data, text.size, 0, NULL) : NULL;
    file_unmap(text);
    const char *name;
    json_int_t warps, stages, shared;
    if (root &&
        !json_unpack(root, "{ss sI sI sI}", "name", &name, "num_warps", &warps, "num_stages", &stages, "shared",
                     &shared) &&
        !strcmp(name, entry->mangled_name) && warps > 0 && warps <= MOST_WARPS && shared >= 0 &&
        shared <= MOST_SHARED_BYTES) {
        // With specialised warps, the block may have more than num_warps.
        uint32_t threads = entry->function->required_block[0];
        Launch launch = {.block = {threads ? threads : (uint32_t)warps * WARP_THREADS, 1, 1},
                         .shared_bytes = (uint32_t)shared,
                         .has_shared_bytes = true};
        launch_take(written, &launch, LAUNCH_IN_METADATA);
        TritonBuild *build = NEW(arena, TritonBuild);
        build->stages = (uint32_t)MAX(1, MIN(stages, UINT16_MAX));
        read_parameters(arena, build, entry);
        name_arguments(arena, written, build, entry);
        written->launch.triton = build;
        written->is_own = true;
        const char *file = path_base(entry->origin);
        written->metadata = arena_format(arena, "%.*s.json (num_warps=%lld, num_stages=%lld)",
                                         (int)(strrchr(file, '.') - file), file, (long long)warps, (long long)stages);
    }
    json_decref(root);
}
