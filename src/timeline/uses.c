#include "timeline/uses.h"

#include "analysis/paths.h"
#include "base/file.h"
#include "base/text.h"
#include "binary/cubin_reader.h"
#include "binary/names.h"
#include "input/input.h"

enum { WORD = sizeof(uint64_t) };

static const CodeUses ANYTHING = {.anywhere = USE_ANY, .has_loops = true, .cooperates = true};

// What the kernels of one cubin share.
typedef struct CubinVariables {
    bool is_read, has_managed;
} CubinVariables;

typedef struct KernelSource {
    Arena *arena;
    const char *folder;
    const TraceKernel *trace;
    uint8_t *pointers; // a MemoryKind for each 8 bytes of the arguments: whether some launch had a pointer there
    uint32_t word_count;
    const CodeUses *uses; // once it was asked for
    Map reaches;          // by geometry
    CubinVariables *cubin;
} KernelSource;

// The caller closes `input`, also after a failure.
static const Kernel *load(Arena *arena, const KernelSource *source, Input **input)
{
    const char *path = trace_cubin_path(arena, source->folder, source->trace->cubin_hash);
    Error ignored;
    *input = input_open((StringList){&path, 1, 1}, &(InputOptions){0}, &ignored);
    for (uint32_t i = 0; *input && i < (*input)->kernels.count; i++) {
        const KernelEntry *entry = &(*input)->kernels.items[i];
        if (strcmp(entry->mangled_name, source->trace->mangled_name) != 0)
            continue;
        kernel_expect(entry);
        const Kernel *kernel = kernel_load(arena, entry, &ignored);
        return kernel && !kernel->undecoded ? kernel : NULL;
    }
    return NULL;
}

static void note_access(const Analysis *analysis, const Access *access, CodeUses *uses, uint8_t *words)
{
    unsigned use = access->kind == ACCESS_LOAD    ? USE_READ
                   : access->kind == ACCESS_STORE ? USE_WRITTEN
                                                  : USE_ANY | USE_ATOMIC;
    unsigned origins = access->address.sum->origins;
    const Symbol *base = access_base(access);
    uint32_t offset = 0;
    if (access_argument(analysis->warp, access, &offset))
        words[offset / WORD] |= use;
    else if (!access_reaches_global(access) || (use == USE_READ && base && base->name))
        return;
    else if (origins & ORIGIN_PARAMETER && !(origins & (ORIGIN_MEMORY | ORIGIN_GLOBAL | ORIGIN_OTHER)))
        uses->any_argument |= use;
    else
        uses->anywhere |= use;
}

// Textures, surfaces and bulk copies have no Access, and a callee that lies elsewhere may do anything.
static unsigned hidden_use(const Analysis *analysis, uint32_t index)
{
    const Instruction *in = &analysis->kernel->code.items[index];
    const OpcodeInfo *info = instruction_info(in);
    if (in->operation == OP_CALL && !instruction_find(in, OPERAND_TARGET))
        return is_printf_or_assert(call_name(analysis->ssa, index)) ? 0 : USE_ANY;
    if (in->operation == OP_BRX && analysis->kernel->gaps.count)
        return USE_ANY;
    if (info->space == SPACE_SHARED || info->space == SPACE_LOCAL || info->space == SPACE_CONSTANT ||
        analysis->accesses->of_instruction[index] || !analysis->cfg->block_of[index])
        return 0;
    return info->traits & TRAIT_STORES ? USE_ANY : info->traits & TRAIT_LOADS ? USE_READ : 0;
}

// No argument's value is given, so that the result holds for every launch.
static const CodeUses *find_uses(Arena *scratch, const KernelSource *source, const Kernel *kernel)
{
    size_t size = (size_t)source->word_count * WORD;
    Launch launch = {.arguments = {NEW_ARRAY(scratch, uint8_t, size), size},
                     .is_given = NEW_ARRAY(scratch, bool, size),
                     .memory_kinds = source->pointers};
    const Analysis *analysis = analyse(scratch, kernel, &launch);
    uint8_t *words = NEW_ARRAY(source->arena, uint8_t, source->word_count);
    CodeUses *uses = NEW(source->arena, CodeUses);
    *uses = (CodeUses){.words = words, .word_count = source->word_count, .has_loops = analysis->cfg->loops.count};
    EACH (Access *const, access, analysis->accesses->all)
        if ((*access)->space == SPACE_GLOBAL || (*access)->space == SPACE_GENERIC)
            note_access(analysis, *access, uses, words);
    for (uint32_t i = 0; i < kernel->code.count; i++) {
        const Instruction *in = &kernel->code.items[i];
        const OpcodeInfo *info = instruction_info(in);
        uses->anywhere |= hidden_use(analysis, i);
        uses->cooperates |= info->traits & TRAIT_ORDERS || info->space == SPACE_SHARED || info->unit == UNIT_TENSOR ||
                            in->operation == OP_SHFL || in->operation == OP_REDUX || in->operation == OP_VOTE;
    }
    return uses;
}

static KernelSource *source_of(const TimelineProcess *process, const Event *launch)
{
    return launch->form && process->kernels ? process->kernels[launch->kernel].source : NULL;
}

const CodeUses *uses_of_launch(const TimelineProcess *process, const Event *launch)
{
    KernelSource *source = source_of(process, launch);
    if (source && !source->uses) {
        Arena scratch = {0};
        Input *input = NULL;
        const Kernel *kernel = load(&scratch, source, &input);
        source->uses = kernel ? find_uses(&scratch, source, kernel) : &ANYTHING;
        input_close(input);
        arena_free(&scratch);
    }
    return source ? source->uses : &ANYTHING;
}

bool kernel_has_managed_variable(const KernelUses *kernel)
{
    const KernelSource *source = kernel->source;
    if (source->cubin->is_read)
        return source->cubin->has_managed;
    Arena scratch = {0};
    Bytes bytes;
    Error ignored;
    const char *path = trace_cubin_path(&scratch, source->folder, source->trace->cubin_hash);
    const Cubin *cubin = file_read(&scratch, path, &bytes, &ignored) ? cubin_read(&scratch, bytes, &ignored) : NULL;
    source->cubin->is_read = true;
    for (uint32_t i = 0; cubin && i < cubin->symbols.count; i++)
        source->cubin->has_managed |= cubin->symbols.items[i].is_managed;
    arena_free(&scratch);
    return source->cubin->has_managed;
}

// A pointer past a grid's border cells is used with negative indices too.
static bool stores_below(const TimelineProcess *process, const Event *launch, const PointerArgument *pointer,
                         MemorySpan memory)
{
    enum { WIDEST_BORDER = 16 << 20 };
    uint64_t distance = pointer->address - (memory.address + memory.bytes);
    const LaunchReach *reach = distance < WIDEST_BORDER ? reach_of_launch(process, launch) : NULL;
    for (int i = 0; reach && pointer->offset / WORD < reach->word_count && i < SAMPLED_BLOCKS; i++)
        if (reach->blocks[i][pointer->offset / WORD].stores.start < -(int64_t)distance)
            return true;
    return false;
}

static bool launch_may_use(const TimelineProcess *process, const Event *launch, MemorySpan memory, unsigned use)
{
    const CodeUses *uses = uses_of_launch(process, launch);
    if (uses->anywhere & use)
        return true;
    EACH (const PointerArgument, pointer, process->log.forms.items[launch->form].pointers) {
        unsigned used = uses_at(uses, pointer) & use;
        if ((used && spans_overlap(memory, (MemorySpan){pointer->address, pointer->extent})) ||
            (used & USE_WRITTEN && stores_below(process, launch, pointer, memory)))
            return true;
    }
    return false;
}

// How far a strided one reaches is not known, nor is anything of one without an address.
static bool side_may_overlap(const Event *call, uint64_t address, unsigned residence, MemorySpan memory)
{
    if (!address)
        return residence != IN_ARRAY;
    return spans_overlap(memory, (MemorySpan){address, call->flags & EVENT_STRIDED ? -address : call->bytes});
}

bool call_may_use(const TimelineProcess *process, const Event *call, MemorySpan memory, unsigned use, bool reads_code)
{
    if (call->flags & (EVENT_FAILED | EVENT_CAPTURED))
        return false;
    switch (call->kind) {
    case CALL_GRAPH: return true;
    case CALL_LAUNCH: return reads_code ? launch_may_use(process, call, memory, use) : !source_of(process, call);
    case CALL_ALLOC: return use & USE_WRITTEN && spans_overlap(memory, (MemorySpan){call->to, call->bytes});
    case CALL_COPY:
    case CALL_SET:
        return (use & USE_WRITTEN && side_may_overlap(call, call->to, call->to_residence, memory)) ||
               (use & USE_READ && call->kind == CALL_COPY &&
                side_may_overlap(call, call->from, call->from_residence, memory));
    default: return false;
    }
}

// The inner blocks lie on no diagonal, where a transposition would not show.
static const LaunchReach *find_reach(Arena *scratch, Arena *arena, const Kernel *kernel, const TraceConfig *config)
{
    static const double places[SAMPLED_BLOCKS][3] = {{0, 0, 0}, {0.62, 0.31, 0.43}, {0.24, 0.76, 0.57}, {1, 1, 1}};
    Launch launch = {
        .arguments = config->arguments, .memory_kinds = config->memory_kinds.data, .extents = config->extents};
    memcpy(launch.grid, config->geometry.grid, sizeof launch.grid);
    memcpy(launch.block, config->geometry.block, sizeof launch.block);
    Analysis *analysis = analyse(scratch, kernel, &launch);
    LaunchReach *reach = NEW(arena, LaunchReach);
    reach->word_count = (uint32_t)(config->arguments.size / WORD);
    for (int i = 0; i < SAMPLED_BLOCKS; i++) {
        uint32_t index[3];
        for (int axis = 0; axis < 3; axis++)
            index[axis] = MIN((uint32_t)(places[i][axis] * launch.grid[axis]), launch.grid[axis] - 1);
        const ArgumentReach *block = sample_reach(scratch, analysis, index);
        if (!block)
            return NULL;
        reach->blocks[i] = arena_copy(arena, block, reach->word_count * sizeof *block);
    }
    return reach;
}

static const LaunchReach *read_reach(const KernelSource *source, const Geometry *geometry)
{
    EACH (const TraceConfig, config, source->trace->configs) {
        if (!config->arguments.size || !geometry_equal(&config->geometry, geometry))
            continue;
        Arena scratch = {0};
        Input *input = NULL;
        const Kernel *kernel = load(&scratch, source, &input);
        const LaunchReach *reach = kernel ? find_reach(&scratch, source->arena, kernel, config) : NULL;
        input_close(input);
        arena_free(&scratch);
        return reach;
    }
    return NULL;
}

const LaunchReach *reach_of_launch(const TimelineProcess *process, const Event *launch)
{
    typedef struct {
        const LaunchReach *reach;
        bool is_read;
    } Known;
    KernelSource *source = source_of(process, launch);
    if (!source)
        return NULL;
    const Geometry *geometry = &process->log.forms.items[launch->form].geometry;
    Known *known = MAP_SLOT(&source->reaches, geometry, sizeof *geometry, Known);
    if (!known->is_read)
        *known = (Known){read_reach(source, geometry), true};
    return known->reach;
}

static KernelSource *source_new(Arena *arena, const char *folder, const TraceKernel *trace)
{
    uint64_t size = 0;
    EACH (const Parameter, parameter, trace->parameters)
        size = MAX(size, (uint64_t)parameter->offset + parameter->size);
    uint32_t words = (uint32_t)words_in(MIN(size, LARGEST_ARGUMENTS));
    KernelSource *source = NEW(arena, KernelSource);
    *source =
        (KernelSource){arena, folder, trace, NEW_ARRAY(arena, uint8_t, words), words, .reaches = {.arena = arena}};
    return source;
}

static bool takes_host_memory(const TraceKernel *trace)
{
    EACH (const TraceConfig, config, trace->configs)
        for (size_t i = 0; i < config->memory_kinds.size; i++)
            if (config->memory_kinds.data[i] == MEMORY_PINNED || config->memory_kinds.data[i] == MEMORY_MANAGED)
                return true;
    return false;
}

static void mark_pointers(const TimelineProcess *process)
{
    EACH (const Event, event, process->log.events) {
        KernelSource *source = event->kind == CALL_LAUNCH ? source_of(process, event) : NULL;
        if (!source)
            continue;
        EACH (const PointerArgument, pointer, process->log.forms.items[event->form].pointers)
            if (pointer->offset / WORD < source->word_count)
                source->pointers[pointer->offset / WORD] = MEMORY_DEVICE;
    }
}

static MapEntry *entry_of(Map *map, const char *mangled_name, uint64_t cubin_hash)
{
    const uint64_t key[] = {hash_bytes(mangled_name, strlen(mangled_name), 0), cubin_hash};
    return map_entry(map, key, sizeof key);
}

void timeline_find_uses(Arena *arena, Timeline *timeline, const char *folder, TraceKernelList kernels)
{
    Map known = {.arena = arena}, cubins = {.arena = arena};
    EACH (const TraceKernel, trace, kernels) {
        KernelUses *it = entry_of(&known, trace->mangled_name, trace->cubin_hash)->value = NEW(arena, KernelUses);
        it->is_closed = trace->closed_library;
        it->source = trace->cubin_hash && !it->is_closed ? source_new(arena, folder, trace) : NULL;
        it->takes_host_memory = takes_host_memory(trace);
        if (it->source)
            it->source->cubin = MAP_SLOT(&cubins, &trace->cubin_hash, sizeof trace->cubin_hash, CubinVariables);
    }
    EACH (TimelineProcess, process, timeline->processes) {
        KernelUses *all = NEW_ARRAY(arena, KernelUses, process->log.kernels.count);
        process->kernels = all;
        EACH (const EventKernel, kernel, process->log.kernels) {
            const KernelUses *it = entry_of(&known, kernel->mangled_name, kernel->cubin_hash)->value;
            *all = it ? *it : (KernelUses){0};
            all++->name = name_bare(arena, name_demangle(arena, kernel->mangled_name));
        }
        mark_pointers(process);
    }
}
