// Experiments with cheaper arithmetic: the fix's own instructions where those are known, and else stand-ins.
#include "profile/experiment.h"
#include "ptx/removal.h"

// Removal, on the machinery of `cost`.

// Statements that left no instruction of their own go with those around them.
static Membership *place_statements(const Ablation *trial)
{
    const KernelPtx *ptx = trial->bed->it->ptx;
    uint32_t count = ptx->program->statements.count;
    Membership *members = NEW_ARRAY(trial->arena, Membership, count);
    for (uint32_t index = 0; index < count; index++) {
        PtxKind kind = statement_at(trial, index)->kind;
        members[index] = kind <= PTX_ARITHMETIC || kind == PTX_BRANCH ? MEMBER_UNPLACED : MEMBER_OUTSIDE;
    }
    for (uint32_t i = 0; i < ptx->kernel->code.count; i++)
        if (ptx->statement_of[i] != PTX_NONE)
            members[ptx->statement_of[i]] = MEMBER_OUTSIDE;
    EACH (const uint32_t, index, trial->statements)
        members[*index] = MEMBER_INSIDE;
    return members;
}

// Whether it is worked out from a float, within the set.
static bool comes_from_float(const Ablation *trial, const Membership *members, uint32_t index, unsigned depth)
{
    const PtxOperands *operands = &trial->bed->operands[index];
    if (members[index] != MEMBER_OUTSIDE && operands->source_type.bits && !operands->source_type.is_integer)
        return true;
    EACH_INPUT (mention, statement_at(trial, index)) {
        const PtxRegister *reg = &trial->bed->program->registers.items[mention->reg];
        if (ptx_opcode_is(statement_at(trial, index), "mov.b32 mov.b64") && members[index] != MEMBER_OUTSIDE)
            return true; // its bits
        EACH (const uint32_t, writer, reg->writers)
            if (depth && *writer < index && members[*writer] != MEMBER_OUTSIDE &&
                comes_from_float(trial, members, *writer, depth - 1))
                return true;
    }
    return false;
}

static bool is_beside_member(const Ablation *trial, const Membership *members, uint32_t index)
{
    EACH (const PtxMention, mention, statement_at(trial, index)->mentions)
        EACH (const uint32_t, writer, trial->bed->program->registers.items[mention->reg].writers)
            if (members[*writer] == MEMBER_INSIDE)
                return true;
    return false;
}

// A library's routine branches on its argument. A line's other branches and loops are the user's, and stay.
static Plan *plan_shortcut(const Ablation *trial, Membership *members)
{
    enum { DEPTH = 5 };
    const Testbed *bed = trial->bed;
    for (uint32_t index = 0; index < bed->program->statements.count; index++)
        if (members[index] == MEMBER_UNPLACED && is_beside_member(trial, members, index))
            members[index] = MEMBER_INSIDE; // ptxas folded it into that one's instruction
    EACH (const uint32_t, index, bed->flow->forks) {
        const PtxBlock *fork = &bed->flow->blocks.items[*index];
        if (members[fork->end - 1] == MEMBER_INSIDE &&
            (fork->leaves_loop || !comes_from_float(trial, members, fork->end - 1, DEPTH)))
            members[fork->end - 1] = MEMBER_UNPLACED;
    }
    return ptx_plan_statements(trial->arena, bed->values, members, NULL, false);
}

// `is_changed` is by statement, or NULL for all that the plan removes.
static const char *refusal_of(const Ablation *trial, const Plan *plan, const bool *is_changed)
{
    const PtxFlow *flow = trial->bed->flow;
    uint32_t count = flow->program->statements.count;
    if (plan->doubles)
        return steering_words(trial, plan->control[plan->controller].kind);
    bool *is_gone = NEW_ARRAY(trial->arena, bool, count), changes = false;
    for (uint32_t index = 0; index < count; index++)
        is_gone[index] = plan->cut_off_by[flow->block_of[index]] != PTX_NONE || plan->fates[index] == FATE_REDIRECTED ||
                         (is_changed ? is_changed[index] : plan->fates[index] == FATE_REMOVED);
    const ControlUse *steering = find_steering(trial, is_gone);
    for (uint32_t index = 0; index < count; index++) {
        if (is_gone[index] && steering[index].kind)
            return steering_words(trial, steering[index].kind);
        changes |= is_gone[index];
    }
    return changes ? NULL : NOT_EDITABLE;
}

static const char *take_shortcut(Ablation *trial, const Plan *plan, ShortcutLimits limits)
{
    return refusal_of(trial, plan, ptx_shortcut(variant_edit(trial, &trial->variant), plan, limits));
}

// The part of the blamed instructions' cost that the fix is to save.
static double part_to_save(const Ablation *trial)
{
    Cost all = {0};
    EACH (const uint32_t, instruction, trial->instructions)
        cost_add(&all, cost_on_chip(trial->bed->it->estimate->costs->of_instruction[*instruction], 1), 1);
    return cost_time(all) > 0 ? trial->finding->cycles / cost_time(all) : 0;
}

// All the arithmetic on the blamed lines, and the library's paths for huge arguments.
static void add_lines(const Ablation *trial, Membership *members)
{
    const KernelPtx *ptx = trial->bed->it->ptx;
    Map lines = {.arena = trial->arena};
    EACH (const uint32_t, instruction, trial->instructions)
        map_add(&lines, &(const Location *){location_in_user_code(ptx->kernel->code.items[*instruction].location)},
                sizeof(void *));
    for (uint32_t i = 0; i < ptx->kernel->code.count; i++) {
        const Location *location = location_in_user_code(ptx->kernel->code.items[i].location);
        uint32_t index = ptx->statement_of[i];
        if (index != PTX_NONE && location && map_get(&lines, &location, sizeof(void *)))
            members[index] = ptx_touches_memory(statement_at(trial, index)) ? MEMBER_OUTSIDE : MEMBER_INSIDE;
    }
    for (uint32_t index = 0; index < ptx->program->statements.count; index++)
        if (trial->bed->values->is_library[index] && members[index] == MEMBER_OUTSIDE)
            members[index] = MEMBER_UNPLACED;
}

// The library's code has no lines of its own, so it is told from the rest of its caller's line by its length.
const char *design_without_math(Ablation *trial)
{
    const double most_of_line = 0.6;
    if (!trial->bed->program)
        return NO_PTX;
    const KernelPtx *ptx = trial->bed->it->ptx;
    Membership *members = place_statements(trial);
    add_lines(trial, members);
    trial->saving.change = "a few instructions in place of the library's";
    trial->saving.is_bound = part_to_save(trial) < most_of_line;
    Plan *plan = plan_shortcut(trial, members);
    for (uint32_t index = 0; index < ptx->program->statements.count; index++) {
        const PtxStatement *statement = statement_at(trial, index);
        if (ptx_has_slow_path(statement) || statement->kind == PTX_CALL) // the user's own
            plan->fates[index] = FATE_KEPT;
    }
    return take_shortcut(trial, plan, (ShortcutLimits){.sources = 2, .steps = 6});
}

static bool is_access(const Ablation *trial, uint32_t index)
{
    return ptx_touches_memory(statement_at(trial, index));
}

const char *design_without_local(Ablation *trial)
{
    const char *refusal = keep_editable(trial, is_access);
    if (refusal)
        return refusal;
    Membership *members = NEW_ARRAY(trial->arena, Membership, trial->bed->program->statements.count);
    uint64_t roots = 0;
    EACH (const uint32_t, index, trial->statements) {
        members[*index] = MEMBER_INSIDE;
        roots |= trial->bed->values->address_roots[*index];
    }
    for (uint32_t index = 0; index < trial->bed->program->statements.count; index++)
        if (statement_at(trial, index)->space == PTX_LOCAL && trial->bed->values->address_roots[index] & roots &&
            !trial->bed->values->is_library[index])
            members[index] = MEMBER_INSIDE;
    trial->saving.change = "its accesses to local memory left out";
    trial->saving.is_bound = true; // the values must be kept somewhere
    const Plan *plan = ptx_plan_statements(trial->arena, trial->bed->values, members, NULL, false);
    ptx_remove(variant_edit(trial, &trial->variant), plan, REMOVAL_KEEPING);
    ptx_remove(variant_edit(trial, &trial->control), plan, REMOVAL_CONTROL);
    return refusal_of(trial, plan, NULL);
}

// Single precision: each double gets a float beside it, and the same instructions work on those.

static bool can_narrow(const Ablation *trial, uint32_t index)
{
    const PtxStatement *statement = statement_at(trial, index);
    return !statement->is_scope && !statement->is_guarded && ptx_opcode_has(statement, "f64") &&
           !ptx_opcode_has(statement, "approx") &&
           ptx_opcode_is(statement, "abs add cvt div fma max min mov mul neg rcp selp setp sqrt sub");
}

// A library routine takes its doubles apart.
static bool is_plain_double(const Ablation *trial, uint32_t index)
{
    EACH_RESULT (mention, statement_at(trial, index))
        EACH (const uint32_t, reader, trial->bed->program->registers.items[mention->reg].readers) {
            const PtxStatement *user = statement_at(trial, *reader);
            if (trial->bed->program->registers.items[mention->reg].bits == 64 && !can_narrow(trial, *reader) &&
                user->kind != PTX_STORE && trial->bed->operands[index].type.is_integer == false)
                return false;
        }
    return can_narrow(trial, index);
}

static const char *narrow_operand(const Ablation *trial, Rewrite *rewrite, Text *out, const char *text, uint32_t reg,
                                  const char *const *floats)
{
    if (starts_with(text, "0d")) {
        union {
            uint64_t bits;
            double real;
        } wide = {strtoull(text + 2, NULL, 16)};
        union {
            float real;
            uint32_t bits;
        } narrow = {(float)wide.real};
        return arena_format(trial->arena, "0f%08X", narrow.bits);
    }
    if (reg == PTX_NONE || trial->bed->program->registers.items[reg].bits != 64)
        return text;
    bool has_float = true;
    EACH (const uint32_t, writer, trial->bed->program->registers.items[reg].writers)
        has_float &= indices_have(trial->statements, *writer);
    if (has_float && floats[reg])
        return floats[reg];
    const char *own = rewrite_temporary(rewrite, 32);
    text_format(out, "cvt.rn.f32.f64 %s, %s;\n", own, text);
    return own;
}

static void narrow(const Ablation *trial, Rewrite *rewrite, uint32_t index, const char *const *floats)
{
    const PtxStatement *statement = statement_at(trial, index);
    const PtxOperands *operands = &trial->bed->operands[index];
    Text *out = replace_statement(rewrite, index), line = {.arena = trial->arena};
    StringList texts = operands_at(trial, index);
    char *opcode = arena_string(trial->arena, statement->opcode);
    for (char *type; (type = strstr(opcode, ".f64"));)
        memcpy(type + 2, (char[]){'3', '2'}, 2);
    bool converts = ptx_opcode_is(statement, "cvt");
    const char *result = operands->at[0].reg == PTX_NONE ? NULL : floats[operands->at[0].reg];
    text_format(&line, "%s %s", converts && ptx_opcode_has(statement, "f32") ? "mov.b32" : opcode,
                result ? result : texts.items[0]);
    for (uint32_t i = 1; i < MIN(texts.count, PTX_MOST_OPERANDS); i++)
        text_format(&line, ", %s",
                    converts && operands->source_type.is_integer
                        ? texts.items[i]
                        : narrow_operand(trial, rewrite, out, texts.items[i], operands->at[i].reg, floats));
    text_format(out, "%s;\n", line.data);
    if (result)
        text_format(out, "cvt.f64.f32 %s, %s;\n", texts.items[0], result); // ptxas drops it unless it is read
}

// ptxas folds some statements into others' instructions. Those next to a blamed one are blamed too.
static void add_folded(Ablation *trial, const Membership *members)
{
    const PtxProgram *program = trial->bed->program;
    IndexList all = {0};
    APPEND(trial->arena, all, trial->statements);
    for (uint32_t i = 0; i < all.count; i++)
        EACH_INPUT (mention, statement_at(trial, all.items[i]))
            EACH (const uint32_t, writer, program->registers.items[mention->reg].writers)
                if ((members[*writer] == MEMBER_UNPLACED || ptx_opcode_is(statement_at(trial, *writer), "mov selp")) &&
                    can_narrow(trial, *writer) && !indices_have(all, *writer))
                    PUSH(trial->arena, all, *writer);
    trial->statements = indices_sort_unique(all);
}

const char *design_single_precision(Ablation *trial)
{
    if (!trial->bed->program)
        return NO_PTX;
    Membership *members = place_statements(trial);
    bool is_plain = trial->statements.count;
    EACH (const uint32_t, index, trial->statements)
        is_plain &= is_plain_double(trial, *index);
    if (!is_plain) {
        add_lines(trial, members);
        trial->saving.change = "a few instructions on floats in place of its work on doubles";
        trial->saving.is_bound = true; // the library's routines for floats are longer
        return take_shortcut(trial, plan_shortcut(trial, members), (ShortcutLimits){.sources = 8, .steps = 2});
    }
    add_folded(trial, members);
    Rewrite *rewrite = variant_edit(trial, &trial->variant);
    const char **floats = NEW_ARRAY(trial->arena, const char *, trial->bed->program->registers.count);
    EACH (const uint32_t, index, trial->statements)
        EACH_RESULT (mention, statement_at(trial, *index))
            if (trial->bed->program->registers.items[mention->reg].bits == 64 &&
                !trial->bed->operands[*index].type.is_integer)
                floats[mention->reg] = rewrite_temporary(rewrite, 32);
    EACH (const uint32_t, index, trial->statements)
        narrow(trial, rewrite, *index, floats);
    trial->is_the_fix = true;
    trial->saving.change = "the same arithmetic on floats";
    return NULL;
}
