#include "gpu/replay.h"

#include "base/map.h"
#include "binary/names.h"
#include "gpu/resources.h"
#include "gpu/same.h"

// One output's place on the GPU, and the copy that it is restored from.
typedef struct Slot {
    Bytes start; // what `pristine` holds
    CUdeviceptr address, pristine, kept;
    CUarray array; // in place of an address
    const CapturedArray *record;
    bool is_dirty;
    bool is_unkept; // the GPU had no room for `kept`
} Slot;

struct Replay {
    Arena arena;
    const Capture *capture;
    Slot *ranges, *arrays;
    uint8_t *arguments;           // with this process's texture handles
    Bytes room;                   // for replay_output
    const ReplayKernel *examined; // the one kernel launched since all was pristine, or NULL
};

struct ReplayKernel {
    ReplayBuild build;
    CUmodule module;
    CUfunction function;
    Slot **slots; // by output; NULL for a global that this build lacks
    bool *spares; // by output: its launch was seen to leave it as it was, so it needs no restoring
};

uint32_t replay_output_count(const Replay *replay)
{
    return capture_output_count(replay->capture);
}

static bool slot_restore(Slot *slot, Error *error)
{
    if (!slot || !slot->is_dirty)
        return true;
    slot->is_dirty = false;
    return slot->array ? array_upload(slot->record, slot->array, slot->pristine, error)
                       : driver_check(driver.cuMemcpyAsync(slot->address, slot->pristine, slot->start.size, NULL),
                                      "restore the memory", error);
}

static bool slot_fill(Slot *slot, Bytes start, Error *error)
{
    slot->start = start;
    slot->is_dirty = true;
    return driver_check(driver.cuMemAlloc(&slot->pristine, start.size), "allocate a pristine copy", error) &&
           driver_check(driver.cuMemcpyHtoD(slot->pristine, start.data, start.size), "fill a pristine copy", error) &&
           slot_restore(slot, error);
}

// The driver honours an address only for reservations in whole units of 32 MiB.
enum { RESERVATION_BYTES = 32 << 20 };

typedef struct Reservation {
    uint64_t start, end;
    bool is_pinned;
} Reservation;

// Rounds the range at `*index` out to whole units, and joins to it the following ranges that then overlap.
static Reservation next_reservation(const Capture *capture, uint32_t *index, uint64_t unit)
{
    const CapturedRange *range = &capture->ranges.items[*index];
    Reservation span = {.start = range->address / unit * unit, .is_pinned = range->kind == MEMORY_PINNED};
    do {
        span.end = round_up(range->address + range->before.size, unit);
        range++;
    } while (++*index < capture->ranges.count && range->address < span.end);
    return span;
}

static bool reserve(Reservation span, Error *error)
{
    CUdeviceptr given = 0;
    if (!driver.cuMemAddressReserve(&given, span.end - span.start, 0, span.start, 0) && given == span.start)
        return true;
    return fail(error,
                "the driver refused the captured address 0x%llx, which something else holds in this process; addresses "
                "change from run to run, so try again, or capture anew",
                (unsigned long long)span.start);
}

static bool back(Reservation span, CUdevice device, Error *error)
{
    CUmemLocation gpu = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device};
    CUmemLocation host = {.type = CU_MEM_LOCATION_TYPE_HOST_NUMA};
    if (span.is_pinned &&
        (driver.cuDeviceGetAttribute(&host.id, CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID, device) || host.id < 0))
        host.id = 0;
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = span.is_pinned ? host : gpu};
    CUmemAccessDesc access[] = {{gpu, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}, {host, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}};
    CUmemGenericAllocationHandle memory = 0;
    size_t size = span.end - span.start;
    return driver_check(driver.cuMemCreate(&memory, size, &properties, 0), "allocate memory for the replay", error) &&
           driver_check(driver.cuMemMap(span.start, size, 0, memory, 0), "map the captured addresses", error) &&
           driver_check(driver.cuMemSetAccess(span.start, size, access, span.is_pinned ? 2 : 1),
                        "open the captured addresses to the GPU", error);
}

// Puts fresh memory at the addresses of the capture's ranges.
static bool map_memory(const Capture *capture, CUdevice device, Error *error)
{
    for (uint32_t i = 0; i < capture->ranges.count;)
        if (!reserve(next_reservation(capture, &i, RESERVATION_BYTES), error))
            return false;
    for (uint32_t i = 0; i < capture->ranges.count;)
        if (!back(next_reservation(capture, &i, REPLAY_PAGE_BYTES), device, error))
            return false;
    return true;
}

// The first GPU of the capture's architecture; failing that, the first of all, for builds that suit it.
static CUdevice choose_device(uint32_t sm)
{
    CUdevice device = 0;
    for (int i = 0, major = 0, minor = 0; !driver.cuDeviceGet(&device, i); i++) {
        driver.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
        driver.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
        if ((uint32_t)(10 * major + minor) == sm)
            return device;
    }
    return 0;
}

static bool open_arrays(Replay *replay, Error *error)
{
    const Capture *capture = replay->capture;
    replay->arrays = NEW_ARRAY(&replay->arena, Slot, capture->arrays.count);
    for (uint32_t i = 0; i < capture->arrays.count; i++) {
        replay->arrays[i].record = &capture->arrays.items[i];
        if (!array_create(replay->arrays[i].record, &replay->arrays[i].array, error))
            return false;
    }
    return true;
}

static bool fill_memory(Replay *replay, Error *error)
{
    const Capture *capture = replay->capture;
    replay->ranges = NEW_ARRAY(&replay->arena, Slot, capture->ranges.count);
    for (uint32_t i = 0; i < capture->ranges.count; i++) {
        replay->ranges[i].address = capture->ranges.items[i].address;
        if (!slot_fill(&replay->ranges[i], capture->ranges.items[i].before, error))
            return false;
    }
    for (uint32_t i = 0; i < capture->arrays.count; i++)
        if (!slot_fill(&replay->arrays[i], capture->arrays.items[i].before, error))
            return false;
    return true;
}

static void patch_handle(Replay *replay, uint64_t old, uint64_t new)
{
    const Capture *capture = replay->capture;
    EACH (const Parameter, parameter, capture->parameters)
        for (uint32_t at = round_up(parameter->offset, 8); at + sizeof old <= parameter->offset + parameter->size;
             at += 8)
            if (!memcmp(capture->arguments.data + at, &old, sizeof old))
                memcpy(replay->arguments + at, &new, sizeof new);
}

static bool open_textures(Replay *replay, Error *error)
{
    EACH (const CapturedTexture, texture, replay->capture->textures) {
        CUarray array = texture->resource_type == CU_RESOURCE_TYPE_ARRAY ? replay->arrays[texture->array].array : NULL;
        uint64_t handle = 0;
        if (!texture_create(texture, array, &handle, error))
            return false;
        patch_handle(replay, texture->handle, handle);
    }
    return true;
}

static bool set_limits(const Capture *capture, Error *error)
{
    EACH (const CapturedLimit, limit, capture->limits) {
        size_t value = 0;
        if (!driver.cuCtxGetLimit(&value, limit->id) && value != limit->value &&
            !driver_check(driver.cuCtxSetLimit(limit->id, limit->value), "set the program's stack and heap limits",
                          error))
            return false;
    }
    return true;
}

Replay *replay_open(const Capture *capture, Error *error)
{
    static Replay replay;
    replay = (Replay){.capture = capture};
    replay.arguments =
        NEW_ARRAY(&replay.arena, uint8_t, capture->arguments.size + 2 * sizeof(uint32_t)); // see appended
    if (capture->arguments.size)
        memcpy(replay.arguments, capture->arguments.data, capture->arguments.size);
    if (!driver_start(error))
        return NULL;
    CUdevice device = choose_device(capture->sm);
    CUcontext context = NULL;
    // The limits allocate memory, so the addresses are taken first. Textures come before any copy, since the driver's
    // copies take handles of their own.
    bool ok = driver_check(driver.cuDevicePrimaryCtxRetain(&context, device), "open the GPU", error) &&
              driver_check(driver.cuCtxSetCurrent(context), "open the GPU", error) &&
              map_memory(capture, device, error) && set_limits(capture, error) && open_arrays(&replay, error) &&
              open_textures(&replay, error) && fill_memory(&replay, error);
    return ok ? &replay : NULL;
}

// The build's globals by their names, and by their stable names too.
static Map name_globals(Arena *arena, GlobalList globals)
{
    Map names = {.arena = arena};
    EACH (Global, global, globals) {
        const char *stable = name_stable(arena, global->name);
        map_entry(&names, stable, strlen(stable))->value = global;
    }
    EACH (Global, global, globals)
        map_entry(&names, global->name, strlen(global->name))->value = global;
    return names;
}

static bool load_global(Arena *arena, CUmodule module, const Map *names, const CapturedGlobal *captured, Slot **slot,
                        Error *error)
{
    const char *stable = name_stable(arena, captured->name);
    const Global *global = map_get(names, captured->name, strlen(captured->name));
    global = global ? global : map_get(names, stable, strlen(stable));
    CUdeviceptr address = 0;
    size_t size = 0;
    if (!global || driver.cuModuleGetGlobal(&address, &size, module, global->name))
        return true;
    if (size != captured->before.size)
        return captured->is_initial ||
               fail(error,
                    "the global %s has %zu bytes in this build but %zu in the capture; capture this build's launch",
                    stable, size, captured->before.size);
    *slot = NEW(arena, Slot);
    (*slot)->address = address;
    uint8_t *own = captured->is_initial ? NEW_ARRAY(arena, uint8_t, size) : NULL;
    return (!own || driver_check(driver.cuMemcpyDtoH(own, address, size), "read a global", error)) &&
           slot_fill(*slot, own ? (Bytes){own, size} : captured->before, error);
}

static bool load_slots(Replay *replay, ReplayKernel *kernel, CUmodule module, GlobalList globals, Error *error)
{
    const Capture *capture = replay->capture;
    Map names = name_globals(&replay->arena, globals);
    kernel->spares = NEW_ARRAY(&replay->arena, bool, replay_output_count(replay));
    Slot **slot = kernel->slots = NEW_ARRAY(&replay->arena, Slot *, replay_output_count(replay));
    for (uint32_t i = 0; i < capture->ranges.count; i++)
        *slot++ = &replay->ranges[i];
    EACH (const CapturedGlobal, global, capture->globals)
        if (!load_global(&replay->arena, module, &names, global, slot++, error))
            return false;
    for (uint32_t i = 0; i < capture->arrays.count; i++)
        *slot++ = &replay->arrays[i];
    return true;
}

static bool set_attributes(const Capture *capture, const ReplayKernel *kernel, Error *error)
{
    // A GPU without clusters declines this, and has no use for it.
    driver.cuFuncSetAttribute(kernel->function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    if (driver.cuFuncSetAttribute(kernel->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                  (int)kernel->build.shared_bytes))
        return fail(error, "this GPU cannot give the kernel %u bytes of dynamic shared memory; ask for less",
                    kernel->build.shared_bytes);
    return !capture->carveout ||
           driver_check(driver.cuFuncSetAttribute(kernel->function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                                                  (int)capture->carveout - 1),
                        "set the share of shared memory", error);
}

bool replay_is_on_own_arch(const Replay *replay)
{
    return replay->capture->sm == driver_device_sm();
}

ReplayKernel *replay_load(Replay *replay, const ReplayBuild *build, Error *error)
{
    ReplayKernel *kernel = NEW(&replay->arena, ReplayKernel);
    kernel->build = *build;
    kernel->build.cubin.data = arena_copy(&replay->arena, build->cubin.data, build->cubin.size); // aligned, and ours
    CUmodule module = NULL;
    GlobalList globals = {0}; // read first, since the driver is told no size and trusts the cubin's own
    bool ok =
        globals_list(&replay->arena, kernel->build.cubin, &globals, error) &&
        driver_check(driver.cuModuleLoadData(&module, kernel->build.cubin.data), "load the build on this GPU", error) &&
        driver_check(driver.cuModuleGetFunction(&kernel->function, module, build->mangled_name),
                     "find the kernel in the build", error) &&
        set_attributes(replay->capture, kernel, error) && load_slots(replay, kernel, module, globals, error);
    kernel->module = module;
    return ok ? kernel : NULL;
}

ReplayKernel *replay_load_again(Replay *replay, const ReplayKernel *kernel, Error *error)
{
    return replay_load(replay, &kernel->build, error);
}

bool replay_find_global(const ReplayKernel *kernel, const char *name, uint64_t *address, size_t *size, Error *error)
{
    CUdeviceptr found = 0;
    CUresult result = driver.cuModuleGetGlobal(&found, size, kernel->module, name);
    *address = found;
    return driver_check(result, "find a variable of the build", error);
}

static bool restore_from(Replay *replay, ReplayKernel *kernel, uint32_t first, Error *error)
{
    replay->examined = NULL;
    for (uint32_t i = first; i < replay_output_count(replay); i++)
        if (!slot_restore(kernel->slots[i], error))
            return false;
    return true;
}

bool replay_restore(Replay *replay, ReplayKernel *kernel, Error *error)
{
    return restore_from(replay, kernel, 0, error);
}

bool replay_restore_others(Replay *replay, ReplayKernel *kernel, Error *error)
{
    return restore_from(replay, kernel, replay->capture->ranges.count, error);
}

bool replay_reset(Replay *replay, ReplayKernel *kernel, Error *error)
{
    for (uint32_t i = 0; i < replay_output_count(replay); i++)
        if (kernel->slots[i])
            kernel->slots[i]->is_dirty = true;
    return replay_restore(replay, kernel, error);
}

bool replay_copy(uint64_t to, uint64_t from, size_t size, Error *error)
{
    return driver_check(driver.cuMemcpy(to, from, size), "copy memory", error);
}

bool replay_overwrite(ReplayKernel *kernel, uint32_t output, uint64_t offset, Bytes bytes, Error *error)
{
    Slot *slot = kernel->slots[output];
    if (!slot || slot->array || offset + bytes.size > slot->start.size)
        return true;
    slot->is_dirty = true;
    return replay_copy(slot->address + offset, (uint64_t)bytes.data, bytes.size, error);
}

// What a kernel spares is known only of a launch on pristine memory.
static void mark_dirty(Replay *replay, const ReplayKernel *kernel)
{
    bool is_pristine = true;
    for (uint32_t i = 0; i < replay_output_count(replay); i++)
        is_pristine &= !kernel->slots[i] || !kernel->slots[i]->is_dirty;
    for (uint32_t i = 0; i < replay_output_count(replay); i++)
        if (kernel->slots[i])
            kernel->slots[i]->is_dirty = !is_pristine || !kernel->spares[i];
    replay->examined = is_pristine ? kernel : NULL;
}

static unsigned launch_attributes(const Capture *capture, CUlaunchAttribute attributes[static 3])
{
    CUlaunchAttribute *next = attributes;
    if (capture->is_cooperative)
        *next++ = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    if (capture->cluster[0])
        *next++ =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                .value.clusterDim = {capture->cluster[0], capture->cluster[1], capture->cluster[2]}};
    if (capture->cluster_policy)
        *next++ = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
                                      .value.clusterSchedulingPolicyPreference = capture->cluster_policy};
    return (unsigned)(next - attributes);
}

bool replay_launch(Replay *replay, ReplayKernel *kernel, Error *error)
{
    const uint32_t *grid = kernel->build.grid, *block = kernel->build.block;
    CUlaunchAttribute attributes[3];
    CUlaunchConfig config = {grid[0],
                             grid[1],
                             grid[2],
                             block[0],
                             block[1],
                             block[2],
                             kernel->build.shared_bytes,
                             .attrs = attributes,
                             .numAttrs = launch_attributes(replay->capture, attributes)};
    size_t size = replay->capture->arguments.size;
    if (kernel->build.appended) {
        size = round_up(size, sizeof(uint32_t)) + sizeof(uint32_t);
        memcpy(replay->arguments + size - sizeof(uint32_t), &kernel->build.appended, sizeof(uint32_t));
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's own markers
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, replay->arguments, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, NULL};
    mark_dirty(replay, kernel);
    return driver_check(driver.cuLaunchKernelEx(&config, kernel->function, NULL, size ? extra : NULL),
                        "launch the kernel", error);
}

bool replay_wait(Error *error)
{
    return driver_check(driver.cuStreamSynchronize(NULL), "finish the kernel", error);
}

static ReplayOutput describe_output(Arena *arena, const Capture *capture, uint32_t index)
{
    if (index < capture->ranges.count)
        return (ReplayOutput){capture->ranges.items[index].name, .before = capture->ranges.items[index].before};
    index -= capture->ranges.count;
    if (index < capture->globals.count)
        return (ReplayOutput){name_stable(arena, capture->globals.items[index].name),
                              .before = capture->globals.items[index].before};
    index -= capture->globals.count;
    return (ReplayOutput){arena_format(arena, "CUDA array %u", index + 1),
                          .before = capture->arrays.items[index].before};
}

bool replay_output(Replay *replay, ReplayKernel *kernel, uint32_t index, Arena *arena, ReplayOutput *output,
                   Error *error)
{
    *output = describe_output(arena, replay->capture, index);
    const Slot *slot = kernel->slots[index];
    if (!slot)
        return true;
    if (replay->room.size < slot->start.size)
        replay->room = (Bytes){NEW_ARRAY(&replay->arena, uint8_t, slot->start.size), slot->start.size};
    uint8_t *after = (uint8_t *)replay->room.data;
    output->start = slot->start;
    output->after = (Bytes){after, slot->start.size};
    if (!(slot->array ? array_download(slot->record, slot->array, after, NULL, error)
                      : driver_check(driver.cuMemcpy((CUdeviceptr)after, slot->address, slot->start.size),
                                     "read the results", error)))
        return false;
    if (replay->examined == kernel)
        output->is_spared = kernel->spares[index] = !memcmp(after, slot->start.data, slot->start.size);
    return true;
}

// A small range is read sooner than a kernel is compiled to compare it.
static Slot *large_range(const Replay *replay, uint32_t index)
{
    enum { LARGE_BYTES = 8 << 20 };
    bool is_large = index < replay->capture->ranges.count && replay->ranges[index].start.size >= LARGE_BYTES;
    return is_large ? &replay->ranges[index] : NULL;
}

bool replay_keep(Replay *replay, uint32_t index, Error *error)
{
    Slot *slot = large_range(replay, index);
    if (slot)
        slot->is_unkept = !slot->kept && driver.cuMemAlloc(&slot->kept, slot->start.size);
    return !slot || slot->is_unkept || replay_copy(slot->kept, slot->address, slot->start.size, error);
}

bool replay_is_as_kept(const Replay *replay, uint32_t index)
{
    const Slot *slot = large_range(replay, index);
    return slot && !slot->is_unkept &&
           memory_is_same(slot->address, slot->kept ? slot->kept : slot->pristine, slot->start.size);
}
