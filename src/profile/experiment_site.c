#include <math.h>

#include "base/reader.h"
#include "profile/experiment.h"
#include "rules/check.h"

// An experiment may leave this part of its cause in place; a branch may decide this part of the work by changed values.
static const double MOST_LEFT = 0.25, MOST_DECIDED = 0.2;

static double frequency_of(const Analysis *analysis, uint32_t instruction)
{
    const Block *block = analysis->cfg->block_of[instruction];
    return block ? block->frequency : 0;
}

// In simple instructions, for each time that the branch runs.
static double weigh_region(const Testbed *bed, const PtxBlock *fork)
{
    enum { SLOW = 8, ITERATIONS = 8 };
    double weight = 0;
    for (uint32_t index = 0; index < bed->flow->blocks.count; index++) {
        const PtxBlock *block = &bed->flow->blocks.items[index];
        for (uint32_t i = block->first; ptx_region_has(fork, index) && i < block->end; i++) {
            PtxKind kind = bed->program->statements.items[i].kind;
            if (kind != PTX_MOVE && kind < PTX_BRANCH && !bed->values->is_library[i])
                weight += (kind == PTX_ARITHMETIC ? 1 : SLOW) * pow(ITERATIONS, (double)block->depth - fork->depth);
        }
    }
    return weight;
}

static const bool *find_deciding_branches(Arena *arena, const Testbed *bed)
{
    const KernelPtx *ptx = bed->it->ptx;
    double total = 0, *runs = NEW_ARRAY(arena, double, bed->flow->blocks.count);
    for (uint32_t i = 0; i < ptx->kernel->code.count; i++) {
        total += frequency_of(bed->analysis, i);
        if (ptx->statement_of[i] != PTX_NONE)
            runs[bed->flow->block_of[ptx->statement_of[i]]] += frequency_of(bed->analysis, i);
    }
    bool *decides_much = NEW_ARRAY(arena, bool, bed->program->statements.count);
    EACH (const uint32_t, index, bed->flow->forks) {
        const PtxBlock *fork = &bed->flow->blocks.items[*index];
        double times = runs[*index] / (fork->end - fork->first);
        decides_much[fork->end - 1] = times > 0 && times * weigh_region(bed, fork) > MOST_DECIDED * total;
    }
    return decides_much;
}

Testbed *testbed_open(Arena *arena, const Profiling *it)
{
    Testbed *bed = NEW(arena, Testbed);
    *bed = (Testbed){.it = it, .analysis = it->estimate->analysis};
    if (!it->ptx)
        return bed;
    bed->program = it->ptx->program;
    bed->flow = it->ptx->flow;
    bed->values = ptx_values(arena, bed->flow);
    bed->operands = ptx_operands(arena, bed->program);
    bed->decides_much = find_deciding_branches(arena, bed);
    return bed;
}

// ptxas books an instruction that it has moved to whichever statement is near.
static bool is_of_its_kind(const Testbed *bed, uint32_t instruction, uint32_t index)
{
    const Access *access = bed->analysis->accesses->of_instruction[instruction];
    PtxKind kind = bed->program->statements.items[index].kind;
    return !access || kind == (access->kind == ACCESS_LOAD    ? PTX_LOAD
                               : access->kind == ACCESS_STORE ? PTX_STORE
                                                              : PTX_ATOMIC);
}

void experiment_find_blame(Ablation *trial)
{
    const Testbed *bed = trial->bed;
    const Kernel *kernel = bed->analysis->kernel;
    EACH (const Function, function, kernel->functions) {
        bool is_holder = !strcmp(function->holder->symbol->name, trial->finding->function);
        for (uint32_t i = function->first; is_holder && i < function->end; i++)
            if (indices_have(trial->finding->offsets, kernel->code.items[i].offset))
                PUSH(trial->arena, trial->instructions, i);
    }
    if (!bed->program)
        return;
    trial->blamed_for = NEW_ARRAY(trial->arena, uint32_t, bed->program->statements.count);
    trial->executions = NEW_ARRAY(trial->arena, double, bed->program->statements.count);
    EACH (const uint32_t, instruction, trial->instructions) {
        uint32_t index = bed->it->ptx->statement_of[*instruction];
        if (index == PTX_NONE || !is_of_its_kind(bed, *instruction, index))
            continue;
        double frequency = frequency_of(bed->analysis, *instruction);
        if (frequency >= trial->executions[index])
            trial->blamed_for[index] = *instruction;
        trial->executions[index] += frequency;
        PUSH(trial->arena, trial->statements, index);
    }
    trial->statements = indices_sort_unique(trial->statements);
}

const Loop *outer_loop_at(const Analysis *analysis, uint32_t instruction)
{
    const Block *block = analysis->cfg->block_of[instruction];
    return block ? outermost_loop(block) : NULL;
}

const PtxStatement *statement_at(const Ablation *trial, uint32_t index)
{
    return &trial->bed->program->statements.items[index];
}

const Access *access_blamed_for(const Ablation *trial, uint32_t index)
{
    return trial->bed->analysis->accesses->of_instruction[trial->blamed_for[index]];
}

StringList operands_at(const Ablation *trial, uint32_t index)
{
    return ptx_operand_texts(trial->arena, trial->bed->program, statement_at(trial, index));
}

const PtxOperand *address_at(const Ablation *trial, uint32_t index)
{
    const PtxOperands *operands = &trial->bed->operands[index];
    const PtxStatement *statement = statement_at(trial, index);
    if (!ptx_touches_memory(statement) || !ptx_opcode_is(statement, "ld st atom red ldmatrix stmatrix"))
        return NULL;
    for (const PtxOperand *at = operands->at; operands->bytes && at < operands->at + operands->count; at++)
        if (at->is_address && at->reg != PTX_NONE)
            return at;
    return NULL;
}

const PtxRegister *address_register(const Ablation *trial, uint32_t index)
{
    return &trial->bed->program->registers.items[address_at(trial, index)->reg];
}

static bool is_most_kept(const Ablation *trial)
{
    double all = 0, kept = 0;
    EACH (const uint32_t, instruction, trial->instructions)
        all += frequency_of(trial->bed->analysis, *instruction);
    EACH (const uint32_t, index, trial->statements)
        kept += trial->executions[*index];
    return trial->statements.count && kept >= (1 - MOST_LEFT) * all;
}

const char *keep_editable(Ablation *trial, StatementTest *is_editable)
{
    if (!trial->bed->program)
        return NO_PTX;
    IndexList kept = {0};
    EACH (const uint32_t, index, trial->statements)
        if (is_editable(trial, *index))
            PUSH(trial->arena, kept, *index);
    trial->statements = kept;
    return is_most_kept(trial) ? NULL : NOT_EDITABLE;
}

void add_joined(Ablation *trial, StatementTest *is_editable)
{
    IndexList all = {0};
    EACH (const uint32_t, index, trial->statements) {
        const PtxBlock *block = ptx_block_of(trial->bed->flow, *index);
        const PtxOperand *own = address_at(trial, *index);
        const Access *access = access_blamed_for(trial, *index);
        int64_t bytes = access ? access->bytes : 0;
        PUSH(trial->arena, all, *index);
        for (uint32_t other = block->first; own && other < block->end; other++) {
            const PtxOperand *address = address_at(trial, other);
            if (!address || !is_editable(trial, other) || address->reg != own->reg ||
                llabs(address->number - own->number) >= bytes ||
                statement_at(trial, other)->kind != statement_at(trial, *index)->kind)
                continue;
            trial->blamed_for[other] = trial->executions[other] ? trial->blamed_for[other] : trial->blamed_for[*index];
            PUSH(trial->arena, all, other);
        }
    }
    trial->statements = indices_sort_unique(all);
}

const ControlUse *find_steering(const Ablation *trial, const bool *is_gone)
{
    const Testbed *bed = trial->bed;
    uint32_t count = bed->program->statements.count;
    Claim *claims = NEW_ARRAY(trial->arena, Claim, count);
    for (uint32_t index = 0; index < count; index++)
        claims[index] = bed->values->is_library[index] || (is_gone && is_gone[index]) ? CLAIM_NONE
                        : bed->decides_much[index]                                    ? CLAIM_STRICT
                                                                                      : CLAIM_USUAL;
    bool *is_settled = NEW_ARRAY(trial->arena, bool, count);
    for (uint32_t index = 0; is_gone && index < count; index++)
        is_settled[index] = is_gone[index] && statement_at(trial, index)->kind == PTX_BRANCH;
    return ptx_control_slice(trial->arena, bed->values, claims, is_settled);
}

const char *steering_words(const Ablation *trial, ControlKind kind)
{
    static const char *const steered[] = {[CONTROLS_ADDRESS] = "addresses",
                                          [CONTROLS_LOOP] = "how long a loop runs",
                                          [CONTROLS_BARRIER] = "which threads reach a barrier or shuffle",
                                          [CONTROLS_BRANCH] = "a branch",
                                          [CONTROLS_DIVISION] = "a division's path"};
    return kind ? arena_format(trial->arena, "it would change values that decide %s", steered[kind]) : NULL;
}

const char *keep_harmless(Ablation *trial)
{
    const ControlUse *steering = find_steering(trial, NULL);
    ControlKind kind = CONTROLS_NOTHING;
    IndexList kept = {0};
    EACH (const uint32_t, index, trial->statements)
        if (steering[*index].kind)
            kind = steering[*index].kind;
        else
            PUSH(trial->arena, kept, *index);
    trial->statements = kept;
    return is_most_kept(trial) ? NULL : steering_words(trial, kind);
}

static bool is_stored_to(const Ablation *trial, uint32_t load)
{
    for (uint32_t index = 0; index < trial->bed->program->statements.count; index++) {
        PtxKind kind = statement_at(trial, index)->kind;
        if ((kind == PTX_STORE || kind == PTX_ATOMIC) && ptx_may_alias(trial->bed->values, load, index))
            return true;
    }
    return false;
}

ControlKind loads_steer(const Ablation *trial, PtxSpace space, const bool *is_gone)
{
    const ControlUse *steering = find_steering(trial, is_gone);
    for (uint32_t index = 0; index < trial->bed->program->statements.count; index++) {
        const PtxStatement *load = statement_at(trial, index);
        if ((load->kind == PTX_LOAD || load->kind == PTX_ATOMIC) && steering[index].kind &&
            (load->space == space || load->space == PTX_GENERIC) && is_stored_to(trial, index))
            return steering[index].kind;
    }
    return CONTROLS_NOTHING;
}

static uint64_t argument_word(const Capture *capture, uint64_t offset)
{
    uint64_t word = 0;
    if (offset + sizeof word <= capture->arguments.size)
        memcpy(&word, capture->arguments.data + offset, sizeof word);
    return word;
}

SavedArray array_of(const Ablation *trial, const Access *access)
{
    const Profiling *it = trial->bed->it;
    const Capture *capture = it->request->capture;
    const ObservedInstruction *seen = &it->observed->of_instruction[access->index];
    const Symbol *base = access_base(access);
    uint64_t lowest = seen->seen & SEEN_ADDRESSES ? seen->lowest : 0, highest = seen->highest;
    if (!lowest && base && base->kind == SYMBOL_CONSTANT && base->origins & ORIGIN_PARAMETER)
        lowest = highest = argument_word(capture, base->offset - it->request->kernel->info->parameter_base);
    const CapturedRange *range = capture_range_at(capture, lowest);
    if (!range ||
        capture_range_at(capture, lowest + (highest - lowest) / 2) != range) // the highest is only about right
        return (SavedArray){0};
    uint64_t start = range->address, end = start + range->before.size;
    for (uint64_t offset = 0; offset < capture->arguments.size; offset += sizeof(uint64_t)) {
        uint64_t pointer = argument_word(capture, offset);
        start = pointer > start && pointer <= lowest ? pointer : start;
        end = pointer < end && pointer > highest ? pointer : end;
    }
    return (SavedArray){start, end - start};
}

Rewrite *variant_edit(Ablation *trial, EditedBuild *variant)
{
    if (!variant->rewrite)
        variant->rewrite = rewrite_new(&variant->arena, trial->bed->program);
    return variant->rewrite;
}

Text *replace_statement(Rewrite *rewrite, uint32_t index)
{
    rewrite->edits[index].is_replaced = true;
    return &rewrite->edits[index].instead;
}

const char *guard_at(const Ablation *trial, uint32_t index)
{
    const PtxStatement *statement = statement_at(trial, index);
    if (!statement->is_guarded || !statement->mentions.count)
        return "";
    return arena_format(trial->arena, "@%s%s ", statement->is_guard_inverted ? "!" : "",
                        trial->bed->program->registers.items[statement->mentions.items[0].reg].name);
}

void write_with_address(const Ablation *trial, Text *out, uint32_t index, const char *address)
{
    const PtxStatement *statement = statement_at(trial, index);
    const char *start = trial->bed->program->text + statement->start, *end = start + statement->end - statement->start;
    const char *open = start + strcspn(start, "["), *close = open + strcspn(open, "]");
    text_format(out, "%.*s[%s%.*s\n", (int)(open - start), start, address, (int)MAX(end - close, 0), close);
}

void bound_blocks(Ablation *trial, EditedBuild *variant, uint32_t blocks)
{
    const uint32_t *block = variant->build.block;
    bool is_required = trial->bed->analysis->kernel->info->required_block[0];
    const char *least = blocks ? arena_format(&variant->arena, ".minnctapersm %u", blocks) : "";
    variant_edit(trial, variant)->bounds = arena_format(
        &variant->arena, ".%sntid %u, %u, %u\n%s", is_required ? "req" : "max", block[0], block[1], block[2], least);
    variant->registers =
        blocks ? occupancy_registers_for(trial->bed->it->estimate->arch, block[0] * block[1] * block[2], blocks) : 0;
}
