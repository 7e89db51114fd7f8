// Compares a kernel's machine code before and after edits of any kind, line by line, for what no edit may do: misalign
// an access, move one across a wait, or round otherwise.
#include "analysis/analysis.h"
#include "base/path.h"
#include "edits/proofs.h"
#include "input/loader.h"

// What a thread can wait for.
typedef enum Wait { WAIT_GRID, WAIT_FENCE, WAIT_BARRIER, WAIT_COUNT } Wait;
static const char *const wait_names[] = {"the wait for the previous grid", "a memory fence", "a barrier"};

typedef enum Fit { FIT_ALIGNED, FIT_UNKNOWN, FIT_MISALIGNED } Fit;

// What the instructions of a source line do, or the accesses through a pointer argument.
typedef struct Behaviour {
    const char *name; // NULL if there are none
    uint32_t widest;
    Fit fit, shared_fit;
    bool loads, loads_read_only, stores;
    bool is_ordered[WAIT_COUNT];                  // some access must keep to its side of such a wait
    uint32_t first[WAIT_COUNT], last[WAIT_COUNT]; // the fewest and most waits before those
    uint32_t sums, products, fused, approximations;
    bool adds_product; // in an instruction of its own
} Behaviour;

typedef struct CodeFacts {
    Arena *arena;
    BuiltKernel built;
    const Analysis *analysis;
    Map behaviours, by_line; // by name; the same by line_key
    LIST(Behaviour *) lines, pointers;
    uint32_t waits[WAIT_COUNT];
    bool shares_registers; // between its warps
} CodeFacts;

static Behaviour *behaviour_of_line(CodeFacts *facts, const Instruction *in)
{
    const Location *location = location_in_user_code(in->location);
    uint64_t key = line_key(location);
    Behaviour *behaviour = map_get(&facts->by_line, &key, sizeof key);
    if (behaviour)
        return behaviour;
    const char *path = location ? location->file->path : "", *real = path_real(facts->arena, path);
    uint32_t line = location ? location->line : 0;
    EACH (const FileChange, change, facts->built.changes)
        line = real && !strcmp(change->path, real) ? change_undo_line(change, line) : line;
    const char *name = arena_format(facts->arena, "on line %u of %s", line, path_base(path));
    behaviour = map_entry(&facts->by_line, &key, sizeof key)->value =
        MAP_SLOT(&facts->behaviours, name, strlen(name), Behaviour);
    if (!behaviour->name && line)
        PUSH(facts->arena, facts->lines, behaviour);
    behaviour->name = name;
    return behaviour;
}

// NULL unless its address counts from an argument.
static Behaviour *behaviour_of_pointer(CodeFacts *facts, const Access *access)
{
    const Symbol *base = access_base(access);
    if (!base || base->kind != SYMBOL_CONSTANT || base->origins != ORIGIN_PARAMETER)
        return NULL;
    const char *name = arena_format(facts->arena, "through the pointer at byte %u of the arguments",
                                    base->offset - facts->analysis->kernel->info->parameter_base);
    Behaviour *behaviour = MAP_SLOT(&facts->behaviours, name, strlen(name), Behaviour);
    if (!behaviour->name)
        PUSH(facts->arena, facts->pointers, behaviour);
    behaviour->name = name;
    return behaviour;
}

// The array itself is taken to be aligned.
static Fit fit_of(const Access *access)
{
    const Symbol *base = access_base(access);
    uint32_t low_bits = access->bytes - 1, lanes = access_addressing_lanes(access), seen = 0;
    Fit fit = FIT_ALIGNED;
    EACH (const Term, term, *access->address.sum) {
        const Symbol *symbol = term->symbol;
        bool is_array = (symbol == base && symbol->kind != SYMBOL_OPAQUE) || symbol->origins & ORIGIN_SHARED_WINDOW;
        if (!is_array && (term->scale << MIN(symbol->alignment, 8)) & low_bits)
            fit = MAX(fit,
                      symbol->kind == SYMBOL_WARP || symbol->kind == SYMBOL_BLOCK_INDEX ? FIT_MISALIGNED : FIT_UNKNOWN);
    }
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        seen |= (lanes >> lane & 1) << (linear_lane(access->address, lane) & low_bits & 31);
    bool lanes_differ = seen & (seen - 1) && access->spread < SPREAD_STRIDED;
    return lanes_differ || (fit == FIT_ALIGNED && seen > 1) ? FIT_MISALIGNED : fit;
}

static void note_order(Behaviour *behaviour, Wait wait, uint32_t waits)
{
    behaviour->first[wait] = behaviour->is_ordered[wait] ? MIN(behaviour->first[wait], waits) : waits;
    behaviour->last[wait] = MAX(behaviour->last[wait], waits);
    behaviour->is_ordered[wait] = true;
}

// A barrier orders only what the kernel itself writes.
static void note_access(CodeFacts *facts, const Access *access, const uint32_t waits[WAIT_COUNT])
{
    Behaviour *line = behaviour_of_line(facts, access->in), *pointer = behaviour_of_pointer(facts, access);
    line->widest = MAX(line->widest, access->bytes);
    line->fit = MAX(line->fit, fit_of(access));
    if (access->space == SPACE_SHARED)
        line->shared_fit = MAX(line->shared_fit, fit_of(access));
    if (access->space != SPACE_GLOBAL && access->space != SPACE_GENERIC)
        return;
    line->loads_read_only |= has_modifier(access->in, MOD_CONSTANT);
    if (pointer)
        pointer->loads_read_only |= has_modifier(access->in, MOD_CONSTANT);
    for (Wait wait = 0; wait < WAIT_COUNT; wait++) {
        if (wait == WAIT_BARRIER && !(pointer && pointer->stores))
            continue;
        note_order(line, wait, waits[wait]);
        if (pointer && access->kind == ACCESS_LOAD)
            note_order(pointer, wait, waits[wait]);
    }
}

static bool is_product(const Ssa *ssa, ValueId id, int depth)
{
    enum { DEEPEST = 3, MOST_INPUTS = 4 };
    const Instruction *producer = ssa_producer(ssa, id);
    const Value *value = &ssa->values.items[id];
    bool is = producer && (producer->operation == OP_FMUL || producer->operation == OP_DMUL);
    for (uint32_t i = 0; depth < DEEPEST && i < MIN(value_input_count(value), MOST_INPUTS); i++)
        is = is || is_product(ssa, value->inputs[i], depth + 1);
    return is;
}

static void note_arithmetic(CodeFacts *facts, uint32_t index)
{
    const Ssa *ssa = facts->analysis->ssa;
    const Instruction *in = &facts->analysis->kernel->code.items[index];
    Behaviour *line = behaviour_of_line(facts, in);
    Opcode operation = in->operation;
    if (operation == OP_FADD || operation == OP_DADD) {
        line->sums++;
        EACH (const Use, use, ssa->uses[index])
            line->adds_product |= is_product(ssa, use->value, 0);
    }
    line->products += operation == OP_FMUL || operation == OP_DMUL;
    line->fused += operation == OP_FFMA || operation == OP_DFMA;
    line->approximations += operation == OP_MUFU || operation == OP_F2I;
}

static Wait wait_of(const Instruction *in)
{
    switch (in->operation) {
    case OP_ACQBULK: return WAIT_GRID;
    case OP_MEMBAR:
    case OP_CCTL: return WAIT_FENCE;
    case OP_BAR:
    case OP_UCGABAR_WAIT: return WAIT_BARRIER;
    default: return WAIT_COUNT;
    }
}

// The waits before an instruction are those of the path that has the most, without going round a loop.
static void note_blocks(CodeFacts *facts)
{
    const Analysis *analysis = facts->analysis;
    uint32_t *after = NEW_ARRAY(facts->arena, uint32_t, (size_t)analysis->cfg->blocks.count * (WAIT_COUNT + 1));
    EACH (Block *, at, analysis->cfg->blocks) {
        const Block *block = *at;
        uint32_t *waits = after + (size_t)block->index * (WAIT_COUNT + 1);
        EACH (Edge *, edge, block->in)
            for (Wait wait = 0; wait < WAIT_COUNT && !(*edge)->is_back; wait++)
                waits[wait] = MAX(waits[wait], after[(*edge)->from->index * (WAIT_COUNT + 1) + wait]);
        for (uint32_t index = block->first; index < block->end; index++) {
            const Instruction *in = &analysis->kernel->code.items[index];
            waits[wait_of(in)]++;
            if (wait_of(in) < WAIT_COUNT)
                facts->waits[wait_of(in)]++;
            facts->shares_registers |= in->operation == OP_USETMAXREG;
            if (analysis->accesses->of_instruction[index])
                note_access(facts, analysis->accesses->of_instruction[index], waits);
            if (!kernel_function_at(analysis->kernel, index)->is_library)
                note_arithmetic(facts, index);
        }
    }
}

static bool note_kernel(CodeFacts *facts)
{
    Error ignored;
    kernel_expect(facts->built.entry);
    const Kernel *kernel = kernel_load(facts->arena, facts->built.entry, &ignored);
    if (!kernel || kernel->undecoded)
        return false;
    facts->analysis = analyse(facts->arena, kernel, facts->built.launch);
    facts->behaviours = facts->by_line = (Map){.arena = facts->arena};
    EACH (Access *, at, facts->analysis->accesses->all) {
        Behaviour *pointer = (*at)->kind == ACCESS_LOAD ? NULL : behaviour_of_pointer(facts, *at);
        if (pointer)
            pointer->stores = true;
        if ((*at)->in->operation == OP_LDGSTS && (*at)->space == SPACE_SHARED)
            note_access(facts, *at, facts->waits);
    }
    note_blocks(facts);
    return true;
}

static const Behaviour *counterpart(const CodeFacts *facts, const Behaviour *behaviour)
{
    static const Behaviour none;
    const Behaviour *found = map_get(&facts->behaviours, behaviour->name, strlen(behaviour->name));
    return found ? found : &none;
}

static const char *find_misaligned(Prover *prover, const CodeFacts *before, const CodeFacts *after)
{
    bool has_moved = before->built.entry->function->shared_bytes != after->built.entry->function->shared_bytes;
    EACH (Behaviour *, at, after->lines) {
        const Behaviour *is = *at, *was = counterpart(before, is);
        if ((has_moved && was->widest && is->shared_fit > was->shared_fit) ||
            (was->widest && is->widest > was->widest && is->fit == FIT_MISALIGNED && was->fit != FIT_MISALIGNED))
            return PROVER_SAY("misaligns the access %s", is->name);
    }
    return NULL;
}

// Counts of waits compare only if unrolling has not multiplied them.
static const char *find_overtaking(Prover *prover, const CodeFacts *before, const CodeFacts *after, Wait wait)
{
    bool can_count = before->waits[wait] == after->waits[wait];
    EACH (Behaviour *, at, after->lines) {
        const Behaviour *is = *at, *was = counterpart(before, is);
        if (is->is_ordered[wait] && is->first[wait] < was->first[wait] && (can_count || !is->first[wait]))
            return PROVER_SAY("lets the access %s pass %s", is->name, wait_names[wait]);
    }
    EACH (Behaviour *, at, after->pointers) {
        const Behaviour *is = *at, *was = counterpart(before, is);
        if (can_count && is->is_ordered[wait] && is->last[wait] < was->last[wait])
            return PROVER_SAY("lets a load %s pass %s", is->name, wait_names[wait]);
    }
    return NULL;
}

// The compiler is free to move a read-only load, and its cache sees no store.
static const char *find_stale_load(Prover *prover, const CodeFacts *before, const CodeFacts *after)
{
    if (before->built.entry->cubin->is_debug)
        return NULL;
    EACH (Behaviour *, line, after->lines)
        if (after->waits[WAIT_GRID] && (*line)->loads_read_only && !counterpart(before, *line)->loads_read_only)
            return PROVER_SAY("lets the load %s pass %s", (*line)->name, wait_names[WAIT_GRID]);
    EACH (Behaviour *, pointer, after->pointers)
        if ((*pointer)->stores && (*pointer)->loads_read_only && !counterpart(before, *pointer)->loads_read_only)
            return PROVER_SAY("takes memory to be read-only that the kernel writes %s", (*pointer)->name);
    return NULL;
}

static double part_of(uint32_t count, uint32_t total)
{
    return total ? (double)count / total : 0;
}

// A sum that joins a product rounds once, not twice. Unrolling copies lines, so the parts are compared, not the counts.
static bool fuses_more(const CodeFacts *from, const CodeFacts *to)
{
    bool takes_sum = false, takes_product = false;
    EACH (Behaviour *, at, from->lines) {
        const Behaviour *was = *at, *is = counterpart(to, was);
        bool fuses =
            was->sums && part_of(is->fused, is->fused + is->sums) > part_of(was->fused, was->fused + was->sums);
        takes_sum |= fuses;
        takes_product |= fuses && was->adds_product;
        takes_product |= part_of(is->products, is->products + is->fused + is->sums) <
                         part_of(was->products, was->products + was->fused + was->sums);
    }
    return takes_sum && takes_product;
}

// The compiler's own sinf of a constant is not the GPU's.
static bool folds_approximations(const CodeFacts *from, const CodeFacts *to)
{
    EACH (Behaviour *, line, from->lines)
        if ((*line)->approximations && (*line)->products + (*line)->fused && !counterpart(to, *line)->approximations)
            return true;
    return false;
}

static void compare(Prover *prover, const CodeFacts *before, const CodeFacts *after, Proof *proof)
{
    const char *flaw = find_misaligned(prover, before, after);
    for (Wait wait = 0; wait < WAIT_COUNT && !flaw; wait++)
        flaw = after->waits[wait] && (wait == WAIT_GRID || !prover->allows_moves)
                   ? find_overtaking(prover, before, after, wait)
                   : NULL;
    flaw = flaw ? flaw : find_stale_load(prover, before, after);
    if (before->shares_registers && after->built.entry->function->registers != before->built.entry->function->registers)
        flaw = "changes the number of registers that setmaxnreg shares out";
    proof->flaw = proof->flaw ? proof->flaw : flaw;
    proof->changes_rounding |= fuses_more(before, after) || fuses_more(after, before) ||
                               folds_approximations(before, after) || folds_approximations(after, before);
}

void prove_machine_code(Prover *prover, BuiltKernel before, BuiltKernel after, Proof *proof)
{
    Arena scratch = {0};
    CodeFacts old = {&scratch, .built = before}, new = {&scratch, .built = after};
    if (note_kernel(&old) && note_kernel(&new))
        compare(prover, &old, &new, proof);
    else
        proof_assume(prover, proof,
                     PROVER_SAY("%s, whose machine code could not be read, works as before.", after.entry->bare_name));
    arena_free(&scratch);
}
