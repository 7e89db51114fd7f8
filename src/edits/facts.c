#include "edits/facts.h"

#include <float.h>

#include "analysis/analysis.h"
#include "base/map.h"

enum { MOST_LOOPS = 128, POINTER_BYTES = 8 };

static unsigned marks_of(const Analysis *analysis, uint32_t index)
{
    const Kernel *kernel = analysis->kernel;
    const Function *function = kernel_function_at(kernel, index);
    const Access *access = analysis->accesses->of_instruction[index];
    unsigned marks = function != kernel->functions.items && !function->is_library ? MARK_OUTLINED : 0;
    if (access && !access->block->is_rare && access->space == SPACE_LOCAL && !access->in->is_spill)
        marks |= MARK_LOCAL;
    const Instruction *in = &kernel->code.items[index];
    bool is_wide = has_modifier(in, MOD_F64);
    marks |= in->operation == OP_FCHK ? MARK_DIVIDES : in->operation == OP_F2F && is_wide ? MARK_CONVERTS : 0;
    const Operand *bound = in->operation == OP_FSETP ? instruction_find(in, OPERAND_FLOAT) : NULL;
    marks |= bound && (bound->real == FLT_MIN || bound->real == FLT_MIN_EXP - 1) ? MARK_SCALES : 0;
    return marks;
}

static CodeLine *line_of(Facts *facts, Map *lines, const Location *location)
{
    const uint64_t key[] = {(uintptr_t)location->file, location->line};
    MapEntry *entry = map_entry(lines, key, sizeof key);
    if (!entry->value) {
        entry->value = arena_copy(lines->arena, &(CodeLine){location->file, .line = location->line}, sizeof(CodeLine));
        PUSH(lines->arena, facts->lines, entry->value);
    }
    return entry->value;
}

static void mark_lines(Facts *facts, Map *lines, const Estimate *estimate)
{
    const Analysis *analysis = estimate->analysis;
    const Costs *costs = estimate->costs;
    double time = cost_time(costs->total), latency = cost_latency(costs->total);
    bool waits = facts->limit.kind == LIMIT_LATENCY || facts->limit.kind == LIMIT_THREADS;
    for (uint32_t index = 0; index < analysis->kernel->code.count; index++) {
        unsigned marks = marks_of(analysis, index);
        facts->marks |= marks;
        Cost cost = costs->of_instruction[index];
        double share = waits && latency > 0 ? cost_latency(cost) / latency
                       : time > 0           ? cost_part(costs->total, cost) / time
                                            : 0;
        for (const Location *frame = location_user_frame(analysis->kernel->code.items[index].location); frame;
             frame = location_user_frame(frame->caller)) {
            CodeLine *line = line_of(facts, lines, frame);
            line->share += share;
            line->executions = MAX(line->executions, estimate->counts->of_instruction[index].executions);
            line->marks |= frame->caller ? marks & ~MARK_OUTLINED : marks;
            marks = (marks & ~MARK_LOCAL) | (marks & MARK_LOCAL ? MARK_CALLS_LOCAL : 0);
        }
    }
}

// Unrolling repeats every global access and every operation on floats of a line, though not the work on indices.
static bool is_rolled(Arena *arena, const Analysis *analysis, const Loop *loop)
{
    Map seen = {.arena = arena}, repeated = {.arena = arena};
    uint32_t lone = 0;
    EACH (Block *, block, analysis->cfg->blocks)
        for (uint32_t index = (*block)->first; (*block)->loop == loop && index < (*block)->end; index++) {
            const Instruction *in = &analysis->kernel->code.items[index];
            const Access *access = analysis->accesses->of_instruction[index];
            bool repeats = access ? access_is_plain_global(access)
                                  : in->operation == OP_FFMA || in->operation == OP_DFMA || in->operation == OP_MUFU;
            const Location *location = repeats ? location_in_user_code(in->location) : NULL;
            const uint64_t key[] = {location ? location->line : 0, in->operation};
            if (location && map_add(&seen, key, sizeof key))
                lone++;
            else if (location && map_add(&repeated, key, sizeof key))
                lone--;
        }
    return lone;
}

static void mark_loops(Facts *facts, Map *lines, const Analysis *analysis)
{
    const Cfg *cfg = analysis->cfg;
    double total = 1, *runs = NEW_ARRAY(lines->arena, double, cfg->loops.count);
    EACH (Block *, block, cfg->blocks) {
        double run = (*block)->frequency * ((*block)->end - (*block)->first);
        total += run;
        if ((*block)->loop)
            runs[(*block)->loop->index] += run;
    }
    EACH (Loop *, loop, cfg->loops) {
        const Location *location = location_in_user_code(block_last(cfg, (*loop)->latch)->location);
        if (!location || location->file->is_toolkit || (*loop)->header->is_rare)
            continue;
        CodeLine *line = line_of(facts, lines, location);
        if (!line->loop_length && facts->loops.count < MOST_LOOPS)
            PUSH(lines->arena, facts->loops, line);
        if ((*loop)->iterations > line->iterations) {
            line->iterations = (*loop)->iterations;
            line->knows_iterations = (*loop)->has_known_iterations;
        }
        line->loop_share += runs[(*loop)->index] / total;
        if ((*loop)->instructions > line->loop_length)
            line->is_rolled = is_rolled(lines->arena, analysis, *loop);
        line->loop_length = MAX(line->loop_length, (*loop)->instructions);
    }
}

static Width width_of(const Analysis *analysis, const Finding *finding)
{
    if (finding->offsets.count)
        EACH (Access *, at, analysis->accesses->all) {
            const Access *access = *at;
            if (access->in->offset == finding->offsets.items[0] &&
                !strcmp(kernel_function_at(analysis->kernel, access->index)->holder->symbol->name, finding->function))
                return (Width){access->bytes, access->run ? access->run->bytes : access->bytes};
        }
    return (Width){0};
}

// Through another pointer, later in the code or on the next iteration of a loop.
static bool loads_after_store(const Analysis *analysis)
{
    const Access *load = NULL, *store = NULL;
    EACH (Access *, access, analysis->accesses->all) {
        if (!access_is_plain_global(*access))
            continue;
        *((*access)->kind == ACCESS_LOAD ? &load : &store) = *access;
        if (load && store && access_base(load) != access_base(store) &&
            (load == *access || loop_common(load->block->loop, store->block->loop)))
            return true;
    }
    return false;
}

static bool has_equal_pointers(Arena *arena, const Launch *launch)
{
    Map seen = {.arena = arena};
    for (size_t word = 0; launch->memory_kinds && word < launch->arguments.size / POINTER_BYTES; word++)
        if (launch->memory_kinds[word] != MEMORY_NONE &&
            !map_add(&seen, launch->arguments.data + word * POINTER_BYTES, POINTER_BYTES))
            return true;
    return false;
}

static ArgumentValue argument_of(const Launch *launch, Parameter parameter)
{
    ArgumentValue argument = {0};
    if (!parameter.size || (uint64_t)parameter.offset + parameter.size > launch->arguments.size ||
        (launch->is_given && !launch->is_given[parameter.offset]))
        return argument;
    argument.is_known = true;
    argument.bytes = (Bytes){launch->arguments.data + parameter.offset, parameter.size};
    size_t size = MIN(parameter.size, sizeof argument.value), word = parameter.offset / POINTER_BYTES;
    argument.value = argument.bytes.data[size - 1] & 0x80 ? -1 : 0;
    memcpy(&argument.value, argument.bytes.data, size);
    if (parameter.size == POINTER_BYTES && launch->memory_kinds) {
        argument.memory = launch->memory_kinds[word];
        argument.extent = launch->extents ? launch->extents[word] : 0;
    }
    return argument;
}

Facts facts_gather(Arena *arena, const Estimate *estimate, const Diagnosis *diagnosis)
{
    const Analysis *analysis = estimate->analysis;
    const CubinFunction *info = analysis->kernel->info;
    Facts facts = {
        .launch = analysis->launch,
        .gpu = estimate->gpu,
        .limit = diagnosis->limit,
        .work = estimate->work,
        .is_observed = estimate->counts->is_observed,
        .widths = NEW_ARRAY(arena, Width, diagnosis->findings.count),
        .arch = estimate->arch,
        .demand = estimate->demand,
        .occupancy = estimate->occupancy,
        .register_cap = info->register_cap < MAX_REGISTERS ? info->register_cap : 0,
        .bound_threads = info->max_block[0] * MAX(info->max_block[1], 1) * MAX(info->max_block[2], 1),
        .is_debug = analysis->kernel->cubin->is_debug,
        .knows_block = analysis->config.is_given,
        .loads_after_store = loads_after_store(analysis),
        .has_equal_pointers = has_equal_pointers(arena, analysis->launch),
    };
    Map lines = {.arena = arena};
    EACH (const Parameter, parameter, info->parameters)
        PUSH(arena, facts.arguments, argument_of(analysis->launch, *parameter));
    mark_lines(&facts, &lines, estimate);
    mark_loops(&facts, &lines, analysis);
    for (uint32_t i = 0; i < diagnosis->findings.count; i++)
        facts.widths[i] = width_of(analysis, &diagnosis->findings.items[i]);
    return facts;
}
