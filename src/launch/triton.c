// Triton's cache keeps NAME.json beside NAME.cubin and NAME.ptx, with the launch that they were compiled for.
#include <jansson.h>

#include "base/file.h"
#include "launch/written.h"

enum { MOST_WARPS = 32, WARP_THREADS = 32, MOST_SHARED_BYTES = 1 << 20, MOST_METADATA_BYTES = 1 << 20 };

static json_t *read_metadata(const char *path)
{
    Bytes text;
    Error ignored;
    if (!file_map(path, &text, &ignored))
        return NULL;
    json_t *root = text.size <= MOST_METADATA_BYTES ? json_loadb((const char *)text.data, text.size, 0, NULL) : NULL;
    file_unmap(text);
    return root;
}

void launch_read_triton(Arena *arena, WrittenLaunch *written, const KernelEntry *entry)
{
    if (entry->is_device_function || !path_has_extension(entry->origin, ".cubin .ptx"))
        return;
    const char *path =
        arena_format(arena, "%.*s.json", (int)(strrchr(entry->origin, '.') - entry->origin), entry->origin);
    json_t *root = read_metadata(path);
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
        written->launch.triton_stages = (uint32_t)MAX(1, MIN(stages, UINT16_MAX));
        written->is_own = true;
        written->metadata = arena_format(arena, "%s (num_warps=%lld, num_stages=%lld)", path_base(path),
                                         (long long)warps, (long long)stages);
    }
    json_decref(root);
}
