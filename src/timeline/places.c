// Finds in each site's stack the user's own line: the first that is past the runtime, nvcc's stubs and the frameworks.
#include "timeline/places.h"

#include <inttypes.h>

#include "base/path.h"
#include "base/text.h"
#include "gpu/frames.h"

enum { MOST_CALLERS = 4 };

typedef struct PlaceFinder {
    Arena *arena;
    Map files, addresses, sources;
    LIST(ProgramFile *) file_list;
    Map kernels, groups; // of one process
} PlaceFinder;

// One function of a site's native stack.
typedef struct StackStep {
    const HostFrame *frame;
    const ProgramFile *file;
    const HostAddress *address;
} StackStep;
typedef LIST(StackStep) StackSteps;

typedef struct PythonSource {
    bool is_known, is_packaged;
    uint64_t stamp; // now
} PythonSource;

// A place while it is being found.
typedef struct PlaceDraft {
    HostPlace place;
    uint64_t key; // of all the user's frames
} PlaceDraft;

static ProgramFile *file_of(PlaceFinder *finder, const StackFrame *frame)
{
    uint64_t key = hash_bytes(frame->file, strlen(frame->file), frame->stamp);
    ProgramFile *file = MAP_SLOT(&finder->files, &key, sizeof key, ProgramFile);
    if (!file->path) {
        *file =
            (ProgramFile){frame->file, frame->stamp, host_file_is_framework(frame->file), .lowest_caller = UINT64_MAX};
        PUSH(finder->arena, finder->file_list, file);
    }
    return file;
}

static HostAddress *address_of(PlaceFinder *finder, ProgramFile *file, uint64_t address)
{
    uint64_t key[] = {(uintptr_t)file, address};
    MapEntry *entry = map_entry(&finder->addresses, key, sizeof key);
    if (!entry->value) {
        HostAddress *added = entry->value = NEW(finder->arena, HostAddress);
        added->address = address;
        PUSH(finder->arena, file->wanted, added);
    }
    return entry->value;
}

// Under Python, the last native frame is the interpreter's, which may be linked into the user's program.
static uint32_t native_count(const CallSite *site)
{
    return site->native.count - (site->native.count && site->python.count);
}

static void want_addresses(PlaceFinder *finder, const CallSite *site)
{
    for (uint32_t i = 0; i < native_count(site); i++) {
        const StackFrame *frame = &site->native.items[i];
        ProgramFile *file = file_of(finder, frame);
        address_of(finder, file, frame->address);
        if (!i)
            file->lowest_caller = MIN(file->lowest_caller, frame->address);
    }
}

static StackSteps steps_of(PlaceFinder *finder, Arena *scratch, const CallSite *site)
{
    StackSteps steps = {0};
    for (uint32_t i = 0; i < native_count(site); i++) {
        ProgramFile *file = file_of(finder, &site->native.items[i]);
        const HostAddress *address = address_of(finder, file, site->native.items[i].address);
        EACH (HostFrame, frame, address->frames)
            PUSH(scratch, steps, (StackStep){frame, file, address});
    }
    return steps;
}

static bool is_framework(const StackStep *step)
{
    return step->file->is_framework || step->frame->is_toolkit || host_name_is_framework(step->frame->name);
}

// Code that is linked statically and has no lines. A library's inner functions have any name, so all that lies within
// its entry is its own. In a stripped file only the order helps: the linker puts the runtime after the user's code.
static uint32_t linked_steps(StackSteps steps)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < steps.count && !steps.items[i].frame->place.file; i++) {
        const StackStep *step = &steps.items[i];
        if (host_name_is_library(step->frame->name) && *step->frame->symbol != '_')
            count = i + 1;
    }
    for (uint32_t i = 0; !count && i < steps.count && steps.items[i].file == steps.items[0].file; i++)
        if (!steps.items[i].file->has_symbols && steps.items[i].address->address < steps.items[i].file->lowest_caller)
            return i;
    return count;
}

// The kernel's own name stands for a host function that calls the stub, and has the kernel's line.
static bool is_kernel(const PlaceFinder *finder, const HostFrame *frame, const char *stub_kernel)
{
    const char *colon = strrchr(frame->name, ':');
    return (stub_kernel && !strcmp(colon ? colon + 1 : frame->name, stub_kernel)) ||
           (frame->symbol && map_get(&finder->kernels, frame->symbol, strlen(frame->symbol)));
}

// Gives the index of the user's first step, and names the call from those before it.
static uint32_t skip_steps(PlaceFinder *finder, StackSteps steps, const char **call)
{
    const char *kernel = NULL;
    bool has_runtime = false, has_kernel = false;
    uint32_t at = 0;
    for (uint32_t linked = linked_steps(steps); at < steps.count; at++) {
        const HostFrame *frame = steps.items[at].frame;
        // A stack has one entry into the runtime, which is a C function.
        bool is_runtime =
            !has_runtime && !frame->place.file && host_name_is_runtime(frame->name) && *frame->symbol != '_';
        bool is_launched = !has_kernel && is_kernel(finder, frame, kernel);
        if (at >= linked && !is_runtime && !is_launched && !is_framework(&steps.items[at]))
            break;
        has_runtime |= is_runtime;
        has_kernel |= is_launched;
        const char *stub = host_stub_kernel(finder->arena, frame), *name = host_call_name(finder->arena, frame);
        kernel = stub ? stub : kernel;
        if (!name && (stub || is_launched))
            name = arena_format(finder->arena, "%s<<<...>>>", kernel ? kernel : frame->name);
        *call = name ? name : *call;
    }
    return at;
}

static void add_line(Arena *arena, PlaceDraft *draft, Place line, const char *function)
{
    HostPlace *place = &draft->place;
    draft->key = hash_bytes(line.file, strlen(line.file), draft->key + line.line);
    if (!place->place.file && !place->function) {
        place->place = line;
        place->function = function && *function ? function : NULL;
    } else if (place->callers.count < MOST_CALLERS) {
        PUSH(arena, place->callers, line);
    }
}

static void add_native(Arena *arena, PlaceDraft *draft, const StackStep *step)
{
    if (step->frame->place.file) {
        add_line(arena, draft, step->frame->place, step->frame->name);
        return;
    }
    draft->key = hash_bytes((const void *)&step->address, sizeof(void *), draft->key);
    if (draft->place.place.file || draft->place.function)
        return;
    draft->place.lacks = step->file->lacks;
    draft->place.function =
        *step->frame->name ? step->frame->name
                           : arena_format(arena, "%s+0x%" PRIx64, path_base(step->file->path), step->address->address);
}

// A script that an installer wrote only calls into a package.
static const PythonSource *source_of(PlaceFinder *finder, const char *path)
{
    PythonSource *source = MAP_SLOT(&finder->sources, path, strlen(path), PythonSource);
    struct stat file;
    if (!source->is_known) {
        bool is_launcher = !strchr(path_base(path), '.') && ends_with(path_folder(finder->arena, path), "/bin");
        *source =
            (PythonSource){true, is_launcher || frame_is_packaged(path), stat(path, &file) ? 0 : frame_stamp(&file)};
    }
    return source;
}

// Where no frame is outside a package, the program itself is one, or was given with -c.
static bool is_users(PlaceFinder *finder, const StackFrame *frame, bool takes_packages)
{
    static const char *const FRAMEWORKS[] = {"torch/", "triton/", "cupy", "numba", "cuda/", "numpy/", "jax"};
    const char *package = strstr(frame->file, "-packages/");
    if (!takes_packages)
        return !source_of(finder, frame->file)->is_packaged;
    for (size_t i = 0; package && i < COUNT_OF(FRAMEWORKS); i++)
        if (starts_with(strchr(package, '/') + 1, FRAMEWORKS[i]))
            return false;
    return package || !strcmp(frame->file, "<string>");
}

// Gives the index of the user's first frame.
static uint32_t add_python(PlaceFinder *finder, PlaceDraft *draft, const CallSite *site, bool takes_packages)
{
    uint32_t first = site->python.count;
    for (uint32_t i = 0; i < site->python.count; i++) {
        const StackFrame *frame = &site->python.items[i];
        if (!is_users(finder, frame, takes_packages))
            continue;
        first = MIN(first, i);
        uint64_t stamp = source_of(finder, frame->file)->stamp;
        if (!stamp || !frame->stamp || stamp == frame->stamp) {
            add_line(finder->arena, draft, (Place){frame->file, frame->line}, frame->function);
            continue;
        }
        draft->key = hash_bytes(frame->file, strlen(frame->file), draft->key + frame->line);
        if (!draft->place.place.file && !draft->place.function) {
            draft->place.function = frame->function ? frame->function : path_base(frame->file);
            draft->place.lacks = arena_format(finder->arena, "%s has changed since it ran, when this was line %u",
                                              path_base(frame->file), frame->line);
        }
    }
    return first;
}

// The outermost of the frames before the user's that has a name to give.
static const char *python_call(Arena *arena, const CallSite *site, uint32_t first, StackSteps steps)
{
    const char *name = NULL;
    while (first && !name)
        name = host_python_name(arena, &site->python.items[--first]);
    for (uint32_t i = steps.count; i && !name;)
        name = host_torch_name(arena, steps.items[--i].frame);
    return name;
}

static HostPlace place_of(PlaceFinder *finder, const CallSite *site)
{
    Arena *arena = finder->arena, scratch = {0};
    PlaceDraft draft = {.place.call = site->call};
    HostPlace *place = &draft.place;
    StackSteps steps = steps_of(finder, &scratch, site);
    uint32_t first = skip_steps(finder, steps, &place->call);
    // An extension's own line is better than Python's, but its function alone is not.
    place->is_python = site->python.count && (first == steps.count || !steps.items[first].frame->place.file);
    for (uint32_t i = first; i < steps.count && !place->is_python; i++)
        if (!is_framework(&steps.items[i]))
            add_native(arena, &draft, &steps.items[i]);
    uint32_t own = add_python(finder, &draft, site, false);
    if (own == site->python.count)
        own = add_python(finder, &draft, site, true);
    const char *call = place->is_python ? python_call(arena, site, own, steps) : NULL;
    place->call = call ? call : place->call;
    // Without lines, the user's code cannot be told from a template that it was inlined into, as a thread's lambda is.
    EACH (StackStep, step, steps)
        if (!draft.key && !step->file->is_framework && !step->frame->place.file &&
            starts_with(step->frame->name, "std::"))
            add_native(arena, &draft, step);
    if (!draft.key) {
        place->lacks = "no code of yours was found on its stack";
        draft.key = hash_bytes(place->call, strlen(place->call), 0);
    }
    uint32_t *group = MAP_SLOT(&finder->groups, &draft.key, sizeof draft.key, uint32_t);
    place->group = *group = *group ? *group : finder->groups.count;
    arena_free(&scratch);
    return *place;
}

static void find_places(PlaceFinder *finder, TimelineProcess *process)
{
    const EventLog *log = &process->log;
    finder->kernels = finder->groups = (Map){.arena = finder->arena};
    EACH (EventKernel, kernel, log->kernels)
        if (kernel->mangled_name)
            map_add(&finder->kernels, kernel->mangled_name, strlen(kernel->mangled_name));
    HostPlace *places = NEW_ARRAY(finder->arena, HostPlace, log->sites.count + 1);
    places[0] = (HostPlace){.call = "", .lacks = "its stack was not kept"};
    for (uint32_t i = 1; i < log->sites.count; i++)
        places[i] = place_of(finder, &log->sites.items[i]);
    process->places = places;
}

void timeline_find_places(Arena *arena, Timeline *timeline)
{
    PlaceFinder finder = {.arena = arena};
    finder.files = finder.addresses = finder.sources = (Map){.arena = arena};
    EACH (TimelineProcess, process, timeline->processes)
        EACH (CallSite, site, process->log.sites)
            want_addresses(&finder, site);
    EACH (ProgramFile *, file, finder.file_list)
        program_file_read(arena, *file);
    EACH (TimelineProcess, process, timeline->processes)
        find_places(&finder, process);
}
